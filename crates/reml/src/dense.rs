//! The exact solver: responses in the eigenbasis of the kernel.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Family, Filter, Fit, Response};
use eigenflow_numerics::dense::on_one_thread;
use eigenflow_numerics::{Nodes, Operator, Span};
use nalgebra::DVector;
use rayon::prelude::*;

use crate::analysis::analyze_along;
use crate::score::Null;
use crate::{Analysis, Error, Evidence, Path, Plan, ScoreTest, Solver, analyze, left_out};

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
        self.as_ref().iter().map(|problem| Ok(problem.fit(filter)?)).collect()
    }

    fn spectrum(&mut self, _: Filter) -> Result<Nodes, Error> {
        Ok(self.as_ref()[0].basis().spectrum())
    }

    fn null_spectrum(&mut self, span: &Span) -> Result<Nodes, Error> {
        Ok(self.as_ref()[0].basis().spectrum_beside(span)?)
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

/// [`analyze`] for each of several `responses` in one `basis`, each with its own stop. They run in
/// parallel, and share the parts of the test and of cross-validation that do not depend on their values.
pub fn analyze_each(
    basis: &Arc<Eigenbasis>,
    responses: &[Response],
    plan: &Plan,
) -> Vec<Result<Analysis, Error>> {
    let in_basis = |response: &Response| Decomposition::in_basis(basis.clone(), response.clone());
    let alone = |response: &Response| analyze(&mut in_basis(response)?, plan);
    let together = |responses: &[Response]| {
        let problems = responses.par_iter().map(|response| on_one_thread(|| in_basis(response)));
        let mut problems = problems.collect::<Result<Vec<_>, _>>()?;
        let (paths, tests) = shared_work(&mut problems, plan)?;
        let finish = |(at, mut problem): (usize, Decomposition)| {
            on_one_thread(|| {
                analyze_along(&mut problem, plan, paths.get(at).cloned(), Some(tests[at]))
            })
        };
        Ok::<Vec<_>, Error>(problems.into_par_iter().enumerate().map(finish).collect())
    };
    let alike = |a: &Response, b: &Response| a.groups() == b.groups() && a.offset() == b.offset();
    let mut analyses = Vec::new();
    for responses in responses.chunk_by(alike) {
        match (responses.len() > 1).then(|| together(responses)) {
            Some(Ok(shared)) => analyses.extend(shared),
            // After a failure in the shared work, each response finds its own.
            None | Some(Err(_)) => analyses.extend(responses.iter().map(alone)),
        }
    }
    analyses
}

/// Each problem's cross-validated path, if the plan wants one, and its test.
fn shared_work(
    problems: &mut [Decomposition],
    plan: &Plan,
) -> Result<(Vec<Path>, Vec<ScoreTest>), Error> {
    if problems[0].is_empty()? {
        return Err(Error::EmptyKernel);
    }
    let paths =
        if plan.cross_validates() { left_out::paths(problems, plan.family)? } else { Vec::new() };
    let null = Null::new(&mut problems[0], plan.centre_test)?;
    let each: Vec<_> = problems.iter().map(Solver::responses).collect();
    Ok((paths, null.tests(problems[0].basis(), &each, plan.tails)?))
}
