use eigenflow_filters::{Decomposition, Family, Filter, Fit, Response};
use eigenflow_numerics::{Nodes, Operator, Span};
use nalgebra::DVector;

use crate::{Error, Estimate, Evidence, Path, leave_one_out};

/// A source of spectral nodes and weights, over which all inference is written once.
///
/// A [`Decomposition`] answers exactly. A [`Lanczos`](crate::Lanczos) solver works until each
/// answer has converged, which is why the methods take `&mut self`.
pub trait Solver {
    /// `"dense"` or `"lanczos"`.
    fn name(&self) -> &'static str;

    /// The kernel K, on the complement of the unpenalized columns at least.
    fn kernel(&self) -> &dyn Operator;

    /// The unpenalized columns.
    fn span(&self) -> &Span;

    /// The response.
    fn response(&self) -> &Response;

    /// Whether nothing is left of the kernel beside the unpenalized columns.
    fn is_empty(&mut self) -> Result<bool, Error>;

    /// The evidence, accurate from the start of the path to REML's estimate for this `family`.
    fn evidence(&mut self, family: Family) -> Result<Evidence, Error>;

    /// REML's estimate. See [`Evidence::estimate`].
    fn reml(&mut self, family: Family) -> Result<Estimate, Error> {
        self.evidence(family)?.estimate(family)
    }

    /// The fit of one filter.
    fn fit(&mut self, filter: Filter) -> Result<Fit, Error>;

    /// The eigenvalues of H with their multiplicities, accurate enough for this filter's df.
    fn spectrum(&mut self, filter: Filter) -> Result<Nodes, Error>;

    /// The eigenvalues of H on the complement of a span that contains the unpenalized columns.
    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error>;

    /// The number of cross-validation folds.
    fn folds(&self) -> usize;

    /// The cross-validated error along the path, past its minimum and at least as far as `time`.
    fn left_out_path(&mut self, family: Family, time: f64) -> Result<Path, Error>;

    /// The residual of each row under the fit that left its fold out, in the order of the rows.
    /// Rows whose unpenalized part the others cannot determine are omitted.
    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error>;
}

impl Solver for Decomposition {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn kernel(&self) -> &dyn Operator {
        self.basis()
    }

    fn span(&self) -> &Span {
        self.basis().span()
    }

    fn response(&self) -> &Response {
        Decomposition::response(self)
    }

    fn is_empty(&mut self) -> Result<bool, Error> {
        Ok(self.basis().values().is_empty())
    }

    fn evidence(&mut self, _: Family) -> Result<Evidence, Error> {
        Ok(Evidence::of(self))
    }

    fn fit(&mut self, filter: Filter) -> Result<Fit, Error> {
        Ok(Decomposition::fit(self, filter)?)
    }

    fn spectrum(&mut self, _: Filter) -> Result<Nodes, Error> {
        Ok(self.basis().spectrum())
    }

    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error> {
        Ok(self.basis().spectrum_beside(span)?)
    }

    fn folds(&self) -> usize {
        self.span().rows()
    }

    fn left_out_path(&mut self, family: Family, _: f64) -> Result<Path, Error> {
        if self.is_empty()? {
            return Err(Error::EmptyKernel);
        }
        Ok(leave_one_out::paths(&[self], family).remove(0))
    }

    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error> {
        Ok(leave_one_out::residuals(self, filter))
    }
}
