//! The file of `--effects`.

use std::path::Path;

use anyhow::Result;
use eigenflow::text::guarded;
use eigenflow::{Effects, Fitted};

use super::notice;

/// Writes a row for everyone, under their `ids` or else their numbers from 1.
pub fn write(
    path: &Path,
    ids: Option<Vec<String>>,
    fits: &[Fitted],
    effects: &[Effects],
) -> Result<()> {
    let Some(first) = effects.first() else { return Ok(()) };
    let mut headings = vec!["id".to_owned()];
    for fitted in fits {
        headings.extend(["prediction", "effect", "reliability"].map(|heading| match fits.len() {
            1 => heading.to_owned(),
            _ => format!("{heading}_{}", fitted.model.target()),
        }));
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(headings)?;
    let numbers = || (1..=first.effects.len()).map(|number| number.to_string()).collect();
    for (row, id) in ids.unwrap_or_else(numbers).iter().chain(&first.others).enumerate() {
        let cells = effects.iter().map(|one| {
            (one.predictions[row], one.effects[row], one.reliabilities.as_ref().map(|all| all[row]))
        });
        writer.serialize((guarded(&id.replace('\t', " ")), cells.collect::<Vec<_>>()))?;
    }
    if effects.iter().any(|one| one.reliabilities.is_none()) {
        notice(
            "the reliabilities are left empty, since only the dense solver (--solver dense) gives them",
        );
    }
    Ok(eigenflow::write_atomically(path, &writer.into_inner()?)?)
}
