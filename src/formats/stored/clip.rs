//! Clips and skins.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::Affine3A;
use serde::{Deserialize, Serialize};

use super::{
    Stored,
    container::{Blob, Kind, Span},
};
use crate::base::{
    error::{Error, Result},
    format::is_default,
};
use crate::import::events::add_events_of_settings;
use crate::load::context::LoadContext;
use crate::scene::{
    ChannelWeight, Clip, ClipEvent, Extras, Interpolation, ModelSettings, Property, Skin,
    ValueProperty, validate::CheckedKeys,
};

/// All the clips of a file. A character has thousands of channels and many equal runs of keys, so
/// channels are rows of a table, and each distinct run is stored once.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClipsJson {
    pub clips: Vec<ClipJson>,
    pub node_names: Vec<Arc<str>>,
    pub curves: Vec<(Property, Interpolation)>,
    /// The distinct lists of [`Channel::weights`](crate::scene::Channel::weights).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weight_lists: Vec<Arc<[ChannelWeight]>>,
    /// [`ChannelRow`]s, clip after clip.
    pub channels: Span,
    /// The number of floats in each run, as `u32`.
    pub runs: Span,
    pub floats: Span,
    /// A [`RunLayout`] for each run. Without it, runs are plain floats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layouts: Option<Span>,
}

/// A run that is stored as the first numbers of all its keys, then the second, and so on.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RunLayout {
    /// The numbers of one key.
    pub width: u16,
    /// Unless this is 0, each number is an `i32` that counts steps of the [`Grid`](crate::geometry::grid::Grid) `step`.
    pub is_on_grid: u8,
    pub step: i8,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ClipJson {
    pub name: String,
    pub duration: f32,
    pub channels: usize,
    /// Pairs of a channel of this clip and its entry in `weight_lists`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<(usize, u32)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub value_channels: Vec<ValueChannelJson>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<ClipEvent>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub looping: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub autoplay: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ValueChannelJson {
    pub target: usize,
    /// An index into `node_names`.
    pub target_name: u32,
    pub property: ValueProperty,
    pub interpolation: Interpolation,
    /// These two are runs.
    pub times: u32,
    pub values: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ChannelRow {
    pub node: u32,
    pub node_name: u32,
    pub curve: u32,
    pub times: u32,
    pub values: u32,
}

impl ClipsJson {
    /// The clip of a file that holds one, validated.
    pub fn read_one(self, blob: &Blob) -> Result<Clip> {
        let clip = self.read(blob)?.pop().ok_or_else(|| Error::malformed("it holds no clip"))?;
        clip.validate_events()?;
        let mut validated = CheckedKeys::default();
        clip.value_channels.iter().try_for_each(|it| it.validate_among(&mut validated))?;
        clip.channels.iter().try_for_each(|it| it.validate_among(&mut validated)).map(|()| clip)
    }
}

impl Stored for Clip {
    const KIND: Kind = Kind { magic: *b"HECSCLIP", name: "stored clip" };
    const EXTENSIONS: &[&str] = &["clip"];
    type Json = ClipsJson;

    async fn read(json: ClipsJson, blob: Blob, context: &LoadContext) -> Result<Self> {
        let mut clips = [Arc::new(json.read_one(&blob)?)];
        add_events_of_settings(&mut clips, &context.unbaked_settings::<ModelSettings>()?.events)?;
        let [clip] = clips;
        Ok(Arc::unwrap_or_clone(clip))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SkinJson {
    pub name: String,
    pub joints: Vec<usize>,
    /// Twelve `f32` a joint, column after column.
    pub inverse_binds: Span,
}

impl SkinJson {
    pub fn read(self, blob: &Blob) -> Result<Skin> {
        let binds = blob.array::<[f32; 12]>(self.inverse_binds)?;
        if binds.len() != self.joints.len() {
            return Err(Error::malformed("a skin needs one inverse bind matrix for each joint"));
        }
        let inverse_binds = binds.iter().map(Affine3A::from_cols_array).collect();
        Ok(Skin { name: self.name, joints: self.joints, inverse_binds })
    }
}

impl Stored for Skin {
    const KIND: Kind = Kind { magic: *b"HECSSKIN", name: "stored skin" };
    const EXTENSIONS: &[&str] = &["skin"];
    type Json = SkinJson;

    async fn read(json: SkinJson, blob: Blob, _: &LoadContext) -> Result<Self> {
        json.read(&blob)
    }
}
