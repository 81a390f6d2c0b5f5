//! The public API, tested as a user would call it. One binary, so that it links once.

mod animation;
mod asking;
mod bursts;
mod children;
mod colliders;
mod environment;
#[cfg(feature = "ship")]
mod export;
mod extending;
#[cfg(all(feature = "godot", feature = "obj", feature = "unity", feature = "usd"))]
mod external_images;
mod flat;
mod font;
mod gltf;
#[cfg(feature = "godot")]
mod godot;
mod hierarchy;
mod hierarchy_model;
mod http;
mod image_formats;
mod images;
mod import_kit;
#[cfg(all(feature = "fbx", feature = "obj"))]
mod imported;
mod ktx;
mod labels;
mod layering;
mod limits;
mod live;
mod load_entities;
mod loading_models;
#[cfg(all(feature = "godot", feature = "unity", feature = "unreal", feature = "usd"))]
mod looks;
mod manual;
mod mistyped;
mod model_settings;
mod mounting;
mod names;
mod node_data;
#[cfg(any(feature = "godot", feature = "usd"))]
mod omissions;
mod outages;
mod placement_events;
mod placing;
mod platform_seam;
mod preloading;
mod queue;
mod random_requests;
mod reloading;
mod render_tables;
mod saving;
#[cfg(feature = "ship")]
mod shipping;
mod sound;
mod sources;
mod spatial;
mod store;
mod streaming;
mod support;
mod svg;
mod texts;
mod unreal;
mod unseen_writes;
mod uploads;
#[cfg(feature = "usd")]
mod usd;
mod visibility;
mod watching;
mod welding;
