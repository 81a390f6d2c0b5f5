//! In glTF a skin has joints, which all differ, and it moves every vertex of its mesh.

use std::{collections::hash_map::Entry, sync::Arc};

use glam::Affine3A;

use super::add_node;
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::{FastMap, FastSet},
    pose::LocalPose,
};
use crate::scene::{Geometry, Mesh, Node, SceneBundle, Skin};
use crate::store::Asset;

/// What of a mesh no joint moves.
#[derive(Clone, Copy, Default)]
struct Unbound {
    /// Vertices with no weight, which stay in the model's space.
    vertices: bool,
    /// Primitives with no joints, which move with their node.
    primitives: bool,
}

fn is_skinnable(geometry: &Geometry) -> bool {
    geometry.influences().next().is_some()
}

fn weightless_vertices(geometry: &Geometry) -> impl Iterator<Item = usize> {
    let sets = Vec::from_iter(geometry.influences());
    let is_weightless =
        move |&vertex: &usize| sets.iter().all(|set| set.1[vertex].iter().all(|&it| it <= 0.0));
    (0..geometry.positions().len()).filter(is_weightless)
}

/// `None` if no primitive has joints.
fn unbound(mesh: &Mesh) -> Option<Unbound> {
    let geometries = || mesh.primitives.iter().map(|primitive| &*primitive.geometry);
    let mut skinnable = geometries().filter(|it| is_skinnable(it)).peekable();
    skinnable.peek()?;
    Some(Unbound {
        vertices: skinnable.any(|it| weightless_vertices(it).next().is_some()),
        primitives: !geometries().all(is_skinnable),
    })
}

/// Removes skins that move nothing, and adds joints for the vertices that no joint moves.
pub(super) fn bind_every_vertex(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    let mut unbound_of = FastMap::default();
    let mut bound_meshes = FastMap::default();
    let mut origin = None;
    for index in 0..bundle.nodes.len() {
        let node = &mut bundle.nodes[index];
        let Some((skin, mesh)) = node.skin.take().zip(node.mesh) else { continue };
        let found = unbound_of.entry(mesh).or_insert_with(|| unbound(&bundle.meshes[mesh]));
        let Some(Unbound { vertices, primitives }) = *found else { continue };
        node.skin = Some(skin);
        if !vertices && !primitives {
            continue;
        }
        if vertices && origin.is_none() {
            let root = add_node(bundle, Node::new("origin", None, LocalPose::IDENTITY), budget)?;
            bundle.scenes.iter_mut().for_each(|scene| scene.roots.push(root));
            origin = Some(root);
        }
        let mut skin = Skin::clone(&bundle.skins[skin]);
        let first = skin.joints.len();
        skin.joints
            .extend(origin.filter(|_| vertices).into_iter().chain(primitives.then_some(index)));
        skin.inverse_binds.resize(skin.joints.len(), Affine3A::IDENTITY);
        budget.spend(1, skin.byte_size())?;
        if let Entry::Vacant(entry) = bound_meshes.entry((mesh, first)) {
            let bound = bound(&bundle.meshes[mesh], [first, skin.joints.len() - 1], budget)?;
            entry.insert(bundle.meshes.len());
            bundle.meshes.push(bound);
        }
        bundle.nodes[index].mesh = Some(bound_meshes[&(mesh, first)]);
        bundle.nodes[index].skin = Some(bundle.skins.len());
        bundle.skins.push(Arc::new(skin));
    }
    Ok(())
}

/// `mesh`, with the first of `joints` for weightless vertices, and the second for whole primitives.
fn bound(mesh: &Mesh, joints: [usize; 2], budget: &Budget) -> Result<Mesh> {
    let [Ok(of_vertices), Ok(of_primitives)] = joints.map(u16::try_from) else {
        return Err(Error::unsupported(
            "a skin has no room for a joint that holds its loose vertices",
        ));
    };
    let mut mesh = mesh.clone();
    for primitive in &mut mesh.primitives {
        let geometry = &*primitive.geometry;
        budget.spend(1, geometry.byte_size())?;
        let count = geometry.positions().len();
        let (mut joints, mut weights, joint) = match geometry.influences().next() {
            Some((joints, weights)) => (joints.to_vec(), weights.to_vec(), of_vertices),
            None => (vec![[0; 4]; count], vec![[0.0; 4]; count], of_primitives),
        };
        for vertex in weightless_vertices(geometry) {
            joints[vertex] = [joint, 0, 0, 0];
            weights[vertex] = [1.0, 0.0, 0.0, 0.0];
        }
        primitive.geometry = Arc::new(geometry.clone().with_influences(0, joints, weights));
    }
    Ok(mesh)
}

/// A node that a skin lists again gets a child in its place. Skins with no joints are removed: no
/// node has one any more.
pub(super) fn make_joints_distinct(bundle: &mut SceneBundle, budget: &Budget) -> Result<()> {
    let mut new_indices = Vec::new();
    for mut skin in std::mem::take(&mut bundle.skins) {
        new_indices.push(bundle.skins.len());
        let mut seen = FastSet::default();
        for place in 0..skin.joints.len() {
            let joint = skin.joints[place];
            if !seen.insert(joint) {
                let twin = Node::new(&*bundle.nodes[joint].name, Some(joint), LocalPose::IDENTITY);
                Arc::make_mut(&mut skin).joints[place] = add_node(bundle, twin, budget)?;
            }
        }
        if !skin.joints.is_empty() {
            bundle.skins.push(skin);
        }
    }
    for skin in bundle.nodes.iter_mut().filter_map(|node| node.skin.as_mut()) {
        *skin = new_indices[*skin];
    }
    Ok(())
}
