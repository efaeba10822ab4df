use eigenflow_numerics::require_length;
use nalgebra::DVector;

use crate::{Column, Error};

/// Cells of one column that a model could not use as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Substitution {
    /// The column.
    pub column: String,
    /// How many were missing, and took the training mean.
    pub missing: usize,
    /// How many held a category that training never saw. In a feature such a category has no
    /// effect of its own, and in a covariate it takes the mean effect.
    pub unseen: usize,
}

/// One prediction for each input row.
#[derive(Clone, Debug)]
pub struct Predictions {
    /// The predictions.
    pub values: DVector<f64>,
    /// What was done about unusable cells.
    pub substitutions: Vec<Substitution>,
}

impl Predictions {
    /// The mean squared error over the rows that have a target.
    ///
    /// # Errors
    /// A target of another length, of text, or without any finite number.
    pub fn mse(&self, target: &Column<'_>) -> Result<f64, Error> {
        require_length("rows in the test target", self.values.len(), target.rows())?;
        let errors = target.gather(0..target.rows())? - &self.values;
        let squares: Vec<f64> =
            errors.iter().filter(|error| !error.is_nan()).map(|error| error * error).collect();
        let mse = squares.iter().sum::<f64>() / squares.len() as f64;
        if mse.is_finite() {
            Ok(mse)
        } else {
            Err(target.problem("has no values to test on, or an infinite one"))
        }
    }
}
