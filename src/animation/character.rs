//! All that an animator has beyond its own clips. A plain one has none of it.

use std::{any::Any, sync::Weak};

use glam::DAffine3;

use super::{
    events::AnimationEvent,
    graph_run::GraphRun,
    ik::Ik,
    ik_solvers::solve_all,
    joints::{Joints, Skeleton},
    layer::{AnimationLayer, ReferencePose},
    part::{Part, Resolved},
    playback::Playback,
    player::ClipPlayer,
    pose::Pose,
    ragdoll::Ragdoll,
    root_path::RootJoint,
};
use crate::base::{error::Error, pose::LocalPose};
use crate::scene::{
    AnimationGraph, character::RootMotion, graph::ReferenceKey, saved::animator::Origin,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Character {
    /// From the bottom up.
    pub layers: Vec<AnimationLayer>,
    pub ik: Vec<Ik>,
    pub ragdoll: Ragdoll,
    pub root_motion: Setting<RootMotion>,
    pub root: Resolved<Option<RootJoint>>,
    pub update_interval: Setting<u32>,
    /// Its place among the animators with its interval; `None` until it is given one.
    pub turn: Option<u32>,
    pub is_unposed: bool,
    /// Whether it has been unposed, and so must not wait for its turn.
    pub is_overdue: bool,
    /// The model that names were resolved in.
    pub model: Option<Weak<dyn Any + Send + Sync>>,
    /// That a parameter was set which none of its graphs has.
    pub parameter_error: Option<Error>,

    /// The rest is of the last frame.
    pub events: Vec<AnimationEvent>,
    pub motion: LocalPose,
    /// Whether any of its clips has value channels.
    pub drives_values: bool,
    /// Whether it is posed.
    pub is_due: bool,
    /// The placement's pose in the world, if IK or the ragdoll need it.
    pub to_world: DAffine3,
}

/// Something that a graph can give, and that the game can set instead.
#[derive(Clone, Debug)]
pub(crate) struct Setting<T> {
    pub given: Option<T>,
    pub of_graph: Option<T>,
}

impl<T> Default for Setting<T> {
    fn default() -> Self {
        Self { given: None, of_graph: None }
    }
}

impl<T> Setting<T> {
    pub fn get(&self) -> Option<&T> {
        self.given.as_ref().or(self.of_graph.as_ref())
    }
}

impl Character {
    pub fn interval(&self) -> u32 {
        self.update_interval.get().map_or(1, |&frames| frames.max(1))
    }

    /// Whether its pose depends on where the placement is.
    pub fn has_world_targets(&self) -> bool {
        self.ragdoll.is_active() || self.ik.iter().any(|ik| ik.active_slots().is_some())
    }

    /// Whether it is posed in this frame, but only once its placement has moved.
    pub fn waits_for_place(&self) -> bool {
        self.is_due && self.has_world_targets()
    }

    /// Whether its pose is more than one blend of the clips of `base`.
    pub fn is_layered(&self, base: &ClipPlayer) -> bool {
        base.has_one_shots()
            || self.layers.iter().any(AnimationLayer::is_active)
            || self.has_world_targets()
    }

    /// Whether the placement is to be moved by this frame's motion.
    pub fn moves_placement(&self) -> bool {
        self.root_motion.get().is_some_and(|it| it.applied) && self.motion != LocalPose::IDENTITY
    }

    /// The layer with this name. If there is none, one is added for `graph` to define.
    pub fn layer_mut(&mut self, name: &str, graph: Option<&GraphRun>) -> &mut AnimationLayer {
        let index = self.layers.iter().position(|layer| *layer.part.name == *name);
        let index = index.unwrap_or_else(|| {
            let mut layer =
                AnimationLayer { part: Part::undefined(name), ..AnimationLayer::default() };
            layer.player.graph = graph.map(|run| Box::new(run.for_layer(name.into())));
            self.layers.push(layer);
            self.layers.len() - 1
        });
        &mut self.layers[index]
    }

    /// The IK chain with this name. If there is none, one is added for a graph to define.
    pub fn ik_mut(&mut self, name: &str) -> &mut Ik {
        let index = self.ik.iter().position(|ik| *ik.part.name == *name).unwrap_or_else(|| {
            self.ik.push(Ik { part: Part::undefined(name), ..Ik::of(None) });
            self.ik.len() - 1
        });
        &mut self.ik[index]
    }

    /// Takes the layers, IK and settings of a graph that `run` has just loaded or reloaded. Those
    /// that it had before keep their clips, states, targets and what the game has set.
    pub fn adopt(&mut self, graph: &AnimationGraph, run: &GraphRun) {
        let layer_place =
            |layer: &AnimationLayer| graph.layers.iter().position(|it| it.name == layer.part.name);
        self.layers
            .retain(|layer| layer.part.origin != Origin::Graph || layer_place(layer).is_some());
        for defined in &graph.layers {
            let layer = self.layer_mut(&defined.name, Some(run));
            if !layer.part.define_by_graph(defined.weight) {
                continue;
            }
            layer.set_mask(defined.mask.clone());
            layer.additive = defined.additive.as_ref().map(|key| match key {
                ReferenceKey::Rest => ReferencePose::Rest,
                ReferenceKey::FirstFrame => ReferencePose::FirstFrame,
                ReferenceKey::Clip(clip, time) => {
                    ReferencePose::Of(Playback::of(clip.clone()).at(*time))
                }
            });
            let own = layer.player.graph.as_ref();
            if own.is_none_or(|own| own.layer.is_some() && own.graph != run.graph) {
                layer.player.playbacks.retain(|playback| playback.state_clip.is_none());
                layer.player.graph = Some(Box::new(run.for_layer(defined.name.clone())));
            }
        }
        self.layers.sort_by_key(|layer| layer_place(layer).unwrap_or(usize::MAX));

        let ik_place = |ik: &Ik| graph.ik.iter().position(|it| it.name == ik.part.name);
        self.ik.retain(|ik| ik.part.origin != Origin::Graph || ik_place(ik).is_some());
        for defined in &graph.ik {
            let ik = self.ik_mut(&defined.name);
            if ik.part.define_by_graph(defined.weight) {
                ik.chain = Some(defined.chain.clone());
                ik.resolved = None;
            }
        }
        self.ik.sort_by_key(|ik| ik_place(ik).unwrap_or(usize::MAX));

        self.root_motion.of_graph = graph.root_motion.clone();
        self.root = None;
        self.update_interval.of_graph = Some(graph.update_interval);
        self.turn = None;
    }

    /// Gives the graph's layers and IK the values of the parameters that weight them.
    pub fn read_weights(&mut self, run: &GraphRun) {
        let layers = self.layers.iter_mut().map(|layer| &mut layer.part);
        for part in layers.chain(self.ik.iter_mut().map(|ik| &mut ik.part)) {
            if let Some(parameter) = part.graph_weight.parameter {
                part.factor = run.parameters.at(parameter);
            }
        }
    }

    /// Lets IK and then the ragdoll edit a finished blend.
    pub fn reach_targets(
        &mut self,
        skeleton: Skeleton,
        pose: &mut Pose,
        undriven: &mut dyn FnMut(usize) -> LocalPose,
    ) {
        if !self.has_world_targets() {
            return;
        }
        let (to_world, from_world) = (self.to_world, self.to_world.inverse());
        if from_world.is_finite() {
            let joints = &mut Joints { skeleton, pose, undriven, to_world, from_world };
            solve_all(&mut self.ik, joints);
            self.ragdoll.apply(joints);
        }
    }

    pub fn error(&self) -> Option<&Error> {
        fn failure<T>(resolved: &Resolved<T>) -> Option<&Error> {
            resolved.as_ref()?.as_ref().err()
        }
        let mut of_layers = self.layers.iter().filter_map(|layer| {
            let of_reference = || layer.reference_clip()?.error();
            failure(&layer.resolved).or_else(|| layer.player.error()).or_else(of_reference)
        });
        (self.parameter_error.as_ref())
            .or_else(|| of_layers.next())
            .or_else(|| failure(&self.root))
            .or_else(|| self.ik.iter().find_map(|ik| failure(&ik.resolved)))
            .or_else(|| self.ragdoll.joints.iter().find_map(|joint| failure(&joint.slot)))
    }
}
