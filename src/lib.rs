#![doc = include_str!("../README.md")]

mod assets;
mod base;
mod formats;
mod load;
#[path = "../prefab/mod.rs"]
mod prefab;
pub mod scene;
#[cfg(feature = "ship")]
pub mod ship;
pub mod source;
mod store;
#[path = "../systems/mod.rs"]
pub mod systems;

/// What a renderer needs: flat tables of what a world draws, and the queue of what to upload.
/// It depends on no graphics API.
pub mod render {
    pub use crate::assets::uploads::{Change, Upload};
    pub use crate::systems::extract::{
        Tables,
        rows::{MatrixRow, MeshRow},
        set_origin,
        table::Table,
        tables, touch,
    };
}

pub use glam;
pub use hecs;

pub use assets::preload::{Awaited, PreloadLevel, PreloadReport, Preloader};
pub use assets::{Assets, builder::AssetsBuilder};
pub use base::{
    bounds::Aabb,
    error::{Error, ErrorKind, Result},
    limits::Limits,
    path::AssetPath,
    pose::{LocalPose, Transform64},
    settings::Settings,
    stable_id::StableId,
};
pub use formats::data::{Json, Ron, SerdeLoader};
#[cfg(feature = "font")]
pub use formats::font::Font;
#[cfg(feature = "sound")]
pub use formats::sound::{Pcm, Sound};
#[cfg(feature = "svg")]
pub use formats::svg::SvgSettings;
#[cfg(feature = "usd")]
pub use formats::usd::UsdSettings;
pub use load::{
    context::LoadContext,
    folder::{Folder, FolderSettings},
    loader::{Loader, Transformer},
    registry::TransformerId,
    request::{AssetRequest, Priority, Request, SkipQueue},
    requester::Requester,
    scope::Scope,
    ticket::{Load, LoadState},
};
pub use prefab::{
    Prefab,
    animation::{animator::Animator, clip_ref::ClipRef, playback::Playback},
    attachment::TransformAttachment,
    components::{AnimationClips, MeshSkin, MorphWeights, ShadedGeometry},
    instance::PrefabInstance,
    name::Name,
    overrides::{Overrides, OverridesError},
    sg_mesh::{PlacementError, SGMesh},
    socket::{Socket, SocketError},
};
pub use scene::SceneBundle;
pub use source::bytes::Bytes;
pub use store::{
    Asset, AssetId, Handle, UntypedHandle, UntypedId,
    event::{AssetEvent, EventKind, EventReader},
};
