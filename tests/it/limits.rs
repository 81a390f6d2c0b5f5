//! Small files that would grow past the limits, or reach out of their source.
#![cfg(all(feature = "godot", feature = "unity", feature = "usd"))]

use hecs_assets::{source::MemorySource, *};
use serde_json::{Value, json};

use crate::support::scenes::{import_within, png};

type Files = Vec<(String, Vec<u8>)>;

fn one(name: &str, content: impl Into<Vec<u8>>) -> Files {
    vec![(name.into(), content.into())]
}

fn numbered(count: usize, extension: &str, text: impl Fn(usize) -> String) -> Files {
    (0..count).map(|at| (format!("{at}.{extension}"), text(at).into())).collect()
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// The entities of the first file, within 1 MiB and 1,000 nodes.
fn entities(files: Files) -> Result<usize> {
    let (source, mut limits) = (MemorySource::new(), Limits::default());
    (limits.decoded_bytes, limits.nodes) = (1 << 20, 1000);
    let first = files[0].0.clone();
    files.into_iter().for_each(|(name, bytes)| source.insert(&name, bytes));
    let mut assets = Assets::builder().source("", source).workers(0).limits(limits).build();
    let prefab = assets.load::<Prefab>(first);
    let _ = assets.block_on(&prefab);
    match assets.state(&prefab) {
        LoadState::Failed(error) => Err(error),
        _ => Ok(assets[&prefab].entity_count()),
    }
}

#[track_caller]
fn assert_refused(files: Files, limit: &str) {
    let error = entities(files).unwrap_err();
    assert!(error.kind() == ErrorKind::TooLarge && error.to_string().contains(limit), "{error}");
}

fn gltf(buffer: Vec<u8>, mut document: Value) -> Files {
    document["asset"] = json!({"version": "2.0"});
    document["buffers"] = json!([{"uri": "a.bin", "byteLength": buffer.len()}]);
    document["bufferViews"] = json!([{"buffer": 0, "byteLength": buffer.len()}]);
    [one("a.gltf", document.to_string()), one("a.bin", buffer)].concat()
}

fn zeros(count: usize, shape: &str) -> Value {
    json!({"componentType": 5126, "type": shape, "count": count})
}

#[test]
fn images_and_geometry_share_one_limit() {
    let with = |images: usize, points: usize| {
        let document = json!({
            "images": vec![json!({"bufferView": 0}); images],
            "textures": Value::from_iter((0..images).map(|source| json!({"source": source}))),
            "accessors": [zeros(points, "VEC3")],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 0}]}],
            "nodes": [{"mesh": 0}],
        });
        gltf(png(&[[0; 4]; 16_384]), document)
    };
    assert_eq!([with(10, 1), with(0, 25_000)].map(entities), [Ok(1), Ok(1)]);
    assert_refused(with(10, 25_000), "Limits::decoded_bytes");
    assert_refused(with(20, 1), "Limits::decoded_bytes");
}

#[test]
fn what_a_gltf_file_repeats_is_counted() {
    assert_refused(gltf(vec![], json!({"materials": vec![json!({}); 3000]})), "decoded_bytes");
    let primitive = json!({"attributes": {"POSITION": 0}, "mode": 0});
    let long_name = json!({
        "accessors": [zeros(1, "VEC3")],
        "meshes": [{"name": "a".repeat(10_000), "primitives": vec![&primitive; 200]}],
    });
    assert_refused(gltf(vec![], long_name), "decoded_bytes");
    let many_joints = json!({
        "accessors": [zeros(1, "VEC3")],
        "meshes": [{"primitives": [primitive]}],
        "skins": [{"joints": Vec::from_iter(0..500)}],
        "nodes": vec![json!({"mesh": 0, "skin": 0}); 500],
    });
    assert_refused(gltf(vec![], many_joints), "decoded_bytes");
}

fn usda(metadata: &str, prims: &str) -> String {
    format!("#usda 1.0\n({metadata})\n{prims}")
}

#[test]
fn usd_arcs_that_multiply_are_refused_before_they_are_composed() {
    for arc in ["references", "payload", "inherits", "specializes"] {
        let fan = |levels| {
            let level = |at: usize| {
                let child = |name| format!("def \"c{name}\" ({arc} = </W/L{}>) {{}}\n", at + 1);
                format!("def \"L{at}\" {{\n{}}}\n", repeated(3, child))
            };
            one("a.usda", usda("", &format!("def \"W\" {{\n{}}}", repeated(levels, level))))
        };
        assert_eq!(entities(fan(2)), Ok(18), "{arc}");
        assert_refused(fan(40), "prims: ");
    }
    let diamond = |at: usize| {
        let prim = |name| {
            let arcs = format!("references = [@{0}.usda@</P0>, @{0}.usda@</P1>]", at + 1);
            let set = format!("variantSet \"v\" = {{ \"a\" ({arcs}) {{}} }}");
            format!(
                "def \"P{name}\" (variantSets = \"v\"; variants = {{ string v = \"a\" }}) {{ {set} }}\n"
            )
        };
        usda("", &repeated(2, prim))
    };
    assert_eq!(entities(numbered(3, "usda", diamond)), Ok(2));
    assert_refused(numbered(40, "usda", diamond), "prims: ");
}

#[test]
fn usd_sublayers_and_variables_that_multiply_are_refused() {
    let doubling = |at: usize| {
        let next = at / 2 * 2 + 2;
        usda(&format!("subLayers = [@{next}.usda@, @{}.usda@]", next + 1), "")
    };
    assert_refused(numbered(80, "usda", doubling), "more than 2048 sublayers");
    let variables =
        repeated(40, |at| format!("string V{at} = '`\"${{V{0}}}${{V{0}}}\"`'\n", at + 1));
    let metadata = format!("expressionVariables = {{\n{variables}}}\nsubLayers = [@`${{V0}}`@]");
    assert_refused(one("a.usda", usda(&metadata, "")), "variables are used in other variables");
    let deep = format!("subLayers = [@`{}`@]", "not(".repeat(100_000));
    assert_refused(one("a.usda", usda(&deep, "")), "nested more than 128 deep");
}

#[test]
fn a_ring_of_usd_references_is_only_a_warning() {
    let ring = r#"def "A" (references = </B/c>) {} def "B" (references = </A/c>) {}"#;
    assert_eq!(entities(one("a.usda", usda("", ring))), Ok(2));
}

#[test]
fn a_long_usd_name_counts_for_each_prim_below_it() {
    let children = repeated(200, |at| format!("def \"c{at}\" {{}}\n"));
    let under = |name: String| one("a.usda", usda("", &format!("def \"{name}\" {{ {children} }}")));
    assert_eq!(entities(under("a".into())), Ok(201));
    assert_refused(under("a".repeat(10_000)), "Limits::decoded_bytes");
}

fn tscn(head: &str, root: &str, children: usize, child: &str) -> String {
    let children = repeated(children, |at| format!("[node name=\"{at}\" parent=\".\" {child}\n"));
    format!("[gd_scene format=3]\n{head}\n[node name=\"R\" type=\"Node3D\"]\n{root}\n{children}")
}

fn instances_of(path: &str, count: usize) -> Files {
    let head = format!("[ext_resource path=\"{path}\" id=\"1\"]");
    one("a.tscn", tscn(&head, "", count, "instance=ExtResource(\"1\")]"))
}

#[test]
fn the_metadata_of_godot_instances_is_counted() {
    let with = |length| {
        let leaf = tscn("", &format!("metadata/note = \"{}\"", "a".repeat(length)), 0, "");
        [instances_of("b.tscn", 200), one("b.tscn", leaf)].concat()
    };
    assert_eq!(entities(with(10)), Ok(201));
    assert_refused(with(10_000), "Limits::decoded_bytes");
}

#[test]
fn an_image_that_the_models_of_a_godot_scene_share_is_not_counted_for_each() {
    let model = json!({
        "asset": {"version": "2.0"}, "images": [{"uri": "atlas.png"}], "textures": [{"source": 0}],
    });
    let head = repeated(20, |at| format!("[ext_resource path=\"{at}.gltf\" id=\"{at}\"]\n"));
    let nodes = repeated(20, |at| {
        format!("[node name=\"{at}\" parent=\".\" instance=ExtResource(\"{at}\")]\n")
    });
    let files = [
        one("a.tscn", tscn(&head, &nodes, 0, "")),
        numbered(20, "gltf", |_| model.to_string()),
        one("atlas.png", png(&[[0; 4]; 16_384])),
    ];
    assert_eq!(entities(files.concat()), Ok(21));
}

#[test]
fn parsed_text_is_counted() {
    let list = format!("list = [{}]", "0,".repeat(50_000));
    assert_refused(one("a.tscn", tscn("", &list, 0, "")), "Limits::decoded_bytes");
    let yaml = format!("--- !u!1 &1\nGameObject:\n{}", "- 0\n".repeat(50_000));
    assert_refused(one("a.prefab", yaml), "Limits::decoded_bytes");
    assert_refused(one("a.usda", usda("", &"def\"a\"{}".repeat(50_000))), "Limits::decoded_bytes");
}

#[test]
fn nested_scenes_count_with_all_that_they_place() {
    let levels = |count| {
        numbered(count, "scene", |at| {
            let entities = vec![json!({"model": format!("{}.scene", at + 1)}); 5];
            json!({"format": "hecs-assets/scene", "version": 1, "entities": entities}).to_string()
        })
    };
    assert_eq!(entities(levels(4)), Ok(5));
    assert_refused(levels(30), "Limits::nodes");
}

#[test]
fn no_importer_asks_a_source_for_a_file_outside_it() {
    struct Watched(MemorySource);
    impl source::Source for Watched {
        async fn read(&self, file: &str, context: &source::ReadContext) -> Result<Bytes> {
            let is_outside = file.starts_with('/') || file.starts_with("C:") || file.contains("..");
            assert!(!is_outside, "{file}");
            self.0.read(file, context).await
        }
    }
    for way in ["../x", "/x", "C:/x", "a/../../x", "other://x"] {
        let image = json!({"images": [{"uri": format!("{way}.png")}], "textures": [{"source": 0}]});
        let cases = [
            gltf(vec![], image),
            one("a.usda", usda("", &format!("def \"A\" (references = @{way}.usda@) {{}}"))),
            instances_of(&format!("{way}.tscn"), 1),
            instances_of(&format!("res://../{way}.tscn"), 1),
            one("a.obj", format!("mtllib {way}.mtl\nv 0 0 0")),
            [
                one("a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nf 1 1 1"),
                one("a.mtl", format!("newmtl m\nmap_Kd {way}.png")),
            ]
            .concat(),
        ];
        for files in cases {
            let (own, first) = (MemorySource::new(), files[0].0.clone());
            files.into_iter().for_each(|(name, bytes)| own.insert(&name, bytes));
            let other = MemorySource::new().with("x.png", png(&[[0; 4]]));
            let builder = Assets::builder().source("", Watched(own)).source("other", other);
            let mut assets = builder.workers(0).build();
            let bundle = assets.load::<SceneBundle>(&first);
            assets.block_on(&bundle).unwrap();
            let SceneBundle { textures, warnings, .. } = &assets[&bundle];
            let told = warnings.len() == 1 && !warnings[0].contains("panicked");
            assert!(textures.is_empty() && told, "{first}, {way}: {warnings:?}");
        }
    }
}

#[test]
fn a_short_yaml_value_counts_as_what_it_takes_on_the_heap() {
    let prefab = |items| {
        let text = "%YAML 1.1\n--- !u!1 &1\nGameObject:\n".to_owned() + &"- 0\n".repeat(items);
        vec![("a.prefab".to_owned(), text.into_bytes())]
    };
    assert!(entities(prefab(5_000)).is_ok());
    assert_refused(prefab(20_000), "decoded_bytes");
}

#[test]
fn obj_objects_over_one_pool_of_vertices_take_only_their_own() {
    use hecs_assets::scene::Semantic;

    const OBJECTS: usize = 400;
    let pool = repeated(20_000, |i| format!("v {i} {} 0 1 0 0\nvt {i} 0\n", i % 2));
    let mut limits = Limits::default();
    limits.decoded_bytes = 16 << 20;
    for keyword in ["o", "g"] {
        let face = |i| format!("{keyword} n{i}\nf {0}/{0}/1 {1}/{1}/-1 -1/-1/1\n", i + 1, i + 2);
        let text = format!("{pool}vn 0 0 1\n{}", repeated(OBJECTS, face));
        let model = import_within(limits, &[("a.obj", text.as_bytes())], "a.obj").unwrap();
        let nodes: Vec<_> = model.nodes.iter().filter(|node| node.mesh.is_some()).collect();
        assert_eq!(nodes.len(), OBJECTS);
        for (i, node) in nodes.into_iter().enumerate() {
            let geometry = &model.meshes[node.mesh.unwrap()].primitives[0].geometry;
            let xs = [i, i + 1, 19_999];
            assert_eq!(&*node.name, format!("n{i}"));
            assert_eq!(geometry.positions(), xs.map(|x| [x as f32, (x % 2) as f32, 0.0]));
            assert_eq!(geometry.uvs(0).unwrap(), xs.map(|x| [x as f32, 1.0]));
            assert_eq!(geometry.normals().unwrap(), [[0.0, 0.0, 1.0]; 3]);
            assert!(geometry.attribute(&Semantic::Color(0)).is_some());
        }
    }
}
