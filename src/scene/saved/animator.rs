//! An `Animator` as a scene's file holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::assets::{AssetKind, AssetRef, VisitRef};
use crate::base::{format::is_default, pose::Transform64};
use crate::scene::{
    character::{IkChain, IkTarget, JointMask, Pole, RootMotion},
    graph::ReferenceKey,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedAnimator {
    #[serde(skip_serializing_if = "is_default")]
    pub playbacks: Vec<SavedPlayback>,
    #[serde(skip_serializing_if = "is_default")]
    pub graph: Option<SavedGraphRun>,
    #[serde(skip_serializing_if = "is_default")]
    pub layers: Vec<SavedLayer>,
    #[serde(skip_serializing_if = "is_default")]
    pub ik: Vec<SavedIk>,
    #[serde(skip_serializing_if = "is_default")]
    pub ragdoll: SavedRagdoll,
    /// These two are there if the game has set them.
    #[serde(skip_serializing_if = "is_default")]
    pub root_motion: Option<RootMotion>,
    #[serde(skip_serializing_if = "is_default")]
    pub update_interval: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub unposed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedLayer {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// If the game has set it.
    #[serde(skip_serializing_if = "is_default")]
    pub weight: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub mask: Option<JointMask>,
    #[serde(skip_serializing_if = "is_default")]
    pub additive: Option<ReferenceKey<SavedClip>>,
    #[serde(skip_serializing_if = "is_default")]
    pub playbacks: Vec<SavedPlayback>,
    #[serde(skip_serializing_if = "is_default")]
    pub graph: Option<SavedGraphRun>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedIk {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub chain: Option<IkChain>,
    #[serde(skip_serializing_if = "is_default")]
    pub target: IkTarget,
    /// These two are there if the game has set them.
    #[serde(skip_serializing_if = "is_default")]
    pub weight: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub pole: Option<Pole>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedRagdoll {
    #[serde(skip_serializing_if = "is_default")]
    pub joints: BTreeMap<String, Transform64>,
    /// Unless it is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub weight: Option<f32>,
    /// The share that is left, and how much of it goes in a second.
    #[serde(skip_serializing_if = "is_default")]
    pub releasing: Option<(f32, f32)>,
}

/// Who defined a layer or an IK chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    #[default]
    Code,
    Graph,
    /// The game has asked for it by name, and nothing has defined it so far.
    Undefined,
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
    pub state_clip: Option<u32>,
    /// What a graph multiplies `speed` by, unless that is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub rate: Option<f32>,
    /// For a one-shot, the seconds of its fade at the end.
    #[serde(skip_serializing_if = "is_default")]
    pub one_shot: Option<f32>,
    /// That it is no longer new, though no time has passed for it.
    #[serde(skip_serializing_if = "is_default")]
    pub unmoved: bool,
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
            rate: None,
            one_shot: None,
            unmoved: false,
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
    pub parameters: BTreeMap<String, f32>,
    /// The graph's layer whose states it goes through.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layer: Option<String>,
    /// The speed and looping that the graph gave the state's clips.
    #[serde(default, skip_serializing_if = "is_default")]
    pub authored: Option<(f32, bool)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspended: bool,
    /// The state to go to, or none for the current one, and the fade.
    #[serde(default, skip_serializing_if = "is_default")]
    pub requested: Option<(Option<String>, f32)>,
    /// The seconds that are left of a fade that cannot be interrupted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub locked: f32,
    /// How many cycles the state has played.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cycles: f32,
}

impl SavedAnimator {
    pub(super) fn visit_refs(&mut self, visit: VisitRef) {
        let mut players = vec![(&mut self.playbacks, &mut self.graph)];
        for SavedLayer { playbacks, graph, additive, .. } in &mut self.layers {
            players.push((playbacks, graph));
            if let Some(ReferenceKey::Clip(SavedClip::Asset(clip), _)) = additive {
                visit(clip, AssetKind::Clip);
            }
        }
        for (playbacks, graph) in players {
            for playback in playbacks {
                if let SavedClip::Asset(clip) = &mut playback.clip {
                    visit(clip, AssetKind::Clip);
                }
            }
            if let Some(run) = graph {
                visit(&mut run.asset, AssetKind::Graph);
            }
        }
    }
}
