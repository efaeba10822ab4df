//! Which rows a fit can use, and the record of what was done to the rest.

use rayon::prelude::*;

use crate::data::Values;
use crate::{Column, Error, Inputs};

/// What to do with a row that lacks a feature, a covariate or the offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    /// Leave the row out.
    #[default]
    Drop,
    /// Put in the column's mean. A target is never imputed.
    Mean,
}

/// How a fit used its table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// The rows that were fitted, counted from 0.
    pub rows: Vec<usize>,
    /// How many rows had no target.
    pub without_target: usize,
    /// How many others were dropped for a missing cell.
    pub dropped: usize,
    /// How many cells were imputed.
    pub imputed: usize,
    /// The features that were left out because they are constant, or have another label in every row.
    pub constant: Vec<String>,
    /// The categorical columns, with their numbers of levels.
    pub categorical: Vec<(String, usize)>,
}

/// The number of missing input cells in each row.
fn gaps(inputs: &Inputs<'_>, rows: usize) -> Vec<usize> {
    const BLOCK: usize = 256;
    let mut gaps = vec![0; rows];
    let least_blocks = (100_000 / (BLOCK * inputs.features().len().max(1))).max(1);
    // By blocks of rows, so that a matrix stored row by row is read from cache too.
    gaps.par_chunks_mut(BLOCK).enumerate().with_min_len(least_blocks).for_each(|(block, gaps)| {
        for column in inputs.columns() {
            let rows = gaps.iter_mut().zip(block * BLOCK..);
            match &column.values {
                Values::Numbers { values, stride } => {
                    let values: &[f64] = values;
                    rows.for_each(|(count, row)| {
                        *count += usize::from(values[row * stride].is_nan())
                    });
                }
                Values::Labels { .. } => {
                    rows.for_each(|(count, row)| *count += usize::from(column.is_missing(row)))
                }
            }
        }
    });
    gaps
}

/// Among several `targets`, a failure names the one `at` which it happened.
pub(crate) fn named(targets: &[Column<'_>], at: usize, cause: Error) -> Error {
    match targets.len() {
        1 => cause,
        _ => Error::Target { target: targets[at].name.clone(), cause: cause.into() },
    }
}

impl Usage {
    /// Selects the rows for each of the `targets`, and refuses ids that repeat.
    pub(crate) fn of_each(
        inputs: &Inputs<'_>,
        targets: &[Column<'_>],
        missing: Missing,
    ) -> Result<Vec<Self>, Error> {
        let gaps = gaps(inputs, inputs.rows(targets)?);
        inputs.check_ids()?;
        let select = |(at, target)| {
            Self::select(inputs, &gaps, target, missing).map_err(|cause| named(targets, at, cause))
        };
        targets.iter().enumerate().map(select).collect()
    }

    /// Selects the rows for `target`, given the [`gaps`] in the inputs.
    fn select(
        inputs: &Inputs<'_>,
        gaps: &[usize],
        target: &Column<'_>,
        missing: Missing,
    ) -> Result<Self, Error> {
        let labelled: Vec<usize> = (0..gaps.len()).filter(|&row| !target.is_missing(row)).collect();
        let rows: Vec<usize> = labelled
            .iter()
            .copied()
            .filter(|&row| missing == Missing::Mean || gaps[row] == 0)
            .collect();
        if labelled.is_empty() && !gaps.is_empty() {
            return Err(target.problem("is the target, and has no values"));
        }
        let dropped = labelled.len() - rows.len();
        if dropped > rows.len() {
            let count = |column: &Column<'_>| {
                labelled.iter().filter(|&&row| column.is_missing(row)).count()
            };
            let mut counts: Vec<_> = inputs
                .columns()
                .map(|column| (count(column), &column.name))
                .filter(|&(count, _)| count > 0)
                .collect();
            counts.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
            let worst: Vec<String> =
                counts.iter().take(5).map(|(count, name)| format!("{name:?} ({count})")).collect();
            return Err(Error::MostRowsMissing {
                dropped,
                rows: labelled.len(),
                worst: worst.join(", "),
            });
        }
        if rows.len() < 2 {
            return Err(Error::TooFewRows { rows: rows.len(), needed: 2 });
        }
        let imputed = rows.iter().map(|&row| gaps[row]).sum();
        Ok(Self {
            without_target: gaps.len() - labelled.len(),
            dropped,
            imputed,
            rows,
            ..Self::default()
        })
    }
}
