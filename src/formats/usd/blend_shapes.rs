//! Blend shapes as morph targets, and their weights over time.
//!
//! A mesh has a target for each of its shapes, in order, and after those one for each in-between.

use super::{
    prim::{Prim, Samples, numbers},
    walk::Importer,
};
use crate::base::{budget::Budget, error::Result, hash::FastMap};
use crate::geometry::polygons::Morph;
use crate::import::in_betweens::{InBetweens, in_between_name};
use crate::scene::{Channel, Interpolation, Property};

struct Shape {
    name: String,
    /// `None` if it is not found. It still has a target, so that weights keep their indices.
    prim: Option<Prim>,
    /// The attribute of each, and the weight at which it is in full.
    in_betweens: Vec<(String, f64)>,
}

fn shapes(mesh: &Prim, budget: &Budget) -> Result<Vec<Shape>> {
    let mut targets = mesh.targets("skel:blendShapeTargets")?.into_iter();
    let shapes = mesh.texts("skel:blendShapes")?.into_iter().map(|name| {
        let prim = targets.next().map(|path| Prim::new(mesh.usd.stage(), path)).transpose()?;
        let prim = prim.filter(|prim| prim.has("offsets"));
        let in_betweens = prim.as_ref().map(in_betweens).transpose()?.unwrap_or_default();
        budget.spend(in_betweens.len(), size_of::<Morph>() + name.len())?;
        Ok(Shape { name, prim, in_betweens })
    });
    shapes.collect()
}

/// By rising weight. One at 0 or 1 would stand in for the base or the shape, and is not valid.
fn in_betweens(shape: &Prim) -> Result<Vec<(String, f64)>> {
    let mut found = Vec::new();
    for name in shape.properties() {
        if name.starts_with("inbetweens:") && !name.ends_with(":normalOffsets") {
            let weight = shape.metadata(Some(name), "weight")?.and_then(|it| numbers(it).pop());
            let weight = weight.filter(|&weight| weight.is_normal() && weight != 1.0);
            // It is declared as a `float`, which a text layer does not show.
            found.extend(weight.map(|weight| (name.to_owned(), f64::from(weight as f32))));
        }
    }
    found.sort_by(|a, b| a.1.total_cmp(&b.1));
    Ok(found)
}

pub(super) fn morphs(
    mesh: &Prim,
    budget: &Budget,
    warnings: &mut Vec<String>,
) -> Result<Vec<Morph<'static>>> {
    let morph = |name: String, shape: &Prim, offsets: &str, normal_offsets: &str| -> Result<_> {
        let points = shape.indices("pointIndices")?;
        let offsets = shape.rows(offsets)?;
        let normal_offsets = shape.rows(normal_offsets)?;
        budget.spend(points.len() + 3 * (offsets.len() + normal_offsets.len()), 4)?;
        let points = if offsets.is_empty() { Vec::new() } else { points };
        Ok(Morph {
            name,
            points: (!points.is_empty() || offsets.is_empty()).then(|| points.into()),
            offsets: offsets.into(),
            normal_offsets: normal_offsets.into(),
        })
    };
    let (mut morphs, mut of_in_betweens) = (Vec::new(), Vec::new());
    for Shape { name, prim, in_betweens } in shapes(mesh, budget)? {
        let Some(prim) = prim else {
            warnings.push(format!("the blend shape {name} is not found"));
            morphs.push(Morph { name, points: Some(Vec::new().into()), ..Morph::default() });
            continue;
        };
        for (attribute, weight) in in_betweens {
            let normals = format!("{attribute}:normalOffsets");
            of_in_betweens.push(morph(
                in_between_name(&name, weight),
                &prim,
                &attribute,
                &normals,
            )?);
        }
        morphs.push(morph(name, &prim, "offsets", "normalOffsets")?);
    }
    morphs.append(&mut of_in_betweens);
    Ok(morphs)
}

/// A shape that an animation has a weight for.
struct WeightedShape {
    /// Its place among the animation's weights.
    place: usize,
    /// Its own morph target, then those of its in-betweens.
    targets: Vec<usize>,
    in_betweens: InBetweens,
}

impl WeightedShape {
    fn weight_in(&self, all: &[f64]) -> f64 {
        all.get(self.place).copied().unwrap_or(0.0)
    }
}

impl Importer<'_> {
    /// Gives the `mesh` at `node` its morph weights, which the animation lists by name.
    pub fn set_morph_weights(&mut self, node: usize, mesh: &Prim, animation: &Prim) -> Result<()> {
        let budget = self.context.budget();
        let places: FastMap<_, _> = animation.texts("blendShapes")?.into_iter().zip(0..).collect();
        let shapes = shapes(mesh, budget)?;
        let (mut count, mut weighted) = (shapes.len(), Vec::new());
        for (index, shape) in shapes.iter().enumerate() {
            let further = count..count + shape.in_betweens.len();
            count = further.end;
            let full_at = [1.0].into_iter().chain(shape.in_betweens.iter().map(|it| it.1));
            weighted.extend(places.get(&shape.name).map(|&place| WeightedShape {
                place,
                targets: [index].into_iter().chain(further).collect(),
                in_betweens: InBetweens::new(full_at),
            }));
        }
        let weights_at = |weight_of: &dyn Fn(&WeightedShape) -> f64| {
            let mut weights = vec![0.0; count];
            for shape in &weighted {
                for (at, share) in shape.in_betweens.shares(weight_of(shape)) {
                    weights[shape.targets[at]] = share;
                }
            }
            weights
        };
        let rest = animation.numbers("blendShapeWeights")?;
        self.builder.bundle.nodes[node].weights = weights_at(&|shape| shape.weight_in(&rest));

        let samples = animation.samples("blendShapeWeights")?.into_iter();
        let samples: Samples<_> = samples.map(|(time, all)| (time, numbers(all))).collect();
        if samples.is_empty() || weighted.is_empty() {
            return Ok(());
        }
        let mut keys = Samples::new();
        for (index, (start, from)) in samples.iter().enumerate() {
            let (end, to) = samples.get(index + 1).unwrap_or(&samples[index]);
            let crossings = weighted.iter().flat_map(|shape| {
                shape
                    .in_betweens
                    .crossings((0.0, shape.weight_in(from)), (1.0, shape.weight_in(to)))
            });
            let mut shares: Vec<_> = crossings.chain([0.0]).collect();
            shares.sort_by(f64::total_cmp);
            shares.dedup();
            budget.spend(shares.len(), 4 * count)?;
            for share in shares {
                let weights = weights_at(&|shape| {
                    shape.weight_in(from) * (1.0 - share) + shape.weight_in(to) * share
                });
                keys.push((start + (end - start) * share, weights));
            }
        }
        let mut driven = vec![false; count];
        for &target in weighted.iter().flat_map(|shape| &shape.targets) {
            driven[target] = true;
        }
        let times = self.seconds(&keys);
        let values: Vec<_> = keys.into_iter().flat_map(|key| key.1).collect();
        let name = &self.builder.bundle.nodes[node].name;
        let channel =
            Channel::new(node, name, Property::Weights, Interpolation::Linear, times, values);
        self.channels.push(channel.driving(driven));
        Ok(())
    }
}
