//! Self-contained HTML pages.

use eigenflow::text::printable;
use eigenflow::{Fitted, Summary, Trained};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::chart::Chart;
use crate::{Error, diagnostics};

/// One HTML page with a section for each target: the verdicts, the spectrum with the chosen
/// filter, the ESC and the error along the path. It has no scripts and loads nothing.
///
/// # Errors
/// [`Error::Drawing`].
pub fn fit_report(title: &str, fits: &[Fitted]) -> Result<String, Error> {
    let sections: Result<Vec<_>, _> = fits
        .iter()
        .map(|fit| section(fit, &Summary::without_coefficients(fit), None, None))
        .collect();
    Ok(page(title, &sections?))
}

/// One section of [`fit_report`] without its page, as a notebook shows it.
///
/// # Errors
/// [`Error::Drawing`].
pub fn fit_section(fit: &Fitted) -> Result<String, Error> {
    Ok(section(fit, &Summary::without_coefficients(fit), None, None)?.into_string())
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
            &trained.summary(),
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
    summary: &Summary,
    premise: Option<&str>,
    extra: Option<Chart>,
) -> Result<Markup, Error> {
    let analysis = &fitted.analysis;
    let charts = [
        extra,
        Some(diagnostics::spectrum(analysis)),
        diagnostics::covariance(analysis),
        diagnostics::path(fitted),
    ];
    let details = [summary.table.entries(), summary.figures()].concat();
    Ok(html! {
        section {
            h2 { (printable(&summary.table.target)) }
            p.note { (summary.headline()) }
            dl {
                @for (heading, answer) in summary.verdicts.entries() { dt { (heading) } dd { (answer) } }
            }
            dl.note {
                @for (heading, text) in details { dt { (heading) } dd { (printable(&text)) } }
            }
            @if let Some(premise) = premise { p.note { (premise) } }
            @for chart in charts.iter().flatten() { figure { (PreEscaped(chart.svg()?)) } }
        }
    })
}
