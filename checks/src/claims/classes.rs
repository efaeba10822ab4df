//! R14: classification.

use anyhow::{Context, Result};
use eigenflow::{Fitted, Inputs};
use nalgebra::{DMatrix, DVector};

use super::promises::classes;
use crate::Trial;
use crate::data::{data_set, regression};
use crate::draw::Draw;
use crate::oracle::{self, Method, Problem};

/// Gaussian classes around the rows of `means`. The later ones are rarer.
fn mixture(draw: &mut Draw, means: &DMatrix<f64>, rows: usize) -> (DMatrix<f64>, DVector<f64>) {
    let count = means.nrows();
    let class = |row: usize| {
        if row < count { row } else { (draw.uniform().powf(1.3) * count as f64) as usize }
    };
    let labels: Vec<usize> = (0..rows).map(class).collect();
    let features = means.select_rows(&labels) + draw.matrix(rows, means.ncols());
    (features, DVector::from_fn(rows, |row, _| labels[row] as f64))
}

/// In ten bins of the likeliest class's probability, adds up by how much that exceeds being right.
fn add_gaps(
    gaps: &mut [f64; 10],
    fit: &Fitted,
    new: &DMatrix<f64>,
    truth: &DVector<f64>,
) -> Result<()> {
    let predictions = fit.model.predict(&Inputs::from(new))?;
    let probabilities = predictions.probabilities.context("classes have probabilities")?;
    for (row, own) in probabilities.row_iter().enumerate() {
        let gap = own.max() - f64::from(predictions.values[row] == truth[row]);
        gaps[((own.max() * 10.0) as usize).min(9)] += gap / truth.len() as f64;
    }
    Ok(())
}

/// The left-out accuracy is that of refits, and held-out probabilities are calibrated.
pub fn r14_classes(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 24;
    let mut draw = trial.draw(0);
    for kernel in ["linear", "rbf"] {
        let means = draw.matrix(3, 4);
        let (features, labels) = mixture(&mut draw, &means, ROWS);
        let features = oracle::standardized(&features);
        let settings = eigenflow::Regression { standardize: false, ..regression(kernel) };
        let fit = settings.fit(&features, classes(&labels)?)?;
        let singles: Vec<Vec<usize>> = (0..ROWS).map(|row| vec![row]).collect();
        let (mut scores, mut error) = (DMatrix::zeros(3, ROWS), 0.0);
        for class in 0..3 {
            let problem = Problem {
                operator: oracle::kernel(kernel, 0.25, &features, &features) / ROWS as f64,
                unpenalized: DMatrix::repeat(ROWS, 1, 1.0),
                residual: labels.map(|label| f64::from(label == class as f64)),
            };
            let residuals = problem.left_out(&singles, Method::Flow(fit.stop()));
            error += residuals.norm_squared() / ROWS as f64;
            scores.set_row(class, &(problem.residual - residuals).transpose());
        }
        let right = scores
            .column_iter()
            .zip(&labels)
            .filter(|(scores, label)| scores.imax() as f64 == **label);
        let accuracy = fit.cv_accuracy().context("classes have an accuracy")?;
        trial.close(
            "left-out accuracy against refits",
            accuracy,
            right.count() as f64 / ROWS as f64,
            0.0,
        );
        trial.close(
            "the summed left-out error against refits",
            fit.cv_mse().unwrap_or(0.0),
            error,
            1e-8,
        );
    }
    if !trial.thorough {
        return Ok(());
    }
    let digits = data_set("digits_odd");
    for (kernel, rows, draws) in [("linear", 500, 8), ("rbf", 1100, 6)] {
        for (count, spread) in [(2, 0.2), (4, 0.4), (10, 0.7), (0, 0.0)] {
            let mut gaps = [0.0; 10];
            for _ in 0..draws {
                let [(features, labels), (new, truth)] = if count == 0 {
                    let (own, held) = draw.split(digits.1.len(), rows);
                    [own, held]
                        .map(|rows| (digits.0.select_rows(&rows), digits.1.select_rows(&rows)))
                } else {
                    let means = draw.matrix(count, 12) * spread;
                    [rows, 3000].map(|rows| mixture(&mut draw, &means, rows))
                };
                add_gaps(
                    &mut gaps,
                    &regression(kernel).fit(&features, classes(&labels)?)?,
                    &new,
                    &truth,
                )?;
            }
            let error = gaps.iter().map(|gap| gap.abs()).sum::<f64>() / f64::from(draws);
            trial.at_most(
                format!("expected calibration error, {kernel}, {rows} rows"),
                error,
                0.05,
            );
        }
    }
    Ok(())
}
