//! What is learned of one column from the training rows.

use super::Categories;
use crate::data::Values;
use crate::{Column, Error};

/// A column is thin if its spread rests on fewer rows than this, and than this share of all.
const THIN_ROWS: f64 = 10.0;
const THIN_SHARE: f64 = 0.1;
/// A thin column's furthest value is scaled to no more than this.
const THIN_REACH: f64 = 2.0;

/// How numeric columns are transformed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scaling {
    /// Whether to subtract the mean.
    pub centre: bool,
    /// Whether to divide by the standard deviation, whose divisor is n.
    pub scale: bool,
    /// Whether a constant column is kept, to serve as an intercept of the user's own.
    pub keep_constant: bool,
}

impl Scaling {
    pub const STANDARD: Self = Self { centre: true, scale: true, keep_constant: false };
    pub const NONE: Self = Self { centre: false, scale: false, keep_constant: true };
}

/// How one source column becomes matrix columns.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rule {
    /// (value − centre)/scale. A missing value is the mean.
    Number {
        mean: f64,
        centre: f64,
        scale: f64,
        /// The training range of a thin column, within which its new values are held.
        range: Option<(f64, f64)>,
    },
    /// One 0/1 column for each level seen in training, and a last one if some rows had none.
    Indicators {
        levels: Vec<String>,
        /// The mean of each of those columns.
        shares: Vec<f64>,
    },
}

impl Rule {
    pub fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::Indicators { shares, .. } => shares.len(),
        }
    }

    /// The rule for these `rows` of `column`, or `None` if it is to be left out.
    pub(super) fn learn(
        column: &Column<'_>,
        rows: &[usize],
        sums: Sums,
        scaling: Scaling,
    ) -> Result<Option<Self>, Error> {
        match &column.values {
            Values::Labels { levels, codes } => {
                Ok(Self::of_labels(Categories::new(levels, codes, rows), scaling))
            }
            Values::Numbers { .. } if !sums.powers[..2].iter().all(|sum| sum.is_finite()) => {
                Err(column.problem("holds an infinite value, or one too large to square"))
            }
            Values::Numbers { .. } => Ok(Self::of_numbers(sums, rows.len() as f64, scaling)),
        }
    }

    fn of_labels(Categories { levels, codes }: Categories, scaling: Scaling) -> Option<Self> {
        let mut counts = vec![0.0; levels.len() + usize::from(codes.contains(&None))];
        for code in &codes {
            counts[code.unwrap_or(levels.len())] += 1.0;
        }
        // A column with another label in every row names the rows, and says nothing of new ones.
        let repeats = levels.len() < codes.iter().flatten().count();
        let varies = counts.len() > 1;
        let shares = counts.iter().map(|count| count / codes.len() as f64).collect();
        (repeats && (varies || scaling.keep_constant))
            .then_some(Self::Indicators { levels, shares })
    }

    fn of_numbers(sums: Sums, rows: f64, scaling: Scaling) -> Option<Self> {
        if sums.count == 0.0 {
            return None;
        }
        let ([first, second, third, fourth], shift) = (sums.powers, sums.powers[0] / sums.count);
        let (mean, squares) = (sums.origin + shift, (second - first * first / sums.count).max(0.0));
        // An imputed cell sits at the mean, so it counts in the divisor and adds nothing to the sums.
        let deviation = (squares / rows).sqrt();
        let centre = if scaling.centre { mean } else { 0.0 };
        if deviation <= 2.0 * f64::EPSILON * mean.abs() {
            let scale = if scaling.scale { mean.abs() } else { 1.0 };
            return (scaling.keep_constant && scale > 0.0).then_some(Self::Number {
                mean,
                centre,
                scale,
                range: None,
            });
        }
        if !scaling.scale {
            return Some(Self::Number { mean, centre, scale: 1.0, range: None });
        }
        // A spread that rests on a few rows would put a new one hundreds of deviations out.
        let fourths = fourth - shift * (4.0 * third - shift * (6.0 * second - 3.0 * shift * first));
        let is_thin = squares * squares < THIN_ROWS.min(THIN_SHARE * rows) * fourths;
        let furthest = (sums.highest - mean).max(mean - sums.lowest);
        let scale = if is_thin { deviation.max(furthest / THIN_REACH) } else { deviation };
        Some(Self::Number {
            mean,
            centre,
            scale,
            range: is_thin.then_some((sums.lowest, sums.highest)),
        })
    }
}

/// The range of a column's present values and the sums of their first four powers, measured from
/// the first of them so that the variance does not cancel.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    origin: f64,
    count: f64,
    powers: [f64; 4],
    lowest: f64,
    highest: f64,
}

impl Sums {
    pub fn add(&mut self, column: &Column<'_>, rows: &[usize]) {
        let Values::Numbers { values, stride } = &column.values else { return };
        let (values, mut sums): (&[f64], _) = (values, *self);
        let present =
            || rows.iter().map(|row| values[row * stride]).filter(|value| !value.is_nan());
        if sums.count == 0.0 {
            sums.origin = present().next().unwrap_or(0.0);
            (sums.lowest, sums.highest) = (sums.origin, sums.origin);
        }
        for value in present() {
            let shifted = value - sums.origin;
            let square = shifted * shifted;
            let terms = [shifted, square, square * shifted, square * square];
            sums.powers = std::array::from_fn(|at| sums.powers[at] + terms[at]);
            sums.count += 1.0;
            // Unlike `min` and `max`, these compile to one instruction each.
            sums.lowest = if value < sums.lowest { value } else { sums.lowest };
            sums.highest = if value > sums.highest { value } else { sums.highest };
        }
        *self = sums;
    }
}
