//! The averaged estimator: draw features, and average exactly over the noise and the signs of β.
//!
//! With M(d) = X diag(d) Xᵀ the risk is
//! Σ c² − 2 tr(G M(c²)) + tr(G M(λ) G M(β²)) + σ² tr(G M(λ) G).
//! That sum cancels in every mode that the fit learns well. No more than n modes can be, so the
//! leading n are measured directly, as squared errors, and only the tail goes through the traces.

use eigenflow_numerics::dense::{View, blocks, gram, product, transposed, zeros};
use nalgebra::DMatrix;
use rand::Rng;

use crate::design::{BLOCK, GramSum, Population, Smoother, most_rows};
use crate::{Case, Error};

/// The risk of each case on one draw.
pub fn risks(
    population: &Population,
    cases: &[Case],
    generator: &mut impl Rng,
) -> Result<Vec<f64>, Error> {
    let Population { eigenvalues, coefficients, noise_variance, .. } = population;
    let (rows, modes) = (most_rows(cases), population.modes());
    let leading = rows.min(modes);
    let mut head = zeros(rows, leading);
    population.draw(0..leading, head.as_mut_slice(), generator);

    let weights: [&dyn Fn(usize) -> f64; 4] =
        [&|_| 1.0, &|k| eigenvalues[k], &|k| coefficients[k].powi(2), &|k| {
            eigenvalues[k] * coefficients[k].powi(2)
        }];
    let mut tails = weights.map(|_| GramSum::new(population.kernel_rows(cases)));
    let (mut columns, mut weighted) = (Vec::new(), Vec::new());
    for block in blocks(modes - leading, BLOCK) {
        let block = leading + block.start..leading + block.end;
        columns.resize(rows * block.len(), 0.0);
        population.draw(block.clone(), &mut columns, generator);
        for (tail, weight) in tails.iter_mut().zip(weights) {
            weighted.clear();
            for (column, weight) in columns.chunks(rows).zip(block.clone().map(weight)) {
                weighted.extend(column.iter().map(|value| value * weight));
            }
            tail.add(
                View::new(&columns, rows, block.len()),
                View::new(&weighted, rows, block.len()),
            );
        }
    }
    let tail_power: f64 = (leading..modes).map(weights[3]).sum();

    // Column k of `recovered` is the leading part of β̂ when β is the k-th unit vector.
    let head_bias = |recovered: &DMatrix<f64>| {
        recovered
            .map_with_location(|j, k, share| {
                eigenvalues[j] * ((share - f64::from(j == k)) * coefficients[k]).powi(2)
            })
            .sum()
    };
    let risk = |case: &Case| {
        let (size, head) = (case.size, View::from(&head).rows(0..case.size));
        if size >= modes {
            let moments = gram(head.t());
            let smoother = Smoother::new(moments.clone(), population, case)?;
            let recovered = smoother.times(moments);
            let spread = smoother.times(recovered.transpose()).diagonal();
            return Ok(head_bias(&recovered)
                + noise_variance
                    * spread
                        .iter()
                        .zip(eigenvalues)
                        .map(|(spread, eigenvalue)| spread * eigenvalue)
                        .sum::<f64>());
        }
        let [plain, by_eigenvalue, by_coefficient, by_power] =
            [0, 1, 2, 3].map(|which| tails[which].leading(size));
        let smoother = Smoother::new(plain + gram(head), population, case)?;
        let (inverse, dual) =
            (smoother.times(DMatrix::identity(size, size)), smoother.times(head.to_matrix()));
        let scaled =
            |by: &dyn Fn(usize) -> f64| dual.map_with_location(|_, k, value| value * by(k));
        let into_tail = by_eigenvalue.dot(&gram(&scaled(&|k| coefficients[k])));
        // G M(λ) G, the risk that each pair of labels causes.
        let sensitivity = gram(&scaled(&|k| eigenvalues[k].sqrt()))
            + product(&product(&inverse, &by_eigenvalue), transposed(&inverse));
        let tail_bias =
            tail_power - 2.0 * inverse.dot(&by_power) + sensitivity.dot(&by_coefficient);
        Ok(head_bias(&product(head.t(), &dual))
            + into_tail
            + tail_bias
            + noise_variance * sensitivity.trace())
    };
    cases.iter().map(risk).collect()
}
