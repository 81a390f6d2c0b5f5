//! Sources that come and go while the game runs, and the cache.

use hecs_assets::{scene::*, source::*, *};

use crate::support::{Game, files, notes::*};

fn caching() -> Game {
    let mut game = Game::new();
    game.assets.set_cache_budget(Some(1 << 20));
    game.assets.add_loader(NoteLoader);
    game
}

fn text(game: &mut Game, path: &str) -> String {
    let handle = game.loaded::<String>(path);
    game.assets[&handle].clone()
}

#[test]
fn a_mount_and_an_unmount_win_over_the_cache_with_or_without_an_update() {
    for updates in [0, 2] {
        let mut game = caching();
        game.files.insert("a.txt", "base");
        assert_eq!(text(&mut game, "a.txt"), "base");
        (0..updates).for_each(|_| game.update());
        game.assets.mount("", MemorySource::new().with("a.txt", "mod"));
        assert!(game.assets.peek::<String>("a.txt").is_none());
        (0..updates).for_each(|_| game.update());
        assert_eq!(text(&mut game, "a.txt"), "mod");
        game.update();
        assert!(game.assets.peek::<String>("a.txt").is_some() && game.known_assets() == 1);
        game.assets.unmount("").unwrap();
        assert_eq!(text(&mut game, "a.txt"), "base");
        game.assets.unmount("").unwrap();
        assert_eq!(game.failure_of::<String>("a.txt").kind(), ErrorKind::NotFound);
        assert_eq!(
            game.assets.unmount("").unwrap_err().to_string(),
            "no source is mounted as \"\""
        );
    }
}

#[test]
fn a_cached_model_and_its_parts_give_way_to_a_mounted_texture_and_buffer() {
    let mut game = caching();
    game.files.insert("a.gltf", files::gltf("a.bin", "a.png"));
    game.files.insert("a.bin", files::buffer(1.0));
    game.files.insert("a.png", files::png([1; 4]));
    let look = |game: &mut Game| {
        let geometry = game.loaded::<Geometry>("a.gltf#Mesh0/Primitive0");
        let model = game.loaded::<Prefab>("a.gltf");
        let texture = &game.assets[game.assets[&model].textures().next().unwrap().1];
        (game.assets[&geometry].positions()[1][0], texture.levels[0][0])
    };
    assert_eq!(look(&mut game), (1.0, 1));
    game.update();
    let overlay = MemorySource::new().with("a.png", files::png([2; 4]));
    game.assets.mount("", overlay.with("a.bin", files::buffer(2.0)));
    assert_eq!(look(&mut game), (2.0, 2));
}

#[test]
fn what_is_in_use_stays_and_neither_it_nor_what_is_made_from_it_is_cached() {
    let mut game = caching();
    game.assets.mount("dlc", MemorySource::new().with("a.note", "base"));
    game.files.insert("taker.note", "take dlc://a.note");
    game.files.insert("needer.note", "need dlc://a.note");
    game.files.insert("other.txt", "");
    text(&mut game, "other.txt");
    let held = game.loaded::<Note>("dlc://a.note");
    game.assets.mount("dlc", MemorySource::new().with("a.note", "mod"));
    let look = |game: &mut Game| {
        let [taker, needer] = ["taker.note", "needer.note"].map(|path| game.loaded::<Note>(path));
        let needed = &game.assets[&needer].needs[0];
        [&taker, needed].map(|note| game.assets[note].text.clone())
    };
    assert_eq!(look(&mut game), ["base", "base"]);
    assert_eq!(game.loaded::<Note>("dlc://a.note"), held);
    drop(held);
    game.update();
    assert_eq!(look(&mut game), ["mod", "mod"]);
    assert!(game.assets.peek::<String>("other.txt").is_some(), "another name keeps its cache");
}

#[test]
fn a_load_that_a_mount_overtakes_is_not_cached() {
    let (mut game, gate) = Game::gated(&[("a.txt", "base")]);
    game.assets.set_cache_budget(Some(1 << 20));
    gate.hold("a.txt");
    let early = game.assets.load::<String>("a.txt");
    game.update();
    game.assets.mount("", MemorySource::new().with("a.txt", "mod"));
    gate.release("a.txt");
    game.assets.block_on(&early).unwrap();
    drop(early);
    game.update();
    assert_eq!(text(&mut game, "a.txt"), "mod");
}

#[test]
fn a_mounted_id_sidecar_listing_and_missing_file_all_show() {
    let mut game = caching();
    let id = "00000000-0000-4000-8000-000000000001";
    let sidecar = format!(r#"{{"format": "hecs-assets/sidecar", "version": 1, "id": "{id}"}}"#);
    game.files.insert("in/a.txt", "base");
    game.files.insert("in/a.txt.hecs", sidecar.clone());
    game.files.insert("a.png", files::png([1; 4]));
    let look = |game: &mut Game| {
        let (folder, texture) = (game.loaded::<Folder>("in"), game.loaded::<Texture>("a.png"));
        let (files, space) =
            (game.assets[&folder].files().len(), game.assets[&texture].color_space);
        (text(game, &format!("id://{id}")), files, space)
    };
    assert_eq!(look(&mut game), ("base".into(), 1, ColorSpace::Srgb));
    let missing = game.assets.load::<String>("new.txt");
    game.assets.block_on(&missing).unwrap_err();
    game.update();
    let linear = r#"{"format": "hecs-assets/sidecar", "version": 1, "settings": {"texture": {"role": "Data"}}}"#;
    let overlay = MemorySource::new().with("in/b.txt", "mod").with("in/b.txt.hecs", sidecar);
    game.assets.mount("", overlay.with("a.png.hecs", linear).with("new.txt", "new"));
    assert_eq!(look(&mut game), ("mod".into(), 2, ColorSpace::Linear));
    assert_eq!(text(&mut game, "new.txt"), "new");
}
