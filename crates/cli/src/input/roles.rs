//! Which column of a training table does what.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use eigenflow::{Column, Inputs, Missing, Source};
use eigenflow_tables::{find, select};

use super::sheet::{Sheet, is_index};
use super::{Needs, Reader};
use crate::output::notice;

#[derive(Clone, Copy, clap::ValueEnum)]
enum MissingName {
    /// Leave out a row with a missing cell
    Drop,
    /// Put in the column's mean
    Mean,
}

/// The options of every command that trains on a table.
#[derive(clap::Args)]
#[command(next_help_heading = "Columns (lists take names, globs and first:last)")]
pub struct Roles {
    /// The table: delimited text or .npy, gzipped or not, or - for standard input
    #[arg(help_heading = None::<&str>)]
    pub table: Option<PathBuf>,
    /// The column to predict; fit takes several
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    target: Vec<String>,
    /// A file of targets, in place of --target
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    response: Option<PathBuf>,
    /// The features [default: every column without another role]
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    features: Vec<String>,
    /// Columns that are not features
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Columns of numbers that are categories
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// The column that names each row, and joins a labelled kernel
    #[arg(long, value_name = "COL")]
    pub id: Option<String>,
    /// The column whose equal values mark rows that are left out, and tested, together
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// What to do about missing cells
    #[arg(long, value_enum, default_value = "drop")]
    missing: MissingName,
}

/// The inputs that a kernel regression takes and a network does not.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Model")]
pub struct Extras {
    /// Unpenalized columns, or a .npy file of them
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    covariates: Vec<String>,
    /// The column or .npy file of predictions that training starts from
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// A kernel matrix K (not K/n) in place of features
    #[arg(long, value_name = "FILE", conflicts_with_all = ["features", "kernel"])]
    gram: Option<PathBuf>,
}

/// A training table with its roles assigned.
pub struct Dataset {
    pub inputs: Inputs<'static>,
    pub targets: Vec<Column<'static>>,
    /// The columns that were taken for row labels.
    pub labels: Vec<String>,
    /// What a test table must have.
    pub needs: Needs,
}

impl Roles {
    pub fn missing(&self) -> Missing {
        match self.missing {
            MissingName::Drop => Missing::Drop,
            MissingName::Mean => Missing::Mean,
        }
    }

    /// Every file that [`Self::load`] reads.
    pub fn files(&self, extras: &Extras) -> Vec<PathBuf> {
        let arrays =
            extras.covariates.iter().chain(&extras.offset).filter_map(|name| array_path(name));
        self.table.iter().chain(&self.response).chain(&extras.gram).cloned().chain(arrays).collect()
    }

    /// The table's name, for a heading.
    pub fn title(&self) -> String {
        self.table
            .as_deref()
            .or(self.response.as_deref())
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    pub fn load(&self, extras: &Extras, reader: &Reader) -> Result<Dataset> {
        ensure!(
            self.table.is_some() || extras.gram.is_some() && self.response.is_some(),
            "give a table, or --gram with --response"
        );
        // A wrong name is reported below, once the table has been read.
        let as_text = |names: &[String]| {
            [
                select(names, &self.categorical).unwrap_or_default(),
                self.id.iter().chain(&self.group).flat_map(|id| find(names, id)).collect(),
            ]
            .concat()
        };
        let mut sheet = self
            .table
            .as_ref()
            .map(|path| reader.sheet(path, &as_text))
            .transpose()?
            .unwrap_or_default();
        let targets = match &self.response {
            Some(path) => reader.columns(path, "y")?,
            None if self.target.is_empty() && extras.gram.is_some() && sheet.names.len() == 1 => {
                sheet.take_each(&[0])?
            }
            None if self.target.is_empty() => {
                bail!("say what to predict, with --target COL or --response FILE")
            }
            None => sheet.take_each(&select(&sheet.names, &self.target)?)?,
        };
        let mut inputs = match &extras.gram {
            Some(path) => Inputs::from(reader.gram(path)?),
            None => Inputs::default(),
        };
        if let Some(name) = &self.group {
            inputs.groups = Some(sheet.take(find(&sheet.names, name)?)?);
        }
        let kernel_labels =
            inputs.gram().and_then(|gram| gram.row_labels.as_ref().or(gram.column_labels.as_ref()));
        let labelled = kernel_labels.is_some();
        inputs.ids = sheet.ids(self.id.as_deref(), kernel_labels)?;
        if labelled && inputs.ids.is_none() {
            let excluded = select(&sheet.names, &self.exclude)?;
            let holds_ids = |&at: &usize| {
                sheet.looks_like_id(at) || sheet.is_label(at) && !is_index(&sheet.names[at])
            };
            if let Some(at) =
                (0..sheet.names.len()).filter(holds_ids).find(|at| !excluded.contains(at))
            {
                let name = &sheet.names[at];
                bail!(
                    "the kernel is labelled, and column {name:?} seems to hold ids; pass --id {name} to join them, or --exclude {name} to take the rows in order"
                );
            }
            notice("the table has no ids for the kernel's labels, so its rows are taken in order");
        }
        inputs.covariates = match extras.covariates.first().and_then(|name| array_path(name)) {
            Some(_) if extras.covariates.len() > 1 => {
                bail!("--covariates takes either columns or one .npy file")
            }
            Some(path) => reader.columns(&path, "covariate")?,
            None => sheet.take_each(&select(&sheet.names, &extras.covariates)?)?,
        };
        if let Some(name) = &extras.offset {
            inputs.offset = Some(match array_path(name) {
                Some(path) => reader.offset(&path)?,
                None => sheet.take(find(&sheet.names, name)?)?,
            });
        }
        select(&sheet.names, &self.categorical)?;
        let mut labels = Vec::new();
        if inputs.gram().is_none() {
            let features;
            (features, labels) = self.features(&sheet)?;
            inputs.source = Source::Features(sheet.take_each(&features)?);
        }
        let labels = labels
            .iter()
            .map(|&at| {
                if sheet.names[at].is_empty() {
                    "the unnamed index".into()
                } else {
                    sheet.names[at].clone()
                }
            })
            .collect();
        Ok(Dataset { needs: Needs::of_inputs(&inputs, &targets), inputs, targets, labels })
    }

    /// The positions of the features, and of the columns that turn out to be row labels.
    fn features(&self, sheet: &Sheet) -> Result<(Vec<usize>, Vec<usize>)> {
        let mut free: Vec<bool> = sheet.cells.iter().map(Option::is_some).collect();
        select(&sheet.names, &self.exclude)?.into_iter().for_each(|at| free[at] = false);
        let listed = if self.features.is_empty() {
            (0..free.len()).collect()
        } else {
            select(&sheet.names, &self.features)?
        };
        let (mut features, mut labels) = (Vec::new(), Vec::new());
        for at in listed {
            let name = &sheet.names[at];
            let by_name = || self.features.iter().any(|listed| listed.eq_ignore_ascii_case(name));
            if !free[at] {
                ensure!(!by_name(), "column {name:?} is given two roles");
            } else if sheet.is_label(at) {
                ensure!(
                    !by_name() || is_index(name),
                    "column {name:?} has another label in every row, so it cannot be a feature"
                );
                labels.push(at);
            } else {
                ensure!(
                    !sheet.looks_like_id(at) || by_name(),
                    "column {name:?} holds a different integer in every row: is it an id? If so, pass --id {name} or --exclude {name}; if not, name it in --features, as in --features '{name},*'"
                );
                features.push(at);
            }
        }
        Ok((features, labels))
    }
}

/// The file that an option names, where it may name either columns or an array.
fn array_path(name: &str) -> Option<PathBuf> {
    (name.ends_with(".npy") || name.ends_with(".npy.gz")).then(|| name.into())
}
