//! The mixed model y = Wβ + Zu + ε by dense inverses, with Var u = σ_g²I and Var ε = σ²I.

use nalgebra::{DMatrix, DVector, Matrix2, Vector2};

use super::root;

/// Z/√m from counts of an allele, with NaN for a missing call. Markers with one allele are left out.
pub fn standardized_counts(counts: &DMatrix<f64>) -> DMatrix<f64> {
    let mut columns = Vec::new();
    for marker in counts.column_iter() {
        let called: Vec<f64> = marker.iter().copied().filter(|count| !count.is_nan()).collect();
        let frequency = called.iter().sum::<f64>() / (2 * called.len()) as f64;
        if frequency > 0.0 && frequency < 1.0 {
            let deviation = (2.0 * frequency * (1.0 - frequency)).sqrt();
            let standardized = |count: f64| (count - 2.0 * frequency) / deviation;
            columns
                .push(marker.map(|count| if count.is_nan() { 0.0 } else { standardized(count) }));
        }
    }
    DMatrix::from_columns(&columns) / (columns.len() as f64).sqrt()
}

/// Everyone's design, and the trait of the first few.
pub struct MixedModel {
    /// W.
    pub fixed: DMatrix<f64>,
    /// Z.
    pub random: DMatrix<f64>,
    /// y.
    pub values: DVector<f64>,
}

/// The solution of Henderson's equations.
pub struct Solution {
    /// Everyone's Wβ̂ + Zû.
    pub predictions: DVector<f64>,
    /// Everyone's Zû.
    pub effects: DVector<f64>,
    /// Everyone's 1 − PEV/Var g.
    pub reliabilities: DVector<f64>,
    /// The standard errors of β̂.
    pub std_errors: DVector<f64>,
}

fn inverse(matrix: DMatrix<f64>) -> DMatrix<f64> {
    matrix.cholesky().expect("the matrix is positive definite").inverse()
}

impl MixedModel {
    fn kinship(&self) -> DMatrix<f64> {
        let random = self.random.rows(0, self.values.len());
        random * random.transpose()
    }

    fn covariance(&self, signal: f64, noise: f64) -> DMatrix<f64> {
        self.kinship() * signal + DMatrix::identity(self.values.len(), self.values.len()) * noise
    }

    /// V⁻¹ − V⁻¹W(WᵀV⁻¹W)⁻¹WᵀV⁻¹.
    fn projection(&self, signal: f64, noise: f64) -> DMatrix<f64> {
        let (precision, fixed) =
            (inverse(self.covariance(signal, noise)), self.fixed.rows(0, self.values.len()));
        let weighted = &precision * fixed;
        precision - &weighted * inverse(fixed.transpose() * &weighted) * weighted.transpose()
    }

    /// REML's σ_g² and σ², which must be positive.
    pub fn variances(&self) -> (f64, f64) {
        let (y, kinship) = (&self.values, self.kinship());
        let noise = |projection: &DMatrix<f64>| {
            y.dot(&(projection * y)) / (y.len() - self.fixed.ncols()) as f64
        };
        let descent = |log_ratio: f64| {
            let projection = self.projection(log_ratio.exp(), 1.0);
            let weights = &projection * y;
            projection.dot(&kinship) - weights.dot(&(&kinship * &weights)) / noise(&projection)
        };
        let ratio = root(descent, -8.0, 8.0, 40).exp();
        let noise = noise(&self.projection(ratio, 1.0));
        (ratio * noise, noise)
    }

    /// The log-likelihood of orthonormal contrasts of y.
    pub fn log_likelihood(&self, signal: f64, noise: f64) -> f64 {
        let (y, fixed) = (&self.values, self.fixed.rows(0, self.values.len()));
        let log_determinant =
            |matrix: DMatrix<f64>| matrix.symmetric_eigenvalues().map(f64::ln).sum();
        let covariance = self.covariance(signal, noise);
        let determinants = log_determinant(fixed.transpose() * inverse(covariance.clone()) * fixed)
            + log_determinant(covariance)
            - log_determinant(fixed.transpose() * fixed);
        let constant = (y.len() - fixed.ncols()) as f64 * std::f64::consts::TAU.ln();
        -0.5 * (constant + determinants + y.dot(&(self.projection(signal, noise) * y)))
    }

    /// h², and its standard error by the delta method from the observed information of both variances.
    pub fn heritability(&self, signal: f64, noise: f64) -> (f64, f64) {
        let (y, kinship, rows) = (&self.values, self.kinship(), self.values.len());
        let projection = self.projection(signal, noise);
        let slopes = [&projection * &kinship, projection.clone()];
        let information = Matrix2::from_fn(|a, b| {
            let both = &slopes[a] * &slopes[b];
            y.dot(&(&both * (&projection * y))) - 0.5 * both.trace()
        });
        let centring = DMatrix::identity(rows, rows).add_scalar(-1.0 / rows as f64);
        let diagonal = (&centring * kinship * &centring).trace() / rows as f64;
        let total = signal * diagonal + noise;
        let gradient = Vector2::new(noise, -signal) * diagonal / (total * total);
        let covariance = information.try_inverse().expect("the maximum is interior");
        (signal * diagonal / total, gradient.dot(&(covariance * gradient)).sqrt())
    }

    /// Solves Henderson's equations at these variances.
    pub fn solve(&self, signal: f64, noise: f64) -> Solution {
        let (count, markers) = (self.fixed.ncols(), self.random.ncols());
        let mut design = self.random.clone().insert_columns(0, count, 0.0);
        design.columns_mut(0, count).copy_from(&self.fixed);
        let training = design.rows(0, self.values.len());
        let penalty =
            DVector::from_fn(count + markers, |at, _| f64::from(at >= count) * noise / signal);
        let inverse = inverse(training.transpose() * training + DMatrix::from_diagonal(&penalty));
        let solution = &inverse * (training.transpose() * &self.values);
        let errors = &self.random
            * inverse.view((count, count), (markers, markers))
            * self.random.transpose();
        let variances = (&self.random * self.random.transpose()).diagonal() * signal;
        Solution {
            predictions: &design * &solution,
            effects: &self.random * solution.rows(count, markers),
            reliabilities: errors
                .diagonal()
                .zip_map(&variances, |error, variance| 1.0 - noise * error / variance),
            std_errors: DVector::from_fn(count, |at, _| (noise * inverse[(at, at)]).sqrt()),
        }
    }
}
