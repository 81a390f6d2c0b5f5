//! Finding the joints that a character names in its model.

use std::sync::{Arc, Weak};

use crate::animation::{
    character::Character,
    ik::IkSlots,
    part::{Part, Resolved},
    root_path::RootJoint,
};
use crate::base::{
    error::{Error, ErrorKind, Result},
    near::near_names,
};
use crate::platform::simd::{LANES, Lanes};
use crate::prefab::{Prefab, compile::Compiled, tree::Tree};
use crate::scene::{
    character::{IkChain, JointMask, RootMotion, unit_weight},
    saved::animator::Origin,
};

/// Looks up what is new or changed, and all if the model is. Returns whether the model is.
///
/// Until `graph_is_settled`, a graph may yet define the layers and IK that the game has asked for.
pub(super) fn resolve_names(
    character: &mut Character,
    prefab: &Prefab,
    graph_is_settled: bool,
) -> bool {
    let Character { layers, ik, ragdoll, root, root_motion, model, .. } = character;
    let is_new =
        !model.as_ref().is_some_and(|it| std::ptr::addr_eq(it.as_ptr(), Arc::as_ptr(&prefab.0)));
    if is_new {
        let weak: Weak<Compiled> = Arc::downgrade(&prefab.0);
        *model = Some(weak);
        *root = None;
        layers.iter_mut().for_each(|layer| layer.resolved = None);
        ik.iter_mut().for_each(|ik| ik.resolved = None);
        ragdoll.joints.iter_mut().for_each(|joint| joint.slot = None);
    }
    let tree = &prefab.0.tree;
    if root.is_none() {
        let found = find_root(root_motion.get(), tree);
        *root = logged(found.map_err(|error| error.context("root motion")));
    }
    for index in 0..layers.len() {
        let layer = &layers[index];
        if layer.resolved.is_none() {
            layers[index].resolved = match (layer.part.origin, &layer.mask) {
                (Origin::Undefined, _) if !graph_is_settled => None,
                (Origin::Undefined, _) => {
                    undefined("layer", &layer.part, layers.iter().map(|it| &it.part))
                }
                (_, None) => Some(Ok(Vec::new())),
                (_, Some(mask)) => in_part("layer", &layer.part.name, mask_lanes(mask, tree)),
            };
        }
    }
    for index in 0..ik.len() {
        let own = &ik[index];
        if own.resolved.is_none() {
            ik[index].resolved = match &own.chain {
                None if !graph_is_settled => None,
                None => undefined("IK", &own.part, ik.iter().map(|it| &it.part)),
                Some(chain) => in_part("IK", &own.part.name, chain_slots(chain, tree)),
            };
        }
    }
    if ragdoll.joints.iter().any(|joint| joint.slot.is_none()) {
        for joint in ragdoll.joints.iter_mut().filter(|joint| joint.slot.is_none()) {
            joint.slot = logged(tree.require(&joint.name).map_err(|it| it.context("the ragdoll")));
        }
        ragdoll.joints.sort_unstable_by_key(|joint| joint.slot.clone().and_then(Result::ok));
    }
    is_new
}

fn logged<T>(result: Result<T>) -> Resolved<T> {
    Some(result.inspect_err(|error| log::error!("{error}")))
}

fn in_part<T>(kind: &str, name: &Arc<str>, result: Result<T>) -> Resolved<T> {
    logged(result.map_err(|error| error.context(format_args!("{kind} {name:?}"))))
}

fn undefined<'a, T>(kind: &str, part: &Part, all: impl Iterator<Item = &'a Part>) -> Resolved<T> {
    let defined = all.filter(|part| part.origin != Origin::Undefined);
    let near = near_names(&part.name, defined.map(|part| &*part.name));
    let cause = format_args!("the animator has no {kind} {:?}{near}", part.name);
    logged(Err(Error::new(ErrorKind::NotFound, cause)))
}

fn find_root(motion: Option<&RootMotion>, tree: &Tree) -> Result<Option<RootJoint>> {
    let Some(motion) = motion.filter(|motion| !motion.is_off()) else { return Ok(None) };
    Ok(Some(RootJoint::new(tree.require(&motion.joint)?, motion)))
}

fn mask_lanes(mask: &JointMask, tree: &Tree) -> Result<Vec<Lanes>> {
    let mut ranges = Vec::new();
    for (name, &weight) in &mask.subtrees {
        let slot = tree.require(name)?;
        ranges.push((slot..tree.end(slot), weight));
    }
    // Outer subtrees come first, so that inner ones overwrite them.
    ranges.sort_by_key(|(slots, _)| slots.start);
    for (name, &weight) in &mask.joints {
        let slot = tree.require(name)?;
        ranges.push((slot..slot + 1, weight));
    }
    let mut lanes = vec![Lanes::default(); tree.len().div_ceil(LANES)];
    for (slots, weight) in ranges {
        slots.for_each(|slot| lanes[slot / LANES].0[slot % LANES] = unit_weight(weight));
    }
    Ok(lanes)
}

fn chain_slots(chain: &IkChain, tree: &Tree) -> Result<IkSlots> {
    match chain {
        IkChain::Aim { joints, forward, limit } => {
            let slots = descending(joints.iter().map(|(name, _)| name), tree)?;
            let last = slots.last().ok_or_else(|| Error::malformed("it has no joints to aim"))?;
            let forward = tree.rests[*last].matrix3.inverse() * forward.as_dvec3();
            let shares = joints.iter().map(|(_, share)| unit_weight(*share));
            let joints = slots.iter().copied().zip(shares).collect();
            Ok(IkSlots::Aim { joints, forward, limit: f64::from(*limit) })
        }
        IkChain::TwoBone { joints, pole, pelvis } => {
            let slots = descending(pelvis.iter().chain(joints), tree)?;
            let (pelvis, limb) = slots.split_at(slots.len() - 3);
            let (joints, pelvis) = ([limb[0], limb[1], limb[2]], pelvis.first().copied());
            Ok(IkSlots::TwoBone { joints, pole: *pole, pelvis })
        }
    }
}

/// The slots of joints that must each be below the one before.
fn descending<'a>(names: impl Iterator<Item = &'a String>, tree: &Tree) -> Result<Vec<usize>> {
    let mut slots = Vec::<usize>::new();
    for name in names {
        let slot = tree.require(name)?;
        if let Some(&above) = slots.last().filter(|&&it| !(it + 1..tree.end(it)).contains(&slot)) {
            return Err(Error::malformed(format_args!(
                "{name:?} is not below {:?}; list the joints from the body outwards",
                tree.name(above)
            )));
        }
        slots.push(slot);
    }
    Ok(slots)
}
