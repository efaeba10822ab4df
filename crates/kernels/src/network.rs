use eigenflow_numerics::dense::{View, ViewMut, product, transposed, zeros};
use eigenflow_numerics::{
    Error, Progress, random_stream, require_finite, require_length, require_memory,
    require_positive,
};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::blocks::predict_by_blocks;
use crate::kernel::require_depth;

/// One affine map of a [`Network`].
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// A row for each output, a column for each input.
    pub weights: DMatrix<f64>,
    /// One for each output.
    pub biases: DVector<f64>,
}

/// A dense ReLU network with one output.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub(crate) layers: Vec<Layer>,
}

/// The input of each layer and then the output, with a column for each row of data.
pub(crate) type Activations = Vec<DMatrix<f64>>;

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

    /// The network of these `layers`, from the input to the output.
    ///
    /// # Errors
    /// Layers that do not fit each other, or a depth outside 1 to 100.
    pub fn from_layers(layers: Vec<Layer>) -> Result<Self, Error> {
        require_depth(layers.len().saturating_sub(1))?;
        let mut outputs = 1;
        for layer in layers.iter().rev() {
            require_length("rows of weights in a layer", outputs, layer.weights.nrows())?;
            require_length("biases in a layer", outputs, layer.biases.len())?;
            outputs = layer.weights.ncols();
            require_positive("the inputs of a layer", outputs as f64)?;
        }
        Ok(Self { layers })
    }

    /// The layers, from the input to the output.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The output for each row of `features`.
    ///
    /// # Errors
    /// Another number of features, a value that is not finite, too little memory, or cancellation.
    pub fn predict(
        &self,
        features: &DMatrix<f64>,
        progress: &Progress,
    ) -> Result<DVector<f64>, Error> {
        self.require_inputs(features)?;
        let outputs = predict_by_blocks(features.nrows(), 1, progress, &|rows| {
            let activations = self.activations(View::from(features).rows(rows))?;
            Ok(activations[self.layers.len()].transpose())
        })?;
        Ok(DVector::from_vec(outputs.data.into()))
    }

    /// The tangent kernel J Jᵀ of the rows of `features`, for the Jacobian J of the outputs in the
    /// parameters.
    ///
    /// It is the sum over layers of (A Aᵀ + 1) ∘ (G Gᵀ), with A the layer's inputs and G the
    /// output's gradient in its pre-activations, so J is never formed.
    ///
    /// # Errors
    /// Another number of features, a value that is not finite, or too little memory.
    pub fn tangent_kernel(&self, features: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        self.require_inputs(features)?;
        require_memory("the tangent kernel", &[3, features.nrows(), features.nrows()])?;
        let own = self.sensitivities(features.into())?;
        let mut kernel = contract(&own, &own, |into, a, b| into.add_lower_product(1.0, a, b));
        kernel.fill_upper_triangle_with_lower_triangle();
        Ok(kernel)
    }

    /// The tangent kernel between `new` and `training` rows times `weights`, without storing it.
    ///
    /// # Errors
    /// Those of [`Self::predict`], or weights for another number of rows.
    pub fn tangent_predict(
        &self,
        new: &DMatrix<f64>,
        training: &DMatrix<f64>,
        weights: &DMatrix<f64>,
        progress: &Progress,
    ) -> Result<DMatrix<f64>, Error> {
        [new, training].into_iter().try_for_each(|features| self.require_inputs(features))?;
        require_length("weights", training.nrows(), weights.nrows())?;
        let right = self.sensitivities(training.into())?;
        predict_by_blocks(new.nrows(), weights.ncols(), progress, &|rows| {
            let left = self.sensitivities(View::from(new).rows(rows))?;
            Ok(product(&contract(&left, &right, |into, a, b| into.add_product(1.0, a, b)), weights))
        })
    }

    pub(crate) fn require_inputs(&self, features: &DMatrix<f64>) -> Result<(), Error> {
        require_length(
            "features for the network",
            self.layers[0].weights.ncols(),
            features.ncols(),
        )?;
        require_finite("the features", features.as_slice())
    }

    /// One for each layer, from the last back.
    fn sensitivities(&self, features: View<'_>) -> Result<Vec<Sensitivity>, Error> {
        let mut gradient = DMatrix::repeat(1, features.shape().0, 1.0);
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

    pub(crate) fn activations(&self, features: View<'_>) -> Result<Activations, Error> {
        let rows = features.shape().0;
        let units: usize = self.layers.iter().map(|layer| layer.biases.len()).sum();
        require_memory("the network's activations", &[2, units, rows])?;
        let outputs = self.layers.iter().map(|layer| zeros(layer.biases.len(), rows));
        let mut activations: Activations =
            [features.t().to_matrix()].into_iter().chain(outputs).collect();
        self.forward(&mut activations);
        Ok(activations)
    }

    pub(crate) fn forward(&self, activations: &mut Activations) {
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

/// Σ (A Aᵀ + 1) ∘ (G Gᵀ) between two sets of rows, in the entries that `add` adds a product to.
fn contract(
    left: &[Sensitivity],
    right: &[Sensitivity],
    add: fn(ViewMut<'_>, View<'_>, View<'_>),
) -> DMatrix<f64> {
    let [mut kernel, mut inputs, mut gradients] =
        [(); 3].map(|()| zeros(left[0].0.ncols(), right[0].0.ncols()));
    for (left, right) in left.iter().zip(right) {
        inputs.fill(1.0);
        gradients.fill(0.0);
        add((&mut inputs).into(), transposed(&left.0), (&right.0).into());
        add((&mut gradients).into(), transposed(&left.1), (&right.1).into());
        kernel.zip_zip_apply(&inputs, &gradients, |sum, a, g| *sum += a * g);
    }
    kernel
}

impl Layer {
    /// Carries a `gradient` in this layer's pre-activations back to those of the layer below.
    pub(crate) fn backward(
        &self,
        gradient: &DMatrix<f64>,
        inputs: &DMatrix<f64>,
        below: &mut DMatrix<f64>,
    ) {
        ViewMut::from(&mut *below).set_product(1.0, transposed(&self.weights), gradient.into());
        below
            .as_mut_slice()
            .iter_mut()
            .zip(inputs.as_slice())
            .for_each(|(value, &input)| *value = if input > 0.0 { *value } else { 0.0 });
    }
}
