use std::path::Path;

use anyhow::{Result, bail};
use eigenflow::{Column, Gram};
use eigenflow_tables::{Dialect, read_matrix, read_table};

use super::sheet::{Sheet, is_index};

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
    fn dialect(&self) -> Dialect {
        Dialect {
            delimiter: self.delimiter,
            decimal: self.decimal,
            header_line: self.header_line,
            encoding: self.encoding.clone(),
        }
    }

    /// Reads a table. The index, and the columns that `as_text` picks, stay text even if they hold numbers.
    pub fn sheet(&self, path: &Path, as_text: &dyn Fn(&[String]) -> Vec<usize>) -> Result<Sheet> {
        let flags = |names: &[String]| {
            let mut flags: Vec<bool> = names.iter().map(|name| is_index(name)).collect();
            as_text(names).into_iter().for_each(|at| flags[at] = true);
            flags
        };
        Ok(Sheet::new(read_table(path, &self.dialect(), &flags)?))
    }

    /// All the columns of a side file. An array's are named `stem`, or `stem1`, `stem2`, …
    pub(super) fn columns(&self, path: &Path, stem: &str) -> Result<Vec<Column<'static>>> {
        let mut sheet = self.sheet(path, &|_| Vec::new())?;
        if sheet.is_array {
            let numbered = sheet.names.len() > 1;
            sheet.names = (1..=sheet.names.len())
                .map(|number| if numbered { format!("{stem}{number}") } else { stem.into() })
                .collect();
        }
        let wanted: Vec<usize> =
            (0..sheet.names.len()).filter(|&at| !is_index(&sheet.names[at])).collect();
        sheet.take_each(&wanted)
    }

    pub(super) fn offset(&self, path: &Path) -> Result<Column<'static>> {
        match <[_; 1]>::try_from(self.columns(path, "offset")?) {
            Ok([offset]) => Ok(offset),
            Err(columns) => {
                bail!("{} has {} columns, and an offset is one", path.display(), columns.len())
            }
        }
    }

    pub(super) fn gram(&self, path: &Path) -> Result<Gram<'static>> {
        let matrix = read_matrix(path, &self.dialect())?;
        Ok(Gram {
            values: matrix.values.into(),
            by_rows: matrix.by_rows,
            rows: matrix.rows,
            columns: matrix.columns,
            row_labels: matrix.row_labels,
            column_labels: matrix.column_labels,
        })
    }
}
