//! Fitting and predicting, for the scikit-learn estimator.

use eigenflow::{Column, Fitted, Inputs, KernelChoice, Model};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Array, Block, Rows, columns};
use crate::options::Options;
use crate::records::{EstimateRecord, PathRecord, TestRecord, UsageRecord};
use crate::{refusal, worker};

/// The rows of `inputs`, and their columns together with the `targets`.
fn shape(inputs: &Inputs<'_>, targets: usize) -> (usize, usize) {
    let rows = inputs.features().first().map(Column::rows).or(inputs.gram().map(|gram| gram.rows));
    (rows.unwrap_or(0), inputs.features().len() + inputs.covariates.len() + targets)
}

/// One fitted model for each target.
#[pyclass(frozen, module = "eigenflow._eigenflow")]
pub struct Models(Vec<Model>);

/// The predictions of one target, and for each column its counts of missing and of unseen cells.
type Predicted = (Array, Vec<(String, usize, usize)>);

#[pymethods]
impl Models {
    #[new]
    fn from_bytes(contents: &[u8]) -> PyResult<Self> {
        eigenflow::from_bytes(contents).map(Self).map_err(refusal)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        let contents = eigenflow::to_bytes(&self.0.iter().collect::<Vec<_>>()).map_err(refusal)?;
        Ok((py.get_type::<Self>(), (contents,)))
    }

    fn predict(&self, py: Python<'_>, rows: Rows<'_>) -> PyResult<Vec<Predicted>> {
        let inputs = rows.inputs()?;
        worker::run_on_table(py, shape(&inputs, self.0.len()), |progress| {
            let predict = |model: &Model| {
                let predictions = model.predict_watched(&inputs, progress)?;
                let notes = predictions.substitutions.into_iter();
                Ok((
                    predictions.values.as_slice().into(),
                    notes.map(|note| (note.column, note.missing, note.unseen)).collect(),
                ))
            };
            self.0.iter().map(predict).collect()
        })
    }

    fn half_widths(&self, level: f64) -> PyResult<Array> {
        self.0.iter().map(|model| model.interval(level).map_err(refusal)).collect()
    }
}

#[derive(IntoPyObject)]
pub struct FitRecord {
    solver: &'static str,
    test: TestRecord,
    estimate: Option<EstimateRecord>,
    path: Option<PathRecord>,
    rule: &'static str,
    stop: f64,
    df: f64,
    cv_mse: Option<f64>,
    intercept: f64,
    /// Whether the coefficients include the features'.
    linear: bool,
    coefficients: Vec<(String, f64)>,
    usage: UsageRecord,
}

fn split(Fitted { model, analysis, usage }: Fitted, kernel: KernelChoice) -> (Model, FitRecord) {
    let record = FitRecord {
        solver: analysis.solver,
        test: analysis.test.into(),
        estimate: analysis.reml.map(Into::into),
        path: analysis.cv.as_ref().map(Into::into),
        rule: analysis.rule.name(),
        stop: analysis.fit.filter.value(),
        df: analysis.df,
        cv_mse: analysis.cv.as_ref().map(|cv| cv.mse()),
        intercept: model.intercept(),
        linear: kernel == KernelChoice::Linear && !model.needs_gram(),
        coefficients: model.coefficients(),
        usage: usage.into(),
    };
    (model, record)
}

#[pyfunction]
pub fn fit(
    py: Python<'_>,
    rows: Rows<'_>,
    targets: Vec<Block<'_>>,
    options: Options<'_>,
) -> PyResult<(Models, Vec<FitRecord>)> {
    let (mut regression, inputs, targets) =
        (options.regression()?, rows.inputs()?, columns(&targets)?);
    worker::run_on_table(py, shape(&inputs, targets.len()), |progress| {
        regression.solving.progress = progress.clone();
        let fits = regression.fit_each(inputs, &targets)?.into_iter();
        let (models, records) = fits.map(|fitted| split(fitted, regression.kernel)).unzip();
        Ok((Models(models), records))
    })
}
