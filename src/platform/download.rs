//! What the desktop's HTTP client and the browser's have in common.

use std::{fmt, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::error::{Error, ErrorKind, Result};

/// How to treat one server.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// How long it may stay silent.
    pub timeout: Duration,
    pub retries: u32,
    pub first_delay: Duration,
    pub connections: usize,
    /// Whether a browser sends its cookies to another origin than the page's.
    pub cookies: bool,
}

impl Policy {
    pub const DEFAULT: Self = Self {
        timeout: Duration::from_secs(30),
        retries: 3,
        first_delay: Duration::from_millis(250),
        connections: 6,
        cookies: false,
    };
}

/// A file's path as a part of a URL: all that a URL could give a meaning is percent-encoded.
pub(super) fn escaped(file: &str) -> impl fmt::Display {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(file, ESCAPED)
}

/// The error for a status that brings no file. `asked_pause` is that of a `Retry-After` header.
pub(super) fn status_error(
    code: u16,
    status: impl fmt::Display,
    asked_pause: Option<Duration>,
) -> Error {
    let cause = format_args!("the server answered {status}");
    match code {
        404 | 410 => Error::new(ErrorKind::NotFound, cause),
        408 | 429 | 500 | 502 | 503 | 504 => {
            Error::transient(cause).with_least_pause(asked_pause.unwrap_or_default())
        }
        _ => Error::new(ErrorKind::Io, cause),
    }
}

/// `None` in place of the error for a missing file.
pub(super) fn if_present(body: Result<Vec<u8>>) -> Result<Option<Vec<u8>>> {
    match body {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        body => body.map(Some),
    }
}

pub(super) fn no_ranges() -> Error {
    Error::unsupported("the server does not serve ranges")
}

pub(super) fn encoded_range(coding: &str) -> Error {
    Error::unsupported(format_args!(
        "a range cannot be read from a file with the Content-Encoding {coding}; \
         store it on the server uncompressed"
    ))
}

pub(super) fn timed_out() -> Error {
    Error::transient("timed out waiting for the server")
}

pub(super) fn cut_short() -> Error {
    Error::transient("the connection was closed before the file's end")
}

/// The URL itself stays out of the message: it may hold a secret.
pub(super) fn bad_base(cause: impl fmt::Display) -> Error {
    Error::malformed(cause).context("base URL")
}
