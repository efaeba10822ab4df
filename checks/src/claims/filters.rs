//! F1–F8: the filters.

use std::f64::consts::{LN_2, PI};

use anyhow::Result;
use eigenflow::filters::largest_difference;
use eigenflow::{Filter, Spectrum};
use nalgebra::{DMatrix, DVector};

use super::decomposed;
use crate::Trial;
use crate::draw::geometric;
use crate::oracle::infinite_sum;

/// Gaussian columns, scaled linearly from 2 down to 0.02.
fn graded(trial: &Trial, rows: usize, columns: usize) -> DMatrix<f64> {
    trial
        .draw(0)
        .matrix(rows, columns)
        .map_with_location(|_, j, value| value * (2.0 - 1.98 * j as f64 / (columns - 1) as f64))
}

/// The largest error in φ, for a way to `train` that maps XᵀX/n and Xᵀy/n to coefficients.
fn filter_error(
    features: &DMatrix<f64>,
    filter: Filter,
    train: impl Fn(DMatrix<f64>, DVector<f64>) -> DVector<f64>,
) -> Result<f64> {
    let rows = features.nrows() as f64;
    let svd = features.clone().svd(true, false);
    let directions = svd.u.as_ref().expect("it was asked for").columns(0, svd.rank(1e-9));
    // With c = 1 in every direction, a fit's coordinates are the filter.
    let response = directions.column_sum();
    let trained = features
        * train(features.transpose() * features / rows, features.transpose() * &response / rows);
    let fit = decomposed(features, &response)?.fit(filter)?;
    let error = |fitted: DVector<f64>| (directions.transpose() * (fitted - &trained)).amax();
    Ok(error(features * fit.weights).max(error(fit.fitted)))
}

fn descend(rate: f64, steps: u64) -> impl Fn(DMatrix<f64>, DVector<f64>) -> DVector<f64> {
    move |moments, pull| {
        let (mut coefficients, mut gradient) = (&pull * 0.0, pull.clone());
        for _ in 0..steps {
            moments.mul_to(&coefficients, &mut gradient);
            gradient -= &pull;
            coefficients.axpy(-rate, &gradient, 1.0);
        }
        coefficients
    }
}

/// The ridge filter equals a direct solve, for tall, wide and rank-deficient X.
pub fn f1_ridge_is_a_solve(trial: &mut Trial) -> Result<()> {
    let deficient = graded(trial, 400, 20) * trial.draw(1).matrix(20, 30);
    for (name, features) in [
        ("400 × 30", graded(trial, 400, 30)),
        ("30 × 80", graded(trial, 30, 80)),
        ("rank 20", deficient),
    ] {
        let solve = |moments: DMatrix<f64>, pull: DVector<f64>| {
            (moments + DMatrix::identity(pull.len(), pull.len()) * 1e-3)
                .lu()
                .solve(&pull)
                .expect("λ is positive")
        };
        trial.at_most(
            format!("error in φ against (XᵀX + nλI)⁻¹Xᵀy, {name}"),
            filter_error(&features, Filter::ridge(1e-3)?, solve)?,
            1e-6,
        );
    }
    Ok(())
}

/// The flow filter equals descent iterated with a small step, and the error halves with the step.
pub fn f2_flow_is_slow_descent(trial: &mut Trial) -> Result<()> {
    let features = graded(trial, 400, 30);
    let error = |steps: u64| {
        filter_error(&features, Filter::flow(50.0)?, descend(50.0 / steps as f64, steps))
    };
    let (coarse, fine) = (error(200_000)?, error(400_000)?);
    trial.at_most("error in φ after 400,000 steps", fine, 1e-6);
    trial.within("error at twice the step, as a multiple of that", coarse / fine, 2.0, 0.01);
    Ok(())
}

/// The descent filter equals iterated descent at any stable rate.
pub fn f3_descent_is_iteration(trial: &mut Trial) -> Result<()> {
    let features = graded(trial, 400, 30);
    let largest = features.singular_values().max().powi(2) / 400.0;
    for rate in [0.01, 0.9, 1.0, 1.5, 1.99].map(|share| share / largest) {
        for steps in [0, 1, 2, 7, 500] {
            trial.at_most(
                "error in φ, ηh from 0.01 to 1.99",
                filter_error(&features, Filter::descent(rate, steps)?, descend(rate, steps))?,
                1e-10,
            );
        }
    }
    Ok(())
}

/// t = ln 2/λ matches the half-points, and t = 1/λ leaves them apart by the factor ln 2.
pub fn f4_half_points(trial: &mut Trial) -> Result<()> {
    for lambda in [1e-9, 1e-3, 7.0] {
        let (ridge, descent) = (Filter::ridge(lambda)?, Filter::descent(0.01 / lambda, 40)?);
        for filter in [ridge, descent, Filter::flow(3.0 / lambda)?] {
            trial.close(
                "φ at the half-point against ½",
                filter.kept(filter.half_point()),
                0.5,
                1e-12,
            );
            trial.close(
                "the matched flow's φ there against ½",
                filter.matched_flow().kept(filter.half_point()),
                0.5,
                1e-12,
            );
        }
        trial.close("ridge's half-point against λ", ridge.half_point(), lambda, 1e-12);
        trial.close(
            "(1 − ηh)^k at descent's half-point against ½",
            (1.0 - 0.01 / lambda * descent.half_point()).powi(40),
            0.5,
            1e-12,
        );
        trial.close(
            "the matched time against ln 2/λ",
            ridge.matched_flow().value(),
            LN_2 / lambda,
            1e-12,
        );
        trial.close(
            "the half-point at t = 1/λ against λ ln 2",
            Filter::flow(lambda.recip())?.half_point(),
            lambda * LN_2,
            1e-12,
        );
    }
    Ok(())
}

/// Matched ridge passes 1/ln 2 times more of a weak direction; of a strong one it removes λ/h, and flow e^(−th).
pub fn f5_limits(trial: &mut Trial) -> Result<()> {
    let ridge = Filter::ridge(1e-3)?;
    let flow = ridge.matched_flow();
    // Both limits are neared to first order, so 1e-12 away from the half-point they hold to 1e-12.
    trial.close(
        "ridge over flow at h = 1e-12 λ against 1/ln 2",
        ridge.kept(1e-15) / flow.kept(1e-15),
        LN_2.recip(),
        1e-11,
    );
    trial.close("what ridge removes at h = 1e12 λ against λ/h", ridge.removed(1e9), 1e-12, 1e-11);
    trial.close(
        "what flow removes at h = 200 λ against 2⁻²⁰⁰",
        flow.removed(0.2),
        0.5_f64.powi(200),
        1e-11,
    );
    Ok(())
}

/// Matched filters differ by at most 0.13792, at h = 4.26301 λ.
pub fn f6_largest_difference(trial: &mut Trial) -> Result<()> {
    for lambda in [1e-6, 0.3, 50.0] {
        let ridge = Filter::ridge(lambda)?;
        let matched = largest_difference(ridge, ridge.matched_flow())?;
        trial.within("largest difference when matched", matched.size, 0.13792, 1e-5);
        trial.within("its place, in units of λ", matched.eigenvalue / lambda, 4.26301, 1e-5);
        trial.within(
            "largest difference at t = 1/λ",
            largest_difference(ridge, Filter::flow(lambda.recip())?)?.size,
            0.20363,
            1e-5,
        );
        for product in [1e-3, 0.3, 1e3] {
            let scanned = geometric(1e-5, 1e5, 20_000)
                .iter()
                .map(|x| (x / (1.0 + x) - 1.0 + (-product * x).exp()).abs())
                .fold(0.0, f64::max);
            trial.close(
                "at other times, against a fine scan",
                largest_difference(ridge, Filter::flow(product / lambda)?)?.size,
                scanned,
                1e-5,
            );
        }
    }
    Ok(())
}

/// df over the infinite spectrum k^(−α) is right.
pub fn f7_df_over_a_power_law(trial: &mut Trial) -> Result<()> {
    for lambda in geometric(100.0, 1e-20, 12) {
        let u = PI / lambda.sqrt();
        let df = Filter::ridge(lambda)?.df_over(&Spectrum::power_law(2.0, 2.0)?)?;
        trial.close(
            "ridge at α = 2 against (u coth u − 1)/2",
            df,
            (u / u.tanh() - 1.0) / 2.0,
            1e-9,
        );
    }
    for (alpha, t) in [(1.02, 20.0), (1.5, 3e3), (4.0, 1e12)] {
        let spectrum = Spectrum::power_law(alpha, 2.0)?;
        let (ridge, flow) = (
            infinite_sum(alpha, |h| t * h / (t * h + 1.0), t, -t * t),
            infinite_sum(alpha, |h| -(-t * h).exp_m1(), t, -t * t / 2.0),
        );
        trial.close(
            "ridge against a million terms and their tail",
            Filter::ridge(t.recip())?.df_over(&spectrum)?,
            ridge,
            1e-9,
        );
        trial.close(
            "flow against a million terms and their tail",
            Filter::flow(t)?.df_over(&spectrum)?,
            flow,
            1e-9,
        );
    }
    Ok(())
}

/// Flow's estimation risk at t = 1/λ is at most 1.69 times ridge's.
pub fn f8_flow_is_never_much_worse(trial: &mut Trial) -> Result<()> {
    // E‖β̂ − β‖² under unit noise, exactly: the fit is linear, so unit responses give its variance.
    let ratio = |features: &DMatrix<f64>, truth: &DVector<f64>, lambda: f64| -> Result<f64> {
        let risk = |filter: Filter| -> Result<f64> {
            let estimate = |response: DVector<f64>| {
                anyhow::Ok(decomposed(features, &response)?.fit(filter)?.weights)
            };
            let units = DMatrix::identity(features.nrows(), features.nrows());
            let variance = units
                .column_iter()
                .map(|unit| Ok(estimate(unit.into())?.norm_squared()))
                .sum::<Result<f64>>()?;
            Ok((estimate(features * truth)? - truth).norm_squared() + variance)
        };
        Ok(risk(Filter::flow(lambda.recip())?)? / risk(Filter::ridge(lambda)?)?)
    };
    for case in 0..120 {
        let mut draw = trial.draw(case);
        let columns = 1 + case % 12;
        let features = draw
            .matrix(8, columns)
            .map_with_location(|_, j, value| value / (1 + j * (case % 3)) as f64);
        let truth = draw.vector(columns) * (2.0 * draw.normal()).exp();
        trial.at_most(
            "flow's risk over ridge's, in 120 designs",
            ratio(&features, &truth, (2.0 * draw.normal()).exp())?,
            1.69,
        );
    }
    let worst = ratio(&DMatrix::repeat(4, 1, 1.0), &DVector::zeros(1), 1.793_f64.recip())?;
    let closed_form = (-(-1.793_f64).exp_m1() * 2.793 / 1.793).powi(2);
    trial.within(
        "the same for pure noise at th = 1.793, where it is largest",
        worst,
        closed_form,
        1e-12,
    );
    Ok(())
}
