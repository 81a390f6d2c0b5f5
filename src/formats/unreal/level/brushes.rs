//! The geometry that the editor has built from a level's brushes.

use glam::Vec3;

use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::formats::unreal::{
    Importer,
    content::Export,
    mesh::{Level, Look, Model, Section, note_repairs},
    package::ObjectIndex,
    pose::SPACE,
    version::WIDE_VECTORS,
};
use crate::geometry::polygons::{Layer, Polygons, Rate};
use crate::import::mesh_shapes::{Fit, MeshShapes};
use crate::scene::{Node, Semantic};

/// The centimetres that a texture spans at a scale of 1.
const TEXTURE_SIZE: f32 = 100.0;

/// The flag of a surface that is not drawn.
const INVISIBLE: u32 = 1;

impl Importer<'_> {
    pub(super) async fn add_brushes(
        &mut self,
        model: &Export,
        parent: Option<usize>,
    ) -> Result<()> {
        let budget = self.context.budget();
        let (polygons, materials) = self.brush_faces(model)?;
        let mut repairs = Vec::new();
        let built = polygons.build(budget, &mut repairs)?;
        note_repairs(repairs, &mut self.builder.warnings);
        if built.is_empty() {
            return Ok(());
        }
        let sections = built.into_iter().map(|(slot, mut geometry)| {
            SPACE.geometry(&mut geometry);
            geometry.validate()?;
            Ok(Section { geometry: geometry.into(), slot: slot as usize, casts_shadow: true })
        });
        let sections = sections.collect::<Result<Vec<_>>>()?;
        let colliders = MeshShapes::default().fit(
            Fit::Triangles,
            sections.iter().map(|it| &it.geometry),
            budget,
        )?;
        let brushes = Model {
            materials: materials.into_iter().map(|it| model.reference(it)).collect(),
            colliders,
            ..Model::new("Brushes", vec![Level { sections, screen_size: None }])
        };
        let node = self.builder.add_node(Node::new("Brushes", parent, LocalPose::IDENTITY))?;
        self.place_model(&brushes, node, &Look::default()).await.map(drop)
    }

    /// Each node of the model's tree is a convex face. Also returns the material of each slot.
    fn brush_faces(&self, model: &Export) -> Result<(Polygons<'static>, Vec<ObjectIndex>)> {
        let mut data = model.read()?.rest;
        let _strip_flags = data.take(2)?;
        let _bounds = data.reals::<7>(model.package.version >= WIDE_VECTORS)?;
        let vectors: Vec<Vec3> = data.sized_array()?;
        let points: Vec<Vec3> = data.sized_array()?;
        let nodes: Vec<[u32; 16]> = data.sized_array()?;
        if nodes.is_empty() {
            return Ok(Default::default());
        }
        let surfaces: Vec<[u32; 14]> = data.array()?;
        let vertices: Vec<[u32; 6]> = data.sized_array()?;
        let damaged = || Error::malformed("an index is out of range");
        let at = |all: &[Vec3], index: u32| all.get(index as usize).copied().ok_or_else(damaged);

        let (mut corners, mut sizes, mut faces) = (Vec::new(), Vec::new(), Vec::new());
        let (mut normals, mut uvs) = (Vec::new(), Vec::new());
        let mut slots = FastMap::default();
        let mut materials = Vec::new();
        for node in nodes {
            let (first, count) = (node[4] as usize, usize::from(node[13].to_le_bytes()[2]));
            let &[material, flags, origin, normal, u, v, ..] =
                surfaces.get(node[5] as usize).ok_or_else(damaged)?;
            if count < 3 || flags & INVISIBLE != 0 {
                continue;
            }
            self.builder.count_bytes(count + 1, 16)?;
            let own = vertices.get(first..).and_then(|it| it.get(..count)).ok_or_else(damaged)?;
            let mut own = own
                .iter()
                .map(|it| Ok((it[0], at(&points, it[0])?)))
                .collect::<Result<Vec<_>>>()?;
            let normal = at(&vectors, normal)?;
            let area: Vec3 =
                own.windows(2).map(|it| (it[0].1 - own[0].1).cross(it[1].1 - own[0].1)).sum();
            if area.dot(normal) < 0.0 {
                own.reverse();
            }
            let (origin, axes) = (at(&points, origin)?, [at(&vectors, u)?, at(&vectors, v)?]);
            corners.extend(own.iter().map(|it| it.0));
            uvs.extend(
                own.iter().map(|it| axes.map(|axis| (it.1 - origin).dot(axis) / TEXTURE_SIZE)),
            );
            sizes.push(count as u32);
            normals.push(normal.to_array());
            faces.push(*slots.entry(material).or_insert_with(|| {
                materials.push(material as ObjectIndex);
                materials.len() as u32 - 1
            }));
        }
        let polygons = Polygons {
            points: points.iter().map(Vec3::to_array).collect(),
            corners: corners.into(),
            face_sizes: Some(sizes.into()),
            materials: faces.into(),
            layers: vec![
                Layer::new(Semantic::Normal, Rate::Face, normals),
                Layer::new(Semantic::TexCoord(0), Rate::Corner, uvs),
            ],
            ..Polygons::default()
        };
        Ok((polygons, materials))
    }
}
