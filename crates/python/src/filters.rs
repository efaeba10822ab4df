//! Ridge beside gradient flow.

use eigenflow::Comparison;
use pyo3::prelude::*;

use crate::figure::Figure;
use crate::options::Options;
use crate::refusal;

#[derive(IntoPyObject)]
pub struct FiltersRecord {
    lambda_: f64,
    time: f64,
    alpha: f64,
    half_points: (f64, f64),
    df: (f64, f64),
    largest_difference: f64,
    largest_difference_at: f64,
    _figure: Figure,
}

fn comparison(options: &Options<'_>) -> PyResult<Comparison> {
    let lambda = options.number("lambda_")?.ok_or_else(|| refusal("lambda_ must be a number"))?;
    let alpha = options.number("alpha")?.unwrap_or(Comparison::ALPHA);
    Comparison::new(lambda, options.number("time")?, alpha).map_err(refusal)
}

#[pyfunction]
pub fn filters(options: Options<'_>) -> PyResult<FiltersRecord> {
    let Comparison { ridge, flow, alpha, df, difference } = comparison(&options)?;
    Ok(FiltersRecord {
        lambda_: ridge.value(),
        time: flow.value(),
        alpha,
        half_points: (ridge.half_point(), flow.half_point()),
        df: df.into(),
        largest_difference: difference.size,
        largest_difference_at: difference.eigenvalue,
        _figure: Figure::new(move || eigenflow_plots::filters(ridge, flow, alpha)),
    })
}

/// The shares of each eigenvalue that ridge and flow keep.
#[pyfunction]
pub fn kept(options: Options<'_>, eigenvalues: Vec<f64>) -> PyResult<[Vec<f64>; 2]> {
    let Comparison { ridge, flow, .. } = comparison(&options)?;
    Ok([ridge, flow].map(|filter| eigenvalues.iter().map(|&value| filter.kept(value)).collect()))
}
