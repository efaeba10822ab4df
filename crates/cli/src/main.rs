//! The `eigenflow` command: files, arguments and text around the library, with no mathematics of its own.

mod commands;
mod input;
mod output;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;

use commands::{curve, explore, filters, fit, predict, train};

/// Is there anything to learn, when should training stop, and what error should you expect?
#[derive(Parser)]
#[command(name = "eigenflow", version, max_term_width = 100)]
enum Command {
    /// Test a table for signal, choose when to stop, and fit
    #[command(
        after_help = "Example:\n  eigenflow fit checks/data/diabetes.csv --target progression --kernel rbf"
    )]
    Fit(fit::Arguments),
    /// Predict new rows from a saved model, as CSV
    #[command(
        after_help = "Example:\n  eigenflow predict diabetes.model checks/data/diabetes.csv --interval 0.9"
    )]
    Predict(predict::Arguments),
    /// Predict a learning curve from a spectrum or from a table
    #[command(
        after_help = "Examples:\n  eigenflow curve --alpha 1.5 --alpha-prime 2 --n 16,64,256 --draws 8\n  eigenflow curve checks/data/diabetes.csv --target progression"
    )]
    Curve(curve::Arguments),
    /// Compare ridge and gradient flow as filters
    #[command(after_help = "Example:\n  eigenflow filters --lambda 0.01 --plot filters.svg")]
    Filters(filters::Arguments),
    /// Move the filters and the learning curves by sliders, in the browser
    Explore(explore::Arguments),
    /// Train a ReLU network for as long as its own tangent kernel says
    #[command(
        after_help = "Example:\n  eigenflow train checks/data/diabetes.csv --target progression"
    )]
    Train(train::Arguments),
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(error)
            if !error.use_stderr() || error.kind() == DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            error.exit()
        }
        Err(error) => {
            let text = error.to_string();
            let cause = text
                .split("\n\n")
                .filter(|part| !part.starts_with("Usage") && !part.starts_with("For more"));
            output::notice(&cause.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "));
            return ExitCode::from(2);
        }
    };
    let result = match command {
        Command::Fit(arguments) => fit::run(&arguments),
        Command::Predict(arguments) => predict::run(&arguments),
        Command::Curve(arguments) => curve::run(&arguments),
        Command::Filters(arguments) => filters::run(&arguments),
        Command::Explore(arguments) => explore::run(&arguments),
        Command::Train(arguments) => train::run(&arguments),
    };
    let printed = result.and_then(|text| match std::io::stdout().write_all(text.as_bytes()) {
        // Whoever reads the output has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => anyhow::Context::context(written, "cannot write to standard output"),
    });
    match printed {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::notice(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
