//! One module a command, each returning the text for standard output, and the options they share.

pub mod curve;
pub mod filters;
pub mod fit;
mod kernel_options;
mod outcome;
pub mod predict;
pub mod train;

use anyhow::{Result, ensure};
use eigenflow::{Column, Inputs, Model};

use crate::output;
use kernel_options::KernelOptions;
use outcome::Outcome;

fn test_error(model: &Model, inputs: &Inputs<'_>, target: &Column<'_>) -> Result<f64> {
    let predictions = model.predict_watched(inputs, &output::progress())?;
    output::notice_substitutions(&predictions);
    Ok(predictions.mse(target)?)
}

fn only<'a>(targets: &'a [Column<'static>]) -> Result<&'a Column<'static>> {
    ensure!(targets.len() == 1, "this command takes one target, and was given {}", targets.len());
    Ok(&targets[0])
}
