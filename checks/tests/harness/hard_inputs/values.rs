use anyhow::Result;
use checks::data::{data_set, regression};
use checks::draw::{Draw, geometric};
use checks::oracle::{self, Modes};
use eigenflow::de::Task;
use eigenflow::filters::Decomposition;
use eigenflow::numerics::Mode;
use eigenflow::reml::Status;
use eigenflow::{Column, Curve, Family, Filter, Inputs, Plan, Regression, Spectrum, Stop};
use nalgebra::{DMatrix, DVector, dvector};

use super::{on_both_solvers, stopped, supplied};
use crate::{assert_close, assert_near};

#[test]
fn duplicate_rows_share_their_mean() -> Result<()> {
    let fit = Decomposition::new(&DMatrix::repeat(2, 2, 1.0), &dvector![0.0, 1.0])?
        .fit(Filter::flow(f64::INFINITY)?)?;
    assert_near!(fit.fitted, dvector![0.5, 0.5], 1e-14);
    assert_near!(fit.weights, dvector![0.25, 0.25], 1e-14);
    Ok(())
}

#[test]
fn a_rounded_kernel_fits_like_the_exact_one() -> Result<()> {
    let (features, target) = data_set("diabetes");
    let scaled = oracle::standardized(&features);
    let kernel = &scaled * scaled.transpose();
    let six_digits = |value: f64| format!("{value:.5e}").parse().unwrap();
    // The second is nudged before it is rounded, which leaves it asymmetric too.
    for rounded in [
        kernel.map(|value| f64::from(value as f32)),
        kernel.map_with_location(|i, j, value| six_digits(value * (1.0 + 1e-7 * f64::from(i > j)))),
    ] {
        let plan = Plan { stop: Stop::At(1e9), always_cross_validate: true, ..Plan::default() };
        let [found, exact] = [&rounded, &kernel].map(|kernel| {
            Regression { plan, ..Regression::default() }
                .fit(supplied(kernel), &target)
                .unwrap()
                .analysis
        });
        assert_close!(found.df, 10.0, 1e-12);
        assert_close!(found.cv.unwrap().mse(), exact.cv.unwrap().mse(), 1e-3);
        for settings in on_both_solvers() {
            assert_close!(
                settings.fit(supplied(&rounded), &target)?.analysis.reml.unwrap().filter.value(),
                2.861_731_11,
                1e-4
            );
        }
    }
    Ok(())
}

#[test]
fn features_far_from_zero_fit_like_centred_ones() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let far = DMatrix::from_fn(500, 1, |_, _| 1e6 + draw.uniform());
    let near = far.add_scalar(-1e6 - 0.5);
    let target = near.column(0).map(|x| (4.0 * x).sin()) + draw.vector(500) * 0.1;
    for kernel in ["rbf", "linear"] {
        let settings = Regression { standardize: false, ..stopped(kernel, Family::Flow, 1e4) };
        assert_near!(
            settings.fit(&far, &target)?.model.predict(&(&far).into())?.values,
            settings.fit(&near, &target)?.analysis.fit.fitted,
            1e-9
        );
    }
    Ok(())
}

#[test]
fn scale_changes_nothing_else() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(120);
    let (kernel, target) =
        (oracle::kernel("rbf", 0.1, &features, &features), truth + draw.vector(120) * 0.3);
    for settings in on_both_solvers() {
        let plain = settings.fit(supplied(&kernel), &target)?.analysis;
        for (of_kernel, of_target) in [(1e12, 1.0), (1e-12, 1e12), (1.0, 1e-12)] {
            let scaled =
                settings.fit(supplied(&(&kernel * of_kernel)), &(&target * of_target))?.analysis;
            assert_close!(scaled.fit.filter.value() * of_kernel, plain.fit.filter.value(), 1e-9);
            assert_close!(scaled.test.log10_p_value, plain.test.log10_p_value, 1e-8);
            assert_close!(scaled.df, plain.df, 1e-8);
            assert_near!(scaled.fit.fitted / of_target, plain.fit.fitted, 1e-8);
        }
    }
    let modes = Modes::power_law(1.5, 2.0, 500);
    let tiny =
        Modes(modes.0.iter().map(|&(eigenvalue, power)| (1e-18 * eigenvalue, power)).collect());
    let [plain, tiny] = [modes, tiny]
        .map(|modes| Task::new(checks::claims::curves::tabulated(&modes).unwrap(), 0.01).unwrap());
    assert_close!(tiny.ridge(100, 0.0)?.kappa, 1e-18 * plain.ridge(100, 0.0)?.kappa, 1e-11);
    assert_close!(tiny.best_flow(100)?.risk.total(), plain.best_flow(100)?.risk.total(), 1e-10);
    Ok(())
}

#[test]
fn longley_has_nists_certified_coefficients() -> Result<()> {
    let certified = [
        15.061_872_271_373_3,
        -0.035_819_179_292_591,
        -2.020_229_803_816_83,
        -1.033_226_867_173_59,
        -0.051_104_105_653_580_7,
        1_829.151_464_613_55,
    ];
    let (features, target) = data_set("longley");
    for (lambda, standardize) in [(0.0, true), (1e-15, true), (0.0, false), (1e-15, false)] {
        let model = Regression { standardize, ..stopped("linear", Family::Ridge, lambda) }
            .fit(&features, &target)?
            .model;
        assert_close!(model.intercept(), -3_482_258.634_595_82, 1e-9);
        model
            .coefficients()
            .iter()
            .zip(certified)
            .for_each(|((_, found), certified)| assert_close!(*found, certified, 1e-9));
    }
    Ok(())
}

#[test]
fn wide_ill_conditioned_features_still_interpolate() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, target) = (draw.features(12, 30, &geometric(1.0, 1e-16, 12)), draw.vector(12));
    assert_near!(
        &features
            * checks::claims::decomposed(&features, &target)?.fit(Filter::ridge(0.0)?)?.weights,
        target,
        1e-6
    );
    Ok(())
}

#[test]
fn constant_and_duplicated_columns_do_no_harm() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (x, w, target) = (draw.vector(30), draw.vector(30), draw.vector(30));
    let column =
        |name: &str, values: &DVector<f64>| Column::numbers(name, values.as_slice().to_vec());
    let plain = Inputs { covariates: vec![column("w", &w)], ..vec![column("x", &x)].into() };
    let features =
        vec![column("x", &x), column("copy", &x), column("flat", &DVector::repeat(30, 0.1))];
    let mut messy = Inputs { covariates: plain.covariates.clone(), ..features.into() };
    messy.covariates.push(column("shifted", &(&w * 3.0).add_scalar(1.0)));
    let [plain, messy] = [plain, messy]
        .map(|inputs| stopped("linear", Family::Ridge, 0.0).fit(inputs, &target).unwrap());
    assert_eq!(messy.usage.columns.constant, ["flat"]);
    assert_near!(messy.analysis.fit.fitted, plain.analysis.fit.fitted, 1e-12);
    assert_close!(messy.model.coefficients()[1].1, plain.model.coefficients()[0].1 / 2.0, 1e-12);
    Ok(())
}

/// An n × n matrix would take 20 GB, and its decomposition hours.
#[test]
fn many_rows_and_a_strong_signal_give_a_finite_log_p() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.orthonormal(50_001, 11);
    let features = oracle::standardized(&features.columns(0, 10).into());
    let target = features.column_sum() + draw.vector(50_001);
    let analysis = regression("linear").fit(&features, &target)?.analysis;
    assert_eq!((analysis.test.p_value(), analysis.solver), (0.0, "dense"));
    // The columns are nearly orthonormal, so H is nearly a projection and the law nearly Beta.
    assert_close!(
        analysis.test.gaussian_log10_p_value,
        oracle::beta_log_tail(5, 24_995, analysis.test.statistic) / std::f64::consts::LN_10,
        1e-3
    );
    assert_close!(analysis.cv.unwrap().mse(), 1.0, 0.03);
    Ok(())
}

#[test]
fn an_exact_linear_target_is_unbounded_and_fitted_exactly() -> Result<()> {
    let features = Draw::new(0, 0).matrix(200, 3);
    let target = features.column_sum().add_scalar(1e3);
    for settings in on_both_solvers() {
        let analysis = settings.fit(&features, &target)?.analysis;
        assert_eq!(analysis.reml.unwrap().status, Status::Unbounded, "{}", analysis.solver);
        assert!(
            (-1e4..-50.0).contains(&analysis.test.gaussian_log10_p_value)
                && analysis.test.p_value() < 1e-15
        );
        assert_near!(analysis.fit.fitted, target, 1e-10);
    }
    Ok(())
}

#[test]
fn flows_curve_keeps_its_digits_at_both_extremes() -> Result<()> {
    let eigenvalues = (1..20).map(|k| f64::from(k).powi(-2)).chain([1e-12, -1e-17]);
    let modes = eigenvalues.map(|eigenvalue| Mode {
        eigenvalue,
        power: eigenvalue.max(0.0),
        multiplicity: 1,
    });
    // With as many rows as modes and no noise, endless training recovers the target.
    let square = Task::new(Spectrum::tabulated(modes)?, 0.0)?;
    assert!(square.best_flow(20)?.risk.total() < 1e-20);
    assert_close!(square.flow(20, 1e9)?.risk.total(), 1e-12, 0.99);

    let (smooth, size) = (Task::new(Spectrum::power_law(10.0, 100.0)?, 0.0)?, 1_000_000_000_000);
    let ridgeless = smooth.ridge(size, 0.0)?.risk.total();
    assert!(ridgeless > 0.0);
    assert_close!(smooth.best_flow(size)?.risk.total(), ridgeless, 1e-6);
    let risks: Vec<f64> = [1e3, 1e20, 1e60, 1e100]
        .iter()
        .map(|&time| smooth.flow(size, time).unwrap().risk.total())
        .collect();
    assert!(risks.is_sorted_by(|a, b| a > b) && risks[3] > ridgeless, "{risks:?}");

    let logarithm = |alpha_prime| {
        anyhow::Ok(Curve::new(Spectrum::power_law(1.1, alpha_prime)?).compute()?.logarithm)
    };
    assert!(logarithm(3.2)? && !logarithm(3.21)?);
    Ok(())
}
