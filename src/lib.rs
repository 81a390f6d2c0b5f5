#![doc = include_str!("../README.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(missing_debug_implementations, unnameable_types)]

mod animation;
mod assets;
mod base;
mod formats;
mod geometry;
pub mod import;
mod load;
mod platform;
#[path = "../prefab/mod.rs"]
mod prefab;
mod save;
pub mod scene;
#[cfg(feature = "ship")]
pub mod ship;
pub mod source;
mod store;
#[path = "../systems/mod.rs"]
pub mod systems;

/// What hangs from what: a model's nodes, nested models, gear in sockets and your own attached
/// entities, as one tree.
///
/// An entity's parent is that of its [`TransformAttachment`], or the node
/// that its [`Socket`] names. Gear on a flat placement, or on one that has not loaded,
/// is a child of the placement itself.
///
/// Answers include what you have changed since the last update. But an entity is listed under its new
/// parent only after the next update if you wrote a field of its `Socket`, exchanged two attachments,
/// or inserted a cloned `Socket`, or an attachment or socket that was made before the last call.
///
/// A call costs in proportion to its answer. The first one in a world starts an index of the attached
/// entities; a world that makes none pays nothing. The index reads all attached entities again, but no
/// nodes or placements, after an update that attached or detached any, and after you have overwritten an
/// attachment or called [`TransformAttachment::set_parent`]. [`hierarchy::attach`] avoids that.
///
/// The functions borrow `TransformAttachment`, `Socket` and [`PrefabInstance`] for reading, and no
/// longer than the call.
///
/// ```
/// # use hecs_assets::*;
/// # let mut world = hecs::World::new();
/// let knight = world.spawn((SGMesh::new("knight.glb"), Transform64::IDENTITY));
/// let sword = world.spawn((SGMesh::new("sword.glb"), Socket::new(knight, "hand.r")));
/// assert_eq!(hierarchy::descendants(&world, knight), [sword]);
///
/// hierarchy::despawn(&mut world, knight);
/// assert!(!world.contains(sword));
/// ```
pub mod hierarchy {
    pub use crate::systems::hierarchy::{
        ancestors, attach, attach_to_socket, children, descendants, despawn, detach, parent,
        placement, root, top_placement,
    };
}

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

/// Where the rows of the [tables](render::Tables) are: their bounds, what a view sees, and what a
/// ray or a region meets.
///
/// The first query starts an index, and each later one first takes in the rows that have changed.
/// A query borrows [`Transform64`], [`TransformAttachment`] and both kinds of instance for reading,
/// and the first borrows all that the [extract](systems::extract()) stage does.
pub mod spatial {
    pub use crate::systems::spatial::{
        MeshRef, bounds,
        cull::{Batch, VisibleRows, cull},
        overlap::{Region, overlapping, overlapping_bounds},
        ray::{Hit, Ray, cast_ray, cast_ray_where},
        view::View,
    };
}

pub use bytemuck;
pub use glam;
pub use hecs;
pub use serde;

pub use animation::{
    clip_ref::ClipRef,
    events::{AnimationEvent, AnimationEventKind},
    ik::Ik,
    layer::{AnimationLayer, ReferencePose},
    playback::Playback,
    player::ClipPlayer,
    ragdoll::Ragdoll,
};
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
    state::{Load, LoadPhase, LoadState},
};
pub use prefab::{
    Prefab,
    components::{
        AnimationClips, Animator, Colliders, Flat, MeshSkin, MorphWeights, Name, Overrides,
        OverridesError, PlacementError, RestoreError, SGMesh, ShadedGeometry, Socket, SocketError,
        TransformAttachment,
    },
    instance::PrefabInstance,
    instance::flat::FlatInstance,
};
pub use scene::character::{IkTarget, JointMask, Pole, RootMotion};
pub use scene::{SceneBundle, instance_data::InstanceData, visibility::Visibility};
pub use source::bytes::Bytes;
pub use store::{
    Asset, AssetId, Handle, UntypedHandle, UntypedId,
    event::{AssetEvent, EventKind, EventReader},
};
pub use systems::changes::{
    colliders::{
        ColliderReader,
        events::{ColliderEvent, ColliderId, WorldCollider},
    },
    placements::{PlacementEvent, PlacementEventKind, PlacementReader},
};

/// Makes the manual's snippets doctests.
#[cfg(all(doctest, feature = "full"))]
mod manual {
    #[doc = include_str!("../docs/animation.md")]
    mod animation {}
    #[doc = include_str!("../docs/build-farm.md")]
    mod build_farm {}
    #[doc = include_str!("../docs/characters.md")]
    mod characters {}
    #[doc = include_str!("../docs/clips.md")]
    mod clips {}
    #[doc = include_str!("../docs/colliders.md")]
    mod colliders {}
    #[doc = include_str!("../docs/coming-from-bevy.md")]
    mod coming_from_bevy {}
    #[doc = include_str!("../docs/environments.md")]
    mod environments {}
    #[doc = include_str!("../docs/export.md")]
    mod export {}
    #[doc = include_str!("../docs/extending.md")]
    mod extending {}
    #[doc = include_str!("../docs/formats.md")]
    mod formats {}
    #[doc = include_str!("../docs/getting-started.md")]
    mod getting_started {}
    #[doc = include_str!("../docs/godot.md")]
    mod godot {}
    #[doc = include_str!("../docs/hot-reload.md")]
    mod hot_reload {}
    #[doc = include_str!("../docs/importers.md")]
    mod importers {}
    #[doc = include_str!("../docs/loading.md")]
    mod loading {}
    #[doc = include_str!("../docs/limits.md")]
    mod limits {}
    #[doc = include_str!("../docs/omissions.md")]
    mod omissions {}
    #[doc = include_str!("../docs/placing.md")]
    mod placing {}
    #[doc = include_str!("../docs/recipes.md")]
    mod recipes {}
    #[doc = include_str!("../docs/rendering.md")]
    mod rendering {}
    #[doc = include_str!("../docs/saved-scenes.md")]
    mod saved_scenes {}
    #[doc = include_str!("../docs/shipping.md")]
    mod shipping {}
    #[doc = include_str!("../docs/sound-and-fonts.md")]
    mod sound_and_fonts {}
    #[doc = include_str!("../docs/sources.md")]
    mod sources {}
    #[doc = include_str!("../docs/spatial.md")]
    mod spatial {}
    #[doc = include_str!("../docs/stages.md")]
    mod stages {}
    #[doc = include_str!("../docs/textures.md")]
    mod textures {}
    #[doc = include_str!("../docs/unity.md")]
    mod unity {}
    #[doc = include_str!("../docs/unreal.md")]
    mod unreal {}
    #[doc = include_str!("../docs/usd.md")]
    mod usd {}
    #[doc = include_str!("../docs/web.md")]
    mod web {}
}
