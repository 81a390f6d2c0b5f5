//! The kit that importers are made of. An importer is a [`Loader`](crate::Loader) that parses its
//! format and hands what it finds to a [`SceneBuilder`].
//!
//! | type | job |
//! | --- | --- |
//! | [`SceneBuilder`] | collects nodes, meshes, materials, skins and clips, within the limits |
//! | [`TextureSet`] | finds images, decodes them in parallel, and packs their channels |
//! | [`Warnings`] | says what was left out or repaired |
//! | [`ProjectFiles`] | finds a project's files by their ids |
//!
//! `docs/importers.md` is a guide, with a whole importer.
#![cfg_attr(not(feature = "full"), allow(dead_code, reason = "each importer uses a part"))]

mod builder;
mod clip_cuts;
pub(crate) mod environment;
pub(crate) mod events;
pub(crate) mod geometry_use;
mod growth;
mod height_map;
mod hiding;
pub(crate) mod hierarchy;
pub(crate) mod image;
pub(crate) mod in_betweens;
pub(crate) mod levels;
pub(crate) mod lights;
pub(crate) mod mesh_shapes;
pub(crate) mod morph_curves;
pub(crate) mod name_hints;
pub(crate) mod numbers;
mod packing;
pub(crate) mod panics;
pub(crate) mod parameter_names;
mod pixels;
pub(crate) mod project;
pub(crate) mod reader;
pub(crate) mod refine;
pub(crate) mod search;
pub(crate) mod surface;
pub(crate) mod texture_files;
pub(crate) mod textures;
pub(crate) mod value_changes;
pub(crate) mod warnings;

pub use builder::SceneBuilder;
pub use packing::ChannelSource;
pub use project::{ProjectFiles, ProjectIndex};
pub use textures::TextureSet;
pub use warnings::Warnings;
