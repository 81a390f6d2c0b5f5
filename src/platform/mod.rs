//! What depends on the machine.

pub(crate) mod atomic_file;
pub(crate) mod clock;
pub(crate) mod threads;
