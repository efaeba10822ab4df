use std::path::PathBuf;

use anyhow::{Result, ensure};
use eigenflow::{Family, Fitted, Plan, SolverChoice, Summary, Training};

use super::{KernelOptions, Outcome, summaries};
use crate::input::{Dataset, NewRows, Reader, Roles};
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FilterName {
    Flow,
    Descent,
    Ridge,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SolverName {
    Auto,
    Dense,
    Lanczos,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    model: KernelOptions,
    /// The training method
    #[arg(long, value_enum, default_value = "flow")]
    filter: FilterName,
    /// Descent's rate, for the loss (1/2n)‖f − y‖² [default: 0.01]
    #[arg(long, value_name = "R")]
    learning_rate: Option<f64>,
    /// Dense is one eigendecomposition; lanczos needs only products with the kernel
    #[arg(long, value_enum, default_value = "auto")]
    solver: SolverName,
    #[command(flatten)]
    outcome: Outcome,
    /// Write ridge's prediction, effect and reliability for everyone in the kernel, with a target or not
    #[arg(long, value_name = "FILE.csv")]
    effects: Option<PathBuf>,
    /// The kernel between the held-out rows and the training rows
    #[arg(long, value_name = "FILE", requires = "gram")]
    test_gram: Option<PathBuf>,
    /// The covariates of the held-out rows, if they came from a file
    #[arg(long, value_name = "FILE")]
    test_covariates: Option<PathBuf>,
    /// The offset of the held-out rows, if it came from a file
    #[arg(long, value_name = "FILE")]
    test_offset: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

impl Arguments {
    fn plan(&self) -> Result<Plan> {
        ensure!(
            self.learning_rate.is_none() || self.filter == FilterName::Descent,
            "--learning-rate goes with --filter descent"
        );
        ensure!(
            self.effects.is_none() || self.filter == FilterName::Ridge,
            "--effects goes with --filter ridge"
        );
        let family = match self.filter {
            FilterName::Flow => Family::Flow,
            FilterName::Descent => {
                Family::Descent { rate: self.learning_rate.unwrap_or(Training::default().rate) }
            }
            FilterName::Ridge => Family::Ridge,
        };
        let outcome = &self.outcome;
        Ok(Plan {
            family,
            stop: outcome.stop,
            tails: outcome.tails(),
            always_cross_validate: outcome.needs_cross_validation(),
            ..Plan::default()
        })
    }
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { roles, model, outcome, reader, .. } = arguments;
    let test = NewRows {
        gram: arguments.test_gram.as_deref(),
        covariates: arguments.test_covariates.as_deref(),
        offset: arguments.test_offset.as_deref(),
        ..outcome.test_rows(roles)
    };
    let effects_file = arguments.effects.as_deref();
    outcome.check_paths(effects_file, roles.files(&model.extras), &test)?;
    let mut regression = model.regression(roles)?;
    regression.plan = arguments.plan()?;
    regression.solving.seed = outcome.seed;
    regression.solving.solver = match arguments.solver {
        SolverName::Auto => SolverChoice::Auto,
        SolverName::Dense => SolverChoice::Dense,
        SolverName::Lanczos => SolverChoice::Lanczos,
    };

    let (Dataset { inputs, targets, needs }, ids) =
        roles.load_named(&model.extras, reader, effects_file.is_some())?;
    let tested = test.files().next().is_some();
    ensure!(
        !tested || !needs.gram || test.gram.is_some(),
        "testing a supplied kernel needs --test-gram"
    );
    let test = tested.then(|| test.load(&needs, reader)).transpose()?;
    let (fits, effects) = match effects_file {
        Some(_) => regression.fit_with_effects(&inputs, &targets)?.into_iter().unzip(),
        None => (regression.fit_each(inputs, &targets)?, Vec::new()),
    };
    // This clears its progress bar before any notice is written.
    drop(regression);

    let models: Vec<_> = fits.iter().map(|fitted| &fitted.model).collect();
    let in_full = outcome.json || fits.len() <= output::fits::MOST_SUMMARIES;
    let summary = if in_full { Fitted::summary } else { Summary::without_coefficients };
    let summaries = summaries(fits.iter().map(summary), &models, test.as_ref())?;
    outcome.write(&models, || eigenflow_plots::fit_report(&roles.title(), &fits))?;
    if let Some(path) = effects_file {
        output::effects::write(path, ids, &fits, &effects)?;
    }
    if outcome.json {
        let fields = summaries.into_iter().map(serde_json::to_value);
        return Ok(output::fits::document(fields.collect::<Result<_, _>>()?));
    }
    output::fits::text(&summaries)
}
