//! The material of each primitive: what its Material prim says, and what its mesh adds.

use std::rc::Rc;

use openusd::sdf::Path;

use super::{
    instances::outside_nested_instances,
    prim::Prim,
    shading::{Network, UvSet},
    stage_error,
    walk::Importer,
};
use crate::base::{error::Result, hash::FastMap};
use crate::import::{geometry_use::VertexColors, surface};
use crate::scene::{Material, OmissionKind};

/// The surface's address, the sets that its textures use, the colour's bits at rest and over time,
/// and two flags.
pub(super) type MaterialKey = (usize, Vec<u32>, [u32; 4], Vec<(u32, [u32; 4])>, [bool; 2]);

/// The surface at each material's path; `None` is for prims that are bound to no material.
pub(super) type Surfaces = FastMap<Option<Path>, Rc<Surface>>;

/// A material without the parts that depend on the mesh.
pub(super) struct Surface {
    inputs: surface::Surface,
    /// What `inputs` are over time; empty if none is animated.
    states: Vec<(f32, surface::Surface)>,
    /// The sets that its textures are sampled with.
    uv_sets: Vec<UvSet>,
    /// The attribute that multiplies the base colour, if a mesh's own does.
    pub color_primvar: Option<String>,
    /// What multiplies the base colour on a mesh that lacks that attribute.
    default_tint: [f32; 4],
}

impl Surface {
    fn of_display_color() -> Self {
        let plain = Material { metallic: 0.0, roughness: 0.5, ..Material::default() };
        Self {
            inputs: surface::Surface::new(plain),
            states: Vec::new(),
            uv_sets: Vec::new(),
            color_primvar: Some("primvars:displayColor".into()),
            default_tint: [0.5, 0.5, 0.5, 1.0],
        }
    }
}

/// What a mesh adds to a [`Surface`].
#[derive(Default)]
pub(super) struct MeshAppearance<'a> {
    pub double_sided: bool,
    pub uv_sets: &'a [String],
    /// What multiplies the base colour, if the mesh has the surface's primvar.
    pub tint: Option<[f32; 4]>,
    /// What `tint` is over time; empty if it is not animated.
    pub tint_states: Vec<(f32, Option<[f32; 4]>)>,
    pub blends: bool,
}

impl Importer<'_> {
    /// The material at `path`; with none, one that shows the display colour.
    pub fn surface(&mut self, path: Option<&Path>) -> Result<Rc<Surface>> {
        let key = path.cloned();
        if let Some(known) = self.surfaces.get(&key) {
            return Ok(known.clone());
        }
        let path = path.map(|path| outside_nested_instances(self.stage, path)).transpose()?;
        let path = path.as_ref();
        // Each instance has its own path to a material of the prototype.
        let shared = path.map(|path| self.stage.prim(path).prim_in_prototype()).transpose();
        let surface = match shared.map_err(stage_error)?.flatten() {
            Some(prim) if Some(prim.path()) != path => self.surface(Some(prim.path()))?,
            _ => Rc::new(self.read_surface(path)?),
        };
        self.surfaces.insert(key, surface.clone());
        Ok(surface)
    }

    pub fn material(&mut self, surface: &Rc<Surface>, appearance: MeshAppearance) -> Result<usize> {
        let sets = surface.uv_sets.iter().map(|set| match set {
            UvSet::Primvar(name) => {
                appearance.uv_sets.iter().position(|it| it == name).unwrap_or(0) as u32
            }
            &UvSet::Index(index) => {
                if (index as usize) < appearance.uv_sets.len() {
                    index
                } else {
                    0
                }
            }
        });
        let sets: Vec<_> = sets.collect();
        let tint = appearance.tint.unwrap_or(surface.default_tint);
        let tints = appearance.tint_states.iter().map(|&(time, it)| (time, it.unwrap_or(tint)));
        let tints: Vec<_> = tints.collect();
        let blends = appearance.blends || tint[3] < 1.0 || tints.iter().any(|it| it.1[3] < 1.0);
        let key = (
            Rc::as_ptr(surface).addr(),
            sets.clone(),
            tint.map(f32::to_bits),
            tints.iter().map(|(time, tint)| (time.to_bits(), tint.map(f32::to_bits))).collect(),
            [appearance.double_sided, blends],
        );
        if let Some(known) = self.builder.find_material(&key) {
            return Ok(known);
        }
        let mut inputs = surface.inputs.clone();
        inputs.tint(tint);
        inputs.choose_uv_sets(sets);
        inputs.material.double_sided = appearance.double_sided;
        inputs.geometry_use.vertex_colors = VertexColors::tint_if(surface.color_primvar.is_some());
        if blends {
            inputs.blend_unless_masked();
        }
        let index = self.builder.add_surface(key, inputs)?;

        let surface_times = surface.states.iter().map(|state| state.0);
        let mut times: Vec<_> = surface_times.chain(tints.iter().map(|state| state.0)).collect();
        if times.is_empty() {
            return Ok(index);
        }
        times.sort_by(f32::total_cmp);
        times.dedup();
        self.context.budget().spend(times.len(), size_of::<surface::Surface>())?;
        let states = times.into_iter().map(|time| {
            let mut inputs = state_at(&surface.states, time).unwrap_or(&surface.inputs).clone();
            inputs.tint(*state_at(&tints, time).unwrap_or(&tint));
            (time, inputs)
        });
        let channels = self.builder.animate_surface(index, &Vec::from_iter(states))?;
        self.material_values.extend(channels);
        Ok(index)
    }

    fn read_surface(&mut self, path: Option<&Path>) -> Result<Surface> {
        let Some(path) = path else { return Ok(Surface::of_display_color()) };
        let prim = Prim::new(self.stage, path.clone())?;
        let (rest, states) = self.read_over_time(&prim, Self::read_network)?;
        let states = states.into_iter().map(|(time, state)| (time, state.inputs));
        Ok(Surface { states: states.collect(), ..rest })
    }

    fn read_network(&mut self, prim: &Prim) -> Result<Surface> {
        let mut surface = Surface::of_display_color();
        surface.inputs.material.name = prim.name().into();
        let mut network =
            Network::new(self.files, &mut self.builder.textures, &mut self.builder.warnings);
        if !network.read(prim, &mut surface.inputs)? {
            let cause =
                "materials with no UsdPreviewSurface or MaterialX surface show the display colour";
            self.builder.warnings.seen(OmissionKind::Material, cause, prim.path());
            return Ok(surface);
        }
        let (color_primvar, fallback) = network.color_primvar.unzip();
        let [red, green, blue, _] = fallback.unwrap_or([1.0; 4]);
        Ok(Surface {
            uv_sets: network.uv_sets,
            color_primvar,
            default_tint: [red, green, blue, 1.0],
            ..surface
        })
    }
}

/// The last of `states` that is not after `time`, or else the first.
fn state_at<T>(states: &[(f32, T)], time: f32) -> Option<&T> {
    let next = states.partition_point(|state| state.0 <= time);
    Some(&states.get(next.saturating_sub(1))?.1)
}
