//! What an importer says about the parts of a file that it leaves out or repairs.

use std::{collections::BTreeMap, fmt::Display};

use rustc_hash::FxHashSet;

use crate::base::error::{Error, ErrorKind, Result};
use crate::scene::SceneBundle;

/// How many parts one grouped warning names.
const MAX_NAMED: usize = 32;

/// The warnings of one import, which become [`Prefab::warnings`](crate::Prefab::warnings).
/// Each is listed once, however often it is added.
#[derive(Debug, Default)]
pub struct Warnings {
    single: Distinct,
    parts_by_cause: BTreeMap<String, Distinct>,
}

/// Different texts, in the order in which they came.
#[derive(Debug, Default)]
struct Distinct {
    /// The first ones of `all`.
    listed: Vec<String>,
    all: FxHashSet<String>,
}

impl Distinct {
    fn insert(&mut self, text: String, max_listed: usize) {
        if self.listed.len() < max_listed && !self.all.contains(&text) {
            self.listed.push(text.clone());
        }
        self.all.insert(text);
    }
}

impl Warnings {
    /// Adds a warning as it is worded.
    pub fn add(&mut self, warning: impl Display) {
        self.single.insert(warning.to_string(), usize::MAX);
    }

    /// Adds `{part} is left out: {reason}`.
    pub fn left_out(&mut self, part: impl Display, reason: impl Display) {
        self.add(format_args!("{part} is left out: {reason}"));
    }

    /// Adds `part` to the one warning about `cause`, which reads
    /// `scripts are not run: Door, Lift and 3 more`. Use it for what may occur on any node.
    pub fn add_grouped(&mut self, cause: impl Display, part: impl Display) {
        let parts = self.parts_by_cause.entry(cause.to_string()).or_default();
        parts.insert(part.to_string(), MAX_NAMED);
    }

    /// Unwraps the result of reading a `part` that the model can do without, such as another file.
    /// A failure becomes `None` and a [`left_out`](Self::left_out) warning.
    ///
    /// # Errors
    /// Passes on those that must fail the whole load: [`ErrorKind::TooLarge`],
    /// [`ErrorKind::Cycle`] and [`ErrorKind::Cancelled`], and [`ErrorKind::Malformed`] for a number
    /// that is mistyped in a built-in text format.
    pub fn tolerate<T>(&mut self, part: impl Display, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) if is_fatal(&error) => Err(error),
            Err(error) => {
                self.left_out(part, error);
                Ok(None)
            }
        }
    }

    /// Adds each of `warnings` as `{part}: {warning}`.
    pub(crate) fn add_within(&mut self, part: impl Display, warnings: &[String]) {
        for warning in warnings {
            self.add(format_args!("{part}: {warning}"));
        }
    }

    /// Adds each of `warnings` as it is worded.
    pub(crate) fn add_all(&mut self, warnings: impl IntoIterator<Item = impl Display>) {
        for warning in warnings {
            self.add(warning);
        }
    }

    /// Adds the warnings of `other` after these.
    pub(crate) fn merge(&mut self, other: Self) {
        self.add_all(other.into_list());
    }

    /// Appends the warnings to those that `bundle` has.
    pub(crate) fn append_to(self, bundle: &mut SceneBundle) {
        bundle.warnings.extend(self.into_list());
    }

    /// The single warnings in their order, then the grouped ones sorted by cause.
    fn into_list(self) -> Vec<String> {
        let mut list = self.single.listed;
        for (cause, Distinct { listed, all }) in self.parts_by_cause {
            list.push(match all.len() - listed.len() {
                0 => format!("{cause}: {}", listed.join(", ")),
                more => format!("{cause}: {} and {more} more", listed.join(", ")),
            });
        }
        list
    }
}

/// Whether an error in a file that the model refers to must fail the whole load.
pub(crate) fn is_fatal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::TooLarge | ErrorKind::Cycle | ErrorKind::Cancelled)
        || error.is_mistyped()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_told_once_with_its_first_parts() {
        let mut all = Warnings::default();
        (0..80).for_each(|part| all.add_grouped("many", part / 2));
        all.add_grouped("few", "a");
        let warnings = all.into_list();
        assert_eq!(warnings[0], "few: a");
        assert!(warnings[1].starts_with("many: 0, 1, ") && warnings[1].ends_with(" 31 and 8 more"));
    }
}
