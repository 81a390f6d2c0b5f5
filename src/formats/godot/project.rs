//! A project's folder, and the index by which files that have moved are found.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{binary, document::Fields, text};
use crate::base::{budget::Budget, error::Result, path::AssetPath};
use crate::load::{context::LoadContext, loader::Loader};
use crate::store::Asset;

const PROJECT_FILE: &str = "project.godot";

/// The nearest project file above the file that is loading; else one at the top of its source.
pub(super) async fn find(context: &LoadContext) -> AssetPath {
    let mut project = context.path().join(PROJECT_FILE);
    while project.file() != PROJECT_FILE && !project.escapes() {
        if context.read(&project).await.is_ok() {
            break;
        }
        project = project.join(&format!("../{PROJECT_FILE}"));
    }
    project
}

/// The file that each `uid://` stands for.
pub(super) struct Index(pub FxHashMap<u64, AssetPath>);

impl Asset for Index {
    fn byte_size(&self) -> usize {
        self.0.values().map(|path| size_of::<(u64, AssetPath)>() + path.as_str().len()).sum()
    }
}

/// Made when a path first fails, and then kept for the project's other files.
pub(super) async fn index(context: &LoadContext, project: &AssetPath) -> Result<Arc<Index>> {
    let loading = context.load_value::<Index>(project);
    let kept = context.load::<Index>(project);
    let index = loading.await?;
    context.pipeline().table.lock().pin((&kept).into(), true);
    Ok(index)
}

pub(super) struct IndexLoader;

impl Loader for IndexLoader {
    type Asset = Index;

    fn extensions(&self) -> &[&str] {
        &["*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Index> {
        let (folder, mut files) = (context.path().join(""), FxHashMap::default());
        for file in context.list(&folder).await.unwrap_or_default() {
            // Godot passes over hidden folders, such as its own cache.
            let inside = file.file().strip_prefix(folder.file()).unwrap_or_default();
            if !inside.split('/').any(|step| step.starts_with('.')) {
                files.extend(identify(context, file).await);
            }
        }
        context.check_cancelled()?;
        Ok(Index(files))
    }
}

/// The id that `file` declares, and the file that it belongs to.
async fn identify(context: &LoadContext, file: AssetPath) -> Option<(u64, AssetPath)> {
    let declaring = ["import", "tscn", "tres", "scn", "res", "mesh", "meshlib", "material"];
    declaring.iter().find(|extension| file.has_extension(extension))?;
    let bytes = context.read(&file).await.ok()?;
    // Each file is dropped before the next.
    let budget = &Budget::new(*context.limits());
    if binary::recognizes(&bytes) {
        return Some((binary::uid(&bytes, budget).ok()?, file));
    }
    let (fields, owner) = match file.file().strip_suffix(".import") {
        Some(owner) => (text::parse_settings(&bytes.text().ok()?, budget), file.with_file(owner)),
        None => (text::parse_heading(&bytes.text().ok()?, budget), file),
    };
    Some((parse_uid(fields.ok()?.text("uid")?)?, owner))
}

/// The digits are in base 34: `a` to `y`, then `0` to `8`.
pub(super) fn parse_uid(text: &str) -> Option<u64> {
    let uid = text.strip_prefix("uid://")?.bytes().try_fold(0_u64, |uid, digit| {
        let digit = match digit {
            b'a'..=b'z' => digit - b'a',
            b'0'..=b'9' => digit - b'0' + 25,
            _ => return None,
        };
        Some(uid.wrapping_mul(34).wrapping_add(digit.into()))
    });
    Some(uid? & (u64::MAX >> 1))
}
