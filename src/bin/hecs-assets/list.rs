//! `list`: the files of a pack or a patch.

use std::{
    io::{BufWriter, Write},
    path::PathBuf,
};

use hecs_assets::source::{PackEntry, Patch};

use crate::{Outcome, open_pack, printable};

#[derive(clap::Args)]
pub struct Options {
    /// A pack and any patches for it, in order; or one patch alone
    #[arg(required = true, value_name = "PACK")]
    packs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Outcome {
    let entries = match &*options.packs {
        [patch] if Patch::is_patch(patch)? => Patch::open(patch)?.entries()?,
        packs => open_pack(packs)?.entries()?,
    };
    let mut out = BufWriter::new(std::io::stdout().lock());
    if options.json {
        let entries = entries.iter().map(|PackEntry { file, id, bytes, stored_bytes, deleted, .. }| {
            serde_json::json!({
                "file": file, "id": id, "bytes": bytes, "stored_bytes": stored_bytes, "deleted": deleted,
            })
        });
        writeln!(out, "{}", serde_json::Value::from_iter(entries))?;
        return Ok(out.flush()?);
    }
    writeln!(out, "{:>12} {:>12}  {:36}  file", "bytes", "stored", "id")?;
    for PackEntry { file, id, bytes, stored_bytes, deleted, .. } in &entries {
        let sizes =
            if *deleted { "deleted".to_owned() } else { format!("{bytes} {stored_bytes:>12}") };
        let id = id.map(|id| id.to_string()).unwrap_or_default();
        writeln!(out, "{sizes:>25}  {id:36}  {}", printable(file))?;
    }
    Ok(out.flush()?)
}
