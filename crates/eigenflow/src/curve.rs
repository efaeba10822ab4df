//! The learning curve of a spectrum: the theory, with its simulation.

use eigenflow_de::{RidgePoint, Risk, Task};
use eigenflow_filters::{Family, Filter};
use eigenflow_montecarlo::{Case, Estimate, Simulation};
use eigenflow_numerics::dense::on_one_thread;
use eigenflow_numerics::{Progress, Spectrum};
use rayon::prelude::*;

use crate::Error;

/// How to simulate a curve.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// The draws at each size. With a precision to reach this is where they start, and the default
    /// is few at large sizes, where one draw scatters little; otherwise the default is 16.
    pub count: Option<usize>,
    /// Cuts a power law off after this many modes, in the simulation alone. By default it is whole.
    pub modes: Option<usize>,
    /// The estimator, the seed and the precision.
    pub simulation: Simulation,
}

/// A learning curve to compute from a spectrum.
#[derive(Clone, Debug)]
pub struct Curve {
    /// The spectrum and the target.
    pub spectrum: Spectrum,
    /// The variance of the noise in the labels.
    pub noise_variance: f64,
    /// The sample sizes.
    pub sizes: Vec<usize>,
    /// Ridge or flow.
    pub family: Family,
    /// λ or the time. Without it, the best one at each size.
    pub value: Option<f64>,
    /// The simulation to run beside the theory, if any.
    pub draws: Option<Draws>,
    /// Hears of each size and draw, and can cancel.
    pub progress: Progress,
}

/// One sample size of a [`LearningCurve`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    /// The sample size.
    pub size: usize,
    /// The filter used there.
    pub filter: Filter,
    /// The predicted excess risk.
    pub risk: Risk,
    /// κ and the degrees of freedom, for ridge.
    pub ridge: Option<RidgePoint>,
    /// The mode-counting heuristic.
    pub heuristic: f64,
    /// The simulated excess risk. A point whose risk is infinite is not simulated.
    pub simulated: Option<Estimate>,
}

/// The result of [`Curve::compute`].
#[derive(Clone, Debug, PartialEq)]
pub struct LearningCurve {
    /// The points, in the order of the sizes.
    pub points: Vec<CurvePoint>,
    /// The predicted s in risk ∝ n^(−s). Only an infinite power law has one, and only where training
    /// is the best or, without noise, endless.
    pub exponent: Option<f64>,
    /// Whether a logarithm of n multiplies that power, as it does at α′ − 1 = 2α.
    pub logarithm: bool,
    /// Whether the exponent has stopped at its cap, so that a smoother target would not raise it.
    pub saturated: bool,
    /// The heuristic's exponent, for an infinite power law.
    pub heuristic_exponent: Option<f64>,
    /// The number of modes that were [drawn](Simulation::drawn_modes).
    pub simulated_modes: Option<usize>,
}

impl LearningCurve {
    /// The s in `value` ∝ n^(−s) between the two largest sizes. There is none without two different
    /// sizes whose values are positive and finite.
    ///
    /// ```
    /// use eigenflow::{Curve, Spectrum};
    ///
    /// let curve = Curve::new(Spectrum::power_law(1.5, 2.0)?).compute()?;
    /// let measured = curve.measured_exponent(|point| point.risk.total());
    /// assert!(measured.is_some_and(|exponent| (exponent - 1.0).abs() < 0.01));
    /// assert_eq!(curve.measured_exponent(|point| point.risk.variance), None);
    /// # Ok::<(), eigenflow::Error>(())
    /// ```
    pub fn measured_exponent(&self, value: impl Fn(&CurvePoint) -> f64) -> Option<f64> {
        let last = self.points.iter().max_by_key(|point| point.size)?;
        let smaller = self.points.iter().filter(|point| point.size < last.size);
        let before = smaller.max_by_key(|point| point.size)?;
        let growth = last.size as f64 / before.size as f64;
        Some((value(before) / value(last)).ln() / growth.ln()).filter(|slope| slope.is_finite())
    }
}

impl Curve {
    /// The default training method.
    pub const FAMILY: Family = Family::Ridge;
    /// The default noise variance.
    pub const NOISE_VARIANCE: f64 = 0.0;

    /// Noiseless ridge at its best λ, for n = 16, 32, …, 1024, without a simulation.
    pub fn new(spectrum: Spectrum) -> Self {
        let sizes = (4..=10).map(|power| 1 << power).collect();
        Self {
            spectrum,
            noise_variance: Self::NOISE_VARIANCE,
            sizes,
            family: Self::FAMILY,
            value: None,
            draws: None,
            progress: Progress::default(),
        }
    }

    /// Computes the curve, its sizes in parallel.
    ///
    /// # Errors
    /// The descent family, and those of [`Task`] and [`Simulation::run`].
    pub fn compute(&self) -> Result<LearningCurve, Error> {
        let task = Task::new(self.spectrum.clone(), self.noise_variance)?;
        let mut points: Vec<CurvePoint> = self
            .sizes
            .par_iter()
            .map(|&size| on_one_thread(|| self.point(&task, size)))
            .collect::<Result<_, Error>>()?;
        let simulated_modes =
            self.draws.as_ref().map(|draws| self.simulate(draws, &mut points)).transpose()?;
        let endless = |value| {
            self.noise_variance == 0.0
                && self.family.filter(value).is_ok_and(|filter| filter.time().is_infinite())
        };
        let exponents = task.exponents();
        let exponent = exponents
            .filter(|_| self.value.is_none_or(endless))
            .map(|of| if self.family == Family::Flow { of.flow } else { of.ridge });
        let can_saturate =
            exponent.is_some() && (self.family == Family::Ridge || self.noise_variance == 0.0);
        Ok(LearningCurve {
            points,
            exponent,
            logarithm: can_saturate && exponents.is_some_and(|of| of.logarithm),
            saturated: can_saturate && exponents.is_some_and(|of| of.saturated),
            heuristic_exponent: exponents.map(|of| of.heuristic),
            simulated_modes,
        })
    }

    fn point(&self, task: &Task, size: usize) -> Result<CurvePoint, Error> {
        self.progress.report("computing the curve", 0, None)?;
        let (value, risk, ridge) = match self.family {
            Family::Ridge => {
                let point = self
                    .value
                    .map_or_else(|| task.best_ridge(size), |lambda| task.ridge(size, lambda))?;
                (point.lambda, point.risk, Some(point))
            }
            Family::Flow => {
                let point = self
                    .value
                    .map_or_else(|| task.best_flow(size), |time| task.flow(size, time))?;
                (point.time, point.risk, None)
            }
            Family::Descent { .. } => {
                return Err(Error::Unsupported(
                    "learning curves are for ridge and flow; descent follows flow at t = rate × steps",
                ));
            }
        };
        Ok(CurvePoint {
            size,
            filter: self.family.filter(value)?,
            risk,
            ridge,
            heuristic: task.heuristic(size)?,
            simulated: None,
        })
    }

    fn simulate(&self, draws: &Draws, points: &mut [CurvePoint]) -> Result<usize, Error> {
        let spectrum = match (self.spectrum.law(), draws.modes) {
            (Some(law), Some(modes)) => law.truncated(modes)?.into(),
            (None, Some(_)) => {
                return Err(Error::Unsupported(
                    "a tabulated spectrum is simulated whole, so it takes no number of simulated modes",
                ));
            }
            (_, None) => self.spectrum.clone(),
        };
        let count = |size: usize| {
            draws.count.unwrap_or(if draws.simulation.precision.is_some() {
                (1024 / size).clamp(4, 64)
            } else {
                16
            })
        };
        let finite: Vec<&mut CurvePoint> =
            points.iter_mut().filter(|point| point.risk.total().is_finite()).collect();
        let cases: Vec<Case> = finite
            .iter()
            .map(|point| Case { size: point.size, filter: point.filter, draws: count(point.size) })
            .collect();
        let simulation = Simulation { progress: self.progress.clone(), ..draws.simulation.clone() };
        let estimates = simulation.run(&spectrum, self.noise_variance, &cases)?;
        for (point, estimate) in finite.into_iter().zip(estimates) {
            point.simulated = Some(estimate);
        }
        Ok(Simulation::drawn_modes(&spectrum, &cases))
    }
}
