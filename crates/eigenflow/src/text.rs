//! Numbers, filters and names as people read them.

use eigenflow_filters::{Family, Filter};

use crate::Usage;

/// The value to at most `digits` significant digits: plain from 0.0001 to below a million, and
/// scientific beyond. Trailing zeros are dropped, and NaN is "undefined".
///
/// ```
/// use eigenflow::text::number;
///
/// assert_eq!(number(0.012345, 3), "0.0123");
/// assert_eq!(number(2.5e-9, 3), "2.5e-9");
/// assert_eq!(number(f64::INFINITY, 3), "∞");
/// ```
pub fn number(value: f64, digits: usize) -> String {
    // Rounding next to the largest float can overflow.
    let rounded = format!("{value:.*e}", digits.clamp(1, 17) - 1).parse().ok();
    match rounded.filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value) {
        0.0 => "0".into(),
        f64::INFINITY => "∞".into(),
        f64::NEG_INFINITY => "-∞".into(),
        value if value.is_nan() => "undefined".into(),
        value if (1e-4..1e6).contains(&value.abs()) => format!("{value}"),
        value => format!("{value:e}"),
    }
}

/// A filter's own parameter, as "t = 12.3", "40 steps" or "λ = 0.01".
pub fn setting(filter: Filter) -> String {
    match (filter.family(), filter.value()) {
        (Family::Flow, time) => format!("t = {}", number(time, 3)),
        (Family::Ridge, lambda) => format!("λ = {}", number(lambda, 3)),
        (Family::Descent { .. }, 1.0) => "1 step".into(),
        (Family::Descent { .. }, steps) => format!("{} steps", number(steps, 6)),
    }
}

/// The name of a fit's cross-validation, such as "leave-one-out" or "10-fold".
pub fn validation(folds: usize, usage: &Usage) -> String {
    match usage.groups {
        None if folds >= usage.rows.len() => "leave-one-out".into(),
        Some(groups) if folds >= groups => "leave-group-out".into(),
        _ => format!("{folds}-fold"),
    }
}

/// A user's text without the characters that could break a line or steer a terminal, or that XML
/// forbids even when escaped.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'), " ")
}

/// The label without the zeros that a whole number gains in a column of floats: `3.0` is `3`.
/// Categories and classes go by this name.
pub fn canonical(label: &str) -> &str {
    let is_whole = |whole: &str| {
        let digits = whole.strip_prefix('-').unwrap_or(whole);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    match label.split_once('.') {
        Some((whole, zeros)) if is_whole(whole) && zeros.bytes().all(|byte| byte == b'0') => whole,
        _ => label,
    }
}

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

/// A user's text as a CSV cell that no spreadsheet takes for a formula. A [join](crate::join())
/// ignores the apostrophe that this adds.
///
/// ```
/// use eigenflow::text::guarded;
///
/// assert_eq!(["=A1", "-7", "s1"].map(guarded), ["'=A1", "-7", "s1"]);
/// ```
pub fn guarded(cell: &str) -> String {
    let is_formula = cell.starts_with(FORMULA_STARTS) && cell.parse::<f64>().is_err();
    if is_formula { format!("'{cell}") } else { cell.into() }
}

/// The cell without the apostrophe that [`guarded`] adds.
pub(crate) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}
