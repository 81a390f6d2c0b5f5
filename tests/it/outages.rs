//! Transient errors: they are retried, never taken for a missing file, and can be asked for again.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use hecs_assets::{PreloadLevel::Critical, scene::*, source::*, *};

use crate::support::{Game, files, gate::DEADLINE, notes::*};

const ALWAYS: u32 = u32::MAX;

/// Fails the calls that the test names: `file`, `list folder` or `sidecar file`.
#[derive(Clone, Default)]
struct Flaky {
    files: MemorySource,
    /// For each call, how many more are to fail, and how.
    faults: Arc<Mutex<HashMap<String, (u32, Error)>>>,
    calls: Arc<Mutex<Vec<String>>>,
}

impl Flaky {
    fn fail_with(&self, call: &str, times: u32, error: Error) {
        self.faults.lock().unwrap().insert(call.into(), (times, error));
    }

    fn fail(&self, call: &str, times: u32) {
        self.fail_with(call, times, Error::transient("busy").with_retries(2, Duration::ZERO));
    }

    fn count(&self, call: &str) -> usize {
        self.calls.lock().unwrap().iter().filter(|made| *made == call).count()
    }

    fn call(&self, call: &str) -> Result<()> {
        self.calls.lock().unwrap().push(call.into());
        match self.faults.lock().unwrap().get_mut(call) {
            Some((times @ 1.., error)) => {
                *times -= 1;
                Err(error.clone())
            }
            _ => Ok(()),
        }
    }
}

impl Source for Flaky {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        self.call(file)?;
        self.files.read(file, context).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.call(&format!("list {folder}"))?;
        self.files.list(folder).await
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        self.call(&format!("sidecar {file}"))?;
        self.files.sidecar(file)
    }

    fn max_open_reads(&self) -> usize {
        1
    }
}

/// A threadless game with a text, and a model that has a buffer and a texture.
fn game() -> (Game, Flaky) {
    let source = Flaky::default();
    source.files.insert("texts/a.txt", "hello");
    source.files.insert("a.gltf", files::gltf("a.bin", "a.png"));
    source.files.insert("a.bin", files::buffer(1.0));
    source.files.insert("a.png", files::png([1, 2, 3, 255]));
    let assets = Assets::builder().source("", source.clone()).workers(0).build();
    assets.add_loader(NoteLoader);
    (Game { assets, files: source.files.clone(), ..Game::new() }, source)
}

fn report(game: &mut Game, batch: hecs::Entity) -> String {
    let of = |game: &Game| game.world.get::<&Preloader>(batch).unwrap().report().cloned();
    game.update_until(|game| of(game).is_some());
    of(game).unwrap().to_string()
}

fn textures_of(game: &Game, model: &str) -> Option<usize> {
    Some(game.assets.get(&game.assets.peek::<Prefab>(model)?)?.textures().len())
}

#[test]
fn a_read_is_retried_only_after_a_transient_error_and_only_so_often() {
    let (mut game, source) = game();
    source.fail("texts/a.txt", 3);
    let error = game.failure_of::<String>("texts/a.txt");
    assert_eq!(format!("{error:?}"), "Io: texts/a.txt: busy (3 tries)");
    assert!(error.is_transient());
    source.fail_with("texts/a.txt", 1, io::Error::from(io::ErrorKind::PermissionDenied).into());
    assert!(!game.failure_of::<String>("texts/a.txt").is_transient());
    assert_eq!(source.count("texts/a.txt"), 4);
    source.fail_with("texts/a.txt", 1, io::Error::from(io::ErrorKind::ResourceBusy).into());
    let text = game.loaded::<String>("texts/a.txt");
    assert_eq!((game.assets[&text].as_str(), source.count("texts/a.txt")), ("hello", 6));
}

#[test]
fn listings_sidecars_and_the_search_for_an_id_are_retried() {
    let (mut game, source) = game();
    source.fail("list texts", 2);
    let folder = game.loaded::<Folder>("texts");
    assert_eq!(game.assets[&folder].files().len(), 1);

    source.fail("sidecar a.gltf", ALWAYS);
    assert_eq!(game.failure_of::<Prefab>("a.gltf").to_string(), "a.gltf: busy (3 tries)");
    assert_eq!((source.count("sidecar a.gltf"), source.count("a.gltf")), (3, 1));
    source.fail("sidecar a.gltf", 2);
    let model = game.loaded::<Prefab>("a.gltf");
    assert_eq!(game.assets[&model].textures().len(), 1);

    let id = "00000000-0000-4000-8000-000000000001";
    game.files.insert(
        "texts/a.txt.hecs",
        format!(r#"{{"format": "hecs-assets/sidecar", "version": 1, "id": "{id}"}}"#),
    );
    source.fail("sidecar texts/a.txt", ALWAYS);
    assert!(game.failure_of::<String>(format!("id://{id}")).is_transient());
    source.fail("sidecar texts/a.txt", 2);
    source.fail("list ", 2);
    let text = game.loaded::<String>(format!("id://{id}"));
    assert_eq!(game.assets[&text], "hello");
    source.fail("sidecar texts/a.txt", 2);
    assert_eq!(game.assets.sidecar("texts/a.txt").unwrap().id, id.parse().ok());
}

#[test]
fn a_pause_holds_neither_the_worker_nor_the_source() {
    let (_, source) = game();
    let assets = Assets::builder().source("", source.clone()).workers(1).build();
    let mut game = Game { assets, ..Game::new() };
    for call in ["a.bin", "sidecar a.png"] {
        source.fail_with(call, 1, Error::transient("busy").with_retries(1, DEADLINE));
    }
    let paused = (game.assets.load::<Bytes>("a.bin"), game.assets.load::<Texture>("a.png"));
    game.update_until(|_| source.count("a.bin") + source.count("sidecar a.png") == 2);
    game.loaded::<String>("texts/a.txt");
    assert_eq!(
        [game.assets.state(&paused.0), game.assets.state(&paused.1)],
        [LoadState::Pending, LoadState::Pending]
    );
}

#[test]
fn an_overlay_that_is_out_of_reach_does_not_show_the_file_below() {
    let (mut game, _) = game();
    let overlay = Flaky::default();
    overlay.fail("texts/a.txt", ALWAYS);
    game.assets.mount("", overlay);
    assert!(game.failure_of::<String>("texts/a.txt").is_transient());
}

#[test]
fn a_texture_that_is_out_of_reach_is_reported_and_can_be_asked_for_again_in_any_way() {
    type Ask = fn(&mut Game, hecs::Entity) -> Option<UntypedHandle>;
    let ways: [Ask; 4] = [
        |game, _| Some(game.assets.load::<Prefab>("a.gltf").into()),
        |game, _| Some(game.assets.load::<Texture>("a.png").into()),
        |game, _| {
            game.assets.reload("a.png");
            None
        },
        |game, batch| {
            game.world.get::<&mut Preloader>(batch).unwrap().retry(&game.assets);
            assert_eq!(report(game, batch), "2 loaded, 0 failed");
            None
        },
    ];
    for ask in ways {
        let (mut game, source) = game();
        source.fail("a.png", ALWAYS);
        let placed = game.world.spawn((SGMesh::new("a.gltf"), Transform64::IDENTITY));
        let batch = Preloader::new().with::<Prefab>(Critical, "a.gltf");
        let batch = game.world.spawn((batch.with_placement(Critical, placed),));
        let line = "a.gltf: a.png: busy (3 tries)";
        assert_eq!(report(&mut game, batch), format!("0 loaded, 2 failed\n{line}\n{line}"));
        (0..5).for_each(|_| game.update());
        assert_eq!(source.count("a.png"), 3);

        source.fail("a.png", 0);
        let _asked = ask(&mut game, batch);
        game.update_until(|game| game.count::<ShadedGeometry>() == 1);
        assert_eq!(textures_of(&game, "a.gltf"), Some(1));
        assert_eq!(game.count::<PlacementError>(), 0);
    }
}

#[test]
fn asking_again_reaches_dependencies_and_leaves_lasting_failures() {
    let (mut game, source) = game();
    game.files.insert("texts/bad.json", "{");
    source.fail("texts/a.txt", 3);
    let batch = || Preloader::new().with::<Folder>(Critical, "texts");
    let first = game.world.spawn((batch(),));
    assert_eq!(report(&mut game, first).lines().count(), 3);
    let second = game.world.spawn((batch(),));
    let second = report(&mut game, second);
    assert!(second.lines().count() == 2 && second.contains("bad.json"), "{second}");
    assert_eq!((source.count("texts/a.txt"), source.count("texts/bad.json")), (4, 1));
}

#[test]
fn a_reload_during_an_outage_keeps_the_whole_model() {
    let (mut game, source) = game();
    let model = game.loaded::<Prefab>("a.gltf");
    game.files.insert("a.gltf", files::gltf("a.bin", "b.png"));
    source.fail("b.png", ALWAYS);
    game.assets.reload("a.gltf");
    game.update_until(|game| game.assets.error(&model).is_some());
    assert_eq!(textures_of(&game, "a.gltf"), Some(1));
}

#[test]
fn a_users_loader_may_go_without_a_file_and_asking_twice_adds_no_tries() {
    struct Lenient;
    impl Loader for Lenient {
        type Asset = Note;

        fn extensions(&self) -> &[&str] {
            &["lenient"]
        }

        async fn load(&self, context: &LoadContext) -> Result<Note> {
            let first = context.load_value::<String>("texts/a.txt").await;
            let second = context.load_value::<String>("texts/a.txt").await;
            Ok(Note::new(&format!(
                "{:?}",
                [first, second].map(|it| it.unwrap_err().is_transient())
            )))
        }
    }
    let (mut game, source) = game();
    game.assets.add_loader(Lenient);
    game.files.insert("a.lenient", "");
    source.fail("texts/a.txt", ALWAYS);
    let note = game.loaded::<Note>("a.lenient");
    assert_eq!(
        (game.assets[&note].text.as_str(), source.count("texts/a.txt")),
        ("[true, true]", 3)
    );
}

#[cfg(feature = "obj")]
#[test]
fn an_obj_model_names_each_file_that_is_out_of_reach() {
    let (mut game, source) = game();
    game.files.insert("a.obj", "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n");
    game.files.insert("a.mtl", "newmtl m\nmap_Kd a.png\nmap_Ke b.png\n");
    game.files.insert("b.png", files::png([4; 4]));
    source.fail("a.mtl", 3);
    assert_eq!(game.failure_of::<Prefab>("a.obj").to_string(), "a.obj: a.mtl: busy (3 tries)");
    source.fail("a.png", 3);
    source.fail("b.png", 3);
    assert_eq!(
        game.failure_of::<Prefab>("a.obj").to_string(),
        "a.obj: a.png: busy (3 tries); b.png: busy (3 tries)"
    );
    let model = game.loaded::<Prefab>("a.obj");
    assert_eq!(game.assets[&model].textures().len(), 2);
}

#[cfg(feature = "usd")]
#[test]
fn a_usd_layer_that_is_out_of_reach_is_not_left_out() {
    let (mut game, source) = game();
    game.files.insert("a.usda", "#usda 1.0\n(subLayers = [@b.usda@])\ndef Xform \"A\" {}\n");
    game.files.insert("b.usda", "#usda 1.0\ndef Xform \"B\" {}\n");
    source.fail("b.usda", ALWAYS);
    let error = game.failure_of::<SceneBundle>("a.usda");
    assert!(error.is_transient() && error.to_string().contains("b.usda: busy"), "{error}");
    source.fail("b.usda", 2);
    let bundle = game.loaded::<SceneBundle>("a.usda");
    assert_eq!(game.assets[&bundle].warnings, [""; 0]);
}

#[cfg(feature = "unity")]
#[test]
fn unitys_index_does_not_remember_an_outage() {
    let (mut game, source) = game();
    let guid = "0123456789abcdef0123456789abcdef";
    let head = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n";
    let object = "--- !u!1 &1\nGameObject:\n  m_Name: Post\n  m_Component:\n  - component: {fileID: 2}\n\
                  --- !u!4 &2\nTransform:\n  m_GameObject: {fileID: 1}\n  m_Father: {fileID: 0}\n";
    let instance = format!(
        "--- !u!1001 &5\nPrefabInstance:\n  m_Modification:\n    m_TransformParent: {{fileID: 0}}\n  \
         m_SourcePrefab: {{fileID: 100100000, guid: {guid}, type: 3}}\n"
    );
    game.files.insert("Assets/Post.prefab", format!("{head}{object}"));
    game.files.insert("Assets/Post.prefab.meta", format!("guid: {guid}\n"));
    game.files.insert("Assets/a.unity", format!("{head}{instance}"));
    for call in ["list Assets", "Assets/Post.prefab.meta"] {
        source.fail(call, ALWAYS);
        assert!(game.failure_of::<SceneBundle>("Assets/a.unity").is_transient());
        source.fail(call, 0);
    }
    let bundle = game.loaded::<SceneBundle>("Assets/a.unity");
    assert!(game.assets[&bundle].nodes.iter().any(|node| node.name == "Post"));
}

#[cfg(feature = "ship")]
#[test]
fn a_source_over_another_does_not_multiply_the_tries() {
    let (inner, source) = game();
    source.fail("a.png", ALWAYS);
    let processed = ship::Processor::new(inner.assets).into_source();
    let mut game = Game { assets: Assets::builder().source("", processed).build(), ..Game::new() };
    assert!(game.failure_of::<Texture>("a.png").is_transient());
    assert_eq!(source.count("a.png"), 3);
}
