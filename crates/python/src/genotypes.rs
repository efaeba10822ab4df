//! PLINK's genotypes and kinships, and the pairing of their people with a table's rows.

use std::path::PathBuf;

use eigenflow::{IdKind, Ids, Matching, Operator, Side};
use eigenflow_tables::{Dialect, ids_file, read_ids};
use pyo3::prelude::*;

use crate::arrays::Array;
use crate::refusal;

/// The IIDs, or the FIDs and the IIDs.
type IdColumns = Vec<Vec<String>>;

#[pyclass(frozen, module = "eigenflow._eigenflow")]
pub struct Genotypes(pub eigenflow::Genotypes);

#[pymethods]
impl Genotypes {
    #[new]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| eigenflow::Genotypes::read(path)).map(Self).map_err(refusal)
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.size(), self.0.markers().len())
    }

    fn select(&self, rows: Vec<usize>) -> PyResult<Self> {
        self.0.select(&rows).map(Self).map_err(refusal)
    }

    /// The ids, and the other columns by name.
    fn people(&self) -> (IdColumns, Vec<(String, Array)>) {
        let people = self.0.people();
        let columns =
            people.columns().into_iter().map(|(name, values)| (name, values.into())).collect();
        (vec![people.families, people.members], columns)
    }

    fn markers(&self) -> Vec<String> {
        self.0.markers().iter().map(|marker| marker.name.clone()).collect()
    }
}

/// The entries of a kinship, row by row, and the ids beside it.
#[pyfunction]
pub fn read_kinship(py: Python<'_>, path: PathBuf) -> PyResult<(Array, IdColumns)> {
    let dialect = Dialect::default();
    let matrix =
        py.detach(|| eigenflow::genotypes::read_kinship(&path, &dialect)).map_err(refusal)?;
    let shown = path.display();
    let beside = ids_file(&path)
        .ok_or_else(|| refusal(format!("{shown} needs its ids beside it, in {shown}.id")))?;
    let ids = read_ids(&beside, &dialect).map_err(refusal)?;
    let (rows, columns, count) = (matrix.rows, matrix.columns, ids[0].len());
    if (rows, columns) != (count, count) {
        let beside = beside.display();
        return Err(refusal(format!(
            "{shown} has {rows} rows and {columns} columns, and {beside} has {count} ids"
        )));
    }
    Ok((matrix.values.into_iter().collect(), ids))
}

/// The side of a join that the id `columns` name: by the IID, or with two `parts` by the FID too.
fn side(name: &str, mut columns: IdColumns, parts: usize) -> Side {
    let named = ["IID", "FID"]
        .into_iter()
        .take(parts)
        .map_while(|name| Some(Ids::new(name, columns.pop()?, IdKind::Declared)));
    let ids: Vec<Ids> = named.reduce(|member, family| family.and(&member)).into_iter().collect();
    Side { name: name.into(), rows: ids.first().map_or(0, |ids| ids.values.len()), ids }
}

/// For each of the `people`, their row in a `table`.
#[pyfunction]
pub fn rows_of_people(people: IdColumns, table: IdColumns) -> PyResult<Vec<Option<usize>>> {
    let parts = people.len().min(table.len());
    let (people, table) = (side("the people", people, parts), side("the table", table, parts));
    if let Some(id) = people.ids.iter().find_map(Ids::repeated).filter(|_| parts == 1) {
        return Err(refusal(format!(
            "several people have the IID {id:?}, so the table needs an FID too"
        )));
    }
    Ok(eigenflow::join(&people, &table, Matching::Strict).map_err(refusal)?.rows)
}
