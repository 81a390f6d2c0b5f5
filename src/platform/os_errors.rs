//! Which of the system's errors may be gone at the next try.

use std::{io, time::Duration};

use super::held_files::is_held;
use crate::base::error::{Error, ErrorKind};

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(ErrorKind::NotFound, "not found"),
            // About three seconds in all, which is long enough for a virus scanner.
            _ if is_held(&error) => {
                Self::transient("another program has it open and does not allow reading it")
                    .with_retries(6, Duration::from_millis(50))
            }
            _ if may_pass(&error) => Self::transient(error),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

/// Whether something was busy, slow or out of reach.
fn may_pass(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    /// Too many open files, in the process or the system.
    #[cfg(unix)]
    const CODES: &[i32] = &[libc::EMFILE, libc::ENFILE];
    /// Too many open files.
    #[cfg(windows)]
    const CODES: &[i32] = &[4];
    #[cfg(not(any(unix, windows)))]
    const CODES: &[i32] = &[];

    let busy = matches!(
        error.kind(),
        Interrupted | WouldBlock | TimedOut | ResourceBusy | ExecutableFileBusy | Deadlock
    );
    let disconnected = matches!(
        error.kind(),
        ConnectionRefused | ConnectionReset | ConnectionAborted | NotConnected | BrokenPipe
    );
    let unreachable = matches!(
        error.kind(),
        NetworkDown
            | NetworkUnreachable
            | HostUnreachable
            | AddrNotAvailable
            | StaleNetworkFileHandle
    );
    let code = error.raw_os_error();
    busy || disconnected || unreachable || code.is_some_and(|code| CODES.contains(&code))
}
