//! Ridge as a mixed model, on kernels and covariates that are neither centred nor scaled.

use anyhow::{Context, Result};
use checks::draw::Draw;
use checks::oracle::MixedModel;
use eigenflow::{Column, Family, Gram, Inputs, Plan, Regression, Stop};
use nalgebra::DVector;

use crate::{assert_close, assert_near};

const ROWS: usize = 60;

fn ridge(intercept: bool) -> Regression {
    let plan = Plan { family: Family::Ridge, stop: Stop::Reml, ..Plan::default() };
    Regression { plan, intercept, ..Regression::default() }
}

#[test]
fn heritability_and_standard_errors_hold_with_and_without_an_intercept() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let random = draw.matrix(ROWS, 12).add_scalar(0.7) * 0.3;
    let (covariates, kernel) =
        (draw.matrix(ROWS, 2).add_scalar(1.0) * 40.0, &random * random.transpose());
    let values = &random * draw.vector(12) + draw.vector(ROWS);
    for (intercept, count) in [(true, 2), (false, 2), (false, 1)] {
        let own = covariates.columns(0, count).into_owned();
        let covariates = Column::of_columns(own.as_slice(), ROWS);
        let fit =
            ridge(intercept).fit(Inputs { covariates, ..Gram::from(&kernel).into() }, &values)?;

        let fixed = own.clone().insert_columns(0, intercept.into(), 1.0);
        let model = MixedModel { fixed, random: random.clone(), values: values.clone() };
        let (signal, noise) = model.variances();
        let (value, std_error) = model.heritability(signal, noise);
        let found = fit.heritability().context("ridge has a heritability")?;
        assert_close!(found.value, value, 1e-7);
        assert_close!(found.std_error.context("the estimate is interior")?, std_error, 1e-6);
        let errors: Vec<f64> = fit.std_errors().into_iter().map(|(_, error)| error).collect();
        let expected = model.solve(signal, noise).std_errors.remove_rows(0, intercept.into());
        assert_near!(DVector::from(errors), expected, 1e-7);
    }
    let plain = ridge(true).fit(Gram::from(&kernel), &values)?;
    assert!(plain.analysis.unpenalized_std_errors.is_empty());
    Ok(())
}

#[test]
fn only_ridge_on_one_trait_has_a_heritability() -> Result<()> {
    let (features, values) = Draw::new(0, 0).additive(ROWS);
    assert!(Regression::default().fit(&features, &values)?.heritability().is_none());

    let sides = values.map(|value| f64::from(value > values.mean()));
    let classes = |codes: &DVector<f64>| {
        let codes = codes.iter().map(|&code| Some(code as u32)).collect();
        let column = Column::labels("class", ["a", "b", "c"].map(String::from).into(), codes)?;
        anyhow::Ok(ridge(true).fit(&features, column)?.heritability())
    };
    let as_number = ridge(true).fit(&features, &sides)?.heritability().context("one trait")?;
    assert_close!(
        classes(&sides)?.context("two classes are one trait")?.value,
        as_number.value,
        1e-7
    );
    assert!(classes(&DVector::from_fn(ROWS, |row, _| (row % 3) as f64))?.is_none());
    Ok(())
}
