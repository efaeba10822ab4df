//! Ridge and early-stopped gradient descent as filters on a spectrum.
//!
//! One [`Regression`] answers three questions about a data set, with no validation set: is there
//! anything to learn, when should training stop, and what error should I expect?
//!
//! ```
//! use eigenflow::Regression;
//! use eigenflow::nalgebra::{DMatrix, DVector};
//!
//! let x = DMatrix::from_fn(200, 5, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
//! let y = DVector::from_fn(200, |i, _| 2.0 * x[(i, 0)] + (i as f64).powi(2).cos());
//!
//! let fitted = Regression::default().fit(&x, &y)?;
//! assert!(fitted.analysis.test.p_value() < 1e-6);
//! let predictions = fitted.model.predict(&(&x).into())?;
//! assert!((predictions.values - &fitted.analysis.fit.fitted).amax() < 1e-10);
//!
//! assert!(Regression::default().fit(&x, &DVector::repeat(200, 1.0)).is_err());
//! # Ok::<(), eigenflow::Error>(())
//! ```
//!
//! [`Curve`] predicts learning curves from a spectrum, and [`Training`] trains a real network for
//! as long as its tangent kernel says. The solvers under them are re-exported as modules.

mod atomic;
mod columns;
mod curve;
mod data;
mod data_curve;
mod encoding;
mod error;
mod gram;
mod ids;
mod join;
mod model;
mod predictions;
mod preprocessing;
mod regression;
mod rows;
mod solving;
mod store;
mod training;
mod trajectory;

pub use eigenflow_de as de;
pub use eigenflow_filters as filters;
pub use eigenflow_kernels as kernels;
pub use eigenflow_montecarlo as montecarlo;
pub use eigenflow_reml as reml;
pub use nalgebra;

/// The numerical types that the solvers take and return.
pub mod numerics {
    pub use eigenflow_numerics::{
        Error, FeatureOperator, Mode, Nodes, PowerLaw, Span, Step, SymmetricMatrix,
    };
}

pub use atomic::{check_writable, write_atomically};
pub use columns::{Nature, is_id_name, is_unnamed_index, may_hold_codes, substitution_notices};
pub use curve::{Curve, CurvePoint, Draws, LearningCurve};
pub use data::{Column, Inputs, Source};
pub use data_curve::DataCurve;
pub use eigenflow_filters::{Family, Filter};
pub use eigenflow_numerics::{Operator, Progress, Spectrum};
pub use eigenflow_reml::{Plan, Stop, Tails};
pub use error::Error;
pub use gram::Gram;
pub use ids::{IdKind, Ids};
pub use join::{Join, JoinCount, JoinError, Matching, Side, join, out_of_order};
pub use model::Model;
pub use predictions::{Predictions, Substitution};
pub use regression::{Fitted, KernelChoice, Regression};
pub use rows::{Missing, Usage};
pub use solving::{Problem, SolverChoice, Solving};
pub use store::{from_bytes, load, save, to_bytes};
pub use training::{Trained, Training};
pub use trajectory::Checkpoint;
