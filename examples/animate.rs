//! Drives a crane by an animation graph, and corrects the pose between the stages.
//!
//!     cargo run --example animate

use std::error::Error;

use hecs_assets::{glam::Quat, hecs::World, scene::*, *};

const GRAPH: &str = r#"(
    parameters: { "working": false },
    triggers: ["drop"],
    states: [
        (name: "Parked", idle: true),
        (name: "Slewing", clip: "Slew"),
        (name: "Dropping", clip: "Drop", once: true),
    ],
    transitions: [
        (to: "Dropping", when: "drop", fade: 0.25),
        (from: "Parked", to: "Slewing", when: "working", fade: 0.5),
        (from: "Slewing", to: "Parked", when: "!working", fade: 0.5),
        (from: "Dropping", to: "Parked", at_end: true, fade: 0.5),
    ],
)"#;

fn main() -> Result<(), Box<dyn Error>> {
    let (mut world, mut assets) = (World::new(), Assets::new("assets"));
    let model = assets.compile(&crane())?;
    let graph = assets.add(AnimationGraph::from_ron(GRAPH)?);
    let crane = world.spawn((SGMesh::from(model), Animator::following(graph)));

    for frame in 0..16 {
        let animator = world.query_one_mut::<&mut Animator>(crane)?;
        animator.set("working", (2..8).contains(&frame));
        if frame == 8 {
            animator.trigger("drop");
        }

        systems::load(&mut world, &mut assets);
        systems::place(&mut world, &mut assets);
        systems::animate(&world, &assets, 0.25);
        // The clip would take the hook below the ground.
        let hook = world.get::<&PrefabInstance>(crane)?.entity_of("hook").ok_or("no hook")?;
        let local = world.query_one_mut::<&mut TransformAttachment>(hook)?.local_mut();
        local.translation.y = local.translation.y.max(-10.0);
        systems::propagate(&world);
        systems::release(&mut assets);

        let (animator, at) = (world.get::<&Animator>(crane)?, world.get::<&Transform64>(hook)?);
        if let Some(error) = animator.error() {
            return Err(error.clone().into());
        }
        println!("{frame:>2} {:<8} hook at {:.2}", animator.state().unwrap_or("-"), at.translation);
        animator.just_ended().for_each(|clip| println!("   {clip:?} has ended"));
    }
    Ok(())
}

fn crane() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let jib = bundle.add_node(Node::new("jib", None, LocalPose::from_xyz(0.0, 10.0, 0.0)));
    let hook = bundle.add_node(Node::new("hook", Some(jib), LocalPose::from_xyz(6.0, -1.0, 0.0)));
    let turns = [0.0, 1.5, 0.0].map(|angle| Quat::from_rotation_y(angle).to_array()).concat();
    let slew =
        Channel::new(jib, "jib", Property::Rotation, Interpolation::Linear, [0.0, 1.0, 2.0], turns);
    let fall = [6.0, -1.0, 0.0, 6.0, -14.0, 0.0];
    let drop =
        Channel::new(hook, "hook", Property::Translation, Interpolation::Linear, [0.0, 1.0], fall);
    bundle.clips = vec![Clip::new("Slew", vec![slew]).into(), Clip::new("Drop", vec![drop]).into()];
    bundle
}
