use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
};

use crate::prefab::shared::{Shared, shareable};

/// The texts of a model's names, under one count.
pub(crate) struct Names {
    texts: Vec<Box<str>>,
}

impl Default for Shared<Names> {
    fn default() -> Self {
        Names::new([])
    }
}

impl Shared<Names> {
    pub fn get(&self, index: usize) -> Name {
        Name { names: self.clone(), index }
    }
}

impl Names {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Shared<Self> {
        Shared::new(Self { texts: texts.into_iter().map(Into::into).collect() })
    }

    #[inline]
    pub fn text(&self, index: usize) -> &str {
        &self.texts[index]
    }

    pub fn byte_size(&self) -> usize {
        self.texts.iter().map(|text| size_of_val(text) + text.len()).sum()
    }
}

shareable!(Names);

/// A node's name, as the file gives it; empty if it gives none. It points into its model's list
/// of names, so placing copies no text. It derefs to, prints as and compares with a `str`.
#[derive(Clone)]
pub struct Name {
    names: Shared<Names>,
    index: usize,
}

impl Name {
    /// Copies `name`.
    pub fn new(name: &str) -> Self {
        Names::new([name]).get(0)
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        self.names.text(self.index)
    }
}

impl Default for Name {
    fn default() -> Self {
        Self::new("")
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Eq for Name {}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
