//! Playing clips on placements, and the joint matrices that follow from their poses.

pub(crate) mod animator;
pub(crate) mod binding;
pub(crate) mod clip_ref;
pub(crate) mod graph_run;
pub(crate) mod joints;
pub(crate) mod mixer;
pub(crate) mod playback;
mod saving;
