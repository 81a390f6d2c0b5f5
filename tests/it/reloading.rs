//! Reloads by hand, where a gate can hold them at any point.

use hecs_assets::*;

use crate::support::{Game, models::robot, notes::Note};

fn save(game: &Game, file: &str, text: &'static str) {
    game.files.insert(file, text);
    game.assets.reload(file);
}

#[test]
fn all_of_a_reload_lands_in_one_frame_and_each_dependent_is_told_once() {
    let (mut game, gate) = Game::gated(&[
        ("top.note", "need left.note; need right.note"),
        ("left.note", "need base.note"),
        ("right.note", "take base.note; read slow; need left.note"),
        ("base.note", "old"),
        ("slow", ""),
    ]);
    let (_top, base) = (game.loaded::<Note>("top.note"), game.loaded::<Note>("base.note"));
    let mut reader = game.assets.events();
    gate.hold("slow");
    save(&game, "base.note", "new");
    game.update();
    assert_eq!((&*game.assets[&base].text, game.news(&mut reader).len()), ("old", 0));
    gate.release("slow");
    game.update();
    let expected = [
        "Changed base.note",
        "DependencyChanged left.note",
        "Changed right.note",
        "DependencyChanged top.note",
    ];
    assert_eq!(game.news(&mut reader), expected);
    assert_eq!((&*game.assets[&base].text, gate.reads_of("base.note")), ("new", 2));
}

#[test]
fn a_failed_reload_keeps_the_old_value_and_says_why() {
    let (mut game, _) = Game::gated(&[("a.note", "read b"), ("b", "old")]);
    let a = game.loaded::<Note>("a.note");
    let mut reader = game.assets.events();
    save(&game, "a.note", "read c");
    game.settle();
    assert_eq!(game.news(&mut reader), ["Failed a.note: c: not found"]);
    assert_eq!((game.assets.state(&a), &*game.assets[&a].text), (LoadState::Loaded, "old"));
    assert_eq!(game.assets.error(&a).unwrap().kind(), ErrorKind::NotFound);
    save(&game, "c", "new");
    game.settle();
    assert_eq!((game.assets.error(&a), &*game.assets[&a].text), (None, "new"));
}

#[test]
fn a_file_that_changes_while_it_loads_is_read_again() {
    let (mut game, gate) = Game::gated(&[("a.note", "take b.note"), ("b.note", "old")]);
    gate.hold("b.note");
    let a = game.assets.load::<Note>("a.note");
    game.update();
    save(&game, "b.note", "new");
    gate.release("b.note");
    game.assets.block_on(&a).unwrap();
    assert_eq!(game.assets[&a].text, "new");
}

#[test]
fn a_sub_asset_reloads_with_or_without_its_whole() {
    for budget in [None, Some(1000)] {
        let (mut game, _) = Game::gated(&[("x/a.note", "part p old")]);
        game.assets.set_cache_budget(budget);
        let part = game.loaded::<Note>("x/a.note#Part0");
        game.loaded::<Note>("x/a.note");
        game.update();
        game.files.insert("x/a.note", "part p new");
        game.assets.reload("x");
        game.settle();
        assert_eq!(game.assets[&part].text, "new");
    }
}

#[test]
fn a_new_dependency_makes_an_asset_ready_once_more() {
    let (mut game, gate) = Game::gated(&[("a.note", ""), ("b.note", "")]);
    let _a = game.loaded::<Note>("a.note");
    let mut reader = game.assets.events();
    gate.hold("b.note");
    save(&game, "a.note", "need b.note");
    game.update();
    gate.release("b.note");
    game.update();
    let expected = ["Changed a.note", "Added b.note", "Ready b.note", "Ready a.note"];
    assert_eq!(game.news(&mut reader), expected);
}

#[test]
fn blocking_on_a_reload_gives_the_new_value_though_others_reload_with_it() {
    let (mut game, _) = Game::gated(&[("a.note", "old"), ("b.note", "take a.note")]);
    let (a, b) = (game.loaded::<Note>("a.note"), game.loaded::<Note>("b.note"));
    save(&game, "a.note", "new");
    game.assets.block_on(&a).unwrap();
    assert_eq!([&a, &b].map(|note| &*game.assets[note].text), ["new", "new"]);
}

#[test]
fn a_failed_reload_of_a_model_is_reported_whatever_has_become_of_its_bundle() {
    for bundle in ["released", "not yet released", "cached", "held"] {
        let (mut game, shelf) = Game::with_models([("a.model", robot())]);
        game.assets.set_cache_budget((bundle == "cached").then_some(usize::MAX));
        let model = game.loaded::<Prefab>("a.model");
        let mut held = None;
        match bundle {
            "released" => game.settle(),
            "cached" => drop(game.loaded::<SceneBundle>("a.model")),
            "held" => held = Some(game.loaded::<SceneBundle>("a.model")),
            _ => {}
        }
        let mut reader = game.assets.events();
        game.files.remove("a.model");
        game.assets.reload("a.model");
        game.settle();
        let error = game.assets.error(&model).expect(bundle);
        assert_eq!(error.to_string(), "a.model: not found", "{bundle}");
        let events = reader.read().filter(|event| event.id == model.id().untyped());
        let kinds: Vec<_> = events.map(|event| event.kind).collect();
        assert_eq!(kinds, [EventKind::Failed(error)], "{bundle}");
        assert_eq!(game.assets.state(&model), LoadState::Loaded, "{bundle}");

        shelf.save(&game, "a.model", robot());
        game.settle();
        assert_eq!(game.assets.error(&model), None, "{bundle}");
        drop(held);
    }
}

#[test]
fn a_failed_reload_of_an_unreleased_step_fails_the_asset_that_is_built_from_it() {
    let (mut game, _) = Game::gated(&[("a.note", "take b.note"), ("b.note", "old")]);
    let a = game.loaded::<Note>("a.note");
    let mut reader = game.assets.events();
    save(&game, "b.note", "fail broken");
    game.settle();
    assert_eq!(game.news(&mut reader), ["Failed a.note: b.note: broken"]);
    assert_eq!(game.assets[&a].text, "old");
}

#[test]
fn an_asset_in_use_reports_its_own_failed_reload_and_others_build_on_its_old_value() {
    let (mut game, _) = Game::gated(&[("a.note", "take b.note"), ("b.note", "old")]);
    let (a, _b) = (game.loaded::<Note>("a.note"), game.loaded::<Note>("b.note"));
    let mut reader = game.assets.events();
    save(&game, "a.note", "take b.note; er");
    save(&game, "b.note", "fail broken");
    game.settle();
    assert_eq!(game.news(&mut reader), ["Failed b.note: broken", "Changed a.note"]);
    assert_eq!(game.assets[&a].text, "older");
}
