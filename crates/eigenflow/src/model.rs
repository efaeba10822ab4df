use std::sync::Arc;

use eigenflow_kernels::{Kernel, Network, Points};
use eigenflow_numerics::dense::times;
use eigenflow_numerics::{Progress, require_finite, require_that};
use eigenflow_reml::Analysis;
use nalgebra::DVector;
use serde::{Deserialize, Serialize};

use crate::gram::Placement;
use crate::preprocessing::{Design, Preprocessing};
use crate::trajectory::Units;
use crate::{Error, Inputs, Predictions};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Predictor {
    Linear,
    Kernel(Kernel, Arc<Points>),
    Supplied(Placement),
    /// A network of the standardized target, with the target's mean and standard deviation.
    Network(Network, f64, f64),
}

/// A fitted model with its own preprocessing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    target: String,
    preprocessing: Preprocessing,
    predictor: Predictor,
    weights: DVector<f64>,
    unpenalized: DVector<f64>,
    /// The sizes of the left-out residuals, in increasing order.
    residuals: Vec<f64>,
}

impl Model {
    pub(crate) fn new(
        target: String,
        preprocessing: Preprocessing,
        predictor: Predictor,
        analysis: &Analysis,
    ) -> Self {
        let mut residuals: Vec<f64> = analysis
            .cv
            .iter()
            .flat_map(|cv| cv.residuals.iter())
            .map(|residual| residual.abs())
            .collect();
        residuals.sort_unstable_by(f64::total_cmp);
        Self {
            target,
            preprocessing,
            predictor,
            weights: analysis.fit.weights.clone(),
            unpenalized: analysis.fit.unpenalized.clone(),
            residuals,
        }
    }

    /// The name of the target.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The feature columns that it needs.
    pub fn features(&self) -> Vec<&str> {
        self.preprocessing.features.sources().map(|(name, _)| name).collect()
    }

    /// The feature columns that it was given, in order, with the constant ones that it does not need.
    pub fn given_features(&self) -> &[String] {
        &self.preprocessing.given
    }

    /// The covariate columns that it needs.
    pub fn covariates(&self) -> Vec<&str> {
        self.preprocessing.covariates.sources().map(|(name, _)| name).collect()
    }

    /// The offset column that it needs.
    pub fn offset(&self) -> Option<&str> {
        self.preprocessing.offset.sources().map(|(name, _)| name).next()
    }

    /// Which of those columns are categorical.
    pub fn categorical(&self) -> Vec<String> {
        self.preprocessing.categorical().into_iter().map(|(name, _)| name).collect()
    }

    /// Whether it was fitted on a supplied kernel, and so predicts from a cross-kernel.
    pub fn needs_gram(&self) -> bool {
        matches!(self.predictor, Predictor::Supplied(_))
    }

    /// Each linear term's name, its coefficient in the table's own units, and its centre.
    fn linear_terms(&self) -> impl Iterator<Item = (String, f64, f64)> {
        let Preprocessing { features, covariates, intercept, .. } = &self.preprocessing;
        let features = features
            .terms()
            .zip(&self.weights)
            .take_while(|_| matches!(self.predictor, Predictor::Linear));
        let covariates = covariates.terms().zip(self.unpenalized.iter().skip((*intercept).into()));
        features
            .chain(covariates)
            .map(|((name, centre, scale), weight)| (name, weight / scale, centre))
    }

    /// The coefficients in the table's own units: of the features if the kernel is linear, and then
    /// of the covariates. An indicator is named `column=level`.
    pub fn coefficients(&self) -> Vec<(String, f64)> {
        self.linear_terms().map(|(name, coefficient, _)| (name, coefficient)).collect()
    }

    /// The constant that goes with the [coefficients](Self::coefficients).
    pub fn intercept(&self) -> f64 {
        let fitted = if self.preprocessing.intercept { self.unpenalized[0] } else { 0.0 };
        fitted
            - self.linear_terms().map(|(_, coefficient, centre)| coefficient * centre).sum::<f64>()
    }

    /// Predicts each row of `inputs`, whose columns are matched by name.
    ///
    /// # Errors
    /// An absent column, one of another kind than in training, an infinite value, or a cross-kernel
    /// that does not match.
    pub fn predict(&self, inputs: &Inputs<'_>) -> Result<Predictions, Error> {
        self.predict_watched(inputs, &Progress::default())
    }

    /// [`Self::predict`], with an observer that can cancel it.
    pub fn predict_watched(
        &self,
        inputs: &Inputs<'_>,
        progress: &Progress,
    ) -> Result<Predictions, Error> {
        let rows: Vec<usize> = (0..inputs.rows(&[])?).collect();
        let Design { features, unpenalized, offset, substitutions } =
            self.preprocessing.apply(inputs, &rows)?;
        let mut values = match &self.predictor {
            Predictor::Linear => times(&features, &self.weights),
            Predictor::Kernel(kernel, training) => {
                kernel.predict(&training.others(features)?, training, &self.weights, progress)?
            }
            Predictor::Supplied(placement) => {
                let gram = inputs.gram().ok_or(Error::Unsupported(
                    "this model needs the kernel between the new rows and the training rows",
                ))?;
                gram.predict(inputs.ids.as_deref(), rows.len(), placement, &self.weights)?
            }
            Predictor::Network(network, mean, deviation) => {
                Units { mean: *mean, deviation: *deviation }
                    .of(network.predict(&features, progress)?)
            }
        };
        values += times(&unpenalized, &self.unpenalized);
        offset.iter().for_each(|offset| values += offset);
        require_finite("the prediction", values.as_slice())?;
        Ok(Predictions { values, substitutions })
    }

    /// The half-width of an interval around each prediction that holds a new target with
    /// probability `level`: the ⌈(n + 1) · level⌉-th smallest of the n left-out residuals.
    ///
    /// The coverage is on average over rows like the training rows, not at each one.
    ///
    /// # Errors
    /// A level outside (0, 1), or too few residuals. A fit that did not cross-validate has none.
    pub fn interval(&self, level: f64) -> Result<f64, Error> {
        require_that(level > 0.0 && level < 1.0, "the interval's level", "between 0 and 1", level)?;
        let found = self.residuals.len();
        let rank = ((found + 1) as f64 * level).ceil() as usize;
        self.residuals.get(rank - 1).copied().ok_or(Error::TooFewResiduals {
            level,
            needed: (level / (1.0 - level) - 1e-9).ceil() as usize,
            found,
        })
    }
}
