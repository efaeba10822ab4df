//! What the user says about pairing the rows of several files.

use std::path::PathBuf;

use anyhow::anyhow;
use eigenflow::{JoinError, Matching};

/// What `--match` takes.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum MatchBy {
    /// Labels that only count are ids too
    Id,
    /// The rows are in the same order
    Position,
}

/// The options that bring in other files, and pair their rows with the table's.
#[derive(clap::Args)]
pub struct JoinOptions {
    /// More columns, matched by id; may be repeated
    #[arg(long, value_name = "FILE")]
    pub join: Vec<PathBuf>,
    /// The column that names each row, between files and in the output [default: worked out]
    #[arg(long, value_name = "COLS", value_delimiter = ',')]
    id: Vec<String>,
    /// How to pair the rows of two files, where their ids leave that open
    #[arg(long = "match", value_enum, value_name = "BY")]
    match_by: Option<MatchBy>,
}

impl JoinOptions {
    pub fn linking(&self) -> Linking<'_> {
        Linking { id: &self.id, by: self.match_by }
    }
}

/// What `--id` and `--match` say. It holds for the files of held-out rows too.
#[derive(Clone, Copy, Default)]
pub struct Linking<'a> {
    pub id: &'a [String],
    pub by: Option<MatchBy>,
}

impl Linking<'_> {
    pub(super) fn matching(self) -> Matching {
        match self.by {
            Some(MatchBy::Id) => Matching::Id,
            Some(MatchBy::Position) => Matching::Position,
            None if self.id.is_empty() => Matching::Auto,
            None => Matching::Strict,
        }
    }
}

/// The error, with the option that would settle it.
pub(super) fn with_remedy(error: JoinError) -> anyhow::Error {
    let remedy = match error {
        JoinError::Ambiguous { .. } => "pass --match id or --match position",
        JoinError::TwoWays { .. } | JoinError::Lengths { .. } => "name the ids with --id",
        JoinError::Disjoint { .. } | JoinError::NoIds { .. } => {
            "mend the ids, or pass --match position if the rows are in the same order"
        }
        JoinError::Repeated { .. } => {
            "only the main table may repeat an id, and then it needs --group"
        }
        _ => return error.into(),
    };
    anyhow!("{error}; {remedy}")
}
