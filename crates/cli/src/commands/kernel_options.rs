use anyhow::{Result, ensure};
use eigenflow::{KernelChoice, Regression};

use crate::input::{Extras, Roles};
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
pub struct KernelOptions {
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
    pub extras: Extras,
}

impl KernelOptions {
    pub fn regression(&self, roles: &Roles) -> Result<Regression> {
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

    pub fn describe(&self, supplied: bool) -> &'static str {
        match self.kernel {
            None if supplied => "supplied kernel",
            None | Some(KernelName::Linear) => "linear kernel",
            Some(KernelName::Rbf) => "rbf kernel",
            Some(KernelName::Ntk) => "ntk kernel",
        }
    }
}
