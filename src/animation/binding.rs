//! A clip's curves sorted by the slots that they drive in one prefab. All placements share it.

use std::{fmt, ops::Range, sync::Arc};

use super::{
    root_path::{RootJoint, RootPath},
    sample::Span,
    tracks::GroupTracks,
    values::ValueCurves,
};
use crate::base::pose::LocalPose;
use crate::scene::{Clip, ClipEvent, Interpolation};
use crate::store::AssetId;

#[derive(Default)]
pub(crate) struct Binding {
    /// `None` for a generated idle clip.
    pub clip: Option<AssetId<Clip>>,
    pub name: Arc<str>,
    /// Its place among the model's own clips.
    pub index: Option<usize>,
    pub duration: f32,
    /// The distinct lists of key times. Baked clips have one.
    pub timelines: Vec<Arc<[f32]>>,
    /// By rising slot.
    pub nodes: Vec<NodeCurves>,
    /// The same curves, laid out for sampling. By rising group.
    pub tracks: Vec<GroupTracks>,
    /// A range of slots that holds `nodes` and all below them.
    pub moved_slots: Range<usize>,
    /// By rising slot.
    pub morphs: Vec<MorphCurve>,
    /// `None` if it drives no material, light, camera or visibility.
    pub values: Option<Box<ValueCurves>>,
    /// By rising time. `None` if the clip has none.
    pub events: Option<Arc<[ClipEvent]>>,
    /// The root motion that was asked for, and the path that this took out of the curves, if any.
    pub root: Option<RootJoint>,
    pub root_path: Option<Box<RootPath>>,
}

#[derive(Clone)]
pub(crate) struct Curve {
    pub values: Arc<[f32]>,
    /// Its index in the binding's `timelines`.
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
    /// Each with the numbers in one of its values.
    pub curves: Vec<(Curve, usize)>,
    /// For each of the node's weights that the clip drives, its curve and its place in a value.
    pub sources: Vec<Option<(u32, u32)>>,
    /// The node's weights when no clip plays.
    pub rest: Arc<[f32]>,
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binding").field("duration", &self.duration).finish_non_exhaustive()
    }
}

impl Binding {
    /// The curve for the morph weights of this slot.
    pub fn morph_at(&self, slot: usize) -> Option<&MorphCurve> {
        Some(&self.morphs[self.morphs.binary_search_by_key(&slot, |morph| morph.slot).ok()?])
    }
}

impl NodeCurves {
    /// Gives the properties that have curves their rest values.
    pub fn return_to_rest(&self, local: &mut LocalPose, rest: &LocalPose) {
        if self.translation.is_some() {
            local.translation = rest.translation;
        }
        if self.rotation.is_some() {
            local.rotation = rest.rotation;
        }
        if self.scale.is_some() {
            local.scale = rest.scale;
        }
    }
}

impl MorphCurve {
    /// A curve holds all of a node's weights, whichever of them its author keyed. So if this moves
    /// some, it lets go of those that it only holds at rest.
    pub fn keep_only_moved_weights(&mut self) {
        let moves = |source: &Option<(u32, u32)>, rest: f32| {
            source.is_some_and(|(index, place)| {
                let (curve, width) = &self.curves[index as usize];
                let is_spline = curve.interpolation == Interpolation::CubicSpline;
                let at_rest = |row: usize| if is_spline && row % 3 != 1 { 0.0 } else { rest };
                let values = curve.values.iter().skip(place as usize).step_by(*width);
                values.enumerate().any(|(row, &value)| value != at_rest(row))
            })
        };
        if self.sources.iter().zip(&*self.rest).any(|(source, &rest)| moves(source, rest)) {
            for (source, &rest) in self.sources.iter_mut().zip(&*self.rest) {
                *source = source.filter(|_| moves(source, rest));
            }
        }
    }

    /// The node's weights from the `first` on at `time`; `None` for those that it does not drive.
    #[inline]
    pub fn sample(
        &self,
        timelines: &[Arc<[f32]>],
        time: f32,
        first: usize,
    ) -> impl Iterator<Item = Option<f32>> {
        let mut last: Option<(u32, Span)> = None;
        self.sources.iter().skip(first).map(move |&source| {
            let (index, place) = source?;
            let (curve, width) = &self.curves[index as usize];
            last.take_if(|(timeline, _)| *timeline != curve.timeline);
            let (_, span) = last.get_or_insert_with(|| {
                (curve.timeline, Span::at(&timelines[curve.timeline as usize], time))
            });
            Some(span.number(curve.interpolation, &curve.values, *width, place as usize))
        })
    }

    /// Gives the weights that it drives their rest values.
    pub fn return_to_rest(&self, weights: &mut [f32]) {
        for ((weight, rest), source) in weights.iter_mut().zip(&*self.rest).zip(&self.sources) {
            if source.is_some() {
                *weight = *rest;
            }
        }
    }
}
