//! One model in several formats: a flag whose tip hangs on a bone, which a clip turns about the
//! upward axis.

use serde_json::json;

use super::{fbx::Fbx, *};

const OBJ: &str = "v 0 0 0\nv 2 0 0\nv 0 1 -0.5\nf 1 2 3\n";

/// In centimetres with Z up.
fn fbx() -> String {
    Fbx::new(true, 1.0)
        .node(1, "Flag", 0, &[])
        .mesh(1, "0,0,0,200,0,0,0,50,100", "0,1,-3", "")
        .node(2, "Tip", 0, &[("Lcl Translation", "100,0,0")])
        .skin(1, 2, 100.0, "1")
        .take(2, "Lcl Rotation", "d|Z", "0,120")
        .text()
}

fn gltf() -> (String, Vec<u8>) {
    let binds = [Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_X)].map(|it| it.to_cols_array());
    let turns =
        [Quat::IDENTITY, Quat::from_rotation_y(120_f32.to_radians())].map(Into::<[f32; 4]>::into);
    let lists: [(&str, usize, &[f32]); 5] = [
        ("VEC3", 3, &[0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, -0.5]),
        ("VEC4", 3, &[[1.0, 0.0, 0.0, 0.0]; 3].concat()),
        ("MAT4", 2, binds.as_flattened()),
        ("SCALAR", 2, &[0.0, 2.0]),
        ("VEC4", 2, turns.as_flattened()),
    ];
    let mut buffer = vec![0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0];
    let mut accessors =
        vec![json!({"bufferView": 0, "componentType": 5121, "type": "VEC4", "count": 3})];
    for (kind, count, numbers) in lists {
        accessors.push(json!({
            "bufferView": 0, "byteOffset": buffer.len(), "componentType": 5126, "type": kind, "count": count,
        }));
        buffer.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }
    let document = json!({
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "flag.bin", "byteLength": buffer.len()}],
        "bufferViews": [{"buffer": 0, "byteLength": buffer.len()}],
        "accessors": accessors,
        "meshes": [{"primitives": [{"attributes": {"JOINTS_0": 0, "POSITION": 1, "WEIGHTS_0": 2}}]}],
        "skins": [{"joints": [0, 1], "inverseBindMatrices": 3}],
        "nodes": [{"name": "Flag", "mesh": 0, "skin": 0}, {"name": "Tip", "translation": [1, 0, 0]}],
        "animations": [{
            "samplers": [{"input": 4, "output": 5}],
            "channels": [{"sampler": 0, "target": {"node": 1, "path": "rotation"}}],
        }],
    });
    (document.to_string(), buffer)
}

const USD: &str = r#"#usda 1.0
(metersPerUnit = 0.01; upAxis = "Z"; timeCodesPerSecond = 24)
def SkelRoot "Flag" {
    rel skel:skeleton = </Flag/Bones>
    rel skel:animationSource = </Flag/Wave>
    def Skeleton "Bones" {
        uniform token[] joints = ["Pole", "Tip"]
        uniform matrix4d[] bindTransforms = [
            ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)),
            ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (100, 0, 0, 1))
        ]
    }
    def SkelAnimation "Wave" {
        uniform token[] joints = ["Tip"]
        quatf[] rotations.timeSamples = { 0: [(1, 0, 0, 0)], 48: [(0.5, 0, 0, 0.8660254)] }
    }
    def Mesh "Cloth" {
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices = [0, 1, 2]
        point3f[] points = [(0, 0, 0), (200, 0, 0), (0, 50, 100)]
        int[] primvars:skel:jointIndices = [0, 1, 0] (interpolation = "vertex")
        float[] primvars:skel:jointWeights = [1, 1, 1] (interpolation = "vertex")
    }
}"#;

/// Those of this build that can move.
fn rigged() -> impl Iterator<Item = &'static str> {
    ["flag.gltf", "flag.fbx"].into_iter().chain(cfg!(feature = "usd").then_some("flag.usda"))
}

fn triangles(name: &str, time: Option<f32>) -> Vec<[[i32; 3]; 3]> {
    let (gltf, buffer) = gltf();
    let game = Game::new().with_file("flag.gltf", gltf).with_file("flag.bin", buffer);
    let mut game =
        game.with_file("flag.fbx", fbx()).with_file("flag.obj", OBJ).with_file("flag.usda", USD);
    let placement = game.place_at(name, time);
    game.triangles_of(placement)
}

#[test]
fn every_format_gives_the_same_placement() {
    for name in rigged().chain(["flag.obj"]) {
        assert_eq!(triangles(name, None), [[[0; 3], [2000, 0, 0], [0, 1000, -500]]], "{name}");
    }
}

#[test]
fn every_format_gives_the_same_pose_in_mid_clip() {
    for name in rigged() {
        assert_eq!(
            triangles(name, Some(1.0)),
            [[[0; 3], [1500, 0, -866], [0, 1000, -500]]],
            "{name}"
        );
    }
}
