//! Sampling clips, playing them and following graphs, and carrying clips between skeletons. Nothing
//! here knows of entities: `systems/animate` applies it to placements.
//!
//! A clip is bound to a model once ([`binding`], [`tracks`]). In each frame its samples are blended
//! ([`blend`]) into a buffer of local poses ([`pose`]), which gives the [`matrices`].

pub(crate) mod binding;
pub(crate) mod blend;
pub(crate) mod clip_ref;
pub(crate) mod graph_run;
pub(crate) mod matrices;
pub(crate) mod matrices_f64;
pub(crate) mod playback;
pub(crate) mod pose;
pub(crate) mod rig;
pub(crate) mod sample;
pub(crate) mod tracks;
