//! The six columns that describe each person in a .fam or a .raw file.

use std::collections::HashSet;
use std::path::Path;

use eigenflow_tables::{Dialect, read_lines};

use crate::Error;

/// The columns of a .fam file, which also begin a .raw file.
pub const COLUMNS: [&str; 6] = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"];

/// Who the genotypes belong to. Each list has an entry for each person.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct People {
    /// The FID.
    pub families: Vec<String>,
    /// The IID, which need be unique only within a family.
    pub members: Vec<String>,
    /// 1 for male, 2 for female and NaN for unknown.
    pub sexes: Vec<f64>,
    /// The sixth column, and any further ones that a .fam file has for GEMMA. A missing value is
    /// NaN. In the file it is −9 or text, and also 0 in a column of controls (1) and cases (2).
    pub phenotypes: Vec<Vec<f64>>,
}

impl People {
    pub(crate) fn read_fam(path: &Path, dialect: &Dialect) -> Result<Self, Error> {
        let mut people = Self::default();
        for line in read_lines(path, dialect)? {
            let (number, line) = line?;
            people.push(&line.split_whitespace().collect::<Vec<_>>(), path, number, dialect)?;
        }
        people.finish(path)
    }

    /// Adds the person whose `cells` stand on this `line`.
    pub(crate) fn push(
        &mut self,
        cells: &[&str],
        path: &Path,
        line: usize,
        dialect: &Dialect,
    ) -> Result<(), Error> {
        if self.members.is_empty() {
            self.phenotypes = vec![Vec::new(); cells.len().saturating_sub(5).max(1)];
        }
        let (found, expected) = (cells.len(), 5 + self.phenotypes.len());
        if found != expected {
            let problem =
                format!("has {found} cell(s), and not a person's {expected}, on line {line}");
            return Err(Error::of_file(path, problem));
        }
        self.families.push(cells[0].into());
        self.members.push(cells[1].into());
        self.sexes.push(match cells[4] {
            "1" => 1.0,
            "2" => 2.0,
            _ => f64::NAN,
        });
        for (column, &cell) in self.phenotypes.iter_mut().zip(&cells[5..]) {
            let is_code = dialect.missing.iter().any(|code| code == cell);
            column.push(match cell.parse::<f64>() {
                Ok(value) if value.is_finite() && value != -9.0 && !is_code => value,
                Err(_) if !is_code && cell.contains(|letter: char| letter.is_ascii_digit()) => {
                    let problem = format!("has {cell:?} for a phenotype on line {line}");
                    return Err(Error::of_file(path, problem));
                }
                _ => f64::NAN,
            });
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, path: &Path) -> Result<Self, Error> {
        if self.members.is_empty() {
            return Err(Error::of_file(path, "has no people"));
        }
        let mut seen = HashSet::new();
        if let Some((family, member)) =
            self.families.iter().zip(&self.members).find(|&id| !seen.insert(id))
        {
            return Err(Error::of_file(
                path,
                format!("has the person \"{family} {member}\" twice"),
            ));
        }
        let column = &mut self.phenotypes[0];
        let is_status = |value: &f64| value.is_nan() || [0.0, 1.0, 2.0].contains(value);
        if column.contains(&2.0) && column.iter().all(is_status) {
            column.iter_mut().filter(|value| **value == 0.0).for_each(|value| *value = f64::NAN);
        }
        Ok(self)
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row].clone()).collect()
        }
        Self {
            families: pick(&self.families, rows),
            members: pick(&self.members, rows),
            sexes: pick(&self.sexes, rows),
            phenotypes: self.phenotypes.iter().map(|column| pick(column, rows)).collect(),
        }
    }

    /// The sex and the phenotypes under their names: `SEX`, `PHENOTYPE`, `PHENOTYPE2`, … A column
    /// without any value is left out.
    pub fn columns(&self) -> Vec<(String, &[f64])> {
        let name = |number: usize| match number {
            0 | 1 => COLUMNS[4 + number].to_owned(),
            _ => format!("{}{number}", COLUMNS[5]),
        };
        let all = [&self.sexes].into_iter().chain(&self.phenotypes).enumerate();
        all.filter(|(_, values)| values.iter().any(|value| !value.is_nan()))
            .map(|(number, values)| (name(number), values.as_slice()))
            .collect()
    }
}
