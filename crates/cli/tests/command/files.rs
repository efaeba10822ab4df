//! Columns, missing values, pipes, and the files that the command writes.

use std::process::Stdio;

use serde_json::json;

use crate::{DIABETES, Scratch};

const TARGET: &str = "--target progression";

#[test]
fn a_table_as_people_save_it_fits_the_same() {
    let scratch = Scratch::new();
    let clean = scratch.fit(&format!("diabetes.csv {TARGET}"));
    scratch.write(
        "european.csv",
        format!(
            "\u{feff}Diabetes study\r\n\r\n{}",
            DIABETES.replace(',', ";").replace('.', ",").replace('\n', "\r\n")
        ),
    );
    assert_eq!(scratch.fit("european.csv --target PROGRESSION"), clean);
    let piped = scratch
        .command(&format!("fit - {TARGET} --json"))
        .stdin(std::fs::File::open(scratch.path().join("diabetes.csv")).unwrap())
        .output()
        .unwrap();
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&piped.stdout).unwrap()["fits"][0],
        clean
    );
}

#[test]
fn labels_and_ids_are_never_features() {
    let scratch = Scratch::new();
    let clean = scratch.fit(&format!("diabetes.csv {TARGET}"));
    let with = |name: &'static str, cell: fn(usize) -> String| {
        scratch.edited("t.csv", |line, cells| {
            cells.insert(0, if line == 0 { name.into() } else { cell(line) })
        })
    };
    for (name, cell) in [
        ("", (|line| line.to_string()) as fn(usize) -> String),
        ("name", |line| format!("p{line}")),
    ] {
        with(name, cell);
        assert_eq!(scratch.fit(&format!("t.csv {TARGET}"))["stop"], clean["stop"]);
        assert!(scratch.run(&format!("fit t.csv {TARGET}")).0.contains("Row labels"));
    }
    with("eid", |line| (1000 + line).to_string());
    scratch.refuses(&format!("fit t.csv {TARGET}"), "is it an id?");
    assert_eq!(scratch.fit(&format!("t.csv {TARGET} --id eid"))["stop"], clean["stop"]);
    assert_eq!(scratch.fit(&format!("t.csv {TARGET} --features 'eid,*'"))["features"][0], "eid");
    with("eid", |line| (line / 2).to_string());
    scratch.refuses(&format!("fit t.csv {TARGET} --id eid"), "more than once");
    with("dose", |line| if line == 7 { "high".into() } else { "0.5".into() });
    scratch.refuses(&format!("fit t.csv {TARGET}"), "\"high\"");
    assert_eq!(scratch.fit(&format!("t.csv {TARGET} --exclude dose")), clean);
}

#[test]
fn missing_cells_are_dropped_or_imputed_and_counted() {
    let scratch = Scratch::new();
    scratch.edited("holes.csv", |line, cells| match line {
        0 => (),
        1..=5 => cells[2] = ["", "NA", "NaN", "null", "."][line - 1].into(),
        6 => cells[10].clear(),
        _ => cells[1] = if cells[1] == "1" { "f" } else { "m" }.into(),
    });
    scratch.refuses(&format!("fit holes.csv {TARGET}"), "sex");
    let line = format!("holes.csv {TARGET} --categorical sex");
    let (dropped, imputed) =
        (scratch.fit(&line), scratch.fit(&format!("{line} --missing mean --save m")));
    assert_eq!(
        [
            &dropped["n"],
            &dropped["preprocessing"]["rows_dropped"],
            &imputed["n"],
            &imputed["preprocessing"]["cells_imputed"]
        ],
        [&json!(436), &json!(5), &json!(441), &json!(5)]
    );

    scratch.write("new.csv", "age,sex,bmi,bp,s1,s2,s3,s4,s5,s6\n50,m,,90,1,1,1,1,1,1\n50,x,20,90,1,1,1,1,1,1\n,,,,,,,,,\n50,f,20,90,1,1,1,1,1,1\n");
    let (predictions, notices) = scratch.run("predict m new.csv");
    assert!(
        predictions.lines().map(|line| line == "\"\"").eq([false, false, false, true, false])
            && notices.contains("\"bmi\" took the training mean")
            && notices.contains("unseen"),
        "{notices}"
    );
    scratch
        .edited("unlabelled.csv", |line, cells| cells[10].truncate(if line == 0 { 99 } else { 0 }));
    scratch.refuses(&format!("fit unlabelled.csv {TARGET}"), "has no values");
    scratch.edited("sparse.csv", |line, cells| {
        cells[4] = if line % 3 == 0 { cells[4].clone() } else { String::new() }
    });
    scratch.refuses(&format!("fit sparse.csv {TARGET}"), "\"s1\" (295)");
}

#[test]
fn a_failure_leaves_earlier_files_whole() {
    let scratch = Scratch::new();
    scratch.run(&format!("fit diabetes.csv {TARGET} --save m"));
    let model = scratch.read("m");
    scratch.refuses(&format!("fit diabetes.csv {TARGET} --save m --stop -1"), "at least 0");
    scratch.refuses(
        &format!("fit diabetes.csv {TARGET} --kernel rbf --save m --report absent/r.html"),
        "folder does not exist",
    );
    scratch.refuses(&format!("fit diabetes.csv {TARGET} --save ./diabetes.csv"), "already reads");
    #[cfg(unix)]
    {
        // A limit on the size of files makes a write fail midway, as a full disk does.
        let line = format!("fit diabetes.csv {TARGET} --kernel rbf --save m");
        let output = limited(&scratch, "trap '' XFSZ; ulimit -f 4", &line);
        assert_eq!(output.status.code(), Some(1));
    }
    assert_eq!(
        (
            scratch.read("m"),
            scratch.read("diabetes.csv"),
            std::fs::read_dir(scratch.path()).unwrap().count()
        ),
        (model.clone(), DIABETES.into(), 2)
    );
    scratch.write("cut", &model[..model.len() / 2]);
    scratch.refuses("predict cut diabetes.csv", "truncated");
    scratch.refuses("predict diabetes.csv diabetes.csv", "not an eigenflow model");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::new()
        .command("filters --lambda 1")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(unix)]
#[test]
fn saving_follows_links_and_respects_permissions() {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = Scratch::new();
    let (link, model) = (scratch.path().join("link"), scratch.path().join("model"));
    let mode = || model.metadata().unwrap().permissions().mode() & 0o777;
    let save = "fit diabetes.csv --target progression --save";
    symlink("model", &link).unwrap();
    scratch.run(&format!("{save} link"));
    assert!(link.is_symlink() && mode() & 0o111 == 0);
    set_permissions(&model, Permissions::from_mode(0o600)).unwrap();
    let first = scratch.read("model");
    scratch.run(&format!("{save} link --stop 1"));
    assert!(link.is_symlink() && mode() == 0o600 && scratch.read("model") != first);
    set_permissions(&model, Permissions::from_mode(0o400)).unwrap();
    // The superuser may write whatever the mode says, and the bad option shows how far a run got.
    let allowed = std::fs::OpenOptions::new().write(true).open(&model).is_ok();
    scratch.refuses(
        &format!("{save} link --stop -1"),
        if allowed { "at least 0" } else { "cannot write" },
    );
    #[cfg(target_os = "linux")]
    scratch.refuses(&format!("{save} /proc/model --stop -1"), "cannot write");
    for (path, cause) in [("new/", "folder"), ("-", "name a file")] {
        scratch.refuses(&format!("{save} {path}"), cause);
    }
}

#[test]
fn an_input_on_standard_input_is_not_overwritten() {
    let scratch = Scratch::new();
    let table = std::fs::File::open(scratch.path().join("diabetes.csv")).unwrap();
    let line = format!("fit - {TARGET} --save diabetes.csv");
    let output = scratch.command(&line).stdin(table).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("already reads"));
    assert_eq!(scratch.read("diabetes.csv"), DIABETES.as_bytes());
}

#[test]
fn a_figure_is_never_named_for_another_format() {
    let scratch = Scratch::new();
    scratch.refuses("filters --lambda 1 --plot x.png", ".svg");
    scratch.refuses(&format!("curve diabetes.csv {TARGET} --plot x.PDF"), ".svg");
}

/// Runs the command after some shell commands that set its limits.
#[cfg(unix)]
fn limited(scratch: &Scratch, limits: &str, line: &str) -> std::process::Output {
    std::process::Command::new("sh")
        .args(["-c", &format!("{limits}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_eigenflow")])
        .env("RAYON_NUM_THREADS", "2")
        .current_dir(scratch.path())
        .output()
        .unwrap()
}

/// The limit on a file's size ends the process by a signal, midway through the write.
#[cfg(target_os = "linux")]
#[test]
fn a_save_that_is_killed_leaves_no_file() {
    let scratch = Scratch::new();
    let line = format!("fit diabetes.csv {TARGET} --kernel rbf --save m");
    assert_eq!(limited(&scratch, "ulimit -c 0; ulimit -f 4", &line).status.code(), None);
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_job_past_the_address_space_is_refused() {
    let scratch = Scratch::new();
    let row = |at: u32| format!("{},{}\n", f64::from(at).sin(), f64::from(at).cos());
    scratch.write("t.csv", format!("x,y\n{}", (0..6000).map(row).collect::<String>()));
    let line = "fit t.csv --target y --kernel rbf --solver dense";
    let output = limited(&scratch, "ulimit -v 1200000", line);
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && message.contains("memory"), "{message}");
}
