//! What each table holds.

use anyhow::{Context, Result};
use eigenflow::montecarlo::Estimator;
use eigenflow::{Filter, Spectrum};

use super::Tolerance::{Floored, Key, Relative};
use super::{Row, Table, Tolerance};
use crate::claims::curves::{FLOW, HEURISTIC, RIDGE, Setting, finite_task, slope, task};
use crate::claims::inference::{Experiment, HEAVY_TAILS, rejected};
use crate::claims::simulation::{compare, ridge};
use crate::claims::stopping::risk_ratios;
use crate::data::default_fits;

/// Far above the differences between processors, and far below one part in a million.
const VALUE: Tolerance = Relative(1e-8);
/// A minimum is flat, so its place is known only to the square root of its value's accuracy.
const ARGMIN: Tolerance = Relative(1e-3);
/// For a difference that may be near zero.
const RESIDUAL: Tolerance = Floored(1e-8, 1e-8);
/// A simulation at the best λ inherits the error in that λ, to first order.
const SIMULATED: Tolerance = Relative(5e-7);

macro_rules! keys {
    ($($key:expr),*) => { vec![$($key.to_string()),*] };
}

/// Every table.
pub const TABLES: &[Table] = &[
    Table {
        name: "filter_values",
        title: "φ(h) for ridge at λ = 0.01, the matched flow, and 69 descent steps at the rate 1",
        columns: &[
            ("h", Key),
            ("ridge", VALUE),
            ("flow", VALUE),
            ("descent", VALUE),
            ("flow − ridge", RESIDUAL),
        ],
        rows: filter_values,
    },
    Table {
        name: "filter_df",
        title: "Degrees of freedom over the infinite spectrum k^(−α), for ridge and the matched flow",
        columns: &[("α", Key), ("λ", Key), ("ridge", VALUE), ("flow", VALUE)],
        rows: filter_df,
    },
    Table {
        name: "de_risks",
        title: "Excess risk at the best λ and at the best time, on infinite power laws",
        columns: &[
            ("α, α′, σ²", Key),
            ("n", Key),
            ("λ", ARGMIN),
            ("κ", ARGMIN),
            ("ridge", VALUE),
            ("time", ARGMIN),
            ("flow", VALUE),
            ("heuristic", VALUE),
        ],
        rows: de_risks,
    },
    Table {
        name: "slopes",
        title: "−Δ ln risk/Δ ln n over the decade from n",
        columns: &[
            ("α, α′, σ²", Key),
            ("n", Key),
            ("ridge", VALUE),
            ("flow", VALUE),
            ("heuristic", VALUE),
        ],
        rows: slopes,
    },
    Table {
        name: "de_against_monte_carlo",
        title: "Ridge at the best λ on the infinite spectrum, against 16 draws of 50,000 modes (averaged: 3000 on both sides)",
        columns: &[
            ("α, α′, σ²", Key),
            ("estimator", Key),
            ("n", Key),
            ("theory", VALUE),
            ("simulated", SIMULATED),
            ("s.e.", Relative(1e-4)),
            ("gap", Floored(0.0, 1e-6)),
        ],
        rows: de_against_monte_carlo,
    },
    Table {
        name: "reml_fits",
        title: "The default fit of each data set",
        columns: &[
            ("data", Key),
            ("kernel", Key),
            ("rule", Key),
            ("t̂", VALUE),
            ("s.e.", VALUE),
            ("σ̂²", VALUE),
            ("df at t̂", VALUE),
            ("log₁₀p", VALUE),
            ("best time", ARGMIN),
            ("best left-out error", VALUE),
        ],
        rows: reml_fits,
    },
    Table {
        name: "spectral_covariance",
        title: "The ESC of the diabetes data, Ψ(t)/Ψ(0)",
        columns: &[("t/t̂", Key), ("linear", RESIDUAL), ("rbf", RESIDUAL), ("ntk", RESIDUAL)],
        rows: spectral_covariance,
    },
    Table {
        name: "level_and_power",
        title: "The share of 1000 responses on 200 rows that the test rejects (heavy tails: row scales vary by 25%)",
        columns: &[
            ("noise", Key),
            ("features", Key),
            ("signal", Key),
            ("at 5%", Floored(0.0, 1.5e-3)),
            ("at 0.1%", Floored(0.0, 1.5e-3)),
            ("median p", Relative(1e-7)),
        ],
        rows: level_and_power,
    },
    Table {
        name: "risk_at_reml_time",
        title: "Risk at t̂ over risk at the best time, noise included, for the ntk kernel on an additive target",
        columns: &[("n", Key), ("noise s.d.", Key), ("in sample", VALUE), ("out of sample", VALUE)],
        rows: risk_at_reml_time,
    },
];

fn label((alpha, alpha_prime, noise): Setting) -> String {
    format!("{alpha}, {alpha_prime}, {noise}")
}

/// The `row` of each pair from two lists.
fn crossed<A: Copy, B: Copy>(
    first: &[A],
    second: &[B],
    row: impl Fn(A, B) -> Result<Row>,
) -> Result<Vec<Row>> {
    first
        .iter()
        .flat_map(|&a| second.iter().map(move |&b| (a, b)))
        .map(|(a, b)| row(a, b))
        .collect()
}

fn filter_values() -> Result<Vec<Row>> {
    let (ridge, descent) = (Filter::ridge(0.01)?, Filter::descent(1.0, 69)?);
    let flow = ridge.matched_flow();
    let row = |h: f64| {
        (keys![h], vec![ridge.kept(h), flow.kept(h), descent.kept(h), flow.kept(h) - ridge.kept(h)])
    };
    Ok([1e-6, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 1.0].map(row).into())
}

fn filter_df() -> Result<Vec<Row>> {
    crossed(&[1.02, 1.5, 2.0, 4.0], &[0.1, 1e-3, 1e-6], |alpha, lambda| {
        let (spectrum, ridge) = (Spectrum::power_law(alpha, 2.0)?, Filter::ridge(lambda)?);
        Ok((
            keys![alpha, lambda],
            vec![ridge.df_over(&spectrum)?, ridge.matched_flow().df_over(&spectrum)?],
        ))
    })
}

const SETTINGS: [Setting; 6] = [
    (1.5, 2.0, 0.0),
    (1.5, 2.0, 0.01),
    (2.0, 1.5, 0.001),
    (2.0, 3.0, 0.01),
    (1.5, 5.0, 0.0),
    (1.5, 5.0, 0.01),
];

fn de_risks() -> Result<Vec<Row>> {
    crossed(&SETTINGS, &[16, 1000, 100_000], |setting, size| {
        let task = task(setting)?;
        let (ridge, flow) = (task.best_ridge(size)?, task.best_flow(size)?);
        Ok((
            keys![label(setting), size],
            vec![
                ridge.lambda,
                ridge.kappa,
                ridge.risk.total(),
                flow.time,
                flow.risk.total(),
                task.heuristic(size)?,
            ],
        ))
    })
}

fn slopes() -> Result<Vec<Row>> {
    crossed(&SETTINGS, &[10_000, 100_000_000], |setting, size| {
        Ok((
            keys![label(setting), size],
            [RIDGE, FLOW, HEURISTIC]
                .into_iter()
                .map(|risk| slope(risk, setting, size))
                .collect::<Result<_>>()?,
        ))
    })
}

fn de_against_monte_carlo() -> Result<Vec<Row>> {
    let plan = [16, 32, 64, 128, 256, 512].map(|size| (size, 16));
    let mut rows = Vec::new();
    for setting in [(1.5, 2.0, 0.0), (1.5, 2.0, 0.01)] {
        let small = finite_task(setting, 3000)?;
        for (estimator, theory, population) in [
            (Estimator::Plain, &task(setting)?, &finite_task(setting, 50_000)?),
            (Estimator::Averaged, &small, &small),
        ] {
            for point in compare(&ridge(theory, None), population, &plan, estimator, 0)? {
                let numbers = vec![
                    point.predicted,
                    point.simulated.mean,
                    point.simulated.std_error,
                    point.gap(),
                ];
                rows.push((
                    keys![label(setting), format!("{estimator:?}").to_lowercase(), point.size],
                    numbers,
                ));
            }
        }
    }
    Ok(rows)
}

fn reml_fits() -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (row, fitted) in default_fits(true)? {
        let analysis = &fitted.analysis;
        let (reml, cv) =
            analysis.reml.zip(analysis.cv.as_ref()).context("the default has both estimates")?;
        let (time, error, df) = (
            reml.filter.value(),
            reml.std_error.unwrap_or(f64::NAN),
            reml.filter.df(&analysis.spectrum),
        );
        let numbers = vec![
            time,
            error,
            reml.noise_variance,
            df,
            analysis.test.gaussian_log10_p_value,
            cv.best.value(),
            cv.best_mse,
        ];
        rows.push((keys![row.text("data"), row.text("kernel"), analysis.rule.name()], numbers));
    }
    Ok(rows)
}

fn spectral_covariance() -> Result<Vec<Row>> {
    let fits = default_fits(false)?;
    let row = |share: f64| {
        let scaled = |analysis: &eigenflow::reml::Analysis| {
            Some(
                analysis.evidence.spectral_covariance(share * analysis.reml?.filter.value())
                    / analysis.evidence.spectral_covariance(0.0),
            )
        };
        Ok((
            keys![share],
            fits.iter()
                .map(|(_, fitted)| scaled(&fitted.analysis))
                .collect::<Option<_>>()
                .context("flow always has an estimate")?,
        ))
    };
    [0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0].into_iter().map(row).collect()
}

fn level_and_power() -> Result<Vec<Row>> {
    let gaussian =
        [(10, 0.0), (400, 0.0), (2000, 0.0), (10, 0.02), (10, 0.06), (10, 0.2), (400, 1.0)];
    let gaussian = gaussian
        .map(|(columns, signal)| ("Gaussian", Experiment { signal, ..Experiment::null(columns) }));
    let heavy = HEAVY_TAILS.map(|(name, noise)| {
        (name, Experiment { noise, unevenness: 0.25, ..Experiment::null(400) })
    });
    let row = |(name, experiment): (&str, Experiment)| {
        let p_values = experiment.p_values(eigenflow::Tails::Checked, 0, 1000)?;
        Ok((
            keys![name, experiment.columns, experiment.signal],
            vec![rejected(&p_values, 0.05), rejected(&p_values, 0.001), p_values[500]],
        ))
    };
    gaussian.into_iter().chain(heavy).map(row).collect()
}

fn risk_at_reml_time() -> Result<Vec<Row>> {
    let deviations = [0.5, 0.1];
    let mut rows = Vec::new();
    for size in [200, 400, 800] {
        rows.extend(
            deviations
                .iter()
                .zip(risk_ratios(0, size, deviations, 6)?)
                .map(|(deviation, ratios)| (keys![size, deviation], ratios.into())),
        );
    }
    Ok(rows)
}
