//! Packing the channels of several images into one texture. Many formats let any channel of any
//! image feed an input. glTF's materials want opacity beside the base colour, and roughness in
//! green beside metalness in blue.

use super::surface::{Channel, Formula, Mapping, channels_read};
use crate::scene::TextureSlot;

/// One channel of an image, as an input to [`TextureSet::combine_channels`](super::TextureSet::combine_channels).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ChannelSource {
    /// The image's index in the set.
    pub texture: usize,
    /// 0 to 3 for red, green, blue and alpha.
    pub channel: usize,
    /// What its values are multiplied by, in 255ths.
    pub scale: u8,
    /// Whether they are then subtracted from 1, as for glossiness that is to be roughness.
    pub inverted: bool,
}

impl ChannelSource {
    /// The channel as it is.
    pub fn new(texture: usize, channel: usize) -> Self {
        Self { texture, channel, scale: u8::MAX, inverted: false }
    }

    /// Its values, or 1 if the image is missing.
    pub(super) fn formula(self) -> Formula {
        let stored =
            Formula::texel(self.texture, Channel::Stored(self.channel), Mapping::default(), 1.0);
        // A scale of 0 would give a constant, which is not baked.
        let scaled = stored * (f32::from(self.scale) / 255.0).max(f32::EPSILON);
        if self.inverted { scaled.inverted() } else { scaled }.or(1.0)
    }
}

/// Where red, green, blue and alpha come from. A channel with no source is 1.
pub(super) type Channels = [Option<ChannelSource>; 4];

/// Whether `channels` take all that `slot` reads, unchanged and in place, from the image `texture`.
pub(super) fn is_packed_already(slot: TextureSlot, channels: &Channels, texture: usize) -> bool {
    let mut read = channels_read(slot);
    if slot == TextureSlot::BaseColor && channels[3].is_none() {
        // A base colour with no source of alpha is opaque, or scales the image's own.
        read.end = 3;
    }
    read.all(|channel| channels[channel] == Some(ChannelSource::new(texture, channel)))
}
