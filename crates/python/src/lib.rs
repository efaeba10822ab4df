//! The compiled half of the Python package.
//!
//! It converts and calls. Arrays arrive as contiguous `float64`, options as keywords where `None`
//! keeps the library's default, and results leave as dictionaries for the Python half to name.

mod arrays;
mod curve;
mod early_stop;
mod figure;
mod filters;
mod genotypes;
mod inference;
mod operator;
mod options;
mod records;
mod regression;
mod rules;
mod worker;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A `ValueError` with the library's own message.
fn refusal(cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

#[pymodule]
fn _eigenflow(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    rules::register(module)?;
    module.add("DEFAULTS", options::Defaults::new())?;
    module.add_class::<early_stop::EarlyStop>()?;
    module.add_class::<early_stop::Targets>()?;
    module.add_class::<figure::Figure>()?;
    module.add_function(wrap_pyfunction!(filters::filters, module)?)?;
    module.add_function(wrap_pyfunction!(filters::kept, module)?)?;
    module.add_class::<genotypes::Genotypes>()?;
    module.add_function(wrap_pyfunction!(genotypes::read_kinship, module)?)?;
    module.add_function(wrap_pyfunction!(genotypes::rows_of_people, module)?)?;
    module.add_class::<regression::Models>()?;
    module.add_function(wrap_pyfunction!(regression::fit, module)?)?;
    module.add_function(wrap_pyfunction!(inference::reml, module)?)?;
    module.add_function(wrap_pyfunction!(inference::score_test, module)?)?;
    module.add_function(wrap_pyfunction!(inference::sgd_steps, module)?)?;
    module.add_function(wrap_pyfunction!(curve::learning_curve, module)?)?;
    module.add_function(wrap_pyfunction!(curve::data_learning_curve, module)?)
}
