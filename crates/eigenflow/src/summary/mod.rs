//! The one record of a fit, which feeds the JSON, Python, the report and the printed text.

mod printing;
mod table;
mod verdicts;

use eigenflow_filters::Family;
use eigenflow_reml::{Estimate, Heritability, ScoreTest};
use serde::{Serialize, Serializer};

pub use table::{KernelSummary, PreprocessingSummary, TableSummary};
pub use verdicts::Verdicts;

use crate::{Coefficients, Fitted, Score};

/// The word that stands beside a number which JSON may have to write as `null`.
pub fn finiteness(value: f64) -> &'static str {
    if value.is_finite() { "finite" } else { "infinite" }
}

/// All that there is to report of one fit. A `value` is the filter's own parameter: a time, a step
/// count or λ.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// What was fitted.
    #[serde(flatten)]
    pub table: TableSummary,
    /// The training method.
    #[serde(serialize_with = "family_name")]
    pub filter: Family,
    /// `"dense"` or `"lanczos"`.
    pub solver: &'static str,
    /// The test for signal.
    #[serde(flatten)]
    pub test: TestSummary,
    /// REML's estimate.
    pub reml: Option<RemlSummary>,
    /// The lowest cross-validated error, unless cross-validation was skipped.
    pub cv: Option<CvSummary>,
    /// The stopping point that was taken.
    pub stop: StopSummary,
    /// The three answers in words.
    pub verdicts: Verdicts,
    /// The linear part of a numeric target's model, if it has any terms.
    #[serde(flatten)]
    pub linear: Option<LinearSummary>,
    /// The linear part of each class's score, in the order of the classes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub class_scores: Vec<LinearSummary>,
    /// How well held-out rows were predicted. It is for the caller to fill in, from [`Model::score`](crate::Model::score).
    #[serde(flatten)]
    pub score: Option<Score>,
}

/// The test for signal. See [`ScoreTest`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TestSummary {
    /// The p-value.
    pub p_value: f64,
    /// Its logarithm, which stays finite where it underflows.
    pub log10_p_value: f64,
    /// `"gaussian"` or `"sign-flips"`.
    pub p_value_method: &'static str,
    /// The logarithm under Gaussian noise, whichever method is reported.
    pub gaussian_log10_p_value: f64,
    /// The statistic.
    pub statistic: f64,
}

/// REML's estimate. See [`Estimate`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RemlSummary {
    /// How the search ended.
    pub status: &'static str,
    /// The estimate.
    pub value: f64,
    /// The same on flow's clock.
    pub time: f64,
    /// The asymptotic standard error of an interior value.
    pub std_error: Option<f64>,
    /// The restricted log-likelihood there.
    pub log_likelihood: f64,
    /// σ² in the filter's own random-effects model. Only ridge's is the classical mixed model.
    pub noise_variance: f64,
    /// For ridge, the variance that multiplies K.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal_variance: Option<f64>,
    /// For ridge, the share of the variance that the kernel explains. See [`Heritability`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heritability: Option<f64>,
    /// Its standard error, which is `Some(None)` where it is 0 or 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heritability_std_error: Option<Option<f64>>,
    /// `"observed"` for a binary trait, whose h² is not that of its liability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heritability_scale: Option<&'static str>,
}

/// The minimum of the cross-validated error.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CvSummary {
    /// The number of folds.
    pub folds: usize,
    /// Where the minimum is.
    pub value: f64,
    /// Whether that is `"finite"`.
    pub status: &'static str,
    /// The error there.
    pub mse: f64,
    /// Whether the Lanczos solver's search ended before it had passed a minimum.
    pub cut_short: bool,
}

/// The stopping point that was taken.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct StopSummary {
    /// `"reml"`, `"cv"` or `"fixed"`.
    pub rule: &'static str,
    /// The stopping point.
    pub value: f64,
    /// Whether it is `"finite"`.
    pub status: &'static str,
    /// The degrees of freedom, without the unpenalized columns.
    pub df: f64,
    /// The mean squared error to expect on new rows.
    pub cv_mse: Option<f64>,
    /// Its standard error.
    pub cv_mse_std_error: Option<f64>,
    /// For classes, the accuracy to expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cv_accuracy: Option<f64>,
    /// The row, counted from 1, that makes up most of the error, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dominant_row: Option<usize>,
}

/// Coefficients in the table's own units.
#[derive(Clone, Debug, Serialize)]
pub struct LinearSummary {
    /// The constant.
    pub intercept: f64,
    /// Each term's name and coefficient.
    #[serde(serialize_with = "as_map")]
    pub coefficients: Vec<(String, f64)>,
    /// For ridge, the standard errors of the covariates' coefficients.
    #[serde(serialize_with = "as_map", skip_serializing_if = "Vec::is_empty")]
    pub std_errors: Vec<(String, f64)>,
}

fn as_map<S: Serializer>(pairs: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

fn family_name<S: Serializer>(family: &Family, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match family {
        Family::Flow => "flow",
        Family::Descent { .. } => "descent",
        Family::Ridge => "ridge",
    })
}

impl From<ScoreTest> for TestSummary {
    fn from(test: ScoreTest) -> Self {
        Self {
            p_value: test.p_value(),
            log10_p_value: test.log10_p_value,
            p_value_method: test.law.name(),
            gaussian_log10_p_value: test.gaussian_log10_p_value,
            statistic: test.statistic,
        }
    }
}

impl RemlSummary {
    /// The record of an `estimate`, with the `heritability` there if it has one.
    pub fn new(estimate: Estimate, heritability: Option<Heritability>) -> Self {
        Self {
            status: estimate.status.name(),
            value: estimate.filter.value(),
            time: estimate.filter.time(),
            std_error: estimate.std_error,
            log_likelihood: estimate.log_likelihood,
            noise_variance: estimate.noise_variance,
            signal_variance: estimate.signal_variance,
            heritability: heritability.map(|share| share.value),
            heritability_std_error: heritability.map(|share| share.std_error),
            heritability_scale: None,
        }
    }
}

impl Summary {
    pub(crate) fn new(fitted: &Fitted) -> Self {
        let Coefficients { terms, values, intercepts } = fitted.model.linear_part();
        let linear = |output: usize| {
            let names = terms.iter().map(|(_, name)| name.clone());
            let coefficients = names.zip(values.column(output).iter().copied()).collect();
            LinearSummary {
                intercept: intercepts[output],
                coefficients,
                std_errors: fitted.std_errors(),
            }
        };
        let mut summary = Self::without_coefficients(fitted);
        match fitted.model.classes() {
            _ if terms.is_empty() => (),
            Some(classes) => summary.class_scores = (0..classes.len()).map(linear).collect(),
            None => summary.linear = Some(linear(0)),
        }
        summary
    }

    /// The summary of a fit without its linear part, which for a wide table is nearly all of it.
    pub fn without_coefficients(fitted: &Fitted) -> Self {
        let Fitted { model, analysis, usage, candidates } = fitted;
        let (filter, cv) = (analysis.fit.filter, analysis.cv.as_ref());
        let is_binary = model.classes().is_some() || usage.whole_values == Some(2);
        Self {
            table: TableSummary::new(
                model.target(),
                usage,
                model.classes(),
                model.kernel(),
                candidates.clone(),
            ),
            filter: filter.family(),
            solver: analysis.solver,
            test: analysis.test.into(),
            reml: analysis.reml.map(|estimate| RemlSummary {
                heritability_scale: analysis.heritability.filter(|_| is_binary).map(|_| "observed"),
                ..RemlSummary::new(estimate, analysis.heritability)
            }),
            cv: cv.map(|cv| CvSummary {
                folds: cv.folds,
                value: cv.best.value(),
                status: finiteness(cv.best.value()),
                mse: cv.best_mse,
                cut_short: cv.path.cut_short,
            }),
            stop: StopSummary {
                rule: analysis.rule.name(),
                value: filter.value(),
                status: finiteness(filter.value()),
                df: analysis.df,
                cv_mse: fitted.cv_mse(),
                cv_mse_std_error: cv.map(|cv| cv.std_error),
                cv_accuracy: fitted.cv_accuracy(),
                dominant_row: verdicts::dominant_row(fitted).map(|(row, _)| row),
            },
            verdicts: Verdicts::new(fitted),
            linear: None,
            class_scores: Vec::new(),
            score: None,
        }
    }
}
