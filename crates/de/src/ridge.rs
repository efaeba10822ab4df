use eigenflow_numerics::require_non_negative;
use eigenflow_numerics::search::{grid, increasing_root, minimum};

use crate::{AtSize, Error, Risk, Task};

/// Ridge at one sample size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RidgePoint {
    /// The penalty λ.
    pub lambda: f64,
    /// The effective penalty κ, which solves κ (1 − df₁/n) = λ.
    pub kappa: f64,
    /// df₁ = Σ λ_k/(λ_k + κ).
    pub df1: f64,
    /// df₂ = Σ λ_k²/(λ_k + κ)².
    pub df2: f64,
    /// (B + σ² df₂/n)/(1 − df₂/n), with B = κ² Σ c_k²/(λ_k + κ)².
    pub risk: Risk,
}

impl Task {
    /// Ridge's risk on `size` rows, accurate to 1e-11 as a formula.
    ///
    /// At λ = 0 and a size equal to the rank, the risk is infinite unless there is no noise.
    ///
    /// # Errors
    /// A size outside 1 to 10¹², or a λ that is negative or not finite.
    pub fn ridge(&self, size: usize, lambda: f64) -> Result<RidgePoint, Error> {
        let at = self.at_size(size)?;
        Ok(RidgePoint { lambda, ..at.ridge(at.kappa(require_non_negative("lambda", lambda)?)?) })
    }

    /// Ridge at the λ ≥ 0 of lowest risk, by a scan over ln κ that is then refined.
    ///
    /// # Errors
    /// A size outside 1 to 10¹², or [`Error::NothingToLearn`].
    pub fn best_ridge(&self, size: usize) -> Result<RidgePoint, Error> {
        let at = self.at_size(size)?;
        let ridgeless = RidgePoint { lambda: 0.0, ..at.ridge(at.kappa(0.0)?) };
        let (least, most) = at.useful_penalties(ridgeless.kappa)?;
        let risk = |log_kappa: f64| Ok::<_, Error>(at.ridge(log_kappa.exp()).risk.total());
        let (log_kappa, lowest) = minimum(&risk, &grid(least.ln(), most.ln(), 1.0))?;
        Ok(if improves(lowest, ridgeless.risk.total()) {
            at.ridge(log_kappa.exp())
        } else {
            ridgeless
        })
    }
}

/// Whether a `risk` beats the one at the end of the path by more than the error of computing both.
pub(crate) fn improves(risk: f64, at_end: f64) -> bool {
    risk < at_end * (1.0 - 1e-10)
}

/// The sums over a spectrum at one κ, in terms of the shares s = λ_k/(λ_k + κ) and 1 − s.
struct Sums {
    kept: f64,
    kept_squared: f64,
    removed: f64,
    mixed: f64,
    bias: f64,
}

impl AtSize<'_> {
    fn sums(&self, kappa: f64) -> Sums {
        let [kept, kept_squared, removed, mixed, bias] =
            self.rule.sums(|eigenvalue, count, power| {
                let inverse = (eigenvalue + kappa).recip();
                let (kept, removed) = (eigenvalue * inverse, kappa * inverse);
                [
                    count * kept,
                    count * kept * kept,
                    count * removed,
                    count * kept * removed,
                    power * removed * removed,
                ]
            });
        Sums { kept, kept_squared, removed, mixed, bias }
    }

    /// 1 − df₁/n. Near the rank, counting what is removed avoids the cancellation.
    fn slack(&self, sums: &Sums) -> f64 {
        let rank = self.task.spectrum.rank();
        (if sums.kept > 0.5 * rank {
            self.size - rank + sums.removed
        } else {
            self.size - sums.kept
        }) / self.size
    }

    pub(crate) fn kappa(&self, lambda: f64) -> Result<f64, Error> {
        if lambda == 0.0 && self.size >= self.task.spectrum.rank() {
            return Ok(0.0);
        }
        let excess =
            |log_kappa: f64| self.slack(&self.sums(log_kappa.exp())) - lambda / log_kappa.exp();
        Ok(increasing_root(&excess, (lambda + self.floor).ln())?.exp())
    }

    pub(crate) fn ridge(&self, kappa: f64) -> RidgePoint {
        let sums = self.sums(kappa);
        let slack = self.slack(&sums).max(0.0);
        let risk =
            self.risk(sums.bias, sums.kept_squared / self.size, slack + sums.mixed / self.size);
        RidgePoint { lambda: kappa * slack, kappa, df1: sums.kept, df2: sums.kept_squared, risk }
    }

    fn risk(&self, bias: f64, used: f64, unused: f64) -> Risk {
        // At the interpolation threshold, 0/0 is a noiseless target that is recovered exactly.
        let amplified = |part: f64| if part == 0.0 { 0.0 } else { part / unused };
        Risk {
            bias: amplified(bias + self.task.spectrum.unlearnable_power()),
            variance: amplified(self.task.noise_variance * used),
        }
    }

    /// A range of penalties that holds the best one, given the `ridgeless` κ.
    pub(crate) fn useful_penalties(&self, ridgeless: f64) -> Result<(f64, f64), Error> {
        let noise = self.task.noise_variance + self.task.spectrum.unlearnable_power();
        let [power, aligned, square] =
            self.rule.sums(|h, count, power| [power, power * h, count * h * h]);
        if aligned <= 0.0 {
            return Err(Error::NothingToLearn);
        }
        // Far above the spectrum the risk is lowest at (Σc² + σ²) Σλ²/(n Σc²λ), and rises from there.
        let most = 10.0
            * (self.task.spectrum.eigenvalue(1.0)
                + ridgeless
                + (power + noise) * square / (self.size * aligned));
        // Below σ²λ_min/(n Σc²), more penalty helps in every direction.
        let helpful = self.floor * (noise / (self.size * power)).clamp(1e-12, 1.0);
        Ok((if ridgeless > 0.0 { ridgeless } else { 0.1 * helpful }, most))
    }
}
