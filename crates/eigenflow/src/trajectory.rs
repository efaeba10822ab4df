//! A network's descent, step by step beside the flow of its initial kernel.

use eigenflow_filters::{Decomposition, Filter};
use eigenflow_kernels::{Descent, Network};
use eigenflow_numerics::Progress;
use eigenflow_numerics::search::grid;
use eigenflow_reml::{Analysis, CrossValidation, Rule};
use nalgebra::{DMatrix, DVector};

use crate::{Column, Error, Predictions, Training};

const MOST_STEPS: f64 = 1e6;
/// A stable descent never lets the loss grow to this multiple of where it began.
const DIVERGED: f64 = 100.0;
/// On clean data the cross-validated error is within this factor of its minimum long before it gets
/// there. A network would spend nearly all its steps on that plateau, and overfit.
const PLATEAU: f64 = 1.02;

/// The mean squared errors of the network and of its kernel's flow at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    /// The number of steps taken.
    pub step: u64,
    /// The network's error on the training rows.
    pub network_train: f64,
    /// The flow's.
    pub kernel_train: f64,
    /// The network's error on the test rows, if there are any.
    pub network_test: Option<f64>,
    /// The flow's.
    pub kernel_test: Option<f64>,
}

/// From a network's standardized outputs to the target's own units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Units {
    pub mean: f64,
    pub deviation: f64,
}

impl Units {
    pub fn of(self, outputs: DVector<f64>) -> DVector<f64> {
        (outputs * self.deviation).add_scalar(self.mean)
    }
}

/// The network where its training stopped.
pub(crate) struct Stopped {
    pub step: u64,
    pub network: Network,
    pub departure: f64,
}

pub(crate) struct Trajectory<'a> {
    pub settings: &'a Training,
    pub features: DMatrix<f64>,
    pub units: Units,
    /// The initial kernel, with the initial outputs as its offset.
    pub problem: Decomposition,
    /// The features and the target of held-out rows.
    pub test: Option<(DMatrix<f64>, &'a Column<'a>)>,
}

impl Trajectory<'_> {
    /// Trains from `initial` as far as the `analysis` says, and on as far as the settings ask.
    pub fn follow(
        &self,
        initial: &Network,
        analysis: &Analysis,
    ) -> Result<(Stopped, Vec<Checkpoint>), Error> {
        let &Training { rate, continue_to, ref progress, .. } = self.settings;
        let (values, units) = (self.problem.response().values(), self.units);
        let mse = |fitted: &DVector<f64>| (fitted - values).norm_squared() / values.len() as f64;
        let plateau = analysis.cv.as_ref().filter(|_| analysis.rule == Rule::Cv).map(plateau_time);
        let count = analysis.fit.filter.value();
        let fewest = analysis.reml.map_or(count, |reml| reml.filter.value().min(count));
        let chosen = plateau.map_or(count, |time| (time / rate).round().max(fewest));
        let (last, limit) = (chosen.max(continue_to as f64), analysis.spectrum.largest().recip());
        if last > MOST_STEPS {
            return Err(Error::TooManySteps { steps: last, usable: 0.5 * limit });
        }
        let flow_at = |step: u64| self.problem.fit(Filter::flow(rate * step as f64)?);
        let chosen = chosen as u64;
        let low_enough = plateau.map(|_| flow_at(chosen)).transpose()?.map(|fit| mse(&fit.fitted));
        let spaced = grid(0.0, last.max(1.0).ln(), 0.2);
        let spaced: Vec<u64> = spaced.iter().map(|at| at.exp().round() as u64).chain([0]).collect();

        let standardized = values.add_scalar(-units.mean) / units.deviation;
        let mut descent = Descent::new(initial.clone(), &self.features, standardized, rate)?;
        let start = units.of(descent.fitted());
        let diverged = DIVERGED * mse(&start);
        let (mut curves, mut weights, mut stopped, mut step) = (Vec::new(), Vec::new(), None, 0);
        let stopped = loop {
            let fitted = units.of(descent.fitted());
            let error = mse(&fitted);
            if error.is_nan() || error > diverged {
                let usable = 0.25 * rate.min(limit);
                return Err(Error::Diverged { step, rate, usable });
            }
            let is_close = step as f64 >= fewest && low_enough >= Some(error);
            let stops = stopped.is_none() && (step == chosen || is_close);
            if stops || step == continue_to || spaced.contains(&step) {
                let flow = flow_at(step)?;
                if stops {
                    let (apart, moved) =
                        ((&fitted - &flow.fitted).norm(), (&flow.fitted - &start).norm());
                    let departure = if step > 0 { apart / moved } else { 0.0 };
                    stopped = Some(Stopped { step, network: descent.network().clone(), departure });
                }
                let network_test = self
                    .test
                    .as_ref()
                    .map(|(new, target)| test_error(self.predict(descent.network(), new)?, target));
                curves.push(Checkpoint {
                    step,
                    network_train: error,
                    kernel_train: mse(&flow.fitted),
                    network_test: network_test.transpose()?,
                    kernel_test: None,
                });
                weights.push(flow.weights);
            }
            if let Some(stopped) = stopped.take_if(|_| step >= continue_to) {
                break stopped;
            }
            progress.report("training", step as usize, Some(last as usize))?;
            descent.step();
            step += 1;
        };

        if let Some((new, target)) = &self.test {
            let moves = initial.tangent_predict(
                new,
                &self.features,
                &DMatrix::from_columns(&weights),
                progress,
            )?;
            let start = self.predict(initial, new)?;
            for (point, moved) in curves.iter_mut().zip(moves.column_iter()) {
                point.kernel_test = Some(test_error(moved + &start, target)?);
            }
        }
        Ok((stopped, curves))
    }

    fn predict(&self, network: &Network, features: &DMatrix<f64>) -> Result<DVector<f64>, Error> {
        Ok(self.units.of(network.predict(features, &Progress::default())?))
    }
}

/// The first time on the path whose error is on the plateau around the minimum.
fn plateau_time(cv: &CrossValidation) -> f64 {
    let mut points = cv.path.times.iter().zip(&cv.path.errors);
    let first = points.find(|&(_, &error)| error <= PLATEAU * cv.best_mse);
    first.map_or(f64::INFINITY, |(&time, _)| time).min(cv.best.time())
}

fn test_error(values: DVector<f64>, target: &Column<'_>) -> Result<f64, Error> {
    Predictions { values, probabilities: None, substitutions: Vec::new() }.mse(target)
}
