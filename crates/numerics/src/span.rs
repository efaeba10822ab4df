use nalgebra::{DMatrix, DVector};

use crate::dense::{View, ViewMut, product, times, transposed, zeros};
use crate::{Error, require_finite};

/// A column whose part outside the span is smaller than this share of it lies in the span. Twice
/// projected, such a column keeps a few ε; a timestamp that varies by seconds keeps 1e-9.
const COLLINEAR: f64 = 1e-12;

/// The span of a few columns W, such as an intercept and covariates, with an orthonormal basis U.
#[derive(Clone, Debug)]
pub struct Span {
    basis: DMatrix<f64>,
    /// C in U = W C.
    recipe: DMatrix<f64>,
}

impl Span {
    /// The span of no columns, in a space of `rows` dimensions.
    pub fn empty(rows: usize) -> Self {
        Self { basis: zeros(rows, 0), recipe: zeros(0, 0) }
    }

    /// The span of a column of ones.
    pub fn intercept(rows: usize) -> Self {
        Self::empty(rows).with(&DVector::repeat(rows, 1.0))
    }

    /// The span of `columns`. One that depends on earlier ones gets the coefficient 0.
    ///
    /// # Errors
    /// [`Error::NotFinite`].
    pub fn new(columns: &DMatrix<f64>) -> Result<Self, Error> {
        require_finite("an unpenalized column", columns.as_slice())?;
        Ok(columns
            .column_iter()
            .fold(Self::empty(columns.nrows()), |span, column| span.with(&column.into_owned())))
    }

    /// The span with one more column.
    pub fn with(mut self, column: &DVector<f64>) -> Self {
        let mut rest = column.clone();
        let inside = self.remove_from(rest.as_mut_slice());
        let length = View::from(&rest).norm();
        let (count, rank) = self.recipe.shape();
        self.recipe.resize_vertically_mut(count + 1, 0.0);
        if length > 0.0 {
            let mut recipe = -(&self.recipe * inside.column(0));
            recipe[count] = 1.0;
            self.recipe = self.recipe.insert_column(rank, 0.0);
            self.recipe.set_column(rank, &(recipe / length));
            self.basis = self.basis.insert_column(rank, 0.0);
            self.basis.set_column(rank, &(rest / length));
        }
        self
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
        let count = columns.len() / rows;
        let mut removed = zeros(self.rank(), count);
        if self.rank() == 0 {
            return removed;
        }
        // The second pass removes the round-off of the first, which matters far from zero.
        for _ in 0..2 {
            let inside = product(transposed(&self.basis), View::new(columns, rows, count));
            ViewMut::new(columns, rows, count).add_product(
                -1.0,
                View::from(&self.basis),
                View::from(&inside),
            );
            removed += inside;
        }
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
        times(transposed(&self.basis), vector)
    }

    /// Given H U, the matrix A for which P H P = H − U Aᵀ − A Uᵀ, with P the projector onto the
    /// complement.
    pub fn correction(&self, image: &DMatrix<f64>) -> DMatrix<f64> {
        image - product(&self.basis, &product(transposed(&self.basis), image)) * 0.5
    }
}
