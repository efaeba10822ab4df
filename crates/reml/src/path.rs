use std::convert::Infallible;

use eigenflow_numerics::search::{grid, lagrange_weights, lowest, minimum};

/// The error is analytic within π/2 of the real axis of ln t. At this spacing, a polynomial through
/// eight points gives it to about 1e-6.
const SPACING: f64 = 0.3;
const STENCIL: usize = 8;
/// The accuracy of the errors on the path.
const ACCURACY: f64 = 1e-7;

/// The cross-validated squared error along a training path.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// Increasing times, evenly spaced in ln t. For ridge a time is 1/λ.
    pub times: Vec<f64>,
    /// The mean squared error at each.
    pub errors: Vec<f64>,
    /// The error before any training.
    pub untrained: f64,
    /// Whether the Lanczos solver's [search](crate::LanczosOptions::search_passes) ended before it
    /// had passed a minimum, so that longer training might do better still.
    pub cut_short: bool,
}

impl Path {
    /// Times from where the `largest` eigenvalue has hardly begun to be fitted until `latest`.
    pub(crate) fn times_until(largest: f64, latest: f64) -> Vec<f64> {
        grid((0.01 / largest).ln(), latest.ln(), SPACING).into_iter().map(f64::exp).collect()
    }

    /// The sum of some `paths` along the same times.
    pub(crate) fn summed(mut paths: Vec<Self>) -> Self {
        let mut total = paths.remove(0);
        for path in paths {
            total.untrained += path.untrained;
            total.errors.iter_mut().zip(path.errors).for_each(|(sum, error)| *sum += error);
        }
        total
    }

    /// The error at any time, interpolated. Past the last time it stays as it is there.
    pub fn error_at(&self, time: f64) -> f64 {
        let (first, last) = (self.times[0], self.times[self.times.len() - 1]);
        if time < first {
            return self.untrained + (self.errors[0] - self.untrained) * time / first;
        }
        let end = (self.times.partition_point(|&at| at < time) + STENCIL / 2)
            .max(STENCIL)
            .min(self.times.len());
        let near = end.saturating_sub(STENCIL)..end;
        let points: Vec<f64> = self.times[near.clone()].iter().map(|at| at.ln()).collect();
        let error: f64 = lagrange_weights(&points, time.min(last).ln())
            .zip(&self.errors[near])
            .map(|(weight, error)| weight * error)
            .sum();
        error.max(0.0)
    }

    /// The first of the times at which the error is within this `factor` of its lowest.
    pub fn first_time_within(&self, factor: f64) -> f64 {
        let level = factor * self.errors[lowest(&self.errors)];
        self.times[self.errors.iter().take_while(|&&error| error > level).count()]
    }

    /// The time of the lowest error, which is 0 if training never helps.
    pub fn best_time(&self) -> f64 {
        // On a plateau the first point is as good as the lowest, and takes the least training.
        let level = self.errors[lowest(&self.errors)] * (1.0 + ACCURACY);
        let best = self.errors.iter().take_while(|&&error| error > level).count();
        let around: Vec<f64> = self.times[best.saturating_sub(1)..self.times.len().min(best + 2)]
            .iter()
            .map(|at| at.ln())
            .collect();
        let Ok((log_time, error)) =
            minimum::<Infallible>(&|log_time| Ok(self.error_at(log_time.exp())), &around);
        if error < self.untrained { log_time.exp() } else { 0.0 }
    }
}
