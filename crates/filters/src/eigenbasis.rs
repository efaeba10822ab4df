use std::sync::OnceLock;

use eigenflow_numerics::dense::{
    View, ViewMut, blocks, gram, on_one_thread, product, row_products, scaled_rows, transposed,
    zeros,
};
use eigenflow_numerics::factor::{
    Eigen, Svd, gram_eigen, stable_svd, symmetric_eigen, symmetric_eigenvalues, tall_svd,
};
use eigenflow_numerics::{
    FeatureOperator, Groups, Nodes, Operator, Progress, Span, Tile, null_cutoff, repaired_cutoff,
    require_finite, require_length, require_memory, require_that,
};
use nalgebra::{DMatrix, DVector};

use crate::Error;
use crate::response::require_ordinary_size;

/// Square matrices alive at once in an eigendecomposition: the input, the vectors and the workspace.
const EIGEN_COPIES: usize = 6;
const DECOMPOSING: &str = "decomposing";

/// How dual coefficients along the eigenvectors become a fit's weights.
enum Side {
    Kernel,
    /// Xᵀ times the eigenvectors.
    Loadings(DMatrix<f64>),
    /// The projected X itself, which is cheaper to keep where it is wide.
    Features(DMatrix<f64>),
}

/// The eigenpairs of H = K/n on the complement of the unpenalized columns.
///
/// This is the costly step. It does not depend on the response, so several can share it.
pub struct Eigenbasis {
    span: Span,
    values: Vec<f64>,
    vectors: DMatrix<f64>,
    side: Side,
    /// Uᵀ times the kernel or the features.
    pub(crate) overlap: DMatrix<f64>,
    border: OnceLock<(DMatrix<f64>, DMatrix<f64>)>,
    diagonal: OnceLock<DVector<f64>>,
}

impl Eigenbasis {
    /// Decomposes a kernel, in O(n³). Eigenvalues within n·ε of the largest, or within four times
    /// the most negative one of a rounded kernel, count as zero. So do the negative ones of a
    /// kernel that is slightly indefinite, as a kinship matrix from incomplete genotypes is.
    ///
    /// # Errors
    /// No rows, sizes that disagree, an indefinite kernel, or too little memory.
    pub fn of_kernel(kernel: &dyn Operator, span: Span) -> Result<Self, Error> {
        Self::of_kernel_watched(kernel, span, &Progress::default())
    }

    /// [`Self::of_kernel`], with an observer that can [stop waiting](Progress::wait_for) for it.
    pub fn of_kernel_watched(
        kernel: &dyn Operator,
        span: Span,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let rows = require_rows(kernel.size(), &span)?;
        Self::require_room(kernel.size())?;
        let mut operator = kernel.to_dense()?;
        operator *= rows.recip();
        let basis = span.basis();
        let image = product(&operator, basis);
        let correction = span.correction(&image);
        ViewMut::from(&mut operator).add_product(-1.0, basis.into(), transposed(&correction));
        ViewMut::from(&mut operator).add_product(-1.0, (&correction).into(), transposed(basis));
        // Lifted above the spectrum, the unpenalized directions cannot mix with the weakest ones.
        let lift = (2.0 * View::from(&operator).norm()).max(f64::MIN_POSITIVE);
        ViewMut::from(&mut operator).add_lower_product(lift, basis.into(), transposed(basis));
        let Eigen { values, vectors } =
            progress.wait_for(DECOMPOSING, [kernel.size(); 3], || symmetric_eigen(operator))??;

        let spectrum = &values[span.rank()..];
        // The projection rounds at the size of H before it.
        let scale = spectrum
            .iter()
            .copied()
            .fold(View::from(&image).norm().max(f64::MIN_POSITIVE), f64::max);
        let [largest, lowest] = [spectrum.first(), spectrum.last()].map(|end| *end.unwrap_or(&0.0));
        let cutoff = repaired_cutoff(span.rows(), scale, largest, lowest)?;
        let rank = spectrum.partition_point(|&value| value > cutoff);
        Ok(Self {
            border: OnceLock::new(),
            diagonal: OnceLock::new(),
            values: spectrum[..rank].to_vec(),
            vectors: vectors.remove_columns(0, span.rank()).resize_horizontally(rank, 0.0),
            side: Side::Kernel,
            overlap: image.transpose() * rows,
            span,
        })
    }

    /// Decomposes the linear kernel X Xᵀ on the smaller side of X, in O(np · min(n, p)).
    ///
    /// A Gram matrix serves where it keeps nine digits in the weakest direction, and a singular
    /// value decomposition otherwise. Singular values within n·ε of the largest count as zero.
    ///
    /// # Errors
    /// No rows, sizes that disagree, a value that is not finite, or too little memory.
    pub fn of_features(features: DMatrix<f64>, span: Span) -> Result<Self, Error> {
        Self::of_features_watched(features, span, &Progress::default())
    }

    /// [`Self::of_features`], with an observer that can [stop waiting](Progress::wait_for) for it.
    pub fn of_features_watched(
        features: DMatrix<f64>,
        span: Span,
        progress: &Progress,
    ) -> Result<Self, Error> {
        let (rows, columns) = features.shape();
        let loops = [rows, columns, rows.min(columns)];
        progress.wait_for(DECOMPOSING, loops, || Self::decompose_features(features, span))?
    }

    fn decompose_features(mut features: DMatrix<f64>, span: Span) -> Result<Self, Error> {
        let rows = require_rows(features.nrows(), &span)?;
        require_finite("the features", features.as_slice())?;
        Self::require_room(features.nrows().min(features.ncols()))?;
        require_ordinary_size("the norm of the features", View::from(&features).norm())?;
        let overlap = span.remove_from(features.as_mut_slice());
        let from_svd = |Svd { left, values, mut right }| {
            right.column_iter_mut().zip(&values).for_each(|(mut column, &value)| column *= value);
            (values.iter().map(|value| value * value).collect(), left, Side::Loadings(right))
        };
        let (squares, vectors, side): (Vec<f64>, _, _) = if features.ncols() < span.directions() {
            from_svd(tall_svd(features)?)
        } else {
            match gram_eigen(transposed(&features))? {
                Some(Eigen { values, vectors }) => (values, vectors, Side::Features(features)),
                None => from_svd(stable_svd(&features)?),
            }
        };
        Ok(Self {
            border: OnceLock::new(),
            diagonal: OnceLock::new(),
            span,
            values: squares.iter().map(|square| square / rows).collect(),
            vectors,
            side,
            overlap,
        })
    }

    /// The kernel that has these positive `values`, from the largest down, along these `vectors`,
    /// which are orthonormal and orthogonal to `span`.
    ///
    /// # Errors
    /// Sizes that disagree.
    pub fn of_pairs(values: Vec<f64>, vectors: DMatrix<f64>, span: Span) -> Result<Self, Error> {
        require_rows(vectors.nrows(), &span)?;
        require_length("eigenvalues", vectors.ncols(), values.len())?;
        Ok(Self {
            border: OnceLock::new(),
            diagonal: OnceLock::new(),
            overlap: zeros(span.rank(), span.rows()),
            span,
            values,
            vectors,
            side: Side::Kernel,
        })
    }

    /// Refuses a decomposition of this `size` if it would not fit in memory.
    ///
    /// # Errors
    /// Too little memory, with the estimate.
    pub fn require_room(size: usize) -> Result<(), Error> {
        Ok(require_memory("the eigendecomposition", &[EIGEN_COPIES, size, size])?)
    }

    /// The unpenalized columns.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// The non-zero eigenvalues, from the largest down.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Their orthonormal eigenvectors, as columns.
    pub fn vectors(&self) -> &DMatrix<f64> {
        &self.vectors
    }

    /// What the projection took from H: UᵀHU and UᵀHV, for the span's basis U and the eigenvectors V.
    pub fn border(&self) -> &(DMatrix<f64>, DMatrix<f64>) {
        // A thread that waited for others here could be handed a job that asks again.
        self.border.get_or_init(|| on_one_thread(|| self.form_border()))
    }

    fn form_border(&self) -> (DMatrix<f64>, DMatrix<f64>) {
        let (overlap, rows) = (&self.overlap, self.span.rows() as f64);
        let (inside, across) = match &self.side {
            Side::Kernel => (product(overlap, self.span.basis()), product(overlap, &self.vectors)),
            Side::Loadings(loadings) => (gram(overlap), product(overlap, loadings)),
            Side::Features(features) => {
                (gram(overlap), product(&product(overlap, transposed(features)), &self.vectors))
            }
        };
        (inside / rows, across / rows)
    }

    /// All m = n − q eigenvalues, zeros included.
    pub fn spectrum(&self) -> Nodes {
        Nodes::counting(&self.values, self.span.directions())
    }

    /// The eigenvalues on the complement of a `wider` span, which contains this one.
    pub fn spectrum_beside(&self, wider: &Span) -> Result<Nodes, Error> {
        if wider.rank() == self.span.rank() {
            return Ok(self.spectrum());
        }
        // P V Λ Vᵀ P has the non-zero eigenvalues of Λ − (√Λ VᵀU)(√Λ VᵀU)ᵀ.
        let inside = product(transposed(&self.vectors), wider.basis())
            .map_with_location(|k, _, part| part * self.values[k].sqrt());
        let mut values = symmetric_eigenvalues(
            DMatrix::from_diagonal(&self.values.clone().into()) - gram(&inside),
        )?;
        let cutoff = null_cutoff(wider.rows(), self.spectrum().largest(), 0.0)?;
        values.truncate(wider.directions().min(values.partition_point(|&value| value > cutoff)));
        Ok(Nodes::counting(&values, wider.directions()))
    }

    /// Features Φ of these `rows` whose linear kernel is this one: the eigenvectors, times √(nh).
    pub fn features(&self, rows: &[usize]) -> DMatrix<f64> {
        self.stretched(self.vectors.select_rows(rows))
    }

    fn stretched(&self, mut vectors: DMatrix<f64>) -> DMatrix<f64> {
        for (mut column, value) in vectors.column_iter_mut().zip(&self.values) {
            column *= (value * self.size() as f64).sqrt();
        }
        vectors
    }

    /// [`Operator::squared_sums`] for one column, as ‖ΨᵀΨ‖² with a row Σ u_i Φ_i in Ψ for each group.
    fn squared_sum(&self, groups: &Groups, weights: &[f64]) -> f64 {
        const ROWS_AT_ONCE: usize = 2048;
        let rank = self.values.len();
        let mut lower = zeros(rank, rank);
        let mut add = |rows: DMatrix<f64>| {
            ViewMut::from(&mut lower).add_lower_product(1.0, transposed(&rows), (&rows).into());
        };
        let alone = weights.iter().zip(groups.alone());
        let alone: Vec<f64> = alone.map(|(weight, alone)| weight * f64::from(alone)).collect();
        if alone.iter().any(|&weight| weight != 0.0) {
            for rows in blocks(self.size(), ROWS_AT_ONCE) {
                let vectors = View::from(&self.vectors).rows(rows.clone()).to_matrix();
                add(scaled_rows(vectors, &alone[rows]));
            }
        }
        for shared in groups.shared().chunks(ROWS_AT_ONCE) {
            add(DMatrix::from_fn(shared.len(), rank, |group, k| {
                shared[group].iter().map(|&row| weights[row] * self.vectors[(row, k)]).sum()
            }));
        }
        lower.fill_upper_triangle_with_lower_triangle();
        self.stretched(self.stretched(lower).transpose()).norm_squared()
    }

    /// The weights of fits whose dual coefficients have these `coordinates` along the eigenvectors.
    pub(crate) fn weights(&self, coordinates: DMatrix<f64>) -> DMatrix<f64> {
        let scaled = coordinates / self.span.rows() as f64;
        match &self.side {
            Side::Kernel => product(&self.vectors, &scaled),
            Side::Loadings(loadings) => product(loadings, &scaled),
            Side::Features(features) => {
                product(transposed(features), &product(&self.vectors, &scaled))
            }
        }
    }
}

fn require_rows(rows: usize, span: &Span) -> Result<f64, Error> {
    require_length("rows in the unpenalized columns", rows, span.rows())?;
    Ok(require_that(rows > 0, "the number of rows", "at least 1", rows as f64)?)
}

/// The kernel as the fit sees it: with the unpenalized columns projected out.
impl Operator for Eigenbasis {
    fn size(&self) -> usize {
        self.span.rows()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, eigenflow_numerics::Error> {
        let coordinates = product(transposed(&self.vectors), block);
        Ok(product(
            &self.vectors,
            &coordinates.map_with_location(|k, _, part| part * self.values[k] * self.size() as f64),
        ))
    }

    fn quadratic_forms(&self, block: &DMatrix<f64>) -> Result<Vec<f64>, eigenflow_numerics::Error> {
        let features = self.stretched(product(transposed(block), &self.vectors));
        Ok(row_products(&features, &features).data.into())
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        let form = || {
            let mut diagonal = DVector::zeros(self.size());
            for (vector, value) in self.vectors.column_iter().zip(&self.values) {
                diagonal.cmpy(value * self.size() as f64, &vector, &vector, 1.0);
            }
            diagonal
        };
        Some(self.diagonal.get_or_init(form).clone())
    }

    fn among(&self, rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        Some(Box::new(FeatureOperator(self.features(rows))))
    }

    fn squared_sums(&self, groups: &Groups, weights: &DMatrix<f64>) -> Option<Vec<f64>> {
        // Each column alone costs n · rank², and the kernel's entries n² · rank for all of them.
        if weights.ncols() * self.values.len() <= self.size() || !groups.shared().is_empty() {
            let columns = weights.as_slice().chunks(self.size());
            return Some(columns.map(|column| self.squared_sum(groups, column)).collect());
        }
        let features = self.stretched(self.vectors.clone());
        let features = View::from(&features);
        Some(Tile::squared_sums(weights, &|tile| {
            product(features.rows(tile.rows.clone()), features.rows(tile.columns.clone()).t())
        }))
    }
}
