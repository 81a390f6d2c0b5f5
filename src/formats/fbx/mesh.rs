//! Meshes, as geometry for each group of faces and each material.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Document,
    attributes::{self, scaled},
    deformers,
};
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::geometry::polygons::{HOLE, Polygons, Shading};
use crate::import::Warnings;
use crate::scene::{Geometry, Semantic, Topology};

pub(super) struct ConvertedMesh {
    pub groups: Vec<FaceGroup>,
    /// Whether some points have no skin weights, and so follow the mesh's own node.
    pub has_unweighted_points: bool,
    /// The default morph weights.
    pub weights: Vec<f32>,
}

pub(super) struct FaceGroup {
    pub name: String,
    /// Each geometry with its index into a node's list of materials, ordered by first face.
    pub parts: Vec<(usize, Arc<Geometry>)>,
}

/// Converts each of the scene's meshes, in order.
pub(super) fn convert_all(
    document: &Document,
    metres: f64,
    budget: &Budget,
    warnings: &mut Warnings,
) -> Result<Vec<ConvertedMesh>> {
    let mut smoothing = document.smoothing_groups.iter().copied();
    let meshes = document.scene.meshes.iter().map(|mesh| {
        let shading = match document.smoothing_groups[..] {
            [] => shading(mesh),
            _ => Shading::Groups(
                (mesh.faces.iter())
                    .map(
                        |face| if face.num_indices < 3 { 0 } else { smoothing.next().unwrap_or(0) },
                    )
                    .collect(),
            ),
        };
        let name = name_of(mesh);
        let mut own = Vec::new();
        let converted = convert(mesh, shading, document.splits_groups, metres, budget, &mut own)
            .map_err(|error| error.context(format_args!("mesh {name:?}")))?;
        let node = mesh.element.instances.first().map_or("", |node| &*node.element.name);
        warnings.set_place("", node);
        warnings.add_within(format_args!("mesh {name:?}"), &own);
        warnings.set_place("", "");
        Ok(converted)
    });
    meshes.collect()
}

/// The mesh's name, or else its node's: many exporters name only the node.
fn name_of(mesh: &ufbx::Mesh) -> &str {
    let nodes = mesh.element.instances.iter().map(|node| &*node.element.name);
    [&*mesh.element.name].into_iter().chain(nodes).find(|name| !name.is_empty()).unwrap_or("")
}

fn shading(mesh: &ufbx::Mesh) -> Shading<'static> {
    if !mesh.face_smoothing.is_empty() {
        Shading::Groups(mesh.face_smoothing.iter().map(|&smooth| smooth.into()).collect())
    } else if mesh.edge_smoothing.contains(&true) {
        Shading::Smooth
    } else {
        Shading::Flat
    }
}

fn convert(
    mesh: &ufbx::Mesh,
    shading: Shading,
    splits_groups: bool,
    metres: f64,
    budget: &Budget,
    warnings: &mut Vec<String>,
) -> Result<ConvertedMesh> {
    // Corners after the last whole face belong to none.
    let used = mesh.faces.iter().map(|face| face.num_indices as usize).sum();
    let corners = mesh.vertex_indices.get(..used).unwrap_or(&mesh.vertex_indices);
    let (keys, parts_of_faces) = parts_of_faces(mesh, splits_groups);
    budget.afford(deformers::byte_size(mesh), 1)?;
    let (influences, has_unweighted_points) = deformers::influences(mesh, warnings)?;
    let mut polygons = Polygons {
        points: mesh.vertices.iter().map(|&point| scaled(point, metres)).collect(),
        corners: corners.into(),
        face_sizes: Some(mesh.faces.iter().map(|face| face.num_indices).collect()),
        materials: parts_of_faces.into(),
        shading,
        influences,
        morphs: deformers::morphs(mesh, metres),
        ..Polygons::default()
    };
    polygons.layers = attributes::layers(mesh, warnings);
    if mesh.subdivision_display_mode == ufbx::SubdivisionDisplayMode::Smooth {
        warnings.push("subdivision is left out".into());
    }

    let non_faces = lines_and_points(mesh, &mut polygons);
    let parts = polygons.build(budget, warnings)?.into_iter().chain(non_faces);
    let mut groups = Vec::<FaceGroup>::new();
    let mut places = FastMap::default();
    for (part, geometry) in parts {
        let (group, slot) = keys[part as usize];
        let place = *places.entry(group).or_insert_with(|| {
            let named = mesh.face_groups.get(group).filter(|_| splits_groups);
            let name = named.map(|group| &*group.name).filter(|name| !name.is_empty());
            groups
                .push(FaceGroup { name: name.unwrap_or(name_of(mesh)).into(), parts: Vec::new() });
            groups.len() - 1
        });
        groups[place].parts.push((slot, geometry.into()));
    }
    if groups.is_empty() {
        warnings.push("it has no faces; its points and edges are left out".into());
        groups.push(FaceGroup { name: name_of(mesh).into(), parts: Vec::new() });
    }
    let weights = deformers::keyframes(mesh).map(|(_, key)| key.effective_weight as f32).collect();
    Ok(ConvertedMesh { groups, has_unweighted_points, weights })
}

/// The pairs of a group and a material in the order of first use, and each face's index into them.
fn parts_of_faces(mesh: &ufbx::Mesh, splits_groups: bool) -> (Vec<(usize, usize)>, Vec<u32>) {
    let mut keys = Vec::new();
    let mut known = FastMap::default();
    let mut last = None;
    let groups: &[u32] = if splits_groups { &mesh.face_group } else { &[] };
    let materials = &*mesh.face_material;
    let holes = &*mesh.face_hole;
    let parts = (0..mesh.faces.len()).map(|face| {
        if holes.get(face) == Some(&true) {
            return HOLE;
        }
        let of = |list: &[u32]| list.get(face).map_or(0, |&index| index as usize);
        let key = (of(groups), of(materials));
        match last {
            Some((same, part)) if same == key => part,
            _ => {
                let part = *known.entry(key).or_insert_with(|| {
                    keys.push(key);
                    keys.len() as u32 - 1
                });
                last.insert((key, part)).1
            }
        }
    });
    let parts = parts.collect();
    (keys, parts)
}

/// Takes out the faces of one and two corners, with their positions and colours.
fn lines_and_points(mesh: &ufbx::Mesh, polygons: &mut Polygons) -> Vec<(u32, Geometry)> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    let faces = mesh.faces.iter().zip(polygons.materials.to_mut());
    for (face, part) in faces.filter(|(face, part)| face.num_indices < 3 && **part != HOLE) {
        let corners = (face.index_begin as usize..).take(face.num_indices as usize);
        lists.entry((std::mem::replace(part, HOLE), face.num_indices)).or_default().extend(corners);
    }
    let colors = polygons.layers.iter().find(|layer| layer.semantic == Semantic::Color(0));
    let geometries = lists.into_iter().filter_map(|((part, size), corners)| {
        let point = |&corner: &usize| polygons.points.get(*polygons.corners.get(corner)? as usize);
        let points = corners.iter().map(|corner| point(corner).copied()).collect::<Option<_>>()?;
        let geometry =
            Geometry::new([Topology::Points, Topology::Lines][size as usize / 2], points);
        let color = |&corner: &usize| {
            let row = *colors?.indices.as_ref()?.get(corner)?;
            colors?.values.as_chunks::<4>().0.get(row as usize).copied()
        };
        Some(match corners.iter().map(color).collect() {
            Some(colors) => (part, geometry.with_attribute(Semantic::Color(0), colors)),
            None => (part, geometry),
        })
    });
    geometries.collect()
}
