//! Placements with no node entities, against ordinary ones.

use std::sync::Arc;

use hecs_assets::{hecs::Entity, scene::*, *};

use crate::support::{Game, models::*};

/// [`skinned`], with a mirrored `face` on its bone whose weight `slide` drives too.
fn figure(height: f64) -> SceneBundle {
    let mut model = skinned();
    let mut face = triangle();
    face.morph_targets =
        vec![MorphTarget::new("", vec![Attribute::new(Semantic::Position, vec![[1.0; 3]; 3])])];
    let mesh = model.add_mesh(face, None);
    let pose = LocalPose::from_trs([0.0, height, 0.0], glam::DQuat::IDENTITY, [-1.0, 1.0, 1.0]);
    let face = model.add_node(Node::new("face", Some(0), pose).with_mesh(mesh));
    let smile = Channel::new(
        face,
        "face",
        Property::Weights,
        Interpolation::Linear,
        [0.0, 1.0],
        [0.0, 1.0],
    );
    Arc::make_mut(&mut model.clips[0]).channels.push(smile);
    model
}

fn start() -> (Game, Shelf) {
    Game::with_models([
        ("figure.model", figure(2.0)),
        ("sword.model", tree(&[("blade", None, 0.5)])),
    ])
}

/// A figure at a height of 8 that slides, with a sword in its face.
fn cast(game: &mut Game, flat: bool) -> Entity {
    let figure = game.spawn_model("figure.model", 8.0);
    let sword = game.world.spawn((SGMesh::new("sword.model"), Socket::new(figure, "face")));
    game.world.insert_one(figure, Animator::playing("slide")).unwrap();
    for entity in [figure, sword].into_iter().filter(|_| flat) {
        game.world.insert_one(entity, Flat).unwrap();
    }
    figure
}

/// Lets loads end and `seconds` pass, and says what is drawn.
fn picture(game: &mut Game, seconds: f32) -> Vec<String> {
    (0..4).for_each(|_| systems::update_by(&mut game.world, &mut game.assets, 0.0));
    systems::update_by(&mut game.world, &mut game.assets, seconds);
    let name = |index| {
        game.assets.iter::<Material>().find(|it| it.0.index() == index).unwrap().1.name.clone()
    };
    let tables = render::tables(&mut game.world, &game.assets);
    let rows = tables.meshes.iter().filter(|mesh| mesh.is_seen()).map(|mesh| {
        // Adding 0 turns -0 into 0.
        let numbers = |row: &render::MatrixRow| row.0.map(|row| row.map(|number| number + 0.0));
        let joints = &tables.joints[mesh.first_joint as usize..][..mesh.joint_count as usize];
        let weights = &tables.weights[mesh.first_weight as usize..][..mesh.weight_count as usize];
        let pose = numbers(&tables.transforms[mesh.transform as usize]);
        let joints = Vec::from_iter(joints.iter().map(numbers));
        format!("{pose:?} {} {:?} {joints:?} {weights:?}", mesh.is_mirrored(), name(mesh.material))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

#[test]
fn a_flat_placement_is_drawn_as_an_ordinary_one_whatever_happens_to_it() {
    type Step = fn(&mut Game, &Shelf, Entity);
    let steps: [(Step, usize); 9] = [
        (|_, _, _| {}, 3),
        (|game, _, figure| game.move_to(figure, 3.0), 3),
        (|game, _, _| render::set_origin(&mut game.world, [0.0, 1.0, 0.0]), 3),
        (
            |game, _, figure| {
                let mut gold = Material::default();
                gold.name = "gold".into();
                let overrides = Overrides::new().with_node_material("face", game.assets.add(gold));
                game.world.insert_one(figure, overrides.with_hidden("skin")).unwrap();
            },
            2,
        ),
        (|game, shelf, _| shelf.save(game, "figure.model", figure(4.0)), 2),
        (|game, _, figure| drop(game.world.remove_one::<Overrides>(figure)), 3),
        (|game, _, figure| game.world.get::<&mut Animator>(figure).unwrap().stop_all(), 3),
        (|game, _, figure| game.world.insert_one(figure, SGMesh::new("sword.model")).unwrap(), 2),
        (|game, _, figure| game.world.despawn(figure).unwrap(), 1),
    ];
    let [mut flat, mut ordinary] = [true, false].map(|flat| {
        let (mut game, shelf) = start();
        let figure = cast(&mut game, flat);
        (game, shelf, figure)
    });
    for (index, (step, rows)) in steps.into_iter().enumerate() {
        let [got, expected] = [&mut flat, &mut ordinary].map(|(game, shelf, figure)| {
            step(game, shelf, *figure);
            picture(game, 0.125)
        });
        assert_eq!((got.len(), &got), (rows, &expected), "step {index}");
        assert_eq!(flat.0.count::<Name>(), 0);
    }
}

#[test]
fn a_flat_placement_becomes_an_ordinary_one_and_back_with_no_jump() {
    let (mut game, _) = start();
    let figure = cast(&mut game, true);
    let before = picture(&mut game, 0.5);
    let instance = game.world.get::<&FlatInstance>(figure).unwrap();
    assert_eq!(instance.pose_of("face").unwrap().translation.to_array(), [0.5, 2.0, 0.0]);
    assert_eq!(instance.bounds(&Transform64::IDENTITY).unwrap().max.y, 4.0);
    drop(instance);

    game.world.remove_one::<Flat>(figure).unwrap();
    systems::update_by(&mut game.world, &mut game.assets, 0.0);
    assert_eq!(game.position(game.node(figure, "face")), [0.5, 10.0, 0.0]);
    assert_eq!((picture(&mut game, 0.0), game.count::<FlatInstance>()), (before.clone(), 1));
    game.world.insert_one(figure, Flat).unwrap();
    assert_eq!((picture(&mut game, 0.0), game.count::<Name>()), (before, 0));
}

#[test]
fn flat_placements_are_saved_and_free_their_models() {
    let (mut game, mut next) = (start().0, start().0);
    cast(&mut game, true);
    picture(&mut game, 0.25);
    let bytes = SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap();
    let entities = SavedScene::from_bytes(bytes).unwrap().spawn(&mut next.world, &next.assets);
    assert_eq!(picture(&mut next, 0.25), picture(&mut game, 0.25));
    assert_eq!(next.count::<FlatInstance>(), 2);

    next.world.despawn(entities[0]).unwrap();
    next.world.remove_one::<SGMesh>(entities[1]).unwrap();
    assert_eq!((picture(&mut next, 0.0).len(), next.assets.len()), (0, 0));
}

#[test]
fn a_model_that_nests_another_gets_its_nodes_all_the_same() {
    let (mut game, shelf) = start();
    let mut rack = tree(&[("hook", None, 1.0)]);
    rack.nodes[0].model = Some("sword.model".into());
    shelf.save(&game, "rack.model", rack);
    game.world.spawn((SGMesh::new("rack.model"), Flat));
    assert_eq!(
        (picture(&mut game, 0.0).len(), game.names()),
        (2, vec!["blade".into(), "hook".into()])
    );
}

#[test]
fn a_preloader_sees_a_flat_placement_arrive() {
    let (mut game, _) = start();
    let sword = game.world.spawn((SGMesh::new("sword.model"), Flat));
    let screen =
        game.world.spawn((Preloader::new().with_placement(PreloadLevel::Critical, sword),));
    picture(&mut game, 0.0);
    assert!(game.world.get::<&Preloader>(screen).unwrap().report().unwrap().succeeded());
}

/// A new game that has loaded a save of this one.
fn saved_and_loaded(game: &Game) -> Game {
    let bytes = SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap();
    let (mut next, _) = start();
    SavedScene::from_bytes(bytes).unwrap().spawn(&mut next.world, &next.assets);
    next
}

#[test]
fn a_placement_whose_nodes_were_changed_keeps_them() {
    let changes: [fn(&mut Game, Entity); 3] = [
        |game, node| game.world.despawn(node).unwrap(),
        |game, node| game.world.insert_one(node, Visibility::Hidden).unwrap(),
        |game, node| {
            let mut attachment = game.world.get::<&mut TransformAttachment>(node).unwrap();
            attachment.local_mut().translation.z = 3.0;
        },
    ];
    for change in changes {
        let (mut game, _) = start();
        let figure = game.spawn_model("figure.model", 8.0);
        let untouched = picture(&mut game, 0.0);
        let face = game.node(figure, "face");
        change(&mut game, face);
        game.world.insert_one(figure, Flat).unwrap();
        let changed = picture(&mut game, 0.0);
        assert_eq!(game.count::<FlatInstance>(), 0);
        let mut next = saved_and_loaded(&game);
        assert_eq!((picture(&mut next, 0.0), next.count::<FlatInstance>()), (changed, 0));

        // Placing the model anew drops the changes.
        let mesh = game.world.remove_one::<SGMesh>(figure).unwrap();
        game.update();
        game.world.insert_one(figure, mesh).unwrap();
        assert_eq!((picture(&mut game, 0.0), game.count::<FlatInstance>()), (untouched, 1));
    }
}

#[test]
fn without_its_animator_it_keeps_its_pose_through_a_save_a_reload_and_getting_its_nodes() {
    type Step = fn(Game, &Shelf, Entity) -> Game;
    let steps: [Step; 4] = [
        |game, _, _| game,
        |game, _, _| saved_and_loaded(&game),
        |game, shelf, _| {
            shelf.save(&game, "figure.model", figure(2.0));
            game
        },
        |mut game, _, figure| game.world.remove_one::<Flat>(figure).map(|_| game).unwrap(),
    ];
    for (index, step) in steps.into_iter().enumerate() {
        let (mut game, shelf) = start();
        let figure = cast(&mut game, true);
        let posed = picture(&mut game, 0.5);
        game.world.remove_one::<Animator>(figure).unwrap();
        game.update();
        assert_eq!(game.count::<Name>(), 0);
        assert_eq!(picture(&mut step(game, &shelf, figure), 0.25), posed, "step {index}");
    }
}

#[test]
fn its_lights_and_the_components_from_rules_are_listed_with_their_poses() {
    #[derive(Clone)]
    struct Eyes(u32);

    let mut model = figure(2.0);
    model.nodes.last_mut().unwrap().light = Some(Light::new(LightKind::Point));
    let (mut game, _) = Game::with_models([("figure.model", model), ("sword.model", figure(1.0))]);
    game.assets.add_node_rule(|node| (node.name == "face").then_some(Eyes(2)));
    let figure = cast(&mut game, true);
    picture(&mut game, 0.5);
    let flat = game.world.get::<&FlatInstance>(figure).unwrap();
    let lights = flat.components::<Light>().map(|(_, pose, _)| pose.translation.to_array());
    assert_eq!(Vec::from_iter(lights), [[0.5, 2.0, 0.0]]);
    assert_eq!(Vec::from_iter(flat.components::<Eyes>().map(|it| it.2.0)), [2]);
}
