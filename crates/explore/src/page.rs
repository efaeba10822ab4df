//! The page: its text, its presets, and a slider for each setting.

use eigenflow::text::number;
use maud::{DOCTYPE, Markup, html};

use crate::references::{Reference, references};
use crate::settings::{ALPHA, ALPHA_PRIME, FILTER_ALPHA, LAMBDA, NOISE, Setting, TIME, Travel};

pub const STYLE: &str = include_str!("../page/page.css");
pub const SCRIPT: &str = include_str!("../page/page.js");
pub const ICON: &str = include_str!("../page/icon.svg");

/// A logarithmic slider's step, in decades.
const LOGARITHMIC_STEP: f64 = 0.05;

/// The name of each preset, with its settings.
const FILTER_PRESETS: [(&str, &str); 4] = [
    ("Matched", "lambda=0.01&time=69.3147&filter-alpha=1.5"),
    ("t = 1/λ", "lambda=0.01&time=100&filter-alpha=1.5"),
    ("Stopped early", "lambda=0.001&time=10&filter-alpha=1.5"),
    ("Heavy tail", "lambda=0.01&time=69.3147&filter-alpha=1.1"),
];
const CURVE_PRESETS: [(&str, &str); 5] = [
    ("Noisy", "alpha=1.5&alpha-prime=2&noise=0.01"),
    ("No noise", "alpha=1.5&alpha-prime=2&noise=0"),
    ("Saturation", "alpha=1.5&alpha-prime=5&noise=0"),
    ("A logarithm", "alpha=1.5&alpha-prime=4&noise=0"),
    ("Flow beats ridge", "alpha=1.1&alpha-prime=8&noise=0.1"),
];

pub fn html() -> Result<String, eigenflow::Error> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "eigenflow explorer" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/page.css";
                script type="module" src="/page.js" {}
            }
            body {
                p #gone role="alert" hidden {
                    "The server has gone, so the figures no longer follow the sliders. Start "
                    code { "eigenflow explore" } " again."
                }
                header {
                    h1 { "eigenflow " span { "explorer" } }
                    nav aria-label="Sections" {
                        a href="#filters" { "Filters" }
                        a href="#curves" { "Learning curves" }
                        a href="#references" { "Known values" }
                    }
                }
                main {
                    noscript { p .refusal { "The sliders need JavaScript." } }
                    (filters())
                    (curves())
                    (known_values(&references()?))
                }
            }
        }
    };
    Ok(page.into_string())
}

fn filters() -> Markup {
    html! {
        section #filters {
            h2 { "Filters" }
            p .lead {
                "A fit keeps the share φ(h) of a direction whose eigenvalue is h. Ridge keeps "
                span .formula { "h/(h + λ)" } ", and gradient flow stopped at the time t keeps "
                span .formula { "1 − e" sup { "−th" } } ". Match the points where they keep one "
                "half, and watch the strip: ridge lets more of the weak directions in, and holds "
                "back more of the strong ones."
            }
            (presets(&FILTER_PRESETS))
            (bench(&[LAMBDA, TIME, FILTER_ALPHA], html! {
                button #match .primary type="button" { "Match the half-points" }
            }))
            p .caveat {
                "The degrees of freedom, df, are the sum of φ over all the eigenvalues k"
                sup { "−α" } ". The picture does not show which filter predicts better: that "
                "depends on the target and the noise."
            }
        }
    }
}

fn curves() -> Markup {
    html! {
        section #curves {
            h2 { "Learning curves" }
            p .lead {
                "Direction k has the eigenvalue k" sup { "−α" } ", and a share of the target that "
                "falls as k" sup { "−α′" } ". The curves give the error above the noise after n "
                "rows, with the best λ or t for each n. Raise α′ and they steepen, until ridge "
                "saturates at " span .formula { "α′ = 2α + 1" } "."
            }
            (presets(&CURVE_PRESETS))
            (bench(&[ALPHA, ALPHA_PRIME, NOISE], html! {
                button #simulate .primary type="button" { "Run the Monte Carlo" }
                button #pin type="button" { "Pin" }
                button #unpin type="button" disabled { "Unpin" }
                p #progress role="status" {}
            }))
            p .caveat {
                "Ridge's and flow's curves are deterministic equivalents: formulas that become "
                "exact as n grows. The Monte Carlo checks them on random rows, and its error bars "
                "are often smaller than its points. The heuristic learns the leading directions "
                "perfectly and ignores the rest. Slopes are measured over the last decade of n. "
                "The picture is of a linear model on Gaussian features, tuned with knowledge of "
                "the target. It does not show feature learning, or why data has such a spectrum."
            }
        }
    }
}

fn known_values(references: &[Reference]) -> Markup {
    html! {
        section #references {
            h2 { "Known values" }
            p .lead {
                "The solvers computed these when the page was loaded. The slopes are ridge's "
                "without noise, where the theory expects " span .formula { "−min(α′ − 1, 2α)" } "."
            }
            table {
                tr {
                    @for heading in ["Quantity", "Expected", "Computed", "Agrees"] {
                        th scope="col" { (heading) }
                    }
                }
                @for reference in references {
                    tr {
                        th scope="row" { (reference.name) }
                        td { (reference.expected) }
                        td { (reference.computed) }
                        @if reference.agrees { td .agrees { "yes" } } @else { td .differs { "no" } }
                    }
                }
            }
        }
    }
}

fn presets(presets: &[(&str, &str)]) -> Markup {
    html! {
        div .presets role="group" aria-label="Presets" {
            @for (name, settings) in presets {
                button type="button" data-preset=(settings) { (name) }
            }
        }
    }
}

/// The controls, and the places that the script fills with an answer.
fn bench(settings: &[Setting], actions: Markup) -> Markup {
    html! {
        div .bench {
            figure {}
            div .controls {
                @for setting in settings { (slider(setting)) }
                p .refusal role="alert" {}
                div .actions { (actions) }
            }
            div .reading {
                table {}
                div .notes {}
            }
            div .downloads {
                button type="button" data-download="svg" disabled { "Download the figure (SVG)" }
                button type="button" data-download="csv" disabled { "Download the numbers (CSV)" }
            }
        }
    }
}

/// A slider, with a box for an exact value.
fn slider(setting: &Setting) -> Markup {
    let (least, most) = (setting.least, setting.most);
    let (travel, low, high, step) = match setting.travel {
        Travel::Linear(step) => ("linear", least, most, step),
        Travel::Logarithmic => ("log", least.log10(), most.log10(), LOGARITHMIC_STEP),
        Travel::LogarithmicOrZero => {
            ("log-or-zero", least.log10() - LOGARITHMIC_STEP, most.log10(), LOGARITHMIC_STEP)
        }
    };
    let name = format!("{}, {}", setting.symbol, setting.meaning);
    html! {
        div .setting data-name=(setting.name) data-travel=(travel) {
            label for=(setting.name) { b { (setting.symbol) } " " (setting.meaning) }
            input type="text" inputmode="decimal" autocomplete="off" spellcheck="false"
                aria-label={ (name) ", exact value" } value=(number(setting.default, 6));
            input #(setting.name) type="range" autocomplete="off"
                min=(number(low, 6)) max=(number(high, 6)) step=(step);
        }
    }
}
