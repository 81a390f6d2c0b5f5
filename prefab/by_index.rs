//! Values for a file's nodes, meshes or skins, where a label has them for only a few.

use std::ops::Index;

use crate::base::hash::FastMap;

/// Values by an index of the file. `Few` takes no room for the indices that it lacks.
pub(crate) enum ByIndex<T> {
    All(Vec<T>),
    Few(FastMap<usize, T>),
}

impl<T> ByIndex<T> {
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self {
            Self::All(values) => values.get(index),
            Self::Few(values) => values.get(&index),
        }
    }

    /// In `All`, `index` must be in range.
    pub fn set(&mut self, index: usize, value: T) {
        match self {
            Self::All(values) => values[index] = value,
            Self::Few(values) => drop(values.insert(index, value)),
        }
    }

    /// In no certain order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        let (all, few) = match self {
            Self::All(values) => (&values[..], None),
            Self::Few(values) => (&[][..], Some(values.values())),
        };
        all.iter().chain(few.into_iter().flatten())
    }

    pub fn len(&self) -> usize {
        match self {
            Self::All(values) => values.len(),
            Self::Few(values) => values.len(),
        }
    }
}

impl<T> Default for ByIndex<T> {
    fn default() -> Self {
        Self::Few(FastMap::default())
    }
}

impl<T> Index<usize> for ByIndex<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("a model has all that its placed nodes use")
    }
}
