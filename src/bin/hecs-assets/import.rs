//! `import`: stable ids for the files of a folder.

use std::{io::Write, path::PathBuf};

use crate::Outcome;

#[derive(clap::Args)]
pub struct Options {
    /// The asset folder
    folder: PathBuf,
}

pub fn run(options: &Options) -> Outcome {
    let written = hecs_assets::ship::write_sidecars(&options.folder)?;
    Ok(writeln!(std::io::stdout(), "new ids: {}", written.len())?)
}
