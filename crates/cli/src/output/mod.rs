//! What the commands write: notices, progress, tables of text, and files.

pub mod fits;

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use eigenflow::{Predictions, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A name from a file could otherwise break a line or steer the terminal.
fn printable(line: &str) -> String {
    line.replace(char::is_control, " ")
}

/// Writes one line to standard error. If that fails there is nowhere left to say so.
pub fn notice(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// Says what a prediction did about cells that it could not use.
pub fn notice_substitutions(predictions: &Predictions) {
    for cells in &predictions.substitutions {
        if cells.missing > 0 {
            notice(&format!(
                "{} missing cell(s) in {:?} took the training mean",
                cells.missing, cells.column
            ));
        }
        if cells.unseen > 0 {
            notice(&format!(
                "{} cell(s) in {:?} hold a category unseen in training, which gets no effect of its own",
                cells.unseen, cells.column
            ));
        }
    }
}

/// The lines as one text.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

/// One JSON document. Infinities become `null`.
pub fn json(document: &serde_json::Value) -> String {
    format!("{document:#}\n")
}

/// The word that stands beside a number which JSON may have to write as `null`.
pub fn status(value: f64) -> &'static str {
    if value.is_finite() { "finite" } else { "infinite" }
}

/// Right-aligned columns under their headings. A column with no cells is left out.
pub fn aligned<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Option<String>; N]>,
) -> Vec<String> {
    let rows: Vec<_> =
        [headings.map(|heading| Some(heading.to_owned()))].into_iter().chain(rows).collect();
    let shown = (0..N).filter(|&column| rows[1..].iter().any(|row| row[column].is_some()));
    let widths: Vec<(usize, usize)> = shown
        .map(|column| {
            (
                column,
                rows.iter()
                    .flat_map(|row| &row[column])
                    .map(|cell| cell.chars().count())
                    .max()
                    .unwrap_or(0),
            )
        })
        .collect();
    rows.iter()
        .map(|row| {
            widths
                .iter()
                .map(|&(column, width)| {
                    format!("  {:>width$}", row[column].as_deref().unwrap_or("-"))
                })
                .collect()
        })
        .collect()
}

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
        // A decomposition reports only as it begins, so it cannot wait for the half second.
        if step.stage == "decomposing" || start.elapsed() > Duration::from_millis(500) {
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

/// Refuses, before any work, outputs that have no folder or would replace an input or each other.
pub fn check_paths(
    outputs: &[Option<&Path>],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let mut taken: Vec<_> = inputs.into_iter().flat_map(|path| resolved(path.as_ref())).collect();
    for path in outputs.iter().flatten() {
        let (shown, full) = (path.display(), resolved(path)?);
        ensure!(!full.is_dir(), "cannot write {shown}: it is a folder");
        ensure!(
            full.parent().is_some_and(Path::is_dir),
            "cannot write {shown}: its folder does not exist"
        );
        ensure!(
            !taken.contains(&full),
            "will not write {shown}: this command already reads or writes that file"
        );
        taken.push(full);
    }
    Ok(())
}

/// Draws a figure or a page, and writes it atomically, if a path was given.
pub fn write(
    path: Option<&Path>,
    draw: impl FnOnce() -> Result<String, eigenflow_plots::Error>,
) -> Result<()> {
    path.map_or(Ok(()), |path| Ok(eigenflow::write_atomically(path, draw()?.as_bytes())?))
}
