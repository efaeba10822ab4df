//! R7, R10, R11 and R19: how good the stopping point is, and the cross-validation that guards it.

use std::sync::Arc;

use anyhow::{Context, Result};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Solver, analyze, analyze_each};
use eigenflow::{Family, Filter, Gram, Plan, Regression, Stop};
use eigenflow_numerics::{Groups, Span, SymmetricMatrix};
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

/// REML's time is near the best on noisy data.
pub fn r7_near_the_best_time(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    // The rows, and the designs that give each size about the same precision.
    let sizes = [(100, 16), (200, 8), (400, 4), (800, 2), (1600, 1)];
    let mut means = Vec::new();
    for (rows, designs) in sizes {
        let mut mean = [[0.0; 2]; 2];
        for design in 0..designs {
            let seed = trial.seed.wrapping_mul(designs).wrapping_add(design);
            let ratios = risk_ratios(seed, rows, [0.5, 0.1], 5)?;
            for (mean, ratio) in mean.as_flattened_mut().iter_mut().zip(ratios.as_flattened()) {
                *mean += ratio / designs as f64;
            }
        }
        means.push(mean);
    }
    for (side, name) in ["in sample", "out of sample"].into_iter().enumerate() {
        for ((rows, _), [noisy, clean]) in sizes.iter().zip(&means) {
            trial.at_most(format!("ratio at s.d. 0.5, n = {rows}, {name}"), noisy[side], 1.05);
            trial.at_most(format!("ratio at s.d. 0.1, n = {rows}, {name}"), clean[side], 1.5);
        }
        let clean = |at: usize| means[at][1][side];
        trial.at_least(
            format!("its fall at s.d. 0.1 from n = 400 to 1600, {name}"),
            clean(2) - clean(4),
            0.0,
        );
    }
    Ok(())
}

/// The left-out residuals of rows and of groups are those of refits.
pub fn r10_leave_one_out(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 18;
    let partitions = [
        Groups::singles(ROWS),
        Groups::by_key([0, 1, 2, 2, 3, 1, 4, 5, 5, 6, 2, 7, 5, 8, 5, 9, 1, 10]),
        Groups::by_key([0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 2, 2, 2, 3, 0, 4, 4]),
    ];
    for (case, (columns, rank, unpenalized, lone)) in [
        (30, 18, 0, false),
        (30, 18, 3, false),
        (5, 5, 2, false),
        (5, 5, 1, true),
        (2, 2, 2, false),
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
            let filter = filter_of(method)?;
            for groups in &partitions {
                let refits = setup.oracle(ROWS).left_out(&groups.members(), method);
                let (span, response) = setup.parts()?;
                let bases = [
                    Eigenbasis::of_kernel(&SymmetricMatrix::new(&setup.kernel())?, span.clone())?,
                    Eigenbasis::of_features(setup.features.clone(), span)?,
                ];
                let unit = if groups.shared().is_empty() { "rows" } else { "groups" };
                for basis in bases {
                    let mut problem = Decomposition::in_basis(
                        basis,
                        response.clone().with_groups(groups.clone())?,
                    )?;
                    trial.at_most(
                        format!("{:?}: residuals of {unit} against refits", filter.family()),
                        difference(&problem.left_out_residuals(filter)?, &refits),
                        1e-9,
                    );
                    let along =
                        problem.left_out_path(filter.family(), 0.0)?.error_at(filter.time());
                    let error = refits.norm_squared() / ROWS as f64;
                    trial.close(
                        "the interpolated path against the refits' error",
                        along,
                        error,
                        1e-3,
                    );
                }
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

/// The default fit's test error over the lowest on the exact path, for one random split.
fn regret(
    draw: &mut Draw,
    kernel: &DMatrix<f64>,
    target: &DVector<f64>,
    rows: usize,
) -> Result<f64> {
    let (training, held) = draw.split(target.len(), rows);
    regret_of(&kernel.select_columns(&training), target, &training, &held)
}

/// [`regret`] on fresh rows whose target follows the small difference between two features. That is
/// learned last, and makes a second minimum. A few far rows make most of the error there, so many are held out.
fn regret_with_two_minima(draw: &mut Draw, rows: usize) -> Result<f64> {
    let all = rows + 4000;
    let (mut twins, hidden) = (draw.matrix(all, 5), draw.vector(all));
    twins.set_column(1, &(twins.column(0) + &hidden * 0.01));
    let target = twins.column(2) + hidden + draw.vector(all) * 0.3;
    let columns = oracle::kernel("rbf", 0.2, &twins, &twins.rows(0, rows).into());
    let [training, held]: [Vec<usize>; 2] = [0..rows, rows..all].map(Iterator::collect);
    regret_of(&columns, &target, &training, &held)
}

/// [`regret`], given the `columns` of the kernel for the `training` rows.
fn regret_of(
    columns: &DMatrix<f64>,
    target: &DVector<f64>,
    training: &[usize],
    held: &[usize],
) -> Result<f64> {
    let (own, cross, values) =
        (columns.select_rows(training), columns.select_rows(held), target.select_rows(training));
    let error = |predictions: DVector<f64>| (predictions - target.select_rows(held)).norm_squared();
    let by_default =
        error(Regression::default().fit(Gram::from(&own), &values)?.predict(Gram::from(&cross))?);

    let basis =
        Eigenbasis::of_kernel(&SymmetricMatrix::new(&own)?, Span::intercept(training.len()))?;
    let problem = Decomposition::in_basis(basis, Response::new(values)?)?;
    let (ones, mut lowest) = (DMatrix::repeat(held.len(), 1, 1.0), by_default);
    for time in geometric(1e-2, 1e7, 56) {
        lowest = lowest.min(error(problem.fit(Filter::flow(time)?)?.predict(&cross, &ones)?));
    }
    Ok(by_default / lowest)
}

/// The default fit is near the best test error on the path, on both sides of the solver switch.
pub fn r11_auto(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 1800;
    if !trial.thorough {
        return Ok(());
    }
    let rbf = |features: &DMatrix<f64>| {
        let scaled = oracle::standardized(features);
        oracle::kernel("rbf", (scaled.ncols() as f64).recip(), &scaled, &scaled)
    };
    let (diabetes, digits) = (data_set("diabetes"), data_set("digits_odd"));
    let scaled = oracle::standardized(&diabetes.0);
    let mut draw = trial.draw(0);
    let mut linear = |columns: usize, noise: f64| {
        let features = draw
            .matrix(ROWS, columns)
            .map_with_location(|_, k, value| value / (1.0 + k as f64).powf(0.75));
        let signal = (&features * draw.vector(columns)).normalize() * (ROWS as f64).sqrt();
        (&features * features.transpose(), signal + draw.vector(ROWS) * noise)
    };
    let cases = [
        ("noisy, p < n: diabetes, linear", (&scaled * scaled.transpose(), diabetes.1), 0),
        ("clean: digits, rbf", (rbf(&digits.0), digits.1), 2),
        ("clean, p < n", linear(60, 0.02), 2),
        ("noisy, 700 features", linear(700, 1.0), 2),
        ("clean, 700 features", linear(700, 0.02), 0),
    ];
    for (name, (kernel, target), large_splits) in cases {
        for (rows, splits) in
            [(350, 20), (1100, large_splits)].into_iter().filter(|&(_, splits)| splits > 0)
        {
            let regrets =
                (1..=splits).map(|split| regret(&mut trial.draw(split), &kernel, &target, rows));
            let mean = regrets.sum::<Result<f64>>()? / splits as f64;
            trial.at_most(format!("test error over the best, {rows} rows, {name}"), mean, 1.05);
        }
    }
    for (rows, draws) in [(350, 80), (1100, 10)] {
        let regrets = (1..=draws).map(|at| regret_with_two_minima(&mut trial.draw(at), rows));
        let mean = regrets.sum::<Result<f64>>()? / draws as f64;
        trial.at_most(
            format!("test error over the best, {rows} rows, two minima, rbf"),
            mean,
            1.05,
        );
    }
    Ok(())
}

/// Targets that are fitted together get the residuals of refits, and the results that each has alone.
pub fn r19_many_targets(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 24;
    const TARGETS: usize = 30;
    let singles = Groups::singles(ROWS).members();
    let shapes = [(40, 24, 1e-2, 0), (5, 5, 0.5, 2), (12, 12, 1e-4, 1), (20, 20, 1e-2, 3)];
    for (case, (columns, rank, weakest, unpenalized)) in shapes.into_iter().enumerate() {
        let mut draw = trial.draw(case);
        let mut features = draw.features(ROWS, columns, &geometric(1.0, weakest, rank));
        // A feature that rests on one row gives that row a leverage near 1.
        features.column_mut(0).apply(|value| *value *= 0.03);
        features[(3, 0)] = 1.0;
        let setup = Setup::new(&mut draw, features, unpenalized, 1.0);
        let basis = Arc::new(Eigenbasis::of_features(setup.features.clone(), setup.parts()?.0)?);
        let target =
            |noise: f64| &setup.features * draw.vector(columns) + draw.vector(ROWS) * noise;
        let targets: Vec<_> = geometric(10.0, 1e-4, TARGETS).into_iter().map(target).collect();
        let responses =
            targets.iter().cloned().map(Response::new).collect::<Result<Vec<_>, _>>()?;
        for family in [Family::Flow, Family::Ridge] {
            let plan = Plan { family, stop: Stop::Cv, ..Plan::default() };
            let together = analyze_each(&basis, &responses, &plan);
            for (found, response) in together.into_iter().zip(&responses) {
                let mut problem = Decomposition::in_basis(basis.clone(), response.clone())?;
                let (found, alone) = (found?, analyze(&mut problem, &plan)?);
                let (cv, own) = found.cv.zip(alone.cv).context("the plan cross-validates")?;
                let (filter, values) = (found.fit.filter, response.values());
                let exact = problem.left_out_residuals(filter)?;
                trial.at_most(
                    "residuals against one target's, relative to the target",
                    (&cv.residuals - exact).norm() / values.norm(),
                    1e-9,
                );
                if (1e-2..1e4).contains(&filter.time()) {
                    let method = match family {
                        Family::Ridge => Method::Ridge(filter.value()),
                        Family::Flow | Family::Descent { .. } => Method::Flow(filter.value()),
                    };
                    let refits = oracle::Problem { residual: values.clone(), ..setup.oracle(ROWS) };
                    let gap =
                        (&cv.residuals - refits.left_out(&singles, method)).norm() / values.norm();
                    trial.at_most("residuals against refits, relative to the target", gap, 1e-9);
                }
                let pairs = cv.path.errors.iter().zip(&own.path.errors);
                let gap = pairs.map(|(ours, own)| (ours / own - 1.0).abs()).fold(0.0, f64::max);
                trial.at_most("the path against one target's", gap, 1e-3);
                trial.close(
                    "the lowest error against one target's",
                    cv.best_mse,
                    own.best_mse,
                    1e-6,
                );
                trial.close(
                    "p against one target's",
                    found.test.p_value(),
                    alone.test.p_value(),
                    1e-9,
                );
                let gap = (found.fit.fitted - problem.fit(filter)?.fitted).norm() / values.norm();
                trial.at_most("the fit against one target's, relative to the target", gap, 1e-9);
            }
        }
    }
    Ok(())
}
