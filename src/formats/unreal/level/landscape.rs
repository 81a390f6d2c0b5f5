//! One square of a landscape, as a mesh and a height field.

use std::sync::Arc;

use glam::{Vec2, Vec3};

use super::actor::{Actor, Component};
use crate::base::{
    error::{Error, Result},
    pose::LocalPose,
};
use crate::formats::unreal::{
    Importer,
    content::{Export, Reference},
    mesh::{Level, Look, Model, Section},
    pose::METRES,
    texture,
};
use crate::scene::{
    Collider, ColliderShape, Geometry, HeightField, OmissionKind, Semantic, Texture, TextureFormat,
    TextureRole, Topology,
};

/// The engine's bound on the quads along a component's side.
const MAX_QUADS: usize = 510;

impl Importer<'_> {
    pub(super) async fn add_landscape(
        &mut self,
        actor: &Actor,
        component: &Component,
        node: usize,
    ) -> Result<()> {
        let fields = &component.fields;
        let [quads, part] =
            ["ComponentSizeQuads", "SubsectionSizeQuads"].map(|it| fields.number(it, 0.0) as usize);
        let image = fields.reference("HeightmapTexture").and_then(Reference::export);
        let Some(image) = image.filter(|_| (1..=quads).contains(&part) && quads <= MAX_QUADS)
        else {
            return Err(Error::malformed("it has no heights, or no size"));
        };
        let image = self.heights(image)?;
        let side = quads + 1;
        self.builder.count_bytes(side * side, 36 + 24)?;
        let [_, _, left, top] = fields.numbers("HeightmapScaleBias").unwrap_or_default();
        let corner = [(left, image.width), (top, image.height)]
            .map(|(it, size)| (it * f64::from(size)).round() as u32 as usize);
        let origin = Vec2::from(["SectionBaseX", "SectionBaseY"].map(|it| fields.number(it, 0.0)));
        let scale = self.world_pose(Some(node)).scale.as_vec3();
        let (mut positions, mut normals, mut uvs) = (Vec::new(), Vec::new(), Vec::new());
        for (x, y) in (0..side).flat_map(|y| (0..side).map(move |x| (x, y))) {
            // Each subsection has its own copy of the edge that it shares with the one before.
            let [column, row] = [(x, corner[0]), (y, corner[1])]
                .map(|(it, start)| start + it + it.saturating_sub(1) / part);
            let texel = image.levels[0]
                .as_chunks::<4>()
                .0
                .get(row.saturating_mul(image.width as usize).saturating_add(column));
            let &[high, low, across, along] =
                texel.ok_or_else(|| Error::malformed("its heights lie outside their image"))?;
            let height = (f32::from(u16::from_be_bytes([high, low])) - 32_768.0) / 128.0;
            positions.push((Vec3::new(x as f32, height, y as f32) * METRES).to_array());
            // The stored normal is that of the scaled landscape.
            let slope = Vec2::new(across.into(), along.into()) / 127.5 - 1.0;
            let normal =
                Vec3::new(slope.x, (1.0 - slope.length_squared()).max(0.0).sqrt(), slope.y);
            normals.push((normal * scale).normalize_or(Vec3::Y).to_array());
            uvs.push((origin + Vec2::new(x as f32, y as f32)).to_array());
        }
        let heights = positions.iter().map(|it| it[1]).collect();
        let size = quads as f32 * METRES;
        let field = HeightField::new(side as u32, side as u32, heights, Vec2::splat(size));
        let middle = LocalPose::from_xyz(f64::from(size) / 2.0, 0.0, f64::from(size) / 2.0);
        let cells = (0..quads).flat_map(|y| (0..quads).map(move |x| y * side + x));
        let indices =
            cells.flat_map(|at| [0, side, side + 1, 0, side + 1, 1].map(|it| (at + it) as u32));
        let geometry = Geometry::new(Topology::Triangles, positions)
            .with_indices(indices.collect())
            .with_attribute(Semantic::Normal, normals)
            .with_attribute(Semantic::TexCoord(0), uvs);
        let sections = vec![Section { geometry: geometry.into(), slot: 0, casts_shadow: true }];
        let material = fields
            .reference("OverrideMaterial")
            .or(actor.parts.fields.reference("LandscapeMaterial"));
        let model = Model {
            materials: vec![material.cloned()],
            colliders: vec![
                Collider::new(ColliderShape::HeightField(field.into())).with_offset(middle),
            ],
            ..Model::new(&component.name, vec![Level { sections, screen_size: None }])
        };
        let layers = fields
            .list("WeightmapLayerAllocations")
            .iter()
            .filter_map(|it| it.fields().reference("LayerInfo"));
        for layer in layers {
            let cause = "the painted layers and holes of landscapes are left out";
            self.builder.warnings.seen(OmissionKind::Material, cause, layer.name());
        }
        self.place_model(&model, node, &Look { materials: &[], ..component.look(actor) })
            .await
            .map(drop)
    }

    /// Several squares share one image.
    fn heights(&mut self, image: &Export) -> Result<Arc<Texture>> {
        let key = Reference::Export(image.clone()).key();
        if !self.level.heights.contains_key(&key) {
            let pixels =
                texture::pixels(&image.package, &image.read()?, TextureRole::Data, self.context)?;
            if pixels.format != TextureFormat::Rgba8 {
                return Err(Error::malformed("its heights are not in four bytes a texel"));
            }
            self.builder.count_bytes(pixels.levels[0].len(), 1)?;
            self.level.heights.insert(key.clone(), pixels.into());
        }
        Ok(self.level.heights[&key].clone())
    }
}
