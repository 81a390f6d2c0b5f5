//! Finding a file that a model names, when it may not be where the model says.

use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};

/// The last part of a path that was written on any system.
pub(crate) fn file_name(written: &str) -> &str {
    written.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Where to look for an image of `model`, the likeliest place first. The `stated` path is often
/// one on the artist's machine, so its file name is also tried in the usual folders.
pub(crate) fn image_candidates(model: &AssetPath, stated: AssetPath) -> Vec<AssetPath> {
    let folders = ["", "textures/", "Textures/", &format!("{}.fbm/", model.stem())];
    let nearby = folders.map(|folder| model.join(&format!("{folder}{}", stated.file_name())));
    let mut paths = Vec::new();
    for path in [stated].into_iter().chain(nearby) {
        if !path.escapes() && !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// Tries `open` on each of `candidates` in turn, and returns the first that succeeds.
pub(crate) async fn open_first<T, F: Future<Output = Result<T>>>(
    candidates: Vec<AssetPath>,
    open: impl Fn(AssetPath) -> F,
) -> Result<(AssetPath, T)> {
    let mut errors = Vec::new();
    for path in candidates {
        match open(path.clone()).await {
            Ok(value) => return Ok((path, value)),
            Err(error) => errors.push(error),
        }
    }
    Err(most_relevant_error(errors))
}

/// The error to report when every candidate failed. A file that is there and damaged says more
/// than the places where there is none.
pub(super) fn most_relevant_error(errors: Vec<Error>) -> Error {
    let is_absent =
        |error: &Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::OutsideRoot);
    let error = errors.into_iter().min_by_key(is_absent);
    error.unwrap_or_else(|| Error::new(ErrorKind::NotFound, "not found"))
}
