//! Scales, ranges and ticks that stay sound for any data, even none.

use eigenflow_numerics::search::grid;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

/// Positive values are drawn within 10^±300, so that margins cannot overflow.
const EXTREME: f64 = 1e300;

/// How values are spread along an axis.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scale {
    Linear,
    Log,
    /// Linear within about this much of zero, and logarithmic on both sides beyond.
    Signed(f64),
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log if value <= 0.0 => f64::NEG_INFINITY,
            Self::Log => value.log10(),
            Self::Signed(unit) => (value / unit).asinh(),
        }
    }

    /// Whether the value has a place on this scale.
    pub fn holds(self, value: f64) -> bool {
        self.apply(value).is_finite()
    }
}

/// The least and the greatest of the values that the scale holds.
pub(crate) fn extent(scale: Scale, values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let held = values.into_iter().filter(|&value| scale.holds(value));
    held.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Enough points for a smooth curve from `low` to `high` on a logarithmic axis.
pub(crate) fn log_spaced(low: f64, high: f64) -> Vec<f64> {
    let [low, high] = [low, high].map(|end| end.clamp(EXTREME.recip(), EXTREME).ln());
    grid(low, high.max(low + 0.01), ((high - low) / 240.0).max(0.01))
        .into_iter()
        .map(f64::exp)
        .collect()
}

/// A range that holds some values, with its ends in the scale's own units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub scale: Scale,
    low: f64,
    high: f64,
    /// With no value to hold, the range is arbitrary and gets no ticks.
    empty: bool,
}

impl Axis {
    pub fn around(scale: Scale, values: impl IntoIterator<Item = f64>) -> Self {
        let held = extent(scale, values);
        let (low, high) = held.unwrap_or((1.0, 1.0));
        let (low, high) = (scale.apply(low), scale.apply(high));
        let size = if matches!(scale, Scale::Linear) { low.abs().max(high.abs()) } else { 1.0 };
        // A range much narrower than this would need many digits to tell its ticks apart.
        let margin = match high - low {
            width if width > 1e-3 * size => 0.05 * width,
            _ if size > 0.0 => 0.1 * size,
            _ => 1.0,
        };
        Self { scale, low: low - margin, high: high + margin, empty: held.is_none() }
    }

    /// Where the value lies, from 0 to 1 within the range.
    pub fn share(&self, value: f64) -> f64 {
        (self.scale.apply(value) - self.low) / (self.high - self.low)
    }

    /// Round values in the range, no closer than 1/`most` of its length.
    fn ticks(&self, most: usize) -> Vec<f64> {
        let (low, high, most) = (self.low, self.high, most as f64);
        let evenly = |low: f64, high: f64, least_step: f64| {
            let rough = ((high - low) / most).max(least_step);
            let decade = 10_f64.powf(rough.log10().floor());
            let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= rough);
            let step = step.unwrap_or(10.0) * decade;
            (0..=most as usize).map(move |index| ((low / step).ceil() + index as f64) * step)
        };
        let power = |exponent: f64| 10_f64.powf(exponent);
        let candidates: Vec<f64> = match self.scale {
            Scale::Linear => evenly(low, high, 0.0).collect(),
            Scale::Log if high - low < 1.0 => evenly(power(low), power(high), 0.0).collect(),
            Scale::Log if high - low < 0.3 * most => (low.floor() as i32..=high as i32)
                .flat_map(|decade| [1.0, 2.0, 5.0].map(|digit| digit * power(decade.into())))
                .collect(),
            Scale::Log => evenly(low, high, 1.0).map(power).collect(),
            Scale::Signed(unit) => {
                let sizes = (0..20).map(|decade| unit * power(decade.into()));
                [0.0].into_iter().chain(sizes.flat_map(|size| [size, -size])).collect()
            }
        };
        let mut ticks: Vec<f64> = Vec::new();
        for value in candidates {
            let at = self.share(value);
            let clear = ticks.iter().all(|&tick| (self.share(tick) - at).abs() * most > 0.6);
            if clear && (0.0..=1.0).contains(&at) {
                ticks.push(value);
            }
        }
        ticks
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    /// A value beyond the range, as 0 on a logarithmic axis or infinity, goes to its edge.
    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.share(*value).clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let none = self.empty || hint.weight().allow_light_points();
        if none { Vec::new() } else { self.ticks(hint.bold_points()) }
    }

    fn range(&self) -> std::ops::Range<f64> {
        f64::NEG_INFINITY..f64::INFINITY
    }
}
