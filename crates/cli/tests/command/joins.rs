//! Rows that come in several files, and columns that are not what they seem.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::{DIABETES, Scratch, assert_close, numbers};

const ROWS: usize = 60;

/// The first rows of the diabetes table, in pieces.
struct Study {
    scratch: Scratch,
    data: Vec<Vec<f64>>,
}

fn in_order() -> Vec<usize> {
    (0..ROWS).collect()
}

/// Every row once, if `step` is prime to their number.
fn shuffled(step: usize) -> Vec<usize> {
    (0..ROWS).map(|at| (at * step + 5) % ROWS).collect()
}

fn named(row: usize) -> String {
    format!("s{row}")
}

type Id<'a> = &'a dyn Fn(usize) -> String;

impl Study {
    fn new() -> Self {
        let study = Self { scratch: Scratch::new(), data: numbers(DIABETES) };
        study.table("whole.csv", "name,age,bmi,bp,y", &in_order(), &named);
        study
    }

    /// Writes these `rows` under `header`. Whatever precedes the known columns is the `id`.
    fn table(&self, file: &str, header: &str, rows: &[usize], id: Id<'_>) {
        let known = [("age", 0), ("bmi", 2), ("bp", 3), ("y", 10)];
        let position = |name| known.iter().find(|one| one.0 == name).map(|one| one.1);
        let mut text = format!("{header}\n");
        for &row in rows {
            let values =
                header.split(',').filter_map(position).map(|at| self.data[row][at].to_string());
            let cells = std::iter::once(id(row)).filter(|id| !id.is_empty()).chain(values);
            writeln!(text, "{}", cells.collect::<Vec<_>>().join(",")).unwrap();
        }
        self.scratch.write(file, text);
    }

    /// Writes the linear kernel of bmi and bp, with whichever labels are given.
    fn kernel(&self, file: &str, [rows, columns]: [&[usize]; 2], labels: [Option<Id<'_>>; 2]) {
        let mut text = String::new();
        if let Some(label) = labels[1] {
            let names: Vec<_> = columns.iter().map(|&column| label(column)).collect();
            writeln!(text, "{}{}", if labels[0].is_some() { "," } else { "" }, names.join(","))
                .unwrap();
        }
        for &row in rows {
            let (x, start) = (&self.data[row], labels[0].map(|label| label(row)));
            let entry =
                |&at: &usize| format!("{:?}", x[2] * self.data[at][2] + x[3] * self.data[at][3]);
            let cells: Vec<_> = start.into_iter().chain(columns.iter().map(entry)).collect();
            writeln!(text, "{}", cells.join(",")).unwrap();
        }
        self.scratch.write(file, text);
    }

    /// Asserts that `line` tests what the one table with these `options` does.
    #[track_caller]
    fn assert_fits_as(&self, line: &str, options: &str) -> Value {
        let found = self.scratch.fit(line);
        let expected = self.scratch.fit(&format!("whole.csv --target y {options}"));
        assert_eq!((&found["n"], &found["target"]), (&expected["n"], &json!("y")), "{line}");
        assert_close(&found["reml"]["value"], expected["reml"]["value"].clone(), 1e-6);
        found
    }
}

const FEATURES: &str = "--features bmi,bp";
const KERNEL: &str = "--features bmi,bp --no-standardize";

#[test]
fn every_kind_of_id_joins_a_response_and_a_kernel() {
    let study = Study::new();
    let well = |row: usize| format!("{}{}1", 10 + row / 8, char::from(b'A' + (row as u8 + 7) % 8));
    let kinds: [(&str, Id<'_>); 6] = [
        ("line", &named),
        ("", &named),
        ("", &|row| (3 * row + 2).to_string()),
        ("accession", &|row| (1001 + row).to_string()),
        ("id", &|row| format!("{:03}", row + 7)),
        ("well", &well),
    ];
    for (name, id) in kinds {
        study.table("x.csv", &format!("{name},bmi,bp"), &shuffled(7), id);
        study.table("y.csv", &format!("{name},y"), &shuffled(11), id);
        study.kernel("k.csv", [&shuffled(13), &shuffled(17)], [Some(id); 2]);
        for option in [String::new(), format!("--id '{name}'")] {
            study.assert_fits_as(&format!("x.csv --response y.csv {option}"), FEATURES);
            study.assert_fits_as(&format!("x.csv --join y.csv --target y {option}"), FEATURES);
            study.assert_fits_as(&format!("y.csv --target y --gram k.csv {option}"), KERNEL);
            study.assert_fits_as(&format!("--response y.csv --gram k.csv {option}"), KERNEL);
        }
    }
}

#[test]
fn whole_numbers_match_however_a_program_rewrote_them() {
    let study = Study::new();
    study.table("x.csv", "id,bmi,bp", &shuffled(7), &|row| format!("{row:03}"));
    study.table("y.csv", "id,y", &shuffled(11), &|row| format!("{row}.0"));
    study.assert_fits_as("x.csv --response y.csv --id id", FEATURES);
    // Where both spellings stand in one file, they are two ids.
    let twins = |row: usize| format!("{}{}", ["", "0"][row % 2], row / 2);
    study.table("x.csv", "id,bmi,bp", &shuffled(7), &twins);
    study.table("y.csv", "id,y", &shuffled(11), &twins);
    study.assert_fits_as("x.csv --response y.csv --id id", FEATURES);
}

#[test]
fn the_same_numbers_under_two_names_ask() {
    let study = Study::new();
    let id = |row: usize| (1001 + 7 * row).to_string();
    study.table("x.csv", "accession,bmi,bp", &shuffled(7), &id);
    study.table("y.csv", "strain,y", &shuffled(11), &id);
    study.scratch.refuses("fit x.csv --response y.csv", "--match id");
    for option in ["--match id", "--id accession", "--id strain"] {
        study.assert_fits_as(&format!("x.csv --response y.csv {option}"), FEATURES);
    }
}

#[test]
fn families_tell_equal_iids_apart() {
    let study = Study::new();
    let id = |row: usize| format!("f{},{}", row / 3, row % 3);
    study.table("x.csv", "FID,IID,bmi,bp", &shuffled(7), &id);
    study.table("y.csv", "#FID,IID,y", &shuffled(11), &id);
    study.kernel("k.rel", [&in_order(); 2].map(Vec::as_slice), [None; 2]);
    study.scratch.write(
        "k.rel.id",
        (0..ROWS).map(|row| id(row).replace(',', "\t") + "\n").collect::<String>(),
    );
    for option in ["", "--id IID", "--id FID,IID"] {
        study.assert_fits_as(&format!("x.csv --response y.csv {option} --save m"), FEATURES);
        study.assert_fits_as(&format!("y.csv --target y --gram k.rel {option}"), KERNEL);
    }
    assert!(study.scratch.run("predict m x.csv").0.starts_with("FID,IID,prediction\nf1,2,"));
    study.scratch.refuses("fit y.csv --target y --gram k.rel --save k.rel.id", "already reads");
    study.scratch.write("k.rel.id", "a\nb\n");
    study.scratch.refuses("fit y.csv --target y --gram k.rel", "has 2 ids");
}

#[test]
fn labels_that_only_count_ask() {
    let (study, all) = (Study::new(), in_order());
    let (from_0, from_1) = (|row: usize| row.to_string(), |row: usize| (row + 1).to_string());
    study.table("x.csv", ",bmi,bp", &shuffled(7), &from_0);
    study.table("y.csv", ",y", &all, &from_0);
    study.scratch.refuses("fit x.csv --response y.csv", "--match id or --match position");
    study.assert_fits_as("x.csv --response y.csv --match id", FEATURES);
    let place = |row| from_0(shuffled(7).iter().position(|&at| at == row).unwrap());
    study.table("reset.csv", ",y", &shuffled(7), &place);
    study.assert_fits_as("x.csv --response reset.csv --match position", FEATURES);

    // R counts from 1 and pandas from 0, and neither means more by it.
    study.kernel("r.csv", [&all, &all], [Some(&from_1), Some(&|at| format!("V{}", at + 1))]);
    study.assert_fits_as("y.csv --target y --gram r.csv", KERNEL);
    study.table("animals.csv", "animal,y", &shuffled(7), &from_1);
    study.scratch.refuses("fit animals.csv --target y --gram r.csv --id animal", "--match");
    study.assert_fits_as("animals.csv --target y --gram r.csv --id animal --match id", KERNEL);
    study.kernel("k.csv", [&all, &all], [Some(&from_1); 2]);
    study.scratch.refuses("fit animals.csv --target y --gram k.csv", "--match");
    study.assert_fits_as("animals.csv --target y --gram k.csv --id animal", KERNEL);
    // Ids from 1 overlap with an index from 0 in all but one row, and every pair would be wrong.
    study.table("ids.csv", "id,y", &shuffled(11), &from_1);
    study.scratch.refuses("fit x.csv --response ids.csv", "--match");
}

#[test]
fn position_serves_only_where_a_side_has_no_ids() {
    let study = Study::new();
    study.table("x.csv", "line,bmi,bp", &in_order(), &named);
    study.table("y.csv", "y", &in_order(), &|_| String::new());
    study.assert_fits_as("x.csv --response y.csv", FEATURES);
    study.scratch.refuses("fit x.csv --response y.csv --id line", "y.csv has no ids");
    study.table("w.csv", "line,age", &shuffled(7), &named);
    let both = format!("{FEATURES} --covariates age");
    study.assert_fits_as(
        "x.csv --response y.csv --covariates w.csv --id line --match position",
        &both,
    );

    // Two files with ids are matched with each other, even beside a table without any.
    study.table("bare.csv", "bmi,bp", &in_order(), &|_| String::new());
    study.table("y.csv", "line,y", &in_order(), &named);
    study.assert_fits_as("bare.csv --response y.csv --covariates w.csv", &both);

    study.table("y.csv", "line,y", &shuffled(7), &|row| format!("S{row}"));
    study.scratch.refuses("fit x.csv --response y.csv", "no id in common");
    study.table("y.csv", "line,y", &shuffled(7), &|row| named(row.max(1)));
    study.scratch.refuses("fit x.csv --response y.csv", "\"s1\" stands more than once in y.csv");
    study.scratch.refuses("fit x.csv --target line --id line", "cannot be a target");
}

#[test]
fn rows_without_a_partner_are_left_out() {
    let (study, all) = (Study::new(), in_order());
    study.table("x.csv", "line,bmi,bp", &shuffled(7), &named);
    study.table("y.csv", "line,y", &shuffled(11), &named);
    let some: Vec<usize> = (10..70).rev().collect();
    study.table("some.csv", "line,y", &some, &named);
    study.kernel("k.csv", [&some, &some], [Some(&named); 2]);
    study.table("whole.csv", "name,bmi,bp,y", &all[10..], &named);
    study.assert_fits_as("x.csv --response some.csv", FEATURES);
    study.assert_fits_as("y.csv --target y --gram k.csv", KERNEL);
}

#[test]
fn replicates_need_a_group() {
    let study = Study::new();
    study.table("y.csv", "line,y", &[in_order(), shuffled(7)].concat(), &named);
    study.kernel("k.csv", [&in_order(), &in_order()], [Some(&named); 2]);
    study.table("whole.csv", "line,bmi,bp,y", &[in_order(), shuffled(7)].concat(), &named);
    for option in ["", "--id line"] {
        let line = format!("y.csv --target y --gram k.csv {option}");
        study.scratch.refuses(&format!("fit {line}"), "--group");
        study.assert_fits_as(&format!("{line} --group line"), &format!("{KERNEL} --group line"));
    }
}

#[test]
fn held_out_rows_are_joined_too() {
    let (study, new): (_, Vec<usize>) = (Study::new(), (100..130).collect());
    let backwards: Vec<usize> = new.iter().copied().rev().collect();
    study.table("new.csv", "line,age,bmi,bp,y", &new, &named);
    let options = format!("{KERNEL} --covariates age --test new.csv");
    let expected = study.scratch.fit(&format!("whole.csv --target y {options}"));
    for (file, header, rows) in [
        ("x.csv", "line,bmi,bp", &shuffled(7)),
        ("y.csv", "line,y", &shuffled(11)),
        ("w.csv", "line,age", &shuffled(13)),
        ("tx.csv", "line,bmi,bp", &new),
        ("ty.csv", "line,y", &backwards),
        ("tw.csv", "line,age", &[&new[9..], &new[..9]].concat()),
    ] {
        study.table(file, header, rows, &named);
    }
    study.kernel("k.csv", [&in_order(), &in_order()], [Some(&named); 2]);
    study.kernel("tk.csv", [&new, &shuffled(17)], [Some(&named); 2]);
    let sides =
        "--response y.csv --covariates w.csv --test-response ty.csv --test-covariates tw.csv";
    let joins = "y.csv --target y --join w.csv --covariates age --test ty.csv --test-join tw.csv";
    for line in [
        format!("x.csv --no-standardize --test tx.csv {sides}"),
        format!("--gram k.csv --test-gram tk.csv {sides}"),
        format!("{joins} --join x.csv --test-join tx.csv --no-standardize"),
        format!("{joins} --gram k.csv --test-gram tk.csv --save m"),
    ] {
        assert_close(&study.scratch.fit(&line)["test_mse"], expected["test_mse"].clone(), 1e-6);
    }
    for line in ["tk.csv --covariates tw.csv", "tw.csv --gram tk.csv"] {
        let (csv, _) = study.scratch.run(&format!("predict m {line}"));
        let error = |line: &str| {
            let (id, value) = line[1..].split_once(',').unwrap();
            (value.parse::<f64>().unwrap() - study.data[id.parse::<usize>().unwrap()][10]).powi(2)
        };
        assert_close(
            &expected["test_mse"],
            csv.lines().skip(1).map(error).sum::<f64>() / 30.0,
            1e-6,
        );
    }
    study.kernel("tk.csv", [&new[1..], &in_order()], [Some(&named); 2]);
    study.scratch.refuses("predict m tw.csv --gram tk.csv", "s100");
}

#[test]
fn predictions_can_be_joined_back() {
    let study = Study::new();
    study.scratch.run(&format!("fit whole.csv --target y {FEATURES} --save m"));
    let formula = |row: usize| format!("=A{row}");
    study.table("x.csv", "line,bmi,bp", &shuffled(7), &formula);
    study.table("y.csv", "line,y", &in_order(), &formula);
    let (csv, _) = study.scratch.run("predict m x.csv");
    assert!(csv.starts_with("line,prediction\n'=A5,"), "{csv}");
    study.scratch.write("p.csv", csv);
    let fit = study.scratch.fit("y.csv --join p.csv --target y --stop inf");
    assert_eq!((&fit["n"], &fit["features"]), (&json!(ROWS), &json!(["prediction"])));
    assert!(fit["gaussian_log10_p_value"].as_f64().unwrap() < -3.0);
    study.table("x.csv", "id,bmi,bp", &[7], &|row| format!("{row:03}"));
    assert!(study.scratch.run("predict m x.csv").0.starts_with("id,prediction\n007,"));
}

#[test]
fn a_column_that_two_files_disagree_on_is_refused() {
    let study = Study::new();
    study.table("same.csv", "name,bmi", &shuffled(7), &named);
    study.assert_fits_as("whole.csv --target y --join same.csv", "");
    study.table("other.csv", "name,bmi", &shuffled(7), &|row| named((row + 1) % ROWS));
    study
        .scratch
        .refuses("fit whole.csv --target y --join other.csv", "\"bmi\" of other.csv differs");
}

#[test]
fn a_row_counter_is_never_a_feature_unasked() {
    let study = Study::new();
    for name in ["X", "X.1", "...1", "V1", "Unnamed: 0.1", "level_0"] {
        study.table("t.csv", &format!("{name},bmi,bp,y"), &shuffled(7), &|row| row.to_string());
        study.assert_fits_as("t.csv --target y", FEATURES);
    }
    let counters: [Id<'_>; 3] =
        [&|row| row.to_string(), &|row| (5000 + row * 3 / 2).to_string(), &|row| {
            (99 - row).to_string()
        }];
    for counter in counters {
        study.table("t.csv", "obs,bmi,bp,y", &in_order(), counter);
        study.scratch.refuses("fit t.csv --target y", "counts the rows");
        assert_eq!(study.scratch.fit("t.csv --target y --features 'obs,*'")["features"][0], "obs");
    }
    let features: [(&str, Id<'_>); 2] = [
        ("year", &|row| (1950 + row).to_string()),
        ("X", &|row| (row * row * 7 % 1009).to_string()),
    ];
    for (name, value) in features {
        study.table("t.csv", &format!("{name},bmi,y"), &in_order(), value);
        assert_eq!(study.scratch.fit("t.csv --target y")["features"][0], name);
    }
}

#[test]
fn dates_and_amounts_ask() {
    let study = Study::new();
    let forms: [Id<'_>; 6] = [
        &|row| format!("2024-{:02}-{:02}", 1 + row % 12, 1 + row / 12),
        &|row| format!("{}/{}/24", 1 + row % 12, 1 + row % 5 / 3),
        &|row| format!("\"{} {}, 2024\"", ["Jan", "March"][row % 2], 1 + row / 2),
        &|row| format!("2024-01-05T10:{row:02}:00Z"),
        &|row| format!("{}.5 kg", row / 2),
        &|row| format!("USD {row}"),
    ];
    for form in forms {
        study.table("t.csv", "when,bmi,bp,y", &in_order(), form);
        for options in ["", "--covariates when"] {
            study
                .scratch
                .refuses(&format!("fit t.csv --target y {options}"), "dates or numbers with units");
        }
        study.assert_fits_as("t.csv --target y --exclude when", FEATURES);
        study.scratch.fit("t.csv --target y --categorical when");
    }
    study.table("t.csv", "dose,bmi,y", &in_order(), &|row| format!("{}0 mg", row % 3));
    assert!(study.scratch.fit("t.csv --target y")["coefficients"]["dose=10 mg"].is_number());
}

#[test]
fn a_code_for_missing_asks() {
    let study = Study::new();
    let coded = |row: usize| if row < 4 { "-99".into() } else { (20 + row % 50).to_string() };
    study.table("t.csv", "weeks,bmi,y", &in_order(), &coded);
    study.scratch.refuses("fit t.csv --target y", "--na -99");
    study.scratch.refuses("fit t.csv --target y --na -9", "--na -99");
    for (option, rows) in [("--na ''", 60), ("--exclude weeks", 60), ("--na -9,-99 --save m", 56)] {
        assert_eq!(study.scratch.fit(&format!("t.csv --target y {option}"))["n"], rows);
    }
    study.scratch.refuses("predict m t.csv", "--na -99");
    study.table("t.csv", "celsius,bmi,y", &in_order(), &|row| (row as i32 % 30 - 9).to_string());
    assert_eq!(study.scratch.fit("t.csv --target y")["n"], 60);
}

#[test]
fn many_imputed_columns_take_one_line() {
    let scratch = Scratch::new();
    scratch.run("fit diabetes.csv --target progression --save m");
    scratch.write("new.csv", "age,sex,bmi,bp,s1,s2,s3,s4,s5,s6\n50,,,,,,,,,\n");
    assert_eq!(
        scratch.run("predict m new.csv").1,
        "9 missing cell(s) in \"sex\", \"bmi\", \"bp\" and 6 more column(s) took the training mean\n"
    );
}
