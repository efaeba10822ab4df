//! R13, R17, R18 and D13: what a whole fit promises, against rows that it never saw.

use anyhow::{Context, Result};
use eigenflow::{Column, Fitted, Inputs, KernelChoice, Regression};
use nalgebra::{DMatrix, DVector};

use crate::Trial;
use crate::data::{data_set, regression};
use crate::draw::Draw;

const HELD_OUT: usize = 2000;

/// An ordinary table on which a careless estimate of the error goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Table {
    Plain,
    Copies,
    Groups,
    ThinColumns,
    Classes,
    CoarseTies,
}

impl Table {
    /// The features, the target and each row's group.
    fn rows(self, draw: &mut Draw, rows: usize) -> (DMatrix<f64>, DVector<f64>, Vec<f64>) {
        let size = if self == Self::Groups { 4 } else { 1 };
        let of_group: Vec<usize> = (0..rows).map(|row| row / size).collect();
        let (features, truth) = draw.additive(rows);
        let (mut features, truth) = (features.select_rows(&of_group), truth.select_rows(&of_group));
        let mut target = &truth + draw.vector(rows).select_rows(&of_group) * 0.3;
        match self {
            Self::Plain | Self::Copies => (),
            Self::Groups => {
                features += draw.matrix(rows, 10) * 0.1;
                target += draw.vector(rows) * 0.1;
            }
            Self::ThinColumns => {
                let own = features.column(0).into_owned();
                features = draw.matrix(rows, 200).map(|value| (value - 2.6).max(0.0));
                target = &own + draw.vector(rows) * 0.5;
                features.set_column(0, &own);
            }
            Self::Classes => {
                target.apply(|value| *value = f64::from(*value > 0.0) + f64::from(*value > 0.4))
            }
            Self::CoarseTies => {
                features = features.columns(0, 3).map(|value| f64::from(value > 0.0));
                let parity = features.column_sum().map(|sum| sum % 2.0);
                target = parity.map(|parity| f64::from(draw.uniform() < 0.15 + 0.7 * parity));
            }
        }
        (features, target, of_group.into_iter().map(|group| group as f64).collect())
    }

    /// The default fit, and its promised and its held-out error. For classes those are error rates.
    fn errors(self, draw: &mut Draw, kernel: &str, rows: usize) -> Result<(Fitted, [f64; 2])> {
        let (mut features, mut target, groups) = self.rows(draw, rows);
        if self == Self::Copies {
            let twice: Vec<usize> = (0..rows).map(|row| row % (rows / 2)).collect();
            (features, target) = (features.select_rows(&twice), target.select_rows(&twice));
        }
        let groups = (self == Self::Groups).then(|| Column::numbers("group", groups));
        let column = if self == Self::Classes { classes(&target)? } else { (&target).into() };
        let fit = regression(kernel).fit(Inputs { groups, ..(&features).into() }, column)?;
        let (new, truth, _) = self.rows(draw, HELD_OUT);
        let errors = fit.predict(&new)? - truth;
        let pair = match fit.cv_accuracy() {
            Some(accuracy) => [1.0 - accuracy, errors.map(|error| f64::from(error != 0.0)).mean()],
            None => [
                fit.cv_mse().context("the default cross-validates")?,
                errors.map(|error| error * error).mean(),
            ],
        };
        Ok((fit, pair))
    }
}

/// Whole numbers from 0 up, as the labels of classes.
pub fn classes(codes: &DVector<f64>) -> Result<Column<'static>> {
    let levels = (0..=codes.max() as u32).map(|code| code.to_string()).collect();
    Ok(Column::labels("class", levels, codes.iter().map(|&code| Some(code as u32)).collect())?)
}

/// The promised error is the held-out error, on average over draws, on both sides of the solver switch.
pub fn r13_the_promised_error_is_kept(trial: &mut Trial) -> Result<()> {
    let tables = [
        Table::Plain,
        Table::Copies,
        Table::Groups,
        Table::ThinColumns,
        Table::Classes,
        Table::CoarseTies,
    ];
    for (stream, table) in tables.into_iter().enumerate() {
        let mut draw = trial.draw(stream);
        // The draws have about 2400 independent rows between them, for a standard error of 3%.
        let dependence = match table {
            Table::Copies => 2,
            Table::Groups => 3,
            _ => 1,
        };
        let small = if table == Table::ThinColumns { "linear" } else { "rbf" };
        let sides = [(small, 200, "dense"), ("rbf", 1200, "lanczos")];
        for &(kernel, rows, solver) in &sides[..1 + usize::from(trial.thorough)] {
            let (mut sums, mut taken, draws) = ([0.0; 2], 0.0, 3600 * dependence / rows);
            for _ in 0..draws {
                let (fit, [promised, held_out]) = table.errors(&mut draw, kernel, rows)?;
                sums = [sums[0] + promised, sums[1] + held_out];
                taken += f64::from(fit.analysis.solver == solver) / draws as f64;
            }
            trial.within(
                format!("held-out over promised, {table:?}, {rows} rows"),
                sums[1] / sums[0],
                1.0,
                0.15,
            );
            if table == Table::Plain {
                trial.at_least(
                    format!("share of plain fits of {rows} rows by {solver}"),
                    taken,
                    0.6,
                );
            }
        }
    }
    Ok(())
}

/// A target as a function of two numbers.
type Formula = fn(f64, f64) -> f64;

/// The automatic kernel is near the best of a grid in hindsight, and its p-value allows for the choice.
pub fn r17_the_automatic_kernel(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    let with = |kernel| Regression { kernel, ..Regression::default() };
    let truths: [(&str, Formula); 3] = [
        ("linear", |a, b| a + b),
        ("smooth", |a, b| a * b),
        ("fine", |a, b| 2.0 * (4.0 * a).sin() * (3.0 * b).cos()),
    ];
    let mut draw = trial.draw(0);
    for (name, truth) in truths {
        let is_fine = name == "fine";
        for (rows, draws) in [(250, if is_fine { 40 } else { 6 }), (2000, is_fine.into())] {
            let mut sums = [0.0; 2];
            for _ in 0..draws {
                let [(features, target), (new, new_target)] = [rows, HELD_OUT].map(|rows| {
                    let features = DMatrix::from_fn(rows, 2, |_, _| 3.0 * draw.uniform() - 1.5);
                    let target = DVector::from_fn(rows, |row, _| {
                        truth(features[(row, 0)], features[(row, 1)]) + draw.normal()
                    });
                    (features, target)
                });
                let error = |kernel| {
                    anyhow::Ok(
                        (with(kernel).fit(&features, &target)?.predict(&new)? - &new_target)
                            .norm_squared(),
                    )
                };
                let rbf = [0.1, 0.6, 3.0].map(|gamma| KernelChoice::Rbf { gamma: Some(gamma) });
                let grid = rbf
                    .into_iter()
                    .chain([KernelChoice::Linear])
                    .map(error)
                    .collect::<Result<Vec<_>>>()?;
                sums = [
                    sums[0] + error(KernelChoice::Auto)?,
                    sums[1] + grid.into_iter().fold(f64::INFINITY, f64::min),
                ];
            }
            if draws > 0 {
                trial.at_most(
                    format!("test error over a grid's best, {name}, {rows} rows"),
                    sums[0] / sums[1],
                    1.05,
                );
            }
        }
    }
    let (features, nulls) = (draw.matrix(60, 3), draw.matrix(60, 1000));
    let fits = with(KernelChoice::Auto)
        .fit_each((&features).into(), &Column::of_columns(nulls.as_slice(), 60))?;
    let rejected = fits.iter().filter(|fit| fit.p_value() <= 0.05).count();
    trial.at_most("nulls rejected at 5%", rejected as f64 / 1000.0, 0.05);
    Ok(())
}

/// Intervals cover new rows overall, and in each fifth of them by prediction.
pub fn r18_intervals_follow_the_noise(trial: &mut Trial) -> Result<()> {
    let targets: [(&str, Formula); 3] = [
        ("noise that grows with the mean", |x, noise| (0.8 * x + 0.3 * noise).exp()),
        ("even noise", |x, noise| x + noise),
        ("no signal", |_, noise| noise.exp()),
    ];
    let mut draw = trial.draw(0);
    for (name, target) in targets {
        for (rows, draws) in [(400, 24), (4000, 3)] {
            let mut fifths = [0.0; 5];
            for _ in 0..draws {
                let [(features, values), (new, new_values)] = [rows, HELD_OUT].map(|rows| {
                    let features = draw.matrix(rows, 3);
                    let values =
                        DVector::from_fn(rows, |row, _| target(features[(row, 0)], draw.normal()));
                    (features, values)
                });
                let fit = Regression::default().fit(&features, &values)?;
                let predictions = fit.predict(&new)?;
                let widths = fit.model.half_widths(&predictions, 0.9)?;
                let mut order: Vec<usize> = (0..HELD_OUT).collect();
                order.sort_by(|&a, &b| predictions[a].total_cmp(&predictions[b]));
                for (at, row) in order.into_iter().enumerate() {
                    let is_covered = (predictions[row] - new_values[row]).abs() <= widths[row];
                    fifths[5 * at / HELD_OUT] +=
                        f64::from(is_covered) * 5.0 / (draws * HELD_OUT) as f64;
                }
            }
            trial.within(
                format!("coverage at 90%, {name}"),
                fifths.iter().sum::<f64>() / 5.0,
                0.9,
                0.025,
            );
            for fifth in fifths {
                trial.within(format!("coverage of a fifth, {name}"), fifth, 0.885, 0.085);
            }
        }
    }
    Ok(())
}

/// The forecast from a quarter of a table against the whole table's own error.
pub fn d13_forecast(trial: &mut Trial) -> Result<()> {
    if !trial.thorough {
        return Ok(());
    }
    let (mut draw, digits) = (trial.draw(0), data_set("digits_odd"));
    let (mut errors, mut held) = (Vec::new(), 0.0);
    for case in 0..120 {
        let kernel = ["rbf", "ntk"].get(case / 4).copied().unwrap_or("linear");
        let rows = if kernel == "linear" { 1600 } else { 1000 };
        let noise = [0.1, 0.3, 1.0][case % 3];
        let (features, target) = match case % 4 {
            0 => {
                let order = draw.split(digits.1.len(), rows).0;
                (digits.0.select_rows(&order), digits.1.select_rows(&order))
            }
            1 => {
                let features = draw.matrix(rows, 100);
                let weights =
                    draw.vector(100).map_with_location(|k, _, weight| weight / (1.0 + k as f64));
                let target = &features * weights + draw.vector(rows) * noise;
                (features, target)
            }
            _ => {
                let (features, truth) = draw.additive(rows);
                (features, truth + draw.vector(rows) * noise)
            }
        };
        let curve = |size: usize| {
            let (features, target) =
                (features.rows(0, size).into_owned(), target.rows(0, size).into_owned());
            regression(kernel).learning_curve(
                (&features).into(),
                &(&target).into(),
                Some(&[rows]),
                None,
            )
        };
        let (forecast, own) = (curve(rows / 4)?.forecasts[0], curve(rows)?.points[0].test_mse);
        errors.push((forecast.test_mse / own - 1.0).abs());
        held += f64::from((forecast.lower..=forecast.upper).contains(&own));
    }
    errors.sort_by(f64::total_cmp);
    trial.at_most(
        "median error of the forecast to four times the rows",
        errors[errors.len() / 2],
        0.1,
    );
    trial.at_least("share that the band holds", held / errors.len() as f64, 0.9);
    Ok(())
}
