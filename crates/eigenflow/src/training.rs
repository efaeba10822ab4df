//! A real network, trained for as long as its own tangent kernel says.

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Filter, Fit, Response};
use eigenflow_kernels::{Descent, Network};
use eigenflow_numerics::search::grid;
use eigenflow_numerics::{Progress, Span, SymmetricMatrix};
use eigenflow_reml::{Plan, Stop, Tails, analyze};
use nalgebra::{DMatrix, DVector};

use crate::encoding::Scaling;
use crate::model::Predictor;
use crate::preprocessing::Preprocessing;
use crate::{Column, Error, Fitted, Inputs, Missing, Model, Predictions, Usage};

const MOST_STEPS: f64 = 1e6;
/// A stable descent never lets the loss grow to this multiple of where it began.
const DIVERGED: f64 = 100.0;

/// How to train a ReLU network by full-batch descent.
///
/// The features and the target are standardized, and all results are in the target's own units.
#[derive(Clone, Debug)]
pub struct Training {
    /// The units in each hidden layer.
    pub width: usize,
    /// The number of hidden layers.
    pub depth: usize,
    /// The learning rate, for the loss (1/2n)‖f − y‖².
    pub rate: f64,
    /// How to choose the step count.
    pub stop: Stop,
    /// What the test may assume of the noise.
    pub tails: Tails,
    /// Cross-validate whatever the stopping rule, as prediction intervals need.
    pub always_cross_validate: bool,
    /// Carries the curves on to this step, if it is past the chosen one.
    pub continue_to: u64,
    /// What to do about missing cells.
    pub missing: Missing,
    /// Selects the initial weights.
    pub seed: u64,
    /// Hears of each step, and can cancel.
    pub progress: Progress,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            width: 500,
            depth: 2,
            rate: 0.01,
            stop: Stop::default(),
            tails: Tails::default(),
            always_cross_validate: false,
            continue_to: 0,
            missing: Missing::default(),
            seed: 0,
            progress: Progress::default(),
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
    /// The flow's.
    pub kernel_train: f64,
    /// The network's error on the test rows, if there are any.
    pub network_test: Option<f64>,
    /// The flow's.
    pub kernel_test: Option<f64>,
}

/// The result of [`Training::run`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// The network at the chosen step, with the analysis of its initial tangent kernel.
    pub fitted: Fitted,
    /// The curves, at steps that are evenly spaced in their logarithm, and at the chosen one.
    pub curves: Vec<Checkpoint>,
    /// The distance between the network's fit and the flow's at the chosen step, as a share of how
    /// far the flow has moved.
    pub departure: f64,
}

/// Held-out rows, with the error of the kernel's flow on them at each checkpoint.
struct TestSet<'a> {
    features: DMatrix<f64>,
    target: &'a Column<'a>,
    flow_errors: Vec<f64>,
}

fn test_error(values: DVector<f64>, target: &Column<'_>) -> Result<f64, Error> {
    Predictions { values, substitutions: Vec::new() }.mse(target)
}

impl Training {
    /// Initializes the network, tests for signal, chooses the step count and trains.
    ///
    /// # Errors
    /// Covariates, an offset or a supplied kernel; a rate too large for the kernel or for the
    /// network; over a million steps; and those of [`Regression::fit_each`](crate::Regression::fit_each).
    pub fn run(
        &self,
        inputs: &Inputs<'_>,
        target: &Column<'_>,
        test: Option<(&Inputs<'_>, &Column<'_>)>,
    ) -> Result<Trained, Error> {
        if inputs.columns().count() > inputs.features.len() || inputs.gram.is_some() {
            return Err(Error::Unsupported(
                "a network takes features only: no covariates, offset or supplied kernel",
            ));
        }
        let mut usage =
            Usage::of_each(inputs, std::slice::from_ref(target), self.missing)?.remove(0);
        let preprocessing = Preprocessing::learn(inputs, &usage.rows, Scaling::Standard, false)?;
        preprocessing.describe(&mut usage);
        let features = preprocessing.apply(inputs, &usage.rows)?.features;
        let response = Response::new(target.gather(usage.rows.iter().copied())?)?;
        let values = response.values().clone();
        if Span::intercept(values.len()).residual(&values).norm() == 0.0 {
            return Err(eigenflow_reml::Error::ConstantResponse.into());
        }
        let (mean, deviation) = (values.mean(), values.variance().sqrt());
        let in_units = |outputs: DVector<f64>| (outputs * deviation).add_scalar(mean);

        let network = Network::new(features.ncols(), self.width, self.depth, self.seed)?;
        let initial = in_units(network.predict(&features, &self.progress)?);
        Eigenbasis::require_room(values.len())?;
        let basis = Eigenbasis::of_kernel_watched(
            &SymmetricMatrix::new(&network.tangent_kernel(&features)?)?,
            Span::empty(values.len()),
            &self.progress,
        )?;
        let mut problem = Decomposition::in_basis(basis, response.with_offset(initial.clone())?)?;
        let plan = Plan {
            family: Family::Descent { rate: self.rate },
            stop: self.stop,
            tails: self.tails,
            always_cross_validate: self.always_cross_validate,
            centre_test: true,
        };
        let analysis = analyze(&mut problem, &plan)?;
        let last = analysis.fit.filter.value().max(self.continue_to as f64);
        let limit = analysis.spectrum.largest().recip();
        if last > MOST_STEPS {
            return Err(Error::TooManySteps { steps: last, limit });
        }
        let chosen = analysis.fit.filter.value() as u64;
        let steps = checkpoints(chosen, last as u64);
        let flow_at = |&step: &u64| problem.fit(Filter::flow(self.rate * step as f64)?);
        let flows: Vec<Fit> = steps.iter().map(flow_at).collect::<Result<_, _>>()?;
        let test = test.map(|(inputs, target)| {
            let rows: Vec<usize> = (0..inputs.rows(&[])?).collect();
            let new = preprocessing.apply(inputs, &rows)?.features;
            let weights =
                DMatrix::from_fn(values.len(), flows.len(), |row, at| flows[at].weights[row]);
            let moves = network.tangent_predict(&new, &features, &weights, &self.progress)?;
            let initial = in_units(network.predict(&new, &self.progress)?);
            let errors = moves.column_iter().map(|moved| test_error(moved + &initial, target));
            Ok::<_, Error>(TestSet {
                flow_errors: errors.collect::<Result<_, _>>()?,
                features: new,
                target,
            })
        });
        let test = test.transpose()?;

        let mut chosen_state = (network.clone(), 0.0);
        let mut descent =
            Descent::new(network, &features, values.add_scalar(-mean) / deviation, self.rate)?;
        let mse = |fitted: &DVector<f64>| (fitted - &values).norm_squared() / values.len() as f64;
        let (mut curves, mut taken) = (Vec::new(), 0);
        for (at, (step, flow)) in steps.into_iter().zip(flows).enumerate() {
            while taken < step {
                self.progress.report("training", taken as usize, Some(last as usize))?;
                descent.step();
                taken += 1;
                let growth = mse(&in_units(descent.fitted())) / mse(&initial);
                if growth.is_nan() || growth > DIVERGED {
                    let usable = 0.25 * self.rate.min(limit);
                    return Err(Error::Diverged { step: taken, rate: self.rate, usable });
                }
            }
            let fitted = in_units(descent.fitted());
            if step == chosen && step > 0 {
                let departure = (&fitted - &flow.fitted).norm() / (&flow.fitted - &initial).norm();
                chosen_state = (descent.network().clone(), departure);
            }
            let network_test = test.as_ref().map(|test| {
                let outputs = descent.network().predict(&test.features, &Progress::default())?;
                test_error(in_units(outputs), test.target)
            });
            curves.push(Checkpoint {
                step,
                network_train: mse(&fitted),
                kernel_train: mse(&flow.fitted),
                network_test: network_test.transpose()?,
                kernel_test: test.as_ref().map(|test| test.flow_errors[at]),
            });
        }

        let (network, departure) = chosen_state;
        let model = Model::new(
            target.name.clone(),
            preprocessing,
            Predictor::Network(network, mean, deviation),
            &analysis,
        );
        Ok(Trained { fitted: Fitted { model, analysis, usage }, curves, departure })
    }
}

fn checkpoints(chosen: u64, last: u64) -> Vec<u64> {
    let spaced = grid(0.0, (last.max(1) as f64).ln(), 0.2)
        .into_iter()
        .map(|at| (at.exp().round() as u64).min(last));
    let mut steps: Vec<u64> = spaced.chain([0, chosen, last]).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}
