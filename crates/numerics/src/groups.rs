//! A partition of the rows.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use nalgebra::DMatrix;

/// Rows that belong together, such as the visits of one patient. Most often each row stands alone.
///
/// Groups are numbered in the order of their first rows.
///
/// ```
/// use eigenflow_numerics::Groups;
///
/// let groups = Groups::by_key(["a", "b", "a"]);
/// assert_eq!(groups.members(), [vec![0, 2], vec![1]]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    rows: usize,
    /// Only the groups of several rows are stored.
    shared: Arc<[Vec<usize>]>,
}

impl Groups {
    /// Each of the `rows` alone.
    pub fn singles(rows: usize) -> Self {
        Self { rows, shared: Arc::default() }
    }

    /// Rows with equal `keys` together.
    pub fn by_key<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Self {
        let mut by_key: HashMap<K, Vec<usize>> = HashMap::new();
        let mut rows = 0;
        for key in keys {
            by_key.entry(key).or_default().push(rows);
            rows += 1;
        }
        Self::of_sets(rows, by_key.into_values().collect())
    }

    /// Each of some disjoint `sets` of the `rows` together, and all other rows alone.
    pub fn of_sets(rows: usize, mut sets: Vec<Vec<usize>>) -> Self {
        sets.retain(|set| set.len() > 1);
        sets.iter_mut().for_each(|set| set.sort_unstable());
        sets.sort_unstable();
        Self { rows, shared: sets.into() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.rows - self.shared.iter().map(|group| group.len() - 1).sum::<usize>()
    }

    /// The groups that have more than one row.
    pub fn shared(&self) -> &[Vec<usize>] {
        &self.shared
    }

    /// For each row, whether it stands alone.
    pub fn alone(&self) -> Vec<bool> {
        let mut alone = vec![true; self.rows];
        for &row in self.shared.iter().flatten() {
            alone[row] = false;
        }
        alone
    }

    /// The number of each row's group.
    pub fn labels(&self) -> Vec<usize> {
        let mut labels: Vec<usize> = (0..self.rows).collect();
        for group in self.shared() {
            for &row in group {
                labels[row] = group[0];
            }
        }
        let mut count = 0;
        for row in 0..self.rows {
            if labels[row] == row {
                labels[row] = count;
                count += 1;
            } else {
                labels[row] = labels[labels[row]];
            }
        }
        labels
    }

    /// The rows of every group.
    pub fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.count()];
        for (row, label) in self.labels().into_iter().enumerate() {
            members[label].push(row);
        }
        members
    }

    /// The sums of the rows of `block` over each group.
    pub fn sums(&self, block: DMatrix<f64>) -> DMatrix<f64> {
        if self.shared.is_empty() {
            return block;
        }
        let (labels, mut sums) = (self.labels(), DMatrix::zeros(self.count(), block.ncols()));
        for (mut sums, column) in sums.column_iter_mut().zip(block.column_iter()) {
            for (&label, value) in labels.iter().zip(column.iter()) {
                sums[label] += value;
            }
        }
        sums
    }

    /// Each group's row of `block`, repeated for all of the group's rows.
    pub fn spread(&self, block: &DMatrix<f64>) -> DMatrix<f64> {
        if self.shared.is_empty() { block.clone() } else { block.select_rows(&self.labels()) }
    }

    /// The same partition of only these `rows`.
    pub fn select(&self, rows: &[usize]) -> Self {
        if self.shared.is_empty() {
            return Self::singles(rows.len());
        }
        let labels = self.labels();
        Self::by_key(rows.iter().map(|&row| labels[row]))
    }

    /// The finest partition that keeps together what either this one or the `other` does.
    pub fn merged(&self, other: &Self) -> Self {
        if self.shared.is_empty() || other.shared.is_empty() {
            return if self.shared.is_empty() { other.clone() } else { self.clone() };
        }
        fn root(parents: &mut [usize], mut row: usize) -> usize {
            while parents[row] != row {
                parents[row] = parents[parents[row]];
                row = parents[row];
            }
            row
        }
        let mut parents: Vec<usize> = (0..self.rows).collect();
        for pair in self.shared.iter().chain(other.shared()).flat_map(|group| group.windows(2)) {
            let second = root(&mut parents, pair[1]);
            parents[second] = root(&mut parents, pair[0]);
        }
        Self::by_key((0..self.rows).map(|row| root(&mut parents, row)))
    }
}
