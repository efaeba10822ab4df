//! Every way in which reading fails.

use std::fmt;

/// Where a cell is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// The row of data, counted from 1.
    pub row: usize,
    /// The line of a text file, counted from 1.
    pub line: Option<usize>,
    /// The column's name.
    pub column: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, row {}", self.file, self.row)?;
        if let Some(line) = self.line {
            write!(f, " (line {line})")?;
        }
        write!(f, ", column {:?}", self.column)
    }
}

/// Why a file, a column or a name cannot be used. Each message is one line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum Error {
    #[error("cannot read {file}: {cause}")]
    Io { file: String, cause: String },
    #[error("{file} is {format}; save it as CSV or .npy, plain or with gzip")]
    Format { file: String, format: &'static str },
    #[error("{option} cannot be {value:?}; it takes {expected}")]
    Option { option: &'static str, value: String, expected: &'static str },
    #[error(
        "{file}, line {line}: this is not UTF-8 text; name its encoding, as in --encoding windows-1252 or --encoding utf-16le"
    )]
    Encoding { file: String, line: usize },
    #[error("{file} has no rows of data")]
    Empty { file: String },
    #[error("{file} has more than {limit} {what}, which is the limit")]
    TooLarge { file: String, what: &'static str, limit: u64 },
    #[error("{file} does not fit in memory")]
    Memory { file: String },
    #[error(
        "{file}: line {line} looks like data, not column names; pass --header-line 0 if there are no names, or --header-line {line} if these are the names"
    )]
    NoHeader { file: String, line: usize },
    #[error("{file}: --header-line {line} points to an empty line")]
    HeaderLine { file: String, line: usize },
    #[error(
        "{file}, line {line}: columns {first} and {second} are both named {name:?}; rename one, or pass --header-line if the names are on another line"
    )]
    RepeatedName { file: String, line: usize, name: String, first: usize, second: usize },
    #[error(
        "{file} is either one column with decimal commas or row labels and a column; pass --decimal , or --delimiter ,"
    )]
    CommaRole { file: String },
    #[error(
        "{file}, line {line}: expected {expected} cells but found {found}; mend the line, or check --delimiter and --header-line"
    )]
    Ragged { file: String, line: usize, expected: usize, found: usize },
    #[error("{file}, line {line}: a quote opens and never closes")]
    Quote { file: String, line: usize },
    #[error(
        "{file}, line {line}: in a file of one column, a blank line may be a missing value or a gap; write NA there or delete the line"
    )]
    BlankLine { file: String, line: usize },
    #[error("{file}, line {line}: the last row holds totals, not an observation; delete it")]
    Totals { file: String, line: usize },
    #[error(
        "{place}: {cell:?} is not a number, but line {number_line} holds one; mend the cell, or pass --na if it marks a missing value, --categorical if the column holds labels, or --id if it holds ids"
    )]
    Mixed { place: Box<Place>, cell: String, number_line: usize },
    #[error("{place}: {cell:?} stands among amounts in {sign}; convert the column to one unit")]
    Signs { place: Box<Place>, cell: String, sign: char },
    #[error("{file}, column {column:?}: only some numbers have a % sign; write them all one way")]
    Percent { file: String, column: String },
    #[error("{place}: {cell:?} is not a finite number")]
    NotFinite { place: Box<Place>, cell: String },
    #[error(
        "{place}: the value of {cell:?} depends on the decimal mark; pass --decimal . or --decimal ,"
    )]
    Ambiguous { place: Box<Place>, cell: String },
    #[error(
        "{place}: {cell:?} does not go with the decimal mark {decimal:?}; mend the cell, or pass --decimal"
    )]
    DecimalMark { place: Box<Place>, cell: String, decimal: char },
    #[error(
        "{file}, column {column:?}: {first:?} and {second:?} look like one label spelled two ways; mend one, or pass --categorical to keep them apart"
    )]
    Spelling { file: String, column: String, first: String, second: String },
    #[error(
        "{file} holds an array of {found}; save one of float32, float64, integers or booleans, with one or two dimensions"
    )]
    ArrayKind { file: String, found: String },
    #[error("{file}: the header declares {rows} x {columns} values, but the file holds {amount}")]
    ArraySize { file: String, rows: usize, columns: usize, amount: &'static str },
    #[error("no column is named {name:?}{}", nearest.as_ref().map(|name| format!("; did you mean {name:?}?")).unwrap_or_default())]
    UnknownName { name: String, nearest: Option<String> },
    #[error("{name:?} could be column {first:?} or {second:?}; match the letter case")]
    AmbiguousName { name: String, first: String, second: String },
    #[error("no column matches {pattern:?}")]
    NoMatch { pattern: String },
    #[error("the range {range:?} runs backwards; swap its ends")]
    Backwards { range: String },
}

impl Error {
    pub(crate) fn io(file: &str, cause: impl fmt::Display) -> Self {
        let cause = cause.to_string().lines().next().unwrap_or_default().into();
        Self::Io { file: file.into(), cause }
    }
}

/// A cell, cut to a length that suits a message.
pub(crate) fn excerpt(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().chars().take(60).collect()
}
