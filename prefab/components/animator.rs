use crate::animation::{
    clip_ref::ClipRef,
    graph_run::GraphRun,
    playback::{BindState, Playback, fade_out_where},
};
use crate::base::error::Error;
use crate::scene::AnimationGraph;
use crate::store::Handle;

/// Plays clips on the placement that has this component.
///
/// It can be there before the model is; its clips start when the model does, and play on through a
/// reload or a swap. Each frame it writes the properties that its clips drive, and no others. When
/// the last clip that drives one is stopped, that returns to the rest pose. Removing the component
/// leaves the nodes as they stand.
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// let fox = world.spawn((SGMesh::new("fox.glb"), Animator::playing("Walk")));
/// // Later:
/// world.get::<&mut Animator>(fox)?.cross_fade("Run", 0.3);
/// # Ok::<(), hecs::ComponentError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Animator {
    pub(crate) playbacks: Vec<Playback>,
    pub(crate) graph: Option<Box<GraphRun>>,
}

impl Animator {
    /// One that plays nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that plays this.
    pub fn playing(playback: impl Into<Playback>) -> Self {
        Self { playbacks: vec![playback.into()], graph: None }
    }

    /// One whose clips a graph chooses, once that has loaded. [`blend`](Self::blend) adds clips of
    /// your own to the graph's; [`play`](Self::play), [`cross_fade`](Self::cross_fade) and
    /// [`stop_all`](Self::stop_all) leave the graph.
    pub fn following(graph: Handle<AnimationGraph>) -> Self {
        Self { playbacks: Vec::new(), graph: Some(Box::new(GraphRun::new(graph))) }
    }

    /// Stops all clips and starts this one.
    pub fn play(&mut self, playback: impl Into<Playback>) {
        self.cross_fade(playback, 0.0);
    }

    /// Fades all clips out and this one in. It starts afresh even if it is playing, so ask
    /// [`is_playing`](Self::is_playing) before calling this every frame. The fade waits for a clip
    /// that is still loading.
    pub fn cross_fade(&mut self, playback: impl Into<Playback>, seconds: f32) {
        self.graph = None;
        fade_out_where(&mut self.playbacks, seconds, |_| true);
        self.playbacks.push(playback.into().fading_in(seconds));
    }

    /// Starts a clip beside the others, to be mixed with them by [weight](Playback::weight). It
    /// takes the place of an earlier playback of that clip.
    pub fn blend(&mut self, playback: impl Into<Playback>) {
        let playback = playback.into();
        self.playbacks.retain(|old| old.is_leaving() || old.in_state() || !old.is(playback.clip()));
        self.playbacks.push(playback);
    }

    /// Stops a clip at once. To keep its pose, set its speed to 0 instead.
    pub fn stop<'a>(&mut self, clip: impl Into<ClipRef<'a>>) {
        self.fade_out(clip, 0.0);
    }

    /// Fades a clip out, and then stops it.
    pub fn fade_out<'a>(&mut self, clip: impl Into<ClipRef<'a>>, seconds: f32) {
        let clip = clip.into();
        fade_out_where(&mut self.playbacks, seconds, |playback| playback.is(clip));
    }

    /// Stops all clips at once.
    pub fn stop_all(&mut self) {
        self.graph = None;
        self.playbacks.clear();
    }

    /// Whether this clip has been started, and has not ended, been stopped or begun to fade out.
    pub fn is_playing<'a>(&self, clip: impl Into<ClipRef<'a>>) -> bool {
        self.playback(clip).is_some_and(|playback| !playback.is_leaving() && !playback.has_ended())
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

    /// Sets a parameter of its graph to a number; a `bool` is 0 or 1. Without a graph it does nothing.
    pub fn set(&mut self, parameter: &str, value: impl Into<f64>) {
        if let Some(run) = &mut self.graph {
            run.set(parameter, value.into() as f32);
        }
    }

    /// Sets a trigger of its graph for the next frame that the graph runs.
    pub fn trigger(&mut self, trigger: &str) {
        self.set(trigger, true);
    }

    /// A parameter of its graph. Defaults are there once the graph runs.
    pub fn parameter(&self, parameter: &str) -> Option<f32> {
        self.graph.as_ref()?.get(parameter)
    }

    /// The name of the state that its graph is in, or is fading to.
    pub fn state(&self) -> Option<&str> {
        self.graph.as_ref()?.state()
    }

    /// Why a clip does not play, such as a name that the model lacks; or that its graph failed to
    /// load, or lacks a parameter that was set. It is also logged. It goes with its cause: when
    /// that clip is stopped, or a reload brings what was missing.
    pub fn error(&self) -> Option<&Error> {
        let of_clip = self.playbacks.iter().find_map(|playback| match &playback.bind_state {
            BindState::Failed(error) => Some(error),
            _ => None,
        });
        of_clip.or_else(|| self.graph.as_ref()?.error())
    }

    pub(crate) fn advance(&mut self, dt: f32) {
        let waits = |playback: &Playback| {
            matches!(playback.bind_state, BindState::Waiting) && !playback.is_leaving()
        };
        let fade_dt = if self.playbacks.iter().any(waits) { 0.0 } else { dt };
        self.playbacks.retain_mut(|playback| {
            playback.advance_time(dt);
            playback.advance_fade(fade_dt);
            !playback.has_left()
        });
    }
}
