//! glTF, FBX and OBJ files as Godot imports them. Scenes change their nodes by path and their bones
//! by number, so the names, the added nodes and the order must be Godot's.

use std::sync::Arc;

use glam::DVec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Importer,
    document::{External, Fields, Properties, Value},
    files::stem,
    mesh::{Part, Shape},
    project::parse_uid,
    text,
    tree::{Item, Origin, Tree},
};
use crate::base::{error::Result, path::AssetPath, pose::LocalPose};
use crate::formats::polygons::Space;
use crate::scene::{Node, Property, SceneBundle};
use crate::store::Asset;

/// Numbers of items count from the model's root.
pub(super) struct Model {
    /// Scaled, if its settings say that the scale is applied.
    pub bundle: Arc<SceneBundle>,
    pub meshes: Vec<Arc<Shape>>,
    /// The item of each node that is placed.
    pub items: Vec<Option<usize>>,
    /// The node of each item but the root and the skeletons, and whether its mesh is drawn.
    pub nodes: FxHashMap<usize, (usize, bool)>,
    /// For the item of each skeleton, those of its bones.
    pub bones: FxHashMap<usize, Vec<usize>>,
}

/// What a name may end in to tell Godot what to make of the node, and whether its mesh stays.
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

impl Importer<'_> {
    /// The options in the `.import` file beside `path`.
    pub async fn import_settings(&mut self, path: &AssetPath) -> Result<Properties> {
        let file = path.with_file(&format!("{}.import", path.file()));
        let Ok(bytes) = self.context.read(&file).await else { return Ok(Properties::default()) };
        let settings = bytes.text().and_then(|text| text::parse_settings(&text));
        Ok(self.tolerate(settings, &file)?.unwrap_or_default())
    }

    pub async fn model_tree(&mut self, path: &AssetPath) -> Result<Tree> {
        let loading = self.context.load_value::<SceneBundle>(path);
        let settings = self.import_settings(path).await?;
        let (mut bundle, mut root) = (loading.await?, LocalPose::IDENTITY);
        let scale = settings.field("nodes/root_scale").and_then(Value::number).unwrap_or(1.0);
        if !settings.flag("nodes/apply_root_scale", true) {
            root.scale = DVec3::splat(scale);
        } else if scale != 1.0 {
            bundle = Arc::new(scaled(&bundle, scale));
        }
        if settings.text("import_script/path").is_some_and(|script| !script.is_empty()) {
            self.left_out.add("import scripts are not run", path);
        }
        let meshes = self.adopt(&bundle, path, &settings).await?;
        let items = vec![None; bundle.nodes.len()];
        let mut model =
            Model { bundle, meshes, items, nodes: Default::default(), bones: Default::default() };
        let mut tree = Tree::default();
        tree.add(Item::new(stem(path).into(), "Node3D", None, root));
        lay_out(&mut model, &mut tree, &settings);
        // If Godot wrote the file, it takes the only top node for the root, and paths skip that.
        if tree.items.iter().filter(|item| item.parent == Some(0)).count() == 1 {
            for (index, item) in tree.items.iter().enumerate().filter(|it| it.1.parent == Some(1)) {
                tree.children.entry((0, item.name.clone())).or_insert(index);
            }
        }
        let model = Arc::new(model);
        for (offset, item) in tree.items.iter_mut().enumerate() {
            item.origin = Some(Origin { model: model.clone(), offset });
        }
        Ok(tree)
    }

    /// Takes over a model's textures, materials and warnings, and returns its meshes.
    pub async fn adopt(
        &mut self,
        bundle: &SceneBundle,
        path: &AssetPath,
        settings: &Properties,
    ) -> Result<Vec<Arc<Shape>>> {
        bundle.validate()?;
        self.spend(bundle.byte_size())?;
        self.bundle
            .warnings
            .extend(bundle.warnings.iter().map(|warning| format!("{path}: {warning}")));
        let textures: Vec<_> =
            bundle.textures.iter().map(|entry| self.textures.adopt(entry)).collect();
        let mut materials = Vec::new();
        for material in &bundle.materials {
            let options = options(settings, "materials", &material.name);
            let mut replacement = None;
            if options.flag("use_external/enabled", false) {
                let given = options.text("use_external/path").unwrap_or_default();
                let fallback =
                    options.text("use_external/fallback_path").filter(|it| !it.is_empty());
                let external =
                    External { path: fallback.unwrap_or(given).into(), uid: parse_uid(given) };
                let target = self.follow_external(path, &external).await?;
                let found = self.expect_resource(target);
                replacement = self.material(found).await?;
            }
            materials.push(replacement.unwrap_or_else(|| {
                self.add_material(material.map_textures(|&texture| textures[texture]), true)
            }));
        }
        let shapes = bundle.meshes.iter().map(|mesh| {
            let parts = mesh.primitives.iter().map(|primitive| {
                Part::new(primitive.geometry.clone(), primitive.material.map(|it| materials[it]))
            });
            Arc::new(Shape {
                name: mesh.name.clone(),
                parts: parts.collect(),
                weights: mesh.weights.clone(),
            })
        });
        Ok(shapes.collect())
    }
}

/// The import options of one of a model's nodes or materials.
fn options<'a>(settings: &'a Properties, group: &str, name: &str) -> &'a Value {
    let options = settings.field("_subresources").and_then(|all| all.field(group)?.field(name));
    options.unwrap_or(&Value::Nil)
}

fn scaled(bundle: &SceneBundle, scale: f64) -> SceneBundle {
    let (mut bundle, space) = (bundle.clone(), Space::Y_UP.with_unit(scale));
    bundle.nodes.iter_mut().for_each(|node| node.local.translation *= scale);
    for primitive in bundle.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        space.geometry(Arc::make_mut(&mut primitive.geometry));
    }
    for skin in &mut bundle.skins {
        Arc::make_mut(skin)
            .inverse_binds
            .iter_mut()
            .for_each(|bind| bind.translation *= scale as f32);
    }
    let channels = bundle.clips.iter_mut().flat_map(|clip| &mut Arc::make_mut(clip).channels);
    for channel in channels.filter(|channel| channel.property == Property::Translation) {
        channel.values = channel.values.iter().map(|value| value * scale as f32).collect();
    }
    bundle
}

/// Godot's name for each node: without the marks that paths use, and numbered from 2 if taken.
fn unique_names(bundle: &SceneBundle, is_bone: &[bool], reserved: &str) -> Vec<String> {
    let mut taken = FxHashSet::from_iter([reserved.to_owned()]);
    let mut numbers = FxHashMap::<String, usize>::default();
    let name = |(node, &is_bone): (&Node, &bool)| {
        let plain = match (&*node.name, node.mesh, node.camera) {
            (name, ..) if is_bone => return name.replace([':', '/'], "_"),
            ("", Some(_), _) => "Mesh".into(),
            ("", _, Some(_)) => "Camera3D".into(),
            ("", ..) => "Node".into(),
            (name, ..) => name.replace(['.', ':', '@', '/', '"', '%'], "_"),
        };
        let (number, mut name) = (numbers.entry(plain.clone()).or_insert(1), plain.clone());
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
    bundle.skins.iter().flat_map(|skin| &skin.joints).for_each(|&joint| is_joint[joint] = true);
    let (mut below, mut above) = (is_joint.clone(), is_joint);
    let links = order.iter().filter_map(|&node| Some((node, bundle.nodes[node].parent?)));
    links.clone().for_each(|(node, parent)| below[node] |= below[parent]);
    links.rev().for_each(|(node, parent)| above[parent] |= above[node]);
    below.into_iter().zip(above).map(|(below, above)| below && above).collect()
}

/// The placed nodes, depth first, siblings by their index.
fn depth_first(bundle: &SceneBundle) -> Vec<usize> {
    let mut children = vec![Vec::new(); bundle.nodes.len()];
    let mut pending = Vec::new();
    for (index, node) in bundle.nodes.iter().enumerate().rev() {
        node.parent.map_or(&mut pending, |parent| &mut children[parent]).push(index);
    }
    if let Some(scene) = bundle.scenes.get(bundle.default_scene) {
        let roots: FxHashSet<_> = scene.roots.iter().collect();
        pending.retain(|root| roots.contains(root));
    }
    let mut order = Vec::new();
    while let Some(node) = pending.pop() {
        order.push(node);
        pending.append(&mut children[node]);
    }
    order
}

/// Adds the model's nodes below the root of `tree`.
fn lay_out(model: &mut Model, tree: &mut Tree, settings: &Properties) {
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
    let parents: FxHashSet<_> = bundle.nodes.iter().filter_map(|node| node.parent).collect();
    // A skinned mesh moves below its skeleton, which must be there by then.
    let moves = |node: &usize| {
        bundle.nodes[*node].skin.is_some() && !parents.contains(node) && !is_bone[*node]
    };
    let (moved, staying): (Vec<_>, Vec<_>) = order.into_iter().partition(moves);
    let (mut skeleton_of, mut paths) = (FxHashMap::default(), vec![String::new()]);
    let has_options =
        settings.field("_subresources").is_some_and(|all| all.field("nodes").is_some());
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
            (parent, local) = (skeleton, LocalPose::IDENTITY);
        }
        let (name, hint) = match takes_hints && !is_bone[index] {
            true => split_hint(&names[index]),
            false => (names[index].clone(), None),
        };
        let skeleton = is_bone[index].then(|| {
            let known =
                skeleton_of.get(&parent).copied().or_else(|| tree.find(parent, "Skeleton3D"));
            known.unwrap_or_else(|| {
                paths.push(if has_options {
                    format!("{}Skeleton3D/", paths[parent])
                } else {
                    String::new()
                });
                tree.add(Item::new(
                    "Skeleton3D".into(),
                    "Skeleton3D",
                    Some(parent),
                    LocalPose::IDENTITY,
                ))
            })
        });
        let path = if has_options {
            format!("{}{}/", paths[skeleton.unwrap_or(parent)], names[index])
        } else {
            String::new()
        };
        let skipped = options(settings, "nodes", &format!("PATH:{}", path.trim_end_matches('/')));
        if skipped.flag("import/skip_import", false) || hint.is_some_and(|hint| hint.0 == "noimp") {
            continue;
        }
        let parent = skeleton.filter(|_| !skeleton_of.contains_key(&parent)).unwrap_or(parent);
        let item = tree.add(Item::new(name.into(), "Node3D", Some(parent), local));
        paths.push(path);
        if let Some(skeleton) = skeleton {
            // What hangs from a bone is addressed through an attachment of the bone's name.
            tree.children.insert((skeleton, names[index].replace('.', "_").into()), item);
            model.bones.entry(skeleton).or_default().push(item);
            skeleton_of.insert(item, skeleton);
        }
        model.items[index] = Some(item);
        model.nodes.insert(item, (index, hint.is_none_or(|hint| hint.1)));
    }
}
