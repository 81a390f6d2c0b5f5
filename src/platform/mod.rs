//! All that depends on the target: the clock, threads, vector instructions, the file system and the
//! network.
//!
//! No other folder names those, which `tests/it/platform_seam.rs` checks. A port replaces the
//! modules here, and keeps their operations, as `web/` does for a browser.

#[cfg(not(target_family = "wasm"))]
pub(crate) mod asset_folder;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod atomic_file;
#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod blocking;
#[cfg(feature = "ship")]
pub(crate) mod cache_files;
pub(crate) mod clock;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod confined_folder;
#[cfg(all(feature = "pack", not(target_family = "wasm")))]
pub(crate) mod disk_file;
#[cfg(any(feature = "http", target_family = "wasm"))]
pub(crate) mod download;
#[cfg(all(any(feature = "pack", feature = "unity"), not(target_family = "wasm")))]
pub(crate) mod files;
#[cfg(feature = "watch")]
pub(crate) mod folder_watch;
pub(crate) mod frame_threads;
mod frame_workers;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a page has no files"))]
mod held_files;
#[cfg(all(feature = "http", not(target_family = "wasm")))]
pub(crate) mod http;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a page has no thread to interrupt"))]
pub(crate) mod interrupt;
#[cfg(all(feature = "http", not(target_family = "wasm")))]
mod io_threads;
pub(crate) mod locks;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod mesh_optimizer;
mod os_errors;
pub(crate) mod pages;
#[cfg(feature = "ship")]
pub(crate) mod paths;
pub(crate) mod recipient;
pub(crate) mod simd;
pub(crate) mod steps;
pub(crate) mod task_queue;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod tasks;
pub(crate) mod text;
pub(crate) mod threads;
#[cfg(target_family = "wasm")]
mod web;
#[cfg_attr(target_family = "wasm", allow(dead_code, reason = "a page has no files"))]
mod windows_paths;

#[cfg(target_family = "wasm")]
pub(crate) use web::*;
