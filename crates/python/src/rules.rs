//! The library's rules on rows and columns, with their remedies in Python's terms.

use eigenflow::{Column, Nature};
use eigenflow_tables::{Cells, Error, read_cells};
use pyo3::prelude::*;

use crate::arrays::{Array, Block, Rows, columns};
use crate::refusal;

/// The value of each of a text column's `levels` if they are numbers, and `None` if they are labels.
#[pyfunction]
fn read_text(name: &str, levels: Vec<String>, repeats: bool) -> PyResult<Option<Array>> {
    // The reader treats a column in which nothing repeats as ids, so it must see any repeats.
    let cells = if repeats { [&levels[..], &levels[..]].concat() } else { levels.clone() };
    let is_bare = |level: &String| level.trim().parse::<f64>().is_ok();
    let found = match read_cells("", name, &cells) {
        Cells::Labels { .. } => return Ok(None),
        Cells::Numbers(values) if values.iter().all(|value| value.is_nan()) => return Ok(None),
        // Someone made these text on purpose, and they may be codes such as 007.
        Cells::Numbers(_) if levels.iter().all(is_bare) => "numbers as text".into(),
        Cells::Numbers(values) => return Ok(Some(values[..levels.len()].into())),
        Cells::Unusable(Error::Mixed { cell, .. }) => format!("numbers and '{cell}'"),
        Cells::Unusable(Error::Spelling { first, second, .. }) => {
            format!("'{first}' and '{second}', which look like one label spelled two ways")
        }
        Cells::Unusable(_) => "numbers whose unit or decimal mark is in doubt".into(),
    };
    Err(refusal(format!("column '{name}' holds {found}; mend it, or make it categorical")))
}

/// The features that only name the rows. It refuses a column that the user must explain, unless it
/// is among the `stated` ones.
#[pyfunction]
fn row_labels(rows: Rows<'_>, stated: Vec<String>) -> PyResult<Vec<String>> {
    let inputs = rows.inputs()?;
    let features = inputs.features();
    let text_covariates = inputs.covariates.iter().filter(|column| column.is_categorical());
    let mut labels = Vec::new();
    for (at, column) in features.iter().chain(text_covariates).enumerate() {
        let (name, nature) = (&column.name, column.nature());
        // Whoever passes one column of numbers has asked for it.
        if features.len() == 1 && !column.is_categorical() {
            continue;
        }
        let remedy = match nature {
            Nature::Amounts(_) => "Make it numeric or categorical, or drop it",
            _ => "If so, drop it or make it the index; if not, pass check_columns=False",
        };
        if let Some(doubt) = nature.doubt().filter(|_| !stated.contains(name)) {
            return Err(refusal(format!("column '{name}' {doubt} {remedy}")));
        }
        if nature == Nature::Label && at < features.len() {
            labels.push(name.clone());
        }
    }
    Ok(labels)
}

/// Refuses a number that seems to stand for a missing value.
#[pyfunction]
fn check_codes(blocks: Vec<Block<'_>>) -> PyResult<()> {
    for block in &blocks {
        let Block::Numbers(_, array) = block else { continue };
        if !eigenflow::may_hold_codes(array.as_slice()?) {
            continue;
        }
        let coded = |column: Column<'_>| Some((column.missing_code()?, column.name));
        if let Some((code, name)) =
            columns(std::slice::from_ref(block))?.into_iter().find_map(coded)
        {
            return Err(refusal(format!(
                "column '{name}' repeats {code}, far below its other values; replace it with NaN if it marks a missing value, or else pass check_columns=False"
            )));
        }
    }
    Ok(())
}

#[pyfunction]
fn out_of_order(ours: Vec<String>, theirs: Vec<String>) -> bool {
    eigenflow::out_of_order(&ours, &theirs)
}

/// The name under which a fit reports this `label`.
#[pyfunction]
fn canonical(label: &str) -> &str {
    eigenflow::text::canonical(label)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_text, module)?)?;
    module.add_function(wrap_pyfunction!(row_labels, module)?)?;
    module.add_function(wrap_pyfunction!(check_codes, module)?)?;
    module.add_function(wrap_pyfunction!(canonical, module)?)?;
    module.add_function(wrap_pyfunction!(out_of_order, module)?)
}
