//! Values of which only the changed fields are kept, so that the others follow the model's file.

use glam::{DQuat, DVec3};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::pose::LocalPose;
use crate::scene::{Camera, Light, LightKind, Projection, ViewSide};

/// A value whose difference from another can be taken, and laid over a third.
pub(crate) trait Patched: Clone + PartialEq {
    type Patch: Clone;

    /// What differs from `base`; with no base, all of it.
    fn patch_since(&self, base: Option<&Self>) -> Self::Patch;

    /// `None` if the patch lacks a field and there is no base to take it from.
    fn from_patch(patch: &Self::Patch, base: Option<&Self>) -> Option<Self>;
}

/// Implements [`Patched`] for a struct, given a struct with an `Option` of each of its fields.
macro_rules! patched_by_field {
    ($type:ident, $patch:ident: $($field:ident),+) => {
        impl $crate::scene::saved::patch::Patched for $type {
            type Patch = $patch;

            fn patch_since(&self, base: Option<&Self>) -> $patch {
                $patch {$(
                    $field: Some(self.$field).filter(|_| base.is_none_or(|base| base.$field != self.$field))
                ),+}
            }

            fn from_patch(patch: &$patch, base: Option<&Self>) -> Option<Self> {
                Some(Self { $($field: patch.$field.or(base.map(|base| base.$field))?),+ })
            }
        }
    };
}
pub(crate) use patched_by_field;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PosePatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub translation: Option<DVec3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rotation: Option<DQuat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<DVec3>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shear: Option<DVec3>,
}

patched_by_field!(LocalPose, PosePatch: translation, rotation, scale, shear);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LightPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<LightKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    color: Option<[f32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    intensity: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none", with = "nullable")]
    range: Option<Option<f32>>,
}

patched_by_field!(Light, LightPatch: kind, color, intensity, range);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CameraPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    projection: Option<Projection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    near: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none", with = "nullable")]
    far: Option<Option<f32>>,
    #[serde(skip_serializing_if = "Option::is_none", with = "nullable")]
    fixed_side: Option<Option<ViewSide>>,
}

patched_by_field!(Camera, CameraPatch: projection, near, far, fixed_side);

/// A field that is unchanged if it is absent, and `None` if it is `null`.
mod nullable {
    use super::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(
        field: &Option<Option<T>>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        field.as_ref().and_then(Option::as_ref).serialize(to)
    }

    pub fn deserialize<'de, T, D>(from: D) -> Result<Option<Option<T>>, D::Error>
    where
        T: Deserialize<'de>,
        D: Deserializer<'de>,
    {
        Option::deserialize(from).map(Some)
    }
}
