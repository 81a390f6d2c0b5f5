//! The least that hecs takes for the shape of our props, with numbers for components: a placement
//! that gains components once it is placed, and a node entity unless it is flat. It finds no
//! change of a model or a material, keeps no asset loaded, and reports no changed rows.

use std::hint::black_box;

use hecs_assets::{
    hecs::{ColumnBatchType, Entity, With, World},
    *,
};

use crate::{Best, grid};

/// Stands for one of our components, by its size in words.
#[derive(Clone, Copy)]
struct Words<const COUNT: usize, const KIND: u8>([u64; COUNT]);

type Instance = Words<2, 0>;
type Clips = Words<2, 1>;
type Attachment = Words<2, 2>;
type NodeName = Words<2, 3>;
type Shaded = Words<2, 4>;

fn spawn_nodes(world: &mut World, placements: &[Entity], nodes: &mut Vec<Entity>) {
    let mut types = ColumnBatchType::new();
    types.add::<Transform64>().add::<Attachment>().add::<NodeName>().add::<Shaded>();
    for placements in placements.chunks(512) {
        let batch = types.clone().into_batch(placements.len() as u32);
        fn fill<T: Copy + Send + Sync + 'static>(batch: &hecs::ColumnBatchBuilder, value: T) {
            let mut column = batch.writer::<T>().unwrap();
            while column.push(value).is_ok() {}
        }
        fill(&batch, Transform64::IDENTITY);
        fill::<Attachment>(&batch, Words([0; 2]));
        fill::<NodeName>(&batch, Words([0; 2]));
        fill::<Shaded>(&batch, Words([0; 2]));
        nodes.extend(world.spawn_column_batch(batch.build().unwrap()));
    }
}

fn row_of(pose: &Transform64) -> [f32; 12] {
    pose.to_cols_array().map(|entry| entry as f32)
}

/// Writes each node's pose, if there are nodes, and then each row.
fn write_rows(world: &mut World, nodes: &[Entity], rows: &mut [[f32; 12]]) {
    if nodes.is_empty() {
        let poses = world.query_mut::<&Transform64>();
        poses.into_iter().zip(&mut *rows).for_each(|(pose, row)| *row = row_of(pose));
    } else {
        let mut node_poses = world.view::<With<&mut Transform64, &Attachment>>();
        let mut placements = world.query::<With<&Transform64, &Instance>>();
        for (pose, &node) in placements.iter().zip(nodes) {
            *node_poses.get_mut(node).unwrap() = *pose;
        }
        node_poses.iter_mut().zip(&mut *rows).for_each(|(pose, row)| *row = row_of(pose));
    }
    black_box(rows);
}

/// Reads what a game may have written: each placement's pose and model, and each node's geometry.
fn read_inputs(world: &mut World) {
    let add = |sum: [u64; 2], [a, b]: [u64; 2]| [sum[0] ^ a, sum[1] ^ b];
    let mut bits = [0; 12];
    for archetype in world.archetypes().filter(|it| it.has::<Instance>()) {
        for pose in archetype.get::<&Transform64>().unwrap().iter() {
            let entries = pose.to_cols_array();
            for index in 0..bits.len() {
                bits[index] ^= entries[index].to_bits();
            }
        }
    }
    black_box(bits);
    black_box(world.query_mut::<&SGMesh>().into_iter().filter(|it| it.path().is_some()).count());
    black_box(world.query_mut::<&Instance>().into_iter().map(|it| it.0).fold([0; 2], add));
    black_box(world.query_mut::<&Shaded>().into_iter().map(|it| it.0).fold([0; 2], add));
}

pub fn live(
    world: &mut World,
    (prop, flat): (&Handle<Prefab>, bool),
    rows: &mut [[f32; 12]],
    [spawning, idle, moved, despawning]: &mut [Best; 4],
) {
    let (count, mut height) = (rows.len(), 0.0);
    let (mut all, mut nodes) = (Vec::with_capacity(count), Vec::with_capacity(count));
    spawning.measure(1, || {
        all.extend((0..count).map(|index| world.spawn((SGMesh::from(prop.clone()), grid(index)))));
        if !flat {
            spawn_nodes(world, &all, &mut nodes);
        }
        for &entity in &all {
            let placed: (Instance, Clips) = (Words([0; 2]), Words([0; 2]));
            world.insert(entity, placed).unwrap();
        }
        write_rows(world, &nodes, rows);
    });
    idle.measure(8, || read_inputs(world));
    moved.measure(6, || {
        height += 1.0;
        for (x, pose) in (0..).zip(world.query_mut::<With<&mut Transform64, &SGMesh>>()) {
            *pose = Transform64::from_xyz(f64::from(x), height, 0.0);
        }
        write_rows(world, &nodes, rows);
    });
    despawning.measure(1, || {
        all.drain(..).chain(nodes.drain(..).rev()).for_each(|it| world.despawn(it).unwrap());
    });
}
