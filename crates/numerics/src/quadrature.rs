use std::f64::consts::PI;

use crate::Mode;
use crate::dense::vectorized;
use crate::search::lagrange_weights;

/// Weighted terms that stand for a whole [`Spectrum`](crate::Spectrum) in sums of smooth functions of the eigenvalue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quadrature {
    /// Where to evaluate the function f.
    pub eigenvalues: Vec<f64>,
    /// The weights that give Σ f(λ_k).
    pub counts: Vec<f64>,
    /// The weights that give Σ c_k² f(λ_k).
    pub powers: Vec<f64>,
}

impl Quadrature {
    pub(crate) fn push(&mut self, eigenvalue: f64, count: f64, power: f64) {
        self.eigenvalues.push(eigenvalue);
        self.counts.push(count);
        self.powers.push(power);
    }

    /// The terms as (eigenvalue, count, power).
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64, f64)> + '_ {
        let weights = self.counts.iter().zip(&self.powers);
        self.eigenvalues
            .iter()
            .zip(weights)
            .map(|(&eigenvalue, (&count, &power))| (eigenvalue, count, power))
    }

    /// The sums of N values of `term`(eigenvalue, count, power), in vector registers.
    #[inline]
    pub fn sums<const N: usize>(&self, term: impl Fn(f64, f64, f64) -> [f64; N]) -> [f64; N] {
        const LANES: usize = 4;
        let [(eigenvalues, _), (counts, _), (powers, _)] =
            [&self.eigenvalues, &self.counts, &self.powers]
                .map(|values| values.as_chunks::<LANES>());
        let mut sums = vectorized(
            #[inline(always)]
            || {
                let mut sums = [[0.0; LANES]; N];
                for ((eigenvalues, counts), powers) in eigenvalues.iter().zip(counts).zip(powers) {
                    for lane in 0..LANES {
                        let values = term(eigenvalues[lane], counts[lane], powers[lane]);
                        (0..N).for_each(|which| sums[which][lane] += values[which]);
                    }
                }
                sums.map(|lanes| lanes.iter().sum::<f64>())
            },
        );
        for at in LANES * counts.len()..self.counts.len() {
            let values = term(self.eigenvalues[at], self.counts[at], self.powers[at]);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// Where many modes lie within a factor of e, their weights move onto Chebyshev points in ln λ,
    /// so the length of a table does not enter the cost of a curve.
    pub(crate) fn of_table(modes: &[Mode]) -> Self {
        const POINTS: usize = 16;
        let points: Vec<f64> = (0..POINTS)
            .map(|j| 0.5 + 0.5 * (PI * (j as f64 + 0.5) / POINTS as f64).cos())
            .collect();
        let panel_of = |mode: &Mode| mode.eigenvalue.ln().floor();
        let weights =
            |mode: &Mode| (mode.multiplicity as f64, mode.multiplicity as f64 * mode.power);
        let mut rule = Self::default();
        for panel in modes.chunk_by(|a, b| panel_of(a) == panel_of(b)) {
            if panel.len() <= POINTS {
                panel
                    .iter()
                    .for_each(|mode| rule.push(mode.eigenvalue, weights(mode).0, weights(mode).1));
                continue;
            }
            let (first, start) = (rule.counts.len(), panel_of(&panel[0]));
            points.iter().for_each(|point| rule.push((start + point).exp(), 0.0, 0.0));
            for mode in panel {
                for (at, share) in
                    (first..).zip(lagrange_weights(&points, mode.eigenvalue.ln() - start))
                {
                    rule.counts[at] += share * weights(mode).0;
                    rule.powers[at] += share * weights(mode).1;
                }
            }
        }
        rule
    }
}
