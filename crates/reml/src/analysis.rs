//! The three questions at once: is there anything to learn, when to stop, and what error to expect.

use eigenflow_filters::{Family, Filter, Fit, Response};
use eigenflow_numerics::dense::row_products;
use eigenflow_numerics::{Groups, Nodes};
use nalgebra::{DMatrix, DVector};

use crate::left_out::Tabulated;
use crate::{
    Error, Estimate, Evidence, Heritability, Path, ScoreTest, Solver, Status, Tails, heritability,
    score_test, unpenalized_std_errors,
};

/// How to choose the stopping point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    /// REML's choice, unless the cross-validated minimum beats it by more than one standard error
    /// of the paired differences in squared error, taken over groups.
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

/// Cross-validation along the path. Errors are means over rows, and sums over joint responses.
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// The number of folds. The dense solver has one for each row, or each group.
    pub folds: usize,
    /// The error along the path.
    pub path: Path,
    /// The filter of lowest error.
    pub best: Filter,
    /// Its mean squared error.
    pub best_mse: f64,
    /// By how much that undercuts the error at REML's choice, with the standard error of this gain.
    pub gain: Option<(f64, f64)>,
    /// Whether the stopping rule took the filter of lowest error.
    pub is_taken: bool,
    /// The [rows that were scored](Solver::scored_rows).
    pub rows: Vec<usize>,
    /// Their left-out residuals at the stopping point that was taken, one response after another.
    pub residuals: DVector<f64>,
    /// The standard error of [`Self::mse`], taken over groups.
    pub std_error: f64,
}

impl CrossValidation {
    /// The mean squared error at the stopping point that was taken.
    pub fn mse(&self) -> f64 {
        self.residuals.norm_squared() / self.rows.len() as f64
    }
}

/// The squared error of each of the `rows`, summed over the responses.
fn squared_errors(residuals: &DVector<f64>, rows: usize) -> DVector<f64> {
    let residuals = DMatrix::from_column_slice(rows, residuals.len() / rows, residuals.as_slice());
    row_products(&residuals, &residuals)
}

/// The mean of `values`, and its standard error if only their `groups` are independent.
fn mean_with_error(values: DVector<f64>, groups: &Groups) -> (f64, f64) {
    let (mean, rows, count) = (values.mean(), values.len(), groups.count() as f64);
    let deviations = groups.sums(DMatrix::from_vec(rows, 1, values.add_scalar(-mean).data.into()));
    (mean, deviations.norm() * (count / (count - 1.0).max(1.0)).sqrt() / rows as f64)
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
    /// For ridge, the heritability at that estimate.
    pub heritability: Option<Heritability>,
    /// Cross-validation, if the plan called for it.
    pub cv: Option<CrossValidation>,
    /// What decided the stopping point.
    pub rule: Rule,
    /// The fit there.
    pub fit: Fit,
    /// Where several responses were stopped together, the fits of those after the first.
    pub further_fits: Vec<Fit>,
    /// For ridge, the [standard errors](unpenalized_std_errors) of the fit's unpenalized coefficients.
    pub unpenalized_std_errors: Vec<f64>,
    /// Its degrees of freedom, without the unpenalized columns.
    pub df: f64,
    /// The eigenvalues of H with their multiplicities, estimated if the solver is Lanczos.
    pub spectrum: Nodes,
    /// What the likelihood rests on.
    pub evidence: Evidence,
}

impl Analysis {
    /// The fit of each response.
    pub fn fits(&self) -> impl Iterator<Item = &Fit> {
        [&self.fit].into_iter().chain(&self.further_fits)
    }
}

/// Tests for signal, chooses the stopping point and fits.
///
/// # Errors
/// [`Error::ConstantResponse`], [`Error::EmptyKernel`], [`Error::Unidentifiable`] unless the
/// stopping point is given, a bad stopping point or rate, and those of the solver.
pub fn analyze(solver: &mut dyn Solver, plan: &Plan) -> Result<Analysis, Error> {
    let decision = decide(solver, plan, Known::Nothing)?;
    let (fits, spectrum) = (solver.fits(decision.filter)?, solver.spectrum(decision.filter)?);
    let test = score_test(solver, plan.tails, plan.centre_test)?;
    Ok(decision.complete(solver.name(), fits, spectrum, test))
}

/// What several responses have worked out together of one's cross-validation.
pub(crate) enum Known<'a> {
    Nothing,
    Path(Path),
    Table(Tabulated<'a>),
}

/// The stopping point, with what it rests on.
pub(crate) struct Decision {
    pub filter: Filter,
    rule: Rule,
    reml: Option<Estimate>,
    heritability: Option<Heritability>,
    unpenalized_std_errors: Vec<f64>,
    cv: Option<CrossValidation>,
    evidence: Evidence,
}

impl Decision {
    pub fn complete(
        self,
        solver: &'static str,
        mut fits: Vec<Fit>,
        spectrum: Nodes,
        test: ScoreTest,
    ) -> Analysis {
        let Self { filter, rule, reml, heritability, unpenalized_std_errors, cv, evidence } = self;
        let (fit, df) = (fits.remove(0), filter.df(&spectrum));
        Analysis {
            solver,
            test,
            reml,
            heritability,
            unpenalized_std_errors,
            cv,
            rule,
            fit,
            further_fits: fits,
            df,
            spectrum,
            evidence,
        }
    }
}

/// Chooses the stopping point.
pub(crate) fn decide(
    solver: &mut dyn Solver,
    plan: &Plan,
    known: Known<'_>,
) -> Result<Decision, Error> {
    let family = plan.family;
    let fixed = if let Stop::At(value) = plan.stop { Some(family.filter(value)?) } else { None };
    let is_constant =
        |response: &Response| solver.span().residual(&response.residual()).norm() == 0.0;
    if solver.responses().into_iter().all(is_constant) {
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
        let checked = cross_validate_with(solver, filter, plan.stop, known)?;
        if checked.is_taken {
            (rule, filter) = (Rule::Cv, checked.best);
        }
        cv = Some(checked);
    }
    let heritability = match reml {
        Some(estimate) => heritability(solver, &evidence, estimate)?,
        None => None,
    };
    let unpenalized_std_errors = unpenalized_std_errors(solver, &evidence, filter)?;
    Ok(Decision { filter, rule, reml, heritability, unpenalized_std_errors, cv, evidence })
}

/// Cross-validates along the path of a `proposed` filter, and lets the rule `stop` choose between
/// that filter and the best. The `path` is computed unless it is given.
///
/// # Errors
/// [`Error::NothingLeftOut`], and those of the solver.
pub fn cross_validate(
    solver: &mut dyn Solver,
    proposed: Filter,
    stop: Stop,
    path: Option<Path>,
) -> Result<CrossValidation, Error> {
    cross_validate_with(solver, proposed, stop, path.map_or(Known::Nothing, Known::Path))
}

fn cross_validate_with(
    solver: &mut dyn Solver,
    proposed: Filter,
    stop: Stop,
    known: Known<'_>,
) -> Result<CrossValidation, Error> {
    let rows = solver.scored_rows()?;
    if rows.is_empty() {
        return Err(Error::NothingLeftOut);
    }
    let groups = solver.responses()[0].groups().select(&rows);
    let (path, table) = match known {
        Known::Nothing => (solver.left_out_path(proposed.family(), proposed.time())?, None),
        Known::Path(path) => (path, None),
        Known::Table(table) => (table.path.clone(), Some(table)),
    };
    let mut residuals = |filter| match table.as_ref().and_then(|table| table.residuals(filter)) {
        Some(residuals) => Ok(residuals),
        None => solver.left_out_residuals(filter),
    };
    let best = proposed.family().at_time(path.best_time())?;
    let (at_best, at_proposed) = (residuals(best)?, residuals(proposed)?);
    let lowest = squared_errors(&at_best, rows.len());
    let (gain, error) =
        mean_with_error(squared_errors(&at_proposed, rows.len()) - &lowest, &groups);
    let (is_taken, gain) = match stop {
        Stop::Auto => (gain > error, Some((gain, error))),
        Stop::Cv => (true, Some((gain, error))),
        Stop::Reml => (false, Some((gain, error))),
        Stop::At(_) => (false, None),
    };
    let residuals = if is_taken { at_best } else { at_proposed };
    let (_, std_error) = mean_with_error(squared_errors(&residuals, rows.len()), &groups);
    let (folds, best_mse) = (solver.folds(), lowest.mean());
    Ok(CrossValidation { folds, path, best, best_mse, gain, is_taken, rows, residuals, std_error })
}
