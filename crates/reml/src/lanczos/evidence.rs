//! The response's own run, taken as far as REML's estimate needs it.

use eigenflow_filters::Family;
use eigenflow_numerics::Nodes;

use super::run::Expansion;
use super::{Lanczos, Run, TOLERANCE};
use crate::{Error, Estimate, Evidence, Status};

/// REML's time errs by the square of the error in the residual that it leaves.
const RESIDUAL_TOLERANCE: f64 = 1e-5;

impl Lanczos<'_> {
    /// Nodes with the total, mean and spread of the spectrum, which is all that flow's REML uses.
    pub(super) fn outline(&mut self) -> Result<Nodes, Error> {
        let Some((mean, deviation)) = self.survey.mean_and_deviation() else {
            self.probe()?;
            return self.survey.spectrum();
        };
        Ok([mean - deviation, mean + deviation]
            .into_iter()
            .map(|value| (value, 0.5 * self.survey.moments.directions))
            .collect())
    }

    /// The evidence on this `spectrum`, once the fit at its estimate has converged.
    pub(super) fn evidence_on(
        &mut self,
        spectrum: &Nodes,
        family: Family,
    ) -> Result<Evidence, Error> {
        let spectrum = spectrum.repeated(self.responses.len());
        if self.passes == 0 {
            self.pass()?;
        }
        self.until(|solver| {
            let expansions = solver.whole.iter().map(Run::expansion);
            let expansions = expansions.collect::<Result<Vec<_>, _>>()?;
            let each: Vec<Nodes> = expansions.iter().map(Expansion::losses).collect();
            for losses in &each {
                solver.survey.moments.require_covers(losses.iter().map(|(value, _)| value))?;
            }
            let losses: Nodes = each.iter().flat_map(Nodes::iter).collect();
            let evidence = Evidence::new(spectrum.clone(), &losses, solver.kernel.size());
            let Estimate { status, filter, .. } = evidence.estimate(family)?;
            let left = (losses.sum(|value| filter.removed(value).powi(2)) / losses.total()).sqrt();
            let within =
                |tolerance| expansions.iter().all(|run| run.error_bound(filter) <= tolerance);
            let converged = match (status, family) {
                // Ridge at λ = 0 solves Kα = r, and the bound is the residual of that.
                (Status::Unbounded, Family::Ridge) => within(TOLERANCE),
                // A short run has not met the weak directions yet, so flow needs the whole space.
                (Status::Unbounded, _) => false,
                _ => within(TOLERANCE.min(RESIDUAL_TOLERANCE * left)),
            };
            let is_exact = solver.whole.iter().all(|run| run.krylov.is_exhausted());
            if !(converged || is_exact) {
                return Ok(None);
            }
            solver.require_precision_for(filter)?;
            Ok(Some(evidence))
        })
    }
}
