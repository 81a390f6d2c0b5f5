//! Warnings about what an importer leaves out: one for each cause, however often it occurs.

use std::{collections::BTreeMap, fmt::Display};

use rustc_hash::FxHashSet;

#[cfg(any(feature = "godot", feature = "unity"))]
use crate::base::error::{Error, ErrorKind};

/// Whether the failure of a file that another refers to concerns the whole load, and is no warning.
#[cfg(any(feature = "godot", feature = "unity"))]
pub(crate) fn is_fatal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::Cycle | ErrorKind::Cancelled)
        || error.is_mistyped()
}

/// How many parts one warning names.
const NAMED: usize = 32;

#[derive(Default)]
pub(crate) struct Omissions(BTreeMap<String, Parts>);

#[derive(Default)]
struct Parts {
    first: Vec<String>,
    all: FxHashSet<String>,
}

impl Omissions {
    pub fn add(&mut self, cause: impl Display, part: impl Display) {
        let (parts, part) = (self.0.entry(cause.to_string()).or_default(), part.to_string());
        if parts.first.len() < NAMED && !parts.all.contains(&part) {
            parts.first.push(part.clone());
        }
        parts.all.insert(part);
    }

    /// Each reads `cause: part, part and 3 more`.
    pub fn into_warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(cause, Parts { first, all })| match all.len() - first.len() {
            0 => format!("{cause}: {}", first.join(", ")),
            more => format!("{cause}: {} and {more} more", first.join(", ")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_told_once_with_its_first_parts() {
        let mut omissions = Omissions::default();
        (0..80).for_each(|part| omissions.add("many", part / 2));
        omissions.add("few", "a");
        let warnings: Vec<_> = omissions.into_warnings().collect();
        assert_eq!(warnings[0], "few: a");
        assert!(warnings[1].starts_with("many: 0, 1, ") && warnings[1].ends_with(" 31 and 8 more"));
    }
}
