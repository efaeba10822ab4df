//! A few times from which the left-out residuals at all other times follow.
//!
//! A row's residual is a sum of 1 − φ(μ) over the eigenvalues μ of the problem without that row. Any
//! weights that combine 1 − φ at a few times into 1 − φ at another, for every such μ, therefore do the
//! same for the residuals. They serve for the squared error too. Flow's is such a sum over μ + μ′, and
//! ridge's a sum of divided differences.

use eigenflow_filters::Family;
use eigenflow_numerics::search::grid;
use eigenflow_numerics::skeleton;
use nalgebra::{DMatrix, Dyn, LU};

/// The error in 1 − φ at a time that is not tabulated.
const TOLERANCE: f64 = 1e-10;
/// The spacing in ln t and ln μ that pins 1 − φ down to that tolerance, also at the ends of their ranges.
const SPACING: f64 = 0.07;

pub struct Times {
    /// Ridge, or flow, which stands in for descent.
    pub family: Family,
    pub tabulated: Vec<f64>,
    /// The eigenvalues at which the weights are found, and 1 − φ there at the tabulated times.
    nodes: Vec<f64>,
    system: LU<f64, Dyn, Dyn>,
}

impl Times {
    /// The times that serve from the first to the last of `times`, for zero and this range of `eigenvalues`.
    pub fn new(family: Family, times: [f64; 2], eigenvalues: [f64; 2]) -> Option<Self> {
        let family = if family == Family::Ridge { family } else { Family::Flow };
        let spaced =
            |[from, to]: [f64; 2]| grid(from.ln(), to.ln(), SPACING).into_iter().map(f64::exp);
        let eigenvalues: Vec<f64> =
            spaced([eigenvalues[0], 2.0 * eigenvalues[1]]).chain([0.0]).collect();
        let times: Vec<f64> = spaced(times).collect();
        let (rows, columns) = skeleton(sample(family, &eigenvalues, &times)?, TOLERANCE);
        let nodes: Vec<f64> = rows.into_iter().map(|row| eigenvalues[row]).collect();
        let tabulated: Vec<f64> = columns.into_iter().map(|column| times[column]).collect();
        let system = sample(family, &nodes, &tabulated)?.lu();
        Some(Self { family, tabulated, nodes, system })
    }

    /// The weights of the tabulated times, with a column for each of the `wanted` ones.
    pub fn weights(&self, wanted: &[f64]) -> Option<DMatrix<f64>> {
        self.system.solve(&sample(self.family, &self.nodes, wanted)?)
    }
}

/// 1 − φ at each of the `eigenvalues`, with a column for each of the `times`.
fn sample(family: Family, eigenvalues: &[f64], times: &[f64]) -> Option<DMatrix<f64>> {
    let filters =
        times.iter().map(|&time| family.at_time(time).ok()).collect::<Option<Vec<_>>>()?;
    let removed = |row: usize, column: usize| filters[column].removed(eigenvalues[row]);
    Some(DMatrix::from_fn(eigenvalues.len(), times.len(), removed))
}
