//! What ridge needs beyond the response's own run.
//!
//! Its likelihood has the term Σ ln(1 + h/λ). The probes give that for every λ at once, since a
//! Krylov space does not change under a shift. Their scatter moves the estimate, so more probes are
//! drawn until that is a small share of its standard error.

use eigenflow_filters::{Family, Filter};
use eigenflow_numerics::dense::{View, blocks, product, transposed};
use eigenflow_numerics::{Krylov, Moments, Nodes, Probes, Span, require_memory};
use nalgebra::{DMatrix, DVector};

use super::Lanczos;
use crate::{Error, Evidence, Solver, Status};

/// The standard deviation that the probes may add to the estimate, as a share of its standard
/// error. A quarter of the standard error is then four of these.
const SCATTER: f64 = 1.0 / 16.0;
/// The bias that unfinished runs may add, in the same unit.
const BIAS: f64 = 0.02;
/// The vectors of each further run.
const WIDTH: usize = 16;
/// The bound on the relative error in the variance of a covariate's coefficient.
const VARIANCE_TOLERANCE: f64 = 1e-3;

/// For each column b of `starts`, with which the `run` began: bᵀ(H + λ)⁻¹b, and the squared norm of
/// the residual of that solve. The first is too low by at most the second over λ.
fn solve(run: &Krylov, starts: View<'_>, lambda: f64) -> Result<Vec<(f64, f64)>, Error> {
    let ritz = run.ritz()?;
    let parts = product(transposed(&ritz.vectors), &product(run.basis().t(), starts));
    let solved = parts.map_with_location(|k, _, part| part / (ritz.values[k] + lambda));
    let residuals = product(&ritz.residuals, &solved);
    let one = |at| (parts.column(at).dot(&solved.column(at)), residuals.column(at).norm_squared());
    Ok((0..parts.ncols()).map(one).collect())
}

/// The variance of ridge's score, which is Σ φ(h) less a sum over the response.
fn score_variance(spectrum: &Nodes, filter: Filter) -> f64 {
    2.0 * spectrum.map(|h| filter.kept(h)).spread()
}

/// Whether the `probes` have run far enough to give Σ φ(h) within the `bias`.
fn is_finished(probes: &Probes, directions: f64, filter: Filter, bias: f64) -> Result<bool, Error> {
    if probes.krylov.is_exhausted() {
        return Ok(true);
    }
    let starts = probes.krylov.basis().columns(0..probes.width());
    let errors = solve(&probes.krylov, starts, filter.value())?.into_iter().map(|(_, error)| error);
    Ok(directions * errors.sum::<f64>() / probes.width() as f64 <= bias)
}

/// The variance of Σ φ(h) over a `spectrum` that was estimated from `width` probes.
///
/// The leading eigenvalues, which have the weight 1, are exact. So is the part of φ that is a
/// polynomial whose trace is among the `moments`.
fn probe_variance(
    spectrum: &Nodes,
    width: usize,
    moments: &Moments,
    filter: Filter,
) -> Result<f64, Error> {
    let rest: Vec<(f64, f64)> = spectrum.iter().skip_while(|&(_, weight)| weight == 1.0).collect();
    if rest.is_empty() {
        return Ok(0.0);
    }
    let known = [moments.trace, moments.trace_of_square].iter().map_while(|trace| *trace).count();
    let powers = DMatrix::from_fn(rest.len(), 1 + known, |k, power| {
        rest[k].1.sqrt() * rest[k].0.powi(power as i32)
    });
    let kept = DVector::from_fn(rest.len(), |k, _| rest[k].1.sqrt() * filter.kept(rest[k].0));
    Ok(2.0 * Span::new(&powers)?.residual(&kept).norm_squared() / width.max(1) as f64)
}

/// The mean of some estimates of the spectrum, each weighted by its precision, and its variance.
fn pooled(estimates: &[(Nodes, f64)]) -> (Nodes, f64) {
    if let Some(exact) = estimates.iter().find(|(_, variance)| !variance.is_normal()) {
        return exact.clone();
    }
    let least = estimates.iter().map(|(_, variance)| *variance).fold(f64::INFINITY, f64::min);
    let total: f64 = estimates.iter().map(|(_, variance)| least / variance).sum();
    let nodes = estimates.iter().flat_map(|(spectrum, variance)| {
        spectrum.iter().map(move |(h, weight)| (h, weight * least / variance / total))
    });
    (nodes.collect(), least / total)
}

impl Lanczos<'_> {
    /// [`Solver::evidence`] for ridge.
    pub(super) fn ridge_evidence(&mut self) -> Result<Evidence, Error> {
        let moments = self.survey.moments;
        let (first, evidence, filter, allowed) = loop {
            self.probe()?;
            let spectrum = self.survey.spectrum()?;
            let evidence = self.evidence_on(&spectrum, Family::Ridge)?;
            let estimate = evidence.estimate(Family::Ridge)?;
            // At an end of the path, the scatter matters as it does just inside that end.
            let filter = match estimate.status {
                Status::Unidentifiable => return Ok(evidence),
                Status::Interior => estimate.filter,
                Status::NoSignal => Filter::ridge(10.0 * spectrum.largest())?,
                Status::Unbounded => Filter::ridge(0.1 * spectrum.smallest_positive())?,
            };
            let deviation = score_variance(&spectrum, filter).sqrt();
            if is_finished(&self.survey.probes, moments.directions, filter, BIAS * deviation)? {
                break (spectrum, evidence, filter, deviation);
            }
            self.lengthen_probes()?;
        };
        let variance = probe_variance(&first, self.survey.probes.width(), &moments, filter)?;
        let mut estimates = vec![(first, variance)];
        while pooled(&estimates).1 > (SCATTER * allowed).powi(2) {
            // Neighbouring seeds then share no probes.
            let seed = self.options.seed ^ (estimates.len() as u64) << 48;
            let mut probes = Probes::new(self.span(), WIDTH, self.survey.image.norm(), seed);
            // Two steps give the moments that the estimate is tilted to.
            self.advance(&mut probes.krylov, 2)?;
            while !is_finished(&probes, moments.directions, filter, BIAS * allowed)? {
                let steps = (probes.steps() / 5).max(1);
                self.advance(&mut probes.krylov, steps)?;
            }
            let spectrum = probes.spectrum(&moments, usize::MAX)?;
            let variance = probe_variance(&spectrum, probes.width(), &moments, filter)?;
            estimates.push((spectrum, variance));
        }
        match estimates.len() {
            1 => Ok(evidence),
            _ => self.evidence_on(&pooled(&estimates).0, Family::Ridge),
        }
    }

    /// [`Solver::unresolved`], by block runs from the columns of PHU.
    pub(super) fn unresolved_by_runs(
        &self,
        filter: Filter,
        directions: &DMatrix<f64>,
    ) -> Result<Vec<f64>, Error> {
        let (span, lambda, mut all) = (self.span(), filter.value(), Vec::new());
        for columns in blocks(directions.ncols(), 2 * WIDTH) {
            let directions = directions.columns_range(columns);
            let mut starts = product(&self.survey.image, &directions.into_owned());
            let own = span.remove_from(starts.as_mut_slice()).component_mul(&directions).row_sum();
            let mut run = Krylov::new(&starts, self.survey.image.norm());
            let mut steps = 0;
            loop {
                let more = (steps / 5).max(1);
                self.advance(&mut run, more)?;
                steps += more;
                let solved = solve(&run, (&starts).into(), lambda)?;
                // At λ = 0 the kernel has full rank, and its weakest direction bounds the error.
                let floor = if lambda > 0.0 {
                    lambda
                } else {
                    run.ritz()?.values.last().copied().unwrap_or(0.0)
                };
                let is_close = |(at, &(resolved, error)): (usize, &(f64, f64))| {
                    let whole = lambda * directions.column(at).norm_squared() + own[at] - resolved;
                    error <= VARIANCE_TOLERANCE * floor * whole
                };
                if run.is_exhausted() || solved.iter().enumerate().all(is_close) {
                    all.extend(own.iter().zip(solved).map(|(own, (resolved, _))| own - resolved));
                    break;
                }
            }
        }
        Ok(all)
    }

    /// Takes some `steps` of a block `run` that shares no pass with the others.
    fn advance(&self, run: &mut Krylov, steps: usize) -> Result<(), Error> {
        let width = run.pending().shape().1;
        require_memory("the probes", &[2, run.dimension() + steps * width, self.kernel.size()])?;
        for _ in 0..steps {
            if run.is_exhausted() {
                break;
            }
            let done = run.dimension() / WIDTH;
            if done >= self.options.most_passes {
                return Err(super::not_converged());
            }
            self.options.progress.report("passes for the mixed model", done, None)?;
            let image = self.kernel.apply_scaled(&run.pending().to_matrix())?;
            run.absorb(image, &|vectors| drop(self.span().remove_from(vectors)));
        }
        Ok(())
    }
}
