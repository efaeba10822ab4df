//! Single rows: one ratio at each penalty.

use std::ops::Range;

use eigenflow_numerics::Span;
use eigenflow_numerics::dense::{View, ViewMut, product, vectorized, zeros};
use nalgebra::{DMatrix, DVector};

use super::mixture::{Shares, Weighted};
use super::{FULL_LEVERAGE, Summary};

/// One minus each row's leverage in the unpenalized columns.
pub fn freedom(span: &Span, rows: Range<usize>) -> DVector<f64> {
    let mut freedom = DVector::repeat(rows.len(), 1.0);
    for column in span.basis().rows_range(rows).column_iter() {
        freedom.cmpy(-1.0, &column, &column, 1.0);
    }
    freedom
}

/// For each response, the `summary` of the left-out residuals of those `rows` that stand `alone`.
pub fn left_out<T>(
    shares: &Shares<'_>,
    rows: Range<usize>,
    alone: &[bool],
    summary: Summary<'_, T>,
) -> Vec<T> {
    let (basis, mixture) = (shares.basis, shares.mixture);
    let vectors = View::from(basis.vectors()).rows(rows.clone()).to_matrix();
    let squares = vectors.component_mul(&vectors);
    let diagonals = product(&squares, &shares.plain);
    let freedom = freedom(basis.span(), rows.clone());
    let null_leverages = &freedom - squares.column_sum();
    let is_scored = |&at: &usize| alone[rows.start + at] && freedom[at] > FULL_LEVERAGE;
    let kept: Vec<usize> = (0..rows.len()).filter(is_scored).collect();
    let scored: Vec<usize> = kept.iter().map(|at| rows.start + at).collect();

    let mut ratios = zeros(rows.len(), shares.plain.ncols());
    let mut mixed = zeros(rows.len(), mixture.weights.as_ref().map_or(0, DMatrix::ncols));
    let one = |response: &Weighted<'_>| {
        ViewMut::from(&mut ratios).set_product(1.0, (&vectors).into(), (&response.shares).into());
        let terms =
            response.problem.null_part().as_slice()[rows.clone()].iter().zip(&null_leverages);
        let (parts, leverages): (Vec<f64>, Vec<f64>) =
            terms.map(|(&part, &leverage)| response.null_terms(part, leverage)).unzip();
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
        if kept.len() == rows.len() {
            summary(&scored, residuals)
        } else {
            summary(&scored, &residuals.select_rows(&kept))
        }
    };
    shares.responses.iter().map(one).collect()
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
