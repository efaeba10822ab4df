//! What the commands write. This file has the notices, and the forms of text and JSON.

pub mod effects;
mod files;
pub mod fits;
pub mod predictions;
mod progress;

use std::io::Write;

use anyhow::Result;
use eigenflow::text::printable;
use tabwriter::{Alignment, TabWriter};

pub use files::{check_paths, write};
pub use progress::progress;

/// Writes one line to standard error. If that fails there is nowhere left to say so.
pub fn notice(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// The lines as one text.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

/// One JSON document. Infinities become `null`.
pub fn json(document: &serde_json::Value) -> String {
    format!("{document:#}\n")
}

/// Right-aligned columns under their headings. A column with no cells is left out.
pub fn aligned<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Option<String>; N]>,
) -> Result<Vec<String>> {
    let rows: Vec<_> =
        [headings.map(|heading| Some(heading.to_owned()))].into_iter().chain(rows).collect();
    let shown: Vec<usize> =
        (0..N).filter(|&column| rows[1..].iter().any(|row| row[column].is_some())).collect();
    let mut table = TabWriter::new(Vec::new()).alignment(Alignment::Right).padding(0);
    for row in &rows {
        shown
            .iter()
            .try_for_each(|&at| write!(table, "  {}\t", row[at].as_deref().unwrap_or("-")))?;
        writeln!(table)?;
    }
    Ok(String::from_utf8(table.into_inner()?)?.lines().map(String::from).collect())
}
