//! What depends on the machine.

pub(crate) mod atomic_file;
pub(crate) mod clock;
#[cfg(feature = "pack")]
pub(crate) mod disk_file;
pub(crate) mod threads;
