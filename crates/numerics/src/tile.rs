//! The blocks in which a kernel matrix is made, stored and read.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::dense::{View, blocks, on_one_thread, product};

/// A tile serves for its mirror image too, and at this size it is still in cache by then.
pub(crate) const TILE: usize = 256;

/// A block of a matrix, on or below the diagonal.
#[derive(Clone, Debug)]
pub struct Tile {
    /// Its rows.
    pub rows: Range<usize>,
    /// Its columns.
    pub columns: Range<usize>,
}

impl Tile {
    pub(crate) fn lower_triangle(size: usize) -> Vec<Self> {
        let ranges = blocks(size, TILE);
        let panel = |at: usize| {
            let columns = &ranges[at];
            ranges[at..].iter().map(|rows| Self { rows: rows.clone(), columns: columns.clone() })
        };
        (0..ranges.len()).flat_map(panel).collect()
    }

    pub(crate) fn on_diagonal(&self) -> bool {
        self.rows == self.columns
    }

    /// Σ (u_i K_ij u_j)² for each column u of `weights`, over the matrix whose blocks `entries` gives.
    pub fn squared_sums(
        weights: &DMatrix<f64>,
        entries: &(dyn Fn(&Self) -> DMatrix<f64> + Sync),
    ) -> Vec<f64> {
        let squares = weights.component_mul(weights);
        let part = |tile: &Self| {
            let mut block = entries(tile);
            block.as_mut_slice().iter_mut().for_each(|entry| *entry *= *entry);
            let sums = product(&block, View::from(&squares).rows(tile.columns.clone()))
                .component_mul(&squares.rows_range(tile.rows.clone()))
                .row_sum_tr();
            if tile.on_diagonal() { sums } else { sums * 2.0 }
        };
        let tiles = Self::lower_triangle(weights.nrows());
        let parts: Vec<_> = tiles.par_iter().map(|tile| on_one_thread(|| part(tile))).collect();
        parts.iter().sum::<DVector<f64>>().data.into()
    }
}
