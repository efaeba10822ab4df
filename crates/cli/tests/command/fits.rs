//! `fit`, `predict` and `train`.

use serde_json::json;

use crate::{DIABETES, Scratch, assert_close, numbers};

const PLAIN: &str = "diabetes.csv --target progression";

fn squared_error(predictions: &str) -> f64 {
    numbers(predictions)
        .iter()
        .zip(numbers(DIABETES))
        .map(|(found, row)| (found[0] - row[10]).powi(2))
        .sum::<f64>()
        / 442.0
}

#[test]
fn diabetes_gives_its_known_fit() {
    let scratch = Scratch::new();
    let (text, notices) = scratch.run(&format!("fit {PLAIN} --stop reml"));
    assert!(
        text.contains("t̂ = 2.86173") && text.contains("df = 7.2814") && notices.is_empty(),
        "{text}"
    );
    let fit = scratch.fit(PLAIN);
    assert_eq!(
        [
            &fit["n"],
            &fit["solver"],
            &fit["p_value_method"],
            &fit["stop"]["rule"],
            &fit["cv"]["folds"]
        ],
        [&json!(442), &json!("dense"), &json!("sign-flips"), &json!("reml"), &json!(442)]
    );
    assert_close(&fit["gaussian_log10_p_value"], -43.846_971_3, 1e-8);
    assert_close(&fit["stop"]["cv_mse"], 2_997.608_48, 1e-8);
    assert_close(
        &scratch.fit(&format!("{PLAIN} --solver lanczos"))["reml"]["value"],
        2.861_731_11,
        1e-8,
    );
    let endless = scratch.fit(&format!("{PLAIN} --stop inf"));
    assert_eq!(
        (&endless["stop"]["value"], &endless["stop"]["status"], &endless["cv"]),
        (&json!(null), &json!("infinite"), &json!(null))
    );
}

#[test]
fn a_saved_model_predicts_what_the_fit_did() {
    let scratch = Scratch::new();
    scratch.edited("reversed.csv", |_, cells| cells.reverse());
    let lines = [
        "fit --kernel ntk --covariates age --offset bp",
        "fit --filter ridge --categorical sex --stop reml",
        "train --width 30 --learning-rate 0.1",
    ];
    for line in lines {
        let fit = scratch
            .json(&format!("{line} {PLAIN} --test diabetes.csv --save m --report r.html"))["fits"]
            [0]
        .take();
        let (predictions, _) = scratch.run("predict m reversed.csv --interval 0.9");
        assert!(
            predictions.starts_with("prediction,lower,upper\n")
                && scratch.read("r.html").starts_with(b"<!DOCTYPE html>")
        );
        assert_close(&fit["test_mse"], squared_error(&predictions), 1e-12);
        let covered = numbers(&predictions)
            .iter()
            .zip(numbers(DIABETES))
            .filter(|(bounds, row)| (bounds[1]..bounds[2]).contains(&row[10]))
            .count();
        assert!((390..435).contains(&covered), "{covered}");
    }
}

/// Whatever else changes, this file must open and predict as it did when it was written.
#[test]
fn format_1_still_opens() {
    let scratch = Scratch::new();
    scratch.write("m", include_bytes!("../../../../checks/data/format-1.model"));
    let models = eigenflow::load(&scratch.path().join("m")).unwrap();
    let (columns, cross) = (
        [("age", 50.0), ("bmi", 25.0), ("bp", 90.0)],
        eigenflow::nalgebra::DMatrix::from_fn(1, 12, |_, j| 0.5 / (j + 1) as f64),
    );
    let mut columns: Vec<_> = columns
        .iter()
        .map(|&(name, value)| eigenflow::Column::numbers(name, vec![value]))
        .collect();
    columns.push(eigenflow::Column::labels("sex", vec!["2".into()], vec![Some(0)]).unwrap());
    let stored = [
        (102.30809301157169, 40.342442298534),
        (125.6027978126802, 49.325753454989474),
        (123.84683286712729, 47.45222518736105),
        (130.95922437687742, 37.64454763708998),
        (130.03554878450694, 34.58996297475052),
    ];
    assert_eq!(models.len(), stored.len());
    for (model, (prediction, width)) in models.iter().zip(stored) {
        let source = match model.needs_gram() {
            true => eigenflow::Source::Kernel((&cross).into()),
            false => eigenflow::Source::Features(columns.clone()),
        };
        let (offset, covariates) = (Some(columns[2].clone()), columns.clone());
        let inputs = eigenflow::Inputs { source, offset, covariates, ..Default::default() };
        let saved_again = eigenflow::from_bytes(&eigenflow::to_bytes(&[model]).unwrap()).unwrap();
        for model in [model, &saved_again[0]] {
            let values = model.predict(&inputs).unwrap().values;
            assert_close(&values[0].into(), prediction, 1e-10);
            assert_close(&model.half_widths(&values, 0.5).unwrap()[0].into(), width, 1e-10);
        }
    }
}

#[test]
fn arrays_and_kernels_reach_what_tables_do() {
    let (scratch, rows) = (Scratch::new(), numbers(DIABETES));
    let part = |columns: std::ops::Range<usize>| {
        rows.iter().map(|row| row[columns.clone()].to_vec()).collect::<Vec<_>>()
    };
    let features = part(3..10);
    let kernel: Vec<Vec<f64>> = features
        .iter()
        .map(|x| features.iter().map(|z| x.iter().zip(z).map(|(a, b)| a * b).sum()).collect())
        .collect();
    for (name, array) in [
        ("w.npy", &part(0..2)),
        ("f.npy", &part(2..3)),
        ("x.npy", &features),
        ("y.npy", &part(10..11)),
        ("k.npy", &kernel),
    ] {
        scratch.array(name, array);
    }
    let table = scratch.fit(&format!(
        "{PLAIN} --covariates age:sex --offset bmi --no-standardize --test diabetes.csv"
    ));
    let sides = "--response y.npy --covariates w.npy --offset f.npy --test-response y.npy --test-covariates w.npy --test-offset f.npy --save m";
    for (line, new) in [
        ("x.npy --no-standardize --test x.npy", "x.npy"),
        ("--gram k.npy --test-gram k.npy", "k.npy"),
    ] {
        let fit = scratch.fit(&format!("{line} {sides}"));
        assert_close(&fit["reml"]["value"], table["reml"]["value"].clone(), 1e-7);
        assert_close(&fit["test_mse"], table["test_mse"].clone(), 1e-8);
        assert_close(
            &fit["test_mse"],
            squared_error(
                &scratch.run(&format!("predict m {new} --covariates w.npy --offset f.npy")).0,
            ),
            1e-12,
        );
        scratch.refuses("predict m w.npy --covariates w.npy --offset f.npy", " 2");
    }
}

#[test]
fn a_labelled_kernel_is_joined_by_id() {
    let scratch = Scratch::new();
    scratch.write(
        "k.csv",
        ",a,b,c,d,e\na,5,3,1,0,0\nb,3,5,1,0,0\nc,1,1,4,1,0\nd,0,0,1,6,4\ne,0,0,0,4,5\n",
    );
    scratch.write("ordered.csv", "y\n1\n2\nNA\n8\n9\n");
    scratch.write("shuffled.csv", "line,y\ne,9\nb,2\nd,8\nc,\na,1\n");
    let ordered = scratch.fit("ordered.csv --target y --gram k.csv --stop 1");
    for id in ["--id line", ""] {
        let joined = scratch.fit(&format!("shuffled.csv --target y --gram k.csv --stop 1 {id}"));
        assert_close(&joined["log10_p_value"], ordered["log10_p_value"].clone(), 1e-9);
        assert_eq!(
            (&joined["n"], &joined["preprocessing"]["rows_without_target"]),
            (&json!(4), &json!(1))
        );
    }
    scratch.write("strange.csv", "line,y\ne,9\nzed,2\nd,8\n");
    assert_eq!(scratch.fit("strange.csv --target y --gram k.csv --stop 1 --no-intercept")["n"], 2);
    scratch.write("capitals.csv", "line,y\nE,9\nB,2\nD,8\nC,5\nA,1\n");
    scratch.refuses("fit capitals.csv --target y --gram k.csv", "--match position");
    assert_eq!(scratch.fit("capitals.csv --target y --gram k.csv --stop 1 --exclude line")["n"], 5);
}

#[test]
fn several_targets_stay_text_in_the_output() {
    let scratch = Scratch::new();
    scratch.edited("two.csv", |line, cells| {
        cells[2] = if line == 0 { "=<b>1+1".into() } else { cells[2].clone() }
    });
    let fits = scratch.json("fit two.csv --target '=<b>1+1,progression' --save m --report r.html");
    let (second, alone) = (&fits["fits"][1], scratch.fit(&format!("{PLAIN} --exclude bmi")));
    assert_eq!(second["verdicts"], alone["verdicts"]);
    for field in ["/log10_p_value", "/stop/value", "/stop/cv_mse", "/coefficients/bp"] {
        assert_close(second.pointer(field).unwrap(), alone.pointer(field).unwrap().clone(), 1e-10);
    }
    assert!(
        scratch
            .run("predict m two.csv")
            .0
            .starts_with("prediction_=<b>1+1,prediction_progression\n")
    );
    assert!(!String::from_utf8(scratch.read("r.html")).unwrap().contains("<b>1+1"));
}

#[test]
fn bad_options_get_one_line() {
    let scratch = Scratch::new();
    for (options, cause) in [
        ("--stop soon", "auto, reml, cv or a number"),
        ("--stop -1", "at least 0"),
        ("--stop nan", "NaN"),
        ("--gamma 1", "--kernel rbf"),
        ("--kernel rbf --gamma inf", "finite"),
        ("--filter descent --learning-rate 1", "2.4847e-1"),
        ("--filter descent --solver lanczos", "dense"),
        ("--covariates progression", "two roles"),
        ("--features bmx", "bmi"),
        ("--frobnicate", "--frobnicate"),
    ] {
        scratch.refuses(&format!("fit {PLAIN} {options}"), cause);
    }
    scratch.refuses("fit diabetes.csv", "--target");
    scratch.refuses("fit absent.csv --target y", "absent.csv");
    scratch.refuses(&format!("train {PLAIN} --learning-rate 5"), "can use");
}
