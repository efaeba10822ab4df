use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::check::ROUNDED_KERNEL;
use crate::dense::{View, ViewMut, blocks, on_one_thread, product, transposed, zeros};
use crate::{Error, Groups, Operator, Progress, require_finite, require_length, require_memory};

/// A tile serves for its mirror image too, and at this size it is still in cache by then.
const TILE: usize = 256;

/// A block of a matrix, on or below the diagonal.
#[derive(Clone, Debug)]
pub struct Tile {
    /// Its rows.
    pub rows: Range<usize>,
    /// Its columns.
    pub columns: Range<usize>,
}

impl Tile {
    fn lower_triangle(size: usize) -> Vec<Self> {
        let ranges = blocks(size, TILE);
        let panel = |at: usize| {
            let columns = &ranges[at];
            ranges[at..].iter().map(|rows| Self { rows: rows.clone(), columns: columns.clone() })
        };
        (0..ranges.len()).flat_map(panel).collect()
    }

    fn on_diagonal(&self) -> bool {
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

enum Storage<'a> {
    Square(Cow<'a, [f64]>),
    Triangle(Vec<DMatrix<f64>>),
}

/// A kernel matrix in memory. A product reads only one triangle of it.
pub struct SymmetricMatrix<'a> {
    size: usize,
    tiles: Vec<Tile>,
    storage: Storage<'a>,
    sum_of_squares: f64,
}

impl<'a> SymmetricMatrix<'a> {
    /// Borrows a square matrix.
    ///
    /// # Errors
    /// Those of [`Self::from_values`].
    pub fn new(matrix: &'a DMatrix<f64>) -> Result<Self, Error> {
        require_length("columns in a square kernel", matrix.nrows(), matrix.ncols())?;
        Self::from_values(matrix.nrows(), matrix.as_slice().into())
    }

    /// Takes the `size`² entries of a matrix, by rows or by columns. Rounding may have left it
    /// slightly asymmetric.
    ///
    /// # Errors
    /// [`Error::Shape`], [`Error::NotFinite`] or [`Error::NotSymmetric`].
    pub fn from_values(size: usize, values: Cow<'a, [f64]>) -> Result<Self, Error> {
        require_length("entries in a square kernel", size * size, values.len())?;
        let tiles = Tile::lower_triangle(size);
        let survey = |mirror: &mut Vec<f64>, tile: &Tile| {
            let height = tile.rows.len();
            mirror.resize(height * tile.columns.len(), 0.0);
            let above = View::new(&values, size, size)
                .rows(tile.columns.clone())
                .columns(tile.rows.clone());
            ViewMut::new(mirror, height, tile.columns.len()).t().assign(above);
            let mut sums = [0.0; 2];
            for (column, mirrored) in tile.columns.clone().zip(mirror.chunks_mut(height)) {
                let below = &values[column * size..][tile.rows.clone()];
                sums[0] += View::new(below, height, 1).0.squared_norm_l2();
                mirrored.iter_mut().zip(below).for_each(|(mirrored, below)| *mirrored -= below);
            }
            sums[1] = View::new(mirror, mirror.len(), 1).0.squared_norm_l2();
            sums.map(|sum| if tile.on_diagonal() { sum } else { 2.0 * sum })
        };
        let sums: Vec<[f64; 2]> = tiles.par_iter().map_init(Vec::new, survey).collect();
        let [sum_of_squares, asymmetry] =
            [0, 1].map(|which| sums.iter().map(|sum| sum[which]).sum::<f64>());
        if ![sum_of_squares, asymmetry].into_iter().all(f64::is_finite) {
            require_finite("the kernel", &values)?;
            return Err(Error::NotFinite { name: "the kernel's square", value: f64::INFINITY });
        }
        if asymmetry.sqrt() > ROUNDED_KERNEL * sum_of_squares.sqrt() {
            let gap = |at: usize| (values[at] - values[at % size * size + at / size]).abs();
            return Err(Error::NotSymmetric {
                difference: (0..values.len()).map(gap).fold(0.0, f64::max),
            });
        }
        Ok(Self { size, tiles, storage: Storage::Square(values), sum_of_squares })
    }

    /// Stores one triangle of the matrix whose blocks `entries` computes, in parallel.
    ///
    /// # Errors
    /// [`Error::OutOfMemory`] before any work, [`Error::NotFinite`] or [`Error::Cancelled`].
    pub fn from_tiles(
        size: usize,
        progress: &Progress,
        entries: &(dyn Fn(&Tile) -> DMatrix<f64> + Sync),
    ) -> Result<Self, Error> {
        require_memory("the kernel matrix", &[size.div_ceil(2), size + TILE])?;
        let (tiles, done) = (Tile::lower_triangle(size), AtomicUsize::new(0));
        let build = |tile: &Tile| {
            progress.report(
                "forming the kernel",
                done.fetch_add(1, Ordering::Relaxed),
                Some(tiles.len()),
            )?;
            let block = on_one_thread(|| entries(tile));
            require_finite("the kernel", block.as_slice())?;
            let squares = View::from(&block).0.squared_norm_l2();
            Ok((block, if tile.on_diagonal() { squares } else { 2.0 * squares }))
        };
        let (stored, squares): (Vec<_>, Vec<f64>) =
            tiles.par_iter().map(build).collect::<Result<_, Error>>()?;
        Ok(Self {
            size,
            tiles,
            storage: Storage::Triangle(stored),
            sum_of_squares: squares.iter().sum(),
        })
    }

    fn block(&self, index: usize) -> View<'_> {
        let Tile { rows, columns } = self.tiles[index].clone();
        match &self.storage {
            Storage::Square(values) => {
                View::new(values, self.size, self.size).rows(rows).columns(columns)
            }
            Storage::Triangle(stored) => View::from(&stored[index]),
        }
    }

    /// The block that holds an entry on or below the diagonal.
    fn block_at(&self, row: usize, column: usize) -> View<'_> {
        let (count, row, column) = (self.size.div_ceil(TILE), row / TILE, column / TILE);
        self.block(column * count - column * (column + 1) / 2 + row)
    }

    fn blocks(&self, range: Range<usize>) -> impl Iterator<Item = (&Tile, View<'_>)> {
        range.map(|index| (&self.tiles[index], self.block(index)))
    }
}

impl Operator for SymmetricMatrix<'_> {
    fn size(&self) -> usize {
        self.size
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        require_length("rows in the block", self.size, block.nrows())?;
        // With the vectors as rows, a tile is the right factor in both of its products, and is read
        // where it lies without being packed.
        let vectors = transposed(block).to_matrix();
        let share = self.tiles.len().div_ceil(rayon::current_num_threads()).max(4);
        let part = |range: Range<usize>| {
            let mut sum = zeros(vectors.nrows(), self.size);
            let mut add = |to: &Range<usize>, from: &Range<usize>, entries| {
                ViewMut::from(&mut sum).columns(to.clone()).add_product(
                    1.0,
                    View::from(&vectors).columns(from.clone()),
                    entries,
                );
            };
            for (tile, entries) in self.blocks(range) {
                add(&tile.columns, &tile.rows, entries);
                if !tile.on_diagonal() {
                    add(&tile.rows, &tile.columns, entries.t());
                }
            }
            sum
        };
        let sum = blocks(self.tiles.len(), share)
            .into_par_iter()
            .map(|range| on_one_thread(|| part(range)))
            .reduce_with(|a, b| a + b);
        Ok(transposed(&sum.unwrap_or(vectors.clone())).to_matrix())
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        let on_diagonal = self.blocks(0..self.tiles.len()).filter(|(tile, _)| tile.on_diagonal());
        let entries = on_diagonal
            .flat_map(|(tile, block)| (0..tile.rows.len()).map(move |at| block.0[(at, at)]));
        Some(DVector::from_iterator(self.size, entries))
    }

    fn trace_of_square(&self) -> Option<f64> {
        Some(self.sum_of_squares)
    }

    fn among(&self, rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        let entries = DMatrix::from_fn(rows.len(), rows.len(), |i, j| {
            let (row, column) = (rows[i].max(rows[j]), rows[i].min(rows[j]));
            self.block_at(row, column).0[(row % TILE, column % TILE)]
        });
        Some(Box::new(SymmetricMatrix {
            size: rows.len(),
            tiles: Tile::lower_triangle(rows.len()),
            sum_of_squares: entries.norm_squared(),
            storage: Storage::Square(Vec::from(entries.data).into()),
        }))
    }

    fn squared_sums(&self, groups: &Groups, weights: &DMatrix<f64>) -> Option<Vec<f64>> {
        let entries = |tile: &Tile| self.block_at(tile.rows.start, tile.columns.start).to_matrix();
        groups.shared().is_empty().then(|| Tile::squared_sums(weights, &entries))
    }

    fn to_dense(&self) -> Result<DMatrix<f64>, Error> {
        let mut matrix = zeros(self.size, self.size);
        for (tile, block) in self.blocks(0..self.tiles.len()) {
            ViewMut::from(&mut matrix)
                .t()
                .rows(tile.rows.clone())
                .columns(tile.columns.clone())
                .assign(block);
            ViewMut::from(&mut matrix)
                .rows(tile.rows.clone())
                .columns(tile.columns.clone())
                .assign(block);
        }
        Ok(matrix)
    }
}
