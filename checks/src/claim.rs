//! What a claim is, and how it is judged.

use std::fmt;

use anyhow::Result;
use nalgebra::{Dim, Matrix, RawStorage};

use crate::draw::Draw;

/// The values that a measurement may take. NaN is never among them.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// Up to this.
    AtMost(f64),
    /// From this up.
    AtLeast(f64),
    /// A centre, and the largest distance from it.
    Within(f64, f64),
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |value: f64| {
            if value != 0.0 && value.abs() < 1e-3 {
                format!("{value:.1e}")
            } else {
                format!("{}", value as f32)
            }
        };
        formatter.pad(&match *self {
            Self::AtMost(limit) => format!("≤ {}", short(limit)),
            Self::AtLeast(limit) => format!("≥ {}", short(limit)),
            Self::Within(centre, distance) => format!("{} ± {}", short(centre), short(distance)),
        })
    }
}

/// One measured value beside its bound.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// What was measured.
    pub what: String,
    /// The value.
    pub value: f64,
    /// The bound.
    pub bound: Bound,
}

impl Measurement {
    /// How far inside the bound the value is. It is negative or NaN for a failure.
    fn margin(&self) -> f64 {
        match self.bound {
            Bound::AtMost(limit) => limit - self.value,
            Bound::AtLeast(limit) => self.value - limit,
            Bound::Within(centre, distance) => distance - (self.value - centre).abs(),
        }
    }

    /// Whether the value respects the bound.
    pub fn holds(&self) -> bool {
        self.margin() >= 0.0
    }
}

impl fmt::Display for Measurement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = if self.value.abs() < 1e-3 {
            format!("{:.2e}", self.value)
        } else {
            format!("{:.6}", self.value)
        };
        write!(
            formatter,
            "{:<68} {value:>11}  {:<18} {}",
            self.what,
            self.bound,
            if self.holds() { "ok" } else { "FAILED" }
        )
    }
}

/// One run of a claim: its source of random draws, and what it has measured.
pub struct Trial {
    /// Selects all random draws.
    pub seed: u64,
    /// Whether to run the costly parts too. Only the quick tier leaves them out.
    pub thorough: bool,
    measurements: Vec<Measurement>,
}

impl Trial {
    /// A trial that has measured nothing yet.
    pub fn new(seed: u64, thorough: bool) -> Self {
        Self { seed, thorough, measurements: Vec::new() }
    }

    /// An independent source of random numbers for each `stream`.
    pub fn draw(&self, stream: usize) -> Draw {
        Draw::new(self.seed, stream)
    }

    /// Records a value. Of several under one name, the worst is kept.
    pub fn record(&mut self, what: impl Into<String>, value: f64, bound: Bound) {
        let new = Measurement { what: what.into(), value, bound };
        match self.measurements.iter_mut().find(|old| old.what == new.what) {
            Some(old) if new.margin().is_nan() || new.margin() < old.margin() => *old = new,
            Some(_) => (),
            None => self.measurements.push(new),
        }
    }

    /// Records a value that must not exceed `limit`.
    pub fn at_most(&mut self, what: impl Into<String>, value: f64, limit: f64) {
        self.record(what, value, Bound::AtMost(limit));
    }

    /// Records a value that must reach `limit`.
    pub fn at_least(&mut self, what: impl Into<String>, value: f64, limit: f64) {
        self.record(what, value, Bound::AtLeast(limit));
    }

    /// Records a value that must lie within `distance` of `centre`.
    pub fn within(&mut self, what: impl Into<String>, value: f64, centre: f64, distance: f64) {
        self.record(what, value, Bound::Within(centre, distance));
    }

    /// Records the relative error of `value`.
    pub fn close(&mut self, what: impl Into<String>, value: f64, expected: f64, limit: f64) {
        self.at_most(
            what,
            if value == expected { 0.0 } else { (value / expected - 1.0).abs() },
            limit,
        );
    }

    /// What has been measured.
    pub fn finish(self) -> Vec<Measurement> {
        self.measurements
    }
}

/// The largest difference between two arrays, relative to the largest expected entry. It is NaN if
/// they differ in shape or either holds NaN.
pub fn difference<R: Dim, C: Dim, S: RawStorage<f64, R, C>>(
    found: &Matrix<f64, R, C, S>,
    expected: &Matrix<f64, R, C, S>,
) -> f64 {
    if found.shape() != expected.shape()
        || found.iter().chain(expected.iter()).any(|value| value.is_nan())
    {
        return f64::NAN;
    }
    let largest = found.iter().zip(expected.iter()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    largest / expected.iter().map(|value| value.abs()).fold(f64::MIN_POSITIVE, f64::max)
}

/// A statement about the solvers, with the measurement that would refute it.
pub struct Claim {
    /// Its short name, such as `F1`.
    pub id: &'static str,
    /// The name of its test.
    pub name: &'static str,
    /// What it says.
    pub statement: &'static str,
    /// Whether it uses the seed.
    pub random: bool,
    /// Measures it.
    pub measure: fn(&mut Trial) -> Result<()>,
}

impl Claim {
    /// Runs the measurement.
    ///
    /// # Errors
    /// A solver failed, or a thorough run measured nothing.
    pub fn run(&self, seed: u64, thorough: bool) -> Result<Vec<Measurement>> {
        let mut trial = Trial::new(seed, thorough);
        (self.measure)(&mut trial)?;
        anyhow::ensure!(!thorough || !trial.measurements.is_empty(), "nothing was measured");
        Ok(trial.finish())
    }
}
