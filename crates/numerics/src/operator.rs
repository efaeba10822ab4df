use std::borrow::Borrow;

use nalgebra::{DMatrix, DVector};

use crate::dense::{blocks, gram, product, row_products, transposed, zeros};
use crate::{Error, Groups, require_finite, require_length};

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

    /// vᵀKv for each column v of `block`.
    fn quadratic_forms(&self, block: &DMatrix<f64>) -> Result<Vec<f64>, Error> {
        let image = checked_product(self, block)?;
        Ok(block.column_iter().zip(image.column_iter()).map(|(v, image)| v.dot(&image)).collect())
    }

    /// The relative error of a product, if it is coarser than `f64`. The Lanczos solver then refuses
    /// to train for so long that it would matter.
    fn rounding(&self) -> f64 {
        0.0
    }

    /// The diagonal of K, if known. Otherwise the score test estimates it.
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

    /// The kernel among some of the `rows`, if it is cheap to have. The score test then need not
    /// estimate what lies within groups.
    fn among(&self, _rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        None
    }

    /// For each column u of `weights`, the sum of (u_gᵀ K_gh u_h)² over all pairs of `groups` g and h,
    /// if it is cheap to have. Otherwise the score test estimates it.
    fn squared_sums(&self, _groups: &Groups, _weights: &DMatrix<f64>) -> Option<Vec<f64>> {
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

/// The linear kernel K = X Xᵀ of a feature matrix, owned or borrowed, never formed.
pub struct FeatureOperator<M>(pub M);

impl<M: Borrow<DMatrix<f64>>> Operator for FeatureOperator<M> {
    fn size(&self) -> usize {
        self.0.borrow().nrows()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        let features = self.0.borrow();
        Ok(product(features, &product(transposed(features), block)))
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        Some(row_products(self.0.borrow(), self.0.borrow()))
    }

    fn among(&self, rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        Some(Box::new(FeatureOperator(self.0.borrow().select_rows(rows))))
    }

    fn to_dense(&self) -> Result<DMatrix<f64>, Error> {
        Ok(gram(self.0.borrow()))
    }
}
