//! The figures of a report.

use eigenflow::reml::{Analysis, Rule, Status};
use eigenflow::text::{number, setting, validation};
use eigenflow::{Checkpoint, Family, Filter, Fitted, Trained};

use crate::axis::{Scale, extent, log_spaced};
use crate::chart::{Chart, Panel};
use crate::series::{BLUE, GREY, INK, Mark, ORANGE, Series};
use crate::text::{described, parameter};

pub(crate) fn spectrum(analysis: &Analysis) -> Chart {
    let filter = analysis.fit.filter;
    let mut nodes: Vec<(f64, f64)> = analysis.spectrum.iter().filter(|at| at.0 > 0.0).collect();
    nodes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut stairs, mut count) = (Vec::new(), 0.0);
    for &(eigenvalue, weight) in &nodes {
        // The light nodes of an estimated spectrum would stretch the axis far below one eigenvalue.
        let corners = [count, count + weight].into_iter().filter(|&count| count >= 0.5);
        stairs.extend(corners.map(|count| (eigenvalue, count)));
        count += weight;
    }
    let shown = stairs.iter().map(|at| at.0).chain([filter.half_point()]);
    let (low, high) = extent(Scale::Log, shown).unwrap_or((1.0, 1.0));
    // Descent diverges not far above the spectrum.
    let room = if matches!(filter.family(), Family::Descent { .. }) { 1.0 } else { 3.0 };
    let kept = log_spaced(low / 3.0, high * room).into_iter().map(|h| (h, filter.kept(h)));
    let shares = vec![
        Series::level("", GREY, Mark::Dotted, 0.0),
        Series::level("", GREY, Mark::Dotted, 1.0),
        Series::new(described(filter), BLUE, Mark::Solid, kept),
        Series::new("eigenvalues", GREY, Mark::Ticks, stairs.iter().map(|at| (at.0, -0.08))),
    ];
    let counts = vec![Series::new("", INK, Mark::Solid, stairs)];
    Chart {
        title: "The spectrum and the chosen filter".into(),
        subtitle: format!(
            "The fit keeps {} degrees of freedom{}",
            number(analysis.df, 3),
            if is_exact(analysis) { "" } else { "; the eigenvalues are estimated" },
        ),
        x_label: "eigenvalue h",
        panels: vec![
            Panel { height: 200, ..Panel::new("share kept, φ(h)", Scale::Linear, shares) },
            Panel::strip("count above h", Scale::Log, counts),
        ],
    }
}

/// The ESC, unless REML could not use the filter or the spectrum.
pub(crate) fn covariance(analysis: &Analysis) -> Option<Chart> {
    let reml = analysis.reml.filter(|reml| reml.status != Status::Unidentifiable)?;
    let (family, onset) = (reml.filter.family(), analysis.spectrum.largest().recip());
    let centre = Some(reml.filter.time()).filter(|&time| Scale::Log.holds(time)).unwrap_or(onset);
    // Lanczos has converged only a little past REML's time.
    let reach = if is_exact(analysis) { 30.0 } else { 3.0 };
    let never_stops = reml.status == Status::Unbounded && is_exact(analysis);
    let last = if never_stops { analysis.spectrum.smallest_positive().recip() } else { centre };
    let points = along(family, centre / 100.0, last * reach, |filter| {
        analysis.evidence.covariance_at(filter)
    });
    // One side of zero is often far smaller than the other, and would vanish on a linear scale.
    let (low, high) = extent(Scale::Linear, points.iter().map(|at| at.1))?;
    let (small, large) = (high.min(-low), high.max(-low));
    let scale = if small > 0.0 && large > 10.0 * small {
        Scale::Signed(10_f64.powf(small.max(1e-9 * large).log10().floor()))
    } else {
        Scale::Linear
    };
    let series = vec![
        Series::level("", GREY, Mark::Solid, 0.0),
        Series::new("empirical spectral covariance (ESC)", BLUE, Mark::Solid, points),
        stop("REML", ORANGE, Mark::Dashed, reml.filter),
    ];
    Some(Chart {
        title: "Where REML stops".into(),
        subtitle: format!(
            "More training raises the likelihood while the ESC is above zero{}",
            if matches!(scale, Scale::Linear) { "" } else { " (signed log scale)" },
        ),
        x_label: parameter(family),
        panels: vec![Panel { height: 220, ..Panel::new("ESC", scale, series) }],
    })
}

/// The error along the path, if it was cross-validated.
pub(crate) fn path(Fitted { analysis, usage, .. }: &Fitted) -> Option<Chart> {
    let (cv, taken) = (analysis.cv.as_ref()?, analysis.fit.filter);
    let (first, last) = extent(Scale::Log, cv.path.times.iter().copied())?;
    let mut marks = Vec::new();
    if let Some(reml) = analysis.reml.filter(|reml| reml.status != Status::Unidentifiable) {
        marks.push(("REML", ORANGE, Mark::Dashed, reml.filter));
    }
    marks.push(("cross-validation", INK, Mark::Dotted, cv.best));
    if analysis.rule == Rule::Fixed {
        marks.push(("as asked", GREY, Mark::Solid, taken));
    }
    let times = marks.iter().map(|mark| mark.3.time()).chain([first]);
    let first = extent(Scale::Log, times).map_or(first, |(earliest, _)| earliest);
    let errors = along(taken.family(), first, last, |filter| cv.path.error_at(filter.time()));

    let label = format!("{} error", validation(cv.folds, usage));
    let mut series = vec![
        Series::new(label, BLUE, Mark::Solid, errors),
        Series::level("untrained", GREY, Mark::Dashed, cv.path.untrained),
    ];
    series.extend(marks.into_iter().map(|(by, colour, mark, at)| stop(by, colour, mark, at)));
    series.push(Series::new("the stop taken", INK, Mark::Rings, [(taken.value(), cv.mse())]));
    Some(Chart {
        title: "The error along the path".into(),
        subtitle: "Each row is predicted by a fit that left it out".into(),
        x_label: parameter(taken.family()),
        panels: vec![Panel::new("mean squared error", Scale::Log, series)],
    })
}

/// The network beside its kernel's flow, if it took any steps.
pub(crate) fn network(trained: &Trained) -> Option<Chart> {
    trained.curves.iter().find(|point| point.step > 0)?;
    let curve = |label, colour, mark, error: fn(&Checkpoint) -> Option<f64>| {
        let stepped = trained.curves.iter().filter(|point| point.step > 0);
        Series::new(
            label,
            colour,
            mark,
            stepped.filter_map(|at| Some((at.step as f64, error(at)?))),
        )
    };
    let taken = trained.fitted.analysis.fit.filter.family().filter(trained.steps as f64).ok()?;
    let series = vec![
        curve("network, training rows", BLUE, Mark::Solid, |at| Some(at.network_train)),
        curve("kernel flow, training rows", BLUE, Mark::Dashed, |at| Some(at.kernel_train)),
        curve("network, test rows", ORANGE, Mark::Dots, |at| at.network_test),
        curve("kernel flow, test rows", ORANGE, Mark::Dotted, |at| at.kernel_test),
        stop("stopped", GREY, Mark::Solid, taken),
    ];
    Some(Chart {
        title: "The network beside its kernel flow".into(),
        subtitle: format!(
            "At the stop their fits differ by {}% of how far the flow has moved",
            number(100.0 * trained.departure, 2),
        ),
        x_label: parameter(taken.family()),
        panels: vec![Panel::new("mean squared error", Scale::Log, series)],
    })
}

fn is_exact(analysis: &Analysis) -> bool {
    analysis.solver == "dense"
}

fn stop(by: &str, colour: plotters::style::RGBColor, mark: Mark, filter: Filter) -> Series {
    let edge = if Scale::Log.holds(filter.value()) { "" } else { " (at the edge)" };
    Series::upright(format!("{by}: {}{edge}", setting(filter)), colour, mark, filter.value())
}

/// A quantity between two times, against the family's own parameter.
fn along(family: Family, first: f64, last: f64, of: impl Fn(Filter) -> f64) -> Vec<(f64, f64)> {
    let step = match family {
        Family::Descent { rate } => rate,
        Family::Flow | Family::Ridge => 0.0,
    };
    let times = log_spaced(first.max(step), last.max(2.0 * step));
    let mut filters: Vec<_> = times.into_iter().filter_map(|at| family.at_time(at).ok()).collect();
    filters.dedup();
    filters.into_iter().map(|filter| (filter.value(), of(filter))).collect()
}
