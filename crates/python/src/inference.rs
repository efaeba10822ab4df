//! REML and the score test on a kernel that the caller supplies.

use eigenflow::filters::{Fit, Response};
use eigenflow::reml::{CrossValidation, Error, Estimate, Solver, analyze};
use eigenflow::{Family, Plan, Problem, Progress, SolverChoice, Solving, Stop};
use eigenflow_numerics::{Span, require_length, require_positive, require_that};
use nalgebra::DMatrix;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Array, matrix, vector};
use crate::operator::{Kernel, Supplied};
use crate::options::{Options, choose};
use crate::records::{EstimateRecord, PathRecord, TestRecord};
use crate::{refusal, worker};

/// A kernel, a response and what is not penalized.
#[derive(FromPyObject)]
pub struct Question<'py> {
    kernel: Supplied<'py>,
    y: PyReadonlyArray1<'py, f64>,
    offset: Option<PyReadonlyArray1<'py, f64>>,
    covariates: Option<PyReadonlyArray2<'py, f64>>,
}

impl Question<'_> {
    fn response(&self) -> PyResult<Response> {
        let response = Response::new(vector(&self.y)?).map_err(refusal)?;
        match &self.offset {
            Some(offset) => response.with_offset(vector(offset)?).map_err(refusal),
            None => Ok(response),
        }
    }

    fn solve<T: Send>(
        &self,
        options: &Options<'_>,
        family: Family,
        task: impl Fn(&mut dyn Solver, &Progress) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let py = self.y.py();
        let (kernel, response) = (self.kernel.kernel(py)?, self.response()?);
        let (rows, intercept) = (response.values().len(), options.intercept()?);
        let covariates = self.covariates.as_ref().map_or(Ok(DMatrix::zeros(rows, 0)), matrix)?;
        // The automatic choice assumes cheap products, and would ask a callback for all n columns.
        let solving = options.solving(match (&kernel, family) {
            (Kernel::Products(_), Family::Flow) => SolverChoice::Lanczos,
            _ => SolverChoice::default(),
        })?;
        // Borrowed, so that the callback is released on the thread that holds the GIL.
        let kernel = &kernel;
        worker::run(py, move |caller| {
            let operator = kernel.operator(caller)?;
            require_length("values in y, one for each row of the kernel", operator.size(), rows)?;
            require_length("rows in the covariates", rows, covariates.nrows())?;
            let span = Span::new(&covariates.insert_columns(0, intercept.into(), 1.0))?;
            if span.directions() == 0 {
                return Err(eigenflow::Error::TooFewRows { rows, needed: rows + 1 });
            }
            let solving = Solving { progress: caller.progress.clone(), ..solving };
            Problem::of_kernel(&*operator, span, &solving)
                .solve(response, family, &|solver| task(solver, &caller.progress))
        })
    }
}

#[derive(IntoPyObject)]
pub struct RemlRecord {
    estimate: EstimateRecord,
    solver: &'static str,
    fitted: Array,
    weights: Array,
    unpenalized: Array,
    df: Option<f64>,
    cv_mse: Option<f64>,
    path: Option<PathRecord>,
    checkpoint_times: Array,
    checkpoint_mse: Array,
    /// Whether plain gradient descent on the whole model follows this fit's path.
    follows_sgd: bool,
    /// The eigenvalue that bounds its rate.
    strongest: f64,
}

type Answer = (Estimate, Fit, Option<f64>, Option<CrossValidation>);

fn answer(solver: &mut dyn Solver, plan: &Plan, with_df: bool) -> Result<Answer, Error> {
    if plan.cross_validates() {
        let analysis = analyze(solver, plan)?;
        let estimate = analysis.reml.ok_or(Error::Unidentifiable)?;
        return Ok((estimate, analysis.fit, Some(analysis.df), analysis.cv));
    }
    let estimate = solver.reml(plan.family)?;
    let fit = solver.fit(estimate.filter)?;
    let spectrum = with_df.then(|| solver.spectrum(estimate.filter)).transpose()?;
    Ok((estimate, fit, spectrum.map(|spectrum| estimate.filter.df(&spectrum)), None))
}

#[pyfunction]
pub fn reml(question: Question<'_>, options: Options<'_>) -> PyResult<RemlRecord> {
    let family = options.family()?;
    let always_cross_validate = options.flag("cross_validate")?.unwrap_or_default();
    let plan = Plan { family, stop: Stop::Reml, always_cross_validate, ..Plan::default() };
    let with_df = options.flag("df")?.unwrap_or_default();
    let count = options.count("checkpoints")?.unwrap_or_default();
    question.solve(&options, family, |solver, progress| {
        let (estimate, fit, df, cv) = answer(solver, &plan, with_df)?;
        let checkpoint = |number: usize| {
            progress.report("checkpoints", number - 1, Some(count))?;
            let filter = family.at_time(estimate.filter.time() * (number as f64 / count as f64))?;
            let errors = solver.fit(filter)?.fitted - solver.response().values();
            Ok((filter.time(), errors.norm_squared() / errors.len() as f64))
        };
        let checkpoints = (1..=count).map(checkpoint).collect::<Result<Vec<_>, Error>>()?;
        Ok(RemlRecord {
            estimate: estimate.into(),
            solver: solver.name(),
            fitted: fit.fitted.as_slice().into(),
            weights: fit.weights.as_slice().into(),
            unpenalized: fit.unpenalized.as_slice().into(),
            df,
            cv_mse: cv.as_ref().map(CrossValidation::mse),
            path: cv.as_ref().map(Into::into),
            checkpoint_times: checkpoints.iter().map(|&(time, _)| time).collect(),
            checkpoint_mse: checkpoints.iter().map(|&(_, mse)| mse).collect(),
            follows_sgd: family != Family::Ridge && solver.span().rank() == 0,
            strongest: solver.evidence(family)?.strongest(),
        })
    })
}

#[pyfunction]
pub fn score_test(question: Question<'_>, options: Options<'_>) -> PyResult<TestRecord> {
    let tails = options.tails()?;
    question.solve(&options, Family::Flow, |solver, _| {
        Ok(eigenflow::reml::score_test(solver, tails, false)?.into())
    })
}

/// The steps of gradient descent on a `loss` over `rows` residuals that reach flow's `time`.
#[pyfunction]
pub fn sgd_steps(
    time: f64,
    learning_rate: f64,
    loss: &str,
    rows: f64,
    strongest: f64,
) -> PyResult<f64> {
    // Each loss as a multiple of flow's own, Σ r²/(2n).
    let losses = [("mean", 2.0), ("half-mean", 1.0), ("sum", 2.0 * rows), ("half-sum", rows)];
    let multiple = choose("loss", loss, &losses)?;
    let rate = multiple * require_positive("the learning rate", learning_rate).map_err(refusal)?;
    let as_given = Family::Descent { rate: learning_rate };
    as_given.require_rate_below(2.0, multiple * strongest, "a stable descent").map_err(refusal)?;
    let steps = Family::Descent { rate }.at_time(time).map_err(refusal)?.value();
    require_that(steps.is_finite(), "the step count", "finite", steps).map_err(refusal)
}
