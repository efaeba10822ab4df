mod of_spectrum;
mod of_table;

use std::path::PathBuf;

use anyhow::{Result, bail};
use eigenflow::numerics::PowerLaw;

use super::KernelOptions;
use crate::input::{Reader, Roles};
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FilterName {
    Ridge,
    Flow,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EstimatorName {
    /// Average exactly over the noise and the target's signs
    Averaged,
    /// Draw the noise too
    Plain,
}

/// The options of a curve from a spectrum, which do not go with a table.
#[derive(clap::Args)]
#[command(next_help_heading = "From a spectrum")]
#[group(conflicts_with_all = ["Roles", "JoinOptions", "kernel", "gamma", "depth", "no_intercept", "no_standardize", "Extras"])]
struct Theory {
    /// The eigenvalues are k^(−α)
    #[arg(long, value_name = "A", requires = "alpha_prime")]
    alpha: Option<f64>,
    /// The target's power in mode k goes as k^(−α′)
    #[arg(long, value_name = "A2", requires = "alpha")]
    alpha_prime: Option<f64>,
    /// A table with the columns eigenvalue, power and optionally multiplicity
    #[arg(long, value_name = "TABLE", conflicts_with_all = ["alpha", "modes"])]
    spectrum: Option<PathBuf>,
    /// Cut the power law off after this many modes [default: never]
    #[arg(long, value_name = "P", value_parser = count)]
    modes: Option<usize>,
    /// The variance of the noise in the labels [default: 0]
    #[arg(long, value_name = "S2")]
    noise_variance: Option<f64>,
    /// Flow's time [default: the best at each size]
    #[arg(long, value_name = "T", conflicts_with = "lambda")]
    time: Option<f64>,
    /// Simulate each size with this many draws
    #[arg(long, value_name = "D", value_parser = count)]
    draws: Option<usize>,
    /// Simulate until each standard error is this share of its risk
    #[arg(long, value_name = "SHARE")]
    precision: Option<f64>,
    /// How a draw becomes a risk [default: averaged]
    #[arg(long, value_enum)]
    estimator: Option<EstimatorName>,
    /// Cut the power law off after this many modes in the simulation alone [default: never]
    #[arg(long, value_name = "P", value_parser = count)]
    simulated_modes: Option<usize>,
    /// Selects the draws [default: 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The sample sizes [default: 16, 32, …, 1024, or halving from a table's rows]
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = count)]
    n: Vec<usize>,
    /// The training method [default: ridge]
    #[arg(long, value_enum)]
    filter: Option<FilterName>,
    /// Ridge's penalty [default: the best at each size]
    #[arg(long, value_name = "L")]
    lambda: Option<f64>,
    /// Draw the curve
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    theory: Theory,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    model: KernelOptions,
    #[command(flatten)]
    reader: Reader,
}

/// A whole number, which may be written as 1e6.
fn count(text: &str) -> Result<usize, &'static str> {
    let whole =
        text.trim().parse::<f64>().ok().filter(|value| *value >= 0.0 && value.fract() == 0.0);
    whole.map(|value| value as usize).ok_or("it takes a whole number")
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let (theory, tables) = (&arguments.theory, arguments.roles.files(&arguments.model.extras));
    output::check_paths(&[arguments.plot.as_deref()], tables.iter().chain(&theory.spectrum))?;
    let spectrum = match (theory.alpha.zip(theory.alpha_prime), &theory.spectrum) {
        (Some((alpha, alpha_prime)), _) => {
            let law = PowerLaw::new(alpha, alpha_prime)?;
            theory.modes.map_or(Ok(law), |modes| law.truncated(modes))?.into()
        }
        (None, Some(path)) => of_spectrum::read(path, &arguments.reader)?,
        (None, None) if tables.is_empty() => {
            bail!("give --alpha with --alpha-prime, or --spectrum, or a table with --target")
        }
        (None, None) => return of_table::run(arguments),
    };
    of_spectrum::run(arguments, spectrum)
}
