//! The public API, tested as a user would call it. One binary, so that it links once.

mod animation;
mod gltf;
mod hierarchy;
mod hierarchy_model;
mod layering;
mod live;
mod model_settings;
mod placing;
mod render_tables;
mod streaming;
mod support;
#[cfg(feature = "usd")]
mod usd;
mod uploads;
