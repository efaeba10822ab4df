//! The answer for the section on learning curves.

use std::sync::{Mutex, PoisonError};

use eigenflow::text::number;
use eigenflow::{Curve, CurvePoint, Family, LearningCurve, Spectrum};
use eigenflow_plots::BestCurves;

use crate::Refusal;
use crate::answer::{Answer, csv_line, row};
use crate::settings::{ALPHA, ALPHA_PRIME, NOISE, Query};

/// Flow's best time costs milliseconds a size, so the sizes are few where the curves are straight.
/// The slope is measured between the last two.
const SIZES: [usize; 9] = [10, 20, 50, 100, 200, 500, 2000, 10_000, 100_000];

const CSV_HEADER: &str = "alpha,alpha_prime,noise_variance,n,ridge_lambda,ridge_risk,\
    ridge_monte_carlo,ridge_std_error,flow_time,flow_risk,flow_monte_carlo,flow_std_error,heuristic";

/// An infinite power law, with noise in its labels.
#[derive(Clone, Copy, PartialEq)]
pub struct Law {
    pub alpha: f64,
    pub alpha_prime: f64,
    pub noise_variance: f64,
}

impl Law {
    /// Ridge at its best λ on this law.
    pub fn curve(self, sizes: &[usize]) -> Result<Curve, eigenflow::Error> {
        Ok(Curve {
            noise_variance: self.noise_variance,
            sizes: sizes.to_vec(),
            ..Curve::new(Spectrum::power_law(self.alpha, self.alpha_prime)?)
        })
    }

    fn label(self) -> String {
        let [alpha, prime, noise] = self.values().map(|value| number(value, 4));
        format!("α = {alpha}, α′ = {prime}, σ² = {noise}")
    }

    fn values(self) -> [f64; 3] {
        [self.alpha, self.alpha_prime, self.noise_variance]
    }

    fn pinned_in(query: &mut Query) -> Result<Option<Self>, Refusal> {
        let given = [ALPHA, ALPHA_PRIME, NOISE].map(|setting| query.given("pinned-", &setting));
        let [alpha, alpha_prime, noise_variance] = given;
        match (alpha?, alpha_prime?, noise_variance?) {
            (None, None, None) => Ok(None),
            (Some(alpha), Some(alpha_prime), Some(noise_variance)) => {
                Ok(Some(Self { alpha, alpha_prime, noise_variance }))
            }
            _ => Err(Refusal::Setting(
                "a pinned curve needs pinned-alpha, pinned-alpha-prime and pinned-noise".into(),
            )),
        }
    }
}

/// The curves of one law.
#[derive(Clone)]
pub struct Theory {
    pub law: Law,
    pub curves: BestCurves,
}

impl Theory {
    fn of(law: Law) -> Result<Self, eigenflow::Error> {
        let ridge = law.curve(&SIZES)?;
        let flow = Curve { family: Family::Flow, ..ridge.clone() };
        let (ridge, flow) = rayon::join(|| ridge.compute(), || flow.compute());
        Ok(Self { law, curves: BestCurves { label: law.label(), ridge: ridge?, flow: flow? } })
    }

    fn slopes(&self) -> Vec<Vec<String>> {
        let BestCurves { ridge, flow, .. } = &self.curves;
        let slope = |exponent| slope(exponent, 3);
        let of_risk = |curve: &LearningCurve| {
            [curve.exponent, curve.measured_exponent(|point| point.risk.total())].map(slope)
        };
        let heuristic = [ridge.heuristic_exponent, ridge.measured_exponent(|at| at.heuristic)];
        vec![
            row("slope", ["predicted", "measured"]),
            row("ridge", of_risk(ridge)),
            row("flow", of_risk(flow)),
            row("heuristic", heuristic.map(slope)),
        ]
    }

    fn notes(&self) -> Vec<String> {
        let BestCurves { ridge, flow, .. } = &self.curves;
        let noisy = self.law.noise_variance > 0.0;
        let mut notes = vec![if ridge.logarithm && flow.logarithm {
            "A logarithm appears, as α′ − 1 = 2α. It multiplies both risks, so their measured \
             slopes come to the predicted one only very slowly."
        } else if ridge.logarithm {
            "A logarithm appears, as α′ − 1 = 2α. It multiplies ridge's risk, so its measured \
             slope comes to the predicted one only very slowly."
        } else if ridge.saturated && flow.saturated {
            "Ridge saturates, as α′ − 1 > 2α: a smoother target no longer steepens its curve. \
             Without noise flow saturates too, and the heuristic misses both."
        } else if ridge.saturated {
            "Ridge saturates, as α′ − 1 > 2α: a smoother target no longer steepens its curve. \
             Flow keeps the heuristic's slope, and pulls away."
        } else {
            "All three curves tend to one slope, which α′ sets and α does not."
        }];
        if noisy {
            notes.push("With noise the limit is never as steep as −1, and can be slow to come.");
        }
        notes.into_iter().map(String::from).collect()
    }

    fn csv_lines(&self) -> String {
        let cells = |point: &CurvePoint| {
            [
                Some(point.filter.value()),
                Some(point.risk.total()),
                point.simulated.map(|estimate| estimate.mean),
                point.simulated.map(|estimate| estimate.std_error),
            ]
        };
        let line = |(ridge, flow): (&CurvePoint, &CurvePoint)| {
            let place = self.law.values().into_iter().chain([ridge.size as f64]).map(Some);
            csv_line(place.chain(cells(ridge)).chain(cells(flow)).chain([Some(ridge.heuristic)]))
        };
        self.curves.ridge.points.iter().zip(&self.curves.flow.points).map(line).collect()
    }
}

/// The slope −s of a risk that falls as n^(−s).
pub fn slope(exponent: Option<f64>, decimals: usize) -> String {
    exponent.map_or("none".into(), |exponent| format!("{:.decimals$}", -exponent).replace('-', "−"))
}

/// The curve that was pinned last. Every move of a slider asks for it again.
#[derive(Default)]
pub struct LastPinned(Mutex<Option<Theory>>);

impl LastPinned {
    fn theory(&self, law: Law) -> Result<Theory, eigenflow::Error> {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some(theory) if theory.law == law => Ok(theory.clone()),
            _ => Ok(last.insert(Theory::of(law)?).clone()),
        }
    }
}

/// The curves that a request asks for.
pub struct Scene {
    pub current: Theory,
    pinned: Option<Theory>,
    width: u16,
}

impl Scene {
    pub fn new(mut query: Query, last_pinned: &LastPinned) -> Result<Self, Refusal> {
        let law = Law {
            alpha: query.value(&ALPHA)?,
            alpha_prime: query.value(&ALPHA_PRIME)?,
            noise_variance: query.value(&NOISE)?,
        };
        let (pinned, width) = (Law::pinned_in(&mut query)?, query.width()?);
        query.finish()?;
        let pinned = pinned.map(|law| last_pinned.theory(law)).transpose()?;
        Ok(Self { current: Theory::of(law)?, pinned, width })
    }

    pub fn answer(&self) -> Result<Answer, Refusal> {
        let pinned = self.pinned.as_ref().map(|theory| &theory.curves);
        let theories = [&self.current].into_iter().chain(&self.pinned);
        Ok(Answer {
            figure: eigenflow_plots::best_curves(&self.current.curves, pinned, self.width)?,
            csv: format!("{CSV_HEADER}\n{}", theories.map(Theory::csv_lines).collect::<String>()),
            table: self.current.slopes(),
            notes: self.current.notes(),
            chosen: Default::default(),
        })
    }
}
