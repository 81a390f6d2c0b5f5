//! What importers share.

mod growth;
pub(crate) mod image;
pub(crate) mod numbers;
#[cfg(any(feature = "godot", feature = "unity", feature = "usd"))]
pub(crate) mod omissions;
#[cfg(any(feature = "godot", feature = "unreal", feature = "usd"))]
pub(crate) mod reader;
pub(crate) mod refine;
#[cfg(any(feature = "fbx", feature = "godot", feature = "obj", feature = "usd"))]
pub(crate) mod repack;
pub(crate) mod textures;
