//! Rows to test on or to predict, whose roles a training table or a model has fixed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use eigenflow::{Column, Ids, Inputs, Model, Source};
use eigenflow_tables::find;

use super::joined::Joined;
use super::kernel::Kernel;
use super::reading::Reading;
use super::sheet::Sheet;
use super::{Linking, Reader};
use crate::output::notice;

/// The columns that new rows must have, by name.
#[derive(Default)]
pub struct Needs {
    /// All the features that training was given, in order. An array of new rows has these columns.
    given: Vec<String>,
    features: Vec<String>,
    covariates: Vec<String>,
    offset: Option<String>,
    categorical: Vec<String>,
    /// The targets that the model was trained for.
    targets: Vec<String>,
    pub gram: bool,
    genotypes: bool,
}

impl Needs {
    pub(super) fn of_inputs(inputs: &Inputs<'_>, targets: &[Column<'_>]) -> Self {
        let names = |columns: &[Column<'_>]| {
            columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>()
        };
        let categorical = inputs
            .features()
            .iter()
            .chain(&inputs.covariates)
            .chain(targets)
            .filter(|column| column.is_categorical());
        Self {
            given: names(inputs.features()),
            features: names(inputs.features()),
            covariates: names(&inputs.covariates),
            offset: inputs.offset.as_ref().map(|column| column.name.clone()),
            categorical: categorical.map(|column| column.name.clone()).collect(),
            targets: names(targets),
            gram: inputs.gram().is_some(),
            genotypes: inputs.genotypes().is_some(),
        }
    }

    pub fn of_models(models: &[Model]) -> Self {
        let union = |of: &dyn Fn(&Model) -> Vec<&str>| {
            let mut seen = std::collections::HashSet::new();
            models
                .iter()
                .flat_map(of)
                .filter(|&name| seen.insert(name))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        Self {
            given: union(&|model| model.given_features().iter().map(String::as_str).collect()),
            features: union(&Model::features),
            covariates: union(&Model::covariates),
            offset: models.iter().find_map(Model::offset).map(String::from),
            categorical: models.iter().flat_map(Model::categorical).collect(),
            targets: union(&|model| vec![model.target()]),
            gram: models.iter().any(Model::needs_gram),
            genotypes: models.iter().any(Model::needs_genotypes),
        }
    }
}

/// The files that hold new rows.
#[derive(Default)]
pub struct NewRows<'a> {
    pub table: Option<&'a Path>,
    pub gram: Option<&'a Path>,
    pub covariates: Option<&'a Path>,
    pub offset: Option<&'a Path>,
    pub response: Option<&'a Path>,
    pub join: &'a [PathBuf],
    pub linking: Linking<'a>,
    pub with_targets: bool,
}

pub struct Loaded {
    pub inputs: Inputs<'static>,
    /// The targets, if they were wanted.
    pub targets: Vec<Column<'static>>,
    /// What names the rows, if anything does.
    pub ids: Option<Ids>,
    /// For each row of the table that had no values at all, the number of rows before it that had some.
    pub empty_rows: Vec<usize>,
}

impl NewRows<'_> {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let single = [self.table, self.gram, self.covariates, self.offset, self.response];
        single.into_iter().flatten().chain(self.join.iter().map(PathBuf::as_path))
    }

    pub fn load(&self, needs: &Needs, reader: &Reader) -> Result<Loaded> {
        ensure!(
            needs.gram || self.gram.is_none(),
            "the model was not fitted on a supplied kernel, so it takes no cross-kernel"
        );
        let mut rows = self.open(needs, reader)?;
        let mut part = |file: Option<&Path>, stem: &str, names: &[String]| match file {
            Some(path) => renamed(rows.columns(path, stem)?, names)
                .with_context(|| path.display().to_string()),
            None => (rows.sheet.take_named(names))
                .with_context(|| format!("in the {stem} columns of the new rows")),
        };
        let wanted = if self.with_targets { &needs.targets[..] } else { &[] };
        let mut targets = part(self.response, "target", wanted)?;
        let mut inputs = Inputs {
            source: Source::Features(part(None, "feature", &needs.features)?),
            covariates: part(self.covariates, "covariate", &needs.covariates)?,
            offset: part(self.offset, "offset", needs.offset.as_slice())?.pop(),
            ..Inputs::default()
        };
        rows.finish(&mut inputs, &mut targets)?;
        if !self.with_targets {
            rows.check_declared()?;
            // The kernel is joined last.
            let last = inputs.joins.last().filter(|_| self.gram.is_some() && self.table.is_some());
            if let Some(join) = last.filter(|join| join.unmatched > 0) {
                bail!("every row to predict must be in the cross-kernel; {join}");
            }
        }
        for join in inputs.joins.iter().filter(|join| join.unmatched > 0) {
            notice(&join.to_string());
        }
        let ids = rows.best_ids().cloned();
        Ok(Loaded { inputs, targets, ids, empty_rows: rows.sheet.empty_rows })
    }

    fn open<'a>(&'a self, needs: &Needs, reader: &'a Reader) -> Result<Joined<'a>> {
        let used = needs.given.iter().chain(&needs.covariates).chain(&needs.offset);
        let reading = Reading {
            reader,
            linking: self.linking,
            as_text: needs.categorical.clone(),
            data: used.chain(&needs.targets).cloned().collect(),
            exclude: &[],
            repeats: true,
            seek_ids: true,
            roles_known: true,
            genotypes: needs.genotypes,
            people: Vec::new(),
        };
        ensure!(
            !needs.genotypes || self.table.is_some_and(|path| reader.holds_genotypes(path)),
            "the model was fitted on genotypes, so the new rows must be a .bed or a .raw file; bring other columns in with --join"
        );
        let name_array = |table: &mut Sheet| {
            if table.is_array && !needs.gram { table.name_by_position(needs) } else { Ok(()) }
        };
        let kernel = |path| Kernel::read(path, reader, self.linking, true);
        let mut rows =
            Joined::open(reading, self.table, self.gram.map(kernel).transpose()?, name_array)?;
        self.join.iter().try_for_each(|path| rows.merge(path))?;
        Ok(rows)
    }
}

/// [`find`] for many names, each of which would otherwise scan them all.
fn finder(names: &[String]) -> impl Fn(&str) -> Result<usize, eigenflow_tables::Error> {
    let exact: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    move |name| exact.get(name).map_or_else(|| find(names, name), |&at| Ok(at))
}

/// The columns of a side file under the model's `names`: by name, or in order if it has none of them.
fn renamed(mut columns: Vec<Column<'static>>, names: &[String]) -> Result<Vec<Column<'static>>> {
    let own: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let found: Vec<_> = names.iter().map(String::as_str).map(finder(&own)).collect();
    if found.iter().any(Result::is_ok) {
        let positions: Vec<usize> = found.into_iter().collect::<Result<_, _>>()?;
        columns = positions.into_iter().map(|at| columns[at].clone()).collect();
    }
    // Numbered names may be an array's, and then only the width shows whether it is the right one.
    let numbered = own.iter().zip(1..).all(|(name, at)| name.ends_with(&at.to_string()));
    let count = if numbered { own.len() } else { columns.len() };
    ensure!(count == names.len(), "it has {count} column(s), and the model takes {}", names.len());
    for (column, name) in columns.iter_mut().zip(names) {
        column.name.clone_from(name);
    }
    Ok(columns)
}

impl Sheet {
    /// An array has no names of its own. Its columns are the training features in order, unless
    /// training picked its columns out of an array too.
    fn name_by_position(&mut self, needs: &Needs) -> Result<()> {
        let numbered =
            |name: &String| name.strip_prefix('x').and_then(|number| number.parse::<usize>().ok());
        if self.names.len() == needs.given.len() {
            self.names.clone_from(&needs.given);
            return Ok(());
        }
        let others = || needs.targets.iter().chain(&needs.covariates).chain(&needs.offset);
        let picked = others().any(|name| numbered(name).is_some())
            || needs
                .given
                .iter()
                .zip(1..)
                .any(|(name, at)| numbered(name).is_some_and(|number| number != at));
        ensure!(
            picked,
            "the array has {} column(s), and the model takes {}",
            self.names.len(),
            needs.given.len()
        );
        Ok(())
    }

    /// The columns of these `names`, spelled as the model spells them.
    fn take_named(&mut self, names: &[String]) -> Result<Vec<Column<'static>>> {
        let positions: Vec<usize> =
            names.iter().map(String::as_str).map(finder(&self.names)).collect::<Result<_, _>>()?;
        let mut columns = self.take_each(&positions)?;
        columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(name));
        Ok(columns)
    }
}
