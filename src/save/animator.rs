//! An animator to and from the form in which it is saved.

use crate::animation::{
    character::Character,
    graph_run::GraphRun,
    ik::Ik,
    in_step::spread_writes,
    layer::{AnimationLayer, ReferencePose},
    part::Part,
    playback::Playback,
    player::ClipPlayer,
    ragdoll::Ragdoll,
};
use crate::base::error::Result;
use crate::prefab::components::Animator;
use crate::scene::{
    AnimationGraph, Clip,
    graph::{ClipKey, ReferenceKey},
    saved::{
        animator::{
            Origin, Progress, SavedAnimator, SavedClip, SavedGraphRun, SavedIk, SavedLayer,
            SavedPlayback, SavedRagdoll,
        },
        assets::AssetRef,
    },
};
use crate::store::{Handle, UntypedId};

/// Says how the save refers to a clip or a graph.
type NameAsset<'a> = &'a mut dyn FnMut(UntypedId) -> Result<AssetRef>;

/// Requests the assets that a save refers to.
#[derive(Clone, Copy)]
struct Loaders<'a> {
    clip: &'a dyn Fn(&AssetRef) -> Handle<Clip>,
    graph: &'a dyn Fn(&AssetRef) -> Handle<AnimationGraph>,
}

impl Animator {
    /// `name_asset` says how the save refers to a clip or a graph.
    pub(crate) fn to_saved(
        &self,
        mut name_asset: impl FnMut(UntypedId) -> Result<AssetRef>,
    ) -> Result<SavedAnimator> {
        let (playbacks, graph) = save_player(&self.player, &mut name_asset)?;
        let saved = SavedAnimator { playbacks, graph, ..SavedAnimator::default() };
        let Some(character) = &self.character else { return Ok(saved) };
        let layers = character.layers.iter().map(|layer| save_layer(layer, &mut name_asset));
        let Ragdoll { joints, weight, releasing } = &character.ragdoll;
        Ok(SavedAnimator {
            layers: layers.collect::<Result<_>>()?,
            ik: character.ik.iter().map(save_ik).collect(),
            ragdoll: SavedRagdoll {
                joints: joints.iter().map(|joint| (joint.name.to_string(), joint.pose)).collect(),
                weight: Some(*weight).filter(|&weight| weight != 1.0),
                releasing: *releasing,
            },
            root_motion: character.root_motion.given.clone(),
            update_interval: character.update_interval.given,
            unposed: character.is_unposed,
            ..saved
        })
    }

    pub(crate) fn from_saved(
        saved: &SavedAnimator,
        load_clip: impl Fn(&AssetRef) -> Handle<Clip>,
        load_graph: impl Fn(&AssetRef) -> Handle<AnimationGraph>,
    ) -> Self {
        let loaders = Loaders { clip: &load_clip, graph: &load_graph };
        let player = restore_player(&saved.playbacks, &saved.graph, loaders);
        let beyond_clips = SavedAnimator { playbacks: Vec::new(), graph: None, ..saved.clone() };
        if beyond_clips == SavedAnimator::default() {
            return Self { player, character: None };
        }
        let mut character = Character {
            layers: saved.layers.iter().map(|layer| restore_layer(layer, loaders)).collect(),
            ik: saved.ik.iter().map(restore_ik).collect(),
            is_unposed: saved.unposed,
            ..Character::default()
        };
        character.root_motion.given = saved.root_motion.clone();
        character.update_interval.given = saved.update_interval;
        saved.ragdoll.joints.iter().for_each(|(name, &pose)| character.ragdoll.set(name, pose));
        character.ragdoll.set_weight(saved.ragdoll.weight.unwrap_or(1.0));
        character.ragdoll.releasing = saved.ragdoll.releasing;
        Self { player, character: Some(Box::new(character)) }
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

/// JSON has no NaN and no infinity.
fn finite(number: f32) -> f32 {
    if number.is_nan() { 0.0 } else { number.clamp(f32::MIN, f32::MAX) }
}

fn save_clip(clip: &ClipKey, name_asset: NameAsset) -> Result<SavedClip> {
    Ok(match clip {
        ClipKey::Name(name) => SavedClip::Name(name.to_string()),
        ClipKey::Index(index) => SavedClip::Index(*index),
        ClipKey::Handle(clip) => SavedClip::Asset(name_asset(clip.into())?),
        ClipKey::Idle => SavedClip::Idle,
    })
}

fn restore_clip(saved: &SavedClip, loaders: Loaders) -> Playback {
    Playback::of(match saved {
        SavedClip::Name(name) => ClipKey::Name(name.as_str().into()),
        SavedClip::Index(index) => ClipKey::Index(*index),
        SavedClip::Asset(clip) => ClipKey::Handle((loaders.clip)(clip)),
        SavedClip::Idle => ClipKey::Idle,
    })
}

fn save_player(
    player: &ClipPlayer,
    name_asset: NameAsset,
) -> Result<(Vec<SavedPlayback>, Option<SavedGraphRun>)> {
    // A save does not say which clip of a blend the game has just written to.
    let mut playbacks = player.playbacks.clone();
    spread_writes(&mut playbacks);
    let mut saved = Vec::new();
    for playback in &playbacks {
        saved.push(SavedPlayback {
            clip: save_clip(&playback.clip, name_asset)?,
            time: finite(playback.time),
            speed: finite(playback.speed),
            weight: finite(playback.weight),
            looping: playback.looping,
            fade: playback.fade,
            fade_rate: finite(playback.fade_rate),
            leaving: playback.leaving,
            progress: playback.progress,
            state_clip: playback.state_clip,
            rate: Some(finite(playback.rate)).filter(|&rate| rate != 1.0),
            one_shot: playback.one_shot,
            unmoved: !playback.has_moved && playback.progress != Progress::New,
        });
    }
    let Some(run) = &player.graph else { return Ok((saved, None)) };
    let parameters = run.parameters.given().map(|(name, value)| (name.into(), finite(value)));
    let requested = run.requested.as_ref();
    let run = SavedGraphRun {
        asset: name_asset((&run.graph).into())?,
        state: run.state_name().map(str::to_owned),
        parameters: parameters.collect(),
        layer: run.layer.as_deref().map(str::to_owned),
        authored: run.authored,
        suspended: run.is_suspended,
        requested: requested.map(|(state, fade)| (state.as_deref().map(str::to_owned), *fade)),
        locked: run.locked,
        cycles: run.cycles,
    };
    Ok((saved, Some(run)))
}

fn restore_player(
    playbacks: &[SavedPlayback],
    graph: &Option<SavedGraphRun>,
    loaders: Loaders,
) -> ClipPlayer {
    let playbacks = playbacks.iter().map(|saved| {
        let playback = Playback {
            time: saved.time,
            speed: saved.speed,
            weight: saved.weight,
            looping: saved.looping,
            fade: saved.fade,
            fade_rate: saved.fade_rate,
            leaving: saved.leaving,
            progress: saved.progress,
            state_clip: saved.state_clip,
            rate: saved.rate.unwrap_or(1.0),
            one_shot: saved.one_shot,
            has_moved: !saved.unmoved && saved.progress != Progress::New,
            ..restore_clip(&saved.clip, loaders)
        };
        Playback { seen: playback.controls(), ..playback }
    });
    let graph = graph.as_ref().map(|saved| {
        let graph = (loaders.graph)(&saved.asset);
        let mut run = GraphRun::resuming(graph, saved.state.as_deref(), saved.suspended);
        saved.parameters.iter().for_each(|(name, &value)| run.parameters.set(name, value));
        run.layer = saved.layer.as_deref().map(Into::into);
        run.authored = saved.authored;
        run.locked = saved.locked;
        run.cycles = saved.cycles;
        if let Some((state, fade)) = &saved.requested {
            run.request(state.as_deref(), *fade);
        }
        Box::new(run)
    });
    ClipPlayer { playbacks: playbacks.collect(), graph }
}

fn restore_part(name: &str, origin: Origin, given_weight: Option<f32>) -> Part {
    // What a graph defines has no weight until the graph has loaded and said which.
    let factor = f32::from(origin != Origin::Graph);
    Part { name: name.into(), origin, given_weight, factor, ..Part::default() }
}

fn save_layer(layer: &AnimationLayer, name_asset: NameAsset) -> Result<SavedLayer> {
    let (playbacks, graph) = save_player(&layer.player, name_asset)?;
    let additive = match &layer.additive {
        None => None,
        Some(ReferencePose::Rest) => Some(ReferenceKey::Rest),
        Some(ReferencePose::FirstFrame) => Some(ReferenceKey::FirstFrame),
        Some(ReferencePose::Of(pose)) => {
            Some(ReferenceKey::Clip(save_clip(&pose.clip, name_asset)?, finite(pose.time)))
        }
    };
    Ok(SavedLayer {
        name: layer.part.name.to_string(),
        origin: layer.part.origin,
        weight: layer.part.given_weight,
        mask: layer.mask.clone(),
        additive,
        playbacks,
        graph,
    })
}

fn restore_layer(saved: &SavedLayer, loaders: Loaders) -> AnimationLayer {
    AnimationLayer {
        part: restore_part(&saved.name, saved.origin, saved.weight),
        player: restore_player(&saved.playbacks, &saved.graph, loaders),
        mask: saved.mask.clone(),
        additive: saved.additive.as_ref().map(|key| match key {
            ReferenceKey::Rest => ReferencePose::Rest,
            ReferenceKey::FirstFrame => ReferencePose::FirstFrame,
            ReferenceKey::Clip(clip, time) => {
                ReferencePose::Of(restore_clip(clip, loaders).at(*time))
            }
        }),
        resolved: None,
    }
}

fn save_ik(ik: &Ik) -> SavedIk {
    SavedIk {
        name: ik.part.name.to_string(),
        origin: ik.part.origin,
        chain: ik.chain.clone(),
        target: ik.target,
        weight: ik.part.given_weight,
        pole: ik.pole,
    }
}

fn restore_ik(saved: &SavedIk) -> Ik {
    let part = restore_part(&saved.name, saved.origin, saved.weight);
    Ik { part, target: saved.target, pole: saved.pole, ..Ik::of(saved.chain.clone()) }
}
