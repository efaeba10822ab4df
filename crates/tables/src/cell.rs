//! What one cell holds.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The cells that are missing values. Each spelling is listed, since ignoring letter case
/// would take sodium (Na) and a name (Nan) for missing values.
const MISSING: [&str; 15] = [
    "", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "null", "NULL",
    "Null",
];

/// What groups thousands whatever the decimal mark: spaces of three widths, and Swiss apostrophes.
const GROUPERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The signs that may stand before or after a number without changing it.
const SIGNS: [char; 10] = ['%', '$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪'];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    Number(f64),
    Missing,
    Text,
    Infinite,
    /// A number under either decimal mark, and not the same one.
    Ambiguous,
    /// A number only under the decimal mark that the file does not use.
    OtherMark,
}

/// How a file writes its numbers.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    pub decimal: u8,
    /// Whether 1.234, written with the decimal mark, is known to be a fraction.
    sure_of_fractions: bool,
    /// Whether 1,234, written with the other mark, is known to be over a thousand.
    sure_of_thousands: bool,
}

impl Notation {
    pub fn given(decimal: u8) -> Self {
        Self { decimal, sure_of_fractions: true, sure_of_thousands: true }
    }

    /// Finds the decimal mark by a vote of the cells that are numbers under only one of the two.
    pub fn infer<'a>(cells: impl Iterator<Item = &'a [u8]>, delimiter: u8) -> Self {
        let (mut votes, mut grouped) = ([0_usize; 2], [false; 2]);
        for cell in cells.filter_map(text) {
            let mark = match (number(&cell, b'.'), number(&cell, b',')) {
                (Some(_), None) => 0,
                (None, Some(_)) => 1,
                _ => continue,
            };
            votes[mark] += 1;
            grouped[mark] |= cell.contains([',', '.'][mark]);
        }
        let mark = usize::from(votes[1] > votes[0]);
        Self {
            decimal: b".,"[mark],
            // Semicolons come from the countries where 1.234 is over a thousand.
            sure_of_fractions: votes[mark] > 0 || delimiter != b';',
            sure_of_thousands: grouped[mark],
        }
    }

    /// The cell's value, if it is a bare, finite and unambiguous number, as nearly all are.
    #[inline(always)]
    pub fn read_plain(self, cell: &[u8]) -> Option<f64> {
        let sure = self.sure_of_fractions || !cell.contains(&b'.');
        plain(cell, self.decimal).filter(|value| value.is_finite() && sure)
    }

    #[inline]
    pub fn read(self, cell: &[u8]) -> Cell {
        self.read_plain(cell.trim_ascii()).map_or_else(|| self.read_unusual(cell), Cell::Number)
    }

    fn read_unusual(self, cell: &[u8]) -> Cell {
        let Some(cell) = text(cell) else {
            return Cell::Text;
        };
        if is_missing(&cell) {
            return Cell::Missing;
        }
        let other = other_mark(self.decimal);
        let sure = if cell.as_bytes().contains(&other) {
            self.sure_of_thousands
        } else {
            self.sure_of_fractions
        };
        match (number(&cell, self.decimal), number(&cell, other)) {
            (Some(value), _) if value.is_infinite() => Cell::Infinite,
            (Some(value), Some(rival)) if value != rival && !sure => Cell::Ambiguous,
            (Some(value), _) => Cell::Number(value),
            (None, Some(_)) => Cell::OtherMark,
            (None, None) => Cell::Text,
        }
    }
}

/// The cell without padding and with accents composed, if it is UTF-8.
pub(crate) fn text(cell: &[u8]) -> Option<Cow<'_, str>> {
    let cell = str::from_utf8(cell).ok()?.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    // The parser leaves quotes in place when a space comes before them.
    let unquoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'));
    let cell = unquoted.map_or(cell, str::trim);
    Some(if cell.is_ascii() || is_nfc(cell) {
        cell.into()
    } else {
        Cow::Owned(cell.nfc().collect())
    })
}

pub(crate) fn is_missing(text: &str) -> bool {
    MISSING.contains(&text)
}

/// Whether the cell is a number under either decimal mark.
pub(crate) fn is_numeric(cell: &[u8]) -> bool {
    !matches!(Notation::given(b'.').read(cell), Cell::Text | Cell::Missing)
}

fn other_mark(decimal: u8) -> u8 {
    if decimal == b'.' { b',' } else { b'.' }
}

#[inline(always)]
fn plain(cell: &[u8], decimal: u8) -> Option<f64> {
    if decimal == b'.' {
        return fast_float2::parse(cell).ok();
    }
    with_marks_swapped(cell)
}

fn with_marks_swapped(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (to, &from) in swapped.iter_mut().zip(cell) {
        *to = if matches!(from, b'.' | b',') { other_mark(from) } else { from };
    }
    fast_float2::parse(swapped).ok()
}

/// The currency or percent sign in a cell that holds a number.
pub(crate) fn sign(cell: &[u8]) -> Option<char> {
    str::from_utf8(cell).ok()?.chars().find(|c| SIGNS.contains(c))
}

/// A number, perhaps with a currency or percent sign. Accountants write a debt in brackets.
fn number(text: &str, decimal: u8) -> Option<f64> {
    if !text.contains(SIGNS) {
        return bare_number(text, decimal);
    }
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = bracketed.or_else(|| text.strip_prefix(['-', '−']));
    let amount = negated.unwrap_or(text);
    let digits = amount.strip_prefix(SIGNS).or_else(|| amount.strip_suffix(SIGNS))?;
    let value = bare_number(digits.trim(), decimal)?;
    match negated {
        Some(_) => value.is_sign_positive().then_some(-value),
        None => Some(value),
    }
}

/// A number without a currency or percent sign. It may have a typographic minus, and thousands in
/// groups of three.
fn bare_number(text: &str, decimal: u8) -> Option<f64> {
    let (sign, digits) = text.strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest));
    if digits.starts_with('-') {
        return None;
    }
    let value = plain(digits.as_bytes(), decimal).or_else(|| {
        let whole = digits.split(char::from(decimal)).next()?;
        let is_grouper = |c| c == char::from(other_mark(decimal)) || GROUPERS.contains(&c);
        let mut groups = whole.split(is_grouper);
        let first = groups.next()?;
        let grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups.all(|group| group.len() == 3)
            && whole.chars().all(|c| c.is_ascii_digit() || is_grouper(c));
        let joined = grouped.then(|| whole.replace(is_grouper, "") + &digits[whole.len()..])?;
        plain(joined.as_bytes(), decimal)
    })?;
    (!value.is_nan()).then_some(sign * value)
}
