//! The second stage of a fit: the kernel of a prepared table, from which come analyses and models.

use std::sync::Arc;

use eigenflow_kernels::{Kernel, Kind, Points};
use eigenflow_numerics::Storing;
use eigenflow_reml::{Analysis, Plan, Solver, Stop};
use rayon::prelude::*;

use crate::model::Predictor;
use crate::prepared::Encoded;
use crate::preprocessing::Preprocessing;
use crate::solving::DENSE_KERNEL;
use crate::target::Target;
use crate::{
    Error, Family, Fitted, Genotypes, KernelSummary, Model, Prepared, Problem, SolverChoice,
    Solving,
};

/// Up to this size a fit in double precision takes seconds.
const DOUBLE_KERNEL: usize = 10_000;

/// The kernel to make from the features. A category counts as one feature, whatever its levels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum KernelChoice {
    /// x·z.
    #[default]
    Linear,
    /// exp(−γ‖x − z‖²).
    Rbf {
        /// γ, by default one over the number of features.
        gamma: Option<f64>,
    },
    /// The tangent kernel of an infinitely wide ReLU network.
    Ntk {
        /// Its number of hidden layers, by default [`Self::DEPTH`].
        depth: Option<usize>,
    },
    /// Whichever of those has the lowest cross-validated error, over a range of γ.
    Auto,
    /// The rbf kernel at the γ of lowest cross-validated error.
    RbfAuto,
}

impl KernelChoice {
    /// The default number of hidden layers.
    pub const DEPTH: usize = 2;
}

/// The kernel between the rows of a prepared table, with its targets.
pub struct KernelOperator<'a> {
    pub(crate) problem: Problem<'a>,
    pub(crate) predictor: Predictor,
    preprocessing: Arc<Preprocessing>,
    /// The training rows, if they are genotypes. They turn the weights of people into those of markers.
    genotypes: Option<Genotypes>,
    pub(crate) targets: Arc<[Target]>,
}

impl<'a> Prepared<'a> {
    /// Forms the kernel. The last clone of a table gives its features up, and the others copy them.
    ///
    /// # Errors
    /// A bad parameter, too little memory, a `choice` other than the default for a supplied kernel,
    /// or an automatic one, which is for [`Self::fit`] to make.
    pub fn kernel(
        self,
        choice: KernelChoice,
        solving: &Solving,
    ) -> Result<KernelOperator<'a>, Error> {
        let function = self.function(choice)?;
        let expected_time = match function {
            Some(kernel) => self.time_to_learn_lines(kernel, solving)?,
            None => 0.0,
        };
        let Self { encoded, span, preprocessing, targets } = self;
        let mut genotypes = None;
        let (mut problem, predictor) = match (encoded, function) {
            (Encoded::Genotypes(training), _) => {
                genotypes = Some(training.clone());
                let predictor = Predictor::Markers(training.panel().clone());
                (Problem::of_genotypes(training, span, solving), predictor)
            }
            (Encoded::Supplied(matrix, placement), _) => {
                (Problem::of_stored(matrix, span, solving), Predictor::Supplied(placement))
            }
            (Encoded::Features(features), None) => (
                Problem::of_features(Arc::unwrap_or_clone(features), span, solving),
                Predictor::Linear,
            ),
            (Encoded::Features(features), Some(kernel)) => {
                let points = Arc::new(Points::new(Arc::unwrap_or_clone(features))?);
                let single = solving.solver == SolverChoice::Auto && points.rows() > DOUBLE_KERNEL;
                let storing = Storing { single, ..Storing::default() };
                let matrix = kernel.matrix_storing(points.clone(), storing, &solving.progress)?;
                (
                    Problem::of_stored(matrix.into(), span, solving),
                    Predictor::Kernel(kernel, points),
                )
            }
        };
        problem.expected_time = expected_time;
        Ok(KernelOperator { problem, predictor, preprocessing, genotypes, targets })
    }

    /// The time by which the flow of `kernel` has begun to learn the weakest linear signal.
    ///
    /// A target that follows the difference of two nearly equal features gives the error a second
    /// minimum, far along the path. The exact path of the linear kernel shows it at little cost.
    fn time_to_learn_lines(&self, kernel: Kernel, solving: &Solving) -> Result<f64, Error> {
        // What is left within this factor of the lowest error is not worth a search.
        const LEARNED: f64 = 1.02;
        let Encoded::Features(features) = &self.encoded else { return Ok(0.0) };
        let (rows, columns) = features.shape();
        if solving.prefers_dense(rows, self.targets.len()) || columns > DENSE_KERNEL.min(rows / 4) {
            return Ok(0.0);
        }
        let mut linear = Problem::of_features((**features).clone(), self.span.clone(), solving);
        let mut latest: f64 = 0.0;
        for target in self.targets.iter() {
            // What fails here fails in the fit too, which names the target.
            if let Ok(path) = linear.decomposed(&target.responses)?.left_out_path(Family::Flow, 0.0)
            {
                latest = latest.max(path.first_time_within(LEARNED));
            }
        }
        // No kernel here has more of x·z in it than 2γ, or than 2 over its inputs.
        Ok(0.5 * latest
            / match kernel.kind() {
                Kind::Rbf { gamma } => gamma,
                Kind::Ntk { .. } => self.gamma(),
            })
    }

    /// The default γ.
    pub(crate) fn gamma(&self) -> f64 {
        (self.preprocessing.features.0.len() as f64).recip()
    }

    /// The kernel function, unless the kernel is linear or supplied.
    pub(crate) fn function(&self, choice: KernelChoice) -> Result<Option<Kernel>, Error> {
        match (&self.encoded, choice) {
            (_, KernelChoice::Linear) => Ok(None),
            (Encoded::Supplied(..), _) => Err(Error::Unsupported(
                "a supplied kernel takes the place of the features and of the choice of kernel",
            )),
            (Encoded::Genotypes(_), _) => Err(Error::Unsupported(
                "genotypes have their kinship for a kernel, and take no other",
            )),
            (_, KernelChoice::Rbf { gamma }) => {
                Ok(Some(Kernel::rbf(gamma.unwrap_or(self.gamma()))?))
            }
            (_, KernelChoice::Ntk { depth }) => {
                let inputs = self.preprocessing.features.0.len();
                Ok(Some(Kernel::ntk_of_inputs(depth.unwrap_or(KernelChoice::DEPTH), inputs)?))
            }
            (_, KernelChoice::Auto | KernelChoice::RbfAuto) => {
                Err(Error::Unsupported("only a fit can choose among kernels"))
            }
        }
    }
}

impl KernelOperator<'_> {
    /// Which kernel this is.
    pub fn summary(&self) -> KernelSummary {
        self.predictor.summary()
    }

    /// The third stage: for each target the test, the stopping point and the fit.
    ///
    /// Classes are always cross-validated, since their probabilities rest on that, and
    /// [`Stop::Auto`] stops them at the lowest error.
    ///
    /// # Errors
    /// Those of [`analyze`](crate::reml::analyze) and of the solver.
    pub fn analyze(&mut self, plan: &Plan) -> Result<Vec<Analysis>, Error> {
        let stop = if plan.stop == Stop::Auto { Stop::Cv } else { plan.stop };
        let for_classes = Plan { stop, always_cross_validate: true, ..*plan };
        let mut analyses = Vec::new();
        for targets in self.targets.chunk_by(|a, b| a.classes.is_none() && b.classes.is_none()) {
            let mut done = Vec::new();
            let outcome = if targets[0].classes.is_some() {
                let analysis = self.problem.analyze_jointly(&targets[0].responses, &for_classes);
                analysis.map(|analysis| done.push(analysis))
            } else {
                let responses: Vec<_> =
                    targets.iter().map(|one| one.responses[0].clone()).collect();
                self.problem.analyze_each(&responses, plan, &mut done)
            };
            outcome.map_err(|cause| targets[done.len()].failure(cause))?;
            analyses.append(&mut done);
        }
        Ok(analyses)
    }

    /// The last stage: each target's model, from its entry in the result of [`Self::analyze`].
    pub fn models(&self, analyses: Vec<Analysis>) -> Vec<Fitted> {
        let Self { preprocessing, predictor, genotypes, .. } = self;
        let complete = |(target, analysis): (&Target, Analysis)| {
            let mut model = Model::new(target, preprocessing.clone(), predictor.clone(), &analysis);
            if let Some(genotypes) = genotypes {
                model.weights = genotypes.allele_effects(&model.weights);
            }
            Fitted { model, analysis, usage: target.usage.clone(), candidates: Vec::new() }
        };
        self.targets.par_iter().zip(analyses).map(complete).collect()
    }
}
