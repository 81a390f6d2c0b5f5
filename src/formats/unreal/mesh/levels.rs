//! A static mesh's levels of detail, built as the editor would, and its material slots.

use std::{borrow::Cow, sync::Arc};

use glam::Vec3;

use super::{
    Level, Section,
    description::{self, MeshSource},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::FastMap,
};
use crate::formats::unreal::{
    bulk,
    package::{ObjectIndex, Package},
    pose::SPACE,
    properties::{Object, Properties},
    version::*,
};
use crate::geometry::polygons::{HOLE, Layer, Polygons};
use crate::import::{Warnings, reader::Reader};
use crate::load::context::LoadContext;
use crate::scene::{Geometry, LodSettings, Omission, OmissionKind, Semantic};
use crate::store::Asset;

/// The engine's own bound on levels of detail.
pub const MAX_LEVELS: usize = 8;

/// A mesh's material slots, and which sections use them.
struct Slots<'a> {
    materials: Vec<ObjectIndex>,
    by_name: FastMap<Cow<'a, str>, usize>,
    /// By a section's number, with its level's in the upper half: its slot, and whether it casts a
    /// shadow.
    assigned: FastMap<u32, (usize, bool)>,
}

/// The first level and the further ones as far as they can be read, and the material of each slot.
pub(super) fn levels(
    package: &Package,
    mesh: &Object,
    context: &LoadContext,
    warnings: &mut Warnings,
) -> Result<(Vec<Level>, Vec<ObjectIndex>)> {
    let models = mesh.properties.struct_array("SourceModels")?;
    if models.is_empty() {
        return Err(Error::malformed("the mesh has no source model"));
    }
    let mut sources = Sources { package, rest: mesh.rest.clone(), is_first: true };
    let slots = Slots::read(package, mesh)?;
    let mut levels = Vec::new();
    for (number, model) in models.iter().take(MAX_LEVELS).enumerate() {
        let source = sources.next(model, context);
        let sections =
            source.and_then(|it| sections(it, model, &levels, &slots, context, warnings));
        let sections = match number {
            0 => Some(sections?),
            _ => warnings.tolerate(format_args!("level {number}, with any after it,"), sections)?,
        };
        let Some(sections) = sections else { break };
        levels.push(Level { sections, screen_size: screen_size(model) });
    }
    Ok((levels, slots.materials))
}

/// From 4.20 it is a value for each platform: a flag, the default, and a map of the others.
pub fn screen_size(model: &Properties) -> Option<f32> {
    let for_each_platform = model.get::<[f32; 2]>("ScreenSize").map(|[_, default]| default);
    for_each_platform.or_else(|| model.get("ScreenSize"))
}

/// Builds the level after those that are `done`. One with no source is reduced from one of them.
fn sections(
    source: Option<MeshSource>,
    model: &Properties,
    done: &[Level],
    slots: &Slots,
    context: &LoadContext,
    warnings: &mut Warnings,
) -> Result<Vec<Section>> {
    let reduction = model.nested("ReductionSettings")?;
    let mut sections = Vec::new();
    if let Some(MeshSource { mut polygons, slot_names }) = source {
        apply_settings(&mut polygons, &model.nested("BuildSettings")?);
        let mut repairs = Vec::new();
        for (group, mut geometry) in polygons.build(context.budget(), &mut repairs)? {
            SPACE.geometry(&mut geometry);
            let named =
                slot_names.get(group as usize).and_then(|it| slots.by_name.get(it.as_str()));
            let slot = named.copied().unwrap_or(group as usize);
            sections.push(Section { geometry: geometry.into(), slot, casts_shadow: true });
        }
        super::note_repairs(repairs, warnings);
    } else {
        let base = done.get(reduction.get::<u32>("BaseLODModel").unwrap_or(0) as usize);
        let absent = || Error::malformed("the mesh's first level has no source data");
        let base = &base.or(done.first()).ok_or_else(absent)?.sections;
        context.budget().spend(1, base.iter().map(|it| it.geometry.byte_size()).sum())?;
        sections.clone_from(base);
    }
    for (key, section) in ((done.len() as u32) << 16..).zip(&mut sections) {
        if let Some(&(slot, casts_shadow)) = slots.assigned.get(&key) {
            section.slot = slot;
            section.casts_shadow = casts_shadow;
        }
    }
    let share = reduction.get::<f32>("PercentTriangles");
    if let Some(share) = share.filter(|share| (0.0..1.0).contains(share)) {
        for section in &mut sections {
            reduce(Arc::make_mut(&mut section.geometry), share)?;
        }
        // The editor's own reduction is not in the file. Either is meant to look like the source.
        let cause = "the mesh is reduced as its settings ask, but not by Unreal's method";
        let omission = Omission::new(OmissionKind::Geometry, cause, "");
        warnings.add_as(cause, omission.with_visible(false));
    }
    Ok(sections)
}

/// Reads the source of each level in turn.
struct Sources<'a> {
    package: &'a Package,
    /// In Unreal 4, the records of all levels follow the mesh's properties.
    rest: Reader<'a>,
    is_first: bool,
}

impl Sources<'_> {
    /// `None` if the level has no source of its own.
    fn next(&mut self, model: &Properties, context: &LoadContext) -> Result<Option<MeshSource>> {
        let package = self.package;
        let (data, parse): (_, fn(Reader, &Budget) -> _) = if package.version >= UNREAL_5 {
            let Some(holder @ 1..) = model.get::<ObjectIndex>("StaticMeshDescriptionBulkData")
            else {
                return Ok(None);
            };
            let mut record = Object::read(package, holder)?.rest;
            if bulk::is_empty(&record)? {
                return Ok(None);
            }
            (bulk::read(package, &mut record, context)?, description::description_5)
        } else {
            let rest = &mut self.rest;
            if std::mem::take(&mut self.is_first) {
                let _strip_flags_cooked_and_collision = rest.take(2 + 4 + 8)?;
                let _high_res_name = rest.string()?;
                let _its_checksum_and_a_guid = rest.take(4 + 16)?;
                let _sockets = rest.counted(4)?;
            }
            let is_raw = !package.has(MESH_DESCRIPTION);
            if !is_raw && !rest.bool()? {
                return Ok(None);
            }
            let data = bulk::read(package, rest, context)?;
            let has_guid = is_raw || package.has(DESCRIPTION_GUID);
            let has_flag = is_raw || package.has(GUID_IS_HASH);
            // If the record ends early, the next level fails to be read.
            let after = 16 * usize::from(has_guid) + 4 * usize::from(has_flag);
            rest.take(after.min(rest.rest().len()) as u64)?;
            match is_raw {
                true => (data, |data, _| description::raw_mesh(data)),
                false => (data, description::description_4),
            }
        };
        if data.is_empty() {
            return Ok(None);
        }
        // Its arrays are copied out, and colours grow fourfold.
        context.budget().afford(data.len(), 4)?;
        let source = parse(Reader::new(&data), context.budget());
        source.map(Some).map_err(|error| error.context("source mesh"))
    }
}

impl<'a> Slots<'a> {
    fn read(package: &'a Package, mesh: &Object<'a>) -> Result<Self> {
        let slots = mesh.properties.struct_array("StaticMaterials")?;
        let materials = match mesh.properties.value("Materials") {
            Some(mut before_slots) if slots.is_empty() => before_slots.array()?,
            _ => slots.iter().map(|slot| slot.get("MaterialInterface").unwrap_or(0)).collect(),
        };
        let names = slots.iter().map(|slot| slot.name("ImportedMaterialSlotName"));
        let by_name = names.enumerate().rev().filter_map(|(slot, name)| Some((name?, slot)));
        let assigned =
            assigned_slots(package, mesh).map_err(|error| error.context("SectionInfoMap"))?;
        Ok(Self { materials, by_name: by_name.collect(), assigned })
    }
}

fn assigned_slots(package: &Package, mesh: &Object) -> Result<FastMap<u32, (usize, bool)>> {
    let Some(mut map) = mesh.properties.nested("SectionInfoMap")?.value("Map") else {
        return Ok(FastMap::default());
    };
    let _removed_keys = map.counted(4)?;
    let entries = map.list(|map| {
        let section = map.u32()?;
        let info = Properties::read(package, map)?;
        let slot = info.get::<u32>("MaterialIndex").unwrap_or(0) as usize;
        Ok((section, (slot, info.flag("bCastShadow").unwrap_or(true))))
    });
    Ok(entries?.into_iter().collect())
}

fn apply_settings(polygons: &mut Polygons, settings: &Properties) {
    let scale = settings.vector("BuildScale3D").map_or(Vec3::ONE, Vec3::from);
    for point in polygons.points.to_mut() {
        *point = (Vec3::from(*point) * scale).into();
    }
    polygons.clockwise = scale.element_product() >= 0.0;
    polygons.layers.retain_mut(|layer| match layer.semantic {
        _ if layer.values.is_empty() => false,
        Semantic::Normal => scale_normals(layer, scale),
        Semantic::Color(_) => layer.values.iter().any(|&channel| channel != 1.0),
        _ => true,
    });

    // The editor drops a triangle of which two corners meet.
    let tolerance = if settings.flag("bRemoveDegenerates").unwrap_or(true) { 2e-5 } else { 0.0 };
    let Polygons { points, corners, face_sizes, materials, .. } = polygons;
    let mut corners = &corners[..];
    for (face, material) in materials.to_mut().iter_mut().enumerate() {
        let size = face_sizes.as_ref().and_then(|sizes| sizes.get(face)).map_or(3, |&size| size);
        let point = |corner: u32| points.get(corner as usize).map_or(Vec3::NAN, |&p| p.into());
        let meet = |a, b| point(a).abs_diff_eq(point(b), tolerance);
        if let Some(&[a, b, c]) = corners.split_off(..size as usize)
            && (meet(a, b) || meet(b, c) || meet(c, a))
        {
            *material = HOLE;
        }
    }
}

/// Returns whether there are normals at all: a mesh that came without has zeros.
fn scale_normals(layer: &mut Layer, scale: Vec3) -> bool {
    let given = layer.values.iter().any(|&value| value != 0.0);
    for normal in layer.values.to_mut().as_chunks_mut().0 {
        *normal = (Vec3::from(*normal) / scale).normalize_or(Vec3::Z).into();
    }
    given
}

/// Simplifies `geometry` to a share of its triangles, rounded up as the editor does.
fn reduce(geometry: &mut Geometry, share: f32) -> Result<()> {
    let triangles = (geometry.corners().len() / 3) as f32;
    // A level's count is rounded down.
    let ratio = ((triangles * share).ceil() + 0.5) / triangles;
    if ratio < 1.0 {
        geometry.build_lods(&LodSettings { levels: 1, ratio, ..LodSettings::default() })?;
    }
    if let Some(mut level) = geometry.lods.pop() {
        let vertices = Vec::from_iter(0..geometry.positions().len() as u32);
        let used = meshopt::optimize_vertex_fetch(&mut level.indices, &vertices);
        *geometry = geometry.gathered(&used).with_indices(level.indices);
    }
    Ok(())
}
