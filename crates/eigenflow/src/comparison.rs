//! Ridge beside gradient flow, as filters.

use eigenflow_filters::{Difference, Filter, largest_difference};
use eigenflow_numerics::{Spectrum, require_positive};

use crate::Error;

/// A ridge and a flow, and how they differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// The ridge.
    pub ridge: Filter,
    /// The flow.
    pub flow: Filter,
    /// The exponent of the spectrum k^(−α).
    pub alpha: f64,
    /// The degrees of freedom over that spectrum, of ridge and then of flow.
    pub df: [f64; 2],
    /// Where the two differ most.
    pub difference: Difference,
}

impl Comparison {
    /// The default α.
    pub const ALPHA: f64 = 1.5;

    /// Compares ridge at `lambda` with flow at `time`, which by default matches their half-points.
    ///
    /// # Errors
    /// A penalty or a time that is not finite and positive, or an `alpha` outside (1, 10].
    pub fn new(lambda: f64, time: Option<f64>, alpha: f64) -> Result<Self, Error> {
        let ridge = Filter::ridge(require_positive("lambda", lambda)?)?;
        let flow = Filter::flow(require_positive(
            "the time",
            time.unwrap_or(ridge.matched_flow().value()),
        )?)?;
        // df does not depend on the target, so any exponent will do for it.
        let spectrum = Spectrum::power_law(alpha, 2.0)?;
        let df = [ridge.df_over(&spectrum)?, flow.df_over(&spectrum)?];
        Ok(Self { ridge, flow, alpha, df, difference: largest_difference(ridge, flow)? })
    }
}
