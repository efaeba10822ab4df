//! Learning curves, as one array for each quantity.

use eigenflow::de::{Forecast, RidgePoint, SamplePoint};
use eigenflow::montecarlo::{Estimate, Simulation};
use eigenflow::{Curve, CurvePoint, Draws, Family, Spectrum, TableSummary};
use eigenflow_numerics::{Mode, PowerLaw, require_length};
use pyo3::prelude::*;

use crate::arrays::{Array, Block, Rows, columns};
use crate::figure::Figure;
use crate::options::{ESTIMATORS, Options};
use crate::records::Record;
use crate::{refusal, worker};

fn spectrum(options: &Options<'_>) -> PyResult<Spectrum> {
    let numbers = |name| options.get::<Vec<f64>>(name, "a sequence of numbers");
    let law = (options.number("alpha")?, options.number("alpha_prime")?, options.count("modes")?);
    let table = (numbers("eigenvalues")?, numbers("powers")?, options.counts("multiplicities")?);
    match (law, table) {
        ((Some(alpha), Some(alpha_prime), modes), (None, None, None)) => {
            let law = PowerLaw::new(alpha, alpha_prime).map_err(refusal)?;
            Ok(modes.map_or(Ok(law), |modes| law.truncated(modes)).map_err(refusal)?.into())
        }
        ((None, None, None), (Some(eigenvalues), Some(powers), counts)) => {
            let rows = eigenvalues.len();
            let counts = counts.unwrap_or_else(|| vec![1; rows]);
            require_length("powers", rows, powers.len()).map_err(refusal)?;
            require_length("multiplicities", rows, counts.len()).map_err(refusal)?;
            let mode = |row: usize| Mode {
                eigenvalue: eigenvalues[row],
                power: powers[row],
                multiplicity: counts[row] as u64,
            };
            Spectrum::tabulated((0..rows).map(mode)).map_err(refusal)
        }
        _ => Err(refusal(
            "give either alpha and alpha_prime (and perhaps modes), or eigenvalues and powers (and perhaps multiplicities)",
        )),
    }
}

fn draws(options: &Options<'_>) -> PyResult<Option<Draws>> {
    let default = Simulation::default();
    let simulation = Simulation {
        estimator: options.choice("estimator", &ESTIMATORS)?.unwrap_or(default.estimator),
        seed: options.seed()?.unwrap_or(default.seed),
        precision: options.number("precision")?,
        ..default
    };
    let (count, modes) = (options.count("draws")?, options.count("simulated_modes")?);
    let wanted = count.is_some() || simulation.precision.is_some();
    Ok(wanted.then_some(Draws { count, modes, simulation }))
}

fn curve(options: &Options<'_>) -> PyResult<Curve> {
    let default = Curve::new(spectrum(options)?);
    let families = [("ridge", Family::Ridge), ("flow", Family::Flow)];
    let family = options.choice("filter", &families)?.unwrap_or(default.family);
    let value = match (family, options.number("lambda_")?, options.number("time")?) {
        (Family::Ridge, value, None) | (Family::Flow, None, value) => value,
        _ => {
            return Err(refusal(
                "lambda_ goes with filter=\"ridge\", and time with filter=\"flow\"",
            ));
        }
    };
    Ok(Curve {
        noise_variance: options.number("noise_variance")?.unwrap_or(default.noise_variance),
        sizes: options.counts("n")?.unwrap_or(default.sizes),
        family,
        value,
        draws: draws(options)?,
        ..default
    })
}

#[derive(IntoPyObject)]
pub struct CurveRecord {
    n: Vec<usize>,
    value: Array,
    excess_risk: Array,
    bias: Array,
    variance: Array,
    heuristic: Array,
    kappa: Option<Array>,
    df1: Option<Array>,
    df2: Option<Array>,
    monte_carlo_mean: Option<Array>,
    monte_carlo_std_error: Option<Array>,
    monte_carlo_draws: Option<Vec<usize>>,
    simulated_modes: Option<usize>,
    exponent: Option<f64>,
    heuristic_exponent: Option<f64>,
    logarithm: bool,
    _figure: Figure,
}

#[pyfunction]
pub fn learning_curve(py: Python<'_>, options: Options<'_>) -> PyResult<CurveRecord> {
    let curve = curve(&options)?;
    let computed = worker::run_showing(py, options.verbose()?, |caller| {
        Curve { progress: caller.progress.clone(), ..curve.clone() }.compute()
    })?;
    let drawn = computed.clone();
    let points = || computed.points.iter();
    let each = |part: fn(&CurvePoint) -> f64| points().map(part).collect();
    let ridge = |part: fn(RidgePoint) -> f64| points().map(|point| point.ridge.map(part)).collect();
    // A point goes unsimulated only where its risk is infinite, which no number of draws would pin.
    let skipped = Estimate { mean: f64::INFINITY, std_error: f64::INFINITY, draws: 0 };
    let simulated = || {
        let estimates = points().map(|point| point.simulated.unwrap_or(skipped));
        computed.simulated_modes.map(|_| estimates)
    };
    Ok(CurveRecord {
        n: points().map(|point| point.size).collect(),
        value: each(|point| point.filter.value()),
        excess_risk: each(|point| point.risk.total()),
        bias: each(|point| point.risk.bias),
        variance: each(|point| point.risk.variance),
        heuristic: each(|point| point.heuristic),
        kappa: ridge(|point| point.kappa),
        df1: ridge(|point| point.df1),
        df2: ridge(|point| point.df2),
        monte_carlo_mean: simulated().map(|all| all.map(|one| one.mean).collect()),
        monte_carlo_std_error: simulated().map(|all| all.map(|one| one.std_error).collect()),
        monte_carlo_draws: simulated().map(|all| all.map(|one| one.draws).collect()),
        simulated_modes: computed.simulated_modes,
        exponent: computed.exponent,
        heuristic_exponent: computed.heuristic_exponent,
        logarithm: computed.logarithm,
        _figure: Figure::new(move || eigenflow_plots::learning_curve(&curve, &drawn)),
    })
}

#[derive(IntoPyObject)]
pub struct DataCurveRecord {
    n: Vec<usize>,
    value: Array,
    test_mse: Array,
    kappa: Array,
    df1: Array,
    df2: Array,
    local_exponent: f64,
    /// The size, the error and its band, at each size past the table's.
    forecasts: Vec<(usize, f64, f64, f64)>,
    verdict: String,
    table: Record<TableSummary>,
    _figure: Figure,
}

#[pyfunction]
pub fn data_learning_curve(
    py: Python<'_>,
    rows: Rows<'_>,
    targets: Vec<Block<'_>>,
    options: Options<'_>,
) -> PyResult<DataCurveRecord> {
    let (mut regression, inputs, targets) =
        (options.regression()?, rows.inputs()?, columns(&targets)?);
    let [target] = targets.as_slice() else {
        return Err(refusal("the curve of a data set takes one target"));
    };
    let (sizes, lambda) = (options.counts("n")?, options.number("lambda_")?);
    let computed = worker::run_showing(py, options.verbose()?, |caller| {
        regression.solving.progress = caller.progress.clone();
        regression.learning_curve(inputs, target, sizes.as_deref(), lambda)
    })?;
    let each = |part: fn(&SamplePoint) -> f64| computed.points.iter().map(part).collect();
    let ahead: &[Forecast] = if sizes.is_some() { &computed.forecasts } else { &computed.outlook };
    Ok(DataCurveRecord {
        n: computed.points.iter().map(|point| point.size).collect(),
        value: each(|point| point.lambda),
        test_mse: each(|point| point.test_mse),
        kappa: each(|point| point.kappa),
        df1: each(|point| point.df1),
        df2: each(|point| point.df2),
        local_exponent: computed.trend.exponent,
        forecasts: ahead.iter().map(|at| (at.size, at.test_mse, at.lower, at.upper)).collect(),
        verdict: computed.verdict(),
        table: Record(computed.table.clone()),
        _figure: Figure::new(move || eigenflow_plots::data_curve(&computed)),
    })
}
