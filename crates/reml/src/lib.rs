//! Inference about training itself, with no validation set.
//!
//! A filter φ is the best linear unbiased predictor of u in r = u + ε when Var(r) = σ²/(1 − φ(H)).
//! Training time is then a variance component: a [score test](score_test) says whether to train at
//! all, and [REML](Evidence::estimate) says how long. Cross-validation along the path checks REML,
//! and [`analyze`] does all three.
//!
//! All of it assumes a fixed positive semi-definite kernel and squared loss.
//!
//! ```
//! use eigenflow_filters::{Decomposition, Family};
//! use eigenflow_reml::{Evidence, Status};
//! use nalgebra::{DMatrix, DVector};
//!
//! // H has the eigenvalues 1 and 0, and the response is three times larger along the first.
//! let kernel = DMatrix::from_diagonal(&DVector::from_vec(vec![2.0, 0.0]));
//! let problem = Decomposition::new(&kernel, &DVector::from_vec(vec![3.0, 1.0]))?;
//! let estimate = Evidence::of(&problem).estimate(Family::Flow)?;
//! assert_eq!(estimate.status, Status::Interior);
//! assert!((estimate.filter.value() - 9.0_f64.ln()).abs() < 1e-12);
//! # Ok::<(), eigenflow_reml::Error>(())
//! ```

mod analysis;
mod dense;
mod lanczos;
mod left_out;
mod likelihood;
mod mixed_model;
mod path;
mod score;
mod sign_flips;
mod solver;
mod tail;
mod targets;

pub use analysis::{Analysis, CrossValidation, Plan, Rule, Stop, analyze, cross_validate};
pub use lanczos::{Lanczos, LanczosOptions};
pub use likelihood::{Estimate, Evidence, Status};
pub use mixed_model::{Heritability, heritability, unpenalized_std_errors};
pub use path::Path;
pub use score::{Law, ScoreTest, Tails, score_test};
pub use solver::Solver;
pub use tail::{log_tail, log_tail_of_sum};
pub use targets::analyze_each;

/// What can go wrong in inference.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument or a numerical failure.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// A bad filter.
    #[error(transparent)]
    Filter(eigenflow_filters::Error),
    /// Nothing is left of the response to fit.
    #[error(
        "the target is constant, or the offset and covariates explain it exactly, so nothing is left to fit"
    )]
    ConstantResponse,
    /// Nothing is left of the kernel to fit with.
    #[error(
        "the kernel is zero or lies inside the span of the intercept and covariates, so training can change nothing"
    )]
    EmptyKernel,
    /// A stopping rule was asked for, and the data cannot inform one.
    #[error(
        "the stopping point is unidentifiable: all eigenvalues of the kernel are equal, so signal cannot be told from noise"
    )]
    Unidentifiable,
    /// No row can be predicted from the rows outside its group.
    #[error(
        "no row can be cross-validated: there is only one group, or each group has a covariate of its own"
    )]
    NothingLeftOut,
    /// The Lanczos solver was asked for the REML of descent.
    #[error("REML for descent needs every eigenvalue, which only the dense solver has")]
    NeedsDenseSolver,
    /// The kernel's [rounding](eigenflow_numerics::Operator::rounding) would show in the fit.
    #[error("training this long needs a kernel in double precision")]
    TooRounded,
}

/// A numerical failure has one variant, whichever layer met it.
impl From<eigenflow_filters::Error> for Error {
    fn from(error: eigenflow_filters::Error) -> Self {
        match error {
            eigenflow_filters::Error::Numerics(error) => Self::Numerics(error),
            error => Self::Filter(error),
        }
    }
}
