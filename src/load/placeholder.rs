//! Recognising files that are only a placeholder for an asset, to give a better error than its parser.

use crate::base::error::{Error, Result};
use crate::platform::text;

/// An error that says what the file is, if it is empty, a Git LFS pointer or a web page.
pub(crate) fn reject_placeholder_file(bytes: &[u8]) -> Result<()> {
    let head = text::start_of(bytes, 512);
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
