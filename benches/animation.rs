//! A frame of 1,000 skinned placements at different times, from clips to joint matrices.
//!
//!     cargo bench --bench animation [-- MODEL]
//!
//! With no path, the model is a rig of a fox's size made in code: 24 joints, 21 channels a clip.
//! `by_hand` does the work of `one_clip` a channel and a joint at a time, and must agree with it.
//! `flat` does it with no node entities. All run on one thread.

use std::{error::Error, hint::black_box, path::Path, time::Instant};

use hecs_assets::{
    glam::{Affine3A, DQuat, DVec3, Quat},
    hecs::{Entity, World},
    scene::*,
    *,
};

const PLACEMENTS: usize = 1000;
const ROUNDS: usize = 15;
const FRAMES: usize = 10;
const DT: f32 = 1.0 / 60.0;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    ByHand,
    OneClip,
    TwoClips,
    Flat,
    Paused,
    Unposed,
}

const SUBJECTS: [(&str, Subject); 6] = [
    ("by_hand", Subject::ByHand),
    ("one_clip", Subject::OneClip),
    ("two_clips", Subject::TwoClips),
    ("flat", Subject::Flat),
    ("paused", Subject::Paused),
    ("unposed", Subject::Unposed),
];

/// The time in the clip of a placement that is animated by hand.
struct Time(f32);

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let file = file.as_deref().map(Path::new);
    let mut assets = Assets::new(file.and_then(Path::parent).unwrap_or(Path::new(".")));
    let model = match file.and_then(Path::file_name) {
        Some(name) => assets.load(&*name.to_string_lossy()),
        None => assets.compile(&rig())?,
    };
    assets.block_on(&model)?;
    let clip = assets[assets[&model].clips().get(0).ok_or("the model has no clips")?].clone();

    let mut worlds = SUBJECTS.map(|(_, subject)| crowd(subject, &model, &mut assets));
    let mut times = SUBJECTS.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (((_, subject), world), times) in SUBJECTS.iter().zip(&mut worlds).zip(&mut times) {
            let start = Instant::now();
            for _ in 0..FRAMES {
                if *subject == Subject::ByHand {
                    pose_by_hand(world, &clip);
                }
                systems::update_by(world, &mut assets, DT);
                black_box(&mut *world);
            }
            times.push(start.elapsed().as_secs_f64() / FRAMES as f64);
        }
    }
    check(&worlds[0], &worlds[1], &assets);

    let medians =
        times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    let nodes = assets[&model].entity_count();
    println!("{PLACEMENTS} placements of {nodes} nodes, median of {ROUNDS} rounds");
    println!("subject    ms a frame  ns a node  by_hand/subject");
    for ((name, _), time) in SUBJECTS.iter().zip(medians) {
        let per_node = time * 1e9 / (PLACEMENTS * nodes) as f64;
        println!("{name:<9} {:>11.3} {per_node:>10.1} {:>16.1}", time * 1e3, medians[0] / time);
    }
    Ok(())
}

fn crowd(subject: Subject, model: &Handle<Prefab>, assets: &mut Assets) -> World {
    let (mut world, last) = (World::new(), assets[model].clips().len() - 1);
    systems::set_threads(&mut world, systems::Threads::One);
    for i in 0..PLACEMENTS {
        let placement =
            world.spawn((SGMesh::from(model.clone()), Transform64::from_xyz(i as f64, 0.0, 0.0)));
        let start = 0.0137 * i as f32;
        let playback = Playback::new(0).at(start);
        let mut animator =
            Animator::playing(playback.with_speed(f32::from(subject != Subject::Paused)));
        if subject == Subject::TwoClips {
            animator.blend(Playback::new(last).at(start));
        }
        let _ = match subject {
            Subject::ByHand => world.insert_one(placement, Time(start)),
            Subject::Flat => world.insert(placement, (animator, Flat)),
            Subject::Unposed => Ok(()),
            _ => world.insert_one(placement, animator),
        };
    }
    systems::update_by(&mut world, assets, 0.0);
    world
}

fn pose_by_hand(world: &mut World, clip: &Clip) {
    for (instance, Time(time)) in world.query::<(&PrefabInstance, &mut Time)>().iter() {
        *time = (*time % clip.duration + DT) % clip.duration;
        for channel in &clip.channels {
            let Some(node) = instance.entity(channel.node) else { continue };
            let mut value = [0.0; 4];
            value.iter_mut().zip(channel.sample(*time)).for_each(|(to, from)| *to = from.into());
            let mut attachment = world.get::<&mut TransformAttachment>(node).unwrap();
            match channel.property {
                Property::Translation => {
                    attachment.local_mut().translation = DVec3::from_slice(&value)
                }
                Property::Rotation => attachment.local_mut().rotation = DQuat::from_array(value),
                Property::Scale => attachment.local_mut().scale = DVec3::from_slice(&value),
                _ => {}
            }
        }
    }
}

fn check(by_hand: &World, ours: &World, assets: &Assets) {
    let joints = |world: &World| {
        let mut skins: Vec<(Entity, _)> =
            world.query::<&MeshSkin>().iter().map(|skin| (skin.placement, skin.skin)).collect();
        skins.sort_unstable();
        let matrices = skins.into_iter().flat_map(|(placement, skin)| {
            let instance = world.get::<&PrefabInstance>(placement).unwrap();
            let kept = instance.joints(skin).unwrap().to_vec();
            assert_eq!(kept.len(), assets[skin].joints.len());
            kept
        });
        matrices.collect::<Vec<_>>()
    };
    let (expected, found) = (joints(by_hand), joints(ours));
    assert!(!found.is_empty() && found.len() == expected.len(), "the model has no skin");
    for (found, expected) in found.iter().zip(expected) {
        assert!(found.abs_diff_eq(expected, 1e-3 * (1.0 + expected.translation.length())));
    }
}

/// Four limbs from one root. Each clip moves the root and turns twenty joints, at 24 keys a second.
fn rig() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    bundle.add_node(Node::new("top", None, LocalPose::IDENTITY));
    for joint in 1..=24 {
        let parent = if joint % 6 == 2 { 1 } else { joint - 1 };
        bundle.add_node(Node::new(
            format!("joint {joint}"),
            Some(parent),
            LocalPose::from_xyz(0.0, 0.1, 0.0),
        ));
    }
    let triangle = Geometry::new(Topology::Triangles, vec![[0.0; 3]; 3]);
    let mesh = bundle
        .add_mesh(triangle.with_influences(0, vec![[0, 1, 2, 3]; 3], vec![[0.25; 4]; 3]), None);
    let mut body = Node::new("body", None, LocalPose::IDENTITY).with_mesh(mesh);
    body.skin = Some(0);
    bundle.add_node(body);
    bundle.skins.push(Skin::new((1..=24).map(|joint| (joint, Affine3A::IDENTITY))).into());
    for keys in [83, 25] {
        let times: Vec<_> = (0..keys).map(|key| key as f32 / 24.0).collect();
        let channel = |node: usize, property, value: &dyn Fn(f32) -> Vec<f32>| {
            let values: Vec<_> =
                times.iter().flat_map(|time| value((5.0 * time + node as f32).sin())).collect();
            Channel::new(
                node,
                &bundle.nodes[node].name,
                property,
                Interpolation::Linear,
                &*times,
                values,
            )
        };
        let turn = |swing: f32| Quat::from_rotation_x(0.6 * swing).to_array().into();
        let turns = (1..=20).map(|node| channel(node, Property::Rotation, &turn));
        let bob = channel(1, Property::Translation, &|swing| vec![0.0, 0.1 * swing, 0.0]);
        let clip = Clip::new(format!("{keys} keys"), turns.chain([bob]).collect());
        bundle.clips.push(clip.into());
    }
    bundle
}
