use std::sync::Arc;

use eigenflow_filters::Response;
use eigenflow_kernels::{Kernel, Points};
use eigenflow_reml::{Analysis, Plan};
use nalgebra::DVector;

use crate::encoding::Scaling;
use crate::model::Predictor;
use crate::preprocessing::Preprocessing;
use crate::rows::gaps;
use crate::{Column, Error, Inputs, Missing, Model, Problem, Solving, Usage, gram};

/// The kernel to make from the features.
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
        /// Its number of hidden layers, by default 2.
        depth: Option<usize>,
    },
}

/// How to fit a table: preprocessing, the kernel, the filter and the stopping rule.
#[derive(Clone, Debug)]
pub struct Regression {
    /// The kernel, unless the inputs bring their own.
    pub kernel: KernelChoice,
    /// The filter, the stopping rule and the test.
    pub plan: Plan,
    /// Whether to fit an unpenalized intercept.
    pub intercept: bool,
    /// Whether to bring numeric features to mean 0 and standard deviation 1.
    pub standardize: bool,
    /// What to do about missing cells.
    pub missing: Missing,
    /// The solver.
    pub solving: Solving,
}

impl Default for Regression {
    fn default() -> Self {
        Self {
            kernel: KernelChoice::default(),
            plan: Plan::default(),
            intercept: true,
            standardize: true,
            missing: Missing::default(),
            solving: Solving::default(),
        }
    }
}

/// The result of a [`Regression`] for one target.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// What predicts, and can be saved.
    pub model: Model,
    /// The test, the stopping point and the expected error.
    pub analysis: Analysis,
    /// Which rows and columns were used.
    pub usage: Usage,
}

/// One target, made ready for a solver.
pub(crate) struct Prepared<'a, 'b> {
    pub problem: &'a mut Problem<'b>,
    pub response: Response,
    pub usage: Usage,
    /// The model, but for its weights.
    pub model: Model,
}

impl Regression {
    /// Fits one target. See [`Self::fit_each`].
    pub fn fit<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        target: impl Into<Column<'a>>,
    ) -> Result<Fitted, Error> {
        Ok(self.fit_each(inputs.into(), &[target.into()])?.remove(0))
    }

    /// Fits each target on its own rows. Targets that use the same rows share the kernel and its
    /// decomposition, which can make the dense solver the cheaper where for one alone it is not.
    ///
    /// The inputs are taken so that their columns can be freed before the kernel is formed.
    ///
    /// # Errors
    /// Columns of different lengths or with infinite values, too few rows, no varying feature, a
    /// kernel that does not match the rows, and those of [`analyze`](crate::reml::analyze).
    pub fn fit_each(
        &self,
        inputs: Inputs<'_>,
        targets: &[Column<'_>],
    ) -> Result<Vec<Fitted>, Error> {
        self.each_target(inputs, targets, &|Prepared { problem, response, usage, model }| {
            let analysis = problem.analyze(response, &self.plan)?;
            Ok(Fitted { model: model.completed(&analysis), analysis, usage })
        })
    }

    pub(crate) fn each_target<T>(
        &self,
        mut inputs: Inputs<'_>,
        targets: &[Column<'_>],
        task: &dyn Fn(Prepared<'_, '_>) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        if inputs.gram.is_some()
            && (!inputs.features.is_empty() || self.kernel != KernelChoice::Linear)
        {
            return Err(Error::Unsupported(
                "a supplied kernel takes the place of the features and of the choice of kernel",
            ));
        }
        let named = |target: &Column<'_>, cause: Error| match targets.len() {
            1 => cause,
            _ => Error::Target { target: target.name.clone(), cause: cause.into() },
        };
        let total = inputs.rows(targets)?;
        gram::index(inputs.ids.as_deref().unwrap_or_default())?;
        let gaps = gaps(&inputs, total);
        let mut waiting = Vec::new();
        for (at, target) in targets.iter().enumerate() {
            waiting.push((
                at,
                Usage::select(&inputs, &gaps, target, self.missing)
                    .map_err(|cause| named(target, cause))?,
            ));
        }

        let mut results = Vec::new();
        while let Some(rows) = waiting.first().map(|(_, usage)| usage.rows.clone()) {
            let group: Vec<_> = waiting.extract_if(.., |(_, usage)| usage.rows == rows).collect();
            let (preprocessing, constant) =
                Preprocessing::learn(&inputs, &rows, self.scaling(), self.intercept)?;
            let design = preprocessing.apply(&inputs, &rows)?;
            if waiting.is_empty() {
                inputs.features.clear();
            }
            let (span, matrix) = (eigenflow_numerics::Span::new(&design.unpenalized)?, &mut None);
            if span.directions() == 0 {
                return Err(Error::TooFewRows {
                    rows: rows.len(),
                    needed: design.unpenalized.ncols() + 1,
                });
            }
            let (mut problem, predictor) =
                match (&inputs.gram, self.function(design.features.ncols())?) {
                    (Some(gram), _) => {
                        let (kernel, placement) =
                            gram.training(inputs.ids.as_deref(), total, &rows)?;
                        (
                            Problem::of_kernel(matrix.insert(kernel), span, &self.solving),
                            Predictor::Supplied(placement),
                        )
                    }
                    (None, None) => (
                        Problem::of_features(design.features, span, &self.solving),
                        Predictor::Linear,
                    ),
                    (None, Some(kernel)) => {
                        let points = Arc::new(Points::new(design.features)?);
                        let formed = matrix.insert(kernel.matrix(&points, &self.solving.progress)?);
                        (
                            Problem::of_kernel(formed, span, &self.solving),
                            Predictor::Kernel(kernel, points),
                        )
                    }
                };
            problem.responses = group.len();
            for (at, usage) in group {
                let target = &targets[at];
                let usage = Usage {
                    constant: constant.clone(),
                    categorical: preprocessing.categorical(),
                    ..usage
                };
                let model =
                    Model::new(target.name.clone(), preprocessing.clone(), predictor.clone());
                let result = response(target, &rows, design.offset.clone()).and_then(|response| {
                    task(Prepared { problem: &mut problem, response, usage, model })
                });
                results.push((at, result.map_err(|cause| named(target, cause))?));
            }
        }
        results.sort_by_key(|&(at, _)| at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    fn scaling(&self) -> Scaling {
        match (self.standardize, self.intercept, self.kernel) {
            (true, ..) => Scaling::Standard,
            (false, true, KernelChoice::Linear) => Scaling::Centred,
            // Without an intercept, a constant feature is the user's own, penalized one.
            (false, intercept, _) => Scaling::Raw { drop_constant: intercept },
        }
    }

    fn function(&self, features: usize) -> Result<Option<Kernel>, Error> {
        Ok(match self.kernel {
            KernelChoice::Linear => None,
            KernelChoice::Rbf { gamma } => {
                Some(Kernel::rbf(gamma.unwrap_or((features as f64).recip()))?)
            }
            KernelChoice::Ntk { depth } => Some(Kernel::ntk(depth.unwrap_or(2))?),
        })
    }
}

fn response(
    target: &Column<'_>,
    rows: &[usize],
    offset: Option<DVector<f64>>,
) -> Result<Response, Error> {
    let response = Response::new(target.gather(rows.iter().copied())?)?;
    Ok(match offset {
        Some(offset) => response.with_offset(offset)?,
        None => response,
    })
}
