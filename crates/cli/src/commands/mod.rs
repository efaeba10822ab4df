//! One module a command, each returning the text for standard output, and the options they share.

pub mod curve;
pub mod filters;
pub mod fit;
pub mod predict;
pub mod train;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use eigenflow::{Column, Inputs, KernelChoice, Model, Regression, Stop, Tails};

use crate::input::{Extras, NewRows, Roles};
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum KernelName {
    Linear,
    Rbf,
    Ntk,
}

/// The kernel and the preprocessing.
#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
struct KernelOptions {
    /// The kernel; ntk is that of an infinitely wide ReLU network [default: linear]
    #[arg(long, value_enum)]
    kernel: Option<KernelName>,
    /// The rbf kernel's γ [default: 1/features]
    #[arg(long, value_name = "G")]
    gamma: Option<f64>,
    /// The ntk kernel's hidden layers [default: 2]
    #[arg(long, value_name = "L")]
    depth: Option<usize>,
    /// Fit no intercept
    #[arg(long)]
    no_intercept: bool,
    /// Leave numeric features on their own scales
    #[arg(long)]
    no_standardize: bool,
    #[command(flatten)]
    extras: Extras,
}

impl KernelOptions {
    fn regression(&self, roles: &Roles) -> Result<Regression> {
        ensure!(
            self.gamma.is_none() || self.kernel == Some(KernelName::Rbf),
            "--gamma goes with --kernel rbf"
        );
        ensure!(
            self.depth.is_none() || self.kernel == Some(KernelName::Ntk),
            "--depth goes with --kernel ntk"
        );
        let kernel = match self.kernel {
            None | Some(KernelName::Linear) => KernelChoice::Linear,
            Some(KernelName::Rbf) => KernelChoice::Rbf { gamma: self.gamma },
            Some(KernelName::Ntk) => KernelChoice::Ntk { depth: self.depth },
        };
        let mut regression = Regression {
            kernel,
            intercept: !self.no_intercept,
            standardize: !self.no_standardize,
            missing: roles.missing(),
            ..Regression::default()
        };
        regression.solving.progress = output::progress();
        Ok(regression)
    }

    fn describe(&self, supplied: bool) -> &'static str {
        match self.kernel {
            None if supplied => "supplied kernel",
            None | Some(KernelName::Linear) => "linear kernel",
            Some(KernelName::Rbf) => "rbf kernel",
            Some(KernelName::Ntk) => "ntk kernel",
        }
    }
}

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
struct Outcome {
    /// When to stop: auto, reml, cv, or a time, step count or λ
    #[arg(long, value_name = "RULE", default_value = "auto", value_parser = stop)]
    stop: Stop,
    /// Test by the Gaussian law even if the residuals have heavy tails
    #[arg(long)]
    gaussian_test: bool,
    /// Selects the folds and probes of the Lanczos solver, or a network's initial weights
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Held-out rows to measure the error on
    #[arg(long, value_name = "TABLE")]
    test: Option<PathBuf>,
    /// The targets of the held-out rows
    #[arg(long, value_name = "FILE")]
    test_response: Option<PathBuf>,
    /// Write the model, for predict
    #[arg(long, value_name = "MODEL")]
    save: Option<PathBuf>,
    /// Write a self-contained page with verdicts and figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Outcome {
    fn tails(&self) -> Tails {
        if self.gaussian_test { Tails::Gaussian } else { Tails::Checked }
    }

    /// A saved model's intervals and a report's error curve both come from cross-validation.
    fn needs_cross_validation(&self) -> bool {
        self.save.is_some() || self.report.is_some()
    }

    fn test_rows<'a>(&'a self, roles: &'a Roles) -> NewRows<'a> {
        let id = self.test.as_ref().and(roles.id.as_deref());
        NewRows {
            table: self.test.as_deref(),
            response: self.test_response.as_deref(),
            id,
            with_targets: true,
            ..NewRows::default()
        }
    }

    fn check_paths(&self, training: Vec<PathBuf>, test: &NewRows<'_>) -> Result<()> {
        output::check_paths(
            &[self.save.as_deref(), self.report.as_deref()],
            training.iter().map(PathBuf::as_path).chain(test.files()),
        )
    }

    /// Writes the model before the report, since it is what took the time.
    fn write(
        &self,
        models: &[&Model],
        report: impl FnOnce() -> Result<String, eigenflow_plots::Error>,
    ) -> Result<()> {
        self.save.iter().try_for_each(|path| eigenflow::save(path, models))?;
        output::write(self.report.as_deref(), report)
    }
}

fn test_error(model: &Model, inputs: &Inputs<'_>, target: &Column<'_>) -> Result<f64> {
    let predictions = model.predict_watched(inputs, &output::progress())?;
    output::notice_substitutions(&predictions);
    Ok(predictions.mse(target)?)
}

fn only<'a>(targets: &'a [Column<'static>]) -> Result<&'a Column<'static>> {
    ensure!(targets.len() == 1, "this command takes one target, and was given {}", targets.len());
    Ok(&targets[0])
}
