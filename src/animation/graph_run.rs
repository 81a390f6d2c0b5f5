//! The state and parameters of one animator that follows a graph.

use arcstr::ArcStr;

use super::playback::{BindState, Playback, fade_out_where};
use crate::base::{
    error::{Error, ErrorKind},
    near::near_names,
};
use crate::scene::{AnimationGraph, graph::Transition};
use crate::store::Handle;

#[derive(Clone, Debug)]
pub(crate) struct GraphRun {
    pub graph: Handle<AnimationGraph>,
    /// The revision of the graph that `values` and `state` refer to.
    revision: Option<u64>,
    /// The graph's parameters in its order, and then those that were set but that it lacks.
    values: Vec<Value>,
    /// How many of `values` have been compared with the graph's.
    checked: usize,
    /// The index and name of the current state.
    state: Option<(usize, ArcStr)>,
    error: Option<Error>,
}

#[derive(Clone, Debug)]
struct Value {
    name: ArcStr,
    number: f32,
    /// Whether the game set it. If not, a reload gives it the graph's new default.
    was_set: bool,
}

impl GraphRun {
    pub fn new(graph: Handle<AnimationGraph>) -> Self {
        Self { graph, revision: None, values: Vec::new(), checked: 0, state: None, error: None }
    }

    /// One that starts in the state with this name, if the graph has it.
    pub fn resuming(graph: Handle<AnimationGraph>, state: Option<&str>) -> Self {
        Self { state: state.map(|name| (0, name.into())), ..Self::new(graph) }
    }

    /// The parameters that the game has set.
    pub fn given_values(&self) -> impl Iterator<Item = (&str, f32)> {
        let given = self.values.iter().filter(|value| value.was_set);
        given.map(|value| (value.name.as_str(), value.number))
    }

    pub fn set(&mut self, name: &str, number: f32) {
        match self.values.iter_mut().find(|value| value.name == name) {
            Some(value) => {
                value.number = number;
                value.was_set = true;
            }
            None => self.values.push(Value { name: name.into(), number, was_set: true }),
        }
    }

    pub fn get(&self, name: &str) -> Option<f32> {
        self.values.iter().find(|value| value.name == name).map(|value| value.number)
    }

    pub fn state(&self) -> Option<&str> {
        self.state.as_ref().map(|(_, name)| name.as_str())
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Stores the graph's load error without logging it again.
    pub fn set_load_error(&mut self, error: Error) {
        self.error = Some(error);
    }

    /// Takes at most one transition, and starts the new state's clips.
    pub fn step(
        &mut self,
        graph: &AnimationGraph,
        revision: Option<u64>,
        playbacks: &mut Vec<Playback>,
    ) {
        if std::mem::replace(&mut self.revision, revision) != revision {
            self.follow_reload(graph, playbacks);
        }
        if self.checked < self.values.len() {
            self.checked = self.values.len();
            self.error = self.values.get(graph.parameters.len()).map(|Value { name, .. }| {
                let near = near_names(name, graph.parameters());
                let cause = format_args!("the animation graph has no parameter {name:?}{near}");
                Error::new(ErrorKind::NotFound, cause)
            });
            if let Some(error) = &self.error {
                log::error!("{error}");
            }
        }
        if let Some(taken) = graph.transitions.iter().find(|each| self.can_take(each, playbacks)) {
            self.enter(graph, taken.to, taken.fade, playbacks);
        }
        for (value, _) in
            self.values.iter_mut().zip(&graph.parameters).filter(|(_, it)| it.is_trigger)
        {
            value.number = 0.0;
        }
    }

    /// Carries values and the state over to a new version of the graph, by their names.
    fn follow_reload(&mut self, graph: &AnimationGraph, playbacks: &mut Vec<Playback>) {
        let mut given = std::mem::take(&mut self.values);
        given.retain(|value| value.was_set);
        for parameter in &graph.parameters {
            let (name, number) = (parameter.name.clone(), parameter.default);
            let own = given.extract_if(.., |value| value.name == name).next();
            self.values.push(own.unwrap_or(Value { name, number, was_set: false }));
        }
        self.values.append(&mut given);
        self.checked = 0;
        self.error = None;

        let index = graph.states().position(|name| Some(name) == self.state()).unwrap_or(0);
        let state = &graph.states[index];
        let playing = playbacks.iter().filter(|playback| playback.in_state()).map(Playback::key);
        if playing.eq(state.clips.iter().map(|(_, clip)| clip)) {
            self.state = Some((index, state.name.clone()));
        } else {
            self.enter(graph, index, 0.0, playbacks);
        }
    }

    fn can_take(&self, transition: &Transition, playbacks: &[Playback]) -> bool {
        let Some((state, _)) = self.state else { return false };
        let is_over = |playback: &Playback| {
            playback.has_ended()
                || playback.just_looped()
                || matches!(playback.bind_state, BindState::Failed(_))
        };
        let Transition { from, to, when, at_end, .. } = transition;
        (if from.is_empty() { *to != state } else { from.contains(&state) })
            && when.iter().all(|it| (it.test)(&self.values[it.parameter].number, &it.value))
            && (!at_end
                || playbacks.iter().find(|playback| playback.in_state()).is_none_or(is_over))
    }

    fn enter(
        &mut self,
        graph: &AnimationGraph,
        index: usize,
        fade: f32,
        playbacks: &mut Vec<Playback>,
    ) {
        fade_out_where(playbacks, fade, |playback| playback.state_clip.is_some());
        let state = &graph.states[index];
        playbacks.extend(state.clips.iter().enumerate().map(|(i, (_, clip))| {
            let mut playback = Playback::of(clip.clone()).fading_in(fade);
            playback.state_clip = Some(i);
            playback
        }));
        self.state = Some((index, state.name.clone()));
    }

    /// Gives the state's clips, once they are bound, their weights, and speeds that keep them in step.
    pub fn set_weights_and_speeds(&self, graph: &AnimationGraph, playbacks: &mut [Playback]) {
        let Some(state) = self.state.as_ref().map(|(index, _)| &graph.states[*index]) else {
            return;
        };
        let value = state.blend_by.map_or(0.0, |parameter| self.values[parameter].number);
        let mut cycle = 0.0;
        for playback in playbacks.iter_mut().filter(|playback| playback.in_state()) {
            playback.weight = playback.state_clip.map_or(0.0, |clip| state.share(clip, value));
            playback.speed = state.speed;
            playback.looping = state.looping;
            cycle += playback.weight * playback.duration().unwrap_or(0.0);
        }
        if state.clips.len() == 1 || cycle <= 0.0 {
            return;
        }
        let mut phase = None;
        for playback in playbacks.iter_mut().filter(|playback| playback.in_state()) {
            if let Some(duration) = playback.duration().filter(|&duration| duration > 0.0) {
                playback.time = duration * *phase.get_or_insert(playback.time / duration);
                playback.speed *= duration / cycle;
            }
        }
    }
}
