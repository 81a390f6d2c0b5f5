//! Edits a model on disk while it is placed, and shows each edit arriving in the world.
//!
//! `cargo run --example hot_reload --features watch`

use std::{
    error::Error,
    fs,
    time::{Duration, Instant},
};

use hecs_assets::{
    hecs::{Entity, World},
    *,
};

/// Ours, on one of the model's nodes. It outlasts the reloads.
#[derive(Debug)]
struct Health(u32);

const FIRST: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [
    {"name": "tower", "children": [1, 2]},
    {"name": "door", "translation": [1, 0, 0]},
    {"name": "scaffold"}]}"#;

const EDITED: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [
    {"name": "tower", "children": [1, 2]},
    {"name": "flag", "translation": [0, 9, 0]},
    {"name": "door", "translation": [2, 0, 0]}]}"#;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("tower.gltf");
    fs::write(&file, FIRST)?;

    let (mut world, mut assets) = (World::new(), Assets::new(folder.path()));
    assets.set_watching(true)?;
    let mut events = assets.events();
    let tower = world.spawn((SGMesh::new("tower.gltf"), Transform64::IDENTITY));
    show_next_event(&mut world, &mut assets, &mut events)?;
    let door = world.get::<&PrefabInstance>(tower)?.entity_of("door").ok_or("no door")?;
    world.insert_one(door, Health(80))?;

    println!("\nSaving half a file");
    fs::write(&file, &EDITED[..60])?;
    show_next_event(&mut world, &mut assets, &mut events)?;

    println!("\nSaving all of it: the door moves, a flag comes, the scaffold goes");
    fs::write(&file, EDITED)?;
    show_next_event(&mut world, &mut assets, &mut events)?;
    assert_eq!(world.get::<&Transform64>(door)?.translation.x, 2.0);
    Ok(())
}

/// Runs frames until something happens to the model, and prints that and the nodes.
fn show_next_event(
    world: &mut World,
    assets: &mut Assets,
    events: &mut EventReader,
) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let event = loop {
        systems::update(world, assets);
        if let Some(event) = events.read().filter(|e| e.id.typed::<Prefab>().is_some()).last() {
            break event;
        }
        if start.elapsed() > Duration::from_secs(30) {
            return Err("no change arrived".into());
        }
        std::thread::sleep(Duration::from_millis(16));
    };
    println!("{:?}, after {} ms", event.kind, start.elapsed().as_millis());
    type Nodes<'a> = (Entity, &'a Name, &'a Transform64, Option<&'a Health>);
    for (entity, name, pose, health) in world.query_mut::<Nodes>() {
        let health = health.map(|health| format!(", health {}", health.0)).unwrap_or_default();
        println!("  {entity:?} {name} at {}{health}", pose.translation);
    }
    Ok(())
}
