//! Is there anything to learn? The score test of t = 0.

use std::f64::consts::LN_10;

use eigenflow_numerics::{Operator, Span};
use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::likelihood::is_flat;
use crate::{Error, Solver, log_tail};

/// Heavy tails matter once they add this share to the statistic's variance.
const HEAVY: f64 = 0.02;

/// What the test may assume of the noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tails {
    /// Test normal scores where the residuals' tails would break the Gaussian law.
    #[default]
    Checked,
    /// Always use the Gaussian law.
    Gaussian,
}

/// The method behind a p-value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    /// The exact law under Gaussian noise.
    Gaussian,
    /// The same law for the normal scores of the residuals' ranks, with their variance corrected.
    NormalScores,
}

impl Law {
    /// The method as the command writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::NormalScores => "normal-scores",
        }
    }
}

/// The result of [`score_test`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreTest {
    /// T = rᵀHr/rᵀr, of the residuals or of their normal scores.
    pub statistic: f64,
    /// log₁₀ of the p-value, which stays finite where the p-value underflows.
    pub log10_p_value: f64,
    /// The method.
    pub law: Law,
}

impl ScoreTest {
    /// The probability, if there is nothing to learn, of a statistic this large.
    pub fn p_value(&self) -> f64 {
        10.0_f64.powf(self.log10_p_value)
    }
}

/// Tests whether the response leans towards the strong directions of the kernel more than
/// independent noise would.
///
/// An offset joins the unpenalized columns for this test, so that merely rescaling it is not
/// signal. With `centre`, so does an intercept.
///
/// Heavy tails add the share g = excess kurtosis · Σ (H_ii − mean)²/(n² V) to the statistic's null
/// variance V. Above 2%, or with heavy tails and an operator whose diagonal is unknown,
/// [`Tails::Checked`] turns to normal scores.
///
/// # Errors
/// Those of the solver.
pub fn score_test(solver: &mut dyn Solver, tails: Tails, centre: bool) -> Result<ScoreTest, Error> {
    let mut span = solver.span().clone();
    let ones = centre.then(|| DVector::repeat(span.rows(), 1.0));
    for column in ones.iter().chain(solver.response().offset()) {
        span = span.with(column);
    }
    let residual = span.residual(&solver.response().residual());
    let spectrum = solver.null_spectrum(&span)?;
    if is_flat(&spectrum) || residual.norm() == 0.0 {
        return Ok(ScoreTest { statistic: 0.0, log10_p_value: 0.0, law: Law::Gaussian });
    }

    let (kernel, directions, rows) = (solver.kernel(), spectrum.total(), span.rows() as f64);
    let null_variance = 2.0 * spectrum.spread() / (directions * (directions + 2.0));
    let kurtosis = excess_kurtosis(&residual);
    let unevenness = if tails == Tails::Checked && kurtosis > 0.0 {
        diagonal_spread(kernel, &span)?
    } else {
        Some(0.0)
    };
    let inflation =
        |kurtosis: f64| kurtosis * unevenness.unwrap_or(0.0) / (rows * rows * null_variance);
    // Without the diagonal, go by the tails alone. Gaussian kurtosis scatters by √(24/n).
    let heavy = inflation(kurtosis) > HEAVY
        || unevenness.is_none() && kurtosis > 3.0 * (24.0 / rows).sqrt();

    let (tested, law) = if heavy {
        (span.residual(&normal_scores(&residual)), Law::NormalScores)
    } else {
        (residual, Law::Gaussian)
    };
    let tested = DMatrix::from_column_slice(tested.len(), 1, tested.normalize().as_slice());
    let statistic = tested.dot(&kernel.apply_scaled(&tested)?);
    let stretch = if heavy {
        (1.0 + inflation(excess_kurtosis(&tested.column(0).into()))).sqrt()
    } else {
        1.0
    };
    let corrected = statistic + (statistic - spectrum.mean()) * (stretch.recip() - 1.0);
    Ok(ScoreTest { statistic, log10_p_value: log_tail(&spectrum, corrected)? / LN_10, law })
}

/// The excess kurtosis about zero, or 0 if it is negative.
fn excess_kurtosis(residual: &DVector<f64>) -> f64 {
    (residual.len() as f64 * residual.normalize().map(|value| value.powi(4)).sum() - 3.0).max(0.0)
}

/// Σ (H_ii − mean)² for H projected off `span`, if the kernel knows its diagonal.
fn diagonal_spread(kernel: &dyn Operator, span: &Span) -> Result<Option<f64>, Error> {
    let Some(diagonal) = kernel.diagonal() else { return Ok(None) };
    let rows = span.rows() as f64;
    let correction = span.correction(&kernel.apply_scaled(span.basis())?);
    let projected = diagonal / rows - correction.component_mul(span.basis()).column_sum() * 2.0;
    Ok(Some(projected.variance() * rows))
}

/// The normal quantile of each rank. Values that differ only by round-off share their mean rank.
fn normal_scores(residual: &DVector<f64>) -> DVector<f64> {
    let tied = 1e-12 * residual.amax();
    let mut order: Vec<usize> = (0..residual.len()).collect();
    order.sort_unstable_by(|&a, &b| residual[a].total_cmp(&residual[b]));
    let (mut scores, mut below) = (DVector::zeros(order.len()), 0.0);
    for group in order.chunk_by(|&a, &b| residual[b] - residual[a] <= tied) {
        let score =
            Normal::standard().inverse_cdf((below + 0.5 * group.len() as f64) / order.len() as f64);
        group.iter().for_each(|&row| scores[row] = score);
        below += group.len() as f64;
    }
    scores
}
