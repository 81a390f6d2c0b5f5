//! Moving an animator on in time: its graphs, clips, events and root motion.

use std::iter;

use super::{binding_cache::BindingCache, resolve};
use crate::animation::{
    character::Character,
    events::{EventLog, sort_by_time},
    graph_run::{GraphRun, Stop},
    in_step::set_weights_and_rates,
    layer::{AnimationLayer, ReferencePose},
    player::{ClipPlayer, Step},
    root_motion::{Motion, motion_over},
    root_path::RootJoint,
    stack::Stack,
};
use crate::assets::Assets;
use crate::base::{
    error::{Error, ErrorKind},
    near::near_names,
    pose::LocalPose,
};
use crate::load::state::LoadState;
use crate::prefab::{Prefab, components::Animator};
use crate::scene::AnimationGraph;

/// Bounds the work for states that lead to each other in no time.
const MOST_STOPS: usize = 1024;
/// The room for events that an animator with any starts with.
const EVENT_ROOM: usize = 8;

/// What all animators advance by.
#[derive(Clone, Copy)]
pub(super) struct Frame<'a> {
    pub assets: &'a Assets,
    pub bindings: &'a BindingCache,
    pub dt: f32,
    pub number: u64,
}

#[inline]
pub(super) fn advance(animator: &mut Animator, prefab: &Prefab, frame: &Frame) {
    let Animator { player, character } = animator;
    if character.is_none() && player.graph.is_none() {
        let mut is_plain = true;
        for playback in &mut player.playbacks {
            frame.bindings.bind(playback, prefab, None, frame.assets);
            is_plain &= playback.one_shot.is_none()
                && playback.binding().is_none_or(|it| it.events.is_none() && it.values.is_none());
        }
        if is_plain {
            return player.advance_plainly(frame.dt);
        }
    }
    frame.advance_character(player, character.get_or_insert_default(), prefab);
}

impl<'a> Frame<'a> {
    #[inline(never)]
    fn advance_character(&self, base: &mut ClipPlayer, character: &mut Character, prefab: &Prefab) {
        self.adopt_graph(base, character);
        character.events.clear();
        for_each_player(base, character, 0.0, |player, log| self.start_frame(player, log));
        let graph_is_settled = base.graph.as_deref().is_none_or(|run| self.graph(run).is_some());
        if let Some(run) = base.graph.as_deref().filter(|_| graph_is_settled) {
            character.read_weights(run);
        }
        self.check_parameters(base, character);
        let is_new_model = resolve::resolve_names(character, prefab, graph_is_settled);
        // Taken out while the rest of the character is borrowed.
        let resolved_root = character.root.take();
        let root = resolved_root.as_ref().and_then(|root| root.as_ref().ok()?.as_ref());
        for layer in &mut character.layers {
            if let Some(ReferencePose::Of(clip)) = &mut layer.additive {
                self.bindings.bind(clip, prefab, root, self.assets);
            }
        }

        let motion = self.run_steps(base, character, prefab, root);
        character.motion = root.map_or(LocalPose::IDENTITY, |root| {
            motion.to_pose(root.axis(), root.pivot(prefab.0.tree.skeleton()))
        });
        character.root = resolved_root;
        sort_by_time(&mut character.events);
        character.drives_values = Stack { base, layers: &character.layers }.drives_values();

        let interval = u64::from(character.interval());
        let is_turn = |turn: u32| (self.number + u64::from(turn)).is_multiple_of(interval);
        let is_urgent = std::mem::take(&mut character.is_overdue) || is_new_model;
        character.is_due =
            !character.is_unposed && (is_urgent || character.turn.is_none_or(is_turn));
    }

    /// `None` while it is loading, or if that failed.
    fn graph(&self, run: &GraphRun) -> Option<&'a AnimationGraph> {
        self.assets.get(&run.graph)
    }

    /// Gives the character the parts of its graph, if that is new or has been reloaded.
    fn adopt_graph(&self, base: &ClipPlayer, character: &mut Character) {
        let Some(run) = base.graph.as_deref() else { return };
        if let Some(graph) = self.graph(run)
            && run.revision != self.assets.revision(&run.graph)
        {
            character.adopt(graph, run);
        }
        for own in character.layers.iter_mut().filter_map(|layer| layer.player.graph.as_mut()) {
            if own.revision.is_none() {
                own.parameters.inherit(&run.parameters);
            }
        }
    }

    fn start_frame(&self, player: &mut ClipPlayer, log: &mut EventLog) {
        player.remove_spent();
        let Some(run) = &mut player.graph else { return };
        log.events.reserve(EVENT_ROOM.saturating_sub(log.events.len()));
        let Some(graph) = self.graph(run) else {
            if let LoadState::Failed(error) = self.assets.state(&run.graph) {
                run.set_error(error);
            }
            return;
        };
        let revision = self.assets.revision(&run.graph);
        let is_new_for_layer =
            run.revision != revision && log.layer.is_some() && run.layer.is_none();
        run.start_frame((graph, revision), &mut player.playbacks, log);
        let has_parts =
            !graph.layers.is_empty() || !graph.ik.is_empty() || graph.root_motion.is_some();
        if is_new_for_layer && has_parts {
            let error = Error::unsupported(
                "a layer follows a graph that has layers, IK or root motion; \
                 only the animator's own graph can give those",
            );
            log::error!("{error}");
            run.set_error(error);
        }
    }

    /// Reports a parameter that was set and that none of the animator's graphs has.
    fn check_parameters(&self, base: &mut ClipPlayer, character: &mut Character) {
        let runs = players(base, &character.layers).filter_map(|player| player.graph.as_deref());
        if !runs.clone().any(|run| run.parameters.are_unchecked)
            || runs.clone().any(|run| self.graph(run).is_none())
        {
            return;
        }
        let error = unknown_parameter(runs.filter_map(|run| Some((run, self.graph(run)?))));
        if let Some(error) = error.as_ref().filter(|_| error != character.parameter_error) {
            log::error!("{error}");
        }
        character.parameter_error = error;
        for_each_player(base, character, 0.0, |player, _| {
            player.graph.iter_mut().for_each(|run| run.parameters.are_unchecked = false);
        });
    }

    /// Goes through the frame from one change of state to the next, so that what happens does not
    /// depend on how time is divided into frames.
    fn run_steps(
        &self,
        base: &mut ClipPlayer,
        character: &mut Character,
        prefab: &Prefab,
        root: Option<&RootJoint>,
    ) -> Motion {
        // `elapsed` is summed as the events' offsets are, so that no rounding changes their order.
        let (mut motion, mut elapsed, mut left) = (Motion::default(), 0.0, self.dt);
        for count in 0.. {
            let may_stop = count < MOST_STOPS;
            let (mut first_stop, mut release) = (None::<f32>, None);
            for_each_player(base, character, elapsed, |player, log| {
                self.prepare(player, prefab, root, log);
                if let Some(stop) = self.next_stop(player, left).filter(|_| may_stop) {
                    first_stop = Some(first_stop.map_or(stop.seconds, |it| it.min(stop.seconds)));
                }
                release = player.graph.as_mut().and_then(|run| run.left_ragdoll.take()).or(release);
            });
            let seconds = first_stop.unwrap_or(left);
            if let Some(fade) = release {
                character.ragdoll.release(fade);
            }
            character.ragdoll.advance(seconds);
            if let Some(root) = root {
                let next = motion_over(Stack { base, layers: &character.layers }, root, seconds);
                motion = motion.then(next, root.axis());
            }
            for_each_player(base, character, elapsed, |player, log| {
                let stop = first_stop.and_then(|_| self.next_stop(player, seconds));
                let exit_at = stop.and_then(|stop| stop.clip_time);
                self.take_step(player, Step { seconds, is_first: count == 0, exit_at }, stop, log);
            });
            elapsed += seconds;
            left -= seconds;
            if first_stop.is_none() {
                break;
            }
        }
        motion
    }

    /// Binds the clips that are to play, and gives those of a graph their weights.
    fn prepare(
        &self,
        player: &mut ClipPlayer,
        prefab: &Prefab,
        root: Option<&RootJoint>,
        log: &mut EventLog,
    ) {
        for playback in &mut player.playbacks {
            self.bindings.bind(playback, prefab, root, self.assets);
            if playback.binding().is_some_and(|binding| binding.events.is_some()) {
                log.events.reserve(EVENT_ROOM.saturating_sub(log.events.len()));
            }
        }
        if let Some(run) = &player.graph
            && let Some(state) = self.graph(run).and_then(|graph| run.state(graph))
        {
            set_weights_and_rates(state, &run.parameters, &mut player.playbacks);
        }
    }

    fn next_stop(&self, player: &ClipPlayer, within: f32) -> Option<Stop> {
        let run = player.graph.as_ref()?;
        run.next_stop(self.graph(run)?, &player.playbacks, within)
    }

    fn take_step(
        &self,
        player: &mut ClipPlayer,
        step: Step,
        stop: Option<Stop>,
        log: &mut EventLog,
    ) {
        let graph = player.graph.as_ref().and_then(|run| self.graph(run));
        let state = player.graph.as_ref().zip(graph).and_then(|(run, graph)| run.state(graph));
        player.advance(step, state, log);
        let Some((run, graph)) = player.graph.as_mut().zip(graph) else { return };
        run.pass(step.seconds, &player.playbacks);
        if let Some(stop) = stop {
            log.elapsed += step.seconds;
            run.reach(graph, stop, &mut player.playbacks, log);
        }
    }
}

fn unknown_parameter<'a>(
    runs: impl Iterator<Item = (&'a GraphRun, &'a AnimationGraph)> + Clone,
) -> Option<Error> {
    let known = || runs.clone().flat_map(|(_, graph)| graph.parameters());
    // Each run is given every parameter, so the first one's list is enough.
    let (run, graph) = runs.clone().next()?;
    let name = run.parameters.unknown(graph).find(|name| known().all(|other| other != *name))?;
    let near = near_names(name, known());
    let cause = format_args!("the animation graph has no parameter {name:?}{near}");
    Some(Error::new(ErrorKind::NotFound, cause))
}

fn players<'a>(
    base: &'a ClipPlayer,
    layers: &'a [AnimationLayer],
) -> impl Iterator<Item = &'a ClipPlayer> + Clone {
    iter::once(base).chain(layers.iter().map(|layer| &layer.player))
}

/// Visits the animator's own player and then those of its layers, `elapsed` seconds into the frame.
#[inline]
fn for_each_player(
    base: &mut ClipPlayer,
    Character { layers, events, .. }: &mut Character,
    elapsed: f32,
    mut visit: impl FnMut(&mut ClipPlayer, &mut EventLog),
) {
    visit(base, &mut EventLog { events, layer: None, elapsed });
    for AnimationLayer { part, player, .. } in layers {
        visit(player, &mut EventLog { events, layer: Some((&part.name, part.weight())), elapsed });
    }
}
