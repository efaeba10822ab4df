//! The largest files that are read.

use crate::Error;

/// The most rows in a file.
pub const MAX_ROWS: u64 = 100_000_000;
/// The most columns in a file.
pub const MAX_COLUMNS: u64 = 5_000_000;
/// The most cells in a file: 32 GB of numbers, or a kernel of 63,000 rows.
pub const MAX_CELLS: u64 = 4_000_000_000;

pub(crate) fn check(file: &str, rows: u64, columns: u64) -> Result<(), Error> {
    let sizes = [
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows.saturating_mul(columns), MAX_CELLS),
    ];
    match sizes.into_iter().find(|(_, size, limit)| size > limit) {
        Some((what, _, limit)) => Err(Error::TooLarge { file: file.into(), what, limit }),
        None => Ok(()),
    }
}

/// Makes room for `more` values. Growing by a quarter, where a `Vec` would double, keeps memory
/// close to the numbers themselves.
pub(crate) fn reserve(file: &str, values: &mut Vec<f64>, more: usize) -> Result<(), Error> {
    if values.capacity() - values.len() >= more {
        return Ok(());
    }
    let growth = more.max(values.len() / 4);
    values.try_reserve_exact(growth).map_err(|_| Error::Memory { file: file.into() })
}
