//! Small groups: one linear system of the group's size at each penalty.

use eigenflow_numerics::Span;
use eigenflow_numerics::dense::{View, blocks, gram, product, side_by_side, transposed};
use eigenflow_numerics::factor::{Eigen, symmetric_eigen};
use nalgebra::DMatrix;
use num_complex::Complex64;

use super::mixture::{Mixture, Shares};
use super::{FULL_LEVERAGE, ROWS, Summary};
use crate::Error;

/// Rows that are held out, and what the other rows determine of their unpenalized part.
pub struct Held<'a> {
    pub rows: &'a [usize],
    /// Their rows of the basis U of the unpenalized columns.
    pub inside: DMatrix<f64>,
    /// Orthonormal vectors on these rows that the other rows cannot tell from the unpenalized columns.
    undetermined: DMatrix<f64>,
    /// Y in (I − U_G U_Gᵀ)⁺ = I + Y Yᵀ, on the directions that are determined.
    pub amplified: DMatrix<f64>,
}

impl<'a> Held<'a> {
    pub fn new(span: &Span, rows: &'a [usize]) -> Result<Self, Error> {
        let inside = span.basis().select_rows(rows);
        // The eigenvectors of U_G U_Gᵀ, each times the root of its eigenvalue, from the smaller side.
        let (leverages, mut directions) = if rows.len() < span.rank() {
            let eigen = symmetric_eigen(gram(&inside))?;
            let root = |k: usize| eigen.values[k].max(0.0).sqrt();
            let directions = eigen.vectors.map_with_location(|_, k, entry| entry * root(k));
            (eigen.values, directions)
        } else {
            let eigen = symmetric_eigen(gram(transposed(&inside)))?;
            (eigen.values, product(&inside, &eigen.vectors))
        };
        let lost = leverages.partition_point(|leverage| 1.0 - leverage <= FULL_LEVERAGE);
        let undetermined = directions.columns(0, lost).into_owned();
        for (mut column, leverage) in directions.column_iter_mut().zip(leverages).skip(lost) {
            column /= (1.0 - leverage).sqrt();
        }
        Ok(Self { rows, inside, undetermined, amplified: directions.remove_columns(0, lost) })
    }

    /// The positions among these rows of those that can be predicted.
    fn scored(&self) -> Vec<usize> {
        let is_determined = |&at: &usize| self.undetermined.row(at).norm_squared() <= FULL_LEVERAGE;
        (0..self.rows.len()).filter(is_determined).collect()
    }

    pub fn scored_rows(&self) -> Vec<usize> {
        self.scored().into_iter().map(|at| self.rows[at]).collect()
    }

    /// These rows' `values` of some columns that are orthogonal to U, less the fit of U to the
    /// other rows' values.
    pub fn unexplained(&self, values: DMatrix<f64>) -> DMatrix<f64> {
        product(&self.amplified, &product(transposed(&self.amplified), &values)) + values
    }

    pub fn summarize<T>(&self, residuals: &DMatrix<f64>, summary: Summary<'_, T>) -> T {
        summary(&self.scored_rows(), &residuals.select_rows(&self.scored()))
    }
}

/// A group in the basis that makes its part of the null space of H diagonal. Round-off there can
/// then be told from leverage direction by direction, as for single rows.
struct Rotated<'a> {
    held: Held<'a>,
    null: Eigen,
    /// The group's rows of the eigenvectors in that basis, as columns.
    vectors: DMatrix<f64>,
}

impl<'a> Rotated<'a> {
    fn new(shares: &Shares<'_>, rows: &'a [usize]) -> Result<Self, Error> {
        let held = Held::new(shares.basis.span(), rows)?;
        let vectors = shares.basis.vectors().select_rows(rows);
        // R_GG is singular along the undetermined directions, and any weight there will do.
        let null = DMatrix::identity(rows.len(), rows.len()) - gram(&held.inside) - gram(&vectors)
            + gram(&held.undetermined);
        let null = symmetric_eigen(null)?;
        Ok(Self { vectors: product(transposed(&vectors), &null.vectors), held, null })
    }
}

/// For each group of a `batch` and each response, the `summary` of the left-out residuals.
pub fn left_out<T>(
    shares: &Shares<'_>,
    batch: &[&Vec<usize>],
    summary: Summary<'_, T>,
) -> Result<Vec<Vec<T>>, Error> {
    let groups = batch.iter().map(|rows| Rotated::new(shares, rows));
    let groups = groups.collect::<Result<Vec<_>, _>>()?;
    let vectors = side_by_side(&groups.iter().map(|group| &group.vectors).collect::<Vec<_>>());
    let mixture = shares.mixture;
    let entries = lower_triangles(shares, batch, &vectors);
    let sides: Vec<Vec<Complex64>> = shares
        .responses
        .iter()
        .map(|response| complex(mixture, &product(transposed(&response.shares), &vectors)))
        .collect();

    let points = mixture.penalties.len();
    let (mut entry, mut side, mut summaries) = (0, 0, Vec::new());
    for Rotated { held, null, .. } in &groups {
        let size = held.rows.len();
        let matrix = &entries[entry..][..triangle(size) * points];
        // Responses differ in the matrix only where round-off has swallowed a leverage.
        let mut factored: Option<(Vec<f64>, Factors)> = None;
        let mut each = Vec::new();
        for (response, sides) in shares.responses.iter().zip(&sides) {
            let parts = null.vectors.tr_mul(&response.problem.null_part().select_rows(held.rows));
            let terms = parts.iter().zip(&null.values);
            let (parts, leverages): (Vec<f64>, Vec<f64>) =
                terms.map(|(&part, &leverage)| response.null_terms(part, leverage)).unzip();
            factored.take_if(|(known, _)| *known != leverages);
            let (_, factors) = factored.get_or_insert_with(|| {
                (leverages.clone(), Factors::new(matrix, &leverages, points))
            });
            let solved = factors.solve(&sides[side..][..size * points], &parts);
            each.push(held.summarize(&product(&null.vectors, &mixed(mixture, &solved)), summary));
        }
        summaries.push(each);
        (entry, side) = (entry + matrix.len(), side + size * points);
    }
    Ok(summaries)
}

fn triangle(size: usize) -> usize {
    size * (size + 1) / 2
}

/// Σ v_i v_j · share at every penalty, for each group's lower triangle row by row.
fn lower_triangles(
    shares: &Shares<'_>,
    batch: &[&Vec<usize>],
    vectors: &DMatrix<f64>,
) -> Vec<Complex64> {
    let (mut pairs, mut first) = (Vec::new(), 0);
    for rows in batch {
        let end = first + rows.len();
        pairs.extend((first..end).flat_map(|i| (first..=i).map(move |j| (i, j))));
        first = end;
    }
    let rank = vectors.nrows();
    let column = |at: usize| &vectors.as_slice()[at * rank..][..rank];
    let (mut entries, mut products) = (Vec::new(), Vec::new());
    for range in blocks(pairs.len(), ROWS) {
        products.clear();
        for &(i, j) in &pairs[range.clone()] {
            products.extend(column(i).iter().zip(column(j)).map(|(a, b)| a * b));
        }
        let sums = product(transposed(&shares.plain), View::new(&products, rank, range.len()));
        entries.extend(complex(shares.mixture, &sums));
    }
    entries
}

/// Columns of real parts above imaginary ones, as complex numbers.
fn complex(mixture: &Mixture, columns: &DMatrix<f64>) -> Vec<Complex64> {
    let points = mixture.penalties.len();
    let mut values = Vec::with_capacity(points * columns.ncols());
    for column in columns.as_slice().chunks(columns.nrows()) {
        let imaginary = |at: usize| column.get(points + at).copied().unwrap_or(0.0);
        values.extend((0..points).map(|at| Complex64::new(column[at], imaginary(at))));
    }
    values
}

/// From each row's residuals at the penalties to those at the mixture's times.
fn mixed(mixture: &Mixture, solved: &[Complex64]) -> DMatrix<f64> {
    let points = mixture.penalties.len();
    let part = |of: fn(&Complex64) -> f64| {
        DMatrix::from_row_iterator(solved.len() / points, points, solved.iter().map(of))
    };
    match &mixture.weights {
        Some(weights) => product(&side_by_side(&[&part(|z| z.re), &part(|z| z.im)]), weights),
        None => part(|z| z.re),
    }
}

/// L D Lᵀ of a complex symmetric matrix at every penalty at once, with 1/D on the diagonal.
///
/// The shares at one penalty lie in a half-plane, so no pivot vanishes and none need be chosen.
struct Factors {
    entries: Vec<Complex64>,
    points: usize,
}

impl Factors {
    fn new(lower: &[Complex64], diagonal: &[f64], points: usize) -> Self {
        let mut entries = lower.to_vec();
        for (i, added) in diagonal.iter().enumerate() {
            let (above, rest) = entries.split_at_mut(triangle(i) * points);
            let (row, pivot) = rest[..(i + 1) * points].split_at_mut(i * points);
            forward(above, row, points);
            pivot.iter_mut().for_each(|pivot| *pivot += added);
            for (j, entry) in row.chunks_mut(points).enumerate() {
                let inverse = &above[(triangle(j) + j) * points..][..points];
                for ((entry, inverse), pivot) in entry.iter_mut().zip(inverse).zip(&mut *pivot) {
                    *pivot -= *entry * *entry * inverse;
                    *entry *= inverse;
                }
            }
            pivot.iter_mut().for_each(|pivot| *pivot = pivot.inv());
        }
        Self { entries, points }
    }

    /// The solution for the right-hand `sides`, each row of which has its own constant `added`.
    fn solve(&self, sides: &[Complex64], added: &[f64]) -> Vec<Complex64> {
        let (points, mut values) = (self.points, sides.to_vec());
        let entry = |i: usize, j: usize| &self.entries[(triangle(i) + j) * points..][..points];
        for (row, added) in values.chunks_mut(points).zip(added) {
            row.iter_mut().for_each(|value| *value += added);
        }
        forward(&self.entries, &mut values, points);
        for (i, row) in values.chunks_mut(points).enumerate() {
            row.iter_mut().zip(entry(i, i)).for_each(|(value, inverse)| *value *= inverse);
        }
        for i in (0..added.len()).rev() {
            let (before, known) = values.split_at_mut(i * points);
            for (j, row) in before.chunks_mut(points).enumerate() {
                subtract_products(row, entry(i, j), known);
            }
        }
        values
    }
}

/// Overwrites `values` with L⁻¹ times them, for the unit triangle L in `lower`.
fn forward(lower: &[Complex64], values: &mut [Complex64], points: usize) {
    for i in 0..values.len() / points {
        let (known, rest) = values.split_at_mut(i * points);
        for (factors, known) in
            lower[triangle(i) * points..].chunks(points).zip(known.chunks(points))
        {
            subtract_products(&mut rest[..points], factors, known);
        }
    }
}

fn subtract_products(from: &mut [Complex64], left: &[Complex64], right: &[Complex64]) {
    for ((value, left), right) in from.iter_mut().zip(left).zip(right) {
        *value -= left * right;
    }
}
