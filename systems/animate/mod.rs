//! The animate stage: from animators to the poses of their placements.

mod advance;
mod bind;
mod binding_cache;
mod flat;
mod node_views;
mod nodes;
mod placement;
mod resolve;
mod targets;
mod values;

use std::{
    cell::Cell,
    slice,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use hecs::{Entity, Or, PreparedQuery, World};

pub use self::placement::node_pose;
use self::{
    advance::Frame, binding_cache::BindingCache, node_views::NodeViews, values::ValueState,
};
use super::state::WorldState;
use crate::animation::{character::Character, stack::PoseBuffers};
use crate::assets::Assets;
use crate::base::hash::FastMap;
use crate::platform::{clock::Instant, frame_threads::Split, simd::prefetch};
use crate::prefab::{
    Prefab,
    components::{Animator, MorphWeights, TransformAttachment},
    instance::{PrefabInstance, flat::FlatInstance},
};

/// The most seconds that a frame by the clock counts for, so that a stall does not skip whole clips.
const LONGEST_FRAME: f32 = 0.25;

#[derive(Default)]
pub(super) struct AnimateState {
    /// When [`tick`] was last called.
    last_tick: Option<Instant>,
    bindings: BindingCache,
    /// One for each thread.
    buffers: Vec<PoseBuffers>,
    /// How many nodes each of the two passes last posed, which decides how many threads it gets.
    posed_nodes: [usize; 2],
    frame_number: u64,
    /// For each update interval, how many animators have been given a turn.
    turns: FastMap<u32, u32>,
    values: ValueState,
}

/// What a run of the stage tells a caller that can change the world.
pub(super) struct Report {
    /// Whether clips have changed which node entities are shown.
    pub shows_or_hides: bool,
}

/// The seconds since the last call for this world.
pub(super) fn tick(world: &mut World) -> f32 {
    let now = Instant::now();
    let last = WorldState::of(world).animate.lock().last_tick.replace(now);
    last.map_or(0.0, |last| (now - last).as_secs_f32().min(LONGEST_FRAME))
}

type Animated<'a> = (Entity, &'a mut Animator, Or<&'a mut PrefabInstance, &'a mut FlatInstance>);
type NodeQueries =
    (PreparedQuery<&'static mut TransformAttachment>, PreparedQuery<&'static mut MorphWeights>);

thread_local! {
    /// A plain view allocates each time it is made. These cannot live in the world: they are not
    /// `Send`. They are taken out while in use, since a lent pool may run another world's stage here.
    static NODE_QUERIES: Cell<NodeQueries> = Cell::default();
}

/// Advances each [`Animator`] by `dt` seconds, and poses the nodes that its clips drive. Runs after
/// [`place`](super::place()). Systems that read or override the animated pose go between this and
/// [`propagate`](super::propagate()).
///
/// - Reads: clips and graphs.
/// - Writes: [`Animator`], [`PrefabInstance`], [`FlatInstance`], [`TransformAttachment`] and
///   [`MorphWeights`].
/// - Only with root motion, IK or a ragdoll: reads and writes [`Transform64`](crate::Transform64).
/// - Only with value channels: reads materials, and writes [`ShadedGeometry`](crate::ShadedGeometry),
///   [`Light`](crate::scene::Light), [`Camera`](crate::scene::Camera) and [`Visibility`](crate::Visibility).
///
/// A placement with no `Animator` costs nothing, and a large crowd is split over
/// [threads](super::set_threads). A `dt` that is negative or not finite counts as 0.
pub fn animate(world: &World, assets: &Assets, dt: f32) {
    animate_and_report(world, assets, dt);
}

pub(super) fn animate_and_report(world: &World, assets: &Assets, dt: f32) -> Report {
    let dt = if dt.is_finite() { dt.max(0.0) } else { 0.0 };
    let state = WorldState::of_shared(world);
    let AnimateState { bindings, buffers, posed_nodes, frame_number, turns, values, .. } =
        &mut *state.animate.lock();
    bindings.remove_outdated(assets);
    *frame_number += 1;
    let frame = Frame { assets, bindings, dt, number: *frame_number };

    let follow_up = FollowUp::default();
    pose_all(world, &state, buffers, &mut posed_nodes[0], |animator, prefab| {
        advance::advance(animator, prefab, &frame);
        animator.character.as_deref().is_none_or(|character| {
            follow_up.note(character);
            character.is_due && !character.has_world_targets()
        })
    });
    if follow_up.needs_turns.into_inner() {
        give_turns(world, turns);
    }
    if follow_up.has_motion.into_inner() {
        placement::apply_motion(world);
    }
    if follow_up.has_targets.into_inner() {
        placement::locate(world);
        pose_all(world, &state, buffers, &mut posed_nodes[1], |animator, _| {
            animator.character.as_deref().is_some_and(Character::waits_for_place)
        });
    }
    let is_due = follow_up.has_values.into_inner() || values.has_driven();
    Report { shows_or_hides: is_due && values.drive(world, assets, &state) }
}

/// The work that the first pass over the animators finds for after it.
#[derive(Default)]
struct FollowUp {
    needs_turns: AtomicBool,
    has_motion: AtomicBool,
    has_targets: AtomicBool,
    has_values: AtomicBool,
}

impl FollowUp {
    fn note(&self, character: &Character) {
        for (flag, is_needed) in [
            (&self.needs_turns, character.turn.is_none() && character.interval() > 1),
            (&self.has_motion, character.moves_placement()),
            (&self.has_targets, character.waits_for_place()),
            (&self.has_values, character.drives_values),
        ] {
            // Reading first keeps the threads from passing the cache line back and forth.
            if is_needed && !flag.load(Relaxed) {
                flag.store(true, Relaxed);
            }
        }
    }
}

/// Spreads the animators that have one update interval evenly over its frames.
fn give_turns(world: &World, turns: &mut FastMap<u32, u32>) {
    for animator in world.query::<&mut Animator>().iter() {
        if let Some(character) = animator.character.as_mut().filter(|it| it.turn.is_none()) {
            let next = turns.entry(character.interval()).or_default();
            character.turn = Some(*next);
            *next = (*next + 1) % character.interval();
        }
    }
}

/// Calls `prepare` for each placed animator, and poses those for which it returns true.
#[inline]
fn pose_all(
    world: &World,
    state: &WorldState,
    buffers: &mut Vec<PoseBuffers>,
    posed_nodes: &mut usize,
    prepare: impl Fn(&mut Animator, &Prefab) -> bool + Sync,
) {
    let mut animated = world.query::<Animated>();
    let (count, expected) = (animated.iter().len(), std::mem::take(posed_nodes));
    if count == 0 {
        return;
    }
    let threads = state.threads.lock().clone();
    let Split { threads: thread_count, batch_size } = threads.split(count, expected);
    if buffers.len() < thread_count {
        buffers.resize_with(thread_count, PoseBuffers::default);
    }

    let (mut queries, total) = (NODE_QUERIES.take(), AtomicUsize::new(0));
    {
        let (mut attachments, mut morphs) = (queries.0.query(world), queries.1.query(world));
        let views = NodeViews::new(attachments.view(), morphs.view(), &state.log);
        let batches = animated.iter_batched(batch_size as u32);
        threads.for_each(&mut buffers[..thread_count], batches, |buffers, batch| {
            let (mut batch, mut posed) = (batch.peekable(), 0);
            while let Some((entity, animator, instance)) = batch.next() {
                if let Some(next) = batch.peek() {
                    prefetch_state(next);
                }
                let (with_nodes, flat) = instance.split();
                if let Some(instance) = flat {
                    if prepare(animator, &instance.prefab) {
                        posed += flat::pose(animator, instance, buffers);
                    }
                } else if let Some(mut nodes) = with_nodes.and_then(|it| views.of(entity, it))
                    && prepare(animator, nodes.instance().prefab())
                {
                    posed += nodes::pose(animator, &mut nodes, buffers);
                }
            }
            total.fetch_add(posed, Relaxed);
        });
    }
    NODE_QUERIES.set(queries);
    *posed_nodes = total.into_inner();
    PoseBuffers::equalize(buffers);
}

/// Starts loading what a placement keeps on the heap, while the one before it is posed.
#[inline]
fn prefetch_state((_, animator, instance): &Animated) {
    prefetch(&animator.player.playbacks);
    match instance {
        Or::Left(instance) => prefetch(instance.edits.as_deref().map_or(&[], slice::from_ref)),
        Or::Right(flat) | Or::Both(_, flat) => {
            prefetch(flat.pose.as_deref().map_or(&[], slice::from_ref));
        }
    }
}
