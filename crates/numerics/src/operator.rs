use nalgebra::{DMatrix, DVector};

use crate::dense::{blocks, gram, product, transposed, zeros};
use crate::{Error, require_finite, require_length};

/// A symmetric positive semi-definite kernel matrix K, known through its products.
///
/// Supply K itself: the solvers divide by n.
///
/// ```
/// use eigenflow_numerics::{Error, Operator};
/// use nalgebra::DMatrix;
///
/// struct Diagonal(Vec<f64>);
///
/// impl Operator for Diagonal {
///     fn size(&self) -> usize {
///         self.0.len()
///     }
///     fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
///         Ok(block.map_with_location(|row, _, value| self.0[row] * value))
///     }
/// }
///
/// assert_eq!(Diagonal(vec![3.0, 1.0]).to_dense()?[(0, 0)], 3.0);
/// # Ok::<(), Error>(())
/// ```
pub trait Operator {
    /// The number of rows, n.
    fn size(&self) -> usize;

    /// K times a block of n-vectors.
    ///
    /// # Errors
    /// Return [`Error::Cancelled`] to stop the solver, or [`Error::Operator`] with your own error.
    /// Either reaches the solver's caller unchanged.
    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error>;

    /// The diagonal of K, if known. The score test uses it to allow for heavy tails.
    fn diagonal(&self) -> Option<DVector<f64>> {
        None
    }

    /// tr K, if known. Otherwise it is estimated, and REML's time carries that error.
    fn trace(&self) -> Option<f64> {
        self.diagonal().map(|diagonal| diagonal.sum())
    }

    /// tr K², if known. Otherwise it is estimated.
    fn trace_of_square(&self) -> Option<f64> {
        None
    }

    /// The whole matrix, for the dense solver. By default it takes n products.
    fn to_dense(&self) -> Result<DMatrix<f64>, Error> {
        let size = self.size();
        let mut matrix = zeros(size, size);
        for columns in blocks(size, 64) {
            let units = DMatrix::from_fn(size, columns.len(), |row, column| {
                f64::from(row == columns.start + column)
            });
            matrix.columns_range_mut(columns).copy_from(&checked_product(self, &units)?);
        }
        Ok(matrix)
    }
}

fn checked_product<K: Operator + ?Sized>(
    kernel: &K,
    block: &DMatrix<f64>,
) -> Result<DMatrix<f64>, Error> {
    let image = kernel.apply(block)?;
    require_length("rows in the operator's product", block.nrows(), image.nrows())?;
    require_length("columns in the operator's product", block.ncols(), image.ncols())?;
    require_finite("the operator's product", image.as_slice())?;
    Ok(image)
}

impl dyn Operator + '_ {
    /// H = K/n times `block`, checked for its shape and for NaN.
    pub fn apply_scaled(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        Ok(checked_product(self, block)? / self.size() as f64)
    }
}

/// The linear kernel K = X Xᵀ of a feature matrix, never formed.
pub struct FeatureOperator<'a>(pub &'a DMatrix<f64>);

impl Operator for FeatureOperator<'_> {
    fn size(&self) -> usize {
        self.0.nrows()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        Ok(product(self.0, &product(transposed(self.0), block)))
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        let mut diagonal = DVector::zeros(self.size());
        self.0.column_iter().for_each(|column| diagonal.cmpy(1.0, &column, &column, 1.0));
        Some(diagonal)
    }

    fn to_dense(&self) -> Result<DMatrix<f64>, Error> {
        Ok(gram(self.0))
    }
}
