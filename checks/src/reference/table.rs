//! A table of numbers as text, and its comparison cell by cell.

use anyhow::Result;

/// How far a cell may move.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// Not at all: the cell names its row.
    Key,
    /// By this share of its value.
    Relative(f64),
    /// By the first number's share of its value, plus the second.
    Floored(f64, f64),
}

impl Tolerance {
    fn allows(self, old: f64, new: f64) -> bool {
        let (share, floor) = match self {
            Self::Key => return false,
            Self::Relative(share) => (share, 0.0),
            Self::Floored(share, floor) => (share, floor),
        };
        old.is_finite() && (new - old).abs() <= share * old.abs() + floor
    }

    fn describe(self) -> String {
        match self {
            Self::Key => "exact".into(),
            Self::Relative(share) => format!("rel {share:e}"),
            Self::Floored(0.0, floor) => format!("abs {floor:e}"),
            Self::Floored(share, floor) => format!("rel {share:e} + {floor:e}"),
        }
    }
}

/// The cells that name a row, and its numbers.
pub type Row = (Vec<String>, Vec<f64>);

/// One snapshot table.
pub struct Table {
    /// Its file is `reference/{name}.snap`.
    pub name: &'static str,
    /// What it shows.
    pub title: &'static str,
    /// The heading and the tolerance of each column.
    pub columns: &'static [(&'static str, Tolerance)],
    /// Computes it.
    pub rows: fn() -> Result<Vec<Row>>,
}

impl Table {
    /// The table as the solvers compute it now, with the tolerances under the headings.
    pub fn render(&self) -> Result<String> {
        let mut lines: Vec<Vec<String>> = vec![
            self.columns.iter().map(|column| column.0.into()).collect(),
            self.columns.iter().map(|column| column.1.describe()).collect(),
        ];
        for (keys, numbers) in (self.rows)()? {
            lines.push(
                keys.into_iter()
                    .chain(numbers.iter().map(|number| format!("{number:.9e}")))
                    .collect(),
            );
            anyhow::ensure!(
                lines[lines.len() - 1].len() == self.columns.len(),
                "a row of {} has the wrong length",
                self.name
            );
        }
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
        };
        let padded = |line: &Vec<String>| {
            line.iter()
                .enumerate()
                .map(|(column, cell)| format!("| {cell:>0$} ", width(column)))
                .collect::<String>()
                + "|\n"
        };
        Ok(format!("{}\n\n{}", self.title, lines.iter().map(padded).collect::<String>()))
    }

    /// One line for each cell that moved by more than its tolerance between two renderings.
    pub fn moved(&self, old: &str, new: &str) -> Vec<String> {
        let cells = |text: &'_ str| -> Vec<Vec<String>> {
            let rows = text.lines().filter(|line| line.starts_with('|'));
            rows.map(|line| {
                line.split('|')
                    .map(str::trim)
                    .filter(|cell| !cell.is_empty())
                    .map(String::from)
                    .collect()
            })
            .collect()
        };
        let (titled, old, new) = (old.contains(self.title), cells(old), cells(new));
        if !titled || !old.iter().map(Vec::len).eq(new.iter().map(Vec::len)) {
            return vec![format!("{}: its title, rows or columns changed", self.name)];
        }
        let mut moved = Vec::new();
        for (old, new) in old.iter().zip(&new) {
            let keys: Vec<&str> = new
                .iter()
                .zip(self.columns)
                .filter(|(_, column)| matches!(column.1, Tolerance::Key))
                .map(|(cell, _)| cell.as_str())
                .collect();
            for ((before, after), (heading, tolerance)) in old.iter().zip(new).zip(self.columns) {
                let [a, b] = [before, after].map(|cell| cell.parse().unwrap_or(f64::NAN));
                if before != after && !tolerance.allows(a, b) {
                    let share = (b - a) / a.abs();
                    let size = if share.is_finite() {
                        format!(" ({share:+.1e} of its value)")
                    } else {
                        String::new()
                    };
                    moved.push(format!(
                        "{} [{}] {heading}: {before} → {after}{size}",
                        self.name,
                        keys.join(", ")
                    ));
                }
            }
        }
        moved
    }
}
