//! A camera crosses a grid of cells, each of 5,000 props and some animated, armed characters, which
//! stream in and out by scope and distance. It runs headless and prints frame times.
//!
//!     cargo run --release --example open_world

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use hecs_assets::{
    glam::{Affine3A, IVec2, Quat},
    hecs::World,
    scene::*,
    *,
};

const CELL_METRES: f64 = 100.0;
const PROPS_A_CELL: usize = 5000;
const CHARACTERS_A_CELL: usize = 20;
const PROP_KINDS: usize = 8;
/// Cells this near to the camera's, along both axes, are in the world.
const REACH: i32 = 1;
const NODES_A_FRAME: usize = 4000;
const FRAMES_A_CELL: usize = 60;
const CELLS_CROSSED: usize = 12;

fn main() -> Result<()> {
    let (mut world, mut assets) = (World::new(), Assets::builder().build());
    // A game would have files at these paths.
    for kind in 0..PROP_KINDS {
        assets.insert(format!("props/{kind}.glb"), chain("part", 1 + kind % 4));
    }
    assets.insert("sword.glb", chain("blade", 2));
    assets.insert("guard.glb", guard());

    // Room for the cells in reach, and for a row that is still on its way out.
    let cells = ((2 * REACH + 1) * (2 * REACH + 2)) as usize;
    for (path, placements) in [("props/2.glb", PROPS_A_CELL), ("guard.glb", CHARACTERS_A_CELL)] {
        let model = assets.load(path);
        assets.block_on(&model)?;
        systems::reserve(
            &mut world,
            &assets,
            &model,
            cells * placements,
            (Scope::new(), Priority::NORMAL),
        );
    }
    systems::set_placement_budget(&mut world, Some(NODES_A_FRAME));

    let mut scopes = HashMap::<IVec2, Scope>::new();
    let (mut placing, mut others, mut most_entities) = (Vec::new(), Vec::new(), 0);
    for frame in 0..CELLS_CROSSED * FRAMES_A_CELL {
        let camera = IVec2::new((frame / FRAMES_A_CELL) as i32, 0);
        for (_, scope) in scopes.extract_if(|cell, _| (cell - camera).abs().max_element() > REACH) {
            scope.despawn(&mut world);
        }
        for offset in (-REACH..=REACH).flat_map(|x| (-REACH..=REACH).map(move |z| IVec2::new(x, z)))
        {
            let nearness = Priority(-offset.length_squared());
            scopes
                .entry(camera + offset)
                .or_insert_with(|| spawn_cell(&mut world, camera + offset, nearness));
        }

        let before = world.query_mut::<&PrefabInstance>().into_iter().len();
        let start = Instant::now();
        systems::update_by(&mut world, &mut assets, 1.0 / 60.0);
        let time = start.elapsed();
        let placed = world.query_mut::<&PrefabInstance>().into_iter().len() > before;
        (if placed { &mut placing } else { &mut others }).push(time);
        most_entities = most_entities.max(world.len());
        // The rest of a game's frame, in which the workers load.
        std::thread::sleep(Duration::from_millis(1));
    }

    assert_eq!(
        world.query_mut::<&PrefabInstance>().into_iter().len(),
        scopes.len() * (PROPS_A_CELL + 2 * CHARACTERS_A_CELL)
    );
    println!(
        "{CELLS_CROSSED} cells crossed, up to {most_entities} entities, {NODES_A_FRAME} nodes a frame"
    );
    let (median, worst) = print_percentiles("frames that place", &mut placing);
    let worst = worst.max(print_percentiles("other frames", &mut others).1);
    println!(
        "the worst frame takes {:.2} times the median of those that place",
        worst.div_duration_f64(median)
    );
    Ok(())
}

fn spawn_cell(world: &mut World, cell: IVec2, priority: Priority) -> Scope {
    let scope = Scope::new();
    let spot = |i: usize| {
        let (x, z) = (
            f64::from(cell.x) + (i % 71) as f64 / 71.0,
            f64::from(cell.y) + (i / 71) as f64 / 71.0,
        );
        Transform64::from_xyz(x * CELL_METRES, 0.0, z * CELL_METRES)
    };
    let props: Vec<_> =
        (0..PROP_KINDS).map(|kind| SGMesh::new(format!("props/{kind}.glb"))).collect();
    world.extend(
        (0..PROPS_A_CELL)
            .map(|i| (props[i % PROP_KINDS].clone(), spot(i), scope.clone(), priority)),
    );
    for i in 0..CHARACTERS_A_CELL {
        let waving = Animator::playing(Playback::new("wave").at(0.1 * i as f32));
        let guard =
            world.spawn((SGMesh::new("guard.glb"), spot(250 * i), waving, scope.clone(), priority));
        world.spawn((
            SGMesh::new("sword.glb"),
            Socket::new(guard, "hand"),
            scope.clone(),
            priority,
        ));
    }
    scope
}

/// Returns the median and the worst.
fn print_percentiles(label: &str, times: &mut [Duration]) -> (Duration, Duration) {
    times.sort_unstable();
    let [p50, p90, p99, worst] =
        [50, 90, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100]);
    println!(
        "{label:<18} {:>4}   p50 {p50:.2?}   p90 {p90:.2?}   p99 {p99:.2?}   worst {worst:.2?}",
        times.len()
    );
    (p50, worst)
}

fn triangle() -> Geometry {
    Geometry::new(Topology::Triangles, vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
}

/// Drawing nodes, each on top of the one before.
fn chain(name: &str, nodes: usize) -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mesh = bundle.add_mesh(triangle(), None);
    let node = |i: usize| {
        Node::new(format!("{name} {i}"), i.checked_sub(1), LocalPose::from_xyz(0.0, 0.5, 0.0))
    };
    bundle.nodes.extend((0..nodes).map(|i| node(i).with_mesh(mesh)));
    bundle
}

/// A skinned body on a chain of 20 joints that ends in a hand, and a clip that bends them all.
fn guard() -> SceneBundle {
    const JOINTS: usize = 20;
    let mut bundle = chain("joint", JOINTS);
    bundle.nodes.iter_mut().for_each(|node| node.mesh = None);
    bundle.nodes[JOINTS - 1].name = "hand".into();
    let weighted =
        triangle().with_influences(0, vec![[0, 10, 0, 0]; 3], vec![[0.5, 0.5, 0.0, 0.0]; 3]);
    let mut body =
        Node::new("body", None, LocalPose::IDENTITY).with_mesh(bundle.add_mesh(weighted, None));
    body.skin = Some(0);
    bundle.add_node(body);
    bundle.skins.push(Arc::new(Skin::new((0..JOINTS).map(|joint| (joint, Affine3A::IDENTITY)))));

    let bends = [-0.05, 0.05, -0.05].map(|angle| Quat::from_rotation_z(angle).to_array());
    let channel = |joint: usize| {
        Channel::new(
            joint,
            &bundle.nodes[joint].name,
            Property::Rotation,
            Interpolation::Linear,
            [0.0, 1.0, 2.0],
            bends.as_flattened(),
        )
    };
    let wave = Clip::new("wave", (0..JOINTS).map(channel).collect());
    bundle.clips.push(Arc::new(wave));
    bundle
}
