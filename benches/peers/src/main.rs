//! hecs-assets beside its peers, on the same work, through public APIs, each result checked.
//!
//!     cargo run --release --manifest-path benches/peers/Cargo.toml -- [OPTIONS]
//!
//!     --json          a line a figure instead of a table
//!     --chart FILE    also draw the ratios to Bevy as an SVG
//!     --models DIR    where Knight.glb, ToyCar.gltf and Fox.gltf are, at any depth
//!     --only WORD     only the suites whose name has this word
//!
//! Each round of each subject is a new process, and the subjects take turns.

mod bevy_scenes;
mod files;
#[path = "../../instancing/model.rs"]
mod model;
mod models;
mod ours;
mod report;
mod scenes;
#[path = "../../instancing/subjects.rs"]
mod subjects;

use std::{path::Path, process::Command, time::Instant};

use cpu_time::ProcessTime;
use report::Figure;

const ROUNDS: usize = 5;

const SUITES: &[(&str, &[&str])] = &[
    ("tree", &["ours", "bevy", "bevy_by_hand", "hecs_floor", "hecs_bare"]),
    ("props", &["ours", "bevy"]),
    ("distinct", &["ours", "bevy"]),
    ("skinned", &["ours", "bevy"]),
    ("tables", &["ours"]),
    ("scale_16384", &["ours"]),
    ("scale_160000", &["ours"]),
    ("load_scale", &["ours"]),
    ("small_files", &["ours", "fs_read", "bevy", "assets_manager"]),
    ("gltf_load", &["ours", "bevy", "gltf_import"]),
    ("animate", &["ours", "bevy"]),
];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let [flag, suite, subject, folder] = arguments.as_slice()
        && flag == "--round"
    {
        return round(suite, subject, folder.as_ref());
    }
    let option =
        |name: &str| arguments.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].as_str());
    let models = option("--models")
        .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus/gltf"));
    let scratch = tempfile::tempdir().unwrap();

    let mut figures = Vec::new();
    for &(suite, subjects) in
        SUITES.iter().filter(|suite| suite.0.contains(option("--only").unwrap_or("")))
    {
        let folder = match suite {
            "gltf_load" | "animate" if !models::are_in(models.as_ref()) => {
                eprintln!("skipping {suite}: its models are not in {models}; see --models");
                continue;
            }
            "gltf_load" | "animate" => Path::new(models),
            "small_files" => files::write(scratch.path()),
            _ => scratch.path(),
        };
        for subject in (0..ROUNDS).flat_map(|_| subjects) {
            run_round(suite, subject, folder, &mut figures);
        }
    }
    if arguments.iter().any(|argument| argument == "--json") {
        report::print_json(&figures);
    } else {
        report::print_table(&figures);
    }
    if let Some(file) = option("--chart") {
        std::fs::write(file, report::chart(&figures)).unwrap();
    }
}

fn run_round(suite: &str, subject: &'static str, folder: &Path, figures: &mut Vec<Figure>) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--round", suite, subject]).arg(folder).output().unwrap();
    assert!(
        output.status.success(),
        "{suite}, {subject}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let [scenario, value, unit] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let value = value.parse().unwrap();
        match figures
            .iter_mut()
            .find(|figure| figure.scenario == scenario && figure.subject == subject)
        {
            Some(figure) => figure.rounds.push(value),
            None => figures.push(Figure {
                scenario: scenario.into(),
                subject,
                unit: unit.into(),
                rounds: vec![value],
            }),
        }
    }
}

fn round(suite: &str, subject: &str, folder: &Path) {
    match suite {
        "small_files" => files::round(subject, folder),
        "gltf_load" => models::load_round(subject, folder),
        "animate" => models::animate_round(subject, folder),
        "load_scale" => ours::load_scale_round(),
        _ => scenes::round(suite, subject),
    }
}

/// Sends a figure to the process that started this round.
fn emit(scenario: &str, value: f64, unit: &str) {
    println!("{scenario} {value} {unit}");
}

/// The CPU time of all threads, in nanoseconds.
fn cpu_time(work: impl FnOnce()) -> f64 {
    let start = ProcessTime::now();
    work();
    start.elapsed().as_nanos() as f64
}

fn wall_time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
