//! Ways to get a model's nodes into a hecs world.

use cpu_time::ProcessTime;
use hecs_assets::{
    glam::DAffine3,
    hecs::{ColumnBatchBuilder, ColumnBatchType, Component, Entity, With, World},
    *,
};

use super::model::{NODES, binary_tree, check, placement_pose};

pub trait Subject {
    /// Places the model, until all world poses are valid.
    fn spawn(&mut self, placements: usize);
    /// Panics unless the last `spawn` did its work.
    fn check(&self, placements: usize);
    /// Returns the CPU nanoseconds that the despawning itself took.
    fn despawn_all(&mut self) -> f64;
}

pub fn subject(name: &str) -> Box<dyn Subject> {
    match name {
        "ours" => Box::new(Ours::new(binary_tree(NODES))),
        "hecs_naive" => Box::new(Naive::new()),
        "hecs_floor" => Box::new(Floor::new()),
        "hecs_bare" => Box::new(Floor::new().with_plain_data()),
        _ => panic!("no subject is called {name}"),
    }
}

fn positions<C: Component>(world: &World) -> impl Iterator<Item = glam::DVec3> + use<C> {
    world
        .query::<With<&Transform64, &C>>()
        .iter()
        .map(|pose| pose.translation)
        .collect::<Vec<_>>()
        .into_iter()
}

/// The newest first, which is the quickest for hecs and leaves its free list in order.
fn despawn_newest_first(world: &mut World) -> f64 {
    let mut all: Vec<_> = world.iter().map(|entity| entity.entity()).collect();
    all.sort_unstable_by_key(|entity| std::cmp::Reverse(entity.id()));
    let start = ProcessTime::now();
    all.into_iter().for_each(|entity| world.despawn(entity).unwrap());
    start.elapsed().as_nanos() as f64
}

/// `SGMesh`es of a loaded model, then one whole update.
pub struct Ours {
    pub world: World,
    pub assets: Assets,
    pub model: SceneBundle,
    pub placements: Vec<Entity>,
    loaded: Handle<Prefab>,
}

impl Ours {
    pub const PATH: &str = "models/tree.glb";

    pub fn new(model: SceneBundle) -> Self {
        let mut assets = Assets::builder().build();
        assets.insert(Self::PATH, model.clone());
        let loaded = assets.load(Self::PATH);
        assets.block_on(&loaded).unwrap();
        Self { world: World::new(), assets, model, placements: Vec::new(), loaded }
    }
}

impl Subject for Ours {
    fn spawn(&mut self, placements: usize) {
        for index in self.placements.len()..self.placements.len() + placements {
            self.placements
                .push(self.world.spawn((SGMesh::new(Self::PATH), placement_pose(index))));
        }
        systems::update(&mut self.world, &mut self.assets);
    }

    fn check(&self, placements: usize) {
        check(&self.model, (0..placements).map(placement_pose), positions::<Name>(&self.world));
        let drawing = self.model.nodes.iter().filter(|node| node.mesh.is_some()).count();
        assert!(self.world.query::<&ShadedGeometry>().iter().len() >= placements * drawing);
    }

    fn despawn_all(&mut self) -> f64 {
        let start = ProcessTime::now();
        self.placements.drain(..).for_each(|placement| self.world.despawn(placement).unwrap());
        systems::update(&mut self.world, &mut self.assets);
        start.elapsed().as_nanos() as f64
    }
}

/// The loop that one would write by hand, with every favour: local matrices are ready, and an
/// attachment is as small as ours.
struct Naive {
    world: World,
    model: SceneBundle,
    locals: &'static [DAffine3],
    drawn: ShadedGeometry,
}

impl Naive {
    fn new() -> Self {
        let Floor { drawing, model, .. } = Floor::new();
        let locals =
            model.nodes.iter().map(|node| node.local.to_affine()).collect::<Vec<_>>().leak();
        Self { world: World::new(), model, locals, drawn: drawing.drawn[0] }
    }
}

impl Subject for Naive {
    fn spawn(&mut self, placements: usize) {
        let mut spawned = Vec::<(Entity, Transform64)>::with_capacity(NODES);
        for pose in (0..placements).map(placement_pose) {
            let root = (self.world.spawn((pose,)), pose);
            spawned.clear();
            for (node, local) in self.model.nodes.iter().zip(self.locals) {
                let (parent, above) = node.parent.map_or(root, |parent| spawned[parent]);
                let (pose, name, attachment) =
                    (Transform64(above.0 * *local), node.name.clone(), (parent, local));
                let entity = match node.mesh {
                    Some(_) => self.world.spawn((pose, name, attachment, self.drawn)),
                    None => self.world.spawn((pose, name, attachment)),
                };
                spawned.push((entity, pose));
            }
        }
    }

    fn check(&self, placements: usize) {
        check(&self.model, (0..placements).map(placement_pose), positions::<String>(&self.world));
    }

    fn despawn_all(&mut self) -> f64 {
        despawn_newest_first(&mut self.world)
    }
}

/// Column batches of our components, cloned from one placement: no pose is computed, no parent is
/// set, and there is no placing entity.
struct Floor<N = Name, A = TransformAttachment> {
    world: World,
    model: SceneBundle,
    plain: Ready<N, A>,
    drawing: Ready<N, A>,
    warm: bool,
}

struct Ready<N, A> {
    poses: Vec<Transform64>,
    names: Vec<N>,
    attachments: Vec<A>,
    drawn: Vec<ShadedGeometry>,
}

type PlainName = [usize; size_of::<Name>() / size_of::<usize>()];
type PlainAttachment = [isize; size_of::<TransformAttachment>() / size_of::<isize>()];

impl Floor {
    fn new() -> Self {
        let Ours { mut world, assets, model, loaded, .. } = Ours::new(binary_tree(NODES));
        assets[&loaded].place(&mut world, Transform64::IDENTITY);
        let [mut plain, mut drawing] = [(); 2].map(|()| Ready {
            poses: vec![],
            names: vec![],
            attachments: vec![],
            drawn: vec![],
        });
        for (pose, name, attachment, drawn) in
            world
                .query_mut::<(&Transform64, &Name, &TransformAttachment, Option<&ShadedGeometry>)>()
        {
            let ready = if drawn.is_some() { &mut drawing } else { &mut plain };
            ready.poses.push(*pose);
            ready.names.push(name.clone());
            ready.attachments.push(attachment.clone());
            ready.drawn.extend(drawn);
        }
        Self { world: World::new(), model, plain, drawing, warm: false }
    }

    /// With numbers in place of the two counted pointers, which leaves hecs's own work alone.
    fn with_plain_data(self) -> Floor<PlainName, PlainAttachment> {
        let [plain, drawing] = [self.plain, self.drawing].map(|Ready { poses, drawn, .. }| Ready {
            names: vec![PlainName::default(); poses.len()],
            attachments: vec![PlainAttachment::default(); poses.len()],
            poses,
            drawn,
        });
        Floor { world: self.world, model: self.model, plain, drawing, warm: false }
    }
}

fn write<C: Component + Clone>(batch: &ColumnBatchBuilder, values: &[C], times: usize) {
    let Some(mut writer) = batch.writer::<C>() else { return };
    for _ in 0..times {
        values.iter().for_each(|value| drop(writer.push(value.clone())));
    }
}

impl<N: Component + Clone, A: Component + Clone> Subject for Floor<N, A> {
    fn spawn(&mut self, placements: usize) {
        // A new archetype adopts one whole batch; one that exists copies, so those stay in cache.
        let step = if self.warm { 16 } else { placements };
        for ready in [&self.plain, &self.drawing] {
            let mut types = ColumnBatchType::new();
            types.add_bundle::<(Transform64, N, A)>();
            if !ready.drawn.is_empty() {
                types.add::<ShadedGeometry>();
            }
            for times in (0..placements).step_by(step).map(|done| step.min(placements - done)) {
                let batch = types.clone().into_batch((times * ready.poses.len()) as u32);
                write(&batch, &ready.poses, times);
                write(&batch, &ready.names, times);
                write(&batch, &ready.attachments, times);
                write(&batch, &ready.drawn, times);
                self.world.spawn_column_batch(batch.build().unwrap());
            }
        }
        self.warm = true;
    }

    fn check(&self, placements: usize) {
        check(
            &self.model,
            std::iter::repeat_n(Transform64::IDENTITY, placements),
            positions::<N>(&self.world),
        );
    }

    fn despawn_all(&mut self) -> f64 {
        despawn_newest_first(&mut self.world)
    }
}
