//! What one load has read so far, so that it reads and converts each thing once.

use std::sync::Arc;

use super::{
    animation::AnimationState,
    extras::ExtrasState,
    file::File,
    material::Shader,
    mesh::MeshData,
    model::Model,
    object::Reference,
    project::{self, Guid},
    script::Script,
    shared_models::SharedModels,
    template::Template,
    terrain::Terrain,
    yaml::Yaml,
};
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    path::AssetPath,
};
use crate::import::{ProjectFiles, SceneBuilder, hierarchy::SceneStack, mesh_shapes::MeshShapes};
use crate::scene::TextureRole;
use crate::source::bytes::Bytes;

/// The state of one load. Each module adds the methods for its part.
pub(super) struct Importer {
    pub project: ProjectFiles,
    pub builder: SceneBuilder<Reference>,
    pub templates: FastMap<AssetPath, Result<Arc<Template>>>,
    pub open_prefabs: SceneStack,
    pub models: FastMap<AssetPath, Result<Arc<Model>>>,
    pub shared_models: Arc<SharedModels>,
    pub meshes: FastMap<Reference, Option<Arc<MeshData>>>,
    /// ProBuilder's, by the addresses of their scripts' fields.
    pub built_meshes: FastMap<usize, Option<Arc<MeshData>>>,
    pub terrains: FastMap<Reference, Option<Arc<Terrain>>>,
    /// The index of each texture that is saved in one of Unity's own files.
    pub saved_images: FastMap<(AssetPath, i64, TextureRole), usize>,
    pub scripts: FastMap<(Guid, i64), Arc<Script>>,
    pub shaders: FastMap<Guid, Option<Arc<Shader>>>,
    pub animation: AnimationState,
    pub extras: ExtrasState,
    pub mesh_shapes: MeshShapes,
    /// Read at the first object that is not in the first layer.
    pub layer_names: Option<Vec<String>>,
    /// Read at the first collider.
    pub collision_matrix: Option<[u32; 32]>,
    located: FastMap<Guid, Result<AssetPath>>,
    /// Files that were read to locate them, until they are parsed.
    unparsed: FastMap<AssetPath, Bytes>,
    files: FastMap<AssetPath, Result<Arc<File>>>,
}

impl Importer {
    pub fn new(project: ProjectFiles, shared_models: Arc<SharedModels>) -> Self {
        Self {
            builder: SceneBuilder::new(&project.context),
            project,
            templates: FastMap::default(),
            open_prefabs: SceneStack::default(),
            models: FastMap::default(),
            shared_models,
            meshes: FastMap::default(),
            built_meshes: FastMap::default(),
            terrains: FastMap::default(),
            saved_images: FastMap::default(),
            scripts: FastMap::default(),
            shaders: FastMap::default(),
            animation: AnimationState::default(),
            extras: ExtrasState::default(),
            layer_names: None,
            mesh_shapes: MeshShapes::default(),
            collision_matrix: None,
            located: FastMap::default(),
            unparsed: FastMap::default(),
            files: FastMap::default(),
        }
    }

    pub fn budget(&self) -> &Budget {
        self.project.context.budget()
    }

    /// The file that a reference leads to, and the id in it.
    pub async fn locate(&mut self, reference: &Reference) -> Result<(AssetPath, i64)> {
        let (guid, id) = match reference {
            Reference::InFile(path, id) => return Ok((path.clone(), *id)),
            Reference::InModel(path, _) => return Ok((path.clone(), 0)),
            &Reference::Guid(guid, id) => (guid, id),
            Reference::Part(..) => return Err(Error::new(ErrorKind::NotFound, "it has no file")),
        };
        if !self.located.contains_key(&guid) {
            let path = project::open(&mut self.project, guid, AssetPath::clone).await.map(
                |(path, bytes)| {
                    self.unparsed.insert(path.clone(), bytes);
                    path
                },
            );
            self.located.insert(guid, path);
        }
        Ok((self.located[&guid].clone()?, id))
    }

    pub async fn read(&mut self, path: &AssetPath) -> Result<Bytes> {
        match self.unparsed.remove(path) {
            Some(bytes) => Ok(bytes),
            None => self.project.read(path.clone()).await,
        }
    }

    pub async fn file(&mut self, path: &AssetPath) -> Result<Arc<File>> {
        if !self.files.contains_key(path) {
            let file = self.read(path).await;
            let file = file.and_then(|bytes| match File::parse(&bytes, self.budget()) {
                Err(_) if !is_native(path) => {
                    Err(Error::unsupported("only FBX and OBJ models are read"))
                }
                file => file.map(Arc::new),
            });
            self.files.insert(path.clone(), file);
        }
        self.files[path].clone()
    }

    /// The fields of the object `id`, which must be of this class.
    pub async fn fields(&mut self, path: &AssetPath, id: i64, class: u32) -> Result<Yaml> {
        Ok(self.fields_among(path, id, &[class]).await?.1)
    }

    /// The class and the fields of the object `id`, which must be of one of these classes.
    pub async fn fields_among(
        &mut self,
        path: &AssetPath,
        id: i64,
        classes: &[u32],
    ) -> Result<(u32, Yaml)> {
        let file = self.file(path).await?;
        let entry = file.entry(id).filter(|entry| classes.contains(&entry.class));
        let absent =
            || Error::new(ErrorKind::NotFound, format_args!("it has no such object ({id})"));
        let entry = entry.ok_or_else(absent)?;
        Ok((entry.class, file.fields(entry, self.budget())?))
    }
}

/// Whether this is one of Unity's own files, and not a model that the editor imports.
fn is_native(path: &AssetPath) -> bool {
    let foreign =
        ["blend", "dae", "3ds", "dxf", "max", "ma", "mb", "skp", "spm", "st", "gltf", "glb"];
    !foreign.iter().any(|extension| path.has_extension(extension))
}
