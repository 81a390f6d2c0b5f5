//! Colliders that are made from meshes.

use super::*;

/// The points `(±1, 4, 0)`, `(0, 4, ±1)`, `(0, 1, 0)` and `(0, 7, 0)`, as triangles.
fn spindle() -> Geometry {
    let points = [[1, 4, 0], [0, 4, 1], [-1, 4, 0], [0, 4, -1], [0, 1, 0], [0, 7, 0], [9, 9, 9]];
    let positions = points.map(|point| point.map(|it: i8| f32::from(it))).to_vec();
    Geometry::new(Topology::Triangles, positions).with_indices(vec![0, 1, 4, 2, 3, 5])
}

#[test]
fn each_fit_holds_the_triangles_and_no_unused_vertex() {
    let fitted =
        |fit| Collider::fitted(fit, [&spindle()]).map(|it| (it.shape, it.offset.translation));
    let center = dvec3(0.0, 4.0, 0.0);
    for (fit, shape) in [
        (ColliderFit::Box, ColliderShape::Box { half_extents: vec3(1.0, 3.0, 1.0) }),
        (ColliderFit::Sphere, ColliderShape::Sphere { radius: 3.0 }),
        (ColliderFit::Capsule, ColliderShape::Capsule { radius: 1.0, half_height: 2.0 }),
        (ColliderFit::Cylinder, ColliderShape::Cylinder { radius: 1.0, half_height: 3.0 }),
    ] {
        assert_eq!(fitted(fit), Some((shape, center)));
    }
    assert!(
        matches!(fitted(ColliderFit::ConvexHull), Some((ColliderShape::ConvexHull(points), _)) if points.len() == 6)
    );
    assert_eq!(mesh_of(&fitted(ColliderFit::TriangleMesh).unwrap().0).triangles.len(), 2);
    let points = Geometry::new(Topology::Points, vec![[0.0; 3]; 3]);
    assert_eq!(Collider::fitted(ColliderFit::Box, [&points]), None);
}

fn level() -> SceneBundle {
    let names = ["floor", "wall", "grass_01", "zone_a_end", "zone_end", "own"];
    let mut model = tree(&names.map(|name| (name, None, 0.0)));
    model.nodes[5].colliders.push(sphere(1.0));
    model
}

fn settings() -> ModelSettings {
    let zones =
        ColliderRule::new("zone*_*_end", ColliderFit::Box).with_trigger(true).with_layers(2, 4);
    ModelSettings::default()
        .with_collider_rule(ColliderRule::new("grass*", ColliderFit::Nothing))
        .with_collider_rule(zones.without_mesh())
        .with_collider_rule(ColliderRule::new("*", ColliderFit::TriangleMesh))
}

fn check_level(game: &Game, level: Entity) {
    let of = |name| colliders_of(game, game.node(level, name));
    assert_eq!(
        [of("floor"), of("zone_end"), of("grass_01"), of("own")],
        [vec![wall(1.0)], vec![wall(1.0)], vec![], vec![sphere(1.0)]]
    );
    let zone = Collider::new(ColliderShape::Box { half_extents: vec3(0.5, 0.5, 0.0) });
    let zone =
        zone.with_offset(LocalPose::from_xyz(0.5, 0.5, 0.0)).with_trigger(true).with_layers(2, 4);
    assert_eq!(of("zone_a_end"), [zone]);
    assert!(!game.world.satisfies::<&ShadedGeometry>(game.node(level, "zone_a_end")));
}

/// The floor of one placement and the wall of another have one geometry, and so one shape.
fn check_shared(game: &Game, [first, second]: [Entity; 2]) {
    let [floor, wall] =
        [game.node(first, "floor"), game.node(second, "wall")].map(|node| colliders_of(game, node));
    assert!(Arc::ptr_eq(mesh_of(&floor[0].shape), mesh_of(&wall[0].shape)));
}

#[test]
fn the_first_rule_that_matches_gives_shapes_that_outlast_the_cpu_copy() {
    let (mut game, _) = Game::with_models([("level.model", level())]);
    let mesh = SGMesh::new("level.model").with_settings(&settings());
    let first = game.world.spawn((mesh.clone(),));
    game.settle();
    let geometry = game.world.get::<&ShadedGeometry>(game.node(first, "floor")).unwrap().geometry;
    game.assets.take_uploads(usize::MAX);
    assert!(game.assets.drop_cpu_copy(geometry));
    // A later rule has the model compiled again.
    game.assets.add_node_rule(|_| Some(7_u32));
    let second = game.world.spawn((mesh,));
    game.settle();
    assert!(game.assets[geometry].positions().is_empty());
    check_level(&game, first);
    check_level(&game, second);
    check_shared(&game, [first, second]);
}

#[test]
fn rules_apply_to_a_bundle_in_code_but_not_to_its_skinned_meshes() {
    let (mut game, mut model) = (Game::new(), level());
    model.add_colliders(&settings().colliders).unwrap();
    let model = game.assets.compile(&model).unwrap();
    let level = game.assets[&model].place(&mut game.world, Transform64::IDENTITY);
    check_level(&game, level);

    let mut figure = skinned();
    figure.add_colliders(&[ColliderRule::default()]).unwrap();
    assert!(figure.nodes.iter().all(|node| node.colliders.is_empty()));
}

#[cfg(feature = "ship")]
#[test]
fn a_pack_carries_the_shapes_of_a_sidecars_rules_and_takes_rules_if_it_has_none() {
    use hecs_assets::{ship::*, source::*};

    let folder = tempfile::tempdir().unwrap();
    let (assets, pack) = (folder.path().join("assets"), folder.path().join("game.pack"));
    std::fs::create_dir(&assets).unwrap();
    for file in ["ruled.model", "plain.model"] {
        save(assets.join(file), &level()).unwrap();
    }
    let rules = r#"[{"nodes": "grass*", "fit": "Nothing"},
        {"nodes": "zone*_*_end", "fit": "Box", "trigger": true, "layers": 2, "mask": 4, "keep_mesh": false}, {}]"#;
    let sidecar = format!(
        r#"{{"format": "hecs-assets/sidecar", "version": 1, "settings": {{"model": {{"colliders": {rules}}}}}}}"#
    );
    std::fs::write(assets.join("ruled.model.hecs"), sidecar).unwrap();
    let loose = Assets::builder().source("", FolderSource::new(&assets)).workers(0).build();
    Processor::new(loose).pack(&pack, &PackOptions::default(), |_| {}).unwrap();

    let assets = Assets::builder().source("", Pack::open(&pack).unwrap()).workers(0).build();
    let mut game = Game { assets, ..Game::new() };
    let ruled = game.world.spawn((SGMesh::new("ruled.model"),));
    let plain = game.world.spawn((SGMesh::new("plain.model").with_settings(&settings()),));
    game.settle();
    check_level(&game, ruled);
    check_level(&game, plain);
}
