//! Custom loaders, transformers, and the built-in data formats.

use std::sync::Mutex;

use hecs_assets::*;
use serde::{Deserialize, Serialize};

use crate::support::{Game, notes::Note};

#[derive(Default, Serialize, Deserialize)]
struct Repeat {
    times: usize,
    gap: String,
}

impl Settings for Repeat {
    const KEY: &'static str = "repeat";
}

struct Repeater;

impl Loader for Repeater {
    type Asset = Note;

    fn extensions(&self) -> &[&str] {
        &["echo.note"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(b"ECHO")
    }

    async fn load(&self, context: &LoadContext) -> Result<Note> {
        let (Repeat { times, gap }, bytes) = (context.settings()?, context.bytes().await?);
        let text = bytes.text()?.into_owned();
        Ok(Note::new(&context.spawn(move || vec![text; times].join(&gap)).await))
    }
}

#[test]
fn a_loader_is_chosen_by_content_then_by_the_longest_extension_and_gets_its_settings() {
    let mut game = Game::new();
    let builder = Assets::builder().source("", game.files.clone()).workers(0);
    game.assets = builder.settings(&Repeat { times: 2, gap: "-".into() }).build();
    game.assets.add_loader(Repeater);
    game.assets.add_loader(crate::support::notes::NoteLoader);
    let thrice = Request::new("a.echo.note").with_settings(&Repeat { times: 3, gap: "".into() });
    for (request, content, expected) in [
        ("a.note".into(), "a", "a"),
        ("b.note".into(), "ECHO", "ECHO-ECHO"),
        ("a.echo.note".into(), "a", "a-a"),
        (thrice, "a", "a-a-a"),
    ] {
        game.files.insert(request.path().file(), content);
        let note = game.loaded::<Note>(request);
        assert_eq!(game.assets[&note].text, expected);
    }
}

#[test]
fn awaited_loads_and_raw_reads_are_not_kept_and_deferred_ones_are() {
    let (mut game, gate) = Game::gated(&[
        ("a.note", "take b.note; take b.note; read raw; need c.note"),
        ("b.note", "B"),
        ("raw", "R"),
        ("c.note", "C"),
    ]);
    let a = game.loaded::<Note>("a.note");
    game.update();
    assert_eq!((&*game.assets[&a].text, gate.reads_of("b.note")), ("BBR", 1));
    assert_eq!((&*game.assets[&game.assets[&a].needs[0]].text, game.assets.len()), ("C", 2));
}

#[test]
fn references_without_end_stop_at_the_limit() {
    let (mut game, _) = Game::gated(&[]);
    (0..100).for_each(|n| game.files.insert(&format!("{n}.note"), format!("take {}.note", n + 1)));
    assert_eq!(game.failure_of::<Note>("0.note").kind(), ErrorKind::TooLarge);
}

/// Appends the content of a file.
struct Append(&'static str);

impl Transformer for Append {
    type Asset = Note;

    async fn transform(&self, mut note: Note, context: &LoadContext) -> Result<Note> {
        note.text += &context.read(self.0).await?.text()?;
        Ok(note)
    }
}

#[test]
fn transformers_run_in_order_before_anyone_sees_the_asset_and_can_be_removed() {
    let (mut game, gate) = Game::gated(&[("a.note", "a; part x p"), ("one", "1"), ("two", "2")]);
    let first = game.assets.add_transformer(Append("one"));
    game.assets.add_transformer(Append("two"));
    gate.hold("two");
    let a = game.assets.load::<Note>("a.note");
    game.update();
    assert!(game.assets.is_empty());
    gate.release("two");
    game.update();
    let part = game.loaded::<Note>("a.note#Part/x");
    let texts = |game: &Game| [&a, &part].map(|note| game.assets[note].text.clone());
    assert_eq!(texts(&game), ["a12", "p12"]);
    assert!(game.assets.remove_transformer(first) && !game.assets.remove_transformer(first));
    game.assets.reload("two");
    game.settle();
    assert_eq!(texts(&game), ["a2", "p2"]);
    game.assets.add_transformer(Append("three"));
    game.files.insert("b.note", "");
    assert_eq!(game.failure_of::<Note>("b.note").to_string(), "b.note: three: not found");
}

#[test]
fn a_late_transformer_warns_of_the_assets_that_it_missed() {
    struct Warnings(Mutex<Vec<String>>);
    impl log::Log for Warnings {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(format!("{} {}", record.level(), record.args()));
        }
        fn flush(&self) {}
    }
    static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));
    log::set_logger(&WARNINGS).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let (mut game, _) = Game::gated(&[("early.note", ""), ("other.txt", "")]);
    let _loaded = (game.loaded::<Note>("early.note"), game.loaded::<String>("other.txt"));
    game.assets.add_transformer(Append("one"));
    let expected =
        r#"WARN a new transformer for Note missed what was loaded before it: ["early.note"]"#;
    assert!(WARNINGS.0.lock().unwrap().iter().any(|line| line == expected));

    // A bundle is gone once its prefab is made.
    struct Unchanged;
    impl Transformer for Unchanged {
        type Asset = SceneBundle;

        async fn transform(&self, bundle: SceneBundle, _: &LoadContext) -> Result<SceneBundle> {
            Ok(bundle)
        }
    }
    let (mut game, _) = Game::with_models([("early.model", SceneBundle::default())]);
    let _model = game.loaded::<Prefab>("early.model");
    game.update();
    game.assets.add_transformer(Unchanged);
    let expected = r#"SceneBundle missed what was loaded before it: ["early.model"]"#;
    assert!(WARNINGS.0.lock().unwrap().iter().any(|line| line.ends_with(expected)));
}

#[derive(Debug, PartialEq, Deserialize)]
enum Diet {
    Meat { kilos: u32 },
    Plants,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Monster {
    name: String,
    diet: Diet,
}

impl Asset for Monster {}

const JSON: &str = "{\r\n\"name\": \"Örc\", \"diet\": {\"Meat\": {\"kilos\": 2}}}\r\n";
const RON: &str = "// an orc\r\nMonster(name: \"Örc\", diet: Meat(kilos: 2),)\r\n";

fn orc() -> Monster {
    Monster { name: "Örc".into(), diet: Diet::Meat { kilos: 2 } }
}

#[test]
fn text_json_and_ron_load_however_they_were_saved() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    type Saver<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let savers: [Saver; 3] =
        [&|text| text.into(), &|text| format!("\u{feff}{text}").into(), &|text| {
            utf16(&format!("\u{feff}{text}"))
        }];
    for save in savers {
        let mut game = Game::new();
        game.files.insert("a.json", save(JSON));
        game.files.insert("a.RON", save(RON));
        let json = game.assets.load_untyped("a.json").unwrap().typed::<Json>().unwrap();
        let ron = game.assets.load_untyped("a.RON").unwrap().typed::<Ron>().unwrap();
        let (text, bytes) = (game.loaded::<String>("a.json"), game.loaded::<Bytes>("a.json"));
        game.settle();
        assert_eq!((game.assets[&json].parse(), game.assets[&ron].parse()), (Ok(orc()), Ok(orc())));
        assert_eq!((game.assets[&text].as_str(), &*game.assets[&bytes]), (JSON, &*save(JSON)));
    }
}

#[test]
fn the_serde_loader_makes_the_users_type_and_says_where_a_file_is_wrong() {
    let (mut game, _) = Game::gated(&[
        ("a.monster.json", JSON),
        ("a.monster", RON),
        ("b.monster.json", "{\n\"name\": 1}"),
        ("b.monster", "(\nname: 1)"),
        ("cut.json", "[1,"),
        ("empty.ron", ""),
        ("deep.ron", &"[".repeat(100_000)),
    ]);
    game.assets.add_loader(SerdeLoader::<Monster>::json(&["monster.json"]));
    game.assets.add_loader(SerdeLoader::<Monster>::ron(&["monster"]));
    for path in ["a.monster.json", "a.monster"] {
        let monster = game.assets.load_untyped(path).unwrap().typed::<Monster>().unwrap();
        game.settle();
        assert_eq!(game.assets[&monster], orc());
        let error = game.failure_of::<Monster>(path.replacen('a', "b", 1)).to_string();
        assert!(error.contains("string at line 2 column"), "{error}");
    }
    assert_eq!(game.failure_of::<Json>("cut.json").kind(), ErrorKind::Malformed);
    assert_eq!(game.failure_of::<Ron>("empty.ron").to_string(), "empty.ron: the file is empty");
    assert_eq!(game.failure_of::<Ron>("deep.ron").kind(), ErrorKind::Malformed);
}

#[test]
fn spawned_work_runs_side_by_side_and_its_panic_fails_the_load() {
    struct Relay;
    impl Loader for Relay {
        type Asset = String;

        fn extensions(&self) -> &[&str] {
            &["relay"]
        }

        async fn load(&self, context: &LoadContext) -> Result<String> {
            let text = context.bytes().await?.text()?.into_owned();
            // Neither end of this channel goes on without the other.
            let (sender, receiver) = std::sync::mpsc::sync_channel(0);
            let sending = context.spawn(move || sender.send(text).unwrap());
            let receiving = context.spawn(move || {
                let text = receiver.recv_timeout(crate::support::gate::DEADLINE).unwrap();
                assert_eq!(text, "baton");
                text
            });
            sending.await;
            Ok(receiving.await)
        }
    }
    let (mut game, _) = Game::gated_with_workers(&[("a.relay", "baton"), ("b.relay", "")], 2);
    game.assets.add_loader(Relay);
    let passed = game.loaded::<String>("a.relay");
    assert_eq!(game.assets[&passed], "baton");
    assert_eq!(game.failure_of::<String>("b.relay").kind(), ErrorKind::Panicked);
}
