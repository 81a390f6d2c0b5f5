//! Sampling clips, playing them and following graphs, and carrying clips between skeletons. Nothing
//! here knows of entities: `systems/animate` applies it to placements.
//!
//! A clip is bound to a model once ([`binding`], [`tracks`]). In each frame its samples are blended
//! ([`blend`]) into a buffer of local poses ([`pose`]), which gives the [`matrices`].
//!
//! A [`player`] holds clips and a [graph](graph_run). An animator that uses more than that has a
//! [`character`]: its [`layer`]s form a [`stack`], and then [`ik`] and a [`ragdoll`] edit the pose.

pub(crate) mod binding;
pub(crate) mod blend;
pub(crate) mod character;
pub(crate) mod clip_ref;
pub(crate) mod events;
pub(crate) mod graph_run;
pub(crate) mod ik;
pub(crate) mod ik_solvers;
pub(crate) mod in_step;
pub(crate) mod joints;
mod key_arcs;
pub(crate) mod layer;
pub(crate) mod layered_writes;
pub(crate) mod matrices;
pub(crate) mod matrices_f64;
pub(crate) mod overlay;
pub(crate) mod parameters;
pub(crate) mod part;
pub(crate) mod playback;
pub(crate) mod player;
pub(crate) mod pose;
#[cfg(feature = "ship")]
mod quantize;
pub(crate) mod ragdoll;
pub(crate) mod rig;
pub(crate) mod root_motion;
pub(crate) mod root_path;
pub(crate) mod rotation_mean;
pub(crate) mod sample;
pub(crate) mod stack;
pub(crate) mod tracks;
pub(crate) mod travel;
pub(crate) mod values;
