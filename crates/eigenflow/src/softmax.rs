//! From scores, with a column for each class, to probabilities.

use nalgebra::DMatrix;

/// The probabilities exp(s/T)/Σ exp(s/T) of each row of `scores`, at the `temperature` T.
pub(crate) fn softmax(scores: DMatrix<f64>, temperature: f64) -> DMatrix<f64> {
    normalized(scores, temperature, |exponent, sum| exponent.exp() / sum)
}

/// The logarithms of the [`softmax`], which stay finite where a probability underflows.
pub(crate) fn log_softmax(scores: DMatrix<f64>, temperature: f64) -> DMatrix<f64> {
    normalized(scores, temperature, |exponent, sum| exponent - sum.ln())
}

/// Gives `entry` each exponent, and the sum of its row's exponentials. A row's exponents are
/// measured from its highest score, so that none of them overflows.
fn normalized(
    mut scores: DMatrix<f64>,
    temperature: f64,
    entry: impl Fn(f64, f64) -> f64,
) -> DMatrix<f64> {
    for mut row in scores.row_iter_mut() {
        let top = row.max();
        row.apply(|score| *score = (*score - top) / temperature);
        let sum: f64 = row.iter().map(|exponent| exponent.exp()).sum();
        row.apply(|exponent| *exponent = entry(*exponent, sum));
    }
    scores
}
