use eigenflow_numerics::dense::{ViewMut, product, transposed};
use eigenflow_numerics::{Error, require_finite, require_length, require_positive, require_that};
use nalgebra::{DMatrix, DVector};

use crate::Network;
use crate::network::Activations;

/// Full-batch gradient descent of a [`Network`] on the loss (1/2n)‖f − y‖².
pub struct Descent {
    network: Network,
    targets: DVector<f64>,
    rate: f64,
    activations: Activations,
    /// The loss's gradient in each layer's pre-activations.
    gradients: Vec<DMatrix<f64>>,
}

impl Descent {
    /// Prepares to train `network`.
    ///
    /// # Errors
    /// Sizes that disagree, a value that is not finite, or a rate that is not positive.
    pub fn new(
        network: Network,
        features: &DMatrix<f64>,
        targets: DVector<f64>,
        rate: f64,
    ) -> Result<Self, Error> {
        require_that(!targets.is_empty(), "the number of rows", "at least 1", 0.0)?;
        require_length("targets", features.nrows(), targets.len())?;
        require_finite("the targets", targets.as_slice())?;
        require_positive("the learning rate", rate)?;
        network.require_inputs(features)?;
        let activations = network.activations(features.into())?;
        Ok(Self { network, targets, rate, gradients: activations[1..].to_vec(), activations })
    }

    /// Takes one step.
    pub fn step(&mut self) {
        let rows = self.targets.len();
        let depth = self.gradients.len() - 1;
        self.gradients[depth] = DMatrix::from_column_slice(
            1,
            rows,
            ((self.fitted() - &self.targets) / rows as f64).as_slice(),
        );
        for (index, layer) in self.network.layers.iter_mut().enumerate().rev() {
            let (lower, own) = self.gradients.split_at_mut(index);
            let (gradient, inputs) = (&own[0], &self.activations[index]);
            if let Some(below) = lower.last_mut() {
                layer.backward(gradient, inputs, below);
            }
            ViewMut::from(&mut layer.weights).add_product(
                -self.rate,
                gradient.into(),
                transposed(inputs),
            );
            layer.biases -= product(gradient, &DVector::repeat(rows, self.rate));
        }
        self.network.forward(&mut self.activations);
    }

    /// The network's outputs on the training rows.
    pub fn fitted(&self) -> DVector<f64> {
        DVector::from_column_slice(self.activations[self.gradients.len()].as_slice())
    }

    /// The network as trained so far.
    pub fn network(&self) -> &Network {
        &self.network
    }
}
