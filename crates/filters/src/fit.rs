use eigenflow_numerics::dense::times;
use eigenflow_numerics::{Span, require_finite, require_length};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Filter, Response};

/// A fit at one point of a path.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The filter that made it.
    pub filter: Filter,
    /// The fitted values, with the offset and the unpenalized part.
    pub fitted: DVector<f64>,
    /// For a problem given by features, their coefficients β. For one given by a kernel, the
    /// weight of each training row in K(x, X).
    pub weights: DVector<f64>,
    /// The coefficients of the unpenalized columns.
    pub unpenalized: DVector<f64>,
}

impl Fit {
    /// Completes a fit by putting the unpenalized columns at their least-squares optimum.
    ///
    /// `left_over` is the residual y − f̂, and `overlap` is Uᵀ times the features or the kernel, for
    /// the basis U of `span`.
    pub fn assemble(
        filter: Filter,
        response: &Response,
        span: &Span,
        left_over: &DVector<f64>,
        weights: DVector<f64>,
        overlap: &DMatrix<f64>,
    ) -> Self {
        let unpenalized =
            span.coefficients(&(span.coordinates(&response.residual()) - times(overlap, &weights)));
        Self { filter, fitted: response.values() - left_over, weights, unpenalized }
    }

    /// Predicts at new rows, to which the caller adds their offset.
    ///
    /// `inputs` holds their features or their kernel K(x, X) with the training rows, whichever the
    /// problem was given by. `unpenalized` holds their unpenalized columns, and may have none.
    ///
    /// # Errors
    /// A shape that differs from training, or a value that is not finite.
    pub fn predict(
        &self,
        inputs: &DMatrix<f64>,
        unpenalized: &DMatrix<f64>,
    ) -> Result<DVector<f64>, Error> {
        require_length("columns in the new inputs", self.weights.len(), inputs.ncols())?;
        require_length("new unpenalized columns", self.unpenalized.len(), unpenalized.ncols())?;
        require_length("rows in the new unpenalized columns", inputs.nrows(), unpenalized.nrows())?;
        require_finite("the new inputs", inputs.as_slice())?;
        require_finite("a new unpenalized column", unpenalized.as_slice())?;
        Ok(times(inputs, &self.weights) + times(unpenalized, &self.unpenalized))
    }
}
