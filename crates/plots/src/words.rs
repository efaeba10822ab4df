//! Numbers and verdicts as a person would say them.

use eigenflow::reml::{Analysis, CrossValidation, Law, Rule, Status};
use eigenflow::{Family, Filter, Fitted};

/// `value` to this many significant `digits`, without trailing zeros.
///
/// ```
/// use eigenflow_plots::number;
///
/// assert_eq!([number(2.861731, 3), number(1391.09, 3), number(0.00001, 3)], ["2.86", "1391", "1e-5"]);
/// assert_eq!([number(-0.0, 3), number(0.99999, 3), number(f64::INFINITY, 3)], ["0", "1", "∞"]);
/// ```
pub fn number(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.0$e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        f64::INFINITY => if value > 0.0 { "∞" } else { "-∞" }.into(),
        size if !(1e-4..1e6).contains(&size) => format!("{rounded:e}"),
        size if size >= 10.0_f64.powi(digits as i32) => format!("{value:.0}"),
        _ => rounded.to_string(),
    }
}

pub(crate) fn stopping_point(filter: Filter) -> String {
    let value = number(filter.value(), 4);
    match filter.family() {
        Family::Flow => format!("t = {value}"),
        Family::Descent { .. } => format!("{value} steps"),
        Family::Ridge => format!("λ = {value}"),
    }
}

/// Is there anything to learn, where did training stop and why, and what error is to be expected?
pub fn verdicts(fitted: &Fitted) -> [(&'static str, String); 3] {
    let analysis = &fitted.analysis;
    [("Signal", signal(analysis)), ("Stop", stop(analysis)), ("Error", error(analysis))]
}

fn signal(analysis: &Analysis) -> String {
    let test = analysis.test;
    let p = if test.log10_p_value < -300.0 { format!("10^{:.0}", test.log10_p_value) } else { number(test.p_value(), 2) };
    let verdict = match test.p_value() {
        ..0.01 => "There is something to learn",
        ..0.05 => "There is some evidence of signal",
        _ => "The test finds no evidence of signal",
    };
    let method = if test.law == Law::Gaussian { "Gaussian law" } else { "normal scores, for heavy tails" };
    format!("{verdict}: p = {p} ({method}).")
}

fn stop(analysis: &Analysis) -> String {
    let taken = stopping_point(analysis.fit.filter);
    let reml = analysis.reml.map_or("no estimate".into(), |reml| match reml.status {
        Status::Unidentifiable => "no estimate".into(),
        _ => stopping_point(reml.filter),
    });
    let Some(cv) = &analysis.cv else {
        return if analysis.rule == Rule::Fixed { format!("{taken}, as given; REML has {reml}.") } else { format!("{taken}, by REML.") };
    };
    let best = stopping_point(cv.best);
    let clearly = if cv.gain.is_some_and(|(gain, error)| gain > error) { "is better by more than" } else { "is not better by" };
    match analysis.rule {
        Rule::Fixed => format!("{taken}, as given; REML has {reml}, and cross-validation {best}."),
        Rule::Reml => format!("{taken}, by REML; cross-validation's {best} {clearly} a standard error."),
        Rule::Cv => format!("{taken}, by cross-validation; it {clearly} a standard error than REML's {reml}."),
    }
}

pub(crate) fn folds(analysis: &Analysis, cv: &CrossValidation) -> String {
    if cv.folds == analysis.fit.fitted.len() { "leave-one-out".into() } else { format!("{}-fold", cv.folds) }
}

fn error(analysis: &Analysis) -> String {
    let Some(cv) = &analysis.cv else { return "Not estimated, since this stopping rule skips cross-validation.".into() };
    let method = folds(analysis, cv);
    format!("Expect a mean squared error of {} ({method}), against {} untrained.", number(cv.mse(), 5), number(cv.path.untrained, 5))
}
