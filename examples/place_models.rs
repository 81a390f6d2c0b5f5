//! Places a model a thousand times and reads it back as a renderer would.
//!
//!     cargo run --release --example place_models [MODEL]
//!
//! With no path, it places a small glTF file that it writes itself.

use std::{error::Error, path::PathBuf, time::Instant};

use hecs_assets::{hecs::World, *};

const PLACEMENTS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let file = match std::env::args_os().nth(1) {
        Some(path) => PathBuf::from(path),
        None => write_windmill(scratch.path())?,
    };
    let name = file.file_name().ok_or("the path names no file")?.to_string_lossy();
    let mut assets = Assets::new(file.parent().unwrap_or(&file));
    let mut world = World::new();

    let start = Instant::now();
    let spot = |i: usize| Transform64::from_xyz(4.0 * (i % 40) as f64, 0.0, 4.0 * (i / 40) as f64);
    let placements: Vec<_> =
        (0..PLACEMENTS).map(|i| world.spawn((SGMesh::new(&*name), spot(i)))).collect();
    let last = placements[PLACEMENTS - 1];
    let placing_frame = loop {
        let frame = Instant::now();
        systems::update(&mut world, &mut assets);
        if let Ok(error) = world.get::<&PlacementError>(last) {
            eprintln!("{}", *error);
            std::process::exit(1);
        }
        if world.satisfies::<&PrefabInstance>(last) {
            break frame.elapsed();
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    };

    let nodes = world.query::<&Name>().iter().len();
    println!(
        "{name}: {PLACEMENTS} placements, {nodes} entities, {:.1?} after the request",
        start.elapsed()
    );
    println!("the frame that placed them took {placing_frame:.1?}");
    let mut drawn = world.query::<&ShadedGeometry>();
    let triangles: usize =
        drawn.iter().map(|drawn| assets[drawn.geometry].triangles().count()).sum();
    println!(
        "{triangles} triangles to draw, from {} KiB of shared assets",
        assets.total_bytes().div_ceil(1024)
    );

    println!("the first nodes of the last placement:");
    for node in world.get::<&PrefabInstance>(last)?.entities().take(8) {
        let (name, pose) = (world.get::<&Name>(node)?, world.get::<&Transform64>(node)?);
        println!("  {:<24} at {:.2}", *name, pose.translation);
    }
    Ok(())
}

/// A tower and four sails, all made of one triangle.
fn write_windmill(folder: &std::path::Path) -> std::io::Result<PathBuf> {
    let corners = [[-0.2_f32, 0.0, 0.0], [0.2, 0.0, 0.0], [0.0, 1.0, 0.0]];
    std::fs::write(
        folder.join("windmill.bin"),
        corners.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>(),
    )?;
    let sails = (0..4).map(|i| {
        let (sin, cos) = (f64::from(i) * std::f64::consts::FRAC_PI_4).sin_cos();
        format!(r#"{{"name": "sail {i}", "mesh": 0, "rotation": [0, 0, {sin}, {cos}]}}"#)
    });
    let sails = sails.collect::<Vec<_>>().join(",");
    let document = format!(
        r#"{{
            "asset": {{"version": "2.0"}},
            "scenes": [{{"nodes": [0, 1]}}],
            "nodes": [
                {{"name": "tower", "mesh": 0, "scale": [3, 3, 3]}},
                {{"name": "hub", "translation": [0, 2.5, 0.1], "children": [2, 3, 4, 5]}},
                {sails}
            ],
            "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}],
            "accessors": [{{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3",
                "min": [-0.2, 0, 0], "max": [0.2, 1, 0]}}],
            "bufferViews": [{{"buffer": 0, "byteLength": 36}}],
            "buffers": [{{"uri": "windmill.bin", "byteLength": 36}}]
        }}"#
    );
    let file = folder.join("windmill.gltf");
    std::fs::write(&file, document).map(|()| file)
}
