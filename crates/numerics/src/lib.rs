//! The numerical ground floor of eigenflow: faer behind plain `f64` functions, spectra as
//! quadrature rules, operators and Krylov spaces, root finding and Laplace contours.
//!
//! Nothing here knows about filters or statistics, prints, or opens a file.

mod check;
pub mod contour;
pub mod dense;
mod error;
pub mod factor;
mod krylov;
mod nodes;
mod operator;
mod power_law;
mod probes;
mod resources;
pub mod search;
mod span;
mod spectrum;
mod symmetric;

pub use check::{
    ROUNDED_KERNEL, null_cutoff, require_finite, require_length, require_non_negative,
    require_positive, require_that, round_off,
};
pub use error::Error;
pub use krylov::{Krylov, Ritz};
pub use nodes::Nodes;
pub use operator::{FeatureOperator, Operator};
pub use power_law::PowerLaw;
pub use probes::{Moments, Probes};
pub use resources::{Progress, Step, random_stream, require_memory};
pub use span::Span;
pub use spectrum::{Mode, Quadrature, Spectrum};
pub use symmetric::{SymmetricMatrix, Tile};
