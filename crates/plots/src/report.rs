//! Self-contained HTML pages.

use eigenflow::{Fitted, Trained};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::chart::Chart;
use crate::text::{method, printable};
use crate::{Error, diagnostics, network_verdicts, verdicts};

/// One HTML page with a section for each target: the verdicts, the spectrum with the chosen
/// filter, the ESC and the error along the path. It has no scripts and loads nothing.
///
/// # Errors
/// [`Error::Drawing`].
pub fn fit_report(title: &str, fits: &[Fitted]) -> Result<String, Error> {
    let sections: Result<Vec<_>, _> =
        fits.iter().map(|fit| section(fit, verdicts(fit), None, None)).collect();
    Ok(page(title, &sections?))
}

/// The page of [`fit_report`] for a network, with its errors beside those of its kernel's flow.
///
/// # Errors
/// [`Error::Drawing`].
pub fn train_report(title: &str, trained: &Trained) -> Result<String, Error> {
    let premise = "These answers are those of the network's initial tangent kernel. They hold for \
                   the network as far as it follows that kernel's flow.";
    Ok(page(
        title,
        &[section(
            &trained.fitted,
            network_verdicts(trained),
            Some(premise),
            diagnostics::network(trained),
        )?],
    ))
}

fn page(title: &str, sections: &[Markup]) -> String {
    let title = printable(title);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { (title) }
                @for section in sections { (section) }
            }
        }
    };
    page.into_string()
}

fn section(
    fitted: &Fitted,
    answers: [(&str, String); 3],
    premise: Option<&str>,
    extra: Option<Chart>,
) -> Result<Markup, Error> {
    let Fitted { analysis, usage, model } = fitted;
    let charts = [
        extra,
        Some(diagnostics::spectrum(analysis)),
        diagnostics::covariance(analysis),
        diagnostics::path(fitted),
    ];
    let omissions = [
        ("Rows without a target", usage.without_target),
        ("Rows dropped for a missing cell", usage.dropped),
        ("Cells imputed", usage.imputed),
        ("Constant features left out", usage.constant.len()),
    ];
    Ok(html! {
        section {
            h2 { (printable(model.target())) }
            p.note {
                (usage.rows.len()) " rows, " (method(analysis.fit.filter.family())) ", "
                (analysis.solver) " solver."
                @for (what, count) in omissions {
                    @if count > 0 { " " (what) ": " (count) "." }
                }
            }
            dl {
                @for (heading, answer) in answers { dt { (heading) } dd { (answer) } }
            }
            @if let Some(premise) = premise { p.note { (premise) } }
            @for chart in charts.iter().flatten() { figure { (PreEscaped(chart.svg()?)) } }
        }
    })
}
