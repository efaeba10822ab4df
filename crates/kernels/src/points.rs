use std::ops::Range;

use eigenflow_numerics::dense::{View, ViewMut, blocks, vectorized, zeros};
use eigenflow_numerics::{Error, require_finite, require_length, require_that};
use nalgebra::DMatrix;

/// |x|² + |z|² − 2x·z has lost six digits when it falls to this share of its terms.
const CANCELLED: f64 = 1e-6;

/// Rows of features, held relative to a centre so that distances stay accurate far from zero.
#[derive(Clone, Debug)]
pub struct Points {
    centred: DMatrix<f64>,
    centre: Vec<f64>,
    /// Each row's squared distance from the centre.
    from_centre: Vec<f64>,
    /// Each row's squared distance from zero.
    pub(crate) from_zero: Vec<f64>,
}

impl Points {
    /// Takes the rows of `features`, without a copy.
    ///
    /// # Errors
    /// No rows or no columns, or a value that is not finite.
    pub fn new(features: DMatrix<f64>) -> Result<Self, Error> {
        require_that(!features.is_empty(), "the number of feature values", "at least 1", 0.0)?;
        let centre = features.column_iter().map(|column| column.mean()).collect();
        Self::around(centre, features)
    }

    /// Other rows in the same space, as [`Kernel::cross`](crate::Kernel::cross) needs them.
    ///
    /// # Errors
    /// Another number of columns, or a value that is not finite.
    pub fn others(&self, features: DMatrix<f64>) -> Result<Self, Error> {
        require_length("features in the new rows", self.features(), features.ncols())?;
        Self::around(self.centre.clone(), features)
    }

    fn around(centre: Vec<f64>, mut centred: DMatrix<f64>) -> Result<Self, Error> {
        require_finite("the features", centred.as_slice())?;
        let rows = centred.nrows();
        let (mut from_centre, mut from_zero) = (vec![0.0; rows], vec![0.0; rows]);
        for (column, middle) in centred.as_mut_slice().chunks_mut(rows.max(1)).zip(&centre) {
            for ((value, from_centre), from_zero) in
                column.iter_mut().zip(&mut from_centre).zip(&mut from_zero)
            {
                *from_zero += *value * *value;
                *value -= middle;
                *from_centre += *value * *value;
            }
        }
        require_finite("the square of the features", &from_zero)?;
        Ok(Self { centred, centre, from_centre, from_zero })
    }

    /// The rows less their centre, that centre, and each row's squared distance from zero.
    pub fn parts(&self) -> (&DMatrix<f64>, &[f64], &[f64]) {
        (&self.centred, &self.centre, &self.from_zero)
    }

    /// The points that have these [parts](Self::parts), to the last digit.
    ///
    /// # Errors
    /// Sizes that disagree, and those of [`Self::new`].
    pub fn from_parts(
        centred: DMatrix<f64>,
        centre: Vec<f64>,
        from_zero: Vec<f64>,
    ) -> Result<Self, Error> {
        require_that(!centred.is_empty(), "the number of feature values", "at least 1", 0.0)?;
        require_length("columns in the centre", centred.ncols(), centre.len())?;
        require_length("distances from zero", centred.nrows(), from_zero.len())?;
        Ok(Self { centre, from_zero, ..Self::around(vec![0.0; centred.ncols()], centred)? })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.centred.nrows()
    }

    /// The number of columns.
    pub fn features(&self) -> usize {
        self.centred.ncols()
    }

    pub(crate) fn require_same_space(&self, other: &Self) -> Result<(), Error> {
        let shared = self.centre.iter().zip(&other.centre).filter(|(a, b)| a == b).count();
        require_length(
            "columns with the training rows' centre (see Points::others)",
            self.features().max(other.features()),
            shared,
        )
    }

    /// The squared distances between some of these rows and some of `other`. Identical rows get exactly 0.
    pub(crate) fn squared_distances(
        &self,
        rows: Range<usize>,
        other: &Self,
        columns: Range<usize>,
    ) -> DMatrix<f64> {
        let mut block = inner_products(
            View::from(&self.centred).rows(rows.clone()),
            View::from(&other.centred).rows(columns.clone()),
        );
        let (own, far) = (&self.from_centre[rows.clone()], &other.from_centre[columns.clone()]);
        let is_cancelled = |entry: f64, terms: f64| entry < CANCELLED * terms;
        let mut doubtful = vec![false; far.len()];
        vectorized(
            #[inline(always)]
            || {
                let columns = block.as_mut_slice().chunks_mut(own.len());
                for ((column, &far), doubtful) in columns.zip(far).zip(&mut doubtful) {
                    // A count vectorizes better than a flag does.
                    let mut cancelled = 0_u64;
                    for (entry, &own) in column.iter_mut().zip(own) {
                        *entry = own + far - 2.0 * *entry;
                        cancelled += u64::from(is_cancelled(*entry, own + far));
                    }
                    *doubtful = cancelled > 0;
                }
            },
        );
        for j in (0..far.len()).filter(|&j| doubtful[j]) {
            for (i, entry) in block.column_mut(j).iter_mut().enumerate() {
                if is_cancelled(*entry, own[i] + far[j]) {
                    let x = self.centred.row(rows.start + i);
                    let z = other.centred.row(columns.start + j);
                    *entry = x.zip_fold(&z, 0.0, |sum, a, b| sum + (a - b) * (a - b));
                }
            }
        }
        block
    }
}

/// The inner product of each row of `left` with each row of `right`.
fn inner_products(left: View<'_>, right: View<'_>) -> DMatrix<f64> {
    const FEATURES_AT_ONCE: usize = 256;
    let ((height, features), width) = (left.shape(), right.shape().0);
    let mut sum = zeros(height, width);
    for some in blocks(features, FEATURES_AT_ONCE) {
        // faer reads its right factor in place, where each feature of a long table is on another page.
        let near = right.columns(some.clone()).t().to_matrix();
        ViewMut::from(&mut sum).add_product(1.0, left.columns(some), (&near).into());
    }
    sum
}
