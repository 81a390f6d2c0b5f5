//! A static mesh's first level of detail, built as the editor would, and its material slots.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::{
    bulk,
    description::{self, MeshSource},
    package::{ObjectIndex, Package},
    properties::{Object, Properties},
    version::{EDITOR_MESH_DESCRIPTION, UNREAL_5},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::geometry::polygons::{HOLE, Layer, Polygons, Space};
use crate::import::{Warnings, reader::Reader};
use crate::load::context::LoadContext;
use crate::scene::{Geometry, LodSettings, Semantic};

/// Unreal's axes and centimetres.
const SPACE: Space = Space::Z_UP_LEFT.with_unit(0.01);

/// The part of a mesh that has one material.
pub(super) struct Section {
    pub geometry: Geometry,
    pub material: ObjectIndex,
}

pub(super) fn sections(
    package: &Package,
    mesh: &Object,
    context: &LoadContext,
    warnings: &mut Warnings,
) -> Result<Vec<Section>> {
    let levels = mesh.properties.struct_array("SourceModels")?;
    let level = levels.first().ok_or_else(|| Error::malformed("the mesh has no source model"))?;
    if levels.len() > 1 {
        warnings.add(format_args!("{} further levels of detail are left out", levels.len() - 1));
    }
    let MeshSource { mut polygons, slot_names } = source(package, mesh, level, context)?;
    apply_settings(&mut polygons, &level.nested("BuildSettings")?);

    let slots = mesh.properties.struct_array("StaticMaterials")?;
    let materials: Vec<ObjectIndex> = match mesh.properties.value("Materials") {
        Some(mut before_slots) if slots.is_empty() => before_slots.array()?,
        _ => slots.iter().map(|slot| slot.get("MaterialInterface").unwrap_or(0)).collect(),
    };
    let names = slots.iter().map(|slot| slot.name("ImportedMaterialSlotName"));
    let by_name: FxHashMap<_, _> =
        names.enumerate().rev().filter_map(|(slot, name)| Some((name?, slot))).collect();
    let assigned =
        assigned_slots(package, mesh).map_err(|error| error.context("SectionInfoMap"))?;

    let mut repairs = Vec::new();
    let mut parts = polygons.build(context.budget(), &mut repairs)?;
    warnings.add_all(repairs);
    let share = level.nested("ReductionSettings")?.get::<f32>("PercentTriangles");
    if let Some(share) = share.filter(|share| (0.0..1.0).contains(share)) {
        parts.iter_mut().try_for_each(|(_, geometry)| reduce(geometry, share))?;
        warnings.add("the mesh is reduced as its settings ask, but not by Unreal's method");
    }
    let sections = (0..).zip(parts).map(|(section, (group, mut geometry))| {
        SPACE.geometry(&mut geometry);
        let named = || by_name.get(slot_names.get(group as usize)?.as_str());
        let slot = assigned.get(&section).or_else(named).copied().unwrap_or(group as usize);
        Section { geometry, material: materials.get(slot).copied().unwrap_or(0) }
    });
    Ok(sections.collect())
}

fn source(
    package: &Package,
    mesh: &Object,
    level: &Properties,
    context: &LoadContext,
) -> Result<MeshSource> {
    let absent = || Error::malformed("the mesh's first level has no source data");
    let (mut record, parse): (_, fn(Reader, &Budget) -> _) = if package.version >= UNREAL_5 {
        let holder = level.get("StaticMeshDescriptionBulkData").ok_or_else(absent)?;
        (Object::read(package, holder)?.rest, description::description_5)
    } else {
        let mut rest = mesh.rest.clone();
        let _strip_flags_cooked_and_collision = rest.take(2 + 4 + 8)?;
        let _high_res_name = rest.string()?;
        let _its_checksum_and_a_guid = rest.take(4 + 16)?;
        let _sockets = rest.counted(4)?;
        if package.editor_version < EDITOR_MESH_DESCRIPTION {
            (rest, |data, _| description::raw_mesh(data))
        } else if rest.bool()? {
            (rest, description::description_4)
        } else {
            return Err(absent());
        }
    };
    let data = bulk::read(package, &mut record, context)?;
    // Its arrays are copied out, and colours grow fourfold.
    context.budget().afford(data.len(), 4)?;
    parse(Reader::new(&data), context.budget()).map_err(|error| error.context("source mesh"))
}

/// For each section, the slot that the editor gave it. Those of the first level count from 0.
fn assigned_slots(package: &Package, mesh: &Object) -> Result<FxHashMap<u32, usize>> {
    let Some(mut map) = mesh.properties.nested("SectionInfoMap")?.value("Map") else {
        return Ok(FxHashMap::default());
    };
    let _removed_keys = map.counted(4)?;
    let entries = map.list(|map| {
        let section = map.u32()?;
        let info = Properties::read(package, map)?;
        Ok((section, info.get::<u32>("MaterialIndex").unwrap_or(0) as usize))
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
