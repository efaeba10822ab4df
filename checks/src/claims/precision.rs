//! R21: large kernels in single precision.

use std::sync::Arc;

use anyhow::{Context, Result};
use eigenflow::filters::Response;
use eigenflow::kernels::{Kernel, Points};
use eigenflow::reml::{Analysis, Error, Lanczos, LanczosOptions, analyze};
use eigenflow::{Plan, Problem, Progress, Regression, SolverChoice, Solving};
use eigenflow_numerics::{Span, Storing};
use nalgebra::{DMatrix, DVector};

use crate::data::{data_set, regression};
use crate::{Trial, oracle};

fn promised(analysis: &Analysis) -> Result<f64> {
    Ok(analysis.cv.as_ref().context("the default plan cross-validates")?.mse())
}

/// Holds the default analysis in single precision to that in double. Says whether the solver
/// accepted single precision.
fn agree(
    trial: &mut Trial,
    kernel: Kernel,
    features: DMatrix<f64>,
    target: DVector<f64>,
) -> Result<bool> {
    let (span, response) = (Span::intercept(target.len()), Response::new(target.clone())?);
    let (points, plan) = (Points::new(features)?, Plan::default());
    let form = |single| {
        kernel.matrix_storing(&points, Storing { single, most_tiles: None }, &Progress::default())
    };
    let solving = Solving { solver: SolverChoice::Lanczos, ..Solving::default() };
    let solve = |single| {
        let mut problem = Problem::of_stored(Arc::new(form(single)?), span.clone(), &solving);
        problem.analyze(response.clone(), &plan)
    };
    let (exact, rounded) = (solve(false)?, form(true)?);
    let solver = Lanczos::new(&rounded, span.clone(), response.clone(), LanczosOptions::default());
    let (found, accepted) = match analyze(&mut solver?.prepared_for(&plan)?, &plan) {
        Err(Error::TooRounded) => (solve(true)?, false),
        found => (found?, true),
    };
    trial.close("the promised error against double's", promised(&found)?, promised(&exact)?, 1e-3);
    let (estimate, expected) = found.reml.zip(exact.reml).context("flow has an estimate")?;
    trial.close("t̂ against double's", estimate.filter.value(), expected.filter.value(), 1e-3);
    trial.close("df against double's", found.df, exact.df, 0.02);
    let gap = (&found.fit.fitted - &exact.fit.fitted).norm() / (target - exact.fit.fitted).norm();
    trial.at_most("the fit against double's, relative to its residual", gap, 1e-2);
    Ok(accepted)
}

/// Single precision moves the promised error by under 0.1%, or gives way to double.
pub fn r21_single_precision(trial: &mut Trial) -> Result<()> {
    let (mut draw, rows) = (trial.draw(0), if trial.thorough { 1100 } else { 300 });
    let (features, truth) = draw.additive(rows);
    let mut accepted = Vec::new();
    let noisy = &truth + draw.vector(rows) * 0.5;
    accepted.push(agree(trial, Kernel::ntk(2)?, &features * 1e25, noisy)?);
    if trial.thorough {
        // On fewer rows this one does best by interpolating, which rightly takes double.
        let clean = &truth + draw.vector(rows) * 0.01;
        accepted.push(agree(trial, Kernel::rbf(0.1)?, features, clean)?);
        let (features, target) = data_set("digits_odd");
        let features = oracle::standardized(&features).rows(0, rows).into_owned();
        accepted.push(agree(trial, Kernel::rbf(0.02)?, features, target.rows(0, rows).into())?);
    }
    let count = accepted.iter().filter(|&&accepted| !accepted).count();
    trial.at_most("ordinary tables that gave way to double", count as f64, 0.0);

    // In two dimensions the spectrum falls fast, and training lengthens as the noise falls.
    let plane = draw.matrix(rows, 2).map(f64::tanh);
    let truth = DVector::from_fn(rows, |row, _| (2.0 * plane[(row, 0)]).sin() * plane[(row, 1)]);
    let mut accepted = Vec::new();
    for noise in [0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4] {
        let target = &truth + draw.vector(rows) * noise;
        accepted.push(agree(trial, Kernel::rbf(0.5)?, plane.clone(), target)?);
    }
    trial.at_most("the cleanest plane stayed in single", f64::from(accepted[5]), 0.0);

    // Rounding keeps the runs on a kernel of low rank from ever being exhausted.
    let coarse = plane.map(f64::round);
    let target = coarse.column(0).component_mul(&coarse.column(1)) + draw.vector(rows);
    agree(trial, Kernel::rbf(0.5)?, coarse, target)?;

    if trial.thorough {
        let (features, truth) = draw.additive(10_001);
        let (target, mut errors) = (truth + draw.vector(10_001) * 2.0, Vec::new());
        for solver in [SolverChoice::Auto, SolverChoice::Lanczos] {
            let solving = Solving { solver, ..Solving::default() };
            let fitted = Regression { solving, ..regression("rbf") }.fit(&features, &target)?;
            errors.push(promised(&fitted.analysis)?);
        }
        trial.close("the default fit of 10,001 rows against double's", errors[0], errors[1], 1e-3);
        trial.at_least("and it was in single", (errors[0] / errors[1] - 1.0).abs(), 1e-14);
    }
    Ok(())
}
