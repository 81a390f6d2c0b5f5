//! The loaders and transformers of one `Assets`, and which of them serve a request.

use std::{any::TypeId, sync::Arc};

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use smallvec::SmallVec;

use super::{
    context::LoadContext,
    loader::{Loader, Transformer},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::store::{Asset, Value, downcast, id::AssetType};

/// Names an added [`Transformer`], for removing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TransformerId(u64);

pub(crate) trait AnyLoader: Send + Sync {
    #[cfg(feature = "ship")]
    fn type_name(&self) -> &'static str;
    fn makes(&self) -> AssetType;
    fn extensions(&self) -> &[&str];
    fn recognizes(&self, bytes: &[u8]) -> bool;
    fn takes_labels(&self) -> bool;
    fn load<'a>(&'a self, context: &'a LoadContext) -> BoxFuture<'a, Result<Value>>;
}

impl<L: Loader> AnyLoader for L {
    #[cfg(feature = "ship")]
    fn type_name(&self) -> &'static str {
        std::any::type_name::<L>()
    }

    fn makes(&self) -> AssetType {
        AssetType::of::<L::Asset>()
    }

    fn extensions(&self) -> &[&str] {
        Loader::extensions(self)
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        Loader::recognizes(self, bytes)
    }

    fn takes_labels(&self) -> bool {
        Loader::takes_labels(self)
    }

    fn load<'a>(&'a self, context: &'a LoadContext) -> BoxFuture<'a, Result<Value>> {
        Loader::load(self, context).map_ok(|asset| Arc::new(asset) as Value).boxed()
    }
}

pub(crate) trait AnyTransformer: Send + Sync {
    #[cfg(feature = "ship")]
    fn type_name(&self) -> &'static str;
    fn name(&self) -> String;
    fn version(&self) -> u32;
    /// A built-in transformer runs on packed files too, and skips what was done when packing.
    fn is_built_in(&self) -> bool;
    /// `value` must not be shared.
    fn transform<'a>(
        &'a self,
        value: Value,
        context: &'a LoadContext,
    ) -> BoxFuture<'a, Result<Value>>;
}

struct Added<T> {
    transformer: T,
    built_in: bool,
}

impl<T: Transformer> AnyTransformer for Added<T> {
    #[cfg(feature = "ship")]
    fn type_name(&self) -> &'static str {
        std::any::type_name::<T>()
    }

    fn name(&self) -> String {
        self.transformer.name()
    }

    fn version(&self) -> u32 {
        self.transformer.version()
    }

    fn is_built_in(&self) -> bool {
        self.built_in
    }

    fn transform<'a>(
        &'a self,
        value: Value,
        context: &'a LoadContext,
    ) -> BoxFuture<'a, Result<Value>> {
        let asset =
            Arc::into_inner(downcast(value)).expect("a value is transformed before it is shared");
        self.transformer.transform(asset, context).map_ok(|asset| Arc::new(asset) as Value).boxed()
    }
}

pub(crate) type Loaders = SmallVec<[Arc<dyn AnyLoader>; 2]>;

#[derive(Default)]
pub(crate) struct Registry {
    /// Each with the type that it makes, the oldest first.
    loaders: Vec<(TypeId, Arc<dyn AnyLoader>)>,
    /// How many of them, from the first, are this crate's own.
    built_in: usize,
    /// Pairs of a type that loaders make, and the one that their files are guessed to be.
    guesses: Vec<(TypeId, AssetType)>,
    transformers: Vec<(TransformerId, TypeId, Arc<dyn AnyTransformer>)>,
    transformers_added: u64,
}

impl Registry {
    pub fn add_loader<L: Loader>(&mut self, loader: L) {
        self.loaders.push((TypeId::of::<L::Asset>(), Arc::new(loader)));
    }

    /// Marks the loaders that have been added so far as this crate's own.
    pub fn mark_built_in(&mut self) {
        self.built_in = self.loaders.len();
    }

    pub fn is_built_in(&self, loader: &Arc<dyn AnyLoader>) -> bool {
        self.loaders[..self.built_in].iter().any(|(_, known)| Arc::ptr_eq(known, loader))
    }

    /// This crate's own loaders, or else the user's.
    pub fn loaders_of_origin(&self, built_in: bool) -> impl Iterator<Item = &Arc<dyn AnyLoader>> {
        let (own, users) = self.loaders.split_at(self.built_in);
        if built_in { own } else { users }.iter().map(|(_, loader)| loader)
    }

    /// Makes `Finished` the guessed type of files that load as `Raw`, from which it is made.
    pub fn guess_as<Raw: Asset, Finished: Asset>(&mut self) {
        self.guesses.push((TypeId::of::<Raw>(), AssetType::of::<Finished>()));
    }

    pub fn add_transformer<T: Transformer>(&mut self, transformer: T) -> TransformerId {
        self.push_transformer(Added { transformer, built_in: false })
    }

    pub fn add_built_in_transformer<T: Transformer>(&mut self, transformer: T) {
        self.push_transformer(Added { transformer, built_in: true });
    }

    fn push_transformer<T: Transformer>(&mut self, transformer: Added<T>) -> TransformerId {
        self.transformers_added += 1;
        let id = TransformerId(self.transformers_added);
        self.transformers.push((id, TypeId::of::<T::Asset>(), Arc::new(transformer)));
        id
    }

    pub fn remove_transformer(&mut self, id: TransformerId) -> bool {
        self.transformers.extract_if(.., |entry| entry.0 == id).count() > 0
    }

    pub fn transformers_for(&self, type_id: TypeId) -> Vec<Arc<dyn AnyTransformer>> {
        self.transformers
            .iter()
            .filter(|entry| entry.1 == type_id)
            .map(|entry| entry.2.clone())
            .collect()
    }

    pub fn loaders_for(&self, type_id: TypeId) -> Loaders {
        self.loaders
            .iter()
            .filter(|entry| entry.0 == type_id)
            .map(|entry| entry.1.clone())
            .collect()
    }

    /// Text that changes when a loader or a transformer comes, goes or moves.
    #[cfg(feature = "ship")]
    pub fn describe(&self) -> String {
        let loaders = self.loaders.iter().map(|(_, each)| (each.type_name(), each.extensions()));
        let transformers = self
            .transformers
            .iter()
            .map(|(.., each)| (each.type_name(), each.name(), each.version()));
        format!("{:?}", (loaders.collect::<Vec<_>>(), transformers.collect::<Vec<_>>()))
    }

    /// The type that a file with this extension is taken for.
    pub fn guess(&self, path: &AssetPath) -> Result<AssetType> {
        let loaders = self.loaders.iter().map(|entry| &entry.1);
        let Some((loader, 1..)) = best_by_name(loaders, path) else {
            return Err(Error::new(
                ErrorKind::NoLoader,
                "no loader takes files with this extension",
            )
            .in_file(path));
        };
        Ok(self.finished(loader.makes()))
    }

    /// The type that a file with this content is taken for.
    pub fn recognize(&self, bytes: &[u8]) -> Option<AssetType> {
        let (_, loader) = self.loaders.iter().rfind(|entry| entry.1.recognizes(bytes))?;
        Some(self.finished(loader.makes()))
    }

    /// The type that is compiled from `made`, as a prefab is from a bundle; else `made` itself.
    pub fn finished(&self, made: AssetType) -> AssetType {
        self.guesses.iter().find(|guess| guess.0 == made.id).map_or(made, |guess| guess.1)
    }

    /// Why none of `loaders`, which are those for `wanted`, serves `path`.
    pub fn mismatch(&self, wanted: AssetType, loaders: &Loaders, path: &AssetPath) -> Error {
        if loaders.is_empty() {
            return Error::new(ErrorKind::NoLoader, format_args!("no loader makes a {wanted}"));
        }
        if let Ok(found) = self.guess(path) {
            return Error::new(
                ErrorKind::WrongType,
                format_args!("this file is a {found}, not a {wanted}"),
            );
        }
        let known: Vec<_> =
            loaders.iter().flat_map(|loader| loader.extensions()).copied().collect();
        let cause = format_args!(
            "no loader for a {wanted} takes this file; they take {}",
            known.join(", ")
        );
        Error::new(ErrorKind::NoLoader, cause)
    }
}

/// The last loader with the longest matching extension, and that length; `*` counts as 0.
pub(crate) fn best_by_name<'a>(
    loaders: impl IntoIterator<Item = &'a Arc<dyn AnyLoader>>,
    path: &AssetPath,
) -> Option<(&'a Arc<dyn AnyLoader>, usize)> {
    let fit = |extension: &&str| match *extension {
        "*" => Some(0),
        extension => path.has_extension(extension).then_some(extension.len()),
    };
    let fits = loaders
        .into_iter()
        .filter_map(|loader| Some((loader, loader.extensions().iter().filter_map(fit).max()?)));
    fits.max_by_key(|(_, length)| *length)
}
