//! The last steps of a walk, which concern folders and not files.

use std::collections::BTreeSet;

use super::{Coverage, Walk, is_skipped_by_default};
use crate::base::{error::Result, path::AssetPath};
use crate::platform::{confined_folder::ConfinedFolder, paths};
use crate::source::{Sidecar, retry::retrying_blocking};

impl Walk<'_> {
    /// Reports as left out the links within the packed folders that could not be followed.
    pub(super) fn report_unfollowed_links(&mut self) -> Result<()> {
        let Coverage { everything, folders, listing: Some(_), .. } = &self.coverage else {
            return Ok(());
        };
        let roots = self.pipeline.mounts.local_folders().into_iter();
        for (_, root) in roots.filter(|(name, root)| name.is_empty() && paths::is_folder(root)) {
            for (link, reason) in ConfinedFolder::new(root).list("")?.unfollowed {
                let covered = *everything || folders.iter().any(|folder| link.starts_with(folder));
                if covered && !is_skipped_by_default(&link) {
                    self.report.left_out.push((link, reason.to_owned()));
                }
            }
        }
        Ok(())
    }

    /// The sidecars with settings of the folders that hold a packed file, each with its name.
    pub(super) fn folder_sidecars(&mut self) -> Result<Vec<(String, Sidecar)>> {
        let folders = self
            .report
            .packed
            .iter()
            .flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end]).chain([""]));
        let folders: BTreeSet<_> = folders.collect();
        self.coverage.packed_folders = folders.into_iter().map(Into::into).collect();
        let mut sidecars = Vec::new();
        for folder in self.coverage.packed_folders.clone() {
            let path = AssetPath::from_parts(None, &folder, None);
            match retrying_blocking(|| self.pipeline.sidecar(&path)) {
                Ok(sidecar) if sidecar.settings.json().is_none() => {}
                Ok(sidecar) => sidecars.push((Sidecar::name_for(&folder), sidecar)),
                Err(error) => self.fail(error, None)?,
            }
        }
        Ok(sidecars)
    }
}
