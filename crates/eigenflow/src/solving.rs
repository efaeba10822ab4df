//! The choice between the dense and the Lanczos solver.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Response};
use eigenflow_numerics::Error::NotConverged;
use eigenflow_numerics::dense::{times, transposed};
use eigenflow_numerics::{FeatureOperator, Operator, Progress, Span};
use eigenflow_reml::{
    Analysis, Lanczos, LanczosOptions, Plan, Solver, Stop, analyze, analyze_each,
};
use nalgebra::DMatrix;

use crate::Error;

/// Up to these sizes a decomposition, of a kernel or of the smaller side of the features, costs
/// little more than the probes do, and it buys exact leave-one-out and df.
const DENSE_KERNEL: usize = 1000;
const DENSE_FEATURES: usize = 2000;
/// (n/200)² passes with all the folds and probes take about a third as long as a decomposition, and
/// so n/200 noisy responses take about as long as sharing one.
const SIZE_UNIT: usize = 200;
/// Noisy data needs fewer passes than this.
const LEAST_PASSES: usize = 45;
/// Responses that the dense solver takes together. More would share little more.
const BATCH: usize = 32;

/// Which solver to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SolverChoice {
    /// Lanczos for flow beyond 1000 rows (2000 rows and features, for the linear kernel). Dense
    /// otherwise, or where it is the cheaper: if Lanczos converges slowly, or for many targets.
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
        let mut done = Vec::new();
        self.analyze_each(&[response], plan, &mut done)?;
        Ok(done.remove(0))
    }

    /// Adds the analysis of each response to `done`, whose length after an error thus says which one failed.
    pub(crate) fn analyze_each(
        &mut self,
        responses: &[Response],
        plan: &Plan,
        done: &mut Vec<Analysis>,
    ) -> Result<(), Error> {
        let suited = plan.family == Family::Flow && plan.stop != Stop::At(f64::INFINITY);
        while let Some(response) = responses.get(done.len()) {
            let task = |solver: Lanczos<'_>| analyze(&mut solver.prepared_for(plan)?, plan);
            let Some(mut analysis) = self.by_lanczos(response, responses.len(), suited, task)?
            else {
                break;
            };
            if let Source::Features(features) = &self.source {
                analysis.fit.weights = times(transposed(features), &analysis.fit.weights);
            }
            done.push(analysis);
        }
        for batch in responses[done.len()..].chunks(BATCH) {
            let basis = self.decompose()?;
            self.solving.progress.report(
                "fitting the targets",
                done.len(),
                Some(responses.len()),
            )?;
            for analysis in analyze_each(&basis, batch, plan) {
                done.push(analysis?);
            }
        }
        Ok(())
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
        match self
            .by_lanczos(&response, 1, family == Family::Flow, |mut solver| task(&mut solver))?
        {
            Some(result) => Ok(result),
            None => Ok(task(&mut Decomposition::in_basis(self.decompose()?, response)?)?),
        }
    }

    /// Runs `task` on the Lanczos solver, unless the dense one is the choice for this many
    /// `responses`. `suited` says whether the filter is one for which it need not be.
    fn by_lanczos<T>(
        &self,
        response: &Response,
        responses: usize,
        suited: bool,
        task: impl FnOnce(Lanczos<'_>) -> Result<T, eigenflow_reml::Error>,
    ) -> Result<Option<T>, Error> {
        let (kernel, size, most_dense): (&dyn Operator, _, _) = match &self.source {
            Source::Kernel(kernel) => (*kernel, kernel.size(), DENSE_KERNEL),
            Source::Features(features) => {
                (&FeatureOperator(features), features.nrows().min(features.ncols()), DENSE_FEATURES)
            }
            Source::Decomposed(_) => return Ok(None),
        };
        let Solving { solver: choice, seed, progress } = self.solving.clone();
        let mut options = LanczosOptions { seed, progress, ..LanczosOptions::default() };
        let automatic = choice == SolverChoice::Auto;
        let shared = || size <= SIZE_UNIT * responses && Eigenbasis::require_room(size).is_ok();
        if choice == SolverChoice::Dense || automatic && (!suited || size <= most_dense || shared())
        {
            return Ok(None);
        }
        if automatic {
            options.most_passes =
                (size * size / SIZE_UNIT.pow(2)).clamp(LEAST_PASSES, options.most_passes);
        }
        match task(Lanczos::new(kernel, self.span.clone(), response.clone(), options)?) {
            Err(eigenflow_reml::Error::Numerics(NotConverged { .. })) if automatic => Ok(None),
            result => Ok(Some(result?)),
        }
    }

    /// The decomposition, made once, whatever the size.
    pub(crate) fn decompose(&mut self) -> Result<Arc<Eigenbasis>, Error> {
        let (span, progress) = (self.span.clone(), &self.solving.progress);
        let basis = match &mut self.source {
            Source::Kernel(kernel) => {
                Arc::new(Eigenbasis::of_kernel_watched(*kernel, span, progress)?)
            }
            Source::Features(features) => {
                Arc::new(Eigenbasis::of_features_watched(std::mem::take(features), span, progress)?)
            }
            Source::Decomposed(basis) => basis.clone(),
        };
        self.source = Source::Decomposed(basis.clone());
        Ok(basis)
    }
}
