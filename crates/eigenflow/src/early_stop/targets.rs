//! What a network is trained to predict, and its error.

use eigenflow_numerics::{Groups, require_finite, require_length, require_that};
use nalgebra::{DMatrix, DVector};

use crate::Error;
use crate::softmax::log_softmax;

/// Two rows leave one direction beside the intercept, and so no choice of when to stop.
const LEAST_ROWS: usize = 3;

/// The targets of a network's training rows. Its outputs have a row for each of them.
#[derive(Clone, Debug)]
pub struct Targets {
    /// The numbers, or the 0/1 indicators of the classes.
    pub(super) values: DMatrix<f64>,
    /// Each row's class, for classes.
    pub(super) labels: Option<Vec<usize>>,
    pub(super) groups: Groups,
    outputs: usize,
}

impl Targets {
    /// Numbers, with a column for each output. Their error is the mean square over all entries.
    ///
    /// # Errors
    /// Fewer than three rows, a value that is not finite, or no column that varies.
    pub fn numbers(values: DMatrix<f64>) -> Result<Self, Error> {
        require_finite("the targets", values.as_slice())?;
        Self::new(values.ncols(), values, None)
    }

    /// Classes, numbered from 0, for a network with this many `logits`. A single logit is the log
    /// odds of class 1 against class 0. Their error is the mean cross-entropy.
    ///
    /// # Errors
    /// Fewer than three rows, a label that has no logit, or a single class.
    pub fn classes(labels: &[f64], logits: usize) -> Result<Self, Error> {
        let count = logits.max(2);
        for &label in labels {
            let has_logit = label.fract() == 0.0 && (0.0..count as f64).contains(&label);
            let expected = "a whole number from 0, and below the number of the model's classes";
            require_that(has_logit, "each class label", expected, label)?;
        }
        let labels: Vec<usize> = labels.iter().map(|&label| label as usize).collect();
        let values =
            DMatrix::from_fn(labels.len(), count, |row, class| f64::from(labels[row] == class));
        Self::new(logits, values, Some(labels))
    }

    fn new(
        outputs: usize,
        values: DMatrix<f64>,
        labels: Option<Vec<usize>>,
    ) -> Result<Self, Error> {
        let rows = values.nrows();
        if rows < LEAST_ROWS {
            return Err(Error::TooFewRows { rows, needed: LEAST_ROWS });
        }
        if values.column_iter().all(|column| column.min() == column.max()) {
            return Err(eigenflow_reml::Error::ConstantResponse.into());
        }
        Ok(Self { values, labels, groups: Groups::singles(rows), outputs })
    }

    /// The same targets, of which only these `groups` are independent of each other. Exact copies of
    /// a row form a group unasked.
    ///
    /// # Errors
    /// Another number of rows.
    pub fn with_groups(self, groups: Groups) -> Result<Self, Error> {
        require_length("rows in the groups", self.values.nrows(), groups.rows())?;
        Ok(Self { groups, ..self })
    }

    /// The error of a network's `outputs`, which for classes are logits.
    ///
    /// # Errors
    /// Outputs of another shape, or that are not finite.
    pub fn error(&self, outputs: &DMatrix<f64>) -> Result<f64, Error> {
        let scores = self.scores(outputs)?;
        Ok(match &self.labels {
            Some(labels) => cross_entropy(scores, labels),
            None => mean_square(&(scores - &self.values)),
        })
    }

    /// The `outputs` on the scale of the values: as they are, or as probabilities.
    pub(super) fn predictions(&self, outputs: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        let scores = self.scores(outputs)?;
        Ok(if self.labels.is_some() { log_softmax(scores, 1.0).map(f64::exp) } else { scores })
    }

    /// The `outputs` with a column for each column of the values.
    fn scores(&self, outputs: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        require_length("rows in the model's outputs", self.values.nrows(), outputs.nrows())?;
        require_length("outputs of the model, one for each target", self.outputs, outputs.ncols())?;
        require_finite("the model's outputs", outputs.as_slice())?;
        Ok(outputs.clone().insert_columns(0, self.values.ncols() - self.outputs, 0.0))
    }

    /// The error of the best constant: the variance, or the entropy of the classes.
    pub(super) fn error_of_constant(&self) -> f64 {
        if self.labels.is_none() {
            return self.values.row_variance().mean();
        }
        let shares = self.values.row_mean();
        shares.iter().filter(|&&share| share > 0.0).map(|share| -share * share.ln()).sum()
    }

    /// One number for each row, which is equal for rows with equal targets.
    pub(super) fn keys(&self) -> DVector<f64> {
        let key = |row: usize| {
            let weighted = |(at, value): (usize, &f64)| value * (at as f64 + 2.0).ln();
            self.values.row(row).iter().enumerate().map(weighted).sum()
        };
        DVector::from_fn(self.values.nrows(), |row, _| key(row))
    }
}

pub(super) fn mean_square(values: &DMatrix<f64>) -> f64 {
    values.norm_squared() / values.len() as f64
}

pub(super) fn cross_entropy(logits: DMatrix<f64>, labels: &[usize]) -> f64 {
    let logarithms = log_softmax(logits, 1.0);
    let total: f64 = labels.iter().enumerate().map(|(row, &label)| logarithms[(row, label)]).sum();
    -total / labels.len() as f64
}
