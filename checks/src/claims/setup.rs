//! One problem, posed both to the solvers and to the oracle.

use anyhow::Result;
use eigenflow::Filter;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow_numerics::{Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector};

use crate::draw::Draw;
use crate::oracle::{Method, Problem};

/// The solvers' form of an oracle's method.
pub fn filter_of(method: Method) -> Result<Filter> {
    Ok(match method {
        Method::Ridge(lambda) => Filter::ridge(lambda)?,
        Method::Flow(time) => Filter::flow(time)?,
        Method::Descent(rate, steps) => Filter::descent(rate, steps)?,
    })
}

/// The linear problem without unpenalized columns or an offset.
pub fn decomposed(features: &DMatrix<f64>, response: &DVector<f64>) -> Result<Decomposition> {
    let basis = Eigenbasis::of_features(features.clone(), Span::empty(features.nrows()))?;
    Ok(Decomposition::in_basis(basis, Response::new(response.clone())?)?)
}

/// A linear-kernel problem with every option in use.
#[derive(Clone, Debug)]
pub struct Setup {
    /// X.
    pub features: DMatrix<f64>,
    /// W.
    pub unpenalized: DMatrix<f64>,
    /// f₀.
    pub offset: DVector<f64>,
    /// y.
    pub response: DVector<f64>,
}

impl Setup {
    /// A response of noise, an offset, and `signal` times a random function of the features.
    pub fn new(draw: &mut Draw, features: DMatrix<f64>, unpenalized: usize, signal: f64) -> Self {
        let rows = features.nrows();
        let offset = draw.vector(rows);
        let response =
            &offset + &features * draw.vector(features.ncols()) * signal + draw.vector(rows);
        Self { unpenalized: draw.unpenalized(rows, unpenalized), features, offset, response }
    }

    /// The same problem on its first `rows`.
    pub fn leading(&self, rows: usize) -> Self {
        Self {
            features: self.features.rows(0, rows).into(),
            unpenalized: self.unpenalized.rows(0, rows).into(),
            offset: self.offset.rows(0, rows).into(),
            response: self.response.rows(0, rows).into(),
        }
    }

    /// K = X Xᵀ.
    pub fn kernel(&self) -> DMatrix<f64> {
        &self.features * self.features.transpose()
    }

    /// The oracle's form, on the scale of `rows` training rows.
    pub fn oracle(&self, rows: usize) -> Problem {
        Problem {
            operator: self.kernel() / rows as f64,
            unpenalized: self.unpenalized.clone(),
            residual: &self.response - &self.offset,
        }
    }

    /// The solvers' form of W and of the response.
    pub fn parts(&self) -> Result<(Span, Response)> {
        Ok((
            Span::new(&self.unpenalized)?,
            Response::new(self.response.clone())?.with_offset(self.offset.clone())?,
        ))
    }

    /// The decompositions from the kernel and from the features.
    pub fn both_sides(&self) -> Result<[Decomposition; 2]> {
        let (span, response) = self.parts()?;
        let of_kernel =
            Eigenbasis::of_kernel(&SymmetricMatrix::new(&self.kernel())?, span.clone())?;
        let of_features = Eigenbasis::of_features(self.features.clone(), span)?;
        Ok([
            Decomposition::in_basis(of_kernel, response.clone())?,
            Decomposition::in_basis(of_features, response)?,
        ])
    }
}
