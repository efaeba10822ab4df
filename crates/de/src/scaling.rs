//! The mode-counting heuristic, and the exponents of learning curves on a power law.

use eigenflow_numerics::round_off;

use crate::{Error, Task, require_size};

/// The exponents s in risk ∝ n^(−s) at large n, with the best amount of training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exponents {
    /// Ridge: s = min(α′ − 1, 2α) without noise, and s/(s + 1) with it.
    pub ridge: f64,
    /// Flow: ridge's without noise, and the heuristic's with it, since flow does not saturate.
    pub flow: f64,
    /// The heuristic: s = α′ − 1 without noise, and s/(s + 1) with it.
    pub heuristic: f64,
    /// Whether α′ − 1 = 2α, where ridge's risk carries a logarithm of n beside its power, and so
    /// does flow's without noise.
    pub logarithm: bool,
    /// Whether α′ − 1 > 2α, where ridge saturates, and so does flow without noise.
    pub saturated: bool,
}

impl Task {
    /// The predicted exponents. Only an infinite power law has any.
    pub fn exponents(&self) -> Option<Exponents> {
        let law = self.spectrum.law().filter(|law| law.modes().is_infinite())?;
        let smoothness = law.alpha_prime() - 1.0;
        let capped = smoothness.min(2.0 * law.alpha());
        // The exponents are given to a few digits, so round-off is all that can part them.
        let logarithm = (smoothness - 2.0 * law.alpha()).abs() <= round_off(0) * smoothness;
        let saturated = smoothness > capped && !logarithm;
        Some(if self.noise_variance > 0.0 {
            let [ridge, flow] = [capped, smoothness].map(|s| s / (s + 1.0));
            Exponents { ridge, flow, heuristic: flow, logarithm, saturated }
        } else {
            Exponents { ridge: capped, flow: capped, heuristic: smoothness, logarithm, saturated }
        })
    }

    /// The risk of learning the K leading modes perfectly, at the price σ²/n each, and no others:
    /// the minimum over whole K ≤ n of Σ_{k>K} c_k² + σ²K/n.
    ///
    /// # Errors
    /// A size outside 1 to 10¹².
    pub fn heuristic(&self, size: usize) -> Result<f64, Error> {
        let size = require_size(size)?;
        let (price, most) = (self.noise_variance / size, size.min(self.spectrum.rank()));
        let learned = match self.spectrum.law() {
            // The powers fall, so exactly the modes with c_k² above the price pay.
            Some(law) => {
                (law.mode(1.0).1 / price).powf(law.alpha_prime().recip()).floor().min(most)
            }
            None => {
                let (mut profit, mut best) = (0.0, (0.0, 0.0));
                for (before, mode) in self.spectrum.rows().take_while(|&(before, _)| before < most)
                {
                    let taken = (mode.multiplicity as f64).min(most - before);
                    profit += taken * (mode.power - price);
                    if profit >= best.0 {
                        best = (profit, before + taken);
                    }
                }
                best.1
            }
        };
        Ok(self.spectrum.power_beyond(learned) + price * learned)
    }
}
