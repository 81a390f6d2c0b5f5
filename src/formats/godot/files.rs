//! Following references to other resources and files. Each file is read once a load.

use std::sync::Arc;

use super::{
    Importer,
    document::{Document, External, Fields, Resource, ResourceRef, Value},
    parse, project,
};
use crate::base::{
    error::{ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::{ProjectFiles, ProjectIndex, warnings::is_fatal};
use crate::load::context::LoadContext;
use crate::scene::OmissionKind;

pub(super) struct Files {
    /// The `project.godot` file, whose folder `res://` stands for.
    project_file: AssetPath,
    /// Whether the project gives its lights in lux and lumens.
    pub has_physical_light_units: bool,
    /// The width of the project's window over its height.
    pub viewport_aspect: f32,
    project: ProjectFiles,
    /// Where each file that was asked for really is.
    actual_paths: FastMap<AssetPath, AssetPath>,
    documents: FastMap<AssetPath, Option<Arc<Document>>>,
}

impl Files {
    pub async fn new(context: &LoadContext, index: &Arc<ProjectIndex>) -> Self {
        let (project_file, settings) = project::find(context).await;
        let settings = String::from_utf8_lossy(&settings);
        let project = ProjectFiles::new(context, index, project_file.join(""));
        Self {
            project_file,
            has_physical_light_units: project::has_physical_light_units(&settings),
            viewport_aspect: project::viewport_aspect(&settings),
            project,
            actual_paths: FastMap::default(),
            documents: FastMap::default(),
        }
    }

    /// The file that `external` names in the file `from`, whether or not it is there.
    pub fn path(&self, from: &AssetPath, external: &External) -> AssetPath {
        match external.path.strip_prefix("res://") {
            Some(inside) => self.project_file.join(inside.trim_start_matches('/')),
            None => from.join(&external.path),
        }
    }
}

/// One resource of a document.
#[derive(Clone)]
pub(super) struct ResolvedResource {
    pub document: Arc<Document>,
    pub index: usize,
}

impl ResolvedResource {
    pub fn main(document: Arc<Document>) -> Option<Self> {
        Some(Self { index: document.resources.len().checked_sub(1)?, document })
    }

    pub fn resource(&self) -> &Resource {
        &self.document.resources[self.index]
    }

    pub fn class(&self) -> &str {
        &self.resource().class
    }

    pub fn name(&self) -> &str {
        let is_main =
            self.document.nodes.is_empty() && self.index + 1 == self.document.resources.len();
        let own = self.text("resource_name").filter(|name| !name.is_empty());
        own.unwrap_or(if is_main { self.document.path.stem() } else { "" })
    }

    pub fn key(&self) -> (AssetPath, usize) {
        (self.document.path.clone(), self.index)
    }

    /// The reference that is the value of `key` in `fields`, which are a part of this resource.
    pub fn reference_in(&self, fields: &impl Fields, key: &str) -> Option<ResourceRef> {
        let value = fields.field(key).filter(|value| value.is_reference())?.clone();
        Some(ResourceRef { document: self.document.clone(), value })
    }

    pub fn reference(&self, key: &str) -> Option<ResourceRef> {
        self.reference_in(self, key)
    }
}

impl Fields for ResolvedResource {
    fn field(&self, key: &str) -> Option<&Value> {
        self.resource().properties.get(key)
    }
}

/// What a reference leads to.
pub(super) enum Target {
    Resource(ResolvedResource),
    /// An image, a model or another file that Godot imports.
    Imported(AssetPath),
    /// A warning has been given.
    Missing,
}

impl Importer<'_> {
    pub async fn follow(&mut self, reference: &ResourceRef) -> Result<Target> {
        let ResourceRef { document, value } = reference;
        match *value {
            Value::Internal(index) if index < document.resources.len() => {
                Ok(Target::Resource(ResolvedResource { document: document.clone(), index }))
            }
            Value::External(index) if index < document.externals.len() => {
                self.follow_external(&document.path, &document.externals[index]).await
            }
            _ => {
                self.builder.warnings.seen(
                    OmissionKind::Unreadable,
                    "references to resources that are not declared",
                    &document.path,
                );
                Ok(Target::Missing)
            }
        }
    }

    pub async fn follow_external(
        &mut self,
        from: &AssetPath,
        external: &External,
    ) -> Result<Target> {
        let path = self.locate(from, external).await?;
        let own = [
            "tscn",
            "escn",
            "scn",
            "tres",
            "res",
            "mesh",
            "meshlib",
            "material",
            "multimesh",
            "skin",
            "anim",
            "shape",
            "atlastex",
        ];
        if !own.iter().any(|extension| path.has_extension(extension)) {
            return Ok(Target::Imported(path));
        }
        if !self.files.documents.contains_key(&path) {
            let read = self.context.read(&path).await;
            let parsed = read.and_then(|bytes| parse(&bytes, path.clone(), self.context));
            let document = self.tolerate(parsed, &path)?.map(Arc::new);
            self.files.documents.insert(path.clone(), document);
        }
        // A text scene may have no resource at all.
        let found = |document: Arc<Document>| ResolvedResource {
            index: document.resources.len().saturating_sub(1),
            document,
        };
        Ok(self.files.documents[&path].clone().map(found).map_or(Target::Missing, Target::Resource))
    }

    /// A resource of one of Godot's own files.
    pub async fn resource(
        &mut self,
        reference: Option<ResourceRef>,
    ) -> Result<Option<ResolvedResource>> {
        let Some(reference) = reference else { return Ok(None) };
        let target = self.follow(&reference).await?;
        Ok(self.expect_resource(target))
    }

    pub fn expect_resource(&mut self, target: Target) -> Option<ResolvedResource> {
        let path = match target {
            Target::Resource(found) if found.index < found.document.resources.len() => {
                return Some(found);
            }
            Target::Resource(found) => found.document.path.clone(),
            Target::Imported(path) => path,
            Target::Missing => return None,
        };
        self.builder.warnings.seen(
            OmissionKind::Unreadable,
            "files that are not the resource that is asked for",
            path,
        );
        None
    }

    /// Where a file is: at its path, or else where the project has its id.
    async fn locate(&mut self, from: &AssetPath, external: &External) -> Result<AssetPath> {
        let path = self.files.path(from, external);
        let Some(uid) = external.uid.or(project::parse_uid(&external.path)) else {
            return Ok(path);
        };
        if let Some(actual_path) = self.files.actual_paths.get(&path) {
            return Ok(actual_path.clone());
        }
        let mut actual_path = path.clone();
        if !self.builder.textures.is_loaded(&path)
            && self
                .context
                .read(&path)
                .await
                .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            && let Some((moved, _)) =
                self.files.project.find_and_read(uid.into(), AssetPath::clone).await?
        {
            actual_path = moved;
        }
        self.files.actual_paths.insert(path, actual_path.clone());
        Ok(actual_path)
    }

    /// Turns an error in another file into a warning, unless it must fail the whole load.
    pub fn tolerate<T>(&mut self, result: Result<T>, file: &AssetPath) -> Result<Option<T>> {
        let error = match result {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        let error = error.in_file(file);
        match error.kind() {
            _ if is_fatal(&error) => return Err(error),
            ErrorKind::NotFound if error.to_string() == format!("{file}: not found") => {
                self.builder.warnings.seen(OmissionKind::Missing, "missing files", file);
            }
            _ => self.builder.warnings.seen(
                OmissionKind::Unreadable,
                "files that cannot be read",
                error,
            ),
        }
        Ok(None)
    }
}
