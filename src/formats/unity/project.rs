//! Unity's projects: GUIDs in `.meta` files, the `Assets` and `Packages` folders, and packages.

use std::sync::Arc;

use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
    path::AssetPath,
};
use crate::import::{ProjectFiles, ProjectIndex, project::Archive};
use crate::load::context::LoadContext;
use crate::source::names;
use crate::source::{UnityPackageSource, bytes::Bytes};

pub(super) type Guid = u128;

pub(super) fn parse_guid(text: &str) -> Option<Guid> {
    Guid::from_str_radix(text.trim(), 16).ok()
}

pub(super) fn meta_of(file: &AssetPath) -> AssetPath {
    file.with_file(&format!("{}.meta", file.file()))
}

pub(super) fn new_index() -> Arc<ProjectIndex> {
    ProjectIndex::new(is_meta, read_guid)
}

fn is_meta(file: &str) -> bool {
    file.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("meta"))
}

fn read_guid(meta: &AssetPath, bytes: &Bytes, _: &Limits) -> Option<(Guid, AssetPath)> {
    let guid = parse_guid(bytes.text().ok()?.lines().find_map(|line| line.strip_prefix("guid:"))?)?;
    Some((guid, meta.with_file(meta.file().rsplit_once('.')?.0)))
}

/// The project of the file that is loading: its own folders first, then all of the asset root.
pub(super) fn around(context: &LoadContext, index: &Arc<ProjectIndex>) -> ProjectFiles {
    const FOLDERS: [&str; 2] = ["Assets", "Packages"];
    let path = context.path();
    let project = ProjectFiles::new(context, index, path.with_file(""));
    let steps: Vec<_> = path.file().split('/').collect();
    let Some(top) = FOLDERS.iter().find_map(|name| steps.iter().position(|it| it == name)) else {
        return project;
    };
    let folders = FOLDERS.map(|name| path.with_file(&[&steps[..top], &[name]].concat().join("/")));
    project.with_likely_folders(folders.into())
}

/// Where the project that holds `file` keeps the settings of this name.
pub(super) fn settings_file(file: &AssetPath, name: &str) -> Option<AssetPath> {
    let steps: Vec<_> = file.file().split('/').collect();
    let top = steps.iter().position(|step| matches!(*step, "Assets" | "Packages"))?;
    let name = format!("ProjectSettings/{name}.asset");
    let steps = [&steps[..top], &[&*name]].concat();
    Some(file.with_file(&steps.join("/")))
}

/// The file with this GUID, and the content of `to_read` of it.
pub(super) async fn open(
    project: &mut ProjectFiles,
    guid: Guid,
    to_read: fn(&AssetPath) -> AssetPath,
) -> Result<(AssetPath, Bytes)> {
    if let Some((path, content)) = project.find_and_read(guid, to_read).await? {
        return Ok((path, content?));
    }
    let why = project.listing_error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
    let cause = format_args!("no .meta file has the GUID {guid:032x}{why}");
    Err(Error::new(ErrorKind::NotFound, cause))
}

impl Archive for UnityPackageSource {
    fn files(&self) -> &[String] {
        &self.files
    }

    fn read(&self, file: &str) -> Result<Bytes> {
        self.contents.get(file).or_else(|error| {
            self.contents.get(&names::choose(file, self.contents.names_like(file))?.ok_or(error)?)
        })
    }
}
