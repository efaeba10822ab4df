//! Reads a table of named columns, from text or from an array.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

use crate::column::{Builder, Cells, Entry};
use crate::names::numbered;
use crate::npy::Array;
use crate::source::Source;
use crate::text::{Headerless, Text};
use crate::{Dialect, Error, limits};

/// The columns that one task fills together: few enough that their ends stay in the cache.
const COLUMNS_PER_TASK: usize = 16;

/// Named columns of equal length.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    /// The columns, in the file's order.
    pub columns: Vec<Column>,
    /// The number of rows, at least 1.
    pub rows: usize,
    /// For each row of bare delimiters that was skipped above some data, the number of rows before it.
    pub empty_rows: Vec<usize>,
    is_array: bool,
}

/// One column of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    /// Unique in its table, and empty for the unnamed index that pandas and R write.
    pub name: String,
    /// The contents.
    pub cells: Cells,
}

impl Table {
    /// Whether it came from a .npy file, so that the names `x1`, `x2`, … are made up.
    pub fn is_array(&self) -> bool {
        self.is_array
    }

    /// The columns' names, for [`find`](crate::find) and [`select`](crate::select).
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }
}

/// Reads delimited text or a .npy array, either of them perhaps with gzip. The path `-` is
/// standard input.
///
/// `as_text` gets the names and says which columns to keep as [`Cells::Labels`] even if they hold
/// numbers, such as the id `007`. Columns past the end of its answer are not kept as text.
///
/// # Errors
///
/// The file cannot be read, has no rows, is too large, or has a layout that is broken or ambiguous.
/// A fault within one column only makes that column [`Cells::Unusable`].
pub fn read_table(
    path: &Path,
    dialect: &Dialect,
    as_text: &dyn Fn(&[String]) -> Vec<bool>,
) -> Result<Table, Error> {
    let source = Source::open(path)?;
    let is_array = source.is_array;
    let mut empty_rows = Vec::new();
    let (names, cells, rows) = if is_array {
        from_array(Array::open(source)?, as_text, &Codes(dialect.missing.clone()))?
    } else {
        let text = Text::open(source, dialect, Headerless::Refuse)?;
        from_text(text, as_text, Codes(dialect.missing.clone()), &mut empty_rows)?
    };
    let columns = names.into_iter().zip(cells).map(|(name, cells)| Column { name, cells });
    Ok(Table { columns: columns.collect(), rows, empty_rows, is_array })
}

type Parts = (Vec<String>, Vec<Cells>, usize);

/// Codes for a missing cell, beyond the usual ones.
struct Codes(Vec<String>);

impl Codes {
    /// The cell, or an empty one in place of a code.
    fn blank_cell<'a>(&self, cell: &'a [u8]) -> &'a [u8] {
        let is_code = |code: &String| code.trim().as_bytes() == cell.trim_ascii();
        if self.0.iter().any(is_code) { b"" } else { cell }
    }

    /// Puts NaN in place of the codes that are numbers.
    fn blank_numbers(&self, values: &mut [f64]) {
        for code in self.0.iter().flat_map(|code| code.trim().parse::<f64>()) {
            for value in values.iter_mut().filter(|value| **value == code) {
                *value = f64::NAN;
            }
        }
    }
}

/// Whether the names start as those of PLINK's files do, in which −9 is missing.
fn is_from_plink(names: &[String]) -> bool {
    names[0] == "IID" || names.starts_with(&["FID".into(), "IID".into()])
}

fn from_text(
    text: Text,
    as_text: &dyn Fn(&[String]) -> Vec<bool>,
    mut codes: Codes,
    empty_rows: &mut Vec<usize>,
) -> Result<Parts, Error> {
    let Text { file, names, line, notation, expected_rows, rows, .. } = text;
    let names = names.unwrap_or_else(|| numbered(rows.width));
    let flags = as_text(&names).into_iter().chain(std::iter::repeat(false));
    let mut builders = flags.take(names.len()).map(Builder::new).collect_vec();
    check_distinct(&file, line, &names)?;
    if is_from_plink(&names) {
        codes.0.push("-9".into());
    }
    let rows = rows.for_each_batch(|before, batch| {
        empty_rows.extend(
            (before..)
                .zip(batch)
                .flat_map(|(row, record)| std::iter::repeat_n(row, record.empty_before)),
        );
        let room = if before == 0 { expected_rows.max(batch.len()) } else { batch.len() };
        let tasks = builders.par_chunks_mut(COLUMNS_PER_TASK).enumerate();
        tasks.try_for_each(|(task, builders)| {
            for (at, builder) in (task * COLUMNS_PER_TASK..).zip(&mut *builders) {
                if before == 0 {
                    let cells = batch.iter().map(|record| codes.blank_cell(&record.cells[at]));
                    builder.look_ahead(cells, notation);
                }
                builder.reserve(&file, room)?;
            }
            for (row, record) in (before + 1..).zip(batch) {
                for (at, builder) in (task * COLUMNS_PER_TASK..).zip(&mut *builders) {
                    let (cell, line) = (&record.cells[at], record.line);
                    if !builder.push_plain(cell, line, notation) {
                        let cell = codes.blank_cell(cell);
                        builder.push(
                            Entry { cell, file: &file, column: &names[at], row, line },
                            notation,
                        );
                    }
                }
            }
            Ok(())
        })
    })?;
    let finish = |(builder, name): (Builder, &String)| {
        let mut cells = builder.finish(&file, name);
        if let Cells::Numbers(values) = &mut cells {
            codes.blank_numbers(values);
        }
        cells
    };
    let cells = builders.into_iter().zip(&names).map(finish).collect();
    Ok((names, cells, rows))
}

fn check_distinct(file: &str, line: usize, names: &[String]) -> Result<(), Error> {
    let mut seen = HashMap::new();
    for (second, name) in (1..).zip(names) {
        if let Some(first) = seen.insert(name, second) {
            return Err(Error::RepeatedName {
                file: file.into(),
                line,
                name: name.clone(),
                first,
                second,
            });
        }
    }
    Ok(())
}

fn from_array(
    array: Array,
    as_text: &dyn Fn(&[String]) -> Vec<bool>,
    codes: &Codes,
) -> Result<Parts, Error> {
    let (file, rows, width, by_rows) =
        (array.file.clone(), array.rows, array.columns, array.by_rows);
    let room = if array.is_complete { rows } else { 0 };
    let mut columns: Vec<Vec<f64>> = Vec::new();
    array.for_each_block(|block| {
        if !by_rows {
            columns.extend(block.chunks(rows).map(<[f64]>::to_vec));
            return Ok(());
        }
        columns.resize_with(width, Vec::new);
        columns.iter_mut().enumerate().try_for_each(|(at, column)| {
            let more = (block.len() / width).max(room.saturating_sub(column.len()));
            limits::reserve(&file, column, more)?;
            column.extend(block[at..].iter().step_by(width));
            Ok(())
        })
    })?;
    let names = numbered(width);
    let flags = as_text(&names);
    let cells = columns.into_iter().enumerate().map(|(at, mut values)| {
        codes.blank_numbers(&mut values);
        if let Some(row) = values.iter().position(|value| value.is_infinite()) {
            Cells::Unusable(Array::not_finite(&file, row, at, values[row]))
        } else if flags.get(at) == Some(&true) {
            Builder::labels_of(&values)
        } else {
            Cells::Numbers(values)
        }
    });
    Ok((names, cells.collect(), rows))
}
