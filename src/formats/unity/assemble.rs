//! From a template to a bundle.

use glam::DAffine3;
use smallvec::SmallVec;

use super::{
    HALF_TURN, SPACE,
    extras::Nodes,
    importer::Importer,
    mesh::MeshData,
    object::{Object, Reference, Renderer},
    script::HDRP_LIGHT,
    template::Template,
};
use crate::base::{error::Result, hash::FastMap, pose::LocalPose};
use crate::import::hierarchy;
use crate::import::numbers::unit_rotation;
use crate::scene::{
    Clip, Extras, Node, Omission, OmissionKind, Primitive, SceneBundle, Skin, depth_first,
};

/// An object that becomes a node.
struct Visit {
    object: usize,
    active: bool,
    /// False for what only the editor shows.
    is_in_game: bool,
    /// Whether clips may set its rotation.
    is_animated: bool,
    is_leaf: bool,
}

/// Each object before its children, and siblings in their order.
fn walk(objects: &[Object]) -> Result<Vec<Visit>> {
    let mut sorted: Vec<_> = (0..objects.len()).collect();
    sorted.sort_by_key(|&index| objects[index].order);
    let with_parents = sorted.into_iter().map(|index| (index, objects[index].parent));
    let order = depth_first(objects.len(), with_parents);
    if order.len() < objects.len() {
        return Err(hierarchy::parent_cycle());
    }
    let mut visits = Vec::<Visit>::with_capacity(order.len());
    let mut visit_of = vec![None::<usize>; objects.len()];
    for (position, &object) in order.iter().enumerate() {
        let Object { parent, inactive, removed, .. } = objects[object];
        let above = match parent.map(|parent| visit_of[parent]) {
            None => None,
            Some(Some(visit)) => Some(&visits[visit]),
            // Its parent is removed.
            Some(None) => continue,
        };
        if !removed {
            let is_leaf =
                order.get(position + 1).is_none_or(|&next| objects[next].parent != Some(object));
            visit_of[object] = Some(visits.len());
            visits.push(Visit {
                object,
                active: above.is_none_or(|it| it.active) && !inactive,
                is_in_game: above.is_none_or(|it| it.is_in_game)
                    && !objects[object].is_editor_only(),
                is_animated: above.is_some_and(|it| it.is_animated)
                    || objects[object].plays_clips(),
                is_leaf,
            });
        }
    }
    Ok(visits)
}

impl Importer {
    /// Converts `template` to a bundle. The channels of `clips` drive its objects.
    pub async fn assemble(mut self, template: &Template, clips: Vec<Clip>) -> Result<SceneBundle> {
        let with_trees = self.with_trees(template).await?;
        let objects = &with_trees.as_ref().unwrap_or(template).objects;
        let visits = walk(objects)?;
        let mut node_of_object = vec![None; objects.len()];
        // Of each node, in the model.
        let mut poses = Vec::<DAffine3>::with_capacity(visits.len());
        for visit in &visits {
            let Object { name, parent, local, extras, inactive, .. } = &objects[visit.object];
            let rotation = unit_rotation(local.rotation.to_array());
            let local = SPACE.pose(LocalPose { rotation, ..*local });
            let node = Node::new(name, parent.and_then(|parent| node_of_object[parent]), local);
            let node = Node { extras: extras.clone(), hidden: *inactive, ..node };
            let above = node.parent.map_or(DAffine3::IDENTITY, |parent| poses[parent]);
            poses.push(above * local.to_affine());
            node_of_object[visit.object] = Some(self.builder.add_node(node)?);
        }

        let mut lenses = FastMap::default();
        let mut more_extras = FastMap::default();
        for (node, visit) in visits.iter().enumerate() {
            let object = &objects[visit.object];
            self.builder.warnings.set_place(&object.file, &object.name);
            self.add_renderer(node, object, &node_of_object).await?;
            if !object.colliders.is_empty() {
                self.add_colliders(node, object, visit.active, poses[node]).await?;
            }
            let terrain = self.add_terrain(node, object, visit.active, poses[node]).await?;
            more_extras.extend(terrain.map(|members| (node, members)));
            let may_turn = visit.is_leaf
                && clips.is_empty()
                && !visit.is_animated
                && object.colliders.is_empty()
                && object.lod_group.is_none();
            let lens = self.add_camera_and_light(node, object, visit, may_turn)?;
            lenses.extend(lens.map(|lens| (node, lens)));
        }
        let placed: Vec<_> = visits.iter().map(|visit| &objects[visit.object]).collect();
        for (node, members) in
            self.add_animators(&placed, &lenses, |node| visits[node].active).await?
        {
            more_extras.entry(node).or_default().extend(members);
        }
        for mut clip in clips {
            clip.channels.retain_mut(|channel| {
                let node = node_of_object.get(channel.node).copied().flatten();
                node.inspect(|&node| channel.node = node).is_some()
            });
            self.builder.add_clip(clip);
        }
        for (node, (visit, object)) in visits.iter().zip(placed).enumerate() {
            if let Some(group) = &object.lod_group {
                group.assign(node, &node_of_object, self.builder.nodes_mut());
            }
            self.builder.warnings.set_place(&object.file, &object.name);
            let nodes = Nodes { owner: visit.object, of_objects: &node_of_object };
            self.add_extras(node, object, nodes, more_extras.remove(&node), visit.is_in_game)
                .await?;
        }
        self.builder.bundle.extras = Extras::from_members(self.extras.of_file);
        Ok(self.builder.finish().await)
    }

    async fn add_renderer(
        &mut self,
        node: usize,
        object: &Object,
        node_of_object: &[Option<usize>],
    ) -> Result<()> {
        let Some((data, renderer)) = self.drawn_mesh(object).await?.zip(object.renderer.as_ref())
        else {
            return Ok(());
        };
        let mesh = self.add_mesh(&data, &renderer.materials).await?;
        self.builder.nodes_mut()[node].mesh = Some(mesh);
        self.builder.nodes_mut()[node].draw = renderer.draw.with_layers(1 << object.layer);
        if renderer.disabled {
            self.builder.hide_mesh(node);
        }
        self.add_weights_and_skin(node, &data, renderer, node_of_object)
    }

    pub async fn add_mesh(
        &mut self,
        data: &MeshData,
        materials: &[Option<Reference>],
    ) -> Result<usize> {
        let mut primitives = SmallVec::<[_; 2]>::new();
        for (slot, geometry) in &data.parts {
            let material = self.material(materials.get(*slot).and_then(Option::as_ref)).await?;
            primitives.push(Primitive::new(geometry.clone(), Some(material)));
        }
        self.builder.add_mesh(&data.name, &[], primitives)
    }

    fn add_weights_and_skin(
        &mut self,
        node: usize,
        data: &MeshData,
        renderer: &Renderer,
        node_of_object: &[Option<usize>],
    ) -> Result<()> {
        let targets = data.parts.first().map_or(0, |(_, geometry)| geometry.morph_targets.len());
        self.budget().spend(targets, 4)?;
        let weights =
            (0..targets).map(|target| renderer.weights.get(target).copied().unwrap_or(0.0));
        self.builder.nodes_mut()[node].weights = weights.collect();
        let bones: Vec<_> = renderer.bones.iter().map(|&bone| node_of_object[bone?]).collect();
        if data.joints.is_empty() || bones.iter().all(Option::is_none) {
            return Ok(());
        }

        let name_of = |bone: usize| &self.builder.bundle.nodes[bone].name;
        let mut lacks_bones = false;
        let by_name: FastMap<_, _> = bones.iter().flatten().map(|&it| (name_of(it), it)).collect();
        let skin = Skin::new(data.joints.iter().enumerate().map(|(index, joint)| {
            let in_order = bones.get(index).copied().flatten();
            let named = joint.name.as_ref().and_then(|name| {
                in_order.filter(|&bone| name_of(bone) == name).or(by_name.get(name).copied())
            });
            let bone = joint.is_renderer.then_some(node).or(named).or(in_order);
            lacks_bones |= bone.is_none();
            (bone.unwrap_or(node), joint.inverse_bind)
        }));
        if lacks_bones {
            self.builder.warnings.seen(
                OmissionKind::Geometry,
                "skins lack some of their bones",
                name_of(node),
            );
        }
        self.builder.nodes_mut()[node].skin = Some(self.builder.add_skin(skin)?);
        Ok(())
    }

    /// Adds the object's camera and light, turned to look along -Z. If turning the node would move
    /// anything else, they go on a new child. Returns the node that has them.
    fn add_camera_and_light(
        &mut self,
        node: usize,
        object: &Object,
        visit: &Visit,
        may_turn: bool,
    ) -> Result<Option<usize>> {
        // Hiding a node does not switch its camera off.
        let camera = object
            .camera
            .as_ref()
            .filter(|it| visit.active && !it.disabled)
            .map(|camera| camera.camera());
        let component = object.light.as_ref().filter(|it| !it.disabled && visit.is_in_game);
        let hdrp = object.script(HDRP_LIGHT);
        let light = component.and_then(|component| component.light(hdrp));
        let warnings = &mut self.builder.warnings;
        if component.is_some() && light.is_none() {
            warnings.seen(OmissionKind::Lighting, "area lights are left out", &object.name);
        } else if component.is_some_and(|component| component.shining_area(hdrp).is_some()) {
            let omission = Omission::new(
                OmissionKind::Lighting,
                "area lights shine from one point",
                &object.name,
            );
            warnings.omit(omission.kept_in_extras());
        }
        if camera.is_none() && light.is_none() {
            return Ok(None);
        }
        let index = if may_turn && self.builder.bundle.nodes[node].mesh.is_none() {
            node
        } else {
            self.builder.add_node(Node::new(&*object.name, Some(node), LocalPose::IDENTITY))?
        };
        let target = &mut self.builder.nodes_mut()[index];
        target.camera = camera;
        target.light = light;
        target.local.rotation *= HALF_TURN;
        Ok(Some(index))
    }
}
