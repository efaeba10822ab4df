//! Known values, computed afresh each time that the page is loaded.

use eigenflow::Filter;
use eigenflow::filters::largest_difference;

use crate::curves::{Law, slope};

/// α, α′ and min(α′ − 1, 2α), the exponent of ridge's risk without noise.
const SLOPES: [(f64, f64, f64); 4] =
    [(1.2, 1.5, 0.5), (1.5, 2.0, 1.0), (1.5, 3.0, 2.0), (1.5, 5.0, 3.0)];

/// The largest difference between ridge and flow with matched half-points.
const GAP: f64 = 0.138;

/// Half of the last digit that the page shows.
const TOLERANCE: f64 = 5e-4;

/// A computed value beside the expected one.
pub struct Reference {
    pub name: String,
    pub expected: String,
    pub computed: String,
    pub agrees: bool,
}

pub fn references() -> Result<Vec<Reference>, eigenflow::Error> {
    let mut all = Vec::new();
    for (alpha, alpha_prime, expected) in SLOPES {
        let law = Law { alpha, alpha_prime, noise_variance: 0.0 };
        let curve = law.curve(&[10_000, 100_000])?.compute()?;
        let measured = curve.measured_exponent(|point| point.risk.total());
        all.push(Reference {
            name: format!("Slope at α\u{a0}=\u{a0}{alpha}, α′\u{a0}=\u{a0}{alpha_prime}"),
            expected: slope(Some(expected), 3),
            computed: slope(measured, 5),
            agrees: measured.is_some_and(|measured| (measured - expected).abs() <= TOLERANCE),
        });
    }
    let ridge = Filter::ridge(0.01)?;
    let gap = largest_difference(ridge, ridge.matched_flow())?.size;
    all.push(Reference {
        name: "Largest gap of matched filters".into(),
        expected: GAP.to_string(),
        computed: format!("{gap:.5}"),
        agrees: (gap - GAP).abs() <= TOLERANCE,
    });
    Ok(all)
}
