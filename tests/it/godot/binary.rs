use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::*;

fn words(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn string(text: &str) -> Vec<u8> {
    [&*words(&[text.len() as i32 + 1]), text.as_bytes(), &[0]].concat()
}

fn tagged(tag: i32, count: Option<usize>, content: Vec<u8>) -> Vec<u8> {
    [words(&[tag]), words(count.map(|count| count as i32).as_slice()), content].concat()
}

fn dictionary(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let all = entries.iter().flat_map(|(key, value)| [tagged(5, None, string(key)), value.clone()]);
    tagged(26, Some(entries.len()), all.flatten().collect())
}

fn array(items: &[Vec<u8>]) -> Vec<u8> {
    tagged(30, Some(items.len()), items.concat())
}

/// A root, a triangle below it, and an instance of `crate.tscn` whose lid is moved.
/// `start` is the length of the signature that the offsets count.
fn level(start: usize) -> Vec<u8> {
    let surface = dictionary(&[
        ("format", tagged(40, None, (1_i64 << 35 | 1).to_le_bytes().into())),
        ("vertex_count", words(&[3, 3])),
        ("vertex_data", tagged(31, Some(36), floats(&TRIANGLE))),
    ]);
    let names = ["Level", "Node3D", "M", "MeshInstance3D", "mesh", "transform", "Crate", "Lid"];
    let pose = floats(&[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 4.0, 5.0, 6.0]);
    let nodes = [
        &[-1, -1, 1, 0, -1, 0, 0][..],
        &[0, 0, 3, 2, -1, 2, 4, 0, 5, 1, 0],
        &[0, 0, i32::MAX, 6, 2, 0, 0],
        &[1 << 30, -1, i32::MAX, 1 << 18 | 7, -1, 1, 5, 1, 0],
    ]
    .concat();
    let bundled = dictionary(&[
        ("names", tagged(34, Some(names.len()), names.map(string).concat())),
        ("variants", array(&[words(&[24, 2, 0]), tagged(17, None, pose), words(&[24, 3, 0])])),
        ("node_count", words(&[3, 4])),
        ("nodes", tagged(32, Some(nodes.len()), words(&nodes))),
        ("node_paths", array(&[words(&[22, 1, 2])])),
    ]);
    let mesh = [string("ArrayMesh"), words(&[1, 0]), array(&[surface])].concat();
    let scene = [string("PackedScene"), words(&[1, 1]), bundled].concat();
    let tables = |first: i32| {
        let names = [words(&[3]), string("_surfaces"), string("_bundled"), string("Crate")];
        let externals =
            [words(&[1]), string("PackedScene"), string("res://crate.tscn"), words(&[7, 0])];
        let second = first + mesh.len() as i32;
        let internals =
            [words(&[2]), string("local://m"), words(&[first, 0]), string(""), words(&[second, 0])];
        let header =
            [words(&[0, 0, 4, 3, 6]), string("PackedScene"), words(&[0, 0, 3, 0, 0]), vec![0; 44]];
        [header.concat(), names.concat(), externals.concat(), internals.concat()].concat()
    };
    [tables((start + tables(0).len()) as i32), mesh.clone(), scene].concat()
}

fn plain() -> Vec<u8> {
    [b"RSRC".to_vec(), level(4)].concat()
}

fn compressed() -> Vec<u8> {
    let content = level(0);
    let blocks: Vec<_> =
        content.chunks(256).map(|it| compress_to_vec(it, CompressionLevel::Fastest)).collect();
    let mut sizes: Vec<_> = blocks.iter().map(|block| block.len() as i32).collect();
    sizes.resize(content.len() / 256 + 1, 0);
    [b"RSCC".to_vec(), words(&[2, 256, content.len() as i32]), words(&sizes), blocks.concat()]
        .concat()
}

const CRATE: &[u8] = br#"[gd_scene format=3]
[node name="Crate" type="Node3D"]
[node name="Lid" type="Marker3D" parent="."]"#;

#[test]
fn a_binary_scene_is_read_plain_or_compressed_whatever_its_name() {
    for file in [("a.scn", &*plain()), ("a.dat", &compressed())] {
        let bundle = import(&[file, ("crate.tscn", CRATE)]).unwrap();
        assert_eq!(bundle.posed("M"), [[4.0, 5.0, 6.0], [4.0, 6.0, 6.0], [5.0, 5.0, 6.0]]);
        assert_eq!((bundle.position("Lid"), bundle.warnings.len()), ([4.0, 5.0, 6.0], 0));
    }
}

#[test]
fn a_compressed_resource_meets_the_size_limit() {
    let bomb = [b"RSCC".to_vec(), words(&[2, 4096, -1])].concat();
    assert_eq!(import(&[("a.res", &bomb)]).unwrap_err().kind(), ErrorKind::TooLarge);
}

#[test]
fn damaged_binary_files_give_errors() {
    survives_damage(&[("a.scn", &plain()), ("crate.tscn", CRATE)], 300);
    survives_damage(&[("a.scn", &compressed()), ("crate.tscn", CRATE)], 150);
}
