//! What the tests share.

pub mod files;
pub mod gate;
pub mod links;
pub mod models;
pub mod notes;
pub mod one_file;
pub mod physical;
#[cfg_attr(not(any(feature = "godot", feature = "usd")), allow(dead_code))]
pub mod scenes;
pub mod seeds;
#[cfg(feature = "http")]
pub mod server;

use hecs_assets::{hecs::World, source::MemorySource, *};

/// A world and threadless assets over files in memory.
pub struct Game {
    pub world: World,
    pub assets: Assets,
    pub files: MemorySource,
}

impl Game {
    pub fn new() -> Self {
        let files = MemorySource::new();
        let assets = Assets::builder().source("", files.clone()).workers(0).build();
        Self { world: World::new(), assets, files }
    }

    pub fn update(&mut self) {
        systems::update(&mut self.world, &mut self.assets);
    }

    /// Updates until no load is left.
    pub fn settle(&mut self) {
        for _ in 0..100 {
            self.update();
            if self.count::<Load>() == 0 {
                return;
            }
        }
        panic!("the loads do not end");
    }

    pub fn count<C: hecs::Component>(&self) -> usize {
        self.world.query::<&C>().iter().len()
    }

    /// The entity of a placement's node.
    pub fn node(&self, placement: hecs::Entity, name: &str) -> hecs::Entity {
        self.world.get::<&PrefabInstance>(placement).unwrap().entity_of(name).unwrap()
    }

    pub fn position(&self, entity: hecs::Entity) -> [f64; 3] {
        self.world.get::<&Transform64>(entity).unwrap().translation.to_array()
    }
}
