//! Our side of the scenes, and how our load time grows with a file.

use hecs_assets::{
    glam::DVec3,
    hecs::{Entity, With, World},
    source::MemorySource,
    *,
};

use crate::{cpu_time, emit, scenes::Scenes};

pub struct OurScenes {
    world: World,
    assets: Assets,
    /// Each with the handle that keeps it loaded.
    meshes: Vec<(SGMesh, Handle<Prefab>)>,
    placements: Vec<Entity>,
}

impl OurScenes {
    pub fn new(model: &SceneBundle, prefabs: usize, tables: bool) -> Self {
        let (mut world, mut assets) = (World::new(), Assets::builder().build());
        let load = |number| {
            let path = format!("models/{number}.glb");
            assets.insert(&path, model.clone());
            let handle = assets.load(&path);
            assets.block_on(&handle).unwrap();
            (SGMesh::new(path), handle)
        };
        let meshes = (0..prefabs).map(load).collect();
        if tables {
            render::tables(&mut world, &assets);
        }
        Self { world, assets, meshes, placements: Vec::new() }
    }
}

impl Scenes for OurScenes {
    fn add(&mut self, number: usize, pose: Transform64) {
        let mesh = self.meshes[number % self.meshes.len()].0.clone();
        self.placements.push(self.world.spawn((mesh, pose)));
    }

    fn set_pose(&mut self, number: usize, pose: Transform64) {
        *self.world.query_one_mut::<&mut Transform64>(self.placements[number]).unwrap() = pose;
    }

    fn remove(&mut self, number: usize) {
        self.world.despawn(self.placements[number]).unwrap();
    }

    fn frame(&mut self) {
        systems::update(&mut self.world, &mut self.assets);
    }

    fn node_positions(&mut self) -> Vec<DVec3> {
        self.world
            .query_mut::<With<&Transform64, &Name>>()
            .into_iter()
            .map(|pose| pose.translation)
            .collect()
    }
}

/// Places the model at `path` from nothing, and returns the placement.
pub fn load_and_place(world: &mut World, assets: &mut Assets, path: &str) -> Entity {
    let placement = world.spawn((SGMesh::new(path), Transform64::IDENTITY));
    crate::models::frames_until(|| {
        systems::update(world, assets);
        assert!(!world.satisfies::<&PlacementError>(placement), "{path} does not load");
        world.satisfies::<&PrefabInstance>(placement)
    });
    placement
}

/// glTF files of siblings, and of one chain.
pub fn load_scale_round() {
    for (shape, nodes) in
        ["wide", "deep"].into_iter().flat_map(|shape| [(shape, 10_000), (shape, 100_000)])
    {
        let node = |i: usize| {
            let children = if shape == "deep" && i + 1 < nodes {
                format!(r#","children":[{}]"#, i + 1)
            } else {
                String::new()
            };
            format!(r#"{{"name":"node {i}","translation":[1,0,0]{children}}}"#)
        };
        let list = (0..nodes).map(node).collect::<Vec<_>>().join(",");
        let files = MemorySource::new()
            .with("a.gltf", format!(r#"{{"asset":{{"version":"2.0"}},"nodes":[{list}]}}"#));
        let (mut world, mut assets) =
            (World::new(), Assets::builder().source("", files).workers(0).build());
        let time = cpu_time(|| {
            load_and_place(&mut world, &mut assets, "a.gltf");
        });
        let farthest = world
            .query_mut::<&Transform64>()
            .into_iter()
            .map(|pose| pose.translation.x)
            .fold(0.0, f64::max);
        assert_eq!(farthest, if shape == "deep" { nodes as f64 } else { 1.0 });
        emit(&format!("load_{shape}_{nodes}"), time / nodes as f64, "ns a node");
    }
}
