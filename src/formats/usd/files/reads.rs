//! Reading files for openusd, whose resolver cannot await.
//!
//! Where a thread may block, it does. Elsewhere a file that has not arrived counts as missing, and
//! the import starts over once all such files are there: one round for each level of files.

use std::sync::Arc;

use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};

use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::load::context::LoadContext;
use crate::platform::{blocking::try_block_on, locks::Mutex};
use crate::source::bytes::Bytes;

/// The reads of one load, through all its rounds.
#[derive(Clone, Default)]
pub(in crate::formats::usd) struct Reads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    arrived: FastMap<AssetPath, Result<Bytes>>,
    under_way: FastMap<AssetPath, BoxFuture<'static, Result<Bytes>>>,
}

impl Reads {
    pub(super) fn read(&self, context: &LoadContext, path: AssetPath) -> Result<Bytes> {
        if let Some(arrived) = self.0.lock().arrived.get(&path) {
            return arrived.clone();
        }
        let (context, own_path) = (context.clone(), path.clone());
        let mut read = async move { context.read(own_path).await }.boxed();
        try_block_on(&mut read).unwrap_or_else(|_| {
            self.0.lock().under_way.insert(path, read);
            Err(not_arrived())
        })
    }

    /// An error if a file has not arrived, so that the rest of this round would be in vain.
    pub fn check(&self) -> Result<()> {
        if self.0.lock().under_way.is_empty() { Ok(()) } else { Err(not_arrived()) }
    }

    /// Waits for the files that have not arrived.
    pub async fn wait(&self) {
        let under_way = std::mem::take(&mut self.0.lock().under_way);
        let (paths, reads): (Vec<_>, Vec<_>) = under_way.into_iter().unzip();
        let results = join_all(reads).await;
        self.0.lock().arrived.extend(paths.into_iter().zip(results));
    }
}

fn not_arrived() -> Error {
    Error::new(ErrorKind::NotFound, "it has not arrived yet")
}
