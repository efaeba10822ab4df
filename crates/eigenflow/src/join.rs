//! The one way in which the rows of two sources are paired.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::{comparable, distinct};
use crate::{IdKind, Ids};

/// The ids that a message quotes.
const EXAMPLES: usize = 3;

/// A source of rows: a table, an array, a kernel or anything else.
#[derive(Clone, Debug, Default)]
pub struct Side {
    /// Its name in messages, such as that of its file.
    pub name: String,
    /// The number of rows.
    pub rows: usize,
    /// Everything in it that could name the rows.
    pub ids: Vec<Ids>,
}

/// What to do where the ids leave the pairing open. Ids that plainly match are always used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Matching {
    /// Go by position if a side has no ids, and refuse whatever else is open.
    #[default]
    Auto,
    /// Refuse.
    Strict,
    /// Take labels as ids even if they only count.
    Id,
    /// Go by position.
    Position,
}

/// How the rows of a source were paired with those of the table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinCount {
    /// The source.
    pub source: String,
    /// The ids that paired them, or `None` if their positions did.
    pub by: Option<String>,
    /// The table's rows that found a partner.
    pub matched: usize,
    /// The table's rows that found none.
    pub unmatched: usize,
    /// The first few ids of those.
    pub examples: Vec<String>,
    /// The source's rows that no row of the table took.
    pub unused: usize,
}

impl fmt::Display for JoinCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { source, matched, unmatched, unused, .. } = self;
        let by = self.by.as_deref().unwrap_or("position");
        write!(f, "{source}: {matched} row(s) matched by {by}")?;
        if *unmatched > 0 {
            write!(f, "; {unmatched} not found in it, such as {}", self.examples.join(", "))?;
        }
        if *unused > 0 {
            write!(f, "; {unused} of its own not used")?;
        }
        Ok(())
    }
}

/// The pairing of two [`Side`]s.
#[derive(Clone, Debug)]
pub struct Join {
    /// For each row of the table, its row in the other side.
    pub rows: Vec<Option<usize>>,
    /// Which of the table's ids matched which of the other side's, or `None` if rows went by position.
    pub by: Option<(usize, usize)>,
    /// The record for a summary.
    pub count: JoinCount,
}

/// Why the rows of two sides cannot be paired.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum JoinError {
    #[error("{table} and {other} could be matched by id or by position, with different results")]
    Ambiguous { table: String, other: String },
    #[error("{other} could be matched by {first} or by {second}, with different results")]
    TwoWays { other: String, first: String, second: String },
    #[error("{table} and {other} have no id in common")]
    Disjoint { table: String, other: String },
    #[error("{side} has no ids to match with those of {other}")]
    NoIds { side: String, other: String },
    #[error("the id {id:?} stands more than once in {side}")]
    Repeated { side: String, id: String },
    #[error("{table} has {rows} rows and {other} has {others}, and they share no ids")]
    Lengths { table: String, rows: usize, other: String, others: usize },
}

/// What one list of ids on each side says about the pairing.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// They are the same ids, of which this many stand on both sides.
    Match(usize),
    /// They overlap, perhaps only because both are small numbers.
    Doubt,
    /// They count alike, so ids and positions agree.
    Agree,
    Unrelated,
}

/// Pairs each row of `table` with at most one row of `other`: by id if both have ids, and otherwise
/// by position.
///
/// Of several lists that match, the one with the most parts wins (FID and IID over IID), then any
/// over an index, and then the one that matches most rows. The table may repeat an id.
///
/// # Errors
/// Whatever `matching` leaves open, an id that `other` repeats, or unequal lengths by position.
///
/// ```
/// use eigenflow::{IdKind, Ids, Matching, Side, join};
///
/// let side = |ids: [&str; 3], kind| Side {
///     name: "y.csv".into(),
///     rows: 3,
///     ids: vec![Ids::new("line", ids.map(String::from).into(), kind)],
/// };
/// let table = side(["a", "b", "c"], IdKind::Evident);
/// let joined = join(&table, &side(["c", "d", "a"], IdKind::Evident), Matching::Auto)?;
/// assert_eq!(joined.rows, [Some(2), None, Some(0)]);
///
/// // A shuffled index beside one that was reset could mean either.
/// let [shuffled, reset] = [["2", "0", "1"], ["0", "1", "2"]].map(|ids| side(ids, IdKind::Index));
/// assert!(join(&shuffled, &reset, Matching::Auto).is_err());
/// # Ok::<(), eigenflow::JoinError>(())
/// ```
pub fn join(table: &Side, other: &Side, matching: Matching) -> Result<Join, JoinError> {
    let pairs = (0..table.ids.len()).flat_map(|at| (0..other.ids.len()).map(move |to| (at, to)));
    let verdicts: Vec<_> = pairs
        .map(|(at, to)| ((at, to), judge(&table.ids[at], &other.ids[to], matching)))
        .filter(|(_, verdict)| *verdict != Verdict::Unrelated)
        .collect();
    if let Some(pair) = best_match(table, other, &verdicts)? {
        return by_id(table, other, pair);
    }
    if matching != Matching::Position {
        allow_position(table, other, &verdicts, matching)?;
    }
    let (rows, source) = (table.rows, other.name.clone());
    if rows != other.rows {
        let table = table.name.clone();
        return Err(JoinError::Lengths { table, rows, other: source, others: other.rows });
    }
    let examples = Vec::new();
    let count = JoinCount { source, by: None, matched: rows, unmatched: 0, examples, unused: 0 };
    Ok(Join { rows: (0..rows).map(Some).collect(), by: None, count })
}

/// The positions of a list of ids in the table and of one in the other side, with their verdict.
type Verdicts = [((usize, usize), Verdict)];

/// What one list of ids from each side says about the pairing.
fn judge(ours: &Ids, theirs: &Ids, matching: Matching) -> Verdict {
    let both = [ours, theirs];
    let (weaker, stronger) = (ours.kind.min(theirs.kind), ours.kind.max(theirs.kind));
    let (one_is_ordinary, both_are_ordinary) =
        (weaker == IdKind::Possible, stronger == IdKind::Possible);
    // Two ordinary columns under different names are related only if one holds all of the other.
    let strangers = both_are_ordinary && !ours.name().eq_ignore_ascii_case(&theirs.name());
    if strangers && !hold_one_another(ours, theirs) {
        return Verdict::Unrelated;
    }
    // A category that both sides have is no id.
    if both_are_ordinary && !mostly_distinct(theirs) {
        return Verdict::Unrelated;
    }

    let keys = comparable([&ours.values, &theirs.values]);
    let [our_keys, their_keys] = [distinct(&keys[0]), distinct(&keys[1])];
    let shared = our_keys.intersection(&their_keys).count();
    let fewer = our_keys.len().min(their_keys.len());
    let (nested, share_most) = (shared == fewer, 2 * shared >= fewer);
    // Small numbers overlap with an index by chance, so they must lie wholly inside one another.
    let by_chance = !nested
        && (ours.kind == IdKind::Index) != (theirs.kind == IdKind::Index)
        && both.iter().all(|ids| ids.are_whole_numbers());
    let is_category = |ids: &Ids| ids.kind == IdKind::Possible && !mostly_distinct(ids);
    if shared == 0
        || one_is_ordinary && (!share_most || by_chance)
        || stronger == IdKind::Index && both.into_iter().any(is_category)
    {
        return Verdict::Unrelated;
    }

    let only_counts = |ids: &Ids| ids.kind <= IdKind::Index && ids.count_rows();
    let one_counts = !both_are_ordinary && both.into_iter().any(only_counts);
    let both_count = one_counts
        && ours.values.len() == theirs.values.len()
        && both.into_iter().all(Ids::count_rows);
    // Two cohorts may share few members, but two runs of numbers may overlap by chance.
    let is_convincing = || share_most || stronger == IdKind::Declared || !ours.are_whole_numbers();
    if both_count && nested {
        Verdict::Agree
    } else if matching == Matching::Id {
        Verdict::Match(shared)
    } else if both_count {
        // One counts from 0 and the other from 1.
        Verdict::Unrelated
    } else if one_counts || by_chance || strangers || !is_convincing() {
        Verdict::Doubt
    } else {
        Verdict::Match(shared)
    }
}

/// Whether one list has every value of the other, in another order, and neither repeats any.
fn hold_one_another(ours: &Ids, theirs: &Ids) -> bool {
    let (few, many) =
        if ours.values.len() <= theirs.values.len() { (ours, theirs) } else { (theirs, ours) };
    // Wide tables have many pairs of columns, and nearly all fail on their first values.
    few.values.iter().take(3).all(|id| many.values.contains(id))
        && few.values != many.values
        && few.repeated().or(many.repeated()).is_none()
        && locate(&few.values, &many.values).iter().all(Option::is_some)
}

fn mostly_distinct(ids: &Ids) -> bool {
    2 * distinct(&ids.keys(false)).len() > ids.values.len()
}

/// The lists that match best. Two that match equally well must pair the rows alike.
fn best_match(
    table: &Side,
    other: &Side,
    verdicts: &Verdicts,
) -> Result<Option<(usize, usize)>, JoinError> {
    let rank = |&((at, to), verdict): &((usize, usize), Verdict)| {
        let Verdict::Match(shared) = verdict else { return None };
        let (ours, theirs) = (&table.ids[at], &other.ids[to]);
        let indexes = [ours, theirs].iter().filter(|ids| ids.kind == IdKind::Index).count();
        let same_name = ours.name().eq_ignore_ascii_case(&theirs.name());
        Some((ours.columns.len(), indexes < 2, same_name && indexes == 0, shared))
    };
    let Some(best) = verdicts.iter().filter_map(rank).max() else { return Ok(None) };
    let mut tied = verdicts.iter().filter(|one| rank(one) == Some(best)).map(|&(pair, _)| pair);
    let partners = |(at, to): (usize, usize)| locate(&table.ids[at].values, &other.ids[to].values);
    let Some(first) = tied.next() else { return Ok(None) };
    let names = |(at, to): (usize, usize)| {
        format!("{} with {}", table.ids[at].name(), other.ids[to].name())
    };
    match tied.find(|&pair| partners(pair) != partners(first)) {
        Some(second) => Err(JoinError::TwoWays {
            other: other.name.clone(),
            first: names(first),
            second: names(second),
        }),
        None => Ok(Some(first)),
    }
}

/// Refuses to go by position if the ids, none of which plainly match, speak against it.
fn allow_position(
    table: &Side,
    other: &Side,
    verdicts: &Verdicts,
    matching: Matching,
) -> Result<(), JoinError> {
    let described = |side: &Side, ids: &Ids| {
        let first: Vec<_> = ids.values.iter().take(EXAMPLES).map(|id| shown(id)).collect();
        format!("{} in {} ({}, …)", ids.name(), side.name, first.join(", "))
    };
    if let Some(((at, to), _)) = verdicts.iter().find(|(_, verdict)| *verdict == Verdict::Doubt) {
        return Err(JoinError::Ambiguous {
            table: described(table, &table.ids[*at]),
            other: described(other, &other.ids[*to]),
        });
    }
    let agree = verdicts.iter().any(|(_, verdict)| *verdict == Verdict::Agree);
    let surest = |side: &Side| {
        let real = side.ids.iter().rev().filter(|ids| ids.are_real());
        real.max_by_key(|ids| ids.kind).map(|ids| described(side, ids))
    };
    match (surest(table), surest(other)) {
        (Some(table), Some(other)) => Err(JoinError::Disjoint { table, other }),
        (ours, _) if matching != Matching::Auto && !agree => {
            let (side, other) = if ours.is_some() { (other, table) } else { (table, other) };
            Err(JoinError::NoIds { side: side.name.clone(), other: other.name.clone() })
        }
        _ => Ok(()),
    }
}

fn by_id(table: &Side, other: &Side, (at, to): (usize, usize)) -> Result<Join, JoinError> {
    let (ours, theirs) = (&table.ids[at], &other.ids[to]);
    if let Some(id) = theirs.repeated() {
        return Err(JoinError::Repeated { side: other.name.clone(), id: shown(id) });
    }
    let rows = locate(&ours.values, &theirs.values);
    let mut used = vec![false; theirs.values.len()];
    for &row in rows.iter().flatten() {
        used[row] = true;
    }
    let unmatched = || ours.values.iter().zip(&rows).filter(|(_, row)| row.is_none());
    let count = JoinCount {
        source: other.name.clone(),
        by: Some(ours.name()),
        matched: rows.iter().flatten().count(),
        unmatched: unmatched().count(),
        examples: unmatched().take(EXAMPLES).map(|(id, _)| shown(id)).collect(),
        unused: used.iter().filter(|used| !**used).count(),
    };
    Ok(Join { rows, by: Some((at, to)), count })
}

/// The position of each of the `ids` among the `labels`.
pub(crate) fn locate(ids: &[String], labels: &[String]) -> Vec<Option<usize>> {
    let [ids, labels] = comparable([ids, labels]);
    let positions: HashMap<_, _> =
        labels.iter().zip(0..).filter(|(key, _)| !key.is_empty()).collect();
    ids.iter().map(|id| positions.get(id).copied()).collect()
}

/// Whether two indexes hold the same labels in different orders, so that pairing rows by position
/// would go against them. An index that only counts says nothing about its rows.
pub fn out_of_order(ours: &[String], theirs: &[String]) -> bool {
    let sorted = |labels: &[String]| {
        let mut labels = labels.to_vec();
        labels.sort_unstable();
        labels
    };
    let counts = |labels| crate::ids::count_from(labels).is_some();
    ours != theirs && !counts(ours) && !counts(theirs) && sorted(ours) == sorted(theirs)
}

fn shown(id: &str) -> String {
    if id.is_empty() { "(no id)".into() } else { id.replace('\t', " ") }
}
