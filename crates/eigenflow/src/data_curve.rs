//! The learning curve of a data set.

use eigenflow_de::{Sample, SamplePoint};
use eigenflow_filters::{Decomposition, Family};
use eigenflow_reml::Solver;

use crate::regression::Group;
use crate::{Column, Error, Inputs, Problem, Regression, Usage};

/// The result of [`Regression::learning_curve`].
#[derive(Clone, Debug, PartialEq)]
pub struct DataCurve {
    /// Ridge's test error at each size.
    pub points: Vec<SamplePoint>,
    /// At the full size, one percent more data lowers the test error by this many percent.
    pub local_exponent: f64,
    /// Which rows and columns were used.
    pub usage: Usage,
}

impl Regression {
    /// The test error of ridge on random subsets of the rows, from one decomposition and no refits.
    ///
    /// It uses the kernel and the preprocessing of this regression, at `lambda` or else at the best
    /// one for each size. The default `sizes` halve from all the rows down to about 16.
    ///
    /// # Errors
    /// A size beyond the rows, and those of [`Self::fit_each`].
    pub fn learning_curve(
        &self,
        inputs: Inputs<'_>,
        target: &Column<'_>,
        sizes: Option<&[usize]>,
        lambda: Option<f64>,
    ) -> Result<DataCurve, Error> {
        let curve = |problem: &mut Problem<'_>, mut group: Group| {
            let (usage, response) = (group.members.remove(0).1, group.responses.remove(0));
            let rows = usage.rows.len();
            if let Some(&size) = sizes.unwrap_or_default().iter().find(|&&size| size > rows) {
                return Err(eigenflow_de::Error::BeyondSample { size, rows }.into());
            }
            let mut problem = Decomposition::in_basis(problem.decompose()?, response)?;
            if problem.losses().total() == 0.0 {
                return Err(eigenflow_reml::Error::ConstantResponse.into());
            }
            let path = problem.left_out_path(Family::Ridge, 0.0)?;
            let sample = Sample {
                rows,
                spectrum: problem.basis().spectrum(),
                left_out_error: &|lambda| path.error_at(lambda.recip()),
            };
            let least = (2 * problem.span().rank()).max(12);
            let halved: Vec<usize> = (0..usize::BITS)
                .rev()
                .map(|times| rows >> times)
                .filter(|&size| size >= least || size == rows)
                .collect();
            let points = sizes
                .unwrap_or(&halved)
                .iter()
                .map(|&size| sample.point(size, lambda))
                .collect::<Result<_, _>>()?;
            Ok(vec![DataCurve { points, local_exponent: sample.local_exponent(lambda)?, usage }])
        };
        Ok(self.each_group(inputs, std::slice::from_ref(target), curve)?.remove(0))
    }
}
