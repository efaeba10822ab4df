//! What was fitted: the rows, the columns and the kernel.

use std::fmt;

use eigenflow_genotypes::MarkerCounts;
use eigenflow_kernels::{Kernel, Kind};
use serde::Serialize;

use crate::text::number;
use crate::{Candidate, JoinCount, Usage};

/// A kernel with its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub enum KernelSummary {
    /// x·z.
    Linear,
    /// exp(−γ‖x − z‖²).
    Rbf {
        /// γ.
        gamma: f64,
    },
    /// The tangent kernel of an infinitely wide ReLU network.
    Ntk {
        /// Its number of hidden layers.
        depth: usize,
    },
    /// The caller's own.
    Supplied,
    /// The kinship of standardized genotypes.
    Genotypes {
        /// The number of markers that it uses.
        markers: usize,
    },
    /// The tangent kernel of a finite ReLU network.
    Network {
        /// The units in each hidden layer.
        width: usize,
        /// The number of hidden layers.
        depth: usize,
    },
}

impl KernelSummary {
    pub(crate) fn of_function(function: Option<Kernel>) -> Self {
        match function.map(Kernel::kind) {
            None => Self::Linear,
            Some(Kind::Rbf { gamma }) => Self::Rbf { gamma },
            Some(Kind::Ntk { depth, .. }) => Self::Ntk { depth },
        }
    }
}

impl fmt::Display for KernelSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&match *self {
            Self::Linear => "linear kernel".into(),
            Self::Rbf { gamma } => format!("rbf kernel (γ = {})", number(gamma, 3)),
            Self::Ntk { .. } => "ntk kernel".into(),
            Self::Supplied => "supplied kernel".into(),
            Self::Genotypes { markers } => format!("kinship of {markers} markers"),
            Self::Network { width, depth } => {
                format!("ReLU network of width {width} and depth {depth}")
            }
        })
    }
}

/// The table, as a fit or a learning curve used it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TableSummary {
    /// The name of the target.
    pub target: String,
    /// Its classes, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// The number of rows.
    pub n: usize,
    /// The features.
    pub features: Vec<String>,
    /// The covariates.
    pub covariates: Vec<String>,
    /// The offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<String>,
    /// What was done to the rows and the columns.
    pub preprocessing: PreprocessingSummary,
    /// The kernel.
    pub kernel: KernelSummary,
    /// The kernels that an automatic choice tried.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
}

/// What was done to the rows and the columns. See [`Usage`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PreprocessingSummary {
    /// How many rows had no target.
    pub rows_without_target: usize,
    /// How many others were dropped for a missing cell.
    pub rows_dropped: usize,
    /// How many cells were imputed.
    pub cells_imputed: usize,
    /// How many rows repeat another.
    pub copies: usize,
    /// The number of groups, if some rows belong together.
    pub groups: Option<usize>,
    /// The features that were left out.
    pub constant: Vec<String>,
    /// The columns that were taken for row labels.
    pub row_labels: Vec<String>,
    /// How the rows of each other source were paired with the table's.
    pub joins: Vec<JoinCount>,
    /// The categorical columns.
    pub categorical: Vec<String>,
    /// Their numbers of levels.
    pub levels: Vec<usize>,
    /// The features whose spread rests on a few rows.
    pub thin: Vec<String>,
    /// The number of values in a numeric target that may hold classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_values: Option<usize>,
    /// What became of the markers of genotypes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markers: Option<MarkerCounts>,
}

impl TableSummary {
    pub(crate) fn new(
        target: &str,
        usage: &Usage,
        classes: Option<&[String]>,
        kernel: KernelSummary,
        candidates: Vec<Candidate>,
    ) -> Self {
        let columns = (*usage.columns).clone();
        let (categorical, levels) = columns.categorical.into_iter().unzip();
        Self {
            target: target.into(),
            classes: classes.map(<[_]>::to_vec),
            n: usage.rows.len(),
            features: columns.features,
            covariates: columns.covariates,
            offset: columns.offset,
            preprocessing: PreprocessingSummary {
                rows_without_target: usage.without_target,
                rows_dropped: usage.dropped,
                cells_imputed: usage.imputed,
                copies: usage.copies,
                groups: usage.groups,
                constant: columns.constant,
                row_labels: columns.row_labels,
                joins: columns.joins,
                categorical,
                levels,
                thin: columns.thin,
                whole_values: usage.whole_values,
                markers: columns.markers,
            },
            kernel,
            candidates,
        }
    }
}
