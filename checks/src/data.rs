//! The public data sets, and the independently computed values in `data/expected`.

use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::Result;
use eigenflow::{Fitted, KernelChoice, Regression};
use nalgebra::{DMatrix, DVector};

/// The features and the target of `"diabetes"`, `"digits_odd"` or `"longley"`.
///
/// # Panics
/// On any other name.
pub fn data_set(name: &str) -> (DMatrix<f64>, DVector<f64>) {
    let (text, target) = match name {
        "diabetes" => (include_str!("../data/diabetes.csv"), 10),
        "digits_odd" => (include_str!("../data/digits_odd.csv"), 64),
        "longley" => (include_str!("../data/longley.csv"), 0),
        _ => panic!("no data set is named {name}"),
    };
    let rows: Vec<Vec<f64>> =
        text.lines().skip(1).map(|line| line.split(',').map(number).collect()).collect();
    let table = DMatrix::from_fn(rows.len(), rows[0].len(), |row, column| rows[row][column]);
    let response = table.column(target).into_owned();
    (table.remove_column(target), response)
}

fn number(cell: &str) -> f64 {
    cell.parse().expect("the data files hold numbers")
}

/// One row of a table of expected values.
pub struct Row(HashMap<&'static str, &'static str>);

impl Row {
    /// The text in a column.
    pub fn text(&self, column: &str) -> &'static str {
        self.0[column]
    }

    /// The number in a column.
    pub fn get(&self, column: &str) -> f64 {
        number(self.text(column))
    }
}

/// The rows of `data/expected/{name}.csv`.
///
/// # Panics
/// If there is no such table.
pub fn expected(name: &str) -> Vec<Row> {
    let mut lines = match name {
        "ridge_risk" => include_str!("../data/expected/ridge_risk.csv"),
        "best_ridge_risk" => include_str!("../data/expected/best_ridge_risk.csv"),
        "flow_risk" => include_str!("../data/expected/flow_risk.csv"),
        "slopes" => include_str!("../data/expected/slopes.csv"),
        "fits" => include_str!("../data/expected/fits.csv"),
        _ => panic!("no table is named {name}"),
    }
    .lines();
    let header = lines.next().unwrap_or_default();
    lines.map(|line| Row(header.split(',').zip(line.split(',')).collect())).collect()
}

/// The default regression with the kernel `"linear"`, `"rbf"` or `"ntk"`.
pub fn regression(kernel: &str) -> Regression {
    let kernel = match kernel {
        "rbf" => KernelChoice::Rbf { gamma: None },
        "ntk" => KernelChoice::Ntk { depth: None },
        _ => KernelChoice::Linear,
    };
    Regression { kernel, ..Regression::default() }
}

/// Each row of `fits.csv` beside the default fit that should reproduce it. The digits take seconds,
/// so they are fitted once for all claims, and only if `thorough`.
pub fn default_fits(thorough: bool) -> Result<Vec<(Row, &'static Fitted)>> {
    static FITS: [OnceLock<Result<Fitted, eigenflow::Error>>; 6] = [const { OnceLock::new() }; 6];
    let rows = expected("fits")
        .into_iter()
        .zip(&FITS)
        .filter(|(row, _)| thorough || row.text("data") == "diabetes");
    let fit = |(row, slot): (Row, &'static OnceLock<_>)| {
        let fitted: &Result<_, _> = slot.get_or_init(|| {
            let (features, target) = data_set(row.text("data"));
            let mut settings = regression(row.text("kernel"));
            // The table's errors are leave-one-out, which only this solver computes.
            settings.solving.solver = eigenflow::SolverChoice::Dense;
            // Its features are standardized alike, thin or not.
            settings.standardize = false;
            settings.fit(&crate::oracle::standardized(&features), &target)
        });
        Ok((row, fitted.as_ref()?))
    };
    rows.map(fit).collect()
}
