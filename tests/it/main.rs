//! The public API, tested as a user would call it. One binary, so that it links once.

mod animation;
mod hierarchy;
mod hierarchy_model;
mod layering;
mod live;
mod placing;
mod streaming;
mod support;
#[cfg(feature = "usd")]
mod usd;
