//! Exact leave-one-out residuals along a whole path, without refits.
//!
//! With R(z) = Σ v vᵀ/(h + z) over all m directions, ridge's left-out residual at λ = z is
//! e_i(z) = [R r]_i/R_ii. Flow's is the inverse Laplace transform of e_i(z)/z. Each refit keeps the
//! scale H = K/n. Descent goes through flow at t = ηk.

use std::ops::Range;

use eigenflow_filters::{Decomposition, Family, Filter};
use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::dense::{View, ViewMut, blocks, product, times, vectorized, zeros};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use rayon::prelude::*;

use crate::Path;

/// A leverage within this of 1 is 1. The eigenvectors are orthogonal to about 1e-9 at worst.
pub(crate) const FULL_LEVERAGE: f64 = 1e-8;

/// Ridge at this multiple of the weakest eigenvalue, or of the strongest, is an end of the path.
const ENDLESS: f64 = 1e20;

/// Linear combinations of ridge's left-out residuals at some penalties.
struct Mixture {
    penalties: Vec<Complex64>,
    /// A column for each combination, and a row for the real part at each penalty, then for each
    /// imaginary part. `None` takes real penalties as they are.
    weights: Option<DMatrix<f64>>,
}

impl Mixture {
    fn ridge(penalties: impl Iterator<Item = f64>) -> Self {
        Self { penalties: penalties.map(Complex64::from).collect(), weights: None }
    }

    fn flow(contour: &Contour, times: &[f64]) -> Self {
        let column = |&time: &f64| {
            let weights = contour.weights(time);
            DVector::from_iterator(
                2 * weights.len(),
                weights.iter().map(|w| w.re).chain(weights.iter().map(|w| -w.im)),
            )
        };
        Self {
            penalties: contour.points().to_vec(),
            weights: Some(DMatrix::from_columns(&times.iter().map(column).collect::<Vec<_>>())),
        }
    }

    /// The share z/(h + z), with a row for each of the `eigenvalues` and columns as `weights` has rows.
    fn shares(&self, eigenvalues: &[f64]) -> DMatrix<f64> {
        let columns = self.weights.as_ref().map_or(self.penalties.len(), DMatrix::nrows);
        let mut shares = DMatrix::zeros(eigenvalues.len(), columns);
        for (at, inverse) in self.penalties.iter().map(|penalty| penalty.finv()).enumerate() {
            for (row, h) in eigenvalues.iter().enumerate() {
                let share = (1.0 + h * inverse).inv();
                shares[(row, at)] = share.re;
                if self.weights.is_some() {
                    shares[(row, self.penalties.len() + at)] = share.im;
                }
            }
        }
        shares
    }
}

/// The mean squared left-out residual from the start of the path to its end, to about 1e-7, for each
/// of some `problems` that share their basis.
pub fn paths(problems: &[&Decomposition], family: Family) -> Vec<Path> {
    let spectrum = problems[0].basis().spectrum();
    // Ridge nears its limit like 1/t, and flow exponentially.
    let reach = if family == Family::Ridge { 1e5 } else { 1e2 };
    let times = Path::times_until(spectrum.largest(), reach / spectrum.smallest_positive());
    let mixture = match family {
        Family::Ridge => Mixture::ridge(times.iter().map(|time| time.recip())),
        _ => Mixture::flow(&Contour::hyperbola(times[0], times[times.len() - 1]), &times),
    };
    let squares = |block: &DMatrix<f64>| {
        DVector::from_iterator(block.ncols(), block.column_iter().map(|column| column.dot(&column)))
    };
    let sums = by_blocks(problems, &mixture, &squares);
    let path = |(at, problem): (usize, &&Decomposition)| {
        let total: DVector<f64> = sums.iter().map(|block| &block[at]).sum();
        let untrained = untrained_residuals(problem);
        let count = untrained.len() as f64;
        Path {
            times: times.clone(),
            errors: (total / count).data.into(),
            untrained: untrained.norm_squared() / count,
            cut_short: false,
        }
    };
    problems.iter().enumerate().map(path).collect()
}

/// The left-out residuals of one filter, to about 1e-12 of the response.
///
/// A row that the unpenalized columns fit exactly cannot be predicted from the others, and is left out.
pub fn residuals(problem: &Decomposition, filter: Filter) -> DVector<f64> {
    let (spectrum, time) = (problem.basis().spectrum(), filter.time());
    let latest = ENDLESS / spectrum.smallest_positive();
    if time * spectrum.largest() <= ENDLESS.recip() {
        return untrained_residuals(problem);
    }
    let mixture = if filter.family() == Family::Ridge || time >= latest {
        Mixture::ridge([time.min(latest).recip()].into_iter())
    } else {
        Mixture::flow(&Contour::talbot(time), &[time])
    };
    let parts = by_blocks(&[problem], &mixture, &|block| block.as_slice().to_vec());
    parts.into_iter().flatten().flatten().collect::<Vec<_>>().into()
}

/// One minus each row's leverage in the unpenalized columns.
fn freedom(problem: &Decomposition, rows: Range<usize>) -> DVector<f64> {
    let mut freedom = DVector::repeat(rows.len(), 1.0);
    for column in problem.basis().span().basis().rows_range(rows).column_iter() {
        freedom.cmpy(-1.0, &column, &column, 1.0);
    }
    freedom
}

fn untrained_residuals(problem: &Decomposition) -> DVector<f64> {
    let residual = problem.basis().span().residual(&problem.response().residual());
    let freedom = freedom(problem, 0..residual.len());
    residual
        .iter()
        .zip(&freedom)
        .filter(|(_, free)| **free > FULL_LEVERAGE)
        .map(|(value, free)| value / free)
        .collect::<Vec<_>>()
        .into()
}

/// For each block of rows and each problem, `summary` of the residuals with a column for each combination.
fn by_blocks<'a, T: Send>(
    problems: &[&'a Decomposition],
    mixture: &Mixture,
    summary: &(dyn Fn(&DMatrix<f64>) -> T + Sync),
) -> Vec<Vec<T>> {
    const ROWS: usize = 192;
    let basis = problems[0].basis();
    // Multiplied through by z, both sides of the ratio are in terms of the shares.
    let shares = mixture.shares(basis.values());
    let prepare = |problem: &'a Decomposition| {
        let mut weighted = shares.clone();
        weighted
            .column_iter_mut()
            .for_each(|mut column| column.component_mul_assign(problem.coordinates()));
        (weighted, NullPart::new(problem))
    };
    let prepared: Vec<_> = problems.iter().copied().map(prepare).collect();
    let ones = DVector::repeat(basis.values().len(), 1.0);

    let block = |rows: Range<usize>| {
        let vectors = View::from(basis.vectors()).rows(rows.clone()).to_matrix();
        let squares = vectors.component_mul(&vectors);
        let diagonals = product(&squares, &shares);
        let freedom = freedom(problems[0], rows.clone());
        let null_leverage = &freedom - times(&squares, &ones);
        let unpredictable: Vec<usize> =
            (0..rows.len()).filter(|&row| freedom[row] <= FULL_LEVERAGE).collect();

        let mut ratios = zeros(rows.len(), shares.ncols());
        let mut mixed = zeros(rows.len(), mixture.weights.as_ref().map_or(0, DMatrix::ncols));
        let one = |(weighted, null): &(DMatrix<f64>, NullPart<'_>)| {
            ViewMut::from(&mut ratios).set_product(1.0, (&vectors).into(), weighted.into());
            let (parts, leverages) = null.in_rows(rows.clone(), &null_leverage);
            let sides = (ratios.as_mut_slice(), diagonals.as_slice());
            let residuals = match &mixture.weights {
                None => {
                    divide(sides, &parts, &leverages);
                    &ratios
                }
                Some(weights) => {
                    divide_complex(sides, &parts, &leverages);
                    ViewMut::from(&mut mixed).set_product(1.0, (&ratios).into(), weights.into());
                    &mixed
                }
            };
            if unpredictable.is_empty() {
                summary(residuals)
            } else {
                summary(&residuals.clone().remove_rows_at(&unpredictable))
            }
        };
        prepared.iter().map(one).collect()
    };
    blocks(basis.span().rows(), ROWS).into_par_iter().map(block).collect()
}

/// The part of a response in the null space of H, whose share is 1 at every penalty.
struct NullPart<'a> {
    values: &'a DVector<f64>,
    size: f64,
    response_size: f64,
}

impl<'a> NullPart<'a> {
    fn new(problem: &'a Decomposition) -> Self {
        let values = problem.null_part();
        Self { values, size: values.norm(), response_size: problem.losses().total().sqrt() }
    }

    /// What it adds above and below the line in these `rows`, which have these `leverages` in that space.
    fn in_rows(&self, rows: Range<usize>, leverages: &DVector<f64>) -> (Vec<f64>, Vec<f64>) {
        let row = |(&part, &leverage): (&f64, &f64)| {
            if leverage > FULL_LEVERAGE {
                (part, leverage)
            } else if part.abs() > FULL_LEVERAGE * self.response_size {
                // Round-off has swallowed the leverage. The row's part bounds it from below.
                (part, leverage.max((part / self.size).powi(2)))
            } else {
                (0.0, 0.0)
            }
        };
        self.values.as_slice()[rows].iter().zip(leverages.as_slice()).map(row).unzip()
    }
}

/// Overwrites each numerator with (numerator + `above`)/(denominator + `below`), column by column.
fn divide((numerators, denominators): (&mut [f64], &[f64]), above: &[f64], below: &[f64]) {
    for (tops, bottoms) in numerators.chunks_mut(above.len()).zip(denominators.chunks(above.len()))
    {
        for ((top, bottom), (above, below)) in
            tops.iter_mut().zip(bottoms).zip(above.iter().zip(below))
        {
            *top = (*top + above) / (bottom + below);
        }
    }
}

/// [`divide`] for slices that hold their real parts and then their imaginary ones.
fn divide_complex((numerators, denominators): (&mut [f64], &[f64]), above: &[f64], below: &[f64]) {
    let (rows, half) = (above.len(), numerators.len() / 2);
    let (tops, bottoms) = (numerators.split_at_mut(half), denominators.split_at(half));
    let tops = tops.0.chunks_mut(rows).zip(tops.1.chunks_mut(rows));
    let bottoms = bottoms.0.chunks(rows).zip(bottoms.1.chunks(rows));
    vectorized(
        #[inline(always)]
        || {
            for ((a, b), (c, d)) in tops.zip(bottoms) {
                let entries = a.iter_mut().zip(b).zip(c.iter().zip(d));
                for (((a, b), (c, d)), (above, below)) in entries.zip(above.iter().zip(below)) {
                    let (top, bottom) = (*a + above, c + below);
                    let scale = (bottom * bottom + d * d).recip();
                    (*a, *b) = ((top * bottom + *b * d) * scale, (*b * bottom - top * d) * scale);
                }
            }
        },
    );
}
