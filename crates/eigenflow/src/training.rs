//! A real network, trained for as long as its own tangent kernel says.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family};
use eigenflow_kernels::Network;
use eigenflow_numerics::{Progress, Span, SymmetricMatrix};
use eigenflow_reml::{Plan, Stop, Tails, analyze};

use crate::encoding::Scaling;
use crate::model::Predictor;
use crate::prepared::{Encoded, Settings, prepare_one};
use crate::trajectory::{Checkpoint, Trajectory, Units};
use crate::{Column, Error, Fitted, Inputs, Missing, Model, Prepared, Summary, Verdicts};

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
    /// Carries the curves on to this step, if it is past the stop.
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

/// The result of [`Training::run`].
#[derive(Clone, Debug)]
pub struct Trained {
    /// The network at its stop, with the analysis of its initial tangent kernel.
    pub fitted: Fitted,
    /// The steps that the network took: the analysis's count, unless cross-validation went past REML's.
    /// A network outruns its kernel, so past REML's count it stops once it fits the training rows as
    /// closely as the kernel does where its cross-validated error comes within 2% of the lowest.
    pub steps: u64,
    /// The curves, at steps that are evenly spaced in their logarithm, and at the stop.
    pub curves: Vec<Checkpoint>,
    /// The distance between the network's fit and the flow's at the stop, as a share of how
    /// far the flow has moved.
    pub departure: f64,
}

impl Trained {
    /// The summary of the kernel's analysis, with verdicts that say where the network stopped.
    pub fn summary(&self) -> Summary {
        Summary {
            verdicts: Verdicts::of_network(&self.fitted, self.steps),
            ..self.fitted.summary()
        }
    }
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
        if inputs.columns().count() > inputs.features().len() || inputs.gram().is_some() {
            return Err(Error::Unsupported(
                "a network takes features only: no covariates, offset or supplied kernel",
            ));
        }
        let settings =
            Settings { scaling: Scaling::STANDARD, intercept: false, missing: self.missing };
        let Prepared { encoded, preprocessing, targets, .. } =
            prepare_one(inputs.clone(), target, settings)?;
        let (Encoded::Features(features), None) = (encoded, &targets[0].classes) else {
            return Err(target.problem("holds classes, and this network fits numbers"));
        };
        let (features, response) =
            (Arc::unwrap_or_clone(features), targets[0].responses[0].clone());
        let values = response.values().clone();
        if Span::intercept(values.len()).residual(&values).norm() == 0.0 {
            return Err(eigenflow_reml::Error::ConstantResponse.into());
        }
        let network = Network::new(features.ncols(), self.width, self.depth, self.seed)?;
        let units = Units { mean: values.mean(), deviation: values.variance().sqrt() };
        let initial = units.of(network.predict(&features, &self.progress)?);
        Eigenbasis::require_room(values.len())?;
        let basis = Eigenbasis::of_kernel_watched(
            &SymmetricMatrix::new(&network.tangent_kernel(&features)?)?,
            Span::empty(values.len()),
            &self.progress,
        )?;
        let mut problem = Decomposition::in_basis(basis, response.with_offset(initial)?)?;
        let plan = Plan {
            family: Family::Descent { rate: self.rate },
            stop: self.stop,
            tails: self.tails,
            always_cross_validate: self.always_cross_validate,
            centre_test: true,
        };
        let analysis = analyze(&mut problem, &plan)?;
        let test = test.map(|(inputs, target)| {
            let rows: Vec<usize> = (0..inputs.rows(&[])?).collect();
            Ok::<_, Error>((preprocessing.apply(inputs, &rows)?.features, target))
        });
        let trajectory =
            Trajectory { settings: self, features, units, problem, test: test.transpose()? };
        let (stopped, curves) = trajectory.follow(&network, &analysis)?;
        let predictor = Predictor::Network(stopped.network, units);
        let model = Model::new(&targets[0], preprocessing, predictor, &analysis);
        let fitted =
            Fitted { model, analysis, usage: targets[0].usage.clone(), candidates: Vec::new() };
        Ok(Trained { fitted, steps: stopped.step, curves, departure: stopped.departure })
    }
}
