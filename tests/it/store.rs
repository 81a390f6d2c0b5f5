//! Values in the arenas: adding, editing, events, aliases, sizes and the cache.

use futures::channel::oneshot;
use hecs_assets::*;
use serde_json::{Value, json};

use crate::support::{Game, notes::Note};

#[test]
fn a_value_made_in_code_has_no_path_and_goes_with_its_handle() {
    let mut game = Game::new();
    let (a, b) = (game.assets.add(Note::new("a")), game.assets.add(Note::new("b")));
    let _text = game.assets.add(String::new());
    assert_eq!(game.assets.path(&a), None);
    drop(a);
    game.update();
    let listed: Vec<_> = game.assets.iter::<Note>().map(|(id, note)| (id, &*note.text)).collect();
    assert_eq!((listed, game.assets.len()), (vec![(b.id(), "b")], 2));
}

#[test]
fn an_inserted_value_resolves_those_waiting_and_stays_until_removed() {
    let (mut game, gate) = Game::gated(&[("a.note", "take b.note"), ("b.note", "file")]);
    gate.hold("b.note");
    let a = game.assets.load::<Note>("a.note");
    game.update();
    game.assets.insert("b.note", Note::new("inserted"));
    game.settle();
    assert_eq!(game.assets[&a].text, "inserted");
    game.assets.insert("b.note", Note::new("again"));
    game.assets.reload("b.note");
    game.settle();
    assert_eq!(game.assets[&a].text, "again");
    assert!(game.assets.remove::<Note>("b.note") && !game.assets.remove::<Note>("b.note"));
    game.update();
    assert!(game.assets.peek::<Note>("b.note").is_none());
}

#[test]
fn a_value_is_inserted_from_a_future() {
    let (mut game, gate) = Game::gated(&[]);
    let (send, receive) = oneshot::channel();
    game.assets.insert_with("a.note", async { Ok(receive.await.unwrap()) });
    let failed = game.assets.insert_with::<Note>("b.note", async { Err(Error::malformed("no")) });
    let a = game.assets.load::<Note>("a.note");
    game.update();
    assert_eq!(game.assets.state(&a), LoadState::Pending);
    assert_eq!(game.assets.error(&failed).unwrap().to_string(), "b.note: no");
    send.send(Note::new("A")).unwrap();
    drop(failed);
    game.settle();
    assert_eq!((&*game.assets[&a].text, gate.opened().len(), game.known_assets()), ("A", 0, 1));
}

#[test]
fn an_edit_is_in_place_and_raises_both_revisions() {
    let mut game = Game::new();
    let (a, b) = (game.assets.add(Note::new("a")), game.assets.add(Note::new("b")));
    let revisions = |assets: &Assets| {
        let of = |note: &Handle<Note>| assets.revision(note).unwrap();
        [of(&a), assets.store_revision::<Note>(), of(&b), assets.store_revision::<String>()]
    };
    let (before, address) = (revisions(&game.assets), game.assets[&a].text.as_ptr());
    game.assets.edit(&a, |note| note.text.make_ascii_uppercase());
    let after = revisions(&game.assets);
    assert_eq!((&*game.assets[&a].text, game.assets[&a].text.as_ptr()), ("A", address));
    assert!(after[0] > before[0] && after[1] > before[1] && after[2..] == before[2..]);
}

#[test]
fn every_reader_gets_every_event_however_late_it_reads() {
    let (mut game, gate) = Game::gated(&[("a.note", "need b.note"), ("b.note", "")]);
    let (mut eager, mut lazy) = (game.assets.events(), game.assets.events());
    gate.hold("b.note");
    let (a, _missing) = (game.assets.load::<Note>("a.note"), game.assets.load::<Note>("c.note"));
    game.update();
    assert_eq!(game.news(&mut eager), ["Added a.note", "Failed c.note: not found"]);
    gate.release("b.note");
    game.update();
    assert_eq!(game.news(&mut eager), ["Added b.note", "Ready b.note", "Ready a.note"]);
    let b = game.assets[&a].needs[0].id();
    game.assets.edit(b, |note| note.text.push('!'));
    assert_eq!(game.news(&mut eager), ["Changed b.note", "DependencyChanged a.note"]);
    let ids = [a.id().untyped(), b.untyped()];
    drop(a);
    (0..10).for_each(|_| game.update());
    let removed: Vec<_> = eager.read().map(|event| (event.id, event.kind)).collect();
    assert_eq!(removed, ids.map(|id| (id, EventKind::Removed)));
    assert_eq!(lazy.read().count(), 9);
}

#[test]
fn an_alias_is_pointed_anew_once_its_new_target_is_there() {
    let (mut game, gate) = Game::gated(&[("a.note", "A; part x 1"), ("b.note", "B; part x 2")]);
    game.assets.alias("hero.note", "a.note");
    game.assets.alias("player", "hero.note");
    let hero = game.assets.load_untyped("player").unwrap().typed::<Note>().unwrap();
    let part = game.loaded::<Note>("hero.note#Part/x");
    gate.hold("b.note");
    game.settle();
    game.assets.alias("hero.note", "b.note");
    game.update();
    let texts = |game: &Game| [&hero, &part].map(|note| game.assets[note].text.clone());
    assert_eq!(texts(&game), ["A", "1"]);
    gate.release("b.note");
    game.settle();
    assert_eq!(texts(&game), ["B", "2"]);
    assert!(game.assets.peek::<Note>("a.note").is_none());
    game.assets.edit(&hero, |note| note.text.push('!'));
    let target = game.loaded::<Note>("b.note");
    assert_eq!([&*game.assets[&hero].text, &*game.assets[&target].text], ["B!"; 2]);
    game.assets.alias("ring.note", "ring.note");
    assert_eq!(game.failure_of::<Note>("ring.note").kind(), ErrorKind::Cycle);
}

#[test]
fn a_declared_dependency_is_kept_waited_for_and_outlasts_a_reload() {
    let (mut game, gate) = Game::gated(&[("a.note", "need b.note"), ("b.note", "")]);
    gate.hold("b.note");
    let (a, b) = (game.assets.load::<Note>("a.note"), game.assets.load::<Note>("b.note"));
    game.update();
    game.assets.add_dependency(&a, &b).unwrap();
    assert_eq!(game.assets.add_dependency(&b, &a).unwrap_err().kind(), ErrorKind::Cycle);
    drop(b);
    game.files.insert("a.note", "alone");
    game.assets.reload("a.note");
    game.update();
    assert_eq!(game.assets.state_with_dependencies(&a), LoadState::Pending);
    gate.release("b.note");
    game.settle();
    assert_eq!((&*game.assets[&a].text, game.assets.len()), ("alone", 2));
}

#[test]
fn sizes_count_each_dependency_once() {
    let (mut game, _) = Game::gated(&[
        ("a.note", "1; need b.note; need c.note"),
        ("b.note", "22; need c.note"),
        ("c.note", "4444"),
    ]);
    game.assets.alias("same.note", "c.note");
    let (a, _alias) = (game.loaded::<Note>("a.note"), game.loaded::<Note>("same.note"));
    assert_eq!((game.assets.byte_size(&a), game.assets.total_bytes()), (7, 7));
}

#[test]
fn under_a_budget_unused_assets_stay_and_the_oldest_go_first() {
    let names = ["a.note", "b.note", "c.note", "d.note"];
    let (mut game, gate) = Game::gated(&names.map(|name| (name, "10 letters")));
    game.assets.set_cache_budget(Some(30));
    for name in ["a.note", "b.note", "c.note", "a.note", "d.note"] {
        game.loaded::<Note>(name);
        game.update();
    }
    assert_eq!((gate.opened(), game.assets.total_bytes()), (names.map(String::from).into(), 30));
    assert!(game.assets.peek::<Note>("b.note").is_none());
    // One that is cached must not come back stale.
    game.files.insert("d.note", "new");
    game.assets.reload("d.note");
    game.update();
    let used = game.loaded::<Note>("d.note");
    game.assets.set_cache_budget(Some(0));
    game.update();
    assert_eq!((&*game.assets[&used].text, game.assets.len()), ("new", 1));
}

#[test]
fn the_dump_says_who_holds_what() {
    let (mut game, _) = Game::gated(&[("a.note", "1; need b.note"), ("b.note", "22")]);
    let (_a, line) = (game.assets.load::<Note>("a.note"), line!());
    let _missing = game.assets.load::<String>("c.txt");
    game.settle();
    let dump: Value = game.assets.dump().parse().unwrap();
    let column = |field: &str| -> Value {
        dump["assets"].as_array().unwrap().iter().map(|asset| asset[field].clone()).collect()
    };
    assert_eq!(dump["total_bytes"], 3);
    assert_eq!(column("name"), json!(["b.note", "a.note", "c.txt"]));
    assert_eq!(column("type"), json!(["Note", "Note", "String"]));
    assert_eq!(column("bytes"), json!([2, 1, 0]));
    assert_eq!(column("state"), json!(["loaded", "loaded", "failed"]));
    assert_eq!(column("error"), json!([null, null, "c.txt: not found"]));
    assert_eq!(column("held_by"), json!([["a.note"], [], []]));
    assert_eq!(column("handles")[1], json!({ format!("{}:{line}", file!()): 1 }));
}

#[test]
fn the_cache_does_not_keep_a_removed_value_in_place_of_its_file() {
    let (mut game, _) = Game::gated(&[("a.note", "file"), ("b.note", "file")]);
    game.assets.set_cache_budget(Some(usize::MAX));
    drop(game.assets.insert("a.note", Note::new("inserted")));
    drop(game.assets.insert_with("b.note", async { Ok(Note::new("inserted")) }));
    for path in ["a.note", "b.note"] {
        let text = |game: &mut Game| {
            let note = game.loaded::<Note>(path);
            game.assets[&note].text.clone()
        };
        assert_eq!(text(&mut game), "inserted");
        assert!(game.assets.remove::<Note>(path));
        game.update();
        assert_eq!(text(&mut game), "file");
    }
}

#[test]
fn each_of_many_types_of_your_own_has_its_own_arena() {
    struct Numbered<const ROW: usize, const COLUMN: usize>(usize);
    impl<const ROW: usize, const COLUMN: usize> Asset for Numbered<ROW, COLUMN> {}

    type Reader = Box<dyn Fn(&Assets) -> (usize, usize)>;

    /// Adds a value, and returns what reads it back.
    fn add<const ROW: usize, const COLUMN: usize>(assets: &mut Assets) -> Reader {
        let handle = assets.add(Numbered::<ROW, COLUMN>(5 * ROW + COLUMN));
        Box::new(move |assets| (assets[&handle].0, assets.iter::<Numbered<ROW, COLUMN>>().count()))
    }
    macro_rules! add_rows {
        ($($row:literal)*) => {
            [$(add::<$row, 0>, add::<$row, 1>, add::<$row, 2>, add::<$row, 3>, add::<$row, 4>),*]
        };
    }
    // More types than the store has buckets, so some must share one.
    let mut assets = Game::new().assets;
    let readers = add_rows!(0 1 2 3 4 5 6 7 8 9 10 11 12).map(|add| add(&mut assets));
    let found: Vec<_> = readers.iter().map(|read| read(&assets)).collect();
    assert_eq!(found, (0..65).map(|number| (number, 1)).collect::<Vec<_>>());
    assert_eq!(assets.len(), 65);
    drop(readers);
    assets.update();
    assert_eq!((assets.len(), assets.total_bytes()), (0, 0));
}
