use std::{
    ops::Range,
    sync::{Arc, Weak},
};

use hecs::{Component, Entity, Or, Satisfies, With, Without, World};

use crate::assets::Assets;
use crate::base::{error::Error, near::not_among};
use crate::prefab::{
    components::ShadedGeometry,
    instance::PrefabInstance,
    journal::Happening,
    link::Link,
    overrides::{Overrides, OverridesError},
    sg_mesh::SGMesh,
};
use crate::scene::{Light, Material};
use crate::store::{AssetId, Handle};

/// On a hidden node that is a placement itself.
#[derive(Clone)]
struct Hidden;

/// What a placement's nodes were last dressed by. It keeps the materials loaded that they name.
struct Dressed {
    overrides: Overrides,
    hidden: bool,
    link: Weak<Link>,
    materials_loaded: usize,
}

/// Reads `Overrides`; writes the `ShadedGeometry` and `Light` of their placements' nodes. Runs
/// after placing.
pub(super) fn apply_overrides(world: &mut World, assets: &Assets) {
    let undressed: Vec<_> =
        world.query_mut::<Without<With<Entity, &Dressed>, &PrefabInstance>>().into_iter().collect();
    for entity in undressed {
        let _ = world.remove_one::<Dressed>(entity);
        let _ = world.remove_one::<OverridesError>(entity);
    }
    // Each round reaches one level further into nested models.
    loop {
        let due = outdated(world, assets);
        if due.is_empty() {
            return;
        }
        for (entity, link, dressed) in due {
            let error = dress(world, assets, &link, &dressed);
            error.iter().for_each(|error| log::error!("overrides of {entity:?}: {error}"));
            set(world, entity, error.map(OverridesError));
            let plain = !dressed.hidden && !world.satisfies::<&Overrides>(entity);
            set(world, entity, (!plain).then_some(dressed));
        }
    }
}

fn outdated(world: &mut World, assets: &Assets) -> Vec<(Entity, Arc<Link>, Dressed)> {
    type Placement<'a> = (
        Entity,
        &'a PrefabInstance,
        Option<&'a Overrides>,
        Satisfies<&'a Hidden>,
        Option<&'a Dressed>,
    );
    type Concerned<'a> = Or<Or<&'a Overrides, &'a Hidden>, &'a Dressed>;
    let placements = world.query_mut::<With<Placement, Concerned>>().into_iter();
    let due = placements.filter_map(|(entity, instance, overrides, hidden, dressed)| {
        let none = Overrides::new();
        let (link, overrides) = (&instance.link, overrides.unwrap_or(&none));
        let materials = overrides.materials.iter().chain(&overrides.node_materials);
        let materials_loaded =
            materials.filter(|(_, material)| assets.get(material).is_some()).count();
        let current = dressed.is_some_and(|dressed| {
            let seen = (dressed.link.as_ptr(), dressed.hidden, dressed.materials_loaded);
            seen == (Arc::as_ptr(link), hidden, materials_loaded) && dressed.overrides == *overrides
        });
        (!current).then(|| {
            (
                entity,
                link.clone(),
                Dressed {
                    overrides: overrides.clone(),
                    hidden,
                    link: Arc::downgrade(link),
                    materials_loaded,
                },
            )
        })
    });
    due.collect()
}

/// Returns the first name that the model lacks.
fn dress(world: &mut World, assets: &Assets, link: &Link, dressed: &Dressed) -> Option<Error> {
    let (overrides, compiled) = (&dressed.overrides, &*link.prefab.0);
    let (model, tree) = (&compiled.model, &compiled.tree);
    let mut errors = Vec::new();
    let name_of =
        |material: &Handle<Material>| assets.get(material).map_or("", |material| &material.name);

    let variant = overrides.variant.as_ref().and_then(|wanted| {
        let found = model.variants.iter().position(|variant| variant == wanted);
        errors.extend(
            found
                .is_none()
                .then(|| not_among("variant", wanted, model.variants.iter().map(String::as_str))),
        );
        found
    });
    for (wanted, _) in &overrides.materials {
        let names = model.materials.iter().map(name_of);
        errors.extend(
            (!model.file.has_material(wanted) && !names.clone().any(|name| name == wanted))
                .then(|| not_among("material", wanted, names)),
        );
    }
    let mut subtree = |node: &String| {
        tree.require(node)
            .map_err(|error| errors.push(error))
            .map_or(0..0, |slot| slot..tree.end(slot))
    };
    let loaded = |(_, material): &&(String, Handle<Material>)| assets.get(material).is_some();
    let painted = overrides
        .node_materials
        .iter()
        .filter(loaded)
        .map(|(node, material)| (subtree(node), material.id()));
    let painted: Vec<(Range<usize>, AssetId<Material>)> = painted.collect();
    let mut shown = vec![!dressed.hidden; tree.len()];
    overrides.hidden.iter().for_each(|node| shown[subtree(node)].fill(false));

    link.note(Happening::Redressed);
    for &drawn in &compiled.drawn {
        let (slot, primitive) = (drawn.slot as usize, compiled.primitive(drawn));
        let of_variant = primitive.variants.iter().find(|mapping| Some(mapping.0) == variant);
        let own = of_variant.map_or(&primitive.material, |mapping| &model.materials[mapping.1]);
        let replaced =
            overrides.materials.iter().filter(loaded).rfind(|(name, _)| name == name_of(own));
        let of_node = painted.iter().rfind(|(slots, _)| slots.contains(&slot)).map(|paint| paint.1);
        let material = of_node.unwrap_or(replaced.map_or(own, |(_, material)| material).id());
        let shaded = ShadedGeometry { geometry: primitive.geometry.id(), material };
        set(world, link.entities()[slot], shown[slot].then_some(shaded));
    }
    for (slot, light) in compiled.columns.of::<Light>() {
        // A light that is there may be the user's edit of it.
        if world.satisfies::<&Light>(link.entities()[slot]) != shown[slot] {
            set(world, link.entities()[slot], shown[slot].then_some(*light));
        }
    }
    for (slot, _) in compiled.columns.of::<SGMesh>() {
        set(world, link.entities()[slot], (!shown[slot]).then_some(Hidden));
    }
    errors.into_iter().next()
}

fn set<C: Component>(world: &mut World, entity: Entity, component: Option<C>) {
    match component {
        Some(component) => drop(world.insert_one(entity, component)),
        None => drop(world.remove_one::<C>(entity)),
    }
}
