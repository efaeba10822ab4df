//! R20: the whole default fit, on tables that are awkward in several ways at once.

use anyhow::{Context, Result};
use eigenflow::{Column, Fitted};
use nalgebra::DVector;
use rayon::prelude::*;

use crate::awkward::{Population, Quirk, Sample};
use crate::draw::Draw;
use crate::{Trial, difference};

const HELD_OUT: usize = 1500;

/// What one table's fit promised, against what came true.
struct Outcome {
    quirks: Vec<Quirk>,
    is_lanczos: bool,
    /// The promised error over the held-out error.
    promise: f64,
    /// The share of held-out rows within their intervals at 90%.
    coverage: f64,
    null_p_values: Vec<f64>,
    /// By how much another order and other units move REML's time, and then all other results.
    changes: [f64; 2],
}

/// The rows in another order, the columns reversed, and everything in other units.
fn disguised(sample: &Sample, order: &[usize]) -> Sample {
    let Sample { features, mut others, targets } = sample.select(order);
    let last = features.ncols() - 1;
    let in_other_units = |row, column: usize, _| {
        (features[(row, last - column)] + 3.0) * 100.0_f64.powi(column as i32 % 5 - 2)
    };
    others.column_mut(1).apply(|covariate| *covariate = 7.0 - 0.01 * *covariate);
    others.column_mut(2).apply(|offset| *offset *= 1000.0);
    let targets = targets.map(|target| 1000.0 * target + 50.0);
    Sample { features: features.map_with_location(in_other_units), others, targets }
}

fn outcome(mut draw: Draw, (kernel, rows, columns, nulls): Shape) -> Result<Outcome> {
    let population = Population::new(&mut draw, kernel, columns);
    let (table, new) =
        (population.training(&mut draw, rows, nulls), population.sample(&mut draw, HELD_OUT, 0));
    let fit = |table: &Sample, new: &Sample| {
        let fit = population.settings.fit(population.inputs(table)?, &table.target())?;
        let predictions = fit.predict(population.inputs(new)?)?;
        anyhow::Ok((fit, predictions))
    };
    let (own, predictions) = fit(&table, &new)?;
    let (promised, errors) =
        (own.cv_mse().context("the default cross-validates")?, &predictions - new.target());
    let widths = own.model.half_widths(&predictions, 0.9)?;

    let in_order: Vec<usize> = (0..HELD_OUT).collect();
    let (other, moved) =
        fit(&disguised(&table, &draw.split(rows, rows).0), &disguised(&new, &in_order))?;
    let moved: DVector<f64> = moved.map(|prediction| (prediction - 50.0) / 1000.0);
    let time = |fit: &Fitted| fit.analysis.reml.map_or(f64::NAN, |reml| reml.filter.value());
    let gap = |a: f64, b: f64| if a == b { 0.0 } else { (a / b - 1.0).abs() };
    let others = [
        difference(&moved, &predictions),
        gap(other.cv_mse().unwrap_or(f64::NAN), 1e6 * promised),
        gap(other.analysis.test.log10_p_value, own.analysis.test.log10_p_value),
    ];

    let nulls = Column::of_columns(&table.targets.as_slice()[rows..], rows);
    let nulls = population.settings.fit_each(population.inputs(&table)?, &nulls)?;
    Ok(Outcome {
        is_lanczos: own.analysis.solver == "lanczos",
        promise: promised * HELD_OUT as f64 / errors.norm_squared(),
        coverage: errors.zip_map(&widths, |error, width| f64::from(error.abs() <= width)).mean(),
        null_p_values: nulls.iter().map(Fitted::p_value).collect(),
        changes: [gap(time(&other), time(&own)), DVector::from(others.to_vec()).norm()],
        quirks: population.quirks,
    })
}

/// The kernel, and the numbers of rows, features and null targets.
type Shape = (&'static str, usize, usize, usize);

/// The default fit keeps its level, its promised error and its coverage whatever the table's quirks,
/// and ignores the order and the units of rows and columns.
pub fn r20_awkward_tables(trial: &mut Trial) -> Result<()> {
    let small = [
        ("linear", 300, 8, 60),
        ("rbf", 150, 6, 60),
        ("linear", 400, 30, 60),
        ("ntk", 150, 10, 60),
    ];
    let mut shapes: Vec<Shape> =
        small.into_iter().cycle().take(if trial.thorough { 200 } else { 8 }).collect();
    if trial.thorough {
        // The solver changes past 1000 rows for a kernel, and past 2000 rows and features for none.
        shapes.extend([("rbf", 1100, 8, 1), ("ntk", 1100, 12, 1)].into_iter().cycle().take(10));
        shapes.extend([("rbf", 990, 8, 1), ("linear", 2500, 40, 1), ("linear", 2200, 2050, 1)]);
    }
    let cases: Vec<_> =
        shapes.into_iter().enumerate().map(|(at, shape)| (trial.draw(at), shape)).collect();
    let outcomes = cases.into_par_iter().with_max_len(1).map(|(draw, shape)| outcome(draw, shape));
    let outcomes: Vec<Outcome> = outcomes.collect::<Result<_>>()?;

    for Outcome { is_lanczos, changes: [of_time, of_others], .. } in &outcomes {
        trial.at_most("change in t̂ under another order and other units", *of_time, 1e-6);
        match is_lanczos {
            false => {
                trial.at_most("change in the predictions, the error and log p", *of_others, 1e-5)
            }
            true => trial.at_most("the same where the order deals other folds", *of_others, 0.3),
        }
    }
    if !trial.thorough {
        return Ok(());
    }
    for quirk in Quirk::ALL {
        let own: Vec<_> = outcomes.iter().filter(|one| one.quirks.contains(&quirk)).collect();
        judge(trial, &format!("{quirk:?}"), &own);
        let p_values: Vec<f64> = own.iter().flat_map(|one| one.null_p_values.clone()).collect();
        let rejected = p_values.iter().filter(|&&p| p <= 0.05).count() as f64;
        trial.at_most(
            format!("nulls rejected at 5%, {quirk:?}"),
            rejected / p_values.len() as f64,
            0.07,
        );
    }
    let large: Vec<_> = outcomes.iter().filter(|one| one.is_lanczos).collect();
    trial.at_least("tables that took the Lanczos solver", large.len() as f64, 8.0);
    judge(trial, "Lanczos", &large);
    Ok(())
}

fn judge(trial: &mut Trial, name: &str, outcomes: &[&Outcome]) {
    let mean = |of: fn(&Outcome) -> f64| {
        outcomes.iter().map(|one| of(one)).sum::<f64>() / outcomes.len() as f64
    };
    trial.within(
        format!("promised over held-out error, {name}"),
        mean(|one| one.promise),
        1.0,
        0.15,
    );
    trial.within(format!("coverage at 90%, {name}"), mean(|one| one.coverage), 0.9, 0.03);
}
