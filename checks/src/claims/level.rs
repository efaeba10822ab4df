//! R6: the level and the power of the default test.

use anyhow::Result;
use eigenflow::filters::Response;
use eigenflow::numerics::{FeatureOperator, Groups};
use eigenflow::{
    Column, Inputs, KernelChoice, Plan, Problem, Regression, SolverChoice, Solving, Stop, Tails,
};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::inference::{Experiment, rejected};
use crate::Trial;
use crate::draw::Draw;

/// Noise with mean zero, or with a mean that the covariates explain.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Noise {
    Gaussian,
    Lognormal,
    Student3,
    RareBinary,
    ZeroInflated,
    FollowsAFeature,
    FollowsTheNorm,
    TwoPopulations,
    /// This many groups, whose rows are alike in their features and in their noise.
    Groups(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Beside {
    Nothing,
    SkewedCovariate,
    ThirtyCovariates,
    Offset,
}

const NOISES: [Noise; 10] = [
    Noise::Gaussian,
    Noise::Lognormal,
    Noise::Student3,
    Noise::RareBinary,
    Noise::ZeroInflated,
    Noise::FollowsAFeature,
    Noise::FollowsTheNorm,
    Noise::TwoPopulations,
    Noise::Groups(15),
    Noise::Groups(60),
];
const BESIDE: [Beside; 4] =
    [Beside::Nothing, Beside::SkewedCovariate, Beside::ThirtyCovariates, Beside::Offset];

/// A table in which there is nothing to learn.
struct Null {
    noise: Noise,
    features: DMatrix<f64>,
    covariates: DMatrix<f64>,
    offset: Option<DVector<f64>>,
    groups: Vec<f64>,
}

impl Null {
    fn new(draw: &mut Draw, noise: Noise, beside: Beside, rows: usize, columns: usize) -> Self {
        let count = if let Noise::Groups(count) = noise { count } else { rows };
        let income = draw.vector(rows).map(f64::exp);
        let is_minority =
            |row: usize| f64::from(noise == Noise::TwoPopulations && row.is_multiple_of(4));
        let (of_groups, own) = (draw.matrix(count, columns), draw.matrix(rows, columns));
        let features = DMatrix::from_fn(rows, columns, |row, column| {
            let normal = 0.8 * of_groups[(row % count, column)] + 0.6 * own[(row, column)];
            match column {
                0 => income[row].ln() + 0.5 * normal,
                1 | 2 => normal.exp(),
                _ => normal * (1.0 + 2.0 * is_minority(row)),
            }
        });
        let mut covariates = match beside {
            Beside::Nothing | Beside::Offset => Vec::new(),
            Beside::SkewedCovariate => vec![income.clone()],
            Beside::ThirtyCovariates => (0..30).map(|_| draw.vector(rows)).collect(),
        };
        if noise == Noise::TwoPopulations {
            covariates.push(DVector::from_fn(rows, |row, _| is_minority(row)));
        }
        Self {
            noise,
            features,
            covariates: DMatrix::from_fn(rows, covariates.len(), |row, at| covariates[at][row]),
            offset: (beside == Beside::Offset).then_some(income),
            groups: (0..rows).map(|row| (row % count) as f64).collect(),
        }
    }

    fn target(&self, draw: &mut Draw) -> DVector<f64> {
        let shared = draw.vector(60);
        DVector::from_fn(self.groups.len(), |row, _| match self.noise {
            Noise::Gaussian => draw.normal(),
            Noise::Lognormal => draw.normal().exp(),
            Noise::Student3 => draw.normal() / draw.vector(3).norm(),
            Noise::RareBinary => f64::from(row == 0 || draw.uniform() < 0.05),
            Noise::ZeroInflated => f64::from(draw.uniform() < 0.2) * draw.normal().exp(),
            Noise::FollowsAFeature => self.features[(row, 1)] * draw.normal(),
            Noise::FollowsTheNorm => self.features.row(row).norm_squared() * draw.normal(),
            Noise::TwoPopulations => {
                f64::from(draw.uniform() < if row.is_multiple_of(4) { 0.3 } else { 0.05 })
            }
            Noise::Groups(_) => shared[self.groups[row] as usize] + draw.normal(),
        })
    }

    fn inputs(&self) -> Inputs<'_> {
        Inputs {
            covariates: Column::of_columns(self.covariates.as_slice(), self.groups.len()),
            offset: self.offset.as_ref().map(Column::from),
            groups: Some(Column::numbers("group", &self.groups)),
            ..(&self.features).into()
        }
    }

    /// The p-values of whole fits, which the stopping point does not change.
    fn by_fits(&self, draw: &mut Draw, count: usize) -> Result<Vec<f64>> {
        let targets: Vec<_> = (0..count).map(|_| self.target(draw)).collect();
        let targets: Vec<_> = targets.iter().map(Column::from).collect();
        let settings = Regression {
            plan: Plan { stop: Stop::At(1.0), ..Plan::default() },
            ..Regression::default()
        };
        Ok(settings.fit_each(self.inputs(), &targets)?.iter().map(|fit| fit.p_value()).collect())
    }

    /// The p-values of the test alone, on products with the kernel.
    fn by_products(&self, draw: &mut Draw, count: usize) -> Result<Vec<f64>> {
        let groups = Groups::by_key(self.groups.iter().map(|group| group.to_bits()));
        let test = |target: DVector<f64>| {
            let mut response = Response::new(target)?.with_groups(groups.clone())?;
            if let Some(offset) = &self.offset {
                response = response.with_offset(offset.clone())?;
            }
            let (kernel, covariates) = (FeatureOperator(&self.features), self.covariates.clone());
            let mut problem =
                Problem::with_covariates(&kernel, covariates, true, &Solving::default())?;
            Ok(problem.score_test(response, Tails::default())?.p_value())
        };
        (0..count)
            .map(|_| self.target(draw))
            .collect::<Vec<_>>()
            .into_par_iter()
            .map(test)
            .collect()
    }
}

/// Records the share of nulls that are rejected. Batches are drawn until it is clearly inside its
/// bounds, so only a close case pays for the draws that it takes to fail one.
fn level(trial: &mut Trial, name: &str, mut batch: impl FnMut() -> Result<Vec<f64>>) -> Result<()> {
    const MOST_DRAWS: usize = 24_000;
    let mut p_values = Vec::new();
    loop {
        p_values.extend(batch()?);
        p_values.sort_by(f64::total_cmp);
        let is_clear = |level: f64, bound: f64| {
            rejected(&p_values, level) + 1.5 * (bound / p_values.len() as f64).sqrt() <= bound
        };
        if is_clear(0.05, 0.07) && is_clear(0.001, 0.004) || p_values.len() >= MOST_DRAWS {
            trial.at_most(format!("rejected at 5%, {name}"), rejected(&p_values, 0.05), 0.07);
            trial.at_most(format!("rejected at 0.1%, {name}"), rejected(&p_values, 0.001), 0.004);
            return Ok(());
        }
    }
}

/// Beyond the solver switch, a fit's p-value is that of the dense solver, whose level is known.
fn solvers_agree(trial: &mut Trial, draw: &mut Draw, noise: Noise, beside: Beside) -> Result<()> {
    let null = Null::new(draw, noise, beside, 1020, 5);
    let settings = |solver| Regression {
        kernel: KernelChoice::Rbf { gamma: None },
        plan: Plan { stop: Stop::At(1.0), ..Plan::default() },
        solving: Solving { solver, ..Solving::default() },
        ..Regression::default()
    };
    let targets: Vec<_> = (0..32).map(|_| null.target(draw)).collect();
    let columns: Vec<_> = targets.iter().map(Column::from).collect();
    let dense = settings(SolverChoice::Dense).fit_each(null.inputs(), &columns)?;
    let mut pairs: Vec<_> = dense.iter().map(|fit| fit.analysis.test).zip(columns).collect();
    // Those that fool the Gaussian law most are the ones that the sign flips must catch.
    pairs.sort_by(|a, b| a.0.gaussian_log10_p_value.total_cmp(&b.0.gaussian_log10_p_value));
    for (expected, target) in pairs.into_iter().take(2) {
        let found = settings(SolverChoice::Auto).fit(null.inputs(), target)?.analysis;
        trial.at_least(
            "share of those fits that took the Lanczos solver",
            (found.solver == "lanczos").into(),
            1.0,
        );
        let error = (found.test.log10_p_value - expected.log10_p_value).abs();
        let allowed = 0.02 + 0.02 * expected.log10_p_value.abs();
        trial.at_most(
            "1020 rows: log₁₀p off the dense solver's, over 0.02 + 2%",
            error / allowed,
            1.0,
        );
    }
    Ok(())
}

/// The default test holds its level on awkward nulls, and loses little power on Gaussian ones.
pub fn r6_level_and_power(trial: &mut Trial) -> Result<()> {
    let mut draw = trial.draw(0);
    if !trial.thorough {
        let (noise, beside) = (Noise::FollowsAFeature, Beside::SkewedCovariate);
        return level(trial, "unequal noise", || {
            Null::new(&mut draw, noise, beside, 240, 5).by_fits(&mut draw, 400)
        });
    }
    for (row, noise) in NOISES.into_iter().enumerate() {
        for (column, beside) in BESIDE.into_iter().enumerate() {
            // Each noise meets both a peaked and a flat spectrum, and so does each set of covariates.
            let columns = if (row + column) % 2 == 0 { 5 } else { 100 };
            level(trial, &format!("{noise:?}"), || {
                Null::new(&mut draw, noise, beside, 240, columns).by_fits(&mut draw, 400)
            })?;
        }
        let beside = [Beside::SkewedCovariate, Beside::Offset, Beside::Nothing][row % 3];
        level(trial, "Lanczos on 1020 rows", || {
            Null::new(&mut draw, noise, beside, 1020, 5).by_products(&mut draw, 200)
        })?;
    }
    for (noise, beside) in
        [(Noise::FollowsAFeature, Beside::ThirtyCovariates), (Noise::Groups(60), Beside::Offset)]
    {
        solvers_agree(trial, &mut draw, noise, beside)?;
    }
    power(trial)
}

fn power(trial: &mut Trial) -> Result<()> {
    let seed = trial.seed;
    let share = |experiment: Experiment, tails, draws| {
        anyhow::Ok(rejected(&experiment.p_values(tails, seed, draws)?, 0.05))
    };
    for (columns, signal) in [(10, 0.05), (400, 0.4)] {
        let null = Experiment { rows: 240, ..Experiment::null(columns) };
        trial.at_least(
            "rejected at 5%, Gaussian noise, even diagonal",
            share(null, Tails::Checked, 10_000)?,
            0.035,
        );
        let real = Experiment { signal, ..null };
        let loss = share(real, Tails::Gaussian, 3000)? - share(real, Tails::Checked, 3000)?;
        trial.at_most("power lost to the exact test there", loss, 0.05);
        let exact = null.p_values(Tails::Gaussian, seed, 2000)?;
        let gaps = exact.iter().enumerate().map(|(at, p)| (p - (at as f64 + 0.5) / 2000.0).abs());
        // Uniform draws pass 2.5 with probability 2 exp(−2 · 2.5²) = 7e-6.
        let distance = gaps.fold(0.0, f64::max) * 2000.0_f64.sqrt();
        trial.at_most("the exact test's distance from uniform, times √draws", distance, 2.5);
    }
    let power = |rows, signal| {
        share(Experiment { rows, signal, ..Experiment::null(10) }, Tails::Checked, 500)
    };
    let (weak, stronger, longer) = (power(200, 0.02)?, power(200, 0.06)?, power(600, 0.02)?);
    trial.at_least("gain in power from three times the signal", stronger - weak, 0.2);
    trial.at_least("gain in power from three times the rows", longer - weak, 0.2);
    trial.at_least("power with a strong signal", power(200, 0.4)?, 0.99);
    trial.at_least("power with many rows", power(4000, 0.02)?, 0.99);
    Ok(())
}
