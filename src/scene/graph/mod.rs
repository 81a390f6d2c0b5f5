//! A state machine over clips, as plain data.

pub(crate) mod blend_space;
mod character_text;
pub(crate) mod text;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::blend_space::BlendSpace;
use super::{
    Clip, ClipEvent,
    character::{IkChain, JointMask, RootMotion},
};
use crate::store::{Asset, Handle};

/// States that each play clips, and the transitions between them, which parameters decide. An
/// [`Animator`](crate::Animator) follows it; any number can share one. It can also give the
/// animator layers, root motion and inverse kinematics.
///
/// It loads from `.animgraph` and `.animgraph.ron` files, and with the same fields from
/// `.animgraph.json`.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # let mut assets = Assets::new("assets");
/// let graph = AnimationGraph::from_ron(r#"(
///     parameters: { "speed": 0.0 },
///     states: [(name: "Stand", clip: "Survey"), (name: "Go", clip: "Walk")],
///     transitions: [
///         (from: "Stand", to: "Go", when: "speed > 0.1", fade: 0.2),
///         (from: "Go", to: "Stand", when: "speed <= 0.1", fade: 0.4),
///     ],
/// )"#)?;
/// let mut animator = Animator::following(assets.add(graph));
/// animator.set("speed", 1.5);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AnimationGraph {
    pub(crate) parameters: Vec<Parameter>,
    /// The graph's own, and then those of its layers.
    pub(crate) machines: Vec<Machine>,
    pub(crate) layers: Vec<GraphLayer>,
    pub(crate) ik: Vec<GraphIk>,
    pub(crate) root_motion: Option<RootMotion>,
    pub(crate) update_interval: u32,
    /// What one that was made in code was made from, for a save to hold.
    pub(crate) text: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Arc<str>,
    pub default: f32,
    /// Whether it goes back to 0 after each frame.
    pub is_trigger: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Machine {
    /// Never empty. The first is the start.
    pub states: Vec<State>,
    /// The first that can be taken is.
    pub transitions: Vec<Transition>,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: Arc<str>,
    pub clips: Vec<ClipKey>,
    pub blend: BlendSpace,
    pub speed: f32,
    /// The parameter that multiplies `speed`.
    pub speed_by: Option<usize>,
    pub looping: bool,
    /// Their times are shares of the state's cycle, and rise.
    pub events: Arc<[ClipEvent]>,
    /// Whether leaving it takes the joints back from the ragdoll.
    pub is_ragdoll: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Transition {
    /// If empty, any state but `to`.
    pub from: Vec<usize>,
    pub to: usize,
    pub when: Vec<Condition>,
    pub at_end: bool,
    /// The share of the state's cycle at which it is taken; above 1, the cycles after which it is.
    pub exit_time: Option<f32>,
    pub fade: f32,
    /// Whether another transition can be taken during its fade.
    pub interruptible: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct GraphLayer {
    pub name: Arc<str>,
    pub mask: Option<JointMask>,
    pub weight: GraphWeight,
    pub additive: Option<ReferenceKey<ClipKey>>,
    /// Its index in the graph's `machines`; `None` if it has no states.
    pub machine: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct GraphIk {
    pub name: Arc<str>,
    pub chain: IkChain,
    pub weight: GraphWeight,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct GraphWeight {
    pub value: f32,
    /// The parameter that multiplies `value`.
    pub parameter: Option<usize>,
}

/// A [`ReferencePose`](crate::ReferencePose) in a graph or a save, whose clips are `C`s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ReferenceKey<C> {
    Rest,
    FirstFrame,
    /// With a time in seconds.
    Clip(C, f32),
}

/// Compares a parameter with a number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Condition {
    pub parameter: usize,
    pub test: fn(&f32, &f32) -> bool,
    pub value: f32,
}

/// A [`ClipRef`](crate::ClipRef) that is kept.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ClipKey {
    Name(Arc<str>),
    Index(usize),
    Handle(Handle<Clip>),
    Idle,
}

impl AnimationGraph {
    /// The names of its states. The first is the start.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &str> {
        self.machines[0].states.iter().map(|state| &*state.name)
    }

    /// The names of its parameters and triggers.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &str> {
        self.parameters.iter().map(|parameter| &*parameter.name)
    }
}

impl Machine {
    fn byte_size(&self) -> usize {
        let states = self.states.iter().map(|state| {
            size_of_val(&*state.clips) + size_of_val(&*state.events) + state.name.len()
        });
        let transitions =
            self.transitions.iter().map(|each| size_of_val(&*each.from) + size_of_val(&*each.when));
        size_of::<Self>()
            + size_of_val(&*self.states)
            + size_of_val(&*self.transitions)
            + states.chain(transitions).sum::<usize>()
    }
}

impl Asset for AnimationGraph {
    fn byte_size(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.parameters)
            + size_of_val(&*self.layers)
            + size_of_val(&*self.ik)
            + self.machines.iter().map(Machine::byte_size).sum::<usize>()
    }
}
