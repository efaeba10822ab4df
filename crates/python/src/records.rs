//! The parts that several results share, as dictionaries under the names that Python shows.

use eigenflow::reml::CrossValidation;
use pyo3::prelude::*;
use serde::Serialize;

use crate::arrays::Array;

/// One of the library's summaries, which reaches Python with the fields that the command's JSON has.
pub struct Record<T>(pub T);

impl<'py, T: Serialize> IntoPyObject<'py> for Record<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(pythonize::pythonize(py, &self.0)?)
    }
}

#[derive(IntoPyObject)]
pub struct PathRecord {
    folds: usize,
    times: Array,
    mse: Array,
    best_value: f64,
    best_mse: f64,
    cut_short: bool,
}

impl From<&CrossValidation> for PathRecord {
    fn from(cv: &CrossValidation) -> Self {
        Self {
            folds: cv.folds,
            times: cv.path.times.as_slice().into(),
            mse: cv.path.errors.as_slice().into(),
            best_value: cv.best.value(),
            best_mse: cv.best_mse,
            cut_short: cv.path.cut_short,
        }
    }
}
