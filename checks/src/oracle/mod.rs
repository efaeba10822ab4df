//! Naive computations that judge the solvers. Nothing here may import eigenflow.

mod kernels;
mod mixed;
mod regression;
mod sums;

pub use kernels::{Layers, beta_log_tail, jacobian, kernel, network_outputs, standardized};
pub use mixed::{MixedModel, Solution, standardized_counts};
pub use regression::{Method, Problem, complement, root};
pub use sums::{Modes, infinite_sum, zeta};
