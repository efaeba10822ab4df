//! One table, from whatever source, and the ids in it.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use eigenflow::{Column, Genotypes, IdKind, Ids};
use eigenflow_tables::{Cells, Table, find, select};

/// A column, or why it cannot be used.
type Slot = Result<Column<'static>, String>;

/// A table whose columns are handed out, each to one role.
#[derive(Default)]
pub struct Sheet {
    /// Its name in messages.
    pub(super) file: String,
    pub names: Vec<String>,
    /// `None` once a role has taken the column.
    pub(super) slots: Vec<Option<Slot>>,
    pub(super) rows: usize,
    pub(super) is_array: bool,
    pub(super) empty_rows: Vec<usize>,
    /// The genotypes of its rows, if it is the people of a .bed or a .raw file.
    pub(super) genotypes: Option<Genotypes>,
}

/// The positions of the columns that the items of `list` name. An item may be meant for another file.
pub(super) fn select_here(names: &[String], list: &[String]) -> Vec<usize> {
    let exact: HashMap<&String, usize> = names.iter().zip(0..).collect();
    let positions = |item: &String| match exact.get(item) {
        Some(&at) => vec![at],
        None => select(names, std::slice::from_ref(item)).unwrap_or_default(),
    };
    list.iter().flat_map(positions).collect()
}

impl Sheet {
    pub(super) fn new(file: String, table: Table) -> Self {
        let (is_array, names) = (table.is_array(), table.names());
        let slot = |eigenflow_tables::Column { name, cells }| match cells {
            Cells::Numbers(values) => Ok(Column::numbers(name, values)),
            Cells::Labels { levels, codes } => {
                Column::labels(name, levels, codes).map_err(|error| error.to_string())
            }
            Cells::Unusable(error) => Err(error.to_string()),
        };
        let slots = table.columns.into_iter().map(slot).map(Some).collect();
        let (rows, empty_rows) = (table.rows, table.empty_rows);
        Self { file, names, slots, rows, is_array, empty_rows, genotypes: None }
    }

    /// The column, if it is usable and has no role yet.
    pub(super) fn free(&self, at: usize) -> Option<&Column<'static>> {
        self.slots[at].as_ref()?.as_ref().ok()
    }

    pub(super) fn take(&mut self, at: usize) -> Result<Column<'static>> {
        let name = &self.names[at];
        let slot = self.slots[at].take();
        let slot = slot.with_context(|| format!("column {name:?} is given two roles"))?;
        let mut column = slot.map_err(anyhow::Error::msg)?;
        column.name.clone_from(name);
        Ok(column)
    }

    pub(super) fn take_each(&mut self, positions: &[usize]) -> Result<Vec<Column<'static>>> {
        positions.iter().map(|&at| self.take(at)).collect()
    }

    /// The numbers in the column `name`.
    pub fn numbers(&mut self, name: &str) -> Result<Vec<f64>> {
        Ok(self.take(find(&self.names, name)?)?.to_numbers()?)
    }

    /// Adds the columns of `other`, whose rows are already in this table's order. A name that both
    /// have is usable only if they agree wherever both have a value.
    pub(super) fn merge(&mut self, other: Self, ids: &[String]) {
        let known: HashMap<String, usize> = self.names.iter().cloned().zip(0..).collect();
        for (name, slot) in other.names.into_iter().zip(other.slots) {
            let Some(&at) = known.get(&name) else {
                self.names.push(name);
                self.slots.push(slot);
                continue;
            };
            let agree = |ours: &Column<'_>, theirs: &Column<'_>| {
                let mut pairs = ours.texts().into_iter().zip(theirs.texts());
                pairs.all(|(ours, theirs)| ours == theirs || theirs.is_empty())
            };
            let same = matches!((self.free(at), &slot), (Some(a), Some(Ok(b))) if agree(a, b));
            if !same && !ids.contains(&name) {
                let (first, second) = (&self.file, &other.file);
                let clash = format!("column {name:?} of {second} differs from that of {first}");
                self.slots[at] = Some(Err(clash + "; rename one, or --exclude it"));
            }
        }
    }

    /// Puts the rows in another order, with missing cells for `None`.
    pub(super) fn reorder(&mut self, rows: &[Option<usize>]) {
        for column in self.slots.iter_mut().flatten().flatten() {
            *column = column.pick(rows);
        }
        self.rows = rows.len();
    }

    /// The ids in the columns that `--id` names, if this table has them all.
    pub(super) fn declared_ids(&self, names: &[String]) -> Result<Vec<Ids>> {
        let positions: Result<Vec<_>, _> = names.iter().map(|id| find(&self.names, id)).collect();
        let mut parts = Vec::new();
        for at in positions.unwrap_or_default() {
            let name = &self.names[at];
            let column = self.free(at).ok_or_else(|| self.fault(at))?;
            let values = column.texts();
            let whole = values.iter().all(|id| !id.is_empty());
            ensure!(whole, "the id column {name:?} of {} has a missing value", self.file);
            parts.push(Ids::new(name, values, IdKind::Declared));
        }
        let mut all: Vec<Ids> =
            parts.iter().cloned().reduce(|a, b| a.and(&b)).into_iter().collect();
        if let [first, second] = &parts[..]
            && first.columns == ["FID"]
        {
            all.push(second.clone());
        }
        Ok(self.with_families(all))
    }

    /// Every column that could hold ids, except those at the positions `data`. A column that is
    /// `excluded` holds ids only if another file has the same.
    pub(super) fn possible_ids(&self, data: &[usize], excluded: &[usize]) -> Vec<Ids> {
        let mut wanted = vec![true; self.names.len()];
        for &at in data {
            wanted[at] = false;
        }
        let of_column = |at: usize| {
            let mut ids = Ids::of_column(self.free(at)?)?;
            if excluded.contains(&at) {
                ids.kind = IdKind::Possible;
            }
            Some(ids)
        };
        // An array has no names to tell ids by.
        let positions = (0..wanted.len()).filter(|&at| wanted[at] && !self.is_array);
        self.with_families(positions.filter_map(of_column).collect())
    }

    /// PLINK's IID need be unique only within its FID, so the two together are ids too.
    fn with_families(&self, mut all: Vec<Ids>) -> Vec<Ids> {
        let family = self.names.iter().position(|name| name == "FID").and_then(|at| self.free(at));
        if let Some((family, member)) = family.zip(all.iter().find(|ids| ids.columns == ["IID"])) {
            all.push(Ids::new("FID", family.texts(), IdKind::Possible).and(member));
        }
        all
    }

    /// Why the column at this position is not [free](Self::free).
    pub(super) fn fault(&self, at: usize) -> anyhow::Error {
        match &self.slots[at] {
            Some(Err(fault)) => anyhow!(fault.clone()),
            _ => anyhow!("column {:?} is given two roles", self.names[at]),
        }
    }
}
