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
    time: f64,
    /// The network and the time where the last gradient step ended, before momentum carried them on.
    trailing: Option<(Network, f64)>,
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
        let gradients = activations[1..].to_vec();
        Ok(Self { network, targets, rate, activations, gradients, time: 0.0, trailing: None })
    }

    /// Takes one step.
    pub fn step(&mut self) {
        self.follow_gradient();
        self.trailing = None;
        self.network.forward(&mut self.activations);
    }

    /// Takes one step of Nesterov's method: a gradient step, and then `momentum` times the distance
    /// from where the last gradient step ended.
    pub fn step_with_momentum(&mut self, momentum: f64) {
        let (mut trailing, last_time) =
            self.trailing.take().unwrap_or_else(|| (self.network.clone(), self.time));
        self.follow_gradient();
        let carry_on = |value: &mut f64, last: &mut f64| {
            (*last, *value) = (*value, *value + momentum * (*value - *last));
        };
        for (layer, last) in self.network.layers.iter_mut().zip(&mut trailing.layers) {
            let values = layer.weights.as_mut_slice().iter_mut().chain(layer.biases.as_mut_slice());
            let lasts = last.weights.as_mut_slice().iter_mut().chain(last.biases.as_mut_slice());
            values.zip(lasts).for_each(|(value, last)| carry_on(value, last));
        }
        self.trailing = Some((trailing, self.time));
        self.time += momentum * (self.time - last_time);
        self.network.forward(&mut self.activations);
    }

    /// The time in which gradient flow moves as far along a weak direction. Without momentum it is
    /// the rate times the steps.
    pub fn time(&self) -> f64 {
        self.time
    }

    fn follow_gradient(&mut self) {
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
        self.time += self.rate;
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
