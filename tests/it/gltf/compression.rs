use super::*;

/// Adds an accessor over a compressed view, whose fallback buffer has no data.
fn compressed(
    gltf: &mut Gltf,
    name: &str,
    encoded: &[u8],
    mut fields: Value,
    mut accessor: Value,
) -> usize {
    let index = gltf.view(encoded);
    let length = fields["count"].as_u64().unwrap() * fields["byteStride"].as_u64().unwrap();
    let view = &mut gltf.json["bufferViews"][index];
    for key in ["buffer", "byteOffset", "byteLength"] {
        fields[key] = view[key].take();
    }
    (accessor["bufferView"], accessor["count"]) = (json!(index), fields["count"].clone());
    let stride = (fields["mode"] == "ATTRIBUTES").then(|| fields["byteStride"].clone());
    *view = json!({"buffer": 1, "byteLength": length, "byteStride": stride, "extensions": {name: fields}});
    gltf.json["buffers"] = json!([{"byteLength": 1000}]);
    gltf.json["extensionsRequired"] = json!([name]);
    gltf.push("accessors", accessor)
}

const NORMAL: [f32; 4] = [0.6, 0.0, 0.8, 0.0];
const COLOR: [f32; 4] = [0.9, 0.5, 0.1, 1.0];
const TURN: [f32; 4] = [0.0, 0.6, 0.0, 0.8];

/// A square with every filter, and its indices in `mode`.
fn meshopt_square(name: &str, mode: &str) -> Gltf {
    fn attribute<T>(
        gltf: &mut Gltf,
        name: &str,
        filter: &str,
        rows: &[T],
        kind: u32,
        shape: &str,
    ) -> usize {
        let fields = json!({"mode": "ATTRIBUTES", "filter": filter, "count": rows.len(), "byteStride": size_of::<T>()});
        let accessor = json!({"componentType": kind, "type": shape, "normalized": kind != F32});
        compressed(gltf, name, &meshopt::encode_vertex_buffer(rows).unwrap(), fields, accessor)
    }

    let gltf = &mut Gltf::new();
    // An exponent of -1 above a mantissa of twice the value.
    let halves = SQUARE.map(|point| point.map(|x| 0xff00_0000 | (2.0 * x) as u32));
    let normals = meshopt::encode_filter_oct::<i8>(&[NORMAL; 4], 8);
    let colors = meshopt::encode_filter_color::<i8>(&[COLOR; 4], 8);
    let attributes = json!({
        "POSITION": attribute(gltf, name, "EXPONENTIAL", &halves, F32, "VEC3"),
        "TEXCOORD_0": attribute(gltf, name, "NONE", &[[0.25_f32, 0.5]; 4], F32, "VEC2"),
        "NORMAL": attribute(gltf, name, "OCTAHEDRAL", &normals, I8, "VEC3"),
        "COLOR_0": attribute(gltf, name, "COLOR", &colors, U8, "VEC4"),
        "_TURN": attribute(gltf, name, "QUATERNION", &meshopt::encode_filter_quat(&[TURN; 4], 12), I16, "VEC4"),
    });
    let encode = if mode == "TRIANGLES" {
        meshopt::encode_index_buffer
    } else {
        meshopt::encode_index_sequence
    };
    let fields = json!({"mode": mode, "count": 6, "byteStride": 2});
    let accessor = json!({"componentType": U16, "type": "SCALAR"});
    let indices =
        compressed(gltf, name, &encode(&[0, 1, 2, 0, 2, 3], 4).unwrap(), fields, accessor);
    gltf.mesh(json!({"attributes": attributes, "indices": indices}));
    gltf.push("nodes", json!({"mesh": 0}));
    gltf.clone()
}

fn damage_buffer(gltf: &Gltf) -> usize {
    let file = gltf.glb();
    let start = file.len() - gltf.buffer.len().next_multiple_of(4);
    refusals_of_damage(&file, &Vec::from_iter(start..file.len()), &all_bytes())
}

#[test]
fn every_meshopt_mode_and_filter_decodes() {
    for (name, mode) in
        [("EXT_meshopt_compression", "TRIANGLES"), ("KHR_meshopt_compression", "INDICES")]
    {
        let geometry = meshopt_square(name, mode).geometry();
        assert_eq!(geometry.positions(), SQUARE);
        assert_eq!(geometry.indices, Some(vec![0, 1, 2, 0, 2, 3]));
        assert_eq!(geometry.uvs(0).unwrap(), [[0.25, 0.5]; 4]);
        assert_near(&geometry.normals().unwrap()[3], &NORMAL[..3], 0.01);
        assert_near(&geometry.colors(0).unwrap()[3], &COLOR, 0.01);
        let turns = geometry.attribute(&Semantic::Custom("_TURN".into())).unwrap();
        assert_near(&turns.rows::<4>().unwrap()[3], &TURN, 0.001);
    }
}

#[test]
fn meshopt_arguments_that_the_codec_forbids_are_refused() {
    for (view, key, value, cause) in [
        (0, "byteStride", json!(6), "has no mode"),
        (0, "byteStride", json!(260), "has no mode"),
        (0, "filter", json!("QUATERNION"), "has no mode"),
        (0, "count", json!(0), "has no mode"),
        (0, "count", json!(1_u64 << 62), "Limits::decoded_bytes"),
        (0, "byteLength", json!(10), "damaged"),
        (5, "count", json!(7), "has no mode"),
        (5, "byteStride", json!(1), "has no mode"),
        (5, "mode", json!("FANS"), "unknown variant"),
    ] {
        let mut gltf = meshopt_square("EXT_meshopt_compression", "TRIANGLES");
        gltf.json["bufferViews"][view]["extensions"]["EXT_meshopt_compression"][key] = value;
        let error = gltf.error().to_string();
        assert!(
            error.contains(&format!("buffer view {view}: ")) && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn damaged_meshopt_data_never_crashes() {
    assert!(damage_buffer(&meshopt_square("KHR_meshopt_compression", "TRIANGLES")) > 10);
}

/// A square in Draco's sequential encoding, beside texture coordinates that are not compressed.
fn draco_square() -> Gltf {
    let header = b"DRACO\x02\x02\x01\0\0\0".as_slice();
    // Two faces, four points, plain indices.
    let faces = [2, 4, 1, 0, 1, 2, 0, 2, 3].as_slice();
    // One decoder of two attributes, both stored plain: positions as id 7, colours as id 3.
    let attributes = [1, 2, 0, 9, 3, 0, 7, 2, 2, 3, 1, 3, 0, 0].as_slice();
    let stream =
        [header, faces, attributes, bytemuck::cast_slice(&SQUARE), &[255, 51, 0].repeat(4)];
    let mut gltf = Gltf::new();
    let view = gltf.view(&stream.concat());
    // The counts are wrong, as they are in files whose encoder split vertices.
    gltf.json["accessors"] = json!([
        {"componentType": F32, "count": 3, "type": "VEC3"},
        {"componentType": U8, "count": 3, "type": "VEC3", "normalized": true},
        {"componentType": U16, "count": 6, "type": "SCALAR"},
    ]);
    let uvs = gltf.floats(&[[0.5, 0.25]; 4]);
    let draco = json!({"bufferView": view, "attributes": {"POSITION": 7, "COLOR_0": 3}});
    gltf.mesh(json!({
        "attributes": {"POSITION": 0, "COLOR_0": 1, "TEXCOORD_0": uvs},
        "indices": 2,
        "extensions": {"KHR_draco_mesh_compression": draco},
    }));
    gltf.push("nodes", json!({"mesh": 0}));
    gltf.json["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]);
    gltf
}

#[cfg(feature = "draco")]
#[test]
fn draco_attributes_are_found_by_id_and_counted_by_the_decoder() {
    let mut gltf = draco_square();
    let geometry = gltf.geometry();
    assert_eq!(geometry.positions(), SQUARE);
    assert_eq!(geometry.indices, Some(vec![0, 1, 2, 0, 2, 3]));
    assert_eq!(geometry.colors(0).unwrap(), [[1.0, 0.2, 0.0, 1.0]; 4]);
    assert_eq!(geometry.uvs(0).unwrap(), [[0.5, 0.25]; 4]);
    gltf.primitive()["extensions"]["KHR_draco_mesh_compression"]["attributes"]["COLOR_0"] =
        json!(1);
    assert_eq!(
        gltf.error().to_string(),
        "a.glb: mesh 0: primitive 0: the Draco data has no attribute 1"
    );
}

#[cfg(feature = "draco")]
#[test]
fn damaged_draco_data_never_crashes() {
    assert!(damage_buffer(&draco_square()) > 10);
}

#[cfg(not(feature = "draco"))]
#[test]
fn without_draco_the_error_names_the_feature() {
    let error = draco_square().error();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().ends_with("needs the cargo feature `draco`"), "{error}");
}
