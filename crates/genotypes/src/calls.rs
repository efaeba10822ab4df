//! The packed calls, and the products with them.
//!
//! All arithmetic is in `f64`, in an order that does not depend on the number of threads.

use std::ops::Range;

use eigenflow_numerics::dense::{blocks, zeros};
use eigenflow_numerics::require_memory;
use nalgebra::DMatrix;
use pulp::Arch;
use rayon::prelude::*;

use crate::Error;
use crate::strip::{Coding, LANES, Lanes, STRIP, Strip, SumByMarker, SumByPerson, empty_tables};

/// The people who share one set of tables: enough to repay building it, and few enough that their
/// sums stay in the second-level cache.
const SHARING: Range<usize> = 1024..8192;

/// The coding of a marker that is not used.
pub const UNUSED: Coding = [0.0; 4];

/// Everyone's calls at every marker.
pub struct Calls {
    people: usize,
    markers: usize,
    /// Everyone's word for one strip, and then for the next.
    words: Vec<u64>,
}

impl Calls {
    /// Calls that all have the code 0.
    pub fn new(people: usize, markers: usize) -> Result<Self, Error> {
        let strips = markers.div_ceil(STRIP);
        require_memory("holding the genotypes", &[people, strips])?;
        Ok(Self { people, markers, words: vec![0; people * strips] })
    }

    pub fn strips_mut(&mut self) -> impl Iterator<Item = &mut [u64]> {
        self.words.chunks_mut(self.people)
    }

    pub fn code(&self, person: usize, marker: usize) -> usize {
        (self.words[marker / STRIP * self.people + person] >> (2 * (marker % STRIP)) & 3) as usize
    }

    /// The numbers of these `people` at these `markers`.
    pub fn unpack(&self, people: &[usize], codings: &[Coding], markers: &[usize]) -> DMatrix<f64> {
        let mut numbers = zeros(people.len(), markers.len());
        let columns = numbers.as_mut_slice().par_chunks_mut(people.len().max(1));
        columns.zip(markers).with_min_len(STRIP).for_each(|(column, &marker)| {
            let words = &self.words[marker / STRIP * self.people..];
            let (coding, shift) = (codings[marker], 2 * (marker % STRIP));
            for (number, &person) in column.iter_mut().zip(people) {
                *number = coding[(words[person] >> shift & 3) as usize];
            }
        });
        numbers
    }

    /// Z times `weights`, where Z has a row for each of the `people` and these `codings`.
    pub fn product(
        &self,
        people: &[usize],
        codings: &[Coding],
        weights: &DMatrix<f64>,
    ) -> DMatrix<f64> {
        by_lanes(weights, people.len(), |weights| self.sum_by_person(people, codings, weights))
    }

    /// Zᵀ times `block`.
    pub fn transposed_product(
        &self,
        people: &[usize],
        codings: &[Coding],
        block: &DMatrix<f64>,
    ) -> DMatrix<f64> {
        by_lanes(block, self.markers, |values| self.sum_by_marker(people, codings, values))
    }

    /// ZZᵀ times `block`.
    pub fn kernel_product(
        &self,
        people: &[usize],
        codings: &[Coding],
        block: &DMatrix<f64>,
    ) -> DMatrix<f64> {
        by_lanes(block, people.len(), |values| {
            self.sum_by_person(people, codings, &self.sum_by_marker(people, codings, values))
        })
    }

    fn sum_by_marker(&self, people: &[usize], codings: &[Coding], values: &[Lanes]) -> Vec<Lanes> {
        let mut sums = vec![Lanes::default(); self.markers];
        let strips = self.words.par_chunks(self.people).zip(codings.par_chunks(STRIP));
        let strips = strips.zip(sums.par_chunks_mut(STRIP)).with_min_len(8);
        strips.for_each_init(empty_tables, |buckets, ((words, codings), sums)| {
            if is_used(codings) {
                let strip = Strip { words, people, codings };
                Arch::new().dispatch(SumByMarker { strip, buckets, values, sums });
            }
        });
        sums
    }

    fn sum_by_person(&self, people: &[usize], codings: &[Coding], weights: &[Lanes]) -> Vec<Lanes> {
        let mut sums = vec![Lanes::default(); people.len()];
        let parts = people.len().div_ceil(SHARING.end).max(1);
        let parts = parts.next_multiple_of(rayon::current_num_threads());
        let share = people.len().div_ceil(parts).max(SHARING.start);
        sums.par_chunks_mut(share).zip(people.par_chunks(share)).for_each(|(sums, people)| {
            let tables = &mut *empty_tables();
            let markers = codings.chunks(STRIP).zip(weights.chunks(STRIP));
            for (words, (codings, weights)) in self.words.chunks(self.people).zip(markers) {
                if is_used(codings) {
                    let strip = Strip { words, people, codings };
                    Arch::new().dispatch(SumByPerson { strip, tables, weights, sums });
                }
            }
        });
        sums
    }
}

fn is_used(codings: &[Coding]) -> bool {
    codings.iter().any(|coding| *coding != UNUSED)
}

/// Applies a linear `map` to the columns of `block`, eight at a time. Its results have these `rows`.
fn by_lanes(
    block: &DMatrix<f64>,
    rows: usize,
    map: impl Fn(&[Lanes]) -> Vec<Lanes>,
) -> DMatrix<f64> {
    let mut result = zeros(rows, block.ncols());
    for columns in blocks(block.ncols(), LANES) {
        let mut lanes = vec![Lanes::default(); block.nrows()];
        for (lane, column) in columns.clone().enumerate() {
            for (row, &value) in lanes.iter_mut().zip(&block.column(column)) {
                row.0[lane] = value;
            }
        }
        let image = map(&lanes);
        for (lane, column) in columns.enumerate() {
            for (value, row) in result.column_mut(column).iter_mut().zip(&image) {
                *value = row.0[lane];
            }
        }
    }
    result
}
