//! Rows to test on or to predict, whose roles a training table or a model has fixed.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use eigenflow::{Column, Inputs, Model, Source};
use eigenflow_tables::find;

use super::Reader;
use super::sheet::Sheet;

/// The columns that new rows must have, by name.
#[derive(Default)]
pub struct Needs {
    /// The features as training was given them, which is how an array has them.
    given: Vec<String>,
    features: Vec<String>,
    covariates: Vec<String>,
    offset: Option<String>,
    categorical: Vec<String>,
    /// The targets that the model was trained for.
    targets: Vec<String>,
    pub gram: bool,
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
            .filter(|column| column.is_categorical());
        Self {
            given: names(inputs.features()),
            features: names(inputs.features()),
            covariates: names(&inputs.covariates),
            offset: inputs.offset.as_ref().map(|column| column.name.clone()),
            categorical: categorical.map(|column| column.name.clone()).collect(),
            targets: names(targets),
            gram: inputs.gram().is_some(),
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
    pub id: Option<&'a str>,
    pub with_targets: bool,
}

pub struct Loaded {
    pub inputs: Inputs<'static>,
    /// The targets, if they were wanted.
    pub targets: Vec<Column<'static>>,
    /// For each row of the table that had no values at all, the number of rows before it that had some.
    pub empty_rows: Vec<usize>,
}

impl NewRows<'_> {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        [self.table, self.gram, self.covariates, self.offset, self.response].into_iter().flatten()
    }

    pub fn load(&self, needs: &Needs, reader: &Reader) -> Result<Loaded> {
        ensure!(
            needs.gram || self.gram.is_none(),
            "the model was not fitted on a supplied kernel, so it takes no cross-kernel"
        );
        let as_text = |names: &[String]| {
            needs
                .categorical
                .iter()
                .map(String::as_str)
                .chain(self.id)
                .flat_map(finder(names))
                .collect()
        };
        let mut sheet =
            self.table.map(|path| reader.sheet(path, &as_text)).transpose()?.unwrap_or_default();
        if sheet.is_array && !needs.gram {
            sheet.name_by_position(needs)?;
        }
        let mut inputs = match self.gram {
            Some(path) => Inputs::from(reader.gram(path)?),
            None => Inputs::default(),
        };
        if let Some(gram) = inputs.gram() {
            inputs.ids = sheet.ids(self.id, gram.row_labels.as_ref())?;
        }
        let mut part = |file: Option<&Path>, stem: &str, names: &[String]| match file {
            Some(path) => renamed(reader.columns(path, stem)?, names)
                .with_context(|| path.display().to_string()),
            None => sheet
                .take_named(names)
                .with_context(|| format!("in the {stem} columns of the new rows")),
        };
        if self.gram.is_none() {
            inputs.source = Source::Features(part(None, "feature", &needs.features)?);
        }
        inputs.covariates = part(self.covariates, "covariate", &needs.covariates)?;
        inputs.offset = part(self.offset, "offset", needs.offset.as_slice())?.pop();
        let targets = if self.with_targets {
            part(self.response, "target", &needs.targets)?
        } else {
            Vec::new()
        };
        Ok(Loaded { inputs, targets, empty_rows: sheet.empty_rows })
    }
}

/// [`find`] for many names, each of which would otherwise scan them all.
fn finder(names: &[String]) -> impl Fn(&str) -> Result<usize, eigenflow_tables::Error> {
    let exact: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    move |name| exact.get(name).map_or_else(|| find(names, name), |&at| Ok(at))
}

/// The columns of a side file under the model's `names`: by name if it has them all, else in order.
fn renamed(mut columns: Vec<Column<'static>>, names: &[String]) -> Result<Vec<Column<'static>>> {
    ensure!(
        columns.len() == names.len(),
        "it has {} column(s), and the model takes {}",
        columns.len(),
        names.len()
    );
    let positions: HashMap<&String, usize> = names.iter().zip(0..).collect();
    if columns.iter().all(|column| positions.contains_key(&column.name)) {
        columns.sort_by_key(|column| positions[&column.name]);
    }
    columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(name));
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
