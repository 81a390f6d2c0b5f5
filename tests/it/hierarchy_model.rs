//! Random use of placements, against a plain recursive model of the hierarchy.

use std::collections::BTreeMap;

use hecs_assets::{glam::*, hecs::Entity, *};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{Game, models::*};

/// Each version of a file, as pairs of a node's name and its parent's. Names are unique.
const VERSIONS: [&[(&str, Option<&str>)]; 3] = [
    &[("a", None), ("b", Some("a")), ("c", Some("b")), ("d", Some("a")), ("e", None)],
    &[("e", None), ("a", None), ("d", Some("a")), ("f", Some("d")), ("b", Some("a"))],
    &[("a", None), ("b", Some("a")), ("d", Some("b")), ("c", Some("b"))],
];

fn rest_pose(version: usize, index: usize) -> LocalPose {
    let turn = DQuat::from_rotation_z(0.3 * (index + version) as f64);
    LocalPose::from_trs([1.0 + index as f64, version as f64, 0.0], turn, [1.0, 1.25, 1.0])
}

fn bundle(version: usize) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    for (index, (name, parent)) in VERSIONS[version].iter().enumerate() {
        let parent = VERSIONS[version].iter().position(|node| Some(node.0) == *parent);
        bundle.add_node(scene::Node::new(*name, parent, rest_pose(version, index)));
    }
    bundle
}

fn name_path(version: usize, name: &str) -> Option<String> {
    let (_, parent) = VERSIONS[version].iter().find(|node| node.0 == name)?;
    Some(format!(
        "{}/{name}",
        parent.and_then(|parent| name_path(version, parent)).unwrap_or_default()
    ))
}

#[derive(Clone, Debug)]
struct Body {
    /// With none, `world` is the user's to write.
    parent: Option<Entity>,
    local: LocalPose,
    world: DAffine3,
    /// For a node: its placement, its name, and the parent that the file gives it.
    node: Option<(Entity, &'static str, Entity)>,
    moved_by_user: bool,
    /// For a placement: its file, and the nodes that the user has despawned, with their subtrees.
    model: Option<(usize, Vec<&'static str>)>,
}

struct Mirror {
    game: Game,
    shelf: Shelf,
    versions: [usize; 2],
    bodies: BTreeMap<Entity, Body>,
}

const FILES: [&str; 2] = ["0.model", "1.model"];

impl Mirror {
    fn world_pose(&self, entity: Entity) -> DAffine3 {
        let body = &self.bodies[&entity];
        match body.parent.filter(|parent| self.bodies.contains_key(parent)) {
            Some(parent) => self.world_pose(parent) * body.local.to_affine(),
            None => body.world,
        }
    }

    fn is_above(&self, upper: Entity, entity: Entity) -> bool {
        std::iter::successors(Some(entity), |entity| self.bodies.get(entity)?.parent)
            .any(|each| each == upper)
    }

    fn nodes_of(&self, placement: Entity) -> Vec<Entity> {
        let nodes = self
            .bodies
            .iter()
            .filter(|(_, body)| body.node.is_some_and(|node| node.0 == placement));
        nodes.map(|(&entity, _)| entity).collect()
    }

    fn remove(&mut self, entity: Entity) {
        let Some(body) = self.bodies.remove(&entity) else { return };
        if let Some((placement, name, _)) = body.node {
            self.bodies
                .get_mut(&placement)
                .into_iter()
                .flat_map(|body| &mut body.model)
                .for_each(|model| model.1.push(name));
        }
        let bound = self.bodies.iter().filter(|(_, child)| {
            child.node.is_some_and(|node| node.2 == entity) && child.parent == Some(entity)
        });
        let doomed: Vec<_> = bound.map(|(&child, _)| child).chain(self.nodes_of(entity)).collect();
        doomed.into_iter().for_each(|child| self.remove(child));
    }

    fn remove_with_descendants(&mut self, top: Entity) {
        let mut doomed = vec![top];
        while let Some((&next, _)) = self.bodies.iter().find(|(entity, body)| {
            let mut above = body.parent.into_iter().chain(body.node.map(|node| node.0));
            !doomed.contains(entity) && above.any(|each| doomed.contains(&each))
        }) {
            doomed.push(next);
        }
        doomed.into_iter().for_each(|entity| self.remove(entity));
    }

    /// It needs no update first. Nodes that the next update will despawn are left out.
    fn check_children(&self) {
        for (&entity, body) in &self.bodies {
            let mut found = hierarchy::children(&self.game.world, entity);
            found.retain(|child| self.bodies.contains_key(child));
            found.sort();
            let expected = self.bodies.iter().filter(|(_, child)| child.parent == Some(entity));
            assert_eq!(found, Vec::from_iter(expected.map(|(&child, _)| child)), "of {entity:?}");
            let placement = body.node.map(|node| node.0).or(body.model.as_ref().map(|_| entity));
            assert_eq!(hierarchy::placement(&self.game.world, entity), placement);
        }
    }

    /// Learns the entities of a placement's nodes; those that it knows keep what the user did.
    fn adopt_nodes(&mut self, placement: Entity) {
        let (file, mut gone) = self.bodies[&placement].model.clone().unwrap();
        let version = self.versions[file];
        for (index, &(name, parent)) in VERSIONS[version].iter().enumerate() {
            let entity_of =
                |name| self.game.world.get::<&PrefabInstance>(placement).unwrap().entity_of(name);
            let known = self
                .nodes_of(placement)
                .into_iter()
                .find(|node| self.bodies[node].node.unwrap().1 == name);
            if known.is_none()
                && (gone.contains(&name) || parent.is_some_and(|parent| gone.contains(&parent)))
            {
                assert_eq!(entity_of(name), None);
                gone.push(name);
                continue;
            }
            let (entity, rest) = (entity_of(name).unwrap(), rest_pose(version, index));
            assert!(known.is_none_or(|known| known == entity), "{name} must keep its entity");
            let parent =
                parent.map_or(placement, |parent| entity_of(parent).unwrap_or(Entity::DANGLING));
            let node = Some((placement, name, parent));
            let fresh = Body {
                parent: Some(parent),
                local: rest,
                world: DAffine3::NAN,
                node,
                moved_by_user: false,
                model: None,
            };
            let body = self.bodies.entry(entity).or_insert(fresh);
            if body.parent == Some(parent) {
                body.local = LocalPose {
                    translation: if body.moved_by_user {
                        body.local.translation
                    } else {
                        rest.translation
                    },
                    ..rest
                };
            }
        }
        self.bodies.get_mut(&placement).unwrap().model = Some((file, gone));
    }

    fn placements(&self, file: Option<usize>) -> Vec<Entity> {
        let of_file = |body: &Body| {
            body.model.as_ref().is_some_and(|model| file.is_none_or(|file| file == model.0))
        };
        self.bodies.iter().filter(|(_, body)| of_file(body)).map(|(&entity, _)| entity).collect()
    }

    fn step(&mut self, action: u8, a: usize, b: usize, x: f64) {
        let all: Vec<_> = self.bodies.keys().copied().collect();
        let pick = |from: &[Entity], i: usize| from.get(i % from.len().max(1)).copied();
        match (action, pick(&all, a), pick(&all, b)) {
            (0..=1, ..) => {
                let (file, pose) =
                    (Some(a % 3).filter(|&file| file < 2), Transform64::from_xyz(x, 1.0, 2.0));
                let entity = self.game.world.spawn((pose,));
                let body = Body {
                    parent: None,
                    local: LocalPose::IDENTITY,
                    world: pose.0,
                    node: None,
                    moved_by_user: false,
                    model: None,
                };
                self.bodies.insert(entity, body);
                file.into_iter().for_each(|file| self.give_model(entity, file));
            }
            (2..=4, Some(entity), _) => {
                let body = self.bodies.get_mut(&entity).unwrap();
                if body.parent.is_some() {
                    (body.local.translation.z, body.moved_by_user) = (x, true);
                    self.game.attachment(entity).local_mut().translation.z = x;
                } else {
                    body.world.translation.x = x;
                    self.game.world.get::<&mut Transform64>(entity).unwrap().translation.x = x;
                }
            }
            (5..=7, Some(entity), Some(parent)) if !self.is_above(entity, parent) => {
                let body = self.bodies.get_mut(&entity).unwrap();
                if body.node.is_some_and(|node| node.2 == parent) {
                    return;
                }
                if body.parent.replace(parent).is_some() && action == 5 {
                    self.game.attachment(entity).set_parent(parent);
                } else {
                    self.game
                        .world
                        .insert_one(entity, TransformAttachment::new(parent, body.local))
                        .unwrap();
                }
            }
            (12, Some(entity), Some(parent)) if self.bodies[&entity].node.is_none() => {
                self.check();
                let result = hierarchy::attach(&mut self.game.world, entity, parent);
                assert_eq!(result.is_err(), self.is_above(entity, parent));
                if result.is_ok() {
                    let local = self.world_pose(parent).inverse() * self.world_pose(entity);
                    let body = self.bodies.get_mut(&entity).unwrap();
                    (body.parent, body.local) = (Some(parent), LocalPose::from_affine(local));
                }
            }
            (13, Some(entity), _) => {
                self.check();
                hierarchy::despawn(&mut self.game.world, entity);
                self.remove_with_descendants(entity);
                assert_eq!(self.game.count::<Transform64>(), self.bodies.len());
            }
            (14..=16, ..) => self.check_children(),
            (8, Some(entity), _) => {
                self.check();
                self.game.world.despawn(entity).unwrap();
                self.remove(entity);
            }
            (9, ..) => {
                self.check();
                if let Some(placement) = pick(&self.placements(None), a) {
                    self.swap(placement);
                }
            }
            (10, ..) => self.reload(a % 2, b % VERSIONS.len()),
            _ => self.check(),
        }
    }

    fn give_model(&mut self, entity: Entity, file: usize) {
        self.game.world.insert_one(entity, SGMesh::new(FILES[file])).unwrap();
        self.bodies.get_mut(&entity).unwrap().model = Some((file, Vec::new()));
        self.game.settle();
        self.adopt_nodes(entity);
        self.check();
    }

    fn reload(&mut self, file: usize, version: usize) {
        self.check();
        let before = std::mem::replace(&mut self.versions[file], version);
        self.shelf.save(&self.game, FILES[file], bundle(version));
        self.game.settle();
        for placement in self.placements(Some(file)) {
            self.follow_new_version(placement, before, version);
        }
        self.check();
    }

    fn swap(&mut self, placement: Entity) {
        let file = &mut self.bodies.get_mut(&placement).unwrap().model.as_mut().unwrap().0;
        let before = self.versions[std::mem::replace(file, 1 - *file)];
        let file = *file;
        self.game.world.insert_one(placement, SGMesh::new(FILES[file])).unwrap();
        self.game.settle();
        self.follow_new_version(placement, before, self.versions[file]);
        self.check();
    }

    fn follow_new_version(&mut self, placement: Entity, before: usize, after: usize) {
        let survives = |name: &str| name_path(before, name) == name_path(after, name);
        self.bodies
            .retain(|_, body| body.node.is_none_or(|node| node.0 != placement || survives(node.1)));
        let model = self.bodies.get_mut(&placement).unwrap().model.as_mut().unwrap();
        model.1.retain(|name| survives(name));
        self.adopt_nodes(placement);
    }

    fn check(&mut self) {
        self.game.update();
        assert_eq!(self.game.count::<Transform64>(), self.bodies.len());
        for entity in self.bodies.keys().copied().collect::<Vec<_>>() {
            let (found, expected) =
                (self.game.world.get::<&Transform64>(entity).unwrap().0, self.world_pose(entity));
            assert!(
                found.abs_diff_eq(expected, 1e-9),
                "{entity:?} {:?} is at {found}, not {expected}",
                self.bodies[&entity]
            );
            self.bodies.get_mut(&entity).unwrap().world = expected;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn random_use_agrees_with_a_recursive_model(steps in prop::collection::vec((0..17_u8, 0..64_usize, 0..64_usize, 1.0..9.0), 1..85)) {
        let (game, shelf) = Game::with_models([(FILES[0], bundle(0)), (FILES[1], bundle(1))]);
        let mut mirror = Mirror { game, shelf, versions: [0, 1], bodies: BTreeMap::new() };
        steps.into_iter().for_each(|(action, a, b, x)| mirror.step(action, a, b, x));
        mirror.check();
        mirror.check_children();
    }
}
