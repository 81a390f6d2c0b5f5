//! glTF, FBX and OBJ files as Godot imports them, following their `.import` files.

use std::sync::Arc;

use glam::DVec3;

use super::{
    Importer, animation,
    document::{External, Fields, Properties, Value},
    layout::add_model_nodes,
    material::as_imported,
    mesh::{MeshResource, MeshSurface},
    physics::{self, BODIES},
    project::parse_uid,
    text,
    tree::{Item, ModelOrigin, Tree},
};
use crate::base::{error::Result, hash::FastMap, path::AssetPath, pose::LocalPose};
use crate::geometry::polygons::Space;
use crate::import::{
    geometry_use::VertexColors,
    surface::{Mapping, Surface},
};
use crate::load::request::Request;
use crate::scene::{
    Clip, Collider, DetailRange, OmissionKind, Property, SceneBundle, TextureBinding, TextureSlot,
};
use crate::store::Asset;

/// An imported model as Godot's tree of items. Item indices count from the model's root.
pub(super) struct Model {
    /// Scaled, if its settings say that the scale is applied.
    pub bundle: Arc<SceneBundle>,
    pub meshes: Vec<Arc<MeshResource>>,
    /// The bundle's, after what the settings do to them.
    pub clips: Vec<Clip>,
    /// The scene's index for each of its materials that no other has replaced.
    pub materials: Vec<Option<usize>>,
    /// The item of each node that is placed.
    pub items: Vec<Option<usize>>,
    /// The node of each item but the root and the skeletons.
    pub nodes: FastMap<usize, ModelNode>,
    /// For the item of each skeleton, those of its bones.
    pub bones: FastMap<usize, Vec<usize>>,
}

/// What importing makes of one of a model's nodes.
pub(super) struct ModelNode {
    /// In the model's bundle.
    pub index: usize,
    /// The import hint in its name, or in its mesh's.
    pub hint: Option<&'static str>,
    /// `false` if a hint takes its mesh away.
    pub has_mesh: bool,
    pub hidden: bool,
    /// Its import options.
    pub options: Value,
    pub colliders: Vec<Collider>,
}

impl Importer<'_> {
    /// The options in the `.import` file beside `path`.
    pub async fn import_settings(&mut self, path: &AssetPath) -> Result<Properties> {
        let file = path.with_file(&format!("{}.import", path.file()));
        let Ok(bytes) = self.context.read(&file).await else { return Ok(Properties::default()) };
        let settings =
            bytes.text().and_then(|text| text::parse_settings(&text, self.context.budget()));
        Ok(self.tolerate(settings, &file)?.unwrap_or_default())
    }

    pub async fn model_tree(&mut self, path: &AssetPath) -> Result<Tree> {
        let loading = self.context.load_value::<SceneBundle>(Request::new(path).data_optional());
        let settings = self.import_settings(path).await?;
        let mut bundle = loading.await?;
        let mut root = LocalPose::IDENTITY;
        let scale = settings.field("nodes/root_scale").and_then(Value::number).unwrap_or(1.0);
        if !settings.flag("nodes/apply_root_scale", true) {
            root.scale = DVec3::splat(scale);
        } else if scale != 1.0 {
            self.reserve_copy(&bundle)?;
            bundle = Arc::new(scaled(&bundle, scale));
        }
        if settings.text("import_script/path").is_some_and(|script| !script.is_empty()) {
            self.builder.warnings.seen(OmissionKind::Script, "import scripts are not run", path);
        }
        let meshes = self.merge_model(&bundle, path, &settings).await?;
        let items = vec![None; bundle.nodes.len()];
        let own_material = |index| self.builder.find_material(&(path.clone(), index));
        let materials = (0..bundle.materials.len()).map(own_material).collect();
        let (nodes, bones) = Default::default();
        let clips = animation::imported::clips(&bundle, &settings, self.context.budget())?;
        let mut model = Model { bundle, meshes, clips, materials, items, nodes, bones };
        let mut tree = Tree::default();
        let class = settings.text("nodes/root_type").filter(|class| BODIES.contains(class));
        tree.add(Item::new(path.stem().into(), class.unwrap_or("Node3D"), None, root));
        add_model_nodes(&mut model, &mut tree, &settings);
        self.generate_colliders(&mut model, &mut tree, scale / root.scale.x)?;
        // If Godot wrote the file, it takes the only top node for the root, and paths skip that.
        if tree.items.iter().filter(|item| item.parent == Some(0)).count() == 1 {
            for (index, item) in tree.items.iter().enumerate().filter(|it| it.1.parent == Some(1)) {
                tree.children.entry((0, item.name.clone())).or_insert(index);
            }
        }
        if !model.clips.is_empty() {
            let class = "AnimationPlayer";
            tree.add(Item::new(class.into(), class, Some(0), LocalPose::IDENTITY));
        }
        let model = Arc::new(model);
        for (offset, item) in tree.items.iter_mut().enumerate() {
            item.origin = Some(ModelOrigin { model: model.clone(), offset });
        }
        Ok(tree)
    }

    /// Adds the colliders that hints and options ask for. `scale` is what the model was scaled by.
    fn generate_colliders(&mut self, model: &mut Model, tree: &mut Tree, scale: f64) -> Result<()> {
        for (&item, node) in &mut model.nodes {
            let Some(mesh) = model.bundle.nodes[node.index].mesh else { continue };
            let (mesh, budget) = (&model.bundle.meshes[mesh], self.context.budget());
            let shapes = &mut self.mesh_shapes;
            let made = physics::generated(mesh, node.hint, &node.options, scale, shapes, budget)?;
            if node.has_mesh && !made.is_empty() {
                // Godot puts them on a child, through which scenes change their layers.
                tree.children.entry((item, "StaticBody3D".into())).or_insert(item);
            }
            node.colliders.extend(made);
        }
        Ok(())
    }

    /// Counts a copy of a model's geometry and clips against the budget.
    pub fn reserve_copy(&self, bundle: &SceneBundle) -> Result<()> {
        let primitives = bundle.meshes.iter().flat_map(|mesh| &mesh.primitives);
        let channels = bundle.clips.iter().flat_map(|clip| &clip.channels);
        let geometry = primitives.map(|primitive| primitive.geometry.byte_size());
        let mut sizes = geometry.chain(channels.map(|channel| size_of_val(&*channel.values)));
        sizes.try_for_each(|size| self.context.budget().spend(1, size))
    }

    /// Adds a model's textures, materials and warnings to the scene, and returns its meshes.
    pub async fn merge_model(
        &mut self,
        bundle: &SceneBundle,
        path: &AssetPath,
        settings: &Properties,
    ) -> Result<Vec<Arc<MeshResource>>> {
        bundle.validate()?;
        // Geometry and images are shared with the model, whose own load has counted them.
        self.context.budget().spend(1, size_of_val(&*bundle.nodes))?;
        self.builder.warnings.add_of_model(path, bundle);
        let textures: Vec<_> = bundle
            .textures
            .iter()
            .map(|entry| self.builder.textures.add_from_bundle(entry))
            .collect();
        let mut materials = Vec::new();
        for (index, material) in bundle.materials.iter().enumerate() {
            let options = options(settings, "materials", &material.name);
            let mut replacement = None;
            if options.flag("use_external/enabled", false) {
                let given = options.text("use_external/path").unwrap_or_default();
                let fallback =
                    options.text("use_external/fallback_path").filter(|it| !it.is_empty());
                let external =
                    External { path: fallback.unwrap_or(given).into(), uid: parse_uid(given) };
                let target = self.follow_external(path, &external).await?;
                let found = self.expect_resource(target);
                replacement = self.material(found).await?;
            }
            materials.push(match replacement {
                Some(replacement) => replacement,
                None => {
                    let normal_map = material.texture(TextureSlot::Normal);
                    let origin =
                        normal_map.and_then(|it| bundle.textures[it.texture].origin.as_ref());
                    let normal_map_file = origin.map(|(file, _)| file);
                    let material = material.map_textures(|&texture| textures[texture]);
                    let mut surface = Surface::new(material);
                    // The model's own importer has fitted its geometry to this material.
                    surface.geometry_use.vertex_colors = VertexColors::AsTheyAre;
                    self.apply_normal_map_settings(&mut surface, normal_map_file).await?;
                    self.builder.add_surface((path.clone(), index), surface)?
                }
            });
        }
        let mesh_resources = bundle.meshes.iter().map(|mesh| {
            let parts = mesh.primitives.iter().map(|primitive| {
                MeshSurface::new(
                    primitive.geometry.clone(),
                    primitive.material.map(|it| materials[it]),
                )
            });
            Arc::new(MeshResource {
                name: mesh.name.clone(),
                parts: parts.collect(),
                weights: mesh.weights.clone(),
            })
        });
        Ok(mesh_resources.collect())
    }

    /// Godot imports a model's normal map by the `.import` file of that image, if it is a `file`.
    async fn apply_normal_map_settings(
        &mut self,
        surface: &mut Surface,
        file: Option<&AssetPath>,
    ) -> Result<()> {
        let Some(file) = file else { return Ok(()) };
        let settings = self.import_settings(file).await?;
        let textures = &mut surface.material.textures;
        let at = textures.iter().position(|binding| binding.slot == TextureSlot::Normal);
        if let Some(at) = at.filter(|_| settings.flag("process/normal_map_invert_y", false)) {
            let TextureBinding { slot, texture, uv_set, transform, sampler, strength } =
                textures.remove(at);
            let mapping = Mapping { uv_set, transform, sampler };
            surface.set(
                slot,
                as_imported(texture, mapping, [0.5, 0.5, 1.0, 1.0], &settings),
                strength,
            );
        }
        Ok(())
    }
}

/// The import options of one of a model's nodes or materials.
pub(super) fn options<'a>(settings: &'a Properties, group: &str, name: &str) -> &'a Value {
    let options = settings.field("_subresources").and_then(|all| all.field(group)?.field(name));
    options.unwrap_or(&Value::Nil)
}

fn scaled(bundle: &SceneBundle, scale: f64) -> SceneBundle {
    let mut bundle = bundle.clone();
    let space = Space::Y_UP.with_unit(scale);
    for node in bundle.nodes.iter_mut() {
        node.local.translation *= scale;
        for collider in &mut node.colliders {
            collider.offset.translation *= scale;
            collider.offset.scale *= scale;
        }
        if let Some(detail) = &mut node.detail {
            detail.center *= scale as f32;
            match &mut detail.range {
                DetailRange::ScreenSize { size, .. } => *size *= scale.abs() as f32,
                DetailRange::Distance { .. } => {}
            }
        }
    }
    for primitive in bundle.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        space.geometry(Arc::make_mut(&mut primitive.geometry));
    }
    for skin in &mut bundle.skins {
        for bind in Arc::make_mut(skin).inverse_binds.iter_mut() {
            bind.translation *= scale as f32;
        }
    }
    let channels = bundle.clips.iter_mut().flat_map(|clip| &mut Arc::make_mut(clip).channels);
    for channel in channels.filter(|channel| channel.property == Property::Translation) {
        channel.values = channel.values.iter().map(|value| value * scale as f32).collect();
    }
    bundle
}
