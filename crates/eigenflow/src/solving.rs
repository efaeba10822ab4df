//! The choice between the dense and the Lanczos solver.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Response};
use eigenflow_numerics::dense::{times, transposed};
use eigenflow_numerics::{FeatureOperator, Operator, Progress, Span};
use eigenflow_reml::{Analysis, Lanczos, LanczosOptions, Plan, Solver, Stop, analyze};
use nalgebra::DMatrix;

use crate::Error;

/// Up to these sizes a decomposition, of a kernel or of the smaller side of the features, costs
/// little more than the probes do, and it buys exact leave-one-out and df.
const DENSE_KERNEL: usize = 1000;
const DENSE_FEATURES: usize = 2000;
/// (n/200)² passes with all the folds and probes take about a third as long as a decomposition.
const SIZE_UNIT: usize = 200;
/// Noisy data needs fewer passes than this.
const LEAST_PASSES: usize = 45;

/// Which solver to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SolverChoice {
    /// Lanczos for flow beyond 1000 rows (2000 rows and features, for the linear kernel). Dense
    /// otherwise, or where Lanczos converges too slowly to be the cheaper.
    #[default]
    Auto,
    /// One eigendecomposition.
    Dense,
    /// Products with the kernel alone.
    Lanczos,
}

/// How to solve.
#[derive(Clone, Debug, Default)]
pub struct Solving {
    /// The solver.
    pub solver: SolverChoice,
    /// Selects the Lanczos solver's folds and probes.
    pub seed: u64,
    /// Hears of long work, and can cancel it.
    pub progress: Progress,
}

enum Source<'a> {
    Kernel(&'a dyn Operator),
    Features(DMatrix<f64>),
    Decomposed(Arc<Eigenbasis>),
}

/// A kernel with its unpenalized columns, ready for any number of responses. They share its
/// decomposition if one is made.
pub struct Problem<'a> {
    source: Source<'a>,
    span: Span,
    solving: &'a Solving,
}

impl<'a> Problem<'a> {
    /// The problem of any kernel, whether a matrix or a caller's own products.
    pub fn of_kernel(kernel: &'a dyn Operator, span: Span, solving: &'a Solving) -> Self {
        Self { source: Source::Kernel(kernel), span, solving }
    }

    /// The problem of the linear kernel. Its fits carry coefficients for the features.
    pub(crate) fn of_features(features: DMatrix<f64>, span: Span, solving: &'a Solving) -> Self {
        Self { source: Source::Features(features), span, solving }
    }

    /// Runs [`analyze`] on the solver that suits.
    ///
    /// # Errors
    /// Those of the analysis and of the solver.
    pub fn analyze(&mut self, response: Response, plan: &Plan) -> Result<Analysis, Error> {
        let mut analysis = self.run(response, plan, true, &|solver| analyze(solver, plan))?;
        if let Source::Features(features) = &self.source {
            analysis.fit.weights = times(transposed(features), &analysis.fit.weights);
        }
        Ok(analysis)
    }

    /// Runs any `task` on the solver that suits this `family`, doing only the work that it asks for.
    ///
    /// # Errors
    /// Those of the task and of the solver.
    pub fn solve<T>(
        &mut self,
        response: Response,
        family: Family,
        task: &dyn Fn(&mut dyn Solver) -> Result<T, eigenflow_reml::Error>,
    ) -> Result<T, Error> {
        self.run(response, &Plan { family, ..Plan::default() }, false, task)
    }

    fn run<T>(
        &mut self,
        response: Response,
        plan: &Plan,
        prepare: bool,
        task: &dyn Fn(&mut dyn Solver) -> Result<T, eigenflow_reml::Error>,
    ) -> Result<T, Error> {
        let Solving { solver: choice, seed, progress } = self.solving;
        let linear;
        let operator: Option<(&dyn Operator, usize, usize)> = match &self.source {
            Source::Kernel(kernel) => Some((*kernel, kernel.size(), DENSE_KERNEL)),
            Source::Features(features) => {
                linear = FeatureOperator(features);
                Some((&linear, features.nrows().min(features.ncols()), DENSE_FEATURES))
            }
            Source::Decomposed(_) => None,
        };
        let suits = |large: bool| match choice {
            SolverChoice::Auto => {
                large && plan.family == Family::Flow && plan.stop != Stop::At(f64::INFINITY)
            }
            choice => *choice == SolverChoice::Lanczos,
        };
        if let Some((kernel, size, _)) = operator.filter(|&(_, size, most)| suits(size > most)) {
            let automatic = *choice == SolverChoice::Auto;
            let mut options = LanczosOptions {
                seed: *seed,
                progress: progress.clone(),
                ..LanczosOptions::default()
            };
            if automatic {
                options.most_passes =
                    options.most_passes.min(LEAST_PASSES.max(size * size / SIZE_UNIT.pow(2)));
            }
            let solver = Lanczos::new(kernel, self.span.clone(), response.clone(), options)?;
            match task(&mut if prepare { solver.prepared_for(plan)? } else { solver }) {
                Err(eigenflow_reml::Error::Numerics(eigenflow_numerics::Error::NotConverged {
                    ..
                })) if automatic => (),
                result => return Ok(result?),
            }
        }
        Ok(task(&mut self.decompose(response)?)?)
    }

    /// The dense solver, whatever the size.
    pub(crate) fn decompose(&mut self, response: Response) -> Result<Decomposition, Error> {
        self.solving.progress.report("decomposing", 0, None)?;
        let basis = match &mut self.source {
            Source::Kernel(kernel) => Arc::new(Eigenbasis::of_kernel(*kernel, self.span.clone())?),
            Source::Features(features) => {
                Arc::new(Eigenbasis::of_features(std::mem::take(features), self.span.clone())?)
            }
            Source::Decomposed(basis) => basis.clone(),
        };
        self.source = Source::Decomposed(basis.clone());
        Ok(Decomposition::in_basis(basis, response)?)
    }
}
