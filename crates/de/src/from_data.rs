//! The learning curve of a data set, from one decomposition of all its N rows.
//!
//! The sample's eigenvalues h are not the population's, but both describe the same ridge path. For
//! μ > 0 let d = q + Σ h/(h + μ), κ = μ/(1 − d/N) and D₂ = d + κ (dd/dμ)/(dκ/dμ), and let L(μ) be
//! the leave-one-out error of ridge at λ = μ. On n rows, ridge at λ = κ (1 − d/n) then has the test
//! error L (1 − D₂/N)/(1 − D₂/n).

use eigenflow_numerics::search::{grid, increasing_root, minimum};
use eigenflow_numerics::{Nodes, require_non_negative, require_that};

use crate::Error;

/// What a learning curve needs to know of a data set.
pub struct Sample<'a> {
    /// The number of rows, N.
    pub rows: usize,
    /// The N − q eigenvalues of K/N beside the unpenalized columns, zeros included.
    pub spectrum: Nodes,
    /// Ridge's leave-one-out error on all the rows, as a function of λ.
    pub left_out_error: &'a dyn Fn(f64) -> f64,
}

/// Ridge on a random subset of a data set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplePoint {
    /// The number of training rows.
    pub size: usize,
    /// The penalty λ.
    pub lambda: f64,
    /// The effective penalty κ.
    pub kappa: f64,
    /// d, with the unpenalized columns.
    pub df1: f64,
    /// D₂, with the unpenalized columns.
    pub df2: f64,
    /// The expected squared error at a new row. It is infinite at the interpolation threshold.
    pub test_mse: f64,
}

/// A penalty this far outside the spectrum acts as 0 or as ∞.
const OUTSIDE: f64 = 1e6;

impl Sample<'_> {
    /// The test error at `size` rows and this `lambda`, or at the best one if none is given.
    ///
    /// # Errors
    /// [`Error::BeyondSample`], a size that the unpenalized columns use up, or a bad λ.
    pub fn point(&self, size: usize, lambda: Option<f64>) -> Result<SamplePoint, Error> {
        if size > self.rows {
            return Err(Error::BeyondSample { size, rows: self.rows });
        }
        let unpenalized = self.rows as f64 - self.spectrum.total();
        require_that(
            size as f64 > unpenalized,
            "the sample size",
            "above the number of unpenalized columns",
            size as f64,
        )?;
        let least = (self.spectrum.smallest_positive() / OUTSIDE).ln();
        let wanted = require_non_negative("lambda", lambda.unwrap_or(0.0))?;
        let excess = |log_mu: f64| {
            let point = self.at(size, log_mu);
            (point.lambda - wanted) / point.kappa
        };
        let start = if excess(least) >= 0.0 { least } else { increasing_root(&excess, least)? };
        let given = SamplePoint { lambda: wanted, ..self.at(size, start) };
        if lambda.is_some() {
            return Ok(given);
        }
        let scan = grid(start, start.max(self.spectrum.largest().ln()) + OUTSIDE.ln(), 0.5);
        let (best, _) = minimum(&|log_mu| Ok::<_, Error>(self.at(size, log_mu).test_mse), &scan)?;
        Ok(if best > start { self.at(size, best) } else { given })
    }

    /// −d ln(test error)/d ln n over the last doubling of the rows: one percent more data lowers the
    /// test error by about this many percent.
    ///
    /// The derivative at N itself hangs on the few weakest eigenvalues. On the digits with the rbf
    /// kernel it is 0.92, where this gives 0.58 and refits 0.53.
    ///
    /// # Errors
    /// Those of [`Self::point`].
    pub fn local_exponent(&self, lambda: Option<f64>) -> Result<f64, Error> {
        let fewer = self.rows - (self.spectrum.total() / 2.0).max(1.0) as usize;
        let ratio = self.point(fewer, lambda)?.test_mse / self.point(self.rows, lambda)?.test_mse;
        Ok(ratio.ln() / (self.rows as f64 / fewer as f64).ln())
    }

    fn at(&self, size: usize, log_mu: f64) -> SamplePoint {
        let (mu, rows, n) = (log_mu.exp(), self.rows as f64, size as f64);
        // In terms of the removed shares, N − d and N − D₂ do not cancel.
        let free = self.spectrum.sum(|h| mu / (h + mu));
        let free2 = free * free / self.spectrum.sum(|h| (mu / (h + mu)).powi(2));
        let (kappa, unused) = (mu * rows / free, (free2 - (rows - n)) / n);
        // At the interpolation threshold 1 − D₂/n is 0, and only the floor on μ keeps it above that.
        let diverges = unused * n < 1e-2 && size < self.rows;
        SamplePoint {
            size,
            lambda: kappa * (free - (rows - n)) / n,
            kappa,
            df1: rows - free,
            df2: rows - free2,
            test_mse: if diverges {
                f64::INFINITY
            } else {
                (self.left_out_error)(mu) * free2 / rows / unused
            },
        }
    }
}
