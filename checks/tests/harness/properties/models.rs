//! Whole fits: preprocessing, prediction, intervals, the model file and networks.

use checks::data::{data_set, regression};
use checks::draw::Draw;
use checks::oracle::{self, Method, Problem};
use eigenflow::{
    Column, Ending, Error, Family, Gram, Inputs, KernelSummary, Missing, Plan, Regression,
    SolverChoice, Stop, Training,
};
use nalgebra::{DMatrix, DVector};

use super::for_all;
use crate::{assert_close, assert_near};

fn named<'a>(name: &str, values: &'a DVector<f64>) -> Column<'a> {
    Column::numbers(name, values.as_slice())
}

#[test]
fn a_table_fits_as_its_encoded_matrix_does() {
    for_all(12, (0..3_usize, 0..2_usize), |(which, solver), draw| {
        let name = ["linear", "rbf", "ntk"][which];
        let mut numbers = draw.matrix(40, 3).map(|z| 5.0 + 3.0 * z);
        let (covariate, offset, target) = (draw.vector(40), draw.vector(40), draw.vector(40));
        numbers[(2, 1)] = numbers.column(1).remove_row(2).mean();
        let indicators = |row: usize, column: usize| f64::from(row % 4 == column - 3);
        let scaled = oracle::standardized(&numbers);
        let encoded = DMatrix::from_fn(40, 7, |row, column| {
            if column < 3 { scaled[(row, column)] } else { indicators(row, column) }
        });
        // The category counts as one of four features, where the oracle's ntk divides by seven columns.
        let (parameter, encoded) = match name {
            "ntk" => (2.0, encoded * (7.0_f64 / 4.0).sqrt()),
            _ => (0.25, encoded),
        };
        let operator = oracle::kernel(name, parameter, &encoded, &encoded) / 40.0;
        let oracle = Problem {
            operator,
            unpenalized: DMatrix::from_columns(&[DVector::repeat(40, 1.0), covariate.clone()]),
            residual: &target - &offset,
        };
        let expected = oracle.refitted(&(0..40).collect::<Vec<_>>(), Method::Flow(3.0)) + &offset;

        let mut holed = numbers.clone();
        holed[(2, 1)] = f64::NAN;
        let by_rows = holed.transpose();
        let mut features = Column::of_rows(by_rows.as_slice(), 3);
        features.push(Column::labels(
            "group",
            ["a", "b", "c", "d", "unused"].map(String::from).into(),
            (0..40).map(|row| Some(row % 4)).collect(),
        )?);
        features.push(Column::numbers("constant", vec![0.1; 40]));
        let inputs = Inputs {
            covariates: vec![named("age", &covariate)],
            offset: Some(named("base", &offset)),
            ..features.into()
        };
        let mut settings = Regression {
            missing: Missing::Mean,
            plan: Plan { stop: Stop::At(3.0), ..Plan::default() },
            ..regression(name)
        };
        settings.solving.solver = [SolverChoice::Dense, SolverChoice::Lanczos][solver];
        let fitted = settings.fit(inputs.clone(), &target)?;
        let predictions = fitted.model.predict(&inputs)?.values;
        assert_near!(fitted.analysis.fit.fitted, expected, 1e-7);
        assert_near!(predictions, expected, 1e-7);
        assert_eq!(
            (
                fitted.usage.imputed,
                fitted.usage.columns.constant.clone(),
                fitted.usage.columns.categorical.clone()
            ),
            (1, vec!["constant".into()], vec![("group".into(), 4)])
        );
        assert_eq!(
            eigenflow::from_bytes(&eigenflow::to_bytes(&[&fitted.model])?)?[0]
                .predict(&inputs)?
                .values,
            predictions
        );
        if name == "linear" {
            let raw = DMatrix::from_fn(40, 8, |row, column| match column {
                0..3 => numbers[(row, column)],
                7 => covariate[row],
                _ => indicators(row, column),
            });
            let coefficients = DVector::from_iterator(
                8,
                fitted.model.coefficients().into_iter().map(|(_, value)| value),
            );
            assert_near!(
                (raw * coefficients + &offset).add_scalar(fitted.model.intercept()),
                expected,
                1e-7
            );
        }
        Ok(())
    });
}

#[test]
fn several_targets_fit_as_each_does_alone() -> anyhow::Result<()> {
    let (features, first) = Draw::new(0, 0).additive(60);
    let (mut second, third) = (first.map(f64::sin), first.map(f64::exp));
    second[5] = f64::NAN;
    let targets = [named("first", &first), named("second", &second), named("third", &third)];
    for (together, target) in
        regression("rbf").fit_each((&features).into(), &targets)?.iter().zip(&targets)
    {
        let alone = regression("rbf").fit(&features, target.clone())?;
        assert_eq!(
            (together.model.target(), &together.analysis.fit.fitted),
            (target.name.as_str(), &alone.analysis.fit.fitted)
        );
        assert_eq!(together.usage.rows.len(), if target.name == "second" { 59 } else { 60 });
    }
    Ok(())
}

#[test]
fn each_of_many_targets_keeps_its_own_path_and_its_own_failure() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(210);
    let mut values: Vec<_> =
        (1..=40).map(|noise| &truth + draw.vector(210) * (0.02 * f64::from(noise))).collect();
    let fit_all = |settings: &Regression, values: &[DVector<f64>]| {
        let targets: Vec<_> =
            (0..).zip(values).map(|(at, values)| named(&format!("t{at}"), values)).collect();
        settings.fit_each((&features).into(), &targets)
    };
    for family in [Family::Flow, Family::Ridge] {
        let settings =
            Regression { plan: Plan { family, ..Plan::default() }, ..Regression::default() };
        for (together, values) in fit_all(&settings, &values)?.into_iter().zip(&values) {
            let [together, alone] =
                [together, settings.fit(&features, values)?].map(|it| it.analysis.cv.unwrap());
            assert_close!(together.mse(), alone.mse(), 1e-7);
            assert_near!(together.residuals, alone.residuals, 1e-7);
            assert_eq!(together.path.times, alone.path.times);
            assert_near!(
                DVector::from(together.path.errors),
                DVector::from(alone.path.errors),
                1e-7
            );
        }
    }
    values[35].fill(1.0);
    let error = fit_all(&Regression::default(), &values).unwrap_err().to_string();
    assert!(error.starts_with("target t35: the target is constant"), "{error}");
    Ok(())
}

#[test]
fn many_targets_share_a_decomposition_where_few_would_not() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(1001);
    let targets: Vec<_> = (0..6).map(|_| &truth + draw.vector(1001)).collect();
    let columns: Vec<Column<'_>> = targets.iter().map(Column::from).collect();
    let settings =
        Regression { plan: Plan { stop: Stop::Reml, ..Plan::default() }, ..regression("rbf") };
    let few = settings.fit_each((&features).into(), &columns[..2])?.remove(0).analysis;
    let many = settings.fit_each((&features).into(), &columns)?.remove(0).analysis;
    assert_eq!((few.solver, many.solver), ("lanczos", "dense"));
    assert_near!(few.fit.fitted, many.fit.fitted, 1e-6);
    Ok(())
}

#[test]
fn intervals_cover_new_rows() -> anyhow::Result<()> {
    let mut covered = [0.0; 2];
    for stream in 0..40 {
        let mut draw = Draw::new(0, stream);
        let (features, truth) = draw.additive(400);
        let target = truth + draw.vector(400).map(|z| 0.3 * z.exp());
        let model = regression("rbf")
            .fit(&features.rows(0, 100).into_owned(), &target.rows(0, 100).into_owned())?
            .model;
        let predictions = model.predict(&(&features).into())?.values.rows(100, 300).into_owned();
        let errors = (&predictions - target.rows(100, 300)).abs();
        for (covered, level) in covered.iter_mut().zip([0.5, 0.9]) {
            let widths = model.half_widths(&predictions, level)?;
            *covered +=
                errors.zip_map(&widths, |error, width| f64::from(error <= width)).mean() / 40.0;
        }
        assert!(matches!(
            model.half_widths(&predictions, 0.999),
            Err(Error::TooFewResiduals { needed: 999, found: 100, .. })
        ));
    }
    // The standard errors are 0.009 and 0.0055.
    assert!((covered[0] - 0.5).abs() < 0.035 && (covered[1] - 0.9).abs() < 0.02, "{covered:?}");
    Ok(())
}

#[test]
fn a_trained_network_reports_in_the_targets_units() -> anyhow::Result<()> {
    let (features, target) = data_set("diabetes");
    let (inputs, column) = (Inputs::from(&features), Column::from(&target));
    let training = Training { width: 40, rate: 0.1, ..Training::default() };
    let trained = training.run(&inputs, &column, Some((&inputs, &column)))?;
    let (steps, fit_steps) = (trained.steps, trained.fitted.analysis.fit.filter.value());
    assert_eq!(
        trained.fitted.model.kernel(),
        KernelSummary::Network { width: 40, depth: training.depth }
    );
    let last = trained.curves[trained.curves.len() - 1];
    assert!(
        last.step == steps
            && trained.fitted.analysis.test.log10_p_value < -20.0
            && trained.departure < 0.5
    );
    assert_close!(trained.fitted.model.predict(&inputs)?.mse(&column)?, last.network_train, 1e-10);
    assert_close!(last.kernel_test.unwrap(), last.kernel_train, 1e-8);
    assert_close!(last.network_train, last.kernel_train, 0.15);
    let by_reml = Training { stop: Stop::Reml, ..training.clone() }.run(&inputs, &column, None)?;
    assert_eq!(by_reml.steps as f64, by_reml.fitted.analysis.reml.unwrap().filter.value());

    let rescaled = (&target * 1e6).add_scalar(-3.0);
    let longer =
        Training { continue_to: 2 * steps, ..training }.run(&inputs, &(&rescaled).into(), None)?;
    assert_eq!((longer.steps, longer.curves[longer.curves.len() - 1].step), (steps, 2 * steps));
    assert_eq!(longer.fitted.analysis.fit.filter.value(), fit_steps);
    assert_close!(longer.departure, trained.departure, 1e-6);
    Ok(())
}

#[test]
fn a_network_that_outruns_its_kernel_stops_before_it_overfits() -> anyhow::Result<()> {
    let mut ratios = Vec::new();
    for seed in 0..4 {
        let mut draw = Draw::new(0, seed);
        let [(features, target), (new, new_target)] = [300, 1000].map(|rows| {
            let (features, truth) = draw.additive(rows);
            (features, truth + draw.vector(rows) * 0.2)
        });
        let (inputs, column) = (Inputs::from(&features), Column::from(&target));
        let test = Some((&(&new).into(), &(&new_target).into()));
        let training = Training { width: 40, rate: 0.1, stop: Stop::Cv, ..Training::default() };
        let trained = training.run(&inputs, &column, test)?;
        let stop = trained.curves[trained.curves.len() - 1];
        let closeness = stop.network_train / trained.target_error.unwrap();
        assert!(trained.ending == Ending::Reached && (0.97..=1.0).contains(&closeness));

        let by_the_clock = Training { stop: Stop::At(trained.fitted.stop()), ..training };
        let overrun = by_the_clock.run(&inputs, &column, test)?.curves.pop().unwrap();
        assert!(stop.step == trained.steps && stop.step < overrun.step);
        ratios.push(stop.network_test.unwrap() / overrun.network_test.unwrap());
    }
    assert!(DVector::from_vec(ratios.clone()).mean() < 1.0, "{ratios:?}");
    Ok(())
}

#[test]
fn a_supplied_kernel_is_joined_by_id_and_subset() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, mut target) = draw.additive(50);
    let kernel = oracle::kernel("rbf", 0.1, &features, &features);
    target[7] = f64::NAN;
    let ids = |rows: &[usize]| rows.iter().map(|row| format!("line{row}")).collect::<Vec<_>>();
    let (table, kept): (Vec<usize>, Vec<usize>) =
        ((0..45).collect(), (0..45).filter(|&row| row != 7).collect());
    let settings = Regression {
        plan: Plan { family: Family::Ridge, ..Plan::default() },
        ..Regression::default()
    };
    let subset = kernel.select_rows(&kept).select_columns(&kept);
    let expected =
        settings.fit(Gram::from(&subset), &target.select_rows(&kept))?.analysis.fit.fitted;

    let (down, across) = (draw.split(50, 50).0, draw.split(50, 50).0);
    let (shuffled, leading) = (
        kernel.select_rows(&down).select_columns(&across),
        kernel.view((0, 0), (45, 45)).into_owned(),
    );
    let labelled = Gram {
        row_labels: Some(ids(&down)),
        column_labels: Some(ids(&across)),
        ..(&shuffled).into()
    };
    let by_rows = Gram {
        values: Vec::from(shuffled.transpose().data).into(),
        by_rows: true,
        ..labelled.clone()
    };
    for (gram, ids) in [
        (labelled.clone(), Some(ids(&table))),
        (by_rows, Some(ids(&table))),
        (Gram::from(&leading), None),
    ] {
        let inputs = Inputs { ids, ..Inputs::from(gram) };
        let fitted = settings.fit(inputs.clone(), &target.select_rows(&table))?;
        assert_eq!((fitted.usage.without_target, &fitted.usage.rows), (1, &kept));
        assert_near!(fitted.analysis.fit.fitted, expected, 1e-10);
        assert_near!(fitted.model.predict(&inputs)?.values.select_rows(&kept), expected, 1e-9);
    }
    let strangers = Inputs { ids: Some(ids(&[1, 2, 77, 3, 88])), ..labelled.into() };
    let error = settings.fit(strangers, &draw.vector(5)).unwrap_err();
    assert!(error.to_string().ends_with("line77, line88"), "{error}");
    Ok(())
}
