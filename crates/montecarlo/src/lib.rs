//! Simulated learning curves, with standard errors.
//!
//! Each draw samples Gaussian features, fits, and takes the exact excess risk Σ λ_k (β̂_k − β_k)².
//! Nothing here calls the theory that it judges. Draws run in parallel on one random stream each,
//! so the result is the same on any number of threads.
//!
//! ```
//! use eigenflow_filters::Filter;
//! use eigenflow_montecarlo::{Case, Simulation};
//! use eigenflow_numerics::PowerLaw;
//!
//! let spectrum = PowerLaw::new(1.5, 2.0)?.truncated(500)?.into();
//! let case = Case { size: 50, filter: Filter::ridge(1e-3)?, draws: 8 };
//! let risk = Simulation::default().run(&spectrum, 0.01, &[case])?[0];
//! assert!(risk.std_error < 0.05 * risk.mean);
//! # Ok::<(), eigenflow_montecarlo::Error>(())
//! ```

mod averaged;
mod design;
mod plain;
mod simulation;

use eigenflow_filters::Filter;

pub use simulation::Simulation;

/// What can go wrong in a simulation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument or a numerical failure.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// A bad filter.
    #[error(transparent)]
    Filter(#[from] eigenflow_filters::Error),
    /// The fit would need more digits than `f64` has.
    #[error(
        "at n = {size} the fit resolves eigenvalues {range:.1e} times below the largest, which is too ill-conditioned to simulate; use a smaller size or more regularization"
    )]
    IllConditioned {
        /// The sample size.
        size: usize,
        /// The ratio of the largest eigenvalue to the smallest that matters.
        range: f64,
    },
}

/// How one draw of the features is turned into a risk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Estimator {
    /// Averages exactly over the noise and over the signs of β. The mean is the same, and the
    /// scatter is 3 times smaller at n = 16 and more at larger sizes.
    #[default]
    Averaged,
    /// Draws the noise too, and fits once.
    Plain,
}

/// One point of a curve to simulate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    /// The number of training rows.
    pub size: usize,
    /// The fit.
    pub filter: Filter,
    /// The number of draws, at least 2.
    pub draws: usize,
}

/// A simulated excess risk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean over draws.
    pub mean: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The number of draws.
    pub draws: usize,
}

impl Estimate {
    fn of(risks: &[f64]) -> Self {
        let count = risks.len() as f64;
        let mean = risks.iter().sum::<f64>() / count;
        let variance = risks.iter().map(|risk| (risk - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Self { mean, std_error: (variance / count).sqrt(), draws: risks.len() }
    }
}
