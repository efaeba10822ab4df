//! K-fold cross-validation from masked Lanczos runs.

use eigenflow_filters::{Family, Filter};
use eigenflow_numerics::random_stream;
use eigenflow_numerics::search::lowest;
use nalgebra::DVector;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::run::{Expansion, Run};
use crate::{Error, Path};

/// The error bound under which a point of the path may guide the search for its minimum.
const SEARCH_TOLERANCE: f64 = 1e-4;

/// The rows of each fold: a seeded shuffle, dealt out in turn.
pub fn deal(rows: usize, folds: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..rows).collect();
    order.shuffle(&mut random_stream(seed, 1));
    (0..folds).map(|fold| order.iter().copied().skip(fold).step_by(folds).collect()).collect()
}

fn expansions(folds: &[Run]) -> Result<Vec<Expansion<'_>>, Error> {
    folds.par_iter().map(Run::expansion).collect()
}

/// The left-out residuals in the order of the rows, once every fold is within `tolerance`.
pub fn residuals(
    folds: &[Run],
    filter: Filter,
    tolerance: f64,
) -> Result<Option<DVector<f64>>, Error> {
    let mut by_row = Vec::new();
    for (run, expansion) in folds.iter().zip(expansions(folds)?) {
        if expansion.error_bound(filter) > tolerance {
            return Ok(None);
        }
        by_row.extend(
            run.scored_rows().iter().copied().zip(expansion.left_out(filter).iter().copied()),
        );
    }
    by_row.sort_unstable_by_key(|&(row, _)| row);
    Ok(Some(DVector::from_iterator(by_row.len(), by_row.iter().map(|&(_, residual)| residual))))
}

/// The converged part of the path, once it reaches `time` and settles where the minimum is.
/// On the `last_call` it need not settle.
pub fn path(
    folds: &[Run],
    family: Family,
    time: f64,
    mean_eigenvalue: f64,
    last_call: bool,
) -> Result<Option<Path>, Error> {
    // Points of the path, at 0.3 in ln t: a minimum is passed once the time has tripled.
    const BEYOND: usize = 4;
    // A fall by less than this over those points is a plateau.
    const PLATEAU: f64 = 1e-3;
    let expansions = expansions(folds)?;
    let losses = expansions.iter().map(Expansion::losses);
    let (weakest, strongest) = losses.fold((f64::INFINITY, 0.0), |(low, high), nodes| {
        (nodes.smallest_positive().min(low), nodes.largest().max(high))
    });
    let (weakest, strongest) =
        if strongest > 0.0 { (weakest, strongest) } else { (mean_eigenvalue, mean_eigenvalue) };
    let count: usize = folds.iter().map(|run| run.scored_rows().len()).sum();
    let error = |filter: Filter| {
        expansions.iter().map(|fold| fold.left_out(filter).norm_squared()).sum::<f64>()
            / count as f64
    };

    let mut times = Path::times_until(strongest, 1e2 / weakest);
    let mut errors = Vec::new();
    for &time in &times {
        let filter = family.at_time(time)?;
        if expansions.iter().any(|fold| fold.error_bound(filter) > SEARCH_TOLERANCE) {
            break;
        }
        errors.push(error(filter));
    }
    let (complete, length) = (errors.len() == times.len(), errors.len());
    times.truncate(length);
    // Early on the error is flat or rising merely because the typical direction is still untouched.
    let far_enough = length > BEYOND && times[length - 1] >= time.max(0.1 / mean_eigenvalue);
    let settled = far_enough && {
        let (earlier, last) = (errors[length - 1 - BEYOND], errors[length - 1]);
        lowest(&errors) + BEYOND < length
            || times[length - 1] * mean_eigenvalue >= 1.0
                && (earlier - last).abs() <= PLATEAU * last
    };
    let cut_short = !(complete || settled);
    Ok(if !cut_short || far_enough && last_call {
        Some(Path { times, errors, untrained: error(family.at_time(0.0)?), cut_short })
    } else {
        None
    })
}
