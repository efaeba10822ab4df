//! Kernels entry by entry, networks unit by unit, and the Beta law term by term.

use std::f64::consts::PI;

use nalgebra::{DMatrix, DVector};

/// The non-constant columns at mean 0 and standard deviation 1.
pub fn standardized(features: &DMatrix<f64>) -> DMatrix<f64> {
    let varying = features.column_iter().filter(|column| column.max() > column.min());
    DMatrix::from_columns(
        &varying
            .map(|column| column.add_scalar(-column.mean()) / column.variance().sqrt())
            .collect::<Vec<_>>(),
    )
}

/// The kernel `"linear"`, `"rbf"` with γ = `setting`, or `"ntk"` with that depth, between rows.
pub fn kernel(name: &str, setting: f64, left: &DMatrix<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
    let (left, right) = (left.transpose(), right.transpose());
    DMatrix::from_fn(left.ncols(), right.ncols(), |i, j| {
        let (x, z) = (left.column(i), right.column(j));
        match name {
            "linear" => x.dot(&z),
            "rbf" => (-setting * x.iter().zip(&z).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp(),
            _ => {
                let [mut xx, mut zz, mut xz] =
                    [x.dot(&x), z.dot(&z), x.dot(&z)].map(|dot| 2.0 * dot / x.len() as f64 + 0.1);
                let mut tangent = xz;
                for _ in 0..setting as usize {
                    let s = (xx * zz).sqrt();
                    let angle = if x == z { 0.0 } else { (xz / s).acos() };
                    xz = s * (angle.sin() + (PI - angle) * angle.cos()) / PI + 0.1;
                    tangent = xz + tangent * (PI - angle) / PI;
                    (xx, zz) = (xx + 0.1, zz + 0.1);
                }
                tangent
            }
        }
    })
}

/// For each layer its weights, with the biases as a last column.
pub type Layers = Vec<DMatrix<f64>>;

/// A ReLU network's output for each row.
pub fn network_outputs(layers: &Layers, features: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_fn(features.nrows(), |row, _| {
        let mut units = features.row(row).transpose();
        for (index, layer) in layers.iter().enumerate() {
            units =
                layer * if index == 0 { units } else { units.map(|unit| unit.max(0.0)) }.push(1.0);
        }
        units[0]
    })
}

/// The derivative of each row's output in each parameter, by central differences.
pub fn jacobian(layers: &Layers, features: &DMatrix<f64>) -> DMatrix<f64> {
    // The network is piecewise linear, so a small step costs only round-off, and rarely meets a kink.
    const STEP: f64 = 1e-8;
    let moved = |layer: usize, at: usize, by: f64| {
        let mut layers = layers.clone();
        layers[layer][at] += by;
        network_outputs(&layers, features)
    };
    let parameters =
        (0..layers.len()).flat_map(|layer| (0..layers[layer].len()).map(move |at| (layer, at)));
    DMatrix::from_columns(
        &parameters
            .map(|(layer, at)| (moved(layer, at, STEP) - moved(layer, at, -STEP)) / (2.0 * STEP))
            .collect::<Vec<_>>(),
    )
}

/// ln P(B > x) for B ~ Beta(a, b): the chance of fewer than a successes in a + b − 1 trials.
pub fn beta_log_tail(a: u32, b: u32, x: f64) -> f64 {
    let trials = f64::from(a + b - 1);
    let mut logs = vec![trials * (-x).ln_1p()];
    for j in (1..a).map(f64::from) {
        logs.push(logs[logs.len() - 1] + ((trials + 1.0 - j) / j * x / (1.0 - x)).ln());
    }
    let largest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest + logs.iter().map(|log| (log - largest).exp()).sum::<f64>().ln()
}
