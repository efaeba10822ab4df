//! How one command reads each of its files, and finds the ids in it.

use std::path::Path;

use anyhow::Result;
use eigenflow::{Side, is_id_name};

use super::sheet::{Sheet, select_here};
use super::{Linking, Reader, plink};

/// How every file of one command is read. The lists take names, globs and ranges.
pub(super) struct Reading<'a> {
    pub reader: &'a Reader,
    pub linking: Linking<'a>,
    /// The columns that stay text even if they hold numbers.
    pub as_text: Vec<String>,
    /// The columns that have a role as data, and so are not ids.
    pub data: Vec<String>,
    pub exclude: &'a [String],
    /// Whether a row of the table may repeat an id.
    pub repeats: bool,
    /// Whether to look for ids that `--id` does not name, and to keep their spelling.
    pub seek_ids: bool,
    /// Whether every column that will be used is in `data`.
    pub roles_known: bool,
    /// Whether a .bed or a .raw file in the table's place is read as genotypes.
    pub genotypes: bool,
    /// The FID and IID of everyone in a file of PLINK's, once [`Joined::open`](super::joined::Joined::open) has met one.
    pub people: Vec<String>,
}

impl Reading<'_> {
    pub fn table(&self, path: &Path) -> Result<Sheet> {
        if self.genotypes && self.reader.holds_genotypes(path) {
            return self.reader.genotypes(path, &|names| select_here(names, &self.as_text));
        }
        self.sheet(path)
    }

    pub fn sheet(&self, path: &Path) -> Result<Sheet> {
        self.reader.sheet_among(path, &self.people, &|names| {
            let mut text = [select_here(names, &self.as_text), select_here(names, self.linking.id)];
            let data = select_here(names, &self.data);
            let unused_id =
                |at: &usize| self.roles_known && is_id_name(&names[*at]) && !data.contains(at);
            text[0].extend((0..names.len()).filter(unused_id));
            text.concat()
        })
    }

    pub fn side(&self, sheet: &Sheet) -> Result<Side> {
        let mut ids = sheet.declared_ids(self.linking.id)?;
        if let Some(genotypes) = sheet.genotypes.as_ref().filter(|_| ids.is_empty()) {
            ids = plink::ids_of(genotypes);
        }
        if ids.is_empty() && self.seek_ids {
            let named = |list| select_here(&sheet.names, list);
            ids = sheet.possible_ids(&named(&self.data), &named(self.exclude));
        }
        Ok(Side { name: sheet.file.clone(), rows: sheet.rows, ids })
    }
}
