use std::f64::consts::{FRAC_1_PI, PI};
use std::ops::Range;

use eigenflow_numerics::dense::{blocks, times, vectorized};
use eigenflow_numerics::{
    Error, Progress, SymmetricMatrix, require_length, require_memory, require_positive,
    require_that,
};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Points;

/// σ_w², which keeps the size of a ReLU network's activations from layer to layer.
const WEIGHT_VARIANCE: f64 = 2.0;
/// σ_b².
const BIAS_VARIANCE: f64 = 0.1;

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
        const TILE: usize = 256;
        new.require_same_space(training)?;
        require_length("weights", training.rows(), weights.len())?;
        let part = |rows: Range<usize>| {
            progress.report("predicting", rows.start, None)?;
            let tile = |columns: Range<usize>| {
                times(
                    &self.block(new, rows.clone(), training, columns.clone()),
                    &weights.rows_range(columns).into(),
                )
            };
            Ok(blocks(training.rows(), TILE).into_iter().map(tile).sum())
        };
        let parts = blocks(new.rows(), TILE)
            .into_par_iter()
            .map(part)
            .collect::<Result<Vec<DVector<f64>>, Error>>()?;
        Ok(DVector::from_iterator(new.rows(), parts.iter().flatten().copied()))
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
            Kind::Rbf(gamma) => block.apply(|entry| *entry = (-gamma * *entry).exp()),
            Kind::Ntk(depth) => {
                let scale = WEIGHT_VARIANCE / left.features() as f64;
                let deviations = |squares: &[f64]| -> Vec<Vec<f64>> {
                    let after = |layer: usize| {
                        squares
                            .iter()
                            .map(|square| {
                                (scale * square + (layer + 1) as f64 * BIAS_VARIANCE).sqrt()
                            })
                            .collect()
                    };
                    (0..=depth).map(after).collect()
                };
                let (of_rows, of_columns) = (
                    deviations(&left.from_zero[rows.clone()]),
                    deviations(&right.from_zero[columns]),
                );
                for (j, column) in block.as_mut_slice().chunks_mut(rows.len()).enumerate() {
                    vectorized(
                        #[inline(always)]
                        || tangent_column(column, scale, &of_rows, |layer| of_columns[layer][j]),
                    );
                }
            }
        }
        block
    }
}

pub(crate) fn require_depth(depth: usize) -> Result<f64, Error> {
    require_that((1..=100).contains(&depth), "the depth", "from 1 to 100", depth as f64)
}

/// Turns a `column` of squared distances into the tangent kernel T, given √S(x, x) at each layer
/// for the rows and for the column.
///
/// With s = √(S(x,x) S(z,z)) and cos θ = S/s, a layer maps S to s (sin θ + (π − θ) cos θ)/π + σ_b²
/// and T to the new S plus T (π − θ)/π. The arccosine of a rounded 1 would cost eight digits, so the
/// recursion carries the gap s − S in place of S.
#[inline(always)]
fn tangent_column(
    column: &mut [f64],
    scale: f64,
    of_rows: &[Vec<f64>],
    of_column: impl Fn(usize) -> f64,
) {
    let b = of_column(0);
    let mut gaps: Vec<f64> = column
        .iter()
        .zip(&of_rows[0])
        .map(|(distance, a)| 0.5 * (scale * distance - (a - b) * (a - b)))
        .collect();
    column
        .iter_mut()
        .zip(&of_rows[0])
        .zip(&gaps)
        .for_each(|((tangent, a), gap)| *tangent = a * b - gap);
    let mut angles = vec![0.0; column.len()];
    for (layer, pair) in of_rows.windows(2).enumerate() {
        let (b, next_b) = (of_column(layer), of_column(layer + 1));
        // From here the gap is kept as sin²(θ/2). Only the arcsine cannot be vectorized.
        for ((gap, angle), a) in gaps.iter_mut().zip(&mut angles).zip(&pair[0]) {
            *gap = (0.5 * *gap / (a * b)).clamp(0.0, 1.0);
            *angle = gap.sqrt();
        }
        angles.iter_mut().for_each(|angle| *angle = 2.0 * angle.asin());
        for (((tangent, gap), angle), (a, next_a)) in
            column.iter_mut().zip(&mut gaps).zip(&angles).zip(pair[0].iter().zip(&pair[1]))
        {
            let (s, next_s) = (a * b, next_a * next_b);
            let (sine, cosine) = (2.0 * (*gap * (1.0 - *gap)).sqrt(), 1.0 - 2.0 * *gap);
            *gap = s * (2.0 * *gap - (sine - angle * cosine) * FRAC_1_PI)
                + BIAS_VARIANCE * (a - b) * (a - b) / (next_s + s + BIAS_VARIANCE);
            *tangent = next_s - *gap + *tangent * (PI - angle) * FRAC_1_PI;
        }
    }
}
