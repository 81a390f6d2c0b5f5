//! One module a format: bytes in, a `SceneBundle` or plain data out.

mod animation_graph;
pub(crate) mod data;
#[cfg(any(feature = "fbx", feature = "obj"))]
mod fbx;
#[cfg(feature = "font")]
pub(crate) mod font;
mod gltf;
#[cfg(feature = "godot")]
mod godot;
mod growth;
pub(crate) mod image;
mod numbers;
#[cfg(any(feature = "godot", feature = "unity", feature = "usd"))]
mod omissions;
mod plain;
#[cfg(any(
    feature = "fbx",
    feature = "godot",
    feature = "obj",
    feature = "unreal",
    feature = "usd"
))]
mod polygons;
#[cfg(any(feature = "godot", feature = "unreal", feature = "usd"))]
mod reader;
mod refine;
#[cfg(any(feature = "fbx", feature = "godot", feature = "obj", feature = "usd"))]
mod repack;
pub(crate) mod saved;
mod shapes;
#[cfg(feature = "sound")]
pub(crate) mod sound;
pub(crate) mod stored;
#[cfg(feature = "svg")]
pub(crate) mod svg;
mod textures;
#[cfg(feature = "unity")]
mod unity;
#[cfg(feature = "unreal")]
mod unreal;
#[cfg(feature = "usd")]
pub(crate) mod usd;

use glam::{DQuat, DVec4};

use crate::load::registry::Registry;

/// Files round their quaternions, and some write zeros for no rotation.
fn unit_rotation(xyzw: [f64; 4]) -> DQuat {
    DVec4::from(xyzw).try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
}

/// Adds the loaders of this build. Between equals, the later one is chosen.
pub(crate) fn register(registry: &mut Registry) {
    stored::register(registry);
    saved::register(registry);
    registry.add_loader(plain::BytesLoader);
    registry.add_loader(plain::TextLoader);
    registry.add_loader(animation_graph::GraphLoader);
    #[cfg(feature = "fbx")]
    registry.add_loader(fbx::FbxLoader);
    #[cfg(feature = "obj")]
    registry.add_loader(fbx::obj::ObjLoader);
    #[cfg(feature = "unity")]
    unity::register(registry);
    registry.add_loader(gltf::GltfLoader);
    registry.add_built_in_transformer(refine::Refine);
    registry.add_loader(data::json_loader());
    registry.add_loader(data::ron_loader());
    registry.add_loader(image::ImageLoader);
    #[cfg(feature = "usd")]
    registry.add_loader(usd::UsdLoader);
    #[cfg(feature = "godot")]
    godot::register(registry);
    #[cfg(feature = "svg")]
    registry.add_loader(svg::SvgLoader);
    #[cfg(feature = "sound")]
    registry.add_loader(sound::SoundLoader);
    #[cfg(feature = "sound")]
    registry.add_loader(sound::PcmLoader);
    #[cfg(feature = "font")]
    registry.add_loader(font::FontLoader);
    #[cfg(feature = "unreal")]
    registry.add_loader(unreal::UnrealTextureLoader);
    #[cfg(feature = "unreal")]
    registry.add_loader(unreal::UnrealLoader);
}
