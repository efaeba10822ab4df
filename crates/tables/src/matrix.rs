//! Reads a kernel or a cross-kernel into one block of memory.

use std::path::Path;

use rayon::prelude::*;

use crate::cell::{Cell, is_numeric};
use crate::column::Entry;
use crate::names::numbered;
use crate::npy::Array;
use crate::source::Source;
use crate::text::{Headerless, Text};
use crate::{Dialect, Error, limits};

/// Names that mark a first column of numbers as row labels.
const INDEX_NAMES: [&str; 10] =
    ["", "id", "iid", "eid", "index", "sample", "sample_id", "rownames", "unnamed: 0", "...1"];

/// Finite numbers, perhaps with labels.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// The number of rows, at least 1.
    pub rows: usize,
    /// The number of columns of numbers, at least 1.
    pub columns: usize,
    /// The entries, in the order of the file.
    pub values: Vec<f64>,
    /// Whether they lie one row after another, and not one column after another.
    pub by_rows: bool,
    /// The file's first column, if that holds labels.
    pub row_labels: Option<Vec<String>>,
    /// The file's header, without the cell above the row labels.
    pub column_labels: Option<Vec<String>>,
}

/// Reads a .npy array, or text with or without a header and row labels, as `numpy.savetxt`, pandas
/// and R write it. The path `-` is standard input.
///
/// # Errors
///
/// Those of [`read_table`](crate::read_table), and any cell that is not a finite number.
pub fn read_matrix(path: &Path, dialect: &Dialect) -> Result<Matrix, Error> {
    let source = Source::open(path)?;
    if source.is_array {
        from_array(Array::open(source)?)
    } else {
        from_text(Text::open(source, dialect, Headerless::Accept)?)
    }
}

fn from_array(array: Array) -> Result<Matrix, Error> {
    let (file, rows, columns, by_rows) =
        (array.file.clone(), array.rows, array.columns, array.by_rows);
    let mut values = Vec::new();
    if array.is_complete {
        limits::reserve(&file, &mut values, rows * columns)?;
    }
    array.for_each_block(|block| {
        limits::reserve(&file, &mut values, block.len())?;
        values.extend_from_slice(block);
        Ok(())
    })?;
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let (row, column) =
            if by_rows { (at / columns, at % columns) } else { (at % rows, at / rows) };
        return Err(Array::not_finite(&file, row, column, values[at]));
    }
    Ok(Matrix { rows, columns, values, by_rows, row_labels: None, column_labels: None })
}

fn from_text(text: Text) -> Result<Matrix, Error> {
    let Text {
        file,
        names,
        names_in_doubt,
        line,
        notation,
        starts_with_label,
        expected_rows,
        rows,
        ..
    } = text;
    let labelled =
        rows.width > 1 && (starts_with_label || names.as_deref().is_some_and(names_an_index));
    let first = usize::from(labelled);
    let columns = rows.width - first;
    let column_labels = names.as_ref().map(|names| names[first..].to_vec());
    let names = names.unwrap_or_else(|| numbered(rows.width));
    let (mut values, mut labels) = (Vec::new(), Vec::new());
    // The estimate may be too high for memory where the matrix is not.
    values.try_reserve_exact(expected_rows * columns).ok();
    let rows = rows.for_each_batch(|before, batch| {
        let entry = |row: usize, at: usize| {
            let (cell, line) = (&batch[row].cells[at], batch[row].line);
            Entry { cell, file: &file, column: &names[at], row: before + row + 1, line }
        };
        for row in (0..batch.len()).filter(|_| labelled) {
            labels.push(entry(row, 0).text()?.into_owned());
        }
        limits::reserve(&file, &mut values, batch.len() * columns)?;
        values.resize((before + batch.len()) * columns, 0.0);
        let new_rows = values[before * columns..].par_chunks_mut(columns).enumerate();
        let fault = new_rows.find_map_first(|(row, values)| {
            for (at, value) in (first..).zip(values) {
                match notation.read(&batch[row].cells[at]) {
                    Cell::Number(number) => *value = number,
                    kind => return Some(entry(row, at).fault(kind, notation)),
                }
            }
            None
        });
        fault.map_or(Ok(()), Err)
    })?;
    // With its first line the file is square, as a kernel with no header is.
    if names_in_doubt && !labelled && rows + 1 == columns {
        return Err(Error::NoHeader { file, line });
    }
    values.shrink_to_fit();
    Ok(Matrix {
        rows,
        columns,
        values,
        by_rows: true,
        row_labels: labelled.then_some(labels),
        column_labels,
    })
}

/// Whether the first name is a corner cell: a usual one, or any word before numeric ids.
fn names_an_index(names: &[String]) -> bool {
    let numeric = |name: &String| is_numeric(name.as_bytes());
    INDEX_NAMES.contains(&names[0].to_lowercase().as_str())
        || (!numeric(&names[0]) && names[1..].iter().all(numeric))
}
