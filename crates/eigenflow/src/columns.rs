//! What a column is, for whoever turns a table's columns into features.

use std::collections::{HashMap, HashSet};

use crate::Column;
use crate::data::Values;

/// Text such as `10 mg` with no more levels than this is taken for categories, as doses or grades are.
const FEW_LEVELS: usize = 20;

/// The last whole number below which an `f64` holds them all.
const LAST_EXACT: f64 = (1_u64 << 53) as f64;

const ID_WORDS: [&str; 13] = [
    "id",
    "eid",
    "iid",
    "fid",
    "uid",
    "pid",
    "sid",
    "idx",
    "seqn",
    "userid",
    "sampleid",
    "patientid",
    "subjectid",
];

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// What may stand before the number in an amount.
const PREFIXES: [&str; 12] =
    ["<", ">", "≤", "≥", "~", "usd", "eur", "gbp", "chf", "us$", "r$", "kr"];

/// Whether a column may become a feature without being asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Ordinary data, which may.
    Data,
    /// It names the rows: a saved index, PLINK's IID, or text with no value twice.
    Label,
    /// Distinct whole numbers under a name like `id`. Only the user knows whether they are ids.
    Identifier,
    /// It counts the rows, and so predicts any target that the table is sorted by.
    Counter,
    /// Dates, or numbers with units, with an example. As text they would be many categories.
    Amounts(String),
}

impl Nature {
    /// Why the user must say what the column is, in words that follow its name.
    pub fn doubt(&self) -> Option<String> {
        match self {
            Self::Data | Self::Label => None,
            Self::Identifier => Some("holds a different integer in every row: is it an id?".into()),
            Self::Counter => Some("counts the rows: is it an id?".into()),
            Self::Amounts(example) => {
                Some(format!("holds dates or numbers with units, such as {example:?}."))
            }
        }
    }
}

/// Whether this is the unnamed index that pandas and R write, or that index after a round trip.
pub fn is_unnamed_index(name: &str) -> bool {
    name.is_empty() || name == "Unnamed: 0"
}

/// Whether R, readr, data.table, pandas or pyarrow could have given this name to a saved index.
pub(crate) fn is_index_name(name: &str) -> bool {
    // Each further round trip adds .1, .2, and so on.
    let stem = name.rsplit_once('.').filter(|(_, copy)| copy.parse::<u8>().is_ok());
    let stem = stem.map_or(name, |(stem, _)| stem);
    ["", "Unnamed: 0", "X", "V1", "..", "level_0", "__index_level_0__"].contains(&stem)
}

pub(crate) fn is_row_number_name(name: &str) -> bool {
    ["index", "row", "rownames"].contains(&name.to_lowercase().as_str())
}

/// Whether the name is like `id`, `eid`, `sample_id` or `PassengerId`.
pub fn is_id_name(name: &str) -> bool {
    let lower = name.to_lowercase();
    lower.split(|letter: char| !letter.is_alphabetic()).any(|word| ID_WORDS.contains(&word))
        || name.ends_with("Id")
        || name.strip_suffix("ID").is_some_and(|stem| stem.ends_with(char::is_lowercase))
        || ["sample", "subject", "participant"].contains(&lower.as_str())
        || is_row_number_name(name)
}

impl Column<'_> {
    /// What the column is, by its name and its values.
    ///
    /// ```
    /// use eigenflow::{Column, Nature};
    ///
    /// let nature = |name| Column::numbers(name, vec![1.0, 2.0, 3.0, 4.0]).nature();
    /// assert_eq!(nature("Unnamed: 0.1"), Nature::Label);
    /// assert_eq!(nature("visit"), Nature::Counter);
    /// ```
    pub fn nature(&self) -> Nature {
        let name = self.name.as_str();
        if is_unnamed_index(name) || name == "IID" {
            return Nature::Label;
        }
        if let Values::Labels { levels, codes } = &self.values {
            let used: HashSet<_> = codes.iter().flatten().collect();
            let distinct = used.len() == codes.iter().flatten().count();
            let suspect = (distinct || used.len() > FEW_LEVELS) && !is_id_name(name);
            return match suspect.then(|| amount_among(levels)).flatten() {
                Some(example) => Nature::Amounts(example.into()),
                None if distinct => Nature::Label,
                None => Nature::Data,
            };
        }
        let Some(values) = self.distinct_whole_numbers() else { return Nature::Data };
        let (least, most) = values
            .iter()
            .fold((f64::INFINITY, 0.0_f64), |(least, most), &v| (least.min(v), most.max(v)));
        // Up to half the rows may have been filtered out since they were numbered.
        let dense = least >= 0.0 && most - least < 2.0 * values.len() as f64;
        let in_order = values.is_sorted() || values.iter().rev().is_sorted();
        let years = least >= 1500.0 && most <= 2200.0 && values.len() < 300;
        // X and V1 are also names of real features.
        let made_up = !name.starts_with(['X', 'V']);
        if is_index_name(name) && least >= 0.0 && (made_up || dense && !years) {
            Nature::Label
        } else if is_id_name(name) {
            Nature::Identifier
        } else if dense && in_order && !years && values.len() > 2 {
            Nature::Counter
        } else {
            Nature::Data
        }
    }

    /// Whether it holds only whole numbers, and the first of them mostly differ.
    pub(crate) fn starts_like_ids(&self) -> bool {
        let mut first: Vec<f64> = self.present().take(64).take_while(is_whole).collect();
        let count = first.len();
        first.sort_unstable_by(f64::total_cmp);
        first.dedup();
        2 * first.len() > count
            && self.present().all(|value| is_whole(&value) && value < LAST_EXACT)
    }

    /// The values, if there are several, all whole and no two alike.
    fn distinct_whole_numbers(&self) -> Option<Vec<f64>> {
        let mut seen = HashSet::new();
        let distinct = self.present().all(|value| is_whole(&value) && seen.insert(value.to_bits()));
        (distinct && seen.len() > 1).then(|| self.present().collect())
    }
}

fn is_whole(value: &f64) -> bool {
    value.fract() == 0.0
}

/// One of the `levels`, if most of them are dates or amounts: they start with a number or a month,
/// and differ in little but their numbers.
fn amount_among(levels: &[String]) -> Option<&str> {
    let mut shapes: HashMap<String, (usize, &str)> = HashMap::new();
    // A few hundred levels tell as much as a million.
    let sample: Vec<_> = levels.iter().step_by(1 + levels.len() / 500).collect();
    for level in &sample {
        if let Some(shape) = shape(level) {
            shapes.entry(shape).or_insert((0, level)).0 += 1;
        }
    }
    let mut commonest: Vec<_> = shapes.into_values().filter(|&(count, _)| count > 1).collect();
    commonest.sort_unstable_by(|a, b| b.cmp(a));
    let covered: usize = commonest.iter().take(3).map(|(count, _)| count).sum();
    (2 * covered > sample.len()).then(|| commonest[0].1)
}

/// The text with 9 for each number or month, if it is like `2024-01-31`, `Jan 3, 2024` or `5.2 kg`.
fn shape(text: &str) -> Option<String> {
    let lower: Vec<char> = text.to_lowercase().chars().collect();
    let class = |letter: &char| (letter.is_ascii_digit(), letter.is_alphabetic());
    let mut shape = String::new();
    for run in lower.chunk_by(|a, b| class(a) == class(b)) {
        let run: String = run.iter().collect();
        let is_month = run.len() > 2 && MONTHS.iter().any(|month| month.starts_with(&run));
        let is_number = run.starts_with(|letter: char| letter.is_ascii_digit());
        shape += if is_number || is_month { "9" } else { &run };
    }
    let rest = PREFIXES.iter().find_map(|prefix| shape.strip_prefix(prefix)).unwrap_or(&shape);
    let leads = rest.trim_start_matches([' ', '-', '−', '+', '.']).starts_with('9');
    // Bare numbers are text only where someone asked for that, and an underscore marks an id.
    let plain = text.parse::<f64>().is_ok() || text.contains('_');
    (leads && !plain && text.contains(|letter: char| letter.is_ascii_digit())).then_some(shape)
}
