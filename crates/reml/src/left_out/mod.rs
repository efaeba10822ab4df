//! Exact left-out residuals along a whole path, for single rows and for groups.
//!
//! With R(z) = Σ v vᵀ/(h + z) over all m directions, ridge's left-out residuals of a group G at λ = z
//! are e_G(z) = [R_GG]⁻¹ [R r]_G. Flow's are the inverse Laplace transform of e_G(z)/z. Each refit keeps
//! the scale H = K/n. Descent goes through flow at t = ηk.

mod groups;
mod mixture;
mod refit;
mod rows;
mod table;
mod times;

use eigenflow_filters::{Decomposition, Family, Filter};
use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::dense::{blocks, on_one_thread};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::{Error, Path};
use groups::Held;
use mixture::{Mixture, Shares};
pub use table::{Table, Tabulated};

/// A leverage within this of 1 is 1. The eigenvectors are orthogonal to about 1e-9 at worst.
pub(crate) const FULL_LEVERAGE: f64 = 1e-8;

/// Ridge at this multiple of the weakest eigenvalue, or of the strongest, is an end of the path.
const ENDLESS: f64 = 1e20;

/// The condition of a group's system is up to the time times the largest eigenvalue. Past this it
/// would keep too few digits, so the path ends.
const GROUP_RANGE: f64 = 1e12;

/// The rows that are worked on together.
const ROWS: usize = 192;

/// Takes some scored rows with their residuals, which have a column for each point of the path.
type Summary<'a, T> = &'a (dyn Fn(&[usize], &DMatrix<f64>) -> T + Sync);

/// The times of the path.
fn path_times(problem: &Decomposition, family: Family) -> Vec<f64> {
    let spectrum = problem.basis().spectrum();
    let range =
        if problem.response().groups().shared().is_empty() { f64::INFINITY } else { GROUP_RANGE };
    // Ridge nears its limit like 1/t, and flow exponentially.
    let reach = match family {
        Family::Ridge => 1e5,
        Family::Flow | Family::Descent { .. } => 1e2,
    };
    let latest = (reach / spectrum.smallest_positive()).min(range / spectrum.largest());
    Path::times_until(spectrum.largest(), latest)
}

/// The mean squared left-out residual from the start of the path to its end, to about 1e-7, for each
/// of some `problems` that share their basis and their groups.
pub fn paths(problems: &[Decomposition], family: Family) -> Result<Vec<Path>, Error> {
    let times = path_times(&problems[0], family);
    let mixture = match family {
        Family::Ridge => Mixture::ridge(times),
        Family::Flow | Family::Descent { .. } => {
            Mixture::flow(&Contour::hyperbola(times[0], times[times.len() - 1]), times)
        }
    };
    let squares = |_: &[usize], block: &DMatrix<f64>| {
        DVector::from_iterator(block.ncols(), block.column_iter().map(|column| column.dot(&column)))
    };
    let sums = summaries(problems, &mixture, &squares)?;
    let untrained = untrained(problems)?;
    let count = (untrained.len() / problems.len()) as f64;
    if count == 0.0 {
        return Err(Error::NothingLeftOut);
    }
    let path = |(at, untrained): (usize, &[f64])| Path {
        times: mixture.times.clone(),
        errors: (sums.iter().map(|block| &block[at]).sum::<DVector<f64>>() / count).data.into(),
        untrained: untrained.iter().map(|residual| residual * residual).sum::<f64>() / count,
        cut_short: false,
    };
    Ok(untrained.as_slice().chunks(count as usize).enumerate().map(path).collect())
}

/// The left-out residuals of one filter, to about 1e-12 of the response, for one problem after another.
pub fn residuals(problems: &[Decomposition], filter: Filter) -> Result<DVector<f64>, Error> {
    let (spectrum, time) = (problems[0].basis().spectrum(), filter.time());
    let latest = ENDLESS / spectrum.smallest_positive();
    if time * spectrum.largest() <= ENDLESS.recip() {
        return untrained(problems);
    }
    let mixture = match filter.family() {
        Family::Flow | Family::Descent { .. } if time < latest => {
            Mixture::flow(&Contour::talbot(time), vec![time])
        }
        Family::Flow | Family::Descent { .. } | Family::Ridge => {
            Mixture::ridge(vec![time.min(latest)])
        }
    };
    let keep = |rows: &[usize], block: &DMatrix<f64>| (rows.to_vec(), block.as_slice().to_vec());
    let parts = summaries(problems, &mixture, &keep)?;
    let mut residuals = Vec::new();
    for at in 0..problems.len() {
        let mut by_row = vec![None; problems[0].basis().span().rows()];
        for (rows, values) in parts.iter().map(|part| &part[at]) {
            rows.iter().zip(values).for_each(|(&row, &value)| by_row[row] = Some(value));
        }
        residuals.extend(by_row.into_iter().flatten());
    }
    Ok(residuals.into())
}

/// The rows whose unpenalized part the rows outside their group determine.
pub fn scored_rows(problem: &Decomposition) -> Result<Vec<usize>, Error> {
    let (span, groups) = (problem.basis().span(), problem.response().groups());
    let freedom = rows::freedom(span, 0..span.rows());
    let mut scored: Vec<bool> = freedom.iter().map(|&free| free > FULL_LEVERAGE).collect();
    for rows in groups.shared() {
        let held = Held::new(span, rows)?;
        rows.iter().for_each(|&row| scored[row] = false);
        held.scored_rows().into_iter().for_each(|row| scored[row] = true);
    }
    Ok((0..span.rows()).filter(|&row| scored[row]).collect())
}

/// The left-out residuals of the unpenalized columns alone.
fn untrained(problems: &[Decomposition]) -> Result<DVector<f64>, Error> {
    let (span, groups) = (problems[0].basis().span(), problems[0].response().groups());
    let (scored, freedom) = (scored_rows(&problems[0])?, rows::freedom(span, 0..span.rows()));
    let held = groups.shared().iter().map(|rows| Held::new(span, rows));
    let held = held.collect::<Result<Vec<_>, _>>()?;
    let mut all = Vec::new();
    for problem in problems {
        let residual = span.residual(&problem.response().residual());
        let mut left_out = residual.component_div(&freedom);
        for held in &held {
            let values = held.unexplained(DMatrix::from_iterator(
                held.rows.len(),
                1,
                held.rows.iter().map(|&row| residual[row]),
            ));
            held.rows.iter().zip(&values).for_each(|(&row, &value)| left_out[row] = value);
        }
        all.extend(scored.iter().map(|&row| left_out[row]));
    }
    Ok(all.into())
}

/// For each part of the rows and each problem, the `summary` of the residuals.
fn summaries<T: Send>(
    problems: &[Decomposition],
    mixture: &Mixture,
    summary: Summary<'_, T>,
) -> Result<Vec<Vec<T>>, Error> {
    let (basis, groups) = (problems[0].basis(), problems[0].response().groups());
    let (shares, alone) = (Shares::new(problems, mixture), groups.alone());
    let singles = blocks(alone.len(), ROWS)
        .into_par_iter()
        .filter(|rows| alone[rows.clone()].contains(&true))
        .map(|rows| on_one_thread(|| rows::left_out(&shares, rows, &alone, summary)));
    let mut parts: Vec<Vec<T>> = singles.collect();

    let (large, small): (Vec<_>, Vec<_>) = groups
        .shared()
        .iter()
        .partition(|rows| refit::is_cheaper(rows.len(), basis.values().len()));
    let rows: usize = small.iter().map(|rows| rows.len()).sum();
    let batches = small.par_chunks((ROWS * small.len() / rows.max(1)).max(1));
    let solved = batches.map(|batch| on_one_thread(|| groups::left_out(&shares, batch, summary)));
    let refitted =
        large.par_iter().map(|rows| on_one_thread(|| refit::left_out(&shares, rows, summary)));
    for part in solved.collect::<Result<Vec<_>, _>>()? {
        parts.extend(part);
    }
    parts.extend(refitted.collect::<Result<Vec<_>, _>>()?);
    Ok(parts)
}
