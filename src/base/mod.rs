//! The types that every other layer uses: paths, errors, limits, settings and poses.

pub(crate) mod bounds;
pub(crate) mod budget;
pub(crate) mod error;
pub(crate) mod exact_json;
pub(crate) mod format;
pub(crate) mod hash;
pub(crate) mod known_keys;
pub(crate) mod limits;
pub(crate) mod near;
pub(crate) mod path;
pub(crate) mod pose;
pub(crate) mod settings;
pub(crate) mod stable_id;
