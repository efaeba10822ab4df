//! The three questions at once: is there anything to learn, when to stop, and what error to expect.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Filter, Fit, Response};
use eigenflow_numerics::Nodes;
use nalgebra::DVector;
use rayon::prelude::*;

use crate::{
    Error, Estimate, Evidence, Path, ScoreTest, Solver, Status, Tails, leave_one_out, score_test,
};

/// How to choose the stopping point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    /// REML's choice, unless the cross-validated minimum beats it by more than one standard error
    /// of the paired differences in squared error.
    #[default]
    Auto,
    /// REML's choice. On nearly noiseless data it stops too early.
    Reml,
    /// The cross-validated minimum.
    Cv,
    /// This time, step count or λ.
    At(f64),
}

/// What decided the stopping point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// REML.
    Reml,
    /// Cross-validation.
    Cv,
    /// The caller.
    Fixed,
}

impl Rule {
    /// The rule as the command writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reml => "reml",
            Self::Cv => "cv",
            Self::Fixed => "fixed",
        }
    }
}

/// What [`analyze`] is to do.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plan {
    /// The training method.
    pub family: Family,
    /// How to choose the stopping point.
    pub stop: Stop,
    /// What the test may assume of the noise.
    pub tails: Tails,
    /// Cross-validate even if the stopping rule does not need it, as prediction intervals do.
    pub always_cross_validate: bool,
    /// Project an intercept out for the test, where the fit itself has none.
    pub centre_test: bool,
}

impl Plan {
    /// Whether the analysis will cross-validate.
    pub fn cross_validates(&self) -> bool {
        self.always_cross_validate || matches!(self.stop, Stop::Auto | Stop::Cv)
    }
}

/// Cross-validation along the path.
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// The number of folds. It equals the number of rows for leave-one-out.
    pub folds: usize,
    /// The error along the path.
    pub path: Path,
    /// The filter of lowest error.
    pub best: Filter,
    /// Its mean squared error.
    pub best_mse: f64,
    /// By how much that undercuts the error at REML's choice, with the standard error of this gain.
    pub gain: Option<(f64, f64)>,
    /// The left-out residuals at the stopping point that was taken.
    pub residuals: DVector<f64>,
}

impl CrossValidation {
    /// The mean squared error at the stopping point that was taken.
    pub fn mse(&self) -> f64 {
        mean_square(&self.residuals)
    }
}

fn mean_square(residuals: &DVector<f64>) -> f64 {
    residuals.norm_squared() / residuals.len() as f64
}

/// The result of [`analyze`].
#[derive(Clone, Debug)]
pub struct Analysis {
    /// The [name](Solver::name) of the solver.
    pub solver: &'static str,
    /// Whether there is anything to learn.
    pub test: ScoreTest,
    /// REML's estimate. A fixed number of descent steps at a rate too large for REML has none.
    pub reml: Option<Estimate>,
    /// Cross-validation, if the plan called for it.
    pub cv: Option<CrossValidation>,
    /// What decided the stopping point.
    pub rule: Rule,
    /// The fit there.
    pub fit: Fit,
    /// Its degrees of freedom, without the unpenalized columns.
    pub df: f64,
    /// The eigenvalues of H with their multiplicities, estimated if the solver is Lanczos.
    pub spectrum: Nodes,
    /// What the likelihood rests on.
    pub evidence: Evidence,
}

/// Tests for signal, chooses the stopping point and fits.
///
/// # Errors
/// [`Error::ConstantResponse`], [`Error::EmptyKernel`], [`Error::Unidentifiable`] unless the
/// stopping point is given, a bad stopping point or rate, and those of the solver.
pub fn analyze(solver: &mut dyn Solver, plan: &Plan) -> Result<Analysis, Error> {
    analyze_along(solver, plan, None)
}

/// [`analyze`] for each of several `responses` in one `basis`. They run in parallel, and share the half of
/// leave-one-out that does not depend on the response.
pub fn analyze_each(
    basis: &Arc<Eigenbasis>,
    responses: &[Response],
    plan: &Plan,
) -> Vec<Result<Analysis, Error>> {
    let in_basis = |response: &Response| Decomposition::in_basis(basis.clone(), response.clone());
    let problems: Vec<_> = responses.par_iter().map(in_basis).collect();
    let usable: Vec<&Decomposition> = problems.iter().flatten().collect();
    let wanted = plan.cross_validates() && !usable.is_empty() && !basis.values().is_empty();
    let mut paths =
        if wanted { leave_one_out::paths(&usable, plan.family) } else { Vec::new() }.into_iter();
    let with_paths: Vec<_> = problems
        .into_iter()
        .map(|problem| problem.map(|problem| (problem, paths.next())))
        .collect();
    with_paths
        .into_par_iter()
        .map(|prepared| {
            let (mut problem, path) = prepared?;
            analyze_along(&mut problem, plan, path)
        })
        .collect()
}

/// [`analyze`], given the cross-validated `path` if that is known already.
fn analyze_along(
    solver: &mut dyn Solver,
    plan: &Plan,
    path: Option<Path>,
) -> Result<Analysis, Error> {
    let family = plan.family;
    let fixed = if let Stop::At(value) = plan.stop { Some(family.filter(value)?) } else { None };
    if solver.span().residual(&solver.response().residual()).norm() == 0.0 {
        return Err(Error::ConstantResponse);
    }
    if solver.is_empty()? {
        return Err(Error::EmptyKernel);
    }
    let evidence = solver.evidence(family)?;
    let reml = match evidence.estimate(family) {
        Ok(estimate) if estimate.status == Status::Unidentifiable && fixed.is_none() => {
            return Err(Error::Unidentifiable);
        }
        Err(Error::Filter(eigenflow_filters::Error::RateTooLarge { .. })) if fixed.is_some() => {
            None
        }
        other => Some(other?),
    };
    let by_reml = reml.map(|estimate| estimate.filter);
    let (mut rule, mut filter) = match fixed {
        Some(filter) => (Rule::Fixed, filter),
        None => (Rule::Reml, by_reml.ok_or(Error::Unidentifiable)?),
    };

    let mut cv = None;
    if plan.cross_validates() {
        let path = path.map_or_else(|| solver.left_out_path(family, filter.time()), Ok)?;
        let best = family.at_time(path.best_time())?;
        let (at_best, mut residuals) =
            (solver.left_out_residuals(best)?, solver.left_out_residuals(filter)?);
        let gain = (rule == Rule::Reml).then(|| {
            let gains = residuals.zip_map(&at_best, |reml, best| reml * reml - best * best);
            (gains.mean(), (gains.variance() / (gains.len() as f64 - 1.0)).sqrt())
        });
        let best_mse = mean_square(&at_best);
        if plan.stop == Stop::Cv
            || plan.stop == Stop::Auto && gain.is_some_and(|(gain, error)| gain > error)
        {
            (rule, filter, residuals) = (Rule::Cv, best, at_best);
        }
        cv = Some(CrossValidation { folds: solver.folds(), path, best, best_mse, gain, residuals });
    }

    let fit = solver.fit(filter)?;
    let spectrum = solver.spectrum(filter)?;
    let test = score_test(solver, plan.tails, plan.centre_test)?;
    Ok(Analysis {
        solver: solver.name(),
        test,
        reml,
        cv,
        rule,
        fit,
        df: filter.df(&spectrum),
        spectrum,
        evidence,
    })
}
