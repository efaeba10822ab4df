//! Tiles in single precision, and their products, which are summed in double.
//!
//! A tile and its mirror image are multiplied in one sweep. Two of faer's products, whose kernel for
//! so few vectors is bound by latency, take 1.7 times as long.

use std::hint::black_box;

use nalgebra::DMatrix;
use pulp::{Arch, Simd, WithSimd};

use crate::Tile;
use crate::dense::vectorized;

/// The error in a product with a tile, relative to its size: that of a sum of 256 terms.
pub const ROUNDING: f64 = 3e-7;

/// Smaller entries change no sum, and their products would be subnormal, which is very slow.
const NEGLIGIBLE: f64 = 1e-15;
/// The vectors, and the columns of a tile, that a sweep keeps in registers.
const VECTORS: usize = 16;
const COLUMNS: usize = 8;

/// How many entries ahead a sweep asks for. The processor's own guesses end with each page of memory.
const AHEAD: usize = 1024;

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(entry: *const f32) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(entry.cast());
    }
}

#[inline(always)]
fn round(value: f64) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value as f32 }
}

/// A tile as a multiple of one whose entries are at most about 1.
pub struct Single {
    shape: (usize, usize),
    unit: f64,
    /// One panel of [`COLUMNS`] after another, each row by row, which is how a sweep reads them. The
    /// last is filled up with zeros.
    values: Vec<[f32; COLUMNS]>,
}

impl Single {
    /// Rounds a `matrix` whose entries are no larger than `unit`.
    pub fn new(matrix: DMatrix<f64>, unit: f64) -> Self {
        let shape @ (height, width) = matrix.shape();
        let mut entries = Vec::from(matrix.data);
        entries.resize(height * width.next_multiple_of(COLUMNS), 0.0);
        let mut values = vec![[0.0; COLUMNS]; entries.len() / COLUMNS];
        vectorized(
            #[inline(always)]
            || {
                let scale = unit.recip();
                for (rows, panel) in values.chunks_mut(height).zip(entries.chunks(height * COLUMNS))
                {
                    let (rows, mut columns) = (&mut rows[..height], [&panel[..height]; COLUMNS]);
                    for (j, column) in columns.iter_mut().enumerate() {
                        *column = &panel[j * height..][..height];
                    }
                    for i in 0..height {
                        for j in 0..COLUMNS {
                            rows[i][j] = round(columns[j][i] * scale);
                        }
                    }
                }
            },
        );
        Self { shape, unit, values }
    }

    pub fn entry(&self, row: usize, column: usize) -> f64 {
        self.unit * f64::from(self.values[column / COLUMNS * self.shape.0 + row][column % COLUMNS])
    }

    pub fn to_matrix(&self) -> DMatrix<f64> {
        DMatrix::from_fn(self.shape.0, self.shape.1, |row, column| self.entry(row, column))
    }
}

/// One row of several vectors.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Row([f32; VECTORS]);

/// A tile times the vectors `of_columns`, and its transpose times those `of_rows`.
struct Sweep<'a> {
    tile: &'a [[f32; COLUMNS]],
    of_rows: &'a [Row],
    of_columns: &'a [Row],
}

impl WithSimd for Sweep<'_> {
    type Output = [Vec<Row>; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { tile, of_rows, of_columns } = self;
        let height = of_rows.len();
        let mut to_rows = vec![Row::default(); height];
        let mut to_columns = vec![Row::default(); of_columns.len()];
        // A row fills one register of AVX-512, and several narrower ones.
        for part in 0..VECTORS / S::F32_LANES {
            let load = |row: &Row| S::as_simd_f32s(&row.0).0[part];
            let store = |row: &mut Row, value| S::as_mut_simd_f32s(&mut row.0).0[part] = value;
            let columns = of_columns.chunks(COLUMNS).zip(to_columns.chunks_mut(COLUMNS));
            for (panel, (of_columns, to_columns)) in tile.chunks(height).zip(columns) {
                let mut factors = [simd.splat_f32s(0.0); COLUMNS];
                let mut sums = factors;
                for j in 0..COLUMNS {
                    factors[j] = load(&of_columns[j]);
                }
                for ((entries, of_row), to_row) in panel.iter().zip(of_rows).zip(&mut to_rows) {
                    prefetch(entries.as_ptr().wrapping_add(AHEAD));
                    let (factor, mut sum) = (load(of_row), load(to_row));
                    for j in 0..COLUMNS {
                        let entry = simd.splat_f32s(entries[j]);
                        sums[j] = simd.mul_add_e_f32s(entry, factor, sums[j]);
                        sum = simd.mul_add_e_f32s(entry, factors[j], sum);
                    }
                    store(to_row, sum);
                }
                for j in 0..COLUMNS {
                    store(&mut to_columns[j], sums[j]);
                }
            }
        }
        [to_rows, to_columns]
    }
}

/// The vectors to multiply, each as a multiple of one whose entries are at most 1.
pub struct Vectors {
    units: Vec<f64>,
    /// The rows of each [`VECTORS`] of them, with zeros after the last.
    groups: Vec<Vec<Row>>,
}

impl Vectors {
    /// Rounds the columns of `block`.
    pub fn new(block: &DMatrix<f64>) -> Self {
        let rows = vec![Row::default(); block.nrows().next_multiple_of(COLUMNS)];
        let (mut groups, mut units) = (vec![rows; block.ncols().div_ceil(VECTORS)], Vec::new());
        for (at, column) in block.column_iter().enumerate() {
            let unit = column.amax().max(f64::MIN_POSITIVE);
            for (row, value) in groups[at / VECTORS].iter_mut().zip(&column) {
                row.0[at % VECTORS] = round(value / unit);
            }
            units.push(unit);
        }
        Self { units, groups }
    }

    /// Room for their products.
    pub fn sums(&self) -> Sums {
        self.groups.iter().map(|group| vec![[0.0; VECTORS]; group.len()]).collect()
    }

    /// Adds their products with a `tile` and with its mirror image to `sums`.
    pub fn add_products(&self, tile: &Tile, entries: &Single, sums: &mut Sums) {
        let (rows, columns) =
            (&tile.rows, tile.columns.start..tile.columns.end.next_multiple_of(COLUMNS));
        for (group, sums) in self.groups.iter().zip(sums) {
            let (of_rows, of_columns) = (&group[rows.clone()], &group[columns.clone()]);
            let [to_rows, to_columns] =
                Arch::new().dispatch(Sweep { tile: &entries.values, of_rows, of_columns });
            add(&mut sums[columns.start..], entries.unit, &to_columns);
            if !tile.on_diagonal() {
                add(&mut sums[rows.start..], entries.unit, &to_rows);
            }
        }
    }

    /// The `sums` of their products as a matrix with this many `rows`.
    pub fn to_matrix(&self, sums: &Sums, rows: usize) -> DMatrix<f64> {
        DMatrix::from_fn(rows, self.units.len(), |row, at| {
            self.units[at] * sums[at / VECTORS][row][at % VECTORS]
        })
    }
}

/// Products, laid out as [`Vectors`] are.
pub type Sums = Vec<Vec<[f64; VECTORS]>>;

fn add(sums: &mut [[f64; VECTORS]], unit: f64, parts: &[Row]) {
    vectorized(
        #[inline(always)]
        move || {
            for (sum, &Row(part)) in sums.iter_mut().zip(parts) {
                // Without this barrier the compiler vectorizes across rows, by slow gathers.
                for (sum, part) in black_box(sum).iter_mut().zip(part) {
                    *sum += unit * f64::from(part);
                }
            }
        },
    );
}
