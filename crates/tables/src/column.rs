//! Collects the cells of one column, and decides what kind of column it is.

use std::collections::HashMap;

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::cell::{self, Cell, Notation};
use crate::error::excerpt;
use crate::{Error, Place, limits};

/// The contents of a column.
#[derive(Debug, Clone, PartialEq)]
pub enum Cells {
    /// Finite numbers, with NaN for a missing value. A column with no values at all is of this kind.
    Numbers(Vec<f64>),
    /// A column with no numbers in it, or one asked for as text.
    Labels {
        /// The distinct labels, trimmed and sorted.
        levels: Vec<String>,
        /// Each row's position in `levels`, or `None` for a missing value.
        codes: Vec<Option<u32>>,
    },
    /// Why the column cannot be used. The table's other columns still can.
    Unusable(Error),
}

/// A cell and where it stands.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub cell: &'a [u8],
    pub file: &'a str,
    pub column: &'a str,
    pub row: usize,
    pub line: usize,
}

impl Entry<'_> {
    fn locate(&self) -> (Box<Place>, String) {
        let (file, column) = (self.file.into(), self.column.into());
        (Box::new(Place { file, row: self.row, line: Some(self.line), column }), excerpt(self.cell))
    }

    /// Why this cell, which was read as `kind`, cannot stand among finite numbers.
    pub fn fault(&self, kind: Cell, notation: Notation) -> Error {
        let (place, cell) = self.locate();
        match kind {
            Cell::Ambiguous => Error::Ambiguous { place, cell },
            Cell::OtherMark => Error::DecimalMark { place, cell, decimal: notation.decimal.into() },
            _ => Error::NotFinite { place, cell },
        }
    }

    pub fn text(&self) -> Result<std::borrow::Cow<'_, str>, Error> {
        cell::text(self.cell)
            .ok_or_else(|| Error::Encoding { file: self.file.into(), line: self.line })
    }
}

pub(crate) enum Builder {
    Numbers {
        values: Vec<f64>,
        /// The line of the latest number, or 0 before the first.
        number_line: usize,
        /// The currency or percent sign, and how many numbers other than 0 have it.
        sign: Option<(char, usize)>,
    },
    Labels(Box<Labels>),
    Unusable(Box<Error>),
}

#[derive(Default)]
pub(crate) struct Labels {
    seen: HashMap<String, u32>,
    codes: Vec<Option<u32>>,
    /// Whether the caller asked for labels, so that nothing about them is a fault.
    asked: bool,
    /// The first cell that is no number.
    first_word: Option<(Box<Place>, String)>,
    /// How many cells are numbers, and the line of the first.
    numbers: usize,
    number_line: Option<usize>,
}

/// Reads texts that are already split into cells, as the column `name` of a file would be read.
///
/// ```
/// use eigenflow_tables::{Cells, read_cells};
///
/// let cells = ["$5,123.40", "$9"].map(String::from);
/// assert_eq!(read_cells("X", "price", &cells), Cells::Numbers(vec![5123.4, 9.0]));
/// ```
pub fn read_cells(file: &str, name: &str, cells: &[String]) -> Cells {
    let bytes = || cells.iter().map(String::as_bytes);
    let (notation, mut builder) = (Notation::infer(bytes(), b','), Builder::new(false));
    builder.look_ahead(bytes(), notation);
    for (row, cell) in (1..).zip(bytes()) {
        builder.push(Entry { cell, file, column: name, row, line: row }, notation);
    }
    builder.finish(file, name)
}

impl Builder {
    pub fn new(as_text: bool) -> Self {
        if as_text {
            Self::Labels(Box::new(Labels { asked: true, ..Labels::default() }))
        } else {
            Self::Numbers { values: Vec::new(), number_line: 0, sign: None }
        }
    }

    /// Starts on labels if most of the first `cells` that are not missing are words. An id among them
    /// that looks like a number, such as `10E1`, then keeps its spelling, and a numeric code for a
    /// missing label is not taken for a number.
    pub fn look_ahead<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]>, notation: Notation) {
        const VOTERS: usize = 16;
        let votes = cells.filter_map(|cell| match notation.read(cell) {
            Cell::Text => Some(1),
            Cell::Missing => None,
            _ => Some(-1),
        });
        if matches!(self, Self::Numbers { .. }) && votes.take(VOTERS).sum::<i32>() > 0 {
            *self = Self::Labels(Box::default());
        }
    }

    pub fn reserve(&mut self, file: &str, rows: usize) -> Result<(), Error> {
        match self {
            Self::Numbers { values, .. } => limits::reserve(file, values, rows),
            _ => Ok(()),
        }
    }

    /// Takes a plain number into a column of numbers, and says whether it could.
    #[inline(always)]
    pub fn push_plain(&mut self, cell: &[u8], line: usize, notation: Notation) -> bool {
        let Self::Numbers { values, number_line, .. } = self else { return false };
        let Some(value) = notation.read_plain(cell) else { return false };
        values.push(value);
        *number_line = line;
        true
    }

    #[inline(never)]
    pub fn push(&mut self, entry: Entry, notation: Notation) {
        match (&mut *self, notation.read(entry.cell)) {
            (Self::Numbers { values, number_line, sign }, Cell::Number(value)) => {
                values.push(value);
                *number_line = entry.line;
                let Some(found) = cell::sign(entry.cell) else { return };
                let (first, count) = sign.get_or_insert((found, 0));
                *count += usize::from(value != 0.0);
                if *first != found {
                    let (place, cell) = entry.locate();
                    *self = Self::Unusable(Box::new(Error::Signs { place, cell, sign: *first }));
                }
            }
            (Self::Numbers { values, .. }, Cell::Missing) => values.push(f64::NAN),
            (_, kind) => {
                if let Err(error) = self.push_other(entry, kind, notation) {
                    *self = Self::Unusable(Box::new(error));
                }
            }
        }
    }

    fn push_other(&mut self, entry: Entry, kind: Cell, notation: Notation) -> Result<(), Error> {
        match self {
            Self::Unusable(_) => Ok(()),
            Self::Numbers { .. } if kind != Cell::Text => Err(entry.fault(kind, notation)),
            Self::Numbers { values, number_line: 0, .. } => {
                let codes = vec![None; values.len()];
                *self = Self::Labels(Box::new(Labels { codes, ..Labels::default() }));
                self.push_other(entry, kind, notation)
            }
            Self::Numbers { number_line, .. } => {
                entry.text()?;
                let (place, cell) = entry.locate();
                Err(Error::Mixed { place, cell, number_line: *number_line })
            }
            Self::Labels(labels) => {
                match kind {
                    Cell::Number(_) | Cell::Ambiguous | Cell::OtherMark => {
                        labels.numbers += 1;
                        labels.number_line.get_or_insert(entry.line);
                    }
                    Cell::Text if labels.first_word.is_none() && !labels.asked => {
                        labels.first_word = Some(entry.locate());
                    }
                    _ => {}
                }
                let code = (kind != Cell::Missing).then(|| entry.text()).transpose()?;
                let code = code.map(|label| labels.code(&label));
                labels.codes.push(code);
                Ok(())
            }
        }
    }

    /// Numbers as the labels that a text file would hold for them.
    pub fn labels_of(values: &[f64]) -> Cells {
        let mut labels = Labels::default();
        for value in values {
            // Adding zero turns -0 into 0.
            let code = (!value.is_nan()).then(|| labels.code(&(value + 0.0).to_string()));
            labels.codes.push(code);
        }
        labels.finish()
    }

    pub fn finish(self, file: &str, column: &str) -> Cells {
        match self {
            // Beside 26%, a bare 0.26 may be the same share.
            Self::Numbers { values, sign: Some(('%', count)), .. }
                if count < values.iter().filter(|value| value.abs() > 0.0).count() =>
            {
                Cells::Unusable(Error::Percent { file: file.into(), column: column.into() })
            }
            Self::Numbers { mut values, .. } => {
                values.shrink_to_fit();
                Cells::Numbers(values)
            }
            Self::Labels(labels) => labels.finish(),
            Self::Unusable(error) => Cells::Unusable(*error),
        }
    }
}

impl Labels {
    fn code(&mut self, label: &str) -> u32 {
        self.seen.get(label).copied().unwrap_or_else(|| {
            let code = self.seen.len() as u32;
            self.seen.insert(label.into(), code);
            code
        })
    }

    fn finish(self) -> Cells {
        let Self { seen, mut codes, first_word, numbers, number_line, .. } = self;
        let (levels, old_codes): (Vec<_>, Vec<_>) = seen.into_iter().sorted_unstable().unzip();
        let mut new_codes = vec![0; levels.len()];
        for (new, old) in (0..).zip(old_codes) {
            new_codes[old as usize] = new;
        }
        codes.iter_mut().flatten().for_each(|code| *code = new_codes[*code as usize]);
        let Some((place, cell)) = first_word else { return Cells::Labels { levels, codes } };
        // Labels that never repeat are ids. They may well differ only in case, and a few may look
        // like numbers.
        let repeats = codes.iter().flatten().count() > levels.len();
        if let Some(number_line) = number_line.filter(|_| repeats || 2 * numbers >= levels.len()) {
            return Cells::Unusable(Error::Mixed { place, cell, number_line });
        }
        if repeats && let Some((first, second)) = respelling(&levels) {
            let Place { file, column, .. } = *place;
            return Cells::Unusable(Error::Spelling { file, column, first, second });
        }
        Cells::Labels { levels, codes }
    }
}

/// Two labels that differ only in letter case, letter width or a final period.
fn respelling(levels: &[String]) -> Option<(String, String)> {
    let mut seen = HashMap::new();
    levels.iter().find_map(|level| {
        let bare: String = level.trim_end_matches('.').nfkc().collect();
        let earlier = seen.insert(bare.to_lowercase(), level)?;
        Some((excerpt(earlier.as_bytes()), excerpt(level.as_bytes())))
    })
}
