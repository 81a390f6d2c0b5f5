//! From a request to a value: the table of assets, its queue, and the loaders that workers run.

pub(crate) mod context;
pub(crate) mod dependencies;
mod files;
pub(crate) mod folder;
mod hollow;
mod identity;
pub(crate) mod impostor;
mod job;
mod labels;
pub(crate) mod loader;
mod outage;
mod parts;
pub(crate) mod pipeline;
mod queue;
pub(crate) mod record;
pub(crate) mod registry;
mod release;
mod remount;
pub(crate) mod request;
pub(crate) mod requester;
pub(crate) mod scope;
pub(crate) mod settle;
mod stale;
pub(crate) mod table;
mod terms;
pub(crate) mod ticket;
pub(crate) mod workers;
