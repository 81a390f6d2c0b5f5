//! The entities of requests.

use hecs::{Satisfies, World};

use crate::assets::Assets;
use crate::load::{
    request::{AssetRequest, Priority, SkipQueue},
    scope::Scope,
};
use crate::store::claim::Urgency;

/// Reads the `Priority`, `Scope` and `SkipQueue` of each request entity, and writes their changes to
/// the queue. Writes the handle of each new `AssetRequest`. Runs before loads are started.
pub(super) fn merge_requests(world: &mut World, assets: &Assets) {
    type Requests<'a> =
        (&'a mut AssetRequest, Option<&'a Priority>, Option<&'a Scope>, Satisfies<&'a SkipQueue>);
    for (entry, priority, scope, skips) in world.query_mut::<Requests>() {
        let AssetRequest { request, asset_type, handle, applied } = entry;
        let own = request.urgency;
        let urgency = Urgency {
            skip_queue: own.skip_queue || skips,
            priority: priority.map_or(own.priority, |priority| priority.0),
        };
        let scope = scope.or(request.scope.as_ref());
        let wanted = (!scope.is_some_and(Scope::is_cancelled)).then_some(urgency);
        match handle {
            Some(_) if *applied == wanted => continue,
            Some(handle) => handle.0.change_urgency(|_| wanted),
            None => {
                let mut merged = request.key.clone().into_request();
                merged.urgency = urgency;
                merged.scope = scope.cloned();
                *handle = Some(assets.request(*asset_type, merged));
            }
        }
        *applied = wanted;
    }
}
