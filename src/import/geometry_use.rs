//! What a source's material says about its geometry, and ours cannot: whether vertex colours tint
//! it, and which side is seen. The geometry is changed to give the same picture.

use std::sync::Arc;

use glam::Vec3;

use crate::base::{budget::Budget, hash::FastMap};
use crate::geometry::is_unusable_normal;
use crate::scene::{Attribute, Geometry, Mesh, Semantic, Topology, Values, srgb_to_linear};
use crate::store::Asset;

/// The custom attribute for vertex colours that do not tint.
const UNREAD_COLORS: &str = "_VERTEX_COLOR";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GeometryUse {
    pub vertex_colors: VertexColors,
    /// Whether front faces are culled, and back faces drawn.
    pub shows_back: bool,
}

/// What a material does with the first set of vertex colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum VertexColors {
    #[default]
    Unread,
    Tint,
    /// It decodes them from sRGB, and is tinted by that.
    TintAsSrgb,
    /// They tint if they do already.
    AsTheyAre,
}

impl VertexColors {
    pub fn tint_if(is_read: bool) -> Self {
        if is_read { Self::Tint } else { Self::Unread }
    }
}

impl GeometryUse {
    /// The part of this that changes `geometry`. `None` if no part does.
    fn change_of(mut self, geometry: &Geometry) -> Option<Self> {
        let tints = geometry.colors(0).is_some();
        let mut attributes = geometry.attributes.iter();
        let has_unread = attributes.any(|attribute| is_unread(&attribute.semantic));
        let changes_colors = match self.vertex_colors {
            VertexColors::Unread => tints,
            VertexColors::Tint => has_unread && !tints,
            VertexColors::TintAsSrgb => has_unread || tints,
            VertexColors::AsTheyAre => false,
        };
        if !tints && !has_unread {
            self.vertex_colors = VertexColors::Unread;
        }
        self.shows_back &= geometry.topology == Topology::Triangles;
        (changes_colors || self.shows_back).then_some(self)
    }

    fn apply(self, geometry: &mut Geometry) {
        let tints = geometry.colors(0).is_some();
        let unread = Semantic::Custom(UNREAD_COLORS.into());
        match (self.vertex_colors, tints) {
            (VertexColors::Unread, true) => rename(geometry, &Semantic::Color(0), &unread),
            (VertexColors::Unread | VertexColors::AsTheyAre, _) | (_, true) => {}
            (_, false) => rename(geometry, &unread, &Semantic::Color(0)),
        }
        if self.vertex_colors == VertexColors::TintAsSrgb {
            for color in rows_of(&mut geometry.attributes, &Semantic::Color(0)) {
                for channel in color.iter_mut().take(3) {
                    *channel = srgb_to_linear(*channel);
                }
            }
        }
        if self.shows_back {
            turn_inside_out(geometry);
        }
    }
}

fn is_unread(semantic: &Semantic) -> bool {
    matches!(semantic, Semantic::Custom(name) if name == UNREAD_COLORS)
}

fn rename(geometry: &mut Geometry, from: &Semantic, to: &Semantic) {
    geometry.remove_attribute(to);
    let morphs = geometry.morph_targets.iter_mut().flat_map(|target| &mut target.attributes);
    for attribute in morphs.chain(&mut geometry.attributes).filter(|it| it.semantic == *from) {
        attribute.semantic = to.clone();
    }
}

fn rows_of<'a>(
    attributes: &'a mut [Attribute],
    semantic: &Semantic,
) -> impl Iterator<Item = &'a mut [f32]> + use<'a> {
    let (values, width) = match attributes.iter_mut().find(|it| it.semantic == *semantic) {
        Some(Attribute { values: Values::F32(values), components, .. }) => {
            (&mut values[..], *components)
        }
        _ => (Default::default(), 1),
    };
    values.chunks_exact_mut(width.max(1))
}

fn turn_inside_out(geometry: &mut Geometry) {
    let mut indices = geometry.indices.take().unwrap_or_else(|| geometry.corners().collect());
    for triangle in indices.as_chunks_mut::<3>().0 {
        triangle.swap(1, 2);
    }
    geometry.indices = Some(indices);
    // These are made again from the new triangles.
    geometry.lods.clear();
    geometry.meshlets = None;
    let morphs = geometry.morph_targets.iter_mut().map(|target| &mut target.attributes);
    for attributes in morphs.chain([&mut geometry.attributes]) {
        for component in rows_of(attributes, &Semantic::Normal).flatten() {
            *component = -*component;
        }
    }
    // The bitangent is made from the normal, and must keep its direction.
    for sign in rows_of(&mut geometry.attributes, &Semantic::Tangent).filter_map(|it| it.get_mut(3))
    {
        *sign = -*sign;
    }
}

/// Gives each vertex whose normal has no direction the mean normal of its triangles.
fn repair_normals(geometry: &mut Geometry) {
    let points = geometry.positions();
    let mut sums = vec![Vec3::ZERO; points.len()];
    for triangle in geometry.triangles().map(|it| it.map(|vertex| vertex as usize)) {
        if triangle.iter().all(|&vertex| vertex < points.len()) {
            let [a, b, c] = triangle.map(|vertex| Vec3::from(points[vertex]));
            for vertex in triangle {
                sums[vertex] += (b - a).cross(c - a);
            }
        }
    }
    for (normal, sum) in rows_of(&mut geometry.attributes, &Semantic::Normal).zip(sums) {
        if normal.first_chunk().is_some_and(is_unusable_normal) {
            sum.normalize_or(Vec3::Y).write_to_slice(normal);
        }
    }
}

/// Fits each primitive's geometry to its material's entry in `uses`, and repairs its normals.
/// Geometry that is used in one way only is changed in place, and stays shared.
pub(super) fn adapt(meshes: &mut [Mesh], uses: &FastMap<usize, GeometryUse>, budget: &Budget) {
    let mut needs_normals = FastMap::default();
    let mut job_of = FastMap::default();
    // Each geometry that changes: how, whether its normals do, and the primitives that have it.
    let mut jobs = Vec::new();
    let placeholder = Arc::<Geometry>::default();
    for primitive in meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        let address = Arc::as_ptr(&primitive.geometry).addr();
        let repairs = *needs_normals.entry(address).or_insert_with(|| {
            primitive
                .geometry
                .normals()
                .is_some_and(|normals| normals.iter().any(is_unusable_normal))
        });
        let wanted = primitive.material.and_then(|material| uses.get(&material));
        let change = wanted.and_then(|wanted| wanted.change_of(&primitive.geometry));
        if change.is_some() || repairs {
            let geometry = std::mem::replace(&mut primitive.geometry, placeholder.clone());
            let job = *job_of.entry((address, change)).or_insert_with(|| {
                jobs.push((geometry, change, repairs, Vec::new()));
                jobs.len() - 1
            });
            jobs[job].3.push(primitive);
        }
    }
    for (mut geometry, change, repairs, primitives) in jobs {
        // A copy that overdraws the budget fails the load, when its growth is checked.
        if Arc::strong_count(&geometry) == 1 || budget.spend(1, geometry.byte_size()).is_ok() {
            if repairs {
                repair_normals(Arc::make_mut(&mut geometry));
            }
            if let Some(change) = change {
                change.apply(Arc::make_mut(&mut geometry));
            }
        }
        for primitive in primitives {
            primitive.geometry = geometry.clone();
        }
    }
}
