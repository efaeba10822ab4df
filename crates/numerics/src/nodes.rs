/// A measure on a spectrum: eigenvalues, exact or from a Lanczos run, each with a weight.
///
/// With multiplicities as weights, sums are traces. With the squared coordinates of a vector, they
/// are quadratic forms.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nodes(Vec<(f64, f64)>);

/// Collects (eigenvalue, weight) pairs, leaving out those of weight zero.
impl FromIterator<(f64, f64)> for Nodes {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(pairs: I) -> Self {
        Self(pairs.into_iter().filter(|&(_, weight)| weight != 0.0).collect())
    }
}

impl Nodes {
    /// The non-zero `eigenvalues` once each, and zero for the rest of the `directions`.
    pub fn counting(eigenvalues: &[f64], directions: usize) -> Self {
        let null = (directions - eigenvalues.len()) as f64;
        eigenvalues.iter().map(|&value| (value, 1.0)).chain([(0.0, null)]).collect()
    }

    /// The (eigenvalue, weight) pairs.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.0.iter().copied()
    }

    /// Σ weight · `function`(eigenvalue).
    pub fn sum(&self, function: impl Fn(f64) -> f64) -> f64 {
        self.iter().map(|(value, weight)| weight * function(value)).sum()
    }

    /// The total weight.
    pub fn total(&self) -> f64 {
        self.sum(|_| 1.0)
    }

    /// The weighted mean of the eigenvalues.
    pub fn mean(&self) -> f64 {
        self.sum(|value| value) / self.total()
    }

    /// Σ weight · (eigenvalue − mean)².
    pub fn spread(&self) -> f64 {
        let mean = self.mean();
        self.sum(|value| (value - mean).powi(2))
    }

    /// The smallest eigenvalue.
    pub fn smallest(&self) -> f64 {
        self.iter().map(|(value, _)| value).fold(f64::INFINITY, f64::min)
    }

    /// The smallest eigenvalue above zero.
    pub fn smallest_positive(&self) -> f64 {
        self.iter()
            .map(|(value, _)| value)
            .filter(|&value| value > 0.0)
            .fold(f64::INFINITY, f64::min)
    }

    /// The largest eigenvalue.
    pub fn largest(&self) -> f64 {
        self.iter().map(|(value, _)| value).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The same eigenvalues, each with `factor` times its weight.
    pub fn repeated(&self, factor: usize) -> Self {
        self.iter().map(|(value, weight)| (value, weight * factor as f64)).collect()
    }

    /// The same weights on `function`(eigenvalue).
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        self.iter().map(|(value, weight)| (function(value), weight)).collect()
    }
}
