//! From a template to a bundle.

use std::{collections::hash_map::Entry, sync::Arc};

use glam::DQuat;
use rustc_hash::FxHashMap;

use super::{
    SPACE,
    import::Import,
    mesh::MeshData,
    object::{Object, Reference, Renderer},
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    pose::LocalPose,
};
use crate::import::numbers::unit_rotation;
use crate::scene::{Mesh, Node, Primitive, SceneBundle, Skin};

/// Unity's cameras and lights look along +Z, and glTF's along -Z.
const ABOUT_TURN: DQuat = DQuat::from_xyzw(0.0, 1.0, 0.0, 0.0);

pub(super) struct Assembly {
    pub bundle: SceneBundle,
    /// The node of each object that is not removed.
    pub places: Vec<Option<usize>>,
}

/// An object that becomes a node.
struct Visit {
    object: usize,
    active: bool,
    is_leaf: bool,
}

/// Each object before its children, and siblings in their order.
fn walk(objects: &[Object]) -> Result<Vec<Visit>> {
    let (mut children, mut roots) = (vec![Vec::new(); objects.len()], Vec::new());
    let mut sorted: Vec<_> = (0..objects.len()).collect();
    sorted.sort_by_key(|&index| objects[index].order);
    for index in sorted.into_iter().rev() {
        objects[index].parent.map_or(&mut roots, |parent| &mut children[parent]).push(index);
    }
    let mut open: Vec<_> = roots.into_iter().map(|root| (root, true, true)).collect();
    let (mut visits, mut reached) = (Vec::new(), 0);
    while let Some((object, active, kept)) = open.pop() {
        let (active, kept) =
            (active && !objects[object].inactive, kept && !objects[object].removed);
        open.extend(children[object].iter().map(|&child| (child, active, kept)));
        visits.extend(kept.then_some(Visit {
            object,
            active,
            is_leaf: children[object].is_empty(),
        }));
        reached += 1;
    }
    if reached < objects.len() {
        let cause = "an object is its own ancestor: the hierarchy has a cycle";
        return Err(Error::new(ErrorKind::Cycle, cause));
    }
    Ok(visits)
}

impl Import {
    /// `animated` tells that clips will set the nodes' rotations.
    pub async fn assemble(mut self, objects: &[Object], animated: bool) -> Result<Assembly> {
        let visits = walk(objects)?;
        let (mut bundle, mut places) = (SceneBundle::default(), vec![None; objects.len()]);
        for visit in &visits {
            let Object { name, parent, local, extras, .. } = &objects[visit.object];
            let rotation = unit_rotation(local.rotation.to_array());
            let local = SPACE.pose(LocalPose { rotation, ..*local });
            let node = Node::new(name, parent.and_then(|parent| places[parent]), local);
            let node = Node { extras: extras.clone(), ..node };
            places[visit.object] = Some(bundle.add_node_within(node, self.budget())?);
        }
        let mut meshes = FxHashMap::default();
        for (node, visit) in visits.iter().enumerate() {
            let object = &objects[visit.object];
            if let Some((reference, renderer)) = object.mesh.as_ref().zip(object.renderer.as_ref())
            {
                if !visit.active || renderer.disabled {
                    self.omissions
                        .add("inactive objects and disabled renderers draw nothing", &object.name);
                } else if renderer.coarse {
                    self.omissions
                        .add("the coarser levels of LOD groups are left out", &object.name);
                } else if let Some(data) = self.mesh(reference).await? {
                    let mesh = match meshes.entry((reference, &renderer.materials)) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(place) => {
                            bundle.meshes.push(self.dress(&data, &renderer.materials).await?);
                            *place.insert(bundle.meshes.len() - 1)
                        }
                    };
                    bundle.nodes[node].mesh = Some(mesh);
                    self.deform(&mut bundle, node, &data, renderer, &places)?;
                }
            }
            if visit.active {
                self.aim(&mut bundle, node, object, visit.is_leaf && !animated);
            }
        }
        bundle.warnings.extend(self.omissions.into_warnings());
        self.material_set.finish(&mut bundle).await;
        Ok(Assembly { bundle, places })
    }

    async fn dress(&mut self, data: &MeshData, materials: &[Option<Reference>]) -> Result<Mesh> {
        let mut mesh = Mesh { name: data.name.clone(), ..Mesh::default() };
        self.budget().spend(1, data.name.len() + data.parts.len() * size_of::<Primitive>())?;
        for (slot, geometry) in &data.parts {
            let material = self.material(materials.get(*slot).and_then(Option::as_ref)).await?;
            mesh.primitives.push(Primitive::new(geometry.clone(), Some(material)));
        }
        Ok(mesh)
    }

    fn deform(
        &mut self,
        bundle: &mut SceneBundle,
        node: usize,
        data: &MeshData,
        renderer: &Renderer,
        places: &[Option<usize>],
    ) -> Result<()> {
        let targets = data.parts.first().map_or(0, |(_, geometry)| geometry.morph_targets.len());
        self.budget().spend(targets, 4)?;
        let weights =
            (0..targets).map(|target| renderer.weights.get(target).copied().unwrap_or(0.0));
        bundle.nodes[node].weights = weights.collect();
        let bones: Vec<_> = renderer.bones.iter().map(|&bone| places[bone?]).collect();
        if data.joints.is_empty() || bones.iter().all(Option::is_none) {
            return Ok(());
        }
        self.budget().spend(data.joints.len(), size_of::<glam::Affine3A>())?;
        let (name_of, mut lost) = (|bone: usize| &bundle.nodes[bone].name, false);
        let by_name: FxHashMap<_, _> =
            bones.iter().flatten().map(|&it| (name_of(it), it)).collect();
        let skin = Skin::new(data.joints.iter().enumerate().map(|(index, joint)| {
            let in_order = bones.get(index).copied().flatten();
            let named = joint.name.as_ref().and_then(|name| {
                in_order.filter(|&bone| name_of(bone) == name).or(by_name.get(name).copied())
            });
            let bone = joint.is_renderer.then_some(node).or(named).or(in_order);
            lost |= bone.is_none();
            (bone.unwrap_or(node), joint.inverse_bind)
        }));
        if lost {
            self.omissions.add("skins lack some of their bones", name_of(node));
        }
        bundle.nodes[node].skin = Some(bundle.skins.len());
        bundle.skins.push(Arc::new(skin));
        Ok(())
    }

    /// A camera or a light turns its own node if that moves nothing else, or else gets a child.
    fn aim(&mut self, bundle: &mut SceneBundle, node: usize, object: &Object, may_turn: bool) {
        let camera = object.camera.as_ref().filter(|it| !it.disabled).map(|lens| lens.camera());
        let lamp = object.light.as_ref().filter(|lamp| !lamp.disabled);
        let light = lamp.and_then(|lamp| lamp.light());
        if lamp.is_some() && light.is_none() {
            self.omissions.add("area lights are left out", &object.name);
        }
        if camera.is_none() && light.is_none() {
            return;
        }
        let holder = match may_turn && bundle.nodes[node].mesh.is_none() {
            true => node,
            false => bundle.add_node(Node::new(&*object.name, Some(node), LocalPose::IDENTITY)),
        };
        let holder = &mut bundle.nodes[holder];
        (holder.camera, holder.light) = (camera, light);
        holder.local.rotation *= ABOUT_TURN;
    }
}
