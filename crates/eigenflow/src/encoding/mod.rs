//! From named columns to a matrix: scaling, indicators and imputation, learned from the training rows.

mod categories;
mod rule;

use std::collections::HashMap;

use eigenflow_numerics::dense::zeros;
use eigenflow_numerics::require_memory;
use nalgebra::DMatrix;
use rayon::prelude::*;

pub(crate) use categories::Categories;
use rule::Sums;
pub(crate) use rule::{Rule, Scaling};

use crate::data::Values;
use crate::text::canonical;
use crate::{Column, Error, Substitution};

/// Columns handled together. In a matrix stored row by row they share their cache lines.
pub(crate) const GROUP: usize = 16;
/// Rows handled together, so that those lines are still in cache for the group's last column.
pub(crate) const BLOCK: usize = 256;

/// The rule for each column that is used, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Encoding(pub Vec<(String, Rule)>);

/// One matrix column, which is (value − centre)/scale.
pub(crate) struct Term<'a> {
    /// The source column.
    pub column: &'a str,
    pub name: String,
    pub centre: f64,
    pub scale: f64,
}

/// The fewest groups of columns to give a thread. Less work is done before another thread would wake.
pub(crate) fn least_groups(rows: usize) -> usize {
    (100_000 / (GROUP * rows.max(1))).max(1)
}

impl Encoding {
    /// Learns from these `rows`, and leaves out the columns that can tell nothing.
    pub fn learn(columns: &[&Column<'_>], rows: &[usize], scaling: Scaling) -> Result<Self, Error> {
        let learn_group = |group: &[&Column<'_>]| {
            let mut sums = [Sums::default(); GROUP];
            for block in rows.chunks(BLOCK) {
                group.iter().zip(&mut sums).for_each(|(column, sums)| sums.add(column, block));
            }
            group
                .iter()
                .zip(sums)
                .map(|(column, sums)| Rule::learn(column, rows, sums, scaling))
                .collect::<Vec<_>>()
        };
        let rules: Vec<_> = columns
            .par_chunks(GROUP)
            .with_min_len(least_groups(rows.len()))
            .flat_map_iter(learn_group)
            .collect();
        let mut used = Vec::new();
        for (column, rule) in columns.iter().zip(rules) {
            used.extend(rule?.map(|rule| (column.name.clone(), rule)));
        }
        Ok(Self(used))
    }

    /// The number of matrix columns.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, rule)| rule.width()).sum()
    }

    /// The source columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The matrix columns.
    pub fn terms(&self) -> impl Iterator<Item = Term<'_>> {
        self.0.iter().flat_map(|(column, rule)| match *rule {
            Rule::Number { centre, scale, .. } => {
                vec![Term { column, name: column.clone(), centre, scale }]
            }
            Rule::Indicators { ref levels, .. } => {
                let levels =
                    levels.iter().map(String::as_str).chain(["(missing)"]).take(rule.width());
                let term = |level| Term {
                    column,
                    name: format!("{column}={level}"),
                    centre: 0.0,
                    scale: 1.0,
                };
                levels.map(term).collect()
            }
        })
    }

    /// The matrix of these `rows`. A missing cell gets the training mean, unless training had a level
    /// for it. So does an unseen level if `unseen_as_mean`, and otherwise it gets no indicator.
    pub fn encode(
        &self,
        columns: &[Column<'_>],
        rows: &[usize],
        unseen_as_mean: bool,
    ) -> Result<(DMatrix<f64>, Vec<Substitution>), Error> {
        let mut by_name = HashMap::with_capacity(columns.len());
        if let Some(twin) =
            columns.iter().find_map(|column| by_name.insert(column.name.as_str(), column))
        {
            return Err(twin.problem("is given twice"));
        }
        require_memory("the encoded table", &[rows.len(), self.width()])?;
        let mut matrix = zeros(rows.len(), self.width());
        let mut rest = matrix.as_mut_slice();
        let mut writers = Vec::with_capacity(self.0.len());
        for (name, rule) in &self.0 {
            let column = by_name.get(name.as_str()).ok_or_else(|| Error::Column {
                column: name.clone(),
                problem: "is needed by the model, and absent".into(),
            })?;
            let out;
            (out, rest) = rest.split_at_mut(rule.width() * rows.len());
            writers.push(Writer { rule, column, out, missing: 0, unseen: 0 });
        }
        writers.par_chunks_mut(GROUP).with_min_len(least_groups(rows.len())).try_for_each(
            |group| {
                for (start, block) in (0..).step_by(BLOCK).zip(rows.chunks(BLOCK)) {
                    group.iter_mut().try_for_each(|writer| writer.numbers(start, block))?;
                }
                group.iter_mut().try_for_each(|writer| writer.indicators(rows, unseen_as_mean))
            },
        )?;
        let substituted = writers.iter().filter(|writer| writer.missing + writer.unseen > 0);
        let notes = substituted
            .map(|writer| Substitution {
                column: writer.column.name.clone(),
                missing: writer.missing,
                unseen: writer.unseen,
            })
            .collect();
        Ok((matrix, notes))
    }
}

/// Fills the matrix columns of one source column.
struct Writer<'a> {
    rule: &'a Rule,
    column: &'a Column<'a>,
    out: &'a mut [f64],
    missing: usize,
    unseen: usize,
}

impl Writer<'_> {
    fn numbers(&mut self, start: usize, rows: &[usize]) -> Result<(), Error> {
        let &Rule::Number { mean, centre, scale, range } = self.rule else { return Ok(()) };
        let Values::Numbers { values, stride } = &self.column.values else {
            return Err(self.column.problem("held numbers in training, and holds text here"));
        };
        let (values, factor, mut missing, mut infinite): (&[f64], _, _, _) =
            (values, scale.recip(), 0, false);
        let (lowest, highest) = range.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
        for (out, row) in self.out[start..].iter_mut().zip(rows) {
            let value = values[row * stride];
            missing += usize::from(value.is_nan());
            infinite |= value.is_infinite();
            *out = (if value.is_nan() { mean } else { value.clamp(lowest, highest) } - centre)
                * factor;
        }
        self.missing += missing;
        if infinite { Err(self.column.problem("holds an infinite value")) } else { Ok(()) }
    }

    fn indicators(&mut self, rows: &[usize], unseen_as_mean: bool) -> Result<(), Error> {
        let Rule::Indicators { levels: known, shares } = self.rule else { return Ok(()) };
        let Values::Labels { levels, codes } = &self.column.values else {
            return Err(self.column.problem("was categorical in training, and is numeric here"));
        };
        let mut positions: HashMap<&str, usize> =
            known.iter().map(|level| canonical(level)).zip(0..).collect();
        positions.extend(known.iter().map(String::as_str).zip(0..));
        let find = |level: &String| {
            positions.get(level.as_str()).or(positions.get(canonical(level))).copied()
        };
        let positions: Vec<Option<usize>> = levels.iter().map(find).collect();
        let of_missing = (shares.len() > known.len()).then_some(Some(known.len()));
        for (at, &row) in rows.iter().enumerate() {
            let position = codes[row].map(|code| positions[code as usize]).or(of_missing);
            if let Some(Some(position)) = position {
                self.out[position * rows.len() + at] = 1.0;
                continue;
            }
            *(if position.is_none() { &mut self.missing } else { &mut self.unseen }) += 1;
            if position.is_none() || unseen_as_mean {
                self.out[at..]
                    .iter_mut()
                    .step_by(rows.len())
                    .zip(shares)
                    .for_each(|(out, share)| *out = *share);
            }
        }
        Ok(())
    }
}
