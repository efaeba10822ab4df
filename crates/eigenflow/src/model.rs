//! What predicts new rows.

use std::sync::Arc;

use eigenflow_genotypes::{Panel, Scores};
use eigenflow_kernels::{Kernel, Network, Points};
use eigenflow_numerics::dense::product;
use eigenflow_numerics::{Progress, require_finite};
use eigenflow_reml::Analysis;
use nalgebra::{DMatrix, DVector};

use crate::classes::Classes;
use crate::encoding::{Rule, Term};
use crate::gram::Placement;
use crate::intervals::LeftOut;
use crate::preprocessing::{Design, Preprocessing};
use crate::softmax::softmax;
use crate::target::Target;
use crate::trajectory::Units;
use crate::{Error, Inputs, KernelSummary, Predictions, Substitution};

/// What a model's weights multiply.
#[derive(Clone, Debug)]
pub(crate) enum Predictor {
    Linear,
    Kernel(Kernel, Arc<Points>),
    Supplied(Arc<Placement>),
    /// The centred counts of alleles.
    Markers(Arc<Panel>),
    /// A network of the standardized target, with the target's units. It has no use for the weights.
    Network(Network, Units),
}

impl Predictor {
    pub fn summary(&self) -> KernelSummary {
        match self {
            Self::Linear => KernelSummary::Linear,
            Self::Kernel(kernel, _) => KernelSummary::of_function(Some(*kernel)),
            Self::Supplied(_) => KernelSummary::Supplied,
            Self::Markers(panel) => KernelSummary::Genotypes { markers: panel.0.len() },
            Self::Network(network, _) => {
                let layers = network.layers();
                KernelSummary::Network { width: layers[0].biases.len(), depth: layers.len() - 1 }
            }
        }
    }
}

/// A fitted model with its own preprocessing. The models of several targets share their training rows.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) target: String,
    pub(crate) preprocessing: Arc<Preprocessing>,
    pub(crate) predictor: Predictor,
    /// What the predictor multiplies. There is one column, or one for each class.
    pub(crate) weights: DMatrix<f64>,
    /// The intercept and the covariates' coefficients, with as many columns.
    pub(crate) unpenalized: DMatrix<f64>,
    pub(crate) left_out: LeftOut,
    pub(crate) classes: Option<Classes>,
}

/// What the weights add to each row's scores, with what new rows lacked.
pub(crate) struct Learned {
    pub values: DMatrix<f64>,
    substitutions: Vec<Substitution>,
    absent_markers: usize,
}

/// The linear part of a model in the table's own units: of the features if the kernel is linear, and
/// then of the covariates.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients {
    /// The column that each term comes from, and the term's name. An indicator is `column=level`.
    pub terms: Vec<(String, String)>,
    /// A row for each term. There is one column, or one for each class.
    pub values: DMatrix<f64>,
    /// The constant of each column.
    pub intercepts: Vec<f64>,
}

impl Model {
    pub(crate) fn new(
        target: &Target,
        preprocessing: Arc<Preprocessing>,
        predictor: Predictor,
        analysis: &Analysis,
    ) -> Self {
        let (weights, unpenalized): (Vec<_>, Vec<_>) =
            analysis.fits().map(|fit| (fit.weights.column(0), fit.unpenalized.column(0))).unzip();
        let (mut left_out, mut classes) = (LeftOut::default(), None);
        if let Some(cv) = &analysis.cv {
            match &target.classes {
                Some(labels) => {
                    classes = Some(Classes::calibrate(labels.clone(), &target.responses, cv))
                }
                None => left_out = LeftOut::new(target.responses[0].values(), cv),
            }
        }
        Self {
            target: target.name.clone(),
            preprocessing,
            predictor,
            weights: DMatrix::from_columns(&weights),
            unpenalized: DMatrix::from_columns(&unpenalized),
            left_out,
            classes,
        }
    }

    /// The name of the target.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The target's classes, if it is a classification.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_ref().map(|classes| classes.labels.as_slice())
    }

    /// The kernel.
    pub fn kernel(&self) -> KernelSummary {
        self.predictor.summary()
    }

    /// The feature columns that it needs.
    pub fn features(&self) -> Vec<&str> {
        self.preprocessing.features.names().collect()
    }

    /// The feature columns that it was given, in order, with the constant ones that it does not need.
    pub fn given_features(&self) -> &[String] {
        &self.preprocessing.given
    }

    /// The covariate columns that it needs.
    pub fn covariates(&self) -> Vec<&str> {
        self.preprocessing.covariates.names().collect()
    }

    /// The offset column that it needs.
    pub fn offset(&self) -> Option<&str> {
        self.preprocessing.offset.names().next()
    }

    /// Which of those columns are categorical.
    pub fn categorical(&self) -> Vec<String> {
        let rules =
            self.preprocessing.rules().filter(|(_, rule)| matches!(rule, Rule::Indicators { .. }));
        rules.map(|(name, _)| name.clone()).collect()
    }

    /// Whether it was fitted on a supplied kernel, and so predicts from a cross-kernel.
    pub fn needs_gram(&self) -> bool {
        matches!(self.predictor, Predictor::Supplied(_))
    }

    /// Whether it was fitted on genotypes, and so predicts from them.
    pub fn needs_genotypes(&self) -> bool {
        matches!(self.predictor, Predictor::Markers(_))
    }

    /// The whole linear part. For classes it gives their scores, before the softmax.
    pub fn linear_part(&self) -> Coefficients {
        let Preprocessing { features, covariates, intercept, .. } = &*self.preprocessing;
        let mut terms: Vec<(Term<'_>, _)> = Vec::new();
        if matches!(self.predictor, Predictor::Linear) {
            terms.extend(features.terms().zip(self.weights.row_iter()));
        }
        terms.extend(covariates.terms().zip(self.unpenalized.row_iter().skip((*intercept).into())));
        let values = DMatrix::from_fn(terms.len(), self.weights.ncols(), |at, output| {
            terms[at].1[output] / terms[at].0.scale
        });
        let constant = |output: usize| {
            let centres = terms.iter().map(|(term, _)| term.centre);
            let shift: f64 =
                centres.zip(&values.column(output)).map(|(centre, value)| value * centre).sum();
            (if *intercept { self.unpenalized[(0, output)] } else { 0.0 }) - shift
        };
        let intercepts = (0..values.ncols()).map(constant).collect();
        let terms =
            terms.into_iter().map(|(term, _)| (term.column.to_owned(), term.name)).collect();
        Coefficients { terms, values, intercepts }
    }

    /// Each covariate's term with its entry in `errors`, which has one for each unpenalized column.
    /// A term that depends on earlier ones is left out.
    pub(crate) fn name_std_errors(&self, errors: &[f64]) -> Vec<(String, f64)> {
        let Preprocessing { covariates, intercept, .. } = &*self.preprocessing;
        let each = covariates.terms().zip(errors.iter().skip((*intercept).into()));
        each.filter(|&(_, &error)| error > 0.0)
            .map(|(term, error)| (term.name, error / term.scale))
            .collect()
    }

    /// Each term of the [linear part](Self::linear_part) with its coefficient. For classes they are
    /// those of the first.
    pub fn coefficients(&self) -> Vec<(String, f64)> {
        let Coefficients { terms, values, .. } = self.linear_part();
        terms.into_iter().zip(values.iter()).map(|((_, name), &value)| (name, value)).collect()
    }

    /// The constant that goes with the [coefficients](Self::coefficients).
    pub fn intercept(&self) -> f64 {
        self.linear_part().intercepts[0]
    }

    /// Predicts each row of `inputs`, whose columns are matched by name.
    ///
    /// # Errors
    /// An absent column, one of another kind than in training, an infinite value, or a cross-kernel
    /// or genotypes that do not match.
    pub fn predict(&self, inputs: &Inputs<'_>) -> Result<Predictions, Error> {
        self.predict_watched(inputs, &Progress::default())
    }

    /// [`Self::predict`], with an observer that can cancel it.
    pub fn predict_watched(
        &self,
        inputs: &Inputs<'_>,
        progress: &Progress,
    ) -> Result<Predictions, Error> {
        let (Learned { values, substitutions, absent_markers }, fixed) =
            self.parts(inputs, progress)?;
        let scores = values + fixed;
        require_finite("the prediction", scores.as_slice())?;
        let (values, probabilities) = match &self.classes {
            None => (DVector::from_vec(scores.data.into()), None),
            Some(classes) => {
                let likeliest = DVector::from_fn(scores.nrows(), |row, _| {
                    scores.row(row).transpose().imax() as f64
                });
                (likeliest, Some(softmax(scores, classes.temperature)))
            }
        };
        Ok(Predictions { values, probabilities, substitutions, absent_markers })
    }

    /// The two terms of each score: what training learned, and the unpenalized part with the offset.
    pub(crate) fn parts(
        &self,
        inputs: &Inputs<'_>,
        progress: &Progress,
    ) -> Result<(Learned, DMatrix<f64>), Error> {
        let rows: Vec<usize> = (0..inputs.rows(&[])?).collect();
        let Design { features, unpenalized, offset, substitutions } =
            self.preprocessing.apply(inputs, &rows)?;
        let mut absent_markers = 0;
        let values = match &self.predictor {
            Predictor::Linear => product(&features, &self.weights),
            Predictor::Kernel(kernel, training) => {
                kernel.predict(&training.others(features)?, training, &self.weights, progress)?
            }
            Predictor::Supplied(placement) => {
                let gram = inputs.gram().ok_or(Error::Unsupported(
                    "this model needs the kernel between the new rows and the training rows",
                ))?;
                let columns = self.weights.column_iter().map(|weights| {
                    gram.predict(
                        inputs.ids.as_deref(),
                        rows.len(),
                        placement,
                        &weights.into_owned(),
                    )
                });
                DMatrix::from_columns(&columns.collect::<Result<Vec<_>, _>>()?)
            }
            Predictor::Markers(panel) => {
                let genotypes = inputs.genotypes().ok_or(Error::Unsupported(
                    "this model needs the genotypes of the new rows, from a .bed or a .raw file",
                ))?;
                let Scores { values, absent } = panel.score(genotypes, &self.weights)?;
                absent_markers = absent;
                values
            }
            Predictor::Network(network, units) => {
                DMatrix::from_columns(&[units.of(network.predict(&features, progress)?)])
            }
        };
        let mut fixed = product(&unpenalized, &self.unpenalized);
        if let Some(offset) = offset {
            fixed.column_mut(0).axpy(1.0, &offset, 1.0);
        }
        Ok((Learned { values, substitutions, absent_markers }, fixed))
    }

    /// The half-width of an interval around each of this model's `predictions` that holds a new
    /// target with probability `level`.
    ///
    /// It follows the size of the left-out residuals of the training rows that had a like prediction.
    /// The coverage is on average over such rows, not at each one.
    ///
    /// # Errors
    /// A level outside (0, 1), classes, or too few residuals. A fit that did not cross-validate has none.
    pub fn half_widths(
        &self,
        predictions: &DVector<f64>,
        level: f64,
    ) -> Result<DVector<f64>, Error> {
        if self.classes.is_some() {
            return Err(Error::Unsupported("classes have probabilities, and no intervals"));
        }
        self.left_out.half_widths(predictions, level)
    }
}
