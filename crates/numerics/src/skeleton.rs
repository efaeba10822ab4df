//! A few columns of a matrix that give all the others.

use nalgebra::DMatrix;

/// The rows and the columns of a square part of `matrix`, such that combinations of those columns
/// give every entry to about `tolerance`, with weights that can be found from those rows alone.
///
/// This is Gaussian elimination with complete pivoting, which ends once nothing larger is left.
pub fn skeleton(mut matrix: DMatrix<f64>, tolerance: f64) -> (Vec<usize>, Vec<usize>) {
    let (mut rows, mut columns) = (Vec::new(), Vec::new());
    loop {
        let (row, column) = matrix.iamax_full();
        let pivot = matrix[(row, column)];
        if pivot.abs() <= tolerance || rows.len() == matrix.nrows().min(matrix.ncols()) {
            return (rows, columns);
        }
        let (along, across) = (matrix.column(column).into_owned(), matrix.row(row).transpose());
        matrix.ger(-pivot.recip(), &along, &across, 1.0);
        rows.push(row);
        columns.push(column);
    }
}
