//! The three answers of a fit, in plain words.

use eigenflow_reml::{Analysis, CrossValidation, Law, Rule, Status};
use serde::Serialize;

use crate::text::{number, setting, validation};
use crate::{Ending, Fitted, TestSummary, Trained};

/// Below this p-value there is something to learn.
const CLEAR: f64 = 0.01;
/// Below this one there is weak evidence of it.
const WEAK: f64 = 0.05;
/// A change in the error by fewer percent than this counts as no change.
const NEGLIGIBLE: f64 = 0.05;
/// One row dominates the error if it makes up this share of it, among at least this many.
const DOMINANT: f64 = 0.5;
const DOMINATED_ROWS: usize = 20;

/// Is there anything to learn, where did training stop, and what error should one expect?
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdicts {
    /// The test for signal.
    pub signal: String,
    /// The stopping point, and what chose it.
    pub stop: String,
    /// The error to expect on new rows.
    pub error: String,
}

impl Verdicts {
    pub(crate) fn new(fitted: &Fitted) -> Self {
        Self { signal: signal(fitted), stop: stop(fitted, "Stopped"), error: error(fitted) }
    }

    /// The verdicts of a network's kernel, and where the network itself stopped.
    pub(crate) fn of_network(trained: &Trained) -> Self {
        let verdicts = Self::new(&trained.fitted);
        let Some(level) = trained.target_error else { return verdicts };
        let (steps, level) = (trained.steps, number(level, 4));
        let why = match trained.ending {
            Ending::Reached | Ending::Counted => {
                format!("where its training error fell to {level}")
            }
            Ending::Stalled => format!("where its training error had levelled off above {level}"),
            Ending::OutOfSteps => format!(
                "the limit, before its training error fell to {level}; a larger learning rate goes further"
            ),
        };
        let kernel = stop(&trained.fitted, "Its kernel alone would stop");
        Self {
            stop: format!("The network stopped at {steps} step(s), {why}. {kernel}"),
            ..verdicts
        }
    }

    /// The three answers under their headings.
    pub fn entries(&self) -> [(&'static str, String); 3] {
        [
            ("Signal", self.signal.clone()),
            ("Stop", self.stop.clone()),
            ("Error", self.error.clone()),
        ]
    }
}

/// By how many percent training lowered the cross-validated error.
fn improvement(cv: &CrossValidation) -> f64 {
    100.0 * (1.0 - cv.mse() / cv.path.untrained)
}

/// The row, counted from 1, that makes up most of a numeric target's error, and its share.
pub(super) fn dominant_row(fitted: &Fitted) -> Option<(usize, f64)> {
    let cv = fitted.analysis.cv.as_ref().filter(|_| fitted.model.classes().is_none())?;
    let at = cv.residuals.iamax();
    let share = cv.residuals[at].powi(2) / cv.residuals.norm_squared();
    // Where nearly nothing is left of the error, it matters little which row has it.
    let matters = cv.rows.len() >= DOMINATED_ROWS && improvement(cv) < 99.9;
    (matters && share > DOMINANT).then(|| (fitted.usage.rows[cv.rows[at]] + 1, share))
}

fn signal(Fitted { analysis, candidates, .. }: &Fitted) -> String {
    let test = analysis.test;
    let chose_nothing = analysis.rule != Rule::Fixed
        && (analysis.fit.filter.time() == 0.0
            || analysis.cv.as_ref().is_some_and(|cv| improvement(cv) < NEGLIGIBLE));
    let answer = match test.p_value() {
        ..WEAK if chose_nothing => "There is a trace of signal, too little for training to use",
        ..CLEAR => "There is something to learn",
        CLEAR..WEAK => "There is weak evidence of something to learn",
        _ => "There is no evidence of anything to learn",
    };
    let method = match test.law {
        Law::Gaussian => "Gaussian score test",
        Law::SignFlips => "score test by sign flips",
    };
    let allowance = if candidates.is_empty() { "" } else { ", allowing for the choice of kernel" };
    format!("{answer} (p = {}, {method}{allowance}).", TestSummary::from(test))
}

/// The stopping point, in a sentence that begins with `stopped`, and why it was taken.
fn stop(fitted: &Fitted, stopped: &str) -> String {
    let cut_short = fitted.analysis.cv.as_ref().is_some_and(|cv| cv.path.cut_short);
    let caveat = if cut_short { " The search ended before it had passed a minimum." } else { "" };
    if fitted.model.classes().is_some() && fitted.analysis.rule == Rule::Cv {
        let at = setting(fitted.analysis.fit.filter);
        return format!(
            "{stopped} at {at}, where the classes' summed left-out error is lowest.{caveat}"
        );
    }
    choice(&fitted.analysis, stopped) + caveat
}

fn choice(analysis: &Analysis, stopped: &str) -> String {
    let filter = analysis.fit.filter;
    let taken = match filter.time() {
        0.0 => format!("{stopped} before any training ({})", setting(filter)),
        f64::INFINITY => format!("{stopped} only at the end of the path ({})", setting(filter)),
        _ => format!("{stopped} at {}", setting(filter)),
    };
    let reml = match analysis.reml.map(|reml| (reml.status, setting(reml.filter))) {
        Some((Status::Interior, at)) => format!("REML chose {at}"),
        Some((Status::NoSignal, at)) => format!("REML chose {at}, finding no signal"),
        Some((Status::Unbounded, at)) => format!("REML chose {at}, finding no noise"),
        Some((Status::Unidentifiable, _)) => "REML cannot choose among equal eigenvalues".into(),
        None => "REML needs a smaller learning rate".into(),
    };
    let Some(cv) = &analysis.cv else {
        return match analysis.rule {
            Rule::Fixed => format!("{taken}, as asked. {reml}."),
            _ => format!("{taken}. {reml}; cross-validation was skipped."),
        };
    };
    let by_cv = format!("cross-validation chose {}", setting(cv.best));
    let (gain, error) = cv.gain.unwrap_or_default();
    let margin = |than: &str| {
        format!("by {}, {than} its standard error of {}", number(gain, 3), number(error, 3))
    };
    let comparison = match gain {
        ..=0.0 => "has no lower error".into(),
        _ if gain > error => format!("lowers the error {}", margin("more than")),
        _ => format!("lowers the error {}", margin("within")),
    };
    // Where the automatic rule would have gone the other way, the caller named the rule.
    let asked = if (analysis.rule == Rule::Cv) == (gain > error) { "" } else { ", as asked" };
    match analysis.rule {
        Rule::Fixed => format!("{taken}, as asked. {reml}; {by_cv}."),
        _ if analysis.reml.is_some_and(|reml| reml.filter == cv.best) => {
            format!("{taken}. {reml}, and cross-validation agrees.")
        }
        Rule::Reml => format!(
            "{taken}, REML's choice{}{asked}. Cross-validation chose {}, which {comparison}.",
            match analysis.reml.map(|reml| reml.status) {
                Some(Status::NoSignal) => " on finding no signal",
                Some(Status::Unbounded) => " on finding no noise",
                _ => "",
            },
            setting(cv.best),
        ),
        Rule::Cv => {
            format!(
                "{taken}, cross-validation's choice{asked}. {reml}; moving from there {comparison}."
            )
        }
    }
}

fn error(fitted: &Fitted) -> String {
    let Some(cv) = &fitted.analysis.cv else {
        return "Cross-validation was skipped, so there is no estimate of the error.".into();
    };
    let method = validation(cv.folds, &fitted.usage);
    let percent = improvement(cv);
    let change = match percent {
        99.9.. => "over 99.9% below".into(),
        NEGLIGIBLE.. => format!("{percent:.1}% below"),
        ..-100.0 => "over twice".into(),
        _ if percent <= -NEGLIGIBLE => format!("{:.1}% above", -percent),
        _ => "no better than".into(),
    };
    let [mse, untrained] = [cv.mse(), cv.path.untrained].map(|error| number(error, 4));
    if let Some(accuracy) = fitted.cv_accuracy() {
        return format!(
            "Expect {:.1}% of new rows to get their own class ({method}). The squared error of {mse} is {change} the untrained {untrained}.",
            100.0 * accuracy,
        );
    }
    let outlier = dominant_row(fitted).map(|(row, share)| {
        format!(" Row {row} alone makes up {:.0}% of it, so check that row.", 100.0 * share)
    });
    format!(
        "Expect a mean squared error of {mse} on new rows (s.e. {}, {method}). That is {change} the untrained error of {untrained}.{}",
        number(cv.std_error, 2),
        outlier.unwrap_or_default(),
    )
}
