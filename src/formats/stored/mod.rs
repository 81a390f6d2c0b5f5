//! Assets in the form that they have in memory, as packs and projects hold them. They are known by
//! their magic, so a pack serves them under the names of the files that they were made from.
//!
//! The structs of these modules are the JSON of the formats. A field that is added needs a default.
//! Each module reads its asset, and its namesake in `write` writes it.

mod channels;
pub(crate) mod clip;
pub(crate) mod codecs;
pub(crate) mod colliders;
pub(crate) mod container;
mod environment;
pub(crate) mod geometry;
mod mips;
pub(crate) mod model;
pub(crate) mod texture;
mod vertices;
pub(crate) mod write;

use std::marker::PhantomData;

use futures::future::BoxFuture;

use self::container::{Blob, Kind};
use crate::base::error::{Error, ErrorKind, Result};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry};
use crate::scene::{Clip, Geometry, SceneBundle, Skin, Texture};
use crate::source::bytes::Bytes;
use crate::store::Asset;

pub(crate) trait Stored: Asset + Sized {
    const KIND: Kind;
    /// The format's own extension comes first.
    const EXTENSIONS: &[&str];
    type Json: serde::de::DeserializeOwned + Send;

    fn read(
        json: Self::Json,
        blob: Blob,
        context: &LoadContext,
    ) -> impl Future<Output = Result<Self>> + Send;
}

/// Must run before the importers are added: the later loader wins an extension that both take.
pub(super) fn register(registry: &mut Registry) {
    registry.add_loader(StoredLoader::<Geometry>(PhantomData));
    registry.add_loader(StoredLoader::<Skin>(PhantomData));
    registry.add_loader(StoredLoader::<Clip>(PhantomData));
    registry.add_loader(StoredLoader::<Texture>(PhantomData));
    registry.add_loader(StoredLoader::<SceneBundle>(PhantomData));
}

struct StoredLoader<T>(PhantomData<T>);

impl<T: Stored> Loader for StoredLoader<T> {
    type Asset = T;

    fn extensions(&self) -> &[&str] {
        T::EXTENSIONS
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&T::KIND.magic)
    }

    async fn load(&self, context: &LoadContext) -> Result<T> {
        let bytes = context.bytes().await?;
        if !self.recognizes(&bytes) && !context.path().has_extension(T::EXTENSIONS[0]) {
            let cause = "this build has no importer for the format; turn on its cargo feature";
            return Err(Error::new(ErrorKind::NoLoader, cause));
        }
        read_file(&bytes, context)?.await
    }
}

/// Reads a whole stored file. It is no `async fn`, whose body would be linked without `pack` too.
pub(super) fn read_file<'a, T: Stored>(
    bytes: &Bytes,
    context: &'a LoadContext,
) -> Result<BoxFuture<'a, Result<T>>> {
    if !cfg!(feature = "pack") {
        let cause = format_args!("a {} needs the cargo feature `pack`", T::KIND.name);
        return Err(Error::new(ErrorKind::NoLoader, cause));
    }
    let (json, mut blob) = container::open(T::KIND, bytes, context.limits())?;
    blob.budget = context.budget().clone();
    Ok(Box::pin(T::read(json, blob, context)))
}

fn item_at<'a, T>(what: &str, items: &'a [T], index: usize) -> Result<&'a T> {
    let out_of_range = || Error::malformed(format_args!("{what} index {index} is out of range"));
    items.get(index).ok_or_else(out_of_range)
}
