//! Single cells that are missing, infinite, unseen or far out, however the table is laid out.

use anyhow::Result;
use checks::draw::Draw;
use checks::oracle;
use eigenflow::{Column, Family, Inputs, Regression, from_bytes, to_bytes};
use nalgebra::{DMatrix, DVector};

use super::{labels, stopped, supplied};
use crate::{assert_close, assert_near, assert_refused};

#[test]
fn an_infinite_cell_in_a_new_row_is_refused() -> Result<()> {
    let (mut features, target) = Draw::new(0, 0).additive(30);
    let fit = Regression::default().fit(&features, &target)?;
    features[(3, 1)] = f64::INFINITY;
    assert_refused!(fit.predict(&features), "holds an infinite value");
    Ok(())
}

#[test]
fn a_label_that_is_missing_only_in_a_new_row_gets_the_mean_over_the_levels() -> Result<()> {
    let codes = (0..40).map(|row| Some(u32::from(row % 4 == 0)));
    let target = DVector::from_fn(40, |row, _| f64::from(row % 4 == 0) * 8.0 + (row % 3) as f64);
    let table = vec![labels("kind", &["common", "rare"], codes)];
    let fit = stopped("linear", Family::Ridge, 0.01).fit(table, &target)?;
    let new = labels("kind", &["common", "rare"], [Some(0), Some(1), None].into_iter());
    let at = fit.predict(vec![new])?;
    assert!(at[1] - at[0] > 7.0);
    assert_close!(at[2], 0.75 * at[0] + 0.25 * at[1], 1e-12);
    Ok(())
}

#[test]
fn labels_that_never_repeat_or_never_vary_are_no_features() -> Result<()> {
    let target = DVector::from_vec(vec![1.0, 4.0, 2.0, 7.0]);
    let table = vec![
        labels("own", &["a", "b", "c", "d"], (0..4).map(Some)),
        labels("same", &["a"], [Some(0); 4].into_iter()),
        labels("pairs", &["a", "b"], (0..4).map(|row| Some(row % 2))),
    ];
    let fit = stopped("linear", Family::Ridge, 1.0).fit(table, &target)?;
    assert_eq!(fit.usage.columns.features, ["pairs"]);
    Ok(())
}

#[test]
fn a_thin_column_is_held_within_its_range_whichever_end_comes_first() -> Result<()> {
    for sign in [1.0, -1.0] {
        let features = DMatrix::from_fn(200, 1, |row, _| sign * f64::from(row >= 195));
        let target = features.column(0) * 5.0 + Draw::new(0, 0).vector(200);
        let fit = stopped("linear", Family::Ridge, 1.0).fit(&features, &target)?;
        let at = fit.predict(&(DMatrix::from_column_slice(3, 1, &[0.0, 1.0, 90.0]) * sign))?;
        assert!(at[0] != at[1] && at[1] == at[2], "{at}");
        let saved = from_bytes(&to_bytes(&[&fit.model])?)?.remove(0);
        let far = DMatrix::repeat(1, 1, 90.0 * sign);
        assert_eq!(saved.predict(&(&far).into())?.values[0], at[1]);
    }
    Ok(())
}

#[test]
fn gaps_and_groups_are_found_in_a_table_that_is_stored_by_rows() -> Result<()> {
    const ROWS: usize = 700;
    let mut draw = Draw::new(0, 0);
    let mut by_rows = draw.matrix(5, ROWS);
    by_rows[(1, ROWS - 1)] = f64::NAN;
    for row in 0..ROWS {
        // Zero comes with both signs, and is one group.
        by_rows[(4, row)] = if row % 14 == 0 { -0.0 } else { (row % 7) as f64 };
    }
    let mut columns = Column::of_rows(by_rows.as_slice(), 5);
    let (groups, offset, covariates) = (columns.pop(), columns.pop(), columns.split_off(2));
    let inputs = Inputs { groups, offset, covariates, ..columns.into() };
    let usage = Regression::default().fit(inputs, &draw.vector(ROWS))?.usage;
    assert_eq!((usage.dropped, usage.rows.last(), usage.groups), (1, Some(&(ROWS - 2)), Some(7)));
    assert_eq!(usage.columns.covariates, ["x3"]);
    assert_eq!(usage.columns.offset.as_deref(), Some("x4"));
    Ok(())
}

#[test]
fn a_column_of_a_table_that_is_stored_by_rows_gives_its_own_cells() -> Result<()> {
    let values = [1.0, 2.0, 3.0, f64::NAN, 5.0, 6.5];
    let columns = Column::of_rows(&values, 2);
    assert_eq!(columns[0].to_numbers()?, [1.0, 3.0, 5.0]);
    assert_eq!(columns[1].texts(), ["2", "", "6.5"]);
    assert_eq!(columns[1].pick(&[Some(2), None, Some(0), Some(3)]).texts(), ["6.5", "", "2", ""]);
    Ok(())
}

#[test]
fn without_standardizing_a_kernel_sees_the_cells_as_they_are() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(30);
    let features = features.add_scalar(3.0);
    let raw = Regression { standardize: false, ..stopped("ntk", Family::Ridge, 0.1) };
    let kernel = oracle::kernel("ntk", 2.0, &features, &features);
    let expected = stopped("linear", Family::Ridge, 0.1).fit(supplied(&kernel), &target)?;
    assert_near!(
        raw.fit(&features, &target)?.analysis.fit.fitted,
        expected.analysis.fit.fitted,
        1e-6
    );
    Ok(())
}

#[test]
fn covariates_that_fill_every_row_ask_for_one_row_more() {
    let mut draw = Draw::new(0, 0);
    let (features, fixed) = (draw.matrix(5, 2), draw.matrix(5, 4));
    let inputs =
        Inputs { covariates: Column::of_columns(fixed.as_slice(), 5), ..(&features).into() };
    assert_refused!(Regression::default().fit(inputs, &draw.vector(5)), "needs at least 6");
}
