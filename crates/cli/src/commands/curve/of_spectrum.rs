use std::path::Path;

use anyhow::{Result, ensure};
use eigenflow::montecarlo::{Estimate, Estimator, Simulation};
use eigenflow::numerics::Mode;
use eigenflow::text::number;
use eigenflow::{Curve, CurvePoint, Draws, Family, Spectrum, finiteness};
use serde_json::{Value, json};

use super::{Arguments, EstimatorName, FilterName};
use crate::input::Reader;
use crate::output;

pub fn read(path: &Path, reader: &Reader) -> Result<Spectrum> {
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

pub fn run(arguments: &Arguments, spectrum: Spectrum) -> Result<String> {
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
        noise_variance: theory.noise_variance.unwrap_or(Curve::NOISE_VARIANCE),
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
            "exponent": {"predicted": result.exponent, "heuristic": result.heuristic_exponent, "logarithm": result.logarithm},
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
    let mut lines = output::aligned(headings, result.points.iter().map(row))?;
    let exponents = result.exponent.zip(result.heuristic_exponent);
    lines.extend(exponents.map(|(own, other)| {
        format!(
            "  At large n the risk falls as n^(−{}){}; the heuristic says n^(−{}).",
            number(own, 4),
            if result.logarithm {
                ", slowed by a logarithm of n since α′ − 1 = 2α"
            } else {
                ""
            },
            number(other, 4)
        )
    }));
    lines.extend(
        result
            .simulated_modes
            .map(|modes| format!("  Monte Carlo: {modes} modes drawn, ± one standard error.")),
    );
    Ok(output::lines(lines))
}

fn point_fields(point: &CurvePoint) -> Value {
    let mut fields = match point.ridge {
        Some(ridge) => {
            json!({"n": point.size, "lambda": ridge.lambda, "kappa": ridge.kappa, "df1": ridge.df1, "df2": ridge.df2})
        }
        None => {
            json!({"n": point.size, "time": point.filter.value(), "time_status": finiteness(point.filter.value())})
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
    fields["status"] = finiteness(risk.total()).into();
    if let Some(Estimate { mean, std_error, draws }) = point.simulated {
        fields["monte_carlo"] = json!({"mean": mean, "std_error": std_error, "draws": draws});
    }
    fields
}
