//! What the script is given to show.

use std::collections::BTreeMap;

use serde::Serialize;

/// Everything that one section of the page shows.
#[derive(Serialize)]
pub struct Answer {
    /// The figure, as SVG.
    pub figure: String,
    /// The figure's numbers, in full precision.
    pub csv: String,
    /// The numbers to read beside it. The first row and the first column are headings.
    pub table: Vec<Vec<String>>,
    /// What these settings show, in sentences.
    pub notes: Vec<String>,
    /// The settings that were left to the server, with the values that it chose.
    pub chosen: BTreeMap<&'static str, String>,
}

/// A row of [`Answer::table`].
pub fn row(heading: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    [heading.to_owned()].into_iter().chain(cells.into_iter().map(Into::into)).collect()
}

/// A line of [`Answer::csv`]. Each number reads back exactly, and a missing one is left empty.
pub fn csv_line(cells: impl IntoIterator<Item = Option<f64>>) -> String {
    let written = |cell: Option<f64>| match cell {
        Some(value) if value == 0.0 || (1e-4..1e9).contains(&value.abs()) => format!("{value}"),
        Some(value) => format!("{value:e}"),
        None => String::new(),
    };
    cells.into_iter().map(written).collect::<Vec<_>>().join(",") + "\n"
}
