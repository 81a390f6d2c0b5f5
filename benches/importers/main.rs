//! What each importer's mapping adds to its parser's own time.
//!
//! `cargo bench --bench importers --features fbx,obj,usd [-- FILE...]`
//!
//! A load is timed from the request to the finished `SceneBundle`, on one thread, with the file in
//! memory and no other file to find. Without arguments the input is a terrain made here.

#[cfg(feature = "fbx")]
mod fbx_writer;
#[cfg(any(feature = "fbx", feature = "obj"))]
mod ufbx_cases;
#[cfg(feature = "usd")]
mod usd_cases;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use hecs_assets::{Assets, Bytes, SceneBundle, source::MemorySource};

const ROUNDS: usize = 15;

/// Parses a file and drops the result.
type Parser = fn(&Bytes);

fn parser_for(name: &str) -> Option<Parser> {
    let parsers: &[(&str, Parser)] = &[
        #[cfg(feature = "fbx")]
        (".fbx", |bytes| ufbx_cases::parse(bytes, ufbx::FileFormat::Fbx)),
        #[cfg(feature = "obj")]
        (".obj", |bytes| ufbx_cases::parse(bytes, ufbx::FileFormat::Obj)),
        #[cfg(feature = "usd")]
        (".usd", usd_cases::parse),
        #[cfg(feature = "usd")]
        (".usda", usd_cases::parse),
        #[cfg(feature = "usd")]
        (".usdc", usd_cases::parse),
    ];
    parsers.iter().find(|(ending, _)| name.to_lowercase().ends_with(ending)).map(|found| found.1)
}

fn made_in_code() -> Vec<(String, Vec<u8>)> {
    type Maker = fn() -> Vec<u8>;
    let makers: &[(&str, Maker)] = &[
        #[cfg(feature = "fbx")]
        ("terrain-binary.fbx", || ufbx_cases::fbx(true)),
        #[cfg(feature = "fbx")]
        ("terrain-text.fbx", || ufbx_cases::fbx(false)),
        #[cfg(feature = "obj")]
        ("terrain.obj", ufbx_cases::obj),
        #[cfg(feature = "usd")]
        ("terrain.usda", || usd_cases::terrain(1, 256, false)),
        #[cfg(feature = "usd")]
        ("terrain.usdc", || usd_cases::terrain(1, 256, true)),
        #[cfg(feature = "usd")]
        ("tiles.usda", || usd_cases::terrain(500, 8, false)),
        #[cfg(feature = "usd")]
        ("tiles.usdc", || usd_cases::terrain(500, 8, true)),
    ];
    makers.iter().map(|(name, make)| (name.to_string(), make())).collect()
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let name = Path::new(&path).file_name().ok_or("no file name")?.to_string_lossy();
        files.push((name.into_owned(), std::fs::read(&path)?));
    }
    if files.is_empty() {
        files = made_in_code();
    }
    println!("{:<40} {:>10} {:>10} {:>8}", "best of each", "parser ms", "load ms", "added");
    for (name, bytes) in files {
        let parse = parser_for(&name).ok_or(format!("{name}: no parser in this build"))?;
        let bytes = Bytes::from(bytes);
        let (mut parser, mut load) = (Duration::MAX, Duration::MAX);
        for _ in 0..ROUNDS {
            parser = parser.min(time(|| parse(&bytes)));
            let source = MemorySource::new().with(&name, bytes.clone());
            let mut assets = Assets::builder().source("", source).workers(0).build();
            let start = Instant::now();
            let bundle = assets.load::<SceneBundle>(&name);
            assets.block_on(&bundle)?;
            load = load.min(start.elapsed());
        }
        let [parser, load] = [parser, load].map(|time| time.as_secs_f64() * 1e3);
        println!("{name:<40} {parser:>10.2} {load:>10.2} {:>7.0}%", (load / parser - 1.0) * 1e2);
    }
    Ok(())
}
