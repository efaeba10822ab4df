//! The numerical ground floor of eigenflow: faer behind plain `f64` functions, spectra as
//! quadrature rules, operators and Krylov spaces, root finding and Laplace contours.
//!
//! Nothing here knows about filters or statistics, prints, or opens a file. It serves the other
//! crates of the workspace: `eigenflow` re-exports the few types that users need.

mod check;
pub mod contour;
pub mod dense;
pub mod elementary;
mod error;
pub mod factor;
mod formed;
mod groups;
mod krylov;
mod memory;
mod nodes;
mod operator;
mod power_law;
mod probes;
mod progress;
mod quadrature;
mod random;
pub mod search;
mod single;
mod skeleton;
mod span;
mod spectrum;
mod symmetric;
mod tile;

pub use check::{
    null_cutoff, repaired_cutoff, require_finite, require_length, require_non_negative,
    require_positive, require_that, round_off,
};
pub use error::Error;
pub use formed::Storing;
pub use groups::Groups;
pub use krylov::{Krylov, Ritz};
pub use memory::require_memory;
pub use nodes::Nodes;
pub use operator::{FeatureOperator, Operator};
pub use power_law::PowerLaw;
pub use probes::{Moments, Probes};
pub use progress::{Progress, Step};
pub use quadrature::Quadrature;
pub use random::random_stream;
pub use skeleton::skeleton;
pub use span::Span;
pub use spectrum::{Mode, Spectrum};
pub use symmetric::SymmetricMatrix;
pub use tile::Tile;
