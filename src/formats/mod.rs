//! One module a format: bytes in, a `SceneBundle` or plain data out.

mod gltf;
pub(crate) mod image;
mod plain;
#[cfg(any(
    feature = "fbx",
    feature = "godot",
    feature = "obj",
    feature = "unreal",
    feature = "usd"
))]
mod polygons;
mod refine;
mod shapes;
mod textures;

use crate::load::registry::Registry;

/// Adds the loaders of this build. Between equals, the later one is chosen.
pub(crate) fn register(registry: &mut Registry) {
    registry.add_loader(plain::BytesLoader);
    registry.add_loader(plain::TextLoader);
    registry.add_loader(gltf::GltfLoader);
    registry.add_transformer(refine::Refine);
    registry.add_loader(image::ImageLoader);
}
