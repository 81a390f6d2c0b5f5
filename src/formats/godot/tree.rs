//! Composing a scene: instances are expanded, and each item collects the entries that change it.

use std::sync::Arc;

use futures::future::BoxFuture;
use glam::DAffine3;

use super::{
    Importer, classes,
    document::{Document, Fields, NodeEntry, Parent, Properties, ResourceRef, Value},
    emit::local_pose,
    files::Target,
    model::{Model, ModelNode},
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    path::AssetPath,
    pose::LocalPose,
};
use crate::import::hierarchy::SceneStack;
use crate::scene::{Node, OmissionKind};

/// How far above a node the root of its scene is looked for.
const MAX_UNIQUE_DEPTH: usize = 256;

#[derive(Default)]
pub(super) struct Scenes {
    known: FastMap<AssetPath, Option<Arc<Tree>>>,
    open: SceneStack,
}

/// The address of a document and the index of an entry in it, for some of an item's entries.
pub(super) type Identity = Vec<(usize, usize)>;

/// The root is first, and parents come before their children.
#[derive(Default)]
pub(super) struct Tree {
    pub items: Vec<Item>,
    /// Finds a child by its parent and one step of a node path. An item can have several such keys.
    pub children: FastMap<(usize, Arc<str>), usize>,
}

#[derive(Clone, Default)]
pub(super) struct Item {
    pub name: Arc<str>,
    pub class: Arc<str>,
    pub parent: Option<usize>,
    /// Its pose, unless an entry gives another.
    pub local: LocalPose,
    pub origin: Option<ModelOrigin>,
    /// Indices into the documents' nodes; the last one wins.
    entries: Vec<(Arc<Document>, usize)>,
}

/// The imported model that an item belongs to. A model's items stay together and in order.
#[derive(Clone)]
pub(super) struct ModelOrigin {
    pub model: Arc<Model>,
    /// How many items come between the model's root and this one, the root included.
    pub offset: usize,
}

impl Item {
    pub fn new(name: Arc<str>, class: &str, parent: Option<usize>, local: LocalPose) -> Self {
        Self { name, class: classes::current_name(class), parent, local, ..Self::default() }
    }

    /// The sets of properties that apply to the item. Later ones override earlier ones.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = (&Arc<Document>, &Properties)> {
        self.entries.iter().map(|(document, entry)| (document, &document.nodes[*entry].properties))
    }

    /// Whether it is a 3D node.
    pub fn is_spatial(&self) -> bool {
        classes::is_spatial(&self.class) || self.transform("transform").is_some()
    }

    /// The entries that make and change the item, in order.
    pub fn entries(&self) -> impl Iterator<Item = &NodeEntry> {
        self.entries.iter().map(|(document, entry)| &document.nodes[*entry])
    }

    /// The same for all instances of one node of which nothing has changed but the pose.
    pub fn identity(&self) -> Identity {
        let counting = self.entries.iter().filter(|(document, entry)| {
            let NodeEntry { class, groups, properties, .. } = &document.nodes[*entry];
            class.is_some()
                || !groups.is_empty()
                || properties.keys().any(|key| &**key != "transform")
        });
        counting.map(|(document, entry)| (Arc::as_ptr(document).addr(), *entry)).collect()
    }

    /// The file that first has the item; empty for a node of a model.
    pub fn file(&self) -> &str {
        self.entries.first().map_or("", |(document, _)| document.path.file())
    }

    /// The node of a model that the item was made from, and what importing made of it.
    pub fn imported(&self) -> Option<(&Node, &ModelNode)> {
        let origin = self.origin.as_ref()?;
        let node = origin.model.nodes.get(&origin.offset)?;
        Some((&origin.model.bundle.nodes[node.index], node))
    }

    pub fn reference(&self, key: &str) -> Option<ResourceRef> {
        let (document, value) =
            self.layers().rev().find_map(|(it, all)| Some((it, all.get(key)?)))?;
        value
            .is_reference()
            .then(|| ResourceRef { document: document.clone(), value: value.clone() })
    }
}

impl Fields for Item {
    fn field(&self, key: &str) -> Option<&Value> {
        self.layers().rev().find_map(|(_, properties)| properties.get(key))
    }
}

impl Tree {
    pub fn add(&mut self, item: Item) -> usize {
        let index = self.items.len();
        self.children.extend(item.parent.map(|parent| ((parent, item.name.clone()), index)));
        self.items.push(item);
        index
    }

    /// The item at the node path `path` from the item `from`.
    pub fn find(&self, from: usize, path: &str) -> Option<usize> {
        path.split('/').try_fold(from, |at, step| match step {
            "." | "" => Some(at),
            // A unique name is kept at the root of its scene.
            _ if step.starts_with('%') => {
                let upwards = std::iter::successors(Some(at), |&at| self.items[at].parent);
                let mut upwards = upwards.take(MAX_UNIQUE_DEPTH);
                upwards.find_map(|above| self.children.get(&(above, step.into())).copied())
            }
            ".." => self.items[at].parent,
            _ => self.children.get(&(at, step.into())).copied(),
        })
    }

    /// The pose of each item in the scene.
    pub fn world_poses(&self) -> Vec<DAffine3> {
        let mut poses = Vec::with_capacity(self.items.len());
        for item in &self.items {
            let parent = item.parent.filter(|&parent| {
                self.items[parent].is_spatial() && !item.flag("top_level", false)
            });
            let above = parent.map_or(DAffine3::IDENTITY, |parent| poses[parent]);
            poses.push(above * local_pose(item).to_affine());
        }
        poses
    }

    fn byte_size(&self) -> usize {
        let entries = self.items.iter().map(|item| size_of_val(&*item.entries)).sum::<usize>();
        size_of_val(&*self.items) + entries + self.children.len() * 64
    }

    /// Adds a copy of `other`, whose root gets this name and parent.
    fn append_instance(&mut self, other: &Self, name: Arc<str>, parent: Option<usize>) -> usize {
        let root = self.add(Item { name, parent, ..other.items[0].clone() });
        let moved = |item: &Item| Item { parent: item.parent.map(|it| it + root), ..item.clone() };
        self.items.extend(other.items[1..].iter().map(moved));
        let children = other.children.iter();
        self.children
            .extend(children.map(|((at, name), child)| ((at + root, name.clone()), child + root)));
        root
    }
}

impl Importer<'_> {
    pub fn compose(&mut self, document: Arc<Document>) -> BoxFuture<'_, Result<Tree>> {
        Box::pin(async move {
            self.context.check_cancelled()?;
            self.scenes.open.push(&document.path, self.context.limits())?;
            let (file, node) = self.builder.warnings.place();
            let tree = self.compose_entries(&document).await;
            self.builder.warnings.set_place(&file, &node);
            self.scenes.open.pop();
            tree
        })
    }

    async fn compose_entries(&mut self, document: &Arc<Document>) -> Result<Tree> {
        let mut tree = Tree::default();
        let mut items = Vec::<Option<usize>>::new();
        for (index, entry) in document.nodes.iter().enumerate() {
            let parent = match &entry.parent {
                _ if index == 0 => None,
                Parent::None => {
                    return Err(Error::malformed(format_args!(
                        "node {:?} is a second root",
                        entry.name
                    )));
                }
                Parent::Path(path) => tree.find(0, path),
                Parent::Entry(earlier) => items.get(*earlier).copied().flatten(),
            };
            self.builder.warnings.set_place(document.path.file(), &entry.name);
            let item = self.add_entry(&mut tree, document, entry, parent).await?;
            if let Some(item) = item {
                tree.items[item].entries.push((document.clone(), index));
                if entry.properties.flag("unique_name_in_owner", false) {
                    tree.children.insert((0, format!("%{}", entry.name).into()), item);
                }
            }
            items.push(item);
        }
        Ok(tree)
    }

    /// The item that `entry` makes or changes. `parent` is `None` for the root, and if not found.
    async fn add_entry(
        &mut self,
        tree: &mut Tree,
        document: &Arc<Document>,
        entry: &NodeEntry,
        parent: Option<usize>,
    ) -> Result<Option<usize>> {
        let name = entry.name.clone();
        let is_root = tree.items.is_empty();
        if entry.class.is_none() && entry.instance.is_none() && !is_root {
            let changed = parent.and_then(|parent| tree.children.get(&(parent, name)).copied());
            if changed.is_none() {
                self.builder.warnings.seen(
                    OmissionKind::Missing,
                    "changes to nodes that are not found",
                    &entry.name,
                );
            }
            return Ok(changed);
        }
        if parent.is_none() && !is_root {
            self.builder.warnings.seen(
                OmissionKind::Missing,
                "nodes whose parent is not found are put under the root",
                &name,
            );
        }
        let parent = parent.or((!is_root).then_some(0));
        let reference =
            entry.instance.clone().map(|value| ResourceRef { document: document.clone(), value });
        let instanced = match reference {
            Some(reference) => self.instanced(&reference).await?,
            None => None,
        };
        let added = instanced.as_ref().map_or(1, |other| other.items.len());
        self.context.limits().check_nodes(tree.items.len() + added)?;
        self.context
            .budget()
            .spend(1, instanced.as_ref().map_or(size_of::<Item>(), |it| it.byte_size()))?;
        Ok(Some(match instanced {
            Some(other) => tree.append_instance(&other, name, parent),
            None => {
                let class = entry.class.as_deref().unwrap_or("Node3D");
                tree.add(Item::new(name, class, parent, LocalPose::IDENTITY))
            }
        }))
    }

    async fn instanced(&mut self, reference: &ResourceRef) -> Result<Option<Arc<Tree>>> {
        let (path, document) = match self.follow(reference).await? {
            Target::Resource(found) => (found.document.path.clone(), Some(found.document)),
            Target::Imported(path) => (path, None),
            Target::Missing => return Ok(None),
        };
        if let Some(known) = self.scenes.known.get(&path) {
            return Ok(known.clone());
        }
        let tree = match document {
            Some(document)
                if document.nodes.is_empty() || matches!(reference.value, Value::Internal(_)) =>
            {
                Err(Error::unsupported("what is instanced is not a scene file"))
            }
            Some(document) => self.compose(document).await,
            None => self.model_tree(&path).await,
        };
        let tree = self.tolerate(tree, &path)?.map(Arc::new);
        self.scenes.known.insert(path, tree.clone());
        Ok(tree)
    }
}
