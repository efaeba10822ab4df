//! Every claim that eigenflow makes, written once: a statement, a measurement and a bound.
//!
//! `cargo test` and `cargo xtask verify` both run [`CLAIMS`]. The [oracles](oracle) are naive, use
//! nalgebra alone, and share no code with the solvers that they judge.

pub mod awkward;
mod claim;
pub mod claims;
pub mod cohort;
pub mod data;
pub mod draw;
pub mod oracle;
pub mod reference;

pub use claim::{Bound, Claim, Measurement, Trial, difference};
pub use claims::CLAIMS;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
