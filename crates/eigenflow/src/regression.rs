use std::sync::Arc;

use eigenflow_filters::Response;
use eigenflow_kernels::{Kernel, Points};
use eigenflow_numerics::Span;
use eigenflow_reml::{Analysis, Plan};
use nalgebra::DVector;
use rayon::prelude::*;

use crate::encoding::Scaling;
use crate::model::Predictor;
use crate::preprocessing::{Design, Preprocessing};
use crate::rows::named;
use crate::{Column, Error, Inputs, Missing, Model, Problem, Solving, Usage};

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

/// The targets that use the same rows, made ready for a solver.
pub(crate) struct Group {
    /// Each one's position among all the targets, and how it uses the table.
    pub members: Vec<(usize, Usage)>,
    pub responses: Vec<Response>,
    preprocessing: Preprocessing,
    predictor: Predictor,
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
        self.each_group(inputs, targets, |problem, group| {
            let mut analyses = Vec::new();
            problem
                .analyze_each(&group.responses, &self.plan, &mut analyses)
                .map_err(|cause| named(targets, group.members[analyses.len()].0, cause))?;
            let complete = |((at, usage), analysis): ((usize, Usage), Analysis)| {
                let (target, preprocessing) =
                    (targets[at].name.clone(), group.preprocessing.clone());
                let model = Model::new(target, preprocessing, group.predictor.clone(), &analysis);
                Fitted { model, analysis, usage }
            };
            Ok(group.members.into_par_iter().zip(analyses).map(complete).collect())
        })
    }

    /// Runs `task` on each group of targets that use the same rows, and orders its results by target.
    pub(crate) fn each_group<T>(
        &self,
        mut inputs: Inputs<'_>,
        targets: &[Column<'_>],
        task: impl Fn(&mut Problem<'_>, Group) -> Result<Vec<T>, Error>,
    ) -> Result<Vec<T>, Error> {
        if inputs.gram().is_some() && self.kernel != KernelChoice::Linear {
            return Err(Error::Unsupported(
                "a supplied kernel takes the place of the features and of the choice of kernel",
            ));
        }
        let total = inputs.rows(targets)?;
        let mut waiting: Vec<_> =
            Usage::of_each(&inputs, targets, self.missing)?.into_iter().enumerate().collect();
        let mut results = Vec::new();
        while let Some(rows) = waiting.first().map(|(_, usage)| usage.rows.clone()) {
            let mut members: Vec<_> =
                waiting.extract_if(.., |(_, usage)| usage.rows == rows).collect();
            let preprocessing =
                Preprocessing::learn(&inputs, &rows, self.scaling(), self.intercept)?;
            members.iter_mut().for_each(|(_, usage)| preprocessing.describe(usage));
            let Design { features, unpenalized, offset, .. } =
                preprocessing.apply(&inputs, &rows)?;
            if let crate::Source::Features(features) = &mut inputs.source
                && waiting.is_empty()
            {
                features.clear();
            }
            let span = Span::new(&unpenalized)?;
            if span.directions() == 0 {
                return Err(Error::TooFewRows {
                    rows: rows.len(),
                    needed: unpenalized.ncols() + 1,
                });
            }
            drop(unpenalized);
            let response = |&(at, _): &(usize, Usage)| {
                response(&targets[at], &rows, offset.clone())
                    .map_err(|cause| named(targets, at, cause))
            };
            let responses = members.iter().map(response).collect::<Result<_, _>>()?;

            let matrix;
            let (mut problem, predictor) = match (inputs.gram(), self.function(features.ncols())?) {
                (Some(gram), _) => {
                    let placement;
                    (matrix, placement) = gram.training(inputs.ids.as_deref(), total, &rows)?;
                    (
                        Problem::of_kernel(&matrix, span, &self.solving),
                        Predictor::Supplied(placement),
                    )
                }
                (None, None) => {
                    (Problem::of_features(features, span, &self.solving), Predictor::Linear)
                }
                (None, Some(kernel)) => {
                    let points = Arc::new(Points::new(features)?);
                    matrix = kernel.matrix(&points, &self.solving.progress)?;
                    (
                        Problem::of_kernel(&matrix, span, &self.solving),
                        Predictor::Kernel(kernel, points),
                    )
                }
            };
            let positions: Vec<usize> = members.iter().map(|&(at, _)| at).collect();
            let group = Group { members, responses, preprocessing, predictor };
            results.extend(positions.into_iter().zip(task(&mut problem, group)?));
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
