//! Classes, the automatic kernel, groups and many targets.

use serde_json::json;

use crate::{DIABETES, Scratch, assert_close, numbers};

#[test]
fn a_text_target_is_classified_and_its_labels_stay_text() {
    let scratch = Scratch::new();
    scratch.edited("text.csv", |line, cells| {
        let label =
            if cells[10].parse().is_ok_and(|value: f64| value > 140.0) { "=high" } else { "low" };
        cells[10] = if line == 0 { "grade" } else { label }.into();
    });
    let fit = scratch.fit("text.csv --target grade --test text.csv --save m --report r.html");
    assert_eq!(fit["classes"], json!(["=high", "low"]));
    assert_close(&fit["stop"]["cv_accuracy"], fit["test_accuracy"].clone(), 0.05);

    let (csv, _) = scratch.run("predict m text.csv");
    assert!(csv.starts_with("prediction,probability_=high,probability_low\n"), "{csv}");
    let mut right = 0.0;
    for (line, row) in csv.lines().skip(1).zip(numbers(DIABETES)) {
        let cells: Vec<&str> = line.split(',').collect();
        let [high, low] = [1, 2].map(|at| cells[at].parse::<f64>().unwrap());
        assert_close(&json!(high + low), 1.0, 1e-12);
        assert_eq!(cells[0], if high > low { "'=high" } else { "low" });
        right += f64::from((high > low) == (row[10] > 140.0)) / 442.0;
    }
    assert_close(&fit["test_accuracy"], right, 1e-12);
    scratch.refuses("predict m text.csv --interval 0.9", "class");
}

#[test]
fn a_few_whole_values_get_a_hint_and_can_be_classes() {
    let scratch = Scratch::new();
    assert!(scratch.run("fit diabetes.csv --target sex").0.contains("categorical"));
    let fit = scratch.fit("diabetes.csv --target sex --categorical sex --test diabetes.csv");
    assert_eq!(fit["classes"], json!(["1", "2"]));
    assert!(fit["test_accuracy"].as_f64().unwrap() > 0.65);
}

#[test]
fn the_automatic_kernel_is_the_best_candidate_and_pays_for_the_choice() {
    let scratch = Scratch::new();
    scratch.edited("curved.csv", |line, cells| {
        if line > 0 {
            let [bmi, noise] = [2, 10].map(|at| cells[at].parse::<f64>().unwrap());
            cells[10] = ((bmi - 26.0).abs() + 0.01 * noise).to_string();
        }
    });
    let table = "curved.csv --target progression --features bmi,bp";
    let fit = scratch.fit(&format!("{table} --kernel auto"));
    let errors =
        fit["candidates"].as_array().unwrap().iter().map(|one| one["cv_mse"].as_f64().unwrap());
    assert_close(&fit["stop"]["cv_mse"], errors.fold(f64::INFINITY, f64::min), 0.0);
    assert_ne!(fit["kernel"]["name"], "linear");

    let tuned = scratch.fit(&format!("{table} --kernel rbf --gamma auto"));
    let gammas = tuned["candidates"].as_array().unwrap().iter().map(|one| &one["gamma"]);
    let alone = |gamma| scratch.fit(&format!("{table} --kernel rbf --gamma {gamma}"));
    let logarithms = gammas.map(|gamma| alone(gamma)["log10_p_value"].as_f64().unwrap());
    assert_close(&tuned["log10_p_value"], logarithms.fold(0.0, f64::min) + 9.0_f64.log10(), 1e-9);
}

#[test]
fn replicates_need_their_group() {
    let scratch = Scratch::new();
    let mut table = format!("patient,{}\n", DIABETES.lines().next().unwrap());
    for visit in 0..2 {
        for (row, line) in DIABETES.lines().skip(1).enumerate() {
            table += &format!("p{row},{line}.{visit}\n");
        }
    }
    scratch.write("visits.csv", table);
    scratch.refuses("fit visits.csv --target progression --id patient", "--group");
    let grouped = scratch.fit("visits.csv --target progression --group patient --kernel rbf");
    assert_eq!(grouped["preprocessing"]["groups"], 442);
    let once = scratch.fit("diabetes.csv --target progression --kernel rbf");
    assert_close(&grouped["stop"]["cv_mse"], once["stop"]["cv_mse"].clone(), 0.03);
}

#[test]
fn many_targets_print_a_line_each() {
    let scratch = Scratch::new();
    let rows = numbers(DIABETES);
    let targets = |row: &Vec<f64>| (0..40).map(|at| row[10] + f64::from(at) * row[3]).collect();
    scratch.array("x.npy", &rows.iter().map(|row| row[..3].to_vec()).collect::<Vec<_>>());
    scratch.array("y.npy", &rows.iter().map(targets).collect::<Vec<_>>());
    let (text, _) = scratch.run("fit x.npy --response y.npy");
    assert!((41..55).contains(&text.lines().count()), "{text}");
    let first = scratch.fit("x.npy --response y.npy");
    let alone = scratch.fit("diabetes.csv --target progression --features age,sex,bmi");
    assert_close(&first["stop"]["cv_mse"], alone["stop"]["cv_mse"].clone(), 1e-9);
}
