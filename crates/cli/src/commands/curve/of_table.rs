use std::collections::HashSet;

use anyhow::{Result, ensure};
use eigenflow::de::SamplePoint;
use eigenflow_plots::number;
use serde_json::json;

use super::{Arguments, FilterName};
use crate::commands::only;
use crate::input::Dataset;
use crate::output::{self, fits, status};

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { roles, model, n, .. } = arguments;
    ensure!(arguments.filter != Some(FilterName::Flow), "the curve of a table is for ridge only");
    let Dataset { inputs, targets, labels, needs } =
        roles.load(&model.extras, &arguments.reader)?;
    let (target, mut features): (_, Vec<String>) =
        (only(&targets)?, inputs.features().iter().map(|column| column.name.clone()).collect());
    let curve = model.regression(roles)?.learning_curve(
        inputs,
        target,
        (!n.is_empty()).then_some(n),
        arguments.lambda,
    )?;
    let constant: HashSet<&String> = curve.usage.constant.iter().collect();
    features.retain(|name| !constant.contains(name));
    output::write(arguments.plot.as_deref(), || eigenflow_plots::data_curve(&target.name, &curve))?;
    if arguments.json {
        let fields = |at: &SamplePoint| json!({"n": at.size, "lambda": at.lambda, "kappa": at.kappa, "df1": at.df1, "df2": at.df2, "test_mse": at.test_mse, "status": status(at.test_mse)});
        return Ok(output::json(&json!({
            "target": target.name,
            "n": curve.usage.rows.len(),
            "features": features,
            "preprocessing": fits::usage_fields(&curve.usage, &labels),
            "exponent": {"local": curve.local_exponent},
            "points": curve.points.iter().map(fields).collect::<Vec<_>>(),
        })));
    }
    let mut lines = vec![format!(
        "{}: {} rows, {}, ridge",
        target.name,
        curve.usage.rows.len(),
        model.describe(needs.gram)
    )];
    lines.extend(fits::usage_lines(
        &curve.usage,
        &features.iter().map(String::as_str).collect::<Vec<_>>(),
        &labels,
    ));
    lines.push(String::new());
    let row = |at: &SamplePoint| {
        [at.size.to_string(), number(at.lambda, 4), number(at.df1, 4), number(at.test_mse, 6)]
            .map(Some)
    };
    lines.extend(output::aligned(["n", "λ", "df₁", "test error"], curve.points.iter().map(row))?);
    lines.push(format!(
        "  The local exponent is {0}: at the full size, 1% more rows lower the test error by {0}%.",
        number(curve.local_exponent, 3)
    ));
    Ok(output::lines(lines))
}
