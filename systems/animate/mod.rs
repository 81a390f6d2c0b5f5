//! The animate stage: from animators to the poses of their nodes.

mod bind;
mod mixer;

use std::{
    cell::RefCell,
    sync::{Arc, Weak},
};

use hecs::{Entity, PreparedQuery, World};
use rustc_hash::FxHashMap;

use self::mixer::{Mixer, Targets};
use super::state::WorldState;
use crate::animation::{
    binding::Binding,
    playback::{Bound, Playback},
};
use crate::assets::Assets;
use crate::base::error::Result;
use crate::load::state::LoadState;
use crate::platform::clock::Instant;
use crate::prefab::{
    Prefab,
    compile::Compiled,
    components::{Animator, MorphWeights, TransformAttachment},
    instance::PrefabInstance,
};
use crate::scene::Clip;
use crate::store::{AssetId, Handle};

/// The most that a frame by the clock counts for, so that a stall does not skip whole clips.
const LONGEST_FRAME: f32 = 0.25;

#[derive(Default)]
pub(super) struct AnimateState {
    /// When [`tick`] was last called.
    last_tick: Option<Instant>,
    bindings: Bindings,
    mixer: Mixer,
}

/// The seconds since the last call for this world.
pub(super) fn tick(world: &mut World) -> f32 {
    let now = Instant::now();
    let last = WorldState::of(world).animate.lock().last_tick.replace(now);
    last.map_or(0.0, |last| (now - last).as_secs_f32().min(LONGEST_FRAME))
}

type Queries = (
    PreparedQuery<(Entity, &'static mut Animator, &'static mut PrefabInstance)>,
    PreparedQuery<&'static mut TransformAttachment>,
    PreparedQuery<&'static mut MorphWeights>,
);

thread_local! {
    static QUERIES: RefCell<Queries> = RefCell::default();
}

/// Advances each [`Animator`] by `dt` seconds, and poses the nodes that its clips drive. Runs after
/// [`place`](super::place()). Systems that override the animated pose, such as inverse kinematics, go
/// between this and [`propagate`](super::propagate()).
///
/// - Reads: clips and graphs.
/// - Writes: [`Animator`], [`PrefabInstance`], [`TransformAttachment`] and [`MorphWeights`].
///
/// A placement with no `Animator` costs nothing. A `dt` that is negative or not finite counts as 0.
pub fn animate(world: &World, assets: &Assets, dt: f32) {
    let dt = if dt.is_finite() { dt.max(0.0) } else { 0.0 };
    let state = WorldState::of_shared(world);
    let AnimateState { bindings, mixer, .. } = &mut *state.animate.lock();
    bindings.forget_outdated(assets);
    if world.query::<&Animator>().iter().next().is_none() {
        return;
    }
    QUERIES.with_borrow_mut(|(placements, attachments, morphs)| {
        let (mut attachments, mut morphs) = (attachments.query(world), morphs.query(world));
        let mut targets = Targets { attachments: attachments.view(), morphs: morphs.view() };
        for (entity, animator, instance) in placements.query(world).iter() {
            if instance.is_at_home(entity, &state.log) {
                choose_clips(animator, instance.prefab(), bindings, assets);
                animator.advance(dt);
                mixer.pose(&animator.playbacks, instance, &mut targets);
            }
        }
    });
}

/// Lets the animator's graph have its say, and binds the clips that are to play.
fn choose_clips(
    animator: &mut Animator,
    prefab: &Prefab,
    bindings: &mut Bindings,
    assets: &Assets,
) {
    let Animator { playbacks, graph: run } = animator;
    let mut running = None;
    if let Some(run) = run {
        if let Some(graph) = assets.get(&run.graph) {
            run.step(graph, assets.revision(&run.graph), playbacks);
            running = Some((run, graph));
        } else if let LoadState::Failed(error) = assets.state(&run.graph) {
            run.fail(error);
        }
    }
    playbacks.iter_mut().for_each(|playback| bindings.bind(playback, prefab, assets));
    if let Some((run, graph)) = running {
        run.steer(graph, playbacks);
    }
}

/// Each pair of a prefab and a clip is bound once.
#[derive(Default)]
struct Bindings {
    /// By the prefab's address, which the entry's weak pointer keeps from being used again.
    known: FxHashMap<(usize, Option<AssetId<Clip>>), Known>,
    clips_seen: u64,
    prefabs_seen: u64,
}

struct Known {
    prefab: Weak<Compiled>,
    revision: Option<u64>,
    binding: Result<Arc<Binding>>,
}

impl Bindings {
    fn forget_outdated(&mut self, assets: &Assets) {
        let now = (assets.store_revision::<Clip>(), assets.store_revision::<Prefab>());
        if now != (self.clips_seen, self.prefabs_seen) {
            (self.clips_seen, self.prefabs_seen) = now;
            self.known.retain(|&(_, clip), known| {
                known.prefab.strong_count() > 0
                    && clip.and_then(|clip| assets.revision(clip)) == known.revision
            });
        }
    }

    /// Looks a playback's clip up, if that is new or if the model or any clip has changed.
    fn bind(&mut self, playback: &mut Playback, prefab: &Prefab, assets: &Assets) {
        let (model, revision) = &playback.bound_for;
        let current = model
            .as_ref()
            .is_some_and(|model| std::ptr::addr_eq(model.as_ptr(), Arc::as_ptr(&prefab.0)))
            && *revision == self.clips_seen;
        if current && !matches!(playback.bound, Bound::Waiting) {
            return;
        }
        let bound = self.look_up(playback, prefab, assets).unwrap_or_else(Bound::Failed);
        if let Bound::Failed(error) = &bound
            && !matches!(&playback.bound, Bound::Failed(logged) if logged == error)
        {
            log::error!("{error}");
        }
        playback.bound = bound;
        let model: Weak<Compiled> = Arc::downgrade(&prefab.0);
        playback.bound_for = (Some(model), self.clips_seen);
    }

    fn look_up(&mut self, playback: &Playback, prefab: &Prefab, assets: &Assets) -> Result<Bound> {
        let id = bind::find_clip(playback.clip(), prefab.clips())?.map(Handle::id);
        match id.map(|id| assets.state(id)) {
            Some(LoadState::Failed(error)) => return Err(error),
            Some(LoadState::Pending) => return Ok(Bound::Waiting),
            _ => {}
        }
        let known = self.known.entry((Arc::as_ptr(&prefab.0).addr(), id)).or_insert_with(|| {
            let binding = match id {
                Some(clip) => bind::bind(prefab, id, &assets[clip]),
                None => bind::bind(prefab, id, &Clip::idle(prefab.nodes())),
            };
            Known {
                prefab: Arc::downgrade(&prefab.0),
                revision: id.and_then(|clip| assets.revision(clip)),
                binding: binding.map(Arc::new),
            }
        });
        known.binding.clone().map(Bound::Ready)
    }
}
