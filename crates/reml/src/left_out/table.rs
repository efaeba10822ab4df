//! Many responses: left-out residuals at a few [`Times`].
//!
//! At one time the residuals are (V ∘ G) c plus a multiple of the null part, where the real matrix G
//! does not depend on the response. So a time costs one product for all responses.

use std::ops::Range;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Filter};
use eigenflow_numerics::dense::{
    View, ViewMut, blocks, on_one_thread, product, row_products, scaled_rows, side_by_side, times,
    transposed, vectorized, zeros,
};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use rayon::prelude::*;

use super::mixture::Mixture;
use super::times::Times;
use super::{FULL_LEVERAGE, path_times, rows};
use crate::Path;
use crate::tail::quotient;

/// The rows that are worked on together. At all the times, they are one factor of a product.
const ROWS: usize = 48;
/// A table's round-off scales with the highest error on the path. Errors below these shares of that
/// need more digits than it has: for the path, and for the residuals that are reported.
const PATH_FLOOR: f64 = 1e-5;
const RESIDUAL_FLOOR: f64 = 1e-3;

/// A value for each of the rows of a [`Part`], with zeros after the last.
type Layer = [f64; ROWS];

fn layers(matrix: &DMatrix<f64>) -> &[Layer] {
    matrix.as_slice().as_chunks().0
}

fn layers_mut(matrix: &mut DMatrix<f64>) -> &mut [Layer] {
    matrix.as_mut_slice().as_chunks_mut().0
}

/// The residuals of some responses at the tabulated times. It is filled for one batch after another.
pub struct Table {
    times: Times,
    terms: Vec<Terms>,
    /// The times of the path, with a row of weights for each.
    path: Vec<f64>,
    path_weights: DMatrix<f64>,
    /// One minus each row's leverage in the unpenalized columns, and the part of that in the null space.
    freedom: DVector<f64>,
    null_leverages: DVector<f64>,
    scored: Vec<usize>,
    parts: Vec<Part>,
}

/// The residuals of some rows, as a layer for each time. Rows that are not scored have zeros.
struct Part {
    rows: Range<usize>,
    /// (V ∘ G) c, for one response after another.
    along: Vec<Layer>,
    /// The multiple of the null part that each of those still lacks.
    of_null_part: Vec<Layer>,
}

impl Table {
    /// An empty table for responses like that of `problem`, whose rows all stand alone.
    pub fn new(problem: &Decomposition, family: Family) -> Option<Self> {
        let (basis, path) = (problem.basis(), path_times(problem, family));
        let freedom = rows::freedom(basis.span(), 0..basis.span().rows());
        let null_leverages = &freedom - row_products(basis.vectors(), basis.vectors());
        // Leaving a row out lowers the weakest eigenvalue by no more than this factor.
        let shrinkage = (null_leverages.iter().zip(&freedom))
            .filter(|&(&leverage, _)| leverage > FULL_LEVERAGE)
            .fold(1.0, |least: f64, (leverage, free)| least.min(leverage / free));
        let eigenvalues = [0.5 * shrinkage * basis.values().last()?, *basis.values().first()?];
        let times = Times::new(family, [path[0], path[path.len() - 1]], eigenvalues)?;
        let scored: Vec<usize> =
            (0..freedom.len()).filter(|&row| freedom[row] > FULL_LEVERAGE).collect();
        let terms = |&time: &f64| Terms::new(times.family, time, basis.values());
        let part = |rows| Part { rows, along: Vec::new(), of_null_part: Vec::new() };
        (!scored.is_empty()).then_some(Self {
            terms: times.tabulated.iter().map(terms).collect(),
            path_weights: times.weights(&path)?.transpose(),
            parts: blocks(freedom.len(), ROWS).into_iter().map(part).collect(),
            times,
            path,
            freedom,
            null_leverages,
            scored,
        })
    }

    /// Replaces the residuals by those of `problems`.
    pub fn fill(&mut self, problems: &[Decomposition]) {
        let coordinates: Vec<_> = problems.iter().map(|one| one.coordinates().clone()).collect();
        let (basis, coordinates) = (problems[0].basis(), DMatrix::from_columns(&coordinates));
        let (mut parts, height) = (std::mem::take(&mut self.parts), ROWS * self.terms.len());
        let fill = |mixing: &mut DMatrix<f64>, part: &mut Part| {
            part.of_null_part = self.mix(basis, part.rows.clone(), mixing);
            part.along.resize(self.terms.len() * problems.len(), [0.0; ROWS]);
            let along = ViewMut::new(part.along.as_flattened_mut(), height, problems.len());
            along.set_product(1.0, (&*mixing).into(), (&coordinates).into());
        };
        let share = parts.len().div_ceil(rayon::current_num_threads());
        parts.par_chunks_mut(share).for_each(|parts| {
            let mut mixing = zeros(height, coordinates.nrows());
            on_one_thread(|| parts.iter_mut().for_each(|part| fill(&mut mixing, part)));
        });
        self.parts = parts;
    }

    /// Writes V ∘ G for some `rows` to `mixing`, for one time below another, and returns their
    /// multiples of the null part.
    fn mix(&self, basis: &Eigenbasis, rows: Range<usize>, mixing: &mut DMatrix<f64>) -> Vec<Layer> {
        let (mut counts, mut nulls) = ([0.0; ROWS], [1.0; ROWS]);
        for (at, row) in rows.clone().enumerate() {
            if self.freedom[row] > FULL_LEVERAGE {
                let null = self.null_leverages[row];
                (counts[at], nulls[at]) = (1.0, if null > FULL_LEVERAGE { null } else { 0.0 });
            }
        }
        let mut vectors = zeros(ROWS, mixing.ncols());
        ViewMut::from(&mut vectors)
            .rows(0..rows.len())
            .assign(View::from(basis.vectors()).rows(rows));
        let vectors = scaled_rows(vectors, &counts);
        let squares = vectors.component_mul(&vectors);
        let mut factors = zeros(ROWS, mixing.ncols());
        let layer = |(time, Terms { weights, shares }): (usize, &Terms)| {
            let mut ratios = product(&squares, shares);
            let multiples = divide_weights(&mut ratios, weights, nulls);
            ViewMut::from(&mut factors).set_product(1.0, (&ratios).into(), transposed(shares));
            let columns = layers_mut(mixing)[time..].iter_mut().step_by(self.terms.len());
            let terms = layers(&factors).iter().zip(layers(&vectors));
            vectorized(
                #[inline(always)]
                || {
                    for (column, (&factors, vector)) in columns.zip(terms) {
                        let mut entries = factors;
                        for row in 0..ROWS {
                            entries[row] *= vector[row];
                        }
                        *column = entries;
                    }
                },
            );
            std::array::from_fn(
                |row| if nulls[row] > 0.0 { counts[row] * multiples[row] } else { 0.0 },
            )
        };
        self.terms.iter().enumerate().map(layer).collect()
    }

    /// Each part's layers for the response at this `position`, their multiples of its null part, and that.
    fn parts_of<'a>(
        &'a self,
        position: usize,
        null_part: &'a DVector<f64>,
    ) -> impl Iterator<Item = (&'a [Layer], &'a [Layer], Layer)> {
        self.parts.iter().map(move |Part { rows, along, of_null_part }| {
            let mut nulls = [0.0; ROWS];
            nulls[..rows.len()].copy_from_slice(&null_part.as_slice()[rows.clone()]);
            (&along[position * self.terms.len()..], &of_null_part[..], nulls)
        })
    }

    /// The residuals of the response at this `position`, unless it needs more digits than a table has.
    pub fn of<'a>(&'a self, position: usize, problem: &'a Decomposition) -> Option<Tabulated<'a>> {
        let (null_part, size) = (problem.null_part(), problem.losses().total().sqrt());
        let is_swallowed = |(part, leverage): (&f64, &f64)| {
            *leverage <= FULL_LEVERAGE && part.abs() > FULL_LEVERAGE * size
        };
        if null_part.iter().zip(&self.null_leverages).any(is_swallowed) {
            return None;
        }
        let mut sums = vec![[0.0; ROWS]; self.terms.len()];
        for (along, multiples, nulls) in self.parts_of(position, null_part) {
            vectorized(
                #[inline(always)]
                || {
                    for ((along, multiples), sum) in along.iter().zip(multiples).zip(&mut sums) {
                        let mut squares = *sum;
                        for row in 0..ROWS {
                            squares[row] += (along[row] + multiples[row] * nulls[row]).powi(2);
                        }
                        *sum = squares;
                    }
                },
            );
        }
        let count = self.scored.len() as f64;
        let means = DVector::from_fn(sums.len(), |time, _| sums[time].iter().sum::<f64>() / count);
        let errors = times(&self.path_weights, &means);
        let start = problem.basis().span().residual(&problem.response().residual());
        let squares = self.scored.iter().map(|&row| (start[row] / self.freedom[row]).powi(2));
        let untrained = squares.sum::<f64>() / count;
        (errors.min() > PATH_FLOOR * errors.max()).then(|| Tabulated {
            path: Path {
                times: self.path.clone(),
                errors: errors.data.into(),
                untrained,
                cut_short: false,
            },
            table: self,
            position,
            null_part,
        })
    }
}

/// Overwrites each R_ii with the conjugate of its penalty's weight over it, and returns each row's sum
/// of those. The `diagonals` come without the `nulls`, and with their real parts first.
fn divide_weights(diagonals: &mut DMatrix<f64>, weights: &[Complex64], nulls: Layer) -> Layer {
    let (real, imaginary) = layers_mut(diagonals).split_at_mut(weights.len());
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; ROWS];
            for ((real, imaginary), &weight) in real.iter_mut().zip(imaginary).zip(weights) {
                for row in 0..ROWS {
                    let factor =
                        quotient(weight, Complex64::new(real[row] + nulls[row], imaginary[row]));
                    (real[row], imaginary[row]) = (factor.re, -factor.im);
                    sums[row] += factor.re;
                }
            }
            sums
        },
    )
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

/// One response's left-out residuals along its whole path.
pub struct Tabulated<'a> {
    pub path: Path,
    table: &'a Table,
    position: usize,
    null_part: &'a DVector<f64>,
}

impl Tabulated<'_> {
    /// The residuals of a `filter`, if it lies on the path and they are not too small for the table.
    pub fn residuals(&self, filter: Filter) -> Option<DVector<f64>> {
        let (Table { times, path, scored, .. }, time) = (self.table, filter.time());
        let highest = self.path.errors.iter().copied().fold(0.0, f64::max);
        if !(path[0]..=path[path.len() - 1]).contains(&time)
            || self.path.error_at(time) < RESIDUAL_FLOOR * highest
        {
            return None;
        }
        let weights = times.weights(&[time])?;
        let combine = |(along, multiples, nulls): (&[Layer], &[Layer], Layer)| {
            vectorized(
                #[inline(always)]
                || {
                    let mut sum = [0.0; ROWS];
                    for ((along, multiples), &weight) in
                        along.iter().zip(multiples).zip(weights.as_slice())
                    {
                        for row in 0..ROWS {
                            sum[row] += weight * (along[row] + multiples[row] * nulls[row]);
                        }
                    }
                    sum
                },
            )
        };
        let sums: Vec<Layer> =
            self.table.parts_of(self.position, self.null_part).map(combine).collect();
        Some(scored.iter().map(|&row| sums.as_flattened()[row]).collect::<Vec<_>>().into())
    }
}

#[cfg(test)]
mod tests {
    use eigenflow_filters::Response;
    use eigenflow_numerics::Span;

    use super::*;

    /// A table that declines changes no result, so no claim would notice that it costs the speed.
    #[test]
    fn a_table_serves_an_ordinary_response() -> Result<(), Box<dyn std::error::Error>> {
        let features = DMatrix::from_fn(60, 3, |row, column| ((row * (column + 2)) as f64).sin());
        let noise = DVector::from_fn(60, |row, _| ((row * row) as f64).cos());
        let response = Response::new(features.column(0) + noise)?;
        let basis = Eigenbasis::of_features(features, Span::intercept(60))?;
        let problem = Decomposition::in_basis(basis, response)?;
        for family in [Family::Flow, Family::Ridge] {
            let mut table = Table::new(&problem, family).ok_or("no table")?;
            table.fill(problem.as_ref());
            let tabulated = table.of(0, &problem).ok_or("no path")?;
            assert!(tabulated.residuals(family.at_time(tabulated.path.best_time())?).is_some());
        }
        Ok(())
    }
}
