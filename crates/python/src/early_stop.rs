//! The rule behind `eigenflow.torch.EarlyStop`.

use eigenflow::early_stop::{self, Level, Watch};
use eigenflow::numerics::SymmetricMatrix;
use eigenflow::{Solving, Tails};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{self, matrix};
use crate::{refusal, worker};

/// The targets of the training rows.
#[pyclass(frozen, module = "eigenflow._eigenflow")]
pub struct Targets(early_stop::Targets);

#[pymethods]
impl Targets {
    /// Numbers or class labels, for a model that has these `outputs`.
    #[new]
    fn new(
        values: PyReadonlyArray2<'_, f64>,
        classes: bool,
        groups: Option<PyReadonlyArray1<'_, i64>>,
        outputs: PyReadonlyArray2<'_, f64>,
    ) -> PyResult<Self> {
        let (values, outputs) = (matrix(&values)?, matrix(&outputs)?);
        let mut targets = if !classes {
            early_stop::Targets::numbers(values).map_err(refusal)?
        } else if values.ncols() == 1 {
            early_stop::Targets::classes(values.as_slice(), outputs.ncols()).map_err(|cause| {
                refusal(format!("{cause}; pass classes=False if y holds numbers"))
            })?
        } else {
            return Err(refusal(
                "classes need one label for each row; pass classes=False to fit several \
                 columns by squared error",
            ));
        };
        if let Some(groups) = groups {
            targets = targets.with_groups(arrays::groups(&groups)?).map_err(refusal)?;
        }
        targets.error(&outputs).map_err(refusal)?;
        Ok(Self(targets))
    }

    fn error(&self, outputs: PyReadonlyArray2<'_, f64>) -> PyResult<f64> {
        self.0.error(&matrix(&outputs)?).map_err(refusal)
    }
}

/// The level, and the watch on the training error.
#[pyclass(module = "eigenflow._eigenflow")]
pub struct EarlyStop {
    #[pyo3(get)]
    p_value: f64,
    #[pyo3(get)]
    has_signal: bool,
    #[pyo3(get)]
    target_error: f64,
    #[pyo3(get)]
    kernel_cv_error: f64,
    watch: Watch,
}

#[pymethods]
impl EarlyStop {
    #[classattr]
    const PATIENCE: usize = Watch::PATIENCE;

    #[new]
    fn new(
        kernel: PyReadonlyArray2<'_, f64>,
        targets: &Targets,
        initial: PyReadonlyArray2<'_, f64>,
        patience: usize,
    ) -> PyResult<Self> {
        let (rows, entries) = (kernel.as_array().nrows(), kernel.as_slice()?);
        let initial = matrix(&initial)?;
        let level = worker::run(kernel.py(), |caller| {
            let kernel = SymmetricMatrix::from_values(rows, entries.into())?;
            let solving = Solving { progress: caller.progress.clone(), ..Solving::default() };
            Level::new(&kernel, &targets.0, &initial, Tails::default(), &solving)
        })?;
        let Level { test, has_signal, target_error, kernel_cv_error, .. } = level;
        let watch = Watch::new(target_error, patience);
        Ok(Self { p_value: test.p_value(), has_signal, target_error, kernel_cv_error, watch })
    }

    fn observe(&mut self, error: f64) -> &'static str {
        self.watch.observe(error).name()
    }
}
