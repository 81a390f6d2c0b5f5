//! A format of your own: a loader with settings, sub-assets and dependencies, a serde type, and a
//! transformer.
//!
//! `cargo run --example custom_loader`

use hecs_assets::{source::MemorySource, *};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Speaker {
    name: String,
}
impl Asset for Speaker {}

struct Line {
    speaker: Handle<Speaker>,
    words: String,
}
impl Asset for Line {}

struct Dialogue(Vec<Handle<Line>>);
impl Asset for Dialogue {}

/// Part of the asset's identity: a dialogue for two heroes is two assets.
#[derive(Default, Serialize, Deserialize)]
struct Cast {
    hero: String,
}
impl Settings for Cast {
    const KEY: &'static str = "cast";
}

/// Reads lines of the form `speaker's file: words`.
struct DialogueLoader;

impl Loader for DialogueLoader {
    type Asset = Dialogue;

    fn extensions(&self) -> &[&str] {
        &["dialogue", "dlg"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Dialogue> {
        let Cast { hero } = context.settings()?;
        let mut lines = Vec::new();
        for (index, line) in context.bytes().await?.text()?.lines().enumerate() {
            let Some((speaker, words)) = line.split_once(": ") else {
                return Err(Error::malformed(format!("line {} names no speaker", index + 1)));
            };
            let speaker = context.load(context.path().join(speaker));
            let line = Line { speaker, words: words.replace("$hero", &hero) };
            lines.push(context.add(&format!("Line{index}"), line));
        }
        Ok(Dialogue(lines))
    }
}

struct Shout;

impl Transformer for Shout {
    type Asset = Speaker;

    async fn transform(&self, speaker: Speaker, _: &LoadContext) -> Result<Speaker> {
        Ok(Speaker { name: speaker.name.to_uppercase() })
    }
}

fn main() -> Result<()> {
    let files = MemorySource::new()
        .with("inn/keeper.speaker", r#"(name: "Innkeeper")"#)
        .with("inn/cat.speaker", r#"(name: "Cat")"#)
        .with("inn/hello.dialogue", "keeper.speaker: Welcome, $hero.\ncat.speaker: Mrrp.")
        .with("inn/draft.dlg", "keeper.speaker: Hm.\nto do");
    let mut assets = Assets::builder().source("", files).build();
    assets.add_loader(DialogueLoader);
    assets.add_loader(SerdeLoader::<Speaker>::ron(&["speaker"]));
    assets.add_transformer(Shout);

    let cast = Cast { hero: "Ada".into() };
    let hello = assets.load::<Dialogue>(Request::new("inn/hello.dialogue").with_settings(&cast));
    assets.block_on(&hello)?;
    for line in &assets[&hello].0 {
        let Line { speaker, words } = &assets[line];
        println!("{}: {words}", assets[speaker].name);
    }

    let draft = assets.load::<Dialogue>("inn/draft.dlg");
    if let Err(error) = assets.block_on(&draft) {
        println!("{error}");
    }
    Ok(())
}
