use glam::Vec3;

use super::*;

fn drawn(positions: &[[f32; 3]], mode: u32) -> Arc<Geometry> {
    let mut gltf = Gltf::new();
    let positions = gltf.floats(positions);
    gltf.mesh(json!({"attributes": {"POSITION": positions}, "mode": mode}));
    gltf.geometry()
}

fn with_attribute<T: bytemuck::Pod, const N: usize>(
    gltf: &mut Gltf,
    name: &str,
    kind: u32,
    rows: &[[T; N]],
) -> usize {
    let accessor = gltf.accessor(kind, rows);
    gltf.primitive()["attributes"][name] = json!(accessor);
    accessor
}

#[test]
fn strips_and_fans_keep_their_front_faces() {
    let zigzag = [0.0, 1.0, 2.0, 3.0, 4.0].map(|i: f32| [i, 1.0 - i % 2.0, 0.0]);
    let strip = drawn(&zigzag, 5);
    assert_eq!(strip.triangles().collect::<Vec<_>>(), [[0, 1, 2], [1, 3, 2], [2, 3, 4]]);
    assert_eq!(strip.normals().unwrap(), [[0.0, 0.0, 1.0]; 5]);
    let fan = drawn(&SQUARE, 6);
    assert_eq!(fan.triangles().collect::<Vec<_>>(), [[1, 2, 0], [2, 3, 0]]);
    assert_eq!(fan.normals().unwrap(), [[0.0, 0.0, 1.0]; 4]);
}

#[test]
fn points_and_lines_become_lists_without_normals() {
    for (mode, topology, corners) in [
        (0, Topology::Points, vec![0, 1, 2, 3]),
        (1, Topology::Lines, vec![0, 1, 2, 3]),
        (2, Topology::Lines, vec![0, 1, 1, 2, 2, 3, 3, 0]),
        (3, Topology::Lines, vec![0, 1, 1, 2, 2, 3]),
    ] {
        let geometry = drawn(&SQUARE, mode);
        assert_eq!((geometry.topology, geometry.corners().collect()), (topology, corners));
        assert_eq!(geometry.normals(), None);
    }
}

#[test]
fn interleaved_attributes_come_apart() {
    let mut gltf = Gltf::new();
    let vertices = TRIANGLE.map(|[x, y, z]| [x, y, z, 0.25 * x, 1.0 - y]);
    gltf.view(bytemuck::cast_slice(&vertices));
    gltf.json["bufferViews"][0]["byteStride"] = json!(20);
    gltf.json["accessors"] = json!([
        {"bufferView": 0, "componentType": F32, "count": 3, "type": "VEC3"},
        {"bufferView": 0, "componentType": F32, "count": 3, "type": "VEC2", "byteOffset": 12},
    ]);
    gltf.mesh(json!({"attributes": {"POSITION": 0, "TEXCOORD_1": 1}}));
    let geometry = gltf.geometry();
    assert_eq!(geometry.positions(), TRIANGLE);
    assert_eq!(geometry.uvs(1).unwrap(), [[0.0, 1.0], [0.25, 1.0], [0.0, 0.0]]);
}

#[test]
fn quantized_attributes_become_floats() {
    let mut gltf = Gltf::triangle();
    with_attribute(&mut gltf, "POSITION", I16, &[[-300_i16, 0, 0], [7, 0, 0], [0, 9, 0]]);
    with_attribute(&mut gltf, "NORMAL", I8, &[[0_i8, 0, 127], [0, -128, 0], [60, 0, 80]]);
    with_attribute(&mut gltf, "COLOR_0", U8, &[[255_u8, 51, 0]; 3]);
    let uvs = with_attribute(&mut gltf, "TEXCOORD_0", I16, &[[i16::MIN, i16::MAX]; 3]);
    gltf.json["accessors"][uvs]["normalized"] = json!(true);
    let geometry = gltf.geometry();
    assert_eq!(geometry.positions(), [[-300.0, 0.0, 0.0], [7.0, 0.0, 0.0], [0.0, 9.0, 0.0]]);
    let normals = [0.0, 0.0, 1.0, 0.0, -1.0, 0.0, 0.6, 0.0, 0.8];
    assert_near(geometry.normals().unwrap().as_flattened(), &normals, 1e-6);
    assert_eq!(geometry.colors(0).unwrap(), [[1.0, 0.2, 0.0, 1.0]; 3]);
    assert_eq!(geometry.uvs(0).unwrap(), [[-1.0, 1.0]; 3]);
}

#[test]
fn a_custom_matrix_of_bytes_loses_its_padding() {
    let mut gltf = Gltf::triangle();
    let accessor = with_attribute(&mut gltf, "_FRAME", U8, &[[1_u8, 2, 9, 9, 3, 4, 9, 9]; 3]);
    gltf.json["accessors"][accessor]["type"] = json!("MAT2");
    let geometry = gltf.geometry();
    let frame = geometry.attribute(&Semantic::Custom("_FRAME".into())).unwrap();
    assert_eq!(frame.rows().unwrap(), [[1.0, 2.0, 3.0, 4.0]; 3]);
}

#[test]
fn sparse_values_replace_dense_ones_or_zeros() {
    let mut gltf = Gltf::triangle();
    let (indices, values) = (gltf.view(&[2]), gltf.view(bytemuck::bytes_of(&[0.0_f32, 5.0, 0.0])));
    gltf.json["accessors"][0]["sparse"] = json!({
        "count": 1,
        "indices": {"bufferView": indices, "componentType": U8},
        "values": {"bufferView": values},
    });
    assert_eq!(gltf.geometry().positions(), [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 5.0, 0.0]]);
    gltf.json["accessors"][0]["bufferView"].take();
    assert_eq!(gltf.geometry().positions(), [[0.0; 3], [0.0; 3], [0.0, 5.0, 0.0]]);
    gltf.json["accessors"][0]["count"] = json!(2);
    gltf.primitive()["mode"] = json!(0);
    assert!(gltf.error().to_string().ends_with("sparse: index 2 is out of range (there are 2)"));
}

#[test]
fn primitives_of_one_vertex_buffer_keep_their_own_vertices_and_twins_share() {
    let mut gltf = Gltf::new();
    let positions = gltf.floats(&SQUARE);
    let (lower, upper) = (gltf.indices(&[0, 1, 2]), gltf.indices(&[2, 3, 0]));
    for indices in [lower, upper, lower] {
        gltf.mesh(json!({"attributes": {"POSITION": positions}, "indices": indices}));
    }
    let meshes = gltf.load().meshes;
    let [lower, upper, twin] = [0, 1, 2].map(|mesh| &meshes[mesh].primitives[0].geometry);
    assert!(Arc::ptr_eq(lower, twin));
    assert_eq!(lower.positions(), &SQUARE[..3]);
    assert_eq!(upper.positions(), [SQUARE[0], SQUARE[2], SQUARE[3]]);
    assert_eq!(upper.indices, Some(vec![1, 2, 0]));
}

#[test]
fn eight_influences_are_kept_and_add_up_to_one() {
    let mut gltf = Gltf::triangle();
    with_attribute(&mut gltf, "JOINTS_0", U8, &[[0_u8, 1, 2, 3]; 3]);
    with_attribute(&mut gltf, "JOINTS_1", U16, &[[4_u16, 5, 6, 300]; 3]);
    with_attribute(&mut gltf, "WEIGHTS_0", F32, &[[0.25_f32; 4]; 3]);
    with_attribute(&mut gltf, "WEIGHTS_1", U8, &[[0_u8, 0, 0, 255]; 3]);
    let geometry = gltf.geometry();
    let sets: Vec<_> =
        geometry.influences().map(|(joints, weights)| (joints[2], weights[2])).collect();
    assert_eq!(sets, [([0, 1, 2, 3], [0.125; 4]), ([4, 5, 6, 300], [0.0, 0.0, 0.0, 0.5])]);
}

#[test]
fn morph_targets_have_names_any_attribute_and_flat_normals_of_their_own() {
    let mut gltf = Gltf::triangle();
    // Lays the triangle flat: its normal turns from +Z to +Y.
    let positions = gltf.floats(&[[0.0; 3], [0.0; 3], [0.0, -1.0, -1.0]]);
    let colors = gltf.floats(&[[0.5; 3]; 3]);
    gltf.primitive()["targets"] = json!([{"POSITION": positions}, {"COLOR_0": colors}]);
    gltf.json["meshes"][0]["extras"] = json!({"targetNames": ["fall", "blush"]});
    let geometry = gltf.geometry();
    let [fall, blush] = &*geometry.morph_targets else { panic!("two targets") };
    assert_eq!([&fall.name, &blush.name], ["fall", "blush"]);
    assert_eq!(fall.normals().unwrap(), [[0.0, 1.0, -1.0]; 3]);
    assert_eq!(
        blush.attributes,
        [Attribute::new(Semantic::Color(0), vec![[0.5, 0.5, 0.5, 0.0]; 3])]
    );
}

#[test]
fn flat_normals_split_a_fold_and_void_the_given_tangents() {
    let mut gltf = Gltf::triangle();
    with_attribute(
        &mut gltf,
        "POSITION",
        F32,
        &[TRIANGLE[0], TRIANGLE[1], TRIANGLE[2], [0.0, 0.0, 1.0]],
    );
    with_attribute(&mut gltf, "TANGENT", F32, &[[1.0_f32, 0.0, 0.0, 1.0]; 4]);
    gltf.primitive()["indices"] = json!(gltf.indices(&[0, 1, 2, 0, 2, 3]));
    let geometry = gltf.geometry();
    let corners = |rows: &[[f32; 3]]| {
        geometry.corners().map(|i| Vec3::from(rows[i as usize])).collect::<Vec<_>>()
    };
    assert_eq!(corners(geometry.normals().unwrap()), [[Vec3::Z; 3], [Vec3::X; 3]].concat());
    assert_eq!(
        corners(geometry.positions()),
        [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::ZERO, Vec3::Y, Vec3::Z]
    );
    assert_eq!(geometry.tangents(), None);
}

#[test]
fn tangents_are_made_only_for_a_normal_map_and_follow_its_coordinates() {
    let mut gltf = Gltf::triangle();
    // Upright, and then mirrored left to right. In both, the image's top is +Y.
    with_attribute(&mut gltf, "TEXCOORD_0", F32, &TRIANGLE.map(|[x, y, _]| [x, 1.0 - y]));
    with_attribute(&mut gltf, "TEXCOORD_1", F32, &TRIANGLE.map(|[x, y, _]| [1.0 - x, 1.0 - y]));
    assert_eq!(gltf.geometry().tangents(), None);
    gltf.texture(&png(&[[128, 128, 255, 255]]));
    gltf.primitive()["material"] = json!(0);
    for (set, tangent) in [[1.0, 0.0, 0.0, 1.0], [-1.0, 0.0, 0.0, -1.0]].into_iter().enumerate() {
        gltf.json["materials"] = json!([{"normalTexture": {"index": 0, "texCoord": set}}]);
        assert_eq!(gltf.geometry().tangents().unwrap(), [tangent; 3]);
    }
}

#[test]
fn what_draws_nothing_is_left_out_with_a_warning() {
    let mut gltf = Gltf::new();
    let (positions, none) = (gltf.floats(&SQUARE), gltf.indices(&[]));
    gltf.json["meshes"] = json!([{"primitives": [
        {"attributes": {}},
        {"attributes": {"POSITION": positions}, "indices": none},
        {"attributes": {"POSITION": positions}},
    ]}]);
    let bundle = gltf.load();
    assert_eq!(bundle.meshes[0].primitives.len(), 1);
    assert_eq!(bundle.meshes[0].primitives[0].geometry.indices, Some(vec![0, 1, 2]));
    let warnings = [
        "mesh 0: primitive 0: it has no positions and is left out",
        "mesh 0: primitive 1: it draws nothing and is left out",
        "mesh 0: primitive 2: its last line or triangle is incomplete",
    ];
    assert_eq!(bundle.warnings, warnings);
}
