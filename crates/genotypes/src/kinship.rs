//! The kinship matrices that PLINK and GCTA write.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use eigenflow_numerics::require_memory;
use eigenflow_tables::{Dialect, Matrix, ids_file, read_ids, read_lines, read_matrix};

use crate::Error;

fn is_binary(path: &Path) -> bool {
    path.to_string_lossy().ends_with(".grm.bin")
}

/// Whether the file's name is that of a .grm.bin or a .rel file.
pub fn is_kinship(path: &Path) -> bool {
    is_binary(path) || path.to_string_lossy().trim_end_matches(".gz").ends_with(".rel")
}

/// Reads a .grm.bin file, or a .rel file that is a lower triangle, a square, or a square with
/// zeros above its diagonal. The result is the whole matrix. [`read_ids`] reads the ids beside it.
///
/// # Errors
/// A file that is truncated or disagrees with its ids, an entry that is not finite, a .grm.bin
/// without its .grm.id, or too little memory.
pub fn read_kinship(path: &Path, dialect: &Dialect) -> Result<Matrix, Error> {
    let ids = match ids_file(path) {
        Some(file) => Some((read_ids(&file, dialect)?[0].len(), file)),
        None => None,
    };
    let triangle = match &ids {
        Some((size, file)) if is_binary(path) => read_binary(path, *size, file)?,
        None if is_binary(path) => {
            File::open(path).map_err(|cause| Error::unreadable(path, cause))?;
            let problem =
                format!("needs its ids beside it, in {}", path.with_extension("id").display());
            return Err(Error::of_file(path, problem));
        }
        _ => match read_triangle(path, dialect)? {
            Some(triangle) => triangle,
            None => return read_square(path, dialect),
        },
    };
    let size = (2 * triangle.len()).isqrt();
    if let Some((count, file)) = ids.filter(|(count, _)| *count != size) {
        return Err(Error::of_file(
            path,
            format!("has {size} rows, and {} has {count} ids", file.display()),
        ));
    }
    require_memory("the kinship", &[size, size])?;
    let mut values = triangle;
    values.resize(size * size, 0.0);
    for row in (0..size).rev() {
        let start = row * (row + 1) / 2;
        values.copy_within(start..=start + row, row * size);
    }
    mirror(&mut values, size);
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let (value, row, column) = (values[at], at % size + 1, at / size + 1);
        return Err(Error::of_file(path, format!("has {value} in row {row}, column {column}")));
    }
    Ok(Matrix {
        rows: size,
        columns: size,
        values,
        by_rows: true,
        row_labels: None,
        column_labels: None,
    })
}

/// Copies the lower triangle to the upper, by tiles that stay in the cache.
fn mirror(values: &mut [f64], size: usize) {
    const TILE: usize = 32;
    for first in (0..size).step_by(TILE) {
        for row in first..size {
            for column in first..row.min(first + TILE) {
                values[column * size + row] = values[row * size + column];
            }
        }
    }
}

fn read_binary(path: &Path, size: usize, ids: &Path) -> Result<Vec<f64>, Error> {
    let unreadable = |cause| Error::unreadable(path, cause);
    let file = File::open(path).map_err(unreadable)?;
    let (found, entries) = (file.metadata().map_err(unreadable)?.len(), size * (size + 1) / 2);
    if found != 4 * entries as u64 {
        let problem = format!(
            "has {found} bytes, but the {size} people of {} take {}; one of the two is truncated, or belongs to another set",
            ids.display(),
            4 * entries
        );
        return Err(Error::of_file(path, problem));
    }
    require_memory("the kinship", &[size, size])?;
    let (mut file, mut values) = (BufReader::new(file), Vec::with_capacity(size * size));
    let mut bytes = [0; 4];
    for _ in 0..entries {
        file.read_exact(&mut bytes).map_err(unreadable)?;
        values.push(f32::from_le_bytes(bytes).into());
    }
    Ok(values)
}

/// The entries of a lower triangle, or `None` if the first line is not one number.
fn read_triangle(path: &Path, dialect: &Dialect) -> Result<Option<Vec<f64>>, Error> {
    let mut values = Vec::new();
    for (line, expected) in read_lines(path, dialect)?.zip(1..) {
        let (number, line) = line?;
        if expected == 1 && line.trim().parse::<f64>().is_err() {
            return Ok(None);
        }
        let before = values.len();
        for cell in line.split_ascii_whitespace() {
            let fault =
                |_| Error::of_file(path, format!("has {cell:?} for a number on line {number}"));
            values.push(cell.parse().map_err(fault)?);
        }
        let found = values.len() - before;
        if found != expected {
            let problem =
                format!("has {found} number(s) on line {number}, where a triangle has {expected}");
            return Err(Error::of_file(path, problem));
        }
    }
    Ok((!values.is_empty()).then_some(values))
}

fn read_square(path: &Path, dialect: &Dialect) -> Result<Matrix, Error> {
    let mut matrix = read_matrix(path, dialect)?;
    let size = matrix.rows;
    let is_empty_above = |(row, at): (&[f64], usize)| row[at..].iter().all(|&value| value == 0.0);
    if matrix.columns == size
        && matrix.by_rows
        && matrix.values.chunks(size).zip(1..).all(is_empty_above)
    {
        mirror(&mut matrix.values, size);
    }
    Ok(matrix)
}
