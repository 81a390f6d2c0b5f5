//! Sampling clips, playing them and following graphs, and carrying clips between skeletons. Nothing
//! here knows of entities: `systems/animate` applies it to placements.

pub(crate) mod binding;
pub(crate) mod clip_ref;
pub(crate) mod graph_run;
pub(crate) mod playback;
pub(crate) mod rig;
pub(crate) mod sample;
