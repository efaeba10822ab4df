//! Large groups: an actual refit, in the coordinates of the eigenbasis.
//!
//! With the features Φ = V √Λ, the other rows have the Gram matrix Λ less the group's part, so a
//! refit is an eigenproblem of the kernel's rank, however many rows there are.

use eigenflow_numerics::dense::{gram, product, side_by_side, transposed};
use eigenflow_numerics::factor::{Eigen, symmetric_eigen};
use eigenflow_numerics::round_off;
use nalgebra::{DMatrix, DVector};

use super::Summary;
use super::groups::Held;
use super::mixture::{Shares, Weighted};
use crate::Error;

/// Whether a refit at this `rank` costs less than the systems of a group of this `size` do.
pub fn is_cheaper(size: usize, rank: usize) -> bool {
    // Some hundred penalties cost size² (rank + 4 size) each, and an eigenproblem some 30 rank³.
    let (size, rank) = (size as f64, rank as f64);
    size > 4.0 && 4.0 * size * size * (rank + 4.0 * size) > rank.powi(3)
}

/// For each response, the `summary` of the left-out residuals of these `rows`.
pub fn left_out<T>(
    shares: &Shares<'_>,
    rows: &[usize],
    summary: Summary<'_, T>,
) -> Result<Vec<T>, Error> {
    let (basis, mixture) = (shares.basis, shares.mixture);
    let (held, size) = (Held::new(basis.span(), rows)?, basis.span().rows());
    let features = basis.features(rows) / (size as f64).sqrt();
    // What the group takes with it: its own rows, and its share in the fit of the unpenalized columns.
    let taken =
        side_by_side(&[&features.transpose(), &product(transposed(&features), &held.amplified)]);
    let whole = DVector::from_column_slice(basis.values());
    let Eigen { values, vectors } = symmetric_eigen(DMatrix::from_diagonal(&whole) - gram(&taken))?;
    let floor = round_off(size) * whole.max();
    let filters = mixture.times.iter().map(|&time| mixture.family.at_time(time));
    let filters = filters.collect::<Result<Vec<_>, _>>()?;
    let gains = DMatrix::from_fn(values.len(), filters.len(), |k, at| {
        if values[k] > floor { filters[at].gain(values[k]) } else { 0.0 }
    });
    let directions = held.unexplained(product(&features, &vectors));

    let one = |response: &Weighted<'_>| {
        let problem = response.problem;
        let own = problem.null_part().select_rows(rows)
            + &features * problem.coordinates().component_div(&whole.map(f64::sqrt));
        let untrained = held.unexplained(DMatrix::from_column_slice(rows.len(), 1, own.as_slice()));
        let along = problem.coordinates().component_mul(&whole.map(f64::sqrt))
            - features.tr_mul(&untrained.column(0));
        let along = vectors.tr_mul(&along);
        let mut residuals =
            product(&directions, &gains.map_with_location(|k, _, gain| -gain * along[k]));
        residuals.column_iter_mut().for_each(|mut column| column += untrained.column(0));
        held.summarize(&residuals, summary)
    };
    Ok(shares.responses.iter().map(one).collect())
}
