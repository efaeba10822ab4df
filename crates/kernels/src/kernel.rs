use std::ops::{Deref, Range};

use eigenflow_numerics::dense::{View, ViewMut, blocks, vectorized, zeros};
use eigenflow_numerics::elementary::decay;
use eigenflow_numerics::{
    Error, Progress, Storing, SymmetricMatrix, require_length, require_memory, require_positive,
    require_that,
};
use nalgebra::DMatrix;

use crate::blocks::{BLOCK, predict_by_blocks};
use crate::{Points, ntk};

/// What defines a [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The radial basis function.
    Rbf {
        /// γ.
        gamma: f64,
    },
    /// The tangent kernel of an infinitely wide network.
    Ntk {
        /// Its number of hidden layers.
        depth: usize,
        /// The number of inputs, by which its first layer divides. By default each column is one.
        inputs: Option<usize>,
    },
}

/// A kernel function K(x, z). Both kinds are computed from squared distances, which are exact for
/// identical rows and keep ten digits or more for all others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel(Kind);

impl Kernel {
    /// exp(−γ‖x − z‖²).
    ///
    /// # Errors
    /// A γ that is not finite and positive.
    pub fn rbf(gamma: f64) -> Result<Self, Error> {
        Ok(Self(Kind::Rbf { gamma: require_positive("gamma", gamma)? }))
    }

    /// The tangent kernel of an infinitely wide ReLU network with `depth` hidden layers,
    /// σ_w² = 2 and σ_b² = 0.1.
    ///
    /// # Errors
    /// A depth outside 1 to 100.
    pub fn ntk(depth: usize) -> Result<Self, Error> {
        require_depth(depth)?;
        Ok(Self(Kind::Ntk { depth, inputs: None }))
    }

    /// [`Self::ntk`] for columns that stand for fewer `inputs`, as the indicators of one category do.
    ///
    /// # Errors
    /// A depth outside 1 to 100, or no inputs.
    pub fn ntk_of_inputs(depth: usize, inputs: usize) -> Result<Self, Error> {
        require_depth(depth)?;
        require_positive("the number of inputs", inputs as f64)?;
        Ok(Self(Kind::Ntk { depth, inputs: Some(inputs) }))
    }

    /// Its kind and its parameters.
    pub fn kind(self) -> Kind {
        self.0
    }

    /// The kernel matrix of `points`, which it borrows or shares in order to make again the tiles
    /// that do not fit in memory.
    ///
    /// # Errors
    /// Those of [`SymmetricMatrix::from_tiles`].
    pub fn matrix<'a>(
        self,
        points: impl Deref<Target = Points> + Send + Sync + 'a,
        progress: &Progress,
    ) -> Result<SymmetricMatrix<'a>, Error> {
        self.matrix_storing(points, Storing::default(), progress)
    }

    /// [`Self::matrix`], with another way of `storing` its tiles.
    pub fn matrix_storing<'a>(
        self,
        points: impl Deref<Target = Points> + Send + Sync + 'a,
        storing: Storing,
        progress: &Progress,
    ) -> Result<SymmetricMatrix<'a>, Error> {
        SymmetricMatrix::from_tiles_storing(points.rows(), storing, progress, move |tile| {
            self.block(&points, tile.rows.clone(), &points, tile.columns.clone())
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
        weights: &DMatrix<f64>,
        progress: &Progress,
    ) -> Result<DMatrix<f64>, Error> {
        new.require_same_space(training)?;
        require_length("weights", training.rows(), weights.nrows())?;
        predict_by_blocks(new.rows(), weights.ncols(), progress, &|rows| {
            let mut sum = zeros(rows.len(), weights.ncols());
            for columns in blocks(training.rows(), BLOCK) {
                let block = self.block(new, rows.clone(), training, columns.clone());
                ViewMut::from(&mut sum).add_product(
                    1.0,
                    (&block).into(),
                    View::from(weights).rows(columns),
                );
            }
            Ok(sum)
        })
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
            Kind::Rbf { gamma } => vectorized(
                #[inline(always)]
                || {
                    for entry in block.as_mut_slice() {
                        *entry = decay(gamma * *entry);
                    }
                },
            ),
            Kind::Ntk { depth, inputs } => {
                let norms = [&left.from_zero[rows], &right.from_zero[columns]];
                ntk::from_distances(&mut block, norms, inputs.unwrap_or(left.features()), depth);
            }
        }
        block
    }
}

pub(crate) fn require_depth(depth: usize) -> Result<f64, Error> {
    require_that((1..=100).contains(&depth), "the depth", "from 1 to 100", depth as f64)
}
