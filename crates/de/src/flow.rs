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

/// The sums over a spectrum of s = λ/(λ + κ), of 1 − s and of their product.
struct ComplexSums {
    kept: Complex64,
    removed: Complex64,
    mixed: Complex64,
}

/// Σ weight · a · b over the spectrum, for each row a of `left` and b of `right`.
fn pair_sums(left: &DMatrix<f64>, weights: &[f64], right: &DMatrix<f64>) -> DMatrix<f64> {
    product(left, transposed(&right.map_with_location(|_, k, part| part * weights[k])))
}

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
        let rule = &self.rule;
        let kept = self.parts(&kappas, |eigenvalue, kappa| eigenvalue / (eigenvalue + kappa));
        let removed = self.parts(&kappas, |eigenvalue, kappa| kappa / (eigenvalue + kappa));
        let (fitted, mixed, missed) = (
            pair_sums(&kept, &rule.counts, &kept),
            pair_sums(&kept, &rule.counts, &removed),
            pair_sums(&removed, &rule.powers, &removed),
        );

        let bias = self.bias_of_the_mean(time, &contour, &kappas) + spectrum.unlearnable_power();
        let mut risk = Risk { bias, variance: 0.0 };
        // Each point stands for its mirror image too, so it meets each other point twice.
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
                    // This is n − d, in a form that does not cancel where n is near the rank.
                    let unused = self.size * points[i].fdiv(kappas[i]) + pair(&mixed);
                    let weight = 0.5 * first * second * pair(&fitted).fdiv(unused);
                    risk.bias += (weight * (pair(&missed) + spectrum.unlearnable_power())).re;
                    risk.variance += weight.re * self.task.noise_variance;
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

    /// The inverse transform of b/(z z′), which is the bias of the fit's mean over samples.
    ///
    /// It is a sum of squares, one for each mode. Of κ/(λ + κ), the part z/(λ + z) has the transform
    /// e^(−tλ). Only the rest goes through the contour, whose error would swamp a tiny risk.
    fn bias_of_the_mean(&self, time: f64, contour: &Contour, kappas: &[Complex64]) -> f64 {
        let excess = |(&kappa, weight): (&Complex64, Complex64)| {
            weight * kappa * self.complex_sums(kappa).kept / self.size
        };
        // The contour's weights, times κ − z.
        let weights: Vec<Complex64> =
            kappas.iter().zip(contour.weights(time)).map(excess).collect();
        let left = |eigenvalue: f64| {
            let terms = weights.iter().zip(contour.points()).zip(kappas);
            let rest = terms.map(|((weight, point), kappa)| {
                (weight / (eigenvalue + kappa) * (eigenvalue / (eigenvalue + point))).re
            });
            (-time * eigenvalue).exp() + rest.sum::<f64>()
        };
        self.rule.iter().map(|(eigenvalue, _, power)| power * left(eigenvalue).powi(2)).sum()
    }

    /// The real and the imaginary part of `share` at each κ, with a column for each eigenvalue.
    fn parts(
        &self,
        kappas: &[Complex64],
        share: impl Fn(f64, Complex64) -> Complex64,
    ) -> DMatrix<f64> {
        let eigenvalues = &self.rule.eigenvalues;
        let mut parts = Vec::with_capacity(2 * kappas.len() * eigenvalues.len());
        for &eigenvalue in eigenvalues {
            for &kappa in kappas {
                let share = share(eigenvalue, kappa);
                parts.extend([share.re, share.im]);
            }
        }
        DMatrix::from_vec(2 * kappas.len(), eigenvalues.len(), parts)
    }

    fn complex_sums(&self, kappa: Complex64) -> ComplexSums {
        let [a, b, c, d, e, f] = self.rule.sums(|eigenvalue, count, _| {
            let inverse = (eigenvalue + kappa).conj() * (eigenvalue + kappa).norm_sqr().recip();
            let (kept, removed) = (eigenvalue * inverse, kappa * inverse);
            let mixed = kept * removed;
            [kept.re, kept.im, removed.re, removed.im, mixed.re, mixed.im].map(|part| count * part)
        });
        let [kept, removed, mixed] =
            [(a, b), (c, d), (e, f)].map(|(re, im)| Complex64::new(re, im));
        ComplexSums { kept, removed, mixed }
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
            let (sums, rank) = (self.complex_sums(kappa), self.task.spectrum.rank());
            // n − df₁. Near the rank, counting what is removed avoids the cancellation.
            let slack = if sums.kept.re > 0.5 * rank {
                self.size - rank + sums.removed
            } else {
                self.size - sums.kept
            };
            let change = (kappa * slack - self.size * point) / (slack + sums.mixed);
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
