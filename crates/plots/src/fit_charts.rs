//! The charts of a report.

use eigenflow::reml::Analysis;
use eigenflow::{Checkpoint, Family, Trained};

use crate::chart::{Axis, BLUE, Chart, GREEN, INK, Mark, ORANGE, Series};
use crate::curves::spaced;
use crate::number;
use crate::words::{folds, stopping_point};

/// The axis of the filter's own parameter, and the place on it of a time.
fn clock(analysis: &Analysis) -> (Axis, impl Fn(f64) -> f64) {
    let family = analysis.fit.filter.family();
    let label = match family {
        Family::Flow => "training time t",
        Family::Descent { .. } => "steps",
        Family::Ridge => "penalty λ (training increases to the left)",
    };
    let place = move |time: f64| match family {
        Family::Flow => time,
        Family::Descent { rate } => time / rate,
        Family::Ridge => time.recip(),
    };
    (Axis(label.into(), true), place)
}

fn reml_mark(analysis: &Analysis) -> Option<Series> {
    let filter = analysis.reml?.filter;
    Some(Series::places(format!("REML: {}", stopping_point(filter)), ORANGE, Mark::Upright(9, 5), [filter.value()]))
}

/// The chosen filter over the eigenvalues.
pub fn spectrum(analysis: &Analysis) -> Chart {
    let (nodes, filter) = (&analysis.spectrum, analysis.fit.filter);
    let eigenvalues = spaced(nodes.smallest_positive() / 2.0, nodes.largest());
    let name = if analysis.solver == "dense" { "eigenvalues" } else { "estimated eigenvalues" };
    let above = |h: f64| nodes.sum(|value| f64::from(value >= h)) / nodes.sum(|value| f64::from(value > 0.0));
    let series = vec![
        Series::new(format!("share kept at {} (df = {})", stopping_point(filter), number(analysis.df, 3)), BLUE, Mark::Solid, eigenvalues.iter().map(|&h| (h, filter.kept(h)))),
        Series::new("share of eigenvalues above h", GREEN, Mark::Dashed(9, 5), eigenvalues.iter().map(|&h| (h, above(h)))),
        Series::places(name, INK, Mark::Ticks, nodes.iter().map(|(value, _)| value)),
        // Room below the curves for the ticks.
        Series::new("", INK, Mark::Ticks, [(f64::NAN, -0.03)]),
    ];
    Chart::new("The spectrum and the chosen filter", Axis("eigenvalue h".into(), true), Axis("share".into(), false), series)
}

/// The empirical spectral covariance, whose root is REML's choice.
pub fn covariance(analysis: &Analysis) -> Option<Chart> {
    let (estimate, nodes, (axis, place)) = (analysis.reml?, &analysis.spectrum, clock(analysis));
    let (family, time) = (estimate.filter.family(), estimate.filter.time());
    let interior = time > 0.0 && time.is_finite();
    // A Lanczos run has converged only as far as it needed to.
    let (first, last) = if interior { (time / 10.0, time * 5.0) } else { (0.01 / nodes.largest(), 3.0 / nodes.largest()) };
    let filters = spaced(first, last).into_iter().flat_map(|time| family.at_time(time));
    let points: Vec<_> = filters.map(|filter| (place(filter.time()), analysis.evidence.covariance_at(filter))).collect();
    let mut series = vec![Series::new("", INK, Mark::Dashed(2, 4), points.iter().map(|point| (point.0, 0.0))), Series::new("positive: more training helps", BLUE, Mark::Solid, points)];
    series.extend(reml_mark(analysis));
    Some(Chart::new("The empirical spectral covariance", axis, Axis("Ψ".into(), false), series))
}

/// The cross-validated error along the path, with both stopping points.
pub fn errors(analysis: &Analysis) -> Option<Chart> {
    let (cv, (axis, place)) = (analysis.cv.as_ref()?, clock(analysis));
    // Far past the minimum the error can explode, and would flatten the part that matters.
    let shown = cv.path.times.iter().zip(&cv.path.errors).filter(|&(_, &error)| error <= 1.3 * cv.path.untrained.max(cv.mse()));
    let mut series = vec![Series::new(folds(analysis, cv), BLUE, Mark::Solid, shown.map(|(&time, &error)| (place(time), error)))];
    series.extend(reml_mark(analysis));
    series.push(Series::places(format!("cross-validation: {}", stopping_point(cv.best)), GREEN, Mark::Upright(2, 4), [cv.best.value()]));
    Some(Chart::new("The error along the path", axis, Axis("mean squared error".into(), true), series))
}

/// The network's errors beside those of its kernel's flow.
pub fn network(trained: &Trained) -> Chart {
    let line = |of: fn(&Checkpoint) -> Option<f64>| trained.curves.iter().filter_map(move |point| Some((point.step as f64, of(point)?)));
    let mut series = vec![
        Series::new("network, train", BLUE, Mark::Solid, line(|point| Some(point.network_train))),
        Series::new("kernel flow, train", BLUE, Mark::Dashed(9, 5), line(|point| Some(point.kernel_train))),
    ];
    if trained.curves.iter().any(|point| point.network_test.is_some()) {
        series.push(Series::new("network, test", ORANGE, Mark::Dots, line(|point| point.network_test)));
        series.push(Series::new("kernel flow, test", ORANGE, Mark::Dashed(2, 4), line(|point| point.kernel_test)));
    }
    let stop = trained.fitted.analysis.fit.filter;
    series.push(Series::places(format!("stop: {}", stopping_point(stop)), INK, Mark::Upright(6, 4), [stop.value()]));
    Chart::new("The network beside its kernel's flow", Axis("steps".into(), true), Axis("mean squared error".into(), false), series)
}
