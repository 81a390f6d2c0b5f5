//! Files of version 2, made from the assets below. Once it is released they are never rewritten.
//! `layers.animgraph` is played by the tests of layers.

use std::sync::Arc;

use super::{compression::every_codec, own_code::Halve, stored::everything, *};
use crate::support::{models::skinned, physical::assert_is_arena};

macro_rules! golden {
    ($name:literal) => {
        include_bytes!(concat!("../../golden/v2/", $name))
    };
}

/// A clip with all that version 2 added.
fn clip() -> Clip {
    let (step, times) = (Interpolation::Step, [0.0, 0.5]);
    let blink = ValueChannel::new(0, "bone", ValueProperty::Visible, step, times, [1.0, 0.0]);
    let mut clip = Clip::clone(&every_codec().clips[0]).with_value_channel(blink);
    let puff = Channel::new(1, "skin", Property::Weights, step, times, [0.0, 1.0]);
    clip.channels.push(puff.with_morph_targets(["puff"]));
    clip.events.push(ClipEvent::new("step", 0.25));
    clip.looping = true;
    clip.autoplay = true;
    clip
}

fn sky() -> Environment<Arc<Texture>> {
    let pixels = (0..6 * 4 * 4).flat_map(|at: u8| [at / 16, 60].repeat(4)).collect();
    let mut cube = Texture::new(4, 4, TextureFormat::Rgba16Float, TextureRole::Color, pixels);
    cube.layers = 6;
    cube.cube = true;
    let irradiance = [[0.5; 3]; 9];
    let light = json!({"cube": null, "reflection": 2, "background": 3, "irradiance": irradiance});
    serde_json::from_value::<Environment<()>>(light).unwrap().with_cube(Arc::new(cube))
}

/// Its first levels are PNG files.
fn ramp() -> Texture {
    let mut ramp = Texture::clone(&every_codec().textures[0].texture);
    ramp.levels.push((0..8 * 8).flat_map(|at: u8| [at, at, at, 255 - at]).collect());
    ramp
}

fn model() -> SceneBundle {
    let mut model = everything();
    model.clips.push(Arc::new(clip()));
    model.textures.push(SceneTexture::new("ramp", ramp()));
    model.environment = Some(sky());
    model.omissions.push(Omission::new(OmissionKind::Material, "fur", "cloth"));
    model.graphs.push(("idle".into(), r#"(states: [(name: "Idle", clip: "slide")])"#.into()));
    model
}

fn geometry() -> Geometry {
    Geometry::clone(&every_codec().meshes[0].primitives[0].geometry)
}

#[test]
fn stored_assets_of_version_2_load() {
    let loaded: SceneBundle = load_bytes("a.model", golden!("all.model")).unwrap();
    assert_eq!(format!("{loaded:?}"), format!("{:?}", model()));
    assert_is_arena(&load_bytes::<SceneBundle>("a.model", golden!("arena.model")).unwrap().nodes);
    assert_eq!(load_bytes("a.clip", golden!("slide.clip")), Ok(clip()));
    assert_eq!(load_bytes("a.texture", golden!("ramp.texture")), Ok(ramp()));
    assert_eq!(load_bytes("a.environment", golden!("sky.environment")), Ok(sky()));
    assert_eq!(load_bytes("a.geometry", golden!("ground.geometry")), Ok(geometry()));
}

#[test]
fn a_quantized_model_of_version_2_loads_within_its_errors() {
    let (old, file) = (every_codec(), golden!("quantized.model"));
    let new: SceneBundle = load_bytes("a.model", file).unwrap();
    let assert_near = |old: &[f32], new: &[f32], within: f32| {
        assert_eq!(old.len(), new.len());
        assert!(old.iter().zip(new).all(|(old, new)| (old - new).abs() <= within));
    };
    for (old, new) in old.meshes.iter().zip(&new.meshes) {
        let [old, new] = [old, new].map(|mesh| &mesh.primitives[0].geometry);
        assert_eq!((&old.indices, old.attributes.len()), (&new.indices, new.attributes.len()));
        assert_eq!(old.positions()[..3], new.positions()[..3], "they lie on the border");
        for (old, new) in old.attributes.iter().zip(&new.attributes) {
            let is_direction = matches!(old.semantic, Semantic::Normal | Semantic::Tangent);
            let [old, new] = [old, new].map(|it| bytemuck::cast_slice::<u8, f32>(it.as_bytes()));
            assert_near(old, new, if is_direction { 0.02 } else { 4e-5 });
        }
    }
    assert_near(&old.clips[0].channels[0].values, &new.clips[0].channels[0].values, 3e-4);
}

#[cfg(feature = "basisu")]
#[test]
fn a_basis_texture_of_version_2_loads() {
    let texture: Texture = load_bytes("a.texture", golden!("basis.texture")).unwrap();
    assert_eq!((texture.format, texture.levels.len()), (TextureFormat::Rgba8, 2));
    crate::images::assert_near(&texture.levels[0], &ramp().levels[0], 4);
}

#[test]
fn scenes_of_version_2_load() {
    saved_scenes::assert_is_edited(&mut saved_scenes::spawned(golden!("edited.scene")));
    let mut game = saved_scenes::spawned(golden!("made_in_code.scene"));
    game.settle();
    let placement = game.world.query::<(hecs::Entity, &PrefabInstance)>().iter().next().unwrap().0;
    assert_eq!(game.world.remove_one::<Visibility>(placement).ok(), Some(Visibility::Hidden));
    game.update();
    game.update();
    assert_eq!(game.drawn_by(placement, "skin").0.positions()[1], [1.0, 0.0, 0.0]);
}

/// A game with the files that `in_play.scene` names.
fn game_with_walker() -> Game {
    let mut walker = skinned();
    walker.materials.push(Material::default());
    walker.meshes[0].primitives[0].material = Some(0);
    let heights = [0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let bob =
        Channel::new(0, "bone", Property::Translation, Interpolation::Linear, [0.0, 1.0], heights);
    walker.clips.push(Arc::new(Clip::new("bob", vec![bob])));
    let game = Game::new();
    game.files.insert("walker.model", encode(&walker, &ProcessSettings::default()).unwrap());
    game.files.insert("walking.animgraph", golden!("walking.animgraph"));
    game
}

/// The walker was saved after 2.25 of its 2.5 cycles, with its material edited.
#[test]
fn a_scene_of_version_2_goes_on_from_where_it_was_saved() {
    let mut game = game_with_walker();
    let scene: SavedScene = load_bytes("a.scene", golden!("in_play.scene")).unwrap();
    scene.spawn(&mut game.world, &game.assets);
    (0..10).for_each(|_| systems::update_by(&mut game.world, &mut game.assets, 0.0));
    let walker = game.world.query::<(hecs::Entity, &Animator)>().iter().next().unwrap().0;
    assert_eq!(game.drawn_by(walker, "skin").1.name, "rust");
    assert_eq!(game.world.get::<&Camera>(walker).unwrap().fixed_side, Some(ViewSide::Height));
    for (seconds, state, z) in [(0.125, "Walk", 4.75), (0.25, "Rest", 5.0)] {
        systems::update_by(&mut game.world, &mut game.assets, seconds);
        assert_eq!(game.world.get::<&Animator>(walker).unwrap().state(), Some(state));
        assert_eq!(game.position(walker), [0.0, 0.0, z]);
    }
}

#[test]
fn a_pack_and_a_patch_of_version_2_play() {
    let pack = Pack::from_bytes(golden!("game.pack")).unwrap();
    let patched = pack.with_patch(&Patch::from_bytes(golden!("patch.pack")).unwrap()).unwrap();
    patched.verify().unwrap();
    for (pack, size, has_motto) in [(pack, 1.0, true), (patched, 2.0, false)] {
        let mut game = Game::over(pack);
        game.assets.add_transformer(Halve);
        // The transformer ran on the image file while it was packed, and runs on the model's now.
        assert_eq!(game.fetch::<Texture>("wood.png").unwrap().levels[0][4..8], [100, 100, 50, 255]);
        let hut = game.put_up(HUT);
        let (wall, material) = game.drawn_by(hut, "wall");
        assert_eq!(wall.positions()[1], [size, 0.0, 0.0]);
        assert_eq!(game.assets[&material.textures[0].texture].levels[0][4..8], [40, 2, 3, 255]);
        assert_eq!(game.fetch::<String>("motto.txt").is_ok(), has_motto);
    }
}
