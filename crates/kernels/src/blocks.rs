use std::ops::Range;

use eigenflow_numerics::dense::{View, ViewMut, blocks, on_one_thread, zeros};
use eigenflow_numerics::{Error, Progress};
use nalgebra::DMatrix;
use rayon::prelude::*;

/// What is worked out for this many rows stays in cache, and memory does not grow with the rest.
pub const BLOCK: usize = 256;

/// The `columns` of predictions for all `rows`, from `predict` on blocks of them in parallel.
pub fn predict_by_blocks(
    rows: usize,
    columns: usize,
    progress: &Progress,
    predict: &(dyn Fn(Range<usize>) -> Result<DMatrix<f64>, Error> + Sync),
) -> Result<DMatrix<f64>, Error> {
    let ranges = blocks(rows, BLOCK);
    let part = |rows: &Range<usize>| {
        progress.report("predicting", rows.start, None)?;
        on_one_thread(|| predict(rows.clone()))
    };
    let parts: Vec<_> = ranges.par_iter().map(part).collect::<Result<_, _>>()?;
    let mut whole = zeros(rows, columns);
    for (rows, part) in ranges.into_iter().zip(&parts) {
        ViewMut::from(&mut whole).rows(rows).assign(View::from(part));
    }
    Ok(whole)
}
