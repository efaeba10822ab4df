//! Several responses in one eigenbasis, each with its own stop.

use std::sync::Arc;

use eigenflow_filters::{Decomposition, Eigenbasis, Response};
use eigenflow_numerics::dense::on_one_thread;
use rayon::prelude::*;

use crate::analysis::{Decision, Known, decide};
use crate::left_out::{self, Table};
use crate::score::Null;
use crate::{Analysis, Error, Plan, Solver, analyze};

/// From this many responses on, a table of residuals is cheaper than a contour for each.
const WORTH_A_TABLE: usize = 20;
/// The responses that share a product. With more, its cost for each would hardly fall.
const IN_A_PRODUCT: usize = 512;

/// [`analyze`] for each of several `responses` in one `basis`. They run in parallel, and share the
/// parts of the test and of cross-validation that do not depend on their values.
pub fn analyze_each(
    basis: &Arc<Eigenbasis>,
    responses: &[Response],
    plan: &Plan,
) -> Vec<Result<Analysis, Error>> {
    let alone = |response: &Response| {
        analyze(&mut Decomposition::in_basis(basis.clone(), response.clone())?, plan)
    };
    let alike = |a: &Response, b: &Response| a.groups() == b.groups() && a.offset() == b.offset();
    let mut analyses = Vec::new();
    for responses in responses.chunk_by(alike) {
        match (responses.len() > 1).then(|| together(basis, responses, plan)) {
            Some(Ok(shared)) => analyses.extend(shared.into_iter().map(Ok)),
            // After a failure in the shared work, each response finds its own.
            None | Some(Err(_)) => analyses.extend(responses.iter().map(alone)),
        }
    }
    analyses
}

fn together(
    basis: &Arc<Eigenbasis>,
    responses: &[Response],
    plan: &Plan,
) -> Result<Vec<Analysis>, Error> {
    if basis.values().is_empty() {
        return Err(Error::EmptyKernel);
    }
    let for_a_thread = responses.len().div_ceil(rayon::current_num_threads());
    let share = for_a_thread.min(IN_A_PRODUCT);
    let in_basis =
        |part: &[Response]| on_one_thread(|| Decomposition::each_in_basis(basis, part.to_vec()));
    let parts = responses.par_chunks(share).map(in_basis).collect::<Result<Vec<_>, _>>()?;
    let mut problems: Vec<Decomposition> = parts.into_iter().flatten().collect();

    let decisions = decide_each(&problems, plan)?;
    let null = Null::new(&mut problems[0], plan.centre_test)?;
    let each: Vec<_> = problems.iter().map(Solver::responses).collect();
    let test = |sets: &[Vec<&Response>]| on_one_thread(|| null.tests(&**basis, sets, plan.tails));
    let tests = each.par_chunks(for_a_thread).map(test).collect::<Result<Vec<_>, _>>()?.concat();
    let filters: Vec<_> = decisions.iter().map(|decision| decision.filter).collect();
    let fit = |(problems, filters)| on_one_thread(|| Decomposition::fit_each(problems, filters));
    let parts = problems.par_chunks(share).zip(filters.par_chunks(share)).map(fit);
    let fits = parts.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();

    let (name, spectrum) = (problems[0].name(), basis.spectrum());
    let complete = |((decision, fit), test): ((Decision, _), _)| {
        decision.complete(name, vec![fit], spectrum.clone(), test)
    };
    Ok(decisions.into_iter().zip(fits).zip(tests).map(complete).collect())
}

fn decide_each(problems: &[Decomposition], plan: &Plan) -> Result<Vec<Decision>, Error> {
    let wants_table = plan.cross_validates()
        && problems.len() >= WORTH_A_TABLE
        && problems[0].response().groups().shared().is_empty();
    let mut table = wants_table.then(|| Table::new(&problems[0], plan.family)).flatten();
    let mut decisions = Vec::new();
    for problems in problems.chunks(if table.is_some() { IN_A_PRODUCT } else { 2 * WORTH_A_TABLE })
    {
        table.iter_mut().for_each(|table| table.fill(problems));
        let paths = match table {
            None if plan.cross_validates() => left_out::paths(problems, plan.family)?,
            _ => Vec::new(),
        };
        let one = |(at, mut problem): (usize, &Decomposition)| {
            let tabulated = table.as_ref().and_then(|table| table.of(at, problem));
            let known = match (tabulated, paths.get(at)) {
                (Some(tabulated), _) => Known::Table(tabulated),
                (None, Some(path)) => Known::Path(path.clone()),
                (None, None) => Known::Nothing,
            };
            decide(&mut problem, plan, known)
        };
        let each = problems.par_iter().enumerate().map(|pair| on_one_thread(|| one(pair)));
        decisions.append(&mut each.collect::<Result<_, _>>()?);
    }
    Ok(decisions)
}
