use glam::{DQuat, DVec3};

use super::{
    humanoid::{Chain, Humanoid, Role, Side, without_namespace},
    skeleton::Skeleton,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::FastMap,
    near::near_names,
};
use crate::scene::Node;

/// Which bone of one skeleton stands for which of another. It [retargets clips](Self::retarget)
/// and [remaps skins](Self::remap_skin) from the first, the source, to the second, the target.
///
/// The two may differ in names, size, proportions, bone axes and rest pose. Both stand along +Y.
///
/// ```
/// # use hecs_assets::{*, scene::*};
/// # fn borrow(assets: &mut Assets, dancer: &Handle<Prefab>, troll: &Handle<Prefab>) -> Result<()> {
/// let map = BoneMap::guess(assets[dancer].nodes(), assets[troll].nodes())?;
/// let dance = map.retarget(&assets[assets[dancer].clips().named("Dance").unwrap()]);
/// let animator = Animator::playing(&assets.add(dance));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct BoneMap {
    pub(super) source: Skeleton,
    pub(super) target: Skeleton,
    /// In the target's order, so parents come first. Never empty.
    pub(super) pairs: Vec<Pair>,
    /// Turns the source to face as the target does.
    pub(super) facing: DQuat,
    /// The target's size divided by the source's.
    pub(super) size_ratio: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub source: usize,
    pub target: usize,
    /// In the model's space, the turn that takes the target's bone into the source's rest pose.
    pub alignment: DQuat,
    /// Whether its translation moves the whole body, as that of the hips does.
    pub moves_body: bool,
}

impl BoneMap {
    /// A map from pairs of a source's node name and a target's. Where a target is named twice, the
    /// later pair counts.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if a name is unknown, or if there are no pairs.
    pub fn new<'a>(
        source: &[Node],
        target: &[Node],
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self> {
        let (source, target) = (Skeleton::new(source), Skeleton::new(target));
        let mut sources = vec![None; target.bones.len()];
        for (from, to) in pairs {
            sources[find(&target, "target", to)?] = Some(find(&source, "source", from)?);
        }
        Self::from_sources(source, target, &sources)
    }

    /// A map that pairs a humanoid's bones by their usual names, such as `LeftUpLeg`, `thigh_l`,
    /// `Bip01 L Thigh`, Rigify's `DEF-thigh.L` or Daz's `lThighBend`, and the other nodes by equal names.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if that pairs nothing.
    pub fn guess(source: &[Node], target: &[Node]) -> Result<Self> {
        let (source, target) = (Skeleton::new(source), Skeleton::new(target));
        let (from, to) = (Humanoid::of(&source), Humanoid::of(&target));
        let mut sources = vec![None; target.bones.len()];
        for (role, bone) in
            to.roles().filter(|(role, _)| !matches!(role.0, Chain::Spine | Chain::Neck))
        {
            sources[bone] = from.bone(role);
        }
        for chain in [Chain::Spine, Chain::Neck] {
            // Spread over the longer chain, so that the two end together.
            let (from, to) = (from.chain(chain), to.chain(chain));
            let count = from.len().min(to.len());
            for step in 1..=count {
                let pick = |chain: &[usize]| chain[step * chain.len() / count - 1];
                sources[pick(&to)] = Some(pick(&from));
            }
        }
        let mut taken = vec![false; source.bones.len()];
        sources.iter().flatten().for_each(|&bone| taken[bone] = true);
        let free = source.bones.iter().enumerate().rev().filter(|(index, _)| !taken[*index]);
        let mut free: FastMap<_, _> =
            free.map(|(index, bone)| (without_namespace(&bone.name), index)).collect();
        free.remove("");
        for (paired, bone) in sources.iter_mut().zip(&target.bones) {
            *paired = paired.or_else(|| free.remove(without_namespace(&bone.name)));
        }
        Self::from_sources(source, target, &sources)
    }

    /// The names of each pair, the source's first. To correct a [guess](Self::guess), pass these to
    /// [`new`](Self::new) with your own after them.
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.pairs.iter().map(|pair| {
            (&*self.source.bones[pair.source].name, &*self.target.bones[pair.target].name)
        })
    }

    /// Measures how the two skeletons differ. `sources` has the source bone of each target bone.
    fn from_sources(source: Skeleton, target: Skeleton, sources: &[Option<usize>]) -> Result<Self> {
        let pairs = sources.iter().enumerate().filter_map(|(target, &source)| {
            Some(Pair { source: source?, target, alignment: DQuat::IDENTITY, moves_body: false })
        });
        let pairs: Vec<_> = pairs.collect();
        if pairs.is_empty() {
            let cause =
                "no bone of one skeleton is paired with one of the other; list them in a bone map";
            return Err(Error::new(ErrorKind::NotFound, cause));
        }
        let mut map = Self { source, target, pairs, facing: DQuat::IDENTITY, size_ratio: 1.0 };
        let (parents, roles) = (map.parents(), map.roles());
        map.facing = map.facing(&roles).unwrap_or(DQuat::IDENTITY);
        // Travel is scaled by the length of the legs, so that the feet do not slide.
        let in_leg = |pair: usize| matches!(roles[pair], Some((Chain::Leg(_), 1 | 2)));
        map.size_ratio = map
            .size_ratio(&parents, in_leg)
            .or_else(|| map.size_ratio(&parents, |_| true))
            .unwrap_or(1.0);
        map.align(&parents, &roles);
        Ok(map)
    }

    /// For each pair, the nearest one above it in the target, if it is above it in the source too.
    fn parents(&self) -> Vec<Option<usize>> {
        let mut ancestors = Vec::<usize>::new();
        let parent = |(index, pair): (usize, &Pair)| {
            let is_elsewhere =
                |above: &mut usize| !self.target.contains(self.pairs[*above].target, pair.target);
            while ancestors.pop_if(is_elsewhere).is_some() {}
            let parent = ancestors.last().copied();
            ancestors.push(index);
            parent.filter(|&parent| self.source.contains(self.pairs[parent].source, pair.source))
        };
        self.pairs.iter().enumerate().map(parent).collect()
    }

    /// For each pair, its role by either of its names.
    fn roles(&self) -> Vec<Option<Role>> {
        let [from, to] = [&self.source, &self.target].map(|skeleton| {
            Humanoid::of(skeleton)
                .roles()
                .map(|(role, bone)| (bone, role))
                .collect::<FastMap<_, _>>()
        });
        self.pairs
            .iter()
            .map(|pair| to.get(&pair.target).or(from.get(&pair.source)).copied())
            .collect()
    }

    /// The offset from one pair's bone to another's at rest, in the source and in the target.
    fn offsets(&self, from: usize, to: usize) -> [DVec3; 2] {
        let (from, to) = (&self.pairs[from], &self.pairs[to]);
        [self.source.offset(from.source, to.source), self.target.offset(from.target, to.target)]
    }

    /// The turn that lines the source's left and right up with the target's, by legs or else arms.
    fn facing(&self, roles: &[Option<Role>]) -> Option<DQuat> {
        [Chain::Leg, Chain::Arm].into_iter().find_map(|limb| {
            let top = |side| roles.iter().position(|role| *role == Some((limb(side), 0)));
            let [from, to] =
                self.offsets(top(Side::Right)?, top(Side::Left)?).map(facing_with_left);
            Some(to? * from?.inverse())
        })
    }

    /// The ratio of the lengths of the chosen pairs' bones.
    fn size_ratio(&self, parents: &[Option<usize>], chosen: impl Fn(usize) -> bool) -> Option<f64> {
        let bones = (0..parents.len()).filter(|&pair| chosen(pair));
        let bones = bones.filter_map(|pair| Some(self.offsets(parents[pair]?, pair)));
        let (from, to) =
            bones.fold((0.0, 0.0), |sum, [from, to]| (sum.0 + from.length(), sum.1 + to.length()));
        Some(to / from).filter(|size_ratio| size_ratio.is_normal())
    }

    /// Points each limb of the target as the source's points at rest, so that an A pose can take a
    /// T pose's clips. The trunk and the feet keep the target's own posture.
    fn align(&mut self, parents: &[Option<usize>], roles: &[Option<Role>]) {
        let count = self.pairs.len();
        let (mut children, mut branches) = (vec![Vec::new(); count], vec![false; count]);
        for pair in (0..count).rev() {
            branches[pair] |= children[pair].len() > 1;
            // The node of a skinned mesh is not a bone, even if its parent is one.
            let is_bone = !self.target.bones[self.pairs[pair].target].has_skin;
            if let Some(parent) = parents[pair].filter(|_| is_bone) {
                children[parent].push(pair);
                branches[parent] |= branches[pair];
            }
        }
        let hips = roles.iter().position(|role| *role == Some((Chain::Hips, 0)));
        for pair in 0..count {
            let parent = parents[pair];
            let contains_hips = hips.is_some_and(|hips| {
                self.target.contains(self.pairs[pair].target, self.pairs[hips].target)
            });
            let is_only_child_of_trunk = parent
                .is_none_or(|parent| self.pairs[parent].moves_body && children[parent].len() == 1);
            let is_trunk = contains_hips || is_only_child_of_trunk && branches[pair];
            self.pairs[pair].moves_body = is_trunk || parent.is_none();
            let next = match roles[pair] {
                _ if is_trunk => continue,
                Some((Chain::Arm(side), 2)) => Some((Chain::Finger(side, 2), 0)),
                Some((chain @ (Chain::Arm(_) | Chain::Finger(..)), place))
                | Some((chain @ Chain::Leg(_), place @ (0 | 1))) => Some((chain, place + 1)),
                Some(_) => continue,
                None => None,
            };
            let aim = match (next, &*children[pair]) {
                (Some(_), all) => all.iter().copied().find(|&child| roles[child] == next),
                (None, &[only]) => Some(only),
                (None, _) => None,
            };
            let inherited = parent.map_or(DQuat::IDENTITY, |parent| self.pairs[parent].alignment);
            let turn = aim.and_then(|aim| {
                let [wanted, own] = self.offsets(pair, aim).map(DVec3::try_normalize);
                Some(DQuat::from_rotation_arc(inherited * own?, self.facing * wanted?))
            });
            self.pairs[pair].alignment = turn.map_or(inherited, |turn| turn * inherited);
        }
    }
}

/// The quarter turns about Y that take a figure whose left is +X to one whose left is `left`.
pub(super) fn facing_with_left(left: DVec3) -> Option<DQuat> {
    let (left, quarter) = (left.with_y(0.0).try_normalize()?, std::f64::consts::FRAC_PI_2);
    Some(DQuat::from_rotation_y(((-left.z).atan2(left.x) / quarter).round() * quarter))
}

fn find(skeleton: &Skeleton, which: &str, name: &str) -> Result<usize> {
    skeleton.named(name).ok_or_else(|| {
        let near = near_names(name, skeleton.bones.iter().map(|bone| &*bone.name));
        Error::new(ErrorKind::NotFound, format_args!("the {which} has no node {name:?}{near}"))
    })
}
