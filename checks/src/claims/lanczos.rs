//! R12: the solver that needs no eigendecomposition.

use anyhow::{Context, Result};
use eigenflow::Plan;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Lanczos, LanczosOptions, Solver, analyze};
use eigenflow_numerics::{Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector};

use super::{Setup, filter_of};
use crate::data::data_set;
use crate::draw::geometric;
use crate::oracle::{self, Method};
use crate::{Trial, difference};

/// Runs the default analysis by Lanczos on all but the last 20 rows, and holds it to the dense solver.
fn agree(
    trial: &mut Trial,
    name: &str,
    kernel: &DMatrix<f64>,
    target: &DVector<f64>,
    covariates: usize,
) -> Result<()> {
    let rows = target.len() - 20;
    let mut draw = trial.draw(99);
    let (unpenalized, offset) = (draw.unpenalized(target.len(), 1 + covariates), draw.vector(rows));
    let (own, cross) =
        (kernel.view((0, 0), (rows, rows)).into_owned(), kernel.columns(0, rows).into_owned());
    let (matrix, span) =
        (SymmetricMatrix::new(&own)?, Span::new(&unpenalized.rows(0, rows).into())?);
    let response = match covariates {
        0 => Response::new(target.rows(0, rows).into())?,
        _ => Response::new(target.rows(0, rows) + &offset)?.with_offset(offset)?,
    };
    let plan = Plan::default();
    let options = LanczosOptions { seed: trial.seed, ..LanczosOptions::default() };
    let found = analyze(
        &mut Lanczos::new(&matrix, span.clone(), response.clone(), options)?.prepared_for(&plan)?,
        &plan,
    )?;
    let mut dense = Decomposition::in_basis(Eigenbasis::of_kernel(&matrix, span)?, response)?;
    let exact = analyze(&mut dense, &plan)?;

    let (estimate, expected) = found.reml.zip(exact.reml).context("flow always has an estimate")?;
    trial.close(
        "t̂ against the dense solver's",
        estimate.filter.value(),
        expected.filter.value(),
        1e-8,
    );
    trial.close(
        "σ̂² against the dense solver's",
        estimate.noise_variance,
        expected.noise_variance,
        1e-8,
    );
    trial.close(
        "the standard error against the dense solver's",
        estimate.std_error.unwrap_or(0.0),
        expected.std_error.unwrap_or(0.0),
        1e-8,
    );
    let fit = dense.fit(found.fit.filter)?;
    trial.at_most("fitted values at the same t", difference(&found.fit.fitted, &fit.fitted), 1e-6);
    trial.at_most(
        "predictions at the same t",
        difference(&found.fit.predict(&cross, &unpenalized)?, &fit.predict(&cross, &unpenalized)?),
        1e-6,
    );
    trial.close(format!("df at the same t, {name}"), found.df, dense.df(fit.filter), 0.02);
    let (log, expected) = (found.test.log10_p_value, exact.test.log10_p_value);
    trial.at_most(
        format!("error in log₁₀p over 0.02 + 2%, {name}"),
        (log - expected).abs() / (0.02 + 0.02 * expected.abs()),
        1.0,
    );
    Ok(())
}

/// The Lanczos and dense solvers agree, and masked folds equal actual refits.
pub fn r12_lanczos_equals_dense(trial: &mut Trial) -> Result<()> {
    let mut draw = trial.draw(0);
    let rows = if trial.thorough { 1000 } else { 420 };
    let (features, truth) = draw.additive(rows);
    let (ntk, rbf) = (
        oracle::kernel("ntk", 2.0, &features, &features),
        oracle::kernel("rbf", 0.1, &features, &features),
    );
    agree(trial, "noisy", &ntk, &(&truth + draw.vector(rows) * 0.5), 2)?;
    agree(trial, "nearly noiseless", &rbf, &(&truth + draw.vector(rows) * 1e-3), 0)?;
    agree(trial, "no signal", &ntk, &draw.vector(rows), 0)?;
    for (name, columns, noise) in
        [("flat", 2 * rows, 1.0), ("low rank, nearly noiseless", 40, 1e-3)]
    {
        let features = draw.matrix(rows, columns) / (columns as f64).sqrt();
        agree(
            trial,
            name,
            &(&features * features.transpose()),
            &(&features * draw.vector(columns) + draw.vector(rows) * noise),
            0,
        )?;
    }
    let groups = DMatrix::from_fn(rows, rows, |i, j| f64::from(i % 50 == j % 50));
    agree(
        trial,
        "repeated eigenvalues",
        &groups,
        &(&groups * draw.vector(rows) * 0.1 + draw.vector(rows)),
        0,
    )?;
    if trial.thorough {
        let (features, target) = data_set("digits_odd");
        let scaled = oracle::standardized(&features);
        agree(trial, "digits", &oracle::kernel("ntk", 2.0, &scaled, &scaled), &target, 0)?;
    }

    super::genotypes::lanczos_on_genotypes(trial)?;

    for (rank, unpenalized) in [(83, 3), (9, 0)] {
        let features = draw.features(83, 90, &geometric(1.0, 1e-3, rank));
        let setup = Setup::new(&mut draw, features, unpenalized, 1.0);
        let (kernel, (span, response)) = (setup.kernel(), setup.parts()?);
        let matrix = SymmetricMatrix::new(&kernel)?;
        let mut solver = Lanczos::new(
            &matrix,
            span,
            response,
            LanczosOptions { seed: trial.seed, ..LanczosOptions::default() },
        )?;
        for method in
            [Method::Flow(2.0), Method::Descent(0.5, 20), Method::Flow(300.0), Method::Ridge(1e-3)]
        {
            let refits = setup.oracle(83).left_out(&solver.fold_rows(), method);
            trial.at_most(
                "masked folds against ten refits",
                difference(&solver.left_out_residuals(filter_of(method)?)?, &refits),
                1e-6,
            );
        }
    }
    Ok(())
}
