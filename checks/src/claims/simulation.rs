//! D2, D3, D9, D10 and D12: deterministic equivalents against simulation and refits.
//!
//! The numbers of draws leave at least four standard errors between each true value and its bound.

use anyhow::{Context, Result};
use eigenflow::Filter;
use eigenflow::de::Task;
use eigenflow::montecarlo::{Case, Estimate, Estimator, Simulation};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::curves::{finite_task, task, task_in};
use crate::data::{data_set, expected, regression};
use crate::{Trial, oracle};

/// The theory and its simulation at one size.
pub struct Comparison {
    /// The sample size.
    pub size: usize,
    /// The deterministic equivalent.
    pub predicted: f64,
    /// The simulation.
    pub simulated: Estimate,
}

impl Comparison {
    /// By what share of the prediction the simulation exceeds it.
    pub fn gap(&self) -> f64 {
        self.simulated.mean / self.predicted - 1.0
    }

    fn three_errors(&self) -> f64 {
        3.0 * self.simulated.std_error / self.predicted
    }

    fn reach(&self) -> f64 {
        self.gap().abs() + self.three_errors()
    }
}

/// The filter to compare at a size, with its predicted risk.
pub type Theory<'a> = &'a dyn Fn(usize) -> Result<(Filter, f64)>;

/// Ridge at `lambda`, or else at its best.
pub fn ridge(task: &Task, lambda: Option<f64>) -> impl Fn(usize) -> Result<(Filter, f64)> {
    move |size| {
        let point =
            lambda.map_or_else(|| task.best_ridge(size), |lambda| task.ridge(size, lambda))?;
        Ok((Filter::ridge(point.lambda)?, point.risk.total()))
    }
}

/// Simulates `population` at each (size, draws), with the filter that `theory` names.
pub fn compare(
    theory: Theory<'_>,
    population: &Task,
    plan: &[(usize, usize)],
    estimator: Estimator,
    seed: u64,
) -> Result<Vec<Comparison>> {
    let points = plan.iter().map(|&(size, _)| theory(size)).collect::<Result<Vec<_>>>()?;
    let cases: Vec<Case> = plan
        .iter()
        .zip(&points)
        .map(|(&(size, draws), &(filter, _))| Case { size, filter, draws })
        .collect();
    let estimates = Simulation { estimator, seed, ..Simulation::default() }.run(
        population.spectrum(),
        population.noise_variance(),
        &cases,
    )?;
    Ok((0..plan.len())
        .map(|at| Comparison {
            size: plan[at].0,
            predicted: points[at].1,
            simulated: estimates[at],
        })
        .collect())
}

/// The risk equals Monte Carlo ridge at p = 3000.
pub fn d2_finite_spectrum(trial: &mut Trial) -> Result<()> {
    let plan = [(16, 800), (25, 300), (50, 100), (100, 100), (200, 100), (400, 20), (800, 6)];
    for (setting, lambda) in
        [((1.5, 2.0, 0.0), Some(1e-7)), ((1.5, 2.0, 0.01), None), ((2.0, 1.5, 0.001), None)]
    {
        let task = finite_task(setting, 3000)?;
        let plan = if trial.thorough { &plan[..] } else { &[(50, 30)] };
        for point in compare(&ridge(&task, lambda), &task, plan, Estimator::Averaged, trial.seed)? {
            trial.at_least(
                "s.e. over risk, which is 0 if draws share one stream",
                point.simulated.std_error / point.predicted,
                1e-6,
            );
            let (range, limit) =
                if point.size < 200 { ("n < 200", 0.07) } else { ("n ≥ 200", 0.01) };
            trial.at_most(format!("gap + 3 s.e. for {setting:?}, {range}"), point.reach(), limit);
        }
    }
    Ok(())
}

/// The risk on the infinite spectrum equals Monte Carlo ridge at p = 50,000.
pub fn d3_infinite_spectrum(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    let plan = [(16, 600), (32, 100), (64, 24), (128, 8), (256, 4), (512, 4)];
    for setting in [(1.5, 2.0, 0.0), (1.5, 2.0, 0.01)] {
        for point in compare(
            &ridge(&task(setting)?, None),
            &finite_task(setting, 50_000)?,
            &plan,
            Estimator::Averaged,
            trial.seed,
        )? {
            trial.at_most(
                format!("gap + 3 s.e. for {setting:?}, n from 16 to 512"),
                point.reach(),
                0.07,
            );
        }
    }
    Ok(())
}

/// For smooth targets the gap at n = 16 exceeds 7%, and it falls with n.
pub fn d9_smooth_targets(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    for (setting, stated) in [((1.5, 3.0, 0.0), 0.1), ((1.5, 5.0, 0.0), 0.2)] {
        let task = finite_task(setting, 3000)?;
        let points = compare(
            &ridge(&task, None),
            &task,
            &[(16, 10_000), (64, 200)],
            Estimator::Averaged,
            trial.seed,
        )?;
        let (small, large) = (&points[0], &points[1]);
        // Three of its own standard errors would fail a correct solver on one seed in 370. So the
        // bound is three standard errors of 400 draws, as in D2, and 25 times as many measure it.
        trial.within(
            format!("gap at n = 16 for {setting:?}"),
            small.gap(),
            stated,
            small.three_errors() * 5.0,
        );
        trial.at_least(
            format!("the same gap less 3 s.e., for {setting:?}"),
            small.gap() - small.three_errors(),
            0.07,
        );
        trial.at_most(
            format!("gap + 3 s.e. at n = 64 over the gap at 16, for {setting:?}"),
            large.reach() / small.gap(),
            1.0,
        );
    }
    Ok(())
}

/// Flow's risk equals independent values, tends to ridgeless, and equals Monte Carlo flow.
pub fn d10_flow_risk(trial: &mut Trial) -> Result<()> {
    for row in expected("flow_risk") {
        let (task, size) = task_in(&row)?;
        trial.close(
            "risk against flow_risk.csv",
            task.flow(size, row.get("time"))?.risk.total(),
            row.get("excess_risk"),
            1e-6,
        );
        let ridgeless = task.ridge(size, 0.0)?;
        trial.close(
            "risk at t = 1e5/κ against ridgeless",
            task.flow(size, 1e5 / ridgeless.kappa)?.risk.total(),
            ridgeless.risk.total(),
            1e-8,
        );
    }
    let plan = if trial.thorough { &[(100, 60), (200, 16), (400, 6)][..] } else { &[(100, 30)] };
    for (setting, time) in [((1.5, 2.0, 0.01), None), ((2.0, 1.5, 0.25), Some(300.0))] {
        let task = finite_task(setting, 3000)?;
        let theory = |size| {
            let point = time.map_or_else(|| task.best_flow(size), |time| task.flow(size, time))?;
            Ok((Filter::flow(point.time)?, point.risk.total()))
        };
        for point in compare(&theory, &task, plan, Estimator::Averaged, trial.seed)? {
            trial.at_most(
                format!("gap to Monte Carlo for {setting:?}, n ≥ 100"),
                point.gap().abs(),
                0.03,
            );
        }
    }
    Ok(())
}

/// The error on the `held` rows of ridge with an intercept on the `training` rows, by one solve.
fn held_out_error(
    kernel: &DMatrix<f64>,
    target: &DVector<f64>,
    (training, held): (Vec<usize>, Vec<usize>),
    lambda: f64,
) -> Option<f64> {
    let size = training.len();
    let cross = kernel.select_columns(&training);
    let mut system = (cross.select_rows(&training)
        + DMatrix::identity(size, size) * (size as f64 * lambda))
        .resize(size + 1, size + 1, 1.0);
    system[(size, size)] = 0.0;
    let solution = system.lu().solve(&target.select_rows(&training).push(0.0))?;
    let errors = (cross * solution.rows(0, size)).add_scalar(solution[size]) - target;
    Some(errors.select_rows(&held).norm_squared() / held.len() as f64)
}

/// The curve of a table equals the held-out error of actual refits.
pub fn d12_curve_of_a_table(trial: &mut Trial) -> Result<()> {
    let all = [
        ("diabetes", "linear"),
        ("diabetes", "rbf"),
        ("digits_odd", "linear"),
        ("digits_odd", "rbf"),
    ];
    for &(name, kernel) in &all[..if trial.thorough { 4 } else { 1 }] {
        let (features, target) = data_set(name);
        let sizes: &[usize] = if name == "diabetes" { &[100, 200] } else { &[100, 200, 400] };
        let scaled = oracle::standardized(&features);
        let curve = eigenflow::Regression { standardize: false, ..regression(kernel) }
            .learning_curve((&scaled).into(), &(&target).into(), Some(sizes), None)?;
        let matrix = oracle::kernel(kernel, (scaled.ncols() as f64).recip(), &scaled, &scaled);
        for point in curve.points {
            let refits = 4_000_000 / point.size.pow(2);
            let refit = |draw| {
                held_out_error(
                    &matrix,
                    &target,
                    trial.draw(draw).split(target.len(), point.size),
                    point.lambda,
                )
            };
            let errors: Option<Vec<f64>> = (0..refits).into_par_iter().map(refit).collect();
            let mean = errors.context("a refit was singular")?.iter().sum::<f64>() / refits as f64;
            trial.close(
                format!("test error against refits, {name} {kernel}"),
                point.test_mse,
                mean,
                0.1,
            );
        }
    }
    Ok(())
}
