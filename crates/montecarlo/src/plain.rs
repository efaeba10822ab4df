//! The plain estimator: draw features and noise, fit, and measure.

use eigenflow_numerics::dense::{View, ViewMut, blocks, gram, product, zeros};
use nalgebra::DMatrix;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::design::{BLOCK, GramSum, Population, Smoother, most_rows};
use crate::{Case, Error};

/// The risk of each case on one draw. `storage` is kept between draws to spare its page faults.
pub fn risks(
    population: &Population,
    cases: &[Case],
    generator: &mut impl Rng,
    storage: &mut Vec<f64>,
) -> Result<Vec<f64>, Error> {
    let (rows, modes) = (most_rows(cases), population.modes());
    let truth = View::new(&population.coefficients, modes, 1);
    storage.resize(rows * modes, 0.0);
    let mut kernel = GramSum::new(population.kernel_rows(cases));
    let mut response = zeros(rows, 1);
    for (block, columns) in blocks(modes, BLOCK).into_iter().zip(storage.chunks_mut(rows * BLOCK)) {
        population.draw(block.clone(), columns, generator);
        let features = View::new(columns, rows, block.len());
        kernel.add(features, features);
        ViewMut::from(&mut response).add_product(1.0, features, truth.rows(block));
    }
    response.apply(|value| {
        *value += population.noise_variance.sqrt() * generator.sample::<f64, _>(StandardNormal)
    });

    let risk = |case: &Case| {
        let features = View::new(storage, rows, modes).rows(0..case.size);
        let response: DMatrix<f64> = response.rows(0, case.size).into();
        let estimate = if case.size < modes {
            product(
                features.t(),
                &Smoother::new(kernel.leading(case.size), population, case)?.times(response),
            )
        } else {
            Smoother::new(gram(features.t()), population, case)?
                .times(product(features.t(), &response))
        };
        let errors =
            estimate.iter().zip(&population.coefficients).map(|(estimate, truth)| estimate - truth);
        Ok(errors
            .zip(&population.eigenvalues)
            .map(|(error, eigenvalue)| eigenvalue * error * error)
            .sum())
    };
    cases.iter().map(risk).collect()
}
