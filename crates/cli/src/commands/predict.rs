use std::path::PathBuf;

use anyhow::Result;
use eigenflow::nalgebra::DVector;
use eigenflow::text::guarded;
use eigenflow::{Ids, Model, Predictions, is_unnamed_index};

use crate::input::{JoinOptions, Loaded, Needs, NewRows, Reader};
use crate::output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A file that fit or train saved
    model: PathBuf,
    /// The new rows: a table, an array, or their kernel with the training rows if that was supplied
    #[arg(required_unless_present = "gram")]
    table: Option<PathBuf>,
    /// Add lower and upper bounds that hold a new target with this probability
    #[arg(long, value_name = "LEVEL")]
    interval: Option<f64>,
    /// The kernel with the training rows, where the table holds covariates or ids
    #[arg(long, value_name = "FILE")]
    gram: Option<PathBuf>,
    #[command(flatten)]
    joins: JoinOptions,
    /// The covariates, if they came from a file
    #[arg(long, value_name = "FILE")]
    covariates: Option<PathBuf>,
    /// The offset, if it came from a file
    #[arg(long, value_name = "FILE")]
    offset: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let models = eigenflow::load(&arguments.model)?;
    let needs = Needs::of_models(&models);
    let (table, gram) = match (arguments.table.as_deref(), arguments.gram.as_deref()) {
        (kernel, None) if needs.gram => (None, kernel),
        given => given,
    };
    let rows = NewRows {
        table,
        gram,
        covariates: arguments.covariates.as_deref(),
        offset: arguments.offset.as_deref(),
        join: &arguments.joins.join,
        linking: arguments.joins.linking(),
        ..NewRows::default()
    };
    let Loaded { inputs, ids, empty_rows, .. } = rows.load(&needs, &arguments.reader)?;

    let mut columns = Vec::new();
    for (model, predictions) in models.iter().zip(super::predictions(&models, &inputs)?) {
        for mut column in output_columns(model, predictions, arguments.interval)? {
            // After a fixed word, a spreadsheet cannot take a name for a formula.
            if models.len() > 1 {
                column.heading = format!("{}_{}", column.heading, model.target());
            }
            columns.push(column);
        }
    }
    if !empty_rows.is_empty() {
        output::notice(&format!(
            "{} row(s) with no values at all stay empty in the output",
            empty_rows.len()
        ));
    }
    as_csv(ids.as_ref(), &columns, &empty_rows)
}

/// One column of the output.
struct Output<'a> {
    heading: String,
    values: DVector<f64>,
    /// The labels among which the values are positions, if they are classes.
    labels: Option<&'a [String]>,
}

/// The prediction, and then its interval at this `level` or the probability of each class.
fn output_columns(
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
fn as_csv(ids: Option<&Ids>, columns: &[Output<'_>], empty_rows: &[usize]) -> Result<String> {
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
