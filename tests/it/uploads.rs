//! The queue of geometry, textures and materials for a renderer.

use std::collections::HashMap;

use hecs_assets::{
    render::{Change::*, Upload},
    scene::*,
    *,
};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{Game, models::*};

const ALL: usize = usize::MAX;

fn row_of(pixels: usize) -> Texture {
    Texture::new(pixels as u32, 1, TextureFormat::Rgba8, TextureRole::Color, vec![9; 4 * pixels])
}

fn textured() -> SceneBundle {
    let mut bundle = robot();
    bundle.textures.push(SceneTexture::new("paint", row_of(1000)));
    let mut material = Material::default();
    material.textures.push(TextureBinding::new(TextureSlot::BaseColor, 0));
    bundle.materials.push(material);
    bundle.meshes[0].primitives[0].material = Some(0);
    bundle
}

#[test]
fn the_budget_spreads_uploads_and_an_oversized_one_goes_alone() {
    let mut game = Game::new();
    assert_eq!(game.assets.take_uploads(ALL), []);
    let textures = [100, 100, 100, 9000, 100].map(|pixels| game.assets.add(row_of(pixels)));
    let budget = 2 * game.assets[&textures[0]].byte_size();
    let added = textures.each_ref().map(|texture| Upload::Texture(texture.id(), Added));
    for due in [&added[..2], &added[2..3], &added[3..4], &added[4..], &[]] {
        assert_eq!(game.assets.take_uploads(budget), due);
    }
}

#[test]
fn a_model_is_uploaded_once_all_its_parts_are_and_materials_hear_of_late_textures() {
    let (mut game, _) = Game::with_models([("a.model", textured())]);
    let model = game.assets.load::<Prefab>("a.model");
    assert!(!game.assets.is_uploaded(&model));
    game.settle();
    let geometry = game.assets.iter::<Geometry>().next().unwrap().0;
    let texture = game.assets.iter::<Texture>().next().unwrap().0;
    let material = game.assets[&model].materials()[0].id();

    let first = [Upload::Geometry(geometry, Added), Upload::Material(material, Added)];
    assert_eq!(game.assets.take_uploads(1), first);
    assert!(!game.assets.is_uploaded(&model) && !game.assets.is_uploaded(material));
    let second = [Upload::Texture(texture, Added), Upload::Material(material, Changed)];
    assert_eq!(game.assets.take_uploads(1), second);
    assert!(game.assets.is_uploaded(&model));

    game.assets.edit(texture, |texture| texture.levels[0][0] = 1);
    assert!(!game.assets.is_uploaded(&model));
}

#[test]
fn a_dropped_copy_frees_memory_and_comes_back_when_it_is_asked_for() {
    let (mut game, shelf) = Game::with_models([("a.model", textured())]);
    let model = game.assets.load::<Prefab>("a.model");
    game.settle();
    let texture = game.assets.iter::<Texture>().next().unwrap().0;
    assert!(!game.assets.drop_cpu_copy(texture), "not uploaded yet");
    game.assets.take_uploads(ALL);

    let drop_copy = |game: &mut Game| {
        let before = game.assets.total_bytes();
        assert!(game.assets.drop_cpu_copy(texture));
        game.settle();
        assert_eq!(before - game.assets.total_bytes(), 4000);
        assert_eq!((game.assets[texture].width, game.assets[texture].levels.len()), (1000, 0));
        assert_eq!(game.assets.take_uploads(ALL), []);
        assert!(game.assets.is_uploaded(&model));
    };
    // As a renderer would, frame after frame: it is never handed a texture with no pixels.
    let frames = |game: &mut Game| {
        let mut changed = Vec::new();
        for _ in 0..3 {
            game.settle();
            for upload in game.assets.take_uploads(ALL) {
                if let Upload::Texture(id, change) = upload {
                    assert_eq!(game.assets[id], row_of(1000));
                    changed.push((id == texture, change));
                }
            }
        }
        changed.sort_by_key(|change| change.0);
        changed
    };
    drop_copy(&mut game);
    shelf.save(&game, "a.model", textured());
    assert_eq!(frames(&mut game), [(true, Changed)]);

    drop_copy(&mut game);
    let _by_index = game.assets.load::<Texture>("a.model#Texture0");
    assert_eq!(frames(&mut game), [(true, Changed)]);

    drop_copy(&mut game);
    let by_name = game.assets.load::<Texture>("a.model#Texture/paint");
    assert_eq!(frames(&mut game), [(false, Added), (true, Changed)]);
    assert!(!game.assets.drop_cpu_copy(&by_name), "the other name may not have been read yet");
    assert_eq!(game.assets[texture], row_of(1000));
    drop_copy(&mut game);
}

#[test]
fn whoever_waits_for_a_dropped_copy_gets_its_data() {
    let (mut game, _) = Game::with_models([("a.model", textured())]);
    let _model = game.loaded::<Prefab>("a.model");
    for label in ["Texture0", "Texture/paint", "Texture/paint"] {
        game.assets.take_uploads(ALL);
        let names: Vec<_> = game.assets.iter::<Texture>().map(|(id, _)| id).collect();
        names.iter().for_each(|&id| _ = game.assets.drop_cpu_copy(id));
        assert_eq!(game.assets[names[0]].levels.len(), 0);

        let again = game.loaded::<Texture>(format!("a.model#{label}"));
        assert_eq!(game.assets[&again], row_of(1000), "{label}");
    }
}

/// Uploads all that is due and drops it, as the manual's loop does. Returns the geometries' positions.
fn upload_and_drop(game: &mut Game) -> Vec<Vec<[f32; 3]>> {
    let mut uploaded = Vec::new();
    for upload in game.assets.take_uploads(ALL) {
        match upload {
            Upload::Geometry(id, Added | Changed) => {
                uploaded.push(game.assets[id].positions().to_vec());
                game.assets.drop_cpu_copy(id);
            }
            Upload::Texture(id, Added | Changed) => _ = game.assets.drop_cpu_copy(id),
            _ => {}
        }
    }
    uploaded
}

#[test]
fn a_dropped_geometry_still_describes_itself() {
    let mut game = Game::new();
    let mut geometry = triangle().with_indices(vec![0, 1, 2, 2, 1, 0]);
    let offsets = Attribute::new(Semantic::Position, vec![[9.0; 3]; 3]);
    geometry.morph_targets.push(MorphTarget::new("swell", vec![offsets]));
    let handle = game.assets.add(geometry.clone());
    for _ in 0..2 {
        game.assets.take_uploads(ALL);
        assert!(game.assets.drop_cpu_copy(&handle));
        let left = &game.assets[&handle];
        assert_eq!((left.positions().len(), left.corners().len()), (0, 0));
        assert_eq!((left.vertex_count(), left.corner_count()), (3, 6));
        assert_eq!((left.bounds(), &*left.morph_targets[0].name), (geometry.bounds(), "swell"));
        assert!(left.indices.is_some() && left.attribute(&Semantic::Position).is_some());
        assert!(left.validate().unwrap_err().to_string().contains("CPU copy was dropped"));
    }
}

#[test]
fn an_edit_of_a_dropped_copy_gets_the_data_and_is_not_lost() {
    for (model, name) in [("a.model", "Mesh0/Primitive0"), ("a.model#Node/arm", "Mesh0")] {
        let (mut game, _) = Game::with_models([("a.model", textured())]);
        let _model = game.loaded::<Prefab>(model);
        let geometry = game.loaded::<Geometry>(format!("a.model#{name}"));
        game.settle();
        let names = upload_and_drop(&mut game).len();
        assert_eq!(game.assets[&geometry].positions().len(), 0);
        let texture = game.assets.iter::<Texture>().next().unwrap().0;

        let mut expected = triangle().positions().to_vec();
        for _ in 0..2 {
            let raised =
                |it: &[[f32; 3]]| Vec::from_iter(it.iter().map(|&[x, y, z]| [x, y, z + 1.0]));
            let raise =
                |it: &mut Geometry| *it = Geometry::new(it.topology, raised(it.positions()));
            assert_eq!(game.assets.edit(&geometry, raise), Some(()));
            expected = raised(&expected);
            game.settle();
            assert_eq!(upload_and_drop(&mut game), vec![expected.clone(); names], "{model}");
            assert_eq!(game.assets[texture].levels.len(), 0, "other parts stay dropped");
        }
        assert_eq!(game.assets.edit(texture, |it| it.levels[0].len()), Some(4000));
        game.settle();
        assert_eq!(game.assets[&geometry].positions(), expected);
    }
}

#[test]
fn an_edit_is_refused_if_no_file_gives_the_data_back() {
    let (mut game, _) = Game::with_models([("a.model", textured())]);
    let of_file = game.loaded::<Geometry>("a.model#Mesh0/Primitive0");
    let (made, texture) = (game.assets.add(triangle()), game.assets.add(row_of(1)));
    game.settle();
    upload_and_drop(&mut game);
    game.files.remove("a.model");
    assert_eq!([&of_file, &made].map(|it| game.assets.edit(it, |_| ())), [None, None]);
    assert_eq!(game.assets.edit(&texture, |_| ()), None);
    game.settle();
    assert_eq!(game.assets.take_uploads(ALL), []);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_upload_has_exactly_one_release(steps in prop::collection::vec((0..5_u8, 1..50_usize), 1..60)) {
        let (mut game, mut held) = (Game::new(), Vec::<Handle<Texture>>::new());
        // By slot, as a renderer keeps them.
        let mut gpu = HashMap::new();
        let mut upload = |game: &mut Game, budget| {
            for upload in game.assets.take_uploads(budget) {
                let Upload::Texture(id, change) = upload else { panic!("{upload:?}") };
                let released = match change {
                    Freed => gpu.remove(&id.index()),
                    _ => gpu.insert(id.index(), (id, game.assets[id].width)),
                };
                assert_eq!(released.map(|old| old.0), (change != Added).then_some(id));
            }
            gpu.clone()
        };
        for (action, n) in steps {
            match (action, n.checked_rem(held.len())) {
                (0, Some(at)) => drop(held.swap_remove(at)),
                (1, Some(at)) => game.assets.set(&held[at], row_of(n)),
                (2, _) => drop(upload(&mut game, 10 * n)),
                _ => held.push(game.assets.add(row_of(n))),
            }
            game.update();
        }
        let live = held.iter().map(|held| (held.id().index(), (held.id(), game.assets[held].width))).collect();
        assert_eq!(upload(&mut game, ALL), live);
        held.clear();
        game.update();
        assert_eq!(upload(&mut game, 0), HashMap::new());
    }
}
