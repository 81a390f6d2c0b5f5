//! A mistyped key in a sidecar, a scene or a material is an error that names the nearest one.

use super::*;

fn file(kind: &str, body: &str) -> String {
    format!(r#"{{"format": "hecs-assets/{kind}", "version": 1, {body}}}"#)
}

#[track_caller]
fn assert_names(error: Error, unknown: &str, nearest: &str) {
    let words = format!("unknown field `{unknown}`; the nearest are {nearest:?}");
    assert!(error.to_string().contains(&words), "{error}");
}

#[test]
fn a_mistyped_editor_only_ships_nothing() {
    let studio = Studio::new();
    studio.write("motto.txt.hecs", file("sidecar", r#""editor-only": true"#));
    let error = studio.pack_with("game.pack", &PackOptions::default()).unwrap_err();
    assert!(error.to_string().starts_with("motto.txt.hecs: "), "{error}");
    assert_names(error, "editor-only", "editor_only");
    assert!(!studio.path("game.pack").exists());
}

#[test]
fn scenes_and_materials_are_checked_at_every_depth() {
    for (body, unknown, nearest) in [
        (r#""entities": [], "entitys": []"#, "entitys", "entities"),
        (r#""entities": [{"modle": "a.glb"}]"#, "modle", "model"),
        (r#""entities": [{"pose": {"translate": [1, 0, 0]}}]"#, "translate", "translation"),
    ] {
        assert_names(SavedScene::from_bytes(file("scene", body)).unwrap_err(), unknown, nearest);
    }
    let binding =
        r#""textures": [{"slot": "Normal", "texture": "a.png", "transform": {"ofset": 1}}]"#;
    for (body, unknown, nearest) in [
        (r#""baseColor": [1, 0, 0, 1]"#, "baseColor", "base_color"),
        (r#""clearcoat": {"roughnes": 1}"#, "roughnes", "roughness"),
        (binding, "ofset", "offset"),
    ] {
        let error = load_bytes::<Material>("a.material", file("material", body)).unwrap_err();
        assert_names(error, unknown, nearest);
    }
}

#[test]
fn the_settings_of_a_sidecar_are_checked_at_every_depth() {
    for (settings, unknown, nearest) in [
        (r#"{"model": {"lod": {}}}"#, "lod", "lods"),
        (r#"{"model": {"meshlets": {"max_vertexes": 9}}}"#, "max_vertexes", "max_vertices"),
    ] {
        let studio = Studio::new();
        studio
            .write("models/hut.gltf.hecs", file("sidecar", &format!(r#""settings": {settings}"#)));
        let loose = Game::over(studio.folder()).fetch::<Prefab>("models/hut.gltf");
        assert_names(loose.unwrap_err(), unknown, nearest);
        let packed = studio.pack_with("game.pack", &PackOptions::default());
        assert_names(packed.unwrap_err(), unknown, nearest);
    }
}

#[test]
fn a_slip_in_the_name_of_settings_is_an_error_and_a_users_own_name_is_not() {
    let pack = |settings: &str| {
        let studio = Studio::new();
        studio
            .write("models/hut.gltf.hecs", file("sidecar", &format!(r#""settings": {settings}"#)));
        studio.pack_with("game.pack", &PackOptions::default())
    };
    for (settings, unknown, nearest) in [
        (r#"{"modle": {"lods": {}}}"#, "modle", "model"),
        (r#"{"Processing": {"weld": true}}"#, "Processing", "process"),
        (r#"{"lods": {}}"#, "lods", "model"),
        (r#"{"quantize": true}"#, "quantize", "process"),
        (r#"{"process": {"quantise": true}}"#, "quantise", "quantize"),
    ] {
        let error = pack(settings).unwrap_err();
        assert!(error.to_string().contains("models/hut.gltf.hecs: settings"), "{error}");
        assert_names(error, unknown, nearest);
    }
    pack(r#"{"collision": {"convex": true}}"#).unwrap();
}

#[test]
fn a_users_settings_are_checked_too() {
    let studio = own_code::studio();
    for (settings, unknown, nearest) in
        [(r#"{"gain": {"xtra": 1}}"#, "xtra", "extra"), (r#"{"gian": {}}"#, "gian", "gain")]
    {
        studio.write("speed.gauge.hecs", file("sidecar", &format!(r#""settings": {settings}"#)));
        let loaded = own_code::game(studio.builder()).fetch::<own_code::Gauge>("speed.gauge");
        assert_names(loaded.unwrap_err(), unknown, nearest);
    }
}
