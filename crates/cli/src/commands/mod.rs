//! One module a command, each returning the text for standard output, and the options they share.

pub mod curve;
pub mod explore;
pub mod filters;
pub mod fit;
mod kernel_options;
mod outcome;
pub mod predict;
pub mod train;

use anyhow::{Result, ensure};
use eigenflow::{Column, Inputs, Model, Predictions, Summary};

use crate::input::Loaded;
use crate::output;
use kernel_options::KernelOptions;
use outcome::Outcome;

/// The predictions of each model. What they could not use is said once, on standard error.
fn predictions<'a>(
    models: impl IntoIterator<Item = &'a Model>,
    inputs: &Inputs<'_>,
) -> Result<Vec<Predictions>> {
    let progress = output::progress();
    let predict = |model: &Model| model.predict_watched(inputs, &progress);
    let all = models.into_iter().map(predict).collect::<Result<Vec<_>, _>>()?;
    drop(progress);
    for notice in Predictions::notices(&all) {
        output::notice(&notice);
    }
    Ok(all)
}

/// The `summaries` of these `models`, with each one's score on the held-out rows if there are any.
fn summaries(
    summaries: impl IntoIterator<Item = Summary>,
    models: &[&Model],
    test: Option<&Loaded>,
) -> Result<Vec<Summary>> {
    let mut summaries: Vec<Summary> = summaries.into_iter().collect();
    if let Some(Loaded { inputs, targets, .. }) = test {
        for (at, predictions) in predictions(models.iter().copied(), inputs)?.iter().enumerate() {
            summaries[at].score = Some(models[at].score(predictions, &targets[at])?);
        }
    }
    Ok(summaries)
}

fn only<'a>(targets: &'a [Column<'static>]) -> Result<&'a Column<'static>> {
    ensure!(targets.len() == 1, "this command takes one target, and was given {}", targets.len());
    Ok(&targets[0])
}
