//! Reads the file of ids that lies beside a kernel.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::column::Entry;
use crate::layout::{Sample, used_width};
use crate::records::Record;
use crate::source::{self, Source};
use crate::{Dialect, Error, cell};

/// The file of ids beside a kernel, if there is one: `k.rel.id` for `k.rel` or `k.rel.gz`, and
/// `k.id` for `k.npy`.
pub fn ids_file(kernel: &Path) -> Option<PathBuf> {
    let names = [kernel.with_added_extension("id"), kernel.with_extension("id")];
    names.into_iter().find(|path| path != kernel && path.is_file())
}

/// Reads the ids beside a kernel, as PLINK and GCTA write them: a line for each row, with an IID or
/// with an FID and an IID, perhaps under a header. It returns those one or two columns.
///
/// # Errors
///
/// The file cannot be read, is empty, or has a line of another length.
pub fn read_ids(path: &Path, dialect: &Dialect) -> Result<Vec<Vec<String>>, Error> {
    let Source { file, bytes, .. } = Source::open(path)?;
    let mut text = Vec::new();
    let read = source::decode(bytes, dialect.encoding.as_deref())?.read_to_end(&mut text);
    read.map_err(|cause| Error::io(&file, cause))?;
    let Sample { records, width, .. } = Sample::infer(&text, 0);
    let is_header = |line: &Record| {
        let first = cell::text(&line.cells[0]).unwrap_or_default().to_lowercase();
        ["fid", "iid", "id"].contains(&first.trim_start_matches('#'))
    };
    let body = &records[records.iter().position(is_header).map_or(0, |at| at + 1)..];
    if body.is_empty() {
        return Err(Error::Empty { file });
    }
    let mut columns = vec![Vec::new(); used_width(body).min(width).min(2)];
    for Record { cells, line, .. } in body {
        if cells.len() < columns.len() {
            return Err(Error::Ragged { file, line: *line, expected: width, found: cells.len() });
        }
        for (column, cell) in columns.iter_mut().zip(cells) {
            let entry = Entry { cell, file: &file, column: "", row: column.len(), line: *line };
            column.push(entry.text()?.into_owned());
        }
    }
    Ok(columns)
}
