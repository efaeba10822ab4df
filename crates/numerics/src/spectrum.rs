use crate::{Error, PowerLaw, Quadrature, require_non_negative, require_positive, require_that};

/// One eigenvalue of a feature covariance, with the target's power along it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    /// The eigenvalue λ.
    pub eigenvalue: f64,
    /// The target's power c² = λβ² in each of the directions that share this eigenvalue.
    pub power: f64,
    /// The number of those directions.
    pub multiplicity: u64,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Law(PowerLaw),
    /// The modes with a positive eigenvalue, from the largest down.
    Table(Vec<Mode>, Quadrature),
}

/// The eigenvalues of a feature covariance, and a target's power along each.
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    kind: Kind,
    rank: f64,
    unlearnable_power: f64,
}

impl From<PowerLaw> for Spectrum {
    fn from(law: PowerLaw) -> Self {
        Self { kind: Kind::Law(law), rank: law.modes(), unlearnable_power: 0.0 }
    }
}

impl Spectrum {
    /// The infinite [`PowerLaw`] with these exponents.
    pub fn power_law(alpha: f64, alpha_prime: f64) -> Result<Self, Error> {
        PowerLaw::new(alpha, alpha_prime).map(Self::from)
    }

    /// Any finite spectrum, in any order. Power at the eigenvalue 0 can never be learned.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for a negative or non-finite entry, if no eigenvalue is positive, or
    /// if a positive one lies outside 10^±100. An eigenvalue that is negative by round-off is 0.
    pub fn tabulated(modes: impl IntoIterator<Item = Mode>) -> Result<Self, Error> {
        // What an eigensolver in single precision leaves of a zero, relative to the largest.
        const ROUND_OFF: f64 = 1e-6;
        let modes: Vec<Mode> = modes.into_iter().collect();
        let largest = modes.iter().map(|mode| mode.eigenvalue).fold(0.0, f64::max);
        let (mut table, mut rank, mut unlearnable_power) = (Vec::new(), 0.0, 0.0);
        for mode in modes {
            let is_zero = (-ROUND_OFF * largest..0.0).contains(&mode.eigenvalue);
            let value = if is_zero { 0.0 } else { mode.eigenvalue };
            let count = mode.multiplicity as f64;
            require_that(
                value == 0.0 || (1e-100..=1e100).contains(&value),
                "an eigenvalue",
                "0, or from 1e-100 to 1e100",
                value,
            )?;
            require_non_negative("a mode's power", mode.power)?;
            require_positive("a multiplicity", count)?;
            if value > 0.0 {
                rank += count;
                table.push(mode);
            } else {
                unlearnable_power += count * mode.power;
            }
        }
        require_positive("the number of non-zero eigenvalues", rank)?;
        table.sort_by(|a, b| b.eigenvalue.total_cmp(&a.eigenvalue));
        let rule = Quadrature::of_table(&table);
        Ok(Self { kind: Kind::Table(table, rule), rank, unlearnable_power })
    }

    /// The power law, if this is one.
    pub fn law(&self) -> Option<&PowerLaw> {
        match &self.kind {
            Kind::Law(law) => Some(law),
            Kind::Table(..) => None,
        }
    }

    /// The number of positive eigenvalues, which may be infinite.
    pub fn rank(&self) -> f64 {
        self.rank
    }

    /// The target's power at the eigenvalue 0. To a learner it is noise.
    pub fn unlearnable_power(&self) -> f64 {
        self.unlearnable_power
    }

    /// Each positive eigenvalue with its power, from the largest down, repeated by multiplicity.
    pub fn modes(&self) -> Box<dyn Iterator<Item = (f64, f64)> + '_> {
        match &self.kind {
            Kind::Law(law) => Box::new((1..=law.modes() as u64).map(|k| law.mode(k as f64))),
            Kind::Table(modes, _) => Box::new(
                modes
                    .iter()
                    .flat_map(|mode| (0..mode.multiplicity).map(|_| (mode.eigenvalue, mode.power))),
            ),
        }
    }

    /// The `k`-th largest eigenvalue, counted from 1, or the smallest positive one past the rank.
    pub fn eigenvalue(&self, k: f64) -> f64 {
        match &self.kind {
            Kind::Law(law) => law.mode(k.min(self.rank)).0,
            Kind::Table(modes, _) => {
                let reached = with_counts_before(modes).take_while(|&(before, _)| before < k);
                reached.last().map_or(modes[0].eigenvalue, |(_, mode)| mode.eigenvalue)
            }
        }
    }

    /// The target's power outside the `k` leading modes.
    pub fn power_beyond(&self, k: f64) -> f64 {
        let beyond = |(before, mode): (f64, &Mode)| {
            mode.power * (mode.multiplicity as f64 - (k - before).max(0.0)).max(0.0)
        };
        match &self.kind {
            Kind::Law(law) => law.power_beyond(k),
            Kind::Table(modes, _) => {
                self.unlearnable_power + with_counts_before(modes).map(beyond).sum::<f64>()
            }
        }
    }

    /// The rows of a table in order, each with the number of modes before it. A law has none.
    pub fn rows(&self) -> impl Iterator<Item = (f64, &Mode)> {
        with_counts_before(match &self.kind {
            Kind::Law(_) => &[],
            Kind::Table(modes, _) => modes,
        })
    }

    /// A rule over the positive eigenvalues, good to 1e-12 for filters that turn at `scale` or above.
    pub fn quadrature(&self, scale: f64) -> Quadrature {
        match &self.kind {
            Kind::Law(law) => law.quadrature(scale),
            Kind::Table(_, rule) => rule.clone(),
        }
    }
}

fn with_counts_before(modes: &[Mode]) -> impl Iterator<Item = (f64, &Mode)> {
    modes.iter().scan(0.0, |count, mode| {
        Some((std::mem::replace(count, *count + mode.multiplicity as f64), mode))
    })
}
