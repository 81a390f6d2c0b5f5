//! FBX and OBJ files as the editor imports them, following their `.meta` files.

use std::{mem::take, sync::Arc};

use glam::DQuat;

use super::{
    SPACE,
    baked_axes::BakedAxes,
    camera_light::{CameraComponent, LightComponent},
    collider::{self, ColliderComponent},
    component::{ANIMATION, ANIMATOR, OtherComponent},
    field::Field,
    importer::Importer,
    lod_group, material,
    mesh::{self, Joint, MeshData},
    model_ids::{asset_ids, id_table, is_helper, with_ids},
    object::{Object, Reference, Renderer},
    project::meta_of,
    shared_models::SharedModel,
    template::Template,
    yaml::Yaml,
};
use crate::base::{error::Result, hash::FastMap, path::AssetPath, pose::LocalPose};
use crate::formats::fbx::{Convention, Document};
use crate::scene::{Mesh, Node, SceneBundle};
use crate::source::bytes::Bytes;

pub(super) struct Model {
    pub document: Document,
    pub template: Arc<Template>,
    pub meshes: Vec<Arc<MeshData>>,
    /// The index for each id of a mesh or a material.
    pub mesh_ids: FastMap<i64, usize>,
    pub material_ids: FastMap<i64, usize>,
    /// Whether some faces have no material.
    pub has_faces_without_material: bool,
    pub metres: f64,
    /// The index of the object that the document's first node became.
    pub first_node: usize,
    /// The name of the document's node that became the root; empty if none did.
    pub top_name: String,
    pub baked_axes: Option<BakedAxes>,
    pub rig: Rig,
    /// Those of its `.meta` file.
    pub settings: Yaml,
    /// What stands for each of the document's materials.
    materials: Vec<Option<Reference>>,
    /// Holds only the warnings and omissions of its import.
    report: SceneBundle,
}

/// The setting "Animation Type".
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rig {
    Legacy,
    Generic,
    Humanoid,
}

pub(super) fn is_model(path: &AssetPath) -> bool {
    path.has_extension("fbx") || path.has_extension("obj")
}

impl Importer {
    pub async fn model(&mut self, path: &AssetPath) -> Result<Arc<Model>> {
        if !self.models.contains_key(path) {
            let model = self.shared_model(path).await;
            self.models.insert(path.clone(), model);
        }
        self.models[path].clone()
    }

    /// Imports a model, unless another load has just imported the same.
    async fn shared_model(&mut self, path: &AssetPath) -> Result<Arc<Model>> {
        let files = [self.read(path).await?, self.project.read(meta_of(path)).await?];
        self.project.index_likely_folders().await?;
        let known = self.shared_models.find(path, &files).filter(|known| {
            let Model { document, settings, materials, .. } = &*known.model;
            *materials == self.model_materials(document, settings, path)
        });
        let shared = match known {
            Some(known) => self.budget().spend(known.cost, 1).map(|()| known)?,
            None => {
                let before = self.budget().left();
                let model = Arc::new(self.import_model(path, &files).await?);
                let cost = before.saturating_sub(self.budget().left());
                SharedModel { path: path.clone(), files, model, cost }
            }
        };
        let model = shared.model.clone();
        self.builder.warnings.add_of_model(path.file(), &model.report);
        // An OBJ file's libraries may have changed.
        if !path.has_extension("obj") {
            self.shared_models.keep(shared);
        }
        Ok(model)
    }

    async fn import_model(
        &mut self,
        path: &AssetPath,
        [bytes, settings]: &[Bytes; 2],
    ) -> Result<Model> {
        let meta = meta_of(path);
        let settings = Yaml::parse(&settings.text()?, 1, self.budget());
        let settings = settings.map_err(|error| error.in_file(&meta))?;
        let settings = &settings["ModelImporter"];
        let context = self.project.context.clone();
        let is_obj = path.has_extension("obj");
        let mut document = if is_obj {
            let read = |path| self.project.read(path);
            Document::obj(bytes, path, Convention::Unity, &context, read).await?
        } else {
            Document::fbx(bytes, Convention::Unity, &context)?
        };

        let flag = |key: &str, default| settings["meshes"][key].flag().unwrap_or(default);
        let unit = if flag("useFileScale", true) { document.metres() } else { 1.0 };
        let metres = unit * settings["meshes"]["globalScale"].number().unwrap_or(1.0);
        let mut shapes = document.hierarchy(metres, &context).await?;
        for omission in &mut shapes.omissions {
            path.file().clone_into(&mut omission.file);
        }
        let report = SceneBundle {
            warnings: take(&mut shapes.warnings),
            omissions: take(&mut shapes.omissions),
            ..SceneBundle::default()
        };
        let ufbx::Quat { x, y, z, w } = document.scene.metadata.root_rotation;
        let baked_axes = (flag("bakeAxisConversion", false) && !is_obj)
            .then(|| BakedAxes::apply(&mut shapes, DQuat::from_xyzw(x, y, z, w)));
        if is_obj {
            shapes.nodes = shapes.meshes.iter().enumerate().map(group_node).collect();
        }

        // A single topmost node is merged into the root.
        let table = id_table(settings);
        let tops: Vec<_> = shapes.nodes.iter().filter(|node| node.parent.is_none()).collect();
        let is_listed = |name: &str| table.iter().any(|row| row.class == 4 && row.name == name);
        let merges = !is_obj && !flag("preserveHierarchy", false);
        let first_node = usize::from(!matches!(tops[..], [top] if merges && !is_listed(&top.name)));

        let materials = self.model_materials(&document, settings, path);
        let mut objects = vec![Object::default(); first_node];
        for node in &shapes.nodes {
            let mut object = object(node, &shapes, first_node, path, &materials);
            object.light.take_if(|_| !flag("importLights", false));
            object.camera.take_if(|_| !flag("importCameras", false));
            if let Some(renderer) = &mut object.renderer {
                renderer.disabled = node.hidden && flag("importVisibility", false);
            }
            if object.mesh.is_some() && flag("addColliders", false) {
                let mut collider = ColliderComponent::new(collider::MESH);
                collider.mesh = object.mesh.clone();
                object.colliders.push(collider);
            }
            self.budget().spend(1, object.byte_size())?;
            objects.push(object);
        }
        let top_name = std::mem::replace(&mut objects[0].name, path.stem().to_owned());
        let file = Arc::<str>::from(path.file());
        objects.iter_mut().for_each(|object| object.file = file.clone());
        let rig = match settings["animationType"].integer() {
            Some(1) => Rig::Legacy,
            Some(3) => Rig::Humanoid,
            _ => Rig::Generic,
        };
        objects[0].others.push(player(rig, path));
        let ends = settings["meshes"]["lODScreenPercentages"].items().iter();
        let ends: Vec<_> = ends.map(|end| end.float(0.0)).collect();
        lod_group::add_to_model(&shapes, first_node, &ends, &mut objects);
        let meshes = meshes(&shapes);
        let mesh_ids = asset_ids("Mesh", mesh::CLASS, meshes.iter().map(|it| &*it.name), &table);
        let names = document.materials().map(|(name, _)| name);
        let material_ids = asset_ids("Material", material::CLASS, names, &table);
        let template = Arc::new(with_ids(objects, &table));
        let mut primitives = shapes.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let has_faces_without_material = primitives.any(|primitive| primitive.material.is_none());
        Ok(Model {
            document,
            has_faces_without_material,
            template,
            meshes,
            mesh_ids,
            material_ids,
            metres,
            first_node,
            top_name,
            baked_axes,
            rig,
            settings: settings.clone(),
            materials,
            report,
        })
    }

    /// The material that Unity uses for each of the document's own.
    fn model_materials(
        &self,
        document: &Document,
        settings: &Yaml,
        path: &AssetPath,
    ) -> Vec<Option<Reference>> {
        let remaps = settings["externalObjects"].items().iter();
        let remaps: FastMap<_, _> = remaps
            .filter(|remap| remap["first"]["type"].text().ends_with("Material"))
            .filter_map(|it| {
                Some((it["first"]["name"].text(), Reference::parse(&it["second"], path)?))
            })
            .collect();
        let settings = &settings["materials"];
        let imports = settings["materialImportMode"].or(&settings["importMaterials"]).flag();
        // Older editors wrote each material to a file, named for its texture or for itself.
        let external = imports.is_some() && settings["materialLocation"].flag() != Some(true);
        let materials = document.materials().enumerate().map(|(index, (name, texture))| {
            let file = match (settings["materialName"].integer(), &texture) {
                (Some(0), Some(texture)) => format!("{}.mat", path.with_file(texture).stem()),
                (Some(2), _) => format!("{}-{name}.mat", path.stem()),
                _ => format!("{name}.mat"),
            };
            let file = self.project.find_by_name(&file).filter(|_| external);
            let own = file.map_or(Reference::InModel(path.clone(), index), |file| {
                Reference::InFile(file, material::MAIN_ID)
            });
            remaps.get(name).cloned().or(Some(own).filter(|_| imports != Some(false)))
        });
        materials.collect()
    }
}

/// The component that the editor gives a model's root to play clips.
fn player(rig: Rig, path: &AssetPath) -> OtherComponent {
    let component = match rig {
        Rig::Legacy => {
            let all_clips = Field::Asset(Reference::InModel(path.clone(), 0));
            let fields = Field::map([
                ("m_Animation", all_clips.clone()),
                ("m_Animations", Field::list([all_clips])),
            ]);
            OtherComponent { fields, ..OtherComponent::new(ANIMATION, "Animation") }
        }
        _ => OtherComponent::new(ANIMATOR, "Animator"),
    };
    OtherComponent { is_implied: true, ..component }
}

fn group_node((index, mesh): (usize, &Mesh)) -> Node {
    let name = if mesh.name.is_empty() { "default" } else { &mesh.name };
    Node::new(name, None, LocalPose::IDENTITY).with_mesh(index)
}

fn object(
    node: &Node,
    shapes: &SceneBundle,
    first_node: usize,
    path: &AssetPath,
    materials: &[Option<Reference>],
) -> Object {
    let joints = node.skin.iter().flat_map(|&skin| &shapes.skins[skin].joints);
    let renderer = node.mesh.map(|mesh| &shapes.meshes[mesh]).map(|mesh| Renderer {
        materials: mesh.primitives.iter().map(|it| materials[it.material?].clone()).collect(),
        bones: joints.map(|joint| Some(first_node + joint)).collect(),
        weights: mesh.weights.clone(),
        ..Renderer::default()
    });
    Object {
        name: node.name.clone(),
        parent: node.parent.map(|parent| first_node + parent).or(first_node.checked_sub(1)),
        local: SPACE.pose(node.local),
        mesh: node.mesh.map(|mesh| Reference::InModel(path.clone(), mesh)),
        renderer,
        light: node.light.map(|light| LightComponent::imported(light).into()),
        camera: node.camera.map(|camera| CameraComponent::imported(camera).into()),
        extras: node.extras.clone(),
        ..Object::default()
    }
}

/// Converts the model's meshes. Each is named for the first node that draws it, and its parts are
/// numbered in order.
fn meshes(shapes: &SceneBundle) -> Vec<Arc<MeshData>> {
    let mut first_users = vec![None; shapes.meshes.len()];
    for (index, node) in shapes.nodes.iter().enumerate().rev() {
        if let Some(mesh) = node.mesh {
            first_users[mesh] = Some((index, node));
        }
    }
    let meshes = shapes.meshes.iter().zip(first_users).map(|(mesh, user)| {
        let parts = mesh.primitives.iter().map(|it| it.geometry.clone()).enumerate().collect();
        let Some((index, node)) = user else { return MeshData { parts, ..MeshData::default() } };
        let named = node.parent.filter(|_| is_helper(&node.name)).unwrap_or(index);
        let skin = node.skin.iter().map(|&skin| &shapes.skins[skin]);
        let joints = skin.flat_map(|skin| skin.joints.iter().zip(&skin.inverse_binds));
        let joints = joints.map(|(&joint, &inverse_bind)| Joint {
            name: Some(shapes.nodes[joint].name.clone()),
            is_renderer: joint == index,
            inverse_bind,
        });
        MeshData { name: shapes.nodes[named].name.clone(), parts, joints: joints.collect() }
    });
    meshes.map(Arc::new).collect()
}
