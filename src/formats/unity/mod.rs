//! Unity's scenes, prefabs, meshes, terrains, clips, controllers and packages.
//!
//! A file becomes a [`Template`] of game objects, in which the prefabs and models that it
//! instantiates are expanded; that is then assembled with the meshes and materials it refers to.

mod animation;
mod assemble;
mod baked_axes;
mod binary;
mod camera_light;
mod collider;
mod component;
mod compressed;
mod extras;
mod field;
mod file;
mod importer;
mod lod_group;
mod material;
mod mesh;
mod model;
mod model_ids;
mod numbers;
mod object;
mod pro_builder;
mod project;
mod script;
mod settings;
mod shared_models;
mod sky;
mod template;
mod terrain;
mod texture;
mod vertex_data;
mod yaml;

use std::sync::Arc;

use glam::DQuat;

use self::{
    component::{OtherComponent, TERRAIN, TERRAIN_COLLIDER},
    field::Field,
    file::File,
    importer::Importer,
    object::{Component, Object, Reference, Renderer},
    project::meta_of,
    template::Template,
};
use super::{fbx::FbxLoader, obj::ObjLoader};
use crate::base::{
    error::{Error, ErrorKind, Result},
    path::AssetPath,
};
use crate::geometry::polygons::Space;
use crate::import::{ProjectFiles, ProjectIndex};
use crate::load::{context::LoadContext, loader::Loader, registry::Registry};
use crate::scene::{Omission, OmissionKind, SceneBundle};
use crate::source::UnityPackageSource;

/// From Unity's space to glTF's, and back.
const SPACE: Space = Space::Y_UP_LEFT;
/// About Y. Unity's cameras and lights look along +Z, and glTF's along -Z.
const HALF_TURN: DQuat = DQuat::from_xyzw(0.0, 1.0, 0.0, 0.0);

pub(super) fn register(registry: &mut Registry) {
    let index = project::new_index();
    registry.add_loader(ModelLoader(FbxLoader, index.clone()));
    registry.add_loader(ModelLoader(ObjLoader, index.clone()));
    registry.add_loader(SceneLoader(index));
    registry.add_loader(PackageLoader);
}

struct SceneLoader(Arc<ProjectIndex>);

impl Loader for SceneLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["unity", "prefab", "asset", "anim", "controller", "overridecontroller"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        File::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let mut importer =
            Importer::new(project::around(context, &self.0), context.pipeline().lingering.share());
        let template = importer.root_template(context.path()).await?;
        importer.add_scene_settings(context.path()).await?;
        importer.assemble(&template, Vec::new()).await
    }
}

impl Importer {
    /// The template for the file that is loading: its objects, or else an object for each mesh and
    /// terrain. It is empty for the other files that are read, which go straight to the builder.
    async fn root_template(&mut self, path: &AssetPath) -> Result<Arc<Template>> {
        let file = self.file(path).await?;
        let holds_objects = file.entries.iter().any(|entry| {
            Component::of_class(entry.class).is_some() || entry.class == template::INSTANCE
        });
        if holds_objects || path.has_extension("unity") {
            return self.prefab_template(path.clone()).await;
        }
        let mut template = Template::default();
        for entry in file.entries.iter().filter(|entry| entry.class == mesh::CLASS) {
            let reference = Reference::InFile(path.clone(), entry.id);
            let data = self.read_mesh(&reference).await?;
            let name = data.name.clone();
            let renderer = Some(Renderer::default());
            self.meshes.insert(reference.clone(), Some(data));
            template.objects.push(Object {
                name,
                mesh: Some(reference),
                renderer,
                ..Object::default()
            });
        }
        for entry in file.entries.iter().filter(|entry| entry.class == terrain::DATA) {
            let fields = Field::map([(
                "m_TerrainData",
                Field::Asset(Reference::InFile(path.clone(), entry.id)),
            )]);
            let component = |class| OtherComponent {
                fields: fields.clone(),
                is_implied: true,
                ..OtherComponent::new(class, "")
            };
            let others = [TERRAIN, TERRAIN_COLLIDER].map(component).into();
            self.require_terrain(path, entry.id).await?;
            template.objects.push(Object { name: path.stem().into(), others, ..Object::default() });
        }
        if template.objects.is_empty()
            && !self.add_script_asset(path).await?
            && !self.add_animation_file(path).await?
        {
            let class = file.class_name(&file.entries[0]);
            let cause = format_args!("this Unity asset is a {class}, with no objects or meshes");
            return Err(Error::new(ErrorKind::WrongType, cause));
        }
        Ok(Arc::new(template))
    }
}

/// Loads a model that has a `.meta` file as the editor does, and leaves any other to its own
/// loader.
struct ModelLoader<L>(L, Arc<ProjectIndex>);

impl<L: Loader<Asset = SceneBundle>> Loader for ModelLoader<L> {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        self.0.extensions()
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        self.0.recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let path = context.path();
        let is_named_right =
            self.extensions().iter().any(|extension| path.has_extension(extension));
        let meta = if is_named_right { context.read(meta_of(path)).await.ok() } else { None };
        if !meta.is_some_and(|meta| meta.text().is_ok_and(|text| text.contains("\nModelImporter:")))
        {
            return self.0.load(context).await;
        }
        let mut importer = Importer::new(project::around(context, &self.1), Arc::default());
        let model = importer.model(path).await?;
        let clips = importer.clips_of_model(path).await?;
        // Its own player would add the same clips again.
        let mut template = Template::clone(&model.template);
        template.objects[0].others.clear();
        importer.assemble(&template, clips).await
    }
}

/// Places a package's first scene, or else all its prefabs, or else all its models.
struct PackageLoader;

impl Loader for PackageLoader {
    type Asset = SceneBundle;

    fn extensions(&self) -> &[&str] {
        &["unitypackage"]
    }

    fn recognizes(&self, bytes: &[u8]) -> bool {
        UnityPackageSource::recognizes(bytes)
    }

    async fn load(&self, context: &LoadContext) -> Result<SceneBundle> {
        let mut package = UnityPackageSource::unpack(&*context.bytes().await?, context.budget())?;
        let files = package.files.iter().map(|file| AssetPath::from_parts(None, file, None));
        let with =
            |extension| files.clone().filter(move |it: &AssetPath| it.has_extension(extension));
        let (scenes, prefabs): (Vec<_>, Vec<_>) =
            (with("unity").collect(), with("prefab").collect());
        let models: Vec<_> = files.clone().filter(model::is_model).collect();
        let warnings = std::mem::take(&mut package.warnings);
        let mut importer = Importer::new(
            ProjectFiles::in_archive(context, &project::new_index(), package),
            Arc::default(),
        );
        importer.builder.warnings.add_all(warnings);

        let mut all = Template::default();
        if let Some((first, others)) = scenes.split_first() {
            let scene =
                importer.template(first.clone()).await.map_err(|error| error.in_file(first))?;
            all.append(&scene, None);
            importer.add_scene_settings(first).await.map_err(|error| error.in_file(first))?;
            for other in others {
                let cause = "only the first is placed";
                let omission = Omission::new(
                    OmissionKind::Other,
                    "a package's other scenes are left out",
                    other,
                );
                importer
                    .builder
                    .warnings
                    .add_as(format_args!("the scene {other} is left out: {cause}"), omission);
            }
        } else if prefabs.is_empty() && models.is_empty() {
            let cause = "the package holds no scene, prefab or model";
            return Err(Error::new(ErrorKind::NotFound, cause));
        } else {
            for path in if prefabs.is_empty() { models } else { prefabs } {
                let template =
                    importer.template(path.clone()).await.map_err(|it| it.in_file(&path));
                if let Some(template) = importer.builder.warnings.tolerate("a prefab", template)? {
                    context.limits().check_nodes(all.objects.len() + template.objects.len())?;
                    all.append(&template, None);
                }
            }
        }
        importer.assemble(&all, Vec::new()).await
    }
}
