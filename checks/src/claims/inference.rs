//! R5: the exact law of the score test, and experiments on its level.

use std::f64::consts::LN_10;
use std::sync::Arc;

use anyhow::Result;
use eigenflow::Tails;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::score_test;
use eigenflow_numerics::Span;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::decomposed;
use crate::Trial;
use crate::data::default_fits;
use crate::draw::Draw;
use crate::oracle::{beta_log_tail, root};

/// The Gaussian p-value is exact, however small it is.
pub fn r5_exact_p_values(trial: &mut Trial) -> Result<()> {
    for (case, (rows, rank)) in
        [(400, 2), (400, 20), (600, 100), (4, 2), (12, 10)].into_iter().enumerate()
    {
        let directions = trial.draw(case).orthonormal(rows, rank + 1);
        let (features, a, b) =
            (directions.columns(0, rank).into_owned(), rank as u32 / 2, (rows - rank) as u32 / 2);
        let depths: &[f64] =
            if rows >= 400 { &[1e-4, 0.3, 1.3, 8.0, 50.0, 300.0] } else { &[1e-4, 0.3, 1.3, 4.0] };
        for depth in depths {
            let share = root(|x| -beta_log_tail(a, b, x) - depth * LN_10, 0.0, 1.0, 50);
            let response = directions.column(0) * share.sqrt()
                + directions.column(rank) * (1.0 - share).sqrt();
            let test = score_test(&mut decomposed(&features, &response)?, Tails::Gaussian, false)?;
            trial.close(
                "p against the Beta law, from 0.9998 to 1e-300",
                test.p_value(),
                beta_log_tail(a, b, share).exp(),
                1e-8,
            );
        }
    }
    for (row, fitted) in default_fits(trial.thorough)? {
        trial.close(
            "log₁₀p against fits.csv",
            fitted.analysis.test.gaussian_log10_p_value,
            row.get("log10_p_value"),
            1e-8,
        );
    }
    Ok(())
}

/// A law of noise.
pub type Noise = fn(&mut Draw) -> f64;

/// The laws with heavy tails, by name.
pub const HEAVY_TAILS: [(&str, Noise); 3] = [
    ("lognormal", |draw| draw.normal().exp()),
    ("t₄", |draw| draw.normal() / (draw.vector(4).norm_squared() / 4.0).sqrt()),
    ("rare binary", |draw| f64::from(draw.uniform() < 0.05)),
];

/// One design, and what responses to test on it.
#[derive(Clone, Copy)]
pub struct Experiment {
    /// The number of rows.
    pub rows: usize,
    /// The number of Gaussian features.
    pub columns: usize,
    /// The standard deviation of the rows' scales, around 1.
    pub unevenness: f64,
    /// The law of the noise.
    pub noise: Noise,
    /// The variance of a random linear signal.
    pub signal: f64,
}

impl Experiment {
    /// Gaussian noise on 200 even rows.
    pub fn null(columns: usize) -> Self {
        Self { rows: 200, columns, unevenness: 0.0, noise: Draw::normal, signal: 0.0 }
    }

    /// The test's p-values on `draws` responses, in increasing order.
    pub fn p_values(self, tails: Tails, seed: u64, draws: usize) -> Result<Vec<f64>> {
        let mut draw = Draw::new(seed, 0);
        let scales =
            DMatrix::from_diagonal(&draw.vector(self.rows).map(|z| 1.0 + self.unevenness * z));
        let features = scales * draw.matrix(self.rows, self.columns);
        let basis =
            Arc::new(Eigenbasis::of_features(features.clone(), Span::intercept(self.rows))?);
        let p_value = |index: usize| {
            let mut draw = Draw::new(seed, index + 1);
            let mut response = DVector::from_fn(self.rows, |_, _| (self.noise)(&mut draw));
            if self.signal > 0.0 {
                response += &features * draw.vector(self.columns).normalize() * self.signal.sqrt();
            }
            Ok(score_test(
                &mut Decomposition::in_basis(basis.clone(), Response::new(response)?)?,
                tails,
                false,
            )?
            .p_value())
        };
        let mut p_values: Vec<f64> =
            (0..draws).into_par_iter().map(p_value).collect::<Result<_>>()?;
        p_values.sort_by(f64::total_cmp);
        Ok(p_values)
    }
}

/// The share of sorted `p_values` at or below `level`.
pub fn rejected(p_values: &[f64], level: f64) -> f64 {
    p_values.partition_point(|&p| p <= level) as f64 / p_values.len() as f64
}
