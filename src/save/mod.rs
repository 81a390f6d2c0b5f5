//! Between a world and a saved scene. The place stage makes the changes that a scene asks for.

mod animator;
mod capture;
mod edits;
mod embed;
pub(crate) mod from_file;
mod to_file;
