//! The command as its users run it, on files in a scratch folder.

mod curves;
mod explore;
mod files;
mod fits;
mod genotypes;
mod joins;
mod manual;
mod tasks;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const DIABETES: &str = include_str!("../../../../checks/data/diabetes.csv");

/// A folder that holds `diabetes.csv`, in which commands run.
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("diabetes.csv", DIABETES);
        scratch
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// Writes the diabetes table with `change` applied to each line's number and cells.
    fn edited(&self, name: &str, change: impl Fn(usize, &mut Vec<String>)) {
        let line = |(number, line): (usize, &str)| {
            let mut cells = line.split(',').map(String::from).collect();
            change(number, &mut cells);
            cells.join(",") + "\n"
        };
        self.write(name, DIABETES.lines().enumerate().map(line).collect::<String>());
    }

    /// Writes rows of numbers as a .npy file.
    fn array(&self, name: &str, rows: &[Vec<f64>]) {
        let header = format!(
            "{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}), }}",
            rows.len(),
            rows[0].len()
        );
        let start = b"\x93NUMPY\x01\x00\x76\x00"
            .iter()
            .copied()
            .chain(format!("{header:117}\n").into_bytes());
        self.write(
            name,
            start
                .chain(rows.iter().flatten().flat_map(|value| value.to_le_bytes()))
                .collect::<Vec<_>>(),
        );
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eigenflow"));
        command.args(shlex::split(line).unwrap()).current_dir(self.path());
        command
    }

    /// Standard output and standard error of a command that must succeed.
    fn run(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{line}: {stderr}");
        (stdout, stderr)
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).0).unwrap()
    }

    /// The first fit of `fit {line}`.
    fn fit(&self, line: &str) -> Value {
        self.json(&format!("fit {line}"))["fits"][0].take()
    }

    /// Asserts that a command fails with one line that holds `cause`, and prints no result.
    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{line}: {status}");
        assert!(message.lines().count() == 1 && message.contains(cause), "{line}: {message}");
    }
}

/// The cells below the header of a CSV text.
fn numbers(csv: &str) -> Vec<Vec<f64>> {
    csv.lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect()
}

#[track_caller]
fn assert_close(found: &Value, expected: impl Into<Value>, limit: f64) {
    approx::assert_relative_eq!(
        found.as_f64().unwrap(),
        expected.into().as_f64().unwrap(),
        epsilon = 0.0,
        max_relative = limit
    );
}
