use eigenflow_filters::{Family, Filter, Fit, Response};
use eigenflow_numerics::{Nodes, Operator, Span};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Estimate, Evidence, Path};

/// A source of spectral nodes and weights, over which all inference is written once.
///
/// A [`Decomposition`](eigenflow_filters::Decomposition) answers exactly. A
/// [`Lanczos`](crate::Lanczos) solver works until each answer has converged, which is why the
/// methods take `&mut self`.
///
/// A solver may hold several responses that are to be stopped together, such as the indicators of
/// classes. They share the first one's groups, and their evidence and errors are summed.
pub trait Solver {
    /// `"dense"` or `"lanczos"`.
    fn name(&self) -> &'static str;

    /// The kernel K, on the complement of the unpenalized columns at least.
    fn kernel(&self) -> &dyn Operator;

    /// The unpenalized columns.
    fn span(&self) -> &Span;

    /// The responses, of which there is at least one.
    fn responses(&self) -> Vec<&Response>;

    /// Whether nothing is left of the kernel beside the unpenalized columns.
    fn is_empty(&mut self) -> Result<bool, Error>;

    /// The evidence, accurate from the start of the path to REML's estimate for this `family`.
    fn evidence(&mut self, family: Family) -> Result<Evidence, Error>;

    /// REML's estimate. See [`Evidence::estimate`].
    fn reml(&mut self, family: Family) -> Result<Estimate, Error> {
        self.evidence(family)?.estimate(family)
    }

    /// The fit of one filter to each response.
    fn fits(&mut self, filter: Filter) -> Result<Vec<Fit>, Error>;

    /// The fit of one filter to the first response.
    fn fit(&mut self, filter: Filter) -> Result<Fit, Error> {
        Ok(self.fits(filter)?.remove(0))
    }

    /// The eigenvalues of H with their multiplicities, accurate enough for this filter's df.
    fn spectrum(&mut self, filter: Filter) -> Result<Nodes, Error>;

    /// The eigenvalues of H on the complement of a span that contains the unpenalized columns.
    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error>;

    /// The mean diagonal of K once its rows and columns are centred.
    fn centred_diagonal(&mut self) -> Result<f64, Error>;

    /// aᵀSa for each column a of `directions`, which are coordinates in the span's basis U.
    ///
    /// S = UᵀHU − UᵀHP(PHP + λ)⁻¹PHU is the variance of the signal inside the span that `ridge`
    /// cannot infer from outside it.
    fn unresolved(&mut self, ridge: Filter, directions: &DMatrix<f64>) -> Result<Vec<f64>, Error>;

    /// The number of cross-validation folds.
    fn folds(&self) -> usize;

    /// The cross-validated error along the path, past its minimum and at least as far as `time`.
    fn left_out_path(&mut self, family: Family, time: f64) -> Result<Path, Error>;

    /// The rows that cross-validation predicts, in order: all but those whose unpenalized part the
    /// other folds cannot determine.
    fn scored_rows(&mut self) -> Result<Vec<usize>, Error>;

    /// The residual of each scored row under the fit that left its fold out, for one response after
    /// another.
    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error>;
}
