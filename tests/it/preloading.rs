//! Batches: their order, progress and reports.

use hecs_assets::{PreloadLevel::*, hecs::Entity, *};

use crate::support::{Game, models::robot, notes::Note};

fn batch(game: &Game, entity: Entity) -> hecs::Ref<'_, Preloader> {
    game.world.get::<&Preloader>(entity).unwrap()
}

fn awaited(batch: &Preloader) -> Vec<String> {
    let name = |awaited| match awaited {
        Awaited::Load(path) => path.to_string(),
        other => format!("{other:?}"),
    };
    batch.waiting_for().map(name).collect()
}

#[test]
fn levels_load_in_order_each_with_its_dependencies() {
    let names = ["optional.txt", "normal.txt", "high.txt", "below.note"];
    let (mut game, gate) = Game::gated(&names.map(|name| (name, "")));
    game.files.insert("critical.note", "need below.note");
    gate.hold("below.note");
    let preloader = Preloader::new()
        .with::<String>(Optional, "optional.txt")
        .with_files(Normal, ["normal.txt"])
        .with::<Note>(Critical, "critical.note")
        .with::<String>(High, "high.txt");
    let entity = game.world.spawn((preloader,));
    (0..3).for_each(|_| game.update());
    assert_eq!(gate.opened(), ["critical.note", "below.note"]);
    assert_eq!(
        awaited(&batch(&game, entity)),
        ["below.note", "high.txt", "normal.txt", "optional.txt"]
    );
    let shares = PreloadLevel::ALL.map(|level| batch(&game, entity).level_progress(level));
    assert_eq!((shares, batch(&game, entity).progress()), ([0.5, 0.0, 0.0, 0.0], 0.2));
    gate.release("below.note");
    game.update();
    assert!(batch(&game, entity).level_report(Critical).unwrap().succeeded());
    assert!(batch(&game, entity).report().is_none());
    game.settle();
    assert_eq!(gate.opened()[2..], ["high.txt", "normal.txt", "optional.txt"]);
    assert_eq!(batch(&game, entity).report().unwrap().to_string(), "4 loaded, 0 failed");
    assert_eq!((batch(&game, entity).progress(), awaited(&batch(&game, entity))), (1.0, vec![]));
    assert!(game.assets.get(&batch(&game, entity).handle::<String>("high.txt").unwrap()).is_some());
    game.world.despawn(entity).unwrap();
    game.update();
    assert_eq!(game.known_assets(), 0);
}

#[test]
fn progress_rises_with_each_file_while_more_come_to_light() {
    let files = [
        ("a.note", "progress 1; take b.note; need c.note; need d.note"),
        ("b.note", ""),
        ("c.note", ""),
        ("d.note", "need e.note; need f.note; need c.note"),
        ("e.note", ""),
        ("f.note", ""),
    ];
    let (mut game, gate) = Game::gated(&files);
    files.iter().for_each(|(file, _)| gate.hold(file));
    let mut batch = Preloader::new().with::<Note>(Normal, "a.note");
    batch.update(&game.assets);
    let mut shares = vec![batch.progress()];
    for (file, _) in files {
        assert!(awaited(&batch).contains(&file.into()), "{file}");
        gate.release(file);
        game.assets.update();
        batch.update(&game.assets);
        assert_eq!(batch.progress(), batch.level_progress(Normal));
        shares.push(batch.progress());
    }
    assert!(shares.is_sorted_by(|a, b| a < b), "{shares:?}");
    assert!(shares[0] == 0.0 && shares[1] < 0.5 && shares[6] == 1.0, "{shares:?}");
}

#[test]
fn a_batch_with_failures_goes_on_and_ends_with_counts_and_causes() {
    let (mut game, _) =
        Game::gated(&[("x/a.note", "fail one"), ("x/b.note", "fail two"), ("c.txt", "")]);
    let preloader = Preloader::new()
        .with::<Folder>(Critical, "x")
        .with_files(Optional, ["c.txt", "d.xyz", "e.txt"]);
    let entity = game.world.spawn((preloader,));
    game.settle();
    let expected = "1 loaded, 3 failed\nx: x/a.note: one\nx: x/b.note: two\n\
        d.xyz: no loader takes files with this extension\ne.txt: not found";
    assert_eq!(batch(&game, entity).report().unwrap().to_string(), expected);
    assert!(!batch(&game, entity).report().unwrap().succeeded());
}

#[test]
fn an_empty_batch_succeeds_and_a_cancelled_one_ends_at_once() {
    let (mut game, gate) = Game::gated(&[("a.txt", ""), ("b.txt", "")]);
    let mut empty = Preloader::new();
    empty.update(&game.assets);
    assert!(empty.report().unwrap().succeeded());
    gate.hold("b.txt");
    let reserved = game.assets.reserve::<Note>();
    let batch = Preloader::new().with_files(High, ["a.txt", "b.txt"]).with_handle(High, &reserved);
    let mut batch = batch.with_files(Normal, ["c.txt"]);
    batch.update(&game.assets);
    game.update();
    batch.update(&game.assets);
    assert!(batch.waiting_for().any(|awaited| awaited == Awaited::Value(reserved.id().into())));
    batch.cancel(&game.assets);
    game.settle();
    let report = batch.report().unwrap();
    assert_eq!((report.loaded, report.failed, game.known_assets()), (1, 3, 2));
    assert_eq!(report.errors[2].to_string(), "c.txt: the load was cancelled");
    assert_eq!((awaited(&batch).len(), gate.reads_of("c.txt")), (0, 0));
}

#[test]
fn a_batch_waits_for_placements_and_warms_the_key_that_they_use() {
    let (mut game, _) = Game::with_models([("a.model", robot()), ("b.model", robot())]);
    let warm = game.world.spawn((Preloader::new().with_files(Critical, ["a.model"]),));
    game.settle();
    assert!(batch(&game, warm).report().unwrap().succeeded());
    game.files.remove("a.model");
    systems::set_placement_budget(&mut game.world, Some(4));
    let entities =
        ["a.model", "a.model", "none.model", "a.model"].map(|path| game.spawn_model(path, 0.0));
    let preloader =
        entities.iter().fold(Preloader::new(), |batch, &e| batch.with_placement(High, e));
    let entity = game.world.spawn((preloader,));
    game.world.despawn(entities[3]).unwrap();
    game.update();
    let unplaced =
        batch(&game, entity).waiting_for().filter(|a| matches!(a, Awaited::Placement(_))).count();
    assert_eq!((unplaced, game.count::<PrefabInstance>()), (2, 1));
    game.settle();
    let report = batch(&game, entity).report().unwrap().clone();
    assert_eq!((report.loaded, report.failed, game.count::<PrefabInstance>()), (2, 2, 2));
    assert_eq!(report.errors[0].to_string(), "none.model: not found");

    game.world.insert_one(entities[0], SGMesh::new("b.model")).unwrap();
    let swap = game.world.spawn((Preloader::new().with_placement(High, entities[0]),));
    game.update();
    assert!(batch(&game, swap).report().is_none());
    game.settle();
    assert!(batch(&game, swap).report().unwrap().succeeded());
}

#[test]
fn a_batch_waits_for_uploads_while_the_next_level_loads() {
    let (mut game, _) = Game::with_models([("a.model", robot()), ("b.model", robot())]);
    let placement = game.spawn_model("b.model", 0.0);
    let preloader = Preloader::new().with_files(High, ["a.model"]).with_uploads();
    let entity = game.world.spawn((preloader.with_placement(Normal, placement),));
    game.settle();
    let is_upload = |awaited: &Awaited| matches!(awaited, Awaited::Upload(_));
    // A geometry and a material for each model.
    assert_eq!(batch(&game, entity).waiting_for().filter(is_upload).count(), 4);
    let mut shares = vec![batch(&game, entity).progress()];
    for _ in 0..2 {
        assert!(batch(&game, entity).report().is_none());
        game.assets.take_uploads(1);
        game.update();
        shares.push(batch(&game, entity).progress());
    }
    assert!(shares.is_sorted_by(|a, b| a < b), "{shares:?}");
    assert_eq!(batch(&game, entity).report().unwrap().to_string(), "2 loaded, 0 failed");
}

#[test]
fn what_is_awaited_prints_as_one_harmless_line() {
    let batch = Preloader::new().with::<String>(PreloadLevel::High, "a\nb.txt");
    assert_eq!(batch.waiting_for().next().unwrap().to_string(), r"loading a\nb.txt");
}
