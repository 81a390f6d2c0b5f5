//! Files that stand where an asset should, for reasons that have nothing to do with its format.

use crate::base::error::{Error, Result};

/// Refuses an empty file, a Git LFS pointer and a web page, each by name.
pub(crate) fn reject_placeholder_file(bytes: &[u8]) -> Result<()> {
    let (head, _, _) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(512)]);
    let head = head.trim_start().to_ascii_lowercase();
    let cause = if bytes.is_empty() {
        "the file is empty"
    } else if head.starts_with("version https://git-lfs") {
        "this is a Git LFS pointer, not the file itself; run `git lfs pull`"
    } else if head.starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| head.contains(tag))
    {
        "this is an HTML page, not the file itself; a download probably failed"
    } else {
        return Ok(());
    };
    Err(Error::malformed(cause))
}
