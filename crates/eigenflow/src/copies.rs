//! Rows that are copies of each other, and would leak into their own fold.
//!
//! Coarse values tie by chance, and such rows are independent. So rows that are equal in features and
//! target count as copies only if chance would give far fewer ties than the table has.

use std::collections::HashMap;
use std::sync::OnceLock;

use eigenflow_numerics::{Groups, Operator};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::Error;

/// The features are coarse if rows that share them differ in their target at least this share as
/// often as unrelated rows do.
const COARSE: f64 = 0.25;
/// A tie is a copy if chance explains less than this share of ties like it.
const UNEXPLAINED: f64 = 0.2;

/// Zero has two signs, and is one value.
fn key(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

/// The sets of two or more rows that have equal `keys`.
fn equal_keys(keys: &[u64], rows: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut keyed: Vec<(u64, usize)> = rows.map(|row| (keys[row], row)).collect();
    keyed.par_sort_unstable();
    let sets = keyed.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > 1);
    sets.map(|set| set.iter().map(|&(_, row)| row).collect()).collect()
}

/// The rows that the kernel cannot tell apart.
pub(crate) struct Ties<'a> {
    sets: Vec<Vec<usize>>,
    features: Option<&'a DMatrix<f64>>,
    /// For each set, how many other rows would join it if the features were independent.
    by_chance: OnceLock<Vec<f64>>,
}

impl<'a> Ties<'a> {
    pub fn of_features(features: &'a DMatrix<f64>) -> Self {
        // A few columns part the rows of most tables, and the rest are then never read.
        let (mut hashes, mut sets) = (vec![0_u64; features.nrows()], Vec::new());
        let mut tied: Vec<usize> = (0..features.nrows()).collect();
        let mut done = 0;
        while done < features.ncols() && !tied.is_empty() {
            let columns = done..features.ncols().min(8 * done + 4);
            for column in features.columns_range(columns.clone()).column_iter() {
                for &row in &tied {
                    let mixed =
                        (hashes[row] ^ key(column[row])).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                    hashes[row] = (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
                    hashes[row] ^= hashes[row] >> 32;
                }
            }
            sets = equal_keys(&hashes, tied.into_iter());
            tied = sets.concat();
            tied.sort_unstable();
            done = columns.end;
        }
        Self { sets, features: Some(features), by_chance: OnceLock::new() }
    }

    /// Equal rows of a kernel have the same product with any vector, and others differ in it.
    pub fn of_kernel(kernel: &dyn Operator) -> Result<Self, Error> {
        const ROUND_OFF: f64 = 1e-12;
        let irregular = DMatrix::from_fn(kernel.size(), 1, |row, _| (row as f64).powi(2).cos());
        let products = kernel.apply(&irregular)?;
        let (mut order, gap): (Vec<usize>, _) =
            ((0..kernel.size()).collect(), ROUND_OFF * products.amax());
        order.sort_unstable_by(|&a, &b| products[a].total_cmp(&products[b]));
        let sets = order.chunk_by(|&a, &b| products[b] - products[a] <= gap);
        let sets = sets.filter(|set| set.len() > 1).map(<[usize]>::to_vec).collect();
        Ok(Self { sets, features: None, by_chance: OnceLock::new() })
    }

    fn by_chance(&self) -> &[f64] {
        self.by_chance.get_or_init(|| {
            let Some(features) = self.features else { return vec![0.0; self.sets.len()] };
            let rows = features.nrows() as f64;
            let mut expected = vec![rows; self.sets.len()];
            for column in features.as_slice().chunks(features.nrows()) {
                let counts = counts(column);
                for (expected, set) in expected.iter_mut().zip(&self.sets) {
                    *expected *= (counts[&key(column[set[0]])] - set.len() as f64) / rows;
                }
                if expected.iter().all(|&expected| expected * rows < UNEXPLAINED) {
                    break;
                }
            }
            expected
        })
    }

    /// The groups of copies among rows with this `target`.
    pub fn copies(&self, target: &DVector<f64>) -> Groups {
        if self.sets.is_empty() {
            return Groups::singles(target.len());
        }
        let (rows, counts) = (target.len() as f64, counts(target.as_slice()));
        let keys: Vec<u64> = target.iter().copied().map(key).collect();
        let equal = |set: &Vec<usize>| equal_keys(&keys, set.iter().copied());
        let equal: Vec<Vec<Vec<usize>>> = self.sets.iter().map(equal).collect();
        let tied_share = equal.iter().flatten().map(Vec::len).sum::<usize>() as f64 / rows;

        let (mut mixed, mut mixed_by_chance) = (0.0, 0.0);
        for set in &self.sets {
            mixed += f64::from(set.iter().any(|&row| keys[row] != keys[set[0]]));
            let alike =
                set.iter().map(|&row| (counts[&keys[row]] / rows).powi(set.len() as i32 - 1));
            mixed_by_chance += 1.0 - alike.sum::<f64>() / set.len() as f64;
        }
        let mut copies = Vec::new();
        for (at, (set, equal)) in self.sets.iter().zip(equal).enumerate() {
            for tie in equal {
                let same_features = if mixed >= COARSE * mixed_by_chance {
                    set.len() as f64 - 1.0
                } else {
                    self.by_chance()[at]
                };
                // A target that the features decide ties whenever they do.
                let others = counts[&keys[tie[0]]] - tie.len() as f64;
                let same_target = if mixed > 0.0 { others / rows } else { 1.0 };
                if same_features * same_target < UNEXPLAINED * tied_share {
                    copies.push(tie);
                }
            }
        }
        Groups::of_sets(target.len(), copies)
    }
}

fn counts(values: &[f64]) -> HashMap<u64, f64> {
    let mut counts = HashMap::new();
    for &value in values {
        *counts.entry(key(value)).or_default() += 1.0;
    }
    counts
}
