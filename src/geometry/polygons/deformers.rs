//! Skin weights and blend shapes, carried from points to vertices.

use std::borrow::Cow;

use super::{Polygons, weld::Vertex};
use crate::base::{budget::Budget, error::Result};
use crate::scene::{Attribute, Geometry, MorphTarget, Semantic};

/// The weight of one joint on one point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Influence {
    pub point: u32,
    pub joint: u16,
    pub weight: f32,
}

/// A blend shape, as offsets of points.
#[derive(Clone, Debug, Default)]
pub(crate) struct Morph<'a> {
    pub name: String,
    /// The point that each offset moves; `None` for all of them in order.
    pub points: Option<Cow<'a, [u32]>>,
    pub offsets: Cow<'a, [[f32; 3]]>,
    /// Empty, or one for each of `offsets`.
    pub normal_offsets: Cow<'a, [[f32; 3]]>,
}

/// Gives each vertex its influences, heaviest first, in as many sets of four as its part needs.
pub(super) fn add_influences(
    mesh: &Polygons,
    parts: &mut [(u32, Geometry)],
    vertices: &[Vec<Vertex>],
    budget: &Budget,
    warnings: &mut Vec<String>,
) -> Result<()> {
    if mesh.influences.is_empty() {
        return Ok(());
    }
    let points = mesh.points.len();
    let fits =
        |influence: &Influence| (influence.point as usize) < points && influence.weight.is_finite();
    let invalid = mesh.influences.iter().filter(|influence| !fits(influence)).count();
    if invalid > 0 {
        warnings.push(format!("{invalid} skin weights with no point or no value are left out"));
    }
    // A counting sort by point, after which each point's influences are `starts[p]..starts[p + 1]`.
    let influences =
        mesh.influences.iter().filter(|influence| fits(influence) && influence.weight > 0.0);
    let mut starts = vec![0; points + 1];
    for influence in influences.clone() {
        starts[influence.point as usize] += 1;
    }
    for point in 1..=points {
        starts[point] += starts[point - 1];
    }
    let mut sorted = vec![(0, 0.0); starts[points]];
    for influence in influences.rev() {
        starts[influence.point as usize] -= 1;
        sorted[starts[influence.point as usize]] = (influence.joint, influence.weight);
    }
    for range in starts.windows(2) {
        let influences = &mut sorted[range[0]..range[1]];
        influences.sort_by(|a, b| b.1.total_cmp(&a.1));
        let sum = influences.iter().map(|influence| influence.1).sum::<f32>();
        for influence in influences.iter_mut() {
            influence.1 /= sum;
        }
    }

    let on = |at: &Vertex| &sorted[starts[at.point as usize]..starts[at.point as usize + 1]];
    for ((_, geometry), vertices) in parts.iter_mut().zip(vertices) {
        let sets = vertices.iter().map(|at| on(at).len().div_ceil(4)).fold(1, usize::max);
        budget.spend(vertices.len(), 24 * sets)?;
        for set in 0..sets {
            let rows = vertices.iter().map(|at| {
                let influences = on(at);
                let row =
                    [0, 1, 2, 3].map(|i| influences.get(4 * set + i).copied().unwrap_or_default());
                (row.map(|influence| influence.0), row.map(|influence| influence.1))
            });
            let (joints, weights) = rows.unzip();
            *geometry = std::mem::take(geometry).with_influences(set as u32, joints, weights);
        }
    }
    Ok(())
}

/// Gives every part every morph target, so that one list of weights serves them all.
pub(super) fn add_morphs(
    mesh: &Polygons,
    parts: &mut [(u32, Geometry)],
    vertices: &[Vec<Vertex>],
    budget: &Budget,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let rows = vertices.iter().map(Vec::len).sum::<usize>().max(mesh.points.len());
    let arrays = mesh.morphs.iter().map(|morph| 1 + u64::from(!morph.normal_offsets.is_empty()));
    budget.spend(arrays.sum::<u64>(), 12 * rows + parts.len() * size_of::<Attribute>())?;
    let mut dense = Vec::new();
    for morph in &mesh.morphs {
        budget.spend(parts.len(), size_of::<MorphTarget>() + morph.name.len())?;
        let mut targets = vec![MorphTarget::new(&*morph.name, Vec::new()); parts.len()];
        let normals = Some((Semantic::Normal, &morph.normal_offsets)).filter(|n| !n.1.is_empty());
        for (semantic, offsets) in [(Semantic::Position, &morph.offsets)].into_iter().chain(normals)
        {
            dense.clear();
            dense.resize(mesh.points.len(), [0.0; 3]);
            let mut invalid = 0;
            for (i, &offset) in offsets.iter().enumerate() {
                let point = morph.points.as_ref().map_or(Some(i as u32), |p| p.get(i).copied());
                match point.and_then(|point| dense.get_mut(point as usize)) {
                    Some(slot) if offset.iter().all(|x| x.is_finite()) => *slot = offset,
                    _ => invalid += 1,
                }
            }
            if invalid > 0 {
                let name = &morph.name;
                warnings.push(format!(
                    "blend shape {name}: {invalid} offsets with no point or no value are left out"
                ));
            }
            for (target, vertices) in targets.iter_mut().zip(vertices) {
                let rows = vertices.iter().map(|at| dense[at.point as usize]).collect();
                target.attributes.push(Attribute::new(semantic.clone(), rows));
            }
        }
        for (part, target) in parts.iter_mut().zip(targets) {
            part.1.morph_targets.push(target);
        }
    }
    Ok(())
}
