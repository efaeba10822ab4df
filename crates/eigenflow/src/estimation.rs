//! REML by itself on a caller's kernel, doing no more work than is asked for.

use eigenflow_filters::{Family, Fit, Response};
use eigenflow_numerics::{Operator, require_length};
use eigenflow_reml::{
    CrossValidation, Estimate, Heritability, ScoreTest, Solver, Stop, Tails, cross_validate,
    heritability, score_test,
};
use nalgebra::DMatrix;

use crate::prepared::unpenalized_span;
use crate::{Error, Problem, Solving};

/// What [`Problem::reml`] is to find beside the estimate and its fit. Each costs more products.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimation {
    /// The training method.
    pub family: Family,
    /// Whether to find the degrees of freedom.
    pub df: bool,
    /// Whether to cross-validate, and find the degrees of freedom too.
    pub cross_validate: bool,
    /// At how many evenly spaced times up to REML's to give the training error.
    pub checkpoints: usize,
}

/// The result of [`Problem::reml`].
#[derive(Clone, Debug)]
pub struct RemlFit {
    /// The solver's name.
    pub solver: &'static str,
    /// REML's estimate.
    pub estimate: Estimate,
    /// For ridge, the heritability there.
    pub heritability: Option<Heritability>,
    /// The fit there.
    pub fit: Fit,
    /// Its degrees of freedom, if asked for.
    pub df: Option<f64>,
    /// Cross-validation, if asked for.
    pub cv: Option<CrossValidation>,
    /// Each checkpoint's time and mean squared training error.
    pub checkpoints: Vec<(f64, f64)>,
    /// The eigenvalue that bounds the rate of plain gradient descent, if descent on the whole model
    /// follows this path. It does not for ridge, or beside unpenalized columns.
    pub strongest: Option<f64>,
}

impl<'a> Problem<'a> {
    /// The problem of a `kernel` beside unpenalized `covariates`, and an `intercept` before them.
    ///
    /// # Errors
    /// Covariates of another length, that are not finite, or that leave no direction to fit.
    pub fn with_covariates(
        kernel: &'a dyn Operator,
        covariates: DMatrix<f64>,
        intercept: bool,
        solving: &Solving,
    ) -> Result<Self, Error> {
        require_length("rows in the covariates", kernel.size(), covariates.nrows())?;
        let span = unpenalized_span(covariates.insert_columns(0, intercept.into(), 1.0))?;
        Ok(Self::of_kernel(kernel, span, solving))
    }

    /// The [test for signal](score_test) alone.
    ///
    /// # Errors
    /// Those of the solver.
    pub fn score_test(&mut self, response: Response, tails: Tails) -> Result<ScoreTest, Error> {
        self.solve(response, Family::Flow, &|solver| score_test(solver, tails, false))
    }

    /// REML's estimate and the fit there, without the test.
    ///
    /// # Errors
    /// A constant response, a rate too large for REML, and those of the solver.
    pub fn reml(&mut self, response: Response, wanted: Estimation) -> Result<RemlFit, Error> {
        let (family, progress) = (wanted.family, self.solving.progress.clone());
        self.solve(response, family, &|solver: &mut dyn Solver| {
            let evidence = solver.evidence(family)?;
            let estimate = evidence.estimate(family)?;
            let filter = estimate.filter;
            let cv =
                wanted.cross_validate.then(|| cross_validate(solver, filter, Stop::Reml, None));
            let (cv, fit) = (cv.transpose()?, solver.fit(filter)?);
            let spectrum = (wanted.df || wanted.cross_validate).then(|| solver.spectrum(filter));
            let mut checkpoints = Vec::new();
            for number in 1..=wanted.checkpoints {
                progress.report("checkpoints", number - 1, Some(wanted.checkpoints))?;
                let earlier =
                    family.at_time(filter.time() * (number as f64 / wanted.checkpoints as f64))?;
                let errors = solver.fit(earlier)?.fitted - solver.responses()[0].values();
                checkpoints.push((earlier.time(), errors.norm_squared() / errors.len() as f64));
            }
            let follows_descent = family != Family::Ridge && solver.span().rank() == 0;
            Ok(RemlFit {
                solver: solver.name(),
                estimate,
                heritability: heritability(solver, &evidence, estimate)?,
                fit,
                df: spectrum.transpose()?.map(|spectrum| filter.df(&spectrum)),
                cv,
                checkpoints,
                strongest: follows_descent.then(|| evidence.strongest()),
            })
        })
    }
}
