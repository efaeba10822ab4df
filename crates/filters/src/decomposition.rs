use std::sync::Arc;

use eigenflow_numerics::dense::{ViewMut, product, transposed, zeros};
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
        Ok(Self::each_in_basis(&basis.into(), vec![response])?.remove(0))
    }

    /// [`Self::in_basis`] for several `responses`, which share each pass over the eigenvectors.
    pub fn each_in_basis(
        basis: &Arc<Eigenbasis>,
        responses: Vec<Response>,
    ) -> Result<Vec<Self>, Error> {
        let (rows, vectors) = (basis.span().rows(), basis.vectors());
        let mut null_parts = zeros(rows, responses.len());
        for (at, response) in responses.iter().enumerate() {
            require_length("rows in the response", rows, response.values().len())?;
            null_parts.set_column(at, &basis.span().residual(&response.residual()));
        }
        let mut coordinates = zeros(vectors.ncols(), responses.len());
        // The second pass takes back what imperfect orthogonality left behind in the first.
        for _ in 0..2 {
            let along = product(transposed(vectors), &null_parts);
            ViewMut::from(&mut null_parts).add_product(-1.0, vectors.into(), (&along).into());
            coordinates += along;
        }
        let complete = |(at, response): (usize, Response)| {
            let mut null_part = null_parts.column(at).into_owned();
            if basis.values().len() == basis.span().directions()
                || null_part.norm() <= round_off(rows) * response.residual().norm()
            {
                null_part.fill(0.0);
            }
            let coordinates = coordinates.column(at).into_owned();
            Self { basis: basis.clone(), response, coordinates, null_part }
        };
        Ok(responses.into_iter().enumerate().map(complete).collect())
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
        Ok(Self::fit_each(self.as_ref(), &[filter])?.remove(0))
    }

    /// [`Self::fit`] for some `problems` in one basis, each with its own of the `filters`.
    ///
    /// # Errors
    /// Those of [`Self::fit`], or another number of filters.
    pub fn fit_each(problems: &[Self], filters: &[Filter]) -> Result<Vec<Fit>, Error> {
        require_length("filters", problems.len(), filters.len())?;
        let Some(Self { basis, .. }) = problems.first() else { return Ok(Vec::new()) };
        let largest = basis.spectrum().largest();
        filters.iter().try_for_each(|filter| filter.require_stable(largest))?;
        let scaled = |share: fn(Filter, f64) -> f64| {
            DMatrix::from_fn(basis.values().len(), problems.len(), |k, at| {
                problems[at].coordinates[k] * share(filters[at], basis.values()[k])
            })
        };
        let left_over = product(basis.vectors(), &scaled(Filter::removed));
        let weights = basis.weights(scaled(Filter::gain));
        let assemble = |(at, problem): (usize, &Self)| {
            Fit::assemble(
                filters[at],
                &problem.response,
                basis.span(),
                &(left_over.column(at) + &problem.null_part),
                weights.column(at).into_owned(),
                &basis.overlap,
            )
        };
        Ok(problems.iter().enumerate().map(assemble).collect())
    }
}
