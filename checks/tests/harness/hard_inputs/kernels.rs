//! Supplied kernels whose labels are in another order, only count, or repeat.

use anyhow::Result;
use checks::draw::Draw;
use checks::oracle;
use eigenflow::{Gram, Inputs, Regression};
use nalgebra::{DMatrix, DVector};

use crate::{assert_near, assert_refused};

const ROWS: usize = 20;

fn problem() -> (DMatrix<f64>, DVector<f64>, Vec<usize>, Vec<usize>) {
    let (features, target) = Draw::new(0, 0).additive(ROWS);
    let (plain, reversed) = ((0..ROWS).collect(), (0..ROWS).rev().collect());
    (oracle::kernel("rbf", 0.1, &features, &features), target, plain, reversed)
}

fn named(prefix: &str, rows: &[usize]) -> Option<Vec<String>> {
    Some(rows.iter().map(|row| format!("{prefix}{row}")).collect())
}

#[test]
fn columns_in_another_order_than_the_rows_follow_their_labels_without_any_ids() -> Result<()> {
    let (kernel, target, plain, reversed) = problem();
    let turned = kernel.select_columns(&reversed);
    let (row_labels, column_labels) = (named("line", &plain), named("line", &reversed));
    let labelled = Gram { row_labels, column_labels, ..(&turned).into() };
    let fitted = |gram| Regression::default().fit(gram, &target).map(|fit| fit.analysis.fit.fitted);
    assert_near!(fitted(labelled)?, fitted(Gram::from(&kernel))?, 1e-10);
    Ok(())
}

#[test]
fn labels_that_only_count_are_refused_where_ids_and_positions_disagree() -> Result<()> {
    let (kernel, target, plain, reversed) = problem();
    let predict = |order: &[usize]| {
        let training = Gram { row_labels: named("", order), ..(&kernel).into() };
        let inputs = Inputs { ids: named("", order), ..training.into() };
        let fit = Regression::default().fit(inputs, &target)?;
        let found = fit.predict(Gram { column_labels: named("", &plain), ..(&kernel).into() })?;
        anyhow::Ok((found, fit.analysis.fit.fitted))
    };
    let (found, fitted) = predict(&plain)?;
    assert_near!(found, fitted, 1e-9);
    assert_refused!(predict(&reversed), "could be ids or positions");
    Ok(())
}

#[test]
fn an_id_that_repeats_is_refused() {
    let (kernel, target, mut plain, _) = problem();
    let gram = Gram { row_labels: named("line", &plain), ..(&kernel).into() };
    plain[4] = 3;
    let inputs = Inputs { ids: named("line", &plain), ..gram.into() };
    assert_refused!(Regression::default().fit(inputs, &target), "line3");
}
