//! REML and the score test on a kernel that the caller supplies.

use eigenflow::filters::Response;
use eigenflow::{Error, Estimation, Loss, Problem, RemlSummary, Solving, TestSummary};
use eigenflow_numerics::require_length;
use nalgebra::DMatrix;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Array, groups, matrix, vector};
use crate::operator::Supplied;
use crate::options::{Options, choose};
use crate::records::{PathRecord, Record};
use crate::{refusal, worker};

/// A kernel, a response and what is not penalized.
#[derive(FromPyObject)]
pub struct Question<'py> {
    kernel: Supplied<'py>,
    y: PyReadonlyArray1<'py, f64>,
    offset: Option<PyReadonlyArray1<'py, f64>>,
    covariates: Option<PyReadonlyArray2<'py, f64>>,
    groups: Option<PyReadonlyArray1<'py, i64>>,
}

impl Question<'_> {
    fn response(&self) -> PyResult<Response> {
        let mut response = Response::new(vector(&self.y)?).map_err(refusal)?;
        if let Some(offset) = &self.offset {
            response = response.with_offset(vector(offset)?).map_err(refusal)?;
        }
        if let Some(codes) = &self.groups {
            response = response.with_groups(groups(codes)?).map_err(refusal)?;
        }
        Ok(response)
    }

    fn solve<T: Send>(
        &self,
        options: &Options<'_>,
        task: impl FnOnce(&mut Problem<'_>, Response) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let py = self.y.py();
        let (kernel, response) = (self.kernel.kernel(py)?, self.response()?);
        let (rows, intercept, solving) =
            (response.values().len(), options.intercept()?, options.solving()?);
        let covariates = self.covariates.as_ref().map_or(Ok(DMatrix::zeros(rows, 0)), matrix)?;
        // Borrowed, so that the callback is released on the thread that holds the GIL.
        let kernel = &kernel;
        worker::run(py, move |caller| {
            let operator = kernel.operator(caller)?;
            require_length("values in y, one for each row of the kernel", operator.size(), rows)?;
            let solving = Solving { progress: caller.progress.clone(), ..solving };
            task(
                &mut Problem::with_covariates(&*operator, covariates, intercept, &solving)?,
                response,
            )
        })
    }
}

#[derive(IntoPyObject)]
pub struct RemlRecord {
    estimate: Record<RemlSummary>,
    solver: &'static str,
    fitted: Array,
    weights: Array,
    unpenalized: Array,
    df: Option<f64>,
    cv_mse: Option<f64>,
    path: Option<PathRecord>,
    checkpoint_times: Array,
    checkpoint_mse: Array,
    strongest: Option<f64>,
}

#[pyfunction]
pub fn reml(question: Question<'_>, options: Options<'_>) -> PyResult<RemlRecord> {
    let wanted = Estimation {
        family: options.family()?,
        df: options.flag("df")?.unwrap_or_default(),
        cross_validate: options.flag("cross_validate")?.unwrap_or_default(),
        checkpoints: options.count("checkpoints")?.unwrap_or_default(),
    };
    let found = question.solve(&options, |problem, response| problem.reml(response, wanted))?;
    Ok(RemlRecord {
        estimate: Record(RemlSummary::new(found.estimate, found.heritability)),
        solver: found.solver,
        fitted: found.fit.fitted.as_slice().into(),
        weights: found.fit.weights.as_slice().into(),
        unpenalized: found.fit.unpenalized.as_slice().into(),
        df: found.df,
        cv_mse: found.cv.as_ref().map(|cv| cv.mse()),
        path: found.cv.as_ref().map(Into::into),
        checkpoint_times: found.checkpoints.iter().map(|&(time, _)| time).collect(),
        checkpoint_mse: found.checkpoints.iter().map(|&(_, mse)| mse).collect(),
        strongest: found.strongest,
    })
}

#[pyfunction]
pub fn score_test(question: Question<'_>, options: Options<'_>) -> PyResult<Record<TestSummary>> {
    let tails = options.tails()?;
    Ok(Record(
        question.solve(&options, |problem, response| problem.score_test(response, tails))?.into(),
    ))
}

#[pyfunction]
pub fn sgd_steps(time: f64, rate: f64, loss: &str, rows: usize, strongest: f64) -> PyResult<f64> {
    let losses = [
        ("mean", Loss::Mean),
        ("half-mean", Loss::HalfMean),
        ("sum", Loss::Sum),
        ("half-sum", Loss::HalfSum),
    ];
    choose("loss", loss, &losses)?.steps(time, rate, rows, strongest).map_err(refusal)
}
