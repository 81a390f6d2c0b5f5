//! Bones become nodes, and skinned meshes are bound to them.

use glam::{DAffine3, DQuat, DVec3, DVec4};

use super::{Importer, document::Fields, emit::EmittedNodes};
use crate::base::{
    error::{Error, Result},
    hash::FastMap,
    pose::LocalPose,
};
use crate::scene::{Node, OmissionKind, Skin};

/// The nodes of a skeleton's bones, by number and by name.
pub(super) struct Bones {
    nodes: Vec<usize>,
    by_name: FastMap<String, usize>,
}

impl Importer<'_> {
    /// Adds the nodes of the bones that a scene defines itself, if `item` is a skeleton.
    pub fn add_bones(&mut self, emitted: &mut EmittedNodes, item: usize) -> Result<()> {
        let skeleton = &emitted.tree.items[item];
        let first = self.builder.bundle.nodes.len();
        if &*skeleton.class != "Skeleton3D" || skeleton.origin.is_some() {
            return Ok(());
        }
        let names: Vec<_> =
            (0..).map_while(|bone| skeleton.text(&format!("bones/{bone}/name"))).collect();
        for (bone, name) in names.iter().enumerate() {
            let parent = skeleton.int(&format!("bones/{bone}/parent"), -1) as usize;
            let parent =
                if parent < names.len() { Some(first + parent) } else { emitted.nodes[item] };
            let rest = skeleton.transform(&format!("bones/{bone}/rest")).unwrap_or_default();
            self.builder.add_node(Node::new(*name, parent, LocalPose::from_affine(rest)))?;
        }
        emitted.bones.insert(item, (first..first + names.len()).collect());
        Ok(())
    }

    /// Gives a skeleton's bones the poses that the scene sets, or parents an attachment to its
    /// bone.
    pub fn pose_bones(&mut self, emitted: &EmittedNodes, index: usize) {
        let item = &emitted.tree.items[index];
        if let ("BoneAttachment3D", Some(skeleton), Some(node)) =
            (&*item.class, item.parent, emitted.nodes[index])
        {
            let named = |bone: &usize| {
                Some(&*self.builder.bundle.nodes[*bone].name) == item.text("bone_name")
            };
            if let Some(bone) = bones(emitted, skeleton).into_iter().find(named) {
                let node = &mut self.builder.bundle.nodes[node];
                node.parent = Some(bone);
                node.local = LocalPose::IDENTITY;
            }
        }
        for (bone, node) in bones(emitted, index).into_iter().enumerate() {
            let local = &mut self.builder.bundle.nodes[node].local;
            let part = |it| item.numbers(&format!("bones/{bone}/{it}"));
            local.translation =
                part("position").try_into().map_or(local.translation, DVec3::from_array);
            local.scale = part("scale").try_into().map_or(local.scale, DVec3::from_array);
            let rotation = part("rotation")
                .try_into()
                .ok()
                .and_then(|it| DVec4::from_array(it).try_normalize());
            local.rotation = rotation.map_or(local.rotation, DQuat::from_vec4);
        }
    }

    /// The node of the bone `name` of the item `skeleton`.
    pub fn bone(&mut self, emitted: &EmittedNodes, skeleton: usize, name: &str) -> Option<usize> {
        let own = self.bones_of(emitted, skeleton).by_name.get(name).copied();
        own.or_else(|| emitted.nodes[emitted.tree.find(skeleton, name)?])
    }

    fn bones_of(&mut self, emitted: &EmittedNodes, skeleton: usize) -> &Bones {
        self.bones.entry(skeleton).or_insert_with(|| {
            let nodes = bones(emitted, skeleton);
            let named =
                nodes.iter().map(|&bone| (self.builder.bundle.nodes[bone].name.clone(), bone));
            Bones { by_name: named.collect(), nodes }
        })
    }

    /// Gives the mesh at `node` its skin, if its vertices have weights.
    pub async fn bind_skin(
        &mut self,
        emitted: &EmittedNodes<'_>,
        index: usize,
        node: usize,
        imported: Option<&Node>,
    ) -> Result<()> {
        let primitives = self.builder.bundle.nodes[node]
            .mesh
            .iter()
            .flat_map(|&it| &self.builder.bundle.meshes[it].primitives);
        if primitives.flat_map(|primitive| primitive.geometry.influences()).next().is_none() {
            return Ok(());
        }
        let item = &emitted.tree.items[index];
        let skin = match (imported.and_then(|it| it.skin), &item.origin) {
            (Some(skin), Some(origin)) if item.reference("skin").is_none() => {
                let skin = &origin.model.bundle.skins[skin];
                let joints =
                    skin.joints.iter().map(|&joint| emitted.model_node(index, origin, joint));
                joints.collect::<Option<_>>().map(|joints| Skin { joints, ..Skin::clone(skin) })
            }
            _ => self.own_skin(emitted, index).await?,
        };
        let Some(skin) = skin else {
            self.builder.warnings.seen(
                OmissionKind::Animation,
                "meshes whose bones are not found are not posed",
                &item.name,
            );
            return Ok(());
        };
        self.builder.nodes_mut()[node].skin = Some(self.builder.add_skin(skin)?);
        Ok(())
    }

    async fn own_skin(&mut self, emitted: &EmittedNodes<'_>, index: usize) -> Result<Option<Skin>> {
        let item = &emitted.tree.items[index];
        let Some(skeleton) = emitted.tree.find(index, item.text("skeleton").unwrap_or("..")) else {
            return Ok(None);
        };
        let skin = self.resource(item.reference("skin")).await?;
        let Bones { nodes: bones, by_name } = self.bones_of(emitted, skeleton);
        let Some(skin) = skin else {
            return if bones.is_empty() {
                Ok(None)
            } else {
                rest_skin(&emitted.tree.items[skeleton], bones).map(Some)
            };
        };
        let binds = (0..skin.int("bind_count", 0)).map(|bind| {
            let bone = match skin.text(&format!("bind/{bind}/name")).filter(|name| !name.is_empty())
            {
                Some(name) => by_name.get(name),
                None => bones.get(skin.int(&format!("bind/{bind}/bone"), -1) as usize),
            };
            Some((
                *bone?,
                skin.transform(&format!("bind/{bind}/pose")).unwrap_or_default().as_affine3a(),
            ))
        });
        Ok(binds.collect::<Option<Vec<_>>>().map(Skin::new))
    }
}

/// The nodes of the bones of `item`, by their numbers; none if it is not a skeleton.
fn bones(emitted: &EmittedNodes, item: usize) -> Vec<usize> {
    let Some(origin) = &emitted.tree.items[item].origin else {
        return emitted.bones.get(&item).cloned().unwrap_or_default();
    };
    let bones = origin.model.bones.get(&origin.offset).into_iter().flatten();
    bones.filter_map(|bone| emitted.nodes[item - origin.offset + bone]).collect()
}

/// A mesh with no skin of its own is bound at the skeleton's rest pose.
fn rest_skin(skeleton: &impl Fields, bones: &[usize]) -> Result<Skin> {
    let mut rests: Vec<Option<DAffine3>> = vec![None; bones.len()];
    for start in 0..bones.len() {
        // Climbs to a bone that is known, then comes down again.
        let mut chain = Vec::new();
        let mut at = start;
        while let Some(None) = rests.get(at) {
            if chain.len() > bones.len() {
                return Err(Error::malformed("a bone is its own ancestor"));
            }
            chain.push(at);
            at = skeleton.int(&format!("bones/{at}/parent"), -1) as usize;
        }
        let mut rest = rests.get(at).copied().flatten().unwrap_or_default();
        for bone in chain.into_iter().rev() {
            rest *= skeleton.transform(&format!("bones/{bone}/rest")).unwrap_or_default();
            rests[bone] = Some(rest);
        }
    }
    let inverses = rests.into_iter().flatten().map(|rest| rest.inverse().as_affine3a());
    Ok(Skin::new(bones.iter().copied().zip(inverses)))
}
