//! Finds columns by the names that a user types.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

use crate::Error;

/// A name with less than this share of its letters right is no help as a suggestion.
const MIN_SIMILARITY: f64 = 0.4;

/// The position of the name `wanted`: an exact match, or else the only one ignoring letter case.
///
/// # Errors
///
/// Several names match ignoring case, or none does. The message then suggests the nearest.
///
/// ```
/// let names = ["Age".to_string(), "bmi".to_string()];
/// assert_eq!(eigenflow_tables::find(&names, "age"), Ok(0));
/// let message = eigenflow_tables::find(&names, "bim").unwrap_err().to_string();
/// assert_eq!(message, r#"no column is named "bim"; did you mean "bmi"?"#);
/// ```
pub fn find(names: &[String], wanted: &str) -> Result<usize, Error> {
    if let Some(at) = names.iter().position(|name| name == wanted) {
        return Ok(at);
    }
    let (name, folded) = (wanted.into(), fold(wanted));
    match names.iter().positions(|name| fold(name) == folded).collect_vec()[..] {
        [at] => Ok(at),
        [first, second, ..] => Err(Error::AmbiguousName {
            name,
            first: names[first].clone(),
            second: names[second].clone(),
        }),
        [] => {
            let similarity =
                |name: &str| strsim::normalized_damerau_levenshtein(&fold(name), &folded);
            let scored = names.iter().rev().map(|name| (similarity(name), name));
            let nearest = scored
                .filter(|(score, _)| *score >= MIN_SIMILARITY)
                .max_by(|a, b| a.0.total_cmp(&b.0));
            Err(Error::UnknownName { name, nearest: nearest.map(|(_, name)| name.clone()) })
        }
    }
}

/// The positions that `list` names, in its order and each once.
///
/// An item is a name as [`find`] takes it, a glob with `*` and `?`, or an inclusive range
/// `first:last`. A column's own name wins over the other two readings. A glob ignores letter case
/// only if it matches nothing otherwise, and never matches the unnamed index.
///
/// # Errors
///
/// An item matches no column, or a range runs backwards.
pub fn select(names: &[String], list: &[String]) -> Result<Vec<usize>, Error> {
    let chosen: Vec<_> = list.iter().map(|item| expand(names, item)).try_collect()?;
    Ok(chosen.into_iter().flatten().unique().collect())
}

fn expand(names: &[String], item: &str) -> Result<Vec<usize>, Error> {
    let mut error = match find(names, item) {
        Ok(at) => return Ok(vec![at]),
        Err(error @ Error::AmbiguousName { .. }) => return Err(error),
        Err(error) => error,
    };
    if item.contains(['*', '?']) {
        let globs = [WildMatch::new(item), WildMatch::new_case_insensitive(item)];
        let matches = |glob: WildMatch| {
            names.iter().positions(|name| !name.is_empty() && glob.matches(name)).collect_vec()
        };
        let found = globs.into_iter().map(matches).find(|found| !found.is_empty());
        return found.ok_or_else(|| Error::NoMatch { pattern: item.into() });
    }
    // Names such as chr1:1000 hold colons of their own, so each colon is tried.
    for (colon, _) in item.match_indices(':') {
        match (find(names, &item[..colon]), find(names, &item[colon + 1..])) {
            (Ok(first), Ok(last)) if first <= last => return Ok((first..=last).collect()),
            (Ok(_), Ok(_)) => return Err(Error::Backwards { range: item.into() }),
            (Ok(_), Err(end)) | (Err(end), Ok(_)) => error = end,
            (Err(_), Err(_)) => {}
        }
    }
    Err(error)
}

fn fold(name: &str) -> String {
    name.trim().nfc().flat_map(char::to_lowercase).collect()
}

/// The name of the column at `position` in a file that has no names.
pub(crate) fn made_up(position: usize) -> String {
    format!("x{}", position + 1)
}

pub(crate) fn numbered(columns: usize) -> Vec<String> {
    (0..columns).map(made_up).collect()
}
