//! Matrix products on views. faer stays behind these non-generic functions, so it compiles once.

use std::cell::Cell;
use std::ops::Range;

use faer::linalg::matmul::{matmul, triangular};
use faer::reborrow::ReborrowMut;
use faer::{Accum, MatMut, MatRef, Par};
use nalgebra::{DMatrix, DVector};
use triangular::BlockStructure::{Rectangular, TriangularLower};

/// A borrowed matrix that can be sliced and transposed without a copy.
#[derive(Clone, Copy)]
pub struct View<'a>(pub(crate) MatRef<'a, f64>);

/// A borrowed matrix that receives a product.
pub struct ViewMut<'a>(pub(crate) MatMut<'a, f64>);

impl<'a> View<'a> {
    /// Views `values` column by column.
    pub fn new(values: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_column_major_slice(values, rows, columns))
    }

    /// The transpose.
    pub fn t(self) -> Self {
        Self(self.0.transpose())
    }

    /// A range of rows.
    pub fn rows(self, range: Range<usize>) -> Self {
        Self(self.0.subrows(range.start, range.len()))
    }

    /// A range of columns.
    pub fn columns(self, range: Range<usize>) -> Self {
        Self(self.0.subcols(range.start, range.len()))
    }

    /// The numbers of rows and columns.
    pub fn shape(self) -> (usize, usize) {
        self.0.shape()
    }

    /// A copy that owns its entries.
    pub fn to_matrix(self) -> DMatrix<f64> {
        let mut copy = zeros(self.0.nrows(), self.0.ncols());
        ViewMut::from(&mut copy).assign(self);
        copy
    }

    /// The size of the largest entry.
    pub(crate) fn largest(self) -> f64 {
        self.0.norm_max()
    }

    /// The Frobenius norm, safe from overflow and underflow.
    pub fn norm(self) -> f64 {
        self.0.norm_l2()
    }
}

impl<'a> ViewMut<'a> {
    /// Views `values` column by column.
    pub fn new(values: &'a mut [f64], rows: usize, columns: usize) -> Self {
        Self(MatMut::from_column_major_slice_mut(values, rows, columns))
    }

    /// The transpose.
    pub fn t(self) -> Self {
        Self(self.0.transpose_mut())
    }

    /// A range of rows.
    pub fn rows(self, range: Range<usize>) -> Self {
        Self(self.0.subrows_mut(range.start, range.len()))
    }

    /// A range of columns.
    pub fn columns(self, range: Range<usize>) -> Self {
        Self(self.0.subcols_mut(range.start, range.len()))
    }

    /// Overwrites the entries with those of `source`.
    pub fn assign(mut self, source: View<'_>) {
        self.0.copy_from(source.0);
    }

    /// Overwrites the entries with `scale · left · right`.
    pub fn set_product(self, scale: f64, left: View<'_>, right: View<'_>) {
        matmul(self.0, Accum::Replace, left.0, right.0, scale, product_threads(left, right));
    }

    /// Adds `scale · left · right`.
    pub fn add_product(self, scale: f64, left: View<'_>, right: View<'_>) {
        matmul(self.0, Accum::Add, left.0, right.0, scale, product_threads(left, right));
    }

    /// Adds `scale · left · right` on and below the diagonal, at half the cost of the whole.
    pub fn add_lower_product(mut self, scale: f64, left: View<'_>, right: View<'_>) {
        let threads = product_threads(left, right);
        triangular::matmul(
            self.0.rb_mut(),
            TriangularLower,
            Accum::Add,
            left.0,
            Rectangular,
            right.0,
            Rectangular,
            scale,
            threads,
        );
    }
}

impl<'a> From<&'a DMatrix<f64>> for View<'a> {
    fn from(matrix: &'a DMatrix<f64>) -> Self {
        Self::new(matrix.as_slice(), matrix.nrows(), matrix.ncols())
    }
}

impl<'a> From<&'a DVector<f64>> for View<'a> {
    fn from(vector: &'a DVector<f64>) -> Self {
        Self::new(vector.as_slice(), vector.len(), 1)
    }
}

impl<'a> From<&'a mut DMatrix<f64>> for ViewMut<'a> {
    fn from(matrix: &'a mut DMatrix<f64>) -> Self {
        let (rows, columns) = matrix.shape();
        Self::new(matrix.as_mut_slice(), rows, columns)
    }
}

impl<'a> From<&'a mut DVector<f64>> for ViewMut<'a> {
    fn from(vector: &'a mut DVector<f64>) -> Self {
        let rows = vector.len();
        Self::new(vector.as_mut_slice(), rows, 1)
    }
}

/// Below this many multiplications, waking other threads costs more than they save.
const PARALLEL_WORK: f64 = 4e6;

thread_local! {
    static ON_ONE_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Runs one turn of a parallel loop, whose products and factorizations then stay on its thread.
/// That also keeps their rounding the same on any thread count.
pub fn on_one_thread<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            ON_ONE_THREAD.set(self.0);
        }
    }
    let _restore = Restore(ON_ONE_THREAD.replace(true));
    work()
}

/// The threads for three nested `loops` of these lengths, from the pool that the caller is in.
pub(crate) fn threads(loops: [usize; 3]) -> Par {
    if crate::memory::volume(&loops) < PARALLEL_WORK || ON_ONE_THREAD.get() {
        Par::Seq
    } else {
        Par::rayon(0)
    }
}

fn product_threads(left: View<'_>, right: View<'_>) -> Par {
    // A product with few columns is bound by memory, and takes about as long as one with eight.
    threads([left.0.nrows(), left.0.ncols(), right.0.ncols().max(8)])
}

/// A zero matrix whose pages the system supplies on first use, to whichever thread writes them.
pub fn zeros(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_vec(rows, columns, vec![0.0; rows * columns])
}

/// `left · right`.
pub fn product<'a, 'b>(left: impl Into<View<'a>>, right: impl Into<View<'b>>) -> DMatrix<f64> {
    let (left, right) = (left.into(), right.into());
    let mut result = zeros(left.shape().0, right.shape().1);
    ViewMut::from(&mut result).set_product(1.0, left, right);
    result
}

/// `matrix · vector`.
pub fn times<'a>(matrix: impl Into<View<'a>>, vector: &DVector<f64>) -> DVector<f64> {
    DVector::from_vec(product(matrix, vector).data.into())
}

/// The transpose of `matrix`, as a view.
pub fn transposed(matrix: &DMatrix<f64>) -> View<'_> {
    View::from(matrix).t()
}

/// `rows · rowsᵀ`, the inner products of the rows.
pub fn gram<'a>(rows: impl Into<View<'a>>) -> DMatrix<f64> {
    let rows = rows.into();
    let mut result = zeros(rows.shape().0, rows.shape().0);
    ViewMut::from(&mut result).add_lower_product(1.0, rows, rows.t());
    result.fill_upper_triangle_with_lower_triangle();
    result
}

/// Each row of `matrix` times its own factor.
pub fn scaled_rows(mut matrix: DMatrix<f64>, factors: &[f64]) -> DMatrix<f64> {
    for column in matrix.as_mut_slice().chunks_mut(factors.len().max(1)) {
        for (entry, factor) in column.iter_mut().zip(factors) {
            *entry *= factor;
        }
    }
    matrix
}

/// The inner product of each row of `left` with the same row of `right`.
pub fn row_products(left: &DMatrix<f64>, right: &DMatrix<f64>) -> DVector<f64> {
    let mut products = DVector::zeros(left.nrows());
    for (left, right) in left.column_iter().zip(right.column_iter()) {
        products.cmpy(1.0, &left, &right, 1.0);
    }
    products
}

/// Matrices of equal height, side by side.
pub fn side_by_side(parts: &[&DMatrix<f64>]) -> DMatrix<f64> {
    let values: Vec<&[f64]> = parts.iter().map(|part| part.as_slice()).collect();
    let columns = parts.iter().map(|part| part.ncols()).sum();
    DMatrix::from_vec(parts.first().map_or(0, |part| part.nrows()), columns, values.concat())
}

/// `0..length` in consecutive ranges of at most `size`.
pub fn blocks(length: usize, size: usize) -> Vec<Range<usize>> {
    (0..length).step_by(size).map(|start| start..length.min(start + size)).collect()
}

/// Runs `work` with the widest vector instructions that this processor has.
///
/// Only code inlined into `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[cfg(test)]
mod tests {
    use super::{Par, on_one_thread, threads};

    #[test]
    fn products_take_the_threads_of_the_callers_pool() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        assert_eq!(pool.install(|| threads([1000; 3])), Par::rayon(3));
        assert_eq!(pool.install(|| on_one_thread(|| threads([1000; 3]))), Par::Seq);
    }
}
