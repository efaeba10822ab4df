use std::path::PathBuf;

/// What can go wrong in fitting, predicting, or storing a model.
///
/// A failure has one variant, however deep it arose. Among several targets it gains the target's
/// name, and [`Self::cause`] looks past that.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument or a numerical failure, from any solver.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// A bad filter.
    #[error(transparent)]
    Filter(eigenflow_filters::Error),
    /// Inference could not go on.
    #[error(transparent)]
    Inference(eigenflow_reml::Error),
    /// A learning curve could not be computed.
    #[error(transparent)]
    Theory(eigenflow_de::Error),
    /// A simulation could not be run.
    #[error(transparent)]
    Simulation(eigenflow_montecarlo::Error),
    /// Genotypes could not be read, or do not match a model's.
    #[error(transparent)]
    Genotypes(eigenflow_genotypes::Error),
    /// One of several targets failed.
    #[error("target {target}: {cause}")]
    Target {
        /// Its name.
        target: String,
        /// The failure.
        cause: Box<Error>,
    },
    /// A column cannot serve in its role.
    #[error("column {column:?} {problem}")]
    Column {
        /// Its name.
        column: String,
        /// What is wrong with it.
        problem: String,
    },
    /// Settings or inputs that do not go together.
    #[error("{0}")]
    Unsupported(&'static str),
    /// No feature varies.
    #[error("there is no feature to fit with: none was given, or all are constant")]
    NoFeatures,
    /// Too few rows are left.
    #[error("only {rows} usable row(s), and a fit needs at least {needed}")]
    TooFewRows {
        /// The rows left.
        rows: usize,
        /// The rows needed.
        needed: usize,
    },
    /// Dropping the rows with missing cells would lose more than half.
    #[error(
        "{dropped} of {rows} rows have missing cells, most of them in {worst}; leave those columns out, or impute means"
    )]
    MostRowsMissing {
        /// The rows that would go.
        dropped: usize,
        /// The rows that have a target.
        rows: usize,
        /// The worst columns, with their counts.
        worst: String,
    },
    /// Ids that a labelled kernel lacks.
    #[error("{count} id(s) are not among the kernel's {side} labels: {examples}")]
    Unmatched {
        /// How many.
        count: usize,
        /// `"row"` or `"column"`.
        side: &'static str,
        /// The first few.
        examples: String,
    },
    /// An id names two rows.
    #[error(
        "the id {0:?} stands more than once; if those rows are replicates, name their column as the group (--group), so that they are left out together"
    )]
    RepeatedId(String),
    /// An interval needs more left-out residuals than the model has.
    #[error(
        "a {level} interval needs at least {needed} left-out residuals, and the model has {found}"
    )]
    TooFewResiduals {
        /// The coverage that was asked for.
        level: f64,
        /// The residuals that it needs.
        needed: usize,
        /// Those that the model has.
        found: usize,
    },
    /// A network's loss blew up.
    #[error("descent diverged at step {step} with the learning rate {rate}; try {usable:.3e}")]
    Diverged {
        /// The step.
        step: u64,
        /// The rate.
        rate: f64,
        /// A smaller one.
        usable: f64,
    },
    /// Training would take more steps than the limit.
    #[error(
        "training would take {steps:.3e} steps, over the limit of a million; ask for fewer, or raise the learning rate towards {usable:.2e}"
    )]
    TooManySteps {
        /// The steps that the stopping rule chose.
        steps: f64,
        /// Half the largest rate that REML can use. Near that limit it chooses too few steps.
        usable: f64,
    },
    /// Bytes that do not begin as a model file does.
    #[error("this is not an eigenflow model file")]
    NotAModel,
    /// A model file that ends early, whose checksum is wrong, or whose parts do not fit each other.
    #[error("the model file is truncated or damaged")]
    DamagedModel,
    /// A model file from a later release.
    #[error(
        "the model file has format version {found}, which is newer than this release's {supported}; upgrade eigenflow"
    )]
    NewerModel {
        /// The file's version.
        found: u32,
        /// The newest version that this release reads.
        supported: u32,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: std::io::Error,
    },
}

impl Error {
    /// The failure itself, without the name of the target that met it.
    pub fn cause(&self) -> &Self {
        match self {
            Self::Target { cause, .. } => cause,
            _ => self,
        }
    }

    pub(crate) fn is_cancellation(&self) -> bool {
        matches!(self.cause(), Self::Numerics(eigenflow_numerics::Error::Cancelled))
    }

    /// The `cause`, with the name of its `target` if the `count` of targets is more than one.
    pub(crate) fn of_target(target: &str, count: usize, cause: Self) -> Self {
        if count == 1 || cause.is_cancellation() {
            return cause;
        }
        Self::Target { target: target.into(), cause: cause.into() }
    }
}

impl From<eigenflow_reml::Error> for Error {
    fn from(error: eigenflow_reml::Error) -> Self {
        match error {
            eigenflow_reml::Error::Numerics(error) => Self::Numerics(error),
            eigenflow_reml::Error::Filter(error) => error.into(),
            error => Self::Inference(error),
        }
    }
}

/// A numerical failure has one variant, whichever solver met it.
macro_rules! from_solver {
    ($($solver:ident => $variant:ident),*) => {$(
        impl From<$solver::Error> for Error {
            fn from(error: $solver::Error) -> Self {
                match error {
                    $solver::Error::Numerics(error) => Self::Numerics(error),
                    error => Self::$variant(error),
                }
            }
        }
    )*};
}

from_solver!(eigenflow_filters => Filter, eigenflow_de => Theory, eigenflow_genotypes => Genotypes, eigenflow_montecarlo => Simulation);
