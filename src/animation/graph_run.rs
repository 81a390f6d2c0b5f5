//! The state of one animator, or one of its layers, that follows a graph.

use std::sync::Arc;

use super::{
    events::{AnimationEventKind, EventLog},
    in_step::is_in_step,
    parameters::Parameters,
    playback::{Playback, fade_out_where},
};
use crate::base::{
    error::{Error, ErrorKind},
    near::near_names,
};
use crate::scene::{
    AnimationGraph,
    graph::{Machine, State, Transition},
};
use crate::store::Handle;

#[derive(Clone, Debug)]
pub(crate) struct GraphRun {
    pub graph: Handle<AnimationGraph>,
    /// The graph's layer whose states it goes through; `None` for the graph's own.
    pub layer: Option<Arc<str>>,
    pub parameters: Parameters,
    /// The revision of the graph that the indices here refer to; `None` until it has run.
    pub revision: Option<u64>,
    /// `None` for a layer that the graph lacks, or that has no states.
    machine: Option<usize>,
    /// The index and name of the current state.
    state: Option<(usize, Arc<str>)>,
    /// The state that the game last heard was entered, unless it has heard that it was left.
    announced: Option<Arc<str>>,
    /// The speed and looping that the graph gave the state's clips. The game may have changed them.
    pub authored: Option<(f32, bool)>,
    /// Whether the game has left the graph for clips of its own choice.
    pub is_suspended: bool,
    /// The state that the game wants next, or `None` for the current one, with the fade to it.
    pub requested: Option<(Option<Arc<str>>, f32)>,
    /// The seconds that are left of a fade that no transition may interrupt.
    pub locked: f32,
    /// How long the current state has played, in its own cycles. It goes on past a clip's end.
    pub cycles: f32,
    /// The fade with which a ragdoll state was left in this frame.
    pub left_ragdoll: Option<f32>,
    /// That the graph failed to load, or lacks a state that was asked for.
    error: Option<Error>,
}

/// A moment within a frame at which a graph may change its state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop {
    /// From now.
    pub seconds: f32,
    /// The transition whose exit time it is; `None` for the end of a fade that could not be interrupted.
    transition: Option<usize>,
    /// The time at which the state's first clip then stands.
    pub clip_time: Option<f32>,
}

impl GraphRun {
    pub fn new(graph: Handle<AnimationGraph>) -> Self {
        Self {
            graph,
            layer: None,
            parameters: Parameters::default(),
            revision: None,
            machine: None,
            state: None,
            announced: None,
            authored: None,
            is_suspended: false,
            requested: None,
            locked: 0.0,
            cycles: 0.0,
            left_ragdoll: None,
            error: None,
        }
    }

    /// One that goes on in the state with this name, if the graph has it.
    pub fn resuming(graph: Handle<AnimationGraph>, state: Option<&str>, suspended: bool) -> Self {
        let name = state.map(Arc::from);
        Self {
            state: name.clone().map(|name| (0, name)),
            announced: name.filter(|_| !suspended),
            is_suspended: suspended,
            ..Self::new(graph)
        }
    }

    /// One that fades in from whatever plays.
    pub fn replacing(old: Option<&Self>, graph: Handle<AnimationGraph>, fade: f32) -> Self {
        let announced = old.and_then(|old| old.announced.clone());
        let mut run = Self { announced, is_suspended: true, ..Self::new(graph) };
        run.request(None, fade);
        run
    }

    /// One for a layer of the same graph, with the same parameters.
    pub fn for_layer(&self, name: Arc<str>) -> Self {
        let mut run = Self { layer: Some(name), ..Self::new(self.graph.clone()) };
        run.parameters.inherit(&self.parameters);
        run
    }

    pub fn state_name(&self) -> Option<&str> {
        self.state.as_ref().map(|(_, name)| &**name)
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Stores an error without logging it.
    pub fn set_error(&mut self, error: Error) {
        self.error = Some(error);
    }

    pub fn suspend(&mut self) {
        self.is_suspended = true;
        self.requested = None;
    }

    pub fn request(&mut self, state: Option<&str>, fade: f32) {
        let fade = if fade > 0.0 { fade.min(f32::MAX) } else { 0.0 };
        self.requested = Some((state.map(Arc::from), fade));
    }

    /// The state whose clips it plays.
    pub fn state<'g>(&self, graph: &'g AnimationGraph) -> Option<&'g State> {
        let (index, _) = self.state.as_ref().filter(|_| !self.is_suspended)?;
        Some(&graph.machines[self.machine?].states[*index])
    }

    /// Follows a reload, does what the game has asked for, and takes at most one transition.
    pub fn start_frame(
        &mut self,
        (graph, revision): (&AnimationGraph, Option<u64>),
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        if std::mem::replace(&mut self.revision, revision) != revision {
            self.follow_reload(graph, playbacks, log);
        }
        let machine = self.machine.map(|index| &graph.machines[index]);
        let requested = self.requested.take();
        let requested = requested.and_then(|(name, fade)| Some((self.find(machine, name)?, fade)));
        match (machine, requested) {
            (Some(machine), Some((index, fade))) => {
                if std::mem::take(&mut self.is_suspended) {
                    fade_out_where(playbacks, fade, |playback| playback.one_shot.is_none());
                }
                self.enter(machine, index, fade, playbacks, log);
            }
            (Some(machine), None) if !self.is_suspended => {
                if self.state.is_none() {
                    self.enter(machine, 0, 0.0, playbacks, log);
                }
                self.take_any_transition(machine, playbacks, log);
            }
            _ => self.announce_exit(log),
        }
        self.parameters.clear_triggers(graph);
    }

    /// The index of the state with this name, or without a name that of the current one.
    fn find(&mut self, machine: Option<&Machine>, name: Option<Arc<str>>) -> Option<usize> {
        let Some(name) = name else { return Some(self.state.as_ref().map_or(0, |state| state.0)) };
        let names = machine.iter().flat_map(|it| &it.states).map(|state| &*state.name);
        let index = names.clone().position(|other| *other == *name);
        let error = index.is_none().then(|| {
            let near = near_names(&name, names);
            let cause = format_args!("the animation graph has no state {name:?}{near}");
            Error::new(ErrorKind::NotFound, cause)
        });
        if let Some(error) = error.as_ref().filter(|&error| self.error.as_ref() != Some(error)) {
            log::error!("{error}");
        }
        self.error = error;
        index
    }

    /// Carries values and the state over to a new version of the graph, by their names.
    fn follow_reload(
        &mut self,
        graph: &AnimationGraph,
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        self.parameters.follow_reload(graph);
        self.error = None;
        self.machine = match &self.layer {
            None => Some(0),
            Some(name) => graph.layers.iter().find(|it| it.name == *name).and_then(|it| it.machine),
        };
        let states = self.machine.map_or(&[][..], |machine| &graph.machines[machine].states);
        let index = states.iter().position(|state| Some(&*state.name) == self.state_name());
        let Some((index, state)) = index.map(|index| (index, &states[index])) else {
            if self.state.take().is_some() && !self.is_suspended {
                fade_out_where(playbacks, 0.0, |playback| playback.state_clip.is_some());
                self.announce_exit(log);
            }
            return;
        };
        self.state = Some((index, state.name.clone()));
        let playing = playbacks.iter().filter(|playback| playback.in_state()).map(Playback::key);
        if !self.is_suspended && !playing.eq(&state.clips) {
            return self.start_clips(state, 0.0, playbacks);
        }
        let authored = self.authored.replace((state.speed, state.looping));
        if authored != self.authored {
            playbacks.iter_mut().filter(|it| it.in_state()).for_each(|it| give_options(it, state));
        }
    }

    fn take_any_transition(
        &mut self,
        machine: &Machine,
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        let is_over = |it: &Playback| it.has_ended() || it.just_looped() || it.error().is_some();
        let lead = || {
            let mut in_state = playbacks.iter().filter(|playback| playback.in_state());
            in_state.clone().find(|playback| is_in_step(playback)).or_else(|| in_state.next())
        };
        let is_due = |transition: &&Transition| match transition.exit_time {
            Some(share) => self.seconds_to_exit(share, playbacks, 0.0).is_some(),
            None => !transition.at_end || lead().is_none_or(is_over),
        };
        let mut open = machine.transitions.iter().filter(|transition| self.is_open(transition));
        if let Some(transition) = open.find(is_due) {
            self.take(machine, transition, playbacks, log);
        }
    }

    /// Whether all holds for it but the state's time.
    fn is_open(&self, Transition { from, to, when, .. }: &Transition) -> bool {
        let Some((state, _)) = self.state.as_ref().filter(|_| self.locked <= 0.0) else {
            return false;
        };
        (if from.is_empty() { to != state } else { from.contains(state) })
            && when.iter().all(|it| (it.test)(&self.parameters.at(it.parameter), &it.value))
    }

    /// The first moment `within` some seconds at which it may change its state.
    pub fn next_stop(
        &self,
        graph: &AnimationGraph,
        playbacks: &[Playback],
        within: f32,
    ) -> Option<Stop> {
        let machine = &graph.machines[self.machine.filter(|_| !self.is_suspended)?];
        if self.locked > 0.0 {
            let stop = Stop { seconds: self.locked, transition: None, clip_time: None };
            return (self.locked <= within).then_some(stop);
        }
        let exits = machine.transitions.iter().enumerate().filter_map(|(index, transition)| {
            let share = transition.exit_time.filter(|_| self.is_open(transition))?;
            let (seconds, clip_time) = self.seconds_to_exit(share, playbacks, within)?;
            Some(Stop { seconds, transition: Some(index), clip_time })
        });
        exits.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// As [`Playback::seconds_until`], for the state. One with no length is past every exit time.
    fn seconds_to_exit(
        &self,
        share: f32,
        playbacks: &[Playback],
        within: f32,
    ) -> Option<(f32, Option<f32>)> {
        match playbacks.iter().find(|playback| is_in_step(playback)) {
            Some(lead) if share <= 1.0 => lead.seconds_until(share, within),
            Some(lead) if self.cycles < share => {
                let seconds = (share - self.cycles) / cycles_per_second(lead);
                (seconds <= within).then_some((seconds, None))
            }
            None if playbacks.iter().any(|it| it.in_state() && it.is_waiting()) => None,
            _ => Some((0.0, None)),
        }
    }

    /// Counts the time of a step.
    pub fn pass(&mut self, seconds: f32, playbacks: &[Playback]) {
        self.locked = (self.locked - seconds).max(0.0);
        if let Some(lead) = playbacks.iter().find(|playback| is_in_step(playback)) {
            self.cycles = (self.cycles + cycles_per_second(lead) * seconds).min(f32::MAX);
        }
    }

    /// Does what is due at a stop that it has reached.
    pub fn reach(
        &mut self,
        graph: &AnimationGraph,
        stop: Stop,
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        let Some(machine) = self.machine.map(|index| &graph.machines[index]) else { return };
        self.locked = 0.0;
        match stop.transition {
            Some(index) => self.take(machine, &machine.transitions[index], playbacks, log),
            None => self.take_any_transition(machine, playbacks, log),
        }
    }

    fn take(
        &mut self,
        machine: &Machine,
        transition: &Transition,
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        self.enter(machine, transition.to, transition.fade, playbacks, log);
        if !transition.interruptible {
            self.locked = transition.fade;
        }
    }

    fn enter(
        &mut self,
        machine: &Machine,
        index: usize,
        fade: f32,
        playbacks: &mut Vec<Playback>,
        log: &mut EventLog,
    ) {
        let state = &machine.states[index];
        let old = self.state.replace((index, state.name.clone()));
        if old.is_some_and(|(old, _)| machine.states[old].is_ragdoll) && !state.is_ragdoll {
            self.left_ragdoll = Some(fade);
        }
        self.announce_exit(log);
        log.state_changed(AnimationEventKind::Entered, self.announced.insert(state.name.clone()));
        (self.locked, self.cycles) = (0.0, 0.0);
        self.start_clips(state, fade, playbacks);
    }

    fn announce_exit(&mut self, log: &mut EventLog) {
        if let Some(name) = self.announced.take() {
            log.state_changed(AnimationEventKind::Exited, &name);
        }
    }

    fn start_clips(&mut self, state: &State, fade: f32, playbacks: &mut Vec<Playback>) {
        fade_out_where(playbacks, fade, |playback| playback.state_clip.is_some());
        playbacks.extend(state.clips.iter().zip(0..).map(|(clip, index)| {
            let mut playback = Playback::of(clip.clone()).fading_in(fade);
            playback.state_clip = Some(index);
            give_options(&mut playback, state);
            playback
        }));
        self.authored = Some((state.speed, state.looping));
    }
}

fn give_options(playback: &mut Playback, state: &State) {
    playback.speed = state.speed;
    playback.looping = state.looping;
    playback.seen.speed = state.speed;
    playback.seen.looping = state.looping;
}

fn cycles_per_second(lead: &Playback) -> f32 {
    lead.duration().map_or(0.0, |duration| lead.velocity().abs() / duration)
}
