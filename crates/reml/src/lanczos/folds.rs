//! K-fold cross-validation from masked Lanczos runs.

use eigenflow_filters::{Family, Filter};
use eigenflow_numerics::dense::on_one_thread;
use eigenflow_numerics::search::lowest;
use eigenflow_numerics::{Groups, random_stream};
use nalgebra::DVector;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::run::{Expansion, Run};
use crate::{Error, Path};

/// The error bound under which a point of the path may guide the search for its minimum.
const SEARCH_TOLERANCE: f64 = 1e-4;
/// The same for a point above the one before, if that is also under this share of the residual. Such
/// a point has only to show that the error rises, and it is the one that takes the most passes.
const RISING_TOLERANCE: f64 = 1e-3;
const RISING_SHARE: f64 = 1e-2;

/// The rows of each fold: a seeded shuffle of the `groups`, dealt out in turn.
pub fn deal(groups: &Groups, folds: usize, seed: u64) -> Vec<Vec<usize>> {
    let mut members = groups.members();
    members.shuffle(&mut random_stream(seed, 1));
    let fold =
        |first: usize| members.iter().skip(first).step_by(folds).flatten().copied().collect();
    (0..folds).map(fold).collect()
}

fn expansions(runs: &[Run]) -> Result<Vec<Expansion<'_>>, Error> {
    runs.par_iter().map(|run| on_one_thread(|| run.expansion())).collect()
}

/// The left-out residuals in the order of the rows, once every run is within `tolerance`. The
/// `runs` are the `folds` of one response after another.
pub fn residuals(
    runs: &[Run],
    folds: usize,
    filter: Filter,
    tolerance: f64,
) -> Result<Option<DVector<f64>>, Error> {
    let mut by_place = Vec::new();
    for (at, (run, expansion)) in runs.iter().zip(expansions(runs)?).enumerate() {
        if expansion.error_bound(filter) > tolerance {
            return Ok(None);
        }
        let places = run.scored_rows().iter().map(|&row| (at / folds, row));
        by_place.extend(places.zip(expansion.left_out(filter).iter().copied()));
    }
    by_place.sort_unstable_by_key(|&(place, _)| place);
    Ok(Some(DVector::from_iterator(by_place.len(), by_place.iter().map(|&(_, residual)| residual))))
}

/// How far a search along the path has to go.
#[derive(Clone, Copy)]
pub struct Search {
    pub family: Family,
    /// The number of scored rows.
    pub rows: usize,
    pub mean_eigenvalue: f64,
    /// The time that the path must reach.
    pub required: f64,
    /// The time up to which the error may fall again.
    pub expected: f64,
    /// Whether to take the path as it is, once it has reached the required time.
    pub last_call: bool,
}

/// The converged part of the path, once it settles where the minimum is.
pub fn path(runs: &[Run], search: Search) -> Result<Option<Path>, Error> {
    let Search { family, rows, mean_eigenvalue, required, expected, last_call } = search;
    // Points of the path, at 0.3 in ln t: a minimum is passed once the time has tripled.
    const BEYOND: usize = 4;
    // A fall by less than this over those points is a plateau.
    const PLATEAU: f64 = 1e-3;
    // A later error that is lower by this share is worth the passes to reach it.
    const PROMISING: f64 = 0.01;
    let expansions = expansions(runs)?;
    let losses = expansions.iter().map(Expansion::losses);
    let (weakest, strongest) = losses.fold((f64::INFINITY, 0.0), |(low, high), nodes| {
        (nodes.smallest_positive().min(low), nodes.largest().max(high))
    });
    let (weakest, strongest) =
        if strongest > 0.0 { (weakest, strongest) } else { (mean_eigenvalue, mean_eigenvalue) };
    let error = |filter: Filter| {
        expansions.iter().map(|fold| fold.left_out(filter).norm_squared()).sum::<f64>()
            / rows as f64
    };

    let mut times = Path::times_until(strongest, 1e2 / weakest);
    let (mut errors, untrained) = (Vec::new(), error(family.at_time(0.0)?));
    for &time in &times {
        let filter = family.at_time(time)?;
        let bound = expansions.iter().map(|fold| fold.error_bound(filter)).fold(0.0, f64::max);
        let here = error(filter);
        let is_rising = errors.last().is_some_and(|&before| here > before)
            && bound <= RISING_TOLERANCE.min(RISING_SHARE * (here / untrained).sqrt());
        if bound > SEARCH_TOLERANCE && !is_rising {
            break;
        }
        errors.push(here);
    }
    let (complete, length) = (errors.len() == times.len(), errors.len());
    let later = times.split_off(length);
    // Early on the error is flat or rising merely because the typical direction is still untouched.
    let far_enough = length > BEYOND && times[length - 1] >= required.max(0.1 / mean_eigenvalue);
    let mut settled = far_enough && times[length - 1] >= expected && {
        let (earlier, last) = (errors[length - 1 - BEYOND], errors[length - 1]);
        lowest(&errors) + BEYOND < length
            || times[length - 1] * mean_eigenvalue >= 1.0
                && (earlier - last).abs() <= PLATEAU * last
    };
    if settled {
        // Before it converges a run still gives a predictor. If that does better, so may the flow.
        let to_beat = (1.0 - PROMISING) * errors[lowest(&errors)];
        for &time in &later {
            settled &= error(family.at_time(time)?) > to_beat;
        }
    }
    let cut_short = !(complete || settled);
    Ok(if !cut_short || far_enough && last_call {
        Some(Path { times, errors, untrained, cut_short })
    } else {
        None
    })
}
