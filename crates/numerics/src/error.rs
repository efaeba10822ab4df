/// What can go wrong in the numerical core.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scalar argument lies outside its domain.
    #[error("{name} must be {expected}, but it is {value}")]
    OutOfRange {
        /// The argument.
        name: &'static str,
        /// Its domain, in words.
        expected: &'static str,
        /// The offending value.
        value: f64,
    },
    /// An array holds NaN or an infinity.
    #[error("{name} holds {value}, and every value must be finite")]
    NotFinite {
        /// The array.
        name: &'static str,
        /// The offending value.
        value: f64,
    },
    /// Two arguments disagree in size.
    #[error("{name}: expected {expected}, found {found}")]
    Shape {
        /// What was counted.
        name: &'static str,
        /// The count that the other arguments imply.
        expected: usize,
        /// The count that was given.
        found: usize,
    },
    /// A kernel differs from its transpose by more than rounding explains.
    #[error("the kernel is not symmetric: it differs from its transpose by up to {difference:.3e}")]
    NotSymmetric {
        /// The largest difference between mirrored entries.
        difference: f64,
    },
    /// A kernel has a negative eigenvalue that rounding does not explain.
    #[error("the kernel is not positive semi-definite: it has the eigenvalue {eigenvalue:.6e}")]
    Indefinite {
        /// The most negative eigenvalue found, on the scale of K.
        eigenvalue: f64,
    },
    /// A kernel has a small negative eigenvalue, which only the dense solver can remove.
    #[error(
        "the kernel is not positive semi-definite: it has the eigenvalue {eigenvalue:.6e}, which only the dense solver can set to zero"
    )]
    SlightlyIndefinite {
        /// The most negative eigenvalue found, on the scale of K.
        eigenvalue: f64,
    },
    /// An iteration ran out of steps.
    #[error("{method} did not converge")]
    NotConverged {
        /// The iteration.
        method: &'static str,
    },
    /// The job needs more memory than the machine has free.
    #[error("{job} needs about {:.1} GB of memory, and {:.1} GB is available", needed / 1e9, available / 1e9)]
    OutOfMemory {
        /// The job.
        job: &'static str,
        /// The estimate, in bytes.
        needed: f64,
        /// Free memory, in bytes.
        available: f64,
    },
    /// A [`Progress`](crate::Progress) observer or an operator asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// A caller's [`Operator`](crate::Operator) failed.
    #[error("the operator failed: {0}")]
    Operator(Box<dyn std::error::Error + Send + Sync>),
}
