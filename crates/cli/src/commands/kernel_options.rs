use anyhow::{Result, ensure};
use eigenflow::{KernelChoice, Regression};

use crate::input::{Extras, Roles};
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum KernelName {
    Linear,
    Rbf,
    Ntk,
    /// Whichever has the lowest cross-validated error
    Auto,
}

#[derive(Clone, Copy)]
enum Gamma {
    Auto,
    At(f64),
}

fn gamma(text: &str) -> Result<Gamma, &'static str> {
    match text {
        "auto" => Ok(Gamma::Auto),
        number => number.parse().map(Gamma::At).map_err(|_| "it takes auto or a number"),
    }
}

/// The kernel and the preprocessing.
#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct KernelOptions {
    /// The kernel; ntk is that of an infinitely wide ReLU network [default: linear]
    #[arg(long, value_enum)]
    kernel: Option<KernelName>,
    /// The rbf kernel's γ, or auto for that of lowest cross-validated error [default: 1/features]
    #[arg(long, value_name = "G", value_parser = gamma)]
    gamma: Option<Gamma>,
    /// The ntk kernel's hidden layers [default: 2]
    #[arg(long, value_name = "L")]
    depth: Option<usize>,
    /// Fit no intercept, and centre no feature
    #[arg(long)]
    no_intercept: bool,
    /// Leave numeric features on their own scales
    #[arg(long)]
    no_standardize: bool,
    #[command(flatten)]
    pub extras: Extras,
}

impl KernelOptions {
    pub fn regression(&self, roles: &Roles) -> Result<Regression> {
        let name = match (self.kernel, self.gamma) {
            (None, Some(Gamma::Auto)) => KernelName::Rbf,
            (name, _) => name.unwrap_or(KernelName::Linear),
        };
        ensure!(self.gamma.is_none() || name == KernelName::Rbf, "--gamma goes with --kernel rbf");
        ensure!(self.depth.is_none() || name == KernelName::Ntk, "--depth goes with --kernel ntk");
        let kernel = match (name, self.gamma) {
            (KernelName::Linear, _) => KernelChoice::Linear,
            (KernelName::Rbf, None) => KernelChoice::Rbf { gamma: None },
            (KernelName::Rbf, Some(Gamma::At(gamma))) => KernelChoice::Rbf { gamma: Some(gamma) },
            (KernelName::Rbf, Some(Gamma::Auto)) => KernelChoice::RbfAuto,
            (KernelName::Ntk, _) => KernelChoice::Ntk { depth: self.depth },
            (KernelName::Auto, _) => KernelChoice::Auto,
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
}
