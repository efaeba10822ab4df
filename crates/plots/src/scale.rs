//! An axis: its range, and ticks that a person would choose.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::number;

#[derive(Clone, Copy)]
pub struct Scale {
    logarithmic: bool,
    /// The ends, as logarithms if the scale is logarithmic.
    low: f64,
    high: f64,
}

impl Scale {
    /// The scale that shows all the `values` that it can, with a margin.
    pub fn around(logarithmic: bool, values: impl Iterator<Item = f64>) -> Self {
        let blank = Self { logarithmic, low: 0.0, high: 1.0 };
        let placed = values.map(|value| blank.place(value)).filter(|value| value.is_finite());
        let (low, high) = placed.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let margin = if high - low > 1e-9 * high.abs() { 0.04 * (high - low) } else if logarithmic || high == 0.0 { 0.5 } else { 0.1 * high.abs() };
        Self { low: low - margin, high: high + margin, ..blank }
    }

    fn place(&self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }
    }

    /// The value this `share` of the way along.
    pub fn at(&self, share: f64) -> f64 {
        let place = self.low + share * (self.high - self.low);
        if self.logarithmic { 10.0_f64.powf(place) } else { place }
    }

    pub fn shows(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&self.place(value))
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        first + ((self.place(*value) - self.low) / (self.high - self.low) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (most, span) = (hint.max_num_points(), self.high - self.low);
        let ticks: Vec<f64> = if most == 0 {
            Vec::new()
        } else if self.logarithmic && span > 0.8 {
            let multiples: &[f64] = if span < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let stride = (span / most as f64).ceil() as i32;
            let powers = (self.low.floor() as i32..=self.high.ceil() as i32).filter(|power| power % stride == 0);
            powers.flat_map(|power| multiples.iter().map(move |multiple| multiple * 10.0_f64.powi(power))).collect()
        } else {
            let Range { start, end } = self.range();
            let least = (end - start) / most as f64;
            let unit = 10.0_f64.powf(least.log10().floor());
            let step = [1.0, 2.0, 5.0].map(|multiple| multiple * unit).into_iter().find(|&step| step >= least).unwrap_or(10.0 * unit);
            (0..=most + 1).map(|at| ((start / step).floor() + at as f64) * step).collect()
        };
        ticks.into_iter().filter(|&tick| self.shows(tick)).collect()
    }

    fn range(&self) -> Range<f64> {
        self.at(0.0)..self.at(1.0)
    }
}

impl ValueFormatter<f64> for Scale {
    fn format(value: &f64) -> String {
        number(*value, 6)
    }
}
