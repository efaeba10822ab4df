use std::ops::AddAssign;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use crate::dense::{View, ViewMut, blocks, product, times, transposed, zeros};
use crate::{Error, require_finite, require_memory};

/// A column whose part outside the span is smaller than this share of it lies in the span. Twice
/// projected, such a column keeps a few ε; a timestamp that varies by seconds keeps 1e-9.
const COLLINEAR: f64 = 1e-12;
/// Columns that are projected together.
const BLOCK: usize = 16;

/// The span of a few columns W, such as an intercept and covariates, with an orthonormal basis U.
#[derive(Clone, Debug)]
pub struct Span {
    basis: Arc<DMatrix<f64>>,
    /// C in U = W C.
    recipe: DMatrix<f64>,
}

impl Span {
    /// The span of no columns, in a space of `rows` dimensions.
    pub fn empty(rows: usize) -> Self {
        Self { basis: zeros(rows, 0).into(), recipe: zeros(0, 0) }
    }

    /// The span of a column of ones.
    pub fn intercept(rows: usize) -> Self {
        Self::empty(rows).with(&DVector::repeat(rows, 1.0))
    }

    /// The span of `columns`. One that depends on earlier ones gets the coefficient 0.
    ///
    /// # Errors
    /// [`Error::NotFinite`] or [`Error::OutOfMemory`].
    pub fn new(columns: &DMatrix<f64>) -> Result<Self, Error> {
        require_finite("an unpenalized column", columns.as_slice())?;
        let (rows, count) = columns.shape();
        require_memory("the unpenalized columns", &[rows + count, rows.min(count)])?;
        Ok(Self::empty(rows).with_each(columns.into()))
    }

    /// The span with one more column.
    pub fn with(self, column: &DVector<f64>) -> Self {
        self.with_each(column.into())
    }

    /// Gram–Schmidt by blocks, so that a covariate of many levels costs matrix products.
    fn with_each(self, columns: View<'_>) -> Self {
        let ((known, mut rank), (rows, count)) = (self.recipe.shape(), columns.shape());
        let room = rows.min(rank + count);
        let mut basis = Arc::unwrap_or_clone(self.basis).resize_horizontally(room, 0.0);
        let mut recipe = self.recipe.resize(known + count, room, 0.0);
        for block in blocks(count, BLOCK) {
            let (first, mut rests) = (rank, columns.columns(block.clone()).to_matrix());
            let earlier = project_off(View::from(&basis).columns(0..first), rests.as_mut_slice());
            for (at, column) in block.enumerate() {
                let mut rest = rests.column(at).into_owned();
                let mut inside = earlier.column(at).resize_vertically(rank, 0.0);
                // Heavy cancellation within the block spoils orthogonality to the whole basis.
                for from in [first, 0] {
                    let before = View::from(&rest).norm();
                    let parts =
                        project_off(View::from(&basis).columns(from..rank), rest.as_mut_slice());
                    inside.rows_range_mut(from..).add_assign(parts.column(0));
                    if View::from(&rest).norm() >= 0.5 * before {
                        break;
                    }
                }
                let length = View::from(&rest).norm();
                if length > COLLINEAR * View::from(&inside).norm() && rank < room {
                    let mut own = -times(View::from(&recipe).columns(0..rank), &inside);
                    own[known + column] = 1.0;
                    recipe.set_column(rank, &(own / length));
                    basis.set_column(rank, &(rest / length));
                    rank += 1;
                }
            }
        }
        Self {
            basis: basis.resize_horizontally(rank, 0.0).into(),
            recipe: recipe.resize_horizontally(rank, 0.0),
        }
    }

    /// The span of the same columns on only these `rows`.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self::empty(rows.len()).with_each((&self.basis.select_rows(rows)).into())
    }

    /// The orthonormal basis U.
    pub fn basis(&self) -> &DMatrix<f64> {
        &self.basis
    }

    /// The number of rows, n.
    pub fn rows(&self) -> usize {
        self.basis.nrows()
    }

    /// The dimension of the span, q.
    pub fn rank(&self) -> usize {
        self.basis.ncols()
    }

    /// The dimension of its complement, m = n − q.
    pub fn directions(&self) -> usize {
        self.rows() - self.rank()
    }

    /// The coefficients on the original columns of the point with these `coordinates` in U.
    pub fn coefficients(&self, coordinates: &DVector<f64>) -> DVector<f64> {
        &self.recipe * coordinates
    }

    /// Projects columns, stored one after another, onto the complement, and returns the
    /// coordinates in U of what it removed. A column inside the span becomes exactly zero.
    pub fn remove_from(&self, columns: &mut [f64]) -> DMatrix<f64> {
        let rows = self.rows().max(1);
        if self.rank() == 0 {
            return zeros(0, columns.len() / rows);
        }
        let removed = project_off(self.basis().into(), columns);
        for (index, column) in columns.chunks_mut(rows).enumerate() {
            if View::new(column, rows, 1).norm()
                <= COLLINEAR * View::from(&removed).columns(index..index + 1).norm()
            {
                column.fill(0.0);
            }
        }
        removed
    }

    /// The part of `vector` in the complement.
    pub fn residual(&self, vector: &DVector<f64>) -> DVector<f64> {
        let mut residual = vector.clone();
        self.remove_from(residual.as_mut_slice());
        residual
    }

    /// The coordinates in U of the part of `vector` in the span.
    pub fn coordinates(&self, vector: &DVector<f64>) -> DVector<f64> {
        times(transposed(self.basis()), vector)
    }

    /// Given H U, the matrix A for which P H P = H − U Aᵀ − A Uᵀ, with P the projector onto the
    /// complement.
    pub fn correction(&self, image: &DMatrix<f64>) -> DMatrix<f64> {
        image - product(self.basis(), &product(transposed(self.basis()), image)) * 0.5
    }
}

/// Removes from `columns` their parts along an orthonormal `basis`, and returns those coordinates.
fn project_off(basis: View<'_>, columns: &mut [f64]) -> DMatrix<f64> {
    let (rows, rank) = basis.shape();
    let count = columns.len() / rows.max(1);
    let mut removed = zeros(rank, count);
    // The second pass removes the round-off of the first, which matters far from zero.
    for _ in 0..2 {
        let inside = product(basis.t(), View::new(columns, rows, count));
        ViewMut::new(columns, rows, count).add_product(-1.0, basis, View::from(&inside));
        removed += inside;
    }
    removed
}
