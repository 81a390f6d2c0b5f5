//! Which of the system's errors may be gone at the next try.

use std::io;

use crate::base::error::{Error, ErrorKind};

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(ErrorKind::NotFound, "not found"),
            _ if may_pass(&error) => Self::passing(error),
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
    /// Too many open files; a file that another program has open, or has locked.
    #[cfg(windows)]
    const CODES: &[i32] = &[4, 32, 33];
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
