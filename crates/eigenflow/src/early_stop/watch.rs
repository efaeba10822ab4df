//! Following a network's training error until it is time to stop.

/// Training has stalled if doubling it closed less than this share of the remaining gap.
const STALLED: f64 = 0.05;

/// How training stands against its [`Level`](super::Level).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The error is above the level, and may yet fall to it.
    Training,
    /// The error has been as low as the level.
    Reached,
    /// The error has levelled off above the level, as under dropout or weight decay.
    Stalled,
}

impl Status {
    /// The status as the command and Python write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Training => "training",
            Self::Reached => "reached",
            Self::Stalled => "stalled",
        }
    }
}

/// Follows a network's training error, at evenly spaced checks, until it is time to stop.
#[derive(Clone, Debug)]
pub struct Watch {
    target_error: f64,
    patience: usize,
    /// The lowest error up to each check.
    lowest: Vec<f64>,
}

impl Watch {
    /// A patience that suits one check an epoch.
    pub const PATIENCE: usize = 20;

    /// A watch that does not give up on `target_error` before it has made `patience` checks.
    pub fn new(target_error: f64, patience: usize) -> Self {
        Self { target_error, patience, lowest: Vec::new() }
    }

    /// Takes the next training error.
    ///
    /// Training has stalled if the second half of all checks gained less than a twentieth of what is
    /// still missing, and at most half as much as the first. The latter lets a slow and steady
    /// descent go on. Any error that converges above the target meets both in the end.
    pub fn observe(&mut self, error: f64) -> Status {
        let now = self.lowest.last().map_or(error, |lowest| lowest.min(error));
        self.lowest.push(now);
        if now <= self.target_error {
            return Status::Reached;
        }
        let halfway = self.lowest[(self.lowest.len() - 1) / 2];
        let (early_gain, late_gain) = (self.lowest[0] - halfway, halfway - now);
        let is_progressing =
            late_gain >= STALLED * (now - self.target_error) || late_gain > 0.5 * early_gain;
        if is_progressing || self.lowest.len() < self.patience {
            Status::Training
        } else {
            Status::Stalled
        }
    }
}
