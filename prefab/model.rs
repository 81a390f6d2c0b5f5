//! A bundle whose payloads have moved into the arenas. A label has a subset of it.

use std::sync::Arc;

use super::{
    by_index::ByIndex,
    components::{AnimationClips, Name, name::Names},
    file_index::FileIndex,
};
use crate::base::{error::Result, hash::FastMap};
use crate::load::{context::LoadContext, extents::Extents, request::Request, requester::Requester};
use crate::prefab::shared::Shared;
use crate::scene::{
    AnimationGraph, Environment, Extras, Geometry, Material, Mesh, Node, Omission, Scene,
    SceneBundle, SceneTexture, Skin, Texture, extent::Extent,
};
use crate::store::{Asset, Handle, UntypedHandle};

pub(crate) struct Model {
    /// All the file's, in a label too.
    pub nodes: Arc<[Node]>,
    /// Of the nodes.
    pub names: Shared<Names>,
    pub scenes: Arc<[Scene]>,
    pub default_scene: usize,
    pub meshes: ByIndex<ModelMesh>,
    pub materials: Vec<Handle<Material>>,
    /// The index in the file of each of `materials`, rising; `None` if it has them all.
    pub material_indices: Option<Vec<usize>>,
    pub textures: Vec<(String, Handle<Texture>)>,
    pub skins: ByIndex<(Handle<Skin>, Arc<Skin>)>,
    pub clips: AnimationClips,
    pub environment: Option<Environment>,
    pub variants: Arc<[String]>,
    pub extras: Extras,
    pub warnings: Arc<Vec<String>>,
    pub omissions: Arc<[Omission]>,
    pub graphs: Vec<(String, Handle<AnimationGraph>)>,
    pub file: Arc<FileIndex>,
    pub extents: Arc<Extents>,
    /// Its share of `nodes` and `names`.
    pub(super) node_bytes: usize,
}

#[derive(Clone)]
pub(crate) struct ModelMesh {
    pub primitives: Vec<ModelPrimitive>,
    /// One for each morph target.
    pub weights: Arc<[f32]>,
    pub morph_names: Arc<[Box<str>]>,
}

#[derive(Clone)]
pub(crate) struct ModelPrimitive {
    pub geometry: Handle<Geometry>,
    pub material: Handle<Material>,
    /// Of `material` among the model's; `None` for the default one.
    pub material_index: Option<usize>,
    /// Pairs of a variant's index and a material's.
    pub variants: Vec<(usize, usize)>,
    pub extent: Arc<Extent>,
}

/// Whose sub-assets a model's parts become.
pub(crate) enum Home<'a> {
    File(&'a LoadContext),
    /// With the parts that are assets already, by the addresses of their values.
    Memory(&'a Requester, &'a FastMap<usize, UntypedHandle>),
}

impl Home<'_> {
    fn part<T: Asset + Clone + PartialEq>(
        &self,
        label: &str,
        value: Arc<T>,
        needs: Vec<UntypedHandle>,
    ) -> Handle<T> {
        match self {
            Self::File(context) => {
                // A part that a reload leaves as it was keeps its value, and is not uploaded again.
                let value = context.previous(label).filter(|old| *old == value).unwrap_or(value);
                context.add_shared(label, value, needs)
            }
            Self::Memory(requester, known) => {
                let known = known.get(&Arc::as_ptr(&value).addr()).and_then(UntypedHandle::typed);
                known.unwrap_or_else(|| requester.add_shared(value, needs))
            }
        }
    }

    fn label<T: Asset>(&self, label: &str, part: &Handle<T>) {
        if let Self::File(context) = self {
            context.add_label(label, part);
        }
    }

    /// A part with the labels `Kind3` and `Kind/name`.
    fn named<T: Asset + Clone + PartialEq>(
        &self,
        kind: &str,
        index: usize,
        name: &str,
        value: Arc<T>,
        needs: Vec<UntypedHandle>,
    ) -> Handle<T> {
        let part = self.part(&format!("{kind}{index}"), value, needs);
        if !name.is_empty() {
            self.label(&format!("{kind}/{name}"), &part);
        }
        part
    }

    fn texture(&self, index: usize, entry: &SceneTexture) -> Handle<Texture> {
        let texture = entry.texture.clone();
        let Some((path, settings)) = &entry.origin else {
            return self.named("Texture", index, &entry.name, texture, Vec::new());
        };
        let shared =
            self.requester().adopt(Request::new(path).with_settings(settings).key, texture);
        if let Self::File(context) = self {
            context.hold(shared.clone().into());
        }
        self.label(&format!("Texture{index}"), &shared);
        self.label(&format!("Texture/{}", entry.name), &shared);
        shared
    }

    fn graph(&self, index: usize, name: &str, text: &str) -> Result<Handle<AnimationGraph>> {
        let graph = AnimationGraph::from_ron(text);
        let graph = Arc::new(graph.map_err(|error| error.context(format_args!("graph {name:?}")))?);
        let part = match self {
            Self::File(context) => context.add_shared(&format!("Graph{index}"), graph, Vec::new()),
            Self::Memory(requester, _) => requester.add_shared(graph, Vec::new()),
        };
        self.label(&format!("Graph/{name}"), &part);
        Ok(part)
    }

    fn requester(&self) -> Requester {
        match self {
            Self::File(context) => Requester(context.pipeline().clone()),
            Self::Memory(requester, _) => (*requester).clone(),
        }
    }
}

impl Model {
    pub fn new(bundle: &SceneBundle, home: &Home) -> Result<Self> {
        bundle.validate()?;
        Self::of_valid(bundle, home)
    }

    /// Like [`new`](Self::new), but checks the clips on another worker meanwhile.
    pub async fn load(bundle: Arc<SceneBundle>, context: &LoadContext) -> Result<Self> {
        let clips = (!bundle.clips.is_empty()).then(|| {
            let bundle = bundle.clone();
            context.spawn(move || bundle.validate_clips())
        });
        bundle.validate_all_but_clips()?;
        let model = Self::of_valid(&bundle, &Home::File(context))?;
        if let Some(clips) = clips {
            clips.await?;
        }
        Ok(model)
    }

    fn of_valid(bundle: &SceneBundle, home: &Home) -> Result<Self> {
        let textures = bundle.textures.iter().enumerate();
        let textures: Vec<_> =
            textures.map(|(i, entry)| (entry.name.clone(), home.texture(i, entry))).collect();
        let materials = bundle.materials.iter().enumerate().map(|(i, material)| {
            let material = material.map_textures(|&texture| textures[texture].1.clone());
            let needs =
                material.textures.iter().map(|binding| binding.texture.clone().into()).collect();
            home.named("Material", i, &material.name.clone(), Arc::new(material), needs)
        });
        let materials = materials.collect();
        let graphs = bundle.graphs.iter().enumerate();
        let graphs = graphs.map(|(i, (name, text))| Ok((name.clone(), home.graph(i, name, text)?)));
        let graphs = graphs.collect::<Result<_>>()?;
        Ok(Self { graphs, ..Self::with_materials(bundle, home, textures, materials, None) })
    }

    /// With these in place of the valid `bundle`'s own textures and materials.
    pub fn with_materials(
        bundle: &SceneBundle,
        home: &Home,
        textures: Vec<(String, Handle<Texture>)>,
        materials: Vec<Handle<Material>>,
        default_material: Option<Handle<Material>>,
    ) -> Self {
        let mut meshes = Meshes {
            home,
            materials: &materials,
            fallback: default_material,
            geometries: FastMap::default(),
        };
        let skins = bundle.skins.iter().enumerate();
        let clips = bundle.clips_with_morph_names();
        let clips = clips.iter().enumerate().map(|(i, clip)| {
            (Name::new(&clip.name), home.named("Clip", i, &clip.name, clip.clone(), Vec::new()))
        });
        let meshes = bundle.meshes.iter().enumerate().map(|(i, mesh)| meshes.add(i, mesh));
        let skins = skins.map(|(i, skin)| {
            (home.named("Skin", i, &skin.name, skin.clone(), Vec::new()), skin.clone())
        });
        let names = Names::new(bundle.nodes.iter().map(|node| &*node.name));
        let scenes = Arc::<[Scene]>::from(&*bundle.scenes);
        Self {
            nodes: bundle.nodes[..].into(),
            node_bytes: names.byte_size() + Node::total_byte_size(&bundle.nodes),
            file: Arc::new(FileIndex::new(bundle, names.clone(), scenes.clone())),
            extents: home.requester().0.extents.clone(),
            names,
            scenes,
            default_scene: bundle.default_scene,
            meshes: ByIndex::All(meshes.collect()),
            skins: ByIndex::All(skins.collect()),
            clips: AnimationClips::new(clips.collect()),
            materials,
            material_indices: None,
            textures,
            environment: bundle.environment.as_ref().map(|environment| {
                environment.with_cube(home.part(
                    "Environment",
                    environment.cube.clone(),
                    Vec::new(),
                ))
            }),
            variants: bundle.variants[..].into(),
            extras: bundle.extras.clone(),
            warnings: Arc::new(bundle.warnings.clone()),
            omissions: bundle.omissions[..].into(),
            graphs: Vec::new(),
        }
    }

    /// The place among its materials of the one with this index in the file.
    pub fn material_at(&self, file_index: usize) -> Option<usize> {
        match &self.material_indices {
            Some(indices) => indices.binary_search(&file_index).ok(),
            None => (file_index < self.materials.len()).then_some(file_index),
        }
    }

    /// Every asset that it holds.
    pub fn parts(&self) -> Vec<UntypedHandle> {
        let primitives = self.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let parts = primitives
            .flat_map(|primitive| [primitive.geometry.untyped(), primitive.material.untyped()]);
        let parts = parts.chain(self.materials.iter().map(Handle::untyped));
        let parts = parts.chain(self.textures.iter().map(|(_, texture)| texture.untyped()));
        let parts = parts.chain(self.environment.iter().map(|it| it.cube.untyped()));
        let parts = parts.chain(self.skins.iter().map(|(skin, _)| skin.untyped()));
        let parts = parts.chain(self.graphs.iter().map(|(_, graph)| graph.untyped()));
        parts.chain(self.clips.iter().map(|(_, clip)| clip.untyped())).cloned().collect()
    }

    pub fn byte_size(&self) -> usize {
        let primitives = self.meshes.iter().map(|mesh| size_of_val(&*mesh.primitives));
        size_of::<Self>() + self.node_bytes + primitives.sum::<usize>()
    }
}

/// Turns meshes into assets, each distinct geometry once.
struct Meshes<'a> {
    home: &'a Home<'a>,
    materials: &'a [Handle<Material>],
    /// The material of the primitives that name none.
    fallback: Option<Handle<Material>>,
    geometries: FastMap<*const Geometry, (Handle<Geometry>, Arc<Extent>)>,
}

impl Meshes<'_> {
    fn add(&mut self, index: usize, mesh: &Mesh) -> ModelMesh {
        let home = self.home;
        let named = (!mesh.name.is_empty()).then(|| format!("Mesh/{}", mesh.name));
        let mesh_labels = [Some(format!("Mesh{index}")), named];
        let primitives = mesh.primitives.iter().enumerate().map(|(i, primitive)| {
            let source = &primitive.geometry;
            let (geometry, extent) =
                self.geometries.entry(Arc::as_ptr(source)).or_insert_with(|| {
                    let part =
                        home.part(&format!("Mesh{index}/Primitive{i}"), source.clone(), Vec::new());
                    (part, Arc::new(Extent::of(source)))
                });
            for label in mesh_labels.iter().flatten() {
                home.label(&format!("{label}/Primitive{i}"), geometry);
                if mesh.primitives.len() == 1 {
                    home.label(label, geometry);
                }
            }
            let material = match primitive.material {
                Some(material) => &self.materials[material],
                None => self.fallback.get_or_insert_with(|| {
                    home.part("DefaultMaterial", Arc::default(), Vec::new())
                }),
            };
            ModelPrimitive {
                geometry: geometry.clone(),
                material: material.clone(),
                material_index: primitive.material,
                variants: primitive.variants.clone(),
                extent: extent.clone(),
            }
        });
        let targets =
            mesh.primitives.iter().map(|primitive| primitive.geometry.morph_targets.len()).max();
        ModelMesh {
            primitives: primitives.collect(),
            weights: padded(&mesh.weights, targets.unwrap_or(0)),
            morph_names: mesh.morph_names().map(Box::from).collect(),
        }
    }
}

/// `weights`, cut or filled with zeros to `count`.
pub(super) fn padded(weights: &[f32], count: usize) -> Arc<[f32]> {
    (0..count).map(|i| weights.get(i).copied().unwrap_or(0.0)).collect()
}
