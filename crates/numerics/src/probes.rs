//! A whole spectrum, estimated from products with a few random vectors.
//!
//! Plain stochastic quadrature is too rough for degrees of freedom and for tail probabilities.
//! Here the leading eigenvalues, once found, count exactly once each, and the weights of the others
//! are tilted until the known traces come out right.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::{Error, Krylov, Nodes, Ritz, Span, random_stream, require_that};

/// A leading Ritz value counts as found when its residual is under this share of it.
const FOUND: f64 = 0.01;

/// The traces of an operator H on the complement of a span, as far as they are known.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    /// The number of directions, m.
    pub directions: f64,
    /// tr H.
    pub trace: Option<f64>,
    /// tr H².
    pub trace_of_square: Option<f64>,
    /// The [relative error](crate::Operator::rounding) of the products that they are set against.
    pub rounding: f64,
}

impl Moments {
    /// Refuses a trace that is smaller than the sum of some Ritz `values`, which it cannot be.
    pub fn require_covers(&self, values: impl Iterator<Item = f64>) -> Result<(), Error> {
        let share = self.trace.map_or(1.0, |trace| trace / values.sum::<f64>());
        // A kernel in single precision, or a rounded one, may fall a little short.
        let expected = "at least 1 (is it tr K/n, where tr K is wanted?)";
        require_that(
            !(share.is_finite() && share < 0.99),
            "the given trace over the eigenvalues found",
            expected,
            share,
        )
        .map(drop)
    }
}

/// A block Lanczos run from random sign vectors.
pub struct Probes {
    /// The run, for the caller to advance.
    pub krylov: Krylov,
    width: usize,
}

impl Probes {
    /// Starts `count` probes in the complement of `span`. `scale` is as for [`Krylov::new`].
    pub fn new(span: &Span, count: usize, scale: f64, seed: u64) -> Self {
        let mut generator = random_stream(seed, 0);
        let mut signs =
            DMatrix::from_fn(
                span.rows(),
                count,
                |_, _| if generator.random() { 1.0 } else { -1.0 },
            );
        span.remove_from(signs.as_mut_slice());
        let krylov = Krylov::new(&signs, scale);
        Self { width: krylov.pending().shape().1, krylov }
    }

    /// The number of independent probes.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of block steps taken.
    pub fn steps(&self) -> usize {
        self.krylov.dimension() / self.width.max(1)
    }

    /// The eigenvalues with their multiplicities, as estimated after at most `steps` steps.
    ///
    /// # Errors
    /// [`Error::NotConverged`] if no weights match the `moments`, and those of [`Krylov::ritz`].
    pub fn spectrum(&self, moments: &Moments, steps: usize) -> Result<Nodes, Error> {
        let ritz = self
            .krylov
            .leading_ritz(self.krylov.dimension().min(steps.saturating_mul(self.width)))?;
        self.spectrum_of(&ritz, moments)
    }

    /// [`Self::spectrum`], given the run's Ritz pairs.
    pub fn spectrum_of(&self, ritz: &Ritz, moments: &Moments) -> Result<Nodes, Error> {
        let (values, width) = (&ritz.values, self.width as f64);
        moments.require_covers(values.iter().copied())?;
        if values.len() as f64 == moments.directions {
            return Ok(values.iter().map(|&value| (value, 1.0)).collect());
        }
        let weight = |k: usize| {
            moments.directions / width * ritz.vectors.view((0, k), (self.width, 1)).norm_squared()
        };
        let converged = (0..values.len())
            .take_while(|&k| ritz.residuals.column(k).norm() < FOUND * values[k])
            .count();
        // A run finds only as many copies of an eigenvalue as it has probes. A Ritz value that stands
        // for more shows it by a weight far above the χ²/width, of mean 1, that a single one has.
        // A running sum of the weights above 1.25 finds such a cluster, as does a full set of copies,
        // and the count stops before it.
        let mut excess = 0.0;
        let alarm = (0..converged).find(|&k| {
            excess = f64::max(excess + weight(k) - 1.25, 0.0);
            excess > 60.0 / width
                || values
                    .get(k + self.width - 1)
                    .is_some_and(|&last| last > (1.0 - 1e-6) * values[k])
        });
        let found =
            alarm.map_or(converged, |k| values.partition_point(|&value| value > 1.1 * values[k]));
        let targets = [Some(moments.directions), moments.trace, moments.trace_of_square];
        let with_leading = |found: usize| {
            let leading = |power: usize| {
                values[..found].iter().map(|value| value.powi(power as i32)).sum::<f64>()
            };
            let left: Vec<f64> = targets
                .iter()
                .enumerate()
                .map_while(|(power, &target)| {
                    // What is left of a trace must keep two digits after the products' rounding.
                    let left = target? - leading(power);
                    (left.abs() >= 100.0 * moments.rounding * target?).then_some(left)
                })
                .collect();
            let rest: Nodes = (found..values.len()).map(|k| (values[k], weight(k))).collect();
            let rest = if rest.largest() > 0.0 {
                tilt(&rest, &left)?
            } else {
                [(0.0, left[0])].into_iter().collect()
            };
            Some(values[..found].iter().map(|&value| (value, 1.0)).chain(rest.iter()).collect())
        };
        // Where the leading values take nearly all of a trace, what is left of it is round-off.
        [found, found / 2, 0]
            .into_iter()
            .find_map(with_leading)
            .ok_or(Error::NotConverged { method: "the estimate of the spectrum" })
    }
}

/// Multiplies the weights by exp(a + bh + ch²) so that Σ weight · hʲ = `targets[j]`.
fn tilt(nodes: &Nodes, targets: &[f64]) -> Option<Nodes> {
    const MATCHED: f64 = 1e-11;
    let (unit, count) = (nodes.largest(), targets.len());
    let targets = DVector::from_fn(count, |power, _| targets[power] / unit.powi(power as i32));
    let mut tilted = nodes.map(|value| value / unit);
    for _ in 0..100 {
        let moment = |power: usize| tilted.sum(|value| value.powi(power as i32));
        let missing = DVector::from_fn(count, |power, _| targets[power] - moment(power));
        if missing.iter().zip(&targets).all(|(missing, target)| missing.abs() <= MATCHED * target) {
            return Some(tilted.map(|value| value * unit));
        }
        // Two distinct eigenvalues leave the system singular but consistent.
        let hessian = DMatrix::from_fn(count, count, |row, column| {
            moment(row + column) * if row == column { 1.0 + 1e-12 } else { 1.0 }
        });
        let step = hessian.cholesky()?.solve(&missing);
        let exponent =
            |value: f64| step.iter().rev().fold(0.0, |sum, coefficient| sum * value + coefficient);
        let damping = tilted.iter().map(|(value, _)| exponent(value).abs()).fold(1.0, f64::max);
        tilted = tilted
            .iter()
            .map(|(value, weight)| (value, weight * (exponent(value) / damping).exp()))
            .collect();
    }
    None
}
