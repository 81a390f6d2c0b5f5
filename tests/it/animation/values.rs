//! Clips that drive materials, lights, cameras and visibility.

use hecs_assets::render::{self, Change, Upload};

use super::*;
use crate::support::models::{Shelf, triangle};

/// Goes from 0 to `to` in two seconds.
fn rise(target: usize, name: &str, property: ValueProperty, to: &[f32]) -> ValueChannel {
    let values = [&vec![0.0; to.len()], to].concat();
    ValueChannel::new(target, name, property, Interpolation::Linear, [0.0, 2.0], values)
}

fn clip_of(name: &str, channels: impl IntoIterator<Item = ValueChannel>) -> Clip {
    channels.into_iter().fold(Clip::new(name, Vec::new()), Clip::with_value_channel)
}

/// Shows a node from the first second on, or until then.
fn switch(target: usize, name: &str, shown: [f32; 2]) -> ValueChannel {
    let (times, values) = ([0.0, 1.0, 2.0], [shown[0], shown[1], shown[1]]);
    ValueChannel::new(target, name, ValueProperty::Visible, Interpolation::Step, times, values)
}

fn material<T>(name: &str, roughness: f32) -> Material<T> {
    let mut material = Material::default();
    (material.name, material.roughness) = (name.into(), roughness);
    material
}

/// `hull` and its child `wing` draw `Paint`; `flame` draws `Fire` and is hidden; `lamp` has a light
/// of intensity 1 and a camera.
fn ship() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    bundle.materials = vec![material("Fire", 1.0), material("Paint", 1.0)];
    let [fire, paint] = [0, 1].map(|material| bundle.add_mesh(triangle(), Some(material)));
    bundle.add_node(Node::new("hull", None, LocalPose::IDENTITY).with_mesh(paint));
    bundle.add_node(Node::new("wing", Some(0), LocalPose::IDENTITY).with_mesh(paint));
    bundle.add_node(Node::new("flame", None, LocalPose::IDENTITY).with_mesh(fire));
    bundle.add_node(Node::new("lamp", None, LocalPose::IDENTITY));
    bundle.nodes[2].hidden = true;
    bundle.nodes[3].light = Some(Light::new(LightKind::Point));
    let lens = Projection::Perspective { fov_y: 1.0, aspect: None };
    bundle.nodes[3].camera = Some(Camera::new(lens, 0.5, None));
    let glow = [
        rise(1, "Paint", ValueProperty::Emissive, &[8.0, 0.0, 0.0]),
        rise(3, "lamp", ValueProperty::LightIntensity, &[16.0]),
        rise(3, "lamp", ValueProperty::LightRange, &[4.0]),
        rise(3, "lamp", ValueProperty::CameraFovY, &[1.0]),
    ];
    let green = [rise(1, "Paint", ValueProperty::Emissive, &[0.0, 8.0, 0.0])];
    let ignite = [switch(2, "flame", [0.0, 1.0]), switch(0, "hull", [1.0, 0.0])];
    let clips = [clip_of("Glow", glow), clip_of("Green", green), clip_of("Ignite", ignite)];
    bundle.clips = clips.map(Into::into).into();
    bundle
}

fn start() -> (Game, Shelf) {
    Game::with_models([("ship.model", ship())])
}

/// Paused in the middle of the clip.
fn held(clip: &str) -> Playback {
    Playback::new(clip).at(1.0).with_speed(0.0)
}

impl Game {
    fn spawn_ship(&mut self, playback: Playback) -> Entity {
        let ship = self.world.spawn((SGMesh::new("ship.model"), Animator::playing(playback)));
        self.settle();
        self.settle_in_no_time();
        ship
    }

    fn component<C: hecs::Component + Clone>(&self, ship: Entity, node: &str) -> Option<C> {
        self.world.get::<&C>(self.node(ship, node)).ok().map(|it| C::clone(&it))
    }

    fn paint_id(&self, ship: Entity, node: &str) -> AssetId<Material> {
        self.component::<ShadedGeometry>(ship, node).unwrap().material
    }

    fn paint(&self, ship: Entity) -> &Material {
        &self.assets[self.paint_id(ship, "hull")]
    }

    fn intensity(&self, ship: Entity) -> f32 {
        self.component::<Light>(ship, "lamp").unwrap().intensity
    }

    /// The name and the red emission of each mesh that the tables show, sorted.
    fn seen_rows(&mut self) -> Vec<(String, f32)> {
        let tables = render::tables(&mut self.world, &self.assets);
        let rows = tables.meshes.iter().filter(|mesh| mesh.is_seen()).map(|mesh| {
            let mut all = self.assets.iter::<Material>();
            let (_, material) = all.find(|(id, _)| id.index() == mesh.material).unwrap();
            (material.name.clone(), material.emissive[0])
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| a.partial_cmp(b).unwrap());
        rows
    }
}

fn paints(reds: &[f32]) -> Vec<(String, f32)> {
    reds.iter().map(|&red| ("Paint".into(), red)).collect()
}

#[test]
fn each_placement_has_its_own_animated_material_from_the_first_frame() {
    let (mut game, _shelf) = start();
    let [a, b, still] = [(); 3].map(|()| game.spawn_ship(held("Glow").with_weight(0.0)));
    let (shared, count) = (game.paint_id(still, "hull"), game.assets.len());
    assert_eq!(game.seen_rows(), paints(&[0.0; 6]));
    game.assets.take_uploads(usize::MAX);
    game.animator(a).play("Glow");
    game.animator(b).play(Playback::new("Glow").with_speed(2.0));

    systems::animate(&game.world, &game.assets, 0.5);
    assert_eq!(game.paint(a).emissive, [2.0, 0.0, 0.0]);
    systems::propagate(&game.world);
    systems::extract(&game.world, &game.assets);
    let own = game.paint_id(a, "hull");
    assert!(game.assets.take_uploads(0).contains(&Upload::Material(own, Change::Added)));
    assert_eq!(game.seen_rows(), paints(&[0.0, 0.0, 2.0, 2.0, 4.0, 4.0]));
    assert_eq!((game.paint_id(a, "wing"), game.assets.len()), (own, count + 2));

    game.animator(b).playback_mut("Glow").unwrap().speed = 0.0;
    game.pass(0.25);
    assert_eq!(game.assets.take_uploads(0), [Upload::Material(own, Change::Changed)]);
    assert_eq!(game.seen_rows(), paints(&[0.0, 0.0, 3.0, 3.0, 4.0, 4.0]));

    game.animator(a).stop_all();
    game.world.despawn(b).unwrap();
    game.pass(0.0);
    assert_eq!((game.paint_id(a, "hull"), game.assets.len()), (shared, count));
    assert_eq!(game.seen_rows(), paints(&[0.0; 4]));
}

#[test]
fn lights_and_cameras_blend_with_what_they_had_and_get_it_back() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Green"));
    let lamp = game.node(ship, "lamp");
    game.world.get::<&mut Light>(lamp).unwrap().intensity = 4.0;
    let before = (game.component::<Light>(ship, "lamp"), game.component::<Camera>(ship, "lamp"));
    game.animator(ship).play(held("Glow").with_weight(0.25));
    game.settle_in_no_time();
    let light = game.component::<Light>(ship, "lamp").unwrap();
    assert_eq!((light.intensity, light.range), (5.0, Some(2.0)));
    let lens = Projection::Perspective { fov_y: 0.875, aspect: None };
    assert_eq!(game.component::<Camera>(ship, "lamp").unwrap().projection, lens);
    game.animator(ship).stop_all();
    game.pass(0.0);
    assert_eq!((game.component(ship, "lamp"), game.component(ship, "lamp")), before);
}

#[test]
fn values_blend_by_weights_layers_and_masks() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Glow"));
    game.animator(ship).blend(held("Green").with_weight(3.0));
    game.pass(0.0);
    assert_eq!((game.paint(ship).emissive, game.intensity(ship)), ([1.0, 3.0, 0.0], 8.0));

    let mut with_layer = |layer: AnimationLayer| {
        *game.animator(ship) = Animator::playing(held("Green"));
        game.animator(ship).add_layer("top", layer.with_weight(0.5)).play(held("Glow"));
        game.settle_in_no_time();
        (game.paint(ship).emissive, game.intensity(ship))
    };
    assert_eq!(with_layer(AnimationLayer::new()), ([2.0, 2.0, 0.0], 4.5));
    assert_eq!(
        with_layer(AnimationLayer::new().additive(ReferencePose::FirstFrame)),
        ([2.0, 4.0, 0.0], 5.0)
    );
    assert_eq!(
        with_layer(AnimationLayer::new().with_mask(JointMask::of("wing"))),
        ([2.0, 2.0, 0.0], 1.0)
    );
    assert_eq!(
        with_layer(AnimationLayer::new().with_mask(JointMask::of("lamp"))),
        ([0.0, 4.0, 0.0], 4.5)
    );
}

#[test]
fn clips_show_and_hide_nodes_in_the_frame_of_their_keys_flat_or_not() {
    for is_flat in [false, true] {
        let (mut game, _shelf) = start();
        let ship = game.world.spawn((SGMesh::new("ship.model"), Animator::new()));
        if is_flat {
            game.world.insert_one(ship, Flat).unwrap();
        }
        game.seen_rows();
        game.settle();
        game.animator(ship).play("Ignite");
        game.animator(ship).blend("Glow");
        game.pass(0.5);
        assert_eq!(game.seen_rows(), paints(&[2.0; 2]), "{is_flat}");
        game.pass(0.25);
        assert_eq!(game.seen_rows(), paints(&[3.0; 2]), "{is_flat}");
        game.pass(0.25);
        assert_eq!(game.seen_rows(), [("Fire".into(), 0.0)], "{is_flat}");
        game.animator(ship).stop_all();
        game.pass(0.0);
        assert_eq!(game.seen_rows(), paints(&[0.0; 2]), "{is_flat}");
    }
}

#[test]
fn a_clip_from_code_finds_its_targets_by_name_and_leaves_no_trace() {
    let (mut game, _shelf) = start();
    let channels = [rise(9, "Paint", ValueProperty::Metallic, &[0.5]), switch(9, "wing", [0.0; 2])];
    let clip = game.assets.add(clip_of("Damage", channels));
    let ship = game.spawn_ship(Playback::new(&clip).at(1.0).with_speed(0.0));
    assert_eq!(game.paint(ship).metallic, 0.25);
    assert_eq!(game.component::<ShadedGeometry>(ship, "wing"), None);
    game.animator(ship).stop_all();
    game.settle_in_no_time();
    assert_eq!(game.paint_id(ship, "wing"), game.paint_id(ship, "hull"));
    assert_eq!(
        (game.paint(ship).metallic, game.component::<Visibility>(ship, "wing")),
        (1.0, None)
    );

    let clip = game.assets.add(clip_of("Typo", [rise(1, "paint", ValueProperty::Ior, &[1.0])]));
    game.animator(ship).play(&clip);
    game.pass(0.0);
    let error = game.animator(ship).error().unwrap().to_string();
    assert!(error.contains("no material \"paint\"; the nearest are \"Paint\""), "{error}");
}

#[test]
fn an_overriding_material_is_animated_in_place_of_the_models() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Glow"));
    let gold = game.assets.add(material("Gold", 0.25));
    let overrides = Overrides::new().with_material("Paint", gold.clone());
    game.world.insert_one(ship, overrides).unwrap();
    game.pass(0.0);
    assert_eq!((game.paint(ship).roughness, game.paint(ship).emissive[0]), (0.25, 4.0));
    assert_eq!(game.assets[&gold].emissive[0], 0.0);
    game.world.remove_one::<Overrides>(ship).unwrap();
    game.pass(0.0);
    assert_eq!((game.paint(ship).roughness, game.paint(ship).emissive[0]), (1.0, 4.0));
}

#[test]
fn a_label_has_the_clips_of_its_materials() {
    let (mut game, _shelf) = start();
    let wing =
        game.world.spawn((SGMesh::new("ship.model#Node/wing"), Animator::playing(held("Green"))));
    game.settle();
    game.settle_in_no_time();
    assert_eq!(game.assets[game.paint_id(wing, "wing")].emissive, [0.0, 4.0, 0.0]);
}

#[test]
fn a_reload_changes_what_is_not_driven_and_takes_nothing_driven_for_an_edit() {
    let (mut game, shelf) = start();
    let mut changed = ship();
    let ship = game.spawn_ship(held("Glow"));
    changed.materials[1].roughness = 0.5;
    changed.nodes[3].light.as_mut().unwrap().intensity = 2.0;
    shelf.save(&game, "ship.model", changed);
    game.settle();
    game.settle_in_no_time();
    assert_eq!((game.paint(ship).roughness, game.paint(ship).emissive[0]), (0.5, 4.0));
    assert_eq!(game.intensity(ship), 8.0);
    game.animator(ship).stop_all();
    game.pass(0.0);
    assert_eq!((game.paint(ship).emissive[0], game.intensity(ship)), (0.0, 2.0));
}

#[test]
fn removing_the_animator_leaves_the_values_as_they_stand() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Glow"));
    game.world.remove_one::<Animator>(ship).unwrap();
    game.settle_in_no_time();
    assert_eq!((game.paint(ship).emissive[0], game.intensity(ship)), (4.0, 8.0));
}

#[test]
fn a_flat_placement_has_its_own_material_through_overrides_and_reloads() {
    let (mut game, shelf) = start();
    let spawn =
        |game: &mut Game, animator| game.world.spawn((SGMesh::new("ship.model"), Flat, animator));
    let glowing = spawn(&mut game, Animator::playing(held("Glow")));
    spawn(&mut game, Animator::new());
    game.settle();
    game.settle_in_no_time();
    assert_eq!(game.seen_rows(), paints(&[0.0, 0.0, 4.0, 4.0]));

    let mut changed = ship();
    changed.materials[1].emissive[0] = 1.0;
    shelf.save(&game, "ship.model", changed);
    game.settle();
    game.animator(glowing).playback_mut("Glow").unwrap().weight = 0.5;
    game.settle_in_no_time();
    assert_eq!(game.seen_rows(), paints(&[1.0, 1.0, 2.5, 2.5]));

    let gold = game.assets.add(material("Gold", 0.25));
    let overrides = Overrides::new().with_node_material("wing", gold);
    game.world.insert_one(glowing, overrides).unwrap();
    game.pass(0.0);
    let gold = |red: f32| vec![("Gold".to_owned(), red)];
    assert_eq!(game.seen_rows(), [gold(2.0), paints(&[1.0, 1.0, 2.5])].concat());
    game.world.remove_one::<Animator>(glowing).unwrap();
    game.pass(0.0);
    assert_eq!(game.seen_rows(), [gold(2.0), paints(&[1.0, 1.0, 2.5])].concat());
    game.world.remove_one::<Flat>(glowing).unwrap();
    game.settle_in_no_time();
    assert_eq!(game.seen_rows(), [gold(2.0), paints(&[1.0, 1.0, 2.5])].concat());
}

#[test]
fn a_copy_follows_edits_of_its_original_and_lets_go_of_single_properties() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Green").with_weight(0.0));
    let shared = game.paint_id(ship, "hull");
    let coat =
        game.assets.add(clip_of("Coat", [rise(1, "Paint", ValueProperty::Clearcoat, &[1.0])]));
    game.animator(ship).play(held("Green"));
    game.animator(ship).blend(Playback::new(&coat).at(1.0).with_speed(0.0));
    game.pass(0.0);
    game.assets.edit(shared, |material: &mut Material| material.roughness = 0.125);
    game.pass(0.0);
    let seen = |it: &Material| (it.roughness, it.emissive[1], it.clearcoat.map(|it| it.factor));
    assert_eq!(seen(game.paint(ship)), (0.125, 4.0, Some(0.5)));
    game.animator(ship).stop(&coat);
    game.pass(0.0);
    assert_eq!(seen(game.paint(ship)), (0.125, 4.0, None));
    assert_eq!(seen(&game.assets[shared]), (0.125, 0.0, None));
}

#[test]
fn a_mask_of_one_node_reaches_the_materials_of_all_its_primitives() {
    let mut model = ship();
    let fire = model.meshes[0].primitives[0].clone();
    model.meshes[1].primitives.push(fire);
    let (mut game, _shelf) = Game::with_models([("ship.model", model)]);
    let ship = game.spawn_ship(held("Glow").with_weight(0.0));
    let layer = AnimationLayer::new().with_mask(JointMask::default().with_joint("wing", 0.5));
    game.animator(ship).add_layer("top", layer).play(held("Glow"));
    game.pass(0.0);
    assert_eq!(game.seen_rows()[2..], paints(&[2.0; 2]));
}

#[test]
fn with_no_tables_meshes_and_lights_come_and_go_in_the_frame_of_their_keys() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Glow"));
    let dark = game.assets.add(clip_of("Dark", [switch(3, "lamp", [0.0, 1.0])]));
    let seen = |game: &Game| {
        let meshes =
            ["wing", "flame"].map(|it| game.component::<ShadedGeometry>(ship, it).is_some());
        (meshes, game.component::<Light>(ship, "lamp").map(|light| light.intensity))
    };
    game.animator(ship).blend("Ignite");
    game.animator(ship).blend(&dark);
    game.pass(0.5);
    assert_eq!(seen(&game), ([true, false], None));
    game.pass(0.5);
    assert_eq!(seen(&game), ([false, true], Some(8.0)));
    game.animator(ship).stop_all();
    game.pass(0.0);
    assert_eq!(seen(&game), ([true, false], Some(1.0)));
}

#[test]
fn stage_by_stage_a_node_with_no_visibility_is_hidden_in_the_first_frame() {
    for has_flags in [false, true] {
        let (mut game, _shelf) = start();
        let ship = game.spawn_ship(held("Ignite").with_weight(0.0));
        if has_flags {
            game.world.insert_one(game.node(ship, "hull"), DrawFlags::default()).unwrap();
        }
        assert_eq!(game.seen_rows(), paints(&[0.0; 2]));
        let fire = vec![("Fire".to_owned(), 0.0)];
        for (weight, rows) in [(1.0, &fire), (1.0, &fire), (0.0, &paints(&[0.0; 2])), (1.0, &fire)]
        {
            game.animator(ship).playback_mut("Ignite").unwrap().weight = weight;
            let Game { world, assets, .. } = &mut game;
            systems::place(world, assets);
            systems::animate(world, assets, 0.0);
            systems::propagate(world);
            systems::extract(world, assets);
            assert_eq!(&game.seen_rows(), rows, "{has_flags} {weight}");
        }
    }
}

#[test]
fn a_node_that_overrides_show_meanwhile_stays_shown_after_the_clip() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Ignite").at(0.0));
    game.world.insert_one(ship, Overrides::new().with_shown("flame")).unwrap();
    game.pass(0.0);
    assert_eq!(game.component(ship, "flame"), Some(Visibility::Hidden));
    game.animator(ship).stop_all();
    game.pass(0.0);
    assert_eq!(game.component(ship, "flame"), Some(Visibility::Shown));
}

#[test]
fn a_save_has_the_games_changes_and_none_of_the_clips() {
    let (mut game, _shelf) = start();
    let ship = game.spawn_ship(held("Glow"));
    game.animator(ship).blend(held("Ignite"));
    game.settle_in_no_time();
    let save =
        |game: &Game| SavedScene::capture(&game.world, &game.assets).unwrap().to_bytes().unwrap();
    let text = String::from_utf8(save(&game)).unwrap();
    assert!(!text.contains("\"nodes\"") && !text.contains("Paint"), "{text}");

    game.world.get::<&mut Light>(game.node(ship, "lamp")).unwrap().color = [0.5; 3];
    let (mut loaded, _shelf) = start();
    let scene = SavedScene::from_bytes(save(&game)).unwrap();
    let ship = scene.spawn(&mut loaded.world, &loaded.assets)[0];
    loaded.settle();
    loaded.settle_in_no_time();
    assert_eq!((loaded.seen_rows(), loaded.intensity(ship)), (vec![("Fire".into(), 0.0)], 8.0));
    loaded.animator(ship).stop_all();
    loaded.pass(0.0);
    let light = loaded.component::<Light>(ship, "lamp").unwrap();
    assert_eq!((light.color, light.intensity, light.range), ([0.5; 3], 1.0, None));
    assert_eq!(loaded.seen_rows(), paints(&[0.0; 2]));
}

#[test]
fn faulty_keys_are_an_error_and_no_weight_or_time_makes_a_value_that_is_not_finite() {
    let (mut game, _shelf) = start();
    let clip = game.assets.add(clip_of("Bad", [rise(1, "Paint", ValueProperty::Ior, &[f32::NAN])]));
    let ship = game.spawn_ship(Playback::new(&clip));
    let error = game.animator(ship).error().unwrap().to_string();
    assert!(error.starts_with("clip \"Bad\": value channel 0: "), "{error}");
    for (weight, time, intensity) in
        [(f32::NAN, 1.0, 1.0), (f32::INFINITY, 1.0, 8.0), (1.0, f32::NAN, 0.0)]
    {
        game.animator(ship).play(held("Glow").with_weight(weight).at(time));
        game.pass(f32::NAN);
        assert_eq!(game.intensity(ship), intensity, "{weight} {time}");
    }
}

#[cfg(feature = "ship")]
#[test]
fn a_packed_model_plays_its_value_channels() {
    let folder = tempfile::tempdir().unwrap();
    let (root, pack) = (folder.path().join("assets"), folder.path().join("game.pack"));
    std::fs::create_dir(&root).unwrap();
    ship::save(root.join("ship.model"), &ship()).unwrap();
    let mut processor = ship::Processor::open(&root, Assets::builder()).unwrap();
    processor.pack(&pack, &Default::default(), |_| {}).unwrap();

    let mut game = Game::new();
    game.assets =
        Assets::builder().workers(0).source("", source::Pack::open(&pack).unwrap()).build();
    let ship = game.spawn_ship(held("Glow"));
    assert_eq!((game.seen_rows(), game.intensity(ship)), (paints(&[4.0; 2]), 8.0));
}
