//! Flow's risk from ridge's, at complex penalties.
//!
//! e^(−tH) is the inverse Laplace transform of (H + z)⁻¹. With κ = κ(z) and κ′ = κ(z′), let
//! d = Σ λ²/((λ + κ)(λ + κ′)) and b = κκ′ Σ c²/((λ + κ)(λ + κ′)). The risk is the inverse transform
//! of (b + σ²d/n)/((1 − d/n) z z′) in both arguments, at (t, t).

use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::dense::{product, transposed};
use eigenflow_numerics::require_that;
use eigenflow_numerics::search::{grid, minimum};
use nalgebra::DMatrix;
use num_complex::Complex64;

use crate::ridge::improves;
use crate::{AtSize, Error, Risk, Task};

/// Flow at one sample size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowPoint {
    /// The stopping time, which may be infinite.
    pub time: f64,
    /// The excess risk there.
    pub risk: Risk,
}

impl Task {
    /// Flow's risk on `size` rows at `time`, on Talbot's contour. As a formula it is accurate to
    /// about 1e-10 of ridge's risk at λ = 1/t. An infinite time gives ridge at λ = 0.
    ///
    /// # Errors
    /// A size outside 1 to 10¹², or a time that is negative or NaN.
    pub fn flow(&self, size: usize, time: f64) -> Result<FlowPoint, Error> {
        require_that(time >= 0.0, "the time", "at least 0", time)?;
        Ok(FlowPoint { time, risk: self.at_size(size)?.flow(time)? })
    }

    /// Flow at the time of lowest risk, by a scan over ln t that is then refined.
    ///
    /// # Errors
    /// A size outside 1 to 10¹², or [`Error::NothingToLearn`].
    pub fn best_flow(&self, size: usize) -> Result<FlowPoint, Error> {
        let at = self.at_size(size)?;
        let end = FlowPoint { time: f64::INFINITY, risk: at.flow(f64::INFINITY)? };
        let (least, most) = at.useful_penalties(at.kappa(0.0)?)?;
        // The sample's smallest eigenvalue lies well below the ridgeless κ.
        let times = grid(-most.ln(), (1e3 / least).ln(), 1.0);
        let (log_time, lowest) =
            minimum(&|log_time: f64| at.flow(log_time.exp()).map(Risk::total), &times)?;
        let time = log_time.exp();
        Ok(if improves(lowest, end.risk.total()) {
            FlowPoint { time, risk: at.flow(time)? }
        } else {
            end
        })
    }
}

/// Times this far beyond the spectrum's own scales are 0 or ∞ to every digit.
const ENDLESS: f64 = 1e30;

impl AtSize<'_> {
    fn flow(&self, time: f64) -> Result<Risk, Error> {
        let spectrum = &self.task.spectrum;
        if time * spectrum.eigenvalue(1.0) < ENDLESS.recip() {
            return Ok(Risk { bias: spectrum.power_beyond(0.0), variance: 0.0 });
        }
        if time * self.floor > ENDLESS {
            return Ok(self.ridge(self.kappa(0.0)?).risk);
        }
        let contour = Contour::talbot(time);
        let (points, weights) = (contour.points(), contour.weights(time));
        let kappas = self.kappas(points)?;
        let kept = self.pair_sums(&self.rule.counts, &kappas, |eigenvalue, kappa| {
            eigenvalue / (eigenvalue + kappa)
        });
        let removed = self.pair_sums(&self.rule.powers, &kappas, |eigenvalue, kappa| {
            kappa / (eigenvalue + kappa)
        });

        // Each point stands for its mirror image too, so it meets each other point twice.
        let mut risk = Risk { bias: 0.0, variance: 0.0 };
        for (i, first) in weights.iter().enumerate() {
            for (j, second) in weights.iter().enumerate() {
                for (sign, second) in [(1.0, *second), (-1.0, second.conj())] {
                    let pair = |sums: &DMatrix<f64>| {
                        let part = |a: usize, b: usize| sums[(2 * i + a, 2 * j + b)];
                        Complex64::new(
                            part(0, 0) - sign * part(1, 1),
                            part(1, 0) + sign * part(0, 1),
                        )
                    };
                    let used = pair(&kept) / self.size;
                    let weight = 0.5 * first * second / (1.0 - used);
                    risk.bias += (weight * (pair(&removed) + spectrum.unlearnable_power())).re;
                    risk.variance += (weight * used).re * self.task.noise_variance;
                }
            }
        }
        if !risk.total().is_finite() {
            return Err(eigenflow_numerics::Error::NotConverged {
                method: "flow's contour integral",
            }
            .into());
        }
        // A part that has decayed below the rule's error may come out just under zero.
        Ok(Risk { bias: risk.bias.max(0.0), variance: risk.variance.max(0.0) })
    }

    /// Σ weight · a · b over the spectrum, for a and b among the real and imaginary parts of `share`
    /// at each κ.
    fn pair_sums(
        &self,
        weights: &[f64],
        kappas: &[Complex64],
        share: impl Fn(f64, Complex64) -> Complex64,
    ) -> DMatrix<f64> {
        let mut parts = Vec::with_capacity(2 * kappas.len() * weights.len());
        for &eigenvalue in &self.rule.eigenvalues {
            parts.extend(
                kappas
                    .iter()
                    .map(|&kappa| share(eigenvalue, kappa))
                    .flat_map(|share| [share.re, share.im]),
            );
        }
        let parts = DMatrix::from_vec(2 * kappas.len(), weights.len(), parts);
        product(&parts, transposed(&parts.map_with_location(|_, k, part| part * weights[k])))
    }

    /// κ(z) at each point, continued from the real axis along the contour.
    fn kappas(&self, points: &[Complex64]) -> Result<Vec<Complex64>, Error> {
        let start = points[0].norm();
        let mut known = (Complex64::from(start), Complex64::from(self.kappa(start)?));
        let step = |&point: &Complex64| {
            let kappa = self.continued(known, point, 12).ok_or(
                eigenflow_numerics::Error::NotConverged {
                    method: "the search for a complex kappa",
                },
            )?;
            known = (point, kappa);
            Ok(kappa)
        };
        points.iter().map(step).collect()
    }

    /// Newton's method from a `known` (z, κ), halving the way to `point` where it strays. Above the
    /// real axis the equation has just one root with Im κ > 0, so that test certifies the branch.
    fn continued(
        &self,
        known: (Complex64, Complex64),
        point: Complex64,
        halvings: u32,
    ) -> Option<Complex64> {
        let mut kappa = known.1;
        for _ in 0..12 {
            let [a, b, c, d] = self.rule.sums(|eigenvalue, count, _| {
                let kept =
                    (eigenvalue + kappa).conj() * (eigenvalue / (eigenvalue + kappa).norm_sqr());
                [kept.re, kept.im, (kept * kept).re, (kept * kept).im].map(|part| count * part)
            });
            let (df1, df2) = (Complex64::new(a, b), Complex64::new(c, d));
            let change = (kappa * (1.0 - df1 / self.size) - point) / (1.0 - df2 / self.size);
            kappa -= change;
            // Convergence is quadratic, so the error left is the square of this.
            if change.norm() <= 1e-8 * kappa.norm() && kappa.im > -1e-12 * kappa.norm() {
                return Some(kappa);
            }
        }
        let (halvings, middle) = (halvings.checked_sub(1)?, 0.5 * (known.0 + point));
        self.continued((middle, self.continued(known, middle, halvings)?), point, halvings)
    }
}
