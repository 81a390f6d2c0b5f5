//! The clips and the graph of an animator, or of one of its layers.

use super::{
    clip_ref::ClipRef,
    events::{EventLog, Markers},
    graph_run::GraphRun,
    in_step::is_in_step,
    playback::{Playback, fade_out_where},
    travel::Travel,
};
use crate::base::error::Error;
use crate::scene::{AnimationGraph, graph::State};
use crate::store::Handle;

/// Plays the clips of an [`AnimationLayer`](crate::AnimationLayer), or follows its graph. Each method does for that
/// layer what the [`Animator`](crate::Animator)'s method of the same name does for its own clips.
#[derive(Clone, Debug, Default)]
pub struct ClipPlayer {
    pub(crate) playbacks: Vec<Playback>,
    pub(crate) graph: Option<Box<GraphRun>>,
}

impl ClipPlayer {
    /// Stops all clips and starts this one.
    pub fn play(&mut self, playback: impl Into<Playback>) {
        self.cross_fade(playback, 0.0);
    }

    /// Fades all clips out and this one in.
    pub fn cross_fade(&mut self, playback: impl Into<Playback>, seconds: f32) {
        self.fade_out_all(seconds);
        self.playbacks.push(playback.into().fading_in(seconds));
    }

    /// Starts a clip beside the others, to be mixed with them by [weight](Playback::weight).
    pub fn blend(&mut self, playback: impl Into<Playback>) {
        let playback = playback.into();
        self.playbacks.retain(|old| old.is_leaving() || old.in_state() || !old.is(playback.clip()));
        self.playbacks.push(playback);
    }

    /// Plays a clip once over the others, with fades at its start and its end.
    pub fn one_shot(&mut self, playback: impl Into<Playback>, fade_in: f32, fade_out: f32) {
        fade_out_where(&mut self.playbacks, fade_in, |old| old.one_shot.is_some());
        let tail = if fade_out > 0.0 { fade_out.min(f32::MAX) } else { 0.0 };
        let playback = playback.into().once().fading_in(fade_in);
        self.playbacks.push(Playback { one_shot: Some(tail), ..playback });
    }

    /// Stops a clip at once.
    pub fn stop<'a>(&mut self, clip: impl Into<ClipRef<'a>>) {
        self.fade_out(clip, 0.0);
    }

    /// Fades a clip out, and then stops it. The clips of a graph's state play on.
    pub fn fade_out<'a>(&mut self, clip: impl Into<ClipRef<'a>>, seconds: f32) {
        let clip = clip.into();
        let is_chosen = |playback: &Playback| playback.state_clip.is_none() && playback.is(clip);
        fade_out_where(&mut self.playbacks, seconds, is_chosen);
    }

    /// Stops all clips at once.
    pub fn stop_all(&mut self) {
        self.fade_out_all(0.0);
    }

    /// Fades all clips out, and then stops them.
    pub fn fade_out_all(&mut self, seconds: f32) {
        if let Some(run) = &mut self.graph {
            run.suspend();
        }
        fade_out_where(&mut self.playbacks, seconds, |_| true);
    }

    /// Whether this clip has been started, and has not ended, been stopped or begun to fade out.
    pub fn is_playing<'a>(&self, clip: impl Into<ClipRef<'a>>) -> bool {
        let clip = clip.into();
        self.playbacks.iter().any(|it| it.is(clip) && !it.is_leaving() && !it.has_ended())
    }

    /// The newest playback of this clip.
    pub fn playback<'a>(&self, clip: impl Into<ClipRef<'a>>) -> Option<&Playback> {
        let clip = clip.into();
        self.playbacks.iter().rfind(|playback| playback.is(clip))
    }

    /// The newest playback of this clip, for seeking or for changing its speed or weight.
    pub fn playback_mut<'a>(&mut self, clip: impl Into<ClipRef<'a>>) -> Option<&mut Playback> {
        let clip = clip.into();
        self.playbacks.iter_mut().rfind(|playback| playback.is(clip))
    }

    /// All playbacks, the oldest first, with those that have ended or are fading out.
    pub fn playbacks(&self) -> &[Playback] {
        &self.playbacks
    }

    /// All playbacks, for changing.
    pub fn playbacks_mut(&mut self) -> &mut [Playback] {
        &mut self.playbacks
    }

    /// The clips that reached their end in the last frame.
    pub fn just_ended(&self) -> impl Iterator<Item = ClipRef<'_>> {
        self.playbacks.iter().filter(|playback| playback.just_ended()).map(Playback::clip)
    }

    /// Fades to the first state of a graph, once that has loaded.
    pub fn follow(&mut self, graph: Handle<AnimationGraph>, seconds: f32) {
        self.graph = Some(Box::new(GraphRun::replacing(self.graph.as_deref(), graph, seconds)));
    }

    /// Fades to the start of a state of its graph, whatever the transitions say.
    pub fn go_to(&mut self, state: &str, seconds: f32) {
        if let Some(run) = &mut self.graph {
            run.request(Some(state), seconds);
        }
    }

    /// Fades back to the state in which its graph was left.
    pub fn resume_graph(&mut self, seconds: f32) {
        if let Some(run) = self.graph.as_mut().filter(|run| run.is_suspended) {
            run.request(None, seconds);
        }
    }

    /// The name of the state that its graph is in, or is fading to.
    pub fn state(&self) -> Option<&str> {
        self.graph.as_ref().filter(|run| !run.is_suspended)?.state_name()
    }

    pub(crate) fn error(&self) -> Option<&Error> {
        self.playbacks.iter().find_map(Playback::error).or_else(|| self.graph.as_ref()?.error())
    }

    #[inline]
    pub(crate) fn has_one_shots(&self) -> bool {
        self.playbacks.iter().any(|playback| playback.one_shot.is_some())
    }

    /// Fades wait for a clip that is still loading.
    #[inline]
    pub(crate) fn fades_run(&self) -> bool {
        !self.playbacks.iter().any(|playback| playback.is_waiting() && !playback.is_leaving())
    }

    /// A whole frame, for one with no graph, no events and no one-shots.
    #[inline]
    pub(crate) fn advance_plainly(&mut self, dt: f32) {
        let fade_dt = if self.fades_run() { dt } else { 0.0 };
        self.playbacks.retain_mut(|playback| {
            if let Some(travel) = playback.travel(dt) {
                playback.arrive(travel, true);
            }
            playback.fade = playback.fade_after(fade_dt);
            !playback.has_left()
        });
    }

    /// Removes the one-shots that ended in the last frame.
    pub(crate) fn remove_spent(&mut self) {
        self.playbacks.retain(|playback| playback.one_shot.is_none() || !playback.has_ended());
    }

    /// One step of a frame. `state` is the one that its graph is in.
    pub(crate) fn advance(&mut self, step: Step, state: Option<&State>, log: &mut EventLog) {
        let (seconds, fades_run) = (step.seconds, self.fades_run());
        // The first clip of the state sets the pace for the others.
        let mut lead: Option<Travel> = None;
        self.playbacks.retain_mut(|playback| {
            let fade_at = |offset| playback.fade_after(if fades_run { offset } else { 0.0 });
            let fade = fade_at(seconds);
            if let Some(mut travel) = playback.travel(seconds) {
                let is_first = !playback.has_moved;
                if let Some(lead) = lead.filter(|_| is_in_step(playback)) {
                    travel = lead.scaled_to(travel.duration);
                } else if let Some(state) = state.filter(|_| is_in_step(playback)) {
                    if let Some(time) = step.exit_at {
                        travel = playback.travel_to(time, seconds, travel.duration);
                    }
                    lead = Some(travel);
                    if !state.events.is_empty() {
                        let (source, all, unit) = (&state.name, &state.events, travel.duration);
                        let markers = Markers { source, all, unit };
                        log.fire(markers, (travel, seconds), is_first, |at| Some(fade_at(at)));
                    }
                }
                if let Some(binding) = playback.binding().filter(|_| playback.weight > 0.0)
                    && let Some(all) = &binding.events
                {
                    let markers = Markers { source: &binding.name, all, unit: 1.0 };
                    log.fire(markers, (travel, seconds), is_first, |at| {
                        let has_gone = playback.is_leaving() && fade_at(at) == 0.0;
                        (!has_gone).then(|| playback.weight_after(at, fades_run))
                    });
                }
                playback.arrive(travel, step.is_first);
            }
            playback.fade = fade;
            !playback.has_left()
        });
    }
}

/// A part of a frame in which no graph changes its state.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub seconds: f32,
    /// Whether the frame starts with it.
    pub is_first: bool,
    /// If it ends at an exit time of the state, that time in the state's first clip.
    pub exit_at: Option<f32>,
}
