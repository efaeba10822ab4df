//! The distinct values of a categorical column.

use std::collections::HashMap;

use crate::text::canonical;

/// The categories that some rows have.
pub(crate) struct Categories {
    /// Those that occur, in the order of the column's own levels.
    pub levels: Vec<String>,
    /// Each row's position in `levels`, or `None` if it is missing.
    pub codes: Vec<Option<usize>>,
}

impl Categories {
    pub fn new(levels: &[String], codes: &[Option<u32>], rows: &[usize]) -> Self {
        let mut occurs = vec![false; levels.len()];
        for code in rows.iter().filter_map(|&row| codes[row]) {
            occurs[code as usize] = true;
        }
        let (mut kept, mut positions) = (Vec::new(), HashMap::new());
        let mut position = |level: &str| {
            *positions.entry(canonical(level).to_owned()).or_insert_with(|| {
                kept.push(canonical(level).to_owned());
                kept.len() - 1
            })
        };
        let new_codes: Vec<Option<usize>> = levels
            .iter()
            .zip(occurs)
            .map(|(level, occurs)| occurs.then(|| position(level)))
            .collect();
        Self {
            levels: kept,
            codes: rows.iter().map(|&row| new_codes[codes[row]? as usize]).collect(),
        }
    }
}
