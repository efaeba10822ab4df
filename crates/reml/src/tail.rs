use std::f64::consts::{PI, TAU};

use eigenflow_numerics::dense::vectorized;
use eigenflow_numerics::search::increasing_root;
use eigenflow_numerics::{Nodes, require_finite};
use num_complex::Complex64;

use crate::Error;

/// The trapezoid rule's step along the path. Other saddle points limit its accuracy, to e^(−24) at worst.
const STEP: f64 = 0.15;

/// ln P(T ≥ `statistic`), for T = zᵀHz/zᵀz with z standard normal and H of this `spectrum`.
///
/// That is P(Σ (h − T) z² > 0), the integral of M(s)/(2πi s) for the moment generating function M.
/// The contour is the path of steepest descent from the saddle point, on which M(s)/s is its value
/// there times e^(−v²/2). Nothing oscillates or cancels, so p keeps ten digits however small it is.
/// A statistic at the largest eigenvalue is moved below it by round-off, which keeps the logarithm
/// finite.
///
/// # Errors
/// A value that is not finite.
pub fn log_tail(spectrum: &Nodes, statistic: f64) -> Result<f64, Error> {
    require_finite("the statistic or the spectrum", &[statistic, spectrum.mean()])?;
    let (smallest, largest) = (spectrum.smallest(), spectrum.largest());
    let blur = 4.0 * f64::EPSILON * largest.max(-smallest);
    if statistic <= smallest + blur || largest <= smallest {
        return Ok(0.0);
    }
    let room = (largest - statistic).max(blur);
    log_exceeds(&spectrum.map(|h| 1.0 - (largest - h) / room), 0.0)
}

/// ln P(Σ w z² > `threshold`), for `weights` w of both signs, by the integral of [`log_tail`].
///
/// # Errors
/// A value that is not finite.
pub fn log_tail_of_sum(weights: &Nodes, threshold: f64) -> Result<f64, Error> {
    let unit = weights.largest();
    require_finite("the threshold or the weights", &[threshold / unit, weights.mean()])?;
    log_exceeds(&weights.map(|weight| weight / unit), threshold / unit)
}

/// ln P(Σ a z² > `threshold`), for `terms` a of which the largest is 1.
fn log_exceeds(terms: &Nodes, threshold: f64) -> Result<f64, Error> {
    // The integrand is e^(−s · threshold/2) Π (1 − a s)^(−½)/s, with a singularity at s = 1.
    let position = |logit: f64| (1.0 + (-logit).exp()).recip();
    let slope = |s: f64| 0.5 * (terms.sum(|a| a / (1.0 - a * s)) - threshold) - s.recip();
    let saddle = position(increasing_root(&|logit| slope(position(logit)), 0.0)?);

    // Near any point of the path, the product and 1/s are a multiple of Π (1 − pole · Δs)^(−weight/2).
    let tilted = terms.iter().map(|(a, weight)| (a / (1.0 - a * saddle), weight));
    let poles: Vec<(f64, f64)> = tilted.chain([(-saddle.recip(), 2.0)]).collect();
    let curvature: f64 = poles.iter().map(|(pole, weight)| 0.5 * weight * pole * pole).sum();
    let mut poles = Poles::new(&poles);
    let mut velocity = Complex64::new(0.0, curvature.sqrt().recip());
    let (mut integral, mut term, mut v) = (0.5 * velocity.im, f64::INFINITY, 0.0);
    while term > 1e-14 * integral {
        let slope = descend(&mut poles, threshold, velocity * STEP, STEP * (2.0 * v + STEP))
            .ok_or(eigenflow_numerics::Error::NotConverged { method: "the tail probability" })?;
        v += STEP;
        velocity = 2.0 * v / slope;
        let height = (-0.5 * v * v).exp();
        integral += height * velocity.im;
        term = height * velocity.norm();
    }
    let at_saddle =
        -0.5 * (terms.sum(|a| (-a * saddle).ln_1p()) + threshold * saddle) - saddle.ln();
    Ok((at_saddle + (STEP * integral / PI).ln()).min(0.0))
}

/// Moves along the path until `threshold` · Δs + Σ weight · ln(1 − pole · Δs) is `fall`, by Newton's
/// method from `shift`. Returns that sum's slope at the new point, and centres the `poles` there.
fn descend(
    poles: &mut Poles,
    threshold: f64,
    mut shift: Complex64,
    fall: f64,
) -> Option<Complex64> {
    for _ in 0..50 {
        let (logarithm, slope) = poles.at(shift);
        let mut excess = threshold * shift - fall + logarithm;
        // The logarithm forgets whole turns, and on the path there are none.
        excess.im -= TAU * (excess.im / TAU).round();
        let change = excess / (threshold + slope);
        shift -= change;
        if change.norm() <= 1e-6 * shift.norm() {
            return Some(threshold + poles.centre_at(shift));
        }
    }
    None
}

/// Simple poles are worked on this many at a time. The compiler leaves a shorter loop unvectorized.
const LANES: usize = 32;

/// The poles of Σ weight · ln(1 − pole · Δs).
struct Poles {
    /// The real and the imaginary parts of those of weight 1, filled up with zeros.
    simple: Vec<[[f64; LANES]; 2]>,
    others: Vec<(Complex64, f64)>,
}

impl Poles {
    fn new(poles: &[(f64, f64)]) -> Self {
        let (simple, others): (Vec<_>, Vec<_>) =
            poles.iter().partition(|&&(_, weight)| weight == 1.0);
        let lanes = |part: &[(f64, f64)]| {
            [std::array::from_fn(|at| part.get(at).map_or(0.0, |&(pole, _)| pole)), [0.0; LANES]]
        };
        Self {
            simple: simple.chunks(LANES).map(lanes).collect(),
            others: others.into_iter().map(|(pole, weight)| (pole.into(), weight)).collect(),
        }
    }

    /// The sum at Δs = `shift`, up to whole turns, and its slope.
    fn at(&self, shift: Complex64) -> (Complex64, Complex64) {
        let (mut products, mut slopes) = ([[1.0; LANES], [0.0; LANES]], [[0.0; LANES]; 2]);
        vectorized(
            #[inline(always)]
            || {
                for poles in &self.simple {
                    for lane in 0..LANES {
                        let pole = get(poles, lane);
                        let factor = 1.0 - pole * shift;
                        let (product, slope) = (get(&products, lane), get(&slopes, lane));
                        set(&mut products, lane, product * factor);
                        set(&mut slopes, lane, slope - quotient(pole, factor));
                    }
                }
            },
        );
        // One logarithm serves all the simple poles.
        let mut sum = (0..LANES).map(|lane| get(&products, lane)).product::<Complex64>().ln();
        let mut slope = total(&slopes);
        for &(pole, weight) in &self.others {
            let factor = 1.0 - pole * shift;
            sum += weight * factor.ln();
            slope -= weight * pole / factor;
        }
        (sum, slope)
    }

    /// Moves Δs = 0 to `shift`, and returns the sum's slope there.
    fn centre_at(&mut self, shift: Complex64) -> Complex64 {
        let mut sums = [[0.0; LANES]; 2];
        vectorized(
            #[inline(always)]
            || {
                for poles in &mut self.simple {
                    for lane in 0..LANES {
                        let (pole, sum) = (get(poles, lane), get(&sums, lane));
                        let moved = quotient(pole, 1.0 - pole * shift);
                        set(poles, lane, moved);
                        set(&mut sums, lane, sum + moved);
                    }
                }
            },
        );
        let mut sum = total(&sums);
        for (pole, weight) in &mut self.others {
            *pole /= 1.0 - *pole * shift;
            sum += *weight * *pole;
        }
        -sum
    }
}

#[inline(always)]
fn get(lanes: &[[f64; LANES]; 2], lane: usize) -> Complex64 {
    Complex64::new(lanes[0][lane], lanes[1][lane])
}

#[inline(always)]
fn set(lanes: &mut [[f64; LANES]; 2], lane: usize, value: Complex64) {
    (lanes[0][lane], lanes[1][lane]) = (value.re, value.im);
}

fn total(lanes: &[[f64; LANES]; 2]) -> Complex64 {
    (0..LANES).map(|lane| get(lanes, lane)).sum()
}

/// A complex division that takes one real one.
#[inline(always)]
pub(crate) fn quotient(top: Complex64, bottom: Complex64) -> Complex64 {
    top * bottom.conj() * bottom.norm_sqr().recip()
}
