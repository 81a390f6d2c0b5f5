//! The tree that Godot makes of a model. Scenes change its nodes by path and its bones by number,
//! so the names, the added nodes and the order must be Godot's.

use super::{
    document::{Fields, Properties},
    model::{Model, ModelNode, options},
    tree::{Item, Tree},
};
use crate::base::{
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::import::name_hints::godot_suffix;
use crate::scene::{Node, SceneBundle};

/// The longest node path that import options are looked up by. The bound keeps the memory linear in
/// a deep chain.
const MAX_PATH_LENGTH: usize = 1024;

/// The name suffixes that are import hints to Godot, each with whether the node's mesh is still
/// drawn.
const HINTS: [(&str, bool); 10] = [
    ("colonly", false),
    ("convcolonly", false),
    ("navmesh", false),
    ("occonly", false),
    ("noimp", false),
    ("col", true),
    ("convcol", true),
    ("occ", true),
    ("rigid", true),
    ("wheel", true),
];

/// Godot's name for each node: without the marks that paths use, and numbered from 2 if taken.
fn unique_names(bundle: &SceneBundle, is_bone: &[bool], reserved: &str) -> Vec<String> {
    let mut taken = FastSet::from_iter([reserved.to_owned()]);
    let mut numbers = FastMap::<String, usize>::default();
    let name = |(node, &is_bone): (&Node, &bool)| {
        let plain = match (&*node.name, node.mesh, node.camera) {
            (name, ..) if is_bone => return name.replace([':', '/'], "_"),
            ("", Some(_), _) => "Mesh".into(),
            ("", _, Some(_)) => "Camera3D".into(),
            ("", ..) => "Node".into(),
            (name, ..) => name.replace(['.', ':', '@', '/', '"', '%'], "_"),
        };
        let number = numbers.entry(plain.clone()).or_insert(1);
        let mut name = plain.clone();
        while !taken.insert(name.clone()) {
            *number += 1;
            name = format!("{plain}{number}");
        }
        name
    };
    bundle.nodes.iter().zip(is_bone).map(name).collect()
}

/// The name without its hint, and that hint.
fn split_hint(name: &str) -> (String, Option<(&'static str, bool)>) {
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == ' ');
    let hinted = bare.rsplit_once(['-', '_']).and_then(|(stem, last)| {
        Some((stem, *HINTS.iter().find(|(hint, _)| last.eq_ignore_ascii_case(hint))?))
    });
    match hinted {
        Some((stem, hint)) => (format!("{stem}{}", &name[bare.len()..]), Some(hint)),
        None => (name.to_owned(), None),
    }
}

/// The joints, and the nodes between two of them.
fn bones(bundle: &SceneBundle, order: &[usize]) -> Vec<bool> {
    let mut is_joint = vec![false; bundle.nodes.len()];
    for &joint in bundle.skins.iter().flat_map(|skin| &skin.joints) {
        is_joint[joint] = true;
    }
    let mut below = is_joint.clone();
    let mut above = is_joint;
    let links = order.iter().filter_map(|&node| Some((node, bundle.nodes[node].parent?)));
    for (node, parent) in links.clone() {
        below[node] |= below[parent];
    }
    for (node, parent) in links.rev() {
        above[parent] |= above[node];
    }
    below.into_iter().zip(above).map(|(below, above)| below && above).collect()
}

/// The placed nodes, depth first, siblings by their index.
fn depth_first(bundle: &SceneBundle) -> Vec<usize> {
    let scene = bundle.scenes.get(bundle.default_scene);
    let roots: Option<FastSet<_>> = scene.map(|scene| scene.roots.iter().copied().collect());
    let nodes = bundle.nodes.iter().map(|node| node.parent).enumerate();
    let placed = nodes.filter(|(index, parent)| {
        parent.is_some() || roots.as_ref().is_none_or(|roots| roots.contains(index))
    });
    crate::scene::depth_first(bundle.nodes.len(), placed)
}

/// Adds the model's nodes below the root of `tree`.
pub(super) fn add_model_nodes(model: &mut Model, tree: &mut Tree, settings: &Properties) {
    let bundle = model.bundle.clone();
    let order = depth_first(&bundle);
    let is_bone = bones(&bundle, &order);
    // In the first naming scheme, the scene's own name is taken before any node's.
    let is_first_scheme = !settings.is_empty() && settings.int("gltf/naming_version", 0) == 0;
    let scene = bundle.scenes.get(bundle.default_scene).map(|scene| &*scene.name);
    let scene = scene.filter(|name| !name.is_empty() && !name.starts_with("Scene"));
    let reserved = if is_first_scheme { scene.unwrap_or(&tree.items[0].name) } else { "" };
    let names = unique_names(&bundle, &is_bone, reserved);
    let takes_hints = settings.flag("nodes/use_node_type_suffixes", true);
    let parents: FastSet<_> = bundle.nodes.iter().filter_map(|node| node.parent).collect();
    // A skinned mesh moves below its skeleton, which must be there by then.
    let moves = |node: &usize| {
        bundle.nodes[*node].skin.is_some() && !parents.contains(node) && !is_bone[*node]
    };
    let (moved, staying): (Vec<_>, Vec<_>) = order.into_iter().partition(moves);
    let mut skeleton_of = FastMap::default();
    let mut paths = vec![String::new()];
    let has_options =
        settings.field("_subresources").is_some_and(|all| all.field("nodes").is_some());
    let below = |path: &str, name: &str| {
        if has_options {
            format!("{:.MAX_PATH_LENGTH$}", format!("{path}{name}/"))
        } else {
            String::new()
        }
    };
    for index in staying.into_iter().chain(moved) {
        let node = &bundle.nodes[index];
        let Some(mut parent) = node.parent.map_or(Some(0), |parent| model.items[parent]) else {
            continue;
        };
        let mut local = node.local;
        let first_joint =
            node.skin.and_then(|skin| model.items[*bundle.skins[skin].joints.first()?]);
        if let Some(&skeleton) =
            first_joint.filter(|_| moves(&index)).and_then(|it| skeleton_of.get(&it))
        {
            parent = skeleton;
            local = LocalPose::IDENTITY;
        }
        let (name, hint) = if takes_hints && !is_bone[index] {
            split_hint(&names[index])
        } else {
            (names[index].clone(), None)
        };
        let skeleton = is_bone[index].then(|| {
            let known =
                skeleton_of.get(&parent).copied().or_else(|| tree.find(parent, "Skeleton3D"));
            known.unwrap_or_else(|| {
                paths.push(below(&paths[parent], "Skeleton3D"));
                tree.add(Item::new(
                    "Skeleton3D".into(),
                    "Skeleton3D",
                    Some(parent),
                    LocalPose::IDENTITY,
                ))
            })
        });
        let path = below(&paths[skeleton.unwrap_or(parent)], &names[index]);
        let own_options =
            options(settings, "nodes", &format!("PATH:{}", path.trim_end_matches('/')));
        if own_options.flag("import/skip_import", false)
            || hint.is_some_and(|hint| hint.0 == "noimp")
        {
            continue;
        }
        let parent = skeleton.filter(|_| !skeleton_of.contains_key(&parent)).unwrap_or(parent);
        let item = tree.add(Item::new(name.into(), "Node3D", Some(parent), local));
        paths.push(path);
        if let Some(skeleton) = skeleton {
            // A bone's children are addressed through an attachment of the bone's name.
            tree.children.insert((skeleton, names[index].replace('.', "_").into()), item);
            model.bones.entry(skeleton).or_default().push(item);
            skeleton_of.insert(item, skeleton);
        }
        model.items[index] = Some(item);
        let of_mesh = || split_hint(&bundle.meshes[node.mesh.filter(|_| takes_hints)?].name).1;
        // The model's own importer has read such a name already, without these settings.
        let is_redone = godot_suffix(&node.name).is_some();
        let imported = ModelNode {
            index,
            hint: hint.or_else(|| of_mesh().filter(|hint| hint.0.ends_with("col"))).map(|it| it.0),
            has_mesh: hint.is_none_or(|hint| hint.1),
            hidden: node.hidden && godot_suffix(&node.name).is_none_or(|(_, drawn)| drawn),
            options: own_options.clone(),
            colliders: if is_redone { Vec::new() } else { node.colliders.clone() },
        };
        model.nodes.insert(item, imported);
    }
}
