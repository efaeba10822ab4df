//! Many responses: left-out residuals at a few times, from which those at all other times follow.
//!
//! At one time the residuals are (V ∘ G) c plus a multiple of the null part, where the real matrix G
//! does not depend on the response. So a time costs one product for all responses.
//!
//! A row's residual is a sum of 1 − φ(μ) over the eigenvalues μ of the problem without that row. Any
//! weights that combine 1 − φ at a few times into 1 − φ at another, for every such μ, therefore do the
//! same for the residuals.

use std::ops::Range;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Filter};
use eigenflow_numerics::dense::{
    View, ViewMut, blocks, on_one_thread, product, row_products, side_by_side, times, transposed,
    zeros,
};
use eigenflow_numerics::search::grid;
use eigenflow_numerics::skeleton;
use nalgebra::{DMatrix, DVector, Dyn, LU};
use num_complex::Complex64;
use rayon::prelude::*;

use super::mixture::Mixture;
use super::{FULL_LEVERAGE, ROWS, path_times, rows};
use crate::Path;

/// The error in 1 − φ at a time that is not tabulated.
const TOLERANCE: f64 = 1e-12;
/// The spacing in ln t and ln μ that pins 1 − φ down to that tolerance, also at the ends of their ranges.
const SPACING: f64 = 0.05;
/// A table's round-off scales with the highest error on the path. Errors below these shares of that
/// need more digits than it has: for the path, and for the residuals that are reported.
const PATH_FLOOR: f64 = 1e-7;
const RESIDUAL_FLOOR: f64 = 1e-3;

/// The times to tabulate for one basis and family.
pub struct Times {
    /// Ridge, or flow, which stands in for descent.
    family: Family,
    terms: Vec<Terms>,
    /// The eigenvalues at which the weights are found, and 1 − φ there at the tabulated times.
    nodes: Vec<f64>,
    system: LU<f64, Dyn, Dyn>,
    /// The times of the path, with a column of weights for each.
    path: Vec<f64>,
    path_weights: DMatrix<f64>,
    /// One minus each row's leverage in the unpenalized columns, and the part of that in the null space.
    freedom: DVector<f64>,
    null_leverages: DVector<f64>,
    scored: Vec<usize>,
}

fn removed(family: Family, time: f64, eigenvalue: f64) -> f64 {
    match family {
        Family::Ridge => (1.0 + time * eigenvalue).recip(),
        Family::Flow | Family::Descent { .. } => (-time * eigenvalue).exp(),
    }
}

impl Times {
    /// The times for responses like that of `problem`, whose rows all stand alone.
    pub fn new(problem: &Decomposition, family: Family) -> Option<Self> {
        let (basis, path) = (problem.basis(), path_times(problem, family));
        let freedom = rows::freedom(basis.span(), 0..basis.span().rows());
        let null_leverages = &freedom - row_products(basis.vectors(), basis.vectors());
        // Leaving a row out lowers the weakest eigenvalue by no more than this factor.
        let shrinkage = (null_leverages.iter().zip(&freedom))
            .filter(|&(&leverage, _)| leverage > FULL_LEVERAGE)
            .fold(1.0, |least: f64, (leverage, free)| least.min(leverage / free));
        let spaced =
            |from: f64, to: f64| grid(from.ln(), to.ln(), SPACING).into_iter().map(f64::exp);
        let (largest, smallest) = (basis.values().first()?, basis.values().last()?);
        let eigenvalues: Vec<f64> =
            spaced(0.5 * shrinkage * smallest, *largest).chain([0.0]).collect();
        let candidates: Vec<f64> = spaced(path[0], path[path.len() - 1]).collect();
        let sample = |eigenvalues: &[f64], times: &[f64]| {
            DMatrix::from_fn(eigenvalues.len(), times.len(), |row, column| {
                removed(family, times[column], eigenvalues[row])
            })
        };
        let (rows, columns) = skeleton(sample(&eigenvalues, &candidates), TOLERANCE);
        let nodes: Vec<f64> = rows.into_iter().map(|row| eigenvalues[row]).collect();
        let tabulated: Vec<f64> = columns.into_iter().map(|column| candidates[column]).collect();
        let system = sample(&nodes, &tabulated).lu();
        let path_weights = system.solve(&sample(&nodes, &path))?;
        let scored: Vec<usize> =
            (0..freedom.len()).filter(|&row| freedom[row] > FULL_LEVERAGE).collect();
        (!scored.is_empty()).then_some(Self {
            family,
            terms: tabulated.iter().map(|&time| Terms::new(family, time, basis.values())).collect(),
            nodes,
            system,
            path,
            path_weights,
            freedom,
            null_leverages,
            scored,
        })
    }

    /// The residuals of `problems` at all the times.
    pub fn tabulate(&self, problems: &[Decomposition]) -> Table<'_> {
        let coordinates: Vec<_> = problems.iter().map(|one| one.coordinates().clone()).collect();
        let (basis, coordinates) = (problems[0].basis(), DMatrix::from_columns(&coordinates));
        let part = |rows| on_one_thread(|| self.part(basis, rows, &coordinates));
        let parts = blocks(self.freedom.len(), ROWS).into_par_iter().map(part);
        Table { times: self, parts: parts.collect() }
    }

    fn part(&self, basis: &Eigenbasis, rows: Range<usize>, coordinates: &DMatrix<f64>) -> Part {
        let vectors = View::from(basis.vectors()).rows(rows.clone()).to_matrix();
        let squares = vectors.component_mul(&vectors);
        let counted = |&null: &f64| if null > FULL_LEVERAGE { null } else { 0.0 };
        let nulls: Vec<f64> =
            self.null_leverages.as_slice()[rows.clone()].iter().map(counted).collect();
        let mut mixing = zeros(rows.len(), vectors.ncols());
        let mut layer = |Terms { weights, shares }: &Terms| {
            // Each penalty's weight over its R_ii takes the place of that R_ii.
            let mut factors = product(&squares, shares);
            let (real, imaginary) = factors.as_mut_slice().split_at_mut(rows.len() * weights.len());
            let mut of_null_part = vec![0.0; rows.len()];
            let columns = real.chunks_mut(rows.len()).zip(imaginary.chunks_mut(rows.len()));
            for ((real, imaginary), weight) in columns.zip(weights) {
                let entries = real.iter_mut().zip(imaginary).zip(&nulls).zip(&mut of_null_part);
                for (((real, imaginary), null), multiple) in entries {
                    let factor = weight / Complex64::new(*real + null, *imaginary);
                    (*real, *imaginary) = (factor.re, -factor.im);
                    *multiple += if *null > 0.0 { factor.re } else { 0.0 };
                }
            }
            ViewMut::from(&mut mixing).set_product(1.0, (&factors).into(), transposed(shares));
            for (entry, vector) in mixing.as_mut_slice().iter_mut().zip(vectors.as_slice()) {
                *entry *= vector;
            }
            Layer { along: product(&mixing, coordinates), of_null_part }
        };
        Part { layers: self.terms.iter().map(&mut layer).collect(), rows }
    }
}

/// One tabulated time as a sum over penalties.
struct Terms {
    weights: Vec<Complex64>,
    /// The share of each eigenvalue at each penalty: the real parts, and then the imaginary ones.
    shares: DMatrix<f64>,
}

impl Terms {
    fn new(family: Family, time: f64, eigenvalues: &[f64]) -> Self {
        let (penalties, weights) = Mixture::terms(family, time);
        let [real, imaginary] = Mixture::complex_shares(&penalties, eigenvalues);
        Self { weights, shares: side_by_side(&[&real, &imaginary]) }
    }
}

/// The residuals at one time: (V ∘ G) c for each response, and each row's multiple of the null part.
struct Layer {
    along: DMatrix<f64>,
    of_null_part: Vec<f64>,
}

/// The layers of some rows.
struct Part {
    rows: Range<usize>,
    layers: Vec<Layer>,
}

/// The residuals of some responses at the tabulated times.
pub struct Table<'a> {
    times: &'a Times,
    parts: Vec<Part>,
}

impl Table<'_> {
    /// The residuals of the response at this `position`, unless it needs more digits than a table has.
    pub fn of(&self, position: usize, problem: &Decomposition) -> Option<Tabulated<'_>> {
        let (times, null_part) = (self.times, problem.null_part());
        let size = problem.losses().total().sqrt();
        let is_swallowed = |(part, leverage): (&f64, &f64)| {
            *leverage <= FULL_LEVERAGE && part.abs() > FULL_LEVERAGE * size
        };
        if null_part.iter().zip(&times.null_leverages).any(is_swallowed) {
            return None;
        }
        let mut values = Vec::with_capacity(null_part.len() * times.terms.len());
        for time in 0..times.terms.len() {
            for Part { rows, layers } in &self.parts {
                let Layer { along, of_null_part } = &layers[time];
                let along = &along.as_slice()[position * rows.len()..];
                let terms = along.iter().zip(of_null_part).zip(&null_part.as_slice()[rows.clone()]);
                values.extend(terms.map(|((along, multiple), part)| along + multiple * part));
            }
        }
        let mut residuals = DMatrix::from_vec(null_part.len(), times.terms.len(), values);
        if times.scored.len() < null_part.len() {
            residuals = residuals.select_rows(&times.scored);
        }
        let count = times.scored.len() as f64;
        let images = product(&product(transposed(&residuals), &residuals), &times.path_weights);
        let errors = images.component_mul(&times.path_weights).row_sum_tr() / count;
        let start = problem.basis().span().residual(&problem.response().residual());
        let squares = times.scored.iter().map(|&row| (start[row] / times.freedom[row]).powi(2));
        let untrained = squares.sum::<f64>() / count;
        (errors.min() > PATH_FLOOR * errors.max()).then(|| Tabulated {
            path: Path {
                times: times.path.clone(),
                errors: errors.data.into(),
                untrained,
                cut_short: false,
            },
            times,
            residuals,
        })
    }
}

/// One response's left-out residuals along its whole path.
pub struct Tabulated<'a> {
    pub path: Path,
    times: &'a Times,
    /// A row for each scored row, and a column for each tabulated time.
    residuals: DMatrix<f64>,
}

impl Tabulated<'_> {
    /// The residuals of a `filter`, if it lies on the path and they are not too small for the table.
    pub fn residuals(&self, filter: Filter) -> Option<DVector<f64>> {
        let (Times { family, nodes, system, path, .. }, time) = (self.times, filter.time());
        let highest = self.path.errors.iter().copied().fold(0.0, f64::max);
        if !(path[0]..=path[path.len() - 1]).contains(&time)
            || self.path.error_at(time) < RESIDUAL_FLOOR * highest
        {
            return None;
        }
        let wanted = DVector::from_fn(nodes.len(), |at, _| removed(*family, time, nodes[at]));
        Some(times(&self.residuals, &system.solve(&wanted)?))
    }
}
