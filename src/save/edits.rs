//! Finding the assets from files that the game has edited, and that a scene uses.

use super::embed::AssetNames;
use crate::assets::Assets;
use crate::base::{error::Result, hash::FastSet, path::AssetPath};
use crate::load::record::AssetKey;
use crate::scene::{Clip, Geometry, Material, SavedScene, Skin, Texture};
use crate::store::{UntypedId, Value};

struct Edit {
    id: UntypedId,
    key: AssetKey,
    value: Value,
    /// Its own path, and those of the assets that depend on it. `None` if it waits to be restored,
    /// and so belongs to the next save in any case.
    users: Option<Vec<AssetPath>>,
}

/// Copies into `scene` each edited asset that it names, or that one of its models has.
pub(super) fn add_edits(scene: &mut SavedScene, mut names: AssetNames) -> Result<()> {
    let mut edits = edits_of(names.assets);
    // An edited material may name an edited texture that nothing else does.
    loop {
        scene.assets = std::mem::take(&mut names.embedded);
        let mut paths = FastSet::default();
        if !edits.is_empty() {
            scene.map_paths(|path| {
                paths.insert(path.clone());
                path.clone()
            });
        }
        let is_used = |edit: &mut Edit| {
            edit.users.as_ref().is_none_or(|users| users.iter().any(|path| paths.contains(path)))
        };
        let used = Vec::from_iter(edits.extract_if(.., is_used));
        if used.is_empty() {
            return Ok(());
        }
        names.embedded = std::mem::take(&mut scene.assets);
        for Edit { id, key, value, .. } in used {
            let path = key.path.clone();
            names.add_edit(id, key, value).map_err(|error| error.in_file(&path))?;
        }
    }
}

fn edits_of(assets: &Assets) -> Vec<Edit> {
    let (waiting, table) = (assets.restored_edits.lock(), assets.0.table.lock());
    let waiting = waiting.iter().filter_map(|edit| {
        let (id, value) = (edit.asset.id(), edit.value.clone());
        Some(Edit { id, key: table.get(id)?.key()?.clone(), value, users: None })
    });
    // The game inserts a value under its path again in each run, as if it were a file.
    let edited = table.iter().filter(|(id, it)| it.is_edited() && !it.is_pinned() && is_saved(*id));
    let edited = edited.filter_map(|(id, record)| {
        let (key, value) = (record.key()?.clone(), record.value()?.clone());
        let users =
            table.with_dependents([id].into_iter()).into_iter().filter_map(|it| table.path(it));
        Some(Edit { id, key, value, users: Some(users.cloned().collect()) })
    });
    // Restoring goes in order, so one that waits wins over the present value.
    let mut edits = Vec::from_iter(edited.chain(waiting));
    edits.sort_by(|a, b| a.key.path.as_str().cmp(b.key.path.as_str()));
    edits
}

fn is_saved(id: UntypedId) -> bool {
    id.typed::<Material>().is_some()
        || id.typed::<Texture>().is_some()
        || id.typed::<Geometry>().is_some()
        || id.typed::<Skin>().is_some()
        || id.typed::<Clip>().is_some()
}
