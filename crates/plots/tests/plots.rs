//! The figures and pages, read back through an XML parser.

use eigenflow::nalgebra::DMatrix;
use eigenflow::numerics::Nodes;
use eigenflow::reml::Rule;
use eigenflow::text::number;
use eigenflow::{
    Column, Curve, Draws, Family, Filter, Fitted, Plan, Regression, SolverChoice, Spectrum, Stop,
    Training, Verdicts,
};
use eigenflow_plots::{data_curve, filters, fit_report, learning_curve, train_report};
use roxmltree::Document;

const ROWS: usize = 60;
const MARKUP: &str = "<script>a & \"b\"\u{0}</svg>";

fn features() -> DMatrix<f64> {
    DMatrix::from_fn(ROWS, 4, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin())
}

fn target(name: &str, signal: f64, noise: f64) -> Column<'static> {
    let value = |i: f64| signal * i.sin() + noise * (i * i).cos();
    Column::numbers(name, (1..=ROWS).map(|i| value(i as f64)).collect::<Vec<_>>())
}

fn fit(plan: Plan, signal: f64, noise: f64) -> Fitted {
    Regression { plan, ..Default::default() }.fit(&features(), target("y", signal, noise)).unwrap()
}

/// All the text in the figures of an output, each of which must be well formed and within bounds.
fn labels(output: &str) -> String {
    assert!(!output.contains("NaN") && !output.contains("undefined"));
    let mut text = String::new();
    for (start, _) in output.match_indices("<svg") {
        let svg = Document::parse(output[start..].split_inclusive("</svg>").next().unwrap());
        let svg = svg.unwrap();
        let numbers = |list: &str| -> Vec<i32> {
            list.trim().split([' ', ',']).map(|number| number.parse().unwrap()).collect()
        };
        let bounds = numbers(svg.root_element().attribute("viewBox").unwrap());
        for points in svg.descendants().filter_map(|node| node.attribute("points")) {
            let inside = |at: &[i32]| (0..2).all(|i| (0..=bounds[2 + i]).contains(&at[i]));
            assert!(numbers(points).chunks(2).all(inside), "{points}");
        }
        text.extend(
            svg.descendants().filter(|node| node.has_tag_name("text")).flat_map(|node| node.text()),
        );
    }
    text
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

#[test]
fn numbers_keep_their_significant_digits() {
    for (value, digits, expected) in [
        (1234.5678, 6, "1234.57"),
        (1234.5678, 2, "1200"),
        (999_999.9, 3, "1e6"),
        (-0.000_123_4, 2, "-0.00012"),
        (1.26e-5, 2, "1.3e-5"),
        (-0.0, 3, "0"),
        (7.7, 0, "8"),
        (f64::INFINITY, 3, "∞"),
    ] {
        assert_eq!(number(value, digits), expected);
    }
}

#[test]
fn matched_filters_show_their_half_point_and_largest_difference() {
    let ridge = Filter::ridge(0.01).unwrap();
    let svg = filters(ridge, ridge.matched_flow(), 1.5).unwrap();
    assert_has(&labels(&svg), &["t = 69.3", "flow's half-point, h = 0.01", "0.138 at h = 0.0426"]);
    assert!(filters(ridge, ridge.matched_flow(), f64::NAN).is_err());
}

#[test]
fn filters_are_drawn_anywhere_on_their_paths() {
    let values = [0.0, 1e-320, 1.0, 1e308, f64::INFINITY];
    for (lambda, time) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        for alpha in [1e-9, 1e9] {
            let svg = filters(Filter::ridge(lambda).unwrap(), Filter::flow(time).unwrap(), alpha);
            assert_has(&labels(&svg.unwrap()), &["eigenvalue h"]);
        }
    }
}

#[test]
fn a_learning_curve_is_the_same_in_any_order() {
    let draws = Some(Draws { count: Some(2), modes: Some(100), ..Default::default() });
    let spectrum = Spectrum::power_law(1.5, 3.0).unwrap();
    let curve = Curve { sizes: vec![32, 8, 16], draws, ..Curve::new(spectrum) };
    let mut result = curve.compute().unwrap();
    let svg = learning_curve(&curve, &result).unwrap();
    assert_has(&labels(&svg), &["predicted slope, −2", "Monte Carlo", "±1 standard error"]);
    result.points.reverse();
    assert_eq!(svg, learning_curve(&curve, &result).unwrap());
}

#[test]
fn risks_off_the_axis_are_marked() {
    let law = Spectrum::power_law(1.5, 2.0).unwrap().law().unwrap().truncated(16).unwrap();
    for (noise_variance, sizes, expected) in [
        (0.1, vec![8, 16, 32], "infinite (top edge)"),
        (0.1, vec![16], "infinite (top edge)"),
        (0.0, vec![8, 32], "zero (bottom edge)"),
        (0.0, vec![], "sample size n"),
    ] {
        let curve = Curve { noise_variance, sizes, value: Some(0.0), ..Curve::new(law.into()) };
        let text = labels(&learning_curve(&curve, &curve.compute().unwrap()).unwrap());
        assert_has(&text, &[expected]);
        assert!(!text.contains("slope"));
    }
}

#[test]
fn user_text_stays_text() {
    let (x, y) = (features(), target(MARKUP, 1.0, 1.0));
    let page = fit_report(MARKUP, &[Regression::default().fit(&x, y.clone()).unwrap()]).unwrap();
    assert_eq!(page.matches("&lt;script&gt;a &amp; &quot;b&quot; &lt;/svg&gt;").count(), 3);
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));

    let mut curve = Regression::default().learning_curve((&x).into(), &y, None, None).unwrap();
    curve.table.target = MARKUP.repeat(1000);
    let text = labels(&data_curve(&curve).unwrap());
    assert_has(&text, &["Test error of <script>a & \"b\" </svg>", "…", "forecast"]);
    assert!(text.len() < 500);
}

#[test]
fn every_kind_of_fit_has_a_report() {
    let stops = [Stop::Auto, Stop::Cv, Stop::At(0.0), Stop::At(3.0), Stop::At(f64::INFINITY)];
    for family in [Family::Flow, Family::Ridge, Family::Descent { rate: 0.1 }] {
        for stop in stops {
            let plan = Plan { family, stop, always_cross_validate: true, ..Default::default() };
            let fits = [fit(plan, 1.0, 1.0), fit(plan, 0.0, 1e-12), fit(plan, 1e12, 0.0)];
            let page = fit_report("fits", &fits).unwrap();
            assert_eq!(page.matches("<svg").count(), 9);
            assert_has(&labels(&page), &["REML: ", "cross-validation: ", "leave-one-out error"]);
        }
    }
    let mut lanczos = Regression::default();
    lanczos.solving.solver = SolverChoice::Lanczos;
    let page = fit_report("fits", &[lanczos.fit(&features(), target("y", 1.0, 1.0)).unwrap()]);
    assert_has(&labels(&page.unwrap()), &["eigenvalues are estimated", "10-fold error"]);
}

#[test]
fn a_fit_without_reml_or_cross_validation_says_so() {
    let plan =
        Plan { family: Family::Descent { rate: 1.5 }, stop: Stop::At(3.0), ..Default::default() };
    let fitted = fit(plan, 1.0, 1.0);
    let Verdicts { stop, error, .. } = fitted.summary().verdicts;
    assert_eq!(stop, "Stopped at 3 steps, as asked. REML needs a smaller learning rate.");
    assert_has(&error, &["skipped"]);
    assert_has(&labels(&fit_report("fit", &[fitted]).unwrap()), &["gradient descent, 3 steps"]);
}

#[test]
fn the_stop_names_its_rule_and_reason() {
    let mut fitted = fit(Plan::default(), 1.0, 1.0);
    for (rule, gain, expected) in [
        (Rule::Reml, 0.1, ["REML's choice.", "by 0.1, within its standard error of 0.2"]),
        (Rule::Reml, 0.3, ["REML's choice, as asked.", "by 0.3, more than"]),
        (Rule::Cv, 0.3, ["cross-validation's choice.", "by 0.3, more than"]),
        (Rule::Cv, 0.0, ["cross-validation's choice, as asked.", "no lower error"]),
    ] {
        fitted.analysis.rule = rule;
        fitted.analysis.cv.as_mut().unwrap().gain = Some((gain, 0.2));
        assert_has(&fitted.summary().verdicts.stop, &expected);
    }
}

#[test]
fn a_p_value_survives_underflow() {
    let mut fitted = fit(Plan::default(), 1.0, 1.0);
    for (logarithm, expected) in [
        (-0.5, "no evidence of anything to learn (p = 0.32,"),
        (-1.5, "weak evidence of something to learn (p = 0.032,"),
        (-1000.5, "is something to learn (p = 3.2e-1001,"),
        (-1000.001, "(p = 1.0e-1000,"),
    ] {
        fitted.analysis.test.log10_p_value = logarithm;
        assert_has(&fitted.summary().verdicts.signal, &[expected]);
    }
}

#[test]
fn a_large_spectrum_makes_a_small_page() {
    let mut fitted = fit(Plan::default(), 1.0, 1.0);
    let eigenvalues: Vec<f64> = (1..=100_000).map(|k| f64::from(k).powf(-1.5)).collect();
    fitted.analysis.spectrum = Nodes::counting(&eigenvalues, eigenvalues.len());
    assert!(fit_report("large", &[fitted]).unwrap().len() < 200_000);
}

#[test]
fn a_network_is_drawn_beside_its_flow() {
    let (x, y) = (features(), target("y", 1.0, 0.5));
    let (inputs, training) = ((&x).into(), Training { width: 8, ..Default::default() });
    let report = |steps: f64, test| {
        let training = Training { stop: Stop::At(steps), ..training.clone() };
        labels(&train_report("network", &training.run(&inputs, &y, test).unwrap()).unwrap())
    };
    assert_has(&report(20.0, Some((&inputs, &y))), &["network, test rows", "stopped: 20 steps"]);
    assert!(!report(1.0, None).contains("test rows"));
    assert!(!report(0.0, None).contains("network"));
}
