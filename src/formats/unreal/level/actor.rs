//! An actor and its components, with the values that they take from their templates.

use std::sync::Arc;

use super::{class::Class, defaults};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
};
use crate::formats::unreal::{
    Importer,
    content::{Export, Reference},
    values::{Fields, VALUE_BYTES, Value},
};

pub(super) const POSE: [&str; 3] = ["RelativeLocation", "RelativeRotation", "RelativeScale3D"];

/// An object's fields, and its components if it is an actor.
#[derive(Clone, Default)]
pub(super) struct Assembly {
    pub fields: Fields,
    pub components: Vec<Component>,
    pub root: Option<usize>,
    /// By the components' names in lower case.
    by_name: FastMap<String, usize>,
}

#[derive(Clone)]
pub(super) struct Component {
    pub name: String,
    pub class: Arc<Class>,
    pub fields: Fields,
    pub parent: Parent,
    /// The bone or the socket of its parent's mesh that it hangs from; may be empty.
    pub socket: String,
    /// The objects that it is made of, its first template first.
    pub sources: Vec<Export>,
    /// Whether a blueprint's tree of components has it.
    pub is_from_blueprint: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum Parent {
    None,
    /// A component of the same actor.
    Sibling(String),
    /// The names of another actor and of its component.
    Other(String, String),
}

pub(super) struct Actor {
    /// What other actors call it.
    pub name: String,
    /// What the editor shows.
    pub label: String,
    pub file: String,
    pub class: Arc<Class>,
    pub parts: Assembly,
}

impl Actor {
    /// Whether it is more than the editor's aid, or a cheaper copy of other actors.
    fn is_in_game(&self) -> bool {
        // Brushes are the source of their level's geometry, which is read instead.
        let classes =
            ["Brush", "GroupActor", "LODActor", "WorldPartitionHLOD", "WorldPartitionMiniMap"];
        !classes.contains(&&*self.class.native)
            && !self.parts.fields.flag("bIsEditorOnlyActor", false)
    }
}

/// Removes the actors that are not in the game. One that others hang from stays for its pose.
pub(super) fn drop_editors_actors(actors: &mut Vec<Actor>) {
    let components = actors.iter().flat_map(|actor| &actor.parts.components);
    let parents = components.filter_map(|component| match &component.parent {
        Parent::Other(actor, _) => Some(actor.to_lowercase()),
        _ => None,
    });
    let parents: FastSet<_> = parents.collect();
    actors.retain(|actor| actor.is_in_game() || parents.contains(&actor.name.to_lowercase()));
    for actor in actors.iter_mut().filter(|actor| !actor.is_in_game()) {
        let flags = [("bHidden", true), ("bActorEnableCollision", false)];
        actor.parts.fields.0.extend(flags.map(|(name, it)| (name.into(), Value::Bool(it))));
    }
}

impl Assembly {
    pub fn copy(&self, budget: &Budget) -> Result<Self> {
        let size = |it: &Component| 8 + it.fields.0.len() + it.sources.len() + it.name.len() / 16;
        let values = self.fields.0.len() + self.components.iter().map(size).sum::<usize>();
        budget.spend(values, VALUE_BYTES).map(|()| self.clone())
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name.to_lowercase()).copied()
    }

    /// Adds a component as its class has it.
    pub fn add(&mut self, name: &str, class: Arc<Class>, budget: &Budget) -> Result<usize> {
        budget.spend(1, size_of::<Component>() + 2 * name.len())?;
        self.by_name.insert(name.to_lowercase(), self.components.len());
        self.components.push(Component {
            name: name.to_owned(),
            fields: class.template.fields.copy(budget)?,
            class,
            parent: Parent::None,
            socket: String::new(),
            sources: Vec::new(),
            is_from_blueprint: false,
        });
        Ok(self.components.len() - 1)
    }
}

impl Component {
    pub fn has_pose(&self) -> bool {
        POSE.iter().any(|name| self.fields.has(name))
    }

    /// Takes what `source` has saved.
    pub fn overlay(&mut self, source: &Export, budget: &Budget) -> Result<()> {
        self.overlay_fields(source, Fields::of(source, budget)?, budget)
    }

    fn overlay_fields(&mut self, source: &Export, mut own: Fields, budget: &Budget) -> Result<()> {
        if own.has("AttachSocketName") {
            self.socket = own.text("AttachSocketName").to_owned();
        }
        if let Some(parent) = own.0.remove("AttachParent") {
            let actor = source.package.outer(source.index);
            let is_sibling =
                |it: &Reference| it.export().is_some_and(|it| it.package.outer(it.index) == actor);
            self.parent = match parent.reference() {
                None => Parent::None,
                Some(parent) if is_sibling(parent) => Parent::Sibling(parent.name().into_owned()),
                Some(parent) => {
                    Parent::Other(parent.outer_name().into_owned(), parent.name().into_owned())
                }
            };
        }
        self.sources.push(source.clone());
        self.fields.overlay(own, budget)
    }
}

impl Importer<'_> {
    /// An actor that a map has saved.
    pub(super) async fn placed_actor(&mut self, export: &Export) -> Result<Actor> {
        let class = self.class_of(export).await?;
        let mut parts = class.template.copy(self.context.budget())?;
        // The editor leaves a label on a blueprint's defaults, which is not this actor's.
        parts.fields.0.remove("ActorLabel");
        self.overlay(&mut parts, export, &class).await?;
        let name = export.name().into_owned();
        let label = Some(parts.fields.text("ActorLabel"))
            .filter(|it| !it.is_empty())
            .unwrap_or(&name)
            .to_owned();
        Ok(Actor { name, label, file: export.file().to_owned(), class, parts })
    }

    /// An actor as the game would spawn it at the origin, from its class and perhaps a template.
    pub(super) async fn spawn(
        &mut self,
        name: &str,
        class: Arc<Class>,
        template: Option<&Export>,
        file: &str,
    ) -> Result<Actor> {
        let mut parts = class.template.copy(self.context.budget())?;
        if let Some(template) = template {
            self.overlay(&mut parts, template, &class).await?;
        }
        if let Some(root) = parts.root {
            parts.components[root].fields.0.retain(|key, _| !POSE[..2].contains(&&**key));
        }
        Ok(Actor {
            name: String::new(),
            label: name.to_owned(),
            file: file.to_owned(),
            class,
            parts,
        })
    }

    /// Lays `object`, whose class is or derives from `class`, and its components over `parts`.
    pub(super) async fn overlay(
        &mut self,
        parts: &mut Assembly,
        object: &Export,
        class: &Class,
    ) -> Result<()> {
        let budget = self.context.budget();
        let mut own = Fields::of(object, budget)?;
        let root = own.reference("RootComponent").map(|root| root.name().into_owned());
        let mut components = FastSet::default();
        for child in object.children() {
            let is_root = root.as_deref() == Some(&child.name());
            let added = self.overlay_component(parts, &child, class, is_root).await;
            if self.builder.warnings.tolerate(format!("component {:?}", child.name()), added)?
                == Some(true)
            {
                components.insert(child.index);
            }
        }
        parts.root = root.and_then(|root| parts.find(&root)).or(parts.root);
        // Each component has a variable that points to it, which says nothing.
        let is_component = |value: &Value| {
            value
                .reference()
                .and_then(Reference::export)
                .is_some_and(|it| components.contains(&it.index))
        };
        own.0.retain(|_, value| !is_component(value));
        parts.fields.overlay(own, budget)
    }

    /// Returns whether `child` is a component at all.
    async fn overlay_component(
        &mut self,
        parts: &mut Assembly,
        child: &Export,
        owner: &Class,
        is_root: bool,
    ) -> Result<bool> {
        let (budget, name) = (self.context.budget(), child.name());
        let own = Fields::of(child, budget)?;
        let at = match parts.find(&name) {
            Some(at) => at,
            // The blueprint has lost it since the map was saved.
            None if owner.is_known && own.text("CreationMethod") == "SimpleConstructionScript" => {
                return Ok(true);
            }
            None => {
                let class = self.class_of(child).await?;
                let has_marks = ["AttachParent", "CreationMethod"].iter().any(|it| own.has(it));
                if !(is_root || has_marks || class.native.ends_with("Component")) {
                    return Ok(false);
                }
                let at = parts.add(&name, class, budget)?;
                defaults::apply(&owner.native, &name, &mut parts.components[at].fields);
                at
            }
        };
        parts.components[at].overlay_fields(child, own, budget).map(|()| true)
    }
}
