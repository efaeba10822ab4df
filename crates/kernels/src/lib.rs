//! Kernels: the rbf, the tangent kernel of an infinitely wide ReLU network, and a finite ReLU
//! network with its own.
//!
//! The linear kernel needs no matrix; [`eigenflow_numerics::FeatureOperator`] applies it. Failures
//! here are all bad arguments or lack of memory, so the crate returns [`eigenflow_numerics::Error`].
//!
//! ```
//! use eigenflow_kernels::{Kernel, Points};
//! use nalgebra::DMatrix;
//!
//! let points = Points::new(DMatrix::from_column_slice(2, 1, &[0.0, 1.0]))?;
//! let matrix = Kernel::rbf(2.0)?.cross(&points, &points)?;
//! assert!((matrix[(0, 1)] - (-2.0_f64).exp()).abs() < 1e-16);
//! # Ok::<(), eigenflow_numerics::Error>(())
//! ```

mod blocks;
mod descent;
mod kernel;
mod network;
mod ntk;
mod points;

pub use descent::Descent;
pub use kernel::{Kernel, Kind};
pub use network::{Layer, Network};
pub use points::Points;
