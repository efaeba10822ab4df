//! Naive computations that judge the solvers. Nothing here may import eigenflow.

mod kernels;
mod regression;
mod sums;

pub use kernels::{Layers, beta_log_tail, jacobian, kernel, network_outputs, standardized};
pub use regression::{Method, Problem, complement, root};
pub use sums::{Modes, infinite_sum, zeta};
