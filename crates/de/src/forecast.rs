//! The test error past the rows in hand. This is an extrapolation that claim D13 measures, and no theorem.

use crate::Error;

/// The exponent of a table's curve keeps about this share of itself over the next two doublings.
const KEPT: f64 = 0.85;
/// The margins of the band, below and above, as factors. They allow for what the two scenarios of
/// [`Forecast::lower`] and [`Forecast::upper`] do not cover.
const MARGINS: [f64; 2] = [0.95, 1.03];
/// Nine in ten normal errors are within this many standard errors.
const STANDARD_ERRORS: f64 = 1.645;

/// Where the curve of a table ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trend {
    /// The number of rows, N.
    pub rows: usize,
    /// The test error L(N) there.
    pub error: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The local exponent s over the last doubling.
    pub exponent: f64,
}

/// The test error to expect from more rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// The number of training rows.
    pub size: usize,
    /// L(N) k^(−0.85 s) at k times the rows.
    pub test_mse: f64,
    /// The error if the exponent holds, less the margins.
    pub lower: f64,
    /// The error if each doubling gains half as much as the last, plus the margins.
    pub upper: f64,
}

impl Trend {
    /// A forecast reaches this multiple of the rows.
    pub const REACH: usize = 4;

    /// The forecast at `size` rows. Its band holds the error of a table of that size about nine
    /// times in ten.
    ///
    /// # Errors
    /// [`Error::BeyondForecast`].
    pub fn forecast(&self, size: usize) -> Result<Forecast, Error> {
        if size > Self::REACH * self.rows {
            return Err(Error::BeyondForecast { size, rows: self.rows });
        }
        // At its best penalty ridge never loses by more rows.
        let exponent = if self.exponent.is_finite() { self.exponent.max(0.0) } else { 0.0 };
        let multiple = size as f64 / self.rows as f64;
        let scatter = (STANDARD_ERRORS * self.std_error / self.error.max(f64::MIN_POSITIVE)).exp();
        Ok(Forecast {
            size,
            test_mse: self.error * multiple.powf(-KEPT * exponent),
            lower: self.error * multiple.powf(-exponent) * MARGINS[0] / scatter,
            upper: self.error * (exponent * (multiple.recip() - 1.0)).exp2() * MARGINS[1] * scatter,
        })
    }
}
