//! One suite for every way to serve a game's files.

use super::*;

macro_rules! on_each_back_end {
    ($($test:ident),* $(,)?) => {
        on_each_back_end!(@ folder, |studio: &Studio| studio.folder(), $($test),*);
        on_each_back_end!(@ pack, packed, $($test),*);
        on_each_back_end!(@ embedded, embedded, $($test),*);
        on_each_back_end!(@ processed, |studio: &Studio| studio.processor().into_source(), $($test),*);
        on_each_back_end!(@ project, gathered, $($test),*);
    };
    (@ $back_end:ident, $source:expr, $($test:ident),*) => {
        mod $back_end {
            use super::*;
            $(#[test]
            fn $test() {
                let studio = furnished();
                super::$test(Game::over($source(&studio)));
            })*
        }
    };
}

on_each_back_end!(
    a_model_is_placed_with_its_geometry_and_pixels,
    labels_choose_parts,
    models_and_requests_share_a_texture,
    an_id_names_its_file,
    a_sidecar_gives_settings,
    scenes_and_materials_load,
    a_missing_file_is_not_found,
);

fn furnished() -> Studio {
    let studio = Studio::new();
    studio.write("bumps.png", png([128, 128, 255, 255]));
    let normals = TextureSettings::new(TextureRole::Normal);
    studio.save("bumps.png.hecs", &Sidecar::default().with_settings(&normals));
    let material = json!({
        "format": "hecs-assets/material", "version": 1,
        "roughness": 0.25, "textures": [{"slot": "Normal", "texture": "wood.png"}],
    });
    studio.write("rough.material", material.to_string());
    let scene = json!({
        "format": "hecs-assets/scene", "version": 1,
        "entities": [{
            "name": "home", "model": AssetPath::from(HUT), "pose": {"translation": [0, 0, 7]},
            "overrides": {"materials": [["Wood", "rough.material"]]},
        }],
    });
    studio.write("farm.scene", scene.to_string());
    studio
}

fn packed(studio: &Studio) -> Pack {
    let pack = studio.pack("game.pack");
    std::fs::remove_dir_all(studio.path("assets")).unwrap();
    pack
}

fn embedded(studio: &Studio) -> Pack {
    packed(studio);
    // `include_bytes!` promises no alignment.
    let shifted = Bytes::from([vec![0], std::fs::read(studio.path("game.pack")).unwrap()].concat());
    Pack::from_bytes(shifted.slice(1..shifted.len()).unwrap()).unwrap()
}

fn gathered(studio: &Studio) -> Project {
    let (project, _) = studio.processor().gather(&PackOptions::default(), |_| {}).unwrap();
    project.save_json(studio.path("game.json")).unwrap();
    Project::open(studio.path("game.json")).unwrap()
}

fn a_model_is_placed_with_its_geometry_and_pixels(mut game: Game) {
    let hut = game.put_up("models/hut.gltf");
    assert_eq!(game.position(game.node(hut, "door")), [1.0, 2.0, 0.0]);
    let (geometry, material) = game.drawn_by(hut, "wall");
    assert_eq!(geometry.positions(), [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    for (slot, space) in
        [(TextureSlot::BaseColor, ColorSpace::Srgb), (TextureSlot::Occlusion, ColorSpace::Linear)]
    {
        let texture = &game.assets[&material.texture(slot).unwrap().texture];
        assert_eq!((texture.role, texture.color_space), (slot.role(), space));
        assert_eq!(texture.levels[0][..8], [0, 0, 0, 255, 200, 100, 50, 255]);
    }
}

fn labels_choose_parts(mut game: Game) {
    assert_eq!(game.fetch::<Material>("models/hut.gltf#Material/Wood").unwrap().name, "Wood");
    game.put_up("models/hut.gltf#Node/door");
    assert_eq!(game.names(), ["door"]);
}

fn models_and_requests_share_a_texture(mut game: Game) {
    let direct = game.assets.load::<Texture>("wood.png");
    for model in ["models/hut.gltf", "models/barn.gltf"] {
        let placement = game.put_up(model);
        let binding = game.drawn_by(placement, "wall").1.texture(TextureSlot::BaseColor).unwrap();
        assert_eq!(binding.texture.id(), direct.id());
    }
}

fn an_id_names_its_file(mut game: Game) {
    let (by_id, by_path) = (game.put_up(HUT), game.put_up("models/hut.gltf"));
    assert!(std::ptr::eq(game.drawn_by(by_id, "wall").0, game.drawn_by(by_path, "wall").0));
    assert_eq!(game.fetch::<Material>(format!("id://{HUT}#Material0")).unwrap().name, "Wood");
    let unknown = game.fetch::<Prefab>(StableId::from_u128(7)).unwrap_err();
    assert_eq!(
        unknown.to_string(),
        "id://00000000-0000-0000-0000-000000000007: no file has this id"
    );
}

fn a_sidecar_gives_settings(mut game: Game) {
    assert_eq!(game.fetch::<Texture>("bumps.png").unwrap().role, TextureRole::Normal);
    let data = Request::new("bumps.png").with_settings(&TextureSettings::new(TextureRole::Data));
    assert_eq!(game.fetch::<Texture>(data).unwrap().role, TextureRole::Data);
}

fn scenes_and_materials_load(mut game: Game) {
    let farm = game.put_up("farm.scene");
    game.settle();
    game.update();
    let home = game.node(farm, "home");
    assert_eq!(game.position(game.node(home, "door")), [1.0, 2.0, 7.0]);
    let material = game.drawn_by(home, "wall").1;
    assert_eq!(material.roughness, 0.25);
    assert_eq!(game.assets[&material.textures[0].texture].role, TextureRole::Normal);
    assert_eq!(game.fetch::<SavedScene>("farm.scene").unwrap().len(), 1);
}

fn a_missing_file_is_not_found(mut game: Game) {
    assert_eq!(game.fetch::<String>("motto.txt").unwrap(), "Columns, not rows");
    let error = game.fetch::<Prefab>("models/shed.gltf").unwrap_err();
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (ErrorKind::NotFound, "models/shed.gltf: not found")
    );
}
