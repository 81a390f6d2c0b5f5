//! Plain data that models are made of, in glTF's conventions: right-handed, Y up, metres,
//! counter-clockwise front faces, texture origin at the top left.

mod bundle;
mod camera;
pub(crate) mod character;
mod clip;
mod clip_event;
mod collider;
mod collider_rule;
mod detail_level;
mod draw_flags;
pub(crate) mod environment;
pub(crate) mod extent;
mod extras;
mod geometry;
pub(crate) mod graph;
pub(crate) mod instance_data;
mod layers;
mod light;
mod lod;
mod material;
mod meshlets;
mod model_settings;
mod morph_names;
mod omission;
mod quantized;
pub(crate) mod saved;
mod skin;
mod summary;
pub(crate) mod texels;
mod texture;
mod texture_format;
pub(crate) mod validate;
mod value_channel;
pub(crate) mod value_fields;
pub(crate) mod visibility;

pub use crate::animation::rig::bone_map::BoneMap;
#[cfg(any(feature = "godot", feature = "unity", feature = "unreal"))]
pub(crate) use bundle::depth_first;
pub use bundle::{Mesh, Node, Primitive, Scene, SceneBundle, SceneTexture};
pub use camera::{Camera, Projection, ViewSide};
pub use clip::{Channel, ChannelWeight, Clip, Interpolation, Property};
pub(crate) use clip_event::AuthoredEvent;
pub use clip_event::ClipEvent;
pub use collider::{Collider, ColliderShape, HeightField, TriangleMesh};
pub use collider_rule::{ColliderFit, ColliderRule};
pub use detail_level::{DetailLevel, DetailRange};
pub use draw_flags::DrawFlags;
pub use environment::{Environment, EnvironmentSettings};
pub use extras::Extras;
pub use geometry::{Attribute, Geometry, MorphTarget, Semantic, Topology, Values};
pub use graph::AnimationGraph;
pub use layers::{
    Anisotropy, Clearcoat, DiffuseTransmission, Iridescence, Sheen, Specular, Volume,
};
pub use light::{Light, LightKind};
pub use lod::{Lod, LodSettings};
pub use material::{
    AlphaMode, Filter, Material, Sampler, TextureBinding, TextureSlot, UvTransform, Wrap,
};
pub use meshlets::{Meshlet, MeshletSettings, Meshlets};
pub use model_settings::ModelSettings;
pub use omission::{Omission, OmissionKind};
pub use quantized::{CodeRange, Quantized, decode_octahedral, encode_octahedral};
pub use saved::SavedScene;
pub use skin::Skin;
pub(crate) use skin::{InfluenceSet, influences_on};
pub(crate) use summary::Summary;
pub(crate) use texture::SRGB_TO_LINEAR;
pub use texture::{ColorSpace, Texture, TextureRole, TextureSettings};
pub(crate) use texture::{linear_to_srgb, srgb_to_linear};
pub use texture_format::TextureFormat;
pub use value_channel::{ValueChannel, ValueProperty};
