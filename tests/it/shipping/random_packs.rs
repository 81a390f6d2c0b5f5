//! A random request gives the same asset loose and packed, or an error.

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use super::{own_code::*, *};

const TRANSFORMERS: [fn(&Assets) -> TransformerId; 7] = [
    |assets| assets.add_transformer(Halve),
    |assets| assets.add_transformer(Brighten),
    |assets| assets.add_transformer(DimNormals),
    |assets| assets.add_transformer(Rename),
    |assets| assets.add_transformer(Roughen),
    |assets| assets.add_transformer(Stretch),
    |assets| assets.add_transformer(Increment),
];

/// Loads a request as one type, and tells all that it holds.
type Describe = fn(&mut Game, Request) -> Result<String>;

fn debug<T: Asset + Clone + std::fmt::Debug>(game: &mut Game, request: Request) -> Result<String> {
    game.fetch::<T>(request).map(|asset| format!("{asset:?}"))
}

fn bytes(game: &mut Game, request: Request) -> Result<String> {
    game.fetch::<Bytes>(request).map(|bytes| format!("{:?}", &*bytes))
}

fn material(game: &mut Game, request: Request) -> Result<String> {
    let mut material = game.fetch::<Material>(request)?;
    let bindings = std::mem::take(&mut material.textures);
    let textures = bindings.iter().map(|binding| (binding.slot, &game.assets[&binding.texture]));
    Ok(format!("{:?}", (material, textures.collect::<Vec<_>>())))
}

fn prefab(game: &mut Game, request: Request) -> Result<String> {
    let prefab = game.fetch::<Prefab>(request)?;
    Ok(format!("{:?}", (prefab.entity_count(), prefab.find("wall!"), prefab.warnings())))
}

const MODELS: [&str; 4] = ["models/hut.gltf", "models/shed.gltf", "models/odd.gltf", "car.usda"];
const IMAGES: [&str; 2] = ["wood.png", "icon.svg"];
const OTHERS: [&str; 2] = ["speed.gauge", "motto.txt"];

const CAR: &str = r#"#usda 1.0
def Xform "Car" (
    variants = { string state = "new" }
    prepend variantSets = "state"
) {
    variantSet "state" = {
        "new" { def Cube "Shiny" {} }
        "wrecked" { def Cube "Wreck" {
            double size = 1
        } }
    }
}
"#;
const ICON: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4">
    <rect width="4" height="4" fill="olive"/></svg>"#;

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0.next_u32() as usize % count
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Up to `most` numbers for [`with_settings`].
    fn settings(&mut self, most: usize) -> Vec<usize> {
        (0..self.below(most + 1)).map(|_| self.below(10)).collect()
    }
}

/// Gives `$target` the settings that `$numbers` stand for, through its `$method`.
macro_rules! with_settings {
    ($target:expr, $method:ident, $numbers:expr) => {
        $numbers.iter().fold($target, |target, number| match number {
            0 => target.$method(&Gain { extra: 1 }),
            1 => target.$method(&Gain { extra: 2 }),
            2 => target.$method(&SvgSettings::default().with_width(8)),
            3 => target.$method(&SvgSettings::default().with_width(2)),
            4 => target.$method(&UsdSettings::default().with_variant("state", "wrecked")),
            5 => target.$method(&TextureSettings::new(TextureRole::Normal)),
            6 => target.$method(&TextureSettings::new(TextureRole::Data)),
            7 => target.$method(&TextureSettings::default().with_formats([TextureFormat::Bc7])),
            8 => target.$method(&ModelSettings::default().with_lods(Default::default())),
            _ => target.$method(&ModelSettings::default().with_meshlets(Default::default())),
        })
    };
}

/// A path, a way to load it, and whether that is the type that it ships as.
fn random_request(dice: &mut Dice) -> (String, Describe, bool) {
    let (model, image) = (dice.pick(&MODELS), dice.pick(&IMAGES));
    let any = dice.pick(&[&MODELS[..], &IMAGES, &OTHERS].concat());
    match dice.below(11) {
        0 => (model.into(), debug::<SceneBundle>, true),
        1 => (format!("{model}{}", dice.pick(&["", "#Node0"])), prefab, true),
        2 => (format!("{model}#Mesh0"), debug::<Geometry>, true),
        3 => (format!("{model}#Material0"), material, true),
        4 => (format!("{model}#Texture0"), debug::<Texture>, true),
        5 => (format!("id://{HUT}#Material/Wood"), material, true),
        6 | 7 => (image.into(), debug::<Texture>, true),
        8 => ("speed.gauge".into(), debug::<Gauge>, true),
        9 => (any.into(), bytes, false),
        _ => (any.into(), debug::<String>, false),
    }
}

#[test]
fn a_random_request_gives_the_same_asset_loose_and_packed_or_an_error() {
    let (mut equal, mut refused) = (0, 0);
    for seed in 0..90 {
        let dice = &mut Dice(TestRng::from_seed(RngAlgorithm::XorShift, &[seed + 1; 16]));
        (0..20).for_each(|_| _ = dice.below(1));
        let studio = studio();
        studio.write("car.usda", CAR);
        studio.write("icon.svg", ICON);
        for file in [&MODELS[..], &IMAGES, &OTHERS].concat() {
            let sidecar = if file == MODELS[0] { Sidecar::new(HUT) } else { Sidecar::default() };
            let sidecar = with_settings!(sidecar, with_settings, dice.settings(2));
            studio.save(&format!("{file}.hecs"), &sidecar);
        }
        // The processor is set up like the game, or lacks a part of that.
        let (of_assets, same_settings) = (dice.settings(2), dice.below(2) == 0);
        let of_processor = if same_settings { &of_assets[..] } else { &[] };
        let transformers: Vec<_> = (0..dice.below(5)).map(|_| dice.pick(&TRANSFORMERS)).collect();
        let mut processor = processor(with_settings!(studio.builder(), settings, of_processor));
        let mut same_set_up = same_settings;
        for add in &transformers {
            if dice.below(4) == 0 {
                same_set_up = false;
            } else {
                add(processor.assets());
            }
        }
        let shipped = match seed % 3 {
            0 => Assets::builder().source("", pack(&studio, &mut processor)),
            1 => Assets::builder().source("", processor.into_source()),
            _ => {
                let (project, _) = processor.gather(&PackOptions::default(), |_| {}).unwrap();
                project.save(studio.path("game.project")).unwrap();
                Assets::builder().source("", Project::open(studio.path("game.project")).unwrap())
            }
        };
        let mut games = [studio.builder(), shipped].map(|builder| {
            let game = game(with_settings!(builder, settings, of_assets));
            transformers.iter().for_each(|add| _ = add(&game.assets));
            game
        });
        for _ in 0..25 {
            let ((path, describe, is_own_type), own) = (random_request(dice), dice.settings(2));
            let request = with_settings!(Request::new(&*path), with_settings, own);
            let [loose, packed] = games.each_mut().map(|game| describe(game, request.clone()));
            let case = format!("seed {seed}: {request:?}, the Assets' settings {of_assets:?}");
            match (loose, packed) {
                (Ok(loose), Ok(packed)) => {
                    assert_eq!(loose, packed, "{case}");
                    equal += 1;
                }
                (Ok(_), Err(error)) => {
                    assert_eq!(error.kind(), ErrorKind::Processed, "{case}: {error}");
                    assert!(!(same_set_up && is_own_type && own.is_empty()), "{case}: {error}");
                    refused += 1;
                }
                (Err(error), packed) => assert!(packed.is_err(), "{case}: loose, {error}"),
            }
        }
    }
    assert!(equal > 1200 && refused > 200, "{equal} equal, {refused} refused");
}
