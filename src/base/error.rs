use std::{fmt, sync::Arc, time::Duration};

use super::path::AssetPath;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an [`Error`], for code that reacts to failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No such file, source, label or node.
    NotFound,
    /// The path leads out of its source.
    OutsideRoot,
    /// The source could not deliver the bytes.
    Io,
    /// The data breaks the rules of its format.
    Malformed,
    /// The data is valid, but needs something that this build lacks.
    Unsupported,
    /// The data is past one of the [`Limits`](crate::Limits).
    TooLarge,
    /// No loader makes the requested type from this file.
    NoLoader,
    /// The asset has another type than the one asked for.
    WrongType,
    /// The file was processed for a pack in a way that cannot serve this request: as another type,
    /// or with other settings or transformers.
    Processed,
    /// Loads or nodes depend on each other in a cycle.
    Cycle,
    /// Nobody wanted the load any more.
    Cancelled,
    /// A loader or transformer panicked.
    Panicked,
}

/// A failure, printed as file, part and cause: `hull.gltf: buffer 0: hull.bin: not found`.
///
/// Cloning is cheap. Control characters that came from a file are printed escaped.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Arc<Parts>);

#[derive(PartialEq, Eq)]
struct Parts {
    kind: ErrorKind,
    path: Option<AssetPath>,
    cause: String,
    /// `None` unless the error is [transient](Error::transient).
    retry: Option<Retry>,
    /// See [`Error::mistyped`].
    is_mistyped: bool,
}

/// How a source's call is tried again after a transient error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Retry {
    /// 0 once the tries are used up.
    pub retries: u32,
    pub first_delay: Duration,
    /// The pause that a server has asked for.
    pub at_least: Duration,
}

impl Retry {
    const DEFAULT: Self =
        Self { retries: 3, first_delay: Duration::from_millis(100), at_least: Duration::ZERO };
}

impl Error {
    /// An error of any kind. Loaders leave the file's name out: it is added for them.
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Arc::new(Parts {
            kind,
            path: None,
            cause: cause.to_string(),
            retry: None,
            is_mistyped: false,
        }))
    }

    /// An [`ErrorKind::Io`] error that may be gone at the next try, such as a busy server's. A
    /// [`Source`](crate::source::Source) that returns one is asked again up to 3 times, after
    /// 100, 200 and 400 ms. A [`std::io::Error`] of such a kind converts to one by itself.
    pub fn transient(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, cause).with_retry(Some(Retry::DEFAULT))
    }

    /// Sets how often a source is asked again after this [transient](Self::transient) error, and the
    /// first pause, which then doubles up to 30 s. A lasting error stays as it is.
    #[must_use]
    pub fn with_retries(self, retries: u32, first_delay: Duration) -> Self {
        let retry = self.retry().map(|retry| Retry { retries, first_delay, ..retry });
        self.with_retry(retry)
    }

    /// Whether the cause may go away by itself, so that asking for the asset again is worth it.
    pub fn is_transient(&self) -> bool {
        self.0.retry.is_some()
    }

    pub(crate) fn retry(&self) -> Option<Retry> {
        self.0.retry
    }

    fn with_retry(self, retry: Option<Retry>) -> Self {
        let Parts { path, cause, .. } = &*self.0;
        Self(Arc::new(Parts { path: path.clone(), cause: cause.clone(), retry, ..*self.0 }))
    }

    /// Makes the next try wait at least this long.
    #[allow(dead_code, reason = "only the builds that download call it")]
    pub(crate) fn with_least_pause(self, at_least: Duration) -> Self {
        let retry = self.retry().map(|retry| Retry { at_least, ..retry });
        self.with_retry(retry)
    }

    /// Says that the tries are used up, and how many there were.
    pub(crate) fn after_tries(self, tries: u32) -> Self {
        self.with_cause(format_args!("{self} ({tries} tries)")).with_retries(0, Duration::ZERO)
    }

    /// The same kind of error, transient if this one is, with another message and no path.
    pub(crate) fn with_cause(&self, cause: impl fmt::Display) -> Self {
        Self(Arc::new(Parts { path: None, cause: cause.to_string(), ..*self.0 }))
    }

    /// An [`ErrorKind::Malformed`] error; fits `map_err`.
    pub fn malformed(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    /// An [`ErrorKind::Unsupported`] error; fits `map_err`.
    pub fn unsupported(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    /// Puts the part of the file where this happened, such as `buffer 0`, before the cause.
    #[must_use]
    pub fn context(self, part: impl fmt::Display) -> Self {
        self.with_cause(format_args!("{part}: {self}"))
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The asset that failed. A file that it needed is named in the message.
    pub fn path(&self) -> Option<&AssetPath> {
        self.0.path.as_ref()
    }

    /// The message without the path.
    pub(crate) fn cause(&self) -> &str {
        &self.0.cause
    }

    /// A mistyped number. Unlike other damage, it also fails the models that refer to its file.
    pub(crate) fn mistyped(cause: impl fmt::Display) -> Self {
        let (kind, cause) = (ErrorKind::Malformed, cause.to_string());
        Self(Arc::new(Parts { kind, path: None, cause, retry: None, is_mistyped: true }))
    }

    pub(crate) fn is_mistyped(&self) -> bool {
        self.0.is_mistyped
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the load was cancelled")
    }

    /// Makes `path` the file that failed. If the error named another file, that moves into the
    /// cause.
    pub(crate) fn in_file(self, path: &AssetPath) -> Self {
        let cause = match self.path() {
            Some(blamed) if !blamed.same_file(path) => self.to_string(),
            _ => self.0.cause.clone(),
        };
        Self(Arc::new(Parts { path: Some(path.clone()), cause, ..*self.0 }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", Printable(path.as_str()))?;
        }
        Printable(&self.0.cause).fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Text from a file, shown so that it cannot control a terminal or forge a line of a log.
pub(crate) struct Printable<'a>(pub &'a str);

/// Longer messages are shortened. A file can refer to one long name from many places, and each of
/// those may become a message.
const LONGEST_MESSAGE: usize = 4096;

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(text) = *self;
        if text.len() > LONGEST_MESSAGE {
            let start = &text[..text.floor_char_boundary(LONGEST_MESSAGE / 2)];
            let end = &text[text.ceil_char_boundary(text.len() - LONGEST_MESSAGE / 2)..];
            return write!(f, "{}…{}", Self(start), Self(end));
        }
        text.chars().try_for_each(|c| {
            // Unicode's line breaks, and the marks that reorder a line.
            let is_control =
                c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if is_control { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn names_the_file_the_part_and_the_cause() {
        let missing = Error::from(io::Error::from(io::ErrorKind::NotFound));
        let error = missing.in_file(&"a.bin".into()).context("buffer 0").in_file(&"a.gltf".into());
        assert_eq!(error.to_string(), "a.gltf: buffer 0: a.bin: not found");
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(Error::malformed("a\x1b[2J\nb").to_string(), "a\\u{1b}[2J\\nb");
        assert_eq!(Error::malformed("é\u{202e}\u{9b}").to_string(), "é\\u{202e}\\u{9b}");
    }

    #[test]
    fn a_long_message_loses_its_middle() {
        let message = Error::malformed("not found").context("é".repeat(1 << 20)).to_string();
        assert!(message.len() < 4100 && message.ends_with("éé: not found"));
    }
}
