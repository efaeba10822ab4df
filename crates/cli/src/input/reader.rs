use std::path::Path;

use anyhow::{Result, bail};
use eigenflow::{Column, Inputs, is_unnamed_index};
use eigenflow_tables::{Dialect, read_table};

use super::plink::default_names;
use super::sheet::Sheet;

/// How text files are written, where their content leaves it open.
#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
pub struct Reader {
    /// The character between cells, or "tab" or "space" [default: worked out]
    #[arg(long, value_name = "CHAR", value_parser = character)]
    delimiter: Option<u8>,
    /// The decimal mark, "." or "," [default: worked out]
    #[arg(long, value_name = "CHAR", value_parser = character)]
    decimal: Option<u8>,
    /// The line of column names, or 0 if there is none [default: worked out]
    #[arg(long, value_name = "N")]
    header_line: Option<usize>,
    /// The text encoding, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// More codes for a missing cell, such as -9; an empty code says that there are no others
    #[arg(long, value_name = "CODES", value_delimiter = ',', allow_hyphen_values = true)]
    na: Vec<String>,
}

fn character(text: &str) -> Result<u8, &'static str> {
    match (text, text.as_bytes()) {
        ("tab" | "\\t", _) => Ok(b'\t'),
        ("space", _) => Ok(b' '),
        (_, &[byte]) => Ok(byte),
        _ => Err("it takes one character, \"tab\" or \"space\""),
    }
}

impl Reader {
    pub(super) fn dialect(&self) -> Dialect {
        Dialect {
            delimiter: self.delimiter,
            decimal: self.decimal,
            header_line: self.header_line,
            encoding: self.encoding.clone(),
            missing: self.na.clone(),
        }
    }

    /// Reads a table. The index, PLINK's ids and the columns that `as_text` picks stay text even if
    /// they hold numbers.
    pub fn sheet(&self, path: &Path, as_text: &dyn Fn(&[String]) -> Vec<usize>) -> Result<Sheet> {
        self.sheet_among(path, &[], as_text)
    }

    /// [`Self::sheet`] for a file that needs no header if its rows are some of these `people`.
    pub(super) fn sheet_among(
        &self,
        path: &Path,
        people: &[String],
        as_text: &dyn Fn(&[String]) -> Vec<usize>,
    ) -> Result<Sheet> {
        let lacks_header = self.lacks_header(path, people);
        let renamed = |names: &[String]| {
            if lacks_header { default_names(names.len()) } else { names.to_vec() }
        };
        let flags = |names: &[String]| {
            let names = &renamed(names);
            let from_plink = names.iter().any(|name| name == "IID");
            let is_id = |name: &String| from_plink && ["FID", "IID"].contains(&name.as_str());
            let mut flags: Vec<_> =
                names.iter().map(|name| is_unnamed_index(name) || is_id(name)).collect();
            for at in as_text(names) {
                flags[at] = true;
            }
            flags
        };
        let file = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let header_line = if lacks_header { Some(0) } else { self.header_line };
        let mut table = read_table(path, &Dialect { header_line, ..self.dialect() }, &flags)?;
        let names = renamed(&table.names());
        for (column, name) in table.columns.iter_mut().zip(names) {
            column.name = name;
        }
        Ok(Sheet::new(file, table))
    }

    /// Asks about a number that seems to stand for a missing value in one of the columns in use.
    pub(super) fn check_codes(
        &self,
        inputs: &Inputs<'static>,
        targets: &[Column<'static>],
    ) -> Result<()> {
        if self.na.iter().any(String::is_empty) {
            return Ok(());
        }
        let others = inputs.features().iter().chain(&inputs.covariates).chain(&inputs.offset);
        for column in targets.iter().chain(others) {
            if let Some(code) = column.missing_code() {
                bail!(
                    "column {:?} repeats {code}, far below its other values; pass --na {code} if that marks a missing value, or --na '' if it is a real one",
                    column.name
                );
            }
        }
        Ok(())
    }
}
