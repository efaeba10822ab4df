//! From flow's time to the steps of a caller's own training loop.

use eigenflow_filters::{Family, Filter};
use eigenflow_numerics::{require_positive, require_that};

use crate::Error;

/// How a training loop combines its squared errors r².
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Σr²/n, as PyTorch's `MSELoss` does.
    Mean,
    /// Σr²/(2n), which is flow's own.
    HalfMean,
    /// Σr².
    Sum,
    /// Σr²/2.
    HalfSum,
}

impl Loss {
    /// The full-batch steps at this `rate` that reach flow's `time` on these `rows`, for a kernel
    /// whose [strongest](crate::RemlFit::strongest) eigenvalue is given.
    ///
    /// # Errors
    /// A rate that is not positive or at which descent diverges, or a time that is not finite.
    pub fn steps(self, time: f64, rate: f64, rows: usize, strongest: f64) -> Result<f64, Error> {
        let multiple = match self {
            Self::Mean => 2.0,
            Self::HalfMean => 1.0,
            Self::Sum => 2.0 * rows as f64,
            Self::HalfSum => rows as f64,
        };
        let own_rate = multiple * require_positive("the learning rate", rate)?;
        Filter::descent(rate, 1)?.require_stable(multiple * strongest)?;
        let steps = Family::Descent { rate: own_rate }.at_time(time)?.value();
        Ok(require_that(steps.is_finite(), "the step count", "finite", steps)?)
    }
}
