//! A clip's curves sorted by the slots that they drive in one prefab. All placements share it.

use std::{fmt, sync::Arc};

use arcstr::ArcStr;

use crate::base::pose::LocalPose;
use crate::scene::{Clip, Interpolation};
use crate::store::AssetId;

pub(crate) struct Binding {
    /// `None` for a made idle clip.
    pub clip: Option<AssetId<Clip>>,
    pub name: ArcStr,
    /// Its place among the model's own clips.
    pub index: Option<usize>,
    pub duration: f32,
    /// The distinct lists of key times. Baked clips have one.
    pub timelines: Vec<Arc<[f32]>>,
    /// By rising slot.
    pub nodes: Vec<NodeCurves>,
    /// By rising slot.
    pub morphs: Vec<MorphCurve>,
}

pub(crate) struct Curve {
    pub values: Arc<[f32]>,
    pub timeline: u32,
    pub interpolation: Interpolation,
}

#[derive(Default)]
pub(crate) struct NodeCurves {
    pub slot: usize,
    pub translation: Option<Curve>,
    pub rotation: Option<Curve>,
    pub scale: Option<Curve>,
}

pub(crate) struct MorphCurve {
    pub slot: usize,
    pub curve: Curve,
    pub width: usize,
    pub rest: Arc<[f32]>,
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding").field("duration", &self.duration).finish_non_exhaustive()
    }
}

/// Returns whether that changed it.
#[inline]
pub(crate) fn set<T: PartialEq + Copy>(place: &mut T, value: Option<T>) -> bool {
    value.is_some_and(|value| std::mem::replace(place, value) != value)
}

impl NodeCurves {
    /// Returns whether that changed anything.
    pub fn return_to_rest(&self, local: &mut LocalPose, rest: &LocalPose) -> bool {
        set(&mut local.translation, self.translation.as_ref().and(Some(rest.translation)))
            | set(&mut local.rotation, self.rotation.as_ref().and(Some(rest.rotation)))
            | set(&mut local.scale, self.scale.as_ref().and(Some(rest.scale)))
    }
}

impl MorphCurve {
    pub fn return_to_rest(&self, weights: &mut [f32]) {
        for (weight, rest) in weights.iter_mut().zip(self.rest.iter()).take(self.width) {
            *weight = *rest;
        }
    }
}
