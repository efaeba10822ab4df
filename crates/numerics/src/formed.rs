//! The tiles of a kernel that a function makes: as many stored as fit, and the rest made again.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::dense::{View, on_one_thread};
use crate::single::Single;
use crate::tile::TILE;
use crate::{Error, Progress, Tile, require_finite, require_memory, require_that};

/// The vectors of n numbers that are left room for beside the stored tiles: enough for a solver's probes,
/// and for a hundred passes with ten folds.
const VECTORS: usize = 2000;

/// Past this, one pass over a kernel takes hours of processor time.
const MOST_ROWS: usize = 1_000_000;

/// How a kernel matrix keeps its tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Storing {
    /// Whether to round them to single precision, which halves their memory and the time of a product.
    pub single: bool,
    /// The most tiles to store, each of 256 × 256 numbers. By default that is all if they fit, and
    /// otherwise as many as fill half of the memory. It changes no result.
    pub most_tiles: Option<usize>,
}

impl Storing {
    /// The number of tiles to store for a kernel of this `size`.
    fn room(self, size: usize) -> Result<usize, Error> {
        require_that(size <= MOST_ROWS, "the rows of a kernel", "at most a million", size as f64)?;
        if let Some(most) = self.most_tiles {
            return Ok(most);
        }
        let (vectors, packed) = (VECTORS.min(size), if self.single { 2 } else { 1 });
        match require_memory("the kernel", &[(size / 2 + TILE) / packed + vectors, size]) {
            Ok(()) => Ok(usize::MAX),
            Err(Error::OutOfMemory { available, .. }) => {
                require_memory("the solver's vectors", &[vectors / 2, size])?;
                let numbers = available as usize / size_of::<f64>();
                Ok(numbers.saturating_sub(vectors * size) * packed / 2 / (TILE * TILE))
            }
            Err(error) => Err(error),
        }
    }
}

pub type Maker<'a> = Arc<dyn Fn(&Tile) -> DMatrix<f64> + Send + Sync + 'a>;

/// The entries of one tile.
#[derive(Clone, Copy)]
pub enum Entries<'a> {
    Double(View<'a>),
    Single(&'a Single),
}

impl Entries<'_> {
    pub fn at(self, row: usize, column: usize) -> f64 {
        match self {
            Self::Double(view) => view.0[(row, column)],
            Self::Single(single) => single.entry(row, column),
        }
    }

    pub fn to_matrix(self) -> DMatrix<f64> {
        match self {
            Self::Double(view) => view.to_matrix(),
            Self::Single(single) => single.to_matrix(),
        }
    }
}

enum Block {
    Double(DMatrix<f64>),
    Single(Single),
}

impl Block {
    fn new(entries: DMatrix<f64>, unit: Option<f64>) -> Self {
        match unit {
            None => Self::Double(entries),
            Some(unit) => Self::Single(Single::new(entries, unit)),
        }
    }

    fn entries(&self) -> Entries<'_> {
        match self {
            Self::Double(matrix) => Entries::Double(matrix.into()),
            Self::Single(single) => Entries::Single(single),
        }
    }
}

pub struct Formed<'a> {
    pub maker: Maker<'a>,
    /// The first tiles.
    stored: Vec<Block>,
    /// In single precision, the largest entry.
    unit: Option<f64>,
}

impl<'a> Formed<'a> {
    /// Makes each tile once. Returns them with their list, and the sum of the matrix's squares.
    pub fn new(
        size: usize,
        storing: Storing,
        progress: &Progress,
        maker: Maker<'a>,
    ) -> Result<(Self, Vec<Tile>, f64), Error> {
        let most = storing.room(size)?;
        let (tiles, done) = (Tile::lower_triangle(size), AtomicUsize::new(0));
        // A kernel's largest entry is on its diagonal.
        let unit = storing.single.then(|| {
            let diagonal = tiles.par_iter().filter(|tile| tile.on_diagonal());
            let largest = diagonal.map(|tile| on_one_thread(|| maker(tile)).amax());
            largest.reduce(|| f64::MIN_POSITIVE, f64::max)
        });
        let build = |(at, tile): (usize, &Tile)| {
            let done = done.fetch_add(1, Ordering::Relaxed);
            progress.report("forming the kernel", done, Some(tiles.len()))?;
            let block = on_one_thread(|| maker(tile));
            require_finite("the kernel", block.as_slice())?;
            let squares = View::from(&block).0.squared_norm_l2();
            Ok((
                (at < most).then(|| Block::new(block, unit)),
                if tile.on_diagonal() { squares } else { 2.0 * squares },
            ))
        };
        let (stored, squares): (Vec<_>, Vec<f64>) =
            tiles.par_iter().enumerate().map(build).collect::<Result<_, Error>>()?;
        let formed = Self { maker, stored: stored.into_iter().flatten().collect(), unit };
        Ok((formed, tiles, squares.iter().sum()))
    }

    /// Tiles in double precision that are all made anew for each use.
    pub fn unstored(maker: Maker<'a>) -> Self {
        Self { maker, stored: Vec::new(), unit: None }
    }

    pub fn is_single(&self) -> bool {
        self.unit.is_some()
    }

    /// The tile of this `index`, if it is stored.
    pub fn stored(&self, index: usize) -> Option<Entries<'_>> {
        self.stored.get(index).map(Block::entries)
    }

    /// Makes any `tile`, and lets `read` see it as it would be stored.
    pub fn remade<T>(&self, tile: &Tile, read: impl FnOnce(Entries<'_>) -> T) -> T {
        read(Block::new((self.maker)(tile), self.unit).entries())
    }
}
