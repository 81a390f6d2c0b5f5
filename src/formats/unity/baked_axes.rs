//! A model's setting "Bake Axis Conversion".
//!
//! Without it the editor turns the topmost nodes upright, and negates X. With it, it changes the axes
//! of every node and mesh, and negates Z instead, so that the model also turns half round.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3, Vec4};

use super::HALF_TURN;
use crate::base::{hash::FastMap, pose::LocalPose};
use crate::geometry::polygons::Space;
use crate::scene::{Channel, Property, SceneBundle};

/// What changes for each node: its new pose is `before * old * after`.
pub(super) struct BakedAxes(Vec<Turns>);

#[derive(Clone, Copy)]
struct Turns {
    before: DQuat,
    after: DQuat,
}

/// `turn` as a matrix, with no rounding errors. It must take each axis onto another.
fn exact(turn: DQuat) -> DMat3 {
    DMat3::from_cols_array(&DMat3::from_quat(turn).to_cols_array().map(f64::round))
}

impl Turns {
    fn translation(self, old: DVec3) -> DVec3 {
        exact(self.before) * old
    }

    fn rotation(self, old: DQuat) -> DQuat {
        self.before * old * self.after
    }

    fn scale(self, old: DVec3) -> DVec3 {
        exact(self.after.inverse()).abs() * old
    }
}

impl BakedAxes {
    /// Changes the nodes, meshes and skins of `model`, whose topmost nodes were turned by `upright`.
    pub fn apply(model: &mut SceneBundle, upright: DQuat) -> Self {
        let change = HALF_TURN * upright;
        // Cameras and lights keep their axes, since they look along one.
        let after = |node: usize| {
            let node = &model.nodes[node];
            let looks = node.mesh.is_none() && (node.camera.is_some() || node.light.is_some());
            if looks { DQuat::IDENTITY } else { change.inverse() }
        };
        let turns = model.nodes.iter().enumerate().map(|(index, node)| Turns {
            before: node.parent.map_or(HALF_TURN, |parent| after(parent).inverse()),
            after: after(index),
        });
        let turns: Vec<_> = turns.collect();
        for (node, turns) in model.nodes.iter_mut().zip(&turns) {
            let LocalPose { translation, rotation, scale, .. } = node.local;
            node.local = LocalPose::from_trs(
                turns.translation(translation),
                turns.rotation(rotation),
                turns.scale(scale),
            );
        }
        let axes = exact(change);
        let space = Space::new(axes.x_axis, axes.y_axis, axes.z_axis);
        // Each old geometry is kept, so that its address stays its own.
        let mut changed = FastMap::default();
        for primitive in model.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            let old = &primitive.geometry;
            let (_, new) = changed.entry(Arc::as_ptr(old).addr()).or_insert_with(|| {
                let mut new = (**old).clone();
                space.geometry(&mut new);
                (old.clone(), Arc::new(new))
            });
            primitive.geometry = new.clone();
        }
        let affine = |turn: DQuat| DAffine3::from_mat3(exact(turn.inverse())).as_affine3a();
        for skin in model.skins.iter_mut().map(Arc::make_mut) {
            for (&joint, bind) in skin.joints.iter().zip(&mut skin.inverse_binds) {
                *bind = affine(turns[joint].after) * *bind * affine(change);
            }
        }
        Self(turns)
    }

    /// Changes a channel of one of the model's takes, which has no tangents.
    pub fn apply_to(&self, channel: &mut Channel) {
        let turns = self.0[channel.node];
        let vectors = |change: fn(Turns, DVec3) -> DVec3| {
            let keys = channel.values.chunks_exact(3).map(|key| Vec3::from_slice(key).as_dvec3());
            keys.flat_map(|key| change(turns, key).as_vec3().to_array()).collect()
        };
        channel.values = match channel.property {
            Property::Translation => vectors(Turns::translation),
            Property::Scale => vectors(Turns::scale),
            Property::Rotation => {
                let keys =
                    channel.values.chunks_exact(4).map(|key| Vec4::from_slice(key).as_dvec4());
                keys.flat_map(|key| turns.rotation(DQuat::from_vec4(key)).as_quat().to_array())
                    .collect()
            }
            _ => return,
        };
    }
}
