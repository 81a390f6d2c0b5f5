//! The ids by which scenes and prefabs refer to the parts of a model.

use std::rc::Rc;

use xxhash_rust::xxh64::xxh64;

use super::{
    object::{CLASSES, Component, Object},
    template::Template,
    yaml::Yaml,
};
use crate::base::hash::{FastMap, FastSet};
use crate::formats::fbx::HELPER_NAMES;

/// Whether a node is the parser's own, of which Unity knows nothing.
pub(super) fn is_helper(name: &str) -> bool {
    HELPER_NAMES.contains(&name)
}

/// An id that the `.meta` file lists, as editors before 2019 made them.
pub(super) struct IdRow<'a> {
    pub class: u32,
    id: i64,
    pub name: &'a str,
}

pub(super) fn id_table(settings: &Yaml) -> Vec<IdRow<'_>> {
    let old = settings["fileIDToRecycleName"].members().iter().filter_map(|(id, name)| {
        let id: i64 = id.parse().ok()?;
        Some(IdRow { class: (id / 100_000).try_into().ok()?, id, name: name.text() })
    });
    let new = settings["internalIDToNameTable"].items().iter().filter_map(|row| {
        let (class, id) = row["first"].members().first()?;
        Some(IdRow { class: class.parse().ok()?, id: id.integer()?, name: row["second"].text() })
    });
    old.chain(new).collect()
}

pub(super) fn hashed_id(class: &str, name: &str, repeat: usize) -> i64 {
    xxh64(format!("Type:{class}->{name}{repeat}").as_bytes(), 0) as i64
}

/// The listed ids with their classes, each with the index of its name. Where a name repeats, rows
/// and names pair up in order.
fn listed<'a>(
    table: &'a [IdRow],
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (&'a IdRow<'a>, usize)> {
    let mut indices_by_name = FastMap::<_, Vec<_>>::default();
    let mut repeats = FastMap::default();
    for (index, name) in names.enumerate() {
        indices_by_name.entry(name).or_default().push(index);
    }
    table.iter().filter_map(move |row| {
        let repeat = repeats.entry((row.class, row.name)).and_modify(|it| *it += 1).or_insert(0);
        let indices_by_name = indices_by_name.get(row.name)?;
        Some((row, *indices_by_name.get(*repeat).or(indices_by_name.last())?))
    })
}

pub(super) fn asset_ids<'a>(
    class_name: &str,
    class: u32,
    names: impl Iterator<Item = &'a str>,
    table: &'a [IdRow],
) -> FastMap<i64, usize> {
    let (names, mut ids): (Vec<_>, _) = (names.collect(), FastMap::default());
    let mut repeats = FastMap::default();
    // Without a table, old ids can only be taken to count in the file's order.
    let has_rows = table.iter().any(|row| row.class == class);
    for (index, name) in names.iter().enumerate() {
        let repeat = repeats.entry(name).and_modify(|it| *it += 1).or_insert(0);
        ids.insert(hashed_id(class_name, name, *repeat), index);
        if !has_rows {
            ids.insert(i64::from(class) * 100_000 + 2 * index as i64, index);
        }
    }
    let rows = listed(table, names.into_iter()).filter(|(row, _)| row.class == class);
    ids.extend(rows.map(|(row, index)| (row.id, index)));
    ids
}

/// Makes a template of `objects`, with the ids that Unity gives them. Parents must come first.
pub(super) fn with_ids(objects: Vec<Object>, table: &[IdRow]) -> Template {
    // Keeps the memory linear in a chain of any depth.
    const MAX_PATH_LENGTH: usize = 4096;
    let mut ids = FastMap::default();
    let mut paths = Vec::<Rc<str>>::new();
    let mut taken = FastSet::default();
    let mut repeats = FastMap::default();
    // Each object's index, or that of the helper node that draws for it.
    let mut renderer_objects: Vec<_> = (0..objects.len()).collect();
    for (index, Object { name, parent, renderer, .. }) in objects.iter().enumerate() {
        let path = match parent.and_then(|parent| Some((parent, paths.get(parent)?))) {
            None => "//RootNode/root".into(),
            Some((parent, path)) if is_helper(name) || path.len() > MAX_PATH_LENGTH => {
                renderer_objects[parent] =
                    renderer.as_ref().map_or(renderer_objects[parent], |_| index);
                path.clone()
            }
            // Siblings of one name get numbers.
            Some((parent, path)) => {
                match repeats.entry((parent, name)).and_modify(|it| *it += 1).or_insert(0) {
                    0 => format!("{path}/{name}").into(),
                    repeat => format!("{path}/{name} {repeat}").into(),
                }
            }
        };
        paths.push(path);
    }
    let target = |index: usize, part| match part {
        Component::Filter | Component::Renderer | Component::Collider(_) => {
            (renderer_objects[index], part)
        }
        _ => (index, part),
    };
    // The class name of each part that an object has.
    let parts_of = |index: usize| {
        let (objects, target) = (&objects, &target);
        let parts = CLASSES.into_iter().map(|(_, class, part)| (class, part));
        let others = objects[index].others.iter().enumerate();
        let parts = parts.chain(others.map(|(at, it)| (&*it.class_name, Component::Other(at))));
        parts.filter(move |&(class, part)| {
            let object = &objects[target(index, part).0];
            match part {
                Component::Object | Component::Transform => class != "RectTransform",
                Component::Filter | Component::Renderer => object.renderer.is_some(),
                Component::Light => object.light.is_some(),
                Component::Camera => object.camera.is_some(),
                Component::LodGroup => object.lod_group.is_some(),
                Component::Collider(_) => class == "MeshCollider" && !object.colliders.is_empty(),
                Component::Other(_) => true,
            }
        })
    };
    for (index, path) in paths.iter().enumerate().filter(|(_, path)| taken.insert(*path)) {
        for (class, part) in parts_of(index) {
            let name = if part == Component::Object {
                path.to_string()
            } else {
                format!("{path}/{class}")
            };
            ids.insert(hashed_id(class, &name, 0), target(index, part));
        }
    }
    let names = ["//RootNode"].into_iter().chain(objects[1..].iter().map(|object| &*object.name));
    // Editors of around 2019 hashed an object's name, not its path.
    let mut name_repeats = FastMap::default();
    for (index, name) in names.clone().enumerate() {
        let repeat = *name_repeats.entry(name).and_modify(|it| *it += 1).or_insert(0);
        for (class, part) in parts_of(index) {
            ids.entry(hashed_id(class, name, repeat)).or_insert(target(index, part));
        }
    }
    for (row, index) in listed(table, names) {
        let other = objects[index].others.iter().position(|it| it.class == row.class);
        let part = Component::of_class(row.class).or(other.map(Component::Other));
        ids.extend(part.map(|part| (row.id, target(index, part))));
    }
    Template { objects, ids, is_model: true }
}
