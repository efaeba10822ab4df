//! The curve of rows that come in groups, for which there is no formula: ridge's leave-group-out error
//! on subsets of whole groups.

use std::sync::Arc;

use eigenflow_de::{Sample, SamplePoint};
use eigenflow_filters::{Decomposition, Eigenbasis, Family};
use eigenflow_numerics::{FeatureOperator, Nodes, random_stream, require_that};
use eigenflow_reml::{Path, Solver};
use rand::seq::SliceRandom;

use crate::Error;

/// The subsets together have this many times the table's rows.
const COVER: usize = 6;
/// No more subsets than this are asked for, however small they are.
const MOST_SUBSETS: usize = 64;
/// With fewer groups, leaving one out would change the size beyond recognition.
const FEWEST_GROUPS: usize = 2;

/// The point of the curve at about `size` rows.
pub fn point(
    problems: &[Decomposition],
    size: usize,
    lambda: Option<f64>,
    seed: u64,
) -> Result<SamplePoint, Error> {
    let (basis, mut members) = (problems[0].basis(), problems[0].response().groups().members());
    let rows = basis.span().rows();
    // A subset has one group more than is trained on, since one is always left out.
    let count = ((size * members.len() + rows / 2) / rows + 1).clamp(FEWEST_GROUPS, members.len());
    require_that(
        size > basis.span().rank(),
        "the sample size",
        "above the number of unpenalized columns",
        size as f64,
    )?;
    let wanted = (COVER * members.len()).div_ceil(count).min(MOST_SUBSETS);

    let (mut generator, mut subsets) = (random_stream(seed, 4), Vec::new());
    while subsets.len() < wanted {
        members.shuffle(&mut generator);
        subsets.extend(members.chunks_exact(count).take(MOST_SUBSETS).map(<[_]>::concat));
    }
    let mut paths: Vec<(Path, Nodes, usize)> = Vec::new();
    for subset in subsets {
        let (features, span) = (basis.features(&subset), basis.span().select(&subset));
        // The kernel's own decomposition takes the round-off between copies for zero.
        let own = Arc::new(if features.ncols() < subset.len() / 2 {
            Eigenbasis::of_features(features, span)?
        } else {
            Eigenbasis::of_kernel(&FeatureOperator(features), span)?
        });
        let select = |whole: &Decomposition| {
            Decomposition::in_basis(own.clone(), whole.response().select(&subset))
        };
        let mut problems = problems.iter().map(select).collect::<Result<Vec<_>, _>>()?;
        match problems.left_out_path(Family::Ridge, 0.0) {
            Ok(path) => paths.push((path, own.spectrum(), subset.len())),
            // A few groups may well share all their features, or have a covariate each.
            Err(eigenflow_reml::Error::EmptyKernel | eigenflow_reml::Error::NothingLeftOut) => (),
            Err(error) => return Err(error.into()),
        }
    }
    let (_, spectrum, rows) =
        paths.first().cloned().ok_or(eigenflow_reml::Error::NothingLeftOut)?;
    let total: usize = paths.iter().map(|&(.., rows)| rows).sum();
    let left_out_error = |lambda: f64| {
        let errors =
            paths.iter().map(|(path, _, rows)| path.error_at(lambda.recip()) * *rows as f64);
        errors.sum::<f64>() / total as f64
    };
    Ok(SamplePoint {
        size,
        ..Sample { rows, spectrum, left_out_error: &left_out_error }.point(rows, lambda)?
    })
}
