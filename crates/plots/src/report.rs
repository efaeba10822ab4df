//! The self-contained page. maud escapes every piece of text, and plotters does so inside figures.

use eigenflow::{Fitted, Trained};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::chart::{Chart, svg};
use crate::{Error, fit_charts, number, verdicts};

const STYLE: &str = "
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 760px; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.4rem 1.2rem }
dt { font-weight: 600 }
dd, figure { margin: 0 }
svg { width: 100%; height: auto; margin-top: 1.2rem; border: 1px solid #8886; border-radius: 6px }
footer { margin-top: 2rem; opacity: 0.75 }
";

/// A page with the verdicts and figures of each fit.
pub fn fit_report(title: &str, fits: &[Fitted]) -> Result<String, Error> {
    Ok(page(title, fits.iter().map(|fitted| section(fitted, None)).collect::<Result<_, _>>()?))
}

/// The same page for a network, which it also shows beside its kernel's flow.
pub fn train_report(title: &str, trained: &Trained) -> Result<String, Error> {
    Ok(page(title, vec![section(&trained.fitted, Some(trained))?]))
}

fn section(fitted: &Fitted, trained: Option<&Trained>) -> Result<Markup, Error> {
    let (analysis, features) = (&fitted.analysis, fitted.model.features());
    let charts = [trained.map(fit_charts::network), fit_charts::errors(analysis), fit_charts::covariance(analysis), Some(fit_charts::spectrum(analysis))];
    let figures = charts.into_iter().flatten().map(|chart: Chart| svg(&[chart])).collect::<Result<Vec<_>, _>>()?;
    Ok(html! {
        h2 { (fitted.model.target()) }
        dl {
            @for (heading, text) in verdicts(fitted) { dt { (heading) } dd { (text) } }
            @if let Some(trained) = trained {
                dt { "Network" }
                dd { "It departed from its kernel's flow by " (number(100.0 * trained.departure, 2)) "% of the fitted change." }
            }
            dt { "Data" }
            dd {
                (fitted.usage.rows.len()) " rows"
                @if !features.is_empty() { "; " (features.len()) " features: " (features[..features.len().min(30)].join(", ")) }
                @if features.len() > 30 { ", …" }
            }
        }
        @for figure in figures { figure { (PreEscaped(figure)) } }
    })
}

fn page(title: &str, sections: Vec<Markup>) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (title) }
                @for part in sections { section { (part) } }
                footer { "Made by eigenflow. The inference assumes independent rows, a fixed kernel and squared loss." }
            }
        }
    };
    page.into_string()
}
