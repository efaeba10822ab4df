//! How long a kernel with rounded products can be trained on.
//!
//! Their errors are a random matrix of about the norm δ = rounding · ‖H‖_F/√n. Training for the time t
//! turns that into tδ of the residual, in no particular direction.

use eigenflow_filters::Filter;

use super::{Lanczos, TOLERANCE};
use crate::Error;

/// The largest tδ.
const HARMLESS: f64 = 1e-3;

impl Lanczos<'_> {
    fn longest_time(&self) -> f64 {
        let rows = self.kernel.size() as f64;
        // No eigenvalue is negative, so the trace bounds the norm.
        let norm = self.kernel.trace_of_square().map(f64::sqrt).or(self.kernel.trace());
        let norm = norm.map_or(self.survey.image.norm(), |norm| norm / rows);
        HARMLESS * rows.sqrt() / (self.kernel.rounding() * norm)
    }

    /// Refuses a `filter` that trains for longer than the kernel's precision allows.
    pub(super) fn require_precision_for(&self, filter: Filter) -> Result<(), Error> {
        if filter.time() > self.longest_time() { Err(Error::TooRounded) } else { Ok(()) }
    }

    /// Refuses to go on once the runs have converged well past the longest time. What they still lack
    /// lies later than that.
    pub(super) fn require_precision_to_spare(&self) -> Result<(), Error> {
        if self.kernel.rounding() == 0.0 {
            return Ok(());
        }
        let beyond = Filter::flow(4.0 * self.longest_time())?;
        for run in &self.whole {
            if run.expansion()?.error_bound(beyond) > TOLERANCE {
                return Ok(());
            }
        }
        Err(Error::TooRounded)
    }
}
