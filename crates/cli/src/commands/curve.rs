use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use eigenflow::de::SamplePoint;
use eigenflow::montecarlo::{Estimator, Simulation};
use eigenflow::numerics::{Mode, PowerLaw};
use eigenflow::{Curve, CurvePoint, Draws, Family, Spectrum};
use eigenflow_plots::number;
use serde_json::{Value, json};

use super::{KernelOptions, only};
use crate::input::{Dataset, Reader, Roles};
use crate::output::{self, fits, status};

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
#[group(conflicts_with_all = ["Roles", "kernel", "gamma", "depth", "no_intercept", "no_standardize", "Extras"])]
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
    /// The modes of an infinite power law to simulate [default: 50000]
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
        (None, Some(path)) => read_spectrum(path, &arguments.reader)?,
        (None, None) if tables.is_empty() => {
            bail!("give --alpha with --alpha-prime, or --spectrum, or a table with --target")
        }
        (None, None) => return of_table(arguments),
    };
    of_spectrum(arguments, spectrum)
}

fn read_spectrum(path: &Path, reader: &Reader) -> Result<Spectrum> {
    let mut sheet = reader.sheet(path, &|_| Vec::new())?;
    let (eigenvalues, powers) = (sheet.numbers("eigenvalue")?, sheet.numbers("power")?);
    // A mistyped heading must not quietly turn every multiplicity into 1.
    let counted = sheet.names.iter().any(|name| name.to_lowercase().starts_with("mult"));
    let counts = if counted { sheet.numbers("multiplicity")? } else { vec![1.0; powers.len()] };
    let mut modes = Vec::new();
    for (row, ((eigenvalue, power), count)) in
        (1..).zip(eigenvalues.into_iter().zip(powers).zip(counts))
    {
        ensure!(
            !(eigenvalue + power + count).is_nan(),
            "{}, row {row}: a value is missing",
            path.display()
        );
        ensure!(
            count >= 1.0 && count.fract() == 0.0,
            "{}, row {row}: the multiplicity {count} is not a whole number from 1 up",
            path.display()
        );
        modes.push(Mode { eigenvalue, power, multiplicity: count as u64 });
    }
    Ok(Spectrum::tabulated(modes)?)
}

fn of_spectrum(arguments: &Arguments, spectrum: Spectrum) -> Result<String> {
    let theory = &arguments.theory;
    let flow = arguments.filter.map_or(theory.time.is_some(), |filter| filter == FilterName::Flow);
    ensure!(
        if flow { arguments.lambda.is_none() } else { theory.time.is_none() },
        "--lambda goes with ridge, and --time with flow"
    );
    let simulated = theory.draws.is_some() || theory.precision.is_some();
    ensure!(
        simulated || theory.estimator.is_none() && theory.simulated_modes.is_none(),
        "--estimator and --simulated-modes go with --draws or --precision"
    );
    let estimator = if let Some(EstimatorName::Plain) = theory.estimator {
        Estimator::Plain
    } else {
        Estimator::Averaged
    };
    let simulation = Simulation {
        estimator,
        seed: theory.seed.unwrap_or(0),
        precision: theory.precision,
        ..Simulation::default()
    };
    let mut curve = Curve {
        noise_variance: theory.noise_variance.unwrap_or(0.0),
        family: if flow { Family::Flow } else { Family::Ridge },
        value: arguments.lambda.or(theory.time),
        draws: simulated.then_some(Draws {
            count: theory.draws,
            modes: theory.simulated_modes,
            simulation,
        }),
        progress: output::progress(),
        ..Curve::new(spectrum)
    };
    if !arguments.n.is_empty() {
        curve.sizes.clone_from(&arguments.n);
    }
    let result = curve.compute()?;
    output::write(arguments.plot.as_deref(), || eigenflow_plots::learning_curve(&curve, &result))?;
    if arguments.json {
        return Ok(output::json(&json!({
            "exponent": {"predicted": result.exponent, "heuristic": result.heuristic_exponent},
            "simulated_modes": result.simulated_modes,
            "points": result.points.iter().map(point_fields).collect::<Vec<_>>(),
        })));
    }
    let row = |point: &CurvePoint| {
        let (risk, ridge, simulated) = (point.risk, point.ridge, point.simulated);
        let short = |value: Option<f64>| value.map(|value| number(value, 5));
        [
            Some(point.size.to_string()),
            short(Some(point.filter.value())),
            short(ridge.map(|ridge| ridge.kappa)),
            short(ridge.map(|ridge| ridge.df1)),
            Some(number(risk.total(), 6)),
            short(Some(risk.bias)),
            short(Some(risk.variance)),
            short(Some(point.heuristic)),
            simulated.map(|it| format!("{} ± {}", number(it.mean, 5), number(it.std_error, 2))),
        ]
    };
    let headings = [
        "n",
        if flow { "time" } else { "λ" },
        "κ",
        "df₁",
        "excess risk",
        "bias",
        "variance",
        "heuristic",
        "Monte Carlo",
    ];
    let mut lines = output::aligned(headings, result.points.iter().map(row));
    let exponents = result.exponent.zip(result.heuristic_exponent);
    lines.extend(exponents.map(|(own, other)| {
        format!(
            "  At large n the risk falls as n^(−{}); the heuristic says n^(−{}).",
            number(own, 4),
            number(other, 4)
        )
    }));
    lines.extend(
        result
            .simulated_modes
            .map(|modes| format!("  Monte Carlo: {modes} modes, ± one standard error.")),
    );
    Ok(output::lines(lines))
}

fn point_fields(point: &CurvePoint) -> Value {
    let mut fields = match point.ridge {
        Some(ridge) => {
            json!({"n": point.size, "lambda": ridge.lambda, "kappa": ridge.kappa, "df1": ridge.df1, "df2": ridge.df2})
        }
        None => {
            json!({"n": point.size, "time": point.filter.value(), "time_status": status(point.filter.value())})
        }
    };
    let risk = point.risk;
    for (name, value) in [
        ("excess_risk", risk.total()),
        ("bias", risk.bias),
        ("variance", risk.variance),
        ("heuristic", point.heuristic),
    ] {
        fields[name] = value.into();
    }
    fields["status"] = status(risk.total()).into();
    point.simulated.inspect(|it| {
        fields["monte_carlo"] =
            json!({"mean": it.mean, "std_error": it.std_error, "draws": it.draws})
    });
    fields
}

fn of_table(arguments: &Arguments) -> Result<String> {
    let Arguments { roles, model, n, .. } = arguments;
    ensure!(arguments.filter != Some(FilterName::Flow), "the curve of a table is for ridge only");
    let Dataset { inputs, targets, labels, needs } =
        roles.load(&model.extras, &arguments.reader)?;
    let (target, mut features): (_, Vec<String>) =
        (only(&targets)?, inputs.features.iter().map(|column| column.name.clone()).collect());
    let curve = model.regression(roles)?.learning_curve(
        inputs,
        target,
        (!n.is_empty()).then_some(n),
        arguments.lambda,
    )?;
    features.retain(|name| !curve.usage.constant.contains(name));
    output::write(arguments.plot.as_deref(), || eigenflow_plots::data_curve(&target.name, &curve))?;
    if arguments.json {
        let fields = |at: &SamplePoint| json!({"n": at.size, "lambda": at.lambda, "kappa": at.kappa, "df1": at.df1, "df2": at.df2, "test_mse": at.test_mse, "status": status(at.test_mse)});
        return Ok(output::json(&json!({
            "target": target.name,
            "n": curve.usage.rows.len(),
            "features": features,
            "preprocessing": fits::usage_fields(&curve.usage, &labels),
            "exponent": {"local": curve.local_exponent},
            "points": curve.points.iter().map(fields).collect::<Vec<_>>(),
        })));
    }
    let mut lines = vec![format!(
        "{}: {} rows, {}, ridge",
        target.name,
        curve.usage.rows.len(),
        model.describe(needs.gram)
    )];
    lines.extend(fits::usage_lines(
        &curve.usage,
        &features.iter().map(String::as_str).collect::<Vec<_>>(),
        &labels,
    ));
    lines.push(String::new());
    let row = |at: &SamplePoint| {
        [at.size.to_string(), number(at.lambda, 4), number(at.df1, 4), number(at.test_mse, 6)]
            .map(Some)
    };
    lines.extend(output::aligned(["n", "λ", "df₁", "test error"], curve.points.iter().map(row)));
    lines.push(format!(
        "  The local exponent is {0}: at the full size, 1% more rows lower the test error by {0}%.",
        number(curve.local_exponent, 3)
    ));
    Ok(output::lines(lines))
}
