//! The three answers of a fit, in plain words.

use eigenflow::reml::{Analysis, Law, Rule, ScoreTest, Status};
use eigenflow::{Fitted, Trained};

use crate::text::{number, setting, validation};

/// Is there anything to learn, where did training stop, and what error should one expect? The
/// answers are headed "Signal", "Stop" and "Error".
pub fn verdicts(fitted: &Fitted) -> [(&'static str, String); 3] {
    let analysis = &fitted.analysis;
    let cut_short = analysis.cv.as_ref().is_some_and(|cv| cv.path.cut_short);
    let caveat = if cut_short { " The search ended before it had passed a minimum." } else { "" };
    [("Signal", signal(analysis.test)), ("Stop", stop(analysis) + caveat), ("Error", error(fitted))]
}

/// The [`verdicts`] of a network's kernel, and where the network itself stopped if that was sooner.
pub fn network_verdicts(trained: &Trained) -> [(&'static str, String); 3] {
    let [signal, mut stop, error] = verdicts(&trained.fitted);
    if (trained.steps as f64) < trained.fitted.analysis.fit.filter.value() {
        let kernel = stop.1.replacen("Stopped", "Its kernel alone would stop", 1);
        stop.1 = format!(
            "The network stopped at {} step(s), since it fitted closely enough by then. {kernel}",
            trained.steps
        );
    }
    [signal, stop, error]
}

fn signal(test: ScoreTest) -> String {
    let answer = match test.p_value() {
        ..0.01 => "There is something to learn",
        0.01..0.05 => "There is weak evidence of something to learn",
        _ => "There is no evidence of anything to learn",
    };
    let method = match test.law {
        Law::Gaussian => "Gaussian score test",
        Law::NormalScores => "score test on normal scores, because of heavy tails",
    };
    format!("{answer} (p = {}, {method}).", p_value(test))
}

fn p_value(test: ScoreTest) -> String {
    let logarithm = test.log10_p_value;
    if test.p_value().is_normal() || !logarithm.is_finite() {
        return number(test.p_value(), 2);
    }
    // The shift makes a mantissa that would round to 10 into 1 of the next decade.
    let exponent = (logarithm - 0.995_f64.log10()).floor();
    format!("{:.1}e{exponent}", 10_f64.powf(logarithm - exponent))
}

fn stop(analysis: &Analysis) -> String {
    let filter = analysis.fit.filter;
    let taken = match filter.time() {
        0.0 => format!("Stopped before any training ({})", setting(filter)),
        f64::INFINITY => format!("Trained to the end ({})", setting(filter)),
        _ => format!("Stopped at {}", setting(filter)),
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
    let (mse, untrained) = (cv.mse(), cv.path.untrained);
    let percent = 100.0 * (1.0 - mse / untrained);
    let change = match percent {
        99.9.. => "over 99.9% below".into(),
        0.05.. => format!("{percent:.1}% below"),
        -100.0..=-0.05 => format!("{:.1}% above", -percent),
        ..-100.0 => "over twice".into(),
        _ => "no better than".into(),
    };
    format!(
        "Expect a mean squared error of {} on new rows ({}). That is {change} the untrained error of {}.",
        number(mse, 4),
        validation(cv.folds, fitted.usage.rows.len()),
        number(untrained, 4),
    )
}
