use std::path::PathBuf;

use anyhow::Result;
use eigenflow::text::number;
use eigenflow::{Comparison, Filter};
use serde_json::json;

use crate::output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// Ridge's penalty
    #[arg(long, value_name = "L")]
    lambda: f64,
    /// Flow's time [default: ln 2/λ, which matches the half-points]
    #[arg(long, value_name = "T")]
    time: Option<f64>,
    /// The exponent of the spectrum k^(−α) over which df is summed
    #[arg(long, value_name = "A", default_value_t = Comparison::ALPHA)]
    alpha: f64,
    /// Draw both filters
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Comparison { ridge, flow, alpha, df, difference } =
        Comparison::new(arguments.lambda, arguments.time, arguments.alpha)?;
    let lambda = ridge.value();
    output::check_paths(&[arguments.plot.as_deref()], [""; 0])?;
    output::write(arguments.plot.as_deref(), || eigenflow_plots::filters(ridge, flow, alpha))?;
    if arguments.json {
        return Ok(output::json(&json!({
            "alpha": alpha,
            "ridge": {"lambda": lambda, "half_point": ridge.half_point(), "df": df[0]},
            "flow": {"time": flow.value(), "half_point": flow.half_point(), "df": df[1]},
            "largest_difference": {"size": difference.size, "eigenvalue": difference.eigenvalue},
        })));
    }
    let row = |(name, symbol, filter, df): (&str, &str, Filter, f64)| {
        [
            name.into(),
            format!("{symbol} = {}", number(filter.value(), 6)),
            number(filter.half_point(), 6),
            number(df, 6),
        ]
        .map(Some)
    };
    let mut lines = output::aligned(
        ["", "", "half-point", &format!("df over k^(−{alpha})")],
        [("ridge", "λ", ridge, df[0]), ("flow", "t", flow, df[1])].map(row),
    )?;
    let [size, place, relative] =
        [(difference.size, 5), (difference.eigenvalue, 6), (difference.eigenvalue / lambda, 6)]
            .map(|(value, digits)| number(value, digits));
    lines.push(format!("  They differ by at most {size}, at h = {place} = {relative} λ."));
    Ok(output::lines(lines))
}
