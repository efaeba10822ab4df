//! Predictions, what they could not use, and their score on held-out rows.

use std::collections::HashSet;

use eigenflow_numerics::require_length;
use nalgebra::{DMatrix, DVector};
use serde::Serialize;

use crate::data::Values;
use crate::text::canonical;
use crate::{Column, Error, Model};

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
    /// The predictions. For classes, each is a position in [`Model::classes`].
    pub values: DVector<f64>,
    /// For classes, a column of probabilities for each.
    pub probabilities: Option<DMatrix<f64>>,
    /// What was done about unusable cells.
    pub substitutions: Vec<Substitution>,
    /// How many of the model's markers the genotypes lack. They count as missing calls.
    pub absent_markers: usize,
}

impl Predictions {
    /// What predicting did about absent markers, missing cells and unseen categories, in at most
    /// one line for each. A column that several of the models report counts once.
    pub fn notices(all: &[Self]) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(absent @ 1..) = all.iter().map(|one| one.absent_markers).max() {
            notices.push(format!(
                "{absent} of the model's markers are absent, and count as missing calls"
            ));
        }
        let mut seen = HashSet::new();
        let columns = all.iter().flat_map(|one| &one.substitutions);
        let columns: Vec<_> = columns.filter(|cells| seen.insert(&cells.column)).collect();
        if let Some((total, names)) = tally(&columns, |cells| cells.missing) {
            notices.push(format!("{total} missing cell(s) in {names} took the training mean"));
        }
        if let Some((total, names)) = tally(&columns, |cells| cells.unseen) {
            notices.push(format!(
                "{total} cell(s) in {names} hold a category unseen in training, which gets no effect in a feature and the mean effect in a covariate"
            ));
        }
        notices
    }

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

/// The total of one `count` over the `columns`, and the names of the first few that add to it.
/// A total of 0 gives `None`.
fn tally(columns: &[&Substitution], count: fn(&Substitution) -> usize) -> Option<(usize, String)> {
    const NAMED: usize = 3;
    let columns: Vec<_> = columns.iter().filter(|cells| count(cells) > 0).collect();
    let total: usize = columns.iter().map(|cells| count(cells)).sum();
    let names: Vec<_> = columns.iter().take(NAMED).map(|one| format!("{:?}", one.column)).collect();
    let more = match columns.len() - names.len() {
        0 => String::new(),
        more => format!(" and {more} more column(s)"),
    };
    (total > 0).then(|| (total, names.join(", ") + &more))
}

/// How well held-out rows were predicted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Score {
    /// The mean squared error of a numeric target.
    TestMse(f64),
    /// The share of rows that got their own class.
    TestAccuracy(f64),
}

impl Score {
    /// The error or the accuracy.
    pub fn value(self) -> f64 {
        match self {
            Self::TestMse(value) | Self::TestAccuracy(value) => value,
        }
    }
}

impl Model {
    /// Scores this model's `predictions` over the rows that have a `target`.
    ///
    /// # Errors
    /// A target of another length, of another kind than in training, or without any value.
    pub fn score(&self, predictions: &Predictions, target: &Column<'_>) -> Result<Score, Error> {
        let Some(classes) = self.classes() else {
            return predictions.mse(target).map(Score::TestMse);
        };
        require_length("rows in the test target", predictions.values.len(), target.rows())?;
        let Values::Labels { levels, codes } = &target.values else {
            return Err(target.problem("held classes in training, and is numeric here"));
        };
        let (mut right, mut labelled) = (0.0, 0.0);
        for (code, &predicted) in codes.iter().zip(&predictions.values) {
            if let Some(code) = *code {
                right +=
                    f64::from(canonical(&levels[code as usize]) == classes[predicted as usize]);
                labelled += 1.0;
            }
        }
        if labelled == 0.0 {
            return Err(target.problem("has no values to test on"));
        }
        Ok(Score::TestAccuracy(right / labelled))
    }
}
