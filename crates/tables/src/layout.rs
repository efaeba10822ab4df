//! Finds the delimiter and the header in a file's first lines.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::cell::{self, is_numeric};
use crate::records::{Record, Records};

/// In order of preference. Commas and spaces come late because they also occur inside cells.
const DELIMITERS: [u8; 5] = *b"\t;,| ";

/// A file's first records under one delimiter.
pub(crate) struct Sample {
    pub delimiter: u8,
    pub records: Vec<Record>,
    /// The commonest number of cells in a record.
    pub width: usize,
}

/// What the first line that belongs to the table is.
pub(crate) enum Start {
    Header,
    /// Numbers after an empty corner, or distinct integers above fractions: a kernel's ids, but
    /// perhaps a table's first row.
    Ids,
    Data,
}

impl Sample {
    /// Leaves out the lines above `first_line`.
    pub fn new(text: &[u8], delimiter: u8, first_line: usize) -> Self {
        let mut parser = Records::new("", text, delimiter);
        let (mut records, mut record) = (Vec::new(), Record::default());
        // The sample may end inside a quote. A true fault shows again when the file is read.
        while parser.read(&mut record) == Ok(true) {
            if record.line >= first_line {
                records.push(record.clone());
            }
        }
        let widths = || records.iter().map(|record| record.cells.len());
        let counts = widths().counts();
        let width = widths().max_by_key(|width| counts[width]).unwrap_or(1);
        Self { delimiter, records, width }
    }

    /// Takes the delimiter that splits the most lines alike.
    pub fn infer(text: &[u8], first_line: usize) -> Self {
        DELIMITERS
            .into_iter()
            .filter(|delimiter| text.contains(delimiter))
            .map(|delimiter| Self::new(text, delimiter, first_line))
            .filter(|sample| sample.width > 1)
            .min_by_key(|sample| Reverse(sample.regular_records()))
            .unwrap_or_else(|| Self::undivided(text, first_line))
    }

    pub fn undivided(text: &[u8], first_line: usize) -> Self {
        // Lines that are wider under another delimiter then show up as text among the numbers.
        Self::new(text, b'\t', first_line)
    }

    /// How many records have the commonest number of cells.
    fn regular_records(&self) -> usize {
        // Spaces split prose and padded CSV as evenly as they split a table.
        let is_fragment = |cell: &[u8]| {
            cell.ends_with(b",") || (cell.iter().any(|b| b",;\t".contains(b)) && !is_numeric(cell))
        };
        let records = self.records.iter().filter(|record| record.cells.len() == self.width);
        records.filter(|r| self.delimiter != b' ' || !r.cells.iter().any(is_fragment)).count()
    }

    /// The position of the first record below any title, and what it is.
    pub fn start(&self) -> (usize, Start) {
        let numbers = |record: &Record| record.cells.iter().filter(|c| is_numeric(c)).count();
        let regular = self.records.iter().filter(|record| record.cells.len() == self.width);
        let Some(typical) = regular.max_by_key(|record| numbers(record)) else {
            return (0, Start::Header);
        };
        let is_full = |record: &Record| {
            let short = usize::from(record.cells.len() + 1 == self.width);
            record.cells.len() + short >= self.width
                && 2 * (filled(record) + short) > filled(typical)
        };
        let is_data = |record: &Record| {
            let mut pairs = record.cells.iter().zip(&typical.cells);
            record.cells.len() >= self.width
                && !is_comment(record)
                && numbers(record) > 0
                && pairs.all(|(cell, usual)| !(is_word(cell) && is_numeric(usual)))
        };
        let data = self.records.iter().position(|record| is_full(record) && is_data(record));
        let above = &self.records[..data.unwrap_or(self.records.len())];
        let last_gap = data.and_then(|_| above.iter().rposition(|record| record.after_gap));
        let has_name = |record: &Record| record.cells.iter().any(|cell| !is_missing(cell));
        let header = above.iter().enumerate().filter(|(_, line)| is_full(line) && has_name(line));
        let header = header.min_by_key(|&(at, record)| {
            let non_words = record.cells.iter().skip(1).filter(|cell| !is_word(cell)).count();
            let set_apart = self.records.get(at + 1).is_some_and(|next| next.after_gap);
            let misfit = (data.is_some() || set_apart) && record.cells.len() != self.width;
            // In a table with no numbers, any row looks like names, so the earliest must win.
            (data.map(|_| non_words), is_comment(record), misfit, Some(at) < last_gap)
        });
        if let Some((at, _)) = header {
            return (at, Start::Header);
        }
        // A single column may start with missing values, which are rows too.
        let at = self.records.iter().position(|line| is_data(line) || !has_name(line)).unwrap_or(0);
        (at, self.numeric_start(at))
    }

    /// What the record at this position is, where no line of names stands above it.
    fn numeric_start(&self, at: usize) -> Start {
        let cells = &self.records[at].cells;
        let corner = usize::from(!is_numeric(&cells[0]));
        let ids = cells.iter().take(used_width(&self.records[at..])).skip(corner);
        let ids: Vec<_> = ids.map(integer).collect::<Option<_>>().unwrap_or_default();
        let mut below = self.records[at + 1..].iter().flat_map(|record| &record.cells);
        let above_fractions = below.any(|cell| is_numeric(cell) && integer(cell).is_none());
        // pandas numbers unnamed columns from 0. So short a run as 0,1 may well be data.
        let counts = !ids.is_empty() && ids.iter().copied().eq(0..ids.len() as u64);
        if counts && (ids.len() > 2 || corner == 1 || above_fractions) {
            Start::Header
        } else if cells[0].trim_ascii().is_empty()
            || (above_fractions && ids.len() > 1 && ids.iter().all_unique())
        {
            Start::Ids
        } else {
            Start::Data
        }
    }
}

/// The number of columns, less those at the end that are empty throughout.
pub(crate) fn used_width(records: &[Record]) -> usize {
    let last =
        |record: &Record| record.cells.iter().rposition(|cell| !cell.trim_ascii().is_empty());
    records.iter().filter_map(last).max().unwrap_or(0) + 1
}

/// The number of cells that are not empty. The first always counts, since an index has no name.
fn filled(record: &Record) -> usize {
    1 + record.cells.iter().skip(1).filter(|cell| !cell.trim_ascii().is_empty()).count()
}

fn is_comment(record: &Record) -> bool {
    record.cells[0].starts_with(b"#") && is_word(&record.cells[0])
}

fn is_word(cell: &[u8]) -> bool {
    !is_numeric(cell) && !is_missing(cell)
}

fn is_missing(cell: &[u8]) -> bool {
    cell::text(cell).is_some_and(|text| cell::is_missing(&text))
}

fn integer(cell: &[u8]) -> Option<u64> {
    cell::text(cell)?.parse().ok()
}
