//! Targets that are classes, or look like them.

use anyhow::Result;
use checks::draw::Draw;
use eigenflow::{Column, Plan, Regression, Stop};
use nalgebra::DVector;

use crate::assert_refused;

fn classes(count: usize, rows: usize) -> Result<Column<'static>> {
    let levels = (0..count).map(|class| format!("c{class}")).collect();
    Ok(Column::labels("class", levels, (0..rows).map(|row| Some((row % count) as u32)).collect())?)
}

#[test]
fn many_classes_need_two_rows_each() -> Result<()> {
    let fit = |count, rows| {
        let features = Draw::new(0, 0).matrix(rows, 2);
        anyhow::Ok(Regression::default().fit(&features, classes(count, rows)?)?)
    };
    assert_eq!(fit(10, 12)?.model.classes().map(<[_]>::len), Some(10));
    assert_eq!(fit(12, 24)?.model.classes().map(<[_]>::len), Some(12));
    assert_refused!(fit(12, 23), "has 12 classes in only 23 rows");
    Ok(())
}

#[test]
fn a_few_whole_values_that_repeat_are_pointed_out() -> Result<()> {
    for (count, rows, step, expected) in
        [(10, 21, 1.0, Some(10)), (10, 20, 1.0, None), (11, 60, 1.0, None), (3, 60, 0.5, None)]
    {
        let target = DVector::from_fn(rows, |row, _| (row % count) as f64 * step);
        let fit = Regression::default().fit(&Draw::new(0, 0).matrix(rows, 2), &target)?;
        assert_eq!(fit.usage.whole_values, expected, "{count} values in {rows} rows");
    }
    Ok(())
}

#[test]
fn classes_beside_numbers_fit_as_each_does_alone_under_any_rule() -> Result<()> {
    let (features, numbers) = Draw::new(0, 0).additive(40);
    let targets = [(&numbers).into(), classes(3, 40)?, Column::numbers("z", numbers.as_slice())];
    let plan = Plan { stop: Stop::Reml, ..Plan::default() };
    let settings = Regression { plan, ..Regression::default() };
    for (together, target) in settings.fit_each((&features).into(), &targets)?.iter().zip(targets) {
        assert_eq!(together.cv_accuracy().is_some(), target.is_categorical());
        assert_eq!(together.to_string(), settings.fit(&features, target)?.to_string());
    }
    Ok(())
}
