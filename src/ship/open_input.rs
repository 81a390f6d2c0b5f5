//! Opening what is to be packed: a folder, a project file, a `.zip` or a `.unitypackage`.

use std::path::{Path, PathBuf};

use crate::assets::builder::AssetsBuilder;
use crate::base::error::Result;
use crate::formats::project::Project;
use crate::platform::{disk_file::DiskFile, paths};
use crate::source::{FolderSource, zip::ZipSource};

/// What is known of the opened input besides its files.
#[derive(Default)]
pub(super) struct OpenedInput {
    /// The project file or the archive.
    pub path: Option<PathBuf>,
    pub entry_scene: Option<String>,
    /// What could not be unpacked.
    pub warnings: Vec<String>,
}

/// Makes what lies at `path` the default source.
pub(super) fn open_input(
    path: &Path,
    builder: AssetsBuilder,
) -> Result<(AssetsBuilder, OpenedInput)> {
    let mut input = OpenedInput::default();
    if paths::is_folder(path) {
        return Ok((builder.source("", FolderSource::new(path)), input));
    }
    input.path = Some(paths::absolute(path));
    let mounted = DiskFile::open(path).and_then(|file| match *file.read(0, file.size.min(2))? {
        [b'P', b'K', ..] => Ok(builder.source("", ZipSource::new(file)?)),
        #[cfg(feature = "unity")]
        [0x1f, 0x8b, ..] => {
            let file = crate::platform::files::open_stream(path)?;
            let package = crate::source::UnityPackageSource::new(file, &builder.config.limits)?;
            input.warnings.clone_from(&package.warnings);
            Ok(builder.source("", package))
        }
        #[cfg(not(feature = "unity"))]
        [0x1f, 0x8b, ..] => {
            Err(crate::base::error::Error::unsupported("a .unitypackage needs the feature `unity`"))
        }
        _ => {
            let project = Project::from_bytes(file.read(0, file.size)?)?;
            input.entry_scene.clone_from(&project.entry_scene);
            Ok(builder.source("", project))
        }
    });
    Ok((mounted.map_err(|error| error.context(path.display()))?, input))
}
