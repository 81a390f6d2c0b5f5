//! What the game changed, through saves, reloads, swaps and overrides. It needs no feature.

mod components;
mod edited_assets;
mod entities;
mod files;
mod keeping;
mod made_in_code;
mod nodes;
#[cfg(feature = "ship")]
mod random_play;
#[cfg(feature = "ship")]
mod snapshot;

use std::sync::Arc;

use hecs_assets::{hecs::Entity, scene::*, *};
use serde::{Deserialize, Serialize};

use crate::support::{Game, models::*};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Follows(Entity);

const GAITS: &str = r#"(
    parameters: {"speed": 0.0}, triggers: ["jump"],
    states: [
        (name: "Move", blend_by: "speed", clips: [(0.0, "wave"), (1.0, "nod")]),
        (name: "Jump", clip: "nod", once: true),
    ],
    transitions: [
        (from: "Move", to: "Jump", when: "jump", fade: 0.5),
        (from: "Jump", to: "Move", at_end: true, fade: 0.25),
    ],
)"#;

fn material<T>(name: &str) -> Material<T> {
    let mut material = Material::default();
    material.name = name.into();
    material
}

/// [`robot`] in steel, with gold to spare. `hand` has a light and a health of 10, and `head` a
/// camera, two primitives and two morph targets. In a second `wave` moves `arm` to x = 20, and `nod`
/// moves `head` to y = 8 and its first weight to 1.
fn full_robot() -> SceneBundle {
    let mut model = robot();
    model.materials = vec![material("steel"), material("gold")];
    model.meshes[0].primitives[0].material = Some(0);
    let mut face = triangle();
    let offsets = || vec![Attribute::new(Semantic::Position, vec![[0.0, 0.0, 1.0]; 3])];
    face.morph_targets =
        vec![MorphTarget::new("smile", offsets()), MorphTarget::new("blink", offsets())];
    let mesh = model.add_mesh(face, Some(0));
    let second = model.meshes[mesh].primitives[0].clone();
    model.meshes[mesh].primitives.push(second);
    model.nodes[2].light = Some(Light::new(LightKind::Point));
    model.nodes[2].extras = Extras::new(Some(r#"{"health": 10}"#), None);
    model.nodes[3].mesh = Some(mesh);
    model.nodes[3].camera =
        Some(Camera::new(Projection::Perspective { fov_y: 1.0, aspect: None }, 0.1, Some(9.0)));
    let channel = |node, name, property, values: &[f32]| {
        Channel::new(node, name, property, Interpolation::Linear, [0.0, 1.0], values)
    };
    let wave = channel(1, "arm", Property::Translation, &[10.0, 0.0, 0.0, 20.0, 0.0, 0.0]);
    let nod = channel(3, "head", Property::Translation, &[0.0, 0.0, 0.0, 0.0, 8.0, 0.0]);
    let smile = channel(3, "head", Property::Weights, &[0.0, 1.0]);
    model.clips =
        vec![Arc::new(Clip::new("wave", vec![wave])), Arc::new(Clip::new("nod", vec![nod, smile]))];
    model
}

fn sword() -> SceneBundle {
    tree(&[("blade", None, 0.5)])
}

/// `cart`, whose `seat` nests the robot.
fn cart() -> SceneBundle {
    let mut model = tree(&[("cart", None, 0.25), ("seat", Some(0), 0.5)]);
    model.nodes[1].model = Some("robot.model".into());
    model
}

fn register(assets: &Assets) {
    assets.add_saved_component::<Health>("health");
    assets.add_saved_component::<Follows>("follows");
    assets.add_extras_component::<Health>("health");
}

fn start_with(robot: SceneBundle) -> (Game, Shelf) {
    let models = [("robot.model", robot), ("sword.model", sword()), ("cart.model", cart())];
    let (game, shelf) = Game::with_models(models);
    register(&game.assets);
    game.files.insert("gaits.animgraph", GAITS);
    (game, shelf)
}

fn start() -> Game {
    start_with(full_robot()).0
}

/// A game with one robot at the origin.
fn with_robot() -> (Game, Shelf, Entity) {
    let (mut game, shelf) = start_with(full_robot());
    let robot = game.spawn_model("robot.model", 0.0);
    game.rest();
    (game, shelf, robot)
}

fn scene_text(entities: &str) -> String {
    format!(r#"{{"format": "hecs-assets/scene", "version": 2, "entities": [{entities}]}}"#)
}

impl Game {
    fn run(&mut self, seconds: f32) {
        systems::update_by(&mut self.world, &mut self.assets, seconds);
    }

    /// Updates, with no time passing, until no load is left.
    fn rest(&mut self) {
        for _ in 0..100 {
            self.run(0.0);
            if self.count::<Load>() == 0 {
                return;
            }
        }
        panic!("the loads do not end");
    }

    fn save_bytes(&self) -> Vec<u8> {
        SavedScene::capture(&self.world, &self.assets).unwrap().to_bytes().unwrap()
    }

    fn load_save(&mut self, bytes: Vec<u8>) -> Vec<Entity> {
        let entities = SavedScene::from_bytes(bytes).unwrap().spawn(&mut self.world, &self.assets);
        self.rest();
        entities
    }

    /// A new game that has loaded a save of this one, with its entities.
    fn saved_and_loaded(&self) -> (Game, Vec<Entity>) {
        let mut next = start();
        let entities = next.load_save(self.save_bytes());
        (next, entities)
    }

    fn read<C: hecs::Component + Clone>(&self, entity: Entity) -> Option<C> {
        self.world.get::<&C>(entity).ok().map(|component| C::clone(&component))
    }

    fn edit<C: hecs::Component>(&mut self, entity: Entity) -> &mut C {
        self.world.query_one_mut::<&mut C>(entity).unwrap()
    }

    fn material_name(&self, entity: Entity) -> Option<&str> {
        Some(&self.assets[self.read::<ShadedGeometry>(entity)?.material].name)
    }

    fn part_of_robot(&self, placement: Entity, material: usize) -> AssetId<Material> {
        self.world.get::<&PrefabInstance>(placement).unwrap().prefab().materials()[material].id()
    }
}
