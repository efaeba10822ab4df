//! Fitting and predicting, for the scikit-learn estimator.

use std::sync::Arc;

use eigenflow::{
    Coefficients, Column, Effects, Fitted, Inputs, Model, Operator, Predictions, Summary,
};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Array, Block, Rows, columns, vector};
use crate::options::Options;
use crate::records::{PathRecord, Record};
use crate::{refusal, worker};

/// A notebook shows the figures of this many targets.
const SHOWN: usize = 3;

/// The rows of `inputs`, and their columns together with the `targets`.
fn shape(inputs: &Inputs<'_>, targets: usize) -> (usize, usize) {
    if let Some(genotypes) = inputs.genotypes() {
        return (genotypes.size(), genotypes.markers().len());
    }
    let rows = inputs.features().first().map(Column::rows).or(inputs.gram().map(|gram| gram.rows));
    (rows.unwrap_or(0), inputs.features().len() + inputs.covariates.len() + targets)
}

/// One fitted model for each target.
#[pyclass(frozen, module = "eigenflow._eigenflow")]
pub struct Models {
    models: Vec<Model>,
    /// What the figures are drawn from. A pickle does without it.
    shown: Vec<Fitted>,
}

#[pymethods]
impl Models {
    #[new]
    fn from_bytes(contents: &[u8]) -> PyResult<Self> {
        Ok(Self { models: eigenflow::from_bytes(contents).map_err(refusal)?, shown: Vec::new() })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        let contents =
            eigenflow::to_bytes(&self.models.iter().collect::<Vec<_>>()).map_err(refusal)?;
        Ok((py.get_type::<Self>(), (contents,)))
    }

    /// Each target's predictions, or its probabilities for one class after another. With them come
    /// the notices about what they could not use.
    fn predict(&self, py: Python<'_>, rows: Rows<'_>) -> PyResult<(Vec<Array>, Vec<String>)> {
        let inputs = rows.inputs()?;
        worker::run_on_table(py, shape(&inputs, self.models.len()), false, |progress| {
            let predict = |model: &Model| model.predict_watched(&inputs, progress);
            let all = self.models.iter().map(predict).collect::<Result<Vec<_>, _>>()?;
            let values = |predictions: &Predictions| match &predictions.probabilities {
                Some(probabilities) => Array::from(probabilities.as_slice()),
                None => Array::from(predictions.values.as_slice()),
            };
            Ok((all.iter().map(values).collect(), Predictions::notices(&all)))
        })
    }

    fn half_widths(
        &self,
        predictions: Vec<PyReadonlyArray1<'_, f64>>,
        level: f64,
    ) -> PyResult<Vec<Array>> {
        let widths = |(model, predictions): (&Model, _)| {
            Ok(model.half_widths(&vector(predictions)?, level).map_err(refusal)?.as_slice().into())
        };
        self.models.iter().zip(&predictions).map(widths).collect()
    }

    /// The report's section for each of the first few targets.
    fn html(&self) -> PyResult<String> {
        self.shown.iter().map(|fit| eigenflow_plots::fit_section(fit).map_err(refusal)).collect()
    }
}

#[derive(IntoPyObject)]
pub struct FitRecord {
    summary: Record<Summary>,
    path: Option<PathRecord>,
    /// The column and the name of each linear term, unless they are those of the target before.
    terms: Option<Vec<(String, String)>>,
    /// Their coefficients, for one class after another.
    coefficients: Array,
    intercepts: Vec<f64>,
    std_errors: Vec<(String, f64)>,
    /// The predictions, the effects and the reliabilities, if they were asked for.
    effects: Option<(Array, Array, Option<Array>)>,
}

fn record(fit: &Fitted, before: Option<&Fitted>, effects: Option<&Effects>) -> FitRecord {
    let Coefficients { terms, values, intercepts } = fit.model.linear_part();
    let is_alike = |before: &Fitted| {
        Arc::ptr_eq(&before.usage.columns, &fit.usage.columns)
            && before.model.kernel() == fit.model.kernel()
    };
    FitRecord {
        summary: Record(Summary::without_coefficients(fit)),
        path: fit.analysis.cv.as_ref().map(Into::into),
        terms: (!before.is_some_and(is_alike)).then_some(terms),
        coefficients: values.as_slice().into(),
        intercepts,
        std_errors: fit.std_errors(),
        effects: effects.map(|Effects { predictions, effects, reliabilities, .. }| {
            let reliabilities = reliabilities.as_ref().map(|all| all.as_slice().into());
            (predictions.as_slice().into(), effects.as_slice().into(), reliabilities)
        }),
    }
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
    let with_effects = options.flag("effects")?.unwrap_or_default();
    worker::run_on_table(py, shape(&inputs, targets.len()), options.verbose()?, |progress| {
        regression.solving.progress = progress.clone();
        let (fits, effects) = match with_effects {
            true => regression.fit_with_effects(&inputs, &targets)?.into_iter().unzip(),
            false => (regression.fit_each(inputs, &targets)?, Vec::new()),
        };
        let records = (0..fits.len())
            .map(|at| record(&fits[at], fits[..at].last(), effects.get(at)))
            .collect();
        let shown = fits.iter().take(SHOWN).cloned().collect();
        Ok((Models { models: fits.into_iter().map(|fit| fit.model).collect(), shown }, records))
    })
}
