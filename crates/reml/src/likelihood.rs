//! The restricted likelihood of a filter, over spectral nodes and weights.

use std::f64::consts::TAU;

use eigenflow_filters::{Decomposition, Family, Filter};
use eigenflow_numerics::search::{bracketed_root, grid, increasing_root};
use eigenflow_numerics::{Nodes, require_finite, round_off};

use crate::Error;

/// Eigenvalues whose standard deviation is below this share of their mean count as equal. A spread
/// taken from tr H and tr H² is known to about 1e-8.
const FLAT: f64 = 1e-6;

/// How the search for the REML estimate ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The likelihood has its maximum inside the path.
    Interior,
    /// It is highest before any training.
    NoSignal,
    /// It rises for ever: the response lies wholly in strong directions.
    Unbounded,
    /// It is flat, because all eigenvalues are equal.
    Unidentifiable,
}

impl Status {
    /// The status as the command writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interior => "interior",
            Self::NoSignal => "no-signal",
            Self::Unbounded => "unbounded",
            Self::Unidentifiable => "unidentifiable",
        }
    }
}

/// REML's choice of how long to train.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// How the search ended.
    pub status: Status,
    /// The chosen filter. Without an interior maximum it is an end of the path.
    pub filter: Filter,
    /// The asymptotic standard error of the filter's value, at an interior maximum. On a peaked
    /// spectrum ±1.96 of it covers too little to be an interval.
    pub std_error: Option<f64>,
    /// The [restricted log-likelihood](Evidence::log_likelihood) there.
    pub log_likelihood: f64,
    /// σ̂² = Σ c² (1 − φ(h))/m. Only ridge's is the residual variance of the classical mixed model.
    pub noise_variance: f64,
    /// For ridge, the variance σ²/(nλ) that multiplies K in the mixed model.
    pub signal_variance: Option<f64>,
}

/// All that the likelihood depends on: the eigenvalues of H, and the response's weight along them.
#[derive(Clone, Debug)]
pub struct Evidence {
    spectrum: Nodes,
    losses: Nodes,
    rows: f64,
}

/// Whether all eigenvalues are equal, as for K = I or K = 0.
pub(crate) fn is_flat(spectrum: &Nodes) -> bool {
    spectrum.total() == 0.0
        || (spectrum.spread() / spectrum.total()).sqrt() <= FLAT * spectrum.mean()
}

impl Evidence {
    /// `spectrum` weighs the m eigenvalues of H = K/`rows` by multiplicity, and `losses` by c².
    /// Flow uses only the total, mean and spread of `spectrum`.
    pub fn new(spectrum: Nodes, losses: &Nodes, rows: usize) -> Self {
        // Round-off along a weak direction would otherwise invent a root at an enormous time.
        let floor = round_off(rows).powi(2) * losses.total();
        Self {
            spectrum,
            losses: losses.iter().filter(|&(_, loss)| loss > floor || loss.is_nan()).collect(),
            rows: rows as f64,
        }
    }

    /// The evidence of a decomposed problem.
    pub fn of(problem: &Decomposition) -> Self {
        Self::new(problem.basis().spectrum(), &problem.losses(), problem.basis().span().rows())
    }

    /// The largest eigenvalue along which the response has any weight. It bounds descent's rate.
    /// From a Lanczos run it may be a few percent too low, and is never too high.
    pub fn strongest(&self) -> f64 {
        self.losses.largest()
    }

    /// The empirical spectral covariance Ψ(t) = Σ (h − h̄) c² e^(−th)/m. Flow's estimate is its root.
    pub fn spectral_covariance(&self, time: f64) -> f64 {
        self.score(|h| h, |h| (-time * h).exp())
    }

    /// Ψ's counterpart for any filter: the covariance, over directions, between the loss that is left
    /// and the rate at which training removes it. More training raises the likelihood where it is positive.
    pub fn covariance_at(&self, filter: Filter) -> f64 {
        self.score(removal_rate(filter), |h| filter.removed(h))
    }

    fn score(&self, rate: impl Fn(f64) -> f64, removed: impl Fn(f64) -> f64) -> f64 {
        let mean = self.spectrum.sum(&rate) / self.spectrum.total();
        self.losses.sum(|h| (rate(h) - mean) * removed(h)) / self.spectrum.total()
    }

    /// The filter of this family that minimizes Q = m ln Σ c² (1 − φ(h)) − Σ ln(1 − φ(h)).
    ///
    /// Flow's Q is convex, and its root is found to round-off. Descent is flow on −ln(1 − ηh), at
    /// the better of the two nearest whole step counts. Ridge's Q may have several minima, so it is
    /// scanned and the lowest is refined.
    ///
    /// # Errors
    /// [`Error::ConstantResponse`], nodes that are not finite, or a descent with ηh ≥ 1.
    pub fn estimate(&self, family: Family) -> Result<Estimate, Error> {
        require_finite(
            "the spectrum or the response",
            &[self.spectrum.sum(|h| h * h), self.losses.sum(|h| h)],
        )?;
        let untrained = family.at_time(0.0)?;
        if self.losses.total() == 0.0 {
            return Err(Error::ConstantResponse);
        }
        if is_flat(&self.spectrum) {
            return Ok(self.describe(Status::Unidentifiable, untrained));
        }
        family.require_rate_below(1.0, self.spectrum.largest(), "REML")?;
        let time = match family {
            Family::Ridge => self.ridge_time()?,
            Family::Flow | Family::Descent { .. } => {
                let rate = removal_rate(untrained);
                flow_time(self.spectrum.map(&rate).mean(), &self.losses.map(&rate))?
            }
        };
        let filter = match family {
            Family::Descent { rate } if time.is_finite() => {
                let [fewer, more] =
                    [family.filter((time / rate).floor())?, family.filter((time / rate).ceil())?];
                if self.criterion(more) < self.criterion(fewer) { more } else { fewer }
            }
            Family::Flow | Family::Descent { .. } | Family::Ridge => family.at_time(time)?,
        };
        let status = match time {
            0.0 => Status::NoSignal,
            f64::INFINITY => Status::Unbounded,
            _ => Status::Interior,
        };
        Ok(self.describe(status, filter))
    }

    /// The log-likelihood of the m orthonormal contrasts of the response under the random-effects
    /// model of `filter`, at the best σ²: −(Q + m + m ln(2π/m))/2.
    ///
    /// It is infinite at the end of a path that fits the response exactly.
    pub fn log_likelihood(&self, filter: Filter) -> f64 {
        let directions = self.spectrum.total();
        -0.5 * (self.criterion(filter) + directions * (1.0 + (TAU / directions).ln()))
    }

    fn criterion(&self, filter: Filter) -> f64 {
        let log_determinant = match filter.family() {
            Family::Ridge if filter.value() == 0.0 => return self.ridgeless_criterion(),
            Family::Ridge => self.spectrum.sum(|h| (h / filter.value()).ln_1p()),
            Family::Flow | Family::Descent { .. } => return self.exponential_criterion(filter),
        };
        self.spectrum.total() * self.losses.sum(|h| filter.removed(h)).ln() + log_determinant
    }

    /// Q for flow or descent. Measured from the weakest direction, its terms cannot all underflow.
    fn exponential_criterion(&self, filter: Filter) -> f64 {
        let (rate, time) = (removal_rate(filter), filter.time());
        let (directions, weakest) = (self.spectrum.total(), rate(self.losses.smallest()));
        let growth = self.spectrum.sum(&rate) - directions * weakest;
        if time.is_infinite() {
            return f64::INFINITY.copysign(growth);
        }
        directions * self.losses.sum(|h| (-time * (rate(h) - weakest)).exp()).ln() + time * growth
    }

    /// The limit of ridge's criterion as λ → 0.
    fn ridgeless_criterion(&self) -> f64 {
        match (self.losses.smallest(), self.spectrum.smallest()) {
            (0.0, _) => f64::INFINITY,
            (_, 0.0) => f64::NEG_INFINITY,
            _ => {
                self.spectrum.total() * self.losses.sum(f64::recip).ln()
                    + self.spectrum.sum(f64::ln)
            }
        }
    }

    /// 1/λ at the lowest of the local minima and the two ends.
    fn ridge_time(&self) -> Result<f64, Error> {
        // So far outside the spectrum, the criterion's slope changes sign at most once more.
        const OUTSIDE: f64 = 1e4;
        let slope = |log_time: f64| {
            let time = log_time.exp();
            let removed = |h: f64| (1.0 + time * h).recip();
            // Of the two shares, which sum to 1, the smaller keeps the digits of the covariance.
            if time * self.spectrum.mean() < 1.0 {
                -self.score(|h| time * h * removed(h), removed)
            } else {
                self.score(removed, removed)
            }
        };
        let scan = grid(
            -(OUTSIDE * self.spectrum.largest()).ln(),
            (OUTSIDE / self.spectrum.smallest_positive()).ln(),
            0.25,
        );
        let scan: Vec<(f64, f64)> = scan.into_iter().map(|at| (at, slope(at))).collect();
        let (first, last) = (scan[0], scan[scan.len() - 1]);
        let mut candidates = vec![0.0, f64::INFINITY];
        if first.1 > 0.0
            && self.spectral_covariance(0.0)
                > round_off(self.rows as usize) * self.losses.sum(|h| h)
        {
            candidates.push(increasing_root(&slope, first.0)?.exp());
        }
        if last.1 < 0.0 && self.losses.smallest() == 0.0 {
            candidates.push(increasing_root(&slope, last.0)?.exp());
        }
        for pair in scan.windows(2).filter(|pair| pair[0].1 <= 0.0 && pair[1].1 > 0.0) {
            candidates.push(bracketed_root(&slope, pair[0], pair[1])?.exp());
        }
        let mut best = (f64::INFINITY, 0.0);
        for time in candidates {
            let criterion = self.criterion(Family::Ridge.at_time(time)?);
            if criterion < best.0 {
                best = (criterion, time);
            }
        }
        Ok(best.1)
    }

    /// The best σ² and σ_g² of the mixed model whose ratio is that of this `ridge`.
    pub(crate) fn ridge_variances(&self, ridge: Filter) -> (f64, f64) {
        let directions = self.spectrum.total();
        let signal = self.losses.sum(|h| (h + ridge.value()).recip()) / (directions * self.rows);
        (self.losses.sum(|h| ridge.removed(h)) / directions, signal)
    }

    /// Minus the second derivative of the log-likelihood in ln λ, at the best σ² for each λ.
    pub(crate) fn ridge_information(&self, ridge: Filter) -> f64 {
        // The derivative of φ in −ln λ is φ(1 − φ).
        let slope = |h: f64| ridge.kept(h) * ridge.removed(h);
        let left: Nodes =
            self.losses.iter().map(|(h, loss)| (h, loss * ridge.removed(h))).collect();
        let of_losses = (left.map(|h| ridge.kept(h)).spread() - left.sum(slope)) / left.total();
        0.5 * (self.spectrum.total() * of_losses + self.spectrum.sum(slope))
    }

    fn describe(&self, status: Status, filter: Filter) -> Estimate {
        let directions = self.spectrum.total();
        let time_error = (2.0 / self.spectrum.map(removal_rate(filter)).spread()).sqrt();
        let (value_per_time, signal_variance) = match filter.family() {
            Family::Flow => (1.0, None),
            Family::Descent { rate } => (rate.recip(), None),
            Family::Ridge => (filter.value().powi(2), Some(self.ridge_variances(filter).1)),
        };
        Estimate {
            status,
            filter,
            std_error: (status == Status::Interior).then_some(time_error * value_per_time),
            log_likelihood: self.log_likelihood(filter),
            noise_variance: self.losses.sum(|h| filter.removed(h)) / directions,
            signal_variance,
        }
    }
}

/// The derivative of −ln(1 − φ(h)) in the filter's time.
fn removal_rate(filter: Filter) -> impl Fn(f64) -> f64 {
    move |h| match filter.family() {
        Family::Flow => h,
        Family::Descent { rate } => -(-rate * h).ln_1p() / rate,
        Family::Ridge => h * filter.removed(h),
    }
}

/// The time at which the mean eigenvalue, weighted by the losses left, has fallen to `mean`.
fn flow_time(mean: f64, losses: &Nodes) -> Result<f64, Error> {
    let weakest = losses.smallest();
    // Measured from the weakest direction, the weights cannot all underflow.
    let shortfall = |time: f64| {
        let left: Nodes =
            losses.iter().map(|(h, loss)| (h, loss * (-time * (h - weakest)).exp())).collect();
        mean - left.mean()
    };
    Ok(if shortfall(0.0) >= -round_off(0) * mean {
        0.0
    } else if weakest >= mean {
        f64::INFINITY
    } else {
        increasing_root(&|log_time| shortfall(log_time.exp()), -losses.largest().ln())?.exp()
    })
}
