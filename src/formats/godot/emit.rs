//! From the composed tree to the bundle's nodes.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, EulerRot};

use super::{
    Importer,
    animation::Clips,
    camera_light, classes,
    csg::CsgTrees,
    display,
    document::{Document, Fields},
    extras::{OtherFiles, insert_beside, merged},
    files::ResolvedResource,
    physics::BODIES,
    sprite,
    tree::{Item, ModelOrigin, Tree},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::scene::{DetailLevel, Extras, Node, Omission};

/// The classes whose nodes are imported, besides bodies and CSG. Others keep their settings.
const IMPORTED: [&str; 19] = [
    "AnimationPlayer",
    "BoneAttachment3D",
    "Camera3D",
    "CollisionPolygon3D",
    "CollisionShape3D",
    "DirectionalLight3D",
    "GridMap",
    "Marker3D",
    "MeshInstance3D",
    "MultiMeshInstance3D",
    "Node3D",
    "OmniLight3D",
    "Skeleton3D",
    "SoftBody3D",
    "SpotLight3D",
    "Sprite3D",
    "AnimatedSprite3D",
    "WorldEnvironment",
    "XRCamera3D",
];

fn is_imported(class: &str) -> bool {
    IMPORTED.contains(&class) || BODIES.contains(&class) || class.starts_with("CSG")
}

/// The classes that are imported as they stand, and whose settings say how they move.
const SIMULATED: [&str; 5] =
    ["CharacterBody3D", "PhysicalBone3D", "RigidBody3D", "SoftBody3D", "VehicleBody3D"];

/// What is known of an item once its node is made.
struct ItemState {
    is_visible: bool,
    /// Whether it is a viewport, or inside one.
    is_apart: bool,
    is_spatial: bool,
    /// Its own node, or else that of its nearest ancestor that has one.
    holder: Option<usize>,
}

/// The tree, and the bundle's nodes that have been made for its items so far.
pub(super) struct EmittedNodes<'a> {
    pub tree: &'a Tree,
    /// The node of each 3D item, and of any other that has a script, groups or metadata.
    pub nodes: Vec<Option<usize>>,
    /// The nodes of each skeleton item's bones.
    pub bones: FastMap<usize, Vec<usize>>,
    /// The pose of each item in the scene.
    pub poses: Vec<DAffine3>,
}

impl EmittedNodes<'_> {
    /// The bundle's node for the node `node` of the model that `item` belongs to.
    pub fn model_node(&self, item: usize, origin: &ModelOrigin, node: usize) -> Option<usize> {
        self.nodes[item - origin.offset + origin.model.items[node]?]
    }
}

impl Importer<'_> {
    pub async fn import(&mut self, document: Arc<Document>) -> Result<()> {
        if !document.nodes.is_empty() {
            let tree = self.compose(document).await?;
            self.world_environment(&tree).await?;
            return self.emit(&tree).await.map(drop);
        }
        let found = ResolvedResource::main(document)
            .ok_or_else(|| Error::malformed("it holds no resource"))?;
        let node = Node::new(found.name(), None, LocalPose::IDENTITY);
        match found.class() {
            "Environment" => self.environment(&found).await,
            "Animation" | "AnimationLibrary" => self.import_animations(found).await,
            "MeshLibrary" => self.library_nodes(&found).await,
            "MultiMesh" => {
                let node = self.builder.add_node(node)?;
                self.multi_mesh(Some(found), node, None).await
            }
            class if class.ends_with("Mesh") && class != "NavigationMesh" => {
                let mesh_resource = self.read_mesh_resource(&found).await?;
                let mesh = self.mesh(&mesh_resource, &[])?;
                self.builder.add_node(Node { mesh, ..node }).map(drop)
            }
            class if class.contains("Material") && class != "PhysicsMaterial" => {
                if found.flag("uv1_triplanar", false) {
                    self.note_triplanar();
                }
                self.material(Some(found)).await.map(drop)
            }
            class => Err(Error::new(
                ErrorKind::WrongType,
                format_args!("a {class} is no scene, mesh or material"),
            )),
        }
    }

    /// Adds a node for each item that gets one, with its pose and what its author says of it.
    async fn add_nodes<'t>(
        &mut self,
        tree: &'t Tree,
    ) -> Result<(EmittedNodes<'t>, Vec<ItemState>)> {
        let mut emitted = EmittedNodes {
            tree,
            nodes: Vec::new(),
            bones: FastMap::default(),
            poses: tree.world_poses(),
        };
        let mut states = Vec::<ItemState>::new();
        let mut known_extras = FastMap::<_, Extras>::default();
        let mut left_out = Vec::new();
        for (index, item) in tree.items.iter().enumerate() {
            self.builder.warnings.set_place(item.file(), &item.name);
            let above = item.parent.map(|parent| &states[parent]);
            let in_viewport = above.is_some_and(|above| above.is_apart);
            let is_spatial = item.is_spatial();
            let holder = above.and_then(|above| above.holder);
            // A node that is not 3D passes on neither a pose nor its visibility.
            let above = above.filter(|above| above.is_spatial);
            let is_shown = item.flag("visible", !item.imported().is_some_and(|it| it.1.hidden));
            let is_visible = above.is_none_or(|above| above.is_visible) && is_shown;
            let parent =
                holder.filter(|_| !is_spatial || above.is_some() && !item.flag("top_level", false));

            // A model's node has no entries to tell its class by.
            let key = (item.identity(), item.class.clone(), in_viewport);
            let extras = match known_extras.get(&key) {
                Some(known) => known.clone(),
                None => {
                    let extras = self.node_extras(item, is_spatial && !in_viewport).await?;
                    known_extras.entry(key).or_insert(extras).clone()
                }
            };
            if in_viewport || !is_spatial && !is_imported(&item.class) {
                left_out.push(self.left_out_node(tree, item, in_viewport).await?);
            }
            let node = if in_viewport || !is_spatial && extras.is_empty() {
                None
            } else {
                // A top-level node has no parent here to be hidden with.
                let hidden = if parent.is_some() { !is_shown } else { !is_visible };
                let local = if is_spatial { local_pose(item) } else { LocalPose::IDENTITY };
                Some(self.builder.add_node(Node {
                    extras,
                    hidden,
                    ..Node::new(&*item.name, parent, local)
                })?)
            };
            let is_apart = in_viewport || matches!(&*item.class, "SubViewport" | "Window");
            states.push(ItemState { is_visible, is_apart, is_spatial, holder: node.or(holder) });
            emitted.nodes.push(node);
            if node.is_some() {
                self.add_bones(&mut emitted, index)?;
            }
        }
        if self.builder.bundle.nodes.is_empty() {
            self.builder.add_node(Node::new(&*tree.items[0].name, None, LocalPose::IDENTITY))?;
        }
        if !left_out.is_empty() {
            self.extras.of_file.insert("other_nodes".into(), left_out.into());
        }
        Ok((emitted, states))
    }

    /// What the item's author says of it, and, if it `is_placed`, the settings that are not imported.
    async fn node_extras(&mut self, item: &Item, is_placed: bool) -> Result<Extras> {
        let mut members = self.authored_extras(item).await?;
        let is_simulated = SIMULATED.contains(&&*item.class);
        if is_placed && (is_simulated || !is_imported(&item.class) || sprite::is_effect(item)) {
            let files = if is_simulated { OtherFiles::Named } else { OtherFiles::Loaded };
            insert_beside(&mut members, &item.class, self.settings(item, files).await?);
        }
        Ok(Extras::from_members(members))
    }

    /// Warns of a node that is not 3D or is in a viewport, and returns its entry in the file's extras.
    async fn left_out_node(
        &mut self,
        tree: &Tree,
        item: &Item,
        in_viewport: bool,
    ) -> Result<serde_json::Value> {
        let cause = match in_viewport {
            true => "what is in viewports is left out",
            false => "nodes that are not 3D are left out",
        };
        let (kind, is_seen) = classes::purpose(&item.class);
        // Settings do not make up for a 3D scene.
        let omission =
            Omission { in_extras: !item.is_spatial(), ..Omission::new(kind, cause, &item.class) };
        self.builder.warnings.omit(omission.with_visible(is_seen));
        let parent = item.parent.map(|parent| &*tree.items[parent].name);
        self.builder.count_bytes(1, 512 + item.name.len() + parent.map_or(0, str::len))?;
        let settings = self.settings(item, OtherFiles::Named).await?;
        Ok(
            serde_json::json!({ "name": item.name, "parent": parent, "class": item.class, "settings": settings }),
        )
    }

    pub async fn emit<'t>(&mut self, tree: &'t Tree) -> Result<EmittedNodes<'t>> {
        let (emitted, states) = self.add_nodes(tree).await?;
        let is_player = |index: &usize| {
            matches!(&*tree.items[*index].class, "AnimationPlayer" | "AnimationTree")
                && !states[*index].is_apart
        };
        let players = Vec::from_iter((0..tree.items.len()).filter(is_player));
        let mut drawn = Vec::new();
        let csg = CsgTrees::of(tree);
        for (index, item) in tree.items.iter().enumerate() {
            self.context.check_cancelled()?;
            let Some(node) = emitted.nodes[index].filter(|_| states[index].is_spatial) else {
                continue;
            };
            self.builder.warnings.set_place(item.file(), &item.name);
            self.pose_bones(&emitted, index);
            let within = |error: Error| error.context(format_args!("node {:?}", item.name));
            let first_copy = self.builder.bundle.nodes.len();
            self.add_components(&emitted, index, node).await.map_err(within)?;
            self.add_csg(&emitted, &csg, index, node).await.map_err(within)?;
            self.add_colliders(tree, index, node, &csg).await.map_err(within)?;
            let nodes = self.builder.nodes_mut();
            // The instances of a MultiMesh draw for it. The cells of a grid have their own flags.
            let copies =
                first_copy..if &*item.class == "GridMap" { first_copy } else { nodes.len() };
            if nodes[node].mesh.is_some() || !copies.is_empty() {
                let imported = item.imported().map(|(source, _)| source.draw);
                let draw = display::draw_flags(item, imported.unwrap_or_default());
                for drawing in copies.clone().chain([node]) {
                    nodes[drawing].draw = draw;
                }
                drawn.push((index, copies));
            }
        }
        display::assign_levels(&emitted, &drawn, &mut self.builder.bundle);
        let mut clips = Clips::default();
        for player in players {
            self.builder.warnings.set_place(tree.items[player].file(), &tree.items[player].name);
            self.add_player(&emitted, player, &mut clips).await?;
        }
        for (item, node) in tree.items.iter().zip(&emitted.nodes) {
            if let ("AnimatedSprite3D", &Some(node)) = (&*item.class, node) {
                self.builder.warnings.set_place(item.file(), &item.name);
                for clip in self.sprite_clips(item, node).await? {
                    clips.add(clip, &item.name, true);
                }
            }
        }
        for clip in clips.finish() {
            self.builder.add_clip(clip);
        }
        self.builder.warnings.set_place("", "");
        Ok(emitted)
    }

    /// Gives a node its mesh, light or camera.
    async fn add_components(
        &mut self,
        emitted: &EmittedNodes<'_>,
        index: usize,
        node: usize,
    ) -> Result<()> {
        let item = &emitted.tree.items[index];
        let imported = item.imported().map(|(source, node)| (source, node.has_mesh));
        let own = &mut self.builder.bundle.nodes[node];
        if let Some((source, _)) = imported {
            own.camera = source.camera;
            own.light = source.light;
            own.detail = source.detail.and_then(|detail| {
                let group = emitted.model_node(index, item.origin.as_ref()?, detail.group);
                Some(DetailLevel { group: group.unwrap_or(node), ..detail })
            });
            own.extras = merged(&source.extras, &own.extras);
        }
        let has_mesh = imported.is_some_and(|(source, drawn)| drawn && source.mesh.is_some());
        let class = if has_mesh { "MeshInstance3D" } else { &*item.class };
        match class {
            "Camera3D" | "XRCamera3D" => {
                own.camera = Some(camera_light::camera(item, self.files.viewport_aspect))
            }
            "Sprite3D" | "AnimatedSprite3D" => self.sprite(item, node, false).await?,
            "DirectionalLight3D" | "OmniLight3D" | "SpotLight3D" => {
                own.light = camera_light::light(item, self.files.has_physical_light_units)
            }
            "MeshInstance3D" | "SoftBody3D" => {
                self.mesh_instance(item, node, emitted.poses[index], imported.map(|it| it.0))
                    .await?;
                self.bind_skin(emitted, index, node, imported.map(|it| it.0)).await?;
            }
            "MultiMeshInstance3D" => {
                let found = self.resource(item.reference("multimesh")).await?;
                let material =
                    self.referenced_material(item.reference("material_override")).await?;
                self.multi_mesh(found, node, material).await?;
            }
            "GridMap" => self.grid_map(item, node).await?,
            _ if is_imported(class) => {}
            _ => {
                let (kind, is_seen) = classes::purpose(class);
                let omission =
                    Omission::new(kind, "nodes of other classes keep only their pose", class);
                // Baked light is not read.
                let omission =
                    Omission { in_extras: !matches!(class, "LightmapGI" | "VoxelGI"), ..omission };
                self.builder.warnings.omit(omission.with_visible(is_seen));
            }
        }
        Ok(())
    }
}

/// An item's pose. The editor saves `transform`; scenes that people or scripts wrote may have a
/// separate position, rotation and scale.
pub(super) fn local_pose(item: &Item) -> LocalPose {
    let mut pose = item.transform("transform").map_or(item.local, LocalPose::from_affine);
    let vector = |key| item.numbers(key).try_into().ok().map(DVec3::from_array);
    let angles =
        vector("rotation").or(vector("rotation_degrees").map(|it| it.map(f64::to_radians)));
    pose.translation = vector("position").unwrap_or(pose.translation);
    pose.rotation =
        angles.map_or(pose.rotation, |it| DQuat::from_euler(EulerRot::YXZ, it.y, it.x, it.z));
    pose.scale = vector("scale").unwrap_or(pose.scale);
    pose
}
