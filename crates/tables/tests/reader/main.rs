//! The reader, through its public interface.

mod arrays;
mod kernels;
mod names;
mod properties;
mod tables;

use std::io::Write;

use eigenflow_tables::{Cells, Dialect, Error, Matrix, Table, read_matrix, read_table};
use tempfile::NamedTempFile;

fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn table_with(bytes: impl AsRef<[u8]>, dialect: &Dialect) -> Result<Table, Error> {
    read_table(saved(bytes).path(), dialect, &|_| Vec::new())
}

fn table(bytes: impl AsRef<[u8]>) -> Result<Table, Error> {
    table_with(bytes, &Dialect::default())
}

fn matrix(bytes: impl AsRef<[u8]>) -> Result<Matrix, Error> {
    read_matrix(saved(bytes).path(), &Dialect::default())
}

/// The entries one row after another, whatever order the file had.
fn rows_of(matrix: &Matrix) -> Vec<f64> {
    let Matrix { rows, columns, values, by_rows, .. } = matrix;
    let position = |at: usize| if *by_rows { at } else { at % columns * rows + at / columns };
    (0..values.len()).map(|at| values[position(at)]).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// The table on one line, in which NaN equals NaN. Or else the first fault's message.
fn shown(table: Result<Table, Error>) -> String {
    let columns = table.and_then(|table| {
        let columns = table.columns.into_iter().map(|column| match column.cells {
            Cells::Numbers(values) => Ok(format!("{}={values:?}", column.name)),
            Cells::Labels { levels, codes } => {
                assert!(levels.is_sorted());
                let labels =
                    codes.iter().map(|code| code.map_or("?", |code| &levels[code as usize]));
                Ok(format!("{}={}", column.name, labels.collect::<Vec<_>>().join("/")))
            }
            Cells::Unusable(error) => Err(error),
        });
        columns.collect::<Result<Vec<_>, _>>()
    });
    columns.map_or_else(|error| error.to_string(), |columns| columns.join(" "))
}

#[track_caller]
fn assert_says(table: Result<Table, Error>, expected: &str) {
    let message = shown(table);
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
