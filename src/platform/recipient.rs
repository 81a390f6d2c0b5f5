//! What reading a file needs to know of the load that wants it.

use crate::base::limits::Limits;

/// Whoever wants the bytes of a file.
#[allow(dead_code, reason = "a read from disk uses only the limits")]
pub(crate) trait Recipient: Clone + Send + Sync + 'static {
    fn limits(&self) -> &Limits;
    fn report_progress(&self, done: u64, total: Option<u64>);
    fn is_cancelled(&self) -> bool;

    /// Whether a server's refusal means that the file is not there.
    fn is_optional(&self) -> bool {
        false
    }
}

/// For a read that no load watches.
impl Recipient for Limits {
    fn limits(&self) -> &Limits {
        self
    }

    fn report_progress(&self, _: u64, _: Option<u64>) {}

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// For a file that is mostly missing. Object stores answer 403 for one, unless anyone may list them.
#[cfg(any(feature = "http", target_family = "wasm"))]
#[derive(Clone)]
pub(crate) struct Optional(pub Limits);

#[cfg(any(feature = "http", target_family = "wasm"))]
impl Recipient for Optional {
    fn limits(&self) -> &Limits {
        &self.0
    }

    fn report_progress(&self, _: u64, _: Option<u64>) {}

    fn is_cancelled(&self) -> bool {
        false
    }

    fn is_optional(&self) -> bool {
        true
    }
}
