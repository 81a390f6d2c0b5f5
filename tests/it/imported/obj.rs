use super::*;

const CORNERS: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";
const WALL: &str = "mtllib old wall.mtl\no Old Wall\nv 0 0 0\nv 1 0 0\nv 1 1 0\n\
                    vt 0 0\nvt 1 0\nvt 1 0.75\nusemtl Red Brick\nf 1/1 2/2 3/3\n";
const BRICK: &str =
    "newmtl Red Brick\nKd 0.5 0.25 0\nd 0.5\nmap_Kd -s 2 4 1 -clamp on maps\\red brick.tga\n";

fn import(text: &str) -> Result<SceneBundle> {
    Game::new().with_file("a.obj", text).import("a.obj")
}

fn wall(save: impl Fn(&str) -> Vec<u8>) -> SceneBundle {
    let game =
        Game::new().with_file("m/wall.obj", save(WALL)).with_file("m/old wall.mtl", save(BRICK));
    game.with_file("m/maps/red brick.tga", pixel([9, 8, 7, 255])).import("m/wall.obj").unwrap()
}

#[test]
fn faces_keep_their_winding_and_textures_stand_upright() {
    let bundle = wall(|text| text.into());
    let geometry = geometry_of(&bundle, "Old Wall");
    assert_eq!(geometry.indices, Some(vec![0, 1, 2]));
    assert_eq!(geometry.normals().unwrap(), [[0.0, 0.0, 1.0]; 3]);
    assert_eq!(geometry.uvs(0).unwrap(), [[0.0, 1.0], [1.0, 1.0], [1.0, 0.25]]);
    let material = &bundle.materials[0];
    assert_eq!((&*material.name, material.base_color), ("Red Brick", [1.0, 1.0, 1.0, 0.5]));
    assert_eq!((material.alpha_mode, material.metallic), (AlphaMode::Blend, 0.0));
    let binding = &material.textures[0];
    assert_eq!(
        binding.transform,
        UvTransform { offset: [0.0, -3.0], rotation: 0.0, scale: [2.0, 4.0] }
    );
    assert_eq!(binding.sampler.wrap, [Wrap::Clamp; 2]);
    assert_eq!(pixel_in(&bundle, 0, TextureSlot::BaseColor), [9, 8, 7, 255]);
    assert_eq!(bundle.warnings, [""; 0]);
}

#[test]
fn every_way_of_saving_gives_the_same_model() {
    let clean = wall(|text| text.into());
    let ways: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.trim_end()).into(),
        |text| text.replace("v ", "v\t").replace('\n', " \t\n\n").into(),
        |text| [b"# cr\xe9\xe9 par\n", text.as_bytes()].concat(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (way, save) in ways.into_iter().enumerate() {
        let bundle = wall(save);
        assert_eq!((&bundle.nodes, &bundle.materials), (&clean.nodes, &clean.materials), "{way}");
        assert_eq!(geometry_of(&bundle, "Old Wall"), geometry_of(&clean, "Old Wall"), "{way}");
    }
}

#[test]
fn objects_are_nodes_and_their_groups_are_children() {
    let text = format!("{CORNERS}o A\ng left\nf 1 2 3\ng right\nf -4 -2 -1\no B\nf 1 2 4\n");
    let bundle = import(&text).unwrap();
    assert_eq!(names(&bundle), ["A", "B", "left", "right"]);
    assert_eq!((named(&bundle, "A").mesh, named(&bundle, "right").parent), (None, Some(0)));
    assert_eq!(
        geometry_of(&bundle, "right").positions(),
        [[0.0; 3], [1.0, 1.0, 0.0], [0.0, 1.0, 0.0]]
    );
}

#[test]
fn smoothing_groups_share_normals_only_within_themselves() {
    let vertices = |first: &str, second: &str| {
        let text = format!("{CORNERS}v 1 0 -1\ns {first}\nf 1 2 3\ns {second}\nf 2 5 3\n");
        geometry_of(&import(&text).unwrap(), "").positions().len()
    };
    let counts = [("1", "1"), ("1", "2"), ("off", "off"), ("0", "0")].map(|(a, b)| vertices(a, b));
    assert_eq!(counts, [4, 6, 6, 6]);
}

#[test]
fn corners_without_a_normal_or_a_coordinate_get_one() {
    let bundle =
        import(&format!("{CORNERS}vn 1 0 0\nvt 0.5\nf 1/1/1 2/1/1 3/1/1\nf 1 3 4\n")).unwrap();
    let geometry = geometry_of(&bundle, "");
    assert_eq!(geometry.normals().unwrap()[2..4], [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    assert_eq!(geometry.uvs(0).unwrap()[2..4], [[0.5, 1.0], [0.0, 1.0]]);
}

#[test]
fn references_to_normals_that_were_never_written_are_a_warning() {
    let bundle = import(&format!("{CORNERS}vt 0 0\nf 1/1/5 2/1/6 3/1/7\n")).unwrap();
    assert_eq!(geometry_of(&bundle, "").normals().unwrap(), [[0.0, 0.0, 1.0]; 3]);
    assert_warns(&bundle, "references to normals");
}

#[test]
fn lines_and_coloured_point_clouds_are_kept() {
    let lines = import(&format!("{CORNERS}l 1 2 3\n")).unwrap();
    let geometry = geometry_of(&lines, "");
    assert_eq!((geometry.topology, geometry.positions().len()), (Topology::Lines, 4));
    let cloud = import("v 0 0 0 255 0 0\nv 1 0 0 0 255 0").unwrap();
    let geometry = geometry_of(&cloud, "");
    assert_eq!(geometry.topology, Topology::Points);
    assert_eq!(geometry.colors(0).unwrap(), [[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]]);
}

#[test]
fn all_libraries_are_read_and_their_maps_are_packed() {
    let text = format!(
        "mtllib a.mtl lib/b.mtl\nmtllib gone.mtl\n{CORNERS}usemtl A\nf 1 2 3\nusemtl B\nf 1 3 4\n"
    );
    let bundle = Game::new()
        .with_file("x.obj", text)
        .with_file(
            "a.mtl",
            "newmtl A\nKd 0.5 0.25 0\nmap_Kd gone.png\nmap_Ke gone.png\nmap_Ks shine.png\n",
        )
        .with_file("lib/b.mtl", "newmtl B\nmap_Pr r.tga\nmap_Pm m.tga\nmap_d r.tga\nbump r.tga\n")
        .with_file("lib/r.tga", pixel([10, 10, 10, 255]))
        .with_file("lib/m.tga", pixel([20, 20, 20, 255]))
        .import("x.obj")
        .unwrap();
    let plain = &bundle.materials[0];
    assert_eq!((plain.base_color, plain.emissive), ([0.5, 0.25, 0.0, 1.0], [0.0; 3]));
    assert_eq!(pixel_in(&bundle, 1, TextureSlot::MetallicRoughness)[1..3], [10, 20]);
    assert_eq!(pixel_in(&bundle, 1, TextureSlot::BaseColor), [255, 255, 255, 10]);
    assert!(bundle.materials[1].texture(TextureSlot::Normal).is_none());
    for words in ["gone.mtl", "gone.png", "shine.png", "height map \"r.tga\""] {
        assert_warns(&bundle, words);
    }
}

#[test]
fn curves_are_named_in_a_warning() {
    assert_warns(&import(&format!("{CORNERS}f 1 2 3\ncurv 0 1 1 2\n")).unwrap(), "`curv`");
}

#[test]
fn errors_name_the_line() {
    let cause = |text: &str| import(text).unwrap_err().to_string();
    let stray = "a.obj: line 5: vertex index 9 is out of range (there are 4)";
    assert_eq!(cause(&format!("{CORNERS}f 1 2 9\n")), stray);
    assert_eq!(cause("v 0 0 0\nv 1,5 0 0\n"), "a.obj: line 2: 1,5 is not a number");
    assert_eq!(cause("Dear diary"), "a.obj: not an OBJ file: it has no vertices");
}

#[test]
fn the_content_decides_and_not_the_name() {
    let mut game = Game::new().with_file("a.fbx", format!("# x\no A\n{CORNERS}f 1 2 3\n"));
    assert_eq!(names(&game.import("a.fbx").unwrap()), ["A"]);
}

#[test]
fn damaged_files_are_refused_or_load() {
    let mut game = Game::new().with_file("wall.obj", WALL).with_file("old wall.mtl", BRICK);
    game.survives_damage("wall.obj", "old wall.mtl", 64, |bytes| bytes, BRICK.as_bytes());
    game.survives_damage("wall.obj", "wall.obj", 128, |bytes| bytes, WALL.as_bytes());
}

#[test]
fn a_library_with_a_control_character_anywhere_loads_or_is_refused() {
    for control in ["\0", "\x0b", "\x1a"] {
        for place in 0..=BRICK.len() {
            let library = [&BRICK[..place], control, &BRICK[place..]].concat();
            let mut game = Game::new().with_file("a.obj", WALL).with_file("old wall.mtl", library);
            match game.import("a.obj") {
                Ok(bundle) => assert_eq!(bundle.meshes.len(), 1),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Malformed, "{error}"),
            }
        }
    }
}
