use ErrorKind::*;
use glam::Mat4;

use super::*;

const LFS: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n";
const HTML: &str = "<!DOCTYPE html>\n<html><head><title>404 Not Found</title></head></html>";

#[track_caller]
fn assert_refused(error: Error, kind: ErrorKind, cause: &str) {
    let message = error.to_string();
    assert!(message.starts_with("a.glb: ") && message.contains(cause), "{message}\nlacks: {cause}");
    assert_eq!(error.kind(), kind, "{message}");
}

fn with_buffer_file(uri: &str, name: &str, content: impl Into<Bytes>) -> Result<SceneBundle> {
    let mut game = Game::new();
    game.files.insert("a.glb", Gltf::triangle().text(Some(uri)));
    game.files.insert(name, content);
    load(&mut game, "a.glb")
}

#[test]
fn a_file_as_tools_save_it_reads_like_a_clean_one() {
    let gltf = Gltf::triangle();
    let (text, clean) = (gltf.embedded(), gltf.geometry());
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; 10] = [
        text.clone().into(),
        format!("\u{feff}{text}\r\n").into(),
        format!("{text}\0\0").into(),
        utf16,
        text.replace('/', "\\/").into(),
        text.replace("base64,AAAA", "base64,AA\\r\\nAA").into(),
        text.replace("\"count\":3", "\"count\":3.0").replace("5126", "5.126e3").into(),
        text.replace("\"mesh\":0", "\"mesh\":0,\"skin\":-1,\"camera\":null,\"extensions\":null")
            .into(),
        text.replace("\"2.0\"", "2.1").into(),
        [gltf.glb(), b"trailing".to_vec()].concat(),
    ];
    for (i, file) in files.into_iter().enumerate() {
        assert!(i == 0 || file != text.as_bytes(), "variant {i} changes nothing");
        let bundle = read(file).unwrap_or_else(|error| panic!("variant {i}: {error}"));
        assert_eq!((&bundle.meshes[0].primitives[0].geometry, bundle.warnings), (&clean, vec![]));
    }
}

#[test]
fn a_buffer_is_found_however_its_uri_is_escaped() {
    for (uri, name) in [
        ("a%20b+c.bin", "a b+c.bin"),
        ("100% #1.bin", "100% #1.bin"),
        ("a%20b.bin", "a%20b.bin"),
        ("%E2%9D%A4.bin", "❤.bin"),
        (".\\data\\a.png", "data/a.png"),
    ] {
        let bundle = with_buffer_file(uri, name, Gltf::triangle().buffer).unwrap();
        assert_eq!(bundle.meshes[0].primitives[0].geometry.positions(), TRIANGLE, "{uri}");
    }
}

#[test]
fn a_buffer_that_cannot_be_read_is_named_with_the_cause() {
    let sound = || Bytes::from(Gltf::triangle().buffer);
    for (uri, content, kind, cause) in [
        ("gone.bin", sound(), NotFound, "buffer 0: gone.bin: not found"),
        ("a.bin", LFS.into(), Malformed, "buffer 0: a.bin: this is a Git LFS pointer"),
        ("a.bin", HTML.into(), Malformed, "buffer 0: a.bin: this is an HTML page"),
        ("a.bin", vec![0; 20].into(), Malformed, "buffer 0: a.bin: truncated: 20 of 36 bytes"),
        ("../a.bin", sound(), OutsideRoot, "../a.bin"),
        ("%2e%2e%2fa.bin", sound(), OutsideRoot, "../a.bin"),
        ("/a.bin", sound(), OutsideRoot, "/a.bin"),
        ("other://a.bin", sound(), OutsideRoot, "only relative URIs"),
        ("data:;base64,!!!!", sound(), Malformed, "not valid base64"),
    ] {
        assert_refused(with_buffer_file(uri, "a.bin", content).unwrap_err(), kind, cause);
    }
}

#[test]
fn what_is_no_gltf_2_is_called_by_its_name() {
    let (glb, text) = (Gltf::triangle().glb(), Gltf::triangle().embedded());
    let files: [(&[u8], _, _); 10] = [
        (b"", Malformed, "empty"),
        (LFS.as_bytes(), Malformed, "Git LFS pointer"),
        (HTML.as_bytes(), Malformed, "HTML page"),
        (&glb[..glb.len() - 1], Malformed, "truncated"),
        (&glb[..6], Malformed, "truncated"),
        (&text.as_bytes()[..50], Malformed, "truncated"),
        (b"glTF\x01\0\0\0\x0c\0\0\0", Unsupported, "glTF 1.0"),
        (br#"{"nodes": {"a": {}}, "asset": {"version": "1.0"}}"#, Unsupported, "glTF 1.0"),
        (br#"{"asset": {"version": "2.3", "minVersion": "2.3"}}"#, Unsupported, "glTF 2.3"),
        (br#"{"name": "package"}"#, Malformed, "not glTF"),
    ];
    for (file, kind, cause) in files {
        assert_refused(read(file.to_vec()).unwrap_err(), kind, cause);
    }
}

#[test]
fn a_broken_document_names_the_part_and_the_cause() {
    let zeros = json!({"componentType": F32, "count": 3_000_000_000_u32, "type": "VEC3"});
    let channel = |node| {
        json!([{
            "samplers": [{"input": 0, "output": 0}],
            "channels": [{"sampler": 0, "target": {"node": node, "path": "scale"}}],
        }])
    };
    let faults = [
        ("/extensionsRequired", json!(["ACME_x"]), Unsupported, "required extension ACME_x"),
        ("/nodes", json!([{"children": [0]}]), Cycle, "cycle"),
        (
            "/nodes",
            json!([{"children": [1]}, {"children": [2]}, {"children": [1]}]),
            Cycle,
            "cycle",
        ),
        (
            "/nodes",
            json!([{"children": [2]}, {"children": [2]}, {}]),
            Malformed,
            "node 2 has two parents",
        ),
        ("/nodes/0/children", json!([5]), Malformed, "node 0: child index 5"),
        ("/nodes/0/mesh", json!(1), Malformed, "node 0: mesh index 1"),
        ("/nodes/0/camera", json!(0), Malformed, "node 0: camera index 0"),
        ("/nodes/0/mesh", json!(0.5), Malformed, "expected a whole number"),
        ("/scenes", json!([{"nodes": [1]}]), Malformed, "scene 0: node index 1"),
        (
            "/skins",
            json!([{"joints": [0], "inverseBindMatrices": 0}]),
            Malformed,
            "skin 0: accessor 0 has 3",
        ),
        ("/animations", channel(7), Malformed, "clip 0: channel 0: node index 7"),
        ("/animations", channel(0), Malformed, "clip 0: channel 0: its key times do not rise"),
        ("/meshes/0/primitives/0/mode", json!(9), Malformed, "primitive 0: unknown mode 9"),
        ("/meshes/0/primitives/0/indices", json!(1), Malformed, "vertex index 3 is out of range"),
        ("/meshes/0/primitives/0/material", json!(0), Malformed, "material index 0"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(9), Malformed, "accessor index 9"),
        (
            "/meshes/0/primitives/0/attributes/NORMAL",
            json!(2),
            Malformed,
            "count of 4 for 3 vertices",
        ),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(3), Malformed, "NaN"),
        (
            "/accessors/0/count",
            json!(4_000_000_000_u32),
            Malformed,
            "accessor 0: a count of 4000000000",
        ),
        ("/accessors/0/type", json!("VEC2"), Malformed, "Position cannot have 2 components"),
        ("/accessors/0/componentType", json!(5130), Malformed, "unknown component type 5130"),
        ("/accessors/0/byteOffset", json!(u64::MAX), Malformed, "does not fit"),
        ("/bufferViews/0/byteStride", json!(4), Malformed, "overlap"),
        ("/bufferViews/0/byteLength", json!(999), Malformed, "buffer view 0: 999 bytes"),
        ("/accessors", json!([zeros]), TooLarge, "Limits::decoded_bytes"),
    ];
    for (pointer, value, kind, cause) in faults {
        let mut gltf = Gltf::triangle();
        gltf.indices(&[0, 1, 3]);
        gltf.floats(&SQUARE);
        gltf.floats(&[[f32::NAN; 3]; 3]);
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        gltf.json.pointer_mut(parent).unwrap()[key] = value;
        assert_refused(gltf.error(), kind, cause);
    }
}

#[test]
fn limits_count_instances_and_accessors_that_overlap() {
    let refusal = |gltf: &Gltf, limit: fn(&mut Limits)| {
        let (mut game, mut limits) = (Game::new(), Limits::default());
        limit(&mut limits);
        game.assets =
            Assets::builder().source("", game.files.clone()).workers(0).limits(limits).build();
        game.files.insert("a.glb", gltf.glb());
        load(&mut game, "a.glb").err()
    };
    let mut gltf = Gltf::triangle();
    let instancing = json!({"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}});
    gltf.json["nodes"][0]["extensions"] = instancing;
    assert_eq!(refusal(&gltf, |limits| limits.nodes = 4), None);
    assert_refused(refusal(&gltf, |limits| limits.nodes = 3).unwrap(), TooLarge, "Limits::nodes");

    assert_eq!(refusal(&gltf, |limits| limits.decoded_bytes = 10_000), None);
    for set in 0..300 {
        gltf.primitive()["attributes"][format!("COLOR_{set}")] = json!(0);
    }
    let error = refusal(&gltf, |limits| limits.decoded_bytes = 10_000).unwrap();
    assert_refused(error, TooLarge, "Limits::decoded_bytes");
}

#[test]
fn seeded_damage_is_refused_or_placed_and_never_panics() {
    let mut gltf = Gltf::triangle();
    let attributes = json!({
        "POSITION": 0,
        "TEXCOORD_0": gltf.floats(&TRIANGLE.map(|[x, y, _]| [x, y])),
        "JOINTS_0": gltf.accessor(U8, &[[0_u8; 4]; 3]),
        "WEIGHTS_0": gltf.floats(&[[0.25; 4]; 3]),
    });
    let (indices, times) = (gltf.indices(&[0, 1, 2]), gltf.scalars(&[0.0, 1.0, 2.0]));
    let binds = gltf.floats(&[Mat4::IDENTITY.to_cols_array()]);
    gltf.texture(&png(&[[1, 2, 3, 4]]));
    gltf.json["accessors"][0]["sparse"] = json!({"count": 2, "indices": {"bufferView": indices, "componentType": U16}, "values": {"bufferView": 0}});
    *gltf.primitive() = json!({"attributes": attributes, "indices": indices, "mode": 5, "material": 0, "targets": [{"POSITION": 0}]});
    gltf.json["materials"] = json!([{"normalTexture": {"index": 0}}]);
    gltf.json["nodes"] =
        json!([{"mesh": 0, "skin": 0, "children": [1]}, {"rotation": [0, 0, 0, 1]}]);
    gltf.json["skins"] = json!([{"joints": [1], "inverseBindMatrices": binds}]);
    gltf.json["animations"] = json!([{
        "samplers": [{"input": times, "output": 0}],
        "channels": [{"sampler": 0, "target": {"node": 1, "path": "scale"}}],
    }]);
    assert_eq!(gltf.load().warnings, [""; 0]);

    let file = gltf.glb();
    let buffer = file.len() - gltf.buffer.len();
    let digits = (20..buffer - 12).filter(|&at| file[at].is_ascii_digit());
    for places in [digits.collect(), Vec::from_iter(0..20), Vec::from_iter(buffer..file.len())] {
        let alphabet =
            if file[places[0]].is_ascii_digit() { b"0123456789".to_vec() } else { all_bytes() };
        assert!(refusals_of_damage(&file, &places, &alphabet) > 10);
    }
}
