//! NumPy arrays as the library's columns and matrices, borrowed wherever their layout allows.

use std::convert::Infallible;

use eigenflow::numerics::Groups;
use eigenflow::{Column, Gram, Inputs, Source};
use nalgebra::{DMatrix, DVector};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::genotypes::Genotypes;
use crate::refusal;

/// Numbers that reach Python as an array.
pub struct Array(Vec<f64>);

impl<'py> IntoPyObject<'py> for Array {
    type Target = PyArray1<f64>;
    type Output = Bound<'py, PyArray1<f64>>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}

impl From<&[f64]> for Array {
    fn from(values: &[f64]) -> Self {
        Self(values.to_vec())
    }
}

impl FromIterator<f64> for Array {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

pub fn vector(array: &PyReadonlyArray1<'_, f64>) -> PyResult<DVector<f64>> {
    Ok(DVector::from_column_slice(array.as_slice()?))
}

/// A copy of an array in either memory order.
pub fn matrix(array: &PyReadonlyArray2<'_, f64>) -> PyResult<DMatrix<f64>> {
    let (values, (rows, columns)) = (array.as_slice()?, array.as_array().dim());
    Ok(if array.is_fortran_contiguous() {
        DMatrix::from_column_slice(rows, columns, values)
    } else {
        DMatrix::from_row_slice(rows, columns, values)
    })
}

/// The groups of rows that share one of the `codes`. A negative code is missing, and its row stands alone.
pub fn groups(codes: &PyReadonlyArray1<'_, i64>) -> PyResult<Groups> {
    let key = |(row, &code): (usize, &i64)| (code, (code < 0).then_some(row));
    Ok(Groups::by_key(codes.as_slice()?.iter().enumerate().map(key)))
}

/// Some neighbouring columns of a table.
#[derive(FromPyObject)]
pub enum Block<'py> {
    /// The names and the numbers.
    Numbers(Vec<String>, PyReadonlyArray2<'py, f64>),
    /// The name, the levels and the codes, which are negative where a cell is missing.
    Labels(String, Vec<String>, PyReadonlyArray1<'py, i64>),
}

pub fn columns<'a>(blocks: &'a [Block<'_>]) -> PyResult<Vec<Column<'a>>> {
    let mut all = Vec::new();
    for block in blocks {
        match block {
            Block::Numbers(names, array) => {
                let (values, (rows, width)) = (array.as_slice()?, array.as_array().dim());
                let mut columns = if array.is_fortran_contiguous() {
                    Column::of_columns(values, rows)
                } else {
                    Column::of_rows(values, width)
                };
                columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone());
                all.extend(columns);
            }
            Block::Labels(name, levels, codes) => {
                let codes = codes.as_slice()?.iter().map(|&code| code.try_into().ok()).collect();
                all.push(Column::labels(name, levels.clone(), codes).map_err(refusal)?);
            }
        }
    }
    Ok(all)
}

/// Everything known about some rows, except their targets.
#[derive(FromPyObject)]
pub struct Rows<'py> {
    features: Vec<Block<'py>>,
    covariates: Vec<Block<'py>>,
    offset: Vec<Block<'py>>,
    gram: Option<PyReadonlyArray2<'py, f64>>,
    genotypes: Option<Bound<'py, Genotypes>>,
    groups: Vec<Block<'py>>,
    /// The features that only name the rows, and are left out.
    row_labels: Vec<String>,
}

impl Rows<'_> {
    pub fn inputs(&self) -> PyResult<Inputs<'_>> {
        let mut gram = None;
        if let Some(array) = &self.gram {
            let (values, (rows, columns)) = (array.as_slice()?.into(), array.as_array().dim());
            let by_rows = !array.is_fortran_contiguous();
            gram = Some(Gram {
                values,
                by_rows,
                rows,
                columns,
                row_labels: None,
                column_labels: None,
            });
        }
        let mut features = columns(&self.features)?;
        features.retain(|column| !self.row_labels.contains(&column.name));
        Ok(Inputs {
            source: match (&self.genotypes, gram) {
                (Some(genotypes), _) => Source::Genotypes(genotypes.get().0.clone()),
                (None, Some(gram)) => Source::Kernel(gram),
                (None, None) => Source::Features(features),
            },
            covariates: columns(&self.covariates)?,
            offset: columns(&self.offset)?.pop(),
            groups: columns(&self.groups)?.pop(),
            row_labels: self.row_labels.clone(),
            ..Inputs::default()
        })
    }
}
