//! A primitive's attributes and morph targets, from accessors to the types that geometry holds.

use glam::Vec3;
use gltf::json::accessor::ComponentType;

use super::{
    accessor::{Accessor, File},
    draco,
    json::{Attributes, each, item},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::scene::{Attribute, Geometry, MorphTarget, Semantic, Topology, Values};

/// What has yet to be decoded of one set of vertices.
pub(super) struct Vertices {
    attributes: Vec<(Semantic, Accessor)>,
    targets: Vec<(String, Vec<(Semantic, Accessor)>)>,
    draco: Option<draco::Stream>,
}

impl Vertices {
    pub fn new(
        file: &File,
        attributes: &Attributes,
        targets: &[Attributes],
        target_names: &[String],
        draco: Option<draco::Extension>,
    ) -> Result<Self> {
        let resolve = |attributes: &Attributes| {
            let resolved = attributes.iter().map(|(name, accessor)| {
                let accessor = file.accessor(accessor.0).map_err(|error| error.context(name))?;
                Ok((semantic(name), accessor))
            });
            resolved.collect::<Result<Vec<_>>>()
        };
        let targets = each("morph target", targets, |i, target| {
            Ok((target_names.get(i).cloned().unwrap_or_default(), resolve(target)?))
        })?;
        let Some(draco) = draco else {
            return Ok(Self { attributes: resolve(attributes)?, targets, draco: None });
        };
        let mut plain = attributes.clone();
        let mut compressed = Vec::new();
        for (name, id) in &draco.attributes {
            if let Some(accessor) = plain.remove(name) {
                let accessor = item("accessor", &file.document.accessors, accessor.0)?;
                compressed.push((semantic(name), id.code(), accessor.normalized));
            }
        }
        let stream =
            draco::Stream { bytes: file.view(draco.buffer_view.0)?, attributes: compressed };
        Ok(Self { attributes: resolve(&plain)?, targets, draco: Some(stream) })
    }

    /// Valid geometry of points. It has indices only if they came compressed with the vertices.
    pub fn decode(mut self, budget: &Budget) -> Result<Geometry> {
        let (indices, compressed) =
            self.draco.map(|draco| draco.decode(budget)).transpose()?.unzip();
        self.attributes.extend(compressed.into_iter().flatten());
        let decode = |attributes: Vec<(Semantic, Accessor)>, offsets| {
            let attributes = attributes.into_iter();
            attributes
                .map(|(name, accessor)| attribute(name, accessor, offsets, budget))
                .collect::<Result<_>>()
        };
        let morph_targets = each("morph target", self.targets, |_, (name, attributes)| {
            Ok(MorphTarget::new(name, decode(attributes, true)?))
        })?;
        let mut geometry = Geometry {
            topology: Topology::Points,
            attributes: decode(self.attributes, false)?,
            indices,
            morph_targets,
            ..Geometry::default()
        };
        geometry.validate()?;
        if geometry.attribute(&Semantic::Weights(0)).is_some() {
            geometry.normalize_weights();
        }
        Ok(geometry)
    }
}

fn semantic(name: &str) -> Semantic {
    let set = name.rsplit_once('_').and_then(|(kind, set)| Some((kind, set.parse().ok()?)));
    match (name, set) {
        ("POSITION", _) => Semantic::Position,
        ("NORMAL", _) => Semantic::Normal,
        ("TANGENT", _) => Semantic::Tangent,
        (_, Some(("TEXCOORD", set))) => Semantic::TexCoord(set),
        (_, Some(("COLOR", set))) => Semantic::Color(set),
        (_, Some(("JOINTS", set))) => Semantic::Joints(set),
        (_, Some(("WEIGHTS", set))) => Semantic::Weights(set),
        _ => Semantic::Custom(name.to_owned()),
    }
}

/// `offsets` tells that it belongs to a morph target.
fn attribute(
    semantic: Semantic,
    accessor: Accessor,
    offsets: bool,
    budget: &Budget,
) -> Result<Attribute> {
    let found = accessor.layout.components();
    // The widths that files have, the one that geometry has, and what fills the difference.
    let one = if offsets { 0.0 } else { 1.0 };
    let (accepted, components, fill) = match semantic {
        Semantic::Position => (3..=3, 3, 0.0),
        Semantic::Normal => (3..=4, 3, 0.0),
        Semantic::Tangent => (3..=4, if offsets { 3 } else { 4 }, 1.0),
        Semantic::TexCoord(_) => (2..=4, 2, 0.0),
        Semantic::Color(_) => (3..=4, 4, one),
        Semantic::Joints(_) | Semantic::Weights(_) => (1..=4, 4, 0.0),
        Semantic::Custom(_) => (found..=found, found, 0.0),
    };
    if !accepted.contains(&found) {
        return Err(Error::malformed(format_args!("{semantic:?} cannot have {found} components")));
    }
    budget.spend(accessor.count, 4 * components.saturating_sub(found))?;
    let quantized = accessor.layout.component != ComponentType::F32;
    let values = match semantic {
        Semantic::Joints(_) => {
            let joints = accessor.integers().into_iter();
            let joints = joints.map(|joint| joint.try_into().unwrap_or(u16::MAX)).collect();
            Values::U16(resized(joints, found, components, 0))
        }
        Semantic::Position | Semantic::TexCoord(_) | Semantic::Custom(_) => {
            Values::F32(resized(accessor.floats(), found, components, fill))
        }
        _ => {
            let mut values = resized(accessor.into_normalized().floats(), found, components, fill);
            if quantized && !offsets && matches!(semantic, Semantic::Normal | Semantic::Tangent) {
                for row in values.chunks_exact_mut(components) {
                    Vec3::from_slice(row).normalize_or_zero().write_to_slice(row);
                }
            }
            Values::F32(values)
        }
    };
    Ok(Attribute { semantic, components, values })
}

fn resized<T: Copy>(values: Vec<T>, from: usize, to: usize, fill: T) -> Vec<T> {
    if from == to {
        return values;
    }
    let mut resized = vec![fill; values.len() / from * to];
    let kept = from.min(to);
    for (new, old) in resized.chunks_exact_mut(to).zip(values.chunks_exact(from)) {
        new[..kept].copy_from_slice(&old[..kept]);
    }
    resized
}
