use std::f64::consts::{PI, TAU};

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
    let mut poles: Vec<(Complex64, f64)> = tilted
        .chain([(-saddle.recip(), 2.0)])
        .map(|(pole, weight)| (pole.into(), weight))
        .collect();
    let curvature: f64 = poles.iter().map(|(pole, weight)| 0.5 * weight * pole.norm_sqr()).sum();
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
    poles: &mut [(Complex64, f64)],
    threshold: f64,
    mut shift: Complex64,
    fall: f64,
) -> Option<Complex64> {
    for _ in 0..50 {
        let (mut product, mut excess, mut slope) =
            (Complex64::ONE, threshold * shift - fall, Complex64::from(threshold));
        for &(pole, weight) in &*poles {
            let factor = 1.0 - pole * shift;
            slope -= weight * pole / factor;
            // One logarithm serves all the simple eigenvalues.
            if weight == 1.0 { product *= factor } else { excess += weight * factor.ln() }
        }
        excess += product.ln();
        // The product forgets whole turns, and on the path there are none.
        excess.im -= TAU * (excess.im / TAU).round();
        let change = excess / slope;
        shift -= change;
        if change.norm() <= 1e-6 * shift.norm() {
            poles.iter_mut().for_each(|(pole, _)| *pole /= 1.0 - *pole * shift);
            return Some(
                threshold - poles.iter().map(|(pole, weight)| weight * pole).sum::<Complex64>(),
            );
        }
    }
    None
}
