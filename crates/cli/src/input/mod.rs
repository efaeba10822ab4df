//! From files to the library's inputs.

mod new_rows;
mod roles;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use eigenflow::{Column, Gram};
use eigenflow_tables::{Cells, Dialect, Table, find, read_matrix, read_table};

pub use new_rows::{Loaded, Needs, NewRows};
pub use roles::{Dataset, Extras, Roles};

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

/// Whether this is the unnamed index that pandas and R write, or that index after a round trip.
fn is_index(name: &str) -> bool {
    name.is_empty() || name == "Unnamed: 0"
}

/// The file that an option names, where it may name either columns or an array.
fn array_path(name: &str) -> Option<PathBuf> {
    (name.ends_with(".npy") || name.ends_with(".npy.gz")).then(|| name.into())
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
    fn columns(&self, path: &Path, stem: &str) -> Result<Vec<Column<'static>>> {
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

    fn offset(&self, path: &Path) -> Result<Column<'static>> {
        match <[_; 1]>::try_from(self.columns(path, "offset")?) {
            Ok([offset]) => Ok(offset),
            Err(columns) => {
                bail!("{} has {} columns, and an offset is one", path.display(), columns.len())
            }
        }
    }

    fn gram(&self, path: &Path) -> Result<Gram<'static>> {
        let matrix = read_matrix(path, &self.dialect())?;
        Ok(Gram {
            values: matrix.values.into(),
            rows: matrix.rows,
            columns: matrix.columns,
            row_labels: matrix.row_labels,
            column_labels: matrix.column_labels,
        })
    }
}

/// A table whose columns are handed out, each to one role.
#[derive(Default)]
pub struct Sheet {
    pub names: Vec<String>,
    cells: Vec<Option<Cells>>,
    is_array: bool,
    empty_rows: Vec<usize>,
}

impl Sheet {
    fn new(table: Table) -> Self {
        let is_array = table.is_array();
        let (names, cells) =
            table.columns.into_iter().map(|column| (column.name, Some(column.cells))).unzip();
        Self { names, cells, is_array, empty_rows: table.empty_rows }
    }

    fn take_cells(&mut self, at: usize) -> Result<Cells> {
        self.cells[at]
            .take()
            .with_context(|| format!("column {:?} is given two roles", self.names[at]))
    }

    fn take(&mut self, at: usize) -> Result<Column<'static>> {
        let name = self.names[at].clone();
        Ok(match self.take_cells(at)? {
            Cells::Numbers(values) => Column::numbers(name, values),
            Cells::Labels { levels, codes } => Column::labels(name, levels, codes)?,
            Cells::Unusable(error) => return Err(error.into()),
        })
    }

    fn take_each(&mut self, positions: &[usize]) -> Result<Vec<Column<'static>>> {
        positions.iter().map(|&at| self.take(at)).collect()
    }

    /// The numbers in the column `name`.
    pub fn numbers(&mut self, name: &str) -> Result<Vec<f64>> {
        match self.take_cells(find(&self.names, name)?)? {
            Cells::Numbers(values) => Ok(values),
            Cells::Labels { .. } => bail!("column {name:?} must hold numbers, and holds text"),
            Cells::Unusable(error) => Err(error.into()),
        }
    }

    /// Whether a column names its rows: it is the index, or text with no value twice.
    fn is_label(&self, at: usize) -> bool {
        let distinct = |levels: &[String], codes: &[Option<u32>]| {
            levels.len() == codes.iter().flatten().count()
        };
        is_index(&self.names[at])
            || matches!(&self.cells[at], Some(Cells::Labels { levels, codes }) if distinct(levels, codes))
    }

    /// The text in each row of a column, if every row has some.
    fn texts(&self, at: usize) -> Option<Vec<String>> {
        let Some(Cells::Labels { levels, codes }) = &self.cells[at] else { return None };
        codes.iter().map(|code| Some(levels[(*code)? as usize].clone())).collect()
    }

    /// The ids in the column `id`. Without one, a label column joins a kernel that has these `labels`.
    fn ids(
        &mut self,
        id: Option<&str>,
        labels: Option<&Vec<String>>,
    ) -> Result<Option<Vec<String>>> {
        if let Some(name) = id {
            let at = find(&self.names, name)?;
            let ids = self.texts(at);
            self.take(at)?;
            anyhow::ensure!(ids.is_some(), "the id column {name:?} has a missing value");
            return Ok(ids);
        }
        let labels: std::collections::HashSet<&String> = labels.into_iter().flatten().collect();
        let candidates =
            (0..self.names.len()).filter(|&at| !labels.is_empty() && self.is_label(at));
        let shared = |ids: &Vec<String>| ids.iter().filter(|id| labels.contains(id)).count();
        // A partial match is still a join, which then names what is unmatched. An index that counts
        // from 0 would match one that counts from 1 in part, so it must match whole.
        let joins = |at: usize| {
            self.texts(at).filter(|ids| {
                shared(ids) == ids.len() || shared(ids) > 0 && !is_index(&self.names[at])
            })
        };
        Ok(candidates.filter_map(joins).max_by_key(shared))
    }
}
