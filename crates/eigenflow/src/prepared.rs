//! The first stage of a fit: rows selected, columns encoded and copies grouped.

use std::collections::HashSet;
use std::sync::Arc;

use eigenflow_numerics::{Groups, Span, SymmetricMatrix};
use nalgebra::DMatrix;

use crate::copies::Ties;
use crate::encoding::{Encoding, Scaling};
use crate::gram::Placement;
use crate::preprocessing::{Design, Preprocessing};
use crate::rows::with_gaps;
use crate::target::{Context, Target, groups_of};
use crate::{Column, ColumnUsage, Error, Genotypes, Inputs, Missing, Source, Usage};

/// What the kernel will be made from.
#[derive(Clone)]
pub(crate) enum Encoded<'a> {
    Features(Arc<DMatrix<f64>>),
    Supplied(Arc<SymmetricMatrix<'a>>, Arc<Placement>),
    Genotypes(Genotypes),
}

/// A table made ready for any kernel, with the targets that use the same rows of it.
///
/// A clone shares the numbers, so one prepared table can [meet](Self::kernel) several kernels.
#[derive(Clone)]
pub struct Prepared<'a> {
    pub(crate) encoded: Encoded<'a>,
    pub(crate) span: Span,
    pub(crate) preprocessing: Arc<Preprocessing>,
    pub(crate) targets: Arc<[Target]>,
}

impl Prepared<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.span.rows()
    }

    /// The name of each target, and how it uses the table.
    pub fn targets(&self) -> impl Iterator<Item = (&str, &Usage)> {
        self.targets.iter().map(|target| (target.name.as_str(), &target.usage))
    }
}

/// How a table is prepared.
#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub scaling: Scaling,
    pub intercept: bool,
    pub missing: Missing,
}

/// The [`Prepared`] tables of some targets: one for each set of rows that they use. Each is encoded
/// only when it is asked for, and the last frees the columns.
pub struct Preparation<'a, 'b> {
    inputs: Inputs<'a>,
    targets: &'b [Column<'b>],
    settings: Settings,
    /// The rows that have a value, and the positions of the targets that have just those.
    waiting: Vec<(Vec<usize>, Vec<usize>)>,
    total: usize,
}

impl<'a, 'b> Preparation<'a, 'b> {
    pub(crate) fn new(
        inputs: Inputs<'a>,
        targets: &'b [Column<'b>],
        settings: Settings,
    ) -> Result<Self, Error> {
        let total = inputs.rows(targets)?;
        inputs.check_ids()?;
        let mut waiting: Vec<(Vec<usize>, Vec<usize>)> = Vec::new();
        for (at, target) in targets.iter().enumerate() {
            let labelled: Vec<usize> = (0..total).filter(|&row| !target.is_missing(row)).collect();
            if labelled.is_empty() && total > 0 {
                return Err(target.problem("is the target, and has no values"));
            }
            match waiting.iter_mut().find(|(rows, _)| *rows == labelled) {
                Some((_, positions)) => positions.push(at),
                None => waiting.push((labelled, vec![at])),
            }
        }
        waiting.reverse();
        Ok(Self { inputs, targets, settings, waiting, total })
    }

    /// Selects among the `labelled` rows, and learns from them. A column that turns out to tell
    /// nothing gives back the rows that it cost.
    fn learn(&self, labelled: &[usize]) -> Result<(Usage, Preprocessing), Error> {
        let (inputs, Settings { scaling, intercept, missing }) = (&self.inputs, self.settings);
        let (features, covariates) = (with_gaps(inputs.features()), with_gaps(&inputs.covariates));
        let first = [
            Encoding::learn(&features, labelled, scaling)?,
            Encoding::learn(&covariates, labelled, Scaling::NONE)?,
        ];
        let (mut gaps, offset) =
            ([features, covariates].concat(), with_gaps(inputs.offset.as_slice()));
        let mut ignored = HashSet::new();
        let mut give_up_on = |gaps: &mut Vec<&'_ Column<'_>>, used: HashSet<&str>| {
            let unused = gaps.extract_if(.., |column| !used.contains(column.name.as_str()));
            ignored.extend(unused.map(|column| column.name.clone()));
            ignored.clone()
        };
        let mut known = give_up_on(&mut gaps, first.iter().flat_map(Encoding::names).collect());
        loop {
            let usage =
                Usage::select(self.total, labelled, &[&gaps[..], &offset].concat(), missing)?;
            let preprocessing =
                Preprocessing::learn(inputs, &usage.rows, &known, scaling, intercept)?;
            let now = give_up_on(
                &mut gaps,
                preprocessing.rules().map(|(name, _)| name.as_str()).collect(),
            );
            if now == known {
                return Ok((usage, preprocessing));
            }
            known = now;
        }
    }

    fn prepare(&mut self, labelled: &[usize], positions: &[usize]) -> Result<Prepared<'a>, Error> {
        let count = self.targets.len();
        let failure = |at: usize, cause| Error::of_target(&self.targets[at].name, count, cause);
        let (mut usage, preprocessing) = self.learn(labelled).map_err(|cause| match cause {
            Error::Column { .. } => cause,
            _ => failure(positions[0], cause),
        })?;
        let (row_labels, joins) = (self.inputs.row_labels.clone(), self.inputs.joins.clone());
        let markers = self.inputs.genotypes().map(Genotypes::counts);
        usage.columns =
            Arc::new(ColumnUsage { row_labels, joins, markers, ..preprocessing.describe() });
        let (inputs, rows) = (&mut self.inputs, &usage.rows);
        let Design { features, unpenalized, offset, .. } = preprocessing.apply(inputs, rows)?;
        if self.waiting.is_empty() && matches!(inputs.source, Source::Features(_)) {
            inputs.source = Source::default();
        }
        let encoded = match &inputs.source {
            Source::Features(_) if features.is_empty() => return Err(Error::NoFeatures),
            Source::Features(_) => Encoded::Features(features.into()),
            Source::Genotypes(genotypes) if genotypes.counts().used == 0 => {
                return Err(Error::Unsupported(
                    "no marker is left to fit with: all are monomorphic, on X, Y or MT, or at a negative position",
                ));
            }
            Source::Genotypes(genotypes) => Encoded::Genotypes(genotypes.select(rows)?),
            Source::Kernel(_) => {
                let source = match self.waiting.is_empty() {
                    true => std::mem::take(&mut inputs.source),
                    false => inputs.source.clone(),
                };
                let Source::Kernel(gram) = source else { return Err(Error::NoFeatures) };
                let (matrix, placement) = gram.training(inputs.ids.as_deref(), self.total, rows)?;
                Encoded::Supplied(matrix.into(), placement.into())
            }
        };
        let span = unpenalized_span(unpenalized)?;
        let context = Context {
            offset,
            groups: match &inputs.groups {
                Some(column) => groups_of(column, rows),
                None => Groups::singles(rows.len()),
            },
            ties: match &encoded {
                Encoded::Features(features) => Ties::of_features(features),
                Encoded::Supplied(kernel, _) => Ties::of_kernel(&**kernel)?,
                Encoded::Genotypes(genotypes) => Ties::of_kernel(genotypes)?,
            },
        };
        let target = |&at: &usize| {
            Target::new(&self.targets[at], (at, count), usage.clone(), &context)
                .map_err(|cause| failure(at, cause))
        };
        let targets = positions.iter().map(target).collect::<Result<_, _>>()?;
        Ok(Prepared { encoded, span, preprocessing: preprocessing.into(), targets })
    }
}

impl<'a> Iterator for Preparation<'a, '_> {
    type Item = Result<Prepared<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let (labelled, positions) = self.waiting.pop()?;
        Some(self.prepare(&labelled, &positions))
    }
}

/// The prepared table of a single `target`.
pub(crate) fn prepare_one<'a>(
    inputs: Inputs<'a>,
    target: &Column<'_>,
    settings: Settings,
) -> Result<Prepared<'a>, Error> {
    let mut preparation = Preparation::new(inputs, std::slice::from_ref(target), settings)?;
    let (labelled, positions) = preparation.waiting.remove(0);
    preparation.prepare(&labelled, &positions)
}

/// The span of some unpenalized `columns`, which must leave a direction to fit.
pub(crate) fn unpenalized_span(columns: DMatrix<f64>) -> Result<Span, Error> {
    let span = Span::new(&columns)?;
    if span.directions() == 0 {
        return Err(Error::TooFewRows { rows: span.rows(), needed: span.rows() + 1 });
    }
    Ok(span)
}
