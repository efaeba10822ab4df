//! A score statistic that has mean zero whatever the noise's variances, and its variance under sign flips.
//!
//! P projects off the unpenalized columns, whose basis is U, and a block is the rows of one group.
//! From B = P(H − h̄)P, each round subtracts B's diagonal blocks and projects again. Then Q = rᵀBr has
//! mean zero. With u_i = r_i/√P_ii, flipping the signs of whole groups gives it the variance 2S, where
//! S is the sum of N_gh² = (u_gᵀ B_gh u_h)² over pairs of different groups.
//!
//! B is never formed. For any symmetric E, PEP = E − UFᵀ − FUᵀ with the n × q correction F of E.
//! After a round, E is therefore H with its diagonal blocks replaced by those of UFᵀ + FUᵀ.

use eigenflow_numerics::dense::{
    View, ViewMut, blocks, gram, product, row_products, scaled_rows, side_by_side, transposed,
    zeros,
};
use eigenflow_numerics::{Groups, Operator, Span, random_stream, require_memory, round_off};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::Error;
use crate::left_out::FULL_LEVERAGE;

/// Each round shrinks the diagonal by about twice the leverage. With 30 covariates on 240 rows, one
/// round leaves a test that rejects 14% at 5%.
const ROUNDS: usize = 5;
/// The sign vectors that stand in for what an operator cannot tell. They give S to about 3%.
const PROBES: usize = 64;

/// The matrices of U's size that exist at once beside it.
const COPIES: usize = 5;

/// The tests that share each product. Their working copies then stay in cache.
pub const AT_ONCE: usize = 48;

/// The responses of one test.
pub struct Tested {
    /// Orthonormal columns r, already projected.
    pub residuals: DMatrix<f64>,
    /// Σ rᵀHr.
    pub quadratic: f64,
}

/// Q/√S for each of the `tested`, or `None` where the kernel relates no two groups. `mean` is h̄.
pub fn standardized_statistics(
    kernel: &dyn Operator,
    span: &Span,
    groups: &Groups,
    mean: f64,
    tested: &[Tested],
) -> Result<Vec<Option<f64>>, Error> {
    require_memory("the test's work on the covariates", &[COPIES, span.rows(), span.rank()])?;
    let scales = row_products(span.basis(), span.basis()).map(|leverage| match 1.0 - leverage {
        free if free > FULL_LEVERAGE => free.sqrt().recip(),
        _ => 0.0,
    });
    let is_single = |one: &Tested| one.residuals.ncols() == 1;
    let exact = tested.iter().all(is_single).then(|| {
        kernel.squared_sums(groups, &scaled_rows(residuals_of(tested), scales.as_slice()))
    });
    let (exact, mut scores) = (exact.flatten(), Vec::new());
    for some in blocks(tested.len(), AT_ONCE) {
        let exact = exact.as_ref().map(|sums| &sums[some.clone()]);
        let null = Null { span, groups, mean, scales: scales.as_slice() };
        scores.extend(standardize(kernel, null, &tested[some], exact)?);
    }
    Ok(scores)
}

fn residuals_of(tested: &[Tested]) -> DMatrix<f64> {
    side_by_side(&tested.iter().map(|one| &one.residuals).collect::<Vec<_>>())
}

/// What all tests on the same rows share.
struct Null<'a> {
    span: &'a Span,
    groups: &'a Groups,
    mean: f64,
    /// 1/√P_ii.
    scales: &'a [f64],
}

/// [`standardized_statistics`] for a few tests, given their `exact` [`Operator::squared_sums`].
fn standardize(
    kernel: &dyn Operator,
    Null { span, groups, mean, scales }: Null<'_>,
    tested: &[Tested],
    exact: Option<&[f64]>,
) -> Result<Vec<Option<f64>>, Error> {
    let (basis, residuals) = (span.basis(), residuals_of(tested));
    let weights = scaled_rows(residuals.clone(), scales);
    let (vectors, projected) =
        (side_by_side(&[basis, &residuals, &weights]), Projected { kernel, span });
    // The projection changes no B, and takes a large mean out of what the probes would scatter by.
    let (kernel, within, exact) = match within_groups(kernel, groups, &vectors)? {
        Some(within) => (kernel, within, exact),
        None => (&projected as &dyn Operator, probed_within(&projected, groups, &vectors)?, None),
    };
    let (rank, count) = (span.rank(), residuals.ncols());
    let [on_basis, on_residuals, on_weights] = [(0, rank), (rank, count), (rank + count, count)]
        .map(|(first, count)| View::from(&within).columns(first..first + count).to_matrix());
    drop((vectors, within));

    let (earlier, correction) = corrections(span, groups, mean, apply(kernel, basis)?, on_basis);
    let added = paired(basis, &earlier, groups, &residuals) - on_residuals;
    drop(earlier);
    let own = on_weights - paired(basis, &correction, groups, &weights);
    let pairs = Pairs { kernel, groups, basis, correction };

    let low_rank = if exact.is_some() { pairs.low_rank_terms(&weights)? } else { Vec::new() };
    let (mut scores, mut first) = (Vec::new(), 0);
    for one in tested {
        let columns =
            |matrix: &DMatrix<f64>| matrix.columns(first, one.residuals.ncols()).into_owned();
        let weights = columns(&weights);
        let diagonal = row_products(&weights, &columns(&own));
        let diagonal = groups.sums(DMatrix::from_vec(span.rows(), 1, diagonal.data.into()));
        let (sum, size) = match exact {
            Some(sums) => {
                let whole = sums[first] / (span.rows() as f64).powi(2);
                (whole + low_rank[first] - diagonal.norm_squared(), whole)
            }
            None => (pairs.probed_sum(&weights, diagonal.as_slice())?, diagonal.norm_squared()),
        };
        let statistic = one.quadratic + one.residuals.dot(&columns(&added));
        scores.push((sum > round_off(span.rows()) * size).then(|| statistic / sum.sqrt()));
        first += one.residuals.ncols();
    }
    Ok(scores)
}

/// F before the last round and after it, from the `image` HU and its part from `within` the groups.
fn corrections(
    span: &Span,
    groups: &Groups,
    mean: f64,
    image: DMatrix<f64>,
    within: DMatrix<f64>,
) -> (DMatrix<f64>, DMatrix<f64>) {
    let (basis, between) = (span.basis(), &image - within);
    let round =
        |last: &DMatrix<f64>| span.correction(&(paired(basis, last, groups, basis) + &between));
    let first = span.correction(&(image - basis * mean));
    let earlier = (1..ROUNDS).fold(first, |last, _| round(&last));
    let last = round(&earlier);
    (earlier, last)
}

/// H times a block, which may have no columns.
fn apply(kernel: &dyn Operator, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
    Ok(if block.is_empty() { block.clone() } else { kernel.apply_scaled(block)? })
}

fn signs(rows: usize, columns: usize, stream: u64) -> DMatrix<f64> {
    let mut generator = random_stream(0, stream);
    DMatrix::from_fn(rows, columns, |_, _| if generator.random() { 1.0 } else { -1.0 })
}

fn set_rows(matrix: &mut DMatrix<f64>, rows: &[usize], values: &DMatrix<f64>) {
    for (at, &row) in rows.iter().enumerate() {
        matrix.set_row(row, &values.row(at));
    }
}

/// P K P.
struct Projected<'a> {
    kernel: &'a dyn Operator,
    span: &'a Span,
}

impl Operator for Projected<'_> {
    fn size(&self) -> usize {
        self.kernel.size()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, eigenflow_numerics::Error> {
        let mut block = block.clone();
        self.span.remove_from(block.as_mut_slice());
        let mut image = self.kernel.apply_scaled(&block)? * self.size() as f64;
        self.span.remove_from(image.as_mut_slice());
        Ok(image)
    }
}

/// The diagonal blocks of H, times `block`, if the kernel can tell them.
fn within_groups(
    kernel: &dyn Operator,
    groups: &Groups,
    block: &DMatrix<f64>,
) -> Result<Option<DMatrix<f64>>, Error> {
    let Some(diagonal) = kernel.diagonal() else { return Ok(None) };
    let mut within = scaled_rows(block.clone(), diagonal.as_slice());
    for rows in groups.shared() {
        let Some(among) = kernel.among(rows) else { return Ok(None) };
        set_rows(&mut within, rows, &among.apply(&block.select_rows(rows))?);
    }
    Ok(Some(within / kernel.size() as f64))
}

/// [`within_groups`] from products alone: s ∘ H(s ∘ v) has that mean if s has a random sign for each
/// group. The error adds as much to S as to the variance of Q. Few groups get a vector each.
fn probed_within(
    kernel: &dyn Operator,
    groups: &Groups,
    block: &DMatrix<f64>,
) -> Result<DMatrix<f64>, Error> {
    let probes = groups.spread(&match groups.count() {
        count if count <= PROBES => DMatrix::identity(count, count),
        count => signs(count, PROBES, 0) / (PROBES as f64).sqrt(),
    });
    let within = |column: &[f64]| {
        Ok(row_products(&probes, &apply(kernel, &scaled_rows(probes.clone(), column))?))
    };
    if groups.shared().is_empty() {
        return Ok(scaled_rows(block.clone(), within(&vec![1.0; groups.rows()])?.as_slice()));
    }
    let columns = block.as_slice().chunks(groups.rows()).map(within);
    Ok(DMatrix::from_columns(&columns.collect::<Result<Vec<DVector<f64>>, Error>>()?))
}

/// The diagonal blocks of UFᵀ + FUᵀ, times `block`.
fn paired(
    basis: &DMatrix<f64>,
    correction: &DMatrix<f64>,
    groups: &Groups,
    block: &DMatrix<f64>,
) -> DMatrix<f64> {
    let diagonal = row_products(basis, correction) * 2.0;
    let mut result = scaled_rows(block.clone(), diagonal.as_slice());
    for rows in groups.shared() {
        let [u, f, v] = [basis, correction, block].map(|matrix| matrix.select_rows(rows));
        let values = if rows.len() < basis.ncols() {
            let half = product(&u, transposed(&f));
            product(&(half.transpose() + half), &v)
        } else {
            product(&u, &product(transposed(&f), &v)) + product(&f, &product(transposed(&u), &v))
        };
        set_rows(&mut result, rows, &values);
    }
    result
}

/// The matrix N = Σ Zᵀ(H − UFᵀ − FUᵀ)Z over the responses, where Z has a column u_g for each group.
struct Pairs<'a> {
    kernel: &'a dyn Operator,
    groups: &'a Groups,
    basis: &'a DMatrix<f64>,
    correction: DMatrix<f64>,
}

impl Pairs<'_> {
    /// ‖N‖² − ‖ZᵀHZ‖², for each column of `weights` as a response of its own.
    fn low_rank_terms(&self, weights: &DMatrix<f64>) -> Result<Vec<f64>, Error> {
        // Responses share a product until it has this many columns.
        const COLUMNS: usize = 128;
        let (rows, rank) = self.basis.shape();
        let gathered = |block, weights| self.groups.sums(scaled_rows(block, weights));
        let each: Vec<&[f64]> = weights.as_slice().chunks(rows).collect();
        let mut terms = Vec::new();
        for together in each.chunks(COLUMNS.div_ceil(rank.max(1))) {
            let spread = |weights| {
                scaled_rows(
                    self.groups.spread(&gathered(self.correction.clone(), weights)),
                    weights,
                )
            };
            let vectors: Vec<_> = together.iter().copied().map(spread).collect();
            let block = side_by_side(&vectors.iter().collect::<Vec<_>>());
            drop(vectors);
            let images = apply(self.kernel, &block)?;
            drop(block);
            for (at, &weights) in together.iter().enumerate() {
                let a = gathered(self.basis.clone(), weights);
                let linear = a.dot(&gathered(images.columns(at * rank, rank).into(), weights));
                let b = gathered(self.correction.clone(), weights);
                let cross = product(transposed(&a), &b);
                let squares =
                    gram(transposed(&a)).dot(&gram(transposed(&b))) + cross.dot(&cross.transpose());
                terms.push(2.0 * squares - 4.0 * linear);
            }
        }
        Ok(terms)
    }

    /// N without its `diagonal`, times `block`.
    fn apply(
        &self,
        weights: &DMatrix<f64>,
        diagonal: &[f64],
        block: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>, Error> {
        let (spread, rows) = (self.groups.spread(block), weights.nrows());
        let mut total = zeros(rows, block.ncols());
        for weights in weights.as_slice().chunks(rows) {
            let vectors = scaled_rows(spread.clone(), weights);
            let mut image = apply(self.kernel, &vectors)?;
            for (left, right) in [(self.basis, &self.correction), (&self.correction, self.basis)] {
                let inside = product(transposed(right), &vectors);
                ViewMut::from(&mut image).add_product(-1.0, left.into(), (&inside).into());
            }
            total += scaled_rows(image, weights);
        }
        Ok(self.groups.sums(total) - scaled_rows(block.clone(), diagonal))
    }

    /// S from products. Its part along the leading directions of N is exact, and only the rest is
    /// a mean over sign vectors.
    fn probed_sum(&self, weights: &DMatrix<f64>, diagonal: &[f64]) -> Result<f64, Error> {
        let apply = |block: &DMatrix<f64>| self.apply(weights, diagonal, block);
        let count = self.groups.count();
        if count <= PROBES {
            return Ok(apply(&DMatrix::identity(count, count))?.norm_squared());
        }
        let leading = Span::new(&apply(&signs(count, PROBES / 4, 1))?)?;
        let mut rest = signs(count, PROBES / 2, 2) / ((PROBES / 2) as f64).sqrt();
        leading.remove_from(rest.as_mut_slice());
        Ok(apply(&side_by_side(&[leading.basis(), &rest]))?.norm_squared())
    }
}
