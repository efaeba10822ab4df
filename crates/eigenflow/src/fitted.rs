//! The result of a fit.

use std::fmt;

use eigenflow_reml::{Analysis, Heritability};
use nalgebra::DVector;

use crate::{Candidate, Error, Inputs, Model, Summary, Usage};

/// The result of a [`Regression`](crate::Regression) for one target. It prints as its [`Summary`].
#[derive(Clone, Debug)]
pub struct Fitted {
    /// What predicts, and can be saved.
    pub model: Model,
    /// The test, the stopping point and the expected error, in full.
    pub analysis: Analysis,
    /// Which rows and columns were used.
    pub usage: Usage,
    /// The kernels that an automatic choice tried.
    pub candidates: Vec<Candidate>,
}

impl Fitted {
    /// The probability, if there is nothing to learn, of evidence this strong.
    pub fn p_value(&self) -> f64 {
        self.analysis.test.p_value()
    }

    /// Where training stopped: flow's time, descent's step count or ridge's λ.
    pub fn stop(&self) -> f64 {
        self.analysis.fit.filter.value()
    }

    /// The degrees of freedom, without the intercept and the covariates.
    pub fn df(&self) -> f64 {
        self.analysis.df
    }

    /// The mean squared error to expect on new rows, if the fit was cross-validated. For classes
    /// it is summed over their indicators.
    pub fn cv_mse(&self) -> Option<f64> {
        self.analysis.cv.as_ref().map(|cv| cv.mse())
    }

    /// For classes, the share of rows that the fits which left them out classify rightly.
    pub fn cv_accuracy(&self) -> Option<f64> {
        self.model.classes.as_ref().map(|classes| classes.left_out_accuracy)
    }

    /// The restricted log-likelihood at REML's estimate, if there is one.
    pub fn log_likelihood(&self) -> Option<f64> {
        self.analysis.reml.map(|reml| reml.log_likelihood)
    }

    /// For ridge, the share of the variance that the kernel explains, at REML's estimate.
    pub fn heritability(&self) -> Option<Heritability> {
        self.analysis.heritability
    }

    /// For ridge, the standard error of each covariate's coefficient, by name.
    pub fn std_errors(&self) -> Vec<(String, f64)> {
        self.model.name_std_errors(&self.analysis.unpenalized_std_errors)
    }

    /// The [coefficients](Model::coefficients) in the table's own units, by name.
    pub fn coefficients(&self) -> Vec<(String, f64)> {
        self.model.coefficients()
    }

    /// The constant that goes with the coefficients.
    pub fn intercept(&self) -> f64 {
        self.model.intercept()
    }

    /// The prediction for each row. For classes it is a position in [`Model::classes`], and
    /// [`Model::predict`] gives the probabilities too.
    ///
    /// # Errors
    /// Those of [`Model::predict`].
    pub fn predict<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<DVector<f64>, Error> {
        Ok(self.model.predict(&inputs.into())?.values)
    }

    /// Everything that there is to report, with the verdicts in words.
    pub fn summary(&self) -> Summary {
        Summary::new(self)
    }
}

impl fmt::Display for Fitted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(formatter)
    }
}
