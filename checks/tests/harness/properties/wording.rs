//! A summary says what the numbers do, on both sides of each threshold.

use anyhow::Result;
use checks::draw::Draw;
use eigenflow::reml::{Law, Rule, Status};
use eigenflow::text::{canonical, guarded, number, printable, setting, validation};
use eigenflow::{
    Candidate, Column, Family, Filter, Fitted, Inputs, KernelSummary, Plan, Predictions,
    Regression, Score, Substitution, TestSummary, Usage,
};
use nalgebra::DVector;

/// A fit of 40 rows at t = 2, whose left-out error is 1 and half of the untrained one.
fn fitted() -> Result<Fitted> {
    let (features, target) = Draw::new(0, 0).additive(40);
    let mut fitted = Regression::default().fit(&features, &target)?;
    let analysis = &mut fitted.analysis;
    let (reml, cv) = (analysis.reml.as_mut().unwrap(), analysis.cv.as_mut().unwrap());
    (analysis.rule, analysis.fit.filter) = (Rule::Reml, Filter::flow(2.0)?);
    (reml.status, reml.filter) = (Status::Interior, Filter::flow(2.0)?);
    (cv.best, cv.gain) = (Filter::flow(3.0)?, Some((0.25, 0.5)));
    (cv.residuals, cv.path.untrained) = (DVector::repeat(40, 1.0), 2.0);
    Ok(fitted)
}

#[track_caller]
fn assert_says(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}

#[test]
fn the_signal_is_as_strong_as_its_p_value_and_its_use() -> Result<()> {
    let (mut fit, nothing) = (fitted()?, Filter::flow(0.0)?);
    let signal = |fit: &mut Fitted, p: f64| {
        (fit.analysis.test.log10_p_value, fit.analysis.test.law) = (p.log10(), Law::Gaussian);
        fit.summary().verdicts.signal
    };
    assert_says(signal(&mut fit, 0.009), "is something to learn (p = 0.009, Gaussian score test).");
    assert_says(signal(&mut fit, 0.011), "weak evidence");
    assert_says(signal(&mut fit, 0.049), "weak evidence");
    assert_says(signal(&mut fit, 0.051), "no evidence");
    for (untrained, words) in [(1.0006, "is something"), (1.0004, "a trace")] {
        let mut fit = fit.clone();
        fit.analysis.cv.as_mut().unwrap().path.untrained = untrained;
        assert_says(signal(&mut fit, 0.001), words);
    }
    fit.analysis.fit.filter = nothing;
    assert_says(signal(&mut fit, 0.04), "a trace");
    assert_says(signal(&mut fit, 0.06), "no evidence");
    fit.analysis.rule = Rule::Fixed;
    assert_says(signal(&mut fit, 0.001), "is something");

    for (log10_p_value, text) in
        [(-400.5, "3.2e-401"), (-400.001, "1.0e-400"), (-400.003, "9.9e-401")]
    {
        let test = TestSummary { p_value: 0.0, log10_p_value, ..fit.summary().test };
        assert_eq!(test.to_string(), text);
    }
    Ok(())
}

#[test]
fn the_stop_names_its_rule_and_the_other_choice() -> Result<()> {
    let stop = |rule, gain: f64, status, time: f64| {
        let mut fit = fitted()?;
        let analysis = &mut fit.analysis;
        (analysis.rule, analysis.fit.filter) = (rule, Filter::flow(time)?);
        analysis.cv.as_mut().unwrap().gain = Some((gain, 0.5));
        analysis.reml.as_mut().unwrap().status = status;
        anyhow::Ok(fit.summary().verdicts.stop)
    };
    use {Rule::*, Status::*};
    let cases = [
        (
            Reml,
            0.5,
            Interior,
            2.0,
            "at t = 2, REML's choice. Cross-validation chose t = 3, which lowers the error by 0.5, within",
        ),
        (
            Reml,
            0.6,
            Interior,
            2.0,
            "REML's choice, as asked. Cross-validation chose t = 3, which lowers the error by 0.6, more than",
        ),
        (
            Reml,
            0.0,
            NoSignal,
            0.0,
            "before any training (t = 0), REML's choice on finding no signal. Cross-validation chose t = 3, which has no lower",
        ),
        (
            Reml,
            0.1,
            Unbounded,
            f64::INFINITY,
            "end of the path (t = ∞), REML's choice on finding no noise.",
        ),
        (
            Cv,
            0.6,
            NoSignal,
            3.0,
            "cross-validation's choice. REML chose t = 2, finding no signal; moving",
        ),
        (
            Cv,
            0.5,
            Unbounded,
            3.0,
            "cross-validation's choice, as asked. REML chose t = 2, finding no noise;",
        ),
        (
            Fixed,
            0.5,
            Unidentifiable,
            7.0,
            "t = 7, as asked. REML cannot choose among equal eigenvalues; cross-validation chose t = 3.",
        ),
    ];
    for (rule, gain, status, time, words) in cases {
        assert_says(stop(rule, gain, status, time)?, words);
    }
    let mut fit = fitted()?;
    let cv = fit.analysis.cv.as_mut().unwrap();
    (cv.best, cv.path.cut_short) = (Filter::flow(2.0)?, true);
    assert_says(&fit, "and cross-validation agrees. The search ended before");
    fit.analysis.cv = None;
    assert_says(&fit, "REML chose t = 2; cross-validation was skipped.");
    assert_says(&fit, "no estimate of the error");
    (fit.analysis.rule, fit.analysis.reml) = (Fixed, None);
    assert_says(&fit, "t = 2, as asked. REML needs a smaller learning rate.");
    Ok(())
}

#[test]
fn the_error_is_set_against_the_untrained_one_and_its_largest_row() -> Result<()> {
    let mut fit = fitted()?;
    let cases = [
        (2000.0, "is over 99.9% below"),
        (4.0, "is 75.0% below"),
        (1.0004, "is no better than"),
        (0.9996, "is no better than"),
        (0.8, "is 25.0% above"),
        (0.49, "is over twice"),
    ];
    for (untrained, words) in cases {
        fit.analysis.cv.as_mut().unwrap().path.untrained = untrained;
        assert_says(&fit, words);
    }
    // The other rows' squares sum to 36.
    let dominant = |rows: usize, residual: f64, untrained: f64| {
        let mut fit = fit.clone();
        let cv = fit.analysis.cv.as_mut().unwrap();
        cv.rows = (40 - rows..40).collect();
        cv.residuals = DVector::from_fn(rows, |row, _| if row < 4 { 3.0 } else { 0.0 });
        (cv.residuals[5], cv.path.untrained) = (residual, untrained);
        fit.summary()
    };
    assert_says(dominant(20, -12.0, 99.0), "Row 26 alone makes up 80% of it");
    assert_eq!(dominant(40, 6.1, 99.0).stop.dominant_row, Some(6));
    for (rows, residual, untrained) in [(40, 6.0, 99.0), (19, 12.0, 99.0), (20, 12.0, 1e4)] {
        assert_eq!(dominant(rows, residual, untrained).stop.dominant_row, None);
    }
    Ok(())
}

#[test]
fn a_table_lists_its_columns_and_its_candidates() -> Result<()> {
    let mut table = fitted()?.summary().table;
    assert_eq!(table.to_string(), "y: 40 rows, linear kernel\n  Features    10: x1 … x10");
    table.features.truncate(6);
    assert_says(&table, "6: x1, x2, x3, x4, x5, x6");
    let name = |at: usize| format!("{}{at}", ["a", "b"][at % 2]);
    table.features = (0..200).map(name).collect();
    assert_says(&table, "b99, a100, b101");
    table.features = (0..250).map(name).collect();
    assert_says(&table, "b99, …, a150");

    let done = &mut table.preprocessing;
    (done.rows_dropped, done.cells_imputed, done.constant) = (1, 3, vec!["c".into()]);
    assert_says(
        &table,
        "Constant    c (left out)\n  Missing     1 row(s) with missing cells dropped; 3 cell(s) imputed",
    );
    let candidate = |kernel, n, cv_mse| Candidate { kernel, n, cv_mse, failure: Some("no".into()) };
    table.candidates = vec![
        candidate(KernelSummary::Linear, 39, Some(2.0)),
        candidate(KernelSummary::Linear, 40, Some(1.0)),
        candidate(KernelSummary::Rbf { gamma: 0.5 }, 40, None),
    ];
    let last: Vec<String> = table
        .entries()
        .iter()
        .rev()
        .take(3)
        .rev()
        .map(|(heading, text)| {
            format!("{heading}|{}", text.split_whitespace().collect::<Vec<_>>().join(" "))
        })
        .collect();
    let expected = [
        "Candidates|linear kernel error 2 on a sample of 39 rows",
        "|linear kernel error 1, the lowest",
        "|rbf kernel (γ = 0.5) no",
    ];
    assert_eq!(last, expected);
    Ok(())
}

#[test]
fn ridge_prints_its_variances_and_its_first_estimates() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let ((features, truth), covariates) = (draw.additive(80), draw.matrix(80, 27));
    let covariate =
        |at: usize| Column::numbers(format!("c{at}"), &covariates.as_slice()[80 * at..][..80]);
    let ridge = Regression {
        plan: Plan { family: Family::Ridge, ..Plan::default() },
        ..Regression::default()
    };
    for count in [2, 27] {
        let inputs =
            Inputs { covariates: (0..count).map(covariate).collect(), ..(&features).into() };
        let fit = ridge.fit(inputs, &truth)?;
        let mut summary = fit.summary();
        let (value, error) = (fit.coefficients()[10].1, fit.std_errors()[0].1);
        let first = format!(
            "Estimates   c0 = {} (s.e. {})\n              c1 = ",
            number(value, 5),
            number(error, 3)
        );
        assert_says(&summary, &first);
        assert_eq!(
            summary.to_string().contains(" more\n") || summary.to_string().ends_with(" more"),
            count == 27
        );
        assert_eq!(summary.to_string().ends_with("and 2 more"), count == 27);
        assert_says(
            &summary,
            &format!("the kernel's share h² = {}", number(fit.heritability().unwrap().value, 4)),
        );
        assert_says(&summary, &format!("log-likelihood {:.2}", fit.log_likelihood().unwrap()));
        assert_says(&summary, ", signal variance ");
        (summary.table.kernel, summary.score) =
            (KernelSummary::Supplied, Some(Score::TestAccuracy(0.875)));
        assert_says(&summary, "heritability h²");
        assert_says(&summary, "Test        accuracy 87.5%");
    }
    Ok(())
}

#[test]
fn notices_count_each_column_once() {
    let cells = |at: usize| Substitution {
        column: format!("c{at}"),
        missing: at,
        unseen: usize::from(at == 0),
    };
    let predictions = |columns: usize, absent_markers| Predictions {
        values: DVector::zeros(0),
        probabilities: None,
        substitutions: (0..columns).map(cells).collect(),
        absent_markers,
    };
    assert!(Predictions::notices(&[predictions(0, 0)]).is_empty());
    let notices = Predictions::notices(&[predictions(2, 1), predictions(6, 7)]);
    assert_says(&notices[0], "7 of the model's markers");
    assert_says(
        &notices[1],
        "15 missing cell(s) in \"c1\", \"c2\", \"c3\" and 2 more column(s) took",
    );
    assert_says(&notices[2], "1 cell(s) in \"c0\" hold");
}

#[test]
fn numbers_and_names_read_plainly() -> Result<()> {
    let values = [0.012345, 1e-4, 9e-5, 999_000.0, 999_900.0, -0.0, f64::NEG_INFINITY, f64::NAN];
    let expected = ["0.0123", "0.0001", "9e-5", "999000", "1e6", "0", "-∞", "undefined"];
    assert_eq!(values.map(|value| number(value, 3)), expected);
    let filters = [Filter::descent(0.1, 1)?, Filter::descent(0.1, 40)?, Filter::ridge(0.01)?];
    assert_eq!(filters.map(setting), ["1 step", "40 steps", "λ = 0.01"]);
    let named = |(folds, groups)| {
        validation(folds, &Usage { rows: (0..30).collect(), groups, ..Usage::default() })
    };
    assert_eq!(
        [(30, None), (10, None), (12, Some(12)), (10, Some(12))].map(named),
        ["leave-one-out", "10-fold", "leave-group-out", "10-fold"]
    );
    assert_eq!(["-3.00", "3.50", "a.0", ".0"].map(canonical), ["-3", "3.50", "a.0", ".0"]);
    assert_eq!(["=A1", "-7", "s1"].map(guarded), ["'=A1", "-7", "s1"]);
    assert_eq!(printable("a\nb\u{FFFF}é"), "a b é");
    Ok(())
}
