//! What the asset pipeline itself costs: many small files against `std::fs::read`, and an idle
//! update with many assets against one with none. Times are process CPU, all threads together.
//!
//! `cargo bench --bench loading`

use std::{fs, hint::black_box, path::Path, time::Duration};

use cpu_time::ProcessTime;
use hecs_assets::{
    hecs::World,
    source::{FolderSource, MemorySource},
    *,
};

const FILES: usize = 10_000;
const FILE_BYTES: usize = 1024;
const IDLE_ASSETS: usize = 100_000;
const ROUNDS: usize = 21;

/// Reads all the files, and returns the CPU seconds until their bytes were at hand.
type Reader = fn(&Path, &[String]) -> f64;

fn main() {
    let root = tempfile::tempdir().unwrap();
    let names: Vec<_> = (0..FILES).map(|n| format!("{n}.bin")).collect();
    for name in &names {
        fs::write(root.path().join(name), [7; FILE_BYTES]).unwrap();
    }
    let readers: [(&str, Reader); 5] = [
        ("std::fs::read", with_std),
        ("handles, Assets::update", with_handles),
        ("handles, systems::update", with_systems),
        ("the same, with one worker", with_one_worker),
        ("one Folder, block_on", with_folder),
    ];
    // In turns, so that all of them meet the same noise.
    let rounds: Vec<_> =
        (0..ROUNDS).map(|_| readers.map(|(_, read)| read(root.path(), &names))).collect();
    println!("{FILES} files of {FILE_BYTES} bytes, median of {ROUNDS} rounds");
    for (column, (name, _)) in readers.iter().enumerate() {
        let each = median(rounds.iter().map(|round| round[column])) / FILES as f64;
        let ratio = median(rounds.iter().map(|round| round[column] / round[0]));
        println!("  {name:<28} {:6.2} µs a file  {ratio:5.2} times", each * 1e6);
    }

    let (mut empty, mut full) = (Idle::with(0), Idle::with(IDLE_ASSETS));
    let rounds: Vec<_> = (0..ROUNDS).map(|_| [empty.update(), full.update()]).collect();
    println!("an idle systems::update");
    for (column, count) in [0, IDLE_ASSETS].into_iter().enumerate() {
        let each = median(rounds.iter().map(|round| round[column]));
        let ratio = median(rounds.iter().map(|round| round[column] / round[0]));
        println!(
            "  with {count:<6} assets loaded    {:6.2} µs         {ratio:5.2} times",
            each * 1e6
        );
    }
}

fn with_std(root: &Path, names: &[String]) -> f64 {
    let start = ProcessTime::now();
    let files: Vec<_> = names.iter().map(|name| fs::read(root.join(name)).unwrap()).collect();
    let spent = start.elapsed();
    assert_eq!(files.iter().map(Vec::len).sum::<usize>(), FILES * FILE_BYTES);
    spent.as_secs_f64()
}

fn with_handles(root: &Path, names: &[String]) -> f64 {
    in_frames(Assets::new(root), names, Assets::update)
}

/// Each load is an entity as well.
fn with_systems(root: &Path, names: &[String]) -> f64 {
    let mut world = World::new();
    in_frames(Assets::new(root), names, |assets| systems::update(&mut world, assets))
}

/// No cache line moves between workers, in the crate or in the kernel.
fn with_one_worker(root: &Path, names: &[String]) -> f64 {
    let assets = Assets::builder().source("", FolderSource::new(root)).workers(1).build();
    let mut world = World::new();
    in_frames(assets, names, |assets| systems::update(&mut world, assets))
}

fn in_frames(mut assets: Assets, names: &[String], mut update: impl FnMut(&mut Assets)) -> f64 {
    let start = ProcessTime::now();
    let handles: Vec<_> = names.iter().map(|name| assets.load::<Bytes>(name)).collect();
    update(&mut assets);
    while assets.len() < handles.len() {
        // The rest of a frame at 250 Hz.
        std::thread::sleep(Duration::from_millis(4));
        update(&mut assets);
    }
    checked(&assets, start)
}

fn with_folder(root: &Path, _: &[String]) -> f64 {
    let mut assets = Assets::new(root);
    let start = ProcessTime::now();
    let folder = assets.load::<Folder>("");
    assets.block_on(&folder).unwrap();
    checked(&assets, start)
}

fn checked(assets: &Assets, start: ProcessTime) -> f64 {
    let spent = start.elapsed();
    let bytes: usize = assets.iter::<Bytes>().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(bytes, FILES * FILE_BYTES);
    spent.as_secs_f64()
}

struct Idle {
    world: World,
    assets: Assets,
    _handles: Vec<Handle<Bytes>>,
}

impl Idle {
    fn with(count: usize) -> Self {
        let files = MemorySource::new();
        let mut assets = Assets::builder().source("", files.clone()).build();
        let load = |n| {
            let name = format!("{n}.bin");
            files.insert(&name, b"7");
            assets.load(name)
        };
        let (_handles, mut world) = ((0..count).map(load).collect(), World::new());
        while assets.len() < count || world.query::<&Load>().iter().len() > 0 {
            systems::update(&mut world, &mut assets);
        }
        Self { world, assets, _handles }
    }

    /// Seconds an update.
    fn update(&mut self) -> f64 {
        const UPDATES: u32 = 10_000;
        let start = ProcessTime::now();
        (0..UPDATES).for_each(|_| systems::update(black_box(&mut self.world), &mut self.assets));
        start.elapsed().as_secs_f64() / f64::from(UPDATES)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
