use anyhow::Result;
use eigenflow::de::{Forecast, SamplePoint};
use eigenflow::text::number;
use eigenflow::{DataCurve, finiteness};
use serde_json::{Value, json};

use super::{Arguments, FilterName};
use crate::commands::only;
use crate::input::Dataset;
use crate::output;

const STANDS_IN: &str = "Ridge's curve stands in for flow's; their refits differ by a few percent.";

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { roles, model, n, lambda, .. } = arguments;
    let Dataset { inputs, targets, .. } = roles.load(&model.extras, &arguments.reader)?;
    let sizes = (!n.is_empty()).then_some(n.as_slice());
    let curve = model.regression(roles)?.learning_curve(inputs, only(&targets)?, sizes, *lambda)?;
    output::write(arguments.plot.as_deref(), || eigenflow_plots::data_curve(&curve))?;
    let for_flow = arguments.filter == Some(FilterName::Flow);
    if arguments.json {
        if for_flow {
            output::notice(STANDS_IN);
        }
        return Ok(output::json(&fields(&curve)?));
    }

    let measured = |at: &SamplePoint| {
        let [lambda, df] = [at.lambda, at.df1].map(|value| Some(number(value, 4)));
        [Some(at.size.to_string()), lambda, df, Some(number(at.test_mse, 6)), None]
    };
    let forecast = |at: &Forecast| {
        let band = format!("{} to {}", number(at.lower, 4), number(at.upper, 4));
        [Some(at.size.to_string()), None, None, Some(number(at.test_mse, 4)), Some(band)]
    };
    let ahead = if sizes.is_some() { &curve.forecasts[..] } else { &curve.outlook[..] };
    let rows = curve.points.iter().map(measured).chain(ahead.iter().map(forecast));
    let mut lines =
        output::aligned(["n", "ridge's λ", "df₁", "test error", "forecast's band"], rows)?;
    lines.push(format!(
        "  The local exponent is {0}: at the full size, 1% more rows lower the test error by {0}%.",
        number(curve.trend.exponent, 3)
    ));
    lines.push(format!("  {}", curve.verdict()));
    lines.extend(for_flow.then(|| format!("  {STANDS_IN}")));
    Ok(format!("{}\n\n{}", curve.table, output::lines(lines)))
}

fn fields(curve: &DataCurve) -> Result<Value> {
    let measured = |at: &SamplePoint| {
        json!({
            "n": at.size,
            "lambda": at.lambda,
            "kappa": at.kappa,
            "df1": at.df1,
            "df2": at.df2,
            "test_mse": at.test_mse,
            "status": finiteness(at.test_mse),
        })
    };
    let forecast = |at: &Forecast| {
        json!({
            "n": at.size,
            "test_mse": at.test_mse,
            "status": finiteness(at.test_mse),
            "forecast": {"lower": at.lower, "upper": at.upper},
        })
    };
    let mut fields = serde_json::to_value(&curve.table)?;
    fields["exponent"] = json!({"local": curve.trend.exponent});
    fields["points"] =
        curve.points.iter().map(measured).chain(curve.forecasts.iter().map(forecast)).collect();
    fields["outlook"] = curve.outlook.iter().map(forecast).collect();
    fields["verdict"] = curve.verdict().into();
    Ok(fields)
}
