//! A table together with the files that are joined to it.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use eigenflow::{Column, Gram, IdKind, Ids, Inputs, Join, JoinCount, Nature, Side, is_id_name};
use eigenflow_tables::{find, select};

use super::kernel::Kernel;
use super::linking::with_remedy;
use super::plink;
use super::reading::Reading;
use super::sheet::{Sheet, select_here};

/// The rows of a table or, without one, of a kernel. Other files are put in their order.
pub(super) struct Joined<'a> {
    reading: Reading<'a>,
    /// The table, with the columns of the files that were merged into it.
    pub sheet: Sheet,
    side: Side,
    /// The kernel, and whether there is a table to join it to.
    kernel: Option<(Kernel, bool)>,
    /// The columns that are known to hold ids.
    pub id_columns: Vec<String>,
    /// The names of the columns in files that were not merged.
    other_names: Vec<String>,
    joins: Vec<JoinCount>,
}

impl<'a> Joined<'a> {
    /// Reads the `table`, which is then given to `prepare`, beside a `kernel`.
    pub fn open(
        mut reading: Reading<'a>,
        table: Option<&Path>,
        kernel: Option<Kernel>,
        prepare: impl FnOnce(&mut Sheet) -> Result<()>,
    ) -> Result<Self> {
        if let Some(kernel) = &kernel {
            reading.people = plink::people_among(&kernel.side.ids);
        }
        let mut table = table.map(|path| reading.table(path)).transpose()?;
        table.as_mut().map_or(Ok(()), prepare)?;
        if let Some(genotypes) = table.as_ref().and_then(|table| table.genotypes.as_ref()) {
            reading.people = plink::people_among(&plink::ids_of(genotypes));
        }
        let side = match (&table, &kernel) {
            (Some(table), _) => reading.side(table)?,
            (None, Some(kernel)) => kernel.side.clone(),
            (None, None) => bail!("the rows need a table or a kernel"),
        };
        let kernel = kernel.map(|kernel| (kernel, table.is_some()));
        let declared = side.ids.iter().filter(|ids| ids.kind == IdKind::Declared);
        let id_columns = declared.flat_map(|ids| ids.columns.clone()).collect();
        let (sheet, other_names, joins) = (table.unwrap_or_default(), Vec::new(), Vec::new());
        Ok(Self { reading, sheet, side, kernel, id_columns, other_names, joins })
    }

    /// Adds the columns of a file to the table's own.
    pub fn merge(&mut self, path: &Path) -> Result<()> {
        let (sheet, ids) = self.read(path)?;
        for name in &ids {
            if !self.sheet.names.contains(name) {
                self.id_columns.push(name.clone());
            }
        }
        self.sheet.merge(sheet, &ids);
        Ok(())
    }

    /// The columns of a file that all have one role, without its ids. An array's are named `stem`,
    /// or `stem1`, `stem2`, …
    pub fn columns(&mut self, path: &Path, stem: &str) -> Result<Vec<Column<'static>>> {
        let (mut sheet, ids) = self.read(path)?;
        let (width, file) = (sheet.names.len(), sheet.file.clone());
        if sheet.is_array {
            let name = |number| if width > 1 { format!("{stem}{number}") } else { stem.into() };
            sheet.names = (1..=width).map(name).collect();
            return sheet.take_each(&(0..width).collect::<Vec<_>>());
        }
        self.other_names.extend_from_slice(&sheet.names);
        let excluded = select_here(&sheet.names, self.reading.exclude);
        let stated = select_here(&sheet.names, &self.reading.as_text);
        let mut columns = Vec::new();
        for at in (0..width).filter(|at| !excluded.contains(at)) {
            let name = sheet.names[at].clone();
            if ids.contains(&name) {
                continue;
            }
            let column = sheet.take(at)?;
            let open = !stated.contains(&at) && !self.reading.roles_known;
            match column.nature() {
                Nature::Label | Nature::Identifier if !self.reading.data.contains(&name) => {}
                Nature::Counter if width == 1 => columns.push(column),
                nature => match nature.doubt().filter(|_| open) {
                    Some(doubt) => bail!(
                        "column {name:?} of {file} {doubt} Pass --id {name} or --exclude {name}, or bring the file in with --join and name its columns"
                    ),
                    None => columns.push(column),
                },
            }
        }
        ensure!(!columns.is_empty(), "{file} holds nothing but ids");
        Ok(columns)
    }

    /// A file with its rows in the table's order, and the names of its columns of ids.
    fn read(&mut self, path: &Path) -> Result<(Sheet, Vec<String>)> {
        let mut sheet = self.reading.sheet(path)?;
        let mut other = self.reading.side(&sheet)?;
        // A lone column is what the file was given for.
        other.ids.retain(|_| sheet.names.len() > 1);
        let join = self.pair(&other)?;
        if join.by.is_some() {
            sheet.reorder(&join.rows);
        } else {
            self.check_readable(&sheet, &self.side)?;
            let (ours, theirs) = (&self.sheet.empty_rows, &sheet.empty_rows);
            ensure!(
                ours.is_empty() || theirs.is_empty() || ours == theirs,
                "{} and {} have empty rows in different places; fill them with NA, or give both ids",
                self.side.name,
                other.name
            );
        }
        let mut names = Vec::new();
        for (at, mut ids) in other.ids.into_iter().enumerate() {
            let is_key = join.by.is_some_and(|(_, key)| key == at);
            if is_key || ids.kind >= IdKind::Index {
                names.extend_from_slice(&ids.columns);
            }
            // The table's rows now have these ids too, and a later file may be matched by them.
            if ids.are_real() && (join.by.is_none() || ids.kind > IdKind::Index) {
                let id = |row: &Option<usize>| row.map(|row| ids.values[row].clone());
                ids.values = join.rows.iter().map(|row| id(row).unwrap_or_default()).collect();
                self.side.ids.push(ids);
            }
        }
        Ok((sheet, names))
    }

    fn pair(&mut self, other: &Side) -> Result<Join> {
        let join = eigenflow::join(&self.side, other, self.reading.linking.matching());
        let join = join.map_err(with_remedy)?;
        if let Some((at, _)) = join.by {
            self.check_repeats(&self.side.ids[at])?;
            let ids = &mut self.side.ids[at];
            self.id_columns.extend_from_slice(&ids.columns);
            if ids.kind == IdKind::Possible {
                ids.kind = IdKind::Evident;
            }
        } else {
            self.check_readable(&self.sheet, other)?;
        }
        self.joins.push(join.count.clone());
        Ok(join)
    }

    fn check_repeats(&self, ids: &Ids) -> Result<()> {
        match ids.repeated().filter(|_| !self.reading.repeats) {
            Some(id) => Err(eigenflow::Error::RepeatedId(id.replace('\t', " ")).into()),
            None => Ok(()),
        }
    }

    /// Rows must not go by position only because the ids of `sheet` could not be read.
    fn check_readable(&self, sheet: &Sheet, other: &Side) -> Result<()> {
        if self.reading.linking.by.is_some() || !other.ids.iter().any(Ids::are_real) {
            return Ok(());
        }
        let excluded = select_here(&sheet.names, self.reading.exclude);
        let broken = |at: &usize| {
            matches!(sheet.slots[*at], Some(Err(_)))
                && (*at == 0 || is_id_name(&sheet.names[*at]))
                && !excluded.contains(at)
        };
        (0..sheet.names.len()).find(broken).map_or(Ok(()), |at| Err(sheet.fault(at)))
    }

    /// Refuses an item of `list` that names no column of any file.
    pub fn check_names(&self, list: &[String]) -> Result<()> {
        if !list.is_empty() {
            select(&[&self.sheet.names[..], &self.other_names].concat(), list)?;
        }
        Ok(())
    }

    /// Refuses an `--id` that no file has, or whose values repeat.
    pub fn check_declared(&self) -> Result<()> {
        let names = [&self.sheet.names[..], &self.other_names].concat();
        for name in self.reading.linking.id {
            find(&names, name)?;
        }
        let declared = self.best_ids().filter(|ids| ids.kind == IdKind::Declared);
        declared.map_or(Ok(()), |ids| self.check_repeats(ids))
    }

    /// The ids that name the rows best, if anything does.
    pub fn best_ids(&self) -> Option<&Ids> {
        let rank = |ids: &&Ids| {
            let named = ids.columns.iter().any(|name| is_id_name(name));
            (ids.kind, self.id_columns.contains(&ids.columns[0]), named, ids.columns.len())
        };
        // Of equals, the last is taken.
        self.side.ids.iter().rev().filter(|ids| ids.kind >= IdKind::Index).max_by_key(rank)
    }

    /// Joins the kernel, if there is one, and completes `inputs` with it and with the record of the
    /// joins. Rows that the kernel lacks leave the inputs and the `targets`. A number that seems to
    /// stand for a missing value is refused.
    pub fn finish(
        &mut self,
        inputs: &mut Inputs<'static>,
        targets: &mut [Column<'static>],
    ) -> Result<()> {
        if let Some((kernel, to_join)) = self.kernel.take() {
            let join = to_join.then(|| self.pair(&kernel.side)).transpose()?;
            let Kernel { gram, .. } = kernel;
            match join.filter(|join| join.by.is_some()) {
                Some(join) => keep_matched(&join, &gram, inputs, targets),
                // The table's ids then name the columns of a later cross-kernel.
                None if gram.row_labels.is_none() && gram.column_labels.is_none() => {
                    inputs.ids = self.plain_ids();
                }
                None => {}
            }
            inputs.source = eigenflow::Source::Kernel(gram);
        }
        if let Some(genotypes) = self.sheet.genotypes.take() {
            inputs.source = eigenflow::Source::Genotypes(genotypes);
        }
        inputs.joins = std::mem::take(&mut self.joins);
        self.reading.reader.check_codes(inputs, targets)?;
        if !self.reading.people.is_empty() {
            self.reading.reader.check_plink_code(inputs, targets)?;
        }
        Ok(())
    }

    /// One name for each row of the finished `inputs`, if anything names them.
    pub fn row_names(&self, inputs: &Inputs<'_>) -> Option<Vec<String>> {
        inputs
            .ids
            .clone()
            .or_else(|| self.plain_ids())
            .or_else(|| Some(self.best_ids()?.values.clone()))
    }

    /// The rows' own ids, in the fewest columns that tell all rows apart.
    fn plain_ids(&self) -> Option<Vec<String>> {
        let complete = |ids: &&Ids| {
            ids.are_real() && ids.repeated().is_none() && ids.values.iter().all(|id| !id.is_empty())
        };
        let best = self.best_ids().filter(complete)?;
        let last_part = |ids: &&Ids| best.columns.last() == ids.columns.first();
        Some(self.side.ids.iter().filter(complete).find(last_part).unwrap_or(best).values.clone())
    }
}

/// Keeps the rows that the kernel has, under its own labels for them.
fn keep_matched(
    join: &Join,
    gram: &Gram<'_>,
    inputs: &mut Inputs<'static>,
    targets: &mut [Column<'static>],
) {
    let labels = gram.row_labels.as_ref().or(gram.column_labels.as_ref());
    let matched =
        |labels: &Vec<String>| join.rows.iter().flatten().map(|&row| labels[row].clone()).collect();
    inputs.ids = labels.map(matched);
    let kept: Vec<_> =
        (0..join.rows.len()).filter(|&at| join.rows[at].is_some()).map(Some).collect();
    let columns = inputs.covariates.iter_mut().chain(&mut inputs.offset).chain(&mut inputs.groups);
    for column in columns.chain(targets) {
        *column = column.pick(&kept);
    }
}
