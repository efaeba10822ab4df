//! Seeded tables that mix the ways in which ordinary data is awkward.

use anyhow::Result;
use eigenflow::{Column, Inputs, Missing, Regression};
use nalgebra::{DMatrix, DVector};

use crate::data::regression;
use crate::draw::Draw;

/// One way of being awkward.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    /// A third of the rows repeat another.
    Copies,
    /// Rows come in threes, which are alike in their features and in their noise.
    Groups,
    /// Some columns are zero in all but a few rows.
    ThinColumns,
    /// Some columns are lognormal.
    SkewedColumns,
    /// A column has twelve levels, some of them rare.
    Category,
    /// A column has missing cells, whose rows are dropped.
    DroppedRows,
    /// The same, but they are imputed.
    ImputedCells,
    /// The target is 0 or 1.
    BinaryTarget,
    /// The noise has Student's law with five degrees of freedom.
    HeavyTails,
    /// The noise's variance follows a feature.
    UnequalNoise,
    /// A skewed covariate moves the target.
    Covariate,
    /// So does an offset.
    Offset,
    /// The rows are sorted by the target.
    Sorted,
}

impl Quirk {
    /// Every one.
    pub const ALL: [Self; 13] = [
        Self::Copies,
        Self::Groups,
        Self::ThinColumns,
        Self::SkewedColumns,
        Self::Category,
        Self::DroppedRows,
        Self::ImputedCells,
        Self::BinaryTarget,
        Self::HeavyTails,
        Self::UnequalNoise,
        Self::Covariate,
        Self::Offset,
        Self::Sorted,
    ];
}

/// A population of rows, with the settings that its user would choose.
pub struct Population {
    /// How it is awkward.
    pub quirks: Vec<Quirk>,
    /// The default fit with this population's kernel.
    pub settings: Regression,
    columns: usize,
}

/// Rows of a [`Population`].
#[derive(Clone)]
pub struct Sample {
    /// The numeric features.
    pub features: DMatrix<f64>,
    /// The level of the category, the covariate, the offset and the group, whether used or not.
    pub others: DMatrix<f64>,
    /// The target, and then targets that the features do not help to predict.
    pub targets: DMatrix<f64>,
}

impl Sample {
    /// These `rows`, in this order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let [features, others, targets] =
            [&self.features, &self.others, &self.targets].map(|matrix| matrix.select_rows(rows));
        Self { features, others, targets }
    }

    /// The target that has signal.
    pub fn target(&self) -> DVector<f64> {
        self.targets.column(0).into_owned()
    }
}

impl Population {
    /// A population of six `columns` or more, which has each quirk with probability 0.3.
    pub fn new(draw: &mut Draw, kernel: &str, columns: usize) -> Self {
        let quirks: Vec<Quirk> = Quirk::ALL.into_iter().filter(|_| draw.uniform() < 0.3).collect();
        let missing =
            if quirks.contains(&Quirk::ImputedCells) { Missing::Mean } else { Missing::Drop };
        Self { quirks, settings: Regression { missing, ..regression(kernel) }, columns }
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    /// A training table, with this many `nulls` beside its target.
    pub fn training(&self, draw: &mut Draw, rows: usize, nulls: usize) -> Sample {
        let mut sample = self.sample(draw, rows, nulls);
        if self.has(Quirk::DroppedRows) {
            (0..rows).step_by(19).for_each(|row| sample.features[(row, 2)] = f64::NAN);
        }
        let distinct = if self.has(Quirk::Copies) { 2 * rows / 3 } else { rows };
        let mut order: Vec<usize> = (0..rows).map(|row| row % distinct).collect();
        if self.has(Quirk::Sorted) {
            order.sort_by(|&a, &b| sample.targets[(a, 0)].total_cmp(&sample.targets[(b, 0)]));
        }
        sample.select(&order)
    }

    /// Fresh rows, like those that a fit keeps.
    pub fn sample(&self, draw: &mut Draw, rows: usize, nulls: usize) -> Sample {
        let size = if self.has(Quirk::Groups) { 3 } else { 1 };
        let group: Vec<usize> = (0..rows).map(|row| row / size).collect();
        let mut alike = |columns: usize| {
            draw.matrix(rows, columns).select_rows(&group) * 0.96
                + draw.matrix(rows, columns) * 0.28
        };
        let (hidden, beside, mut noise) = (alike(self.columns), alike(3), alike(1 + nulls));
        let others = DMatrix::from_fn(rows, 4, |row, column| match column {
            0 => (4.0 * beside[(row, 0)].abs()).floor().min(11.0),
            1 => (0.7 * beside[(row, 1)] + 0.3 * hidden[(row, 0)]).exp(),
            2 => beside[(row, 2)],
            _ => group[row] as f64,
        });
        let features = hidden.map_with_location(|_, column, value| match column {
            1 if self.has(Quirk::ImputedCells) && draw.uniform() < 0.1 => f64::NAN,
            0 | 3 if self.has(Quirk::SkewedColumns) => (0.8 * value).exp(),
            4.. if self.has(Quirk::ThinColumns) => (value - 2.3).max(0.0),
            _ => value,
        });
        if self.has(Quirk::HeavyTails) {
            noise.apply(|value| *value *= 3.0_f64.sqrt() / draw.vector(5).norm());
        }
        let targets = noise.map_with_location(|row, at, noise| {
            let x = |column: usize| hidden[(row, column)];
            let level = f64::from(self.has(Quirk::Category)) * 0.5 * (others[(row, 0)] % 2.0);
            let signal =
                if at == 0 { 0.7 * x(0) + x(1).sin() + 0.3 * x(2) * x(3) + level } else { 0.0 };
            let spread = if self.has(Quirk::UnequalNoise) { 0.3 + x(0).abs() } else { 1.0 };
            // A binary target's mean must not follow its spread, or there would be signal.
            let own = match self.has(Quirk::BinaryTarget) {
                true => f64::from(signal + noise > 0.8),
                false => signal + spread * noise,
            };
            own + f64::from(self.has(Quirk::Covariate)) * others[(row, 1)]
                + f64::from(self.has(Quirk::Offset)) * others[(row, 2)]
        });
        Sample { features, others, targets }
    }

    /// The columns of a `sample`, in their roles.
    pub fn inputs(&self, sample: &Sample) -> Result<Inputs<'static>> {
        let numbers = |name: String, values: &DMatrix<f64>, at: usize| {
            Column::numbers(name, values.column(at).as_slice().to_vec())
        };
        let mut features: Vec<_> =
            (0..self.columns).map(|at| numbers(format!("x{at}"), &sample.features, at)).collect();
        if self.has(Quirk::Category) {
            let codes = sample.others.column(0).iter().map(|&level| Some(level as u32)).collect();
            features.push(Column::labels("kind", ('a'..='l').map(String::from).collect(), codes)?);
        }
        let other =
            |quirk, at| self.has(quirk).then(|| numbers(format!("{quirk:?}"), &sample.others, at));
        Ok(Inputs {
            covariates: other(Quirk::Covariate, 1).into_iter().collect(),
            offset: other(Quirk::Offset, 2),
            groups: other(Quirk::Groups, 3),
            ..features.into()
        })
    }
}
