//! Bevy's side of the scenes. Its nodes have only what ours have: no visibility, no bounds, and no
//! further entity for a primitive, all of which its glTF loader would add.

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::{Asset, AssetApp, AssetMetaCheck, AssetPlugin, Assets, Handle};
use bevy_ecs::{prelude::*, reflect::ReflectComponent};
use bevy_math::{Mat4, Quat, Vec3};
use bevy_mesh::{Mesh3d, skinning::SkinnedMesh};
use bevy_reflect::{Reflect, TypePath};
use bevy_transform::{TransformPlugin, prelude::*, systems::StaticTransformOptimizations};
use bevy_world_serialization::{WorldAsset, WorldAssetRoot, WorldSerializationPlugin};
use hecs_assets::{SceneBundle, Transform64, glam::DVec3};

use crate::scenes::Scenes;

/// Assets, scenes and transforms. It looks for no `.meta` files.
pub fn app(root: &std::path::Path) -> App {
    let assets = AssetPlugin {
        file_path: root.to_str().unwrap().into(),
        meta_check: AssetMetaCheck::Never,
        ..Default::default()
    };
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), assets, WorldSerializationPlugin, TransformPlugin));
    app
}

#[derive(Asset, TypePath)]
struct Paint;

/// Stands for `MeshMaterial3d`, which would bring in the renderer.
#[derive(Clone, Component, Reflect)]
#[reflect(Component, Clone)]
struct Painted(Handle<Paint>);

/// A model, ready for spawning by hand.
struct Template {
    nodes: Vec<(Name, Transform, Option<usize>, bool)>,
    skinned: bool,
    paint: Painted,
}

impl Template {
    fn spawn(&self, world: &mut World, root: Option<Entity>, spawned: &mut Vec<Entity>) {
        spawned.clear();
        for (name, transform, parent, draws) in &self.nodes {
            let (node, drawn) =
                ((name.clone(), *transform), (Mesh3d::default(), self.paint.clone()));
            let entity = match (parent.map(|parent| spawned[parent]).or(root), draws) {
                (Some(parent), true) => world.spawn((node, drawn, ChildOf(parent))).id(),
                (Some(parent), false) => world.spawn((node, ChildOf(parent))).id(),
                (None, true) => world.spawn((node, drawn)).id(),
                (None, false) => world.spawn(node).id(),
            };
            spawned.push(entity);
        }
        if self.skinned {
            world
                .entity_mut(spawned[0])
                .insert(SkinnedMesh { joints: spawned.clone(), ..Default::default() });
        }
    }
}

pub struct BevyScenes {
    app: App,
    template: Template,
    /// None when spawning by hand.
    scenes: Vec<Handle<WorldAsset>>,
    placements: Vec<Entity>,
    scratch: Vec<Entity>,
}

impl BevyScenes {
    pub fn new(model: &SceneBundle, prefabs: usize, by_hand: bool) -> Self {
        let mut app = app(".".as_ref());
        app.init_asset::<Paint>().finish();
        let nodes = model.nodes.iter().map(|node| {
            let transform = Transform::from_translation(Vec3::from(
                node.local.translation.as_vec3().to_array(),
            ))
            .with_rotation(Quat::from_array(node.local.rotation.as_quat().to_array()));
            // Leaked, so that cloning a name copies no text.
            (Name::new(&*node.name.clone().leak()), transform, node.parent, node.mesh.is_some())
        });
        let paint = Painted(app.world_mut().resource_mut::<Assets<Paint>>().add(Paint));
        let template = Template { nodes: nodes.collect(), skinned: !model.skins.is_empty(), paint };
        let scene = |_| {
            let mut world = World::new();
            template.spawn(&mut world, None, &mut Vec::new());
            app.world_mut().resource_mut::<Assets<WorldAsset>>().add(WorldAsset::new(world))
        };
        let scenes = (0..if by_hand { 0 } else { prefabs }).map(scene).collect();
        Self { app, template, scenes, placements: Vec::new(), scratch: Vec::new() }
    }
}

fn transform(pose: Transform64) -> Transform {
    Transform::from_matrix(Mat4::from_cols_array(
        &hecs_assets::glam::DMat4::from(pose.0).as_mat4().to_cols_array(),
    ))
}

impl Scenes for BevyScenes {
    fn add(&mut self, number: usize, pose: Transform64) {
        let world = self.app.world_mut();
        let root = match number.checked_rem(self.scenes.len()) {
            Some(scene) => {
                world.spawn((WorldAssetRoot(self.scenes[scene].clone()), transform(pose))).id()
            }
            None => {
                let root = world.spawn(transform(pose)).id();
                self.template.spawn(world, Some(root), &mut self.scratch);
                root
            }
        };
        self.placements.push(root);
    }

    fn set_pose(&mut self, number: usize, pose: Transform64) {
        let mut transform =
            self.app.world_mut().get_mut::<Transform>(self.placements[number]).unwrap();
        transform.translation = pose.translation.as_vec3().to_array().into();
    }

    fn remove(&mut self, number: usize) {
        self.app.world_mut().despawn(self.placements[number]);
    }

    fn frame(&mut self) {
        self.app.update();
    }

    fn node_positions(&mut self) -> Vec<DVec3> {
        let world = self.app.world_mut();
        let mut nodes = world.query_filtered::<&GlobalTransform, With<Name>>();
        nodes.iter(world).map(|pose| pose.translation().to_array().map(f64::from).into()).collect()
    }

    fn expect_motion(&mut self, much: bool) {
        self.app.insert_resource(if much {
            StaticTransformOptimizations::Disabled
        } else {
            StaticTransformOptimizations::Enabled
        });
    }
}
