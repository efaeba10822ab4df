//! Whole learning curves: the theory with its simulation, or the curve of a data set.

use eigenflow_de::{RidgePoint, Risk, Sample, SamplePoint, Task};
use eigenflow_filters::{Family, Filter};
use eigenflow_montecarlo::{Case, Estimate, Simulation};
use eigenflow_numerics::{Progress, Spectrum};
use eigenflow_reml::Solver;
use rayon::prelude::*;

use crate::regression::Prepared;
use crate::{Column, Error, Inputs, Regression, Usage};

/// How to simulate a curve.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// The draws at each size. With a precision to reach this is where they start, and the default
    /// is few at large sizes, where one draw scatters little; otherwise the default is 16.
    pub count: Option<usize>,
    /// The modes of an infinite power law that are simulated, by default 50,000.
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
    /// The heuristic's exponent, for an infinite power law.
    pub heuristic_exponent: Option<f64>,
    /// The number of modes that were simulated.
    pub simulated_modes: Option<usize>,
}

impl Curve {
    /// Noiseless ridge at its best λ, for n = 16, 32, …, 1024, without a simulation.
    pub fn new(spectrum: Spectrum) -> Self {
        let sizes = (4..=10).map(|power| 1 << power).collect();
        Self {
            spectrum,
            noise_variance: 0.0,
            sizes,
            family: Family::Ridge,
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
            .map(|&size| self.point(&task, size))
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
        Ok(LearningCurve {
            points,
            exponent,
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
            (Some(law), None) if law.modes().is_infinite() => law.truncated(50_000)?.into(),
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
        finite
            .into_iter()
            .zip(estimates)
            .for_each(|(point, estimate)| point.simulated = Some(estimate));
        Ok(spectrum.rank() as usize)
    }
}

/// The result of [`Regression::learning_curve`].
#[derive(Clone, Debug, PartialEq)]
pub struct DataCurve {
    /// Ridge's test error at each size.
    pub points: Vec<SamplePoint>,
    /// At the full size, one percent more data lowers the test error by this many percent.
    pub local_exponent: f64,
    /// Which rows and columns were used.
    pub usage: Usage,
}

impl Regression {
    /// The test error of ridge on random subsets of the rows, from one decomposition and no refits.
    ///
    /// It uses the kernel and the preprocessing of this regression, at `lambda` or else at the best
    /// one for each size. The default `sizes` halve from all the rows down to about 16.
    ///
    /// # Errors
    /// A size beyond the rows, and those of [`Self::fit_each`].
    pub fn learning_curve(
        &self,
        inputs: Inputs<'_>,
        target: &Column<'_>,
        sizes: Option<&[usize]>,
        lambda: Option<f64>,
    ) -> Result<DataCurve, Error> {
        let curve = |Prepared { problem, response, usage, .. }: Prepared<'_, '_>| {
            let rows = usage.rows.len();
            if let Some(&size) = sizes.unwrap_or_default().iter().find(|&&size| size > rows) {
                return Err(eigenflow_de::Error::BeyondSample { size, rows }.into());
            }
            let mut problem = problem.decompose(response)?;
            if problem.losses().total() == 0.0 {
                return Err(eigenflow_reml::Error::ConstantResponse.into());
            }
            let path = problem.left_out_path(Family::Ridge, 0.0)?;
            let sample = Sample {
                rows,
                spectrum: problem.basis().spectrum(),
                left_out_error: &|lambda| path.error_at(lambda.recip()),
            };
            let least = (2 * problem.span().rank()).max(12);
            let halved: Vec<usize> = (0..usize::BITS)
                .rev()
                .map(|times| rows >> times)
                .filter(|&size| size >= least || size == rows)
                .collect();
            let points = sizes
                .unwrap_or(&halved)
                .iter()
                .map(|&size| sample.point(size, lambda))
                .collect::<Result<_, _>>()?;
            Ok(DataCurve { points, local_exponent: sample.local_exponent(lambda)?, usage })
        };
        Ok(self.each_target(inputs, std::slice::from_ref(target), &curve)?.remove(0))
    }
}
