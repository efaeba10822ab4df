use std::f64::consts::PI;

use eigenflow_numerics::search::increasing_root;
use eigenflow_numerics::{Nodes, require_finite};
use num_complex::Complex64;

use crate::Error;

/// ln P(T ≥ `statistic`), for T = zᵀHz/zᵀz with z standard normal and H of this `spectrum`.
///
/// That is P(Σ (h − T) z² > 0). Its moment generating function M(s)/s is integrated along the
/// vertical line through its saddle point, where nothing cancels, so p keeps ten digits however
/// small it is. A statistic at the largest eigenvalue is moved below it by round-off, which keeps
/// the logarithm finite.
///
/// # Errors
/// A value that is not finite.
pub fn log_tail(spectrum: &Nodes, statistic: f64) -> Result<f64, Error> {
    // The integrand is analytic within π/4 of the line, so the trapezoid rule errs by e^(−35).
    const STEP: f64 = 0.125;
    require_finite("the statistic or the spectrum", &[statistic, spectrum.sum(|h| h)])?;
    let (smallest, largest) = (spectrum.smallest(), spectrum.largest());
    let blur = 4.0 * f64::EPSILON * largest.abs();
    if statistic <= smallest + blur || largest <= smallest {
        return Ok(0.0);
    }
    let room = (largest - statistic).max(blur);
    // In these units M(s) = Π (1 − a s)^(−½), with its first singularity at s = 1.
    let terms = spectrum.map(|h| 1.0 - (largest - h) / room);
    let position = |logit: f64| (1.0 + (-logit).exp()).recip();
    let slope = |s: f64| 0.5 * terms.sum(|a| a / (1.0 - a * s)) - s.recip();
    let saddle = position(increasing_root(&|logit| slope(position(logit)), 0.0)?);

    let tilted = terms.map(|a| a / (1.0 - a * saddle));
    let width = (0.5 * tilted.sum(|a| a * a) + saddle.powi(-2)).sqrt().recip();
    // With y = width · sinh u, the slow decay of a short spectrum becomes exponential.
    let mut integral = 0.0;
    for index in 0.. {
        let u = STEP * (f64::from(index) + 0.5);
        let y = width * u.sinh();
        let exponent = Complex64::new(
            -0.25 * tilted.sum(|a| (a * y).powi(2).ln_1p()),
            0.5 * tilted.sum(|a| (a * y).atan()),
        );
        let term = exponent.exp() / Complex64::new(saddle, y) * (STEP * width * u.cosh());
        integral += term.re;
        if term.norm() <= 1e-15 * integral.abs() || !term.is_finite() {
            break;
        }
    }
    let log_tail = (integral / PI).ln() - 0.5 * terms.sum(|a| (-a * saddle).ln_1p());
    if log_tail.is_nan() {
        return Err(
            eigenflow_numerics::Error::NotConverged { method: "the tail probability" }.into()
        );
    }
    Ok(log_tail.min(0.0))
}
