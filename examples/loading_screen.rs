//! A loading screen in the terminal: a preloader's progress, and the loads as a query.
//!
//! `cargo run --example loading_screen`

use std::{thread::sleep, time::Duration};

use hecs_assets::{
    PreloadLevel::*,
    hecs::World,
    scene::{Geometry, Node, Topology},
    source::{MemorySource, ReadContext, Source},
    *,
};

/// Stands in for a slow disc.
struct Slow(MemorySource);

impl Source for Slow {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        let bytes = self.0.read(file, context).await?;
        for done in (0..bytes.len()).step_by(1000) {
            context.report_progress(done as u64, Some(bytes.len() as u64));
            sleep(Duration::from_millis(10));
        }
        Ok(bytes)
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.0.list(folder).await
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = MemorySource::new().with("menu.json", r#"["Play", "Quit"]"#);
    (1..=6).for_each(|n| files.insert(&format!("terrain/{n}.bin"), vec![0; n * 4000]));
    let (mut world, mut assets) = (World::new(), Assets::builder().source("", Slow(files)).build());
    assets.set_concurrency(2);
    assets.insert("tower.model", tower());

    let tower = world.spawn((SGMesh::new("tower.model"), Transform64::IDENTITY));
    let batch = world.spawn((Preloader::new()
        .with::<Json>(Critical, "menu.json")
        .with_placement(High, tower)
        .with::<Folder>(Normal, "terrain")
        .with_files(Optional, ["credits.txt"]),));

    loop {
        systems::update(&mut world, &mut assets);
        let preloader = world.get::<&Preloader>(batch)?;
        let bar = "#".repeat((preloader.progress() * 30.0) as usize);
        print!("[{bar:<30}] {:3.0}%", preloader.progress() * 100.0);
        for load in world.query::<&Load>().iter() {
            if load.state() == LoadState::Pending && !load.is_queued() {
                print!("  {} ({} bytes)", load.path(), load.bytes().0);
            }
        }
        println!();
        if let Some(report) = preloader.report() {
            // The credits are missing on purpose. The game can start all the same.
            println!("{report}");
            let needed = [Critical, High, Normal].map(|level| preloader.level_report(level));
            assert!(needed.iter().flatten().all(|report| report.succeeded()));
            return Ok(());
        }
        sleep(Duration::from_millis(40));
    }
}

fn tower() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let corners = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 9.0, 0.0]];
    let mesh = bundle.add_mesh(Geometry::new(Topology::Triangles, corners), None);
    bundle.add_node(Node::new("wall", None, LocalPose::IDENTITY).with_mesh(mesh));
    bundle
}
