use hecs::Entity;
use serde::{Deserialize, Serialize};

use super::*;
use crate::support::models::{robot, tree};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health(u32);

fn game_with(robot: &SceneBundle) -> Game {
    let game = Game::new();
    game.assets.add_saved_component::<Health>("health");
    put(&game, "robot.model", robot);
    put(&game, "sword.model", &tree(&[("blade", None, 0.5)]));
    let mut gold = Material::<AssetPath>::default();
    gold.name = "gold".into();
    put(&game, "gold.material", &gold);
    game
}

fn put(game: &Game, file: &str, asset: &impl Encode) {
    game.files.insert(file, encode(asset, &ProcessSettings::default()).unwrap());
}

fn capture(game: &Game) -> SavedScene {
    SavedScene::capture(&game.world, &game.assets).unwrap()
}

fn named(game: &Game, name: &str) -> Entity {
    game.world.query::<(Entity, &Name)>().iter().find(|(_, own)| **own == name).unwrap().0
}

/// A robot with every kind of change, a sword on a socket, and a marker on a node.
pub fn edited() -> SavedScene {
    let mut game = game_with(&robot());
    let gold = game.assets.load("gold.material");
    let overrides = Overrides::new().with_node_material("arm", gold).with_hidden("hand");
    let pose = Transform64::from_xyz(0.0, 0.25, 1e9);
    let bot = game.world.spawn((
        SGMesh::new("robot.model"),
        pose,
        Name::new("bot"),
        overrides,
        Health(7),
    ));
    let socket = Socket::new(bot, "hand").with_local(LocalPose::from_xyz(0.0, 1.0, 0.0));
    game.world.spawn((SGMesh::new("sword.model"), socket, Name::new("sword")));
    game.world.spawn((Transform64::IDENTITY, Name::new("camera")));
    game.settle();
    let (arm, head) = (game.node(bot, "arm"), game.node(bot, "head"));
    game.attachment(arm).local_mut().translation.x = 20.0;
    game.world.insert_one(arm, Health(3)).unwrap();
    game.world.despawn(head).unwrap();
    let above = TransformAttachment::new(arm, LocalPose::from_xyz(0.0, 2.0, 0.0));
    game.world.spawn((above, Health(1), Name::new("marker")));
    game.update();
    capture(&game)
}

pub fn assert_is_edited(game: &mut Game) {
    game.settle();
    game.settle();
    game.update();
    assert_eq!(game.names(), ["arm", "blade", "body", "bot", "hand", "marker", "sword"]);
    let position = |name| game.position(named(game, name));
    assert_eq!(position("blade"), [121.5, 1.25, 1e9]);
    assert_eq!(position("marker"), [21.0, 2.25, 1e9]);
    let health = |name| game.world.get::<&Health>(named(game, name)).unwrap().0;
    assert_eq!(["bot", "arm", "marker"].map(health), [7, 3, 1]);
    assert_eq!(game.drawn_by(named(game, "bot"), "arm").1.name, "gold");
    assert!(!game.world.satisfies::<&ShadedGeometry>(named(game, "hand")));
}

pub fn spawned(file: impl Into<Bytes>) -> Game {
    let mut game = game_with(&robot());
    load_bytes::<SavedScene>("a.scene", file).unwrap().spawn(&mut game.world, &game.assets);
    game
}

#[test]
fn a_scene_comes_back_and_saves_the_same_before_and_after_its_models_load() {
    let mut game = spawned(encode(&edited(), &ProcessSettings::default()).unwrap());
    assert_eq!(capture(&game), edited());
    assert_is_edited(&mut game);
    assert_eq!(capture(&game), edited());
}

#[test]
fn a_scene_outlives_an_export_with_the_nodes_reordered() {
    let nodes = [
        ("hand", Some(2), 100.0),
        ("head", Some(3), 1000.0),
        ("arm", Some(3), 10.0),
        ("body", None, 1.0),
    ];
    let mut game = game_with(&tree(&nodes));
    edited().spawn(&mut game.world, &game.assets);
    assert_is_edited(&mut game);
}

#[test]
fn a_scene_is_a_model_that_goes_with_its_placement() {
    let mut game = game_with(&robot());
    put(&game, "level.scene", &edited());
    let level = game.put_up("level.scene");
    assert_is_edited(&mut game);
    game.world.despawn(level).unwrap();
    game.settle();
    game.update();
    assert_eq!(game.names(), [""; 0]);
}

#[test]
fn changes_within_a_placed_scene_are_saved_by_their_path_through_it() {
    let mut game = game_with(&robot());
    put(&game, "level.scene", &edited());
    game.put_up("level.scene");
    assert_is_edited(&mut game);
    let (arm, blade) = (named(&game, "arm"), named(&game, "blade"));
    game.attachment(arm).local_mut().translation.x = 30.0;
    game.attachment(blade).set_parent(arm);
    game.update();

    let mut again = game_with(&robot());
    put(&again, "level.scene", &edited());
    capture(&game).spawn(&mut again.world, &again.assets);
    again.settle();
    again.settle();
    assert_eq!(again.position(named(&again, "blade")), [31.5, 0.25, 1e9]);
}

#[test]
fn siblings_of_one_name_are_told_apart_and_a_lost_node_costs_only_its_own_change() {
    let mut game = game_with(&tree(&[("leg", None, 1.0), ("leg", None, 2.0), ("tail", None, 3.0)]));
    let dog = game.put_up("robot.model");
    for node in [1, 2] {
        let entity = game.world.get::<&PrefabInstance>(dog).unwrap().entity(node).unwrap();
        game.world.insert_one(entity, Health(node as u32)).unwrap();
    }
    let mut again = game_with(&tree(&[("leg", None, 1.0), ("leg", None, 2.0)]));
    capture(&game).spawn(&mut again.world, &again.assets);
    again.settle();
    let hurt = again.world.query_mut::<(&Health, &Transform64)>().into_iter();
    assert_eq!(
        hurt.map(|(health, pose)| (health.0, pose.translation.x)).collect::<Vec<_>>(),
        [(1, 2.0)]
    );
}

#[test]
fn any_pose_and_unknown_components_survive() {
    let mut game = game_with(&robot());
    let pose = Transform64(glam::DAffine3::from_cols_array(&std::array::from_fn(|i| {
        (i as f64).sin() / 3.0
    })));
    game.world.spawn((pose, Health(5)));
    let file = encode(&capture(&game), &ProcessSettings::default()).unwrap();

    let mut unaware = Game::new();
    let entities = load_bytes::<SavedScene>("a.scene", file)
        .unwrap()
        .spawn(&mut unaware.world, &unaware.assets);
    assert_eq!(entities.len(), 1);
    assert_eq!(*unaware.world.get::<&Transform64>(entities[0]).unwrap(), pose);
    assert_eq!(capture(&unaware), capture(&game));
}

#[test]
fn a_scene_by_ids_survives_a_rename() {
    let (mut game, mut scene) = (game_with(&robot()), edited());
    put(&game, "robot.model.hecs", &Sidecar::new(HUT));
    scene.use_ids(&game.assets);
    for suffix in ["", ".hecs"] {
        let bytes = game.files.remove(&format!("robot.model{suffix}")).unwrap();
        game.files.insert(&format!("android.model{suffix}"), bytes);
    }
    scene.spawn(&mut game.world, &game.assets);
    assert_is_edited(&mut game);
}

#[test]
fn a_wrong_scene_is_refused_with_its_cause() {
    let refusal = |entities: &str| {
        let text =
            format!(r#"{{"format": "hecs-assets/scene", "version": 1, "entities": [{entities}]}}"#);
        load_bytes::<Prefab>("a.scene", text).unwrap_err().to_string()
    };
    assert_eq!(
        refusal(r#"{"parent": {"entity": 4}}"#),
        "a.scene: the scene is damaged: entity 0: parent 4 is out of range (there are 1)"
    );
    assert!(refusal(r#"{"modle": "x.glb"}"#).contains("unknown field `modle`"));
    assert!(refusal(r#"{"model": "a.scene"}"#).contains("cycle"));
    assert!(refusal(r#"{"model": "a.scene", "settings": {"x": 1}}"#).contains("cycle"));
}

#[test]
fn a_save_from_outside_the_sources_finds_their_models_and_is_checked_however_it_is_read() {
    let studio = Studio::new();
    let mut game = Game::over(studio.folder());
    game.put_up("models/hut.gltf");
    let slot = studio.path("saves/slot.scene");
    save(&slot, &SavedScene::capture(&game.world, &game.assets).unwrap()).unwrap();

    let mut game = Game::over(studio.pack("game.pack"));
    let scene = SavedScene::from_bytes(std::fs::read(slot).unwrap()).unwrap();
    let hut = scene.spawn(&mut game.world, &game.assets)[0];
    game.settle();
    assert_eq!(game.position(game.node(hut, "door")), [1.0, 2.0, 0.0]);

    let orphan = json!({"entities": [{"parent": {"entity": 1}}]});
    let error = serde_json::from_value::<SavedScene>(orphan).unwrap_err();
    assert_eq!(error.to_string(), "entity 0: parent 1 is out of range (there are 1)");
}

#[test]
fn a_chosen_entity_is_saved_without_its_parent_at_its_pose_in_the_world() {
    let studio = Studio::new();
    let mut game = Game::over(studio.folder());
    let hut = game.put_up("models/hut.gltf");
    let barn = game.world.spawn((SGMesh::new("models/barn.gltf"), Socket::new(hut, "door")));
    game.settle();
    let scene = SavedScene::capture_only(&game.world, &game.assets, [barn, barn]).unwrap();

    let mut game = Game::over(studio.folder());
    let spawned = scene.spawn(&mut game.world, &game.assets);
    game.settle();
    assert_eq!(spawned.len(), 1);
    assert_eq!(game.position(game.node(spawned[0], "door")), [6.0, 4.0, 0.0]);
}

#[test]
fn a_loaded_material_saves_as_text_and_loads_again() {
    let studio = Studio::new();
    let mut game = Game::over(studio.folder());
    let wood: Material = game.fetch("models/hut.gltf#Material/Wood").unwrap();
    let text =
        encode(&wood.with_paths(&game.assets).unwrap(), &ProcessSettings::default()).unwrap();
    // As an editor on Windows leaves it.
    studio.write(
        "wood.material",
        format!("\u{feff}{}", String::from_utf8(text).unwrap().replace('\n', "\r\n")),
    );
    assert_eq!(game.fetch::<Material>("wood.material").unwrap(), wood);
}
