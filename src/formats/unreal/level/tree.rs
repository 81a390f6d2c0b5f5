//! From actors to nodes: one for each component that has a place. The root's stands for the actor.

use super::{
    actor::{Actor, Component, Parent},
    purpose::Role,
};
use crate::base::{error::Result, hash::FastMap, pose::LocalPose};
use crate::formats::unreal::{
    Importer,
    content::Reference,
    mesh::Attachments,
    pose::{self, compose},
};
use crate::import::hierarchy::parent_cycle;
use crate::scene::{Extras, Node, depth_first};

/// A future node.
struct Item {
    actor: usize,
    /// `None` for an actor that has no root.
    component: Option<usize>,
    parent: Option<usize>,
}

/// The items of a level's actors, and of those that their components spawn.
#[derive(Default)]
struct Items {
    all: Vec<Item>,
    /// For each actor, the item of its root and that of each component. One with no place has none.
    of_actors: Vec<(usize, Vec<Option<usize>>)>,
}

impl Items {
    fn add(&mut self, actor: &Actor, parent: Option<usize>) {
        let (index, parts) = (self.of_actors.len(), &actor.parts);
        let mut is_parent = vec![false; parts.components.len()];
        let sibling = |it: &Component| {
            if let Parent::Sibling(name) = &it.parent { parts.find(name) } else { None }
        };
        for parent in parts.components.iter().filter_map(sibling) {
            is_parent[parent] = true;
        }
        let root = self.all.len();
        self.all.push(Item { actor: index, component: parts.root, parent });
        let mut items = Vec::new();
        for (at, component) in parts.components.iter().enumerate() {
            let has_place = match component.role() {
                _ if is_parent[at] => true,
                Role::EditorAid => false,
                Role::Data => component.parent != Parent::None || component.has_pose(),
                _ => true,
            };
            items.push(if Some(at) == parts.root {
                Some(root)
            } else {
                has_place.then_some(self.all.len())
            });
            if has_place && Some(at) != parts.root {
                self.all.push(Item { actor: index, component: Some(at), parent: Some(root) });
            }
        }
        for (component, item) in parts.components.iter().zip(&items) {
            if let Some((item, parent)) = item.filter(|&it| it != root).zip(sibling(component)) {
                self.all[item].parent = items[parent];
            }
        }
        self.of_actors.push((root, items));
    }

    /// Hangs components from those of other actors. Returns the names of the actors that are not there.
    fn attach<'a>(&mut self, actors: &'a [Actor]) -> Vec<(&'a Actor, &'a str)> {
        let by_name: FastMap<_, _> =
            actors.iter().map(|it| it.name.to_lowercase()).zip(0..).collect();
        let mut lost = Vec::new();
        for item in &mut self.all {
            let actor = &actors[item.actor];
            let parent = item.component.map(|at| &actor.parts.components[at].parent);
            let Some(Parent::Other(other, component)) = parent else { continue };
            match by_name.get(&other.to_lowercase()) {
                Some(&other) => {
                    let (root, items): &(_, Vec<_>) = &self.of_actors[other];
                    let other: &Actor = &actors[other];
                    item.parent =
                        other.parts.find(component).and_then(|at| items[at]).or(Some(*root));
                }
                None => lost.push((actor, other.as_str())),
            }
        }
        lost
    }
}

impl Importer<'_> {
    /// Adds the actors of one level below the node `top`.
    pub(super) async fn add_actors(
        &mut self,
        mut actors: Vec<Actor>,
        top: Option<usize>,
    ) -> Result<()> {
        let mut items = Items::default();
        for actor in &actors {
            items.add(actor, None);
        }
        self.spawn_child_actors(&mut actors, &mut items).await?;
        for (actor, other) in items.attach(&actors) {
            self.builder.warnings.set_place(&actor.file, &actor.label);
            self.builder.warnings.seen(
                crate::scene::OmissionKind::Missing,
                "actors hang from missing actors",
                other,
            );
        }
        let order =
            depth_first(items.all.len(), items.all.iter().map(|item| item.parent).enumerate());
        if order.len() < items.all.len() {
            return Err(parent_cycle());
        }
        let labels = actors.iter().map(|actor| (actor.name.clone(), actor.label.clone())).collect();
        self.extras.labels = labels;
        let mut nodes = vec![(0, Attachments::default()); items.all.len()];
        for index in order {
            self.context.check_cancelled()?;
            let Item { actor, component, parent } = items.all[index];
            let (root, placed) = &items.of_actors[actor];
            let actor = &actors[actor];
            let component = component.map(|at| &actor.parts.components[at]);
            let name = component.filter(|_| index != *root).map_or(&actor.label, |it| &it.name);
            self.builder.warnings.set_place(&actor.file, name);
            let mut members = match component {
                Some(component) => self.component_extras(actor, component).await?,
                None => Default::default(),
            };
            if index == *root {
                self.add_actor_extras(actor, placed, &mut members).await?;
            }
            if component.is_none()
                && actor.parts.components.is_empty()
                && actor.class.script.is_none()
            {
                // Such as the world's settings.
                self.keep_in_file_extras(members, top.is_none());
                nodes[index].0 = usize::MAX;
                continue;
            }
            let parent = parent.map(|parent| {
                let (node, attachments) = &nodes[parent];
                *component.and_then(|it| attachments.get(&it.socket.to_lowercase())).unwrap_or(node)
            });
            let parent = parent.filter(|&node| node != usize::MAX).or(top);
            let node =
                self.add_posed(name, parent, component, top, Extras::from_members(members))?;
            let attachments = match component {
                Some(component) => {
                    let added = self.add_component(actor, component, node).await;
                    self.builder.warnings.tolerate(format!("component {name:?}"), added)?
                }
                None => None,
            };
            nodes[index] = (node, attachments.unwrap_or_default());
            // A packed one has copies of its map's meshes as components.
            if index == *root
                && !actor.class.native.starts_with("Packed")
                && let Some(map) = actor
                    .parts
                    .fields
                    .reference("WorldAsset")
                    .filter(|_| actor.class.native.contains("LevelInstance"))
            {
                self.queue_map(map, node, true);
            }
        }
        Ok(())
    }

    /// A map has saved the actor of each child actor component. A blueprint has not.
    async fn spawn_child_actors(
        &mut self,
        actors: &mut Vec<Actor>,
        items: &mut Items,
    ) -> Result<()> {
        let mut depths = vec![0; actors.len()];
        let mut next = 0;
        while let Some(item) = items.all.get(next) {
            let (owner, index) = (item.actor, next);
            next += 1;
            let component = item.component.map(|at| &actors[owner].parts.components[at]);
            let Some(component) =
                component.filter(|it| it.fields.reference("ChildActor").is_none())
            else {
                continue;
            };
            let Some(class) = component.fields.reference("ChildActorClass") else { continue };
            self.context.limits().check_nesting(depths[owner])?;
            self.context.limits().check_nodes(items.all.len())?;
            self.builder.warnings.set_place(&actors[owner].file, &component.name);
            let class = self.class(class).await?;
            let template =
                component.fields.reference("ChildActorTemplate").and_then(Reference::export);
            let child = self.spawn(&class.name.clone(), class, template, &actors[owner].file).await;
            if let Some(child) = self.builder.warnings.tolerate("a child actor", child)? {
                items.add(&child, Some(index));
                actors.push(child);
                depths.push(depths[owner] + 1);
            }
        }
        Ok(())
    }

    /// Adds a node where Unreal would put `component`. `top` is the node of its level.
    fn add_posed(
        &mut self,
        name: &str,
        parent: Option<usize>,
        component: Option<&Component>,
        top: Option<usize>,
        extras: Extras,
    ) -> Result<usize> {
        let relative = component.map_or(LocalPose::IDENTITY, |it| pose::relative(&it.fields));
        let (above, level) = (self.world_pose(parent), self.world_pose(top));
        let mut world = compose(&above, &relative);
        let absolute = compose(&level, &relative);
        let is_absolute = |name| component.is_some_and(|it| it.fields.flag(name, false));
        if is_absolute("bAbsoluteLocation") {
            world.translation = absolute.translation;
        }
        if is_absolute("bAbsoluteRotation") {
            world.rotation = absolute.rotation;
        }
        if is_absolute("bAbsoluteScale") {
            world.scale = absolute.scale;
        }
        let local = pose::local_for(&world, &above, relative);
        let node = self.builder.add_node(Node { extras, ..Node::new(name, parent, local) })?;
        self.level.world_poses.push(world);
        Ok(node)
    }

    /// Also brings the list of poses up to the last node.
    pub(super) fn world_pose(&mut self, node: Option<usize>) -> LocalPose {
        let poses = &mut self.level.world_poses;
        for node in &self.builder.bundle.nodes[poses.len()..] {
            poses.push(
                node.parent.map_or(node.local, |parent| compose(&poses[parent], &node.local)),
            );
        }
        node.map_or(LocalPose::IDENTITY, |node| poses[node])
    }
}
