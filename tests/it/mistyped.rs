//! A mistyped number in a text format is an error that names its file and its line.

use hecs_assets::{scene::*, *};

use crate::support::{one_file::load, scenes::*};

const SLIPS: [&str; 7] = ["1.5m", "1..5", "1.O", "--1", "1-2", "1,5", ""];

/// Imports the first of `files`, with `number` in place of `§`.
fn with(files: &[(&str, &str)], number: &str) -> Result<SceneBundle> {
    let texts: Vec<_> = files.iter().map(|it| (it.0, it.1.replace('§', number))).collect();
    import(&texts.iter().map(|(name, text)| (*name, text.as_bytes())).collect::<Vec<_>>())
}

fn assert_names(error: &Error, file: &str, text: &str) {
    let line = 1 + text.lines().position(|line| line.contains('§')).unwrap();
    let message = error.to_string();
    let named = message.split("line ").nth(1).and_then(|it| it.split([':', ' ']).next());
    assert_eq!(named, Some(&*line.to_string()), "{message}");
    assert!(message.contains(file) && error.kind() == ErrorKind::Malformed, "{message}");
}

/// The files load with 1 in place of `§`, and with none of `slips`.
#[track_caller]
fn refuses(files: &[(&str, &str)], slips: &[&str]) {
    with(files, "1").unwrap();
    let (file, text) = files.iter().find(|it| it.1.contains('§')).unwrap();
    for slip in slips {
        let Err(error) = with(files, slip) else { panic!("{slip:?} loads in {text}") };
        assert_names(&error, file, text);
    }
}

#[cfg(feature = "obj")]
mod obj {
    use super::*;

    const MODEL: &str = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl Oak\nf 1 2 3\n";

    #[test]
    fn vertices_and_faces() {
        for line in ["v § 0.5 0", "vn 0.5 § 0", "vt §", "v 0 \\\n0.5 0\nv § 0.5 0"] {
            refuses(&[("a.obj", &format!("{MODEL}{line}\n"))], &SLIPS);
        }
        for line in ["v 0 0 0 § 0.5 0", "f § 2 3", "f 1/§ 2/1 3/1", "s §"] {
            refuses(&[("a.obj", &format!("{MODEL}vt 0 0\n{line}\n"))], &SLIPS[..6]);
        }
    }

    #[test]
    fn libraries() {
        let refuses = |line: &str, slips| {
            refuses(&[("a.obj", MODEL), ("a.mtl", &format!("newmtl Oak\n{line}\n"))], slips);
        };
        refuses("Kd 0.5 § 0.5", &SLIPS);
        refuses("d §", &["1.5m", "O.5", "0,5,5", ""]);
        refuses("map_Kd -s 0.5 § a.png", &SLIPS[..6]);
        refuses("bump -bm § a.png", &SLIPS[..5]);
    }

    #[test]
    fn decimal_commas_and_grey_are_read() {
        let model = MODEL.replace("v 1 0 0", "v 1,5 0 2,5e-1");
        let library = "newmtl Oak\nKd 0,5 0,25 0,125 # a, b\nd 0,5\nKe 0.25\n";
        let bundle = with(&[("a.obj", &model), ("a.mtl", library)], "").unwrap();
        assert_eq!(bundle.meshes[0].primitives[0].geometry.positions()[1], [1.5, 0.0, 0.25]);
        assert_eq!(bundle.materials[0].base_color, [0.5, 0.25, 0.125, 0.5]);
        assert_eq!(bundle.materials[0].emissive, [0.25; 3]);
    }

    #[test]
    fn what_c_libraries_print_loads() {
        for number in ["inf", "Infinity", "nan", "-1.#IND", "1.#INF00", "1e+05"] {
            let model = format!("{MODEL}vn § 0 0\n");
            with(&[("a.obj", &model), ("a.mtl", "newmtl Oak\nNi §\n")], number).unwrap();
        }
    }
}

#[cfg(feature = "fbx")]
#[test]
fn fbx_properties_and_arrays() {
    let text = r#"FBXHeaderExtension: {
FBXVersion: 7400
}
Objects: {
Geometry: 1, "Geometry::m", "Mesh" {
Vertices: *9 {
a: 0,0,0,<point>,0,0,0,1,0
}
PolygonVertexIndex: *3 {
a: 0,<index>,-3
}
}
Model: 2, "Model::n", "Mesh" {
Properties70: {
P: "Lcl Translation", "Lcl Translation", "", "A",<vector>,2,3
P: "Visibility", "Visibility", "", "A",<scalar>
}
}
}
Connections: {
C: "OO",2,0
C: "OO",1,2
}
"#;
    let places = ["<point>", "<index>", "<vector>", "<scalar>"];
    for place in places {
        let text = places.iter().fold(text.replace(place, "§"), |text, it| text.replace(it, "1"));
        refuses(&[("a.fbx", &text)], &[&SLIPS[..], &["O.5", "1 5"]].concat());
        if place == "<scalar>" {
            with(&[("a.fbx", &text)], "-1.#IND").unwrap();
        }
    }
}

#[cfg(feature = "godot")]
#[test]
fn godot_scenes_resources_and_import_settings() {
    let scene = |head: &str, line: &str| {
        format!(
            "[gd_scene format=3]\n{head}\n[node name=\"A\" type=\"MeshInstance3D\"]\n{line}\nvisible = true\n"
        )
    };
    for line in [
        "transform = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, §, 2, 3)",
        "position = Vector3(1, 2, §)",
        "metadata/a = PackedVector2Array(§, 2)",
        "metadata/a = {\"b\": §}",
        "transparency = §",
    ] {
        refuses(&[("a.tscn", &scene("", line))], &SLIPS);
    }
    refuses(&[("a.tscn", &scene("", "a = PackedByteArray(§)"))], &["256", "1.5"]);
    let user = |file| {
        scene(&format!("[ext_resource path=\"{file}\" id=\"1\"]"), "mesh = ExtResource(\"1\")")
    };
    let sphere = "[gd_resource type=\"SphereMesh\" format=3]\n[resource]\nradius = §\n";
    refuses(&[("a.tscn", &user("b.tres")), ("b.tres", sphere)], &SLIPS);
    #[cfg(feature = "obj")]
    refuses(
        &[
            ("a.tscn", &user("b.obj")),
            ("b.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"),
            ("b.obj.import", "[params]\nscale_mesh=Vector3(§, 1, 1)\n"),
        ],
        &SLIPS,
    );
}

#[cfg(feature = "unity")]
#[test]
fn unity_objects_overrides_materials_and_import_settings() {
    let file = |body: &str| format!("%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n{body}\n");
    let object = |class: u32, fields: &str| {
        file(&format!(
            "--- !u!1 &1\nGameObject:\n  m_Name: B\n--- !u!{class} &2\nPart:\n  m_GameObject: {{fileID: 1}}\n  {fields}\n  m_Tag: 0"
        ))
    };
    for (class, fields) in [
        (4, "m_LocalPosition: {x: §, y: 2, z: 3}"),
        (4, "m_LocalScale: {x: 1, y: 2, z: §}"),
        (108, "m_Intensity: §"),
        (20, "field of view: §"),
        (23, "m_Enabled: §"),
    ] {
        refuses(&[("a.prefab", &object(class, fields))], &SLIPS);
    }
    let placed = object(4, "m_LocalPosition: {x: §, y: 2, z: 3}");
    with(&[("a.prefab", &placed)], "-Infinity").unwrap();

    let guid = format!("guid: {:032x}", 7);
    let instance = |target: u32| {
        file(&format!(
            "--- !u!1001 &9\nPrefabInstance:\n  m_SourcePrefab: {{fileID: 1, {guid}}}\n  m_Modification:\n    m_Modifications:\n    - target: {{fileID: {target}}}\n      propertyPath: m_LocalPosition.x\n      value: §\n      objectReference: {{fileID: 0}}"
        ))
    };
    let (plain, meta) = (placed.replace('§', "0"), ("b.prefab.meta", &*guid));
    refuses(&[("a.unity", &instance(2)), ("b.prefab", &plain), meta], &SLIPS);
    refuses(&[("a.unity", &instance(2).replace('§', "0")), ("b.prefab", &placed), meta], &SLIPS);
    // What is no part of the import may be a script, with any value.
    with(&[("a.unity", &instance(3)), ("b.prefab", &plain), meta], "left").unwrap();

    let drawn = object(
        137,
        &format!(
            "m_Mesh: {{fileID: 10202, guid: 0000000000000000e000000000000000}}\n  m_Materials:\n  - {{fileID: 5, {guid}}}"
        ),
    );
    for list in
        ["m_Floats:\n    - _Metallic: §", "m_Colors:\n    - _Color: {r: §, g: 1, b: 1, a: 1}"]
    {
        let material = file(&format!("--- !u!21 &5\nMaterial:\n  m_SavedProperties:\n    {list}"));
        refuses(&[("a.prefab", &drawn), ("b.mat", &material), ("b.mat.meta", &guid)], &SLIPS);
    }
    let settings = format!("{guid}\nModelImporter:\n  meshes:\n    globalScale: §\n");
    let model = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
    refuses(&[("a.obj", model), ("a.obj.meta", &settings)], &SLIPS);
}

#[cfg(feature = "usd")]
#[test]
fn usd_values_and_metadata_in_any_layer() {
    for line in [
        "double size = §",
        "double3 a = (§, 2, 3)",
        "double3 a = (3, 2, §)",
        "point3f[] a = [(0, 0, 0),\n(§, 2, 3)]",
        "matrix2d a = ((1, 0), (0, §))",
        "double a.timeSamples = {\n0: §, 2: 3\n}",
    ] {
        let text = format!("#usda 1.0\ndef Cube \"A\" {{\n{line}\nint b = 2 # 1.5m\n}}\n");
        refuses(&[("a.usda", &text)], &SLIPS);
        // openusd reads only finite samples of a scalar.
        let numbers = ["1e+05", "-inf", "nan"];
        for number in &numbers[..if line.contains("timeSamples") { 1 } else { 3 }] {
            with(&[("a.usda", &text.replace("size", "c"))], number).unwrap();
        }
        let user = "#usda 1.0\ndef \"B\" (references = @b.usda@</A>) {}\n";
        refuses(&[("a.usda", user), ("b.usda", &text)], &SLIPS);
    }
    let text = "#usda 1.0\n(\nmetersPerUnit = §\nupAxis = \"Y\"\n)\n";
    refuses(&[("a.usda", "#usda 1.0\n(subLayers = [@b.usda@])\n"), ("b.usda", text)], &SLIPS);
}

#[test]
fn gltf_documents_and_extensions() {
    for part in [
        r#""nodes": [{"translation": [§, 2, 3]}]"#,
        r#""nodes": [{}], "accessors": [{"componentType": 5126, "type": "SCALAR", "count": 1},
            {"componentType": 5126, "type": "VEC3", "count": 1}], "animations": [{"channels": [],
            "samplers": [{"input": 0, "output": §}]}]"#,
        r#""materials": [{"extensions": {"KHR_materials_ior": {"ior": §}}}]"#,
        r#""extensions": {"KHR_lights_punctual": {"lights": [{"type": "point", "range": §}]}}"#,
        r#""textures": [{}], "materials": [{"emissiveTexture": {"index": 0, "extensions":
            {"KHR_texture_transform": {"offset": [§, 2]}}}}]"#,
    ] {
        let extras = r#""extras": {"extensions": {"KHR_materials_ior": {"ior": "any"}}}"#;
        let text = format!("{{\"asset\": {{\"version\": \"2.0\"}},\n{extras},\n{part}\n}}");
        refuses(&[("a.gltf", &text)], &[&SLIPS[..], &["\"1.5m\""]].concat());
    }
}

#[track_caller]
fn refuses_as<T: Asset + Clone>(file: &str, text: &str) {
    let with = |number| load::<T>(file, text.replace('§', number).as_bytes()).map(drop);
    with("1").unwrap();
    for slip in SLIPS {
        let Err(error) = with(slip) else { panic!("{slip:?} loads in {text}") };
        assert_names(&error, file, text);
    }
}

#[test]
fn animation_graphs() {
    for part in ["fade: §, at_end: true", "when: \"speed > §\""] {
        let text = format!(
            "(parameters: {{\"speed\": 0}},\nstates: [(name: \"a\", clip: 0)],\ntransitions: [(to: \"a\", {part})],\n)"
        );
        refuses_as::<AnimationGraph>("a.animgraph", &text);
    }
    let text = "(states: [(name: \"a\", clip: 0)],\nparameters: {\"speed\": §, \"b\": 2},\n)";
    refuses_as::<AnimationGraph>("a.animgraph", text);
}

#[cfg(feature = "svg")]
#[test]
fn svg_sizes() {
    for (own, body) in [
        ("width=\"§\" height=\"2mm\"", ""),
        ("viewBox=\"0 0 § 2\"", ""),
        ("viewBox=\"0,0,2,2\"", "\n<rect width=\"§\" height=\"50%\"/>"),
    ] {
        let text = format!("<svg xmlns=\"http://www.w3.org/2000/svg\"\n{own}>{body}</svg>");
        refuses_as::<Texture>("a.svg", &text);
    }
}
