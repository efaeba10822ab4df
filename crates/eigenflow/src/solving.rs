//! The choice between the dense and the Lanczos solver.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Response};
use eigenflow_numerics::Error::{NotConverged, SlightlyIndefinite};
use eigenflow_numerics::dense::{times, transposed};
use eigenflow_numerics::{FeatureOperator, Operator, Progress, Span, SymmetricMatrix};
use eigenflow_reml::{
    Analysis, Lanczos, LanczosOptions, Plan, Solver, Stop, analyze, analyze_each,
};
use nalgebra::DMatrix;

use crate::{Error, Genotypes};

/// Up to these sizes a decomposition, of a kernel or of the smaller side of the features, costs
/// little more than the probes do, and it buys exact leave-one-out and df.
pub(crate) const DENSE_KERNEL: usize = 1000;
const DENSE_FEATURES: usize = 2000;
/// Up to this size a decomposition takes seconds, and it makes ridge's variances exact.
const DENSE_RIDGE: usize = 3000;
/// (n/200)² passes with all the folds and probes take about a third as long as a decomposition, and
/// so n/200 noisy responses take about as long as sharing one.
const SIZE_UNIT: usize = 200;
/// Noisy data needs fewer passes than this.
const LEAST_PASSES: usize = 45;
/// The values in all the responses that the dense solver takes together. More would share little more.
const BATCH: usize = 1 << 22;

/// Which solver to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SolverChoice {
    /// Lanczos for flow beyond 1000 rows (2000 for genotypes, and 2000 rows and features for the
    /// linear kernel), for ridge beyond 3000, and for a kernel that is known only through its
    /// products. Dense otherwise, or where it is the cheaper: if Lanczos converges slowly, or for
    /// many targets. Beyond 10,000 rows, Lanczos keeps an rbf or ntk kernel in single precision
    /// unless training is so long that this would matter.
    #[default]
    Auto,
    /// One eigendecomposition.
    Dense,
    /// Products with the kernel alone, in double precision. Only a slightly indefinite kernel still goes to the dense solver.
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

impl Solving {
    /// Whether a kernel of this `size` is decomposed for this many `targets`, if there is room.
    pub(crate) fn prefers_dense(&self, size: usize, targets: usize) -> bool {
        self.solver == SolverChoice::Dense || size <= DENSE_KERNEL.max(SIZE_UNIT * targets)
    }
}

enum Held<'a> {
    Borrowed(&'a dyn Operator),
    Stored(Arc<SymmetricMatrix<'a>>),
    Features(DMatrix<f64>),
    Genotypes(Genotypes),
    Decomposed(Arc<Eigenbasis>),
}

/// A kernel with its unpenalized columns, ready for any number of responses. They share its
/// decomposition if one is made.
pub struct Problem<'a> {
    source: Held<'a>,
    span: Span,
    pub(crate) solving: Solving,
    /// See [`LanczosOptions::expected_time`].
    pub(crate) expected_time: f64,
}

impl<'a> Problem<'a> {
    fn new(source: Held<'a>, span: Span, solving: &Solving) -> Self {
        Self { source, span, solving: solving.clone(), expected_time: 0.0 }
    }

    /// The problem of any kernel, whether a matrix or a caller's own products.
    pub fn of_kernel(kernel: &'a dyn Operator, span: Span, solving: &Solving) -> Self {
        Self::new(Held::Borrowed(kernel), span, solving)
    }

    /// The problem of a matrix that is freed once it has been decomposed. If it is in single precision
    /// and not shared, it is made again in double where a fit needs that.
    pub fn of_stored(kernel: Arc<SymmetricMatrix<'a>>, span: Span, solving: &Solving) -> Self {
        Self::new(Held::Stored(kernel), span, solving)
    }

    /// The problem of the linear kernel. Its fits carry coefficients for the features.
    pub(crate) fn of_features(features: DMatrix<f64>, span: Span, solving: &Solving) -> Self {
        Self::new(Held::Features(features), span, solving)
    }

    /// The problem of a kinship, which only the dense solver forms.
    pub(crate) fn of_genotypes(genotypes: Genotypes, span: Span, solving: &Solving) -> Self {
        Self::new(Held::Genotypes(genotypes), span, solving)
    }

    /// The decomposition, if one has been made.
    pub(crate) fn basis(&self) -> Option<&Eigenbasis> {
        if let Held::Decomposed(basis) = &self.source { Some(basis) } else { None }
    }

    /// Runs [`analyze`] on the solver that suits.
    ///
    /// # Errors
    /// Those of the analysis and of the solver.
    pub fn analyze(&mut self, response: Response, plan: &Plan) -> Result<Analysis, Error> {
        self.analyze_jointly(&[response], plan)
    }

    /// [`Self::analyze`] for `responses` that get one test and one stopping point, as the indicators
    /// of classes do. Their errors are summed.
    pub fn analyze_jointly(
        &mut self,
        responses: &[Response],
        plan: &Plan,
    ) -> Result<Analysis, Error> {
        match self.analyze_by_lanczos(responses, 1, plan)? {
            Some(analysis) => Ok(analysis),
            None => Ok(analyze(&mut self.decomposed(responses)?, plan)?),
        }
    }

    /// Adds the analysis of each response to `done`, whose length after an error thus says which one failed.
    pub(crate) fn analyze_each(
        &mut self,
        responses: &[Response],
        plan: &Plan,
        done: &mut Vec<Analysis>,
    ) -> Result<(), Error> {
        for response in responses.chunks(1) {
            let Some(analysis) = self.analyze_by_lanczos(response, responses.len(), plan)? else {
                break;
            };
            done.push(analysis);
        }
        for batch in responses[done.len()..].chunks(BATCH.div_ceil(self.span.rows()).max(32)) {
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
        let responses = [response];
        match self.by_lanczos(&responses, 1, exact_up_to(family), |mut solver| task(&mut solver))? {
            Some(result) => Ok(result),
            None => Ok(task(&mut self.decomposed(&responses)?)?),
        }
    }

    fn analyze_by_lanczos(
        &mut self,
        responses: &[Response],
        targets: usize,
        plan: &Plan,
    ) -> Result<Option<Analysis>, Error> {
        let runs_to_the_end = matches!(plan.stop, Stop::At(value)
            if plan.family.filter(value).is_ok_and(|filter| filter.time().is_infinite()));
        let exact = exact_up_to(plan.family).filter(|_| !runs_to_the_end);
        let task = |solver: Lanczos<'_>| analyze(&mut solver.prepared_for(plan)?, plan);
        let mut analysis = self.by_lanczos(responses, targets, exact, task)?;
        if let (Some(analysis), Held::Features(features)) = (&mut analysis, &self.source) {
            for fit in [&mut analysis.fit].into_iter().chain(&mut analysis.further_fits) {
                fit.weights = times(transposed(features), &fit.weights);
            }
        }
        Ok(analysis)
    }

    /// Runs `task` on the Lanczos solver, or gives `None` to leave it to the dense one. `targets`
    /// would share a decomposition, and `exact` is what [`exact_up_to`] says of the filter.
    fn by_lanczos<T>(
        &mut self,
        responses: &[Response],
        targets: usize,
        exact: Option<usize>,
        task: impl Fn(Lanczos<'_>) -> Result<T, eigenflow_reml::Error>,
    ) -> Result<Option<T>, Error> {
        match self.try_lanczos(responses, targets, exact, &task) {
            Err(Error::Inference(eigenflow_reml::Error::TooRounded)) if self.unround()? => {
                self.try_lanczos(responses, targets, exact, &task)
            }
            result => result,
        }
    }

    /// Makes a kernel in single precision again in double, and says whether there was one.
    fn unround(&mut self) -> Result<bool, Error> {
        let Held::Stored(kernel) = &mut self.source else { return Ok(false) };
        let Some(kernel) = Arc::get_mut(kernel) else { return Ok(false) };
        Ok(kernel.unround(&self.solving.progress)?)
    }

    fn try_lanczos<T>(
        &self,
        responses: &[Response],
        targets: usize,
        exact: Option<usize>,
        task: &dyn Fn(Lanczos<'_>) -> Result<T, eigenflow_reml::Error>,
    ) -> Result<Option<T>, Error> {
        let (kernel, size, most_dense): (&dyn Operator, _, _) = match &self.source {
            Held::Borrowed(kernel) => (*kernel, kernel.size(), DENSE_KERNEL),
            Held::Stored(kernel) => (&**kernel, kernel.size(), DENSE_KERNEL),
            Held::Features(features) => {
                (&FeatureOperator(features), features.nrows().min(features.ncols()), DENSE_FEATURES)
            }
            Held::Genotypes(genotypes) => (genotypes, genotypes.size(), DENSE_FEATURES),
            Held::Decomposed(_) => return Ok(None),
        };
        let Solving { solver: choice, seed, progress } = self.solving.clone();
        let expected_time = self.expected_time;
        let mut options =
            LanczosOptions { seed, progress, expected_time, ..LanczosOptions::default() };
        let has_room = || Eigenbasis::require_room(size).is_ok();
        let may_give_up = match choice {
            SolverChoice::Dense => return Ok(None),
            SolverChoice::Lanczos => false,
            SolverChoice::Auto if exact.is_none() => return Ok(None),
            // A decomposition would ask such a kernel for all n columns.
            SolverChoice::Auto if kernel.among(&[]).is_none() => false,
            SolverChoice::Auto if size <= most_dense => return Ok(None),
            SolverChoice::Auto if Some(size) <= exact && has_room() => return Ok(None),
            SolverChoice::Auto if self.solving.prefers_dense(size, targets) && has_room() => {
                return Ok(None);
            }
            SolverChoice::Auto => has_room(),
        };
        let worthwhile = (size * size / SIZE_UNIT.pow(2)).max(LEAST_PASSES);
        if may_give_up && worthwhile < options.most_passes {
            // The dense solver then ends the search, and no path is cut short.
            (options.most_passes, options.search_passes) = (worthwhile, usize::MAX);
        }
        let solver = Lanczos::jointly(kernel, self.span.clone(), responses.to_vec(), options)?;
        match task(solver) {
            Err(eigenflow_reml::Error::Numerics(NotConverged { .. })) if may_give_up => Ok(None),
            Err(eigenflow_reml::Error::Numerics(SlightlyIndefinite { .. })) if has_room() => {
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }

    /// The `responses` in the eigenbasis, whatever the size.
    pub(crate) fn decomposed(
        &mut self,
        responses: &[Response],
    ) -> Result<Vec<Decomposition>, Error> {
        eigenflow_numerics::require_positive("the number of responses", responses.len() as f64)?;
        let basis = self.decompose()?;
        Ok(Decomposition::each_in_basis(&basis, responses.to_vec())?)
    }

    /// The decomposition, which is made only once.
    fn decompose(&mut self) -> Result<Arc<Eigenbasis>, Error> {
        self.unround()?;
        let (span, progress) = (self.span.clone(), &self.solving.progress);
        let basis = Arc::new(match &mut self.source {
            Held::Borrowed(kernel) => Eigenbasis::of_kernel_watched(*kernel, span, progress)?,
            Held::Stored(kernel) => Eigenbasis::of_kernel_watched(&**kernel, span, progress)?,
            Held::Features(features) => {
                Eigenbasis::of_features_watched(std::mem::take(features), span, progress)?
            }
            Held::Genotypes(genotypes) => Eigenbasis::of_kernel_watched(genotypes, span, progress)?,
            Held::Decomposed(basis) => return Ok(basis.clone()),
        });
        self.source = Held::Decomposed(basis.clone());
        Ok(basis)
    }
}

/// The size up to which the REML of this `family` is worth a decomposition, or `None` if the
/// Lanczos solver cannot find it at all.
fn exact_up_to(family: Family) -> Option<usize> {
    match family {
        Family::Flow => Some(0),
        Family::Ridge => Some(DENSE_RIDGE),
        Family::Descent { .. } => None,
    }
}
