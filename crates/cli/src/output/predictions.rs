//! The CSV that `predict` writes.

use anyhow::Result;
use eigenflow::nalgebra::DVector;
use eigenflow::text::guarded;
use eigenflow::{Ids, Model, Predictions, is_unnamed_index};

/// One column of the output.
pub struct Output<'a> {
    heading: String,
    values: DVector<f64>,
    /// The labels among which the values are positions, if they are classes.
    labels: Option<&'a [String]>,
}

/// The columns of each model's `predictions`. With several, each heading ends in its target.
pub fn columns(
    models: &[Model],
    predictions: Vec<Predictions>,
    level: Option<f64>,
) -> Result<Vec<Output<'_>>> {
    let mut columns = Vec::new();
    for (model, predictions) in models.iter().zip(predictions) {
        for mut column in columns_of_one(model, predictions, level)? {
            // After a fixed word, a spreadsheet cannot take a name for a formula.
            if models.len() > 1 {
                column.heading = format!("{}_{}", column.heading, model.target());
            }
            columns.push(column);
        }
    }
    Ok(columns)
}

/// The prediction, and then its interval at this `level` or the probability of each class.
fn columns_of_one(
    model: &Model,
    predictions: Predictions,
    level: Option<f64>,
) -> Result<Vec<Output<'_>>> {
    let numbers = |heading: &str, values| Output { heading: heading.into(), values, labels: None };
    let (values, labels) = (predictions.values, model.classes());
    let mut columns = vec![Output { labels, ..numbers("prediction", values.clone()) }];
    if let Some(level) = level {
        let widths = model.half_widths(&values, level)?;
        columns.extend([numbers("lower", &values - &widths), numbers("upper", values + widths)]);
    }
    if let Some((labels, probabilities)) = labels.zip(predictions.probabilities) {
        for (label, column) in labels.iter().zip(probabilities.column_iter()) {
            columns.push(numbers(&format!("probability_{label}"), column.into()));
        }
    }
    Ok(columns)
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Cell {
    Number(f64),
    Text(String),
}

/// The rows' ids and then the `columns`, with an empty row after each count of rows in `empty_rows`.
pub fn as_csv(ids: Option<&Ids>, columns: &[Output<'_>], empty_rows: &[usize]) -> Result<String> {
    let id_names = ids.map_or(&[][..], |ids| &ids.columns);
    let heading = |name: &String| guarded(if is_unnamed_index(name) { "id" } else { name });
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(
        id_names.iter().map(heading).chain(columns.iter().map(|column| column.heading.clone())),
    )?;
    let mut empty_rows = empty_rows.iter().peekable();
    for row in 0..columns.first().map_or(0, |column| column.values.len()) {
        while empty_rows.next_if_eq(&&row).is_some() {
            writer.write_record(vec![""; id_names.len() + columns.len()])?;
        }
        let id = ids.map_or("", |ids| &ids.values[row]);
        let parts = id.splitn(id_names.len(), '\t').chain(std::iter::repeat(""));
        let parts: Vec<_> = parts.take(id_names.len()).map(guarded).collect();
        let cell = |column: &Output<'_>| match column.labels {
            Some(labels) => Cell::Text(guarded(&labels[column.values[row] as usize])),
            None => Cell::Number(column.values[row]),
        };
        writer.serialize((parts, columns.iter().map(cell).collect::<Vec<_>>()))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
