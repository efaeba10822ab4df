//! Inputs that have broken well-known tools: each gets the right value or a typed error.

mod cells;
mod columns;
mod files;
mod joins;
mod kernels;
mod limits;
mod plink;
mod refusals;
mod tables;
mod targets;
mod values;

/// Asserts that a call fails with a message that contains the given text.
#[macro_export]
macro_rules! assert_refused {
    ($call:expr, $text:expr) => {
        match $call {
            Ok(_) => panic!("{} was accepted", stringify!($call)),
            Err(error) => {
                assert!(error.to_string().contains($text), "{}: {error}", stringify!($call))
            }
        }
    };
}

/// The regression with `kernel` that stops at `value` of `family`.
fn stopped(kernel: &str, family: eigenflow::Family, value: f64) -> eigenflow::Regression {
    let plan = eigenflow::Plan { family, stop: eigenflow::Stop::At(value), ..Default::default() };
    eigenflow::Regression { plan, ..checks::data::regression(kernel) }
}

fn supplied(kernel: &nalgebra::DMatrix<f64>) -> eigenflow::Inputs<'_> {
    eigenflow::Gram::from(kernel).into()
}

/// The default regression on each solver.
fn on_both_solvers() -> [eigenflow::Regression; 2] {
    use eigenflow::{Regression, SolverChoice, Solving};
    [SolverChoice::Dense, SolverChoice::Lanczos].map(|solver| Regression {
        solving: Solving { solver, ..Default::default() },
        ..Default::default()
    })
}

fn labels(
    name: &str,
    levels: &[&str],
    codes: impl Iterator<Item = Option<u32>>,
) -> eigenflow::Column<'static> {
    eigenflow::Column::labels(
        name,
        levels.iter().map(|&level| level.into()).collect(),
        codes.collect(),
    )
    .unwrap()
}
