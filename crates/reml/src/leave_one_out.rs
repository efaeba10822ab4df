//! Exact leave-one-out residuals along a whole path, without refits.
//!
//! With R(z) = Σ v vᵀ/(h + z) over all m directions, ridge's left-out residual at λ = z is
//! e_i(z) = [R r]_i/R_ii. Flow's is the inverse Laplace transform of e_i(z)/z. Each refit keeps the
//! scale H = K/n. Descent goes through flow at t = ηk.

use std::ops::Range;

use eigenflow_filters::{Decomposition, Family, Filter};
use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::dense::{View, blocks, product, times, vectorized};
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
}

/// The mean squared left-out residual from the start of the path to its end, to about 1e-7.
pub fn path(problem: &Decomposition, family: Family) -> Path {
    let spectrum = problem.basis().spectrum();
    // Ridge nears its limit like 1/t, and flow exponentially.
    let reach = if family == Family::Ridge { 1e5 } else { 1e2 };
    let times = Path::times_until(spectrum.largest(), reach / spectrum.smallest_positive());
    let mixture = match family {
        Family::Ridge => Mixture::ridge(times.iter().map(|time| time.recip())),
        _ => Mixture::flow(&Contour::hyperbola(times[0], times[times.len() - 1]), &times),
    };
    let squares = |block: DMatrix<f64>| {
        DVector::from_iterator(
            block.ncols(),
            block.column_iter().map(|column| column.norm_squared()),
        )
    };
    let total: DVector<f64> = by_blocks(problem, &mixture, &squares).into_iter().sum();
    let untrained = untrained_residuals(problem);
    let count = untrained.len() as f64;
    Path {
        times,
        errors: (total / count).data.into(),
        untrained: untrained.norm_squared() / count,
        cut_short: false,
    }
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
    by_blocks(problem, &mixture, &|block| block)
        .iter()
        .flatten()
        .copied()
        .collect::<Vec<_>>()
        .into()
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

/// `summary` of the residuals of each block of rows, with a column for each combination.
fn by_blocks<T: Send>(
    problem: &Decomposition,
    mixture: &Mixture,
    summary: &(dyn Fn(DMatrix<f64>) -> T + Sync),
) -> Vec<T> {
    const ROWS: usize = 192;
    let (basis, count) = (problem.basis(), mixture.penalties.len());
    let complex = mixture.weights.is_some();
    // Multiplied through by z, both sides of the ratio are in terms of the share z/(h + z).
    let mut shares = DMatrix::zeros(basis.values().len(), if complex { 2 * count } else { count });
    for (at, &z) in mixture.penalties.iter().enumerate() {
        let inverse = z.finv();
        for (k, &h) in basis.values().iter().enumerate() {
            let share = (1.0 + h * inverse).inv();
            shares[(k, at)] = share.re;
            if complex {
                shares[(k, count + at)] = share.im;
            }
        }
    }
    let weighted = shares.map_with_location(|k, _, share| share * problem.coordinates()[k]);
    let (null_size, size) = (problem.null_part().norm(), problem.losses().total().sqrt());
    let ones = DVector::repeat(basis.values().len(), 1.0);

    let block = |rows: Range<usize>| {
        let mut vectors = View::from(basis.vectors()).rows(rows.clone()).to_matrix();
        let mut ratios = product(&vectors, &weighted);
        vectors.as_mut_slice().iter_mut().for_each(|part| *part *= *part);
        let mut diagonals = product(&vectors, &shares);

        let freedom = freedom(problem, rows.clone());
        let mut null_leverage = &freedom - times(&vectors, &ones);
        let mut null_part: DVector<f64> = problem.null_part().rows_range(rows.clone()).into();
        for (leverage, part) in null_leverage.iter_mut().zip(&mut null_part) {
            if *leverage <= FULL_LEVERAGE {
                // Round-off has swallowed the leverage. The row's part in the null space bounds it from below.
                let real = part.abs() > FULL_LEVERAGE * size;
                (*leverage, *part) = if real {
                    (leverage.max((*part / null_size).powi(2)), *part)
                } else {
                    (0.0, 0.0)
                };
            }
        }
        for at in 0..count {
            ratios.column_mut(at).axpy(1.0, &null_part, 1.0);
            diagonals.column_mut(at).axpy(1.0, &null_leverage, 1.0);
        }
        let residuals = match &mixture.weights {
            None => ratios.component_div(&diagonals),
            Some(weights) => {
                divide_complex(ratios.as_mut_slice(), diagonals.as_slice());
                product(&ratios, weights)
            }
        };
        let unpredictable: Vec<usize> =
            (0..rows.len()).filter(|&row| freedom[row] <= FULL_LEVERAGE).collect();
        summary(if unpredictable.is_empty() {
            residuals
        } else {
            residuals.remove_rows_at(&unpredictable)
        })
    };
    blocks(basis.span().rows(), ROWS).into_par_iter().map(block).collect()
}

/// Divides entry by entry. Each slice holds its real parts and then its imaginary ones.
fn divide_complex(numerators: &mut [f64], denominators: &[f64]) {
    let (real, imaginary) = numerators.split_at_mut(numerators.len() / 2);
    let (below_real, below_imaginary) = denominators.split_at(real.len());
    vectorized(
        #[inline(always)]
        || {
            for ((a, b), (c, d)) in
                real.iter_mut().zip(imaginary).zip(below_real.iter().zip(below_imaginary))
            {
                let scale = (c * c + d * d).recip();
                (*a, *b) = ((*a * c + *b * d) * scale, (*b * c - *a * d) * scale);
            }
        },
    );
}
