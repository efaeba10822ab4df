//! From the fitted indicators of classes to their probabilities.

use std::convert::Infallible;

use eigenflow_filters::Response;
use eigenflow_numerics::search::{grid, minimum};
use eigenflow_reml::CrossValidation;
use nalgebra::DMatrix;

/// The range of ln(1/temperature). Scores differ by about 1, so its ends give probabilities that
/// are nearly uniform, and nearly certain.
const LOG_SHARPNESS: (f64, f64) = (-4.0, 7.0);

/// The classes of a target, and the softmax that turns their scores into probabilities.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Classes {
    pub labels: Vec<String>,
    pub temperature: f64,
    pub left_out_accuracy: f64,
}

impl Classes {
    /// Fits the temperature to the left-out scores of the `indicators`.
    pub fn calibrate(labels: Vec<String>, indicators: &[Response], cv: &CrossValidation) -> Self {
        let (rows, count) = (cv.rows.len(), labels.len());
        let truth =
            DMatrix::from_fn(count, rows, |class, at| indicators[class].values()[cv.rows[at]]);
        let scores =
            truth.map_with_location(|class, at, truth| truth - cv.residuals[class * rows + at]);
        let pairs = || scores.column_iter().zip(truth.column_iter());
        let right = pairs().filter(|(scores, truth)| truth[scores.imax()] == 1.0).count();

        // As if one more row had a label at random, so that separable classes stay short of certainty.
        let doubt = (rows as f64 + 1.0).recip();
        let on_truth: f64 = pairs()
            .map(|(scores, truth)| (1.0 - doubt) * scores.dot(&truth) + doubt * scores.mean())
            .sum();
        let log_loss = |log_sharpness: f64| {
            let sharpness = log_sharpness.exp();
            let normalizers = scores.as_slice().chunks(count).map(|scores| {
                let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let sum: f64 = scores.iter().map(|score| (sharpness * (score - top)).exp()).sum();
                sharpness * top + sum.ln()
            });
            Ok::<_, Infallible>(normalizers.sum::<f64>() - sharpness * on_truth)
        };
        let Ok((log_sharpness, _)) =
            minimum(&log_loss, &grid(LOG_SHARPNESS.0, LOG_SHARPNESS.1, 2.0));
        Self {
            labels,
            temperature: (-log_sharpness).exp(),
            left_out_accuracy: right as f64 / rows as f64,
        }
    }
}
