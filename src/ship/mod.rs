//! Writing: processing, packs and patches, projects, saved scenes. Needs the feature `ship`.
//!
//! ```no_run
//! # use hecs_assets::{*, ship::*};
//! let mut processor = Processor::new(Assets::new("assets")).with_cache("target/asset-cache");
//! let report = processor.pack("game.pack", &PackOptions::default(), |_| {})?;
//! println!("{report}");
//! # Ok::<(), Error>(())
//! ```
//!
//! Every file is replaced whole or not at all, and no output replaces one of its own inputs.

mod archive;
mod cache;
mod encode;
mod engine;
mod inputs;
mod nested;
mod patch;
mod process;
mod processed_source;
mod processor;
mod project;
mod provenance;
mod report;
mod saver;
mod settings;
mod sidecars;
mod textures;
mod walk;

use std::path::Path;

pub use self::{
    encode::Encode,
    engine::Engine,
    processed_source::ProcessedSource,
    processor::{PackOptions, Processor},
    report::{PackProgress, PackReport},
    saver::{SaveContext, Saver},
    settings::{ProcessSettings, TextureEncoding},
    sidecars::write_sidecars,
};
use crate::base::error::Result;
use crate::platform::atomic_file;

/// The bytes of a file that loads as `asset`. A model's textures are embedded.
pub fn encode(asset: &impl Encode, settings: &ProcessSettings) -> Result<Vec<u8>> {
    asset.encode(settings)
}

/// Writes `asset` to a file as it is, with no loss.
pub fn save(path: impl AsRef<Path>, asset: &impl Encode) -> Result<()> {
    atomic_file::write(path.as_ref(), &encode(asset, &ProcessSettings::default())?)
}
