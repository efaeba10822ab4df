//! The ids of rows, and how two spellings of one id are told to be the same.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::columns::{is_id_name, is_index_name, is_row_number_name};
use crate::data::Values;
use crate::text::unguarded;
use crate::{Column, Nature};

/// How sure it is that some values name the rows, from the least sure to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdKind {
    /// An ordinary column, which holds ids only if another side has the same values.
    Possible,
    /// What a program gives the rows unasked: a frame's index, or labels that count.
    Index,
    /// Ids by their name or their nature.
    Evident,
    /// The user said so.
    Declared,
}

/// One way to name the rows of a table, an array or a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ids {
    /// The columns that they come from: one, or several such as FID and IID. An index has the empty name.
    pub columns: Vec<String>,
    /// The id of each row, with a tab between its parts. An empty one is missing, and matches nothing.
    pub values: Vec<String>,
    /// How sure it is that these are ids.
    pub kind: IdKind,
}

impl Ids {
    /// The ids in one column.
    pub fn new(column: impl Into<String>, values: Vec<String>, kind: IdKind) -> Self {
        Self { columns: vec![column.into()], values, kind }
    }

    /// The column as ids, if it could hold any: text, or whole numbers that mostly differ.
    pub fn of_column(column: &Column<'_>) -> Option<Self> {
        let name = &column.name;
        let is_text = matches!(column.values, Values::Labels { .. });
        if !is_text && !column.starts_like_ids() {
            return None;
        }
        let mut ids = Self::new(name, column.texts(), IdKind::Possible);
        let (keys, numeric) = (ids.keys(false), ids.are_whole_numbers());
        let varied = 2 * distinct(&keys).len() > keys.len();
        ids.kind = match column.nature() {
            _ if name == "FID" => IdKind::Possible,
            _ if numeric && is_row_number_name(name) => IdKind::Index,
            Nature::Label if numeric && is_index_name(name) => IdKind::Index,
            Nature::Label | Nature::Identifier => IdKind::Evident,
            _ if is_id_name(name) && varied => IdKind::Evident,
            _ => IdKind::Possible,
        };
        Some(ids)
    }

    /// These ids and `other`, which name a row only together.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        let both = |(first, second): (&String, &String)| match (first.as_str(), second.as_str()) {
            ("", _) | (_, "") => String::new(),
            _ => format!("{first}\t{second}"),
        };
        Self {
            columns: [&self.columns[..], &other.columns].concat(),
            values: self.values.iter().zip(&other.values).map(both).collect(),
            kind: self.kind.max(other.kind),
        }
    }

    /// The columns' names, for a message.
    pub fn name(&self) -> String {
        if self.columns == [""] { "the index".into() } else { self.columns.join(" and ") }
    }

    /// Whether they only count the rows, from 0 or from 1.
    pub fn count_rows(&self) -> bool {
        count_from(&self.values).is_some()
    }

    /// Whether they say more about the rows than their positions do.
    pub fn are_real(&self) -> bool {
        self.kind > IdKind::Index || self.kind == IdKind::Index && !self.count_rows()
    }

    /// The first id that stands twice.
    pub fn repeated(&self) -> Option<&str> {
        let mut seen = HashSet::with_capacity(self.values.len());
        self.values.iter().map(String::as_str).find(|id| !id.is_empty() && !seen.insert(*id))
    }

    pub(crate) fn are_whole_numbers(&self) -> bool {
        self.values.iter().all(|id| id.is_empty() || digits(id).is_some())
    }

    pub(crate) fn keys(&self, by_value: bool) -> Vec<Cow<'_, str>> {
        keys(&self.values, by_value)
    }
}

/// 0 or 1, if the `labels` count the rows from there.
pub(crate) fn count_from(labels: &[String]) -> Option<usize> {
    let number = |label: &String| digits(label)?.parse::<usize>().ok();
    let start = labels.first().and_then(number).filter(|&start| start <= 1)?;
    labels.iter().zip(start..).all(|(label, at)| number(label) == Some(at)).then_some(start)
}

/// The digits of a whole number as programs rewrite one: `007`, pandas' `7.0` or R's `1e+05`.
/// `10E1` is none of these.
fn digits(id: &str) -> Option<Cow<'_, str>> {
    if id.contains("e+") {
        let value = id.parse::<f64>().ok().filter(|value| value.fract() == 0.0 && *value < 1e15)?;
        return Some(value.to_string().into());
    }
    let whole = id.strip_suffix(".0").unwrap_or(id);
    let is_number = !whole.is_empty() && whole.bytes().all(|byte| byte.is_ascii_digit());
    let bare = whole.trim_start_matches('0');
    is_number.then_some(if bare.is_empty() { "0" } else { bare }.into())
}

/// What is compared of each id. An apostrophe that only keeps a spreadsheet from taking it for a
/// formula is no part of it.
fn keys(ids: &[String], by_value: bool) -> Vec<Cow<'_, str>> {
    fn key(id: &str, by_value: bool) -> Cow<'_, str> {
        by_value.then(|| digits(id)).flatten().unwrap_or(unguarded(id).into())
    }
    ids.iter().map(|id| key(id, by_value)).collect()
}

/// The keys of two lists of ids. If all are whole numbers they go by value, since a program may
/// have dropped the zeros from `007`, unless that would merge two ids of one list.
pub(crate) fn comparable<'a>(lists: [&'a [String]; 2]) -> [Vec<Cow<'a, str>>; 2] {
    let by_value = lists.iter().all(|ids| {
        ids.iter().all(|id| id.is_empty() || digits(id).is_some())
            && distinct(&keys(ids, true)).len() == distinct(&keys(ids, false)).len()
    });
    lists.map(|ids| keys(ids, by_value))
}

/// The keys that are not missing, each once.
pub(crate) fn distinct<'a>(keys: &'a [Cow<'_, str>]) -> HashSet<&'a str> {
    keys.iter().map(Cow::as_ref).filter(|key| !key.is_empty()).collect()
}
