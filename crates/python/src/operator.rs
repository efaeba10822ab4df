//! A kernel from Python: a matrix, genotypes, or a function that multiplies by it.

use std::sync::Arc;

use eigenflow::Operator;
use eigenflow_numerics::{Error, SymmetricMatrix, require_finite, require_length};
use nalgebra::{DMatrix, DVector};
use numpy::ndarray::Array2;
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{matrix, vector};
use crate::genotypes::Genotypes;
use crate::worker::Caller;

/// A kernel as the Python half hands it over.
#[derive(FromPyObject)]
pub enum Supplied<'py> {
    Matrix(PyReadonlyArray2<'py, f64>),
    Genotypes(Bound<'py, Genotypes>),
    Products {
        size: usize,
        multiply: Py<PyAny>,
        trace: Option<f64>,
        diagonal: Option<PyReadonlyArray1<'py, f64>>,
        trace_of_square: Option<f64>,
    },
}

pub struct Products {
    size: usize,
    multiply: Arc<Py<PyAny>>,
    trace: Option<f64>,
    diagonal: Option<DVector<f64>>,
    trace_of_square: Option<f64>,
}

/// The same kernel, in a form that can cross to a thread without the GIL.
pub enum Kernel<'a> {
    Matrix { values: &'a [f64], shape: (usize, usize) },
    Products(Products),
    Genotypes(eigenflow::Genotypes),
}

impl Supplied<'_> {
    pub fn kernel(&self, py: Python<'_>) -> PyResult<Kernel<'_>> {
        Ok(match self {
            Self::Matrix(array) => {
                Kernel::Matrix { values: array.as_slice()?, shape: array.as_array().dim() }
            }
            Self::Genotypes(genotypes) => Kernel::Genotypes(genotypes.get().0.clone()),
            Self::Products { size, multiply, trace, diagonal, trace_of_square } => {
                Kernel::Products(Products {
                    size: *size,
                    multiply: Arc::new(multiply.clone_ref(py)),
                    trace: *trace,
                    diagonal: diagonal.as_ref().map(vector).transpose()?,
                    trace_of_square: *trace_of_square,
                })
            }
        })
    }
}

impl Kernel<'_> {
    pub fn operator<'a>(&'a self, caller: &'a Caller) -> Result<Box<dyn Operator + 'a>, Error> {
        match self {
            &Self::Matrix { values, shape: (rows, columns) } => {
                require_length("columns in a square kernel", rows, columns)?;
                Ok(Box::new(SymmetricMatrix::from_values(rows, values.into())?))
            }
            Self::Genotypes(genotypes) => Ok(Box::new(genotypes.clone())),
            Self::Products(products) => {
                if let Some(diagonal) = &products.diagonal {
                    require_length("entries in the diagonal", products.size, diagonal.len())?;
                    require_finite("the diagonal", diagonal.as_slice())?;
                }
                Ok(Box::new(Callback { products, caller }))
            }
        }
    }
}

struct Callback<'a> {
    products: &'a Products,
    caller: &'a Caller,
}

impl Operator for Callback<'_> {
    fn size(&self) -> usize {
        self.products.size
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        // SciPy cannot stack the products of no vectors.
        if block.is_empty() {
            return Ok(block.clone());
        }
        let multiply = self.products.multiply.clone();
        let block = Array2::from_shape_fn(block.shape(), |at| block[at]);
        self.caller.ask(move |py| {
            let image = multiply.bind(py).call1((PyArray2::from_owned_array(py, block),))?;
            matrix(&image.extract()?)
        })
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        self.products.diagonal.clone()
    }

    fn trace(&self) -> Option<f64> {
        self.products.trace.or_else(|| self.products.diagonal.as_ref().map(DVector::sum))
    }

    fn trace_of_square(&self) -> Option<f64> {
        self.products.trace_of_square
    }
}
