//! What an importer says about the parts of a file that it leaves out or repairs.

use std::{collections::BTreeMap, fmt::Display};

use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
};
use crate::scene::{Omission, OmissionKind, SceneBundle};

/// How many parts one grouped warning names.
const MAX_NAMED: usize = 32;

/// How many omissions of one cause and visibility are listed.
const MAX_OMISSIONS: usize = 1024;

/// The warnings of one import, which become [`Prefab::warnings`](crate::Prefab::warnings) and
/// [`Prefab::omissions`](crate::Prefab::omissions). Each is listed once, however often it is added.
///
/// [`omit`](Self::omit) says what sort of thing is left out. A warning that is only words counts as
/// [`OmissionKind::Other`], and as one that a player would see.
#[derive(Debug, Default)]
pub struct Warnings {
    single: Distinct,
    parts_by_cause: BTreeMap<String, Distinct>,
    omissions: Vec<Omission>,
    /// The same omissions, by their cause, and whether they are seen and are in extras.
    known: FastMap<(String, bool, bool), FastSet<Omission>>,
    /// Where the importer is.
    file: String,
    node: String,
}

/// Different texts, in the order in which they came.
#[derive(Debug, Default)]
struct Distinct {
    /// The first ones of `all`.
    listed: Vec<String>,
    all: FastSet<String>,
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
    /// Sets the file and the node of the omissions that follow. An empty `file` is the model's own,
    /// and an empty `node` is none.
    pub fn set_place(&mut self, file: &str, node: &str) {
        file.clone_into(&mut self.file);
        node.clone_into(&mut self.node);
    }

    /// The file and the node that were last set.
    pub(crate) fn place(&self) -> (String, String) {
        (self.file.clone(), self.node.clone())
    }

    /// Adds an omission, and its part to the one warning about its cause.
    pub fn omit(&mut self, omission: Omission) {
        let parts = self.parts_by_cause.entry(omission.cause.clone()).or_default();
        parts.insert(omission.part.clone(), MAX_NAMED);
        self.record(omission);
    }

    /// Adds an omission that a player would see.
    pub(crate) fn seen(&mut self, kind: OmissionKind, cause: impl Display, part: impl Display) {
        self.omit(Omission::new(kind, cause, part));
    }

    /// Adds an omission that a player would not see.
    pub(crate) fn unseen(&mut self, kind: OmissionKind, cause: impl Display, part: impl Display) {
        self.omit(Omission::new(kind, cause, part).with_visible(false));
    }

    /// Adds an omission whose warning has its own words.
    pub(crate) fn add_as(&mut self, warning: impl Display, omission: Omission) {
        self.single.insert(warning.to_string(), usize::MAX);
        self.record(omission);
    }

    fn record(&mut self, mut omission: Omission) {
        let known =
            self.known.entry((omission.cause.clone(), omission.visible, omission.in_extras));
        let known = known.or_default();
        if known.len() >= MAX_OMISSIONS {
            return;
        }
        if omission.file.is_empty() {
            omission.file.clone_from(&self.file);
        }
        if omission.node.is_empty() {
            omission.node.clone_from(&self.node);
        }
        if known.insert(omission.clone()) {
            self.omissions.push(omission);
        }
    }

    /// Adds a warning as it is worded.
    pub fn add(&mut self, warning: impl Display) {
        self.add_as(&warning, Omission::new(OmissionKind::Other, &warning, ""));
    }

    /// Adds `{part} is left out: {reason}`.
    pub fn left_out(&mut self, part: impl Display, reason: impl Display) {
        self.add(format_args!("{part} is left out: {reason}"));
    }

    /// Adds `part` to the one warning about `cause`, which reads
    /// `scripts are not run: Door, Lift and 3 more`. Use it for what may occur on any node.
    pub fn add_grouped(&mut self, cause: impl Display, part: impl Display) {
        self.seen(OmissionKind::Other, cause, part);
    }

    /// Adds `{part} is left out: {error}`, for a part that could not be read.
    pub(crate) fn failed(&mut self, part: impl Display, error: &Error) {
        self.add_as(format_args!("{part} is left out: {error}"), failure(&part, error));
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
                self.failed(part, &error);
                Ok(None)
            }
        }
    }

    /// As [`tolerate`](Self::tolerate), for a part that no player would miss.
    #[cfg(any(feature = "unity", feature = "unreal"))]
    pub(crate) fn tolerate_unseen<T>(
        &mut self,
        part: &str,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if !is_fatal(&error) => {
                let omission = failure(part, &error).with_visible(false);
                self.add_as(format_args!("{part} is left out: {error}"), omission);
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// Adds each of `warnings` as `{part}: {warning}`.
    pub(crate) fn add_within(&mut self, part: impl Display, warnings: &[String]) {
        for warning in warnings {
            let omission = of_mesh(warning, &part);
            self.add_as(format_args!("{part}: {warning}"), omission);
        }
    }

    /// Adds a warning about no one part, which is its own cause.
    pub(crate) fn add_whole(&mut self, kind: OmissionKind, warning: impl Display, visible: bool) {
        self.add_as(&warning, Omission::new(kind, &warning, "").with_visible(visible));
    }

    /// Adds the warnings of the model in `file`, each after that name, and its omissions.
    pub(crate) fn add_of_model(&mut self, file: impl Display, model: &SceneBundle) {
        for warning in &model.warnings {
            self.single.insert(format!("{file}: {warning}"), usize::MAX);
        }
        for omission in &model.omissions {
            self.record(omission.clone());
        }
    }

    /// Adds each of `warnings` as it is worded.
    pub(crate) fn add_all(&mut self, warnings: impl IntoIterator<Item = impl Display>) {
        for warning in warnings {
            self.add(warning);
        }
    }

    /// Adds the warnings of `other` after these.
    pub(crate) fn merge(&mut self, mut other: Self) {
        for omission in std::mem::take(&mut other.omissions) {
            self.record(omission);
        }
        for warning in other.into_list() {
            self.single.insert(warning, usize::MAX);
        }
    }

    /// Appends the warnings to those that `bundle` has.
    pub(crate) fn append_to(mut self, bundle: &mut SceneBundle) {
        bundle.omissions.append(&mut self.omissions);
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

/// An omission that a player would see, and whose settings are in extras.
pub(crate) fn kept(kind: OmissionKind, cause: impl Display, part: impl Display) -> Omission {
    Omission::new(kind, cause, part).kept_in_extras()
}

/// The omission for a `warning` from converting the mesh `part`. Its count is no part of the cause.
pub(crate) fn of_mesh(warning: &str, part: impl Display) -> Omission {
    let counted = warning.split_once(' ').filter(|(count, _)| count.parse::<u64>().is_ok());
    let cause = counted.map_or(warning, |(_, cause)| cause);
    // What has no area is not drawn in the source either.
    let empty = ["fewer than three corners", "with no point", "it has no faces"];
    let is_drawn = !empty.iter().any(|words| cause.contains(words));
    Omission::new(OmissionKind::Geometry, cause, part).with_visible(is_drawn)
}

/// The omission of a `part` that could not be read.
pub(crate) fn failure(part: impl Display, error: &Error) -> Omission {
    let (kind, cause) = match error.kind() {
        ErrorKind::NotFound => (OmissionKind::Missing, "missing files"),
        _ => (OmissionKind::Unreadable, "files that cannot be read"),
    };
    Omission::new(kind, cause, format_args!("{part}: {error}"))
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
