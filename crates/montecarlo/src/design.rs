//! What both estimators share: drawing features, and turning a Gram matrix into a fit.

use std::ops::Range;

use eigenflow_filters::{Family, Filter};
use eigenflow_numerics::dense::{View, ViewMut, zeros};
use eigenflow_numerics::factor::{Cholesky, Eigen, symmetric_eigen};
use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::{Case, Error};

/// Columns drawn at once: few enough to be in cache still when their Gram matrix is added up.
pub const BLOCK: usize = 256;

/// The population that rows are drawn from.
pub struct Population {
    pub eigenvalues: Vec<f64>,
    /// β, with all signs positive.
    pub coefficients: Vec<f64>,
    pub noise_variance: f64,
    /// The sum of the eigenvalues of the modes that are not drawn. So many weak modes add that much
    /// to the diagonal of X Xᵀ, and next to nothing off it.
    pub undrawn_trace: f64,
}

impl Population {
    pub fn modes(&self) -> usize {
        self.eigenvalues.len()
    }

    /// Fills `columns` with the features of a range of `modes`, one column after another.
    pub fn draw(&self, modes: Range<usize>, columns: &mut [f64], generator: &mut impl Rng) {
        let rows = columns.len() / modes.len();
        for (column, eigenvalue) in columns.chunks_mut(rows).zip(&self.eigenvalues[modes]) {
            let deviation = eigenvalue.sqrt();
            column.fill_with(|| deviation * generator.sample::<f64, _>(StandardNormal));
        }
    }

    /// The most rows among the cases that have fewer rows than modes, and so work with X Xᵀ.
    pub fn kernel_rows(&self, cases: &[Case]) -> usize {
        cases.iter().map(|case| case.size).filter(|&size| size < self.modes()).max().unwrap_or(0)
    }
}

/// The rows that one draw needs. Smaller cases take its leading rows.
pub fn most_rows(cases: &[Case]) -> usize {
    cases.iter().map(|case| case.size).max().unwrap_or(0)
}

/// A running sum of X diag(d) Xᵀ over blocks of columns.
pub struct GramSum(DMatrix<f64>);

impl GramSum {
    pub fn new(rows: usize) -> Self {
        Self(zeros(rows, rows))
    }

    /// Adds `left · rightᵀ`, which must be symmetric.
    pub fn add(&mut self, left: View<'_>, right: View<'_>) {
        let rows = 0..self.0.nrows();
        ViewMut::from(&mut self.0).add_lower_product(
            1.0,
            left.rows(rows.clone()),
            right.rows(rows).t(),
        );
    }

    /// The sum for the leading `rows`.
    pub fn leading(&self, rows: usize) -> DMatrix<f64> {
        let mut leading = View::from(&self.0).rows(0..rows).columns(0..rows).to_matrix();
        leading.fill_upper_triangle_with_lower_triangle();
        leading
    }
}

/// The matrix G for which β̂ = XᵀG y if it is built from X Xᵀ, and β̂ = G Xᵀy if from XᵀX.
pub enum Smoother {
    Solve(Cholesky),
    Spectral(Eigen, Filter, f64),
}

impl Smoother {
    pub fn new(
        mut gram: DMatrix<f64>,
        population: &Population,
        case: &Case,
    ) -> Result<Self, Error> {
        gram.set_diagonal(&gram.diagonal().add_scalar(population.undrawn_trace));
        let (rows, filter) = (case.size as f64, case.filter);
        if filter.family() == Family::Ridge && filter.value().is_finite() {
            gram.set_diagonal(&gram.diagonal().add_scalar(rows * filter.value()));
            let singular = Error::IllConditioned { size: case.size, range: f64::EPSILON.recip() };
            return Cholesky::new(gram).map(Self::Solve).ok_or(singular);
        }
        let eigen = symmetric_eigen(gram / rows)?;
        filter.require_stable(eigen.values[0])?;
        Ok(Self::Spectral(eigen, filter, rows))
    }

    pub fn times(&self, right: DMatrix<f64>) -> DMatrix<f64> {
        match self {
            Self::Solve(factor) => factor.solve(right),
            Self::Spectral(eigen, filter, rows) => {
                eigen.apply(|value| filter.gain(value) / rows, &right)
            }
        }
    }
}
