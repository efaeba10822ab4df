use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::check::ROUNDED_KERNEL;
use crate::dense::{View, ViewMut, on_one_thread, transposed, zeros};
use crate::formed::{Entries, Formed, Maker};
use crate::single::{ROUNDING, Vectors};
use crate::tile::TILE;
use crate::{Error, Groups, Operator, Progress, Storing, Tile, require_finite, require_length};

enum Storage<'a> {
    Square(Cow<'a, [f64]>),
    Triangle(Formed<'a>),
}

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
        Self::from_tiles_storing(size, Storing::default(), progress, entries)
    }

    /// [`Self::from_tiles`], with another way of `storing` them.
    pub fn from_tiles_storing(
        size: usize,
        storing: Storing,
        progress: &Progress,
        entries: impl Fn(&Tile) -> DMatrix<f64> + Send + Sync + 'a,
    ) -> Result<Self, Error> {
        Self::form(size, storing, progress, Arc::new(entries))
    }

    fn form(
        size: usize,
        storing: Storing,
        progress: &Progress,
        maker: Maker<'a>,
    ) -> Result<Self, Error> {
        let (formed, tiles, sum_of_squares) = Formed::new(size, storing, progress, maker)?;
        Ok(Self { size, tiles, storage: Storage::Triangle(formed), sum_of_squares })
    }

    /// Frees any tiles in single precision and makes them again in double. Says whether it did.
    ///
    /// # Errors
    /// Those of [`Self::from_tiles`]. The matrix is then still right, but stores nothing.
    pub fn unround(&mut self, progress: &Progress) -> Result<bool, Error> {
        let maker = match &self.storage {
            Storage::Triangle(formed) if formed.is_single() => formed.maker.clone(),
            _ => return Ok(false),
        };
        self.storage = Storage::Triangle(Formed::unstored(maker.clone()));
        *self = Self::form(self.size, Storing::default(), progress, maker)?;
        Ok(true)
    }

    /// Lets `read` see the tile of this `index`, which is made if it is not stored.
    fn with_tile<T>(&self, index: usize, read: impl FnOnce(&Tile, Entries<'_>) -> T) -> T {
        let tile = &self.tiles[index];
        match &self.storage {
            Storage::Square(values) => {
                let whole = View::new(values, self.size, self.size);
                let view = whole.rows(tile.rows.clone()).columns(tile.columns.clone());
                read(tile, Entries::Double(view))
            }
            Storage::Triangle(formed) => match formed.stored(index) {
                Some(entries) => read(tile, entries),
                None => formed.remade(tile, |entries| read(tile, entries)),
            },
        }
    }

    /// Some `tiles` in single precision, and their mirror images, times the `vectors`.
    fn single_product(
        &self,
        tiles: impl Iterator<Item = usize>,
        vectors: &Vectors,
    ) -> DMatrix<f64> {
        let mut sums = vectors.sums();
        for index in tiles {
            self.with_tile(index, |tile, entries| {
                if let Entries::Single(entries) = entries {
                    vectors.add_products(tile, entries, &mut sums);
                }
            });
        }
        vectors.to_matrix(&sums, self.size)
    }

    /// The same in double precision. The `vectors` are rows, so that a tile is the right factor in both
    /// of its products, and is read where it lies without being packed.
    fn double_product(
        &self,
        tiles: impl Iterator<Item = usize>,
        vectors: &DMatrix<f64>,
    ) -> DMatrix<f64> {
        let mut sum = zeros(vectors.nrows(), self.size);
        let mut add = |to: &Range<usize>, from: &Range<usize>, entries: View<'_>| {
            let vectors = View::from(vectors).columns(from.clone());
            ViewMut::from(&mut sum).columns(to.clone()).add_product(1.0, vectors, entries);
        };
        for index in tiles {
            self.with_tile(index, |tile, entries| {
                if let Entries::Double(entries) = entries {
                    add(&tile.columns, &tile.rows, entries);
                    if !tile.on_diagonal() {
                        add(&tile.rows, &tile.columns, entries.t());
                    }
                }
            });
        }
        transposed(&sum).to_matrix()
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
            Storage::Triangle(formed) if formed.stored(index).is_none() => {
                let tile = Tile { rows: row..row + 1, columns: column..column + 1 };
                formed.remade(&tile, |entries| entries.at(0, 0))
            }
            _ => self.with_tile(index, |_, entries| entries.at(row % TILE, column % TILE)),
        }
    }
}

impl Operator for SymmetricMatrix<'_> {
    fn size(&self) -> usize {
        self.size
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        require_length("rows in the block", self.size, block.nrows())?;
        // Each thread takes every so many tiles, and thus its share of those that must be made.
        let threads = rayon::current_num_threads().min(self.tiles.len().div_ceil(4));
        let share = |first: usize| (first..self.tiles.len()).step_by(threads);
        let sum_of = |part: &(dyn Fn(usize) -> DMatrix<f64> + Sync)| {
            let parts = (0..threads).into_par_iter().map(|first| on_one_thread(|| part(first)));
            parts.reduce_with(|a, b| a + b).unwrap_or_else(|| block.clone())
        };
        if self.rounding() > 0.0 {
            let vectors = Vectors::new(block);
            return Ok(sum_of(&|first| self.single_product(share(first), &vectors)));
        }
        let vectors = transposed(block).to_matrix();
        Ok(sum_of(&|first| self.double_product(share(first), &vectors)))
    }

    fn rounding(&self) -> f64 {
        match &self.storage {
            Storage::Triangle(formed) if formed.is_single() => ROUNDING,
            _ => 0.0,
        }
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        let part = |start: usize| {
            self.with_tile(self.index_at(start, start), |tile, block| {
                (0..tile.rows.len()).map(|at| block.at(at, at)).collect::<Vec<f64>>()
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
            self.with_tile(index, |Tile { rows, columns }, entries| {
                let block = entries.to_matrix();
                let block = View::from(&block);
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
