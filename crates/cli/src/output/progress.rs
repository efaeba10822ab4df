use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use eigenflow::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shows long work on a terminal, from when it has taken half a second until this value is dropped.
pub fn progress() -> Progress {
    if !std::io::stderr().is_terminal() {
        return Progress::default();
    }
    let (start, bar) = (Instant::now(), OnceLock::new());
    let style = |template| {
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
    };
    Progress::new(move |step| {
        if start.elapsed() > Duration::from_millis(500) {
            let bar: &ProgressBar =
                bar.get_or_init(|| ProgressBar::no_length().with_finish(ProgressFinish::AndClear));
            if bar.message() != step.stage {
                bar.set_style(style(match step.total {
                    Some(_) => "{msg} {wide_bar} {pos}/{len}, {eta} left",
                    None if step.stage == "decomposing" => "{spinner} {msg}, {elapsed}",
                    None => "{spinner} {msg}: {pos}, {elapsed}",
                }));
                bar.set_message(step.stage);
                bar.reset_eta();
                bar.enable_steady_tick(Duration::from_millis(200));
            }
            bar.set_length(step.total.unwrap_or(0) as u64);
            bar.set_position(step.done as u64);
        }
        ControlFlow::Continue(())
    })
}
