//! `curve` and `filters`.

use serde_json::json;

use crate::{Scratch, assert_close};

const LAW: &str = "curve --alpha 1.5 --alpha-prime 2";

#[test]
fn a_power_law_gives_its_known_risks() {
    let scratch = Scratch::new();
    let curve = scratch.json(&format!("{LAW} --n 16,1e3"));
    assert_eq!(curve["exponent"], json!({"predicted": 1.0, "heuristic": 1.0, "logarithm": false}));
    assert_close(&curve["points"][0]["kappa"], 0.056_120_765_332_32, 1e-10);
    assert_close(&curve["points"][1]["excess_risk"], 0.001_776_000_278_54, 1e-10);
    assert_close(
        &scratch.json(&format!("{LAW} --n 200 --noise-variance 0.01 --time 30"))["points"][0]["excess_risk"],
        0.041_344_344,
        1e-7,
    );
    let point = scratch
        .json(&format!("{LAW} --n 100 --draws 8 --modes 2000 --filter flow --noise-variance 0.1"))
        ["points"][0]
        .take();
    assert_close(&point["monte_carlo"]["mean"], point["excess_risk"].clone(), 0.05);
}

#[test]
fn a_spectrum_from_a_file_shows_double_descent() {
    let scratch = Scratch::new();
    scratch.write("s.csv", "Eigenvalue,power,multiplicity\n1,0.01,100\n");
    let points = scratch.json("curve --spectrum s.csv --n 50,100,200 --lambda 0 --noise-variance 0.25 --draws 2 --plot c.svg")["points"].take();
    assert_close(&points[0]["bias"], 0.5, 1e-10);
    assert_close(&points[2]["variance"], 0.25, 1e-10);
    assert_eq!(
        (&points[1]["excess_risk"], &points[1]["status"]),
        (&json!(null), &json!("infinite"))
    );
    scratch.write("s.csv", "eigenvalue,power,multiplicty\n1,0.01,100\n");
    scratch.refuses("curve --spectrum s.csv", "multiplicty");
}

#[test]
fn a_table_has_a_curve_and_a_forecast() {
    let scratch = Scratch::new();
    let line = "curve diabetes.csv --target progression";
    let ridge = scratch.fit("diabetes.csv --target progression --filter ridge --stop cv");
    assert_close(
        &scratch.json(&format!("{line} --n 442"))["points"][0]["test_mse"],
        ridge["cv"]["mse"].clone(),
        1e-6,
    );
    let ahead = scratch.json(&format!("{line} --n 442,1768 --filter flow"))["points"].take();
    let [lower, error, upper] =
        [&ahead[1]["forecast"]["lower"], &ahead[1]["test_mse"], &ahead[1]["forecast"]["upper"]]
            .map(|value| value.as_f64().unwrap());
    assert!(ahead[0]["forecast"].is_null() && lower < error && error < upper);
    assert!(scratch.run(line).0.contains("Four times the rows (1768)"));
    scratch.refuses(&format!("{line} --n 1769"), "beyond four times the 442 rows");
    scratch.refuses(&format!("{line} --draws 4"), "cannot be used with");
}

#[test]
fn a_spectrum_goes_with_no_option_of_a_table() {
    let scratch = Scratch::new();
    scratch.refuses(&format!("{LAW} diabetes.csv"), "cannot be used with");
    let (help, _) = scratch.run("curve -h");
    let section = help.split("\n\n").find(|section| section.starts_with("Columns")).unwrap();
    let options = section.lines().filter_map(|line| line.split_whitespace().next());
    let options: Vec<&str> = options.filter(|word| word.starts_with("--")).collect();
    assert!(options.contains(&"--target") && options.contains(&"--match"), "{help}");
    for option in options {
        let value = if option == "--missing" { "mean" } else { "id" };
        scratch.refuses(&format!("{LAW} {option} {value}"), "cannot be used with");
    }
}

#[test]
fn matched_filters_differ_by_their_known_amount() {
    assert_close(
        &Scratch::new().json("filters --lambda 0.01")["largest_difference"]["size"],
        0.137_92,
        1e-4,
    );
}

#[test]
fn bad_numbers_get_one_line() {
    let scratch = Scratch::new();
    scratch.refuses("curve --alpha 1 --alpha-prime 2", "alpha");
    scratch.refuses("curve", "--alpha");
    for (options, cause) in [
        ("--n 0", "sample size"),
        ("--n 1.5", "whole"),
        ("--lambda inf", "finite"),
        ("--noise-variance nan", "NaN"),
        ("--draws 1", "draws"),
    ] {
        scratch.refuses(&format!("{LAW} {options}"), cause);
    }
    scratch.refuses("filters --lambda 0", "positive");
}
