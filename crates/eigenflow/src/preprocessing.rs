use std::collections::HashSet;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::encoding::{Encoding, Scaling};
use crate::{Error, Inputs, Substitution, Usage};

/// All that is learned from the training rows before any fitting.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Preprocessing {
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
    pub fn learn(
        inputs: &Inputs<'_>,
        rows: &[usize],
        scaling: Scaling,
        intercept: bool,
    ) -> Result<Self, Error> {
        let features = Encoding::learn(inputs.features(), rows, scaling)?;
        if features.width() == 0 && inputs.gram().is_none() {
            return Err(Error::NoFeatures);
        }
        // An offset of text is refused here, before it could become indicators.
        inputs.offset.iter().try_for_each(|offset| offset.gather(0..0).map(drop))?;
        let as_given =
            |columns| Encoding::learn(columns, rows, Scaling::Raw { drop_constant: false });
        Ok(Self {
            given: inputs.features().iter().map(|column| column.name.clone()).collect(),
            features,
            covariates: as_given(&inputs.covariates)?,
            offset: as_given(inputs.offset.as_slice())?,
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

    /// Records in `usage` which columns were left out and which were encoded.
    pub fn describe(&self, usage: &mut Usage) {
        let used: HashSet<&str> = self.features.sources().map(|(name, _)| name).collect();
        usage.constant =
            self.given.iter().filter(|name| !used.contains(name.as_str())).cloned().collect();
        usage.categorical = self.categorical();
    }

    pub fn categorical(&self) -> Vec<(String, usize)> {
        let sources = self.features.sources().chain(self.covariates.sources());
        sources.filter_map(|(name, levels)| Some((name.to_owned(), levels?))).collect()
    }
}
