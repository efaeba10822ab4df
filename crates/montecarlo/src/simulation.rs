use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use eigenflow_numerics::dense::on_one_thread;
use eigenflow_numerics::{
    Progress, Spectrum, random_stream, require_memory, require_non_negative, require_that,
};
use rayon::prelude::*;

use crate::design::{Population, most_rows};
use crate::{Case, Error, Estimate, Estimator, averaged, plain};

const MOST_MODES: f64 = 1e8;
/// An infinite law is drawn to this many modes for each row, and to the least number at any size.
/// Taking the rest at their mean then moves the risk by about 0.1% or less.
const MODES_PER_ROW: usize = 32;
const LEAST_MODES: usize = 4096;
const MOST_DRAWS: f64 = 1e7;
/// Beyond this condition number a fit keeps fewer than four digits.
const MOST_RANGE: f64 = 1e12;

/// How to simulate.
#[derive(Clone, Debug, Default)]
pub struct Simulation {
    /// How a draw becomes a risk.
    pub estimator: Estimator,
    /// Selects the draws.
    pub seed: u64,
    /// If given, each case gets further draws until its standard error is this share of its mean.
    pub precision: Option<f64>,
    /// Hears of each draw.
    pub progress: Progress,
}

impl Simulation {
    /// The excess risk of each case.
    ///
    /// The cases are nested samples of the same draws and share one Gram matrix, so a whole curve
    /// costs little more than its largest point, and its errors are correlated along it.
    ///
    /// Of an infinite power law only the [leading modes](Self::drawn_modes) are drawn. No fit can learn
    /// the rest, which enter by their mean: as noise in the labels, and on the diagonal of X Xᵀ.
    ///
    /// # Errors
    /// Over 10⁸ modes to draw, a size of 0, fewer than 2 or more than 10⁷ draws, too little
    /// memory, [`Error::IllConditioned`], or cancellation.
    pub fn run(
        &self,
        spectrum: &Spectrum,
        noise_variance: f64,
        cases: &[Case],
    ) -> Result<Vec<Estimate>, Error> {
        let modes = Self::drawn_modes(spectrum, cases);
        self.check(spectrum, modes as f64, cases)?;
        let (eigenvalues, coefficients) = spectrum
            .modes()
            .take(modes)
            .map(|(eigenvalue, power)| (eigenvalue, (power / eigenvalue).sqrt()))
            .unzip();
        // Power that no drawn feature carries is noise to the fit, and stays in the risk.
        let unlearnable = spectrum.power_beyond(modes as f64);
        let undrawn_trace = spectrum.law().map_or(0.0, |law| law.trace_beyond(modes as f64));
        let noise_variance =
            require_non_negative("the noise variance", noise_variance)? + unlearnable;
        let population = Population { eigenvalues, coefficients, noise_variance, undrawn_trace };

        let mut risks = vec![Vec::new(); cases.len()];
        let mut missing = cases.to_vec();
        let mut first_stream = 0;
        while let Some(draws) =
            missing.iter().map(|case| case.draws).max().filter(|&draws| draws > 0)
        {
            for draw in self.draws(&population, &missing, first_stream, draws)? {
                draw.into_iter().for_each(|(case, risk)| risks[case].push(risk + unlearnable));
            }
            first_stream += draws;
            for (case, risks) in missing.iter_mut().zip(&risks) {
                case.draws = self.further_draws(Estimate::of(risks))?;
            }
        }
        Ok(risks.iter().map(|risks| Estimate::of(risks)).collect())
    }

    /// The number of modes that [`Self::run`] draws: all of a finite spectrum, and of an infinite one
    /// 32 for each row of the largest case, or 4096 if that is more.
    pub fn drawn_modes(spectrum: &Spectrum, cases: &[Case]) -> usize {
        if spectrum.rank().is_finite() {
            spectrum.rank() as usize
        } else {
            most_rows(cases).saturating_mul(MODES_PER_ROW).max(LEAST_MODES)
        }
    }

    fn further_draws(&self, estimate: Estimate) -> Result<usize, Error> {
        let allowed = self.precision.map_or(f64::INFINITY, |precision| precision * estimate.mean);
        if self.precision.is_none() || estimate.std_error <= allowed {
            return Ok(0);
        }
        let needed = (estimate.draws as f64 * (estimate.std_error / allowed).powi(2)).ceil();
        require_that(
            needed <= MOST_DRAWS,
            "the number of draws that this precision needs",
            "at most 1e7",
            needed,
        )?;
        Ok((needed as usize).saturating_sub(estimate.draws).max(2))
    }

    /// For each draw, the risks of the cases that still want one, with their positions.
    fn draws(
        &self,
        population: &Population,
        cases: &[Case],
        first_stream: usize,
        draws: usize,
    ) -> Result<Vec<Vec<(usize, f64)>>, Error> {
        let (done, spare) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let draw = |index: usize| {
            self.progress.report(
                "simulating",
                done.fetch_add(1, Ordering::Relaxed),
                Some(draws),
            )?;
            let (positions, cases): (Vec<usize>, Vec<Case>) =
                cases.iter().copied().enumerate().filter(|(_, case)| case.draws > index).unzip();
            let mut generator = random_stream(self.seed, (first_stream + index) as u64);
            let risks = match self.estimator {
                Estimator::Averaged => averaged::risks(population, &cases, &mut generator)?,
                Estimator::Plain => {
                    let mut storage =
                        spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
                    let risks = plain::risks(population, &cases, &mut generator, &mut storage)?;
                    if let Ok(mut spare) = spare.lock() {
                        spare.push(storage);
                    }
                    risks
                }
            };
            Ok(positions.into_iter().zip(risks).collect())
        };
        // The first draws serve the largest cases, so they must be shared out one by one.
        (0..draws).into_par_iter().with_max_len(1).map(|at| on_one_thread(|| draw(at))).collect()
    }

    fn check(&self, spectrum: &Spectrum, modes: f64, cases: &[Case]) -> Result<(), Error> {
        require_that(modes <= MOST_MODES, "the number of simulated modes", "at most 1e8", modes)?;
        if let Some(precision) = self.precision {
            require_that(
                precision > 0.0 && precision < 1.0,
                "the precision",
                "between 0 and 1",
                precision,
            )?;
        }
        for &Case { size, filter, draws } in cases {
            require_that(size > 0, "the sample size", "at least 1", size as f64)?;
            require_that(
                (2.0..=MOST_DRAWS).contains(&(draws as f64)),
                "the number of draws",
                "from 2 to 1e7",
                draws as f64,
            )?;
            let range = spectrum.eigenvalue(1.0)
                / (spectrum.eigenvalue(size as f64) + filter.time().recip());
            if range > MOST_RANGE {
                return Err(Error::IllConditioned { size, range });
            }
        }
        let rows = most_rows(cases) as f64;
        let side = rows.min(modes);
        let each = match self.estimator {
            Estimator::Averaged => rows * side + 16.0 * side * side,
            Estimator::Plain => rows * modes + 6.0 * side * side,
        };
        Ok(require_memory(
            "the simulation",
            &[rayon::current_num_threads(), (each + modes) as usize],
        )?)
    }
}
