//! PLINK's conventions: genotypes in place of a table, and files of traits without a header.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use eigenflow::{Column, Genotypes, IdKind, Ids, Inputs, Operator};
use eigenflow_tables::{Dialect, read_lines};

use super::Reader;
use super::sheet::Sheet;

/// What PLINK writes for a missing trait or covariate.
const MISSING: f64 = -9.0;

fn labels(name: &str, texts: &[String]) -> Result<Column<'static>> {
    let (mut levels, mut known) = (Vec::new(), HashMap::new());
    let code = |text| {
        Some(*known.entry(text).or_insert_with(|| {
            levels.push(String::clone(text));
            levels.len() as u32 - 1
        }))
    };
    let codes = texts.iter().map(code).collect();
    Ok(Column::labels(name, levels, codes)?)
}

impl Reader {
    pub(super) fn holds_genotypes(&self, path: &Path) -> bool {
        Genotypes::are_in(path, &self.dialect())
    }

    /// The people of a .bed or a .raw file as a table, which carries their genotypes. The columns
    /// that `as_text` picks become categories.
    pub(super) fn genotypes(
        &self,
        path: &Path,
        as_text: &dyn Fn(&[String]) -> Vec<usize>,
    ) -> Result<Sheet> {
        let genotypes = Genotypes::read_as(path, &self.dialect())?;
        let people = genotypes.people();
        let mut columns = vec![labels("FID", &people.families)?, labels("IID", &people.members)?];
        columns.extend(
            people
                .columns()
                .into_iter()
                .map(|(name, values)| Column::numbers(name, values.to_vec())),
        );
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        for at in as_text(&names) {
            let texts = columns[at].texts();
            let present: Vec<_> =
                (0..texts.len()).map(|row| (!texts[row].is_empty()).then_some(row)).collect();
            columns[at] = labels(&names[at], &texts)?.pick(&present);
        }
        Ok(Sheet {
            file: path.display().to_string(),
            names,
            slots: columns.into_iter().map(|column| Some(Ok(column))).collect(),
            rows: genotypes.size(),
            genotypes: Some(genotypes),
            ..Sheet::default()
        })
    }

    /// Whether the first line of a file begins with the FID and the IID of one of the `people`.
    pub(super) fn lacks_header(&self, path: &Path, people: &[String]) -> bool {
        let dialect @ Dialect { header_line: None, .. } = self.dialect() else { return false };
        // A pipe can be read only once.
        let lines = (!people.is_empty() && path.is_file()).then(|| read_lines(path, &dialect));
        let first = lines.and_then(|lines| lines.ok()?.next()?.ok());
        first.is_some_and(|(_, line)| {
            people.contains(&line.split_whitespace().take(2).collect::<Vec<_>>().join("\t"))
        })
    }

    /// Among PLINK's files even one −9 is likely a missing value.
    pub(super) fn check_plink_code(
        &self,
        inputs: &Inputs<'_>,
        targets: &[Column<'_>],
    ) -> Result<()> {
        if !self.dialect().missing.is_empty() {
            return Ok(());
        }
        for column in targets.iter().chain(&inputs.covariates) {
            let values = column.to_numbers().unwrap_or_default();
            if values.into_iter().reduce(f64::min) == Some(MISSING) {
                bail!(
                    "column {:?} holds -9, which is PLINK's code for a missing value; pass --na -9 if it is one, or --na '' if it is a real value",
                    column.name
                );
            }
        }
        Ok(())
    }
}

/// The ways to name some people: by their IID, and by their FID with it if they have `families`.
pub(super) fn ids(families: Option<Vec<String>>, members: Vec<String>) -> Vec<Ids> {
    let member = Ids::new("IID", members, IdKind::Evident);
    let both = families.map(|families| Ids::new("FID", families, IdKind::Evident).and(&member));
    [member].into_iter().chain(both).collect()
}

/// The [`ids`] of the people who have these `genotypes`.
pub(super) fn ids_of(genotypes: &Genotypes) -> Vec<Ids> {
    let people = genotypes.people();
    ids(Some(people.families), people.members)
}

/// The values of those `ids` that are an FID with an IID.
pub(super) fn people_among(ids: &[Ids]) -> Vec<String> {
    let both = ids.iter().find(|ids| ids.columns == ["FID", "IID"]);
    both.map(|ids| ids.values.clone()).unwrap_or_default()
}

/// The names of these `columns` in a file of PLINK's that has no header: FID, IID, V3, V4, …
pub(super) fn default_names(columns: usize) -> Vec<String> {
    let name = |number: usize| match number {
        1 => "FID".into(),
        2 => "IID".into(),
        _ => format!("V{number}"),
    };
    (1..=columns).map(name).collect()
}
