//! Sums over k = 1, 2, … of smooth functions of k^(−α), as a few hundred weighted terms.
//!
//! The first terms are kept as they are. Beyond them the sum is an integral in ln k, with
//! Euler–Maclaurin corrections in central differences at its ends. Where the eigenvalues have
//! fallen far below every scale of interest, two nodes with the right moments stand for all the
//! rest, so that α = 1.02 costs no more than α = 2.

use std::num::NonZero;
use std::sync::LazyLock;

use gauss_quad::GaussLegendre;

use crate::search::grid;
use crate::{Error, Quadrature, require_that};

/// Keeps the square of every eigenvalue in use inside the range of `f64`.
const LARGEST_ALPHA: f64 = 10.0;
const LARGEST_ALPHA_PRIME: f64 = 100.0;
const MOST_MODES: f64 = 1e12;

/// Functions of h/scale are expanded to first order below this, which errs by its square.
const FAR_TAIL: f64 = 1e-8;

/// The width of a Gauss panel in ln h. Ridge has its poles π away and flow is bounded within π/2,
/// so twelve points reach 1e-13.
const PANEL: f64 = 2.0;

/// Σ_{k>K} f(k) − ∫_{K+½} f is δf/24 − 17δ³f/5760 + 367δ⁵f/967680 − 27859δ⁷f/464486400 at K + ½.
/// These are the weights that this gives to f(K + j) − f(K + 1 − j), for j = 1…4.
const END_CORRECTION: [f64; 4] = {
    let [a, b, c, d] = [1.0 / 24.0, -17.0 / 5760.0, 367.0 / 967_680.0, -27_859.0 / 464_486_400.0];
    [a - 3.0 * b + 10.0 * c - 35.0 * d, b - 5.0 * c + 21.0 * d, c - 7.0 * d, d]
};

static GAUSS: LazyLock<GaussLegendre> =
    LazyLock::new(|| GaussLegendre::new(const { NonZero::new(12).unwrap() }));

/// The terms (k, weight) that turn the integral from `last` + ½ into the sum over k > `last`.
fn end_correction(last: f64) -> impl Iterator<Item = (f64, f64)> {
    (1..).zip(END_CORRECTION).flat_map(move |(j, weight)| {
        [(last + f64::from(j), weight), (last + 1.0 - f64::from(j), -weight)]
    })
}

/// How many terms to add one by one before k^(−`exponent`) is smooth enough to integrate.
fn head_length(exponent: f64) -> f64 {
    (24.0 * exponent.max(2.0)).ceil()
}

/// Σ_{k > `last`} k^(−`exponent`).
fn zeta_tail(exponent: f64, last: f64) -> f64 {
    let head = head_length(exponent).max(last);
    let terms =
        (last as u64 + 1..=head as u64).map(|k| (k as f64, 1.0)).chain(end_correction(head));
    (head + 0.5).powf(1.0 - exponent) / (exponent - 1.0)
        + terms.map(|(k, weight)| weight * k.powf(-exponent)).sum::<f64>()
}

/// Eigenvalues k^(−α), and a target with power k^(−α′)/ζ(α′) in mode k.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PowerLaw {
    alpha: f64,
    alpha_prime: f64,
    modes: f64,
    zeta: f64,
}

impl PowerLaw {
    /// The law over infinitely many modes.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless 1 < α ≤ 10 and 1 < α′ ≤ 100.
    pub fn new(alpha: f64, alpha_prime: f64) -> Result<Self, Error> {
        require_that(
            alpha > 1.0 && alpha <= LARGEST_ALPHA,
            "alpha",
            "above 1 and at most 10",
            alpha,
        )?;
        require_that(
            alpha_prime > 1.0 && alpha_prime <= LARGEST_ALPHA_PRIME,
            "alpha-prime",
            "above 1 and at most 100",
            alpha_prime,
        )?;
        Ok(Self { alpha, alpha_prime, modes: f64::INFINITY, zeta: zeta_tail(alpha_prime, 0.0) })
    }

    /// The same sequences, cut off after `modes` terms and not renormalized.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] unless `modes` is from 1 to 10¹².
    pub fn truncated(self, modes: usize) -> Result<Self, Error> {
        let modes = modes as f64;
        require_that(
            (1.0..=MOST_MODES).contains(&modes),
            "the number of modes",
            "from 1 to 1e12",
            modes,
        )?;
        Ok(Self { modes: modes.min(self.modes), ..self })
    }

    /// The exponent α of the eigenvalues.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The exponent α′ of the target's power.
    pub fn alpha_prime(&self) -> f64 {
        self.alpha_prime
    }

    /// The number of modes, which may be infinite.
    pub fn modes(&self) -> f64 {
        self.modes
    }

    /// The eigenvalue and the target's power in mode `k`.
    pub fn mode(&self, k: f64) -> (f64, f64) {
        (k.powf(-self.alpha), k.powf(-self.alpha_prime) / self.zeta)
    }

    /// The sum of the eigenvalues outside the `k` leading modes.
    pub fn trace_beyond(&self, k: f64) -> f64 {
        self.sum_beyond(self.alpha, k)
    }

    pub(crate) fn power_beyond(&self, k: f64) -> f64 {
        self.sum_beyond(self.alpha_prime, k) / self.zeta
    }

    fn sum_beyond(&self, exponent: f64, k: f64) -> f64 {
        let cut = if self.modes.is_finite() { zeta_tail(exponent, self.modes) } else { 0.0 };
        zeta_tail(exponent, k.min(self.modes)) - cut
    }

    pub(crate) fn quadrature(&self, scale: f64) -> Quadrature {
        let mut rule = Quadrature::default();
        let mut add = |(k, weight): (f64, f64)| {
            let (eigenvalue, power) = self.mode(k);
            rule.push(eigenvalue, weight, weight * power);
        };
        let head = head_length(self.alpha);
        if self.modes <= head {
            (1..=self.modes as u32).for_each(|k| add((k.into(), 1.0)));
            return rule;
        }
        (1..=head as u32).map(|k| (k.into(), 1.0)).chain(end_correction(head)).for_each(&mut add);
        let start = (head + 0.5).ln();
        let end = if self.modes.is_finite() {
            end_correction(self.modes).for_each(|(k, weight)| add((k, -weight)));
            (self.modes + 0.5).ln()
        } else {
            start.max(-(FAR_TAIL * scale).ln() / self.alpha)
        };
        for panel in grid(start, end, PANEL / self.alpha).windows(2) {
            let half = 0.5 * (panel[1] - panel[0]);
            for (position, weight) in GAUSS.iter() {
                let k = (panel[0] + (1.0 + position) * half).exp();
                add((k, weight * half * k));
            }
        }
        if self.modes.is_infinite() {
            // One node matches Σh and Σh² over the far tail, and one Σc² and Σc²h.
            let (k, a, b) = (end.exp(), self.alpha - 1.0, self.alpha_prime - 1.0);
            let (eigenvalue, power) = self.mode(k);
            rule.push(eigenvalue * a / (a + self.alpha), k * (a + self.alpha) / (a * a), 0.0);
            rule.push(eigenvalue * b / (b + self.alpha), 0.0, k * power / b);
        }
        rule
    }
}
