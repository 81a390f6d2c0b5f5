//! What depends on the machine.

pub(crate) mod atomic_file;
