//! Which column of a training table does what.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use eigenflow::genotypes::companions;
use eigenflow::{Column, Inputs, Missing, Nature, Source, is_unnamed_index};
use eigenflow_tables::{find, select};

use super::joined::Joined;
use super::kernel::Kernel;
use super::reading::Reading;
use super::sheet::select_here;
use super::{JoinOptions, Needs, Reader};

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
// `curve` refuses this group beside a spectrum. clap leaves it empty for a struct that flattens another.
#[group(args = ["table", "target", "response", "features", "exclude", "categorical", "group", "missing"])]
pub struct Roles {
    /// The table: delimited text or .npy, gzipped or not, PLINK's .bed or .raw, or - for standard input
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
    /// Columns of numbers that are categories; such a target, like one of text, is classified
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    categorical: Vec<String>,
    #[command(flatten)]
    pub joins: JoinOptions,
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
    /// Unpenalized columns, or a file of them
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    covariates: Vec<String>,
    /// The column or file of predictions that training starts from
    #[arg(long, value_name = "COL")]
    offset: Option<String>,
    /// A kernel matrix K (not K/n) in place of features, such as PLINK's .grm.bin or .rel
    #[arg(long, value_name = "FILE", conflicts_with_all = ["features", "kernel"])]
    gram: Option<PathBuf>,
    /// Whether the table may be genotypes. It is false in the default, which `train` uses.
    #[arg(skip = true)]
    genotypes: bool,
}

/// A training table with its roles assigned.
pub struct Dataset {
    pub inputs: Inputs<'static>,
    pub targets: Vec<Column<'static>>,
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
        let sides = extras.covariates.iter().chain(&extras.offset).filter_map(|name| file(name));
        let named =
            self.table.iter().chain(&self.joins.join).chain(&self.response).chain(&extras.gram);
        named.cloned().chain(sides).collect()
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
        Ok(self.load_named(extras, reader, false)?.0)
    }

    /// [`Self::load`], with a name for each row if those are `wanted` and the files have any.
    pub fn load_named(
        &self,
        extras: &Extras,
        reader: &Reader,
        wanted: bool,
    ) -> Result<(Dataset, Option<Vec<String>>)> {
        ensure!(
            self.table.is_some() || extras.gram.is_some() && self.response.is_some(),
            "give a table, or --gram with --response"
        );
        let mut rows = self.open(extras, reader, wanted)?;
        let mut targets = self.targets(&mut rows, extras)?;
        let mut inputs = Inputs {
            covariates: extras.covariates(&mut rows)?,
            offset: extras.offset(&mut rows)?,
            ..Inputs::default()
        };
        if let Some(name) = &self.group {
            inputs.groups = Some(rows.sheet.take(find(&rows.sheet.names, name)?)?);
        }
        rows.check_names(&self.categorical)?;
        rows.check_names(&self.exclude)?;
        rows.check_declared()?;
        for column in &inputs.covariates {
            self.check_amounts(column, &column.nature(), &rows.sheet.names)?;
        }
        if extras.gram.is_none() && rows.sheet.genotypes.is_none() {
            let (features, labels) = self.features(&rows)?;
            inputs.source = Source::Features(rows.sheet.take_each(&features)?);
            inputs.row_labels = labels;
        }
        rows.finish(&mut inputs, &mut targets)?;
        let names = wanted.then(|| rows.row_names(&inputs)).flatten();
        Ok((Dataset { needs: Needs::of_inputs(&inputs, &targets), inputs, targets }, names))
    }

    /// Reads the table and the kernel, and merges the files of `--join`.
    fn open<'a>(&'a self, extras: &Extras, reader: &'a Reader, named: bool) -> Result<Joined<'a>> {
        // With --features, a .raw file is a table like any other.
        let genotypes = extras.genotypes && extras.gram.is_none() && self.features.is_empty();
        let is_bed = self.table.as_deref().is_some_and(|path| !companions(path).is_empty());
        ensure!(
            genotypes || !is_bed,
            "a .bed file is for fit and curve, where its markers take the place of --features and --gram; choose markers with plink --extract"
        );
        let by_name = self.features.iter().filter(|item| !item.contains(['*', '?', ':']));
        let data = self.target.iter().filter(|item| !item.contains(['*', '?']));
        let data = data.chain(by_name).chain(&extras.covariates).chain(&extras.offset);
        let reading = Reading {
            reader,
            linking: self.joins.linking(),
            as_text: self.categorical.iter().chain(&self.group).cloned().collect(),
            data: data.filter(|item| file(item).is_none()).cloned().collect(),
            exclude: &self.exclude,
            repeats: self.group.is_some(),
            seek_ids: named || self.files(extras).len() > 1,
            roles_known: false,
            genotypes,
            people: Vec::new(),
        };
        let kernel = |path| Kernel::read(path, reader, self.joins.linking(), false);
        let kernel = extras.gram.as_deref().map(kernel).transpose()?;
        let mut rows = Joined::open(reading, self.table.as_deref(), kernel, |_| Ok(()))?;
        self.joins.join.iter().try_for_each(|path| rows.merge(path))?;
        Ok(rows)
    }

    fn targets(&self, rows: &mut Joined<'_>, extras: &Extras) -> Result<Vec<Column<'static>>> {
        if let Some(path) = &self.response {
            return rows.columns(path, "y");
        }
        let names = &rows.sheet.names;
        let listed = match self.target[..] {
            [] if extras.gram.is_some() => (0..names.len()).collect(),
            [] if rows.sheet.genotypes.is_some() => (0..names.len())
                .filter(|&at| !["IID", "SEX"].contains(&names[at].as_str()))
                .collect(),
            _ => select(names, &self.target)?,
        };
        // A pattern passes over ids, and so does the search for a kernel's only target.
        let mut positions = Vec::new();
        for at in listed {
            let name = &names[at];
            let by_name = self.target.iter().any(|listed| listed.eq_ignore_ascii_case(name));
            let nature = rows.sheet.free(at).map(Column::nature);
            let seems_id = matches!(nature, Some(Nature::Label | Nature::Identifier));
            let is_id = holds_ids(rows, name);
            ensure!(!(is_id && by_name), "column {name:?} holds ids, so it cannot be a target");
            if by_name || !is_id && !seems_id {
                positions.push(at);
            }
        }
        ensure!(
            positions.len() == 1 || !positions.is_empty() && !self.target.is_empty(),
            "say what to predict, with --target COL or --response FILE"
        );
        rows.sheet.take_each(&positions)
    }

    /// The positions of the features, and the names of the columns that turn out to be row labels.
    fn features(&self, rows: &Joined<'_>) -> Result<(Vec<usize>, Vec<String>)> {
        let sheet = &rows.sheet;
        let mut free: Vec<bool> = sheet.slots.iter().map(Option::is_some).collect();
        for at in select_here(&sheet.names, &self.exclude) {
            free[at] = false;
        }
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
                continue;
            }
            let is_id = holds_ids(rows, name);
            let Some(column) = sheet.free(at) else { return Err(sheet.fault(at)) };
            let nature = column.nature();
            if is_id || nature == Nature::Label && (column.is_categorical() || !by_name()) {
                ensure!(
                    !by_name() || is_unnamed_index(name),
                    "column {name:?} names the rows, so it cannot be a feature"
                );
                labels.push(if name.is_empty() {
                    "the unnamed index".into()
                } else {
                    name.clone()
                });
                continue;
            }
            self.check_amounts(column, &nature, &sheet.names)?;
            if let Some(doubt) = nature.doubt().filter(|_| !column.is_categorical() && !by_name()) {
                bail!(
                    "column {name:?} {doubt} If so, pass --id {name} or --exclude {name}; if not, name it in --features, as in --features '{name},*'"
                );
            }
            features.push(at);
        }
        Ok((features, labels))
    }

    /// Dates and amounts become indicators only if `--categorical` names them.
    fn check_amounts(&self, column: &Column<'_>, nature: &Nature, names: &[String]) -> Result<()> {
        let name = &column.name;
        let asked = || {
            let mut listed = select_here(names, &self.categorical).into_iter();
            self.categorical.contains(name) || listed.any(|at| names[at] == *name)
        };
        match nature.doubt() {
            Some(doubt) if matches!(nature, Nature::Amounts(_)) && !asked() => bail!(
                "column {name:?} {doubt} Convert it to plain numbers, or name it in --exclude, --categorical or --id"
            ),
            _ => Ok(()),
        }
    }
}

impl Extras {
    fn covariates(&self, rows: &mut Joined<'_>) -> Result<Vec<Column<'static>>> {
        match self.covariates.iter().find_map(|name| file(name)) {
            Some(_) if self.covariates.len() > 1 => {
                bail!("--covariates takes either columns or one file; bring others in with --join")
            }
            Some(path) => rows.columns(&path, "covariate"),
            None => rows.sheet.take_each(&select(&rows.sheet.names, &self.covariates)?),
        }
    }

    fn offset(&self, rows: &mut Joined<'_>) -> Result<Option<Column<'static>>> {
        let Some(name) = &self.offset else { return Ok(None) };
        let Some(path) = file(name) else {
            return rows.sheet.take(find(&rows.sheet.names, name)?).map(Some);
        };
        let mut columns = rows.columns(&path, "offset")?;
        ensure!(columns.len() == 1, "{name} has {} columns, and an offset is one", columns.len());
        Ok(columns.pop())
    }
}

/// Whether `--id` names the column, a join went by it, or it is PLINK's FID.
fn holds_ids(rows: &Joined<'_>, name: &String) -> bool {
    rows.id_columns.contains(name) || name == "FID" && rows.sheet.names.contains(&"IID".into())
}

/// The file that an option names, where it may name either columns or a file.
fn file(name: &str) -> Option<PathBuf> {
    let path = Path::new(name);
    let is_array = name.ends_with(".npy") || name.ends_with(".npy.gz");
    (is_array || name.contains(['.', '/']) && path.exists() && !path.is_dir()).then(|| path.into())
}
