//! Points of a path as combinations of ridge at real or complex penalties.

use eigenflow_filters::{Decomposition, Eigenbasis, Family};
use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::dense::{scaled_rows, side_by_side};
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;

use super::FULL_LEVERAGE;

/// Linear combinations of ridge's left-out residuals, one for each of some times.
pub struct Mixture {
    pub family: Family,
    pub times: Vec<f64>,
    pub penalties: Vec<Complex64>,
    /// A column for each time, and a row for the real part at each penalty, then for each imaginary
    /// part. `None` takes real penalties as they are.
    pub weights: Option<DMatrix<f64>>,
}

impl Mixture {
    pub fn ridge(times: Vec<f64>) -> Self {
        let penalties = times.iter().map(|time| time.recip().into()).collect();
        Self { family: Family::Ridge, times, penalties, weights: None }
    }

    pub fn flow(contour: &Contour, times: Vec<f64>) -> Self {
        let column = |&time: &f64| {
            let weights = contour.weights(time);
            DVector::from_iterator(
                2 * weights.len(),
                weights.iter().map(|w| w.re).chain(weights.iter().map(|w| -w.im)),
            )
        };
        let weights = DMatrix::from_columns(&times.iter().map(column).collect::<Vec<_>>());
        Self {
            family: Family::Flow,
            times,
            penalties: contour.points().to_vec(),
            weights: Some(weights),
        }
    }

    /// The penalties, and their weights, whose residuals add up to those of a `family` at one `time`.
    pub fn terms(family: Family, time: f64) -> (Vec<Complex64>, Vec<Complex64>) {
        match family {
            Family::Ridge => (vec![time.recip().into()], vec![Complex64::ONE]),
            Family::Flow | Family::Descent { .. } => {
                let contour = Contour::talbot(time);
                (contour.points().to_vec(), contour.weights(time))
            }
        }
    }

    /// The real and the imaginary parts of the share z/(h + z), with a row for each of the
    /// `eigenvalues` and a column for each of the `penalties`.
    pub fn complex_shares(penalties: &[Complex64], eigenvalues: &[f64]) -> [DMatrix<f64>; 2] {
        let inverses: Vec<Complex64> = penalties.iter().map(|penalty| penalty.finv()).collect();
        let shares = DMatrix::from_fn(eigenvalues.len(), penalties.len(), |row, column| {
            (1.0 + eigenvalues[row] * inverses[column]).inv()
        });
        [shares.map(|share| share.re), shares.map(|share| share.im)]
    }

    /// Those shares, with columns as `weights` has rows.
    fn shares(&self, eigenvalues: &[f64]) -> DMatrix<f64> {
        let [real, imaginary] = Self::complex_shares(&self.penalties, eigenvalues);
        if self.weights.is_some() { side_by_side(&[&real, &imaginary]) } else { real }
    }
}

/// What all rows need. Multiplied through by z, both R_GG and R r are in terms of the shares.
pub struct Shares<'a> {
    pub basis: &'a Eigenbasis,
    pub mixture: &'a Mixture,
    /// The share of each eigenvalue at each penalty.
    pub plain: DMatrix<f64>,
    pub responses: Vec<Weighted<'a>>,
}

/// One response's part of [`Shares`].
pub struct Weighted<'a> {
    pub problem: &'a Decomposition,
    /// The shares, times the response's coordinates.
    pub shares: DMatrix<f64>,
    null_size: f64,
    size: f64,
}

impl<'a> Shares<'a> {
    pub fn new(problems: &'a [Decomposition], mixture: &'a Mixture) -> Self {
        let basis = problems[0].basis();
        let plain = mixture.shares(basis.values());
        let weighted = |problem: &'a Decomposition| Weighted {
            problem,
            shares: scaled_rows(plain.clone(), problem.coordinates().as_slice()),
            null_size: problem.null_part().norm(),
            size: problem.losses().total().sqrt(),
        };
        let responses = problems.iter().map(weighted).collect();
        Self { basis, mixture, plain, responses }
    }
}

impl Weighted<'_> {
    /// What the null space of H, whose share is 1 at every penalty, adds to R r and to R_GG along a
    /// direction that has this `part` of the response and this `leverage` there.
    #[inline]
    pub fn null_terms(&self, part: f64, leverage: f64) -> (f64, f64) {
        if leverage > FULL_LEVERAGE {
            (part, leverage)
        } else if part.abs() > FULL_LEVERAGE * self.size {
            // Round-off has swallowed the leverage. The part bounds it from below.
            (part, leverage.max((part / self.null_size).powi(2)))
        } else {
            (0.0, 0.0)
        }
    }
}
