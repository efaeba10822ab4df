//! The figures of filters and of learning curves.

use eigenflow::numerics::search::grid;
use eigenflow::{Curve, CurvePoint, DataCurve, Family, Filter, LearningCurve};

use crate::chart::{Axis, BLUE, Chart, GREEN, INK, Mark, ORANGE, Series, svg};
use crate::{Error, number};

/// Enough values from `low` to `high`, evenly spaced in their logarithm, to draw a smooth line.
pub(crate) fn spaced(low: f64, high: f64) -> Vec<f64> {
    grid(0.0, 1.0, 1.0 / 120.0).into_iter().map(|share| low.powf(1.0 - share) * high.powf(share)).collect()
}

/// Both filters over log h, with their half-points, the eigenvalues k^(−`alpha`) as ticks, and a
/// strip of their difference.
pub fn filters(ridge: Filter, flow: Filter, alpha: f64) -> Result<String, Error> {
    let halves = [ridge.half_point(), flow.half_point()];
    let eigenvalues = spaced(halves[0].min(halves[1]) / 300.0, halves[0].max(halves[1]) * 300.0);
    let line = |of: &dyn Fn(f64) -> f64| eigenvalues.iter().map(|&h| (h, of(h))).collect::<Vec<_>>();
    // Past the first hundreds the ticks merge into a band, for which a sample of them is enough.
    let first = eigenvalues[eigenvalues.len() - 1].powf(-alpha.recip()).max(1.0).ln();
    let ranks = grid(first, (-eigenvalues[0].ln() / alpha).max(first), 0.004 / alpha).into_iter().map(|rank| rank.exp().round());
    let mut ticks = Series::places(format!("eigenvalues k^(−{alpha})"), INK, Mark::Ticks, ranks.map(|k| k.powf(-alpha)));
    ticks.sets_range = false;
    let series = vec![
        Series::new(format!("ridge, λ = {}", number(ridge.value(), 4)), BLUE, Mark::Solid, line(&|h| ridge.kept(h))),
        Series::new(format!("flow, t = {}", number(flow.value(), 4)), ORANGE, Mark::Dashed(9, 5), line(&|h| flow.kept(h))),
        Series::new("half-points", INK, Mark::Dots, halves.map(|h| (h, 0.5))),
        ticks,
    ];
    let both = Chart::new("Ridge and gradient flow as filters", Axis(String::new(), true), Axis("share kept, φ(h)".into(), false), series);
    let difference = vec![Series::new("", INK, Mark::Dashed(2, 4), line(&|_| 0.0)), Series::new("", GREEN, Mark::Solid, line(&|h| flow.kept(h) - ridge.kept(h)))];
    let strip = Chart::new("", Axis("eigenvalue h".into(), true), Axis("flow − ridge".into(), false), difference);
    svg(&[Chart { height: 380, ..both }, Chart { height: 190, ..strip }])
}

fn by_size<T: Copy>(points: &[T], size: impl Fn(&T) -> usize) -> Vec<T> {
    let mut sorted = points.to_vec();
    sorted.sort_by_key(size);
    sorted
}

/// The risk on log–log axes, with the heuristic, the simulation at ±1 standard error, and the
/// predicted slope.
pub fn learning_curve(curve: &Curve, result: &LearningCurve) -> Result<String, Error> {
    let points = by_size(&result.points, |point| point.size);
    let line = |of: fn(&CurvePoint) -> Option<f64>| points.iter().filter_map(move |point| Some((point.size as f64, of(point)?)));
    let mut series = vec![
        Series::new("deterministic equivalent", BLUE, Mark::Solid, line(|point| Some(point.risk.total()))),
        Series::new("heuristic", GREEN, Mark::Dashed(9, 5), line(|point| Some(point.heuristic))),
    ];
    if result.simulated_modes.is_some() {
        let mut simulated = Series::new("Monte Carlo ± 1 s.e.", ORANGE, Mark::Dots, line(|point| Some(point.simulated?.mean)));
        simulated.errors = line(|point| Some(point.simulated?.std_error)).map(|(_, error)| error).collect();
        series.push(simulated);
    }
    if let (Some(exponent), Some(last)) = (result.exponent, points.last()) {
        // Lifted off the curve, which would otherwise hide it.
        let slope = |point: &CurvePoint| (point.size as f64, 1.6 * last.risk.total() * (last.size as f64 / point.size as f64).powf(exponent));
        series.push(Series::new(format!("predicted slope −{}", number(exponent, 3)), INK, Mark::Dashed(2, 4), points[points.len().saturating_sub(1) / 2..].iter().map(slope)));
    }
    let diverging: Vec<f64> = points.iter().filter(|point| point.risk.total().is_infinite()).map(|point| point.size as f64).collect();
    series.extend((!diverging.is_empty()).then(|| Series::places("infinite risk", INK, Mark::Upright(6, 4), diverging)));

    let (method, symbol) = if curve.family == Family::Flow { ("Flow", "t") } else { ("Ridge", "λ") };
    let setting = curve.value.map_or(format!("its best {symbol}"), |value| format!("{symbol} = {}", number(value, 4)));
    let law = curve.spectrum.law().map_or(String::new(), |law| format!("α = {}, α′ = {}, ", law.alpha(), law.alpha_prime()));
    let title = format!("{method} at {setting}: {law}σ² = {}", number(curve.noise_variance, 4));
    svg(&[Chart::new(title, Axis("training rows n".into(), true), Axis("excess risk".into(), true), series)])
}

/// The test error of a data set against the number of training rows.
pub fn data_curve(target: &str, curve: &DataCurve) -> Result<String, Error> {
    let points: Vec<_> = by_size(&curve.points, |point| point.size).iter().map(|point| (point.size as f64, point.test_mse)).collect();
    let label = format!("ridge; local exponent {} at the full size", number(curve.local_exponent, 2));
    let series = vec![Series::new(label, BLUE, Mark::Solid, points.clone()), Series::new("", BLUE, Mark::Dots, points)];
    svg(&[Chart::new(format!("Learning curve of {target}"), Axis("training rows n".into(), true), Axis("test error".into(), true), series)])
}
