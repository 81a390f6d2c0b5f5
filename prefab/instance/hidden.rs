//! Hiding an entity without losing what it draws.

use hecs::{Entity, World};

use crate::prefab::components::ShadedGeometry;
use crate::scene::Light;

/// On an entity that must not be drawn, with the components that were taken from it for that. If
/// the entity is a placement, all its nodes are hidden too.
#[derive(Default)]
pub(crate) struct Hidden {
    pub shaded: Option<ShadedGeometry>,
    pub light: Option<Light>,
    /// The bits of its [`Reason`]s.
    reasons: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Reason {
    /// Its placement's `Overrides` name it, or its placement is hidden.
    Placement = 1,
    /// What it hangs from is not placed yet, or saved changes to its nodes are still to come.
    Waiting = 2,
}

/// Adds or takes away one reason to hide an entity. It is shown again when it has none left.
pub(crate) fn set_hidden(world: &mut World, entity: Entity, reason: Reason, hide: bool) {
    let Ok(hidden) = world.query_one_mut::<Option<&mut Hidden>>(entity) else { return };
    match (hidden, hide) {
        (None, false) => {}
        (None, true) => {
            let _ = world.insert_one(entity, Hidden { reasons: reason as u8, ..Hidden::default() });
            take_drawing_components(world, entity);
        }
        (Some(hidden), true) => hidden.reasons |= reason as u8,
        (Some(hidden), false) => {
            hidden.reasons &= !(reason as u8);
            if hidden.reasons == 0 {
                show(world, entity);
            }
        }
    }
}

/// Moves a hidden entity's `ShadedGeometry` and `Light` into its [`Hidden`].
pub(crate) fn take_drawing_components(world: &mut World, entity: Entity) {
    let shaded = world.remove_one::<ShadedGeometry>(entity).ok();
    let light = world.remove_one::<Light>(entity).ok();
    if let Ok(hidden) = world.query_one_mut::<&mut Hidden>(entity) {
        hidden.shaded = shaded.or(hidden.shaded);
        hidden.light = light.or(hidden.light);
    }
}

fn show(world: &mut World, entity: Entity) {
    let Ok(hidden) = world.remove_one::<Hidden>(entity) else { return };
    // What the game has given it since the last update is newer.
    if let Some(shaded) = hidden.shaded.filter(|_| !world.satisfies::<&ShadedGeometry>(entity)) {
        let _ = world.insert_one(entity, shaded);
    }
    if let Some(light) = hidden.light.filter(|_| !world.satisfies::<&Light>(entity)) {
        let _ = world.insert_one(entity, light);
    }
}
