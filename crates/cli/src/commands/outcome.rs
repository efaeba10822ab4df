use std::path::{Path, PathBuf};

use anyhow::Result;
use eigenflow::{Model, Stop, Tails};

use crate::input::{NewRows, Roles};
use crate::output;

fn stop(text: &str) -> Result<Stop, &'static str> {
    match text {
        "auto" => Ok(Stop::Auto),
        "reml" => Ok(Stop::Reml),
        "cv" => Ok(Stop::Cv),
        number => number.parse().map(Stop::At).map_err(|_| "it takes auto, reml, cv or a number"),
    }
}

/// The options that `fit` and `train` share.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct Outcome {
    /// When to stop: auto, reml, cv, or a number (flow's time, descent's steps or ridge's λ)
    #[arg(long, value_name = "RULE", default_value = "auto", value_parser = stop)]
    pub stop: Stop,
    /// Test by the Gaussian law alone, which is exact for Gaussian noise of one variance
    #[arg(long)]
    gaussian_test: bool,
    /// Selects the folds and probes of the Lanczos solver, or a network's initial weights
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Held-out rows to measure the error on
    #[arg(long, value_name = "TABLE")]
    test: Option<PathBuf>,
    /// The targets of the held-out rows
    #[arg(long, value_name = "FILE")]
    test_response: Option<PathBuf>,
    /// More columns of the held-out rows, matched by id; may be repeated
    #[arg(long, value_name = "FILE")]
    test_join: Vec<PathBuf>,
    /// Write the model, for predict
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Write a self-contained page with verdicts and figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

impl Outcome {
    pub fn tails(&self) -> Tails {
        if self.gaussian_test { Tails::Gaussian } else { Tails::Checked }
    }

    /// A saved model's intervals and a report's error curve both come from cross-validation.
    pub fn needs_cross_validation(&self) -> bool {
        self.save.is_some() || self.report.is_some()
    }

    pub fn test_rows<'a>(&'a self, roles: &'a Roles) -> NewRows<'a> {
        NewRows {
            table: self.test.as_deref(),
            response: self.test_response.as_deref(),
            join: &self.test_join,
            linking: roles.joins.linking(),
            with_targets: true,
            ..NewRows::default()
        }
    }

    /// Checks the paths of the model, the report and the `effects` against all the input files.
    pub fn check_paths(
        &self,
        effects: Option<&Path>,
        training: Vec<PathBuf>,
        test: &NewRows<'_>,
    ) -> Result<()> {
        output::check_paths(
            &[self.save.as_deref(), self.report.as_deref(), effects],
            training.iter().map(PathBuf::as_path).chain(test.files()),
        )
    }

    /// Writes the model before the report, since it is what took the time.
    pub fn write(
        &self,
        models: &[&Model],
        report: impl FnOnce() -> Result<String, eigenflow_plots::Error>,
    ) -> Result<()> {
        self.save.iter().try_for_each(|path| eigenflow::save(path, models))?;
        output::write(self.report.as_deref(), report)
    }
}
