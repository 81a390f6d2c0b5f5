//! Spawning, moving and despawning placements of a loaded model.

use std::sync::Arc;

use hecs_assets::{glam::*, scene::*, *};

use crate::{
    bevy_scenes::BevyScenes,
    cpu_time, emit, median,
    model::{NODES, binary_tree, check, placement_pose},
    ours::OurScenes,
    subjects,
};

/// A world of placements, each known by a number that is never used again.
pub trait Scenes {
    fn add(&mut self, number: usize, pose: Transform64);
    fn set_pose(&mut self, number: usize, pose: Transform64);
    fn remove(&mut self, number: usize);
    /// One frame, after which all world poses are valid.
    fn frame(&mut self);
    fn node_positions(&mut self) -> Vec<DVec3>;
    /// Tells a subject that has a setting for it whether most of the world will move.
    fn expect_motion(&mut self, _much: bool) {}
}

struct Run {
    scenes: Box<dyn Scenes>,
    model: SceneBundle,
    live: Vec<(usize, Transform64)>,
    added: usize,
}

impl Run {
    fn add(&mut self, count: usize) {
        for _ in 0..count {
            let pose = placement_pose(self.added % 16_384);
            self.scenes.add(self.added, pose);
            self.live.push((self.added, pose));
            self.added += 1;
        }
    }

    /// Times `change` and a frame, and checks the world.
    fn timed(&mut self, change: impl FnMut(&mut Self)) -> f64 {
        self.timed_frames(1, change)
    }

    /// The mean time of a frame with `change` before it.
    fn timed_frames(&mut self, frames: usize, mut change: impl FnMut(&mut Self)) -> f64 {
        let time = cpu_time(|| {
            for _ in 0..frames {
                change(self);
                self.scenes.frame();
            }
        });
        check(
            &self.model,
            self.live.iter().map(|live| live.1),
            self.scenes.node_positions().into_iter(),
        );
        time / frames as f64
    }

    fn move_every(&mut self, step: usize) {
        for (number, pose) in self.live.iter_mut().step_by(step) {
            pose.translation.y += 1.0;
            self.scenes.set_pose(*number, *pose);
        }
    }

    fn remove_all(&mut self) {
        self.live.drain(..).for_each(|(number, _)| self.scenes.remove(number));
    }

    /// Replaces a scattered tenth of the placements, 50 times over.
    fn churn(&mut self) {
        let (count, mut seed) = (self.live.len() / 10, 1_usize);
        for _ in 0..50 {
            for _ in 0..count {
                seed = seed.wrapping_mul(48_271) % 0x7fff_ffff;
                let (number, _) = self.live.swap_remove(seed % self.live.len());
                self.scenes.remove(number);
            }
            self.add(count);
            self.scenes.frame();
        }
    }
}

/// The tree with its first node skinned to all 64, and no other drawing.
fn skinned_tree() -> SceneBundle {
    let mut model = binary_tree(NODES);
    let primitive = &mut model.meshes[0].primitives[0];
    let geometry = Geometry::clone(&primitive.geometry).with_influences(
        0,
        vec![[0, 1, 2, 63]; 3],
        vec![[0.25; 4]; 3],
    );
    primitive.geometry = Arc::new(geometry);
    model.skins.push(Arc::new(Skin::new((0..NODES).map(|joint| (joint, Affine3A::IDENTITY)))));
    model.nodes[1..].iter_mut().for_each(|node| node.mesh = None);
    model.nodes[0].skin = Some(0);
    model
}

fn resident_bytes() -> f64 {
    memory_stats::memory_stats().unwrap().physical_mem as f64
}

pub fn round(suite: &str, subject: &str) {
    if subject.starts_with("hecs_") {
        return floor_round(subject);
    }
    let placements = suite.strip_prefix("scale_").map_or(1000, |count| count.parse().unwrap());
    let (model, prefabs) = match suite {
        "props" => (binary_tree(1), 1),
        "distinct" => (binary_tree(NODES), placements),
        "skinned" => (skinned_tree(), 1),
        _ => (binary_tree(NODES), 1),
    };
    let scenes: Box<dyn Scenes> = match subject {
        "ours" => Box::new(OurScenes::new(&model, prefabs, suite == "tables")),
        _ => Box::new(BevyScenes::new(&model, prefabs, subject == "bevy_by_hand")),
    };
    let nodes = (placements * model.nodes.len()) as f64;
    let mut run = Run { scenes, model, live: Vec::new(), added: 0 };
    let name = |scenario: &str| {
        if suite == "tree" { scenario.into() } else { format!("{suite}/{scenario}") }
    };
    let per_node = |scenario: &str, time: f64| emit(&name(scenario), time / nodes, "ns a node");
    let repeats = if placements > 1000 { 1 } else { 3 };

    run.timed_frames(5, |_| {});
    let before = resident_bytes();
    let fresh = cpu_time(|| {
        run.add(placements);
        run.scenes.frame();
    });
    let after = resident_bytes();
    run.timed_frames(2, |_| {});
    per_node("spawn_fresh", fresh);
    if suite == "tree" || suite.starts_with("scale") {
        emit(&name("bytes_per_node"), (after - before) / nodes, "bytes");
    }
    if !matches!(suite, "distinct" | "skinned") {
        per_node("idle", run.timed_frames(30 * repeats, |_| {}));
        per_node("moved_1pct", run.timed_frames(30 * repeats, |run| run.move_every(100)));
        let moved_all = [false, true].map(|much| {
            run.scenes.expect_motion(much);
            run.timed_frames(3 * repeats, |run| run.move_every(1))
        });
        run.scenes.expect_motion(false);
        per_node("moved_all", moved_all[0].min(moved_all[1]));
    }
    let cycles: Vec<_> = (0..repeats)
        .map(|_| [run.timed(Run::remove_all), run.timed(|run| run.add(placements))])
        .collect();
    per_node("despawn", median(cycles.iter().map(|cycle| cycle[0])));
    per_node("spawn_warm", median(cycles.iter().map(|cycle| cycle[1])));
    if suite == "tree" {
        // The median leaves out the one frame in which either subject's tables double.
        emit(
            "spawn_one",
            median((0..7).map(|_| run.timed_frames(10, |run| run.add(1)))) / 1000.0,
            "µs",
        );
        run.churn();
        let nodes = (run.live.len() * NODES) as f64;
        emit(
            "churned/moved_all",
            run.timed_frames(9, |run| run.move_every(1)) / nodes,
            "ns a node",
        );
        emit("churned/despawn", run.timed(Run::remove_all) / nodes, "ns a node");
        per_node("churned/spawn_warm", run.timed(|run| run.add(placements)));
    }
}

fn floor_round(subject: &str) {
    let mut floor = subjects::subject(subject);
    let mut timed = || {
        let time = cpu_time(|| floor.spawn(1000));
        floor.check(1000);
        [time, floor.despawn_all()].map(|time| time / (1000 * NODES) as f64)
    };
    emit("spawn_fresh", timed()[0], "ns a node");
    let cycles = [(); 3].map(|()| timed());
    emit("spawn_warm", median(cycles.map(|cycle| cycle[0])), "ns a node");
    emit("despawn", median(cycles.map(|cycle| cycle[1])), "ns a node");

    // As in the other subjects' rounds: single placements join a thousand, in memory that is new.
    let mut floor = subjects::subject(subject);
    floor.spawn(1000);
    let ten = |round: usize| {
        floor.check(1000 + 10 * round);
        cpu_time(|| (0..10).for_each(|_| floor.spawn(1))) / 10.0
    };
    emit("spawn_one", median((0..7).map(ten)) / 1000.0, "µs");
}
