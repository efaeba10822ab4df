//! What ridge says as the classical mixed model y = Wβ + g + ε, with Var g = σ_g²K and Var ε = σ²I.

use eigenflow_filters::{Eigenbasis, Family, Filter};
use eigenflow_numerics::dense::{product, times, transposed};
use eigenflow_numerics::{Span, round_off};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Estimate, Evidence, Solver, Status};

/// The share of the variance that the kernel explains, beside the unpenalized columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Heritability {
    /// h² = σ_g²d/(σ_g²d + σ²), where d is the mean diagonal of the centred kernel.
    pub value: f64,
    /// Its standard error, from the curvature of the restricted likelihood. There is none where h²
    /// is 0 or 1.
    pub std_error: Option<f64>,
}

/// The heritability at REML's `estimate`, which rests on this `evidence`.
///
/// Only ridge has one, and only for one response or for the indicators of two classes.
///
/// # Errors
/// Those of the solver.
pub fn heritability(
    solver: &mut dyn Solver,
    evidence: &Evidence,
    estimate: Estimate,
) -> Result<Option<Heritability>, Error> {
    let filter = estimate.filter;
    if filter.family() != Family::Ridge
        || estimate.status == Status::Unidentifiable
        || !is_one_trait(solver)
    {
        return Ok(None);
    }
    // σ_g²/σ² is 1/(nλ), so h² = 1/(1 + λ/unit).
    let unit = solver.centred_diagonal()? / solver.span().rows() as f64;
    let value = (1.0 + filter.value() / unit).recip();
    // The second of two indicators repeats the first one's evidence.
    let information = evidence.ridge_information(filter) / solver.responses().len() as f64;
    let has_curvature = estimate.status == Status::Interior && information > 0.0;
    let std_error = has_curvature.then(|| value * (1.0 - value) / information.sqrt());
    Ok(Some(Heritability { value, std_error }))
}

fn is_one_trait(solver: &dyn Solver) -> bool {
    match solver.responses()[..] {
        [_] => true,
        [first, second] => {
            let sum = solver.span().residual(&(first.residual() + second.residual()));
            sum.norm() <= round_off(sum.len()) * first.residual().norm()
        }
        _ => false,
    }
}

/// The standard error of each unpenalized column's coefficient in ridge's fit by `filter`, given
/// the two variances there. It is 0 for a column that depends on earlier ones.
///
/// Their covariance is (WᵀV⁻¹W)⁻¹, with V = σ_g²K + σ²I. In the orthonormal basis U of W that is
/// σ²I + nσ_g²S, with the Schur complement S of [`Solver::unresolved`]. The result is empty for
/// other filters, for several responses, and if there is no column but an intercept.
///
/// # Errors
/// Those of the solver.
pub fn unpenalized_std_errors(
    solver: &mut dyn Solver,
    evidence: &Evidence,
    filter: Filter,
) -> Result<Vec<f64>, Error> {
    let span = solver.span().clone();
    if filter.family() != Family::Ridge || solver.responses().len() > 1 || !has_covariates(&span) {
        return Ok(Vec::new());
    }
    let (noise, signal) = evidence.ridge_variances(filter);
    if !signal.is_finite() {
        return Ok(Vec::new());
    }
    let unit = |at: usize| DVector::from_fn(span.rank(), |row, _| f64::from(row == at));
    let recipes: Vec<_> =
        (0..span.rank()).map(|at| span.coefficients(&unit(at)).transpose()).collect();
    let directions = DMatrix::from_rows(&recipes);
    let unresolved = if signal > 0.0 {
        solver.unresolved(filter, &directions)?
    } else {
        vec![0.0; directions.ncols()]
    };
    let each = directions.column_iter().zip(unresolved).map(|(direction, unresolved)| {
        noise * direction.norm_squared() + span.rows() as f64 * signal * unresolved.max(0.0)
    });
    Ok(each.map(f64::sqrt).collect())
}

fn has_covariates(span: &Span) -> bool {
    let has_intercept = span.residual(&DVector::repeat(span.rows(), 1.0)).norm() == 0.0;
    span.rank() > usize::from(has_intercept)
}

/// [`Solver::centred_diagonal`] from a decomposition: tr H − 1ᵀH1/n, by the blocks of H.
pub(crate) fn centred_diagonal(basis: &Eigenbasis) -> f64 {
    let (span, (inside, across)) = (basis.span(), basis.border());
    let constant = DVector::repeat(span.rows(), (span.rows() as f64).sqrt().recip());
    let within = span.coordinates(&constant);
    let outside = span.residual(&constant);
    // An intercept leaves nothing outside, and saves each target a pass over the eigenvectors.
    let beyond = if outside.norm() == 0.0 {
        DVector::zeros(basis.values().len())
    } else {
        times(transposed(basis.vectors()), &outside)
    };
    let along = basis.values().iter().zip(&beyond).map(|(value, part)| value * (1.0 - part * part));
    along.sum::<f64>() + (inside.trace() - within.dot(&times(inside, &within)))
        - 2.0 * within.dot(&times(across, &beyond))
}

/// [`Solver::unresolved`] from a decomposition.
pub(crate) fn unresolved(
    basis: &Eigenbasis,
    filter: Filter,
    directions: &DMatrix<f64>,
) -> Vec<f64> {
    let (inside, across) = basis.border();
    let (own, along) = (product(inside, directions), product(transposed(across), directions));
    let one = |at: usize| {
        let parts = along.column(at);
        let resolved =
            parts.iter().zip(basis.values()).map(|(part, &h)| part * part * filter.gain(h));
        directions.column(at).dot(&own.column(at)) - resolved.sum::<f64>()
    };
    (0..directions.ncols()).map(one).collect()
}
