//! Putting the nodes of one model inside another, with the assets that they use.

use std::sync::Arc;

use glam::DVec3;

use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    near::near_names,
};
use crate::formats::gltf::write::reshape::{Copied, Tree};
use crate::import::Warnings;
use crate::scene::{Clip, Extras, OmissionKind, SceneBundle, ValueChannel};

/// A model that has been prepared for glTF, and nests no other.
pub(super) struct Source {
    pub bundle: SceneBundle,
    tree: Tree,
    /// The nodes with each name: first those of the default scene, in the order of their placing.
    named: FastMap<String, Vec<usize>>,
}

/// Where the assets of one source are in the bundle that it is put into. Each is added once.
#[derive(Default)]
pub(super) struct Imports {
    meshes: FastMap<usize, usize>,
    materials: FastMap<usize, usize>,
    textures: FastMap<usize, usize>,
    variants: FastMap<usize, usize>,
}

impl Source {
    pub fn new(bundle: SceneBundle) -> Self {
        let tree = Tree::of(&bundle.nodes);
        let mut is_placed = vec![false; bundle.nodes.len()];
        bundle.scenes[bundle.default_scene].roots.iter().for_each(|&root| is_placed[root] = true);
        let mut order = tree.order.clone();
        order.sort_by_key(|&node| !is_placed[tree.roots[node]]);
        let mut named = FastMap::<_, Vec<_>>::default();
        for node in order {
            named.entry(bundle.nodes[node].name.clone()).or_default().push(node);
        }
        Self { bundle, tree, named }
    }

    /// The scene that a label such as `Scene1` or `Scene/Night` names.
    pub fn scene(&self, label: &str) -> Option<usize> {
        let (scenes, rest) = (&self.bundle.scenes, label.strip_prefix("Scene")?);
        match rest.strip_prefix('/') {
            Some(name) => scenes.iter().position(|scene| scene.name == name),
            None => rest.parse().ok().filter(|&index: &usize| index < scenes.len()),
        }
    }

    /// The node that a label such as `Node7`, `Node/Door` or `Node/Tower/Door` names.
    fn node(&self, label: &str) -> Option<usize> {
        let (nodes, rest) = (&self.bundle.nodes, label.strip_prefix("Node")?);
        let Some(path) = rest.strip_prefix('/') else {
            return rest.parse().ok().filter(|&index: &usize| index < nodes.len());
        };
        let at_path = || {
            let mut candidates = self.named.get(path.rsplit('/').next()?)?.iter().copied();
            candidates.find(|&node| ends_path(&self.bundle, node, path))
        };
        self.named.get(path).map(|nodes| nodes[0]).or_else(at_path)
    }

    /// The topmost nodes that a label places, and by how much it moves them.
    fn roots(&self, label: Option<&str>) -> Result<(Vec<usize>, DVec3)> {
        let SceneBundle { scenes, nodes, default_scene, .. } = &self.bundle;
        if let Some(scene) = label.map_or(Some(*default_scene), |label| self.scene(label)) {
            return Ok((scenes[scene].roots.clone(), DVec3::ZERO));
        }
        let label = label.unwrap_or_default();
        let Some(node) = self.node(label) else {
            let known = Vec::from_iter(nodes.iter().map(|node| format!("Node/{}", node.name)));
            let near = near_names(label, known.iter().map(String::as_str));
            let cause =
                format_args!("the file has no scene or node with the label {label:?}{near}");
            return Err(Error::new(ErrorKind::NotFound, cause));
        };
        Ok((vec![node], -self.tree.poses[node].translation))
    }

    /// A glTF file has one place for its own extras.
    pub fn name_what_nesting_loses(&self, file: &str, warnings: &mut Warnings) {
        if !self.bundle.extras.is_empty() {
            let cause = "the extras and the copyright of a nested model's file are left out";
            warnings.unseen(OmissionKind::Other, cause, file);
        }
    }
}

/// Whether `node` and its ancestors have the names of a path such as `Tower/Door`.
pub(super) fn ends_path(bundle: &SceneBundle, node: usize, path: &str) -> bool {
    let mut ancestry = bundle.ancestry(&bundle.nodes[node]);
    path.rsplit('/').all(|name| ancestry.next().is_some_and(|node| node.name == name))
}

/// An extension that was kept as JSON may hold the indices of its own file.
pub(super) fn without_extensions(extras: &Extras, warnings: &mut Warnings) -> Extras {
    let Some(json) = extras.extensions_json() else { return extras.clone() };
    let mut all: serde_json::Map<_, _> = serde_json::from_str(json).unwrap_or_default();
    // These hold no index. The levels of `MSFT_lod` are in the nodes.
    let (kept, lost): (serde_json::Map<_, _>, _) = {
        all.remove("MSFT_lod");
        all.into_iter().partition(|(name, _)| name == "asset" || name == "KHR_lights_punctual")
    };
    for name in lost.keys() {
        let cause = "the extension JSON of a nested model or a label is left out";
        warnings.unseen(OmissionKind::Other, cause, name);
    }
    let kept = (!kept.is_empty()).then(|| serde_json::Value::Object(kept).to_string());
    Extras::new(extras.json(), kept.as_deref())
}

/// Adds what a label of `source` places below the node `host`, and returns its topmost nodes. Its
/// clips are added too, each named after `host`.
pub(super) fn graft(
    to: &mut SceneBundle,
    host: Option<usize>,
    (source, label): (&Source, Option<&str>),
    imports: &mut Imports,
    warnings: &mut Warnings,
    budget: &Budget,
) -> Result<Vec<usize>> {
    let from = &source.bundle;
    let (roots, shift) = source.roots(label)?;
    let mut copied = Copied::new((from, &source.tree), &roots, shift, to, budget)?;
    let outer = host.map(|host| to.nodes[host].draw).unwrap_or_default();
    let mut importer = Importer { from, to, imports, warnings };
    for mut node in std::mem::take(&mut copied.nodes) {
        node.parent = node.parent.or(host);
        node.mesh = node.mesh.map(|mesh| importer.mesh(mesh));
        node.draw = if node.mesh.is_some() { node.draw.within(outer) } else { node.draw };
        node.extras = without_extensions(&node.extras, importer.warnings);
        importer.to.nodes.push(node);
    }
    to.skins.append(&mut copied.skins);

    let prefix = host.map(|host| &to.nodes[host].name).filter(|name| !name.is_empty());
    let prefix = prefix.map_or(String::new(), |name| format!("{name}/"));
    for clip in &from.clips {
        let (channels, mut value_channels) = copied.channels(clip, budget)?;
        let of_materials = clip.value_channels.iter().filter(|it| it.property.is_of_material());
        value_channels.extend(of_materials.filter_map(|channel| {
            Some(ValueChannel {
                target: *imports.materials.get(&channel.target)?,
                ..channel.clone()
            })
        }));
        if label.is_some() && channels.is_empty() && value_channels.is_empty() {
            continue;
        }
        let copy = Clip {
            name: format!("{prefix}{}", clip.name),
            channels,
            value_channels,
            events: clip.events.clone(),
            extras: without_extensions(&clip.extras, warnings),
            ..**clip
        };
        let lists = size_of_val(&*copy.events) + size_of_val(&*copy.value_channels);
        budget.spend(1, size_of_val(&copy) + copy.name.len() + lists)?;
        to.clips.push(Arc::new(copy));
    }
    for (name, _) in &from.graphs {
        let cause = "the state machines of a nested model or a label are left out";
        warnings.seen(OmissionKind::Animation, cause, name);
    }
    Ok(copied.tops)
}

struct Importer<'a> {
    from: &'a SceneBundle,
    to: &'a mut SceneBundle,
    imports: &'a mut Imports,
    warnings: &'a mut Warnings,
}

impl Importer<'_> {
    fn mesh(&mut self, index: usize) -> usize {
        if let Some(&known) = self.imports.meshes.get(&index) {
            return known;
        }
        let mut mesh = self.from.meshes[index].clone();
        mesh.extras = without_extensions(&mesh.extras, self.warnings);
        for primitive in &mut mesh.primitives {
            primitive.extras = without_extensions(&primitive.extras, self.warnings);
            primitive.material = primitive.material.map(|material| self.material(material));
            for (variant, material) in &mut primitive.variants {
                *variant = self.variant(*variant);
                *material = self.material(*material);
            }
        }
        self.imports.meshes.insert(index, self.to.meshes.len());
        self.to.meshes.push(mesh);
        self.to.meshes.len() - 1
    }

    /// Variants of one name become one.
    fn variant(&mut self, index: usize) -> usize {
        let (name, all) = (&self.from.variants[index], &mut self.to.variants);
        *self.imports.variants.entry(index).or_insert_with(|| {
            all.iter().position(|other| other == name).unwrap_or_else(|| {
                all.push(name.clone());
                all.len() - 1
            })
        })
    }

    fn material(&mut self, index: usize) -> usize {
        *self.imports.materials.entry(index).or_insert_with(|| {
            let mut material = self.from.materials[index].map_textures(|&texture| {
                *self.imports.textures.entry(texture).or_insert_with(|| {
                    self.to.textures.push(self.from.textures[texture].clone());
                    self.to.textures.len() - 1
                })
            });
            material.extras = without_extensions(&material.extras, self.warnings);
            self.to.materials.push(material);
            self.to.materials.len() - 1
        })
    }
}
