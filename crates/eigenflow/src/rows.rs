//! Which rows a fit can use, and the record of what was done to the rest.

use std::sync::Arc;

use eigenflow_genotypes::MarkerCounts;
use rayon::prelude::*;

use crate::data::Values;
use crate::encoding::{BLOCK, GROUP, least_groups};
use crate::{Column, Error, JoinCount};

/// What to do with a row that lacks a number among its features, its covariates or its offset.
///
/// A missing category is a level of its own, and a column that is left out costs no rows.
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
    /// How many of the fitted rows repeat another one in their features and their target.
    pub copies: usize,
    /// The number of groups, if some rows are left out and tested together.
    pub groups: Option<usize>,
    /// The number of values in a numeric target that has only a few, all whole, as classes would.
    pub whole_values: Option<usize>,
    /// What became of the columns.
    pub columns: Arc<ColumnUsage>,
}

/// What a fit made of its columns. Targets that use the same rows share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnUsage {
    /// The features that were used.
    pub features: Vec<String>,
    /// The covariates that were used.
    pub covariates: Vec<String>,
    /// The offset.
    pub offset: Option<String>,
    /// The features that were left out because they are constant, or have another label in every row.
    pub constant: Vec<String>,
    /// The categorical columns, with their numbers of levels.
    pub categorical: Vec<(String, usize)>,
    /// The features whose spread rests on a few rows, and whose new values are held within their range.
    pub thin: Vec<String>,
    /// What became of the markers, if genotypes took the place of features.
    pub markers: Option<MarkerCounts>,
    /// The columns that were taken to name the rows.
    pub row_labels: Vec<String>,
    /// How the rows of each other source were paired with the table's.
    pub joins: Vec<JoinCount>,
}

/// The numeric `columns` that have missing cells.
pub(crate) fn with_gaps<'a, 'b>(columns: &'a [Column<'b>]) -> Vec<&'a Column<'b>> {
    let rows = columns.first().map_or(0, Column::rows);
    let of_group = |group: &'a [Column<'b>]| {
        let mut found = [false; GROUP];
        for start in (0..rows).step_by(BLOCK) {
            for (found, column) in found.iter_mut().zip(group) {
                if let Values::Numbers { values, stride } = &column.values {
                    let block = values[start * stride..].iter().step_by(*stride).take(BLOCK);
                    *found |= block.fold(false, |any, value| any | value.is_nan());
                }
            }
        }
        group.iter().zip(found).filter_map(|(column, found)| found.then_some(column))
    };
    columns.par_chunks(GROUP).with_min_len(least_groups(rows)).flat_map_iter(of_group).collect()
}

impl Usage {
    /// Selects among the `labelled` rows of a table of `total`, given the columns that have `gaps`.
    pub(crate) fn select(
        total: usize,
        labelled: &[usize],
        gaps: &[&Column<'_>],
        missing: Missing,
    ) -> Result<Self, Error> {
        let mut per_row = vec![0; labelled.len()];
        let mut per_column = Vec::new();
        for column in gaps {
            let mut count = 0;
            for (in_row, &row) in per_row.iter_mut().zip(labelled) {
                *in_row += usize::from(column.is_missing(row));
                count += usize::from(column.is_missing(row));
            }
            per_column.push((count, &column.name));
        }
        let (rows, imputed) = match missing {
            Missing::Mean => (labelled.to_vec(), per_row.iter().sum()),
            Missing::Drop => {
                let complete = labelled.iter().zip(&per_row).filter(|&(_, &gaps)| gaps == 0);
                (complete.map(|(&row, _)| row).collect(), 0)
            }
        };
        let dropped = labelled.len() - rows.len();
        if dropped > rows.len() {
            per_column.retain(|&(count, _)| count > 0);
            per_column.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
            let worst =
                per_column.iter().take(5).map(|(count, name)| format!("{name:?} ({count})"));
            let worst = worst.collect::<Vec<_>>().join(", ");
            return Err(Error::MostRowsMissing { dropped, rows: labelled.len(), worst });
        }
        if rows.len() < 2 {
            return Err(Error::TooFewRows { rows: rows.len(), needed: 2 });
        }
        Ok(Self {
            without_target: total - labelled.len(),
            dropped,
            imputed,
            rows,
            ..Self::default()
        })
    }
}
