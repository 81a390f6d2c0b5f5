//! An importer for a made-up format, written with the public kit alone.

use std::{collections::HashMap, sync::Arc};

use hecs_assets::{import::*, scene::*, source::MemorySource, *};

use crate::support::scenes::png;

/// Each line of a `.yard` file is one of:
///
/// - `paint NAME IMAGE`: a material with a colour map.
/// - `metal NAME GLOSS METAL`: a material with a glossiness map and a metalness map.
/// - `fan NAME TRIANGLES`: a shape.
/// - `shared NAME ID`: a shape whose count of triangles is in the project's file with that id.
/// - `put SHAPE MATERIAL`: a node.
struct YardLoader(Arc<ProjectIndex>);

impl YardLoader {
    /// `a.txt.id` holds the id of `a.txt`.
    fn new() -> Self {
        Self(ProjectIndex::new(
            |file| file.ends_with(".id"),
            |path, bytes, _| {
                let owner = path.join(path.file_name().strip_suffix(".id")?);
                Some((bytes.text().ok()?.parse().ok()?, owner))
            },
        ))
    }
}

fn number(word: &str) -> Result<usize> {
    word.parse().map_err(Error::malformed)
}

fn fan(triangles: usize, scene: &SceneBuilder) -> Result<Arc<Geometry>> {
    scene.count_bytes(triangles, size_of::<[[f32; 3]; 3]>())?;
    let triangle = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    Ok(Arc::new(Geometry::new(Topology::Triangles, triangle.repeat(triangles))))
}

fn named(name: &str) -> Material<usize> {
    let mut material = Material::default();
    material.name = name.into();
    material
}

fn add_metal(scene: &mut SceneBuilder, name: &str, maps: [&str; 2]) -> Result<()> {
    let [mut gloss, metal] =
        maps.map(|file| ChannelSource::new(scene.textures.find(file, TextureRole::Data), 0));
    gloss.inverted = true;
    let slot = TextureSlot::MetallicRoughness;
    let packed = scene.textures.combine_channels(slot, [None, Some(gloss), Some(metal), None]);
    let mut material = named(name);
    material.textures.extend(packed.map(|texture| TextureBinding::new(slot, texture)));
    let index = scene.add_material(name.into(), material)?;
    let mut untextured = named(name);
    untextured.metallic = 0.25;
    scene.set_fallback(index, &untextured);
    Ok(())
}

impl Loader for YardLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["yard"]
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let bytes = context.bytes().await?;
        let text = bytes.text()?;
        let mut scene = SceneBuilder::new(context);
        let mut project = ProjectFiles::new(context, &self.0, context.path().join(""));
        let mut shapes = HashMap::new();
        for (line_index, line) in text.lines().enumerate() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["paint", name, image] => {
                    let texture = scene.textures.find(image, TextureRole::Color);
                    let mut material = named(name);
                    material.textures.push(TextureBinding::new(TextureSlot::BaseColor, texture));
                    scene.add_material(name.to_owned(), material)?;
                }
                ["metal", name, gloss, metal] => add_metal(&mut scene, name, [gloss, metal])?,
                ["fan", name, triangles] => {
                    let shape = number(triangles).and_then(|count| fan(count, &scene));
                    let shape = scene.warnings.tolerate(format_args!("shape {name}"), shape)?;
                    shapes.extend(shape.map(|shape| (name, shape)));
                }
                ["shared", name, id] => match project.open(number(id)? as u128).await? {
                    Some((_, file)) => {
                        _ = shapes.insert(name, fan(number(&file.text()?)?, &scene)?)
                    }
                    None => scene.warnings.left_out(name, "no file has its id"),
                },
                ["put", shape, material] => {
                    let Some(geometry) = shapes.get(shape) else { continue };
                    let material =
                        scene.find_material(material).unwrap_or_else(|| scene.default_material());
                    let primitive = Primitive::new(geometry.clone(), Some(material));
                    let mesh = scene.add_mesh(shape, &[], [primitive])?;
                    scene.add_node(Node::new(shape, None, LocalPose::IDENTITY).with_mesh(mesh))?;
                }
                _ => scene.warnings.add_grouped("unknown lines are left out", line_index + 1),
            }
        }
        Ok(scene.finish().await)
    }
}

struct Yard {
    files: MemorySource,
    assets: Assets,
}

impl Yard {
    fn within(limits: Limits) -> Self {
        let files = MemorySource::new();
        let assets = Assets::builder().source("", files.clone()).workers(0).limits(limits).build();
        assets.add_loader(YardLoader::new());
        Self { files, assets }
    }

    fn new() -> Self {
        Self::within(Limits::default())
    }

    fn import(&mut self, file: &str, text: &str) -> Result<SceneBundle> {
        self.files.insert(file, text.to_owned());
        let bundle = self.assets.load::<SceneBundle>(file);
        self.assets.block_on(&bundle)?;
        self.assets[&bundle].validate()?;
        Ok(self.assets[&bundle].clone())
    }
}

fn pixels(bundle: &SceneBundle, material: usize, slot: TextureSlot) -> Option<&[u8]> {
    let binding = bundle.materials[material].texture(slot)?;
    Some(&bundle.textures[binding.texture].texture.levels[0])
}

#[test]
fn nodes_share_a_mesh_for_each_geometry_and_material() {
    let mut yard = Yard::new();
    yard.files.insert("a.png", png(&[[1, 2, 3, 4]]));
    let text = "paint red a.png\npaint blue a.png\npaint red a.png\nfan post 1\nfan rail 1
        put post red\nput post blue\nput post red\nput rail red\nput post none\nput post nil";
    let bundle = yard.import("a.yard", text).unwrap();
    let meshes: Vec<_> = bundle.nodes.iter().map(|node| node.mesh.unwrap()).collect();
    assert_eq!(meshes, [0, 1, 0, 2, 3, 3]);
    let materials: Vec<_> = bundle.materials.iter().map(|it| (&*it.name, it.metallic)).collect();
    assert_eq!(materials, [("red", 1.0), ("blue", 1.0), ("", 0.0)]);
    assert_eq!((bundle.textures.len(), bundle.warnings.len()), (1, 0));

    let prefab = yard.assets.load::<Prefab>("a.yard");
    yard.assets.block_on(&prefab).unwrap();
    assert!(yard.assets[&prefab].find("rail").is_some());
}

#[test]
fn an_image_is_found_by_its_name_and_a_missing_one_is_a_warning() {
    let mut yard = Yard::new();
    yard.files.insert("farm/textures/oak.png", png(&[[9, 8, 7, 255]]));
    let text = "paint elm elm.png\npaint oak C:\\art\\oak.png";
    let bundle = yard.import("farm/a.yard", text).unwrap();
    assert_eq!(pixels(&bundle, 0, TextureSlot::BaseColor), None);
    assert_eq!(pixels(&bundle, 1, TextureSlot::BaseColor).unwrap(), [9, 8, 7, 255]);
    assert_eq!(bundle.textures[0].origin.as_ref().unwrap().0.file(), "farm/textures/oak.png");
    assert_eq!(bundle.warnings, ["image \"elm.png\" is left out: farm/elm.png: not found"]);
}

#[test]
fn channels_are_packed_and_a_material_without_its_maps_takes_its_fallback() {
    let mut yard = Yard::new();
    yard.files.insert("gloss.png", png(&[[55, 0, 0, 255], [5, 0, 0, 255]]));
    yard.files.insert("metal.png", png(&[[30, 0, 0, 255]]));
    let text = "metal steel gloss.png metal.png\nmetal tin gone.png gone.png";
    let bundle = yard.import("a.yard", text).unwrap();
    let slot = TextureSlot::MetallicRoughness;
    assert_eq!(pixels(&bundle, 0, slot).unwrap(), [255, 200, 30, 255, 255, 250, 30, 255]);
    assert_eq!(pixels(&bundle, 1, slot), None);
    assert_eq!([0, 1].map(|index| bundle.materials[index].metallic), [1.0, 0.25]);
    let kept: Vec<_> = bundle.textures.iter().map(|texture| &texture.name).collect();
    assert_eq!(kept, ["gloss.png + metal.png"]);
}

#[test]
fn each_warning_is_given_once() {
    let bundle = Yard::new().import("a.yard", "moo\nfan post x\nfan post x\nbaa").unwrap();
    let expected = [
        "shape post is left out: invalid digit found in string",
        "unknown lines are left out: 1, 4",
    ];
    assert_eq!(bundle.warnings, expected);
}

#[test]
fn the_limits_hold_and_are_never_only_a_warning() {
    let mut limits = Limits::default();
    limits.nodes = 2;
    limits.decoded_bytes = 10_000;
    let import = |text: &str| Yard::within(limits).import("a.yard", text);
    assert_eq!(import("fan a 1\nput a b\nput a b").unwrap().nodes.len(), 2);
    for (text, limit) in [
        ("fan a 1\nput a b\nput a b\nput a b", "Limits::nodes"),
        ("fan a 1000000000000", "Limits::decoded_bytes"),
        ("fan a 200\nfan b 200", "Limits::decoded_bytes"),
    ] {
        let error = import(text).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert!(error.to_string().starts_with("a.yard: ") && error.to_string().contains(limit));
    }
}

#[test]
fn a_file_is_found_by_its_id_inside_the_project_also_after_it_moves() {
    let mut yard = Yard::new();
    for (file, triangles) in [("farm/old/post.txt", "2"), ("farm2/rail.txt", "3")] {
        yard.files.insert(file, triangles.to_owned());
        yard.files.insert(&format!("{file}.id"), triangles.to_owned());
    }
    let text = "shared post 2\nshared rail 3\nput post x";
    let triangles =
        |bundle: SceneBundle| bundle.meshes[0].primitives[0].geometry.triangles().count();
    assert_eq!(yard.import("farm2/a.yard", "shared rail 3\nput rail x").map(triangles).unwrap(), 3);
    let bundle = yard.import("farm/a.yard", text).unwrap();
    assert_eq!(bundle.warnings, ["rail is left out: no file has its id"]);
    assert_eq!(triangles(bundle), 2);

    yard.files.remove("farm/old/post.txt");
    yard.files.remove("farm/old/post.txt.id");
    yard.files.insert("farm/new/post.txt", "5".to_owned());
    yard.files.insert("farm/new/post.txt.id", "2".to_owned());
    assert_eq!(triangles(yard.import("farm/b.yard", text).unwrap()), 5);
}
