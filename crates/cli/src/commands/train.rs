use anyhow::Result;
use eigenflow::text::number;
use eigenflow::{Checkpoint, Training};
use serde_json::json;

use super::{Outcome, only, summaries};
use crate::input::{Dataset, Extras, Reader, Roles};
use crate::output;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The units in each hidden layer
    #[arg(long, default_value_t = Training::default().width)]
    width: usize,
    /// The number of hidden layers
    #[arg(long, default_value_t = Training::default().depth)]
    depth: usize,
    /// The rate, for the loss (1/2n)‖f − y‖²
    #[arg(long, value_name = "R", default_value_t = Training::default().rate)]
    learning_rate: f64,
    /// Carry the curves on to this step, for comparison; the model stays where it stopped
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    outcome: Outcome,
    #[command(flatten)]
    reader: Reader,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let Arguments { roles, outcome, reader, width, depth, .. } = arguments;
    let test = outcome.test_rows(roles);
    outcome.check_paths(None, roles.files(&Extras::default()), &test)?;
    let Dataset { inputs, targets, needs } = roles.load(&Extras::default(), reader)?;
    let test = test.files().next().map(|_| test.load(&needs, reader)).transpose()?;
    let trained = Training {
        width: *width,
        depth: *depth,
        rate: arguments.learning_rate,
        stop: outcome.stop,
        tails: outcome.tails(),
        always_cross_validate: outcome.needs_cross_validation(),
        continue_to: arguments.steps.unwrap_or(0),
        missing: roles.missing(),
        seed: outcome.seed,
        progress: output::progress(),
    }
    .run(
        &inputs,
        only(&targets)?,
        test.as_ref().map(|test| (&test.inputs, &test.targets[0])),
    )?;

    let fitted = &trained.fitted;
    let summary = summaries([trained.summary()], &[&fitted.model], test.as_ref())?.remove(0);
    outcome.write(&[&fitted.model], || eigenflow_plots::train_report(&roles.title(), &trained))?;
    if outcome.json {
        let point = |at: &Checkpoint| {
            json!({
                "step": at.step,
                "network_train_mse": at.network_train,
                "kernel_train_mse": at.kernel_train,
                "network_test_mse": at.network_test,
                "kernel_test_mse": at.kernel_test,
            })
        };
        let mut fields = serde_json::to_value(summary)?;
        fields["steps_taken"] = trained.steps.into();
        fields["target_error"] = trained.target_error.into();
        fields["ending"] = trained.ending.name().into();
        fields["departure"] = trained.departure.into();
        fields["curves"] = trained.curves.iter().map(point).collect();
        return Ok(output::fits::document(vec![fields]));
    }
    let mut lines = vec![String::new()];
    lines.push(format!("  The expected error and the fit are those of the network's kernel, from whose flow it departed by {}%. Errors:", number(100.0 * trained.departure, 2)));
    let count = trained.curves.len();
    let shown = trained.curves.iter().enumerate().filter(|(at, point)| {
        at % count.div_ceil(8) == 0 || at + 1 == count || point.step == trained.steps
    });
    let row = |(_, at): (usize, &Checkpoint)| {
        let [a, b, c, d] =
            [Some(at.network_train), Some(at.kernel_train), at.network_test, at.kernel_test]
                .map(|error| error.map(|error| number(error, 5)));
        [Some(at.step.to_string()), a, b, c, d]
    };
    lines.extend(output::aligned(
        ["step", "network train", "flow train", "network test", "flow test"],
        shown.map(row),
    )?);
    Ok(format!("{summary}\n{}", output::lines(lines)))
}
