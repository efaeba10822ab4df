//! The exact solver: responses in the eigenbasis of the kernel.

use eigenflow_filters::{Decomposition, Family, Filter, Fit, Response};
use eigenflow_numerics::{Nodes, Operator, Span};
use nalgebra::{DMatrix, DVector};

use crate::{Error, Evidence, Path, Solver, left_out, mixed_model};

/// One [`Decomposition`], or several in the same basis that are stopped together.
impl<T: AsRef<[Decomposition]>> Solver for T {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn kernel(&self) -> &dyn Operator {
        self.as_ref()[0].basis()
    }

    fn span(&self) -> &Span {
        self.as_ref()[0].basis().span()
    }

    fn responses(&self) -> Vec<&Response> {
        self.as_ref().iter().map(Decomposition::response).collect()
    }

    fn is_empty(&mut self) -> Result<bool, Error> {
        Ok(self.as_ref()[0].basis().values().is_empty())
    }

    fn evidence(&mut self, _: Family) -> Result<Evidence, Error> {
        let problems = self.as_ref();
        let each: Vec<Nodes> = problems.iter().map(Decomposition::losses).collect();
        let spectrum = problems[0].basis().spectrum().repeated(problems.len());
        Ok(Evidence::new(
            spectrum,
            &each.iter().flat_map(Nodes::iter).collect(),
            self.span().rows(),
        ))
    }

    fn fits(&mut self, filter: Filter) -> Result<Vec<Fit>, Error> {
        Ok(Decomposition::fit_each(self.as_ref(), &vec![filter; self.as_ref().len()])?)
    }

    fn spectrum(&mut self, _: Filter) -> Result<Nodes, Error> {
        Ok(self.as_ref()[0].basis().spectrum())
    }

    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error> {
        Ok(self.as_ref()[0].basis().spectrum_beside(span)?)
    }

    fn centred_diagonal(&mut self) -> Result<f64, Error> {
        Ok(mixed_model::centred_diagonal(self.as_ref()[0].basis()))
    }

    fn unresolved(&mut self, ridge: Filter, directions: &DMatrix<f64>) -> Result<Vec<f64>, Error> {
        Ok(mixed_model::unresolved(self.as_ref()[0].basis(), ridge, directions))
    }

    fn folds(&self) -> usize {
        self.as_ref()[0].response().groups().count()
    }

    fn left_out_path(&mut self, family: Family, _: f64) -> Result<Path, Error> {
        if self.is_empty()? {
            return Err(Error::EmptyKernel);
        }
        Ok(Path::summed(left_out::paths(self.as_ref(), family)?))
    }

    fn scored_rows(&mut self) -> Result<Vec<usize>, Error> {
        left_out::scored_rows(&self.as_ref()[0])
    }

    fn left_out_residuals(&mut self, filter: Filter) -> Result<DVector<f64>, Error> {
        left_out::residuals(self.as_ref(), filter)
    }
}
