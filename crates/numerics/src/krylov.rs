use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use crate::dense::{View, ViewMut, product};
use crate::factor::{Eigen, symmetric_eigen};
use crate::{Error, null_cutoff, round_off};

/// A block Lanczos run with full reorthogonalization.
///
/// The caller makes the products, so that many runs can share each pass over a matrix: multiply
/// [`pending`](Self::pending) by the operator H, and hand the result to [`absorb`](Self::absorb).
pub struct Krylov {
    rows: usize,
    /// The orthonormal vectors Q, one after another. The last block awaits its product.
    basis: Vec<f64>,
    /// For each multiplied vector q, the coordinates of Hq in the basis: a column of QᵀHQ.
    columns: Vec<Vec<f64>>,
    /// Where the block multiplied last begins.
    previous: usize,
    /// The size of the operator before projection, which sets the level of its round-off.
    scale: f64,
}

/// The eigenpairs of an operator within a Krylov space.
pub struct Ritz {
    /// The Ritz values, from the largest down. Those at round-off level are exactly 0.
    pub values: Vec<f64>,
    /// The Ritz vectors, as columns of coordinates in the Krylov basis.
    pub vectors: DMatrix<f64>,
    /// For each Ritz pair, the residual Hv − θv as a column of coordinates in the later vectors.
    pub residuals: DMatrix<f64>,
}

impl Krylov {
    /// Starts from the columns of `start`. `scale` is a lower bound on the operator's norm, or 0.
    pub fn new(start: &DMatrix<f64>, scale: f64) -> Self {
        let mut run = Self {
            rows: start.nrows(),
            basis: Vec::new(),
            columns: Vec::new(),
            previous: 0,
            scale,
        };
        for column in start.column_iter() {
            let floor = round_off(run.rows) * column.norm();
            run.append(column.into_owned(), 0, floor, &mut Vec::new(), &|_| ());
        }
        run
    }

    fn len(&self) -> usize {
        self.basis.len() / self.rows
    }

    fn vectors(&self, range: Range<usize>) -> View<'_> {
        View::new(&self.basis, self.rows, self.len()).columns(range)
    }

    /// The number of vectors multiplied so far.
    pub fn dimension(&self) -> usize {
        self.columns.len()
    }

    /// Those vectors.
    pub fn basis(&self) -> View<'_> {
        self.vectors(0..self.dimension())
    }

    /// The vectors to multiply next.
    pub fn pending(&self) -> View<'_> {
        self.vectors(self.dimension()..self.len())
    }

    /// Whether the space is invariant, so that everything computed from it is exact.
    pub fn is_exhausted(&self) -> bool {
        self.dimension() == self.len()
    }

    /// Takes H times the pending vectors. `confine` projects vectors, stored one after another, onto
    /// the subspace in which the run must stay.
    pub fn absorb(&mut self, mut image: DMatrix<f64>, confine: &dyn Fn(&mut [f64])) {
        self.scale = image.column_iter().map(|column| column.norm()).fold(self.scale, f64::max);
        confine(image.as_mut_slice());
        let known = self.len();
        let mut columns = vec![vec![0.0; known]; image.ncols()];
        // The recurrence removes nearly everything, so one sweep over the whole basis is enough.
        self.sweep(image.as_mut_slice(), self.previous..known, &mut columns);
        self.sweep(image.as_mut_slice(), 0..known, &mut columns);
        self.previous = self.dimension();
        for (vector, mut column) in image.column_iter().zip(columns) {
            self.append(
                vector.into_owned(),
                known,
                round_off(0) * self.scale,
                &mut column,
                confine,
            );
            self.columns.push(column);
        }
    }

    /// Removes from `vectors` their parts along a range of the basis, and adds those to `columns`.
    fn sweep(&self, vectors: &mut [f64], range: Range<usize>, columns: &mut [Vec<f64>]) {
        let (basis, count) = (self.vectors(range.clone()), columns.len());
        let parts = product(basis.t(), View::new(vectors, self.rows, count));
        ViewMut::new(vectors, self.rows, count).add_product(-1.0, basis, View::from(&parts));
        for (index, column) in columns.iter_mut().enumerate() {
            column[range.clone()]
                .iter_mut()
                .zip(parts.column(index).iter())
                .for_each(|(sum, part)| *sum += part);
        }
    }

    /// Extends the basis by `vector`, which is orthogonal to the first `known` vectors already,
    /// unless no more than `floor` is left of it.
    fn append(
        &mut self,
        mut vector: DVector<f64>,
        known: usize,
        floor: f64,
        column: &mut Vec<f64>,
        confine: &dyn Fn(&mut [f64]),
    ) {
        column.resize(self.len(), 0.0);
        let (mut from, mut length) = (known, vector.norm());
        while length > floor {
            self.sweep(vector.as_mut_slice(), from..self.len(), std::slice::from_mut(column));
            // Round-off outside the subspace would otherwise grow at every step.
            confine(vector.as_mut_slice());
            let before = std::mem::replace(&mut length, vector.norm());
            // Heavy cancellation spoils orthogonality to the whole basis.
            if length > 0.5 * before {
                // Doubling would leave up to half of a large basis unused.
                if self.basis.len() == self.basis.capacity() {
                    self.basis.reserve_exact((self.len() / 8 + 1) * self.rows);
                }
                self.basis.extend(vector.iter().map(|value| value / length));
                column.push(length);
                return;
            }
            from = 0;
        }
    }

    /// The Ritz pairs of the space so far.
    ///
    /// # Errors
    /// [`Error::Indefinite`] or [`Error::NotSymmetric`] if the products show the operator to be so.
    pub fn ritz(&self) -> Result<Ritz, Error> {
        self.leading_ritz(self.dimension())
    }

    /// The Ritz pairs as they were when the space had `size` dimensions.
    pub(crate) fn leading_ritz(&self, size: usize) -> Result<Ritz, Error> {
        let entry =
            |row: usize, column: usize| self.columns[column].get(row).copied().unwrap_or(0.0);
        let projected = DMatrix::from_fn(size, size, entry);
        let asymmetry = (&projected - projected.transpose()).amax();
        if asymmetry > crate::check::ROUNDED_KERNEL * self.scale {
            return Err(Error::NotSymmetric { difference: asymmetry * self.rows as f64 });
        }
        let Eigen { mut values, vectors } = symmetric_eigen(projected)?;
        if let (Some(&largest), Some(&lowest)) = (values.first(), values.last()) {
            let cutoff = null_cutoff(self.rows, largest.max(self.scale), lowest)?;
            values.iter_mut().filter(|value| **value <= cutoff).for_each(|value| *value = 0.0);
        }
        let reach = self.columns[..size].last().map_or(0, Vec::len);
        let outside = DMatrix::from_fn(reach.saturating_sub(size), size, |row, column| {
            entry(size + row, column)
        });
        Ok(Ritz { values, residuals: product(&outside, &vectors), vectors })
    }
}
