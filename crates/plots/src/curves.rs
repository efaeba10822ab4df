//! The learning curve of a spectrum, and that of a table.

use eigenflow::text::number;
use eigenflow::{Curve, CurvePoint, DataCurve, LearningCurve};

use crate::Error;
use crate::axis::Scale;
use crate::chart::{Chart, Panel};
use crate::series::{BLUE, GREY, INK, Mark, ORANGE, Series};
use crate::text::{described, method, shortened};

/// A log–log SVG of the deterministic equivalent, the heuristic, the simulated points with one
/// standard error, and the predicted slope. Risks of 0 or infinity are marked on the edges.
///
/// # Errors
/// [`Error::Drawing`].
pub fn learning_curve(curve: &Curve, result: &LearningCurve) -> Result<String, Error> {
    let risks = along(result, |point| point.risk.total());
    let (means, bars) = simulated(result);
    let mut series = errors("deterministic equivalent", &risks);
    series.extend([
        Series::new(
            "mode-counting heuristic",
            GREY,
            Mark::Dashed,
            along(result, |point| point.heuristic),
        ),
        Series::new("Monte Carlo", ORANGE, Mark::Rings, means),
        Series::new("±1 standard error", ORANGE, Mark::Bars, bars),
    ]);
    // Drawn below the curve, which would otherwise hide it.
    series.extend(result.exponent.map(|exponent| slope(exponent, &risks, 0.6)));

    let training = match curve.value.and(result.points.first()) {
        Some(point) => described(point.filter),
        None => format!("{} at its best for each n", method(curve.family)),
    };
    let spectrum = curve.spectrum.law().map_or("a tabulated spectrum".into(), |law| {
        let [alpha, prime, modes] =
            [law.alpha(), law.alpha_prime(), law.modes()].map(|value| number(value, 6));
        format!("α = {alpha}, α′ = {prime}, p = {modes}")
    });
    Chart {
        title: format!("Learning curve for {spectrum}"),
        subtitle: format!("{training}; noise variance {}", number(curve.noise_variance, 3)),
        x_label: "sample size n",
        panels: vec![Panel { height: 340, ..Panel::new("excess risk", Scale::Log, series) }],
    }
    .svg()
}

/// A log–log SVG of the test error against the number of training rows. The forecast is dashed,
/// with bars for its band.
///
/// # Errors
/// [`Error::Drawing`].
pub fn data_curve(curve: &DataCurve) -> Result<String, Error> {
    let mut points: Vec<_> = curve.points.iter().map(|at| (at.size as f64, at.test_mse)).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut series = errors("measured from the rows in hand", &points);
    let finite = points.iter().copied().filter(|at| Scale::Log.holds(at.1));
    series.push(Series::new("", BLUE, Mark::Dots, finite));
    let (rows, exponent) = (curve.trend.rows, curve.trend.exponent);
    let mut ahead =
        if curve.forecasts.is_empty() { curve.outlook.to_vec() } else { curve.forecasts.clone() };
    ahead.sort_by_key(|at| at.size);
    let expected = ahead.iter().map(|at| (at.size as f64, at.test_mse));
    let bands = ahead.iter().flat_map(|at| [at.lower, at.upper].map(|end| (at.size as f64, end)));
    series.extend([
        Series::new(
            "forecast",
            ORANGE,
            Mark::Dashed,
            [(rows as f64, curve.trend.error)].into_iter().chain(expected),
        ),
        Series::new("the forecast's band", ORANGE, Mark::Bars, bands),
    ]);
    let subtitle = if exponent.is_finite() {
        let verb = if exponent < 0.0 { "raises" } else { "lowers" };
        format!("At all {rows} rows, 1% more data {verb} it by {}%", number(exponent.abs(), 2))
    } else {
        format!("From all {rows} rows")
    };
    Chart {
        title: format!("Test error of {}", shortened(&curve.table.target)),
        subtitle,
        x_label: "training rows n",
        panels: vec![Panel::new("mean squared error", Scale::Log, series)],
    }
    .svg()
}

type Points = Vec<(f64, f64)>;

/// One `value` of each point against its size, in rising size.
pub(crate) fn along(curve: &LearningCurve, value: fn(&CurvePoint) -> f64) -> Points {
    let mut points: Points = curve.points.iter().map(|at| (at.size as f64, value(at))).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    points
}

/// The simulated means, and the ends of their bars of one standard error.
pub(crate) fn simulated(curve: &LearningCurve) -> (Points, Points) {
    let mut points = curve.points.clone();
    points.sort_by_key(|point| point.size);
    let estimates = || points.iter().filter_map(|at| Some((at.size as f64, at.simulated?)));
    let means = estimates().map(|(size, estimate)| (size, estimate.mean));
    let bars = estimates()
        .filter(|(_, estimate)| estimate.std_error.is_finite())
        .flat_map(|(size, of)| [(size, of.mean - of.std_error), (size, of.mean + of.std_error)]);
    (means.collect(), bars.collect())
}

/// A curve of errors, with markers on the edges for those that a logarithmic axis cannot hold.
fn errors(label: &str, points: &[(f64, f64)]) -> Vec<Series> {
    let all = || points.iter().copied();
    vec![
        Series::new(label, BLUE, Mark::Solid, all()),
        Series::new(
            "infinite (top edge)",
            BLUE,
            Mark::Triangles,
            all().filter(|at| at.1 > f64::MAX),
        ),
        Series::new("zero (bottom edge)", BLUE, Mark::Triangles, all().filter(|at| at.1 <= 0.0)),
    ]
}

/// A line of slope −`exponent` along the later half of a curve, ending at `shift` times its end.
pub(crate) fn slope(exponent: f64, points: &[(f64, f64)], shift: f64) -> Series {
    let held: Vec<_> = points.iter().filter(|at| Scale::Log.holds(at.1)).collect();
    let ends = match held[..] {
        [&(first, _), .., &(last, risk)] => [(first * last).sqrt(), last]
            .map(|size| (size, shift * risk * (last / size).powf(exponent)))
            .to_vec(),
        _ => Vec::new(),
    };
    Series::new(format!("predicted slope, −{}", number(exponent, 3)), INK, Mark::Dotted, ends)
}
