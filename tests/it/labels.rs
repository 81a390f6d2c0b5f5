//! What a `#Node` or `#Scene` label keeps of its file.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use hecs_assets::{glam::Affine3A, hecs::Entity, scene::*, *};

use crate::support::{Game, models::*};

/// Prop `i` is node `2 * i`, whose child `bone` is its joint. It has a mesh that is `size + i`
/// wide, a skin, a clip, a material and one for the variant `worn`, each with a texture.
fn kit(props: usize, size: f32) -> SceneBundle {
    let mut kit = SceneBundle::default();
    kit.variants.push("worn".into());
    for i in 0..props {
        for name in [format!("new{i}"), format!("worn{i}")] {
            let pixel = Texture::new(1, 1, TextureFormat::Rgba8, TextureRole::Color, vec![9; 4]);
            let mut material = Material::default();
            material.textures.push(TextureBinding::new(TextureSlot::BaseColor, kit.textures.len()));
            kit.textures.push(SceneTexture::new(&name, pixel));
            material.name = name;
            kit.materials.push(material);
        }
        let corners = vec![[0.0; 3], [size + i as f32, 0.0, 0.0], [0.0, 1.0, 0.0]];
        let geometry = Geometry::new(Topology::Triangles, corners);
        let geometry = geometry.with_influences(0, vec![[0; 4]; 3], vec![[1.0, 0.0, 0.0, 0.0]; 3]);
        let mesh = kit.add_mesh(geometry, Some(2 * i));
        kit.meshes[mesh].primitives[0].variants.push((0, 2 * i + 1));
        let mut prop = Node::new(format!("prop{i}"), None, LocalPose::IDENTITY).with_mesh(mesh);
        prop.skin = Some(i);
        let prop = kit.add_node(prop);
        let bone = kit.add_node(Node::new("bone", Some(prop), LocalPose::IDENTITY));
        kit.skins.push(Arc::new(Skin::new([(bone, Affine3A::IDENTITY)])));
        let (times, keys) = ([0.0, 1.0], [0.0, 0.0, 0.0, 8.0, 0.0, 0.0]);
        let slide =
            Channel::new(bone, "bone", Property::Translation, Interpolation::Linear, times, keys);
        kit.clips.push(Arc::new(Clip::new(format!("slide{i}"), vec![slide])));
    }
    for roots in [(0..props).map(|i| 2 * i).collect(), vec![2, 4]] {
        let mut scene = Scene::default();
        scene.roots = roots;
        kit.scenes.push(scene);
    }
    kit
}

/// The geometries, materials, textures, skins and clips that are loaded.
fn kept(Game { assets, .. }: &Game) -> [usize; 5] {
    [
        assets.iter::<Geometry>().count(),
        assets.iter::<Material>().count(),
        assets.iter::<Texture>().count(),
        assets.iter::<Skin>().count(),
        assets.iter::<Clip>().count(),
    ]
}

fn look(game: &Game, placement: Entity, node: &str) -> ShadedGeometry {
    *game.world.get::<&ShadedGeometry>(game.node(placement, node)).unwrap()
}

fn width(game: &Game, placement: Entity, node: &str) -> f32 {
    game.assets[look(game, placement, node).geometry].positions()[1][0]
}

#[test]
fn a_label_keeps_only_what_it_uses_also_after_a_reload() {
    for (label, props) in [("Node/prop2", 1), ("Node4", 1), ("Scene1", 2)] {
        let (mut game, shelf) = Game::with_models([("kit.model", kit(5, 10.0))]);
        let placement = game.spawn_model(&format!("kit.model#{label}"), 0.0);
        let expected = [1, 2, 2, 1, 1].map(|each| each * props);
        game.settle();
        assert_eq!((kept(&game), width(&game, placement, "prop2")), (expected, 12.0), "{label}");

        shelf.save(&game, "kit.model", kit(6, 20.0));
        game.settle();
        assert_eq!((kept(&game), width(&game, placement, "prop2")), (expected, 22.0), "{label}");

        game.world.despawn(placement).unwrap();
        game.settle();
        game.settle();
        assert_eq!(game.assets.len(), 0, "{label}");
    }
}

#[test]
fn a_label_has_its_variants_overrides_and_clips() {
    let (mut game, _) = Game::with_models([("kit.model", kit(5, 10.0))]);
    let placement = game.spawn_model("kit.model#Node/prop3", 0.0);
    // One set of overrides serves all props of a kit, so it may name the materials of others.
    let gold = game.assets.add(Material::default());
    let worn = Overrides::new().with_variant("worn").with_material("new0", gold.clone());
    let still = Playback::new("slide3").at(0.5).with_speed(0.0);
    game.world.insert(placement, (worn.clone(), Animator::playing(still))).unwrap();
    game.settle();
    assert_eq!(game.assets[look(&game, placement, "prop3").material].name, "worn3");
    assert_eq!(game.position(game.node(placement, "bone")), [4.0, 0.0, 0.0]);
    assert_eq!(game.count::<OverridesError>(), 0);

    game.world.insert_one(placement, worn.with_material("worn3", gold.clone())).unwrap();
    game.update();
    assert_eq!(look(&game, placement, "prop3").material, gold.id());
}

#[test]
fn a_path_picks_one_of_many_nodes_with_the_same_name() {
    let (mut game, _) = Game::with_models([("kit.model", kit(5, 10.0))]);
    let bone = game.loaded::<Prefab>("kit.model#Node/prop3/bone");
    game.settle();
    assert_eq!(game.assets[&bone].find("bone"), Some(7));
    assert_eq!(kept(&game), [0, 0, 0, 0, 1]);
}

struct CountImports(Arc<AtomicUsize>);

impl Transformer for CountImports {
    type Asset = SceneBundle;

    async fn transform(&self, bundle: SceneBundle, _: &LoadContext) -> Result<SceneBundle> {
        self.0.fetch_add(1, SeqCst);
        Ok(bundle)
    }
}

#[test]
fn labels_that_wait_for_their_turn_share_one_import() {
    let (mut game, gate) = Game::gated(&[("slow.txt", "")]);
    Shelf::new(&game).save(&game, "kit.model", kit(5, 10.0));
    let imports = Arc::new(AtomicUsize::new(0));
    game.assets.add_transformer(CountImports(imports.clone()));
    game.assets.set_concurrency(1);
    gate.hold("slow.txt");
    let first = game.assets.load::<Prefab>("kit.model#Node/prop0");
    let _slow = game.assets.load::<String>("slow.txt");
    let later = ["Node0", "Node2"].map(|it| game.assets.load::<Prefab>(format!("kit.model#{it}")));
    (0..3).for_each(|_| game.update());
    assert!(game.assets.get(&first).is_some() && game.assets.get(&later[0]).is_none());
    gate.release("slow.txt");
    game.settle();
    assert_eq!((imports.load(SeqCst), kept(&game)), (1, [2, 4, 4, 2, 2]));
}

#[test]
fn a_later_label_leaves_edits_and_dropped_copies_alone() {
    let (mut game, shelf) = Game::with_models([("kit.model", kit(5, 10.0))]);
    let first = game.spawn_model("kit.model#Node/prop0", 0.0);
    game.settle();
    let ShadedGeometry { geometry, material } = look(&game, first, "prop0");
    game.assets.edit(material, |material| material.metallic = 0.25).unwrap();
    game.assets.take_uploads(usize::MAX);
    assert!(game.assets.drop_cpu_copy(geometry));

    game.spawn_model("kit.model#Node/prop1", 0.0);
    game.settle();
    assert_eq!(game.assets[material].metallic, 0.25);
    assert_eq!(game.assets.take_uploads(usize::MAX).len(), 5, "the parts of the second alone");

    shelf.save(&game, "kit.model", kit(5, 20.0));
    game.settle();
    assert_eq!((game.assets[material].metallic, width(&game, first, "prop0")), (1.0, 20.0));
}

#[test]
fn a_label_follows_when_a_later_one_finds_the_file_changed() {
    let (mut game, shelf) = Game::with_models([("kit.model", kit(5, 10.0))]);
    let first = game.spawn_model("kit.model#Node/prop0", 0.0);
    game.settle();
    let mut shuffled = kit(5, 10.0);
    shuffled.meshes.swap(0, 1);
    shuffled.nodes[0].mesh = Some(1);
    shuffled.nodes[2].mesh = Some(0);
    // Saved with no reload, as when nothing watches the folder.
    shelf.save(&Game::new(), "kit.model", shuffled);
    let second = game.spawn_model("kit.model#Node/prop1", 0.0);
    game.settle();
    assert_eq!([width(&game, first, "prop0"), width(&game, second, "prop1")], [10.0, 11.0]);
}
