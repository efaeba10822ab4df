//! A real network, trained for as long as its own tangent kernel says.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Response};
use eigenflow_kernels::Network;
use eigenflow_numerics::{Progress, Span, SymmetricMatrix};
use eigenflow_reml::{Plan, Stop, Tails, analyze};
use nalgebra::{DMatrix, DVector};

use crate::early_stop::{Level, Targets};
use crate::encoding::Scaling;
use crate::model::Predictor;
use crate::prepared::{Encoded, Settings, prepare_one};
use crate::trajectory::{Checkpoint, Ending, Goal, Trajectory, Units};
use crate::{Column, Error, Fitted, Inputs, Missing, Model, Prepared, Solving, Summary, Verdicts};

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
    /// When to stop. [`Stop::Auto`] and [`Stop::Cv`] train to the kernel's [`Level`] of training error,
    /// with momentum after 500 steps and for 2000 at most. [`Stop::Reml`] and [`Stop::At`] give
    /// a count of plain steps.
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
    /// The steps that the network took. If it trained to a level, they are not the analysis's count.
    pub steps: u64,
    /// The level of training error that it trained to, if it had one.
    pub target_error: Option<f64>,
    /// Why training ended.
    pub ending: Ending,
    /// The curves, at steps that are evenly spaced in their logarithm, and at the stop.
    pub curves: Vec<Checkpoint>,
    /// The distance between the network's fit and the flow's at the stop, as a share of how
    /// far the flow has moved.
    pub departure: f64,
}

impl Trained {
    /// The summary of the kernel's analysis, with verdicts that say where the network stopped.
    pub fn summary(&self) -> Summary {
        Summary { verdicts: Verdicts::of_network(self), ..self.fitted.summary() }
    }
}

impl Training {
    /// Initializes the network, tests for signal, chooses where to stop and trains.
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
        if inputs.columns().count() > inputs.features().len()
            || !matches!(inputs.source, crate::Source::Features(_))
        {
            return Err(Error::Unsupported(
                "a network takes features only: no covariates, offset, genotypes or supplied kernel",
            ));
        }
        let settings =
            Settings { scaling: Scaling::STANDARD, intercept: false, missing: self.missing };
        let Prepared { encoded, preprocessing, targets, .. } =
            prepare_one(inputs.borrowed(), target, settings)?;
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
        let kernel = network.tangent_kernel(&features)?;
        let kernel = SymmetricMatrix::new(&kernel)?;
        let target_error = self.target_error(&kernel, &response, &initial)?;
        let basis =
            Eigenbasis::of_kernel_watched(&kernel, Span::empty(values.len()), &self.progress)?;
        let mut problem = Decomposition::in_basis(basis, response.with_offset(initial)?)?;
        let plan = Plan {
            family: Family::Descent { rate: self.rate },
            stop: self.stop,
            tails: self.tails,
            always_cross_validate: self.always_cross_validate,
            centre_test: true,
        };
        let analysis = analyze(&mut problem, &plan)?;
        let goal = target_error.map_or(Goal::Steps(analysis.fit.filter.value()), Goal::level);
        let test = test.map(|(inputs, target)| {
            let rows: Vec<usize> = (0..inputs.rows(&[])?).collect();
            Ok::<_, Error>((preprocessing.apply(inputs, &rows)?.features, target))
        });
        let trajectory =
            Trajectory { settings: self, features, units, problem, test: test.transpose()? };
        let (stopped, curves) = trajectory.follow(&network, goal)?;
        let predictor = Predictor::Network(stopped.network, units);
        let model = Model::new(&targets[0], preprocessing, predictor, &analysis);
        let fitted =
            Fitted { model, analysis, usage: targets[0].usage.clone(), candidates: Vec::new() };
        Ok(Trained {
            fitted,
            steps: stopped.step,
            target_error,
            ending: stopped.ending,
            curves,
            departure: stopped.departure,
        })
    }

    /// The level of training error to stop at, unless the stop is a count of steps.
    ///
    /// It cannot share the decomposition of the analysis. That one is of the whole kernel, which the
    /// network follows, and the level's is of the kernel with the intercept projected out. Beyond
    /// 1000 rows the level takes the Lanczos solver.
    fn target_error(
        &self,
        kernel: &SymmetricMatrix<'_>,
        response: &Response,
        initial: &DVector<f64>,
    ) -> Result<Option<f64>, Error> {
        if matches!(self.stop, Stop::Reml | Stop::At(_)) {
            return Ok(None);
        }
        let column = |values: &DVector<f64>| DMatrix::from_columns(&[values.column(0)]);
        let targets =
            Targets::numbers(column(response.values()))?.with_groups(response.groups().clone())?;
        let solving = Solving { progress: self.progress.clone(), ..Solving::default() };
        let level = Level::new(kernel, &targets, &column(initial), self.tails, &solving)?;
        Ok(Some(level.target_error))
    }
}
