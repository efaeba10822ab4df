//! The answer for the section on filters.

use std::ops::RangeInclusive;

use eigenflow::filters::Difference;
use eigenflow::text::number;
use eigenflow::{Comparison, Filter};
use eigenflow_numerics::search::grid;

use crate::Refusal;
use crate::answer::{Answer, csv_line, row};
use crate::settings::{FILTER_ALPHA, LAMBDA, Query, TIME};

/// The axis stands still while the filters move, and holds every half-point with room to spare.
const EIGENVALUES: RangeInclusive<f64> = 1e-7..=100.0;

/// Half-points this close look equal in the table's four digits.
const MATCHED: f64 = 1e-4;

fn note(pair: &Comparison) -> String {
    let [ridge, flow] = [pair.ridge, pair.flow].map(Filter::half_point);
    let place = if (flow / ridge - 1.0).abs() <= MATCHED {
        "The half-points match, and the filters still"
    } else if flow < ridge {
        "Flow's half-point is the lower, so it fits weaker directions than ridge. The filters"
    } else {
        "Ridge's half-point is the lower, so it fits weaker directions than flow. The filters"
    };
    let Difference { size, eigenvalue } = pair.difference;
    format!("{place} differ by up to {}, at h = {}.", number(size, 3), number(eigenvalue, 3))
}

fn csv(pair: &Comparison) -> String {
    let Comparison { ridge, flow, .. } = *pair;
    let line = |exponent: f64| {
        let eigenvalue = 10_f64.powf(exponent);
        let kept = [ridge, flow].map(|filter| filter.kept(eigenvalue));
        let cells = [ridge.value(), flow.value(), eigenvalue, kept[0], kept[1], kept[1] - kept[0]];
        csv_line(cells.map(Some))
    };
    let exponents = grid(EIGENVALUES.start().log10(), EIGENVALUES.end().log10(), 0.05);
    let lines: String = exponents.into_iter().map(line).collect();
    format!("lambda,time,eigenvalue,ridge,flow,difference\n{lines}")
}

pub fn answer(mut query: Query) -> Result<Answer, Refusal> {
    let (lambda, time) = (query.value(&LAMBDA)?, query.given("", &TIME)?);
    let (alpha, width) = (query.value(&FILTER_ALPHA)?, query.width()?);
    query.finish()?;

    let pair = Comparison::new(lambda, time, alpha)?;
    let Comparison { ridge, flow, .. } = pair;
    let matched_time = time.is_none().then(|| (TIME.name, number(flow.value(), 6)));
    Ok(Answer {
        figure: eigenflow_plots::filters_over(ridge, flow, alpha, EIGENVALUES, width)?,
        csv: csv(&pair),
        table: vec![
            row("", ["half-point", "df"]),
            row("ridge", [number(ridge.half_point(), 4), number(pair.df[0], 4)]),
            row("flow", [number(flow.half_point(), 4), number(pair.df[1], 4)]),
        ],
        notes: vec![note(&pair)],
        chosen: matched_time.into_iter().collect(),
    })
}
