use super::*;

/// Nodes `host0`, `host1` and so on, ten apart along Y, which nest these models.
fn nesting(models: &[&str]) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    for (index, &model) in models.iter().enumerate() {
        let mut host = Node::new(
            format!("host{index}"),
            None,
            LocalPose::from_xyz(0.0, 10.0 * index as f64, 0.0),
        );
        host.model = Some(model.into());
        bundle.add_node(host);
    }
    bundle
}

/// Asserts that the export of `path` draws what `path` does.
#[track_caller]
fn export_alike(game: &mut Game, path: &str) -> Exported {
    let out = export_file(game, path);
    game.world.clear();
    game.spawn_model(path, 0.0);
    for _ in 0..4 {
        game.settle();
    }
    let expected = drawn_in(&game.world, &game.assets);
    assert!(!expected.is_empty());
    assert_same_drawing(&drawn(&out.back, None), &expected);
    out
}

#[test]
fn nested_models_and_labels_become_nodes_that_share_their_meshes() {
    let mut with_scene = robot();
    with_scene.scenes.push(scene(&[0]));
    let (mut game, _shelf) = Game::with_models([
        ("robot.model", with_scene),
        ("skinned.model", skinned()),
        ("pair.model", nesting(&["robot.model", "robot.model#Node/arm/hand", "skinned.model"])),
        (
            "level.model",
            nesting(&["pair.model", "skinned.model#Node/skin", "robot.model#Scene0", "gone.model"]),
        ),
    ]);
    assert_eq!(export_alike(&mut game, "pair.model").back.meshes.len(), 2);
    let out = export_alike(&mut game, "level.model");
    out.assert_warns(&["the nested model gone.model is left out"]);
    assert_eq!(
        Vec::from_iter(out.back.clips.iter().map(|it| &*it.name)),
        ["host0/host2/slide", "host1/slide"]
    );
    let moved = drawn(&out.back, Some(1.0)).into_iter().filter(|it| it.0 == "skin");
    assert_eq!(
        Vec::from_iter(moved.map(|it| it.2[0])),
        [dvec3(0.0, 10.0, -50.0), dvec3(1.0, 20.0, 0.0)]
    );
}

#[test]
fn a_label_is_converted_alone_and_a_wrong_one_is_an_error() {
    let (mut game, _shelf) = Game::with_models([("robot.model", robot())]);
    assert_eq!(export_alike(&mut game, "robot.model#Node/arm").back.nodes.len(), 2);
    let error = Glb::from_model(&mut game.assets, "robot.model#Node/arn").unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotFound && error.to_string().contains("Node/arm"),
        "{error}"
    );
}

#[test]
fn models_that_nest_themselves_or_multiply_are_refused() {
    let (mut game, shelf) =
        Game::with_models([("a.model", nesting(&["b.model"])), ("b.model", nesting(&["a.model"]))]);
    assert_eq!(Glb::from_model(&mut game.assets, "a.model").unwrap_err().kind(), ErrorKind::Cycle);

    let mut limits = Limits::default();
    limits.nodes = 500;
    game.assets =
        Assets::builder().source("", game.files.clone()).workers(0).limits(limits).build();
    game.assets.add_loader(shelf.clone());
    for depth in 0..30 {
        shelf.save(
            &game,
            &format!("{depth}.model"),
            nesting(&[format!("{}.model", depth + 1).as_str(); 4]),
        );
    }
    assert_eq!(
        Glb::from_model(&mut game.assets, "0.model").unwrap_err().kind(),
        ErrorKind::TooLarge
    );
}

#[test]
fn a_saved_scene_is_written_with_its_changes_overrides_and_sockets() {
    let mut painted = robot();
    painted.materials = vec![named("grey"), named("gold")];
    painted.variants.push("rich".into());
    painted.meshes[0].primitives[0].material = Some(0);
    painted.meshes[0].primitives[0].variants.push((0, 1));
    let (mut game, _shelf) = Game::with_models([
        ("robot.model", painted),
        ("sword.model", tree(&[("blade", None, 0.5)])),
    ]);
    game.files.insert(
        "rust.material",
        r#"{"format": "hecs-assets/material", "version": 1, "name": "rust"}"#,
    );
    let entities = json!([
        {"model": "robot.model", "overrides": {"variant": "rich", "hidden": ["hand"]}, "nodes": [
            {"path": ["body", "arm"], "local": {"translation": [0, 7, 0]}},
            {"path": ["body", "head"], "material": "rust.material"},
        ]},
        {"model": "sword.model", "parent": {"entity": 0}, "socket": "hand"},
        {"model": "robot.model", "pose": {"translation": [-5000, 0, 0]}, "components": {"health": 40},
            "overrides": {"materials": [["grey", "rust.material"]]},
            "nodes": [{"path": ["body", "arm"], "removed": true}]},
        {"model": "sword.model", "visibility": "hidden"},
    ]);
    let file = json!({"format": "hecs-assets/scene", "version": 2, "entities": entities});
    game.files.insert("level.scene", file.to_string());
    export_alike(&mut game, "level.scene").assert_warns(&["components are left out: health"]);
}

#[test]
fn the_geometry_materials_and_colliders_that_a_saved_scene_holds_are_written() {
    let mut game = Game::new();
    let mut red = Material::default();
    red.name = "red".into();
    let pixel = game.assets.add(Texture::new(
        1,
        1,
        TextureFormat::Rgba8,
        TextureRole::Color,
        vec![255, 0, 0, 255],
    ));
    red.textures.push(TextureBinding::new(TextureSlot::BaseColor, pixel));
    let (geometry, material) = (game.assets.add(triangle()), game.assets.add(red));
    let ground = Collider::new(ColliderShape::triangles_of([&triangle()]).unwrap());
    let shaded = ShadedGeometry { geometry: geometry.id(), material: material.id() };
    let lamp = Light::new(LightKind::Point);
    game.world.spawn((
        Name::new("sign"),
        Transform64::from_xyz(2.0, 0.0, 0.0),
        shaded,
        lamp,
        Colliders::from(ground.clone()),
    ));
    game.update();
    game.files.insert(
        "made.scene",
        SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap(),
    );

    let out = export_alike(&mut game, "made.scene");
    out.assert_warns(&[]);
    assert_eq!(
        (out.back.nodes[0].light, &out.back.nodes[0].colliders),
        (Some(lamp), &vec![ground])
    );
    assert_eq!(out.back.textures[0].texture.levels, [[255, 0, 0, 255]]);
}

#[test]
fn a_scenes_edits_and_a_camera_that_follows_the_window_are_named() {
    let mut model = robot();
    model.materials.push(named("grey"));
    let view = Projection::Orthographic { half_width: 2.0, half_height: 3.0 };
    model.nodes[0].camera.insert(Camera::new(view, 0.0, Some(9.0))).fixed_side =
        Some(ViewSide::Height);
    let (mut game, _shelf) = Game::with_models([("robot.model", model)]);
    let scene = json!({
        "format": "hecs-assets/scene", "version": 2, "entities": [{"model": "robot.model"}],
        "assets": [{"material": {}}, {"edit": {"of": "robot.model#Material0", "value": 0}}],
    });
    game.files.insert("a.scene", scene.to_string());
    export_file(&mut game, "a.scene").assert_warns(&["robot.model#Material0", "viewport"]);
}
