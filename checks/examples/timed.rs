//! The library's side of `cargo xtask bench`.
//!
//! `timed TASK FOLDER` runs a task on the arrays in a folder, and prints the seconds that it took and
//! then its answer, one number a line. Reading the arrays is not timed.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use eigenflow::filters::Response;
use eigenflow::kernels::{Descent, Network};
use eigenflow::montecarlo::{Estimator, Simulation};
use eigenflow::numerics::{Span, SymmetricMatrix};
use eigenflow::{Column, Curve, Draws, Family, Problem, Regression, Solving, Spectrum};
use eigenflow_tables::{Dialect, read_matrix, read_table};
use nalgebra::{DMatrix, DVector};

/// Repeats `work` for about two seconds, as the peers are repeated, and keeps the best time.
fn best<T>(mut work: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let (begun, mut best) = (Instant::now(), f64::INFINITY);
    loop {
        let start = Instant::now();
        let answer = work()?;
        best = best.min(start.elapsed().as_secs_f64());
        if begun.elapsed().as_secs_f64() > 2.0 {
            return Ok((best, answer));
        }
    }
}

fn curve(sizes: Vec<usize>, draws: Option<Draws>) -> Result<Vec<f64>> {
    let curve =
        Curve { sizes, noise_variance: 0.01, draws, ..Curve::new(Spectrum::power_law(1.5, 2.0)?) };
    Ok(curve
        .compute()?
        .points
        .iter()
        .map(|point| point.simulated.map_or(point.risk.total(), |it| it.mean))
        .collect())
}

fn run(task: &str, folder: &Path) -> Result<(f64, Vec<f64>)> {
    let matrix = |name: &str| -> Result<DMatrix<f64>> {
        let matrix = read_matrix(&folder.join(format!("{name}.npy")), &Dialect::default())?;
        let from =
            if matrix.by_rows { DMatrix::from_row_slice } else { DMatrix::from_column_slice };
        Ok(from(matrix.rows, matrix.columns, &matrix.values))
    };
    let vector =
        |name: &str| matrix(name).map(|matrix| DVector::from_column_slice(matrix.as_slice()));
    let simulated = |count, estimator, precision| {
        let draws = Draws {
            count,
            modes: Some(50_000),
            simulation: Simulation { estimator, precision, ..Simulation::default() },
        };
        best(|| curve(vec![16, 32, 64, 128, 256, 512], Some(draws.clone())))
    };
    match task {
        "reml" => {
            let (kernel, target) = (matrix("k")?, vector("y")?);
            best(|| {
                let (kernel, solving) = (SymmetricMatrix::new(&kernel)?, Solving::default());
                let mut problem =
                    Problem::of_kernel(&kernel, Span::intercept(target.len()), &solving);
                let fit =
                    problem.solve(Response::new(target.clone())?, Family::Flow, &|solver| {
                        let filter = solver.reml(Family::Flow)?.filter;
                        solver.fit(filter)
                    })?;
                Ok([&[fit.filter.value()], fit.fitted.as_slice()].concat())
            })
        }
        "linear" | "rbf" | "ntk" => {
            let (features, target) = (matrix("x")?, vector("y")?);
            best(|| {
                Ok(vec![
                    checks::data::regression(task)
                        .fit(&features, &target)?
                        .analysis
                        .reml
                        .context("flow has an estimate")?
                        .filter
                        .value(),
                ])
            })
        }
        "predict" => {
            let model = checks::data::regression("rbf").fit(&matrix("x")?, &vector("y")?)?.model;
            let new = matrix("new")?;
            best(|| Ok(model.predict(&(&new).into())?.values.data.into()))
        }
        "targets" => {
            let (features, targets) = (matrix("x")?, matrix("y")?);
            let targets = Column::of_columns(targets.as_slice(), targets.nrows());
            best(|| {
                let fits = Regression::default().fit_each((&features).into(), &targets)?;
                Ok(fits.iter().map(|fitted| fitted.analysis.df).collect())
            })
        }
        "weights" => {
            let layers = checks::claims::networks::layers(&Network::new(10, 500, 2, 0)?);
            Ok((0.0, layers.iter().flat_map(|layer| Vec::from(layer.transpose().data)).collect()))
        }
        "tangent" => {
            let (features, network) = (matrix("x")?, Network::new(10, 500, 2, 0)?);
            best(|| Ok(network.tangent_kernel(&features)?.data.into()))
        }
        "step" => {
            let mut descent =
                Descent::new(Network::new(10, 500, 2, 0)?, &matrix("x")?, vector("y")?, 0.01)?;
            descent.step();
            let after_one = descent.fitted().data.into();
            let (seconds, ()) = best(|| {
                descent.step();
                Ok(())
            })?;
            Ok((seconds, after_one))
        }
        "plain" => simulated(Some(16), Estimator::Plain, None),
        "precise" => simulated(None, Estimator::Averaged, Some(0.01)),
        "theory" => {
            let sizes: Vec<usize> = vector("n")?.iter().map(|&size| size as usize).collect();
            best(|| curve(sizes.clone(), None))
        }
        "read" => best(|| {
            let table = read_table(&folder.join("table.csv"), &Dialect::default(), &|names| {
                vec![false; names.len()]
            })?;
            let Some(eigenflow_tables::Cells::Numbers(last)) =
                table.columns.last().map(|column| &column.cells)
            else {
                bail!("the table is not numeric")
            };
            Ok(vec![table.rows as f64, last[0], last[table.rows - 1]])
        }),
        _ => bail!("no task is named {task}"),
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, task, folder] = &arguments[..] else { bail!("usage: timed TASK FOLDER") };
    let (seconds, answer) = run(task, Path::new(folder))?;
    println!(
        "{seconds:e}\n{}",
        answer.iter().map(|value| format!("{value:e}\n")).collect::<String>()
    );
    Ok(())
}
