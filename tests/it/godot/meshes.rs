use base64::{Engine, prelude::BASE64_STANDARD};
use hecs_assets::glam::{DVec3, Vec3};

use super::*;

const NORMAL_AND_TANGENT: i64 = 0b110;
const UV: i64 = 1 << 4;
const WEIGHTS: i64 = 0b11 << 10;
const COMPRESSED: i64 = 1 << 29;
const NEWER: i64 = 1 << 35;

/// An ArrayMesh of three vertices with the id `mesh`.
fn array_mesh(format: i64, buffers: &[(&str, Vec<u8>)], more: &str) -> String {
    let buffers = buffers.iter().map(|(key, bytes)| {
        format!("\"{key}\": PackedByteArray(\"{}\"),\n", BASE64_STANDARD.encode(bytes))
    });
    format!(
        "[sub_resource type=\"ArrayMesh\" id=\"mesh\"]\n_surfaces = [{{\n{}{more}\"format\": {},\n\"primitive\": 3,\n\"vertex_count\": 3\n}}]\n",
        buffers.collect::<String>(),
        format | 1
    )
}

const SHOWN: &str = "[node name=\"M\" type=\"MeshInstance3D\"]\nmesh = SubResource(\"mesh\")\n";

#[test]
fn both_layouts_of_a_surface_give_counter_clockwise_triangles() {
    // A normal along +Z, and a tangent along +X whose sign is negative.
    let frame = shorts(&[0x8000, 0x8000, 0xffff, 0x4000]);
    let interleaved = TRIANGLE.chunks(3).flat_map(|point| [floats(point), frame.clone()].concat());
    for (format, vertices) in
        [(0, interleaved.collect()), (NEWER, [floats(&TRIANGLE), frame.repeat(3)].concat())]
    {
        let buffers = [
            ("vertex_data", vertices),
            ("attribute_data", floats(&[0.0, 1.0, 0.0, 0.0, 1.0, 1.0])),
        ];
        let indices = "\"index_count\": 3,\n\"index_data\": PackedByteArray(1, 0, 2, 0, 0, 0),\n";
        let bundle =
            load(&(array_mesh(format | NORMAL_AND_TANGENT | UV, &buffers, indices) + SHOWN));
        let geometry = bundle.geometry("M");
        assert_eq!(geometry.positions().as_flattened(), TRIANGLE);
        assert_eq!(geometry.indices, Some(vec![1, 0, 2]));
        assert_eq!(bundle.front("M"), [0.0, 0.0, 1.0]);
        assert_eq!(rounded(geometry.normals().unwrap()[2]), [0.0, 0.0, 1.0]);
        assert_eq!(rounded(geometry.tangents().unwrap()[2]), [1.0, 0.0, 0.0, -1.0]);
        assert_eq!(geometry.uvs(0).unwrap(), [[0.0, 1.0], [0.0, 0.0], [1.0, 1.0]]);
    }
}

#[test]
fn compressed_attributes_are_scaled_back() {
    // A quarter turn around +X, which takes the normal to +Y.
    let points = shorts(&[0, 0, 0, 0xbfff, 0xffff, 0, 0, 0xbfff, 0, 0, 0xffff, 0xbfff]);
    let buffers = [
        ("vertex_data", [points, shorts(&[0xffff, 0x8000]).repeat(3)].concat()),
        ("attribute_data", shorts(&[0, 0xffff]).repeat(3)),
    ];
    let ranges = "\"aabb\": AABB(1, 2, 3, 4, 0, 6),\n\"uv_scale\": Vector4(4, 8, 0, 0),\n";
    let bundle =
        load(&(array_mesh(NEWER | COMPRESSED | NORMAL_AND_TANGENT | UV, &buffers, ranges) + SHOWN));
    let geometry = bundle.geometry("M");
    assert_eq!(geometry.positions(), [[1.0, 2.0, 3.0], [5.0, 2.0, 3.0], [1.0, 2.0, 9.0]]);
    assert_eq!([rounded(geometry.normals().unwrap()[0]), bundle.front("M")], [[0.0, 1.0, 0.0]; 2]);
    assert_eq!(geometry.uvs(0).unwrap()[0], [-2.0, 4.0]);
}

fn rigged(skin: &str) -> Vec<u8> {
    let pull = |bone| shorts(&[bone, 0, 0, 0, 0xffff, 0, 0, 0]);
    let buffers = [
        ("vertex_data", floats(&TRIANGLE)),
        ("skin_data", [pull(0), pull(1), pull(1)].concat()),
        ("blend_shapes", floats(&[0.0, 0.0, 8.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0])),
    ];
    scene(&format!(
        r#"{}_blend_shape_names = PackedStringArray("poke")
        blend_shape_mode = 0
        [sub_resource type="Skin" id="skin"]
        bind_count = 2
        bind/0/name = &"Hand"
        bind/1/name = &""
        bind/1/bone = 0
        [node name="Rig" type="Skeleton3D"]
        bones/0/name = "Arm"
        bones/0/parent = -1
        bones/1/name = "Hand"
        bones/1/parent = 0
        bones/1/rest = Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0)
        bones/1/position = Vector3(0, 3, 0)
        [node name="M" type="MeshInstance3D" parent="."]
        mesh = SubResource("mesh")
        blend_shapes/poke = 0.25
        {skin}
        [node name="Grip" type="BoneAttachment3D" parent="."]
        bone_name = "Hand""#,
        array_mesh(NEWER | WEIGHTS, &buffers, "")
    ))
}

#[test]
fn a_skeleton_poses_its_mesh() {
    let at_rest = import(&[("a.tscn", &rigged(""))]).unwrap();
    assert_eq!(at_rest.posed("M"), [[0.0, 0.0, 2.0], [0.0, 3.0, 0.0], [1.0, 2.0, 0.0]]);
    assert_eq!(at_rest.position("Grip"), [0.0, 3.0, 0.0]);
    let bound = import(&[("a.tscn", &rigged("skin = SubResource(\"skin\")"))]).unwrap();
    assert_eq!(bound.posed("M"), [[0.0, 3.0, 2.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]]);
}

#[test]
fn damaged_text_gives_errors() {
    survives_damage(&[("a.tscn", &rigged("skin = SubResource(\"skin\")"))], 300);
}

#[test]
fn primitive_meshes_have_their_measures_and_face_outward() {
    for (class, properties, corner) in [
        ("BoxMesh", "size = Vector3(2, 4, 6)\nsubdivide_width = 2", [1.0, 2.0, 3.0]),
        ("PrismMesh", "left_to_right = 2.0", [1.5, 0.5, 0.5]),
        ("PlaneMesh", "center_offset = Vector3(0, 3, 0)", [1.0, 3.0, 1.0]),
        ("QuadMesh", "size = Vector2(2, 4)", [1.0, 2.0, 0.0]),
        ("SphereMesh", "rings = 7\nheight = 4.0", [0.5, 2.0, 0.5]),
        ("SphereMesh", "is_hemisphere = true\nflip_faces = true", [0.5, 1.0, 0.5]),
        ("CylinderMesh", "top_radius = 0.0", [0.5, 1.0, 0.5]),
        ("CapsuleMesh", "height = 3.0", [0.5, 1.5, 0.5]),
        ("TorusMesh", "", [1.0, 0.25, 1.0]),
    ] {
        let bundle =
            import(&[("M.tres", &resource(class, &format!("[resource]\n{properties}")))]).unwrap();
        let geometry = bundle.geometry("M");
        assert_eq!(rounded(geometry.bounds().unwrap().max.to_array()), corner, "{class}");
        for corners in geometry.triangles() {
            let [a, b, c] = corners.map(|at| Vec3::from(geometry.positions()[at as usize]));
            let normal = geometry.normals().unwrap()[corners[0] as usize];
            assert!((b - a).cross(c - a).dot(normal.into()) > 0.0, "{class}");
        }
    }
}

#[test]
fn a_multi_mesh_places_its_visible_instances() {
    let bundle = load(&format!(
        r#"{BOX}[sub_resource type="MultiMesh" id="many"]
        transform_format = 1
        use_colors = true
        instance_count = 3
        visible_instance_count = 2
        mesh = SubResource("box")
        buffer = PackedFloat32Array({0}, 0, 0, 1, 7, 0, 1, 0, 8, -1, 0, 0, 9, 1, 1, 1, 1, {0})
        [node name="Grass" type="MultiMeshInstance3D"]
        multimesh = SubResource("many")"#,
        "1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1"
    ));
    assert_eq!(bundle.drawn(), ["Grass_0", "Grass_1"]);
    assert_eq!(rounded(bundle.world(2).transform_point3(DVec3::X).to_array()), [7.0, 8.0, 8.0]);
}

#[test]
fn a_grid_map_places_and_turns_its_cells() {
    let library = resource(
        "MeshLibrary",
        &format!(
            "{BOX}[resource]\nitem/3/name = \"Tile\"\nitem/3/mesh = SubResource(\"box\")\nitem/3/mesh_{}",
            moved(1.0, 0.0, 0.0)
        ),
    );
    // The cell (-1, 2, -3), with the item 3 in the orientation 16: a quarter turn around Y.
    let level = scene(&format!(
        "{}[node name=\"G\" type=\"GridMap\"]\nmesh_library = ExtResource(\"1\")\ncell_center_y = false
        data = {{\n\"cells\": PackedInt32Array({}, 65533, {})\n}}",
        external("1", "res://tiles.tres"),
        2 << 16 | 0xffff,
        16 << 16 | 3
    ));
    let bundle = import(&[("a.tscn", &level), ("tiles.tres", &library)]).unwrap();
    assert_eq!(bundle.position("Tile"), [-1.0, 4.0, -6.0]);
}

#[test]
fn vertex_colours_stay_only_where_the_material_shows_them() {
    let buffers =
        [("vertex_data", floats(&TRIANGLE)), ("attribute_data", [255, 0, 51, 255].repeat(3))];
    let bundle = load(&format!(
        r#"{}[sub_resource type="StandardMaterial3D" id="painted"]
        vertex_color_use_as_albedo = true
        {SHOWN}[node name="Painted" type="MeshInstance3D" parent="."]
        mesh = SubResource("mesh")
        surface_material_override/0 = SubResource("painted")"#,
        array_mesh(NEWER | 1 << 3, &buffers, "")
    ));
    assert_eq!(bundle.geometry("M").colors(0), None);
    assert_eq!(bundle.geometry("Painted").colors(0).unwrap()[0], [1.0, 0.0, 0.2, 1.0]);
}
