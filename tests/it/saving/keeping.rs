//! Reloads, swaps, overrides and sockets alter only what they are about.

use super::*;

#[test]
fn a_reload_alters_only_the_fields_that_the_file_altered() {
    let (mut game, shelf, robot) = with_robot();
    let [body, arm, hand, head] = ["body", "arm", "hand", "head"].map(|it| game.node(robot, it));
    game.edit::<Light>(hand).intensity = 3.0;
    game.edit::<Health>(hand).0 = 4;
    game.edit::<MorphWeights>(head)[0] = 0.5;
    game.edit::<ShadedGeometry>(arm).material = game.part_of_robot(robot, 1);
    game.world.remove_one::<Camera>(head).unwrap();
    game.world.remove_one::<ShadedGeometry>(body).unwrap();

    let mut exported = full_robot();
    exported.nodes[1].mesh =
        Some(exported.add_mesh(Geometry::new(Topology::Points, vec![[0.0; 3]]), Some(0)));
    exported.nodes[2].light.as_mut().unwrap().color = [1.0, 0.0, 0.0];
    exported.nodes[2].extras = Extras::new(Some(r#"{"health": 20}"#), None);
    exported.nodes[3].weights = vec![0.125, 0.25];
    shelf.save(&game, "robot.model", exported);
    game.rest();

    let (light, shaded) =
        (game.read::<Light>(hand).unwrap(), game.read::<ShadedGeometry>(arm).unwrap());
    assert_eq!(
        (light.color, light.intensity, game.read(hand)),
        ([1.0, 0.0, 0.0], 3.0, Some(Health(4)))
    );
    assert_eq!(game.read::<MorphWeights>(head).unwrap()[..], [0.5, 0.25]);
    assert_eq!(
        (game.assets[shaded.geometry].topology, game.material_name(arm)),
        (Topology::Points, Some("gold"))
    );
    assert_eq!((game.read::<Camera>(head), game.material_name(body)), (None, None));
}

#[test]
fn a_rule_component_that_is_not_saved_changes_only_with_what_its_rule_reads() {
    #[derive(Clone, Debug, PartialEq, Deserialize)]
    struct Ammo(u32);
    #[derive(Clone, Debug, PartialEq)]
    struct Reach(f64);
    let crates = |ammo: [u32; 3], x: f64| {
        let mut model = tree(&[("a", None, 1.0), ("b", None, x), ("c", None, 1.0)]);
        for (node, ammo) in model.nodes.iter_mut().zip(ammo) {
            node.extras = Extras::new(Some(&format!(r#"{{"ammo": {ammo}}}"#)), None);
        }
        model
    };
    let (mut game, shelf) = start_with(crates([1, 1, 1], 1.0));
    game.assets.add_extras_component::<Ammo>("ammo");
    game.assets.add_node_rule(|node| Some(Reach(node.local.translation.x)));
    let placement = game.spawn_model("robot.model", 0.0);
    game.rest();
    let nodes = ["a", "b", "c"].map(|name| game.node(placement, name));
    game.edit::<Reach>(nodes[0]).0 = 9.0;
    game.edit::<Ammo>(nodes[1]).0 = 9;
    game.world.remove_one::<Ammo>(nodes[2]).unwrap();

    shelf.save(&game, "robot.model", crates([1, 1, 5], 2.0));
    game.rest();
    assert_eq!(nodes.map(|it| game.read(it)), [Some(Ammo(1)), Some(Ammo(9)), None]);
    assert_eq!(nodes.map(|it| game.read::<Reach>(it).unwrap().0), [9.0, 2.0, 1.0]);
}

#[test]
fn a_swap_keeps_the_changes_to_the_nodes_that_both_models_have() {
    let (mut game, shelf, robot) = with_robot();
    let (arm, head) = (game.node(robot, "arm"), game.node(robot, "head"));
    game.attachment(arm).local_mut().scale.y = 2.0;
    game.edit::<ShadedGeometry>(arm).material = game.part_of_robot(robot, 1);
    game.world.despawn(head).unwrap();
    let nodes = [
        ("body", None, 2.0),
        ("arm", Some(0), 20.0),
        ("head", Some(0), 0.0),
        ("tail", Some(0), 0.0),
    ];
    shelf.save(&game, "wreck.model", tree(&nodes));
    game.world.insert_one(robot, SGMesh::new("wreck.model")).unwrap();
    game.rest();

    assert_eq!(
        (game.names(), game.node(robot, "arm")),
        (["arm", "body", "tail"].map(String::from).into(), arm)
    );
    assert_eq!((game.position(arm)[0], game.attachment(arm).local().scale.y), (22.0, 2.0));
    assert_eq!(game.material_name(arm), Some("gold"), "though its model has gone");
}

#[test]
fn overrides_leave_what_the_game_gave_a_node_through_hiding_reloading_and_saving() {
    let (mut game, shelf, robot) = with_robot();
    let [body, arm, hand] = ["body", "arm", "hand"].map(|it| game.node(robot, it));
    let rust = game.assets.add(material("rust"));
    game.world.insert_one(robot, Overrides::new().with_material("steel", rust)).unwrap();
    game.rest();
    game.edit::<ShadedGeometry>(arm).material = game.part_of_robot(robot, 0);
    game.edit::<Light>(hand).intensity = 3.0;
    game.world.remove_one::<ShadedGeometry>(body).unwrap();
    game.edit::<Overrides>(robot).hidden.push("body".into());
    shelf.save(&game, "robot.model", full_robot());
    game.rest();

    let (next, entities) = game.saved_and_loaded();
    for (mut game, robot) in [(game, robot), (next, entities[0])] {
        assert_eq!((game.count::<ShadedGeometry>(), game.count::<Light>()), (0, 0));
        game.edit::<Overrides>(robot).hidden.clear();
        game.rest();
        let nodes = ["body", "arm", "hand"].map(|it| game.node(robot, it));
        assert_eq!(nodes.map(|it| game.material_name(it)), [None, Some("steel"), Some("rust")]);
        assert_eq!(game.read::<Light>(nodes[2]).unwrap().intensity, 3.0);
    }
}

#[test]
fn an_edit_of_a_placed_scene_alters_only_what_it_altered() {
    let level = |health, nodes| {
        scene_text(&format!(
            r#"{{"name": "a", "model": "robot.model", "components": {{"health": {health}}}, "nodes": [{nodes}]}},
               {{"name": "b", "components": {{"health": {health}, "follows": "$entity:0"}},
                 "references": {{"follows": [{{"entity": 0, "node": ["body", "arm"]}}]}}}}"#
        ))
    };
    let mut game = start();
    let before = r#"{"path": ["body", "arm"], "local": {"scale": [1, 2, 1]}}, {"path": ["body", "head"], "removed": true}"#;
    game.files.insert("level.scene", level(1, before));
    let placed = game.spawn_model("level.scene", 0.0);
    game.rest();
    let (a, b) = (game.node(placed, "a"), game.node(placed, "b"));
    let arm = game.node(a, "arm");
    assert_eq!((game.read(b), game.count::<Camera>()), (Some(Follows(arm)), 0));
    game.edit::<Health>(a).0 = 7;
    game.attachment(arm).local_mut().translation.x = 30.0;

    game.files
        .insert("level.scene", level(2, r#"{"path": ["body", "arm", "hand"], "removed": true}"#));
    game.assets.reload("level.scene");
    game.rest();
    assert_eq!([a, b].map(|it| game.read::<Health>(it).unwrap().0), [7, 2]);
    assert_eq!(*game.attachment(arm).local(), LocalPose::from_xyz(30.0, 0.0, 0.0));
    assert_eq!(
        (game.read(b), game.count::<Camera>(), game.count::<Light>()),
        (Some(Follows(arm)), 1, 0)
    );
}

#[test]
fn a_late_rule_applies_to_later_placements_however_they_are_made() {
    let (mut game, _, early) = with_robot();
    game.assets.add_node_rule(|node| (node.name == "arm").then_some(Health(1)));
    let late = game.spawn_model("robot.model", 0.0);
    let prefab = game.assets.load::<Prefab>("robot.model");
    let direct = game.assets[&prefab].place(&mut game.world, Transform64::IDENTITY);
    game.rest();
    let healths = [early, late, direct].map(|it| game.read(game.node(it, "arm")));
    assert_eq!(healths, [None, Some(Health(1)), Some(Health(1))]);
}

#[test]
fn leaving_a_socket_at_any_point_of_the_frame_keeps_the_new_pose_or_parent() {
    for (stages_before, attaches) in (0..=4).flat_map(|stages| [(stages, false), (stages, true)]) {
        let (mut game, _, robot) = with_robot();
        let ring = game.world.spawn((Socket::new(robot, "hand"),));
        let cart = game.world.spawn((Transform64::from_xyz(0.0, 5.0, 0.0),));
        game.rest();
        for stage in 0..5 {
            if stage == stages_before {
                game.world.remove_one::<Socket>(ring).unwrap();
                match attaches {
                    true => game
                        .attachment(ring)
                        .clone_from(&TransformAttachment::new(cart, LocalPose::IDENTITY)),
                    false => game.move_to(ring, 5.0),
                }
            }
            match stage {
                0 => systems::load(&mut game.world, &mut game.assets),
                1 => systems::place(&mut game.world, &mut game.assets),
                2 => systems::animate(&game.world, &game.assets, 0.0),
                3 => systems::propagate(&game.world),
                _ => systems::extract(&game.world, &game.assets),
            }
        }
        game.rest();
        assert_eq!(game.position(ring), [0.0, 5.0, 0.0], "after {stages_before} stages");
        assert_eq!(game.read::<TransformAttachment>(ring).is_some(), attaches);
    }
}

#[test]
fn an_edit_of_gear_in_its_socket_outlasts_a_reload_and_another_parent_takes_it_out() {
    let (mut game, shelf, robot) = with_robot();
    let ring = game.world.spawn((Socket::new(robot, "hand"),));
    game.rest();
    game.attachment(ring).local_mut().translation.y = 2.0;
    shelf.save(&game, "robot.model", full_robot());
    game.rest();
    assert_eq!(game.position(ring), [111.0, 2.0, 0.0]);
    game.attachment(ring).set_parent(robot);
    game.rest();
    assert_eq!((game.position(ring), game.read::<Socket>(ring)), ([0.0, 2.0, 0.0], None));
}

#[test]
fn gear_and_its_own_gear_are_not_drawn_until_the_carrier_is_placed() {
    let mut game = start();
    let late = game.assets.reserve::<Prefab>();
    let carrier = game.world.spawn((SGMesh::from(late.clone()),));
    let sword = game.world.spawn((SGMesh::new("sword.model"), Socket::new(carrier, "hand")));
    game.world.spawn((Light::new(LightKind::Point), Socket::new(sword, "blade")));
    game.rest();
    assert_eq!((game.count::<ShadedGeometry>(), game.count::<Light>()), (0, 0));
    let model = game.assets.compile(&robot()).unwrap();
    game.assets.set(&late, game.assets[&model].clone());
    game.run(0.0);
    assert_eq!((game.count::<ShadedGeometry>(), game.count::<Light>()), (5, 1));
}

#[test]
fn bounds_follow_an_edit_and_a_swap_of_geometry() {
    let mut game = start();
    let sword = game.spawn_model("sword.model", 0.0);
    game.rest();
    let blade = game.node(sword, "blade");
    let reach = |game: &Game| {
        let instance = game.world.get::<&PrefabInstance>(sword).unwrap();
        [instance.bounds(&game.world), instance.prefab().bounds()].map(|it| it.unwrap().max.x)
    };
    let point = |x| Geometry::new(Topology::Points, vec![[x, 0.0, 0.0]]);
    let own = game.read::<ShadedGeometry>(blade).unwrap().geometry;
    game.assets.edit(own, |geometry| *geometry = point(9.0));
    assert_eq!(reach(&game), [9.5, 9.5]);
    let stub = game.assets.add(point(0.25));
    game.edit::<ShadedGeometry>(blade).geometry = stub.id();
    assert_eq!(reach(&game), [0.75, 9.5]);
    game.assets.set(&stub, point(2.0));
    game.assets.take_uploads(usize::MAX);
    assert!(game.assets.drop_cpu_copy(&stub));
    assert_eq!(reach(&game), [2.5, 9.5]);
}

#[test]
fn a_shaded_geometry_has_a_row_only_while_its_assets_are_loaded() {
    let (mut game, _, robot) = with_robot();
    let sword = game.spawn_model("sword.model", 0.0);
    game.rest();
    let (arm, blade) = (game.node(robot, "arm"), game.node(sword, "blade"));
    let copied = game.read::<ShadedGeometry>(blade).unwrap();
    let debris = game.world.spawn((copied, Transform64::IDENTITY));
    *game.edit(arm) = copied;
    let drawn = |game: &mut Game| {
        game.run(0.0);
        let tables = render::tables(&mut game.world, &game.assets);
        [debris, arm].map(|it| (0..tables.meshes.len()).any(|row| tables.entity(row) == Some(it)))
    };
    assert_eq!(drawn(&mut game), [true; 2]);
    game.world.despawn(sword).unwrap();
    assert_eq!(drawn(&mut game), [false; 2]);

    let (geometry, material) = (game.assets.reserve(), game.part_of_robot(robot, 0));
    *game.edit(arm) = ShadedGeometry { geometry: geometry.id(), material };
    assert_eq!(drawn(&mut game), [false; 2]);
    game.assets.set(&geometry, triangle());
    assert_eq!(drawn(&mut game), [false, true]);
}
