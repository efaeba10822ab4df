//! A summary as lines of text.

use std::fmt;

use eigenflow_filters::Family;
use eigenflow_genotypes::MarkerCounts;

use super::{KernelSummary, LinearSummary, RemlSummary, Summary, TableSummary, TestSummary};
use crate::text::{number, printable};
use crate::{Candidate, Score};

/// The names, with a long run like m1, m2, … m900 shortened, so that an odd one out stays in view.
fn listed(names: &[String]) -> String {
    const SHOWN: usize = 200;
    let stem = |name: &str| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let run = |run: &[String]| match run {
        [first, .., last] if run.len() > 6 => format!("{first} … {last}"),
        _ => run.join(", "),
    };
    let mut runs: Vec<String> = names.chunk_by(|a, b| stem(a) == stem(b)).map(run).collect();
    if runs.len() > SHOWN {
        runs.splice(SHOWN / 2..runs.len() - SHOWN / 2, ["…".into()]);
    }
    runs.join(", ")
}

/// The counts that are not zero, each before its words.
fn counted(counts: &[(usize, &str)]) -> String {
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join("; ")
}

fn markers(counts: MarkerCounts) -> String {
    counted(&[
        (counts.used, "used"),
        (counts.not_autosomal, "on X, Y or MT left out"),
        (counts.unplaced, "with a negative position left out"),
        (counts.monomorphic, "monomorphic left out"),
        (counts.missing_calls, "missing call(s) count as the mean"),
    ])
}

/// Each covariate's coefficient with its standard error, for the first few.
fn estimates(linear: &LinearSummary) -> Vec<String> {
    const SHOWN: usize = 25;
    let line = |(name, error): &(String, f64)| {
        let (_, value) = linear.coefficients.iter().rfind(|(term, _)| term == name)?;
        Some(format!("{name} = {} (s.e. {})", number(*value, 5), number(*error, 3)))
    };
    let more = linear.std_errors.len().saturating_sub(SHOWN);
    let lines = linear.std_errors.iter().take(SHOWN).filter_map(line);
    lines.chain((more > 0).then(|| format!("and {more} more"))).collect()
}

fn write_entries(formatter: &mut fmt::Formatter<'_>, entries: &[(&str, String)]) -> fmt::Result {
    for (heading, text) in entries {
        write!(formatter, "\n  {heading:<11} {}", printable(text))?;
    }
    Ok(())
}

impl TableSummary {
    /// What was used, left out and encoded, as headings with their text.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let done = &self.preprocessing;
        let numbered = |names: &[String]| match names.len() {
            0 => String::new(),
            count => format!("{count}: {}", listed(names)),
        };
        let remarked = |names: &[String], remark: &str| match names {
            [] => String::new(),
            _ => format!("{} ({remark})", listed(names)),
        };
        let levels = done.categorical.iter().zip(&done.levels);
        let encoded: Vec<String> =
            levels.map(|(name, count)| format!("{name} ({count} indicators)")).collect();
        let thin =
            [(done.thin.len(), "feature(s) rest on a few rows, and are held within their range")];
        let mut entries = vec![
            ("Classes", numbered(self.classes.as_deref().unwrap_or_default())),
            ("Features", numbered(&self.features)),
            ("Markers", done.markers.map(markers).unwrap_or_default()),
            ("Categorical", listed(&encoded)),
            ("Row labels", listed(&done.row_labels)),
            ("Constant", remarked(&done.constant, "left out")),
            ("Thin", counted(&thin)),
            (
                "Missing",
                counted(&[
                    (done.rows_without_target, "row(s) without a target dropped"),
                    (done.rows_dropped, "row(s) with missing cells dropped"),
                    (done.cells_imputed, "cell(s) imputed"),
                ]),
            ),
            (
                "Groups",
                counted(&[
                    (done.groups.unwrap_or(0), "group(s), each left out and tested as one"),
                    (done.copies, "row(s) repeat another, and join its group"),
                ]),
            ),
            ("Covariates", listed(&self.covariates)),
            ("Offset", self.offset.clone().unwrap_or_default()),
        ];
        entries.extend(done.joins.iter().map(|count| ("Joined", count.to_string())));
        entries.extend(done.whole_values.map(|count| {
            let advice = "if they are classes, give it as categorical for probabilities";
            ("Hint", format!("the target has only {count} whole values; {advice}"))
        }));
        for (at, candidate) in self.candidates.iter().enumerate() {
            entries.push((if at == 0 { "Candidates" } else { "" }, self.describe(candidate)));
        }
        entries.retain(|(_, text)| !text.is_empty());
        entries
    }

    fn describe(&self, Candidate { kernel, n, cv_mse, failure }: &Candidate) -> String {
        let outcome = match cv_mse {
            Some(error) => format!("error {}", number(*error, 5)),
            None => failure.clone().unwrap_or_default(),
        };
        let remark = if *n < self.n {
            format!(" on a sample of {n} rows")
        } else if *kernel == self.kernel {
            ", the lowest".into()
        } else {
            String::new()
        };
        format!("{kernel:<26} {outcome}{remark}")
    }
}

/// A first line that names the target, the rows and the kernel, and then the entries.
impl fmt::Display for TableSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} rows, {}", printable(&self.target), self.n, self.kernel)?;
        write_entries(formatter, &self.entries())
    }
}

/// The p-value to two digits, also where it underflows.
impl fmt::Display for TestSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let logarithm = self.log10_p_value;
        if self.p_value.is_normal() || !logarithm.is_finite() {
            return formatter.write_str(&number(self.p_value, 2));
        }
        // The shift makes a mantissa that would round to 10 into 1 of the next decade.
        let exponent = (logarithm - 0.995_f64.log10()).floor();
        write!(formatter, "{:.1}e{exponent}", 10_f64.powf(logarithm - exponent))
    }
}

impl Summary {
    /// The rows, the kernel, the training method and the solver, in a few words.
    pub fn headline(&self) -> String {
        let method = match self.filter {
            Family::Flow => "gradient flow".into(),
            Family::Descent { rate } => format!("descent at the rate {rate}"),
            Family::Ridge => "ridge".into(),
        };
        format!("{} rows, {}, {method} ({} solver)", self.table.n, self.table.kernel, self.solver)
    }

    /// The numbers behind the verdicts, as headings with their text.
    pub fn figures(&self) -> Vec<(&'static str, String)> {
        let (symbol, estimate) = match self.filter {
            Family::Flow => ("t", "t̂"),
            Family::Descent { .. } => ("steps", "steps"),
            Family::Ridge => ("λ", "λ̂"),
        };
        let mut figures = Vec::new();
        if let Some(reml) = self.reml {
            let error = match reml.std_error {
                Some(error) => format!("s.e. {}", number(error, 3)),
                None => reml.status.into(),
            };
            figures.push((
                "REML",
                format!("{estimate} = {} ({error}){}", number(reml.value, 6), self.variances(reml)),
            ));
            figures.extend(self.heritability(reml).map(|text| ("Variance", text)));
        }
        figures.push((
            "Fit",
            format!("{symbol} = {}, df = {}", number(self.stop.value, 6), number(self.stop.df, 5)),
        ));
        for (at, line) in self.linear.iter().flat_map(estimates).enumerate() {
            figures.push((if at == 0 { "Estimates" } else { "" }, line));
        }
        figures.extend(self.score.map(|score| match score {
            Score::TestMse(mse) => ("Test", format!("mean squared error {}", number(mse, 6))),
            Score::TestAccuracy(share) => ("Test", format!("accuracy {:.1}%", 100.0 * share)),
        }));
        figures
    }

    fn heritability(&self, reml: RemlSummary) -> Option<String> {
        let name = match self.table.kernel {
            KernelSummary::Genotypes { .. } | KernelSummary::Supplied => "heritability",
            _ => "the kernel's share",
        };
        let error = match reml.heritability_std_error? {
            Some(error) => format!("s.e. {}", number(error, 3)),
            None => "at its bound".into(),
        };
        let scale = match reml.heritability_scale {
            Some(_) => " on the observed scale of this binary trait, not that of its liability",
            None => "",
        };
        // The likelihood of classes is summed over their indicators, which is no mixed model's.
        let likelihood = match self.table.classes {
            Some(_) => String::new(),
            None => format!("; restricted log-likelihood {:.2}", reml.log_likelihood),
        };
        Some(format!("{name} h² = {} ({error}){scale}{likelihood}", number(reml.heritability?, 4)))
    }

    fn variances(&self, reml: RemlSummary) -> String {
        let noise = number(reml.noise_variance, 6);
        match reml.signal_variance {
            _ if self.table.classes.is_some() => String::new(),
            Some(signal) => {
                format!(", noise variance {noise}, signal variance {}", number(signal, 6))
            }
            None => format!(", σ² = {noise} in flow's own model (the mixed model is ridge's)"),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", printable(&self.table.target), self.headline())?;
        write_entries(formatter, &self.table.entries())?;
        writeln!(formatter)?;
        write_entries(formatter, &self.verdicts.entries())?;
        writeln!(formatter)?;
        write_entries(formatter, &self.figures())
    }
}
