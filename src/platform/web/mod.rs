//! The platform of a web page: one thread that must never block, no files, and `fetch`.

pub(crate) mod asset_folder;
pub(crate) mod blocking;
pub(super) mod event_loop;
mod fetch;
#[cfg_attr(not(feature = "http"), allow(dead_code, reason = "a folder uses only a part of it"))]
pub(crate) mod http;
pub(crate) mod mesh_optimizer;
mod no_files;
pub(super) mod simd128;
pub(crate) mod tasks;
pub(super) mod text;

pub(crate) use no_files::*;
