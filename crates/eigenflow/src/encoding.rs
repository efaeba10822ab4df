//! From named columns to a matrix: scaling, indicators and imputation, learned from the training rows.

use std::collections::HashMap;

use eigenflow_numerics::dense::zeros;
use eigenflow_numerics::require_memory;
use nalgebra::DMatrix;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::Values;
use crate::{Column, Error, Substitution};

/// Columns handled together. In a matrix stored row by row they share their cache lines.
const GROUP: usize = 16;
/// Rows handled together, so that those lines are still in cache for the group's last column.
const BLOCK: usize = 256;

/// How numeric columns are transformed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scaling {
    /// To mean 0 and standard deviation 1, with divisor n.
    Standard,
    /// To mean 0, which beside an intercept changes nothing but the round-off.
    Centred,
    /// Not at all. A constant is left out only if `drop_constant`.
    Raw { drop_constant: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Rule {
    Number {
        mean: f64,
        centre: f64,
        scale: f64,
    },
    /// One 0/1 column for each level seen in training, and the share of rows that had it.
    Indicators {
        levels: Vec<String>,
        shares: Vec<f64>,
    },
}

impl Rule {
    fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Indicators { levels, .. } => levels.len(),
        }
    }

    /// The rule for these `rows` of `column`, or `None` if it is to be left out.
    fn learn(
        column: &Column<'_>,
        rows: &[usize],
        sums: Sums,
        scaling: Scaling,
    ) -> Result<Option<Self>, Error> {
        let keep_constant = scaling == Scaling::Raw { drop_constant: false };
        if let Values::Labels { levels, codes } = &column.values {
            let mut counts = vec![0.0; levels.len()];
            rows.iter().filter_map(|&row| codes[row]).for_each(|code| counts[code as usize] += 1.0);
            let total: f64 = counts.iter().sum();
            let seen = levels.iter().zip(counts).filter(|&(_, count)| count > 0.0);
            let (levels, shares): (Vec<_>, _) =
                seen.map(|(level, count)| (level.clone(), count / total)).unzip();
            // A column with another label in every row names the rows, and says nothing of new ones.
            let informative = levels.len() > 1 && (levels.len() as f64) < total;
            return Ok((informative || keep_constant && !levels.is_empty())
                .then_some(Self::Indicators { levels, shares }));
        }
        if sums.count == 0.0 {
            return Ok(None);
        }
        let mean = sums.origin + sums.first / sums.count;
        // An imputed cell sits at the mean, so it counts in the divisor and adds nothing to the sum.
        let deviation = ((sums.second - sums.first * sums.first / sums.count).max(0.0)
            / rows.len() as f64)
            .sqrt();
        if !(mean + sums.second).is_finite() {
            return Err(column.problem("holds an infinite value, or one too large to square"));
        }
        if deviation <= 2.0 * f64::EPSILON * mean.abs() && !keep_constant {
            return Ok(None);
        }
        let (centre, scale) = match scaling {
            Scaling::Standard => (mean, deviation),
            Scaling::Centred => (mean, 1.0),
            Scaling::Raw { .. } => (0.0, 1.0),
        };
        Ok(Some(Self::Number { mean, centre, scale }))
    }
}

/// The sums of a column's present values and of their squares, measured from the first of them so
/// that the variance does not cancel.
#[derive(Clone, Copy, Default)]
struct Sums {
    origin: f64,
    count: f64,
    first: f64,
    second: f64,
}

impl Sums {
    fn add(&mut self, column: &Column<'_>, rows: &[usize]) {
        let Values::Numbers { values, stride } = &column.values else { return };
        let (values, mut sums): (&[f64], _) = (values, *self);
        let present =
            || rows.iter().map(|row| values[row * stride]).filter(|value| !value.is_nan());
        if sums.count == 0.0 {
            sums.origin = present().next().unwrap_or(0.0);
        }
        for shifted in present().map(|value| value - sums.origin) {
            (sums.count, sums.first, sums.second) =
                (sums.count + 1.0, sums.first + shifted, sums.second + shifted * shifted);
        }
        *self = sums;
    }
}

/// The rule for each column that is used, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Encoding(Vec<(String, Rule)>);

/// Small tables are done before another thread would have woken.
fn least_groups(rows: usize) -> usize {
    (100_000 / (GROUP * rows.max(1))).max(1)
}

impl Encoding {
    /// Learns from these `rows`, and leaves out the columns that can tell nothing.
    pub fn learn(columns: &[Column<'_>], rows: &[usize], scaling: Scaling) -> Result<Self, Error> {
        let learn_group = |group: &[Column<'_>]| {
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

    /// The source columns, each with its number of levels if it is categorical.
    pub fn sources(&self) -> impl Iterator<Item = (&str, Option<usize>)> {
        self.0.iter().map(|(name, rule)| {
            (name.as_str(), matches!(rule, Rule::Indicators { .. }).then(|| rule.width()))
        })
    }

    /// The name, centre and scale of each matrix column.
    pub fn terms(&self) -> impl Iterator<Item = (String, f64, f64)> {
        self.0.iter().flat_map(|(name, rule)| match rule {
            Rule::Number { centre, scale, .. } => vec![(name.clone(), *centre, *scale)],
            Rule::Indicators { levels, .. } => {
                levels.iter().map(|level| (format!("{name}={level}"), 0.0, 1.0)).collect()
            }
        })
    }

    /// The matrix of these `rows`. A missing cell gets the training mean. So does an unseen level
    /// if `unseen_as_mean`, and otherwise it gets no indicator.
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
        let &Rule::Number { mean, centre, scale } = self.rule else { return Ok(()) };
        let Values::Numbers { values, stride } = &self.column.values else {
            return Err(self.column.problem("held numbers in training, and holds text here"));
        };
        let (values, factor, mut missing, mut infinite): (&[f64], _, _, _) =
            (values, scale.recip(), 0, false);
        for (out, row) in self.out[start..].iter_mut().zip(rows) {
            let value = values[row * stride];
            missing += usize::from(value.is_nan());
            infinite |= value.is_infinite();
            *out = (if value.is_nan() { mean } else { value } - centre) * factor;
        }
        self.missing += missing;
        if infinite { Err(self.column.problem("holds an infinite value")) } else { Ok(()) }
    }

    fn indicators(&mut self, rows: &[usize], unseen_as_mean: bool) -> Result<(), Error> {
        let Rule::Indicators { levels: known, shares } = self.rule else { return Ok(()) };
        let Values::Labels { levels, codes } = &self.column.values else {
            return Err(self.column.problem("was categorical in training, and is numeric here"));
        };
        let positions: HashMap<&String, usize> = known.iter().zip(0..).collect();
        let positions: Vec<Option<&usize>> =
            levels.iter().map(|level| positions.get(level)).collect();
        for (at, &row) in rows.iter().enumerate() {
            let position = codes[row].map(|code| positions[code as usize]);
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
