//! Roots, minima and interpolation of functions of one variable.

use crate::Error;

/// Bisection alone would cross the whole range of `f64` in fewer steps.
const MOST_STEPS: usize = 2200;

/// The root of an increasing `function`, to round-off, searched outwards from `start` in steps that
/// double from 1. Pass the logarithm of a scale, and no bracket is ever fixed.
///
/// # Errors
/// [`Error::NotConverged`] if the function gives NaN or never changes sign.
pub fn increasing_root(function: &dyn Fn(f64) -> f64, start: f64) -> Result<f64, Error> {
    let (mut near, mut at_near) = (start, function(start));
    let mut step = -at_near.signum();
    while step.abs() < MOST_STEPS as f64 {
        let (far, at_far) = (near + step, function(near + step));
        if at_far * step >= 0.0 {
            return bracketed_root(function, (near, at_near), (far, at_far));
        }
        (near, at_near, step) = (far, at_far, 2.0 * step);
    }
    Err(Error::NotConverged { method: "the search for a root" })
}

/// The root of `function` between two points (x, f(x)) of opposite sign, to round-off.
///
/// Chandrupatla's method: inverse quadratic interpolation where that is monotone, else bisection.
///
/// # Errors
/// [`Error::NotConverged`] if the function gives NaN.
pub fn bracketed_root(
    function: &dyn Fn(f64) -> f64,
    first: (f64, f64),
    second: (f64, f64),
) -> Result<f64, Error> {
    let ((mut a, mut fa), (mut b, mut fb)) = (first, second);
    let mut share = 0.5;
    for _ in 0..MOST_STEPS {
        let (best, at_best) = if fa.abs() < fb.abs() { (a, fa) } else { (b, fb) };
        let least_share = 2.0 * f64::EPSILON * best.abs().max(1.0) / (b - a).abs();
        if at_best == 0.0 || least_share >= 0.5 {
            return Ok(best);
        }
        let x = a + f64::clamp(share, least_share, 1.0 - least_share) * (b - a);
        let fx = function(x);
        if fx.is_nan() {
            break;
        }
        let (c, fc) = if (fx > 0.0) == (fa > 0.0) {
            (a, fa)
        } else {
            (std::mem::replace(&mut b, a), std::mem::replace(&mut fb, fa))
        };
        (a, fa) = (x, fx);
        let (xi, phi) = ((a - b) / (c - b), (fa - fb) / (fc - fb));
        share = if phi * phi < xi && (1.0 - phi).powi(2) < 1.0 - xi {
            fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
        } else {
            0.5
        };
    }
    Err(Error::NotConverged { method: "the search for a root" })
}

/// Evenly spaced points from `low` to `high`, both included, at most `spacing` apart.
pub fn grid(low: f64, high: f64, spacing: f64) -> Vec<f64> {
    let steps = ((high - low) / spacing).ceil().max(1.0);
    (0..=steps as usize).map(|step| low + (high - low) * step as f64 / steps).collect()
}

/// The position of the smallest value; the first, among equals.
pub fn lowest(values: &[f64]) -> usize {
    (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}

/// A minimum is flat, so locating it to this width gives its value to about 1e-12.
const MINIMUM_WIDTH: f64 = 1e-6;

/// The lowest point (x, f(x)) of `function` over an increasing `grid`, refined between the grid's
/// points by golden sections with parabolic steps.
///
/// # Errors
/// Those of `function`.
pub fn minimum<E>(function: &dyn Fn(f64) -> Result<f64, E>, grid: &[f64]) -> Result<(f64, f64), E> {
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let values = grid.iter().map(|&x| function(x)).collect::<Result<Vec<_>, E>>()?;
    let middle = lowest(&values);
    let [mut low, mut best, mut high] =
        [middle.saturating_sub(1), middle, (middle + 1).min(grid.len() - 1)]
            .map(|at| (grid[at], values[at]));
    let mut earlier_widths = [f64::INFINITY; 2];
    while high.0 - low.0 > 4.0 * MINIMUM_WIDTH {
        let (left, right) = (low.0 - best.0, high.0 - best.0);
        let wider = if right > -left { right } else { left };
        let (p, q) = (left * (high.1 - best.1), right * (low.1 - best.1));
        let vertex = 0.5 * (left * p - right * q) / (p - q);
        let shrinking = right - left < 0.5 * earlier_widths[0];
        earlier_widths = [earlier_widths[1], right - left];
        let step =
            if shrinking && vertex > left && vertex < right { vertex } else { GOLDEN * wider };
        let x =
            best.0 + if step.abs() < MINIMUM_WIDTH { MINIMUM_WIDTH.copysign(wider) } else { step };
        let mut point = (x, function(x)?);
        if point.1 < best.1 {
            std::mem::swap(&mut point, &mut best);
        }
        if point.0 < best.0 { low = point } else { high = point }
    }
    Ok(best)
}

/// The weights that interpolate a polynomial at `x` from its values at `points`.
pub fn lagrange_weights(points: &[f64], x: f64) -> impl Iterator<Item = f64> {
    points.iter().map(move |&own| {
        points
            .iter()
            .filter(|&&other| other != own)
            .map(|&other| (x - other) / (own - other))
            .product()
    })
}
