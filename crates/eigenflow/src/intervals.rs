//! Prediction intervals whose width follows the noise.
//!
//! The training rows are sorted by their left-out predictions and cut into bins. Each bin gives the
//! conformal quantile of its own left-out residuals, and a new row's width is interpolated between bins.

use eigenflow_numerics::require_that;
use eigenflow_reml::CrossValidation;
use nalgebra::DVector;

use crate::Error;

/// A bin has at least this many rows, and this many beyond its quantile. Its coverage then scatters
/// by about four points at the level 0.9.
const BIN_ROWS: f64 = 50.0;
const TAIL_ROWS: f64 = 5.0;
/// Predictions whose variance is below this share of the error differ mostly by what was left out,
/// so that sorting by them would sort by the residuals themselves.
const LEAST_SIGNAL: f64 = 0.02;

/// What cross-validation says of a model's errors.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LeftOut {
    /// The sizes of the left-out residuals.
    pub sizes: Vec<f64>,
    /// The left-out prediction beside each. Without them, all intervals have one width.
    pub predictions: Option<Vec<f64>>,
}

impl LeftOut {
    pub fn new(values: &DVector<f64>, cv: &CrossValidation) -> Self {
        let predictions = values.select_rows(&cv.rows) - &cv.residuals;
        let informative = predictions.variance() > LEAST_SIGNAL * cv.mse();
        Self {
            sizes: cv.residuals.abs().data.into(),
            predictions: informative.then(|| predictions.data.into()),
        }
    }

    pub fn half_widths(
        &self,
        predictions: &DVector<f64>,
        level: f64,
    ) -> Result<DVector<f64>, Error> {
        require_that(level > 0.0 && level < 1.0, "the interval's level", "between 0 and 1", level)?;
        let found = self.sizes.len();
        let rank = ((found + 1) as f64 * level).ceil() as usize;
        if rank > found {
            let needed = (level / (1.0 - level) - 1e-9).ceil() as usize;
            return Err(Error::TooFewResiduals { level, needed, found });
        }
        let knots = self.knots(level);
        if knots.len() < 2 {
            let width = *self.sizes.clone().select_nth_unstable_by(rank - 1, f64::total_cmp).1;
            return Ok(predictions.map(|_| width));
        }
        Ok(predictions.map(|prediction| {
            let after =
                knots.partition_point(|&(centre, _)| centre < prediction).clamp(1, knots.len() - 1);
            let ((left, from), (right, to)) = (knots[after - 1], knots[after]);
            from + (to - from) * ((prediction - left) / (right - left)).clamp(0.0, 1.0)
        }))
    }

    /// The median prediction and the half-width of each bin.
    fn knots(&self, level: f64) -> Vec<(f64, f64)> {
        let Some(predictions) = &self.predictions else { return Vec::new() };
        let mut pairs: Vec<(f64, f64)> =
            predictions.iter().copied().zip(self.sizes.iter().copied()).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rows = pairs.len() as f64;
        // With more rows the bins grow both narrower and fuller.
        let bins = (rows / BIN_ROWS.max(TAIL_ROWS / (1.0 - level))).min(rows.cbrt()) as usize;
        let knot = |bin: usize| {
            let bin = &pairs[bin * pairs.len() / bins..(bin + 1) * pairs.len() / bins];
            let mut sizes: Vec<f64> = bin.iter().map(|&(_, size)| size).collect();
            sizes.sort_unstable_by(f64::total_cmp);
            let rank = ((sizes.len() + 1) as f64 * level).max(1.0);
            let (below, above) = (sizes[rank as usize - 1], sizes[rank as usize]);
            (bin[bin.len() / 2].0, below + (above - below) * rank.fract())
        };
        let mut knots: Vec<(f64, f64)> = (0..bins).map(knot).collect();
        knots.dedup_by(|later, earlier| later.0 == earlier.0);
        knots
    }
}
