use std::sync::Arc;

use eigenflow_numerics::dense::{times, transposed};
use eigenflow_numerics::{Nodes, Span, SymmetricMatrix, require_length, round_off};
use nalgebra::{DMatrix, DVector};

use crate::{Eigenbasis, Error, Filter, Fit, Response};

/// A response in the eigenbasis of H. Each fit along a path then costs O(n · rank).
pub struct Decomposition {
    basis: Arc<Eigenbasis>,
    response: Response,
    coordinates: DVector<f64>,
    null_part: DVector<f64>,
}

/// One response is the simplest case of several that are fitted together.
impl AsRef<[Self]> for Decomposition {
    fn as_ref(&self) -> &[Self] {
        std::slice::from_ref(self)
    }
}

impl Decomposition {
    /// Decomposes a kernel matrix K, with no offset and no unpenalized columns.
    ///
    /// # Errors
    /// Those of [`SymmetricMatrix::new`], [`Eigenbasis::of_kernel`] and [`Response::new`].
    pub fn new(kernel: &DMatrix<f64>, response: &DVector<f64>) -> Result<Self, Error> {
        let basis =
            Eigenbasis::of_kernel(&SymmetricMatrix::new(kernel)?, Span::empty(kernel.nrows()))?;
        Self::in_basis(basis, Response::new(response.clone())?)
    }

    /// Expresses `response` in a basis, which other responses may share through an [`Arc`].
    ///
    /// # Errors
    /// A response of another length.
    pub fn in_basis(basis: impl Into<Arc<Eigenbasis>>, response: Response) -> Result<Self, Error> {
        let basis = basis.into();
        require_length("rows in the response", basis.span().rows(), response.values().len())?;
        let mut null_part = basis.span().residual(&response.residual());
        let mut coordinates = DVector::zeros(basis.values().len());
        // The second pass takes back what imperfect orthogonality left behind in the first.
        for _ in 0..2 {
            let along = times(transposed(basis.vectors()), &null_part);
            null_part -= times(basis.vectors(), &along);
            coordinates += along;
        }
        if basis.values().len() == basis.span().directions()
            || null_part.norm() <= round_off(null_part.len()) * response.residual().norm()
        {
            null_part.fill(0.0);
        }
        Ok(Self { basis, response, coordinates, null_part })
    }

    /// The eigenpairs.
    pub fn basis(&self) -> &Eigenbasis {
        &self.basis
    }

    /// The response.
    pub fn response(&self) -> &Response {
        &self.response
    }

    /// The coordinates c of r = y − f₀ along the eigenvectors.
    pub fn coordinates(&self) -> &DVector<f64> {
        &self.coordinates
    }

    /// The part of r in the null space of H, which no amount of training fits.
    pub fn null_part(&self) -> &DVector<f64> {
        &self.null_part
    }

    /// Each eigenvalue with the weight c², the loss that lies along it before training.
    pub fn losses(&self) -> Nodes {
        let along = self
            .basis
            .values()
            .iter()
            .zip(&self.coordinates)
            .map(|(&value, part)| (value, part * part));
        along.chain([(0.0, self.null_part.norm_squared())]).collect()
    }

    /// The degrees of freedom Σ φ(h), which leave out the unpenalized columns.
    pub fn df(&self, filter: Filter) -> f64 {
        filter.df(&self.basis.spectrum())
    }

    /// The fit f̂ = f₀ + Σ φ(h) c v.
    ///
    /// # Errors
    /// [`Error::RateTooLarge`] for a descent that diverges.
    pub fn fit(&self, filter: Filter) -> Result<Fit, Error> {
        let basis = &self.basis;
        filter.require_stable(basis.spectrum().largest())?;
        let scaled = |share: fn(Filter, f64) -> f64| {
            self.coordinates.map_with_location(|k, _, part| part * share(filter, basis.values()[k]))
        };
        let left_over = times(basis.vectors(), &scaled(Filter::removed)) + &self.null_part;
        Ok(Fit::assemble(
            filter,
            &self.response,
            basis.span(),
            &left_over,
            basis.weights(&scaled(Filter::gain)),
            &basis.overlap,
        ))
    }
}
