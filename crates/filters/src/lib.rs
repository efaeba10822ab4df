//! Ridge, gradient flow and gradient descent as filters on a spectrum.
//!
//! With the loss (1/2n)‖f − y‖² and a kernel matrix K, training acts through H = K/n. Each method
//! keeps a share φ(h) of the response along each eigenvector of H, so one [`Decomposition`] gives
//! the fit at every point of every path.
//!
//! ```
//! use eigenflow_filters::{Decomposition, Filter};
//! use nalgebra::{DMatrix, DVector};
//!
//! // Two copies of one row, with different responses.
//! let kernel = DMatrix::repeat(2, 2, 1.0);
//! let problem = Decomposition::new(&kernel, &DVector::from_vec(vec![0.0, 1.0]))?;
//! let fit = problem.fit(Filter::flow(f64::INFINITY)?)?;
//! assert!((fit.fitted[0] - 0.5).abs() < 1e-12);
//! # Ok::<(), eigenflow_filters::Error>(())
//! ```

mod comparison;
mod decomposition;
mod eigenbasis;
mod filter;
mod fit;
mod response;

pub use comparison::{Difference, largest_difference};
pub use decomposition::Decomposition;
pub use eigenbasis::Eigenbasis;
pub use filter::{Family, Filter};
pub use fit::Fit;
pub use response::Response;

/// What can go wrong in filtering.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument or a numerical failure.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// Descent's rate is too large for the top of the spectrum.
    // The factor keeps the printed rate usable whichever way it is rounded.
    #[error("the learning rate {rate} is too large: the largest that {purpose} can use is {:.4e}", limit * 0.9999)]
    RateTooLarge {
        /// The rate that was given.
        rate: f64,
        /// Every rate below this one is usable.
        limit: f64,
        /// What sets the limit.
        purpose: &'static str,
    },
}
