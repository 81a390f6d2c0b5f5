//! Models as the pipeline sees them: several files, shared, held back, missing and reloaded.

use std::sync::Arc;

use hecs_assets::{scene::*, *};

use crate::support::{Game, files, gate::Gate, models::skinned};

/// `a.gltf` and `b.gltf`, each with its own buffer, which share `wood.png`.
fn two_models() -> (Game, Gate) {
    let (game, gate) = Game::gated(&[]);
    for name in ["a", "b"] {
        game.files.insert(&format!("{name}.gltf"), files::gltf(&format!("{name}.bin"), "wood.png"));
        game.files.insert(&format!("{name}.bin"), files::buffer(1.0));
    }
    game.files.insert("wood.png", files::png([1; 4]));
    (game, gate)
}

#[test]
fn the_scene_a_mesh_a_clip_and_5000_placements_are_one_read_and_one_parse() {
    struct CountParses(std::sync::mpsc::Sender<()>);
    impl Transformer for CountParses {
        type Asset = SceneBundle;
        async fn transform(&self, bundle: SceneBundle, _: &LoadContext) -> Result<SceneBundle> {
            self.0.send(()).unwrap();
            Ok(bundle)
        }
    }
    let ((mut game, gate), (parsed, parses)) = (two_models(), std::sync::mpsc::channel());
    game.assets.add_transformer(CountParses(parsed));
    let mesh = game.assets.load::<Geometry>("a.gltf#Mesh0/Primitive0");
    let clip = game.assets.load::<Clip>("a.gltf#Clip/rest");
    let scene = game.assets.load::<Prefab>("a.gltf#Scene0");
    (0..5000).for_each(|_| _ = game.spawn_model("a.gltf", 0.0));
    game.settle();
    assert!(game.assets.get(&clip).is_some() && game.assets.get(&scene).is_some());
    let drawn = game.world.query_mut::<&ShadedGeometry>().into_iter();
    assert_eq!(drawn.filter(|drawn| drawn.geometry == mesh.id()).count(), 5000);
    let reads = ["a.gltf", "a.bin", "wood.png"].map(|file| gate.reads_of(file));
    assert_eq!((reads, parses.try_iter().count()), ([1; 3], 1));
}

#[test]
fn a_model_is_not_ready_while_one_texture_is_held_back() {
    let (mut game, gate) = two_models();
    gate.hold("wood.png");
    let model = game.assets.load::<Prefab>("a.gltf");
    let batch = game.world.spawn((Preloader::new().with_handle(PreloadLevel::High, &model),));
    (0..5).for_each(|_| game.update());
    assert_eq!(game.assets.state_with_dependencies(&model), LoadState::Pending);
    let awaited: Vec<_> = game.world.get::<&Preloader>(batch).unwrap().waiting_for().collect();
    assert_eq!(awaited, ["a.gltf", "wood.png"].map(|path| Awaited::Load(path.into())));
    gate.release("wood.png");
    game.update();
    assert_eq!(game.assets.state_with_dependencies(&model), LoadState::Loaded);
}

#[test]
fn a_missing_buffer_ends_the_batch_naming_both_files() {
    let (mut game, _) = two_models();
    game.files.remove("b.bin");
    let batch = Preloader::new().with_files(PreloadLevel::Critical, ["a.gltf", "b.gltf"]);
    let batch = game.world.spawn((batch,));
    game.settle();
    let report = game.world.get::<&Preloader>(batch).unwrap().report().unwrap().to_string();
    assert!(report.starts_with("1 loaded, 1 failed\nb.gltf: "), "{report}");
    assert!(report.ends_with("buffer 0: b.bin: not found"), "{report}");
}

#[test]
fn a_models_size_is_that_of_its_data() {
    let (mut game, _) = two_models();
    let mut large = std::io::Cursor::new(Vec::new());
    image::RgbaImage::new(128, 128).write_to(&mut large, image::ImageFormat::Png).unwrap();
    game.files.insert("wood.png", large.into_inner());
    let models = ["a.gltf", "b.gltf"].map(|path| game.loaded::<Prefab>(path));
    game.update();
    let (one, both, pixels) =
        (game.assets.byte_size(&models[0]), game.assets.total_bytes(), 1 << 16);
    assert!(pixels < one && one < both && both < pixels + 10_000, "{one} {both}");
}

#[test]
fn a_changed_buffer_or_shared_texture_is_told_once_in_dependency_order() {
    let (mut game, _) = two_models();
    let _models = ["a.gltf", "b.gltf"].map(|path| game.loaded::<Prefab>(path));
    game.update();
    let mut reader = game.assets.events();
    let mut news_after = |file, bytes: Vec<u8>| {
        game.files.insert(file, bytes);
        game.assets.reload(file);
        game.settle();
        game.news(&mut reader)
    };
    let news = news_after("a.bin", files::buffer(2.0));
    assert_eq!(news, ["Changed a.gltf#Mesh0/Primitive0", "Changed a.gltf"]);
    let news = news_after("wood.png", files::png([2; 4]));
    assert_eq!((news.len(), news[0].as_str()), (5, "Changed wood.png"), "{news:?}");
    for model in ["a.gltf", "b.gltf"] {
        let own: Vec<_> = news.iter().filter(|line| line.contains(model)).cloned().collect();
        assert_eq!(
            own,
            [format!("DependencyChanged {model}#Material0"), format!("Changed {model}")]
        );
    }
}

/// The limit is the whole process's, so the test runs itself in another. Windows has no such limit.
#[cfg(unix)]
#[test]
fn many_models_finish_under_a_limit_of_256_open_files() {
    use hecs_assets::source::FolderSource;
    use std::{fs, process::Command};

    const INNER: &str = "HECS_ASSETS_TEST_FEW_FILES";
    if std::env::var_os(INNER).is_none() {
        let this = std::thread::current().name().unwrap().to_owned();
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"ulimit -n 256 && exec "$0" --exact "$1""#]).env(INNER, "1");
        let output = shell.arg(std::env::current_exe().unwrap()).arg(this).output().unwrap();
        let output = String::from_utf8_lossy(&output.stdout);
        return assert!(output.contains("ok. 1 passed"), "{output}");
    }
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("wood.png"), files::png([1; 4])).unwrap();
    for n in 0..1500 {
        let model = files::gltf(&format!("{n}.bin"), "wood.png");
        fs::write(root.path().join(format!("{n}.gltf")), model).unwrap();
        fs::write(root.path().join(format!("{n}.bin")), files::buffer(1.0)).unwrap();
    }
    for (workers, cap) in [(8, 1500), (1, 1)] {
        let builder = Assets::builder().source("", FolderSource::new(root.path()));
        let mut assets = builder.workers(workers).build();
        assets.set_concurrency(cap);
        let folder =
            assets.load::<Folder>(Request::new("").with_settings(&FolderSettings::only(&["gltf"])));
        assets.block_on(&folder).unwrap();
        let whole = assets.iter::<Prefab>().filter(|(_, prefab)| prefab.warnings().is_empty());
        assert_eq!(whole.count(), 1500);
    }
}

#[test]
fn a_loaders_broken_clip_fails_the_model() {
    let with = |change: fn(&mut Channel)| {
        let mut bundle = skinned();
        change(&mut Arc::make_mut(&mut bundle.clips[0]).channels[0]);
        bundle
    };
    let (mut game, _) = Game::with_models([
        ("a.model", with(|channel| channel.node = 99)),
        ("b.model", with(|channel| channel.values = [f32::NAN; 6].into())),
    ]);
    for (file, cause) in [("a.model", "node index 99"), ("b.model", "its values hold NaN")] {
        let model = game.assets.load::<Prefab>(file);
        let error = game.assets.block_on(&model).unwrap_err().to_string();
        assert!(error.contains(file), "{error}");
        assert!(error.contains(&format!("clip 0: channel 0: {cause}")), "{error}");
    }
}

#[test]
fn a_clips_size_counts_times_and_long_values_once_however_many_channels_share_them() {
    let channel = |keys: usize| {
        let (times, values) = (vec![0.0; keys], vec![0.0; 3 * keys]);
        Channel::new(0, "", Property::Scale, Interpolation::Step, times, values)
    };
    let distinct = [channel(1000), channel(2000), channel(3000)];
    let clip = Clip::new("", distinct.iter().cycle().take(30).cloned().collect());
    let lists = size_of::<Clip>() + size_of_val(&*clip.channels);
    assert_eq!(clip.byte_size(), lists + 6000 * 4 * size_of::<f32>());
}
