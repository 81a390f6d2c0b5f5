//! Levels of detail: fewer triangles over the same vertices.

use serde::{Deserialize, Serialize};

use super::Meshlets;

/// Which levels of detail to make.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LodSettings {
    /// The most levels to make. Default: 4.
    pub levels: u32,
    /// The share of one level's triangles that the next aims for, between 0 and 1. Default: 0.5.
    pub ratio: f32,
    /// The largest [`Lod::error`], as a share of the geometry's longest side. Default: 0.1.
    pub max_error: f32,
    /// Keeps the edges of open surfaces, so that tiles and primitives that meet leave no cracks.
    /// Default: `false`.
    pub lock_borders: bool,
}

impl Default for LodSettings {
    fn default() -> Self {
        Self { levels: 4, ratio: 0.5, max_error: 0.1, lock_borders: false }
    }
}

/// A coarser list of triangles. It uses the geometry's own vertices, so skins and morphs apply.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Lod {
    /// Three for each triangle.
    pub indices: Vec<u32>,
    /// About how far it strays from the full geometry, in the positions' unit. Draw the last level
    /// whose error covers less than a pixel.
    pub error: f32,
    /// The same triangles as meshlets.
    pub meshlets: Option<Meshlets>,
}
