//! The command line: a thin client of the public API, one module a subcommand.

mod inspect;

use std::{error::Error, io, process::ExitCode};

use clap::Parser;

type Outcome = Result<(), Box<dyn Error>>;

/// Looks into models and prepares them for shipping.
#[derive(Parser)]
#[command(name = "hecs-assets", version)]
enum Command {
    /// Places a model in a world, and prints its nodes and totals
    Inspect(inspect::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Inspect(options) => inspect::run(&options),
    };
    match outcome {
        Err(error) if !is_broken_pipe(&*error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// As when the output goes to `head`.
fn is_broken_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
