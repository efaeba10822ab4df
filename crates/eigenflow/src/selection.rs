//! The choice of a kernel by cross-validated error.

use eigenflow_numerics::random_stream;
use eigenflow_reml::Plan;
use rand::seq::index;
use serde::Serialize;

use crate::prepared::Encoded;
use crate::solving::DENSE_KERNEL;
use crate::target::Target;
use crate::{Error, Fitted, KernelChoice, KernelSummary, Prepared, SolverChoice, Solving};

/// The candidates for γ are the default times these powers of [`RATIO`].
const STEPS: std::ops::RangeInclusive<i32> = -4..=4;
const RATIO: f64 = 2.5;
/// A step in γ that leaves more than this share of the error ends the search in its direction.
const PROGRESS: f64 = 0.995;
/// A kernel that is within this factor of the best on a sample of the rows is tried on all of them.
const CONTENDER: f64 = 1.03;

/// One kernel that was tried.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// The kernel.
    #[serde(flatten)]
    pub kernel: KernelSummary,
    /// The rows that it was tried on. A large table tries most kernels only on a sample.
    pub n: usize,
    /// Its cross-validated error, if it could be fitted.
    pub cv_mse: Option<f64>,
    /// Why it could not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A search for the best kernel of each target of one table.
struct Search<'a, 'b> {
    table: &'b Prepared<'a>,
    plan: Plan,
    solving: Solving,
    /// For each target, its best fit so far, and all that was tried.
    best: Vec<Option<Fitted>>,
    tried: Vec<Vec<Candidate>>,
    first_failure: Option<Error>,
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(table: &'b Prepared<'a>, plan: &Plan, solving: Solving) -> Self {
        let count = table.targets.len();
        Self {
            table,
            plan: Plan { always_cross_validate: true, ..*plan },
            solving,
            best: vec![None; count],
            tried: vec![Vec::new(); count],
            first_failure: None,
        }
    }

    /// Each target's error under a kernel, which is infinite if that cannot be fitted.
    fn attempt(&mut self, choice: KernelChoice) -> Result<Vec<f64>, Error> {
        let kernel = KernelSummary::of_function(self.table.function(choice)?);
        let mut candidate = Candidate { kernel, n: self.table.rows(), cv_mse: None, failure: None };
        let fits = match self.table.clone().fit(choice, &self.plan, &self.solving) {
            Ok(fits) => fits,
            Err(error) if error.is_cancellation() => return Err(error),
            Err(error) => {
                candidate.failure = Some(error.to_string());
                self.tried.iter_mut().for_each(|tried| tried.push(candidate.clone()));
                self.first_failure.get_or_insert(error);
                return Ok(vec![f64::INFINITY; self.best.len()]);
            }
        };
        let errors = fits.iter().map(|fit| fit.cv_mse().unwrap_or(f64::INFINITY)).collect();
        for ((fit, best), tried) in fits.into_iter().zip(&mut self.best).zip(&mut self.tried) {
            tried.push(Candidate { cv_mse: fit.cv_mse(), ..candidate.clone() });
            *best = Some(match best.take() {
                Some(earlier) => better(earlier, fit),
                None => fit,
            });
        }
        Ok(errors)
    }

    fn rbf(&mut self, step: i32) -> Result<Vec<f64>, Error> {
        self.attempt(KernelChoice::Rbf { gamma: Some(self.table.gamma() * RATIO.powi(step)) })
    }

    /// Walks from the step `start` in each of the `directions` while some target gains. Returns
    /// each target's lowest error, with its step.
    fn climb(&mut self, start: i32, directions: &[i32]) -> Result<Vec<(f64, i32)>, Error> {
        let mut lowest: Vec<(f64, i32)> =
            self.rbf(start)?.into_iter().map(|error| (error, start)).collect();
        for direction in directions {
            let mut step = start + direction;
            while STEPS.contains(&step) {
                let mut gains = false;
                for (lowest, error) in lowest.iter_mut().zip(self.rbf(step)?) {
                    gains |= error < PROGRESS * lowest.0;
                    if error < lowest.0 {
                        *lowest = (error, step);
                    }
                }
                if !gains {
                    break;
                }
                step += direction;
            }
        }
        Ok(lowest)
    }
}

/// The fit of lower error, with the stronger of the two tests.
fn better(first: Fitted, second: Fitted) -> Fitted {
    let (mut kept, other) =
        if second.cv_mse() < first.cv_mse() { (second, first) } else { (first, second) };
    let (test, rival) = (&mut kept.analysis.test, other.analysis.test);
    let gaussian_log10_p_value = test.gaussian_log10_p_value.min(rival.gaussian_log10_p_value);
    if rival.log10_p_value < test.log10_p_value {
        *test = rival;
    }
    test.gaussian_log10_p_value = gaussian_log10_p_value;
    kept
}

impl Prepared<'_> {
    /// The fit of each target under the best rbf kernel. With `any_kind`, the linear and the ntk
    /// kernel compete too.
    ///
    /// Its p-value is the smallest among the kernels, times the number that could have been tried.
    pub(crate) fn select(
        &self,
        any_kind: bool,
        plan: &Plan,
        solving: &Solving,
    ) -> Result<Vec<Fitted>, Error> {
        const NTK: KernelChoice = KernelChoice::Ntk { depth: None };
        // This refuses a supplied kernel and genotypes, which leave nothing to choose.
        self.function(NTK)?;
        let mut search = Search::new(self, plan, solving.clone());
        let (mut start, mut directions, mut with_ntk) = (0, &[1, -1][..], any_kind);
        if let Some(sample) = self.sample(solving.seed) {
            let mut trial = Search::new(
                &sample,
                plan,
                Solving { solver: SolverChoice::Dense, ..solving.clone() },
            );
            let lowest = trial.climb(start, directions)?;
            if any_kind {
                let errors = trial.attempt(NTK)?;
                with_ntk =
                    errors.iter().zip(&lowest).any(|(ntk, (rbf, _))| *ntk <= CONTENDER * rbf);
            }
            // More rows resolve finer detail, so the best γ grows with them.
            start = lowest.iter().map(|&(_, step)| step).min().unwrap_or(start);
            (directions, search.tried) = (&[1], trial.tried);
        }
        if any_kind {
            search.attempt(KernelChoice::Linear)?;
        }
        if with_ntk {
            search.attempt(NTK)?;
        }
        search.climb(start, directions)?;

        let Some(mut fits) = search.best.into_iter().collect::<Option<Vec<Fitted>>>() else {
            return Err(search.first_failure.unwrap_or(Error::NoFeatures));
        };
        let allowance = ((STEPS.count() + 2 * usize::from(any_kind)) as f64).log10();
        for (fit, tried) in fits.iter_mut().zip(search.tried) {
            let test = &mut fit.analysis.test;
            for logarithm in [&mut test.log10_p_value, &mut test.gaussian_log10_p_value] {
                *logarithm = (*logarithm + allowance).min(0.0);
            }
            fit.candidates = tried;
        }
        Ok(fits)
    }

    /// As many random rows as the dense solver takes by default, if the table has far more.
    fn sample(&self, seed: u64) -> Option<Prepared<'static>> {
        let Encoded::Features(features) = &self.encoded else { return None };
        if self.rows() < 2 * DENSE_KERNEL {
            return None;
        }
        let rows = index::sample(&mut random_stream(seed, 3), self.rows(), DENSE_KERNEL).into_vec();
        let select = |target: &Target| Target {
            responses: target.responses.iter().map(|response| response.select(&rows)).collect(),
            ..target.clone()
        };
        Some(Prepared {
            encoded: Encoded::Features(features.select_rows(&rows).into()),
            span: self.span.select(&rows),
            preprocessing: self.preprocessing.clone(),
            targets: self.targets.iter().map(select).collect(),
        })
    }
}
