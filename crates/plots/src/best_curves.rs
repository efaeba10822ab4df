//! Ridge's and flow's learning curves in one figure.

use eigenflow::text::number;
use eigenflow::{CurvePoint, LearningCurve};

use crate::Error;
use crate::axis::Scale;
use crate::chart::{Chart, Panel};
use crate::curves::{along, simulated, slope};
use crate::series::{BLUE, GREEN, GREY, Mark, ORANGE, Series};

/// The axis reaches at least this far, so that most changes of law move the curves and not the axis.
const RISKS: [f64; 2] = [1e-4, 1.0];

/// The learning curves of one spectrum, with the best amount of training at each size.
#[derive(Clone, Debug)]
pub struct BestCurves {
    /// The spectrum and the noise, in a few words.
    pub label: String,
    /// Ridge at its best λ.
    pub ridge: LearningCurve,
    /// Flow at its best time.
    pub flow: LearningCurve,
}

/// A log–log SVG, `width` pixels wide, of both curves with their simulated points, the heuristic and
/// ridge's predicted slope. The `pinned` curves are drawn behind them, for comparison.
///
/// # Errors
/// [`Error::Drawing`].
pub fn best_curves(
    curves: &BestCurves,
    pinned: Option<&BestCurves>,
    width: u16,
) -> Result<String, Error> {
    let risks = |curve| along(curve, |point: &CurvePoint| point.risk.total());
    let BestCurves { label, ridge, flow } = curves;
    let mut series = Vec::new();
    if let Some(pinned) = pinned {
        series.extend([
            Series::new(
                format!("pinned: {}", pinned.label),
                GREEN,
                Mark::Solid,
                risks(&pinned.ridge),
            ),
            Series::new("pinned flow", GREEN, Mark::Dashed, risks(&pinned.flow)),
        ]);
    }
    series.extend([
        Series::new("ridge at its best λ", BLUE, Mark::Solid, risks(ridge)),
        Series::new("flow at its best t", ORANGE, Mark::Dashed, risks(flow)),
        Series::new("heuristic", GREY, Mark::Dotted, along(ridge, |point| point.heuristic)),
    ]);
    series.extend(ridge.exponent.map(|exponent| {
        let mut line = slope(exponent, &risks(ridge), 3.0);
        line.label = format!("ridge's predicted slope, −{}", number(exponent, 3));
        line.mark = Mark::Thin;
        line
    }));
    for (name, curve, colour, mark) in
        [("ridge", ridge, BLUE, Mark::Rings), ("flow", flow, ORANGE, Mark::Dots)]
    {
        let (means, bars) = simulated(curve);
        series.push(Series::new(format!("{name}, simulated ± s.e."), colour, mark, means));
        series.push(Series::new("", colour, Mark::Bars, bars));
    }
    let panel = Panel::new("excess risk", Scale::Log, series);
    Chart {
        title: "Learning curves of ridge and flow".into(),
        subtitle: label.clone(),
        x_label: "sample size n",
        panels: vec![Panel { height: 350, reach: RISKS.to_vec(), ..panel }],
    }
    .svg_of_width(width)
}
