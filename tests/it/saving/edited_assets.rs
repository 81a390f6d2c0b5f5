//! What `Assets::edit` did to the assets of files.

use super::*;

fn repaint(game: &mut Game, robot: Entity, material: usize, name: &str) {
    let id = game.part_of_robot(robot, material);
    game.assets.edit(id, |material: &mut Material| material.name = name.into()).unwrap();
}

fn paint(game: &Game, robot: Entity) -> &str {
    &game.assets[game.part_of_robot(robot, 0)].name
}

#[test]
fn an_edit_comes_back_in_every_later_save_until_its_file_reloads() {
    let (mut game, _, robot) = with_robot();
    repaint(&mut game, robot, 0, "rust");
    let (next, _) = game.saved_and_loaded();
    let (mut last, shelf) = start_with(full_robot());
    let robot = last.load_save(next.save_bytes())[0];
    assert_eq!(paint(&last, robot), "rust");

    shelf.save(&last, "robot.model", full_robot());
    last.rest();
    assert_eq!(paint(&last, robot), "steel");
    assert!(!String::from_utf8(last.save_bytes()).unwrap().contains("\"edit\""));
}

#[test]
fn a_save_that_is_made_before_the_model_has_loaded_keeps_the_edit() {
    let (mut game, _, robot) = with_robot();
    repaint(&mut game, robot, 0, "rust");
    let mut loading = start();
    SavedScene::from_bytes(game.save_bytes()).unwrap().spawn(&mut loading.world, &loading.assets);
    let (next, entities) = loading.saved_and_loaded();
    assert_eq!(paint(&next, entities[0]), "rust");
}

#[test]
fn loading_a_save_replaces_a_later_edit() {
    let (mut game, _, robot) = with_robot();
    repaint(&mut game, robot, 0, "rust");
    let bytes = game.save_bytes();
    repaint(&mut game, robot, 0, "moss");
    game.world.clear();
    let robot = game.load_save(bytes)[0];
    assert_eq!(paint(&game, robot), "rust");
    game.world.clear();
    game.rest();
    assert!(game.assets.is_empty());
}

#[test]
fn edited_geometry_of_a_nested_model_has_its_new_bounds() {
    let mut game = start();
    let cart = game.spawn_model("cart.model", 0.0);
    game.rest();
    let top = |game: &mut Game| {
        let rows = 0..render::tables(&mut game.world, &game.assets).meshes.len();
        let boxes = rows.filter_map(|row| spatial::bounds(&game.world, &game.assets, row));
        boxes.map(|bounds| bounds.max.y).fold(0.0, f64::max)
    };
    let robot = game.node(cart, "seat");
    let drawn = game.world.get::<&PrefabInstance>(robot).unwrap().drawn().next().unwrap();
    let geometry = game.read::<ShadedGeometry>(drawn).unwrap().geometry;
    let tall = Geometry::new(Topology::Points, vec![[0.0, 500.0, 0.0]]);
    game.assets.edit(geometry, |geometry: &mut Geometry| *geometry = tall);
    game.rest();
    let (mut next, _) = game.saved_and_loaded();
    assert!(top(&mut game) >= 500.0);
    assert_eq!(top(&mut next), top(&mut game));
}

#[test]
fn only_the_edits_of_what_is_saved_are_copied() {
    let (mut game, _, robot) = with_robot();
    let sword = game.spawn_model("sword.model", 0.0);
    repaint(&mut game, robot, 1, "rust");
    let text_of = |entity| {
        let scene = SavedScene::capture_only(&game.world, &game.assets, [entity]).unwrap();
        String::from_utf8(scene.to_bytes().unwrap()).unwrap()
    };
    assert_eq!([robot, sword].map(|it| text_of(it).contains("rust")), [true, false]);
}

#[test]
fn an_edit_without_a_path_or_a_value_is_refused() {
    for edit in [r#""of": "a.glb#Material0", "value": 5"#, r#""of": 0, "value": 0"#] {
        let assets = format!(r#"], "assets": [{{"material": {{}}}}, {{"edit": {{{edit}}}}}"#);
        let error = SavedScene::from_bytes(scene_text(&assets).into_bytes()).unwrap_err();
        assert!(error.to_string().contains("asset 1"), "{error}");
    }
}
