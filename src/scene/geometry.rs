use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::{Lod, Meshlets, summary::Summary};
use crate::base::bounds::Aabb;
use crate::store::Asset;

/// The vertices and indices of one primitive, each attribute in an array of its own.
///
/// ```
/// # use hecs_assets::scene::*;
/// let triangle = Geometry::new(Topology::Triangles, vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
///     .with_attribute(Semantic::TexCoord(0), vec![[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]]);
/// assert_eq!(triangle.uvs(0).unwrap()[1], [1.0, 1.0]);
/// assert_eq!(triangle.triangles().collect::<Vec<_>>(), [[0, 1, 2]]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// What the indices join the vertices into.
    pub topology: Topology,
    /// All of one length; the positions are among them.
    pub attributes: Vec<Attribute>,
    /// `None` draws the vertices in order.
    pub indices: Option<Vec<u32>>,
    /// Blend shapes.
    pub morph_targets: Vec<MorphTarget>,
    /// Levels of detail, each coarser than the one before; see
    /// [`ModelSettings`](super::ModelSettings).
    pub lods: Vec<Lod>,
    /// The triangles as meshlets; see [`ModelSettings`](super::ModelSettings).
    pub meshlets: Option<Meshlets>,
    /// The counts and bounds that are kept when the CPU copy is dropped.
    pub(crate) summary: Option<Box<Summary>>,
}

/// What a [`Geometry`] draws. Importers turn strips, fans and loops into these lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Topology {
    /// One index each.
    Points,
    /// Two indices each.
    Lines,
    /// Three indices each, counter-clockwise from the front.
    #[default]
    Triangles,
}

impl Topology {
    /// The indices of one point, line or triangle.
    pub(crate) fn corners(self) -> usize {
        match self {
            Self::Points => 1,
            Self::Lines => 2,
            Self::Triangles => 3,
        }
    }
}

/// What an [`Attribute`] means. The numbers tell sets apart, from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Semantic {
    /// `[f32; 3]`.
    Position,
    /// `[f32; 3]`.
    Normal,
    /// `[f32; 4]`, with the bitangent's sign last; `[f32; 3]` in a morph target.
    Tangent,
    /// `[f32; 2]`.
    TexCoord(u32),
    /// `[f32; 4]`: linear RGBA.
    Color(u32),
    /// `[u16; 4]`: indices into the skin's joints.
    Joints(u32),
    /// `[f32; 4]`. Over all sets, a vertex's weights add up to 1, or to 0 if no joint moves it.
    Weights(u32),
    /// Anything else, by the file's name for it.
    Custom(String),
}

/// One value for each vertex.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attribute {
    /// What it means.
    pub semantic: Semantic,
    /// Numbers for each vertex.
    pub components: usize,
    /// The numbers, vertex after vertex.
    pub values: Values,
}

/// The numbers of an [`Attribute`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Values {
    /// Everything but joints.
    F32(Vec<f32>),
    /// Joints.
    U16(Vec<u16>),
}

impl Attribute {
    /// An attribute of `N` floats a vertex.
    pub fn new<const N: usize>(semantic: Semantic, rows: Vec<[f32; N]>) -> Self {
        Self { semantic, components: N, values: Values::F32(rows.into_flattened()) }
    }

    /// The number of vertices.
    pub fn vertex_count(&self) -> usize {
        let numbers = match &self.values {
            Values::F32(values) => values.len(),
            Values::U16(values) => values.len(),
        };
        numbers.checked_div(self.components).unwrap_or(0)
    }

    /// One array a vertex, if the attribute is `N` floats wide.
    pub fn rows<const N: usize>(&self) -> Option<&[[f32; N]]> {
        match &self.values {
            Values::F32(values) if self.components == N => Some(values.as_chunks().0),
            _ => None,
        }
    }

    /// The values as a vertex buffer holds them.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.values {
            Values::F32(values) => bytemuck::cast_slice(values),
            Values::U16(values) => bytemuck::cast_slice(values),
        }
    }
}

/// Offsets that are added to a geometry's attributes in proportion to a weight.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MorphTarget {
    /// May be empty.
    pub name: String,
    /// One offset for each vertex of the geometry.
    pub attributes: Vec<Attribute>,
}

impl MorphTarget {
    /// A target with these offsets.
    pub fn new(name: impl Into<String>, attributes: Vec<Attribute>) -> Self {
        Self { name: name.into(), attributes }
    }

    /// The offsets of the attribute with this meaning.
    pub fn attribute(&self, semantic: &Semantic) -> Option<&Attribute> {
        find(&self.attributes, semantic)
    }

    /// The offsets of the positions.
    pub fn positions(&self) -> Option<&[[f32; 3]]> {
        find(&self.attributes, &Semantic::Position)?.rows()
    }

    /// The offsets of the normals.
    pub fn normals(&self) -> Option<&[[f32; 3]]> {
        find(&self.attributes, &Semantic::Normal)?.rows()
    }
}

fn find<'a>(attributes: &'a [Attribute], semantic: &Semantic) -> Option<&'a Attribute> {
    attributes.iter().find(|attribute| attribute.semantic == *semantic)
}

impl Geometry {
    /// Geometry with positions alone.
    pub fn new(topology: Topology, positions: Vec<[f32; 3]>) -> Self {
        Self { topology, ..Self::default() }.with_attribute(Semantic::Position, positions)
    }

    /// This geometry, indexed.
    #[must_use]
    pub fn with_indices(self, indices: Vec<u32>) -> Self {
        Self { indices: Some(indices), ..self }
    }

    /// This geometry, with an attribute added or replaced.
    #[must_use]
    pub fn with_attribute<const N: usize>(
        mut self,
        semantic: Semantic,
        rows: Vec<[f32; N]>,
    ) -> Self {
        self.set_attribute(Attribute::new(semantic, rows));
        self
    }

    /// This geometry, with one set of four joint influences a vertex.
    #[must_use]
    pub fn with_influences(
        mut self,
        set: u32,
        joints: Vec<[u16; 4]>,
        weights: Vec<[f32; 4]>,
    ) -> Self {
        let values = Values::U16(joints.into_flattened());
        self.set_attribute(Attribute { semantic: Semantic::Joints(set), components: 4, values });
        self.with_attribute(Semantic::Weights(set), weights)
    }

    /// Adds `attribute`, or replaces the one with its semantic.
    pub fn set_attribute(&mut self, attribute: Attribute) {
        match self.attributes.iter_mut().find(|old| old.semantic == attribute.semantic) {
            Some(old) => *old = attribute,
            None => self.attributes.push(attribute),
        }
    }

    /// The attribute with this meaning.
    pub fn attribute(&self, semantic: &Semantic) -> Option<&Attribute> {
        find(&self.attributes, semantic)
    }

    /// One for each vertex.
    pub fn positions(&self) -> &[[f32; 3]] {
        self.attribute(&Semantic::Position).and_then(Attribute::rows).unwrap_or_default()
    }

    /// Unit normals.
    pub fn normals(&self) -> Option<&[[f32; 3]]> {
        self.attribute(&Semantic::Normal)?.rows()
    }

    /// Unit tangents, each with the bitangent's sign.
    pub fn tangents(&self) -> Option<&[[f32; 4]]> {
        self.attribute(&Semantic::Tangent)?.rows()
    }

    /// One set of texture coordinates.
    pub fn uvs(&self, set: u32) -> Option<&[[f32; 2]]> {
        self.attribute(&Semantic::TexCoord(set))?.rows()
    }

    /// One set of linear RGBA colours.
    pub fn colors(&self, set: u32) -> Option<&[[f32; 4]]> {
        self.attribute(&Semantic::Color(set))?.rows()
    }

    /// Each set of four influences a vertex, as joint indices and their weights.
    pub fn influences(&self) -> impl Iterator<Item = (&[[u16; 4]], &[[f32; 4]])> + Clone {
        (0..).map_while(|set| {
            let Values::U16(joints) = &self.attribute(&Semantic::Joints(set))?.values else {
                return None;
            };
            Some((joints.as_chunks().0, self.attribute(&Semantic::Weights(set))?.rows()?))
        })
    }

    /// The vertex of each corner drawn, whether or not the geometry is indexed.
    pub fn corners(&self) -> impl ExactSizeIterator<Item = u32> + Clone {
        let indices = self.indices.as_deref();
        let count = indices.map_or(self.positions().len(), <[u32]>::len);
        (0..count).map(move |corner| indices.map_or(corner as u32, |indices| indices[corner]))
    }

    /// The vertices of each triangle; nothing for points and lines.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        let mut corners = self.corners();
        let drawn = self.topology == Topology::Triangles;
        std::iter::from_fn(move || Some([corners.next()?, corners.next()?, corners.next()?]))
            .take_while(move |_| drawn)
    }

    /// The geometry's own meshlets, and those of its levels of detail.
    pub(super) fn all_meshlets(&self) -> impl Iterator<Item = &Meshlets> {
        self.meshlets.iter().chain(self.lods.iter().flat_map(|lod| &lod.meshlets))
    }

    /// The box around the positions, neither morphed nor skinned. Reads them all. It holds after
    /// [`drop_cpu_copy`](crate::Assets::drop_cpu_copy).
    pub fn bounds(&self) -> Option<Aabb> {
        if let Some(summary) = self.summary() {
            return summary.bounds;
        }
        let points = self.positions().iter().map(|&point| (Vec3A::from(point), Vec3A::from(point)));
        let (min, max) = points.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(Aabb { min: min.as_dvec3(), max: max.as_dvec3() })
    }
}

impl Asset for Geometry {
    fn byte_size(&self) -> usize {
        let morphs = self.morph_targets.iter().flat_map(|target| &target.attributes);
        let attributes = self.attributes.iter().chain(morphs);
        size_of::<Self>()
            + attributes.map(|a| size_of::<Attribute>() + a.as_bytes().len()).sum::<usize>()
            + self.indices.as_deref().map_or(0, size_of_val)
            + self.lods.iter().map(|lod| size_of_val(&*lod.indices)).sum::<usize>()
            + self.all_meshlets().map(Meshlets::byte_size).sum::<usize>()
    }
}
