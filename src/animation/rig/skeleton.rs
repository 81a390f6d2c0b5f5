//! A model's hierarchy at rest, parents first.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::base::{hash::FastMap, pose::LocalPose};
use crate::scene::Node;

#[derive(Clone, Debug)]
pub(super) struct Skeleton {
    /// Depth first, so a subtree is a range.
    pub bones: Vec<Bone>,
    /// By the file's node; `None` for one in a parent cycle.
    by_node: Vec<Option<usize>>,
    by_name: FastMap<String, usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Bone {
    pub name: String,
    pub node: usize,
    pub parent: Option<usize>,
    /// The bone after its subtree.
    end: usize,
    pub local: LocalPose,
    /// In the model's space.
    pub rest: DAffine3,
    pub has_mesh: bool,
    pub has_skin: bool,
}

impl Skeleton {
    pub fn new(nodes: &[Node]) -> Self {
        let (mut children, mut stack) = (vec![Vec::new(); nodes.len()], Vec::new());
        for (index, node) in nodes.iter().enumerate().rev() {
            match node.parent.and_then(|parent| children.get_mut(parent)) {
                Some(siblings) => siblings.push(index),
                None => stack.push((index, None)),
            }
        }
        let (mut bones, mut by_node) = (Vec::<Bone>::new(), vec![None; nodes.len()]);
        let mut by_name = FastMap::default();
        while let Some((index, parent)) = stack.pop() {
            let (node, bone) = (&nodes[index], bones.len());
            let above = parent.map_or(DAffine3::IDENTITY, |parent: usize| bones[parent].rest);
            bones.push(Bone {
                name: node.name.clone(),
                node: index,
                parent,
                end: bone + 1,
                local: node.local,
                rest: above * node.local.to_affine(),
                has_mesh: node.mesh.is_some(),
                has_skin: node.skin.is_some(),
            });
            by_node[index] = Some(bone);
            by_name.entry(node.name.clone()).or_insert(bone);
            stack.extend(children[index].iter().map(|&child| (child, Some(bone))));
        }
        for bone in (0..bones.len()).rev() {
            if let Some(parent) = bones[bone].parent {
                bones[parent].end = bones[parent].end.max(bones[bone].end);
            }
        }
        Self { bones, by_node, by_name }
    }

    pub fn of_node(&self, node: usize) -> Option<usize> {
        *self.by_node.get(node)?
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Whether `bone` is `top` or lies below it.
    pub fn contains(&self, top: usize, bone: usize) -> bool {
        (top..self.bones[top].end).contains(&bone)
    }

    /// `bone`, its parent, and so on.
    pub fn self_and_ancestors(&self, bone: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(bone), |&bone| self.bones[bone].parent)
    }

    /// The offset from one bone's origin to another's, at rest.
    pub fn offset(&self, from: usize, to: usize) -> DVec3 {
        self.bones[to].rest.translation - self.bones[from].rest.translation
    }

    /// The rest pose of a bone's parent, or of the model.
    pub fn parent_rest(&self, bone: usize) -> DAffine3 {
        self.bones[bone].parent.map_or(DAffine3::IDENTITY, |parent| self.bones[parent].rest)
    }
}

/// The rotation in a matrix that may also scale. The identity if the matrix is not finite.
pub(super) fn rotation_of(matrix: DMat3) -> DQuat {
    let rotation = || LocalPose::from_affine(DAffine3::from_mat3(matrix)).rotation;
    matrix.is_finite().then(rotation).filter(|found| found.is_finite()).unwrap_or(DQuat::IDENTITY)
}
