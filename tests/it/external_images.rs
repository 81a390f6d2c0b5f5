//! The image files that models share, in each importer: their dropped copies, and the limits.

use hecs_assets::{render::*, scene::*, source::*, *};
use serde_json::{Value, json};

use crate::support::{Game, gate::Gate, scenes::png};

const FORMATS: [&str; 6] = ["gltf", "obj", "usda", "tscn", "nested.tscn", "prefab"];
/// The decoded bytes of each image.
const IMAGE: usize = 256 << 10;

fn each(images: usize, text: impl Fn(usize) -> String) -> String {
    (0..images).map(text).collect()
}

fn gltf(images: usize, material: impl Fn(usize) -> Value) -> String {
    let list = |item: &dyn Fn(usize) -> Value| Value::from_iter((0..images).map(item));
    let document = json!({
        "asset": {"version": "2.0"},
        "images": list(&|i| json!({"uri": format!("{i}.png")})),
        "textures": list(&|i| json!({"source": i})),
        "materials": list(&material),
        "accessors": [{"componentType": 5126, "type": "VEC3", "count": 3}],
        "meshes": list(&|i| json!({"primitives": [{"attributes": {"POSITION": 0}, "material": i}]})),
        "nodes": list(&|i| json!({"mesh": i})),
    });
    document.to_string()
}

fn usda(images: usize) -> String {
    let prim = |i| {
        format!(
            r#"def Material "A{i}" {{
                token outputs:surface.connect = </A{i}/S.outputs:surface>
                def Shader "S" {{
                    uniform token info:id = "UsdPreviewSurface"
                    color3f inputs:diffuseColor.connect = </A{i}/T.outputs:rgb>
                }}
                def Shader "T" {{
                    uniform token info:id = "UsdUVTexture"
                    asset inputs:file = @{i}.png@
                }}
            }}
            def Cube "M{i}" {{ rel material:binding = </A{i}> }}
            "#
        )
    };
    format!("#usda 1.0\n{}", each(images, prim))
}

fn tscn(images: usize) -> String {
    let files = each(images, |i| {
        format!("[ext_resource uid=\"uid://b{i}\" path=\"{i}.png\" id=\"{i}\"]\n")
    });
    let meshes = each(images, |i| {
        format!(
            "[sub_resource type=\"StandardMaterial3D\" id=\"p{i}\"]\nalbedo_texture = ExtResource(\"{i}\")\n\
             [sub_resource type=\"BoxMesh\" id=\"b{i}\"]\nmaterial = SubResource(\"p{i}\")\n"
        )
    });
    let nodes = each(images, |i| {
        format!(
            "[node name=\"{i}\" type=\"MeshInstance3D\" parent=\".\"]\nmesh = SubResource(\"b{i}\")\n"
        )
    });
    format!("[gd_scene format=3]\n{files}{meshes}[node name=\"R\" type=\"Node3D\"]\n{nodes}")
}

fn unity_prefab(files: &MemorySource, images: usize) -> String {
    const HEAD: &str = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n";
    let objects = each(images, |i| {
        let (image, material, id) = (100 + i, 200 + i, 10 * i + 10);
        files.insert(&format!("{i}.png.meta"), format!("guid: {image:032x}\n"));
        files.insert(&format!("{i}.mat.meta"), format!("guid: {material:032x}\n"));
        let text = format!(
            "{HEAD}--- !u!21 &2100000\nMaterial:\n  m_SavedProperties:\n    m_TexEnvs:\n    - _MainTex:\n        \
             m_Texture: {{fileID: 2800000, guid: {image:032x}, type: 3}}\n"
        );
        files.insert(&format!("{i}.mat"), text);
        let owner = format!("  m_GameObject: {{fileID: {id}}}\n");
        format!(
            "--- !u!1 &{id}\nGameObject:\n  m_IsActive: 1\n--- !u!4 &{}\nTransform:\n{owner}\
             --- !u!33 &{}\nMeshFilter:\n{owner}  m_Mesh: {{fileID: 10202, guid: 0000000000000000e000000000000000}}\n\
             --- !u!23 &{}\nMeshRenderer:\n{owner}  m_Enabled: 1\n  m_Materials:\n  - {{fileID: 2100000, guid: {material:032x}}}\n",
            id + 1,
            id + 2,
            id + 3
        )
    });
    format!("{HEAD}{objects}")
}

/// Writes a model that draws with `0.png`, `1.png` and so on, and returns its path.
fn write_model(files: &MemorySource, stem: &str, format: &str, images: usize) -> String {
    let text = match format {
        "gltf" => gltf(images, |i| json!({"emissiveTexture": {"index": i}})),
        "obj" => {
            files.insert("all.mtl", each(images, |i| format!("newmtl m{i}\nmap_Kd {i}.png\n")));
            let faces = each(images, |i| format!("usemtl m{i}\nf 1 2 3\n"));
            format!("mtllib all.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n{faces}")
        }
        "usda" => usda(images),
        "tscn" => tscn(images),
        "nested.tscn" => format!(
            "[gd_scene format=3]\n[ext_resource path=\"{}\" id=\"1\"]\n\
             [node name=\"R\" instance=ExtResource(\"1\")]\n",
            write_model(files, stem, "gltf", images)
        ),
        _ => unity_prefab(files, images),
    };
    let image = image::RgbaImage::from_pixel(256, 256, image::Rgba([1, 2, 3, 4]));
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    (0..images).for_each(|i| files.insert(&format!("{i}.png"), bytes.get_ref().clone()));
    let path = format!("{stem}.{format}");
    files.insert(&path, text);
    path
}

/// A game with room for four images and a little more in each model.
fn game_over(source: impl Source) -> Game {
    let mut limits = Limits::default();
    limits.decoded_bytes = (5 * IMAGE - 1) as u64;
    let assets = Assets::builder().source("", source).workers(0).limits(limits).build();
    Game { assets, ..Game::new() }
}

/// The number of textures that it uploaded and dropped.
fn upload_and_drop(game: &mut Game) -> usize {
    game.settle();
    let textures = game.assets.take_uploads(usize::MAX).into_iter().filter_map(|it| match it {
        Upload::Texture(id, Change::Added | Change::Changed) => Some(id),
        _ => None,
    });
    textures.filter(|&id| game.assets.drop_cpu_copy(id)).count()
}

#[test]
fn a_second_model_neither_reads_nor_uploads_a_dropped_texture() {
    for format in FORMATS {
        let gate = Gate::default();
        let [a, b] = ["a", "b"].map(|stem| write_model(&gate.files, stem, format, 1));
        let mut game = game_over(gate.clone());
        let first = game.loaded::<Prefab>(a);
        assert_eq!(upload_and_drop(&mut game), 1, "{format}");
        let reads = gate.reads_of("0.png");

        let second = game.loaded::<Prefab>(b);
        assert_eq!((upload_and_drop(&mut game), gate.reads_of("0.png")), (0, reads), "{format}");
        let [first, second] =
            [first, second].map(|it| game.assets[&it].textures().next().unwrap().1.id());
        assert_eq!(first, second, "{format}");
    }
}

#[test]
fn a_dropped_normal_map_is_not_taken_for_a_height_map() {
    let gate = Gate::default();
    gate.files.insert("bump.png", png(&[[128, 128, 255, 255]]));
    gate.files.insert("all.mtl", "newmtl wall\nmap_bump bump.png\n".to_owned());
    let model = "mtllib all.mtl\nusemtl wall\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
    for file in ["a.obj", "b.obj"] {
        gate.files.insert(file, model.to_owned());
    }
    let mut game = game_over(gate);
    let first = game.loaded::<Prefab>("a.obj");
    assert_eq!(upload_and_drop(&mut game), 1);

    let second = game.loaded::<Prefab>("b.obj");
    assert_eq!(game.assets[&second].warnings(), [""; 0]);
    assert_eq!(upload_and_drop(&mut game), 0);
    let [first, second] =
        [first, second].map(|it| game.assets[&it].textures().next().unwrap().1.id());
    assert_eq!(first, second);
}

#[test]
fn what_needs_the_pixels_of_a_dropped_texture_reads_them_for_itself() {
    let files = MemorySource::new();
    let [a, b] = ["a", "b"].map(|stem| write_model(&files, stem, "gltf", 1));
    let gloss = |_| json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}});
    files.insert("baked.gltf", gltf(1, gloss));
    files.insert("cut.mtl", "newmtl m\nmap_Kd 0.png\nmap_d 1.png\n");
    files.insert("1.png", png(&[[77; 4]]));
    files.insert("cut.obj", "mtllib cut.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n");
    let base_color = |game: &mut Game, path: &str| {
        let model = game.loaded::<Prefab>(path);
        let material = &game.assets[&game.assets[&model].materials()[0]];
        game.assets[&material.texture(TextureSlot::BaseColor).unwrap().texture].clone()
    };
    let mut game = game_over(files.clone());
    let first = game.loaded::<Prefab>(a);
    upload_and_drop(&mut game);
    for path in ["baked.gltf", "cut.obj"] {
        assert!(base_color(&mut game, path) == base_color(&mut game_over(files.clone()), path));
    }
    // The prefab's own bundle lacks the pixels, and is still there when the user asks for one.
    let _second = game.loaded::<Prefab>(&b);
    let bundle = game.loaded::<SceneBundle>(&b);
    assert_eq!(game.assets[&bundle].textures[0].texture.levels[0].len(), IMAGE);
    assert_eq!(game.assets[game.assets[&first].textures().next().unwrap().1].levels.len(), 0);
}

#[test]
fn a_bundle_that_is_asked_for_while_a_prefab_imports_it_has_its_pixels() {
    let gate = Gate::default();
    let [a, b] =
        [("a", 1), ("b", 2)].map(|(it, images)| write_model(&gate.files, it, "gltf", images));
    let mut game = game_over(gate.clone());
    let _first = game.loaded::<Prefab>(a);
    upload_and_drop(&mut game);
    gate.hold("1.png");
    let _second = game.assets.load::<Prefab>(&b);
    game.update();
    let bundle = game.assets.load::<SceneBundle>(&b);
    gate.release("1.png");
    game.assets.block_on(&bundle).unwrap();
    assert_eq!(game.assets[&bundle].textures[0].texture.levels[0].len(), IMAGE);
}

#[track_caller]
fn assert_too_large(game: &mut Game, path: &str) {
    let error = game.failure_of::<Prefab>(path);
    let text = error.to_string();
    assert!(text.starts_with(path) && text.contains("Limits::decoded_bytes"), "{text}");
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}

#[test]
fn images_count_against_their_models_limit_before_they_are_decoded() {
    for format in FORMATS {
        let gate = Gate::default();
        let mut game = game_over(gate.clone());
        assert_too_large(&mut game, &write_model(&gate.files, "large", format, 12));
        assert!(game.assets.total_bytes() < 5 * IMAGE, "{format}");

        // The images that were refused are not at fault.
        let small = game.loaded::<Prefab>(write_model(&gate.files, "small", format, 4));
        assert_eq!(game.assets[&small].textures().len(), 4, "{format}");
        game.loaded::<Texture>("11.png");
    }
}

#[test]
fn images_that_are_loaded_already_count_too() {
    let files = MemorySource::new();
    let path = write_model(&files, "a", "gltf", 5);
    let mut game = game_over(files);
    let _images = [0, 1, 2, 3, 4].map(|i| game.loaded::<Texture>(format!("{i}.png")));
    assert_too_large(&mut game, &path);
}

#[test]
fn a_model_past_its_limit_does_not_fail_others_that_wait_for_its_images() {
    let gate = Gate::default();
    let [large, small] = [("large", 8), ("small", 1)]
        .map(|(it, images)| write_model(&gate.files, it, "gltf", images));
    let mut game = game_over(gate.clone());
    ["0.png", "1.png"].into_iter().for_each(|file| gate.hold(file));
    let large = game.assets.load::<Prefab>(large);
    game.update();
    let (small, image) = (game.assets.load::<Prefab>(small), game.assets.load::<Texture>("1.png"));
    game.update();
    ["0.png", "1.png"].into_iter().for_each(|file| gate.release(file));
    game.settle();
    assert_eq!(game.assets.error(&large).map(|error| error.kind()), Some(ErrorKind::TooLarge));
    assert_eq!(game.assets[&small].textures().len(), 1);
    assert_eq!(game.assets[&image].levels[0].len(), IMAGE);
}

#[test]
#[cfg(feature = "ship")]
fn packed_models_share_and_count_their_images_too() {
    let (files, folder) = (MemorySource::new(), tempfile::tempdir().unwrap());
    let [a, b, large] = [("a", 1), ("b", 1), ("large", 40)]
        .map(|(it, images)| write_model(&files, it, "gltf", images));
    let path = folder.path().join("game.pack");
    let mut processor =
        ship::Processor::new(Assets::builder().source("", files).workers(0).build());
    processor.pack(&path, &ship::PackOptions::default(), |_| {}).unwrap();
    let mut game = game_over(Pack::open(&path).unwrap());
    let _first = game.loaded::<Prefab>(a);
    assert_eq!(upload_and_drop(&mut game), 1);
    let _second = game.loaded::<Prefab>(b);
    assert_eq!(upload_and_drop(&mut game), 0);
    assert_too_large(&mut game, &large);
    assert!(game.assets.total_bytes() < 6 * IMAGE);
}
