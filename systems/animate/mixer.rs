//! From a placement's playbacks to the local poses and morph weights of its nodes.

use std::sync::Arc;

use glam::{Quat, Vec3A};
use hecs::PreparedView;

use crate::animation::{
    binding::{Binding, Curve, MorphCurve, set},
    playback::Playback,
    sample::{Span, slerp},
};
use crate::base::pose::LocalPose;
use crate::prefab::{
    components::{MorphWeights, TransformAttachment},
    instance::{PrefabInstance, edits::SlotState},
};

/// What animation writes.
pub(crate) struct Targets<'a> {
    pub attachments: PreparedView<'a, &'static mut TransformAttachment>,
    pub morphs: PreparedView<'a, &'static mut MorphWeights>,
}

/// Buffers that serve one placement after another.
#[derive(Default)]
pub(crate) struct Mixer {
    /// One for each playback that has a share of the pose.
    layers: Vec<Layer>,
    spans: Vec<Span>,
    morph_sums: Vec<Mix<f32>>,
}

struct Layer {
    weight: f32,
    /// Where the spans of its timelines begin.
    spans: usize,
    /// How many of its nodes, or morph curves, are done.
    done: usize,
}

/// A running weighted mean.
#[derive(Clone, Copy, Default)]
struct Mix<T> {
    value: T,
    weight: f32,
}

trait Between: Copy {
    fn between(self, other: Self, t: f32) -> Self;
}

impl Between for f32 {
    fn between(self, other: Self, t: f32) -> Self {
        self + (other - self) * t
    }
}

impl Between for Vec3A {
    fn between(self, other: Self, t: f32) -> Self {
        self + (other - self) * t
    }
}

impl Between for Quat {
    fn between(self, other: Self, t: f32) -> Self {
        slerp(self, other, t)
    }
}

impl<T: Between> Mix<T> {
    #[inline]
    fn add(&mut self, value: T, weight: f32) {
        let total = self.weight + weight;
        self.value =
            if self.weight > 0.0 { self.value.between(value, weight / total) } else { value };
        self.weight = total;
    }

    /// The mean, filled up to a weight of 1 with `rest`; `None` if nothing was added.
    #[inline]
    fn finish(self, rest: impl FnOnce() -> T) -> Option<T> {
        let Self { value, weight } = self;
        (weight > 0.0)
            .then(|| if weight < 1.0 { value.between(rest(), 1.0 - weight) } else { value })
    }
}

impl Mixer {
    /// Writes the pose that `playbacks` give. Only the nodes that it changes become stale.
    pub fn pose(
        &mut self,
        playbacks: &[Playback],
        instance: &mut PrefabInstance,
        targets: &mut Targets,
    ) {
        let active = playbacks.iter().filter(|playback| playback.faded_weight() > 0.0);
        let active = active.filter_map(|playback| Some((playback, playback.binding()?)));
        self.layers.clear();
        self.spans.clear();
        for (playback, binding) in active.clone() {
            // Bounded, so that sums of weights stay finite.
            let weight = playback.faded_weight().min(1e30);
            self.layers.push(Layer { weight, spans: self.spans.len(), done: 0 });
            self.spans.extend(binding.timelines.iter().map(|times| Span::at(times, playback.time)));
        }
        if self.layers.is_empty() && instance.edits.is_none() {
            return;
        }
        let mut drivers = std::mem::take(&mut instance.edits_mut().drivers);
        let wanted = active.map(|(_, binding)| binding);
        if !drivers.iter().map(Arc::as_ptr).eq(wanted.clone().map(Arc::as_ptr)) {
            for old in drivers.drain(..) {
                if !wanted.clone().any(|binding| Arc::ptr_eq(binding, &old)) {
                    targets.return_to_rest(instance, &old);
                }
            }
            drivers.extend(wanted.cloned());
        }
        self.pose_nodes(&drivers, instance, targets);
        self.pose_morphs(&drivers, instance, targets);
        instance.edits_mut().drivers = drivers;
    }

    /// Walks the layers' sorted lists side by side, so the cost is that of the driven nodes alone.
    fn pose_nodes(
        &mut self,
        drivers: &[Arc<Binding>],
        instance: &mut PrefabInstance,
        targets: &mut Targets,
    ) {
        let mut next = drivers.iter().filter_map(|binding| Some(binding.nodes.first()?.slot)).min();
        let mut stale_until = 0;
        while let Some(slot) = next.take() {
            let (mut translation, mut scale) = (Mix::<Vec3A>::default(), Mix::<Vec3A>::default());
            let mut rotation = Mix::<Quat>::default();
            for (layer, binding) in self.layers.iter_mut().zip(drivers) {
                if let Some(node) = binding.nodes.get(layer.done).filter(|node| node.slot == slot) {
                    let span = |curve: &Curve| self.spans[layer.spans + curve.timeline as usize];
                    let vector = |curve| span(curve).vector(curve.interpolation, &curve.values);
                    if let Some(curve) = &node.translation {
                        translation.add(vector(curve), layer.weight);
                    }
                    if let Some(curve) = &node.rotation {
                        let value = span(curve).rotation(curve.interpolation, &curve.values);
                        rotation.add(value, layer.weight);
                    }
                    if let Some(curve) = &node.scale {
                        scale.add(vector(curve), layer.weight);
                    }
                    layer.done += 1;
                }
                if let Some(node) = binding.nodes.get(layer.done) {
                    next = Some(next.map_or(node.slot, |next| next.min(node.slot)));
                }
            }
            targets.write(instance, slot, &mut stale_until, |local, rest| {
                let translation = translation.finish(|| rest.translation.as_vec3a());
                let rotation = rotation.finish(|| rest.rotation.as_quat());
                let scale = scale.finish(|| rest.scale.as_vec3a());
                set(&mut local.translation, translation.map(|value| value.as_dvec3()))
                    | set(&mut local.rotation, rotation.map(|value| value.as_dquat()))
                    | set(&mut local.scale, scale.map(|value| value.as_dvec3()))
            });
        }
    }

    fn pose_morphs(
        &mut self,
        drivers: &[Arc<Binding>],
        instance: &PrefabInstance,
        targets: &mut Targets,
    ) {
        self.layers.iter_mut().for_each(|layer| layer.done = 0);
        loop {
            let heads = self.layers.iter().zip(drivers);
            let heads = heads.filter_map(|(layer, binding)| binding.morphs.get(layer.done));
            let Some(MorphCurve { slot, rest, .. }) = heads.min_by_key(|morph| morph.slot) else {
                return;
            };
            self.morph_sums.clear();
            self.morph_sums.resize(rest.len(), Mix::default());
            for (layer, binding) in self.layers.iter_mut().zip(drivers) {
                let head = binding.morphs.get(layer.done).filter(|morph| morph.slot == *slot);
                let Some(MorphCurve { curve, width, .. }) = head else { continue };
                let span = self.spans[layer.spans + curve.timeline as usize];
                for (i, sum) in self.morph_sums.iter_mut().enumerate().take(*width) {
                    sum.add(
                        span.number(curve.interpolation, &curve.values, *width, i),
                        layer.weight,
                    );
                }
                layer.done += 1;
            }
            let Some(weights) = targets.morph_weights(instance, *slot) else { continue };
            for ((place, sum), &rest) in weights.iter_mut().zip(&self.morph_sums).zip(rest.iter()) {
                set(place, sum.finish(|| rest));
            }
        }
    }
}

impl Targets<'_> {
    /// `change` gets a node's local pose and its rest pose, and says whether it changed the first.
    /// Slots must come in rising order; those below `stale_until` are in a stale subtree already.
    #[inline]
    fn write(
        &mut self,
        instance: &mut PrefabInstance,
        slot: usize,
        stale_until: &mut usize,
        change: impl FnOnce(&mut LocalPose, &LocalPose) -> bool,
    ) {
        let attachment = instance.at(slot).and_then(|node| self.attachments.get_mut(node));
        // A node in a socket has its pose from that.
        let Some(attachment) = attachment.filter(|it| !it.is_from_socket()) else { return };
        let tree = instance.record.tree();
        let (changed, end) =
            (change(attachment.local_unposted(), &tree.locals[slot]), tree.end(slot));
        match instance.state(slot) {
            SlotState::AtRest => instance.set_state(slot, SlotState::Posed),
            SlotState::Posed if changed && slot >= *stale_until => {
                instance.set_state(slot, SlotState::Posed);
                *stale_until = end;
            }
            // A reparented node is computed in every frame.
            _ => {}
        }
    }

    fn morph_weights(&mut self, instance: &PrefabInstance, slot: usize) -> Option<&mut [f32]> {
        Some(self.morphs.get_mut(instance.at(slot)?)?)
    }

    fn return_to_rest(&mut self, instance: &mut PrefabInstance, binding: &Binding) {
        let mut stale_until = 0;
        for node in &binding.nodes {
            self.write(instance, node.slot, &mut stale_until, |local, rest| {
                node.return_to_rest(local, rest)
            });
        }
        for morph in &binding.morphs {
            if let Some(weights) = self.morph_weights(instance, morph.slot) {
                morph.return_to_rest(weights);
            }
        }
    }
}
