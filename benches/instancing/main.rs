//! Nanoseconds a node to place a loaded 64-node model, beside three ways of doing it in plain hecs.
//!
//! `cargo bench --bench instancing` prints a table; with `-- --json`, a line for each figure at
//! 1,000 placements. Each round is a new process, since a fresh world's cost is mostly page faults,
//! and the subjects take turns.

mod model;
mod subjects;

use std::{process::Command, time::Instant};

const SUBJECTS: [&str; 4] = ["ours", "hecs_naive", "hecs_floor", "hecs_bare"];
const SCENARIOS: [&str; 2] = ["spawn_fresh", "spawn_warm"];
const ROUNDS: usize = 11;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [flag, subject, placements] if flag == "--round" => {
            round(subject, placements.parse().unwrap())
        }
        _ if arguments.iter().any(|argument| argument == "--json") => print_json(),
        _ => print_table(),
    }
}

/// Prints the time in a fresh world, and the median time after as many were despawned.
fn round(subject: &str, placements: usize) {
    let mut subject = subjects::subject(subject);
    let mut timed = || {
        let start = Instant::now();
        subject.spawn(placements);
        let elapsed = start.elapsed();
        subject.check(placements);
        subject.despawn_all();
        elapsed.as_nanos() as f64 / (placements * model::NODES) as f64
    };
    let fresh = timed();
    println!("{fresh} {}", median((0..3).map(|_| timed())));
}

/// By scenario, then by subject.
fn measure(placements: usize) -> [[f64; 4]; 2] {
    let run = |subject| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.args(["--round", subject, &placements.to_string()]).output().unwrap();
        assert!(output.status.success(), "{subject}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout)
            .unwrap()
            .split_whitespace()
            .map(|time| time.parse().unwrap())
            .collect::<Vec<f64>>()
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| SUBJECTS.map(run)).collect();
    [0, 1].map(|scenario| {
        [0, 1, 2, 3].map(|subject| median(rounds.iter().map(|round| round[subject][scenario])))
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn print_json() {
    for (scenario, values) in SCENARIOS.into_iter().zip(measure(1000)) {
        for (subject, value) in SUBJECTS.into_iter().zip(values) {
            println!(
                r#"{{"scenario": "{scenario}", "subject": "{subject}", "value": {value:.1}}}"#
            );
        }
    }
}

fn print_table() {
    println!("ns a node, median of {ROUNDS} rounds");
    println!(
        "placements  scenario         ours  hecs_naive  hecs_floor   hecs_bare  naive/ours  ours/floor"
    );
    for placements in [1, 16, 128, 1000, 4096, 16_384] {
        for (scenario, [ours, naive, floor, bare]) in SCENARIOS.into_iter().zip(measure(placements))
        {
            let (lead, overhead) = (naive / ours, ours / floor);
            println!(
                "{placements:>10}  {scenario:<11}{ours:>10.1}{naive:>12.1}{floor:>12.1}{bare:>12.1}{lead:>12.2}{overhead:>12.2}"
            );
        }
    }
}
