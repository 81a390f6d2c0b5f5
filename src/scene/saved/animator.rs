//! An `Animator` as a scene's file holds it.

use serde::{Deserialize, Serialize};

use super::assets::{AssetKind, AssetRef, VisitRef};
use crate::base::format::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedAnimator {
    #[serde(skip_serializing_if = "is_default")]
    pub playbacks: Vec<SavedPlayback>,
    #[serde(skip_serializing_if = "is_default")]
    pub graph: Option<SavedGraphRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedPlayback {
    pub clip: SavedClip,
    pub time: f32,
    pub speed: f32,
    pub weight: f32,
    pub looping: bool,
    pub fade: f32,
    pub fade_rate: f32,
    pub leaving: bool,
    pub progress: Progress,
    /// If a graph started it, its place among its state's clips.
    #[serde(skip_serializing_if = "is_default")]
    pub state_clip: Option<usize>,
}

impl Default for SavedPlayback {
    fn default() -> Self {
        Self {
            clip: SavedClip::Idle,
            time: 0.0,
            speed: 1.0,
            weight: 1.0,
            looping: true,
            fade: 1.0,
            fade_rate: 0.0,
            leaving: false,
            progress: Progress::New,
            state_clip: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SavedClip {
    Name(String),
    Index(usize),
    Asset(AssetRef),
    Idle,
}

/// What a playback's time did in the last frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Progress {
    New,
    Running,
    JustLooped,
    JustEnded,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedGraphRun {
    pub asset: AssetRef,
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: Option<String>,
    /// Those that the game has set; the others have the graph's defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: std::collections::BTreeMap<String, f32>,
}

impl SavedAnimator {
    pub(super) fn visit_refs(&mut self, visit: VisitRef) {
        for playback in &mut self.playbacks {
            if let SavedClip::Asset(clip) = &mut playback.clip {
                visit(clip, AssetKind::Clip);
            }
        }
        if let Some(run) = &mut self.graph {
            visit(&mut run.asset, AssetKind::Graph);
        }
    }
}
