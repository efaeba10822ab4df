//! Fits as text and as JSON.

use anyhow::Result;
use eigenflow::Summary;
use eigenflow::text::{number, printable};
use serde_json::{Value, json};

use super::{aligned, lines};

/// Beyond this many targets, each gets a row of a table and not a summary of its own.
pub const MOST_SUMMARIES: usize = 10;

/// The document of one or more fits.
pub fn document(fits: Vec<Value>) -> String {
    let mut document = json!({});
    document["fits"] = fits.into();
    super::json(&document)
}

/// The summary of each fit, or a table of them all.
pub fn text(summaries: &[Summary]) -> Result<String> {
    if summaries.len() <= MOST_SUMMARIES {
        let each: Vec<String> = summaries.iter().map(|summary| format!("{summary}\n")).collect();
        return Ok(each.join("\n"));
    }
    let first = &summaries[0];
    let varies = summaries.iter().any(|summary| summary.table.kernel != first.table.kernel);
    let row = |summary: &Summary| {
        let short = |value: f64| number(value, 4);
        [
            Some(printable(&summary.table.target)),
            Some(summary.table.n.to_string()),
            varies.then(|| summary.table.kernel.to_string()),
            Some(summary.test.to_string()),
            Some(short(summary.stop.value)),
            Some(summary.stop.rule.into()),
            Some(short(summary.stop.df)),
            summary.stop.cv_mse.map(short),
            summary.stop.cv_accuracy.map(short),
            summary.score.map(|score| short(score.value())),
        ]
    };
    let headings =
        ["target", "rows", "kernel", "p", "stop", "rule", "df", "error", "accuracy", "test"];
    let table = aligned(headings, summaries.iter().map(row))?;
    Ok(format!(
        "{} targets, of which the first is {}\n\n{}",
        summaries.len(),
        first.table,
        lines(table)
    ))
}
