use eigenflow_numerics::require_positive;
use eigenflow_numerics::search::{grid, minimum};

use crate::{Error, Filter};

/// Where two filters differ most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    /// The eigenvalue at which they do.
    pub eigenvalue: f64,
    /// The absolute difference in φ there.
    pub size: f64,
}

/// The largest |φ₁(h) − φ₂(h)| between a ridge and a flow, by a scan in ln h that is then refined.
/// The size is accurate to 1e-12, and its place to 1e-6.
///
/// # Errors
/// A filter at either end of its path, which has no half-point.
pub fn largest_difference(ridge: Filter, flow: Filter) -> Result<Difference, Error> {
    // Both filters are within 1% of their limits this far, in ln h, from their half-points.
    const MARGIN: f64 = 5.0;
    let first = require_positive("ridge's half-point", ridge.half_point())?.ln();
    let second = require_positive("flow's half-point", flow.half_point())?.ln();
    let closeness = |at: f64| Ok::<_, Error>(-(ridge.kept(at.exp()) - flow.kept(at.exp())).abs());
    let (at, value) =
        minimum(&closeness, &grid(first.min(second) - MARGIN, first.max(second) + MARGIN, 0.05))?;
    Ok(Difference { eigenvalue: at.exp(), size: -value })
}
