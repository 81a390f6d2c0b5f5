//! Text formats, as editors save them and as damage leaves them.

use std::fmt::Debug;

use hecs_assets::{scene::*, source::Sidecar, *};

use crate::support::one_file::{damage, load};

const SCENE: &str = include_str!("../golden/v1/edited.scene");
const MATERIAL: &str = include_str!("../golden/v1/cloth.material");
const SIDECAR: &str = include_str!("../golden/v1/wood.png.hecs");
const GRAPH: &str = r#"(
    parameters: { "speed": 0 },
    states: [(name: "Stand", clip: "Idle"), (name: "Go", clip: 1)], // the first is the start
    transitions: [(from: "Stand", to: "Go", when: "speed > 0.5", fade: 1)],
)"#;

/// With a byte order mark, with CRLF, with both, and as UTF-16.
fn as_editors_save(text: &str) -> [Vec<u8>; 4] {
    let crlf = text.replace('\n', "\r\n");
    let both = format!("\u{feff}{crlf}");
    let wide = both.encode_utf16().flat_map(u16::to_le_bytes).collect();
    [format!("\u{feff}{text}").into(), crlf.into(), both.into(), wide]
}

#[track_caller]
fn assert_same<T: Asset + Clone + Debug>(name: &str, text: &str) {
    let loaded = |bytes: &[u8]| format!("{:?}", load::<T>(name, bytes).unwrap());
    let clean = loaded(text.as_bytes());
    as_editors_save(text).iter().for_each(|saved| assert_eq!(loaded(saved), clean, "{name}"));
}

#[test]
fn our_own_formats_load_the_same_however_they_are_saved() {
    assert_same::<SavedScene>("a.scene", SCENE);
    assert_same::<AnimationGraph>("a.animgraph", GRAPH);
    for saved in as_editors_save(SIDECAR) {
        assert_eq!(Sidecar::from_bytes(saved), Sidecar::from_bytes(SIDECAR));
    }
    let color = |bytes: &[u8]| load::<Material>("a.material", bytes).unwrap().base_color;
    assert_eq!(as_editors_save(MATERIAL).map(|it| color(&it)), [color(MATERIAL.as_bytes()); 4]);
}

#[cfg(feature = "godot")]
#[test]
fn a_godot_scene_loads_the_same_however_it_is_saved() {
    let text = "[gd_scene format=3]\n; a comment\n[node name=\"Sign\" type=\"Node3D\"]\n\
        position = Vector3(1, 2, 3)\nmetadata/words = \"two\nlines\"\n";
    assert_same::<SceneBundle>("a.tscn", text);
}

#[cfg(feature = "unity")]
#[test]
fn a_unity_prefab_loads_the_same_however_it_is_saved() {
    let text = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n--- !u!1 &1\nGameObject:\n  \
        m_Name: 'A long\n    name\n\n'\n--- !u!4 &2\nTransform:\n  m_GameObject: {fileID: 1}\n  \
        m_LocalPosition: {x: 1, y: 2,\n    z: 3}\n";
    assert_same::<SceneBundle>("a.prefab", text);
}

#[test]
fn damage_to_our_own_formats_gives_errors() {
    fn survives<T: Asset + Clone>(name: &str, text: &str) {
        let refused = std::cell::Cell::new(0);
        damage(text.as_bytes(), 100, |bytes| {
            if let Err(error) = load::<T>(name, bytes) {
                assert_ne!(error.kind(), ErrorKind::Panicked, "{error}");
                refused.set(refused.get() + 1);
            }
        });
        assert!(refused.get() > 50, "{name}");
    }
    survives::<SceneBundle>("a.scene", SCENE);
    survives::<Material>("a.material", MATERIAL);
    survives::<AnimationGraph>("a.animgraph", GRAPH);
}
