//! After random play, a saved and loaded world equals the original, and goes on as that does.

use std::sync::LazyLock;

use hecs_assets::{ship::*, source::*};
use proptest::{collection::vec, prelude::*, test_runner::*};

use super::{snapshot::Tag, *};

const MODELS: [&str; 4] = ["robot.model", "sword.model", "cart.model", "level.scene"];
const NODES: [&str; 6] = ["body", "arm", "hand", "head", "blade", "seat"];

/// Each export moves a node, and adds, drops or changes something.
fn robot_file(export: usize) -> Vec<u8> {
    let mut model = full_robot();
    model.nodes[export % 4].local.translation.z = export as f64;
    match export % 4 {
        1 => drop(model.add_node(Node::new("tail", Some(1), LocalPose::IDENTITY).with_mesh(0))),
        2 => model.nodes[2].extras = Extras::new(Some(r#"{"health": 20}"#), None),
        3 => model.nodes[2].name = "claw".into(),
        _ => {}
    }
    encode(&model, &ProcessSettings::default()).unwrap()
}

fn level_file(edit: usize) -> String {
    let node = [
        r#"{"path": ["body", "arm"], "local": {"scale": [1, 2, 1]}, "components": {"health": 2}}"#,
        r#"{"path": ["body", "head"], "removed": true}"#,
        r#"{"path": ["body", "head"], "parent": {"entity": 2}, "light": {"kind": "Point", "color": [1, 0, 0], "intensity": 2, "range": null}}"#,
    ][edit % 3];
    scene_text(&format!(
        r#"{{"name": "body", "model": "robot.model", "components": {{"health": {edit}}}, "nodes": [{node}]}},
           {{"name": "blade", "model": "sword.model", "parent": {{"entity": 0}}, "socket": "arm"}},
           {{"name": "seat", "pose": {{"translation": [0, {edit}, 0]}}}}"#
    ))
}

/// A pack of the game, and the same with a patch.
static RELEASES: LazyLock<[Pack; 2]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let pack = |release: usize, patch_of: Option<Pack>| {
        let stored = |model| encode(&model, &ProcessSettings::default()).unwrap();
        let files = MemorySource::new()
            .with("robot.model", robot_file(release))
            .with("level.scene", level_file(release))
            .with("sword.model", stored(sword()))
            .with("cart.model", stored(cart()))
            .with("gaits.animgraph", GAITS);
        let (mut options, path) = (PackOptions::default(), folder.path().join(release.to_string()));
        options.patch_of = patch_of;
        let assets = Assets::builder().source("", files).workers(0).build();
        Processor::new(assets).pack(&path, &options, |_| {}).unwrap();
        std::fs::read(path).unwrap()
    };
    let base = Pack::from_bytes(pack(0, None)).unwrap();
    let patch = Patch::from_bytes(pack(1, Some(base.clone()))).unwrap();
    [base.clone(), base.with_patch(&patch).unwrap()]
});

/// A game over a release, with `files` laid over that.
fn launch(release: usize, files: &MemorySource) -> Game {
    let builder = Assets::builder().source("", RELEASES[release].clone());
    let assets = builder.source("", files.clone()).workers(0).build();
    register(&assets);
    assets.add_saved_component::<Tag>("tag");
    Game { world: hecs::World::new(), assets, files: files.clone() }
}

struct Player {
    game: Game,
    release: usize,
    paints: [Handle<Material>; 2],
    spawned: usize,
}

/// What to do, to which entity, with which other, and how.
type Move = (u8, usize, usize, usize);

impl Player {
    fn spawn(&mut self, how: usize) {
        let Game { world, assets, .. } = &mut self.game;
        let pose = Transform64::from_xyz(0.0, self.spawned as f64, 0.0);
        let entity = match how % 8 {
            4 => world.spawn((pose,)),
            5 => world.spawn((pose, Light::new(LightKind::Directional))),
            6 => world.spawn((pose, SGMesh::from(assets.compile(&full_robot()).unwrap()))),
            7 => {
                let model = assets.compile(&cart()).unwrap();
                assets[&model].place(world, pose)
            }
            model => world.spawn((pose, SGMesh::new(MODELS[model]))),
        };
        world.insert_one(entity, Tag(self.spawned)).unwrap();
        self.spawned += 1;
    }

    fn play(&mut self, (what, first, second, how): Move) {
        let all = self.game.everything();
        if what == 0 || all.is_empty() {
            return self.spawn(how);
        }
        let [entity, other] = [first, second].map(|pick| all[pick % all.len()].1);
        let placements = all
            .iter()
            .map(|it| it.1)
            .filter(|&it| self.game.world.satisfies::<&PrefabInstance>(it));
        let placements: Vec<_> = placements.collect();
        let placement = *placements.get(second % placements.len().max(1)).unwrap_or(&other);
        match what {
            1..=6 => self.rearrange(what, entity, other, placement, how),
            7..=13 => self.change(what, entity, other, placement, how),
            14 | 15 => self.animate(placement, how),
            16 => self.update_files(how),
            17 => self.game.rest(),
            _ => self.game.run(0.125 * (how % 4) as f32),
        }
    }

    fn rearrange(
        &mut self,
        what: u8,
        entity: Entity,
        other: Entity,
        placement: Entity,
        how: usize,
    ) {
        let world = &mut self.game.world;
        let offset = LocalPose::from_xyz(0.0, 0.0, (how % 3) as f64);
        match (what, world.query_one_mut::<&mut TransformAttachment>(entity)) {
            (1, Ok(attachment)) if how.is_multiple_of(2) => {
                attachment.local_mut().translation.y += 1.0
            }
            (1, Ok(attachment)) => attachment.local_mut().scale.z = 2.0,
            (2, Ok(attachment)) => attachment.set_parent(other),
            (1 | 2, Err(_)) => {
                world.insert_one(entity, TransformAttachment::new(other, offset)).unwrap()
            }
            (3, _) => world.despawn(entity).unwrap(),
            (4, _) => {
                drop(world.remove_one::<TransformAttachment>(entity));
                drop(world.remove_one::<Socket>(entity));
                self.game.move_to(entity, (how % 9) as f64);
            }
            (5, _) => world
                .insert_one(entity, Socket::new(placement, NODES[how % 6]).with_local(offset))
                .unwrap(),
            _ => drop(world.remove_one::<Socket>(entity)),
        }
    }

    fn change(&mut self, what: u8, entity: Entity, other: Entity, placement: Entity, how: usize) {
        let (world, paint) = (&mut self.game.world, self.paints[how % 2].clone());
        match (what, how / 2 % 4) {
            (7, 0) => drop(world.remove_one::<Overrides>(placement)),
            (7, 1) => {
                world.insert_one(placement, Overrides::new().with_material("steel", paint)).unwrap()
            }
            (7, 2) => world
                .insert_one(placement, Overrides::new().with_node_material("arm", paint))
                .unwrap(),
            (7, _) => world
                .insert_one(placement, Overrides::new().with_hidden(NODES[how / 8 % 6]))
                .unwrap(),
            (8, 0) => drop(world.remove_one::<ShadedGeometry>(entity)),
            (8, _) => drop(
                world
                    .query_one_mut::<&mut ShadedGeometry>(entity)
                    .map(|it| it.material = paint.id()),
            ),
            (9, 0) => drop(world.remove_one::<Light>(entity)),
            (9, 1) => drop(world.remove_one::<Camera>(entity)),
            (9, _) => drop(world.query_one_mut::<&mut Light>(entity).map(|it| it.intensity += 1.0)),
            (10, _) => {
                drop(world.query_one_mut::<&mut MorphWeights>(entity).map(|it| it[how % 2] = 0.5))
            }
            (11, 0) => drop(world.remove_one::<Health>(entity)),
            (11, _) => world.insert_one(entity, Health(how as u32 % 30)).unwrap(),
            (12, _) => world.insert_one(entity, Follows(other)).unwrap(),
            (_, 0) => drop(world.remove_one::<SGMesh>(placement)),
            (_, 1) => world.insert_one(entity, SGMesh::new(MODELS[how / 8 % 2])).unwrap(),
            _ => world.insert_one(placement, SGMesh::new(MODELS[how / 8 % 2])).unwrap(),
        }
    }

    fn animate(&mut self, placement: Entity, how: usize) {
        let Game { world, assets, .. } = &mut self.game;
        let clip = ["wave", "nod"][how % 2];
        match (how / 2 % 6, world.query_one_mut::<&mut Animator>(placement)) {
            (0, _) => world
                .insert_one(placement, Animator::following(assets.load("gaits.animgraph")))
                .unwrap(),
            (_, Err(_)) => world.insert_one(placement, Animator::playing(clip)).unwrap(),
            (1, Ok(animator)) => animator.cross_fade(Playback::new(clip).once(), 0.5),
            (2, Ok(animator)) => {
                animator.blend(Playback::new(clip).with_weight(0.5).with_speed(-1.0))
            }
            (3, Ok(animator)) => {
                animator.set("speed", 0.5);
                animator.trigger("jump");
            }
            (4, Ok(animator)) => animator.stop_all(),
            _ => drop(world.remove_one::<Animator>(placement)),
        }
    }

    fn update_files(&mut self, how: usize) {
        let Game { assets, files, .. } = &mut self.game;
        match how % 3 {
            0 => files.insert("robot.model", robot_file(how / 3 % 8)),
            1 => files.insert("level.scene", level_file(how / 3 % 8)),
            _ => {
                self.release = 1;
                assets.mount("", RELEASES[1].clone());
                assets.mount("", files.clone());
            }
        }
        MODELS.iter().for_each(|file| assets.reload(*file));
        self.game.rest();
    }
}

fn check(moves: Vec<Move>) -> Result<(), TestCaseError> {
    let mut game = launch(0, &MemorySource::new());
    let paints =
        [game.assets.add(material("paint")), game.assets.load("robot.model#Material/gold")];
    let mut player = Player { game, release: 0, paints, spawned: 0 };
    for how in [0, 3] {
        player.spawn(how);
    }
    player.game.rest();
    moves.into_iter().for_each(|each| player.play(each));
    player.game.rest();
    player.game.rest();

    let (bytes, mut original) = (player.game.save_bytes(), player.game);
    let mut loaded = launch(player.release, &original.files);
    loaded.load_save(bytes.clone());
    loaded.rest();
    for frame in 0..4 {
        if frame == 3 {
            original.files.insert("robot.model", robot_file(6));
            for game in [&mut original, &mut loaded] {
                game.assets.reload("robot.model");
                game.rest();
            }
        }
        for (expected, got) in original.snapshot().iter().zip(loaded.snapshot()) {
            let save = String::from_utf8_lossy(&bytes);
            prop_assert!(*expected == got, "frame {frame}:\n{expected}\n{got}\n{save}");
        }
        original.run(0.375);
        loaded.run(0.375);
    }
    Ok(())
}

#[test]
fn a_saved_and_loaded_world_equals_the_original_and_goes_on_alike() {
    let cases = std::env::var("PROPTEST_CASES").map_or(150, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    };
    let moves = vec((0..21_u8, 0..64_usize, 0..64_usize, 0..96_usize), 0..40);
    if let Err(failure) = TestRunner::new(config).run(&moves, check) {
        panic!("{failure}");
    }
}
