//! Inference from products with the kernel alone.

mod folds;
mod passes;
mod run;

use eigenflow_filters::{Family, Filter, Fit, Response};
use eigenflow_numerics::{
    Nodes, Operator, Progress, Span, require_length, require_memory, require_non_negative,
    require_that, round_off,
};
use nalgebra::DVector;

use crate::{Error, Evidence, Path, Plan, Solver, Status};
use passes::{Job, Survey, pass};
use run::Run;

/// The bound on the error of a fit, relative to the response.
const TOLERANCE: f64 = 1e-8;
/// The same for a fold, which only predicts.
const FOLD_TOLERANCE: f64 = 1e-7;
/// REML's time errs by the square of the error in the residual that it leaves.
const RESIDUAL_TOLERANCE: f64 = 1e-5;
/// The change in df, over the last third of the probes' steps, at which it counts as settled.
const DF_TOLERANCE: f64 = 5e-3;

/// Settings of the [`Lanczos`] solver.
#[derive(Clone, Debug)]
pub struct LanczosOptions {
    /// Selects the folds and the probes.
    pub seed: u64,
    /// The number of cross-validation folds.
    pub folds: usize,
    /// The passes over the kernel after which an unconverged answer becomes an error.
    pub most_passes: usize,
    /// The passes after which cross-validation stops looking for a minimum, and takes the path as far
    /// as it has converged. The error on noiseless data can fall for ever. The fit at the end of
    /// that path takes about half as many passes again.
    pub search_passes: usize,
    /// Hears of each pass.
    pub progress: Progress,
}

impl Default for LanczosOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            folds: 10,
            most_passes: 1500,
            search_passes: 600,
            progress: Progress::default(),
        }
    }
}

/// A [`Solver`] that needs no eigendecomposition.
///
/// One Lanczos run from the response gives flow's likelihood and its fit at every time. Masked runs
/// give K-fold cross-validation, and random probes give df and the test's null law. Each answer
/// waits for its own error bound: 1e-8 for REML's time and the fit, and 1e-7 for the folds. df and
/// log₁₀p are estimates, within about 2%.
pub struct Lanczos<'a> {
    kernel: &'a dyn Operator,
    response: Response,
    options: LanczosOptions,
    survey: Survey,
    whole: Run,
    folds: Vec<Run>,
    /// Whether the folds take part in passes.
    folding: bool,
    passes: usize,
}

impl<'a> Lanczos<'a> {
    /// Prepares to solve, at the cost of one product.
    ///
    /// # Errors
    /// Sizes that disagree, fewer than 2 folds, a bad trace, or a failure of the operator.
    pub fn new(
        kernel: &'a dyn Operator,
        span: Span,
        response: Response,
        mut options: LanczosOptions,
    ) -> Result<Self, Error> {
        require_length("rows in the response", kernel.size(), response.values().len())?;
        require_length("rows in the unpenalized columns", kernel.size(), span.rows())?;
        require_that(
            options.folds >= 2,
            "the number of folds",
            "at least 2",
            options.folds as f64,
        )?;
        require_non_negative("the kernel's trace", kernel.trace().unwrap_or(0.0))?;
        require_non_negative(
            "the trace of the kernel's square",
            kernel.trace_of_square().unwrap_or(0.0),
        )?;
        options.folds = options.folds.min(span.rows());
        let survey = Survey::new(kernel, span, options.seed)?;
        let whole = Run::new(
            &survey.span,
            &survey.span.residual(&response.residual()),
            Vec::new(),
            survey.image.norm(),
        )?;
        Ok(Self {
            kernel,
            response,
            options,
            survey,
            whole,
            folds: Vec::new(),
            folding: false,
            passes: 0,
        })
    }

    /// Starts all the runs that [`analyze`](crate::analyze) will need for `plan`, so that they share
    /// their passes from the first one on. The answers are the same without it.
    pub fn prepared_for(mut self, plan: &Plan) -> Result<Self, Error> {
        self.survey.start();
        if plan.cross_validates() {
            self.start_folds()?;
        }
        Ok(self)
    }

    /// The rows of each cross-validation fold.
    pub fn fold_rows(&self) -> Vec<Vec<usize>> {
        folds::deal(self.kernel.size(), self.options.folds, self.options.seed)
    }

    fn start_folds(&mut self) -> Result<(), Error> {
        if self.folds.is_empty() {
            let (span, scale) = (&self.survey.span, self.survey.image.norm());
            let residual = span.residual(&self.response.residual());
            self.folds = self
                .fold_rows()
                .into_iter()
                .map(|held| Run::new(span, &residual, held, scale))
                .collect::<Result<_, _>>()?;
        }
        self.folding = true;
        Ok(())
    }

    fn pass(&mut self) -> Result<(), Error> {
        if self.passes >= self.options.most_passes {
            return Err(
                eigenflow_numerics::Error::NotConverged { method: "the Lanczos solver" }.into()
            );
        }
        self.options.progress.report("passes over the kernel", self.passes, None)?;
        self.passes += 1;
        if self.passes.is_power_of_two() {
            // Room for the bases to double, which is when this is asked again.
            require_memory(
                "the Lanczos vectors",
                &[self.passes, self.folds.len().max(1), self.kernel.size()],
            )?;
        }
        let probing = !self.survey.is_ready();
        let Survey { span, probes, .. } = &mut self.survey;
        let folds = self.folds.iter_mut().filter(|_| self.folding);
        let runs = [&mut self.whole].into_iter().chain(folds).map(|run| Job::Run(run, span));
        pass(
            self.kernel,
            probing.then_some(Job::Probes(probes, span)).into_iter().chain(runs).collect(),
        )
    }

    /// Makes passes until there is an `answer`. Asking costs a small eigenproblem, so it is done
    /// more rarely as the runs grow.
    fn until<T>(&mut self, answer: impl Fn(&Self) -> Result<Option<T>, Error>) -> Result<T, Error> {
        loop {
            if let Some(answer) = answer(self)? {
                return Ok(answer);
            }
            let room = self.options.most_passes - self.passes;
            (0..(self.passes / 12).min(room).max(1)).try_for_each(|_| self.pass())?;
        }
    }

    fn probe(&mut self) -> Result<(), Error> {
        self.survey.start();
        while !self.survey.is_ready() {
            self.pass()?;
        }
        Ok(())
    }

    /// Nodes with the total, mean and spread of the spectrum, which is all that flow's REML uses.
    fn outline(&mut self) -> Result<Nodes, Error> {
        let moments = self.survey.moments;
        let (Some(trace), Some(square)) = (moments.trace, moments.trace_of_square) else {
            self.probe()?;
            return self.survey.spectrum();
        };
        let mean = trace / moments.directions;
        let deviation = (square / moments.directions - mean * mean).max(0.0).sqrt();
        Ok([mean - deviation, mean + deviation]
            .into_iter()
            .map(|value| (value, 0.5 * moments.directions))
            .collect())
    }
}

impl Solver for Lanczos<'_> {
    fn name(&self) -> &'static str {
        "lanczos"
    }

    fn kernel(&self) -> &dyn Operator {
        self.kernel
    }

    fn span(&self) -> &Span {
        &self.survey.span
    }

    fn response(&self) -> &Response {
        &self.response
    }

    fn is_empty(&mut self) -> Result<bool, Error> {
        let trace = match self.survey.moments.trace {
            Some(trace) => trace,
            None => self.outline()?.sum(|value| value),
        };
        // A negative trace is an indefinite kernel, which the runs will report as such.
        Ok(trace.abs() <= round_off(self.kernel.size()) * self.survey.image.norm()
            && self.survey.moments.trace_of_square.unwrap_or(0.0)
                <= round_off(self.kernel.size()) * self.survey.image.norm_squared())
    }

    fn evidence(&mut self, family: Family) -> Result<Evidence, Error> {
        if family != Family::Flow {
            return Err(Error::NeedsDenseSolver);
        }
        let spectrum = self.outline()?;
        if self.passes == 0 {
            self.pass()?;
        }
        self.until(|solver| {
            let expansion = solver.whole.expansion()?;
            let losses = expansion.losses();
            solver.survey.moments.require_covers(losses.iter().map(|(value, _)| value))?;
            let evidence = Evidence::new(spectrum.clone(), &losses, solver.kernel.size());
            let estimate = evidence.estimate(family)?;
            let left = (losses.sum(|value| estimate.filter.removed(value).powi(2))
                / losses.total())
            .sqrt();
            // A short run has not met the weak directions yet, so "unbounded" needs the whole space.
            let converged = solver.whole.krylov.is_exhausted()
                || estimate.status != Status::Unbounded
                    && expansion.error_bound(estimate.filter)
                        <= TOLERANCE.min(RESIDUAL_TOLERANCE * left);
            Ok(converged.then_some(evidence))
        })
    }

    fn fit(&mut self, filter: Filter) -> Result<Fit, Error> {
        self.folding = false;
        self.until(|solver| {
            let expansion = solver.whole.expansion()?;
            filter.require_stable(expansion.losses().largest())?;
            if expansion.error_bound(filter) > TOLERANCE {
                return Ok(None);
            }
            let rows = solver.kernel.size() as f64;
            let (left_over, weights) = (
                expansion.apply(|h| filter.removed(h)),
                expansion.apply(|h| filter.gain(h) / rows),
            );
            let overlap = solver.survey.image.transpose() * rows;
            Ok(Some(Fit::assemble(
                filter,
                &solver.response,
                solver.span(),
                &left_over,
                weights,
                &overlap,
            )))
        })
    }

    fn spectrum(&mut self, filter: Filter) -> Result<Nodes, Error> {
        loop {
            self.probe()?;
            let spectrum = self.survey.spectrum()?;
            let (survey, steps) = (&self.survey, self.survey.probes.steps());
            let df = filter.df(&spectrum);
            if survey.probes.krylov.is_exhausted()
                || (filter.df(&survey.probes.spectrum(&survey.moments, steps * 2 / 3)?) - df).abs()
                    <= DF_TOLERANCE * df
            {
                return Ok(spectrum);
            }
            self.survey.wanted_steps = steps * 3 / 2;
            require_memory(
                "the probes",
                &[2, self.survey.probes.krylov.dimension(), self.kernel.size()],
            )?;
        }
    }

    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error> {
        if span.rank() == self.span().rank() {
            self.probe()?;
            return self.survey.spectrum();
        }
        let mut survey = Survey::new(self.kernel, span.clone(), self.options.seed)?;
        survey.start();
        while !survey.is_ready() {
            self.options.progress.report(
                "passes for the test",
                survey.probes.steps(),
                Some(survey.wanted_steps),
            )?;
            pass(self.kernel, vec![Job::Probes(&mut survey.probes, span)])?;
        }
        survey.spectrum()
    }

    fn folds(&self) -> usize {
        self.options.folds
    }

    fn left_out_path(&mut self, family: Family, time: f64) -> Result<Path, Error> {
        if self.is_empty()? {
            return Err(Error::EmptyKernel);
        }
        self.start_folds()?;
        let mean = self.outline()?.mean();
        self.until(|solver| {
            let last_call = solver.passes >= solver.options.search_passes;
            folds::path(&solver.folds, family, time, mean, last_call)
        })
    }

    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error> {
        self.start_folds()?;
        self.until(|solver| folds::residuals(&solver.folds, filter, FOLD_TOLERANCE))
    }
}
