//! A state machine over clips, as plain data.

pub(crate) mod text;

use arcstr::ArcStr;

use super::Clip;
use crate::store::{Asset, Handle};

/// States that each play clips, and the transitions between them, which parameters decide. An
/// [`Animator`](crate::Animator) follows it; any number can share one.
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
    /// Never empty. The first is the start.
    pub(crate) states: Vec<State>,
    /// The first that can be taken is.
    pub(crate) transitions: Vec<Transition>,
    /// What one that was made in code was made from, for a save to hold.
    pub(crate) text: Option<ArcStr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: ArcStr,
    pub default: f32,
    /// Whether it goes back to 0 after each frame.
    pub is_trigger: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct State {
    pub name: ArcStr,
    /// Never empty. Each has the value of `blend_by` at which it alone plays; those rise.
    pub clips: Vec<(f32, ClipKey)>,
    pub blend_by: Option<usize>,
    pub speed: f32,
    pub looping: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Transition {
    /// If empty, any state but `to`.
    pub from: Vec<usize>,
    pub to: usize,
    pub when: Vec<Condition>,
    pub at_end: bool,
    pub fade: f32,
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
    Name(ArcStr),
    Index(usize),
    Handle(Handle<Clip>),
    Idle,
}

impl AnimationGraph {
    /// The names of its states. The first is the start.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &str> {
        self.states.iter().map(|state| state.name.as_str())
    }

    /// The names of its parameters and triggers.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }
}

impl State {
    /// The share of one of its clips when its parameter is `value`. The shares add up to 1.
    pub fn share(&self, clip: usize, value: f32) -> f32 {
        // How far the value has come from the clip before this one.
        let arrival = |clip: usize| match (clip.checked_sub(1), self.clips.get(clip)) {
            (None, _) => 1.0,
            (_, None) => 0.0,
            (Some(before), Some(&(at, _))) => {
                let from = self.clips[before].0;
                if value > from { ((value - from) / (at - from)).min(1.0) } else { 0.0 }
            }
        };
        arrival(clip) - arrival(clip + 1)
    }
}

impl Asset for AnimationGraph {
    fn byte_size(&self) -> usize {
        let states = self.states.iter().map(|state| size_of_val(&*state.clips) + state.name.len());
        let transitions =
            self.transitions.iter().map(|each| size_of_val(&*each.from) + size_of_val(&*each.when));
        size_of::<Self>()
            + size_of_val(&*self.parameters)
            + size_of_val(&*self.states)
            + size_of_val(&*self.transitions)
            + states.chain(transitions).sum::<usize>()
    }
}
