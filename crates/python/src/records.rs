//! The parts that several results share, as dictionaries under the names that Python shows.

use eigenflow::Usage;
use eigenflow::reml::{CrossValidation, Estimate, ScoreTest};
use pyo3::prelude::*;

use crate::arrays::Array;

#[derive(IntoPyObject)]
pub struct TestRecord {
    p_value: f64,
    log10_p_value: f64,
    statistic: f64,
    method: &'static str,
}

impl From<ScoreTest> for TestRecord {
    fn from(test: ScoreTest) -> Self {
        Self {
            p_value: test.p_value(),
            log10_p_value: test.log10_p_value,
            statistic: test.statistic,
            method: test.law.name(),
        }
    }
}

#[derive(IntoPyObject)]
pub struct EstimateRecord {
    status: &'static str,
    value: f64,
    time: f64,
    std_error: Option<f64>,
    noise_variance: f64,
    signal_variance: Option<f64>,
}

impl From<Estimate> for EstimateRecord {
    fn from(estimate: Estimate) -> Self {
        Self {
            status: estimate.status.name(),
            value: estimate.filter.value(),
            time: estimate.filter.time(),
            std_error: estimate.std_error,
            noise_variance: estimate.noise_variance,
            signal_variance: estimate.signal_variance,
        }
    }
}

#[derive(IntoPyObject)]
pub struct PathRecord {
    folds: usize,
    times: Array,
    mse: Array,
    best_value: f64,
    best_mse: f64,
    cut_short: bool,
}

impl From<&CrossValidation> for PathRecord {
    fn from(cv: &CrossValidation) -> Self {
        Self {
            folds: cv.folds,
            times: cv.path.times.as_slice().into(),
            mse: cv.path.errors.as_slice().into(),
            best_value: cv.best.value(),
            best_mse: cv.best_mse,
            cut_short: cv.path.cut_short,
        }
    }
}

#[derive(IntoPyObject)]
pub struct UsageRecord {
    rows: usize,
    without_target: usize,
    dropped: usize,
    constant: Vec<String>,
}

impl From<Usage> for UsageRecord {
    fn from(Usage { rows, without_target, dropped, constant, .. }: Usage) -> Self {
        Self { rows: rows.len(), without_target, dropped, constant }
    }
}
