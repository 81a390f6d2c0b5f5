//! `verify`: every byte of a pack and its patches.

use std::{io::Write, path::PathBuf};

use hecs_assets::source::Patch;

use crate::{Outcome, open_pack};

#[derive(clap::Args)]
pub struct Options {
    /// A pack and any patches for it, in order; or one patch alone
    #[arg(required = true, value_name = "PACK")]
    packs: Vec<PathBuf>,
}

pub fn run(options: &Options) -> Outcome {
    let entries = match &*options.packs {
        [patch] if Patch::is_patch(patch)? => Patch::open(patch)?.entries()?,
        packs => {
            let pack = open_pack(packs)?;
            pack.verify().map_err(|error| error.context(packs[0].display()))?;
            pack.entries()?
        }
    };
    Ok(writeln!(std::io::stdout(), "intact; files: {}", entries.len())?)
}
