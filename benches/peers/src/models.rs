//! Real models: from the file to placed, and animated.

use std::{
    hint::black_box,
    path::{Path, PathBuf},
    time::Duration,
};

use bevy_animation::{
    AnimationPlayer, AnimationPlugin,
    graph::{AnimationGraph, AnimationGraphHandle},
};
use bevy_app::App;
use bevy_asset::{AssetApp, AssetServer};
use bevy_ecs::prelude::{Entity, Query, Res, ResMut, Resource};
use bevy_math::Mat4;
use bevy_mesh::{
    Mesh3d,
    skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
};
use bevy_transform::{prelude::*, systems::StaticTransformOptimizations};
use bevy_world_serialization::WorldAssetRoot;
use hecs_assets::{hecs::World, *};

use crate::{bevy_scenes, cpu_time, emit, ours::load_and_place, wall_time};

const FOXES: usize = 1000;
const FOX_JOINTS: usize = 24;
const RUN_CLIP: usize = 2;
const DT: f32 = 1.0 / 60.0;

fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut entries = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    entries.find_map(|path| {
        if path.ends_with(name) { path.canonicalize().ok() } else { find(&path, name) }
    })
}

pub fn are_in(folder: &Path) -> bool {
    ["Knight.glb", "ToyCar.gltf", "Fox.gltf"].iter().all(|name| find(folder, name).is_some())
}

/// Runs `frame` until it is done, leaving the cores to the loaders in between.
pub fn frames_until(mut frame: impl FnMut() -> bool) {
    while !frame() {
        std::thread::sleep(Duration::from_micros(200));
    }
}

fn gltf_app(root: &Path) -> App {
    let mut app = bevy_scenes::app(root);
    app.init_asset::<bevy_image::Image>();
    let image_loader = bevy_image::ImageLoader::new(bevy_image::CompressedImageFormats::NONE);
    app.register_asset_loader(image_loader);
    app.add_plugins((
        bevy_time::TimePlugin,
        bevy_mesh::MeshPlugin,
        AnimationPlugin,
        bevy_gltf::GltfPlugin::default(),
    ));
    app.finish();
    app.update();
    app
}

fn count<C: bevy_ecs::component::Component>(app: &mut App) -> usize {
    app.world_mut().query::<&C>().iter(app.world()).len()
}

/// How many images the materials use, apart from their extensions.
fn core_images(document: &gltf::Document) -> usize {
    let textures = document.materials().flat_map(|material| {
        let pbr = material.pbr_metallic_roughness();
        let plain = [
            pbr.base_color_texture(),
            pbr.metallic_roughness_texture(),
            material.emissive_texture(),
        ];
        let normal = material.normal_texture().map(|info| info.texture());
        let occlusion = material.occlusion_texture().map(|info| info.texture());
        plain.into_iter().flatten().map(|info| info.texture()).chain(normal).chain(occlusion)
    });
    textures.map(|texture| texture.source().index()).collect::<std::collections::HashSet<_>>().len()
}

pub fn load_round(subject: &str, folder: &Path) {
    let mut total = 0.0;
    for (label, name) in [("knight", "Knight.glb"), ("toy_car", "ToyCar.gltf")] {
        let file = find(folder, name).unwrap();
        let document = gltf::Gltf::open(&file).unwrap().document;
        let primitives =
            document.nodes().filter_map(|node| node.mesh()).map(|mesh| mesh.primitives().len());
        let (primitives, images) = (primitives.sum::<usize>(), document.images().len());
        let root = file.parent().unwrap();
        let time = match subject {
            "ours" => {
                let (mut world, mut assets) = (World::new(), Assets::new(root));
                let time = wall_time(|| {
                    load_and_place(&mut world, &mut assets, name);
                });
                assert_eq!(world.query_mut::<&ShadedGeometry>().into_iter().len(), primitives);
                assert!(assets.iter::<scene::Texture>().count() >= images);
                time
            }
            "bevy" => {
                // Bevy drops the images of extensions that it lacks, and then never reports the
                // file as loaded with its dependencies.
                let core_images = core_images(&document);
                let mut app = gltf_app(root);
                let server = app.world().resource::<AssetServer>().clone();
                wall_time(|| {
                    // The whole file, since without the renderer a scene holds no materials.
                    let whole = server.load::<bevy_gltf::Gltf>(name);
                    let mut spawned = false;
                    frames_until(|| {
                        let files = app.world().resource::<bevy_asset::Assets<bevy_gltf::Gltf>>();
                        if let Some(scene) = files
                            .get(&whole)
                            .filter(|_| !spawned)
                            .map(|file| file.scenes[0].clone())
                        {
                            app.world_mut().spawn(WorldAssetRoot(scene));
                            spawned = true;
                        }
                        app.update();
                        assert!(!server.recursive_dependency_load_state(&whole).is_failed());
                        let images =
                            app.world().resource::<bevy_asset::Assets<bevy_image::Image>>();
                        images.len() >= core_images && count::<Mesh3d>(&mut app) == primitives
                    });
                })
            }
            _ => {
                let mut imported = None;
                let time = wall_time(|| imported = gltf::import(&file).ok());
                assert_eq!(imported.unwrap().2.len(), images);
                time
            }
        };
        emit(&format!("gltf_load/{label}"), time / 1e6, "ms, wall");
        total += time;
    }
    emit("gltf_load", total / 1e6, "ms, wall");
}

fn start_time(fox: usize) -> f32 {
    fox as f32 / FOXES as f32
}

/// Times `frame`, and checks by the joint matrices that it animates.
fn time_frames(mut frame: impl FnMut(), mut joint_heights: impl FnMut() -> Vec<f32>) {
    const FRAMES: usize = 60;
    (0..5).for_each(|_| frame());
    let before = joint_heights();
    let time = cpu_time(|| (0..FRAMES).for_each(|_| frame()));
    let after = joint_heights();
    assert_eq!(after.len(), FOXES * FOX_JOINTS);
    assert!(
        before.iter().zip(&after).filter(|(a, b)| a != b).count() > FOXES * FOX_JOINTS / 2,
        "the foxes move"
    );
    assert_ne!(after[..FOX_JOINTS], after[FOX_JOINTS..2 * FOX_JOINTS], "each at its own time");
    emit("animate", time / FRAMES as f64 / 1000.0, "µs a frame");
}

pub fn animate_round(subject: &str, folder: &Path) {
    let file = find(folder, "Fox.gltf").unwrap();
    if subject == "ours" {
        animate_ours(file.parent().unwrap())
    } else {
        animate_bevy(file.parent().unwrap())
    }
}

fn animate_ours(root: &Path) {
    let (mut world, mut assets) = (World::new(), Assets::new(root));
    let model = assets.load::<Prefab>("Fox.gltf");
    assets.block_on(&model).unwrap();
    for fox in 0..FOXES {
        let running = Animator::playing(Playback::new(RUN_CLIP).at(start_time(fox)));
        world.spawn((
            SGMesh::new("Fox.gltf"),
            Transform64::from_xyz(fox as f64, 0.0, 0.0),
            running,
        ));
    }
    let world = std::cell::RefCell::new(world);
    let heights = || {
        let (world, mut heights) = (world.borrow(), Vec::new());
        for skin in world.query::<&MeshSkin>().iter() {
            let instance = world.get::<&PrefabInstance>(skin.placement).unwrap();
            heights.extend(
                instance.joints(skin.skin).unwrap().iter().map(|joint| joint.translation.y),
            );
        }
        heights
    };
    time_frames(|| systems::update_by(&mut world.borrow_mut(), &mut assets, DT), heights);
}

#[derive(Default, Resource)]
struct JointMatrices(Vec<Mat4>);

/// What Bevy's renderer does when it extracts skins.
fn joint_matrices(
    skins: Query<&SkinnedMesh>,
    joints: Query<&GlobalTransform>,
    binds: Res<bevy_asset::Assets<SkinnedMeshInverseBindposes>>,
    mut matrices: ResMut<JointMatrices>,
) {
    matrices.0.clear();
    for skin in skins {
        let pairs =
            joints.iter_many(&skin.joints).zip(binds.get(&skin.inverse_bindposes).unwrap().iter());
        matrices.0.extend(pairs.map(|(joint, bind)| joint.affine() * *bind));
    }
    black_box(&matrices.0);
}

fn animate_bevy(root: &Path) {
    let mut app = gltf_app(root);
    app.insert_resource(bevy_time::TimeUpdateStrategy::ManualDuration(Duration::from_secs_f32(DT)));
    app.insert_resource(StaticTransformOptimizations::Disabled);
    app.init_resource::<JointMatrices>().add_systems(bevy_app::Last, joint_matrices);
    let server = app.world().resource::<AssetServer>().clone();
    let (graph, clip) =
        AnimationGraph::from_clip(server.load(format!("Fox.gltf#Animation{RUN_CLIP}")));
    let (graph, scene) = (server.add(graph), server.load("Fox.gltf#Scene0"));
    for fox in 0..FOXES {
        app.world_mut()
            .spawn((WorldAssetRoot(scene.clone()), Transform::from_xyz(fox as f32, 0.0, 0.0)));
    }
    frames_until(|| {
        app.update();
        assert!(!server.load_state(&scene).is_failed());
        count::<SkinnedMesh>(&mut app) == FOXES
    });
    let world = app.world_mut();
    let players: Vec<_> =
        world.query::<(Entity, &AnimationPlayer)>().iter(world).map(|(entity, _)| entity).collect();
    for (fox, entity) in players.into_iter().enumerate() {
        let mut player = AnimationPlayer::default();
        player.play(clip).repeat().seek_to(start_time(fox));
        world.entity_mut(entity).insert((player, AnimationGraphHandle(graph.clone())));
    }
    let app = std::cell::RefCell::new(app);
    let heights = || {
        app.borrow()
            .world()
            .resource::<JointMatrices>()
            .0
            .iter()
            .map(|joint| joint.w_axis.y)
            .collect()
    };
    time_frames(|| app.borrow_mut().update(), heights);
}
