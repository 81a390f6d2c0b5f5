//! From a motion to a clip that drives the nodes below one animator.

use std::sync::Arc;

use glam::{Quat, Vec3};
use serde_json::json;

use super::{
    Stage,
    clip_file::pose_channel,
    curve::{Track, finite},
    motion::Motion,
};
use crate::animation::rig::bone_map::BoneMap;
use crate::base::{error::Result, hash::FastMap};
use crate::formats::unity::{extras::Members, importer::Importer, model_ids::is_helper};
use crate::import::warnings::kept;
use crate::scene::{Channel, Clip, Extras, Interpolation, Node, Omission, OmissionKind, Property};
use crate::store::Asset;

/// The nodes by their parents and names. The first of a name counts, as in Unity.
pub(super) type Children = FastMap<(usize, String), usize>;

/// Indexes `nodes`, whose parents come first. The parser's own nodes are no steps of a path.
pub(super) fn children(nodes: &[Node]) -> Children {
    let mut children = Children::default();
    let mut known_as = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let parent = node.parent.map(|parent| known_as[parent]);
        known_as.push(parent.filter(|_| is_helper(&node.name)).unwrap_or(index));
        for parent in [parent, node.parent].into_iter().flatten() {
            children.entry((parent, node.name.clone())).or_insert(index);
        }
    }
    children
}

/// An `Animator` or an `Animation` component.
#[derive(Clone, Copy)]
pub(super) struct Player<'a> {
    pub stage: &'a Stage<'a>,
    pub node: usize,
    /// Whether its own node moves on from where it stands, and not to where a clip puts it.
    pub has_root_motion: bool,
}

impl Player<'_> {
    /// The node for each of `targets`.
    fn find(&self, targets: &[Node]) -> Vec<Option<usize>> {
        let child =
            |parent, name: &String| self.stage.children.get(&(parent, name.clone())).copied();
        let mut found = Vec::<Option<usize>>::with_capacity(targets.len());
        // The same, but a parser's node that is not there stands for its parent.
        let mut places = Vec::<Option<usize>>::with_capacity(targets.len());
        for Node { name, parent, .. } in targets {
            let above = parent.and_then(|parent| *places.get(parent)?);
            let node = match parent {
                Some(_) => above.and_then(|above| child(above, name)),
                // A file that holds only a skeleton has its topmost bone for a root.
                None => child(self.node, name).filter(|_| !name.is_empty()).or(Some(self.node)),
            };
            found.push(node);
            places.push(node.or(above.filter(|_| is_helper(name))));
        }
        found
    }
}

impl Importer {
    pub(super) async fn bind(&mut self, player: Player<'_>, motion: &Arc<Motion>) -> Result<Clip> {
        let motion = self.fitted(player, motion)?;
        let names = motion.targets.iter().map(|target| 16 + target.name.len());
        self.budget().spend(names.sum::<usize>(), 1)?;
        self.budget().spend(motion.clip.channels.len(), size_of::<Channel>() + 32)?;
        self.budget().spend(1, size_of::<Clip>() + size_of_val(&*motion.clip.events))?;
        let found = player.find(&motion.targets);
        let mut clip = motion.clip.clone();
        let mut channels = std::mem::take(&mut clip.channels);
        let mut others = Vec::new();
        for track in &motion.tracks {
            self.budget().spend(1, size_of::<Channel>())?;
            let Some(node) = found[track.target] else { continue };
            if let Some(channel) =
                pose_channel(track, &self.builder.bundle.nodes[node], self.budget())?
            {
                channels.push(channel);
            } else if !self.add_value_channels(player.stage, node, track, &mut clip).await? {
                others.push(self.other_track(node, track)?);
            }
        }
        let count = channels.len();
        for mut channel in channels {
            let Some(index) = found[channel.node] else { continue };
            let node = &self.builder.bundle.nodes[index];
            channel.node = index;
            channel.node_name = node.name.as_str().into();
            if index == player.node && player.has_root_motion {
                self.budget().spend(channel.values.len(), 4)?;
                start_from(node, &mut channel);
            }
            clip.channels.push(channel);
        }
        if clip.channels.len() < count {
            // Unity passes over them too, unless the clip is for any human figure.
            let cause = "curves of objects that are not found are left out";
            let is_seen = motion.is_humanoid && 2 * clip.channels.len() < count;
            let omission = Omission::new(OmissionKind::Animation, cause, &clip.name);
            self.builder.warnings.omit(omission.with_visible(is_seen));
        }
        if !others.is_empty() {
            clip.extras =
                Extras::from_members(Members::from_iter([("tracks".into(), others.into())]));
        }
        if motion.returns { clip.forth_and_back(self.budget()) } else { Ok(clip) }
    }

    /// `motion`, retargeted if it is for a human figure with other bones or proportions than the player's.
    fn fitted(&mut self, player: Player<'_>, motion: &Arc<Motion>) -> Result<Arc<Motion>> {
        if !motion.is_humanoid || player.stage.objects.is_empty() {
            return Ok(motion.clone());
        }
        let found = player.find(&motion.targets);
        let channels = &motion.clip.channels;
        let has_bones =
            2 * channels.iter().filter(|it| found[it.node].is_some()).count() >= channels.len();
        if has_bones && has_same_lengths(&motion.targets, &found, &self.builder.bundle.nodes) {
            return Ok(motion.clone());
        }
        let first = player.node;
        let below = self.builder.bundle.nodes.get(first + 1..player.stage.objects.len());
        let below = below.unwrap_or_default().iter();
        let below = below.map_while(|node| {
            Some(Node::new(&*node.name, Some(node.parent?.checked_sub(first)?), node.local))
        });
        let figure: Arc<[Node]> = [Node::default()].into_iter().chain(below).collect();
        self.budget().spend(figure.len(), 64)?;
        let bones = figure.iter().map(|bone| (bone.name.clone(), bone.parent));
        let key = (Arc::as_ptr(motion).addr(), bones.collect());
        if !self.animation.retargeted.contains_key(&key) {
            self.budget().spend(figure.len() + motion.targets.len(), size_of::<Node>())?;
            let Ok(map) = BoneMap::guess(&motion.targets, &figure) else {
                return Ok(motion.clone());
            };
            // Each paired bone gets a key at each of the clip's times.
            let keys = channels.iter().map(|it| it.times.len()).sum::<usize>();
            let most = keys.min(1 << 16).max((30.0 * motion.clip.duration).min(1e9) as usize);
            self.budget().afford(most, 128 * map.pairs().len())?;
            let clip = map.retarget(&motion.clip);
            self.budget().spend(1, clip.byte_size())?;
            let fitted = Motion {
                clip,
                tracks: Vec::new(),
                targets: figure,
                is_humanoid: true,
                has_root_motion: motion.has_root_motion,
                returns: false,
            };
            self.animation.retargeted.insert(key.clone(), Arc::new(fitted));
        }
        Ok(self.animation.retargeted[&key].clone())
    }

    /// Warns of a track that drives nothing of ours, and returns it as JSON.
    fn other_track(&mut self, node: usize, track: &Track) -> Result<serde_json::Value> {
        // Those of sounds, bodies, colliders, animators' parameters and scripts.
        let is_seen = !matches!(track.class, 54 | 64 | 65 | 82 | 95 | 114 | 135 | 136)
            || track.property.starts_with("m_")
                && track.class == 114
                && track.property != "m_Enabled";
        let omission = kept(
            OmissionKind::Animation,
            "curves of other properties are not played",
            &track.property,
        );
        self.builder.warnings.omit(omission.with_visible(is_seen));
        let name = &self.builder.bundle.nodes[node].name;
        let keys = track.curves.iter().flatten().map(|curve| curve.points().len());
        self.budget().spend(1, 128 * keys.sum::<usize>() + name.len() + track.property.len())?;
        let used = track.curves.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let curves =
            track.curves[..used].iter().map(|it| Some(Vec::from_iter(it.as_ref()?.points())));
        Ok(json!({
            "node": name,
            "index": node,
            "class": track.class,
            "property": track.property,
            "keys": curves.collect::<Vec<_>>(),
        }))
    }
}

/// Whether the bones that are `found` among `nodes` are about as long as `targets`. The topmost are
/// not counted, since they say where the figure stands.
fn has_same_lengths(targets: &[Node], found: &[Option<usize>], nodes: &[Node]) -> bool {
    let (mut total, mut difference) = (0.0, 0.0);
    for (target, node) in targets.iter().zip(found).filter(|it| it.0.parent > Some(0)) {
        let Some(node) = *node else { continue };
        let [wanted, own] = [target, &nodes[node]].map(|it| it.local.translation.length());
        total += wanted;
        difference += (wanted - own).abs();
    }
    difference <= 0.02 * total
}

/// The topmost node below `player` that `clip` leaves elsewhere than it found it.
pub(super) fn travelling_node(clip: &Clip, player: usize) -> Option<usize> {
    let travels = |channel: &&Channel| {
        let [start, end] = [0.0, clip.duration]
            .map(|time| Vec3::from_slice(&Vec::from_iter(channel.sample(time))));
        start.distance(end) > 0.01 * start.length().max(end.length())
    };
    let moves =
        clip.channels.iter().filter(|it| it.property == Property::Translation && it.node != player);
    moves.filter(travels).map(|channel| channel.node).min()
}

/// Moves a channel of `node` so that it starts at the node's own position or rotation.
fn start_from(node: &Node, channel: &mut Channel) {
    let is_spline = channel.interpolation == Interpolation::CubicSpline;
    let first: Vec<_> = channel.sample(0.0).collect();
    let turn = node.local.rotation.as_quat();
    let rows = channel.values.chunks_exact(first.len().max(1));
    channel.values = match channel.property {
        Property::Translation => {
            let shift = node.local.translation.as_vec3() - turn * Vec3::from_slice(&first);
            let moved = rows.enumerate().map(|(index, row)| {
                let is_tangent = is_spline && index % 3 != 1;
                turn * Vec3::from_slice(row) + if is_tangent { Vec3::ZERO } else { shift }
            });
            moved.flat_map(|row| row.to_array()).map(finite).collect()
        }
        Property::Rotation => {
            let change = turn * Quat::from_slice(&first).conjugate();
            rows.flat_map(|row| (change * Quat::from_slice(row)).to_array()).map(finite).collect()
        }
        _ => return,
    };
}
