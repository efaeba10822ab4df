//! The tangent kernel of an infinitely wide ReLU network.
//!
//! With s = √(S(x,x) S(z,z)) and cos θ = S/s, a layer maps S to s (sin θ + (π − θ) cos θ)/π + σ_b²
//! and T to the new S plus T (π − θ)/π. The arccosine of a rounded 1 would cost eight digits, so the
//! recursion carries the gap s − S in place of S.

use std::f64::consts::{FRAC_1_PI, PI};

use eigenflow_numerics::dense::vectorized;
use eigenflow_numerics::elementary::arcsine;
use nalgebra::DMatrix;

/// σ_w², which keeps the size of a ReLU network's activations from layer to layer.
const WEIGHT_VARIANCE: f64 = 2.0;
/// σ_b².
const BIAS_VARIANCE: f64 = 0.1;

/// Turns a `block` of squared distances into the kernel T, given the squared `norms` of the points in
/// its rows and in its columns.
pub fn from_distances(block: &mut DMatrix<f64>, norms: [&[f64]; 2], features: usize, depth: usize) {
    let scale = WEIGHT_VARIANCE / features as f64;
    // √S(x, x) at each layer.
    let [of_rows, of_columns] = norms.map(|norms| {
        let after = |layer: usize| {
            norms.iter().map(|norm| (scale * norm + layer as f64 * BIAS_VARIANCE).sqrt()).collect()
        };
        (1..=depth + 1).map(after).collect::<Vec<Vec<f64>>>()
    });
    let mut gaps = vec![0.0; block.nrows()];
    for (j, column) in block.as_mut_slice().chunks_mut(gaps.len()).enumerate() {
        vectorized(
            #[inline(always)]
            || {
                let b = of_columns[0][j];
                for ((entry, gap), a) in column.iter_mut().zip(&mut gaps).zip(&of_rows[0]) {
                    *gap = 0.5 * (scale * *entry - (a - b) * (a - b));
                    *entry = a * b - *gap;
                }
                for (a, b) in of_rows.windows(2).zip(of_columns.windows(2)) {
                    layer(column, &mut gaps, [&a[0], &a[1]], [b[0][j], b[1][j]]);
                }
            },
        );
    }
}

/// Carries one column of T and of the gaps through a layer, given √S(x, x) before it and after it.
#[inline(always)]
fn layer(tangents: &mut [f64], gaps: &mut [f64], [a, next_a]: [&[f64]; 2], [b, next_b]: [f64; 2]) {
    for ((tangent, gap), (a, next_a)) in tangents.iter_mut().zip(gaps).zip(a.iter().zip(next_a)) {
        let (s, next_s) = (a * b, next_a * next_b);
        // sin²(θ/2).
        let half = (0.5 * *gap / s).clamp(0.0, 1.0);
        let angle = 2.0 * arcsine(half.sqrt());
        let (sine, cosine) = (2.0 * (half * (1.0 - half)).sqrt(), 1.0 - 2.0 * half);
        *gap = s * (2.0 * half - (sine - angle * cosine) * FRAC_1_PI)
            + BIAS_VARIANCE * (a - b) * (a - b) / (next_s + s + BIAS_VARIANCE);
        *tangent = next_s - *gap + *tangent * (PI - angle) * FRAC_1_PI;
    }
}
