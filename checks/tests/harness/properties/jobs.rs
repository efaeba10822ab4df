//! The library's smaller jobs against their definitions.

use std::f64::consts::LN_2;
use std::sync::Arc;

use anyhow::Result;
use checks::draw::Draw;
use checks::oracle;
use eigenflow::de::Trend;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::numerics::{Groups, Span, SymmetricMatrix};
use eigenflow::reml::{analyze, analyze_each};
use eigenflow::{
    Column, Comparison, Curve, Estimation, Family, Inputs, Loss, Plan, Problem, Regression,
    Solving, Spectrum, Tails,
};
use nalgebra::{DMatrix, DVector};

use crate::{assert_close, assert_near, assert_refused};

#[test]
fn reml_alone_gives_what_is_asked_for() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(30);
    let target = truth + draw.vector(30) * 0.1;
    let kernel = oracle::kernel("rbf", 0.05, &features, &features);
    let (matrix, solving) = (SymmetricMatrix::new(&kernel)?, Solving::default());
    let problem =
        |intercept| Problem::with_covariates(&matrix, DMatrix::zeros(30, 0), intercept, &solving);
    let reml = |intercept, wanted| problem(intercept)?.reml(Response::new(target.clone())?, wanted);

    let fit = reml(false, Estimation { df: true, checkpoints: 4, ..Estimation::default() })?;
    let (time, eigen) = (fit.estimate.filter.time(), (kernel.clone() / 30.0).symmetric_eigen());
    let coordinates = eigen.eigenvectors.tr_mul(&target);
    let left = |time: f64| eigen.eigenvalues.map(|h| (-time * h).exp());
    assert_eq!(fit.checkpoints.len(), 4);
    for (share, &(at, error)) in [0.25, 0.5, 0.75, 1.0].into_iter().zip(&fit.checkpoints) {
        assert_close!(at, share * time, 1e-14);
        assert_close!(error, left(at).component_mul(&coordinates).norm_squared() / 30.0, 1e-9);
    }
    assert_close!(fit.df.unwrap(), 30.0 - left(time).sum(), 1e-9);
    assert_close!(fit.strongest.unwrap(), eigen.eigenvalues.max(), 1e-12);
    assert!(fit.cv.is_none());

    let ridge = reml(false, Estimation { family: Family::Ridge, ..Estimation::default() })?;
    assert!(ridge.strongest.is_none() && ridge.df.is_none() && ridge.heritability.is_some());
    let checked = reml(true, Estimation { cross_validate: true, ..Estimation::default() })?;
    let whole = Regression::default().fit(eigenflow::Gram::from(&kernel), &target)?;
    assert!(checked.strongest.is_none() && checked.df.is_some());
    assert_close!(
        checked.cv.unwrap().best_mse,
        whole.analysis.cv.as_ref().unwrap().best_mse,
        1e-12
    );
    let test = problem(true)?.score_test(Response::new(target.clone())?, Tails::default())?;
    assert_close!(test.p_value(), whole.p_value(), 1e-12);
    Ok(())
}

#[test]
fn each_loss_takes_the_steps_that_its_gradient_needs() -> Result<()> {
    // The gradient of each, as a multiple of that of Σr²/(2n) on 25 rows.
    for (loss, multiple) in
        [(Loss::HalfMean, 1.0), (Loss::Mean, 2.0), (Loss::HalfSum, 25.0), (Loss::Sum, 50.0)]
    {
        assert_eq!(loss.steps(30.0, 0.01, 25, 199.0 / multiple)?, 3000.0 / multiple);
        assert_refused!(loss.steps(30.0, 0.01, 25, 201.0 / multiple), "a stable descent");
    }
    assert_refused!(Loss::Mean.steps(f64::INFINITY, 0.01, 25, 1.0), "must be finite");
    Ok(())
}

#[test]
fn a_forecast_follows_its_formula() -> Result<()> {
    let trend = Trend { rows: 100, error: 3.0, std_error: 0.3, exponent: 0.5 };
    let (far, scatter) = (trend.forecast(400)?, 0.1645_f64.exp());
    assert_close!(far.test_mse, 3.0 * 0.5_f64.powf(0.85), 1e-14);
    assert_close!(far.lower, 1.5 * 0.95 / scatter, 1e-14);
    // The two doublings gain a half and a quarter of the last one's exponent.
    assert_close!(far.upper, 3.0 * 0.5_f64.powf(0.25 + 0.125) * 1.03 * scatter, 1e-14);
    assert!(trend.forecast(401).is_err());
    for exponent in [-0.2, f64::NAN] {
        assert_eq!(Trend { exponent, ..trend }.forecast(200)?.test_mse, 3.0);
    }
    Ok(())
}

#[test]
fn the_curve_of_a_table_halves_its_rows_and_says_what_more_would_buy() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(100);
    let target = truth + draw.vector(100) * 0.2;
    let curve = |sizes: Option<&[usize]>| {
        Regression::default().learning_curve((&features).into(), &(&target).into(), sizes, None)
    };
    let mut whole = curve(None)?;
    assert_eq!(whole.points.iter().map(|point| point.size).collect::<Vec<_>>(), [12, 25, 50, 100]);
    // Half of the 99 directions beside the intercept are left out.
    let ratio = curve(Some(&[51]))?.points[0].test_mse / whole.trend.error;
    assert_close!(whole.trend.exponent, ratio.ln() / (100.0_f64 / 51.0).ln(), 1e-9);
    let asked = curve(Some(&[100, 200, 400]))?;
    assert_eq!((&asked.points[..], &asked.forecasts[..]), (&whole.points[3..], &whole.outlook[..]));
    assert!(curve(Some(&[401])).is_err());
    whole.trend.error = 2.0;
    for (error, words) in
        [(1.5, "by about 25%, from 2 to 1.5"), (1.95, "by about "), (1.97, "buy little")]
    {
        whole.outlook[1].test_mse = error;
        assert!(whole.verdict().contains(words), "{}", whole.verdict());
    }
    Ok(())
}

#[test]
fn a_curve_names_an_exponent_only_where_one_holds() -> Result<()> {
    let curve = |alpha_prime, family, noise_variance, value| {
        let spectrum = Spectrum::power_law(1.5, alpha_prime)?;
        Curve { family, noise_variance, value, sizes: vec![64, 16, 256], ..Curve::new(spectrum) }
            .compute()
    };
    let cases = [
        (6.0, Family::Ridge, 0.0, Some(0.0), Some(3.0), true, false),
        (6.0, Family::Ridge, 0.0, Some(0.1), None, false, false),
        (6.0, Family::Ridge, 0.1, Some(0.0), None, false, false),
        (4.0, Family::Ridge, 0.1, None, Some(0.75), false, true),
        (6.0, Family::Flow, 0.0, Some(f64::INFINITY), Some(3.0), true, false),
        (6.0, Family::Flow, 0.1, None, Some(5.0 / 6.0), false, false),
        (4.0, Family::Flow, 0.1, None, Some(0.75), false, false),
    ];
    for (alpha_prime, family, noise, value, exponent, saturated, logarithm) in cases {
        let curve = curve(alpha_prime, family, noise, value)?;
        assert_eq!(
            (curve.exponent, curve.saturated, curve.logarithm),
            (exponent, saturated, logarithm)
        );
        let measured = curve.measured_exponent(|point| (point.size as f64 + 128.0).powi(-2));
        assert_close!(measured.unwrap(), 1.0, 1e-14);
    }
    assert_eq!(Curve::new(Spectrum::power_law(1.5, 2.0)?).sizes, [16, 32, 64, 128, 256, 512, 1024]);
    Ok(())
}

#[test]
fn a_comparison_matches_the_half_points_unless_it_is_given_a_time() -> Result<()> {
    assert_close!(Comparison::new(0.01, None, 4.0)?.flow.value(), LN_2 / 0.01, 1e-15);
    let eigenvalues = DVector::from_fn(100_000, |k, _| (k as f64 + 1.0).powi(-4));
    let df = [
        eigenvalues.map(|h| h / (h + 0.01)).sum(),
        eigenvalues.map(|h| -(-7.0 * h).exp_m1()).sum(),
    ];
    let found = Comparison::new(0.01, Some(7.0), 4.0)?.df;
    assert_near!(DVector::from_row_slice(&found), DVector::from_row_slice(&df), 1e-10);
    Ok(())
}

#[test]
fn a_table_of_many_targets_leaves_out_unscored_rows_in_every_batch() -> Result<()> {
    const ROWS: usize = 110;
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(ROWS, 6);
    let targets = &features * draw.matrix(6, 530) * 0.3 + draw.matrix(ROWS, 530);
    let own = DVector::from_fn(ROWS, |row, _| f64::from(row == 70));
    let inputs =
        || Inputs { covariates: vec![Column::numbers("c", own.as_slice())], ..(&features).into() };
    let columns = Column::of_columns(targets.as_slice(), ROWS);
    let fits = Regression::default().fit_each(inputs(), &columns)?;
    for at in [0, 47, 48, 264, 265, 511, 512, 529] {
        let (found, alone) = (&fits[at], Regression::default().fit(inputs(), columns[at].clone())?);
        assert_close!(found.p_value(), alone.p_value(), 1e-9);
        let (found, alone) = (found.analysis.cv.clone().unwrap(), alone.analysis.cv.unwrap());
        assert_eq!((found.rows.len(), &found.rows), (ROWS - 1, &alone.rows));
        assert_close!(found.path.untrained, alone.path.untrained, 1e-12);
        assert_near!(
            DVector::from(found.path.errors.clone()),
            DVector::from(alone.path.errors.clone()),
            1e-6
        );
        assert_near!(found.residuals, alone.residuals, 1e-5);
    }
    Ok(())
}

#[test]
fn responses_that_are_analyzed_together_keep_their_own_groups() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let basis = Arc::new(Eigenbasis::of_features(draw.matrix(40, 5), Span::intercept(40))?);
    let mut responses = Vec::new();
    for count in [40, 8, 8, 20] {
        let groups = Groups::by_key((0..40).map(|row| row % count));
        responses.push(Response::new(draw.vector(40))?.with_groups(groups)?);
    }
    let together = analyze_each(&basis, &responses, &Plan::default());
    for (together, response) in together.into_iter().zip(responses) {
        let alone =
            analyze(&mut Decomposition::in_basis(basis.clone(), response)?, &Plan::default())?;
        let [together, alone] = [together?, alone].map(|analysis| analysis.cv.unwrap().path.errors);
        assert_near!(DVector::from(together), DVector::from(alone), 1e-9);
    }
    Ok(())
}
