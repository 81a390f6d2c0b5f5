//! Suggestions for a name that was not found.

use super::error::{Error, ErrorKind};

/// Says that a model has no `kind` called `wanted`, and what it has instead.
pub(crate) fn not_among<'a>(
    kind: &str,
    wanted: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    let near = near_names(wanted, known);
    Error::new(ErrorKind::NotFound, format_args!("the model has no {kind} {wanted:?}{near}"))
}

/// The end of a message that lists the few of `known` most like `wanted`; empty if there are none.
pub(crate) fn near_names<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = wanted.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::jaro_winkler(&wanted, &name) + f64::from(u8::from(name.contains(&wanted)))
    };
    let mut known: Vec<_> = known
        .into_iter()
        .filter(|name| !name.is_empty())
        .map(|name| (likeness(name), name))
        .collect();
    known.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    known.dedup();
    let nearest: Vec<_> = known.iter().take(3).map(|(_, name)| format!("{name:?}")).collect();
    if nearest.is_empty() {
        String::new()
    } else {
        format!("; the nearest are {}", nearest.join(", "))
    }
}
