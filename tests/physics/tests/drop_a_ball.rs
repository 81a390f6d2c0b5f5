//! Balls fall on placed levels, and come to rest where the colliders are.

use std::sync::Arc;

use hecs_assets::{glam::*, hecs::Entity, scene::*, source::MemorySource, *};
use physics::Bridge;
use rapier3d::prelude::{self as rapier, PhysicsWorld, RigidBodyHandle};

const RADIUS: f32 = 0.25;

struct Game {
    world: hecs::World,
    assets: Assets,
    files: MemorySource,
    bridge: Bridge,
    physics: PhysicsWorld,
}

impl Game {
    fn new() -> Self {
        let files = MemorySource::new();
        let assets = Assets::builder().source("", files.clone()).workers(0).build();
        let (world, bridge) = Default::default();
        Self { world, assets, files, bridge, physics: PhysicsWorld::new() }
    }

    fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            systems::update_by(&mut self.world, &mut self.assets, 1.0 / 60.0);
            self.bridge.sync(&self.world, &mut self.physics);
            self.physics.step();
        }
    }

    /// It falls straight down, so that it stays on a slope or on another ball.
    fn drop_ball(&mut self, x: f32, y: f32, z: f32) -> RigidBodyHandle {
        let body = rapier::RigidBodyBuilder::dynamic().translation([x, y, z].into());
        let body = body.enabled_translations(false, true, false).lock_rotations();
        let first_layer = rapier::InteractionGroups::all().with_memberships(rapier::Group::GROUP_1);
        self.physics
            .insert(body, rapier::ColliderBuilder::ball(RADIUS).collision_groups(first_layer))
            .0
    }

    #[track_caller]
    fn assert_rests_at(&self, ball: RigidBodyHandle, surface: f32) {
        let found = self.physics.bodies[ball].translation().y - RADIUS;
        assert!((found - surface).abs() < 0.02, "the ball is at {found}, not at {surface}");
    }
}

/// A square `floor` of 2 by 2 metres at this height, and a second one, `lid`, a metre above it.
fn level_file(height: f32) -> String {
    let corners = "AACAvwAAAAAAAIC/AACAvwAAAAAAAIA/AACAPwAAAAAAAIC/AACAPwAAAAAAAIA/";
    format!(
        r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}],
        "nodes": [
            {{"name": "floor", "mesh": 0, "translation": [0, {height}, 0], "children": [1]}},
            {{"name": "lid", "mesh": 0, "translation": [0, 1, 0]}}],
        "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}, "mode": 5}}]}}],
        "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"}}],
        "bufferViews": [{{"buffer": 0, "byteLength": 48}}],
        "buffers": [{{"byteLength": 48, "uri": "data:application/octet-stream;base64,{corners}"}}]}}"#
    )
}

/// The level at 5 times its width and half its height, and a ball that has landed near its edge.
fn ball_on_level(game: &mut Game) -> (Entity, RigidBodyHandle) {
    game.files.insert("level.gltf", level_file(2.0));
    let settings = ModelSettings::default().with_collider_rule(ColliderRule::default());
    let pose = Transform64::from_trs([100.0, 1.0, 0.0], DQuat::IDENTITY, [-5.0, 0.5, 5.0]);
    let level = game.world.spawn((SGMesh::new("level.gltf").with_settings(&settings), pose));
    let ball = game.drop_ball(104.0, 4.0, 3.0);
    game.run(90);
    game.assert_rests_at(ball, 2.5);
    (level, ball)
}

#[test]
fn a_ball_rests_on_a_level_and_falls_as_its_parts_go() {
    let mut game = Game::new();
    let (level, ball) = ball_on_level(&mut game);
    game.world.insert_one(level, Overrides::new().with_hidden("lid")).unwrap();
    game.run(30);
    game.assert_rests_at(ball, 2.5);

    let lid = game.world.get::<&PrefabInstance>(level).unwrap().entity_of("lid").unwrap();
    hierarchy::despawn(&mut game.world, lid);
    game.run(60);
    game.assert_rests_at(ball, 2.0);

    game.files.insert("level.gltf", level_file(0.0));
    game.assets.reload("level.gltf");
    game.run(120);
    game.assert_rests_at(ball, 1.0);

    game.world.despawn(level).unwrap();
    game.run(60);
    assert_eq!(game.physics.colliders.len(), 1);
    assert!(game.physics.bodies[ball].translation().y < -2.0);
}

#[test]
fn a_flat_level_that_rises_lifts_the_ball() {
    let mut game = Game::new();
    let (level, ball) = ball_on_level(&mut game);
    game.world.insert_one(level, Flat).unwrap();
    for _ in 0..100 {
        game.world.get::<&mut Transform64>(level).unwrap().translation.y += 0.01;
        game.run(1);
    }
    game.run(60);
    game.assert_rests_at(ball, 3.5);
}

#[test]
fn each_kind_of_shape_stops_a_ball_at_its_scaled_top() {
    let (radius, half_height) = (0.5, 0.25);
    let plateau = vec![0.0, 0.5, 0.5, 0.0, 0.0, 0.5, 0.5, 0.0];
    let spike = [[-1.0, 0.0, -1.0], [1.0, 0.0, -1.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]];
    let solid = Collider::new;
    let cube = solid(ColliderShape::Box { half_extents: Vec3::splat(0.5) });
    let field = HeightField::new(4, 2, plateau, vec2(3.0, 1.0));
    // With the height of each before the level's scale. The last three let the ball fall to the ground.
    let mut disabled = cube.clone();
    disabled.enabled = false;
    let shapes = [
        (cube.clone(), 0.5),
        (solid(ColliderShape::Sphere { radius }), 0.5),
        (solid(ColliderShape::Capsule { radius, half_height }), 0.75),
        (solid(ColliderShape::Cylinder { radius, half_height }), 0.25),
        (solid(ColliderShape::ConvexHull(spike.into())), 1.0),
        (solid(ColliderShape::HeightField(Arc::new(field))), 0.5),
        (cube.clone().with_trigger(true), 0.0),
        (cube.with_layers(1, 2), 0.0),
        (disabled, 0.0),
    ];
    let mut level = SceneBundle::default();
    let ground = level.add_node(Node::new("ground", None, LocalPose::IDENTITY));
    level.nodes[ground].colliders.push(solid(ColliderShape::HalfSpace));
    for (index, (collider, _)) in shapes.iter().enumerate() {
        let node =
            level.add_node(Node::new("", None, LocalPose::from_xyz(4.0 * index as f64, 0.0, 0.0)));
        level.nodes[node].colliders.push(collider.clone());
    }
    for scale in [[2.0, 2.0, 2.0], [2.0, 3.0, 1.0]] {
        let mut game = Game::new();
        let model = game.assets.compile(&level).unwrap();
        game.world
            .spawn((SGMesh::from(model), Transform64::from_trs([0.0; 3], DQuat::IDENTITY, scale)));
        let balls =
            Vec::from_iter((0..shapes.len()).map(|at| game.drop_ball(8.0 * at as f32, 3.5, 0.0)));
        game.run(120);
        for (ball, (_, top)) in balls.into_iter().zip(&shapes) {
            game.assert_rests_at(ball, top * scale[1] as f32);
        }
    }
}

#[test]
fn the_manual_shows_this_bridge() {
    let shown = format!("```rust,ignore\n{}```", include_str!("../src/lib.rs"));
    let page = include_str!("../../../docs/colliders.md");
    assert!(page.contains(&shown), "copy tests/physics/src/lib.rs into docs/colliders.md");
}
