//! Supplied kernel matrices, and their join with the rows of a table.

use std::borrow::Cow;
use std::collections::HashMap;

use eigenflow_numerics::dense::{View, times};
use eigenflow_numerics::{SymmetricMatrix, require_finite, require_length, require_memory};
use nalgebra::{DMatrix, DVector};

use crate::ids::count_from;
use crate::{Error, join};

/// A kernel matrix K, not K/n: square for training, and new rows by training rows for prediction.
#[derive(Clone, Debug)]
pub struct Gram<'a> {
    /// The entries.
    pub values: Cow<'a, [f64]>,
    /// Whether they lie one row after another, and not one column after another.
    pub by_rows: bool,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The id of each row. Without labels, or without ids to join them to, rows go by position.
    pub row_labels: Option<Vec<String>>,
    /// The id of each column.
    pub column_labels: Option<Vec<String>>,
}

impl<'a> From<&'a DMatrix<f64>> for Gram<'a> {
    fn from(matrix: &'a DMatrix<f64>) -> Self {
        Self {
            values: matrix.as_slice().into(),
            by_rows: false,
            rows: matrix.nrows(),
            columns: matrix.ncols(),
            row_labels: None,
            column_labels: None,
        }
    }
}

/// Where the training rows stood in their kernel, so that a cross-kernel can be read the same way.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub size: usize,
    pub columns: Vec<usize>,
    pub ids: Option<Vec<String>>,
}

/// The position of each label.
pub(crate) fn index(labels: &[String]) -> Result<HashMap<&str, usize>, Error> {
    let mut positions = HashMap::with_capacity(labels.len());
    match labels
        .iter()
        .enumerate()
        .find(|&(at, label)| positions.insert(label.as_str(), at).is_some())
    {
        Some((_, repeated)) => Err(Error::RepeatedId(repeated.clone())),
        None => Ok(positions),
    }
}

/// The position of each id among the `labels` of one `side` of a kernel, which must have them all.
fn locate(ids: &[String], labels: &[String], side: &'static str) -> Result<Vec<usize>, Error> {
    index(labels)?;
    let positions = join::locate(ids, labels);
    let unmatched = ids.iter().zip(&positions).filter(|(_, position)| position.is_none());
    let unmatched: Vec<&str> = unmatched.map(|(id, _)| id.as_str()).collect();
    if !unmatched.is_empty() {
        return Err(Error::Unmatched {
            count: unmatched.len(),
            side,
            examples: unmatched[..unmatched.len().min(5)].join(", "),
        });
    }
    Ok(positions.into_iter().flatten().collect())
}

impl<'a> Gram<'a> {
    /// The same kernel, without a copy of its entries.
    pub(crate) fn borrowed(&self) -> Gram<'_> {
        let (row_labels, column_labels) = (self.row_labels.clone(), self.column_labels.clone());
        Gram { values: Cow::Borrowed(&self.values), row_labels, column_labels, ..*self }
    }

    fn check(&self) -> Result<(), Error> {
        require_length(
            "entries in the kernel",
            self.rows.saturating_mul(self.columns),
            self.values.len(),
        )?;
        require_length(
            "row labels",
            self.rows,
            self.row_labels.as_ref().map_or(self.rows, Vec::len),
        )?;
        Ok(require_length(
            "column labels",
            self.columns,
            self.column_labels.as_ref().map_or(self.columns, Vec::len),
        )?)
    }

    /// The kernel among the used `rows` of a table of `total` rows with these `ids`.
    pub(crate) fn training(
        self,
        ids: Option<&[String]>,
        total: usize,
        rows: &[usize],
    ) -> Result<(SymmetricMatrix<'a>, Placement), Error> {
        self.check()?;
        require_length("columns in a square kernel", self.rows, self.columns)?;
        let pick =
            |names: &[String]| rows.iter().map(|&row| names[row].clone()).collect::<Vec<_>>();
        let (across, down) = (self.column_labels.as_ref(), self.row_labels.as_ref());
        let (at_rows, at_columns) = match (ids, down.or(across), across.or(down)) {
            (Some(ids), Some(down), Some(across)) => {
                (locate(&pick(ids), down, "row")?, locate(&pick(ids), across, "column")?)
            }
            _ => {
                require_length(
                    "rows in the kernel, one for each row of the table",
                    total,
                    self.rows,
                )?;
                // The columns may still be labelled in another order than the rows.
                let labels = down.zip(across).filter(|(down, across)| down != across);
                let columns =
                    labels.and_then(|(down, across)| locate(&pick(down), across, "column").ok());
                (rows.to_vec(), columns.unwrap_or_else(|| rows.to_vec()))
            }
        };
        let whole = [&at_rows, &at_columns]
            .iter()
            .all(|positions| positions.iter().copied().eq(0..self.rows));
        let values = if whole {
            self.values
        } else {
            require_memory("the kernel of the used rows", &[rows.len(); 2])?;
            let mut subset = Vec::with_capacity(rows.len() * rows.len());
            // The subset is symmetric, so it may keep the order of the whole.
            let (outer, inner) =
                if self.by_rows { (&at_rows, &at_columns) } else { (&at_columns, &at_rows) };
            for line in outer {
                subset.extend(inner.iter().map(|at| self.values[line * self.rows + at]));
            }
            subset.into()
        };
        let ids = ids.or(down.or(across).map(Vec::as_slice)).map(pick);
        Ok((
            SymmetricMatrix::from_values(rows.len(), values)?,
            Placement { size: self.columns, columns: at_columns, ids },
        ))
    }

    /// The column of this cross-kernel for each training row.
    fn training_columns(&self, placement: &Placement) -> Result<Vec<usize>, Error> {
        if let (Some(ids), Some(labels)) = (&placement.ids, &self.column_labels) {
            // Labels that count may be no more than positions, and pandas counts from 0 unasked.
            let start = count_from(labels).filter(|_| self.columns == placement.size);
            match (locate(ids, labels, "column"), start) {
                (Ok(columns), Some(0)) if columns != placement.columns => {
                    return Err(Error::Unsupported(
                        "the cross-kernel's column labels only count, and could be ids or positions; put the columns in the training kernel's order, and drop the labels or ask for position (--match position)",
                    ));
                }
                (Err(_), Some(_)) => {}
                (by_id, _) => return by_id,
            }
        }
        let what = "columns in the cross-kernel, one for each in the training kernel";
        require_length(what, placement.size, self.columns)?;
        Ok(placement.columns.clone())
    }

    /// This cross-kernel times the `weights` of the training rows, for `total` new rows with these `ids`.
    pub(crate) fn predict(
        &self,
        ids: Option<&[String]>,
        total: usize,
        placement: &Placement,
        weights: &DVector<f64>,
    ) -> Result<DVector<f64>, Error> {
        self.check()?;
        require_finite("the cross-kernel", &self.values)?;
        let mut spread = DVector::zeros(self.columns);
        // Replicates share their column.
        for (column, weight) in self.training_columns(placement)?.into_iter().zip(weights) {
            spread[column] += weight;
        }
        let matrix = if self.by_rows {
            View::new(&self.values, self.columns, self.rows).t()
        } else {
            View::new(&self.values, self.rows, self.columns)
        };
        let by_position = times(matrix, &spread);
        if let (Some(ids), Some(labels)) = (ids, &self.row_labels) {
            return Ok(by_position.select_rows(&locate(ids, labels, "row")?));
        }
        require_length("rows in the cross-kernel, one for each new row", total, self.rows)?;
        Ok(by_position)
    }
}
