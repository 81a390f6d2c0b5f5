//! An animator to and from the form in which it is saved.

use crate::animation::{graph_run::GraphRun, playback::Playback};
use crate::base::error::Result;
use crate::prefab::components::Animator;
use crate::scene::{
    AnimationGraph, Clip,
    graph::ClipKey,
    saved::{
        animator::{SavedAnimator, SavedClip, SavedGraphRun, SavedPlayback},
        assets::AssetRef,
    },
};
use crate::store::{Handle, UntypedId};

impl Animator {
    /// `name_asset` says how the save refers to a clip or a graph.
    pub(crate) fn to_saved(
        &self,
        mut name_asset: impl FnMut(UntypedId) -> Result<AssetRef>,
    ) -> Result<SavedAnimator> {
        let mut saved = SavedAnimator::default();
        for playback in &self.playbacks {
            saved.playbacks.push(SavedPlayback {
                clip: match &playback.clip {
                    ClipKey::Name(name) => SavedClip::Name(name.to_string()),
                    ClipKey::Index(index) => SavedClip::Index(*index),
                    ClipKey::Handle(clip) => SavedClip::Asset(name_asset(clip.into())?),
                    ClipKey::Idle => SavedClip::Idle,
                },
                time: playback.time,
                speed: playback.speed,
                weight: playback.weight,
                looping: playback.looping,
                fade: playback.fade,
                fade_rate: playback.fade_rate,
                leaving: playback.leaving,
                progress: playback.progress,
                state_clip: playback.state_clip,
            });
        }
        if let Some(run) = &self.graph {
            saved.graph = Some(SavedGraphRun {
                asset: name_asset((&run.graph).into())?,
                state: run.state().map(str::to_owned),
                parameters: run.given_values().map(|(name, value)| (name.into(), value)).collect(),
            });
        }
        Ok(saved)
    }

    pub(crate) fn from_saved(
        saved: &SavedAnimator,
        load_clip: impl Fn(&AssetRef) -> Handle<Clip>,
        load_graph: impl Fn(&AssetRef) -> Handle<AnimationGraph>,
    ) -> Self {
        let playback = |saved: &SavedPlayback| Playback {
            time: saved.time,
            speed: saved.speed,
            weight: saved.weight,
            looping: saved.looping,
            fade: saved.fade,
            fade_rate: saved.fade_rate,
            leaving: saved.leaving,
            progress: saved.progress,
            state_clip: saved.state_clip,
            ..Playback::of(match &saved.clip {
                SavedClip::Name(name) => ClipKey::Name(name.into()),
                SavedClip::Index(index) => ClipKey::Index(*index),
                SavedClip::Asset(clip) => ClipKey::Handle(load_clip(clip)),
                SavedClip::Idle => ClipKey::Idle,
            })
        };
        let graph = saved.graph.as_ref().map(|saved| {
            let mut run = GraphRun::resuming(load_graph(&saved.asset), saved.state.as_deref());
            saved.parameters.iter().for_each(|(name, &value)| run.set(name, value));
            Box::new(run)
        });
        Self { playbacks: saved.playbacks.iter().map(playback).collect(), graph }
    }

    /// Whether the two would be saved alike.
    pub(crate) fn has_state_of(&self, other: &Self) -> bool {
        let state = |animator: &Self| {
            let mut assets = Vec::new();
            let saved = animator.to_saved(|id| {
                assets.push(id);
                Ok(AssetRef::Embedded(0))
            });
            (saved, assets)
        };
        state(self) == state(other)
    }
}
