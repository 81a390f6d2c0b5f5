//! Renaming a type after packing gives the same asset or an error, and never another asset.

use super::{own_code::*, *};

/// A text as it is, from files with the extension that the loader holds.
#[derive(Clone, Debug, PartialEq)]
struct Dial(String);

impl Asset for Dial {}

struct Dials(&'static [&'static str]);

impl Loader for Dials {
    type Asset = Dial;

    fn extensions(&self) -> &[&str] {
        self.0
    }

    async fn load(&self, context: &LoadContext) -> Result<Dial> {
        Ok(Dial(context.bytes().await?.text()?.into()))
    }
}

impl Saver for Dials {
    type Asset = Dial;

    fn save(&self, dial: &Dial, _: &SaveContext) -> Result<Vec<u8>> {
        Ok(dial.0.trim().into())
    }
}

/// Has the name of another type, and takes any file.
mod other {
    use super::*;

    #[derive(Clone, Debug)]
    pub struct Gauge;

    impl Asset for Gauge {}

    pub struct Gauges;

    impl Loader for Gauges {
        type Asset = Gauge;

        fn extensions(&self) -> &[&str] {
            &["*"]
        }

        async fn load(&self, context: &LoadContext) -> Result<Gauge> {
            context.bytes().await.map(|_| Gauge)
        }
    }
}

#[test]
fn a_saved_type_is_known_by_its_extension_and_not_by_its_name() {
    let studio = studio();
    let pack = pack(&studio, &mut processor(studio.builder()));
    let mut renamed = Game::over(pack);
    renamed.assets.add_loader(Dials(&["dial", "GAUGE"]));
    renamed.assets.add_loader(other::Gauges);
    assert_eq!(renamed.fetch::<Dial>("speed.gauge").unwrap(), Dial("GAUGE10".into()));
    let error = renamed.fetch::<other::Gauge>("speed.gauge").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Processed);
}

#[test]
fn an_extension_that_two_of_the_users_types_share_serves_neither() {
    let studio = studio();
    let mut tool = processor(studio.builder());
    let mut both = game(Assets::builder().source("", pack(&studio, &mut tool)));
    both.assets.add_loader(Dials(&["gauge"]));
    let errors = [
        both.fetch::<Gauge>("speed.gauge").unwrap_err(),
        both.fetch::<Dial>("speed.gauge").unwrap_err(),
    ];

    tool.assets().add_loader(Dials(&["gauge"]));
    let mut one = Game::over(pack(&studio, &mut tool));
    one.assets.add_loader(Dials(&["gauge"]));
    for error in errors.into_iter().chain([one.fetch::<Dial>("speed.gauge").unwrap_err()]) {
        assert_eq!(error.kind(), ErrorKind::Processed);
        assert!(error.to_string().contains("no loader's `recognizes` accepts"), "{error}");
    }
}

#[test]
fn the_users_type_and_a_built_in_one_of_the_same_extension_are_told_apart() {
    let studio = Studio::empty();
    studio.write("a.json", " 1 ");
    let mut tool = studio.processor().with_saver(Dials(&[]));
    tool.assets().add_loader(Dials(&["json"]));
    let mut game = Game::over(pack(&studio, &mut tool));
    assert_eq!(game.fetch::<Json>("a.json").unwrap_err().kind(), ErrorKind::Processed);
    game.assets.add_loader(Dials(&["json"]));
    assert_eq!(game.fetch::<Dial>("a.json").unwrap(), Dial("1".into()));
}

/// [`Increment`] after a renaming, with the name that packs know it by.
struct AddOne(&'static str);

impl Transformer for AddOne {
    type Asset = Gauge;

    fn name(&self) -> String {
        self.0.into()
    }

    async fn transform(&self, gauge: Gauge, _: &LoadContext) -> Result<Gauge> {
        Ok(Gauge(gauge.0 + 1))
    }
}

#[test]
fn a_renamed_transformer_is_an_error_and_does_not_run_twice() {
    let studio = studio();
    let mut tool = processor(studio.builder());
    tool.assets().add_transformer(Increment);
    let pack = pack(&studio, &mut tool);
    let gauge_with = |transformer| {
        let mut game = game(Assets::builder().source("", pack.clone()));
        game.assets.add_transformer(transformer);
        game.fetch::<Gauge>("speed.gauge").map_err(|error| (error.kind(), error.to_string()))
    };
    assert_eq!(gauge_with(AddOne("Increment")), Ok(Gauge(11)));
    let expected = "speed.gauge: it was packed with a transformer that the game lacks, or that is its \
        AddOne under another name; pack again with the game's transformers, in their order";
    assert_eq!(gauge_with(AddOne("AddOne")), Err((ErrorKind::Processed, expected.into())));
}

#[test]
fn a_stored_file_holds_no_name_of_a_type() {
    let studio = studio();
    let mut tool = processor(studio.builder());
    tool.assets().add_transformer(Increment);
    let (project, _) = tool.gather(&entries(&["speed.gauge", "wood.png"]), |_| {}).unwrap();
    project.save_json(studio.path("game.json")).unwrap();
    let text = std::fs::read_to_string(studio.path("game.json")).unwrap();
    assert!(text.contains(r#""transformers""#), "{text}");
    for name in ["Gauge", "Increment", "Texture"] {
        assert!(!text.contains(name), "{name} in {text}");
    }
}
