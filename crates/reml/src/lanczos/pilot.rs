//! A look at the whole path before the folds pay for any of it.
//!
//! The folds reach late times only after many passes, so they end their search past a minimum. A
//! signal in a weak direction makes a second one. The probes have already found the few hundred
//! leading directions, and the exact path of the kernel on those alone shows it.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Response};
use eigenflow_numerics::search::lowest;

use crate::{Error, Path, Solver};

/// A fall to this share of an earlier level is more than scatter makes.
const DIP: f64 = 0.97;
/// The whole kernel does better than its leading part, so a minimum within this factor of the
/// lowest may yet win.
const RIVAL: f64 = 1.1;

/// A time on the way into the last minimum of the `leading` kernel's path, or 0 if it has only one.
pub fn last_minimum(
    leading: Eigenbasis,
    responses: &[Response],
    family: Family,
) -> Result<f64, Error> {
    let basis = Arc::new(leading);
    let mut problems = Decomposition::each_in_basis(&basis, responses.to_vec())?;
    if basis.values().is_empty() {
        return Ok(0.0);
    }
    Ok(last_dip(&problems.left_out_path(family, 0.0)?))
}

/// A time in the last worthwhile fall that follows a stretch over which the error had stopped falling.
fn last_dip(path: &Path) -> f64 {
    // Over these points the time triples. The folds take a fall by less than 1% there for an end.
    const STRETCH: usize = 4;
    const LEVEL: f64 = 0.99;
    let errors = &path.errors;
    let rival = RIVAL * errors[lowest(errors)];
    for pause in (STRETCH..errors.len()).rev() {
        let dip = pause + lowest(&errors[pause..]);
        if errors[pause] > LEVEL * errors[pause - STRETCH]
            && errors[dip] < rival.min(DIP * errors[pause])
        {
            // The folds have only to get well into the fall, and will follow it from there.
            let halfway = 0.5 * (errors[pause] + errors[dip]);
            let steps = errors[pause..].iter().take_while(|&&error| error > halfway).count();
            return path.times[pause + steps];
        }
    }
    0.0
}
