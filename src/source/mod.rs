//! Where bytes come from.

pub(crate) mod bytes;
mod folder;
#[cfg(feature = "http")]
mod http;
pub(crate) mod ids;
#[cfg(feature = "ship")]
pub(crate) mod inputs;
pub(crate) mod memory;
pub(crate) mod mounts;
pub(crate) mod names;
pub(crate) mod processing;
#[cfg(feature = "pack")]
pub(crate) mod remote;
pub(crate) mod retry;
mod sidecar;
#[cfg(feature = "unity")]
mod unity_package;
#[cfg(feature = "watch")]
pub(crate) mod watch;
#[cfg(feature = "ship")]
pub(crate) mod zip;

#[cfg(feature = "http")]
pub use self::http::HttpSource;
#[cfg(feature = "unity")]
pub use self::unity_package::UnityPackageSource;
pub use self::{folder::FolderSource, memory::MemorySource, sidecar::Sidecar};
#[cfg(feature = "pack")]
pub use crate::formats::pack::{Pack, PackEntry, Patch};
#[cfg(feature = "pack")]
pub use crate::formats::project::Project;

use std::{fmt, path::Path, sync::Arc};

use self::bytes::Bytes;
use crate::base::{
    error::{Error, Result},
    limits::Limits,
    path::AssetPath,
    stable_id::StableId,
};
use crate::platform::recipient::Recipient;

/// A tree of files that assets are read from.
///
/// Paths are normalised and relative, with `/` between segments, and never hold `..`. The methods
/// run on the load workers: short blocking reads are fine there, long waits should be awaited.
/// A call that fails with a [transient](Error::transient) error is made again, so a source needs no
/// retries of its own.
pub trait Source: Send + Sync + 'static {
    /// The whole of one file.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) for a missing file, so that the source below an
    /// overlay is asked. Any other error fails the load.
    fn read(&self, file: &str, context: &ReadContext)
    -> impl Future<Output = Result<Bytes>> + Send;

    /// The paths, from the source's root, of all files at any depth below `folder`; `""` is the
    /// root.
    ///
    /// # Errors
    /// `NotFound` if there is no such folder. `Unsupported`, as by default, if the source cannot
    /// list.
    fn list(&self, folder: &str) -> impl Future<Output = Result<Vec<String>>> + Send {
        let _ = folder;
        async { Err(Error::unsupported("this source cannot list its files")) }
    }

    /// The files whose paths differ from `name` at most in letter case and Unicode composition; or,
    /// if `name` ends in a slash, such folders, each with a slash. It is asked after a miss.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported), as by default, if the source has no index of
    /// its own. It is then listed once, and again after each [`refresh`](Self::refresh).
    fn spellings(&self, name: &str) -> impl Future<Output = Result<Vec<String>>> + Send {
        let _ = name;
        async { Err(Error::unsupported("this source has no index of names")) }
    }

    /// The sidecar of `file`, if it has one. It is asked for only when a loader reads its settings,
    /// and mostly is not there, so a miss should be cheap. By default there are none.
    ///
    /// # Errors
    /// Those of [`Sidecar::from_bytes`], or that of the read. A missing sidecar is `Ok(None)`.
    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        let _ = file;
        Ok(None)
    }

    /// The file that has this id, if any has.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported), as by default, if the source has no index of
    /// ids. The sidecars among its listed files are then searched.
    fn locate(&self, id: StableId) -> impl Future<Output = Result<Option<String>>> + Send {
        let _ = id;
        async { Err(Error::unsupported("this source has no index of ids")) }
    }

    /// How many reads may be under way at once.
    fn max_open_reads(&self) -> usize {
        64
    }

    /// The folder on disk whose files this source serves under the same names, for the watcher.
    fn local_folder(&self) -> Option<&Path> {
        None
    }

    /// Called before a reload, to drop whatever the source has cached.
    fn refresh(&self) {}
}

/// What a [`Source`] is told about one read.
#[derive(Clone)]
pub struct ReadContext {
    pub(crate) limits: Limits,
    pub(crate) observer: Arc<dyn ReadObserver>,
    /// Whether this is the load's own file, whose bytes count as its progress.
    pub(crate) reports_progress: bool,
}

pub(crate) trait ReadObserver: Send + Sync {
    fn bytes_read(&self, done: u64, total: Option<u64>);
    fn is_cancelled(&self) -> bool;
    /// Names further files of the same source that the bytes were made from.
    #[cfg_attr(not(feature = "ship"), expect(dead_code))]
    fn also_read(&self, files: Vec<AssetPath>);
}

impl ReadContext {
    /// A source that knows a file's size should check it before it reads the file.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Tells the load how many bytes have arrived, and of how many, if that is known.
    pub fn report_progress(&self, done: u64, total: Option<u64>) {
        if self.reports_progress {
            self.observer.bytes_read(done, total);
        }
    }

    /// Whether nobody wants the bytes any more.
    pub fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled()
    }
}

impl Recipient for ReadContext {
    fn limits(&self) -> &Limits {
        self.limits()
    }

    fn report_progress(&self, done: u64, total: Option<u64>) {
        self.report_progress(done, total);
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled()
    }
}

impl fmt::Debug for ReadContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadContext").field("limits", &self.limits).finish_non_exhaustive()
    }
}
