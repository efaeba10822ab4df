//! Random test problems.

use nalgebra::{DMatrix, DVector};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// A seeded source of vectors and matrices.
pub struct Draw(ChaCha8Rng);

impl Draw {
    /// Stream number `stream` under `seed`.
    pub fn new(seed: u64, stream: usize) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream as u64);
        Self(generator)
    }

    /// A standard normal number.
    pub fn normal(&mut self) -> f64 {
        self.0.sample(StandardNormal)
    }

    /// A uniform number in [0, 1).
    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    /// A standard normal vector.
    pub fn vector(&mut self, rows: usize) -> DVector<f64> {
        DVector::from_fn(rows, |_, _| self.normal())
    }

    /// A standard normal matrix, drawn column by column.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> DMatrix<f64> {
        DMatrix::from_fn(rows, columns, |_, _| self.normal())
    }

    /// Orthonormal columns.
    pub fn orthonormal(&mut self, rows: usize, columns: usize) -> DMatrix<f64> {
        self.matrix(rows, columns).qr().q()
    }

    /// Features for which XXᵀ/n has exactly these non-zero `eigenvalues`, so that conditioning is
    /// under control.
    pub fn features(&mut self, rows: usize, columns: usize, eigenvalues: &[f64]) -> DMatrix<f64> {
        let singular = DVector::from_iterator(
            eigenvalues.len(),
            eigenvalues.iter().map(|value| (value * rows as f64).sqrt()),
        );
        self.orthonormal(rows, singular.len())
            * DMatrix::from_diagonal(&singular)
            * self.orthonormal(columns, singular.len()).transpose()
    }

    /// `count` unpenalized columns, of which the first is an intercept.
    pub fn unpenalized(&mut self, rows: usize, count: usize) -> DMatrix<f64> {
        DMatrix::from_fn(
            rows,
            count,
            |_, column| if column == 0 { 1.0 } else { 1.0 + self.normal() },
        )
    }

    /// The rows split at random, with `first` of them in the first part.
    pub fn split(&mut self, rows: usize, first: usize) -> (Vec<usize>, Vec<usize>) {
        let mut order: Vec<usize> = (0..rows).collect();
        order.shuffle(&mut self.0);
        let rest = order.split_off(first);
        (order, rest)
    }

    /// Ten standard normal features, and a smooth additive function of them without noise.
    pub fn additive(&mut self, rows: usize) -> (DMatrix<f64>, DVector<f64>) {
        let features = self.matrix(rows, 10);
        let truth = DVector::from_fn(rows, |row, _| {
            let x = |k: usize| features[(row, k - 1)];
            let first =
                0.5 * x(1) + 0.8 * x(2).tanh() + x(3).sin() + 0.6 * x(4) + 0.3 * x(5).powi(2);
            0.2 * (first
                + 0.05 * x(6).exp()
                + x(7).cos()
                + 0.5 * x(8).abs()
                + 0.4 * x(9)
                + 0.7 * x(10).sin())
        });
        (features, truth)
    }
}

/// `count` values falling geometrically from `first` to `last`.
pub fn geometric(first: f64, last: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| first * (last / first).powf(k as f64 / (count - 1).max(1) as f64)).collect()
}
