use anyhow::{Context, Result, bail};
use eigenflow::Column;
use eigenflow_tables::{Cells, Table, find};

/// Whether this is the unnamed index that pandas and R write, or that index after a round trip.
pub(super) fn is_index(name: &str) -> bool {
    name.is_empty() || name == "Unnamed: 0"
}

/// A table whose columns are handed out, each to one role.
#[derive(Default)]
pub struct Sheet {
    pub names: Vec<String>,
    pub(super) cells: Vec<Option<Cells>>,
    pub(super) is_array: bool,
    pub(super) empty_rows: Vec<usize>,
}

impl Sheet {
    pub(super) fn new(table: Table) -> Self {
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

    pub(super) fn take(&mut self, at: usize) -> Result<Column<'static>> {
        let name = self.names[at].clone();
        Ok(match self.take_cells(at)? {
            Cells::Numbers(values) => Column::numbers(name, values),
            Cells::Labels { levels, codes } => Column::labels(name, levels, codes)?,
            Cells::Unusable(error) => return Err(error.into()),
        })
    }

    pub(super) fn take_each(&mut self, positions: &[usize]) -> Result<Vec<Column<'static>>> {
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
    pub(super) fn is_label(&self, at: usize) -> bool {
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
    pub(super) fn ids(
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

    /// Whether a column holds distinct integers under a name like id, eid, sample_id or PassengerId.
    pub(super) fn looks_like_id(&self, at: usize) -> bool {
        let (name, lower) = (&self.names[at], self.names[at].to_lowercase());
        let is_id_word = |word: &str| {
            [
                "id",
                "eid",
                "iid",
                "fid",
                "uid",
                "pid",
                "sid",
                "idx",
                "seqn",
                "userid",
                "sampleid",
                "patientid",
                "subjectid",
            ]
            .contains(&word)
        };
        let named = lower.split(|letter: char| !letter.is_alphabetic()).any(is_id_word)
            || name.ends_with("Id")
            || name.strip_suffix("ID").is_some_and(|stem| stem.ends_with(char::is_lowercase))
            || ["index", "row", "rownames", "sample", "subject", "participant"]
                .contains(&lower.as_str());
        let Some(Cells::Numbers(values)) = &self.cells[at] else { return false };
        let mut seen = std::collections::HashSet::new();
        named
            && values
                .iter()
                .filter(|value| !value.is_nan())
                .all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
            && seen.len() > 1
    }
}
