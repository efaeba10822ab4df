//! Ordinary tables on which a careless default is wrong.

use anyhow::Result;
use checks::data::regression;
use checks::draw::Draw;
use eigenflow::{Column, Error, Family, Inputs, KernelSummary, Plan, Regression, Stop, Training};
use nalgebra::{DMatrix, DVector};

use super::{labels, on_both_solvers, stopped, supplied};
use crate::{assert_close, assert_near, assert_refused};

#[test]
fn without_an_intercept_no_feature_is_centred() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(200, 1).add_scalar(15.0);
    let target = features.column(0) * 3.0 + draw.vector(200);
    let fit = Regression { intercept: false, ..Regression::default() }.fit(&features, &target)?;
    assert_close!(fit.coefficients()[0].1, 3.0, 0.01);
    assert_eq!(fit.intercept(), 0.0);
    // A column of the user's own then serves as the intercept.
    let (features, target) = (features.insert_column(1, 2.0), target.add_scalar(100.0));
    let own = Regression { intercept: false, ..stopped("linear", Family::Ridge, 0.0) }
        .fit(&features, &target)?;
    assert_close!(own.coefficients()[1].1, 50.0, 0.03);
    Ok(())
}

#[test]
fn a_thin_column_is_scaled_by_its_reach_and_held_within_its_range() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    for (rows, active, is_thin) in [(200, 9, true), (200, 10, false), (50, 4, true), (50, 5, false)]
    {
        let features = DMatrix::from_fn(rows, 1, |row, _| 7.0 + 3.0 * f64::from(row < active));
        let target = features.column(0) + draw.vector(rows);
        let fit = stopped("linear", Family::Ridge, 1.0).fit(&features, &target)?;
        let share = f64::from(active as u32) / rows as f64;
        let eigenvalue = if is_thin { 4.0 * share / (1.0 - share) } else { 1.0 };
        assert_close!(fit.df(), eigenvalue / (eigenvalue + 1.0), 1e-12);
        let at = fit.predict(&DMatrix::from_column_slice(4, 1, &[7.0, 10.0, -50.0, 500.0]))?;
        assert_eq!(
            (at[0] == at[2], at[1] == at[3], fit.usage.columns.thin.len()),
            (is_thin, is_thin, is_thin.into())
        );
    }
    Ok(())
}

#[test]
fn a_column_that_is_left_out_costs_no_rows() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (x, target) = (draw.vector(60), draw.vector(60));
    let column = |name: &str, cell: &dyn Fn(usize) -> f64| {
        Column::numbers(name, (0..60).map(cell).collect::<Vec<_>>())
    };
    let features = vec![
        column("x", &|row| if row == 0 { f64::NAN } else { x[row] }),
        column("flag", &|row| if row % 3 == 0 { 1.0 } else { f64::NAN }),
        column("empty", &|_| f64::NAN),
        // This one varies only in the row that x costs.
        column("late", &|row| [5.0, f64::NAN].get(row).copied().unwrap_or(1.0)),
    ];
    let fit = Regression::default().fit(features, &target)?;
    assert_eq!((fit.usage.rows.len(), fit.usage.dropped), (59, 1));
    assert_eq!(fit.usage.columns.constant, ["flag", "empty", "late"]);
    Ok(())
}

#[test]
fn a_missing_category_is_a_level_and_a_float_is_its_whole_number() -> Result<()> {
    let codes = (0..90).map(|row| [Some(0), Some(1), Some(2), None][row % 4]);
    let target = DVector::from_fn(90, |row, _| [1.0, 9.0, 9.0, 4.0][row % 4]);
    let column = labels("g", &["1", "3", "3.0"], codes);
    let fit = stopped("linear", Family::Ridge, 0.0).fit(vec![column], &target)?;
    let names: Vec<String> = fit.coefficients().into_iter().map(|(name, _)| name).collect();
    assert_eq!(
        (fit.usage.rows.len(), names),
        (90, ["g=1", "g=3", "g=(missing)"].map(String::from).into())
    );
    let new = vec![labels("g", &["1.00", "3"], [Some(0), Some(1), None].into_iter())];
    let predictions = fit.model.predict(&new.into())?;
    assert_near!(predictions.values, DVector::from_vec(vec![1.0, 9.0, 4.0]), 1e-12);
    assert!(predictions.substitutions.is_empty());
    Ok(())
}

#[test]
fn a_category_counts_once_in_the_default_gamma() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(40);
    let mut columns = Column::of_columns(&features.as_slice()[..120], 40);
    columns.push(labels("site", &["a", "b", "c", "d", "e"], (0..40).map(|row| Some(row % 5))));
    assert_eq!(
        regression("rbf").fit(columns, &target)?.model.kernel(),
        KernelSummary::Rbf { gamma: 0.25 }
    );
    Ok(())
}

#[test]
fn copies_are_grouped_and_chance_ties_are_not() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let coin = |draw: &mut Draw, columns| draw.matrix(200, columns).map(|z| f64::from(z > 0.0));
    let (fine, coarse, noise) = (draw.matrix(200, 3), coin(&mut draw, 3), draw.vector(200));
    let flips = coin(&mut draw, 1).column(0).into_owned();
    let districts = fine.select_rows(&(0..200).map(|row| row % 25).collect::<Vec<_>>());
    let decided = &coarse * DVector::from_vec(vec![1.0, 2.5, 4.75]);
    let copies = |features: &DMatrix<f64>, target: &DVector<f64>, repeated: usize| {
        let rows: Vec<usize> = (0..200).chain(0..repeated).collect();
        let fit =
            Regression::default().fit(&features.select_rows(&rows), &target.select_rows(&rows))?;
        anyhow::Ok(fit.usage.copies)
    };
    // Each of these columns is coarse, and together they tell all rows apart.
    let many = coin(&mut draw, 40);
    for (features, target) in [(&fine, &noise), (&fine, &flips), (&coarse, &noise), (&many, &flips)]
    {
        for repeated in [0, 1, 30, 200] {
            assert_eq!(copies(features, target, repeated)?, repeated);
        }
    }
    for (features, target) in [(&coarse, &flips), (&districts, &flips), (&coarse, &decided)] {
        assert_eq!(copies(features, target, 0)?, 0);
    }
    let twice: Vec<usize> = (0..200).chain(0..200).collect();
    let (features, target) = (fine.select_rows(&twice), noise.select_rows(&twice));
    let fit = Regression::default().fit(supplied(&(&features * features.transpose())), &target)?;
    assert_eq!((fit.usage.copies, fit.usage.groups), (200, Some(200)));
    assert!(
        fit.to_string().contains("200 row(s) repeat another")
            && fit.to_string().contains("leave-group-out")
    );
    let trained = Training { width: 8, ..Training::default() }.run(
        &(&features).into(),
        &(&target).into(),
        None,
    )?;
    assert_eq!(trained.fitted.analysis.cv.map(|cv| cv.folds), Some(200));
    Ok(())
}

#[test]
fn a_stacked_table_has_the_curve_of_its_distinct_rows() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(240);
    let target = truth + draw.vector(240) * 0.1;
    let twice: Vec<usize> = (0..240).chain(0..240).collect();
    let curve = |features: &DMatrix<f64>, target: &DVector<f64>, sizes: &[usize]| {
        regression("rbf").learning_curve(features.into(), &target.into(), Some(sizes), None)
    };
    let once = curve(&features, &target, &[60, 120, 240])?;
    let stacked =
        curve(&features.select_rows(&twice), &target.select_rows(&twice), &[120, 240, 480])?;
    for (stacked, once) in stacked.points.iter().zip(&once.points) {
        assert_close!(stacked.test_mse, once.test_mse, 0.1);
    }
    assert_close!(stacked.trend.std_error, once.trend.std_error, 1e-3);
    let last_doubling = stacked.points[1].test_mse / stacked.points[2].test_mse;
    assert_close!(stacked.trend.exponent, last_doubling.log2(), 1e-9);
    Ok(())
}

#[test]
fn a_curve_of_groups_trains_on_the_rows_that_it_names() -> Result<()> {
    let features = Draw::new(0, 0).matrix(120, 3);
    let names = (0..12).map(|group| format!("g{group}")).collect();
    let groups = Column::labels("group", names, (0..120).map(|row| Some(row / 10)).collect())?;
    let curve = |sizes, lambda| {
        let inputs = Inputs { groups: Some(groups.clone()), ..(&features).into() };
        Regression::default().learning_curve(inputs, &groups, sizes, lambda)
    };
    // The default sizes stop before fewer than four groups are left.
    let sizes: Vec<usize> = curve(None, None)?.points.iter().map(|point| point.size).collect();
    assert_eq!(sizes, [60, 120]);
    // Each group is its own class, so the mean of any k others misses it by exactly 1 + 1/k.
    let points = curve(Some(&[10, 24, 26]), Some(1e9))?.points;
    for (point, (size, others)) in points.iter().zip([(10, 1.0), (24, 2.0), (26, 3.0)]) {
        assert_eq!(point.size, size);
        assert_close!(point.test_mse, 1.0 + 1.0 / others, 1e-6);
    }
    Ok(())
}

#[test]
fn groups_that_leave_nothing_to_predict_are_refused() {
    let (features, target) = Draw::new(0, 0).additive(30);
    let site = labels("site", &["a", "b", "c"], (0..30).map(|row| Some(row % 3)));
    let one = labels("all", &["a"], (0..30).map(|_| Some(0)));
    for settings in on_both_solvers() {
        for (groups, covariates) in [(one.clone(), vec![]), (site.clone(), vec![site.clone()])] {
            let inputs = Inputs { groups: Some(groups), covariates, ..(&features).into() };
            assert_refused!(settings.fit(inputs, &target), "no row can be cross-validated");
        }
    }
}

#[test]
fn one_wild_target_is_named_and_is_no_signal() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (mut features, mut target) = (draw.matrix(200, 5), draw.vector(200));
    features.row_mut(16).fill(2.5);
    (target[16], target[3]) = (1e4, f64::NAN);
    let summary = Regression::default().fit(&features, &target)?.summary();
    assert_eq!(summary.stop.dominant_row, Some(17));
    assert!(
        summary.verdicts.signal.contains("no evidence")
            && summary.verdicts.error.contains("Row 17"),
        "{summary}"
    );
    Ok(())
}

#[test]
fn a_test_error_is_a_mean_over_the_rows_that_have_a_target() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(30);
    let predictions =
        Regression::default().fit(&features, &target)?.model.predict(&(&features).into())?;
    let shifted = predictions
        .values
        .map_with_location(|row, _, value| if row < 20 { f64::NAN } else { value + 2.0 });
    assert_close!(predictions.mse(&(&shifted).into())?, 4.0, 1e-12);
    Ok(())
}

#[test]
fn a_kinship_matrix_from_incomplete_calls_fits_as_its_nearest_kernel() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let seen = DMatrix::from_fn(150, 60, |_, _| f64::from(draw.uniform() > 0.05));
    let calls = draw.matrix(150, 60).component_mul(&seen);
    let kernel = (&calls * calls.transpose()).component_div(&(&seen * seen.transpose()));
    let target = &calls * draw.vector(60) / 8.0 + draw.vector(150);
    let centring = DMatrix::identity(150, 150).add_scalar(-1.0 / 150.0);
    let mut eigen = (&centring * &kernel * &centring).symmetric_eigen();
    assert!(eigen.eigenvalues.min() < -0.005 * eigen.eigenvalues.max());
    eigen.eigenvalues.apply(|value| *value = value.max(0.0));
    let nearest = Regression::default().fit(supplied(&eigen.recompose()), &target)?;
    for settings in on_both_solvers() {
        for scale in [1.0, 1e4] {
            let fit = settings.fit(supplied(&(&kernel * scale)), &target)?;
            assert_near!(fit.analysis.fit.fitted, nearest.analysis.fit.fitted, 1e-9);
        }
    }
    Ok(())
}

#[test]
fn both_solvers_find_the_identity_plus_a_constant_unidentifiable() {
    for (rows, constant) in [(50, 1.0), (300, 1.0), (300, 50.0), (701, 0.3)] {
        let (kernel, target) =
            (DMatrix::identity(rows, rows).add_scalar(constant), Draw::new(0, 0).vector(rows));
        for settings in on_both_solvers() {
            assert_refused!(settings.fit(supplied(&kernel), &target), "unidentifiable");
            let fixed =
                Regression { plan: Plan { stop: Stop::At(1.0), ..Plan::default() }, ..settings };
            assert_eq!(fixed.fit(supplied(&kernel), &target).unwrap().p_value(), 1.0);
        }
    }
}

#[test]
fn a_slow_lanczos_run_falls_back_to_the_dense_solver() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(1001);
    let solver = |noise: f64, draw: &mut Draw| {
        anyhow::Ok(
            regression("rbf")
                .fit(&features, &(&truth + draw.vector(1001) * noise))?
                .analysis
                .solver,
        )
    };
    assert_eq!([solver(1.0, &mut draw)?, solver(1e-4, &mut draw)?], ["lanczos", "dense"]);
    Ok(())
}

#[test]
fn a_failure_has_one_shape_however_deep_it_arose() {
    let (features, target) = Draw::new(0, 0).additive(30);
    let plan = |stop| Plan { family: Family::Descent { rate: 50.0 }, stop, ..Plan::default() };
    let fit = |stop, count| {
        Regression { plan: plan(stop), ..Regression::default() }
            .fit_each((&features).into(), &vec![(&target).into(); count])
    };
    for error in [fit(Stop::Reml, 1), fit(Stop::At(3.0), 1), fit(Stop::Reml, 2)] {
        let error = error.unwrap_err();
        assert!(
            matches!(error.cause(), Error::Filter(eigenflow::filters::Error::RateTooLarge { .. })),
            "{error:?}"
        );
    }
}
