//! Steering the hero. His clips say how far he goes, and physics says how far he gets.

use hecs_assets::{
    glam::{DAffine3, DQuat, DVec3},
    hecs::World,
    *,
};

use crate::{components::Hero, level, physics::Physics};

/// In metres a second, as in `knight.animgraph`.
pub const WALK_SPEED: f32 = 1.6;
pub const RUN_SPEED: f32 = 5.0;
const ACCELERATION: f32 = 12.0;
const GRAVITY: f32 = 20.0;
/// In radians a second.
const TURN_RATE: f32 = 9.0;

/// What the player, or a script, wants in one frame.
#[derive(Clone, Copy, Default)]
pub struct Input {
    /// Level, in the world; zero to stand.
    pub direction: DVec3,
    pub walk: bool,
    pub attack: bool,
}

/// Runs before the animate stage.
pub fn steer(world: &mut World, input: Input, is_armed: bool, seconds: f32) {
    for (hero, animator, pose) in world.query_mut::<(&mut Hero, &mut Animator, &mut Transform64)>()
    {
        let direction = input.direction.try_normalize().filter(|_| !hero.has_won);
        let pace = if input.walk { WALK_SPEED } else { RUN_SPEED };
        let most = ACCELERATION * seconds;
        hero.speed += (direction.map_or(0.0, |_| pace) - hero.speed).clamp(-most, most);
        animator.set("speed", hero.speed);
        animator.set("won", hero.has_won);
        if input.attack && is_armed {
            animator.trigger("attack");
        }
        if let Some(direction) = direction {
            let heading = |forward: DVec3| DQuat::from_rotation_y(forward.x.atan2(forward.z));
            let most = f64::from(TURN_RATE * seconds);
            let turned = heading(pose.z_axis).rotate_towards(heading(direction), most);
            pose.0 = DAffine3::from_rotation_translation(turned, pose.translation);
        }
    }
}

/// Applies the root motion. Runs between the animate and the propagate stage.
pub fn advance(world: &mut World, physics: &Physics, seconds: f32) {
    for (hero, animator, pose) in world.query_mut::<(&mut Hero, &Animator, &mut Transform64)>() {
        hero.fall_speed += GRAVITY * seconds;
        let stride = pose.transform_vector3(animator.root_motion_delta().translation);
        let wanted = stride - DVec3::Y * f64::from(hero.fall_speed * seconds);
        let (moved, is_grounded) = physics.move_hero(pose.translation, wanted, seconds);
        pose.translation = level::clamp(pose.translation + moved);
        if is_grounded {
            hero.fall_speed = 0.0;
        }
    }
}
