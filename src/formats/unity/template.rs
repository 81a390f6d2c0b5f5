//! A scene or a prefab with its instances expanded and their overrides applied.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};

use super::{
    collider::ColliderComponent,
    component::{OtherComponent, SCRIPT},
    extras::{COMPONENTS_LEFT_OUT, SCRIPTS_LEFT_OUT},
    field::{Field, Origin},
    file::{Entry, File},
    importer::Importer,
    material, mesh, model, numbers,
    object::{Assignment, Component, Ids, Object, Reference},
    settings, texture,
    yaml::Yaml,
};
use crate::base::{
    budget::Budget,
    error::Result,
    hash::{FastMap, FastSet},
    path::AssetPath,
};
use crate::import::warnings::is_fatal;
use crate::scene::{Omission, OmissionKind};

const OCCLUSION_SETTINGS: u32 = 29;
pub(super) const INSTANCE: u32 = 1001;
const SCENE_ROOTS: u32 = 1_660_057_539;

#[derive(Clone, Default)]
pub(super) struct Template {
    pub objects: Vec<Object>,
    pub ids: Ids,
    /// Whether its ids are worked out, and not read from a file.
    pub is_model: bool,
}

/// A prefab or a model that is instanced in another file.
struct Instance<'a> {
    changes: &'a Yaml,
    source: Arc<Template>,
    /// Where its objects start among the file's.
    first: usize,
}

impl Instance<'_> {
    fn root(&self) -> Option<usize> {
        Some(self.first + self.source.objects.iter().position(|it| it.parent.is_none())?)
    }

    fn find(&self, reference: &Yaml) -> Option<(usize, Component)> {
        self.source.ids.get(&reference.id()).map(|&(object, part)| (self.first + object, part))
    }
}

/// The instance that an object comes from, by either version's name for it.
fn instance_of(fields: &Yaml) -> i64 {
    fields["m_PrefabInstance"].or(&fields["m_PrefabInternal"]).id()
}

impl Importer {
    /// The template of a scene, a prefab or a model. Each is made once.
    pub async fn template(&mut self, path: AssetPath) -> Result<Arc<Template>> {
        if model::is_model(&path) {
            return Ok(self.model(&path).await?.template.clone());
        }
        self.prefab_template(path).await
    }

    /// The template of a scene or a prefab, whatever the file's extension.
    pub fn prefab_template(&mut self, path: AssetPath) -> BoxFuture<'_, Result<Arc<Template>>> {
        async move {
            if let Some(known) = self.templates.get(&path) {
                return known.clone();
            }
            self.open_prefabs.push(&path, self.project.context.limits())?;
            let template = self.expand(&path).await.map(Arc::new);
            self.open_prefabs.pop();
            self.templates.insert(path, template.clone());
            template
        }
        .boxed()
    }

    /// The template that `source` leads to. If it cannot be read, warns of `part` and returns `None`.
    pub async fn source_template(
        &mut self,
        part: &str,
        source: &Reference,
    ) -> Result<Option<Arc<Template>>> {
        let (file, node) = self.builder.warnings.place();
        let template = async {
            let (path, _) = self.locate(source).await?;
            self.template(path.clone()).await.map_err(|error| error.in_file(&path))
        };
        let template = template.await;
        self.builder.warnings.set_place(&file, &node);
        self.builder.warnings.tolerate(part, template)
    }

    /// The game objects, components and instances of `file`, with their fields.
    fn parse_entries<'a>(
        &mut self,
        file: &'a File,
        path: &AssetPath,
    ) -> Result<Vec<(&'a Entry, Yaml)>> {
        let mut parsed = Vec::new();
        for entry in &file.entries {
            self.project.context.check_cancelled()?;
            match (Component::of_class(entry.class), entry.class) {
                (Some(_), _) | (_, INSTANCE | SCENE_ROOTS) => {
                    parsed.push((entry, file.fields(entry, self.budget())?));
                }
                // These are read when something refers to them, or for a whole scene.
                (_, OCCLUSION_SETTINGS | mesh::CLASS | material::CLASS | texture::CLASS) => {}
                (_, class) if settings::OF_SCENES.contains(&class) => {}
                (_, class) => match file.unchecked_fields(entry, self.budget()) {
                    Ok(fields) if entry.stripped || fields["m_GameObject"].id() != 0 => {
                        parsed.push((entry, fields))
                    }
                    Err(error) if is_fatal(&error) => return Err(error),
                    _ if entry.stripped => {}
                    _ if class == SCRIPT => {
                        self.builder.warnings.unseen(
                            OmissionKind::Script,
                            SCRIPTS_LEFT_OUT,
                            path.file(),
                        );
                    }
                    // What is on no object shows only through a component that refers to it.
                    read => {
                        let omission = Omission::new(
                            OmissionKind::Other,
                            COMPONENTS_LEFT_OUT,
                            file.class_name(entry),
                        );
                        self.builder.warnings.omit(omission.with_visible(read.is_err()));
                    }
                },
            }
        }
        Ok(parsed)
    }

    async fn expand(&mut self, path: &AssetPath) -> Result<Template> {
        let file = self.file(path).await?;
        self.builder.warnings.set_place(path.file(), "");
        let parsed = self.parse_entries(&file, path)?;
        let empty = Object { file: path.file().into(), ..Object::default() };
        let own = || parsed.iter().filter(|(entry, _)| !entry.stripped);

        let mut template = Template::default();
        for (entry, _) in
            own().filter(|it| Component::of_class(it.0.class) == Some(Component::Object))
        {
            template.ids.insert(entry.id, (template.objects.len(), Component::Object));
            self.budget().limits.check_nodes(template.objects.len() + 1)?;
            self.budget().spend(1, size_of::<Object>())?;
            template.objects.push(empty.clone());
        }
        // Before Unity 2018.3 a prefab's own objects, and before Unity 5 an instance's, are all
        // written out under such an entry.
        let transforms =
            own().filter(|it| Component::of_class(it.0.class) == Some(Component::Transform));
        let written_out: FastSet<_> = transforms.map(|(_, fields)| instance_of(fields)).collect();
        let mut instances = Vec::new();
        let mut places = FastMap::default();
        for (entry, fields) in &parsed {
            if entry.class != INSTANCE || entry.stripped || written_out.contains(&entry.id) {
                continue;
            }
            let changes = &fields["m_Modification"];
            let source = fields["m_SourcePrefab"].or(&fields["m_ParentPrefab"]);
            let Some(source) = Reference::parse(source, path) else { continue };
            self.builder.warnings.set_place(path.file(), name_in(changes));
            let source = self.source_template("a prefab instance", &source).await?;
            let source = source.unwrap_or_else(|| Arc::new(placeholder(changes, &empty)));
            let first = template.append_within(&source, Some(entry.id), self.budget())?;
            places.insert(entry.id, instances.len());
            instances.push(Instance { changes, source, first });
        }
        for (entry, fields) in parsed.iter().filter(|(entry, _)| entry.stripped) {
            let source = fields["m_CorrespondingSourceObject"].or(&fields["m_PrefabParentObject"]);
            let instance = places.get(&instance_of(fields)).map(|&place| &instances[place]);
            // Children of an object that no longer exists go to the instance's root.
            let found = instance.and_then(|instance| {
                let is_transform = Component::of_class(entry.class) == Some(Component::Transform);
                instance
                    .find(source)
                    .or(instance.root().filter(|_| is_transform).zip(Some(Component::Transform)))
            });
            template.ids.extend(found.map(|found| (entry.id, found)));
        }
        self.builder.warnings.set_place(path.file(), "");
        for (entry, fields) in own().filter(|it| !matches!(it.0.class, INSTANCE | SCENE_ROOTS)) {
            let mut part = Component::of_class(entry.class).unwrap_or(Component::Other(0));
            let Some(owner) = template.object(&fields["m_GameObject"]) else {
                let warnings = &mut self.builder.warnings;
                match part {
                    Component::Collider(_) => {
                        let cause = "colliders on objects that are gone are left out";
                        warnings.unseen(OmissionKind::Physics, cause, path.file());
                    }
                    Component::Other(_) => {
                        let cause = "components on objects that are gone are left out";
                        warnings.unseen(OmissionKind::Other, cause, file.class_name(entry));
                    }
                    _ => {}
                }
                continue;
            };
            let Object { colliders, others, .. } = &mut template.objects[owner];
            match &mut part {
                Component::Collider(index) => {
                    *index = colliders.len();
                    colliders.push(ColliderComponent::new(entry.class));
                }
                Component::Other(index) => {
                    *index = others.len();
                    others.push(OtherComponent::new(entry.class, &file.class_name(entry)));
                }
                _ => {}
            }
            template.ids.insert(entry.id, (owner, part));
        }

        for instance in &instances {
            if template.apply_overrides(instance, path, self.budget())? {
                // Unity passes over them too. But in a model it may know an id that we do not.
                let cause = "overrides of objects that are gone are left out";
                let omission = Omission::new(OmissionKind::Other, cause, name_in(instance.changes));
                let omission = omission.with_visible(instance.source.is_model);
                self.builder.warnings.add_as(format_args!("{}: {cause}", path.file()), omission);
            }
        }
        for (entry, fields) in own() {
            template.assign(entry, fields, path);
        }
        for (_, fields) in own() {
            let children = fields["m_Children"].or(&fields["m_Roots"]).items();
            for (order, child) in children.iter().enumerate() {
                let instance = || instances[*places.get(&child.id())?].root();
                if let Some(child) = template.object(child).or_else(instance) {
                    template.objects[child].order = order;
                }
            }
        }
        Ok(template)
    }
}

/// The name that an instance's `changes` give it; empty if they give none.
fn name_in(changes: &Yaml) -> &str {
    let mut all = changes["m_Modifications"].items().iter();
    all.find(|it| it["propertyPath"].text() == "m_Name").map_or("", |it| it["value"].text())
}

/// An empty object for a missing prefab, which takes the instance's name and pose.
fn placeholder(changes: &Yaml, empty: &Object) -> Template {
    let target = |paths: &[&str]| {
        let mut all = changes["m_Modifications"].items().iter();
        Some(all.find(|it| paths.contains(&it["propertyPath"].text()))?["target"].id())
    };
    let root =
        target(&["m_RootOrder", "m_LocalEulerAnglesHint.x"]).or(target(&["m_LocalRotation.w"]));
    let parts = [
        root.zip(Some((0, Component::Transform))),
        target(&["m_Name"]).zip(Some((0, Component::Object))),
    ];
    Template {
        objects: vec![empty.clone()],
        ids: parts.into_iter().flatten().collect(),
        is_model: false,
    }
}

impl Template {
    /// Adds a copy of `other`'s objects, and their ids as the instance with this id has them.
    pub fn append(&mut self, other: &Self, instance: Option<i64>) {
        let first = self.objects.len();
        self.objects.extend(other.objects.iter().cloned().map(|mut object| {
            let bones = object.renderer.iter_mut().flat_map(|renderer| &mut renderer.bones);
            let levels = object.lod_group.iter_mut().flat_map(|group| &mut group.levels);
            let members = levels.flat_map(|level| &mut level.objects);
            for index in bones.chain(members).chain([&mut object.parent]).flatten() {
                *index += first;
            }
            object
        }));
        let Some(instance) = instance else { return };
        for (id, &(object, part)) in &other.ids {
            self.ids.entry((id ^ instance) & i64::MAX).or_insert((first + object, part));
        }
    }

    /// Like [`append`](Self::append), within the limits. Returns the index of the first new object.
    pub fn append_within(
        &mut self,
        other: &Self,
        instance: Option<i64>,
        budget: &Budget,
    ) -> Result<usize> {
        let first = self.objects.len();
        let bytes = other.objects.iter().map(Object::byte_size).sum::<usize>();
        budget.limits.check_nodes(first + other.objects.len())?;
        budget.spend(1, bytes + instance.map_or(0, |_| 48 * other.ids.len()))?;
        self.append(other, instance);
        Ok(first)
    }

    fn object(&self, reference: &Yaml) -> Option<usize> {
        Some(reference.id()).filter(|&id| id != 0).and_then(|id| self.ids.get(&id)).map(|it| it.0)
    }

    fn assign(&mut self, entry: &Entry, fields: &Yaml, file: &AssetPath) {
        let Some(&(index, part)) = self.ids.get(&entry.id) else { return };
        if let Component::Other(at) = part {
            let origin = Origin { file, ids: &self.ids, owner: index };
            return self.objects[index].others[at].set_fields(fields, &origin);
        }
        if part == Component::Transform {
            self.objects[index].parent = self.object(&fields["m_Father"]);
        }
        for (field, value) in fields.members() {
            self.objects[index]
                .set(part, &Assignment { field, rest: "", value, file, ids: &self.ids });
        }
    }

    /// Applies an instance's overrides, and returns whether one of position, scale or activity had
    /// no target.
    fn apply_overrides(
        &mut self,
        instance: &Instance,
        file: &AssetPath,
        budget: &Budget,
    ) -> Result<bool> {
        let changes = instance.changes;
        let mut lost = false;
        if let Some(root) = instance.root() {
            self.objects[root].parent = self.object(&changes["m_TransformParent"]);
        }
        for change in changes["m_Modifications"].items() {
            let path = change["propertyPath"].text();
            let (field, rest) = path.split_once('.').unwrap_or((path, ""));
            let Some((index, part)) = instance.find(&change["target"]) else {
                lost |= matches!(field, "m_LocalPosition" | "m_LocalScale" | "m_IsActive");
                continue;
            };
            let value = match &change["objectReference"] {
                reference if reference.id() != 0 => reference,
                _ => &change["value"],
            };
            numbers::check_override(part, field, rest, value)?;
            let object = &mut self.objects[index];
            let ids = &self.ids;
            if let Component::Other(at) = part {
                let value = Field::new(value, &Origin { file, ids, owner: index });
                object.others[at].is_implied = false;
                object.others[at].fields.set(path, value, budget)?;
                continue;
            }
            let before = object.byte_size();
            object.set(part, &Assignment { field, rest, value, file, ids });
            budget.spend(1, object.byte_size().saturating_sub(before))?;
        }
        let removed =
            ["m_RemovedComponents", "m_RemovedGameObjects"].map(|key| changes[key].items());
        for (index, part) in removed.into_iter().flatten().filter_map(|it| instance.find(it)) {
            self.objects[index].remove(part);
        }
        Ok(lost)
    }
}
