//! The maintainers' commands, run as `cargo xtask`.

mod bench;
mod mutants;
mod reference;
mod verify;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xshell::{Cmd, Shell, cmd};

/// Checks, regenerates and measures eigenflow.
#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Recompute the claims, and print each measured value beside its bound
    Verify {
        /// A claim such as D2, a letter for its group, or a part of its test's name
        filter: Option<String>,
        /// Rerun the random claims on the draws of this seed
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Run the quick tier of the harness, and stop at the first failure
    Quick,
    /// Rewrite the tables in reference/ and redraw the figures, if every claim and property holds
    RegenerateReference {
        /// Only compare the tables
        #[arg(long)]
        check: bool,
    },
    /// Measure how many injected faults the claims and properties catch
    Mutants(mutants::Options),
    /// Time eigenflow against its peers in Python
    Bench(bench::Options),
}

/// Makes the harness skip its costly parts and stop at the first failure.
const QUICK_TIER: (&str, &str) = ("CHECKS_TIER", "quick");
/// The arguments that leave the snapshots out of the harness.
const WITHOUT_SNAPSHOTS: [&str; 3] = ["--", "--skip", "reference::"];

fn harness(shell: &Shell) -> Cmd<'_> {
    cmd!(shell, "cargo test --quiet --test harness").env_remove(QUICK_TIER.0).quiet()
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(""));
    match Task::parse() {
        Task::Verify { filter, seed } => verify::run(filter.as_deref(), seed),
        Task::Quick => Ok(harness(&shell).args(WITHOUT_SNAPSHOTS).envs([QUICK_TIER]).run()?),
        Task::RegenerateReference { check: true } => reference::check(&shell),
        Task::RegenerateReference { check: false } => reference::regenerate(&shell),
        Task::Mutants(options) => mutants::run(&shell, &options),
        Task::Bench(options) => bench::run(&shell, &options),
    }
}
