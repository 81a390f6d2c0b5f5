//! UsdSkel: joints become nodes, and bound meshes get skins and morph weights.

use std::rc::Rc;

use glam::DAffine3;
use openusd::sdf::Path;

use super::{
    prim::Prim,
    transform::pose,
    walk::{Importer, Inherited, MAX_DEPTH},
};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
};
use crate::scene::{Node, OmissionKind, Skin};

#[derive(Default)]
pub(super) struct Skeletons {
    known: FastMap<Path, Rc<Skeleton>>,
    /// The node and the path of each, in the order of their nodes.
    added: Vec<(usize, Path)>,
    /// The meshes that are not bound yet, in node order. A mesh may come before its skeleton.
    waiting: Vec<SkinnedMesh>,
}

struct Skeleton {
    node: usize,
    /// Each joint's place in the list. Their nodes follow the skeleton's, in that order.
    joints: FastMap<String, usize>,
    binds: Vec<DAffine3>,
    animation: Option<Prim>,
}

/// A mesh that a skeleton deforms.
struct SkinnedMesh {
    node: usize,
    prim: Prim,
    skeleton: Path,
    /// The joints that its indices count, if not the skeleton's own list.
    joints: Vec<String>,
    geometry_bind: DAffine3,
}

impl Importer<'_> {
    pub fn add_skeleton(&mut self, prim: &Prim, node: usize, inherited: &Inherited) -> Result<()> {
        let names = prim.texts("joints")?;
        let rests = prim.matrices("restTransforms")?;
        let mut binds = prim.matrices("bindTransforms")?;
        let has_binds = binds.len() >= names.len();
        if !has_binds && rests.len() < names.len() {
            return Err(Error::malformed("its joints have neither bind nor rest transforms"));
        }
        self.context.budget().spend(names.len(), size_of::<DAffine3>())?;
        binds.resize(names.len(), DAffine3::IDENTITY);
        let mut joints = FastMap::<String, usize>::default();
        for (index, path) in names.into_iter().enumerate() {
            let parent = path
                .rmatch_indices('/')
                .take(MAX_DEPTH)
                .find_map(|(at, _)| joints.get(&path[..at]).copied());
            let above = parent.map_or(DAffine3::IDENTITY, |parent| binds[parent]);
            let rest = rests.get(index).copied().unwrap_or_else(|| above.inverse() * binds[index]);
            if !has_binds {
                binds[index] = above * rest;
            }
            let name = path.rsplit('/').next().unwrap_or_default();
            let parent = parent.map_or(node, |parent| node + 1 + parent);
            self.builder.add_node(Node::new(name, Some(parent), pose(self.space.affine(rest))))?;
            joints.insert(path, index);
        }
        let animation =
            inherited.animation.clone().map(|path| Prim::new(self.stage, path)).transpose()?;
        if let Some(animation) = &animation {
            let names = animation.texts("joints")?;
            let nodes: Vec<_> =
                names.iter().map(|name| Some(node + 1 + joints.get(name)?)).collect();
            self.read_events(animation)?;
            self.pose_by_arrays(animation, ["translations", "rotations", "scales"], &nodes)?;
        }
        let skeleton = Skeleton { node, joints, binds, animation };
        self.skeletons.added.push((node, prim.path().clone()));
        self.skeletons.known.insert(prim.path().clone(), Rc::new(skeleton));
        Ok(())
    }

    /// Notes that the mesh at `node` follows the skeleton that it inherits.
    pub fn defer_skinning(
        &mut self,
        prim: &Prim,
        node: usize,
        inherited: &Inherited,
    ) -> Result<()> {
        let Some(skeleton) = inherited.skeleton.clone() else { return Ok(()) };
        let joints = inherited.owner(prim, "skel:joints")?.texts("skel:joints")?;
        let name = "primvars:skel:geomBindTransform";
        let geometry_bind = inherited.owner(prim, name)?.matrices(name)?.pop().unwrap_or_default();
        self.skeletons.waiting.push(SkinnedMesh {
            node,
            prim: prim.clone(),
            skeleton,
            joints,
            geometry_bind,
        });
        Ok(())
    }

    fn waiting_from(&mut self, first: usize) -> Vec<SkinnedMesh> {
        let waiting = &mut self.skeletons.waiting;
        waiting.split_off(waiting.partition_point(|skinned| skinned.node < first))
    }

    /// Binds the meshes from the node `first` on whose skeletons are among those same nodes.
    /// Returns whether that is all of them.
    pub fn bind_skins(&mut self, first: usize) -> Result<bool> {
        let mut contained = true;
        for skinned in self.waiting_from(first) {
            match self.skeletons.known.get(&skinned.skeleton).filter(|it| it.node >= first).cloned()
            {
                Some(skeleton) => {
                    self.bind(&skinned, &skeleton).map_err(|it| skinned.prim.error(it))?
                }
                None => {
                    contained = false;
                    self.skeletons.waiting.push(skinned);
                }
            }
        }
        Ok(contained)
    }

    /// Forgets the skeletons and the unbound meshes from the node `first` on.
    pub fn drop_unbound_skins(&mut self, first: usize) {
        for skinned in self.waiting_from(first) {
            self.builder.warnings.seen(
                OmissionKind::Animation,
                "meshes whose skeleton is not found are not posed",
                skinned.prim.path(),
            );
        }
        while let Some((_, path)) = self.skeletons.added.pop_if(|(node, _)| *node >= first) {
            self.skeletons.known.remove(&path);
        }
    }

    fn bind(&mut self, skinned: &SkinnedMesh, skeleton: &Skeleton) -> Result<()> {
        let Some(mesh) = self.builder.bundle.nodes[skinned.node].mesh else { return Ok(()) };
        let mut primitives = self.builder.bundle.meshes[mesh].primitives.iter();
        if primitives.any(|primitive| primitive.geometry.influences().next().is_some()) {
            let named = skinned.joints.iter().map(|name| {
                let cause = || format!("its skeleton has no joint {name:?}");
                skeleton.joints.get(name).copied().ok_or_else(|| Error::malformed(cause()))
            });
            let mut order = named.collect::<Result<Vec<_>>>()?;
            if order.is_empty() {
                order.extend(0..skeleton.binds.len());
            }
            let skin = Skin::new(order.into_iter().map(|joint| {
                let inverse =
                    self.space.affine(skeleton.binds[joint].inverse() * skinned.geometry_bind);
                (skeleton.node + 1 + joint, inverse.as_affine3a())
            }));

            let skin = Skin { name: self.builder.bundle.nodes[skeleton.node].name.clone(), ..skin };
            self.builder.nodes_mut()[skinned.node].skin = Some(self.builder.add_skin(skin)?);
        }
        match &skeleton.animation {
            Some(animation) if skinned.prim.has("skel:blendShapes") => {
                self.set_morph_weights(skinned.node, &skinned.prim, animation)
            }
            _ => Ok(()),
        }
    }
}
