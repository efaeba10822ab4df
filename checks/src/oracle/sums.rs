//! Learning curves by brute-force sums.

use nalgebra::DMatrix;

use super::root;

/// Σ_k f(k^(−α)) for an f that is `slope` · h + `curvature` · h² near 0: a million terms, and then
/// the integral of those two.
pub fn infinite_sum(alpha: f64, function: impl Fn(f64) -> f64, slope: f64, curvature: f64) -> f64 {
    const TERMS: u32 = 1_000_000;
    let tail = |exponent: f64| (f64::from(TERMS) + 0.5).powf(1.0 - exponent) / (exponent - 1.0);
    (1..=TERMS).rev().map(|k| function(f64::from(k).powf(-alpha))).sum::<f64>()
        + slope * tail(alpha)
        + curvature * tail(2.0 * alpha)
}

/// Riemann's ζ.
pub fn zeta(exponent: f64) -> f64 {
    infinite_sum(exponent, |term| term, 1.0, 0.0)
}

/// The eigenvalue λ and the power c² of every mode.
#[derive(Clone, Debug)]
pub struct Modes(pub Vec<(f64, f64)>);

impl Modes {
    /// The first `count` modes of a power law.
    pub fn power_law(alpha: f64, alpha_prime: f64, count: u32) -> Self {
        let zeta = zeta(alpha_prime);
        Self(
            (1..=count)
                .map(f64::from)
                .map(|k| (k.powf(-alpha), k.powf(-alpha_prime) / zeta))
                .collect(),
        )
    }

    fn sum(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        self.0.iter().rev().map(|&(eigenvalue, power)| term(eigenvalue, power)).sum()
    }

    /// κ, df₁, df₂, and the bias and variance parts of ridge's risk.
    pub fn ridge(&self, size: f64, lambda: f64, noise: f64) -> [f64; 5] {
        let df1 = |kappa: f64| self.sum(|h, _| h / (h + kappa));
        let kappa =
            root(|at| at.exp() * (1.0 - df1(at.exp()) / size) - lambda, -100.0, 30.0, 60).exp();
        let df2 = self.sum(|h, _| (h / (h + kappa)).powi(2));
        let bias = self.sum(|h, power| power * (kappa / (h + kappa)).powi(2));
        [kappa, df1(kappa), df2, bias / (1.0 - df2 / size), noise * df2 / (size - df2)]
    }

    /// The heuristic, by trying every K.
    pub fn heuristic(&self, size: usize, noise: f64) -> f64 {
        let risk = |kept: usize| {
            self.0[kept..].iter().map(|mode| mode.1).sum::<f64>()
                + noise * kept as f64 / size as f64
        };
        (0..=size.min(self.0.len())).map(risk).fold(f64::INFINITY, f64::min)
    }

    /// The matrix A in β̂ = A y for these features, where `gain` is φ(h)/h.
    pub fn learner(features: &DMatrix<f64>, gain: impl Fn(f64) -> f64) -> DMatrix<f64> {
        let rows = features.nrows() as f64;
        let mut svd = features.clone().svd(true, true);
        svd.singular_values.apply(|value| *value *= gain(*value * *value / rows) / rows);
        svd.recompose().expect("both sides were computed").transpose()
    }

    /// Σ λ_k e_k², summed over the columns e of `errors`.
    pub fn risk(&self, errors: &DMatrix<f64>) -> f64 {
        errors.map_with_location(|k, _, error| self.0[k].0 * error * error).sum()
    }
}
