//! The figure of ridge beside gradient flow.

use std::ops::RangeInclusive;

use eigenflow::Filter;
use eigenflow::filters::largest_difference;
use eigenflow::text::number;
use eigenflow_numerics::{require_positive, require_that};

use crate::Error;
use crate::axis::{Scale, extent, log_spaced};
use crate::chart::{Chart, Panel, WIDTH};
use crate::series::{BLUE, GREY, INK, Mark, ORANGE, Series};
use crate::text::described;

/// An SVG of both filters over log h, with their half-points, the eigenvalues k^(−`alpha`) as
/// ticks, and a strip of their difference.
///
/// # Errors
/// An `alpha` that is not positive and finite.
pub fn filters(ridge: Filter, flow: Filter, alpha: f64) -> Result<String, Error> {
    let halves = extent(Scale::Log, [ridge.half_point(), flow.half_point()]);
    let (low, high) = halves.unwrap_or((0.01, 0.01));
    // The range reaches down to the spectrum even where both filters turn far above it.
    filters_over(ridge, flow, alpha, (low / 300.0).min(0.1)..=high * 2000.0, WIDTH)
}

/// The figure of [`filters`] over a chosen range of `eigenvalues`, and `width` pixels wide.
///
/// # Errors
/// An `alpha` that is not positive and finite, or a range with an end that is NaN.
pub fn filters_over(
    ridge: Filter,
    flow: Filter,
    alpha: f64,
    eigenvalues: RangeInclusive<f64>,
    width: u16,
) -> Result<String, Error> {
    require_positive("alpha", alpha)?;
    let (low, high) = eigenvalues.into_inner();
    for end in [low, high] {
        require_that(!end.is_nan(), "an end of the range", "a number", end)?;
    }
    let along = log_spaced(low, high);
    let (low, high) = (along[0], along[along.len() - 1]);
    let ranks = log_spaced(high.min(1.0).powf(-alpha.recip()), low.powf(-alpha.recip()));
    // Where the samples skip ranks, ticks are too close to tell apart, and rounding would band them.
    let eigenvalues = ranks.windows(2).map(|pair| match pair[1] - pair[0] {
        ..1.0 => pair[0].round().powf(-alpha),
        _ => pair[0].powf(-alpha),
    });
    let ticks = eigenvalues.filter(|h| (low..=high).contains(h)).map(|h| (h, -0.07));

    let mut series = Vec::new();
    for (name, filter, colour, line, marker) in [
        ("ridge", ridge, BLUE, Mark::Solid, Mark::Dots),
        ("flow", flow, ORANGE, Mark::Dashed, Mark::Rings),
    ] {
        let kept = along.iter().map(|&h| (h, filter.kept(h)));
        let half = Some((filter.half_point(), 0.5)).filter(|at| Scale::Log.holds(at.0));
        let label = format!("{name}'s half-point, h = {}", number(filter.half_point(), 3));
        series.push(Series::new(described(filter), colour, line, kept));
        series.push(Series::new(label, colour, marker, half));
    }
    let label = format!("eigenvalues k^−{}", number(alpha, 4));
    series.push(Series::new(label, GREY, Mark::Ticks, ticks));

    let difference = |h: f64| (h, flow.kept(h) - ridge.kept(h));
    let mut strip = vec![
        Series::level("", GREY, Mark::Solid, 0.0),
        Series::new("", INK, Mark::Solid, along.iter().copied().map(difference)),
    ];
    // A filter at an end of its path has no place where it differs most.
    if let Ok(largest) = largest_difference(ridge, flow) {
        let (size, at) = (number(largest.size, 3), number(largest.eigenvalue, 3));
        let label = format!("largest difference, {size} at h = {at}");
        strip.push(Series::new(label, INK, Mark::Triangles, [difference(largest.eigenvalue)]));
    }
    Chart {
        title: "Ridge and early stopping as filters".into(),
        subtitle: "Strong directions are kept, weak ones dropped".into(),
        x_label: "eigenvalue h",
        panels: vec![
            Panel::new("share kept, φ(h)", Scale::Linear, series),
            Panel::strip("flow − ridge", Scale::Linear, strip),
        ],
    }
    .svg_of_width(width)
}
