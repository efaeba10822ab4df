//! The answer for the section on filters.

use std::ops::RangeInclusive;

use eigenflow::filters::{Difference, largest_difference};
use eigenflow::text::number;
use eigenflow::{Filter, Spectrum};
use eigenflow_numerics::search::grid;

use crate::Refusal;
use crate::answer::{Answer, csv_line, row};
use crate::settings::{FILTER_ALPHA, LAMBDA, Query, TIME};

/// The axis stands still while the filters move, and holds every half-point with room to spare.
const EIGENVALUES: RangeInclusive<f64> = 1e-7..=100.0;

/// Half-points this close look equal in the table's four digits.
const MATCHED: f64 = 1e-4;

/// Both filters over one spectrum.
struct Pair {
    filters: [Filter; 2],
    df: [f64; 2],
    largest: Difference,
}

impl Pair {
    fn new(lambda: f64, time: Option<f64>, alpha: f64) -> Result<Self, eigenflow::Error> {
        let ridge = Filter::ridge(lambda)?;
        let flow = time.map_or(Ok(ridge.matched_flow()), Filter::flow)?;
        // df does not depend on the target, so any exponent will do for it.
        let spectrum = Spectrum::power_law(alpha, 2.0)?;
        Ok(Self {
            filters: [ridge, flow],
            df: [ridge.df_over(&spectrum)?, flow.df_over(&spectrum)?],
            largest: largest_difference(ridge, flow)?,
        })
    }

    fn note(&self) -> String {
        let [ridge, flow] = self.filters.map(Filter::half_point);
        let place = if (flow / ridge - 1.0).abs() <= MATCHED {
            "The half-points match, and the filters still"
        } else if flow < ridge {
            "Flow's half-point is the lower, so it fits weaker directions than ridge. The filters"
        } else {
            "Ridge's half-point is the lower, so it fits weaker directions than flow. The filters"
        };
        let Difference { size, eigenvalue } = self.largest;
        format!("{place} differ by up to {}, at h = {}.", number(size, 3), number(eigenvalue, 3))
    }

    fn csv(&self) -> String {
        let [ridge, flow] = self.filters;
        let line = |exponent: f64| {
            let eigenvalue = 10_f64.powf(exponent);
            let kept = self.filters.map(|filter| filter.kept(eigenvalue));
            let cells =
                [ridge.value(), flow.value(), eigenvalue, kept[0], kept[1], kept[1] - kept[0]];
            csv_line(cells.map(Some))
        };
        let exponents = grid(EIGENVALUES.start().log10(), EIGENVALUES.end().log10(), 0.05);
        let lines: String = exponents.into_iter().map(line).collect();
        format!("lambda,time,eigenvalue,ridge,flow,difference\n{lines}")
    }
}

pub fn answer(mut query: Query) -> Result<Answer, Refusal> {
    let (lambda, time) = (query.value(&LAMBDA)?, query.given("", &TIME)?);
    let (alpha, width) = (query.value(&FILTER_ALPHA)?, query.width()?);
    query.finish()?;

    let pair = Pair::new(lambda, time, alpha)?;
    let [ridge, flow] = pair.filters;
    let matched_time = time.is_none().then(|| (TIME.name, number(flow.value(), 6)));
    Ok(Answer {
        figure: eigenflow_plots::filters_over(ridge, flow, alpha, EIGENVALUES, width)?,
        csv: pair.csv(),
        table: vec![
            row("", ["half-point", "df"]),
            row("ridge", [number(ridge.half_point(), 4), number(pair.df[0], 4)]),
            row("flow", [number(flow.half_point(), 4), number(pair.df[1], 4)]),
        ],
        notes: vec![pair.note()],
        chosen: matched_time.into_iter().collect(),
    })
}
