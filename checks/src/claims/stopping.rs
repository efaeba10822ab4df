//! R7, R10 and R11: how good the stopping point is, and the cross-validation that guards it.

use std::sync::Arc;

use anyhow::{Context, Result};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Solver, analyze};
use eigenflow::{Family, Filter, Plan};
use eigenflow_numerics::{Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Setup, filter_of};
use crate::data::{data_set, default_fits};
use crate::draw::{Draw, geometric};
use crate::oracle::{self, Method};
use crate::{Trial, difference};

/// For each noise level, the risk at t̂ over the risk at the best time, in and out of sample. Both
/// include the noise, and are summed over `draws` of it.
pub fn risk_ratios(
    seed: u64,
    rows: usize,
    deviations: [f64; 2],
    draws: usize,
) -> Result<Vec<[f64; 2]>> {
    let mut draw = Draw::new(seed, rows);
    let ((features, truth), (new, new_truth)) = (draw.additive(rows), draw.additive(1000));
    let (kernel, cross) = (
        oracle::kernel("ntk", 2.0, &features, &features),
        oracle::kernel("ntk", 2.0, &new, &features),
    );
    let basis =
        Arc::new(Eigenbasis::of_kernel(&SymmetricMatrix::new(&kernel)?, Span::empty(rows))?);
    let ratios = |deviation: f64| {
        let mut sums = [[0.0; 2]; 2];
        for _ in 0..draws {
            let mut problem = Decomposition::in_basis(
                basis.clone(),
                Response::new(&truth + draw.vector(rows) * deviation)?,
            )?;
            let time = problem.reml(Family::Flow)?.filter.value();
            let risks =
                |time: f64| {
                    let fit = problem.fit(Filter::flow(time)?)?;
                    anyhow::Ok([fit.fitted - &truth, &cross * fit.weights - &new_truth].map(
                        |errors| deviation.powi(2) + errors.norm_squared() / errors.len() as f64,
                    ))
                };
            let path: Vec<[f64; 2]> = geometric(time / 4.0, time * 256.0, 21)
                .into_par_iter()
                .map(risks)
                .collect::<Result<_>>()?;
            for (side, (sum, at_estimate)) in sums.iter_mut().zip(risks(time)?).enumerate() {
                sum[0] += at_estimate;
                sum[1] += path.iter().map(|risks| risks[side]).fold(at_estimate, f64::min);
            }
        }
        Ok(sums.map(|[at_estimate, best]| at_estimate / best))
    };
    deviations.into_iter().map(ratios).collect()
}

/// R7.
pub fn r7_near_the_best_time(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    let small: Vec<_> = (0..4)
        .map(|design| {
            risk_ratios(trial.seed.wrapping_mul(4).wrapping_add(design), 400, [0.5, 0.1], 6)
        })
        .collect::<Result<_>>()?;
    let large = risk_ratios(trial.seed, 1600, [0.5, 0.1], 5)?;
    for (side, name) in ["in sample", "out of sample"].into_iter().enumerate() {
        let small = |level: usize| {
            small.iter().map(|ratios| ratios[level][side]).sum::<f64>() / small.len() as f64
        };
        trial.at_most(format!("risk ratio at s.d. 0.5, n = 400, {name}"), small(0), 1.05);
        trial.at_most(format!("risk ratio at s.d. 0.5, n = 1600, {name}"), large[0][side], 1.05);
        trial.at_least(
            format!("fall in the ratio at s.d. 0.1 from n = 400 to 1600, {name}"),
            small(1) - large[1][side],
            0.0,
        );
    }
    Ok(())
}

/// R10.
pub fn r10_leave_one_out(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 18;
    let folds: Vec<Vec<usize>> = (0..ROWS).map(|row| vec![row]).collect();
    for (case, (columns, rank, unpenalized, lone)) in [
        (30, 18, 0, false),
        (30, 18, 3, false),
        (5, 5, 2, false),
        (5, 5, 1, true),
        (30, 7, 0, false),
    ]
    .into_iter()
    .enumerate()
    {
        let mut draw = trial.draw(case);
        let mut features = draw.features(ROWS, columns, &geometric(1.0, 1e-3, rank));
        if lone {
            // A feature that only one row has gives that row the leverage 1.
            features.set_column(0, &DVector::from_fn(ROWS, |row, _| f64::from(row == 3)));
        }
        let setup = Setup::new(&mut draw, features, unpenalized, 1.0);
        for method in [0.0, 0.02, 3.0, 1e4]
            .map(Method::Flow)
            .into_iter()
            .chain([1e-4, 0.3, 100.0].map(Method::Ridge))
        {
            let (refits, filter) =
                (setup.oracle(ROWS).left_out(&folds, method), filter_of(method)?);
            for mut problem in setup.both_sides()? {
                trial.at_most(
                    format!("{:?}: residuals against refits", filter.family()),
                    difference(&problem.left_out_residuals(filter)?, &refits),
                    1e-9,
                );
                let along = problem.left_out_path(filter.family(), 0.0)?.error_at(filter.time());
                trial.close(
                    "the interpolated path against the refits' error",
                    along,
                    refits.norm_squared() / ROWS as f64,
                    1e-3,
                );
            }
        }
    }
    for (row, fitted) in default_fits(trial.thorough)? {
        let cv = fitted.analysis.cv.as_ref().context("the default cross-validates")?;
        let (gain, _) = cv.gain.context("the default compares with REML")?;
        trial.close(
            "the error at t̂ against fits.csv",
            cv.best_mse + gain,
            row.get("loo_mse_at_reml_time"),
            1e-6,
        );
        trial.close(
            "the lowest error against fits.csv",
            cv.best_mse,
            row.get("best_loo_mse"),
            1e-6,
        );
    }
    Ok(())
}

/// The test error under the rule `auto`, and the lowest on the path, for one random split.
fn split_errors(
    draw: &mut Draw,
    kernel: &DMatrix<f64>,
    target: &DVector<f64>,
) -> Result<(f64, f64)> {
    const TRAINING: usize = 350;
    let (training, held) = draw.split(target.len(), TRAINING);
    let columns = kernel.select_columns(&training);
    let basis = Eigenbasis::of_kernel(
        &SymmetricMatrix::new(&columns.select_rows(&training))?,
        Span::intercept(TRAINING),
    )?;
    let mut problem =
        Decomposition::in_basis(basis, Response::new(target.select_rows(&training))?)?;
    let (cross, ones, truth) = (
        columns.select_rows(&held),
        DMatrix::repeat(held.len(), 1, 1.0),
        target.select_rows(&held),
    );
    let chosen = analyze(&mut problem, &Plan::default())?.fit.filter;
    let error = |filter: Filter| {
        anyhow::Ok(
            (problem.fit(filter)?.predict(&cross, &ones)? - &truth).norm_squared()
                / held.len() as f64,
        )
    };
    let by_auto = error(chosen)?;
    let path = geometric(1e-2, 1e6, 50)
        .into_iter()
        .map(|time| error(Filter::flow(time)?))
        .collect::<Result<Vec<f64>>>()?;
    Ok((by_auto, path.into_iter().fold(by_auto, f64::min)))
}

/// R11.
pub fn r11_auto(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    let real = |name: &str, kernel: &str| {
        let (features, target) = data_set(name);
        let scaled = oracle::standardized(&features);
        (oracle::kernel(kernel, (scaled.ncols() as f64).recip(), &scaled, &scaled), target)
    };
    let mut draw = trial.draw(0);
    let mut linear = |columns: usize, noise: f64| {
        let features = draw
            .matrix(1200, columns)
            .map_with_location(|_, k, value| value / (1.0 + k as f64).powf(0.75));
        let signal = (&features * draw.vector(columns)).normalize() * 1200.0_f64.sqrt();
        (&features * features.transpose(), signal + draw.vector(1200) * noise)
    };
    let cases = [
        ("noisy, p < n: diabetes, linear", real("diabetes", "linear")),
        ("clean: digits, rbf", real("digits_odd", "rbf")),
        ("clean, p < n", linear(60, 0.02)),
        ("noisy, p > n", linear(700, 1.0)),
        ("clean, p > n", linear(700, 0.02)),
    ];
    for (name, (kernel, target)) in cases {
        let splits: Vec<(f64, f64)> = (1..=20)
            .into_par_iter()
            .map(|split| split_errors(&mut trial.draw(split), &kernel, &target))
            .collect::<Result<_>>()?;
        trial.at_most(
            format!("test error over the best, {name}"),
            splits.iter().map(|(auto, best)| auto / best).sum::<f64>() / 20.0,
            1.05,
        );
    }
    Ok(())
}
