//! R1–R4 and R9: the random-effects model and its likelihood.

use std::sync::Arc;

use anyhow::{Context, Result};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Estimate, Evidence, Status};
use eigenflow::{Family, Filter};
use eigenflow_numerics::{Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::{Setup, filter_of};
use crate::data::default_fits;
use crate::draw::{Draw, geometric};
use crate::oracle::{self, Method, root};
use crate::{Trial, difference};

/// Training, the filter and the BLUP give one fit, also at new points.
pub fn r1_flow_is_a_blup(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 24;
    let training: Vec<usize> = (0..ROWS).collect();
    for (case, (columns, rank, unpenalized)) in
        [(40, 30, 0), (40, 30, 3), (6, 6, 1), (9, 5, 2), (40, 8, 0)].into_iter().enumerate()
    {
        let mut draw = trial.draw(case);
        let features = draw.features(ROWS + 6, columns, &geometric(1.0, 1e-3, rank));
        let all = Setup::new(&mut draw, features, unpenalized, 1.0);
        let (own, oracle) = (all.leading(ROWS), all.oracle(ROWS));
        let inputs = [all.kernel().columns(0, ROWS).into_owned(), all.features.clone()];
        for (name, method) in [
            ("flow", Method::Flow(8.0)),
            ("ridge", Method::Ridge(0.05)),
            ("descent", Method::Descent(0.4, 12)),
        ] {
            let (trained, blup) = (
                oracle.trained(&training, method) + &all.offset,
                own.oracle(ROWS).blup(method) + &own.offset,
            );
            for (problem, inputs) in own.both_sides()?.iter().zip(&inputs) {
                let fit = problem.fit(filter_of(method)?)?;
                let predicted = fit.predict(inputs, &all.unpenalized)? + &all.offset;
                trial.at_most(
                    format!("{name}: fit and new points against training"),
                    difference(&predicted, &trained),
                    1e-8,
                );
                trial.at_most(
                    format!("{name}: fit against the BLUP"),
                    difference(&fit.fitted, &blup),
                    1e-8,
                );
            }
        }
    }
    Ok(())
}

/// A problem with a clear signal in its strongest direction, so that t̂·h_max is near 5 on any seed.
fn with_interior_root(draw: &mut Draw, kernel: &str) -> Result<(Decomposition, oracle::Problem)> {
    const ROWS: usize = 40;
    let features = draw.matrix(ROWS, 8);
    let matrix = oracle::kernel(kernel, 0.1, &features, &features);
    let (unpenalized, offset) = (draw.unpenalized(ROWS, 2), draw.vector(ROWS));
    let (basis, _) = oracle::complement(&unpenalized);
    let eigen = (basis.transpose() * &matrix * &basis).symmetric_eigen();
    let sizes = eigen
        .eigenvalues
        .map(|value| (2.5 * value / eigen.eigenvalues.max()).exp() * (0.5 + draw.uniform()));
    let residual = basis * (&eigen.eigenvectors * sizes) + &unpenalized * draw.vector(2);
    let solved = Eigenbasis::of_kernel(&SymmetricMatrix::new(&matrix)?, Span::new(&unpenalized)?)?;
    let problem =
        Decomposition::in_basis(solved, Response::new(&residual + &offset)?.with_offset(offset)?)?;
    Ok((problem, oracle::Problem { operator: matrix / ROWS as f64, unpenalized, residual }))
}

/// The estimate minimizes the dense restricted likelihood, and the independent fits hold.
pub fn r2_restricted_likelihood(trial: &mut Trial) -> Result<()> {
    for (case, kernel) in ["linear", "rbf"].into_iter().enumerate() {
        let (problem, oracle) = with_interior_root(&mut trial.draw(case), kernel)?;
        let (evidence, largest) =
            (Evidence::of(&problem), oracle.projected().0.symmetric_eigenvalues().max());
        let flow: fn(f64) -> Method = Method::Flow;
        for (name, family, method, high) in [
            ("flow", Family::Flow, flow, 10.0),
            ("ridge", Family::Ridge, |time| Method::Ridge(time.recip()), 1e6),
        ] {
            let criterion = |log_time: f64| oracle.restricted_likelihood(method(log_time.exp())).0;
            let slope = |at: f64| {
                8.0 * (criterion(at + 5e-3) - criterion(at - 5e-3)) - criterion(at + 1e-2)
                    + criterion(at - 1e-2)
            };
            let estimate = evidence.estimate(family)?;
            // With a kernel of full rank, ridge's likelihood may rise all the way to λ = 0.
            if estimate.status == Status::Unbounded {
                trial.at_most(
                    "ridge: the dense criterion's slope, where λ̂ = 0",
                    slope((high / largest).ln()),
                    0.0,
                );
                continue;
            }
            let time = root(slope, (0.1 / largest).ln(), (high / largest).ln(), 34).exp();
            trial.close(
                format!("{name}: the estimate against the dense likelihood's"),
                estimate.filter.time(),
                time,
                1e-6,
            );
            trial.close(
                format!("{name}: σ̂² against the dense likelihood's"),
                estimate.noise_variance,
                oracle.restricted_likelihood(method(time)).1,
                1e-6,
            );
        }
        for rate in [0.1, 0.37, 0.8].map(|share| share / largest) {
            let criteria: Vec<f64> = (0..(10.0 / -(-rate * largest).ln_1p()) as u64)
                .map(|steps| oracle.restricted_likelihood(Method::Descent(rate, steps)).0)
                .collect();
            let steps = evidence.estimate(Family::Descent { rate })?.filter.value();
            trial.at_most(
                "descent: steps away from the dense likelihood's best",
                (steps - DVector::from_vec(criteria).argmin().0 as f64).abs(),
                0.0,
            );
        }
    }
    for (row, fitted) in default_fits(trial.thorough)? {
        let estimate = fitted.analysis.reml.context("flow always has an estimate")?;
        let df = estimate.filter.df(&fitted.analysis.spectrum);
        for (column, value) in [
            ("reml_time", estimate.filter.value()),
            ("noise_variance", estimate.noise_variance),
            ("df", df),
        ] {
            trial.close(format!("{column} against fits.csv"), value, row.get(column), 1e-6);
        }
    }
    Ok(())
}

fn flow_estimate(problem: &Decomposition) -> Result<Estimate> {
    Ok(Evidence::of(problem).estimate(Family::Flow)?)
}

/// The ESC crosses zero at t̂, which depends only on the spectrum and c².
pub fn r3_spectral_covariance(trial: &mut Trial) -> Result<()> {
    let mut draw = trial.draw(0);
    let (problem, oracle) = with_interior_root(&mut draw, "rbf")?;
    let (evidence, time) = (Evidence::of(&problem), flow_estimate(&problem)?.filter.value());
    let (h, r) = oracle.projected();
    let (m, identity) = (r.len() as f64, DMatrix::identity(r.len(), r.len()));
    let dense = |t: f64| r.dot(&((&h - &identity * (h.trace() / m)) * (&h * -t).exp() * &r)) / m;
    let unit = dense(0.0);
    for share in [0.0, 0.3, 0.99, 1.01, 3.0] {
        let covariance = evidence.spectral_covariance(share * time);
        trial.at_most(
            "Ψ against rᵀ(H − h̄)e^(−tH)r/m",
            (covariance - dense(share * time)).abs() / unit,
            1e-9,
        );
        trial.at_least(
            "Ψ times the sign that it should have",
            covariance / unit * (1.0 - share).signum(),
            1e-9,
        );
    }
    trial.at_most("the dense Ψ at t̂, over Ψ(0)", dense(time).abs() / unit, 1e-9);
    trial.close(
        "df against tr(I − e^(−t̂H))",
        problem.df(Filter::flow(time)?),
        (&identity - (&h * -time).exp()).trace(),
        1e-9,
    );
    for scale in [1e-12, -3.0, 1e12] {
        let rotation = draw.orthonormal(r.len(), r.len());
        let rotated = Decomposition::new(
            &(&rotation * &h * rotation.transpose() * m),
            &(rotation * &r * scale),
        )?;
        trial.close(
            "t̂ after rotating, and rescaling r",
            flow_estimate(&rotated)?.filter.value(),
            time,
            1e-9,
        );
    }
    Ok(())
}

/// On data from the model, t̂ and σ̂² centre on the truth and the standard error is right.
pub fn r4_calibration(trial: &mut Trial) -> Result<()> {
    const DRAWS: usize = 6000;
    const NOISE: f64 = 0.3;
    if !trial.thorough {
        return Ok(());
    }
    let features = trial.draw(0).matrix(400, 800);
    let eigen = (&features * features.transpose() / 400.0).symmetric_eigen();
    let error = (2.0 / (400.0 * eigen.eigenvalues.variance())).sqrt();
    let time = 10.0 * error;
    let basis = Arc::new(Eigenbasis::of_features(features, Span::empty(400))?);
    let estimate = |index: usize| {
        let coordinates = trial
            .draw(index + 1)
            .vector(400)
            .zip_map(&eigen.eigenvalues, |z, h| z * (NOISE * (time * h).exp()).sqrt());
        flow_estimate(&Decomposition::in_basis(
            basis.clone(),
            Response::new(&eigen.eigenvectors * coordinates)?,
        )?)
    };
    let estimates: Vec<Estimate> =
        (0..DRAWS).into_par_iter().map(estimate).collect::<Result<_>>()?;
    let mean = |of: &dyn Fn(&Estimate) -> f64| estimates.iter().map(of).sum::<f64>() / DRAWS as f64;
    trial.within(
        "bias of t̂, in standard errors",
        mean(&|it| it.filter.value() - time) / error,
        0.0,
        0.1,
    );
    trial.within("mean σ̂² over σ²", mean(&|it| it.noise_variance) / NOISE, 1.0, 0.02);
    let covers = |it: &Estimate| {
        f64::from((it.filter.value() - time).abs() <= 1.96 * it.std_error.unwrap_or(0.0))
    };
    trial.within("coverage of t̂ ± 1.96 s.e.", mean(&covers), 0.95, 0.02);
    Ok(())
}

/// Ridge REML equals the ANOVA estimates, and is 0 where those are negative.
pub fn r9_one_way_anova(trial: &mut Trial) -> Result<()> {
    let (groups, each) = (7, 5);
    let rows = groups * each;
    let design = DMatrix::from_fn(rows, groups, |row, group| f64::from(row / each == group));
    let within = groups as f64 * (each as f64 - 1.0);
    let mut draw = trial.draw(0);
    let noise = draw.vector(rows);
    let noise = &noise - &design * (design.transpose() * &noise / each as f64);
    let effects = &design * draw.vector(groups);
    let effects = effects.add_scalar(-effects.mean());
    // The ratio F of the two mean squares is set, so that both sides of F = 1 are met on any seed.
    for ratio in [0.2, 0.999, 1.000_01, 1.3, 20.0, 1e7] {
        let error_square = noise.norm_squared() / within;
        let group_square = ratio * error_square;
        let response = (&noise + effects.normalize() * (group_square * (groups - 1) as f64).sqrt())
            .add_scalar(100.0);
        let basis = Eigenbasis::of_features(design.clone(), Span::intercept(rows))?;
        let estimate =
            Evidence::of(&Decomposition::in_basis(basis, Response::new(response.clone())?)?)
                .estimate(Family::Ridge)?;
        let between = estimate.signal_variance.context("ridge has a signal variance")?;
        if ratio > 1.0 {
            trial.close(
                "group variance against (MSA − MSE)/size",
                between,
                (group_square - error_square) / each as f64,
                1e-6,
            );
            trial.close("noise variance against MSE", estimate.noise_variance, error_square, 1e-6);
        } else {
            trial.at_most("group variance where MSA < MSE", between.abs(), 0.0);
            trial.close(
                "noise variance there against the sample's",
                estimate.noise_variance,
                response.variance() * rows as f64 / (rows - 1) as f64,
                1e-6,
            );
        }
    }
    Ok(())
}
