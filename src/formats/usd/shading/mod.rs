//! Shader networks, of UsdPreviewSurface and of MaterialX, as a [`Surface`] of the importers' kit.

mod coordinates;
mod input;
mod models;
mod nodes;

use openusd::sdf::Path;

pub(super) use coordinates::UvSet;

use self::{input::Input, nodes::Usage};
use super::{files::Files, prim::Prim};
use crate::base::{error::Result, hash::FastMap};
use crate::import::{
    TextureSet, Warnings,
    surface::{Formula, Surface},
};

/// What an input or an output carries. A single number is in all four places.
type Vector = [Formula; 4];

/// The network of one material, while it is read.
pub(super) struct Network<'a> {
    files: &'a Files,
    textures: &'a mut TextureSet,
    warnings: &'a mut Warnings,
    /// What each `Mapping::uv_set` of the surface stands for.
    pub uv_sets: Vec<UvSet>,
    /// The primvar that multiplies the base colour, and its value on a mesh that lacks it.
    pub color_primvar: Option<(String, [f32; 4])>,
    /// The outputs of nodes. One that is being worked out is here as `None`, which ends a cycle.
    outputs: FastMap<(Path, String, Usage), Option<Vector>>,
    depth: usize,
}

impl<'a> Network<'a> {
    pub fn new(files: &'a Files, textures: &'a mut TextureSet, warnings: &'a mut Warnings) -> Self {
        let outputs = FastMap::default();
        Self {
            files,
            textures,
            warnings,
            uv_sets: Vec::new(),
            color_primvar: None,
            outputs,
            depth: 0,
        }
    }

    /// Fills in `surface` from `material`. Returns `false` if that has no shader that is read.
    pub fn read(&mut self, material: &Prim, surface: &mut Surface) -> Result<bool> {
        for output in ["outputs:surface", "outputs:mtlx:surface"] {
            if let Some(shader) = Input::at(material, output)?.source
                && models::read(self, material, &shader, surface)
                    .map_err(|it| shader.prim.error(it))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
