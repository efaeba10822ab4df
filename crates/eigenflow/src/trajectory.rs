//! A network's descent, step by step beside the flow of its initial kernel.

use eigenflow_filters::{Decomposition, Filter};
use eigenflow_kernels::{Descent, Network};
use eigenflow_numerics::Progress;
use eigenflow_numerics::search::grid;
use nalgebra::{DMatrix, DVector};

use crate::early_stop::{Status, Watch};
use crate::{Column, Error, Predictions, Training};

const MOST_STEPS: f64 = 1e6;
/// A stable descent never lets the loss grow to this multiple of where it began.
const DIVERGED: f64 = 100.0;
/// Noisy data reaches its level in about this many plain steps. Clean data would need up to millions,
/// so momentum then sets in.
const PLAIN_STEPS: u64 = 500;
/// After j steps with momentum, the momentum is j/(j + this). Those steps go as far as j²/12 plain ones.
const DAMPING: f64 = 5.0;
/// The most steps towards a level. They go as far as 190,000 plain ones.
const MOST_STEPS_TO_LEVEL: u64 = 2000;

/// Why a network's training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It took the steps that REML or the caller chose.
    Counted,
    /// Its training error fell to the [level](crate::early_stop::Level).
    Reached,
    /// Its training error levelled off above the level.
    Stalled,
    /// Its training error was still falling after 2000 steps.
    OutOfSteps,
}

impl Ending {
    /// The ending as the command writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Counted => "counted",
            Self::Reached => "reached",
            Self::Stalled => "stalled",
            Self::OutOfSteps => "out-of-steps",
        }
    }
}

/// How far to train.
pub(crate) enum Goal {
    Steps(f64),
    Level(Watch),
}

impl Goal {
    pub fn level(target_error: f64) -> Self {
        // Slow progress is no stall until momentum has had its turn.
        Self::Level(Watch::new(target_error, 2 * PLAIN_STEPS as usize))
    }

    fn most_steps(&self) -> f64 {
        match self {
            Self::Steps(count) => *count,
            Self::Level(_) => MOST_STEPS_TO_LEVEL as f64,
        }
    }

    /// The ending, if training ends at this `step` with this training `error`.
    fn ending(&mut self, step: u64, error: f64) -> Option<Ending> {
        match self {
            Self::Steps(count) => (step as f64 >= *count).then_some(Ending::Counted),
            Self::Level(watch) => match watch.observe(error) {
                Status::Reached => Some(Ending::Reached),
                Status::Stalled => Some(Ending::Stalled),
                Status::Training => (step >= MOST_STEPS_TO_LEVEL).then_some(Ending::OutOfSteps),
            },
        }
    }

    /// The momentum of the step after `step`. Training to a count of steps never has any.
    fn momentum(&self, step: u64) -> Option<f64> {
        match self {
            Self::Steps(_) => None,
            Self::Level(_) => {
                let taken = step.checked_sub(PLAIN_STEPS)? as f64;
                Some(taken / (taken + DAMPING))
            }
        }
    }
}

/// The mean squared errors of the network and of its kernel's flow at one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checkpoint {
    /// The number of steps taken.
    pub step: u64,
    /// The network's error on the training rows.
    pub network_train: f64,
    /// The error of the kernel's flow on the training rows.
    pub kernel_train: f64,
    /// The network's error on the test rows, if there are any.
    pub network_test: Option<f64>,
    /// The error of the kernel's flow on the test rows, if there are any.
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
    pub ending: Ending,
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
    /// Trains from `initial` as far as the `goal`, and on by plain steps as far as the settings ask.
    pub fn follow(
        &self,
        initial: &Network,
        mut goal: Goal,
    ) -> Result<(Stopped, Vec<Checkpoint>), Error> {
        let &Training { rate, continue_to, ref progress, .. } = self.settings;
        let (values, units) = (self.problem.response().values(), self.units);
        let mse = |fitted: &DVector<f64>| (fitted - values).norm_squared() / values.len() as f64;
        let last = goal.most_steps().max(continue_to as f64);
        let limit = self.problem.basis().spectrum().largest().recip();
        if last > MOST_STEPS {
            return Err(Error::TooManySteps { steps: last, usable: 0.5 * limit });
        }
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
            let ending = if stopped.is_none() { goal.ending(step, error) } else { None };
            if ending.is_some() || step == continue_to || spaced.contains(&step) {
                let flow = self.problem.fit(Filter::flow(descent.time())?)?;
                if let Some(ending) = ending {
                    let (apart, moved) =
                        ((&fitted - &flow.fitted).norm(), (&flow.fitted - &start).norm());
                    let departure = if step > 0 { apart / moved } else { 0.0 };
                    let network = descent.network().clone();
                    stopped = Some(Stopped { step, network, departure, ending });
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
            match goal.momentum(step).filter(|_| stopped.is_none()) {
                Some(momentum) => descent.step_with_momentum(momentum),
                None => descent.step(),
            }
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

fn test_error(values: DVector<f64>, target: &Column<'_>) -> Result<f64, Error> {
    Predictions { values, probabilities: None, substitutions: Vec::new(), absent_markers: 0 }
        .mse(target)
}
