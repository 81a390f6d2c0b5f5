//! Where assets live: one slotmap arena a type, the ids into them, and the handles that own them.

pub(crate) mod arena;
pub(crate) mod claim;
pub(crate) mod event;
pub(crate) mod handle;
pub(crate) mod id;

use std::{any::Any, sync::Arc};

pub use handle::{Handle, UntypedHandle};
pub use id::{AssetId, UntypedId};

/// A type that [`Assets`](crate::Assets) can hold. `impl Asset for MyType {}` is enough.
pub trait Asset: Any + Send + Sync {
    /// The memory that the value takes, its heap included, but not the assets that it has handles
    /// to. The cache budget counts this. The default counts no heap.
    fn byte_size(&self) -> usize {
        size_of_val(self)
    }
}

/// An asset of any type. Loaders on other threads share it with the arena.
pub(crate) type Value = Arc<dyn Asset>;

pub(crate) fn downcast<T: Asset>(value: Value) -> Arc<T> {
    let value: Arc<dyn Any + Send + Sync> = value;
    value.downcast().unwrap_or_else(|_| unreachable!("an id carries its value's type"))
}
