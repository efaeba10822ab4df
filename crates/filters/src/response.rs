use eigenflow_numerics::{Groups, require_finite, require_length, require_that};
use nalgebra::DVector;

use crate::Error;

/// Refuses a `size` whose fourth power would leave the range of `f64`.
pub(crate) fn require_ordinary_size(name: &'static str, size: f64) -> Result<f64, Error> {
    let ordinary = size == 0.0 || (1e-60..=1e60).contains(&size);
    Ok(require_that(ordinary, name, "from 1e-60 to 1e60", size)?)
}

/// The values y to fit, the prediction f₀ that training starts from, and which rows belong together.
#[derive(Clone, Debug)]
pub struct Response {
    values: DVector<f64>,
    offset: Option<DVector<f64>>,
    groups: Groups,
}

impl Response {
    /// A response of independent rows, with the offset 0.
    ///
    /// # Errors
    /// No rows, a value that is not finite, or values so large or small that squares leave `f64`.
    pub fn new(values: DVector<f64>) -> Result<Self, Error> {
        require_that(!values.is_empty(), "the number of rows", "at least 1", 0.0)?;
        require_finite("the response", values.as_slice())?;
        require_ordinary_size("the response's largest size", values.amax())?;
        Ok(Self { groups: Groups::singles(values.len()), values, offset: None })
    }

    /// The same response, trained from `offset`.
    ///
    /// # Errors
    /// Another length, or a value that is not finite.
    pub fn with_offset(self, offset: DVector<f64>) -> Result<Self, Error> {
        require_length("rows in the offset", self.values.len(), offset.len())?;
        require_finite("the offset", offset.as_slice())?;
        require_that(
            offset.amax() <= 1e60,
            "the offset's largest size",
            "at most 1e60",
            offset.amax(),
        )?;
        Ok(Self { offset: Some(offset), ..self })
    }

    /// The same response, of which only these `groups` are independent of each other. They change
    /// the test and cross-validation, and no fit.
    ///
    /// # Errors
    /// Another number of rows.
    pub fn with_groups(self, groups: Groups) -> Result<Self, Error> {
        require_length("rows in the groups", self.values.len(), groups.rows())?;
        Ok(Self { groups, ..self })
    }

    /// The rows that are left out, and tested, together.
    pub fn groups(&self) -> &Groups {
        &self.groups
    }

    /// The response of only these `rows`.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            values: self.values.select_rows(rows),
            offset: self.offset.as_ref().map(|offset| offset.select_rows(rows)),
            groups: self.groups.select(rows),
        }
    }

    /// y.
    pub fn values(&self) -> &DVector<f64> {
        &self.values
    }

    /// f₀, if one was given.
    pub fn offset(&self) -> Option<&DVector<f64>> {
        self.offset.as_ref()
    }

    /// r = y − f₀, which is what training fits.
    pub fn residual(&self) -> DVector<f64> {
        self.offset.as_ref().map_or_else(|| self.values.clone(), |offset| &self.values - offset)
    }
}
