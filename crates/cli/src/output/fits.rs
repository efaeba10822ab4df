//! A fit as text and as JSON.

use eigenflow::{Family, Fitted, Usage};
use eigenflow_plots::number;
use serde_json::{Map, Value, json};

use super::status;

/// The names, with a long run like m1, m2, … m900 shortened, so that an odd one out stays in view.
fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 200;
    let stem = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let run = |run: &[&str]| {
        if run.len() > 6 {
            format!("{} … {}", run[0], run[run.len() - 1])
        } else {
            run.join(", ")
        }
    };
    let mut runs: Vec<String> = names.chunk_by(|a, b| stem(a) == stem(b)).map(run).collect();
    if runs.len() > SHOWN {
        runs.splice(SHOWN / 2..runs.len() - SHOWN / 2, ["…".into()]);
    }
    runs.join(", ")
}

fn entry(heading: &str, text: impl AsRef<str>) -> String {
    format!("  {heading:<11} {}", text.as_ref())
}

/// What was used, left out and encoded.
pub fn usage_lines(usage: &Usage, features: &[&str], labels: &[String]) -> Vec<String> {
    let counts = [
        (usage.without_target, "row(s) without a target dropped"),
        (usage.dropped, "row(s) with missing cells dropped"),
        (usage.imputed, "cell(s) imputed"),
    ];
    let missing: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let encoded: Vec<String> = usage
        .categorical
        .iter()
        .map(|(name, levels)| format!("{name} ({levels} indicators)"))
        .collect();
    let entries = [
        (
            "Features",
            if features.is_empty() {
                String::new()
            } else {
                format!("{}: {}", features.len(), listed(features))
            },
        ),
        ("Categorical", listed(&encoded)),
        ("Row labels", listed(labels)),
        (
            "Constant",
            if usage.constant.is_empty() {
                String::new()
            } else {
                format!("{} (left out)", listed(&usage.constant))
            },
        ),
        ("Missing", missing.join("; ")),
    ];
    entries
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(heading, text)| entry(heading, text))
        .collect()
}

/// The same, as the fields of a JSON object.
pub fn usage_fields(usage: &Usage, labels: &[String]) -> Value {
    json!({
        "rows_without_target": usage.without_target,
        "rows_dropped": usage.dropped,
        "cells_imputed": usage.imputed,
        "constant": usage.constant,
        "row_labels": labels,
        "categorical": usage.categorical.iter().map(|(name, _)| name).collect::<Vec<_>>(),
    })
}

/// One fit, with what only the command knows of it.
pub struct Summary<'a> {
    pub fitted: &'a Fitted,
    pub labels: &'a [String],
    pub test_mse: Option<f64>,
}

impl Summary<'_> {
    /// `kernel` says in a few words what was fitted.
    pub fn lines(&self, kernel: &str, verdicts: [(&str, String); 3]) -> Vec<String> {
        let Fitted { model, analysis, usage } = self.fitted;
        let filter = analysis.fit.filter;
        let (method, symbol, estimate) = match filter.family() {
            Family::Flow => ("gradient flow".into(), "t", "t̂"),
            Family::Descent { rate } => (format!("descent at the rate {rate}"), "steps", "steps"),
            Family::Ridge => ("ridge".into(), "λ", "λ̂"),
        };
        let mut lines = vec![format!(
            "{}: {} rows, {kernel}, {method} ({} solver)",
            model.target(),
            usage.rows.len(),
            analysis.solver
        )];
        lines.extend(usage_lines(usage, &model.features(), self.labels));
        lines.extend(
            (!model.covariates().is_empty())
                .then(|| entry("Covariates", listed(&model.covariates()))),
        );
        lines.extend(model.offset().map(|name| entry("Offset", name)));
        lines.push(String::new());
        lines.extend(verdicts.map(|(heading, text)| entry(heading, text)));
        lines.push(String::new());
        if let Some(reml) = analysis.reml {
            let error = reml
                .std_error
                .map_or(reml.status.name().into(), |error| format!("s.e. {}", number(error, 3)));
            let signal = reml.signal_variance.map_or(String::new(), |variance| {
                format!(", signal variance {}", number(variance, 6))
            });
            lines.push(entry(
                "REML",
                format!(
                    "{estimate} = {} ({error}), noise variance {}{signal}",
                    number(reml.filter.value(), 6),
                    number(reml.noise_variance, 6)
                ),
            ));
        }
        lines.push(entry(
            "Fit",
            format!("{symbol} = {}, df = {}", number(filter.value(), 6), number(analysis.df, 5)),
        ));
        lines.extend(
            self.test_mse
                .map(|mse| entry("Test", format!("mean squared error {}", number(mse, 6)))),
        );
        lines
    }

    pub fn json(&self) -> Value {
        let Fitted { model, analysis, usage } = self.fitted;
        let value = analysis.fit.filter.value();
        let reml = analysis.reml.map(|reml| {
            let mut fields = json!({"status": reml.status.name(), "value": reml.filter.value(), "std_error": reml.std_error, "noise_variance": reml.noise_variance});
            reml.signal_variance.inspect(|&variance| fields["signal_variance"] = variance.into());
            fields
        });
        let cv = analysis.cv.as_ref();
        let mut fields = json!({
            "target": model.target(),
            "n": usage.rows.len(),
            "features": model.features(),
            "covariates": model.covariates(),
            "preprocessing": usage_fields(usage, self.labels),
            "solver": analysis.solver,
            "p_value": analysis.test.p_value(),
            "log10_p_value": analysis.test.log10_p_value,
            "p_value_method": analysis.test.law.name(),
            "reml": reml,
            "cv": cv.map(|cv| json!({"folds": cv.folds, "value": cv.best.value(), "status": status(cv.best.value()), "mse": cv.best_mse, "cut_short": cv.path.cut_short})),
            "stop": {"rule": analysis.rule.name(), "value": value, "status": status(value), "df": analysis.df, "cv_mse": cv.map(|cv| cv.mse())},
        });
        let coefficients: Map<String, Value> =
            model.coefficients().into_iter().map(|(name, value)| (name, value.into())).collect();
        if !coefficients.is_empty() {
            fields["intercept"] = model.intercept().into();
            fields["coefficients"] = coefficients.into();
        }
        self.test_mse.inspect(|&mse| fields["test_mse"] = mse.into());
        fields
    }
}
