//! A static or a skeletal mesh, read once for all the components that show it.

pub(super) mod collision;
mod description;
pub(super) mod levels;
mod place;

use std::sync::Arc;

use self::collision::Response;
pub(super) use self::place::{Attachments, Look};
use super::{
    Importer,
    content::{Export, Reference},
    pose,
    rig::Bone,
    stand_ins,
    values::Fields,
};
use crate::base::{
    bounds::Aabb,
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::import::Warnings;
use crate::scene::{Collider, Geometry, Node, Omission, OmissionKind};

/// By the keys of their references; `None` for one that cannot be read.
pub(super) type Models = FastMap<String, Option<Arc<Model>>>;

#[derive(Clone, Default)]
pub(super) struct Model {
    pub name: String,
    pub levels: Vec<Level>,
    /// Around all levels.
    pub bounds: Option<Aabb>,
    /// The material of each slot.
    pub materials: Vec<Option<Reference>>,
    pub colliders: Vec<Collider>,
    pub response: Response,
    pub sockets: Vec<Socket>,
    /// Each after its parent.
    pub bones: Vec<Bone>,
}

#[derive(Clone)]
pub(super) struct Level {
    pub sections: Vec<Section>,
    /// The share of the view's height below which it takes over from the level before.
    pub screen_size: Option<f32>,
}

/// The part of a level that has one material.
#[derive(Clone)]
pub(super) struct Section {
    pub geometry: Arc<Geometry>,
    pub slot: usize,
    pub casts_shadow: bool,
}

#[derive(Clone)]
pub(super) struct Socket {
    name: String,
    /// Empty on a static mesh.
    bone: String,
    pose: LocalPose,
}

impl Model {
    pub fn new(name: &str, levels: Vec<Level>) -> Self {
        let sections = levels.iter().flat_map(|level| &level.sections);
        let bounds = sections.filter_map(|it| it.geometry.bounds()).reduce(Aabb::union);
        Self { name: name.to_owned(), levels, bounds, ..Self::default() }
    }
}

impl Importer<'_> {
    /// A mesh or a skeleton that is the load's own file.
    pub(super) async fn import_model(&mut self, asset: &Export) -> Result<()> {
        self.builder.textures.keep_unused();
        self.builder.warnings.set_place("", &asset.name());
        let model = self.read_model(asset).await?;
        let node = self.builder.add_node(Node::new(&*model.name, None, LocalPose::IDENTITY))?;
        self.place_model(&model, node, &Look::default()).await.map(drop)
    }

    /// The mesh that a component refers to. `None` after a warning.
    pub(super) async fn model(&mut self, reference: &Reference) -> Result<Option<Arc<Model>>> {
        let key = reference.key();
        if let Some(known) = self.models.get(&key) {
            return Ok(known.clone());
        }
        let model = match self.files.open(reference).await {
            Ok(asset) => {
                let (file, node) = self.builder.warnings.place();
                self.builder.warnings.set_place(asset.file(), &node);
                let model = self.read_model(&asset).await;
                self.builder.warnings.set_place(&file, &node);
                self.files.close(&asset.package);
                model.map_err(|error| error.in_file(&asset.package.path))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => stand_ins::mesh(reference)
                .inspect(|_| stand_ins::note(reference, &mut self.builder.warnings))
                .ok_or(error),
            Err(error) => Err(error),
        };
        let part = format!("mesh {:?}", reference.name());
        let model = self.builder.warnings.tolerate(part, model)?.map(Arc::new);
        Ok(self.models.entry(key).or_insert(model).clone())
    }

    async fn read_model(&mut self, asset: &Export) -> Result<Model> {
        match &*asset.class() {
            "StaticMesh" => self.static_mesh(asset),
            "SkeletalMesh" => self.skeletal_mesh(asset).await,
            "Skeleton" => self.skeleton_model(asset),
            class => Err(Error::unsupported(format_args!("a {class} is not read as a mesh"))),
        }
    }

    fn static_mesh(&mut self, asset: &Export) -> Result<Model> {
        let (package, mesh) = (&*asset.package, &asset.read()?);
        let (budget, warnings) = (self.context.budget(), &mut self.builder.warnings);
        let (levels, materials) = levels::levels(package, mesh, self.context, warnings)?;
        let body = collision::colliders(package, mesh, &levels, budget, warnings);
        let body = warnings.tolerate("the mesh's collision", body)?;
        let (colliders, response) = body.unwrap_or_default();
        let sockets = warnings.tolerate("a socket, with the others,", sockets(asset, budget))?;
        Ok(Model {
            materials: materials.into_iter().map(|it| asset.reference(it)).collect(),
            colliders,
            response,
            sockets: sockets.unwrap_or_default(),
            ..Model::new(&mesh.name, levels)
        })
    }
}

/// The sockets of a mesh or a skeleton.
pub(super) fn sockets(asset: &Export, budget: &Budget) -> Result<Vec<Socket>> {
    let mut all = asset.read()?.properties.objects("Sockets");
    let mut seen = crate::base::hash::FastSet::default();
    all.retain(|&socket| socket > 0 && seen.insert(socket));
    let socket = |index| {
        let fields = Fields::of(&asset.at(index), budget)?;
        let [name, bone] = ["SocketName", "BoneName"].map(|it| fields.text(it).to_owned());
        Ok(Socket { name, bone, pose: pose::relative(&fields) })
    };
    all.into_iter().map(socket).collect()
}

/// Adds what was mended or dropped while a mesh was built.
pub(super) fn note_repairs(repairs: Vec<String>, warnings: &mut Warnings) {
    for repair in repairs {
        warnings.add_as(&repair, Omission::new(OmissionKind::Geometry, &repair, ""));
    }
}
