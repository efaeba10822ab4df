//! Identities that hold for any input, on seeded random cases.

mod choices;
mod curves;
mod early_stop;
mod jobs;
mod kernels;
mod lanczos;
mod likelihood;
mod linear_algebra;
mod mixed_model;
mod models;
mod quadrature;
mod score;
mod simulation;
mod wording;

use checks::draw::Draw;
pub use lanczos::Logged;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `property` on the same `cases` every time, each with its own source of matrices.
pub fn for_all<S: Strategy>(
    cases: u32,
    strategy: S,
    property: impl Fn(S::Value, &mut Draw) -> anyhow::Result<()>,
) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(strategy, any::<u64>()), |(value, seed)| {
        property(value, &mut Draw::new(seed, 0))
            .map_err(|error| TestCaseError::fail(format!("{error:#}")))
    });
    outcome.unwrap();
}

/// Powers of ten, with the exponent uniform in `range`.
pub fn magnitude(range: std::ops::Range<f64>) -> impl Strategy<Value = f64> {
    range.prop_map(|exponent| 10.0_f64.powf(exponent))
}

/// Asserts that two arrays agree to `limit`, relative to the largest entry of the second.
#[macro_export]
macro_rules! assert_near {
    ($found:expr, $expected:expr, $limit:expr) => {{
        let difference = checks::difference(&$found, &$expected);
        assert!(
            difference <= $limit,
            "{} is {difference:e} from {}",
            stringify!($found),
            stringify!($expected)
        );
    }};
}

/// Asserts that two numbers agree to `limit` of their size, however small they are.
#[macro_export]
macro_rules! assert_close {
    ($found:expr, $expected:expr, $limit:expr) => {
        approx::assert_relative_eq!($found, $expected, epsilon = 0.0, max_relative = $limit)
    };
}
