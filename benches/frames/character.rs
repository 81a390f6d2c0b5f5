//! What a layer, root motion and each kind of IK add to a crowd of Knights.

use hecs_assets::{glam::DVec3, *};

/// Adds to the animator of a figure that stands at a place, and blends a walk with a run.
pub type SetUp = fn(&mut Animator, DVec3);

pub const PLAIN: SetUp = |_, _| {};

pub const SUBJECTS: [(&str, SetUp); 8] = [
    ("plain", PLAIN),
    ("layer", |animator, _| {
        let layer =
            AnimationLayer::new().with_mask(JointMask::of("chest").with_joint("spine", 0.5));
        animator.add_layer("upper body", layer).play("1H_Melee_Attack_Chop");
    }),
    ("additive", |animator, _| {
        let layer = AnimationLayer::new()
            .additive(ReferencePose::FirstFrame)
            .with_mask(JointMask::of("spine"));
        animator.add_layer("flinch", layer).play("Hit_A");
    }),
    ("third_clip", |animator, _| animator.blend("Running_Strafe_Left")),
    ("root", |animator, _| {
        animator.set_root_motion(RootMotion::of("root"));
        // The walk and the run are on the spot.
        animator.stop("Running_A");
        animator.blend(Playback::new("Dodge_Left").with_weight(0.5));
    }),
    ("aim", |animator, place| {
        let look = Ik::aim([("chest", 0.3), ("head", 1.0)]).with_max_angle(1.2);
        animator.add_ik("look", look).set_target(place + DVec3::new(2.0, 2.0, 3.0));
    }),
    ("two_bone", |animator, place| {
        let leg = Ik::two_bone(["upperleg.l", "lowerleg.l", "foot.l"]);
        animator.add_ik("leg", leg).set_target(place + DVec3::new(0.2, 0.25, 0.1));
    }),
    ("interval_4", |animator, _| animator.set_update_interval(4)),
];
