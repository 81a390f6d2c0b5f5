//! Shapes with a scale worked in, made once for all the colliders that have both in common.

use std::{
    mem::{Discriminant, discriminant},
    sync::Arc,
};

use crate::base::{error::Result, hash::FastMap};
use crate::geometry::collider_scale::Stretch;
use crate::scene::ColliderShape;

pub(super) struct ScaledShape {
    /// Holding it keeps its address from being used again.
    source: ColliderShape,
    stretch: Stretch,
    /// An error if the source is not valid, or if the scale takes it past `f32`.
    pub shape: Result<ColliderShape>,
}

/// A shape's kind, its shared data's address or else its sizes, and a stretch.
type Key = (Discriminant<ColliderShape>, Option<usize>, [u32; 3], [[u32; 3]; 2]);

#[derive(Default)]
pub(super) struct ScaledShapes {
    by_key: FastMap<Key, Arc<ScaledShape>>,
    /// Whether the data at two addresses is equal, as found during this read.
    compared: FastMap<[usize; 2], bool>,
}

impl ScaledShapes {
    /// `before` is the same collider's source and shape at the last read. The shape stays if nothing has changed,
    /// even if a reload has brought a new copy of the data.
    pub fn get(
        &mut self,
        source: &ColliderShape,
        stretch: Stretch,
        before: Option<(&ColliderShape, &Arc<ScaledShape>)>,
    ) -> Arc<ScaledShape> {
        if let Some((source_before, before)) = before
            && before.stretch.is_close_to(&stretch)
            && self.are_equal(source_before, source)
        {
            return before.clone();
        }
        let scaled = self.by_key.entry(key_of(source, stretch)).or_insert_with(|| {
            let shape = source.validate().map(|()| stretch.apply(source));
            let shape = shape.and_then(|shape| shape.validate().map(|()| shape));
            Arc::new(ScaledShape { source: source.clone(), stretch, shape })
        });
        scaled.clone()
    }

    fn are_equal(&mut self, old: &ColliderShape, new: &ColliderShape) -> bool {
        match old.shared_address().zip(new.shared_address()) {
            Some((a, b)) => a == b || *self.compared.entry([a, b]).or_insert_with(|| old == new),
            None => old == new,
        }
    }

    /// Lets go of a collider's shape, and frees it if no other collider has it.
    pub fn release(&mut self, scaled: Arc<ScaledShape>) {
        // The other one is this table's.
        if Arc::strong_count(&scaled) == 2 {
            self.by_key.remove(&key_of(&scaled.source, scaled.stretch));
        }
    }

    /// Forgets the addresses that were compared, since they may be used again.
    pub fn end_read(&mut self) {
        self.compared.clear();
    }
}

fn key_of(source: &ColliderShape, stretch: Stretch) -> Key {
    let sizes = match *source {
        ColliderShape::Box { half_extents } => half_extents.to_array(),
        ColliderShape::Sphere { radius } => [radius, 0.0, 0.0],
        ColliderShape::Capsule { radius, half_height }
        | ColliderShape::Cylinder { radius, half_height } => [radius, half_height, 0.0],
        _ => [0.0; 3],
    };
    (discriminant(source), source.shared_address(), sizes.map(f32::to_bits), stretch.to_bits())
}
