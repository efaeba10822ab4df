//! The figure that a result carries.

use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::refusal;

type Drawing = dyn Fn() -> Result<String, eigenflow_plots::Error> + Send + Sync;

/// An SVG that is drawn only if someone looks, since that can take longer than the result did.
#[pyclass(frozen, module = "eigenflow._eigenflow")]
pub struct Figure(Box<Drawing>);

impl Figure {
    pub fn new(
        draw: impl Fn() -> Result<String, eigenflow_plots::Error> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(draw))
    }
}

#[pymethods]
impl Figure {
    #[new]
    fn from_svg(svg: String) -> Self {
        Self::new(move || Ok(svg.clone()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (String,))> {
        Ok((py.get_type::<Self>(), (self.svg()?,)))
    }

    fn svg(&self) -> PyResult<String> {
        (self.0)().map_err(refusal)
    }
}
