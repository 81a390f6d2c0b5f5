//! The folder that a game keeps its assets in: here, one on the page's server.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::{blocking::with_downloads, http::Server};
use crate::base::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};
use crate::platform::{download::Policy, recipient::Recipient};

/// HTTP cannot list a folder. This optional file in the root names the others, one on each line.
const LISTING: &str = "hecs-files.txt";

/// What to add to the error for an id that no file has.
pub(crate) const UNKNOWN_ID_ADVICE: &str =
    "; on the web, ids are found in a pack, or in a folder that has an up-to-date hecs-files.txt";

pub(crate) struct AssetFolder {
    server: Result<Server>,
}

impl AssetFolder {
    /// How many reads may be under way at once.
    pub const MAX_OPEN_READS: usize = Policy::DEFAULT.connections;

    pub fn new(root: PathBuf) -> Self {
        Self { server: Server::new(&root.to_string_lossy()) }
    }

    fn server(&self) -> Result<&Server> {
        self.server.as_ref().map_err(Error::clone)
    }

    pub async fn read(&self, file: &str, recipient: &impl Recipient) -> Result<Vec<u8>> {
        self.server()?.read(file, recipient).await
    }

    /// For a small file that is mostly missing. Call it within [`with_downloads`].
    pub fn read_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        self.server()?.read_if_present(file, limits)
    }

    pub async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listing = with_downloads(|| self.read_if_present(LISTING, &Limits::default())).await;
        let Some(listing) = listing.map_err(|error| error.context(LISTING))? else {
            return Err(Error::unsupported(format_args!(
                "a web server cannot list its files; name them in {LISTING}, or use a pack"
            )));
        };
        // Windows's tools write a byte order mark, and backslashes.
        let listing = super::text::decode(&listing).0.replace('\\', "/");
        let is_below = |file: &str| {
            folder.is_empty() || file.strip_prefix(folder).is_some_and(|it| it.starts_with('/'))
        };
        let files = listing.lines().map(|line| line.trim_start_matches("./"));
        let files = files.filter(|file| !file.is_empty() && *file != LISTING && is_below(file));
        let files: Vec<_> = files.map(str::to_owned).collect();
        if files.is_empty() && !folder.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, format_args!("not found in {LISTING}")));
        }
        Ok(files)
    }

    /// The mounts then search the listing.
    pub fn spellings(&self, _: &str) -> Result<Vec<String>> {
        Err(Error::unsupported("a web server has no index of names"))
    }

    pub fn is_in_linked_folder(&self, _: &str) -> bool {
        false
    }

    pub fn on_disk(&self) -> Option<&Path> {
        None
    }

    pub fn forget_cached(&self) {
        if let Ok(server) = &self.server {
            server.forget_cached();
        }
    }
}

impl fmt::Debug for AssetFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.server.as_ref().ok().and_then(Server::host);
        f.debug_struct("AssetFolder").field("host", &host).finish_non_exhaustive()
    }
}
