//! Deterministic equivalents: the learning curves of ridge and of gradient flow, without a simulation.
//!
//! The model is linear regression on n Gaussian rows whose covariance has a given
//! [`Spectrum`]. The formulas are exact as n grows, and off by a few percent at n = 16.
//!
//! ```
//! use eigenflow_de::Task;
//! use eigenflow_numerics::Spectrum;
//!
//! let task = Task::new(Spectrum::power_law(1.5, 2.0)?, 0.01)?;
//! let point = task.best_ridge(1000)?;
//! assert!((point.risk.total() - 0.004834247612).abs() < 1e-11);
//! assert!(task.best_ridge(0).is_err());
//! # Ok::<(), eigenflow_de::Error>(())
//! ```

mod flow;
mod forecast;
mod from_data;
mod ridge;
mod scaling;

use eigenflow_numerics::{Quadrature, Spectrum, require_non_negative, require_that};

pub use flow::FlowPoint;
pub use forecast::{Forecast, Trend};
pub use from_data::{Sample, SamplePoint};
pub use ridge::RidgePoint;
pub use scaling::Exponents;

/// What can go wrong in computing a learning curve.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument or a numerical failure.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// The best amount of training was asked for, and it is none.
    #[error("the target has no power along any positive eigenvalue, so there is nothing to learn")]
    NothingToLearn,
    /// A forecast was asked for a size at which its band is not known to hold.
    #[error(
        "the size {size} is beyond four times the {rows} rows at hand, which is as far as the forecast is known to hold"
    )]
    BeyondForecast {
        /// The size that was asked for.
        size: usize,
        /// The rows in the data.
        rows: usize,
    },
    /// A [`Sample`] was asked for a size beyond its rows.
    #[error(
        "the size {size} is beyond the {rows} rows at hand, whose spectrum says nothing about directions that only a larger sample would resolve"
    )]
    BeyondSample {
        /// The size that was asked for.
        size: usize,
        /// The rows in the data.
        rows: usize,
    },
}

/// The excess risk E(f̂ − f)² at a new point, in its two parts. Either may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Risk {
    /// The risk that would remain without noise in the labels.
    pub bias: f64,
    /// What the noise adds.
    pub variance: f64,
}

impl Risk {
    /// The excess risk. The test error is this plus the noise variance.
    pub fn total(self) -> f64 {
        self.bias + self.variance
    }
}

/// A regression problem: a spectrum, a target along it, and noise.
#[derive(Clone, Debug)]
pub struct Task {
    spectrum: Spectrum,
    noise_variance: f64,
}

impl Task {
    /// The problem with labels of this noise variance.
    ///
    /// # Errors
    /// A variance that is negative or not finite.
    pub fn new(spectrum: Spectrum, noise_variance: f64) -> Result<Self, Error> {
        require_non_negative("the noise variance", noise_variance)?;
        Ok(Self { spectrum, noise_variance })
    }

    /// The spectrum.
    pub fn spectrum(&self) -> &Spectrum {
        &self.spectrum
    }

    /// The noise variance σ².
    pub fn noise_variance(&self) -> f64 {
        self.noise_variance
    }

    fn at_size(&self, size: usize) -> Result<AtSize<'_>, Error> {
        let size = require_size(size)?;
        // At κ = λ_2n already df₁ ≥ n, so no smaller scale ever matters.
        let floor = self.spectrum.eigenvalue(2.0 * size);
        Ok(AtSize { task: self, size, floor, rule: self.spectrum.quadrature(floor) })
    }
}

fn require_size(size: usize) -> Result<f64, Error> {
    let size = size as f64;
    Ok(require_that((1.0..=1e12).contains(&size), "the sample size", "from 1 to 1e12", size)?)
}

/// A task at one sample size, with its spectrum resolved as far as that size can see.
struct AtSize<'a> {
    task: &'a Task,
    size: f64,
    /// The smallest eigenvalue that can be learned at this size, roughly.
    floor: f64,
    rule: Quadrature,
}
