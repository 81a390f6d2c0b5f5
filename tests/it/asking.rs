//! Requests, handles and states.

use std::sync::{Arc, Mutex};

use hecs_assets::{scene::*, *};
use smol::block_on;

use crate::support::{Game, notes::Note};

#[test]
fn a_handle_comes_at_once_and_the_value_with_an_update() {
    let (mut game, gate) = Game::gated(&[("a.txt", "A")]);
    gate.hold("a.txt");
    let a: Handle<String> = game.assets.load("a.txt");
    game.update();
    assert_eq!((game.assets.state(&a), game.assets.get(&a)), (LoadState::Pending, None));
    gate.release("a.txt");
    game.update();
    assert_eq!((game.assets.state(&a), game.assets[&a].as_str()), (LoadState::Loaded, "A"));
}

#[test]
fn other_threads_ask_and_await_with_no_update() {
    let (game, gate) = Game::gated_with_workers(&[("a.note", "take b.note"), ("b.note", "B")], 2);
    gate.hold("b.note");
    let handles: Vec<Handle<Note>> = std::thread::scope(|threads| {
        let ask = |_| {
            let requester = game.assets.requester();
            threads.spawn(move || {
                let handle = requester.load::<Note>("a.note");
                assert_eq!(block_on(handle.clone()).unwrap().text, "B");
                handle
            })
        };
        let asking: Vec<_> = (0..4).map(ask).collect();
        gate.wait_for_read("b.note");
        gate.release("b.note");
        asking.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(handles.iter().all(|handle| *handle == handles[0]));
    assert_eq!(gate.opened(), ["a.note", "b.note"]);
}

#[test]
fn callbacks_tell_of_success_failure_and_progress_once_each() {
    let (mut game, gate) = Game::gated(&[("a.note", "progress 0.5; read slow"), ("slow", "A")]);
    gate.hold("slow");
    let told = Arc::new(Mutex::new(Vec::new()));
    for path in ["a.note", "b.note"] {
        let (handle, [one, two, three]) = (game.assets.load(path), [(); 3].map(|()| told.clone()));
        game.assets.on_loaded::<Note>(&handle, move |assets, note| {
            one.lock().unwrap().push(format!("loaded {}", assets[&note].text));
        });
        game.assets.on_failed(&handle, move |_, error| two.lock().unwrap().push(error.to_string()));
        game.assets.on_progress(&handle, move |share| {
            three.lock().unwrap().push(format!("{path} {share}"));
        });
    }
    game.update();
    game.update();
    gate.release("slow");
    game.settle();
    let expected = ["a.note 0.75", "b.note: not found", "b.note 1", "loaded A", "a.note 1"];
    assert_eq!(*told.lock().unwrap(), expected);
    assert_eq!(game.known_assets(), 0);
}

#[test]
fn a_peek_starts_nothing_and_keeps_nothing_going() {
    let (mut game, gate) = Game::gated(&[("a.txt", "A")]);
    assert!(game.assets.peek::<String>("a.txt").is_none());
    let asked = game.assets.load::<String>("a.txt");
    let peeked = game.assets.peek::<String>("a.txt").unwrap();
    assert_eq!(peeked, asked);
    drop(asked);
    game.settle();
    assert_eq!(game.assets.error(&peeked).unwrap().kind(), ErrorKind::Cancelled);
    assert!(gate.opened().is_empty());
    assert_eq!(game.loaded::<String>("a.txt"), peeked);
}

#[test]
fn an_asset_is_ready_only_with_its_dependencies() {
    let files = [("a.note", "need b.note; need c.note"), ("b.note", "need d.note"), ("c.note", "")];
    let (mut game, gate) = Game::gated(&files);
    gate.hold("d.note");
    let a = game.assets.load::<Note>("a.note");
    game.update();
    assert_eq!(game.assets.state(&a), LoadState::Loaded);
    assert_eq!(game.assets.state_with_dependencies(&a), LoadState::Pending);
    assert_eq!(game.assets.dependencies(&a).len(), 2);
    gate.release("d.note");
    game.update();
    let LoadState::Failed(error) = game.assets.state_with_dependencies(&a) else { panic!() };
    assert_eq!(error.to_string(), "a.note: d.note: not found");
    assert_eq!(game.assets.state(&a), LoadState::Loaded);
}

#[test]
fn a_handle_from_an_id_keeps_the_dependencies_loading() {
    let (mut game, gate) = Game::gated(&[("a.note", "need b.note"), ("b.note", "B")]);
    gate.hold("b.note");
    let asked = game.assets.load::<Note>("a.note");
    game.update();
    let held = game.assets.handle(asked.id()).unwrap();
    drop(asked);
    game.update();
    gate.release("b.note");
    game.update();
    assert_eq!(game.assets.state_with_dependencies(&held), LoadState::Loaded);
}

#[test]
fn untyped_handles_guess_in_any_letter_case_and_convert_with_a_check() {
    let (mut game, _) = Game::gated(&[("A.MeMo", "A")]);
    let untyped = game.assets.load_untyped("A.MeMo").unwrap();
    game.settle();
    assert!(untyped.typed::<String>().is_none() && untyped.id().typed::<String>().is_none());
    assert_eq!(game.assets[&untyped.typed::<Note>().unwrap()].text, "A");
    assert_eq!(game.assets.load_untyped("a.xyz").unwrap_err().kind(), ErrorKind::NoLoader);
}

#[test]
fn an_id_is_weak_and_means_nothing_elsewhere() {
    let (mut game, mut other) = (Game::new(), Game::new());
    let (ours, _theirs) = (game.assets.add(Note::new("a")), other.assets.add(Note::new("b")));
    let id = ours.id();
    assert!(other.assets.get(id).is_none() && other.assets.handle(id).is_none());
    drop(ours);
    game.update();
    let next = game.assets.add(Note::new("c"));
    assert_eq!(next.id().index(), id.index());
    assert!(game.assets.get(id).is_none() && game.assets.handle(id).is_none());
}

#[test]
fn a_reserved_handle_gets_its_value_later() {
    let mut game = Game::new();
    let reserved = game.assets.reserve::<Note>();
    let waiter = reserved.clone();
    let waiter = std::thread::spawn(move || block_on(waiter).unwrap().text.clone());
    game.update();
    assert_eq!(game.assets.state(&reserved), LoadState::Pending);
    assert!(game.assets.block_on(&reserved).is_err());
    game.assets.set(&reserved, Note::new("late"));
    assert_eq!((waiter.join().unwrap().as_str(), &*game.assets[&reserved].text), ("late", "late"));
}

#[test]
fn labels_name_sub_assets_by_index_and_by_name() {
    let (mut game, gate) = Game::gated(&[("a.note", "part head H; part tail T")]);
    let parts = ["a.note#Part1", "a.note#Part/tail", "a.note#Part/head"];
    let parts = parts.map(|path| game.assets.load::<Note>(path));
    game.settle();
    assert_eq!(parts.each_ref().map(|part| &*game.assets[part].text), ["T", "T", "H"]);
    assert_eq!(gate.opened(), ["a.note"]);
}

#[test]
fn a_folder_loads_each_file_as_its_type() {
    let files = ["x/b.txt", "x/deep/a.note", "x/c.xyz", "x/.git/d.txt", "x/._b.txt", "xy/e.txt"];
    let (mut game, _) = Game::gated(&files.map(|file| (file, "1")));
    let folder = game.loaded::<Folder>("x/");
    let paths = |folder: &Folder| folder.files().map(|file| file.0.to_string()).collect::<Vec<_>>();
    assert_eq!(paths(&game.assets[&folder]), ["x/b.txt", "x/deep/a.note"]);
    assert_eq!(game.assets[&folder].skipped(), [AssetPath::new("x/c.xyz")]);
    let notes: Vec<_> = game.assets[&folder].of::<Note>().map(|(_, note)| note).collect();
    assert_eq!((notes.len(), &*game.assets[&notes[0]].text), (1, "1"));
    let texts = game.loaded(Request::new("").with_settings(&FolderSettings::only(&["TXT"])));
    assert_eq!(paths(&game.assets[&texts]), ["x/b.txt", "xy/e.txt"]);
    assert_eq!(game.failure_of::<Folder>("y").to_string(), "y: not found");
}

#[test]
fn one_image_as_srgb_and_as_linear_is_two_assets() {
    let mut game = Game::new();
    game.files.insert("a.png", crate::support::files::png([1, 2, 3, 4]));
    let with = |role| Request::new("a.png").with_settings(&TextureSettings::new(role));
    let [plain, color, data] = ["a.png".into(), with(TextureRole::Color), with(TextureRole::Data)]
        .map(|request| game.loaded::<Texture>(request));
    assert!(plain == color && color != data);
    assert_eq!(game.assets[&color].color_space, ColorSpace::Srgb);
    assert_eq!(game.assets[&data].color_space, ColorSpace::Linear);
}

#[test]
fn dropping_the_last_handle_and_asking_again_always_loads() {
    for (before, after) in (0..3).flat_map(|before| (0..3).map(move |after| (before, after))) {
        for (held, budget) in [(false, None), (true, None), (false, Some(0))] {
            let (mut game, gate) = Game::gated(&[("a.note", "need b.note"), ("b.note", "B")]);
            game.assets.set_cache_budget(budget);
            if held {
                gate.hold("b.note");
            }
            let first = game.assets.load::<Note>("a.note");
            (0..before).for_each(|_| game.update());
            drop(first);
            (0..after).for_each(|_| game.update());
            let again = game.assets.load::<Note>("a.note");
            gate.release("b.note");
            game.settle();
            assert_eq!(game.assets[&game.assets[&again].needs[0]].text, "B");
        }
    }
}

#[test]
fn a_step_of_another_load_can_be_asked_for_before_it_is_freed() {
    let (mut game, gate) = Game::gated(&[("a.note", "take b.note"), ("b.note", "B")]);
    let _a = game.assets.load::<Note>("a.note");
    systems::load(&mut game.world, &mut game.assets);
    let b = game.assets.load::<Note>("b.note");
    game.settle();
    assert_eq!((&*game.assets[&b].text, gate.reads_of("b.note")), ("B", 1));
}

#[test]
fn each_failure_has_its_cause_and_the_rest_go_on() {
    let (mut game, _) = Game::gated(&[
        ("parts.note", "part head H"),
        ("a.xyz", "?"),
        ("a.txt", "A"),
        ("panic.note", "panic boom"),
        ("egg.note", "take hen.note"),
        ("hen.note", "take egg.note"),
        ("self.note", "need self.note"),
        ("yin.note", "need yang.note"),
        ("yang.note", "need yin.note"),
    ]);
    game.assets.set_concurrency(1);
    struct Unknown;
    impl Asset for Unknown {}
    let note = |path| UntypedHandle::from(game.assets.load::<Note>(path));
    let cases = [
        (note("parts.note#Part/heat"), ErrorKind::NotFound, "the nearest are \"Part/head\""),
        (game.assets.load::<String>("parts.note#Part0").into(), ErrorKind::WrongType, "is a Note"),
        (note("a.txt"), ErrorKind::WrongType, "a.txt: this file is a String, not a Note"),
        (note("a.xyz"), ErrorKind::NoLoader, "they take note, memo"),
        (game.assets.load::<Unknown>("a.txt").into(), ErrorKind::NoLoader, "makes a Unknown"),
        (note("panic.note"), ErrorKind::Panicked, "panic.note: the loader panicked: boom"),
        (note("egg.note"), ErrorKind::Cycle, "egg.note: hen.note: it depends on itself"),
        (note("self.note"), ErrorKind::Cycle, "through self.note"),
        (note("yin.note"), ErrorKind::Cycle, "yin.note: yang.note: it depends on itself"),
    ];
    let last = game.assets.load::<String>("a.txt");
    game.settle();
    for (handle, kind, cause) in cases {
        let state = game.assets.state_with_dependencies(&handle);
        let LoadState::Failed(error) = state else { panic!("{cause}: {state:?}") };
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    }
    assert_eq!(game.assets[&last], "A");
    game.update();
    assert_eq!(game.known_assets(), 1);
}

#[test]
fn a_failure_stands_while_it_is_held_and_is_then_tried_again() {
    let (mut game, gate) = Game::gated(&[]);
    let failed = game.assets.load::<String>("a.txt");
    game.settle();
    game.files.insert("a.txt", "A");
    assert_eq!(game.failure_of::<String>("a.txt").kind(), ErrorKind::NotFound);
    drop(failed);
    game.loaded::<String>("a.txt");
    assert_eq!(gate.reads_of("a.txt"), 2);
}

#[test]
fn two_worlds_share_one_assets() {
    let (mut game, gate) = Game::gated(&[("a.txt", "A")]);
    let mut other = hecs::World::new();
    gate.hold("a.txt");
    game.world.spawn((AssetRequest::new::<String>("a.txt"),));
    let request = other.spawn((AssetRequest::new::<String>("a.txt"),));
    game.update();
    systems::update(&mut other, &mut game.assets);
    assert_eq!((game.count::<Load>(), other.query::<&Load>().iter().len()), (1, 1));
    game.world.clear();
    game.update();
    gate.release("a.txt");
    systems::update(&mut other, &mut game.assets);
    let text = other.get::<&AssetRequest>(request).unwrap().handle::<String>().unwrap().id();
    assert_eq!((game.assets[text].as_str(), gate.reads_of("a.txt")), ("A", 1));
    drop(other);
    game.settle();
    assert_eq!(game.known_assets(), 0);
}
