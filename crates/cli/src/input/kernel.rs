//! A supplied kernel, and which of its labels mean something.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, ensure};
use eigenflow::genotypes::{is_kinship, read_kinship};
use eigenflow::{Gram, IdKind, Ids, Side};
use eigenflow_tables::{Matrix, ids_file, read_ids, read_matrix};

use super::{Linking, MatchBy, Reader, plink};

pub(super) struct Kernel {
    pub gram: Gram<'static>,
    /// Its rows, for a join.
    pub side: Side,
}

impl Kernel {
    /// Reads the kernel among the training rows or, if `cross`, between new rows and those.
    pub fn read(path: &Path, reader: &Reader, linking: Linking<'_>, cross: bool) -> Result<Self> {
        ensure!(
            !reader.holds_genotypes(path),
            "{} holds genotypes, and not a kernel; give it as the table, and the traits with --join",
            path.display()
        );
        let Matrix { rows, columns, values, by_rows, row_labels, column_labels } =
            if is_kinship(path) {
                read_kinship(path, &reader.dialect())?
            } else {
                read_matrix(path, &reader.dialect())?
            };
        let as_ids = |labels| Ids::new("id", labels, IdKind::Evident);
        let (mut down, mut across) = (row_labels.map(as_ids), column_labels.map(as_ids));
        // No program numbers both rows and columns from 1 by default, so under --id they are ids.
        let meant = !linking.id.is_empty()
            && down == across
            && down.as_ref().is_some_and(|ids| ids.values[0] == "1");
        let named_by_r = across.take_if(|across| named_by_r(across, down.as_ref())).is_some();
        if cross {
            across.take_if(|ids| ids.count_rows() && linking.by == Some(MatchBy::Position));
        } else {
            ensure!(
                rows == columns,
                "{} has {rows} rows and {columns} columns, and a kernel is square",
                path.display()
            );
            down = one_labelling(down, &mut across);
        }
        if let Some(ids) = down.as_mut().filter(|ids| ids.count_rows() && !meant) {
            ids.kind = IdKind::Index;
        }
        let mut gram = Gram {
            values: values.into(),
            by_rows,
            rows,
            columns,
            row_labels: down
                .clone()
                .filter(|ids| ids.are_real() || !named_by_r || linking.by == Some(MatchBy::Id))
                .map(|ids| ids.values),
            column_labels: across.map(|ids| ids.values),
        };
        let mut ids: Vec<Ids> = down.into_iter().collect();
        if let Some(beside) = ids_file(path).filter(|_| !ids.iter().any(Ids::are_real)) {
            ids = ids_beside(&beside, reader, rows)?;
            let plainest = ids.iter().find(|ids| ids.repeated().is_none()).unwrap_or(&ids[0]);
            gram.row_labels = Some(plainest.values.clone());
            if is_among_its_rows(&gram) {
                gram.column_labels.clone_from(&gram.row_labels);
            }
        }
        Ok(Self { gram, side: Side { name: path.display().to_string(), rows, ids } })
    }
}

/// Whether R made these column names up: V1, V2, …, or the row names as valid identifiers.
fn named_by_r(across: &Ids, down: Option<&Ids>) -> bool {
    let numbered = across.values.iter().zip(1..).all(|(name, at)| *name == format!("V{at}"));
    let bare =
        |name: &String| name.trim_start_matches('X').replace(|c: char| !c.is_alphanumeric(), "");
    match down {
        Some(down) if down.values == across.values => false,
        Some(down) => numbered || down.values.iter().map(bare).eq(across.values.iter().map(bare)),
        None => numbered,
    }
}

/// The labels of a square kernel's rows. If only one of its two sides has real ones, they serve both.
fn one_labelling(down: Option<Ids>, across: &mut Option<Ids>) -> Option<Ids> {
    let (Some(rows), Some(columns)) = (&down, &*across) else { return down.or(across.clone()) };
    let set = |ids: &Ids| ids.values.iter().cloned().collect::<HashSet<_>>();
    if set(rows) == set(columns) {
        down
    } else if columns.count_rows() {
        *across = None;
        down
    } else if rows.count_rows() {
        across.clone()
    } else {
        down
    }
}

/// The IID in a kernel's .id file and, if it has families, the FID with the IID.
fn ids_beside(path: &Path, reader: &Reader, rows: usize) -> Result<Vec<Ids>> {
    let mut columns = read_ids(path, &reader.dialect())?;
    let members = columns.pop().unwrap_or_default();
    let (file, count) = (path.display(), members.len());
    ensure!(count == rows, "{file} has {count} ids, and the kernel beside it has {rows} rows");
    Ok(plink::ids(columns.pop(), members))
}

/// Whether its columns stand for the same individuals as its rows, to judge by the first of each.
fn is_among_its_rows(gram: &Gram<'_>) -> bool {
    let mirrored = |at: usize| {
        let (one, other) = (gram.values[at], gram.values[at * gram.rows]);
        (one - other).abs() <= 1e-4 * gram.values[0].abs()
    };
    gram.rows == gram.columns && gram.rows > 1 && (1..gram.rows).all(mirrored)
}
