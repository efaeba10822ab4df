//! Inference from products with the kernel alone.

mod evidence;
mod folds;
mod passes;
mod pilot;
mod ridge;
mod rounding;
mod run;

use eigenflow_filters::{Family, Filter, Fit, Response};
use eigenflow_numerics::{
    Nodes, Operator, Progress, Span, require_length, require_memory, require_non_negative,
    require_positive, require_that, round_off,
};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Evidence, Path, Plan, Solver};
use folds::Search;
use passes::{Job, Survey, pass};
use run::Run;

/// The bound on the error of a fit, relative to the response.
const TOLERANCE: f64 = 1e-8;
/// The same for a fold, which only predicts.
const FOLD_TOLERANCE: f64 = 1e-7;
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
    /// A time up to which the caller expects that the error may fall again. The search for its
    /// minimum goes at least that far. At 0 the solver looks further for itself.
    pub expected_time: f64,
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
            expected_time: 0.0,
            progress: Progress::default(),
        }
    }
}

/// A [`Solver`] that needs no eigendecomposition.
///
/// One Lanczos run from the response gives flow's likelihood and its fit at every time. Masked runs
/// give K-fold cross-validation, and random probes give df and the test's null law. Each answer
/// waits for its own error bound: 1e-8 for REML's time and the fit, and 1e-7 for the folds. df and
/// log₁₀p are estimates, within about 2%. Ridge's likelihood rests on the probes too, and its λ̂ is
/// within a quarter of its standard error of the exact one.
pub struct Lanczos<'a> {
    kernel: &'a dyn Operator,
    responses: Vec<Response>,
    options: LanczosOptions,
    survey: Survey,
    /// A run on all the rows for each response.
    whole: Vec<Run>,
    /// A run for each fold, of one response after another.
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
        options: LanczosOptions,
    ) -> Result<Self, Error> {
        Self::jointly(kernel, span, vec![response], options)
    }

    /// [`Self::new`] for `responses` that are stopped together, and share each pass.
    pub fn jointly(
        kernel: &'a dyn Operator,
        span: Span,
        responses: Vec<Response>,
        mut options: LanczosOptions,
    ) -> Result<Self, Error> {
        require_positive("the number of responses", responses.len() as f64)?;
        for response in &responses {
            require_length("rows in the response", kernel.size(), response.values().len())?;
        }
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
        options.folds = options.folds.min(responses[0].groups().count());
        let survey = Survey::new(kernel, span, options.seed)?;
        let whole = start_runs(&survey, &responses, &[Vec::new()])?;
        Ok(Self {
            kernel,
            responses,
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
        folds::deal(self.responses[0].groups(), self.options.folds, self.options.seed)
    }

    fn start_folds(&mut self) -> Result<(), Error> {
        if self.folds.is_empty() {
            self.folds = start_runs(&self.survey, &self.responses, &self.fold_rows())?;
        }
        self.folding = true;
        Ok(())
    }

    fn pass(&mut self) -> Result<(), Error> {
        if self.passes >= self.options.most_passes {
            return Err(not_converged());
        }
        self.options.progress.report("passes over the kernel", self.passes, None)?;
        self.passes += 1;
        // Each basis grows by an eighth at a time.
        let runs = self.folds.len() + self.whole.len();
        require_memory("the Lanczos vectors", &[self.passes / 8 + 1, runs, self.kernel.size()])?;
        let probing = !self.survey.is_ready();
        let Survey { span, probes, .. } = &mut self.survey;
        let folds = self.folds.iter_mut().filter(|_| self.folding);
        let runs = self.whole.iter_mut().chain(folds).map(|run| Job::Run(run, span));
        pass(
            self.kernel,
            probing.then_some(Job::Probes(probes, span)).into_iter().chain(runs).collect(),
        )?;
        self.survey.review()
    }

    /// Makes passes until there is an `answer`. Asking costs a small eigenproblem, so it is done
    /// more rarely as the runs grow.
    fn until<T>(&mut self, answer: impl Fn(&Self) -> Result<Option<T>, Error>) -> Result<T, Error> {
        loop {
            if let Some(answer) = answer(self)? {
                return Ok(answer);
            }
            self.require_precision_to_spare()?;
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

    /// Lets the probes take half as many steps again.
    fn lengthen_probes(&mut self) -> Result<(), Error> {
        let probes = &self.survey.probes;
        self.survey.wanted_steps = probes.steps() * 3 / 2;
        Ok(require_memory("the probes", &[2, probes.krylov.dimension(), self.kernel.size()])?)
    }
}

fn not_converged() -> Error {
    eigenflow_numerics::Error::NotConverged { method: "the Lanczos solver" }.into()
}

/// For each of the `responses`, a run without each set of `held` rows.
fn start_runs(
    survey: &Survey,
    responses: &[Response],
    held: &[Vec<usize>],
) -> Result<Vec<Run>, Error> {
    let mut runs = Vec::new();
    for response in responses {
        let residual = survey.span.residual(&response.residual());
        for held in held {
            runs.push(Run::new(&survey.span, &residual, held.clone(), survey.image.norm())?);
        }
    }
    Ok(runs)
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

    fn responses(&self) -> Vec<&Response> {
        self.responses.iter().collect()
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
        match family {
            Family::Flow => {
                let spectrum = self.outline()?;
                self.evidence_on(&spectrum, family)
            }
            Family::Ridge => self.ridge_evidence(),
            Family::Descent { .. } => Err(Error::NeedsDenseSolver),
        }
    }

    fn fits(&mut self, filter: Filter) -> Result<Vec<Fit>, Error> {
        self.require_precision_for(filter)?;
        self.folding = false;
        let rows = self.kernel.size() as f64;
        let overlap = self.survey.image.transpose() * rows;
        self.until(|solver| {
            let mut fits = Vec::new();
            for (run, response) in solver.whole.iter().zip(&solver.responses) {
                let expansion = run.expansion()?;
                filter.require_stable(expansion.losses().largest())?;
                if expansion.error_bound(filter) > TOLERANCE {
                    return Ok(None);
                }
                let left_over = expansion.apply(|h| filter.removed(h));
                let weights = expansion.apply(|h| filter.gain(h) / rows);
                let span = solver.span();
                fits.push(Fit::assemble(filter, response, span, &left_over, weights, &overlap));
            }
            Ok(Some(fits))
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
            self.lengthen_probes()?;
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

    fn centred_diagonal(&mut self) -> Result<f64, Error> {
        let ones = DMatrix::repeat(self.kernel.size(), 1, 1.0);
        let inside = self.span().basis().dot(&self.survey.image);
        Ok(self.outline()?.sum(|value| value) + inside - self.kernel.apply_scaled(&ones)?.mean())
    }

    fn unresolved(&mut self, ridge: Filter, directions: &DMatrix<f64>) -> Result<Vec<f64>, Error> {
        self.unresolved_by_runs(ridge, directions)
    }

    fn folds(&self) -> usize {
        self.options.folds
    }

    fn left_out_path(&mut self, family: Family, time: f64) -> Result<Path, Error> {
        if self.is_empty()? {
            return Err(Error::EmptyKernel);
        }
        let rows = self.scored_rows()?.len();
        if rows == 0 {
            return Err(Error::NothingLeftOut);
        }
        let mean_eigenvalue = self.outline()?.mean();
        self.probe()?;
        if self.options.expected_time == 0.0 {
            self.survey.deepen()?;
            self.probe()?;
        }
        let expected = pilot::last_minimum(self.survey.leading_part()?, &self.responses, family)?
            .max(self.options.expected_time);
        self.require_precision_for(Filter::flow(expected)?)?;
        self.until(|solver| {
            let last_call = solver.passes >= solver.options.search_passes;
            let search =
                Search { family, rows, mean_eigenvalue, required: time, expected, last_call };
            folds::path(&solver.folds, search)
        })
    }

    fn scored_rows(&mut self) -> Result<Vec<usize>, Error> {
        self.start_folds()?;
        let folds = &self.folds[..self.options.folds];
        let mut rows: Vec<usize> = folds.iter().flat_map(Run::scored_rows).copied().collect();
        rows.sort_unstable();
        Ok(rows)
    }

    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error> {
        self.require_precision_for(filter)?;
        self.start_folds()?;
        let folds = self.options.folds;
        self.until(|solver| folds::residuals(&solver.folds, folds, filter, FOLD_TOLERANCE))
    }
}
