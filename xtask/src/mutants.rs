//! cargo-mutants in two tiers: the quick one for every mutant, and for survivors the whole harness
//! and the command's tests.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use eigenflow_numerics::random_stream;
use rand::seq::SliceRandom;
use xshell::{Cmd, Shell, cmd};

use crate::{QUICK_TIER, WITHOUT_SNAPSHOTS, harness};

const PACKAGES: [&str; 8] = [
    "eigenflow-numerics",
    "eigenflow-filters",
    "eigenflow-de",
    "eigenflow-montecarlo",
    "eigenflow-reml",
    "eigenflow-kernels",
    "eigenflow-genotypes",
    "eigenflow",
];

/// Only these see much of what the library does for the command, such as its joins and its summaries.
const COMMAND_TESTS: [&str; 2] = ["--test-package=eigenflow-cli", "--cargo-arg=--test=command"];

#[derive(clap::Args)]
pub struct Options {
    /// How many mutants to draw
    #[arg(long, default_value_t = 100)]
    sample: usize,
    /// Selects the sample
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Take every mutant on the lines changed since this revision, in place of a sample
    #[arg(long, value_name = "REVISION")]
    diff: Option<String>,
    /// Take the mutants named in this file, one a line, such as the survivors of an earlier run
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    only: Option<std::path::PathBuf>,
    /// Print the mutants, and test none
    #[arg(long)]
    list: bool,
}

/// The mutants of one run, by how they ended.
struct Outcome {
    caught: usize,
    unviable: usize,
    missed: Vec<String>,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    cmd!(shell, "cargo mutants --version")
        .quiet()
        .read()
        .context("install it first: cargo install --locked cargo-mutants")?;
    let output = shell.create_dir("target/mutants")?;
    let mutants = select(shell, options, &output)?;
    if options.list {
        println!("{}", mutants.join("\n"));
        return Ok(());
    }
    let copy = copy_of_tree(shell, &output.join("tree"))?;
    let quick = tier(&copy, &mutants, &output.join("quick"), true)?;
    let full = tier(&copy, &quick.missed, &output.join("full"), false)?;

    let (caught, viable) = (quick.caught + full.caught, mutants.len() - quick.unviable);
    println!(
        "\n{caught} of {viable} viable mutants caught, {} of them by the quick tier",
        quick.caught
    );
    full.missed.iter().for_each(|mutant| println!("survived: {mutant}"));
    shell.write_file(output.join("survivors.txt"), full.missed.join("\n"))?;
    ensure!(viable > 0, "none of the mutants compiles, so nothing was tested");
    ensure!(
        full.missed.is_empty(),
        "{} survived, and are listed in target/mutants/survivors.txt",
        full.missed.len()
    );
    Ok(())
}

/// A shell in a fresh copy of the working tree. Its build folder stays, so faer compiles only once.
fn copy_of_tree(shell: &Shell, folder: &Path) -> Result<Shell> {
    let copy = Shell::new()?;
    copy.change_dir(shell.create_dir(folder)?);
    copy.set_var("CARGO_TARGET_DIR", folder.join("target"));
    copy.read_dir(".")?
        .iter()
        .filter(|path| !path.ends_with("target"))
        .try_for_each(|path| copy.remove_path(path))?;
    let files = cmd!(shell, "git ls-files --cached --others --exclude-standard").read()?;
    for file in files.lines().filter(|file| shell.path_exists(file)) {
        copy.write_file(file, shell.read_binary_file(file)?)?;
    }
    Ok(copy)
}

fn packages() -> [String; PACKAGES.len()] {
    PACKAGES.map(|name| format!("--package={name}"))
}

fn listing(shell: &Shell) -> Cmd<'_> {
    cmd!(shell, "cargo mutants --list --colors=never").args(packages())
}

fn select(shell: &Shell, options: &Options, output: &Path) -> Result<Vec<String>> {
    let mut list = listing(shell);
    if let Some(revision) = &options.diff {
        let path = output.join("change.diff");
        shell.write_file(&path, change(shell, revision)?)?;
        list = list.arg("--in-diff").arg(path);
    }
    let mut mutants: Vec<String> = list.read()?.lines().map(String::from).collect();
    if let Some(path) = &options.only {
        let wanted = shell.read_file(path)?;
        mutants.retain(|mutant| wanted.lines().any(|line| line == mutant));
        ensure!(
            mutants.len() == wanted.lines().count(),
            "some of those mutants no longer exist under that name"
        );
    } else if options.diff.is_none() {
        mutants.shuffle(&mut random_stream(options.seed, 0));
        mutants.truncate(options.sample);
    }
    ensure!(!mutants.is_empty(), "there is no mutant to test");
    Ok(mutants)
}

/// The difference between a `revision` and the working tree, with the files that git does not track yet.
fn change(shell: &Shell, revision: &str) -> Result<Vec<u8>> {
    let mut change = cmd!(shell, "git diff {revision}").output()?.stdout;
    for file in cmd!(shell, "git ls-files --others --exclude-standard -- '*.rs'").read()?.lines() {
        // git takes this name for an empty file on every system, and reports a difference as a failure.
        let added = cmd!(shell, "git diff --no-index -- /dev/null {file}").ignore_status();
        change.extend(added.output()?.stdout);
    }
    Ok(change)
}

fn tier(shell: &Shell, mutants: &[String], output: &Path, quick: bool) -> Result<Outcome> {
    if mutants.is_empty() {
        return Ok(Outcome { caught: 0, unviable: 0, missed: Vec::new() });
    }
    shell.remove_path(output)?;
    // The tool runs some kinds of mutant whatever `--re` says. With `--iterate` it skips all that are listed here.
    let all = listing(shell).read()?;
    let others: Vec<&str> =
        all.lines().filter(|name| !mutants.iter().any(|it| it == name)).collect();
    shell.write_file(output.join("mutants.out/previously_caught.txt"), others.join("\n"))?;
    let (tier, timeout) = if quick { (QUICK_TIER, "45") } else { ((QUICK_TIER.0, "full"), "400") };
    // The tool's own baseline would test the mutated packages, which is not what judges them here.
    harness(shell)
        .arg("--package=checks")
        .args(WITHOUT_SNAPSHOTS)
        .envs([tier])
        .run()
        .context("the harness fails without any mutant")?;
    // A mutant that hangs the harness is caught.
    cmd!(shell, "cargo mutants --in-place --iterate --baseline=skip --no-shuffle --timeout={timeout} --output={output}")
        .args(["--test-package=checks", "--cargo-arg=--test=harness"])
        .args(if quick { &[][..] } else { &COMMAND_TESTS })
        .args(packages())
        .arg("--")
        .args(WITHOUT_SNAPSHOTS)
        .envs([tier])
        .quiet()
        .ignore_status()
        .run()?;

    let names = |ending: &str| {
        anyhow::Ok(
            shell
                .read_file(output.join(format!("mutants.out/{ending}.txt")))?
                .lines()
                .map(String::from)
                .collect::<Vec<_>>(),
        )
    };
    let outcome = Outcome {
        caught: names("caught")?.len() + names("timeout")?.len(),
        unviable: names("unviable")?.len(),
        missed: names("missed")?,
    };
    ensure!(
        outcome.caught + outcome.unviable + outcome.missed.len() == mutants.len(),
        "cargo-mutants did not finish"
    );
    Ok(outcome)
}
