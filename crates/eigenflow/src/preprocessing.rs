//! All that is learned from the training rows before any fitting.

use std::collections::HashSet;

use nalgebra::{DMatrix, DVector};

use crate::encoding::{Encoding, Rule, Scaling};
use crate::{Column, ColumnUsage, Error, Inputs, Substitution};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preprocessing {
    /// The names of all the features that were given, including those that are left out.
    pub given: Vec<String>,
    pub features: Encoding,
    pub covariates: Encoding,
    pub offset: Encoding,
    pub intercept: bool,
}

/// Some rows, as the solvers take them.
pub(crate) struct Design {
    pub features: DMatrix<f64>,
    /// The intercept, if any, and then the covariates.
    pub unpenalized: DMatrix<f64>,
    pub offset: Option<DVector<f64>>,
    pub substitutions: Vec<Substitution>,
}

impl Preprocessing {
    /// Learns from these `rows`, without the columns whose names are `ignored`.
    pub fn learn(
        inputs: &Inputs<'_>,
        rows: &[usize],
        ignored: &HashSet<String>,
        scaling: Scaling,
        intercept: bool,
    ) -> Result<Self, Error> {
        let learn = |columns: &[Column<'_>], scaling| {
            let used = columns.iter().filter(|column| !ignored.contains(column.name.as_str()));
            Encoding::learn(&used.collect::<Vec<_>>(), rows, scaling)
        };
        // An offset of text is refused here, before it could become indicators.
        if let Some(offset) = &inputs.offset {
            offset.gather(0..0)?;
        }
        Ok(Self {
            given: inputs.features().iter().map(|column| column.name.clone()).collect(),
            features: learn(inputs.features(), scaling)?,
            covariates: learn(&inputs.covariates, Scaling::NONE)?,
            offset: learn(inputs.offset.as_slice(), Scaling::NONE)?,
            intercept,
        })
    }

    pub fn apply(&self, inputs: &Inputs<'_>, rows: &[usize]) -> Result<Design, Error> {
        let (features, in_features) = self.features.encode(inputs.features(), rows, false)?;
        let (covariates, in_covariates) = self.covariates.encode(&inputs.covariates, rows, true)?;
        let (offset, in_offset) = self.offset.encode(inputs.offset.as_slice(), rows, true)?;
        Ok(Design {
            features,
            unpenalized: covariates.insert_columns(0, self.intercept.into(), 1.0),
            offset: offset.column_iter().next().map(|offset| offset.into_owned()),
            substitutions: [in_features, in_covariates, in_offset].concat(),
        })
    }

    /// The features and the covariates that are used, each with its rule.
    pub fn rules(&self) -> impl Iterator<Item = &(String, Rule)> {
        self.features.0.iter().chain(&self.covariates.0)
    }

    pub fn describe(&self) -> ColumnUsage {
        let used: HashSet<&str> = self.features.names().collect();
        let mut usage = ColumnUsage {
            features: self.features.names().map(String::from).collect(),
            covariates: self.covariates.names().map(String::from).collect(),
            offset: self.offset.names().next().map(String::from),
            constant: self
                .given
                .iter()
                .filter(|name| !used.contains(name.as_str()))
                .cloned()
                .collect(),
            ..ColumnUsage::default()
        };
        for (name, rule) in self.rules() {
            match rule {
                Rule::Indicators { .. } => usage.categorical.push((name.clone(), rule.width())),
                Rule::Number { range: Some(_), .. } => usage.thin.push(name.clone()),
                Rule::Number { range: None, .. } => (),
            }
        }
        usage
    }
}
