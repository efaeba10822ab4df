use std::path::PathBuf;

use anyhow::Result;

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

    let predictions = super::predictions(&models, &inputs)?;
    let columns = output::predictions::columns(&models, predictions, arguments.interval)?;
    if !empty_rows.is_empty() {
        output::notice(&format!(
            "{} row(s) with no values at all stay empty in the output",
            empty_rows.len()
        ));
    }
    output::predictions::as_csv(ids.as_ref(), &columns, &empty_rows)
}
