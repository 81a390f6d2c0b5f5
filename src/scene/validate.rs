//! The rules that every bundle keeps, whoever made it. Code past this point indexes freely.

use std::sync::Arc;

use super::{
    Attribute, Channel, Collider, ColliderShape, DetailLevel, DetailRange, Geometry, InfluenceSet,
    Node, Primitive, Property, SceneBundle, Semantic, Skin, ValueChannel, Values,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
};
use crate::platform::simd::with_widest;

impl SceneBundle {
    /// Checks that every index is in range, every array has its length, every pose and position is
    /// finite, and no node is its own ancestor. Compiling does this first.
    ///
    /// # Errors
    /// [`ErrorKind::Cycle`] if a node is its own ancestor. [`ErrorKind::Malformed`], naming the
    /// part, for any other broken rule.
    pub fn validate(&self) -> Result<()> {
        self.validate_all_but_clips()?;
        self.validate_clips()
    }

    /// Making a model of the bundle trusts nothing in its clips, so it need not wait for this.
    pub(crate) fn validate_clips(&self) -> Result<()> {
        let mut checked = CheckedKeys::default();
        each("clip", &self.clips, |clip| {
            clip.validate_events()?;
            each("value channel", &clip.value_channels, |channel| {
                if channel.property.is_of_material() {
                    in_range("material", [channel.target], self.materials.len())?;
                } else {
                    in_range("node", [channel.target], self.nodes.len())?;
                }
                channel.validate_among(&mut checked)
            })?;
            each("channel", &clip.channels, |channel| {
                in_range("node", [channel.node], self.nodes.len())?;
                channel.validate_among(&mut checked)
            })
        })
    }

    pub(crate) fn validate_all_but_clips(&self) -> Result<()> {
        let mut seen = FastSet::default();
        each("mesh", &self.meshes, |mesh| {
            each("primitive", &mesh.primitives, |primitive| {
                in_range("material", primitive.material, self.materials.len())?;
                for &(variant, material) in &primitive.variants {
                    in_range("variant", [variant], self.variants.len())?;
                    in_range("material", [material], self.materials.len())?;
                }
                if seen.insert(Arc::as_ptr(&primitive.geometry)) {
                    primitive.geometry.validate()?;
                }
                Ok(())
            })
        })?;
        each("material", &self.materials, |material| {
            let textures = material.textures.iter().map(|binding| binding.texture);
            in_range("texture", textures, self.textures.len())
        })?;
        if let Some(environment) = &self.environment {
            environment.validate()?;
        }
        each("skin", &self.skins, |skin| self.validate_skin(skin))?;
        each("scene", &self.scenes, |scene| {
            in_range("node", scene.roots.iter().copied(), self.nodes.len())
        })?;
        in_range("default scene", [self.default_scene], self.scenes.len().max(1))?;
        let mut joints = FastMap::default();
        let mut shapes = FastSet::default();
        each("node", &self.nodes, |node| {
            each("collider", &node.colliders, |collider| collider.validate_among(&mut shapes))?;
            self.validate_node(node, &mut joints)
        })?;
        check_no_cycles(&self.nodes)
    }

    fn validate_skin(&self, skin: &Skin) -> Result<()> {
        in_range("joint node", skin.joints.iter().copied(), self.nodes.len())?;
        let joints = skin.joints.len();
        let binds = skin.inverse_binds.len();
        require(
            joints == binds,
            format_args!("{joints} joints have {binds} inverse bind matrices"),
        )?;
        let finite = skin.inverse_binds.iter().all(|matrix| matrix.is_finite());
        require(finite, "an inverse bind matrix is not finite")
    }

    /// `highest` holds the highest joint of each geometry that has been met.
    fn validate_node(
        &self,
        node: &Node,
        highest: &mut FastMap<*const Geometry, Option<usize>>,
    ) -> Result<()> {
        in_range("parent", node.parent, self.nodes.len())?;
        in_range("mesh", node.mesh, self.meshes.len())?;
        in_range("skin", node.skin, self.skins.len())?;
        require(node.local.to_affine().is_finite(), "its pose is not finite")?;
        if let Some(detail) = &node.detail {
            detail.validate(self.nodes.len())?;
        }
        let Some((mesh, skin)) = node.mesh.zip(node.skin) else { return Ok(()) };
        self.meshes[mesh].primitives.iter().try_for_each(|Primitive { geometry, .. }| {
            let joint = highest.entry(Arc::as_ptr(geometry)).or_insert_with(|| {
                let highest = |(joints, weights): InfluenceSet| {
                    let pairs = joints.as_flattened().iter().zip(weights.as_flattened());
                    // Counting from 1 keeps the loop free of branches.
                    let count = |(&joint, &weight): (&u16, &f32)| {
                        i32::from(weight != 0.0) * (i32::from(joint) + 1)
                    };
                    usize::try_from(pairs.map(count).fold(0, i32::max) - 1).ok()
                };
                geometry.influences().filter_map(highest).max()
            });
            in_range("joint", *joint, self.skins[skin].joints.len())
        })
    }
}

impl Geometry {
    /// Checks that the attributes have their types and one length, that the positions are finite,
    /// and that the indices are in range and make whole lines or triangles.
    ///
    /// # Errors
    /// [`ErrorKind::Malformed`] for the first broken rule, and if the CPU copy was dropped.
    pub fn validate(&self) -> Result<()> {
        require(
            self.summary().is_none(),
            "its CPU copy was dropped; request the asset by its path to get the vertices back",
        )?;
        require(self.attribute(&Semantic::Position).is_some(), "it has no positions")?;
        let vertices = self.positions().len();
        self.attributes.iter().try_for_each(|attribute| attribute.validate(vertices, 4))?;
        each("morph target", &self.morph_targets, |target| {
            target.attributes.iter().try_for_each(|attribute| attribute.validate(vertices, 3))
        })?;
        let indices = self.indices.as_deref().unwrap_or_default();
        let highest = with_widest(
            #[inline(always)]
            || indices.iter().copied().reduce(u32::max),
        );
        in_range("vertex", highest.map(|index| index as usize), vertices)?;
        each("level of detail", &self.lods, |lod| {
            in_range("vertex", lod.indices.iter().max().map(|&index| index as usize), vertices)?;
            require(lod.indices.len() % 3 == 0, "its indices make no whole triangles")
        })?;
        let meshlets_fit = self.all_meshlets().all(|meshlets| meshlets.is_valid_for(vertices));
        require(meshlets_fit, "a meshlet's index is out of range")?;
        let corners = self.corners().len();
        let topology = self.topology;
        require(
            corners.is_multiple_of(topology.corners()),
            format_args!("{corners} indices make no whole {topology:?}"),
        )
    }
}

impl DetailLevel {
    fn validate(&self, nodes: usize) -> Result<()> {
        in_range("level-of-detail group", [self.group], nodes)?;
        let (size, min, max) = match self.range {
            DetailRange::Distance { min, max } => (0.0, min, max),
            DetailRange::ScreenSize { size, min, max } => (size, min, max),
        };
        require(
            self.center.is_finite() && are_sizes(&[size, min, max.unwrap_or(0.0)]),
            "its level of detail has a number that is negative or not finite",
        )
    }
}

impl Collider {
    /// Validates the collider, skipping shared data whose address is in `checked` already.
    fn validate_among(&self, checked: &mut FastSet<usize>) -> Result<()> {
        require(self.offset.to_affine().is_finite(), "its offset is not finite")?;
        match self.shape.shared_address() {
            Some(address) if !checked.insert(address) => Ok(()),
            _ => self.shape.validate(),
        }
    }
}

impl ColliderShape {
    /// Checks that its numbers are finite, no size is negative, and its arrays fit together.
    ///
    /// # Errors
    /// [`ErrorKind::Malformed`] for the first broken rule.
    pub fn validate(&self) -> Result<()> {
        let sizes = |sizes: &[f32]| require(are_sizes(sizes), "a size is negative or not finite");
        let finite = |values: &[f32]| require(all_finite(values), "it holds NaN or infinity");
        match self {
            Self::Box { half_extents } => sizes(&half_extents.to_array()),
            Self::Sphere { radius } => sizes(&[*radius]),
            Self::Capsule { radius, half_height } | Self::Cylinder { radius, half_height } => {
                sizes(&[*radius, *half_height])
            }
            Self::ConvexHull(points) => {
                require(!points.is_empty(), "its hull has no points")?;
                finite(points.as_flattened())
            }
            Self::TriangleMesh(mesh) => {
                require(!mesh.triangles.is_empty(), "its mesh has no triangles")?;
                let highest = mesh.triangles.as_flattened().iter().max();
                in_range("vertex", highest.map(|&index| index as usize), mesh.positions.len())?;
                finite(mesh.positions.as_flattened())
            }
            Self::HeightField(field) => {
                let (columns, rows, count) = (field.columns, field.rows, field.heights.len());
                require(
                    columns.min(rows) >= 2 && u64::from(columns) * u64::from(rows) == count as u64,
                    format_args!("{count} heights make no field of {columns} by {rows} samples"),
                )?;
                sizes(&field.size.to_array())?;
                finite(&field.heights)
            }
            Self::HalfSpace => Ok(()),
        }
    }
}

impl Attribute {
    fn validate(&self, vertices: usize, tangent_width: usize) -> Result<()> {
        let semantic = &self.semantic;
        let width = match semantic {
            Semantic::Position | Semantic::Normal => 3,
            Semantic::Tangent => tangent_width,
            Semantic::TexCoord(_) => 2,
            Semantic::Color(_) | Semantic::Joints(_) | Semantic::Weights(_) => 4,
            Semantic::Custom(_) => self.components.max(1),
        };
        let typed =
            matches!(semantic, Semantic::Joints(_)) == matches!(self.values, Values::U16(_));
        require(
            typed && self.components == width,
            format_args!("{semantic:?} has the wrong type"),
        )?;
        let count = self.vertex_count();
        require(
            count == vertices,
            format_args!("{semantic:?} has a count of {count} for {vertices} vertices"),
        )?;
        match (semantic, &self.values) {
            (Semantic::Position | Semantic::Weights(_), Values::F32(values)) => {
                require(all_finite(values), format_args!("{semantic:?} holds NaN or infinity"))
            }
            _ => Ok(()),
        }
    }
}

impl Channel {
    pub(crate) fn validate(&self) -> Result<()> {
        self.validate_among(&mut CheckedKeys::default())
    }

    /// Validates the channel, skipping arrays that other channels share.
    pub(crate) fn validate_among(&self, checked: &mut CheckedKeys) -> Result<()> {
        let keys = self.times.len();
        let numbers = self.values.len();
        checked.check(&self.times, &self.values)?;
        let width = match self.property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::Weights => self.width(),
        };
        let named = self.weights.len();
        require(
            named == 0 || named == width,
            format_args!("it names {named} morph targets, and has {width} numbers in a value"),
        )?;
        let fits = numbers == keys * self.values_per_key() * width;
        require(
            fits,
            format_args!("{numbers} numbers do not fit {keys} keys of {:?}", self.property),
        )
    }
}

impl ValueChannel {
    /// As [`Channel::validate_among`].
    pub(crate) fn validate_among(&self, checked: &mut CheckedKeys) -> Result<()> {
        checked.check(&self.times, &self.values)?;
        let (keys, numbers) = (self.times.len(), self.values.len());
        require(
            self.fits_keys(),
            format_args!("{numbers} numbers do not fit {keys} keys of {:?}", self.property),
        )
    }
}

/// Remembers the arrays of keys that have been checked, since channels share them.
#[derive(Default)]
pub(crate) struct CheckedKeys {
    /// The addresses of the long ones, each with whether it was checked as key times.
    long: FastSet<(usize, bool)>,
    /// The addresses of the last two arrays of times. A clip mostly has one for its constant
    /// channels, and one for the others.
    last_times: [usize; 2],
}

impl CheckedKeys {
    #[inline]
    fn check(&mut self, times: &Arc<[f32]>, values: &[f32]) -> Result<()> {
        if !self.last_times.contains(&times.as_ptr().addr()) {
            require(!times.is_empty(), "it has no keys")?;
            let rise = self.is_known(times, true) || all_finite(times) && rises(times);
            require(rise, "its key times do not rise")?;
            self.last_times = [times.as_ptr().addr(), self.last_times[0]];
        }
        let are_finite = self.is_known(values, false) || all_finite(values);
        require(are_finite, "its values hold NaN or infinity")
    }

    #[inline]
    fn is_known(&mut self, array: &[f32], as_times: bool) -> bool {
        /// Checking an array of this length takes about as long as remembering it.
        const SHORT: usize = 512;
        array.len() > SHORT && !self.long.insert((array.as_ptr().addr(), as_times))
    }
}

/// Has no early exit, so that it vectorises.
fn all_finite(values: &[f32]) -> bool {
    // Only in the bits of NaN and infinity does adding 1 to the exponent carry into the sign.
    let carries = |value: &f32| (value.to_bits() & 0x7f80_0000) + 0x0080_0000;
    values.iter().fold(0, |bits, value| bits | carries(value)) >> 31 == 0
}

fn are_sizes(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite() && *value >= 0.0)
}

fn rises(values: &[f32]) -> bool {
    values.iter().zip(&values[1..]).fold(true, |rises, (a, b)| rises & (a <= b))
}

fn check_no_cycles(nodes: &[Node]) -> Result<()> {
    // Climbs from each node until it meets an earlier climb; meeting its own is a cycle.
    let mut climbed_from = vec![None; nodes.len()];
    for start in 0..nodes.len() {
        let mut next = Some(start);
        while let Some(at) = next {
            match climbed_from[at].replace(start) {
                None => next = nodes[at].parent,
                Some(earlier) if earlier != start => break,
                Some(_) => {
                    let cause =
                        format_args!("node {at} is its own ancestor: the hierarchy has a cycle");
                    return Err(Error::new(ErrorKind::Cycle, cause));
                }
            }
        }
    }
    Ok(())
}

fn each<T>(part: &str, items: &[T], mut check: impl FnMut(&T) -> Result<()>) -> Result<()> {
    let mut items = items.iter().enumerate();
    items.try_for_each(|(i, item)| {
        check(item).map_err(|error| error.context(format_args!("{part} {i}")))
    })
}

fn in_range(what: &str, indices: impl IntoIterator<Item = usize>, count: usize) -> Result<()> {
    match indices.into_iter().find(|&index| index >= count) {
        Some(index) => Err(Error::malformed(format_args!(
            "{what} index {index} is out of range (there are {count})"
        ))),
        None => Ok(()),
    }
}

fn require(holds: bool, otherwise: impl std::fmt::Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::malformed(otherwise)) }
}
