//! Eigenvalue, singular value and Cholesky factorizations.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::{Auto, Par};
use nalgebra::{DMatrix, DVector};

use crate::dense::{View, ViewMut, blocks, gram, product, threads, zeros};
use crate::{Error, round_off};

/// Eigenvalues from the largest down, with the eigenvectors as columns.
pub struct Eigen {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// The orthonormal eigenvectors.
    pub vectors: DMatrix<f64>,
}

/// Decomposes a symmetric matrix, of which only the lower triangle is read.
///
/// # Errors
/// [`Error::NotConverged`] if the matrix holds NaN.
pub fn symmetric_eigen(matrix: DMatrix<f64>) -> Result<Eigen, Error> {
    let mut vectors = zeros(matrix.nrows(), matrix.nrows());
    let values = eigen_into(matrix, Some(ViewMut::from(&mut vectors)))?;
    Ok(Eigen { values, vectors })
}

/// The values of [`symmetric_eigen`] alone, at a fraction of its cost.
pub fn symmetric_eigenvalues(matrix: DMatrix<f64>) -> Result<Vec<f64>, Error> {
    eigen_into(matrix, None)
}

fn eigen_into(mut matrix: DMatrix<f64>, vectors: Option<ViewMut<'_>>) -> Result<Vec<f64>, Error> {
    let size = matrix.nrows();
    let mut values = vec![0.0; size];
    if size == 0 {
        return Ok(values);
    }
    // faer's deflation tests assume entries near 1. It sorts upwards, so the sign reverses the order.
    let scale = -View::from(&matrix).largest().max(f64::MIN_POSITIVE);
    matrix *= scale.recip();
    // The reduction synchronizes once a column, so threads pay off late.
    let threads = threads([size.div_ceil(2); 3]);
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    // Divide and conquer overtakes QR iteration well below faer's default size.
    let settings = SelfAdjointEvdParams { recursion_threshold: 32, ..Auto::<f64>::auto() }.into();
    let mut scratch =
        MemBuffer::new(evd::self_adjoint_evd_scratch::<f64>(size, wanted, threads, settings));
    let decompose = || {
        evd::self_adjoint_evd(
            View::from(&matrix).0,
            DiagMut::from_slice_mut(&mut values),
            vectors.map(|vectors| vectors.0),
            threads,
            MemStack::new(&mut scratch),
            settings,
        )
    };
    // From outside the pool, each of its many parallel steps would put this thread to sleep.
    if threads == Par::Seq { decompose() } else { rayon::scope(|_| decompose()) }
        .map_err(|_| Error::NotConverged { method: "the eigendecomposition" })?;
    Ok(values.into_iter().map(|value| value * scale).collect())
}

/// X = `left` · diag(`values`) · `right`ᵀ, without the singular values at round-off level.
pub struct Svd {
    /// The left singular vectors.
    pub left: DMatrix<f64>,
    /// The singular values, from the largest down.
    pub values: Vec<f64>,
    /// The right singular vectors.
    pub right: DMatrix<f64>,
}

/// A Gram matrix resolves a squared singular value this far below the largest to nine digits.
const GRAM_RANGE: f64 = 1e-7;

/// The singular vectors of the shorter side of `tall`, with the squared singular values, from its
/// Gram matrix. `None` says that `tall` is too ill-conditioned for that.
pub fn gram_eigen(tall: View<'_>) -> Result<Option<Eigen>, Error> {
    let Eigen { mut values, vectors } = symmetric_eigen(gram(tall.t()))?;
    let largest = values.first().copied().unwrap_or(0.0);
    let rank = values.partition_point(|&value| value > GRAM_RANGE * largest);
    // Collinear columns are common and harmless. The Gram matrix cannot tell them from nearly
    // collinear ones, but the matrix itself can.
    let rest = product(tall, View::from(&vectors).columns(rank..values.len())).norm();
    if rest > round_off(tall.shape().0) * largest.sqrt() {
        return Ok(None);
    }
    values.truncate(rank);
    Ok(Some(Eigen { values, vectors: vectors.resize_horizontally(rank, 0.0) }))
}

/// The singular value decomposition of a matrix with more rows than columns, in its own storage
/// where [`gram_eigen`] serves, and otherwise by [`stable_svd`].
pub fn tall_svd(mut matrix: DMatrix<f64>) -> Result<Svd, Error> {
    const ROWS_AT_ONCE: usize = 2048;
    let Some(Eigen { values, vectors: right }) = gram_eigen(View::from(&matrix))? else {
        return stable_svd(&matrix);
    };
    let values: Vec<f64> = values.into_iter().map(f64::sqrt).collect();
    let to_left = DMatrix::from_fn(right.nrows(), values.len(), |row, column| {
        right[(row, column)] / values[column]
    });
    let mut buffer = zeros(ROWS_AT_ONCE.min(matrix.nrows()), values.len());
    for rows in blocks(matrix.nrows(), ROWS_AT_ONCE) {
        let filled = 0..rows.len();
        ViewMut::from(&mut buffer).rows(filled.clone()).set_product(
            1.0,
            View::from(&matrix).rows(rows.clone()),
            View::from(&to_left),
        );
        ViewMut::from(&mut matrix)
            .rows(rows)
            .columns(0..values.len())
            .assign(View::from(&buffer).rows(filled));
    }
    Ok(Svd { left: matrix.resize_horizontally(values.len(), 0.0), values, right })
}

/// The singular value decomposition by orthogonal transformations, for any conditioning.
pub fn stable_svd(matrix: &DMatrix<f64>) -> Result<Svd, Error> {
    let (rows, columns) = matrix.shape();
    let size = rows.min(columns);
    let (thin, threads) = (ComputeSvdVectors::Thin, threads([rows, columns, size]));
    let workspace = svd::svd_scratch::<f64>(rows, columns, thin, thin, threads, Default::default());
    // A scaled copy, the vectors of both sides, and faer's workspace, which is the largest part.
    let numbers =
        rows * columns + (rows + columns) * size + workspace.size_bytes() / size_of::<f64>();
    crate::require_memory("the singular value decomposition", &[numbers])?;
    let (mut left, mut values, mut right) =
        (zeros(rows, size), vec![0.0; size], zeros(columns, size));
    let mut scratch = MemBuffer::new(workspace);
    let scale = View::from(matrix).largest().max(f64::MIN_POSITIVE);
    svd::svd(
        View::from(&(matrix / scale)).0,
        DiagMut::from_slice_mut(&mut values),
        Some(ViewMut::from(&mut left).0),
        Some(ViewMut::from(&mut right).0),
        threads,
        MemStack::new(&mut scratch),
        Default::default(),
    )
    .map_err(|_| Error::NotConverged { method: "the singular value decomposition" })?;
    drop(scratch);
    let rank = values.partition_point(|&value| value > round_off(rows.max(columns)) * values[0]);
    Ok(Svd {
        left: left.resize_horizontally(rank, 0.0),
        values: values[..rank].iter().map(|value| value * scale).collect(),
        right: right.resize_horizontally(rank, 0.0),
    })
}

/// The Cholesky factor of a positive definite matrix.
pub struct Cholesky(DMatrix<f64>);

impl Cholesky {
    /// Factors the lower triangle of `matrix`, or returns `None` if it is not positive definite.
    pub fn new(mut matrix: DMatrix<f64>) -> Option<Self> {
        let size = matrix.nrows();
        let threads = threads([size; 3]);
        let mut scratch = MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(
            size,
            threads,
            Default::default(),
        ));
        let stack = MemStack::new(&mut scratch);
        llt::factor::cholesky_in_place(
            ViewMut::from(&mut matrix).0,
            Default::default(),
            threads,
            stack,
            Default::default(),
        )
        .ok()?;
        Some(Self(matrix))
    }

    /// The inverse of the matrix times `right`.
    pub fn solve(&self, mut right: DMatrix<f64>) -> DMatrix<f64> {
        let threads = threads([right.nrows(), right.nrows(), right.ncols()]);
        llt::solve::solve_in_place(
            View::from(&self.0).0,
            ViewMut::from(&mut right).0,
            threads,
            MemStack::new(&mut []),
        );
        right
    }
}

impl Eigen {
    /// f(A) · `right`, for the decomposed matrix A.
    pub fn apply(&self, function: impl Fn(f64) -> f64, right: &DMatrix<f64>) -> DMatrix<f64> {
        let factors = DVector::from_iterator(
            self.values.len(),
            self.values.iter().map(|&value| function(value)),
        );
        let mut coordinates = product(View::from(&self.vectors).t(), right);
        coordinates.column_iter_mut().for_each(|mut column| column.component_mul_assign(&factors));
        product(&self.vectors, &coordinates)
    }
}
