use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::check::ROUNDED_KERNEL;
use crate::dense::{View, ViewMut, blocks, on_one_thread, product, transposed, zeros};
use crate::{
    Error, Groups, Operator, Progress, require_finite, require_length, require_memory, require_that,
};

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
    /// The first tiles, and the function that makes any of them.
    Triangle(Vec<DMatrix<f64>>, Box<Entries<'a>>),
}

type Entries<'a> = dyn Fn(&Tile) -> DMatrix<f64> + Send + Sync + 'a;

/// The vectors of n numbers that are left room for beside the stored tiles: enough for a solver's probes,
/// and for a hundred passes with ten folds.
const VECTORS: usize = 2000;

/// Past this, one pass over a kernel takes hours of processor time.
const MOST_ROWS: usize = 1_000_000;

/// A kernel matrix. A product reads only one triangle of it.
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

    /// One triangle of the matrix whose blocks `entries` computes. If it does not fit in memory,
    /// half of the memory holds what it can, and the other tiles are made again for each product.
    ///
    /// # Errors
    /// Before any work, over a million rows, or [`Error::OutOfMemory`] if a solver's vectors would not
    /// fit either. Then [`Error::NotFinite`] or [`Error::Cancelled`].
    pub fn from_tiles(
        size: usize,
        progress: &Progress,
        entries: impl Fn(&Tile) -> DMatrix<f64> + Send + Sync + 'a,
    ) -> Result<Self, Error> {
        require_that(size <= MOST_ROWS, "the rows of a kernel", "at most a million", size as f64)?;
        let vectors = VECTORS.min(size);
        let most = match require_memory("the kernel", &[size / 2 + TILE + vectors, size]) {
            Ok(()) => usize::MAX,
            Err(Error::OutOfMemory { available, .. }) => {
                require_memory("the solver's vectors", &[vectors / 2, size])?;
                let numbers = available as usize / size_of::<f64>();
                numbers.saturating_sub(vectors * size) / 2 / (TILE * TILE)
            }
            Err(error) => return Err(error),
        };
        Self::from_tiles_storing(size, most, progress, entries)
    }

    /// [`Self::from_tiles`], storing at `most` this many tiles of half a megabyte.
    pub fn from_tiles_storing(
        size: usize,
        most: usize,
        progress: &Progress,
        entries: impl Fn(&Tile) -> DMatrix<f64> + Send + Sync + 'a,
    ) -> Result<Self, Error> {
        let (tiles, done) = (Tile::lower_triangle(size), AtomicUsize::new(0));
        let build = |(at, tile): (usize, &Tile)| {
            progress.report(
                "forming the kernel",
                done.fetch_add(1, Ordering::Relaxed),
                Some(tiles.len()),
            )?;
            let block = on_one_thread(|| entries(tile));
            require_finite("the kernel", block.as_slice())?;
            let squares = View::from(&block).0.squared_norm_l2();
            Ok((
                (at < most).then_some(block),
                if tile.on_diagonal() { squares } else { 2.0 * squares },
            ))
        };
        let (stored, squares): (Vec<_>, Vec<f64>) =
            tiles.par_iter().enumerate().map(build).collect::<Result<_, Error>>()?;
        Ok(Self {
            size,
            tiles,
            storage: Storage::Triangle(stored.into_iter().flatten().collect(), Box::new(entries)),
            sum_of_squares: squares.iter().sum(),
        })
    }

    /// Lets `read` see the tile of this `index`, which is made if it is not stored.
    fn with_tile<T>(&self, index: usize, read: impl FnOnce(&Tile, View<'_>) -> T) -> T {
        let tile = &self.tiles[index];
        match &self.storage {
            Storage::Square(values) => {
                let whole = View::new(values, self.size, self.size);
                read(tile, whole.rows(tile.rows.clone()).columns(tile.columns.clone()))
            }
            Storage::Triangle(stored, entries) => match stored.get(index) {
                Some(block) => read(tile, block.into()),
                None => read(tile, (&entries(tile)).into()),
            },
        }
    }

    /// The index of the tile that holds an entry on or below the diagonal.
    fn index_at(&self, row: usize, column: usize) -> usize {
        let (count, row, column) = (self.size.div_ceil(TILE), row / TILE, column / TILE);
        column * count - column * (column + 1) / 2 + row
    }

    /// An entry on or below the diagonal.
    fn entry(&self, row: usize, column: usize) -> f64 {
        let index = self.index_at(row, column);
        match &self.storage {
            Storage::Triangle(stored, entries) if index >= stored.len() => {
                entries(&Tile { rows: row..row + 1, columns: column..column + 1 })[0]
            }
            _ => self.with_tile(index, |_, block| block.0[(row % TILE, column % TILE)]),
        }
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
        // Each thread takes every so many tiles, and thus its share of those that must be made.
        let threads = rayon::current_num_threads().min(self.tiles.len().div_ceil(4));
        let part = |first: usize| {
            let mut sum = zeros(vectors.nrows(), self.size);
            let mut add = |to: &Range<usize>, from: &Range<usize>, entries: View<'_>| {
                ViewMut::from(&mut sum).columns(to.clone()).add_product(
                    1.0,
                    View::from(&vectors).columns(from.clone()),
                    entries,
                );
            };
            for index in (first..self.tiles.len()).step_by(threads) {
                self.with_tile(index, |tile, entries| {
                    add(&tile.columns, &tile.rows, entries);
                    if !tile.on_diagonal() {
                        add(&tile.rows, &tile.columns, entries.t());
                    }
                });
            }
            sum
        };
        let parts = (0..threads).into_par_iter().map(|first| on_one_thread(|| part(first)));
        Ok(transposed(&parts.reduce_with(|a, b| a + b).unwrap_or(vectors.clone())).to_matrix())
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        let part = |start: usize| {
            self.with_tile(self.index_at(start, start), |tile, block| {
                (0..tile.rows.len()).map(|at| block.0[(at, at)]).collect::<Vec<f64>>()
            })
        };
        Some(DVector::from_iterator(self.size, (0..self.size).step_by(TILE).flat_map(part)))
    }

    fn trace_of_square(&self) -> Option<f64> {
        Some(self.sum_of_squares)
    }

    fn among(&self, rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        let entries = DMatrix::from_fn(rows.len(), rows.len(), |i, j| {
            self.entry(rows[i].max(rows[j]), rows[i].min(rows[j]))
        });
        Some(Box::new(SymmetricMatrix {
            size: rows.len(),
            tiles: Tile::lower_triangle(rows.len()),
            sum_of_squares: entries.norm_squared(),
            storage: Storage::Square(Vec::from(entries.data).into()),
        }))
    }

    fn squared_sums(&self, groups: &Groups, weights: &DMatrix<f64>) -> Option<Vec<f64>> {
        let entries = |tile: &Tile| {
            self.with_tile(self.index_at(tile.rows.start, tile.columns.start), |_, block| {
                block.to_matrix()
            })
        };
        groups.shared().is_empty().then(|| Tile::squared_sums(weights, &entries))
    }

    fn to_dense(&self) -> Result<DMatrix<f64>, Error> {
        let mut matrix = zeros(self.size, self.size);
        for index in 0..self.tiles.len() {
            self.with_tile(index, |Tile { rows, columns }, block| {
                ViewMut::from(&mut matrix)
                    .t()
                    .rows(rows.clone())
                    .columns(columns.clone())
                    .assign(block);
                ViewMut::from(&mut matrix)
                    .rows(rows.clone())
                    .columns(columns.clone())
                    .assign(block);
            });
        }
        Ok(matrix)
    }
}
