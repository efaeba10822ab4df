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
//! let fit = Regression::default().fit(&x, &y)?;
//! println!("{fit}");
//! assert!(fit.p_value() < 1e-6 && fit.cv_mse() < Some(0.6));
//! assert!((fit.coefficients()[0].1 - 2.0).abs() < 0.2);
//! assert!((fit.predict(&x)? - &y).amax() < 1.5);
//!
//! let constant = Regression::default().fit(&x, &DVector::repeat(200, 1.0));
//! assert!(constant.unwrap_err().to_string().contains("the target is constant"));
//! # Ok::<(), eigenflow::Error>(())
//! ```
//!
//! A fit goes through stages that are values: a [`Prepared`] table, its [`KernelOperator`], an
//! [`Analysis`](reml::Analysis) and a [`Model`]. [`Regression::prepare`] shows them one by one.
//!
//! [`Curve`] predicts learning curves from a spectrum, and [`Training`] trains a real network for
//! as long as its tangent kernel says. The solvers under them are re-exported as modules.

mod atomic;
mod classes;
mod columns;
mod comparison;
mod copies;
mod curve;
mod data;
mod data_curve;
pub mod early_stop;
mod effects;
mod encoding;
mod error;
mod estimation;
mod fitted;
mod gram;
mod ids;
mod intervals;
mod join;
mod kernel;
mod loss;
mod missing_codes;
mod model;
mod predictions;
mod prepared;
mod preprocessing;
mod regression;
mod rows;
mod selection;
mod softmax;
mod solving;
mod store;
mod summary;
mod target;
pub mod text;
mod training;
mod trajectory;

pub use eigenflow_de as de;
pub use eigenflow_filters as filters;
pub use eigenflow_genotypes as genotypes;
pub use eigenflow_kernels as kernels;
pub use eigenflow_montecarlo as montecarlo;
pub use eigenflow_reml as reml;
pub use nalgebra;

/// The numerical types that the solvers take and return.
pub mod numerics {
    pub use eigenflow_numerics::{
        Error, FeatureOperator, Groups, Mode, Nodes, PowerLaw, Span, Step, Storing, SymmetricMatrix,
    };
}

pub use atomic::{check_writable, write_atomically};
pub use columns::{Nature, is_id_name, is_unnamed_index};
pub use comparison::Comparison;
pub use curve::{Curve, CurvePoint, Draws, LearningCurve};
pub use data::{Column, Inputs, Source};
pub use data_curve::DataCurve;
pub use effects::Effects;
pub use eigenflow_filters::{Family, Filter};
pub use eigenflow_genotypes::Genotypes;
pub use eigenflow_numerics::{Operator, Progress, Spectrum};
pub use eigenflow_reml::{Plan, Stop, Tails};
pub use error::Error;
pub use estimation::{Estimation, RemlFit};
pub use fitted::Fitted;
pub use gram::Gram;
pub use ids::{IdKind, Ids};
pub use join::{Join, JoinCount, JoinError, Matching, Side, join, out_of_order};
pub use kernel::{KernelChoice, KernelOperator};
pub use loss::Loss;
pub use missing_codes::may_hold_codes;
pub use model::{Coefficients, Model};
pub use predictions::{Predictions, Score, Substitution};
pub use prepared::{Preparation, Prepared};
pub use regression::Regression;
pub use rows::{ColumnUsage, Missing, Usage};
pub use selection::Candidate;
pub use solving::{Problem, SolverChoice, Solving};
pub use store::{from_bytes, load, save, to_bytes};
pub use summary::{
    CvSummary, KernelSummary, LinearSummary, PreprocessingSummary, RemlSummary, StopSummary,
    Summary, TableSummary, TestSummary, Verdicts, finiteness,
};
pub use training::{Trained, Training};
pub use trajectory::{Checkpoint, Ending};
