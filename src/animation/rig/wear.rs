//! Putting a skinned mesh on another skeleton.

use std::sync::Arc;

use glam::{DAffine3, DMat3};

use super::bone_map::{BoneMap, Pair};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::scene::{Node, SceneBundle, Skin};

impl BoneMap {
    /// A skin of the source's, as a skin over the target's nodes for the same geometry.
    ///
    /// The mesh takes the target's size and rest pose, each part of it moving to its bone. A joint
    /// with no pair goes with the nearest paired one above it, or else with the topmost.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed) if a joint is not a node of the source.
    pub fn remap_skin(&self, skin: &Skin) -> Result<Skin> {
        let mut nearest: Vec<Option<&Pair>> = vec![None; self.source.bones.len()];
        self.pairs.iter().rev().for_each(|pair| nearest[pair.source] = Some(pair));
        for (index, bone) in self.source.bones.iter().enumerate() {
            nearest[index] = nearest[index].or(bone.parent.and_then(|parent| nearest[parent]));
        }
        let joints = skin.joints.iter().zip(&skin.inverse_binds).map(|(&node, bind)| {
            let joint = self.source.of_node(node).ok_or_else(|| {
                Error::malformed(format_args!(
                    "the skin's joint {node} is not a node of the source"
                ))
            })?;
            let pair = nearest[joint].unwrap_or(&self.pairs[0]);
            let (from, to) = (&self.source.bones[pair.source], &self.target.bones[pair.target]);
            let turn = DMat3::from_quat(pair.alignment.inverse() * self.facing) * self.size_ratio;
            let fit = DAffine3::from_mat3(to.rest.matrix3.inverse() * turn)
                * DAffine3::from_translation(-from.rest.translation)
                * self.source.bones[joint].rest;
            Ok((
                to.node,
                Some(fit.as_affine3a() * *bind).filter(|new| new.is_finite()).unwrap_or(*bind),
            ))
        });
        Ok(Skin { name: skin.name.clone(), ..Skin::new(joints.collect::<Result<Vec<_>>>()?) })
    }
}

impl SceneBundle {
    /// Adds the skinned meshes of `garment`, with its materials and textures, so that this model's
    /// own skeleton poses them. `map` goes from the garment's nodes to this bundle's. Each mesh
    /// gets a new top node with its old name; the garment's material variants are left out.
    ///
    /// # Errors
    ///
    /// Those of [`validate`](Self::validate) for `garment`, and of [`BoneMap::remap_skin`] for its
    /// skins. The bundle is then unchanged.
    pub fn wear(&mut self, garment: &SceneBundle, map: &BoneMap) -> Result<()> {
        garment.validate()?;
        let skins = garment.skins.iter().map(|skin| map.remap_skin(skin).map(Arc::new));
        let skins = skins.collect::<Result<Vec<_>>>()?;
        let (first_skin, first_material, first_texture) =
            (self.skins.len(), self.materials.len(), self.textures.len());
        self.skins.extend(skins);
        self.textures.extend_from_slice(&garment.textures);
        let materials = garment.materials.iter();
        self.materials
            .extend(materials.map(|old| old.map_textures(|texture| first_texture + texture)));
        let mut meshes = FastMap::default();
        for node in &garment.nodes {
            let Some((mesh, skin)) = node.mesh.zip(node.skin) else { continue };
            let mesh = *meshes.entry(mesh).or_insert_with(|| {
                let mut mesh = garment.meshes[mesh].clone();
                for primitive in &mut mesh.primitives {
                    primitive.material = primitive.material.map(|old| first_material + old);
                    primitive.variants.clear();
                }
                self.meshes.push(mesh);
                self.meshes.len() - 1
            });
            let (mesh, skin) = (Some(mesh), Some(first_skin + skin));
            let added = self.add_node(Node {
                parent: None,
                local: LocalPose::IDENTITY,
                mesh,
                skin,
                hidden: garment.ancestry(node).any(|node| node.hidden),
                colliders: Vec::new(),
                detail: node.detail.map(|it| it.in_model_space(garment, self.nodes.len())),
                ..node.clone()
            });
            if let Some(scene) = self.scenes.get_mut(self.default_scene) {
                scene.roots.push(added);
            }
        }
        Ok(())
    }
}
