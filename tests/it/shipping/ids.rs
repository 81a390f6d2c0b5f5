use super::*;

fn rename(studio: &Studio, from: &str, to: &str) {
    for suffix in ["", Sidecar::SUFFIX] {
        let [from, to] = [from, to].map(|file| studio.asset(&format!("{file}{suffix}")));
        std::fs::rename(from, to).unwrap();
    }
}

#[test]
fn import_gives_ids_to_the_files_that_have_none_and_keeps_their_settings() {
    let studio = Studio::new();
    studio.write(".git/config", "");
    let data = TextureSettings::new(TextureRole::Data);
    studio.save("wood.png.hecs", &Sidecar::default().with_settings(&data));
    let written = write_sidecars(studio.path("assets")).unwrap();
    assert_eq!(written, ["models/barn.gltf", "models/wall.bin", "motto.txt", "wood.png"]);
    assert_eq!(write_sidecars(studio.path("assets")).unwrap(), [""; 0]);

    let mut game = Game::over(studio.folder());
    assert_eq!(game.assets.sidecar("models/hut.gltf").unwrap().id, Some(HUT));
    let wood = game.assets.sidecar("wood.png").unwrap().id.unwrap();
    assert_eq!(game.fetch::<Texture>(wood).unwrap().role, TextureRole::Data);
}

#[test]
fn a_live_placement_follows_its_id_through_a_rename() {
    let studio = Studio::new();
    let mut game = Game::over(studio.folder());
    let hut = game.put_up(HUT);
    rename(&studio, "models/hut.gltf", "models/cabin.gltf");
    studio.write("models/cabin.gltf", gltf(9.0));
    game.assets.reload("models/hut.gltf");
    game.settle();
    assert_eq!(game.position(game.node(hut, "wall")), [9.0, 0.0, 0.0]);
}

#[test]
fn two_files_with_one_id_are_an_error_that_names_both() {
    let studio = Studio::new();
    studio.save("models/barn.gltf.hecs", &Sidecar::new(HUT));
    let errors = [
        Game::over(studio.folder()).fetch::<Prefab>(HUT).unwrap_err(),
        write_sidecars(studio.path("assets")).unwrap_err(),
        studio.pack_with("game.pack", &PackOptions::default()).unwrap_err(),
    ];
    for error in errors {
        assert!(
            error.to_string().contains("models/barn.gltf and models/hut.gltf both have the id"),
            "{error}"
        );
    }
}

#[test]
fn a_sidecar_that_was_left_behind_claims_nothing() {
    let studio = Studio::new();
    studio.save("models/gone.gltf.hecs", &Sidecar::new(HUT));
    assert_eq!(Game::over(studio.folder()).fetch::<Prefab>(HUT).unwrap().entity_count(), 2);
}

#[test]
fn a_changed_sidecar_reloads_its_file_and_a_broken_one_is_named() {
    let studio = Studio::new();
    let mut game = Game::over(studio.folder());
    let wood = game.assets.load::<Texture>("wood.png");
    game.assets.block_on(&wood).unwrap();
    let data = TextureSettings::new(TextureRole::Data);
    studio.save("wood.png.hecs", &Sidecar::default().with_settings(&data));
    game.assets.reload("wood.png.hecs");
    game.settle();
    assert_eq!(game.assets[&wood].role, TextureRole::Data);

    studio.write("wood.png.hecs", r#"{"format": "hecs-assets/sidecar", "version": 1, "id": "7"}"#);
    let error = Game::over(studio.folder()).fetch::<Texture>("wood.png").unwrap_err().to_string();
    assert!(
        error.starts_with("wood.png: wood.png.hecs: the sidecar is damaged: \"7\" is not a UUID"),
        "{error}"
    );
}

#[test]
fn sidecars_can_be_turned_off() {
    let studio = Studio::new();
    studio.write("wood.png.hecs", "not a sidecar");
    let mut game = Game { assets: studio.builder().sidecars(false).build(), ..Game::new() };
    assert_eq!(game.fetch::<Texture>("wood.png").unwrap().role, TextureRole::Color);
    assert_eq!(game.fetch::<Prefab>(HUT).unwrap_err().kind(), ErrorKind::NotFound);
}
