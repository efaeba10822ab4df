use eigenflow_numerics::dense::{View, ViewMut, product, transposed, zeros};
use eigenflow_numerics::{
    Error, random_stream, require_finite, require_length, require_memory, require_positive,
    require_that,
};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::kernel::require_depth;

/// One affine map of a [`Network`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// A row for each output, a column for each input.
    pub weights: DMatrix<f64>,
    /// One for each output.
    pub biases: DVector<f64>,
}

/// A dense ReLU network with one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    layers: Vec<Layer>,
}

/// The input of each layer and then the output, with a column for each row of data.
type Activations = Vec<DMatrix<f64>>;

/// A layer's inputs A, and the output's gradient G in its pre-activations.
type Sensitivity = (DMatrix<f64>, DMatrix<f64>);

impl Network {
    /// A network with `depth` hidden layers, its weights and biases uniform in ±1/√fan-in.
    ///
    /// # Errors
    /// No inputs, a width of 0, a depth outside 1 to 100, or too little memory.
    pub fn new(inputs: usize, width: usize, depth: usize, seed: u64) -> Result<Self, Error> {
        require_positive("the number of features", inputs as f64)?;
        require_positive("the width", width as f64)?;
        require_depth(depth)?;
        require_memory(
            "the network",
            &[width, inputs.saturating_add(width.saturating_mul(depth - 1))],
        )?;
        let mut generator = random_stream(seed, 0);
        let layer = |index: usize| {
            let (from, to) =
                (if index == 0 { inputs } else { width }, if index == depth { 1 } else { width });
            let bound = (from as f64).sqrt().recip();
            let mut draw = || generator.random_range(-bound..bound);
            Layer {
                weights: DMatrix::from_fn(to, from, |_, _| draw()),
                biases: DVector::from_fn(to, |_, _| draw()),
            }
        };
        Ok(Self { layers: (0..=depth).map(layer).collect() })
    }

    /// The layers, from the input to the output.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The output for each row of `features`.
    ///
    /// # Errors
    /// Another number of features, a value that is not finite, or too little memory.
    pub fn predict(&self, features: &DMatrix<f64>) -> Result<DVector<f64>, Error> {
        Ok(output(&self.activations(features)?))
    }

    /// The tangent kernel J Jᵀ between two sets of rows, for the Jacobian J of the outputs in the
    /// parameters.
    ///
    /// It is the sum over layers of (A Aᵀ + 1) ∘ (G Gᵀ), with A the layer's inputs and G the
    /// output's gradient in its pre-activations, so J is never formed.
    ///
    /// # Errors
    /// Those of [`Self::predict`].
    pub fn tangent_kernel(
        &self,
        rows: &DMatrix<f64>,
        columns: &DMatrix<f64>,
    ) -> Result<DMatrix<f64>, Error> {
        require_memory("the tangent kernel", &[3, rows.nrows(), columns.nrows()])?;
        let symmetric = std::ptr::eq(rows, columns);
        let left = self.sensitivities(rows)?;
        let other = if symmetric { None } else { Some(self.sensitivities(columns)?) };
        let right = other.as_ref().unwrap_or(&left);
        let [mut kernel, mut inputs, mut gradients] =
            [(); 3].map(|()| zeros(rows.nrows(), columns.nrows()));
        let inner = |into: &mut DMatrix<f64>, start: f64, a: &DMatrix<f64>, b: &DMatrix<f64>| {
            into.fill(start);
            let add = if symmetric { ViewMut::add_lower_product } else { ViewMut::add_product };
            add(into.into(), 1.0, transposed(a), b.into());
        };
        for (left, right) in left.iter().zip(right) {
            inner(&mut inputs, 1.0, &left.0, &right.0);
            inner(&mut gradients, 0.0, &left.1, &right.1);
            kernel.zip_zip_apply(&inputs, &gradients, |sum, a, g| *sum += a * g);
        }
        if symmetric {
            kernel.fill_upper_triangle_with_lower_triangle();
        }
        Ok(kernel)
    }

    /// One for each layer, from the last back.
    fn sensitivities(&self, features: &DMatrix<f64>) -> Result<Vec<Sensitivity>, Error> {
        let mut gradient = DMatrix::repeat(1, features.nrows(), 1.0);
        let mut pairs = Vec::new();
        for (index, (layer, inputs)) in
            self.layers.iter().zip(self.activations(features)?).enumerate().rev()
        {
            let mut below = zeros(if index > 0 { inputs.nrows() } else { 0 }, inputs.ncols());
            if index > 0 {
                layer.backward(&gradient, &inputs, &mut below);
            }
            pairs.push((inputs, std::mem::replace(&mut gradient, below)));
        }
        Ok(pairs)
    }

    fn activations(&self, features: &DMatrix<f64>) -> Result<Activations, Error> {
        require_length(
            "features for the network",
            self.layers[0].weights.ncols(),
            features.ncols(),
        )?;
        require_finite("the features", features.as_slice())?;
        let units: usize = self.layers.iter().map(|layer| layer.biases.len()).sum();
        require_memory("the network's activations", &[2, units, features.nrows()])?;
        let outputs = self.layers.iter().map(|layer| zeros(layer.biases.len(), features.nrows()));
        let mut activations: Activations =
            [transposed(features).to_matrix()].into_iter().chain(outputs).collect();
        self.forward(&mut activations);
        Ok(activations)
    }

    fn forward(&self, activations: &mut Activations) {
        for (index, layer) in self.layers.iter().enumerate() {
            let (before, after) = activations.split_at_mut(index + 1);
            ViewMut::from(&mut after[0]).set_product(
                1.0,
                View::from(&layer.weights),
                View::from(&before[index]),
            );
            let floor = if index + 1 < self.layers.len() { 0.0 } else { f64::NEG_INFINITY };
            for column in after[0].as_mut_slice().chunks_mut(layer.biases.len()) {
                column
                    .iter_mut()
                    .zip(layer.biases.as_slice())
                    .for_each(|(value, bias)| *value = (*value + bias).max(floor));
            }
        }
    }
}

fn output(activations: &Activations) -> DVector<f64> {
    DVector::from_column_slice(activations[activations.len() - 1].as_slice())
}

impl Layer {
    /// Carries a `gradient` in this layer's pre-activations back to those of the layer below.
    fn backward(&self, gradient: &DMatrix<f64>, inputs: &DMatrix<f64>, below: &mut DMatrix<f64>) {
        ViewMut::from(&mut *below).set_product(1.0, transposed(&self.weights), gradient.into());
        below
            .as_mut_slice()
            .iter_mut()
            .zip(inputs.as_slice())
            .for_each(|(value, &input)| *value = if input > 0.0 { *value } else { 0.0 });
    }
}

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
        let activations = network.activations(features)?;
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
        output(&self.activations)
    }

    /// The network as trained so far.
    pub fn network(&self) -> &Network {
        &self.network
    }
}
