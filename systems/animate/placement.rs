//! Between characters and the world: moving placements by root motion, and finding where they are.

use glam::DVec3;
use hecs::{Entity, Or, With, World};

use crate::base::{
    error::{Error, ErrorKind, Result},
    pose::{LocalPose, Transform64},
};
use crate::prefab::{
    components::{Animator, TransformAttachment},
    instance::{PrefabInstance, flat::FlatInstance},
};
use crate::systems::propagate::world_pose::current_pose;

type Placed<'a, Q> = With<Q, Or<&'a PrefabInstance, &'a FlatInstance>>;

/// Reads `Animator`s; writes their placements' `Transform64`, or the attachment that gives it.
pub(super) fn apply_motion(world: &World) {
    type Moved<'a> = (&'a Animator, &'a mut Transform64, Option<&'a mut TransformAttachment>);
    for (animator, pose, attachment) in world.query::<Placed<Moved>>().iter() {
        let Some(character) = animator.character.as_ref().filter(|it| it.moves_placement()) else {
            continue;
        };
        match attachment {
            None => *pose = *pose * &character.motion,
            Some(attachment) if attachment.is_from_socket() => {}
            Some(attachment) => move_local(attachment.local_mut(), &character.motion),
        }
    }
}

fn move_local(local: &mut LocalPose, motion: &LocalPose) {
    let moved = local.to_affine() * motion.to_affine();
    if local.shear == DVec3::ZERO && local.scale == DVec3::splat(local.scale.x) {
        local.translation = moved.translation;
        local.rotation = (local.rotation * motion.rotation).normalize();
    } else {
        *local = LocalPose::from_affine(moved);
    }
}

/// Tells each character that has targets in the world where its placement is.
pub(super) fn locate(world: &World) {
    type Located<'a> = (Entity, &'a mut Animator, &'a Transform64, Option<&'a TransformAttachment>);
    for (entity, animator, pose, attachment) in world.query::<Located>().iter() {
        if let Some(character) = animator.character.as_mut().filter(|it| it.waits_for_place()) {
            character.to_world =
                attachment.and_then(|_| current_pose(world, entity)).unwrap_or(*pose).0;
        }
    }
}

/// Where a node of a placement is in the world now: after [`animate`](super::animate()) and your
/// own edits, with no need to wait for [`propagate`](crate::systems::propagate()). The placement
/// may be [`Flat`](crate::Flat). It costs a look-up for each of the node's ancestors.
///
/// ```no_run
/// # use hecs_assets::*;
/// # let (mut world, assets) = (hecs::World::new(), Assets::new("assets"));
/// # let knight = world.spawn((SGMesh::new("knight.glb"), Animator::playing("Attack")));
/// systems::animate(&world, &assets, 0.016);
/// let blade = systems::node_pose(&world, knight, "sword")?.translation;
/// systems::propagate(&world);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// [`NotFound`](ErrorKind::NotFound) if the entity has no placed model, if the model has no node
/// with this name or [path](crate::Prefab::find), or if that node has been despawned.
pub fn node_pose(world: &World, placement: Entity, joint: &str) -> Result<Transform64> {
    let missing = |cause: String| Error::new(ErrorKind::NotFound, cause);
    let pose = if let Ok(instance) = world.get::<&PrefabInstance>(placement) {
        let node = instance.at(instance.record.tree().require(joint)?);
        node.and_then(|node| current_pose(world, node))
    } else if let Ok(instance) = world.get::<&FlatInstance>(placement) {
        let in_model = instance.slot_pose(instance.prefab.0.tree.require(joint)?);
        current_pose(world, placement).map(|pose| Transform64(pose.0 * in_model))
    } else {
        return Err(missing(format!("{placement:?} has no placed model")));
    };
    pose.ok_or_else(|| missing(format!("the node {joint:?} of {placement:?} has no pose any more")))
}
