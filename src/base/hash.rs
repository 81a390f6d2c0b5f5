//! Hash tables with the fast hash that hecs uses too. Its seed is fixed, so a table has the same order
//! in every run.

pub(crate) use foldhash::fast::FixedState as FastHash;

pub(crate) type FastMap<K, V> = std::collections::HashMap<K, V, FastHash>;
pub(crate) type FastSet<T> = std::collections::HashSet<T, FastHash>;
