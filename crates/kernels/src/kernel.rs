use std::ops::Range;

use eigenflow_numerics::dense::{View, ViewMut, blocks, vectorized, zeros};
use eigenflow_numerics::elementary::decay;
use eigenflow_numerics::{
    Error, Progress, SymmetricMatrix, require_length, require_memory, require_positive,
    require_that,
};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::blocks::{BLOCK, predict_by_blocks};
use crate::{Points, ntk};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Rbf(f64),
    Ntk(usize),
}

/// A kernel function K(x, z). Both kinds are computed from squared distances, which are exact for
/// identical rows and keep ten digits or more for all others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel(Kind);

impl Kernel {
    /// exp(−γ‖x − z‖²).
    ///
    /// # Errors
    /// A γ that is not finite and positive.
    pub fn rbf(gamma: f64) -> Result<Self, Error> {
        Ok(Self(Kind::Rbf(require_positive("gamma", gamma)?)))
    }

    /// The tangent kernel of an infinitely wide ReLU network with `depth` hidden layers,
    /// σ_w² = 2 and σ_b² = 0.1.
    ///
    /// # Errors
    /// A depth outside 1 to 100.
    pub fn ntk(depth: usize) -> Result<Self, Error> {
        require_depth(depth)?;
        Ok(Self(Kind::Ntk(depth)))
    }

    /// The kernel matrix of `points`, stored as one triangle.
    ///
    /// # Errors
    /// Too little memory, or cancellation.
    pub fn matrix(
        self,
        points: &Points,
        progress: &Progress,
    ) -> Result<SymmetricMatrix<'static>, Error> {
        SymmetricMatrix::from_tiles(points.rows(), progress, &|tile| {
            self.block(points, tile.rows.clone(), points, tile.columns.clone())
        })
    }

    /// K(x, z) for each x in `new` and z in `training`.
    ///
    /// # Errors
    /// Points that did not come from [`Points::others`], or too little memory.
    pub fn cross(self, new: &Points, training: &Points) -> Result<DMatrix<f64>, Error> {
        new.require_same_space(training)?;
        require_memory("the cross-kernel", &[new.rows(), training.rows()])?;
        Ok(self.block(new, 0..new.rows(), training, 0..training.rows()))
    }

    /// [`Self::cross`] times `weights`, without storing the matrix.
    ///
    /// # Errors
    /// Points that did not come from [`Points::others`], another number of weights, or cancellation.
    pub fn predict(
        self,
        new: &Points,
        training: &Points,
        weights: &DVector<f64>,
        progress: &Progress,
    ) -> Result<DVector<f64>, Error> {
        new.require_same_space(training)?;
        require_length("weights", training.rows(), weights.len())?;
        let values = predict_by_blocks(new.rows(), 1, progress, &|rows| {
            let mut sum = zeros(rows.len(), 1);
            for columns in blocks(training.rows(), BLOCK) {
                let block = self.block(new, rows.clone(), training, columns.clone());
                ViewMut::from(&mut sum).add_product(
                    1.0,
                    (&block).into(),
                    View::from(weights).rows(columns),
                );
            }
            Ok(sum)
        })?;
        Ok(DVector::from_vec(values.data.into()))
    }

    fn block(
        self,
        left: &Points,
        rows: Range<usize>,
        right: &Points,
        columns: Range<usize>,
    ) -> DMatrix<f64> {
        if rows.is_empty() {
            return DMatrix::zeros(0, columns.len());
        }
        let mut block = left.squared_distances(rows.clone(), right, columns.clone());
        match self.0 {
            Kind::Rbf(gamma) => vectorized(
                #[inline(always)]
                || {
                    for entry in block.as_mut_slice() {
                        *entry = decay(gamma * *entry);
                    }
                },
            ),
            Kind::Ntk(depth) => {
                let norms = [&left.from_zero[rows], &right.from_zero[columns]];
                ntk::from_distances(&mut block, norms, left.features(), depth);
            }
        }
        block
    }
}

pub(crate) fn require_depth(depth: usize) -> Result<f64, Error> {
    require_that((1..=100).contains(&depth), "the depth", "from 1 to 100", depth as f64)
}
