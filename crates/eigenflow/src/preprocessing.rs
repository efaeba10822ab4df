use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::encoding::{Encoding, Scaling};
use crate::{Error, Inputs, Substitution};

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
    /// Also returns the names of the constant features.
    pub fn learn(
        inputs: &Inputs<'_>,
        rows: &[usize],
        scaling: Scaling,
        intercept: bool,
    ) -> Result<(Self, Vec<String>), Error> {
        let (features, constant) = Encoding::learn(&inputs.features, rows, scaling)?;
        if features.width() == 0 && inputs.gram.is_none() {
            return Err(Error::NoFeatures);
        }
        // An offset of text is refused here, before it could become indicators.
        inputs.offset.iter().try_for_each(|offset| offset.gather(0..0).map(drop))?;
        let as_given = |columns| {
            Encoding::learn(columns, rows, Scaling::Raw { drop_constant: false })
                .map(|(encoding, _)| encoding)
        };
        Ok((
            Self {
                given: inputs.features.iter().map(|column| column.name.clone()).collect(),
                features,
                covariates: as_given(&inputs.covariates)?,
                offset: as_given(inputs.offset.as_slice())?,
                intercept,
            },
            constant,
        ))
    }

    pub fn apply(&self, inputs: &Inputs<'_>, rows: &[usize]) -> Result<Design, Error> {
        let (features, in_features) = self.features.encode(&inputs.features, rows, false)?;
        let (covariates, in_covariates) = self.covariates.encode(&inputs.covariates, rows, true)?;
        let (offset, in_offset) = self.offset.encode(inputs.offset.as_slice(), rows, true)?;
        Ok(Design {
            features,
            unpenalized: covariates.insert_columns(0, self.intercept.into(), 1.0),
            offset: offset.column_iter().next().map(|offset| offset.into_owned()),
            substitutions: [in_features, in_covariates, in_offset].concat(),
        })
    }

    pub fn categorical(&self) -> Vec<(String, usize)> {
        let sources = self.features.sources().chain(self.covariates.sources());
        sources.filter_map(|(name, levels)| Some((name.to_owned(), levels?))).collect()
    }
}
