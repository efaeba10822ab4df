//! R8 and R16: finite networks, and when they stop.

use anyhow::{Context, Result};
use eigenflow::early_stop::{Level, Targets};
use eigenflow::filters::Decomposition;
use eigenflow::kernels::{Descent, Network};
use eigenflow::numerics::SymmetricMatrix;
use eigenflow::reml::Solver;
use eigenflow::{Family, Filter, Progress, Solving, Tails, Training};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::draw::geometric;
use crate::oracle::{self, Layers, Method, jacobian, network_outputs};
use crate::{Trial, difference};

/// The oracle's form of a network.
pub fn layers(network: &Network) -> Layers {
    let joined = |layer: &eigenflow::kernels::Layer| {
        let mut joined = layer.weights.clone().insert_column(layer.weights.ncols(), 0.0);
        joined.set_column(layer.weights.ncols(), &layer.biases);
        joined
    };
    network.layers().iter().map(joined).collect()
}

/// R8.
pub fn r8_network_follows_its_kernel(trial: &mut Trial) -> Result<()> {
    let mut draw = trial.draw(0);
    for depth in 1..=3 {
        let (features, new, targets) = (draw.matrix(6, 3), draw.matrix(4, 3), draw.vector(6));
        let network = Network::new(3, 7, depth, trial.seed)?;
        let before = layers(&network);
        let (own, other) = (jacobian(&before, &features), jacobian(&before, &new));
        trial.at_most(
            "tangent kernel against J Jᵀ",
            difference(&network.tangent_kernel(&features)?, &(&own * own.transpose())),
            1e-6,
        );
        trial.at_most(
            "the same at new rows",
            difference(
                &network.tangent_predict(
                    &new,
                    &features,
                    &DMatrix::identity(6, 6),
                    &Progress::default(),
                )?,
                &(other * own.transpose()),
            ),
            1e-6,
        );
        trial.at_most(
            "outputs against a plain forward pass",
            difference(
                &network.predict(&new, &Progress::default())?,
                &network_outputs(&before, &new),
            ),
            1e-12,
        );

        let step =
            own.transpose() * (network_outputs(&before, &features) - &targets) * (-0.3 / 6.0);
        let mut descent = Descent::new(network, &features, targets, 0.3)?;
        descent.step();
        let after = layers(descent.network());
        let moved: Vec<f64> = after
            .iter()
            .zip(&before)
            .flat_map(|(after, before)| Vec::from((after - before).data))
            .collect();
        trial.at_most("a step against −η Jᵀ(f − y)/n", difference(&moved.into(), &step), 1e-6);
        trial.at_most(
            "outputs after it against a plain forward pass",
            difference(&descent.fitted(), &network_outputs(&after, &features)),
            1e-12,
        );
    }
    if !trial.thorough {
        return Ok(());
    }
    let departure = |width: usize, runs: usize| {
        let run = |index: usize| {
            let mut draw = trial.draw(index + 1);
            let (features, truth) = draw.additive(300);
            let target = truth + draw.vector(300) * 0.5;
            let network =
                Network::new(10, width, 2, trial.seed.wrapping_mul(64).wrapping_add(index as u64))?;
            let initial = network.predict(&features, &Progress::default())?;
            let mut problem =
                Decomposition::new(&network.tangent_kernel(&features)?, &(&target - &initial))?;
            let stop = problem.reml(Family::Descent { rate: 0.01 })?.filter;
            let mut descent = Descent::new(network, &features, target, 0.01)?;
            (0..stop.value() as u64).for_each(|_| descent.step());
            let change = problem.fit(Filter::flow(stop.time())?)?.fitted;
            anyhow::Ok((descent.fitted() - initial - &change).norm() / change.norm())
        };
        anyhow::Ok(
            (0..runs).into_par_iter().map(run).collect::<Result<Vec<f64>>>()?.iter().sum::<f64>()
                / runs as f64,
        )
    };
    let (narrow, wide) = (departure(32, 12)?, departure(512, 4)?);
    trial.at_most("departure from the flow at width 512", wide, 0.1);
    trial.at_most("the same over the departure at width 32", wide / narrow, 1.0);
    Ok(())
}

/// A network that stops at its kernel's level of training error is near its best test error.
pub fn r16_network_stops_near_its_best(trial: &mut Trial) -> Result<()> {
    level_equals_refits(trial)?;
    if !trial.thorough {
        return Ok(());
    }
    const RUNS: usize = 48;
    const NEAR: f64 = 1.1;
    for deviation in [0.2, 0.5] {
        let run = |index: usize| test_errors_over_best(trial, index, deviation);
        let ratios = (0..RUNS).into_par_iter().map(run).collect::<Result<Vec<_>>>()?;
        let mean = |at: usize| ratios.iter().map(|ratios| ratios[at]).sum::<f64>() / RUNS as f64;
        trial.at_most(
            format!("test error over the best step's, at s.d. {deviation}"),
            mean(0),
            NEAR,
        );
        // Neither end of the path would pass.
        trial.at_least(format!("the same without training, at s.d. {deviation}"), mean(1), NEAR);
        trial.at_least(format!("the same without stopping, at s.d. {deviation}"), mean(2), NEAR);
    }
    Ok(())
}

/// The level against refits of flow on a kernel from finite differences.
fn level_equals_refits(trial: &mut Trial) -> Result<()> {
    const ROWS: usize = 40;
    let mut draw = trial.draw(0);
    let features = draw.matrix(ROWS, 3);
    let target = features.column(0) + draw.vector(ROWS) * 0.3;
    let gradients = jacobian(&layers(&Network::new(3, 20, 2, trial.seed)?), &features);
    let kernel = &gradients * gradients.transpose();
    let level = Level::new(
        &SymmetricMatrix::new(&kernel)?,
        &Targets::numbers(DMatrix::from_columns(std::slice::from_ref(&target)))?,
        &DMatrix::zeros(ROWS, 1),
        Tails::default(),
        &Solving::default(),
    )?;

    let problem = oracle::Problem {
        operator: kernel / ROWS as f64,
        unpenalized: DMatrix::repeat(ROWS, 1, 1.0),
        residual: target.clone(),
    };
    let rows: Vec<usize> = (0..ROWS).collect();
    let folds: Vec<Vec<usize>> = rows.iter().map(|&row| vec![row]).collect();
    let mean_square = |residuals: DVector<f64>| residuals.norm_squared() / ROWS as f64;
    let left_out_at = |time: f64| mean_square(problem.left_out(&folds, Method::Flow(time)));
    let left_out = left_out_at(level.time);
    let training = mean_square(target - problem.refitted(&rows, Method::Flow(level.time)));
    let lowest = geometric(1.0, 1e4, 21).into_iter().map(left_out_at).fold(f64::INFINITY, f64::min);
    trial.at_most("left-out error at the level's time over the lowest", left_out / lowest, 1.0001);
    let expected = 0.95 * training + 0.05 * left_out;
    trial.at_most("the level against refits", (level.target_error / expected - 1.0).abs(), 1e-6);
    Ok(())
}

/// A network's error on new rows at its stop, at its start and after long training, each over the
/// lowest at any step. The judge trains a network of its own from the same weights.
fn test_errors_over_best(trial: &Trial, index: usize, deviation: f64) -> Result<[f64; 3]> {
    const STEPS: usize = 1500;
    let mut draw = trial.draw(index + 1);
    let [(features, target), (new, new_target)] = [150, 500].map(|rows| {
        let (features, truth) = draw.additive(rows);
        (features, truth + draw.vector(rows) * deviation)
    });
    let seed = trial.seed.wrapping_mul(64).wrapping_add(index as u64);
    let training = Training { width: 32, rate: 0.1, seed, ..Training::default() };
    let trained = training.run(&(&features).into(), &(&target).into(), None)?;
    let error = |predictions: DVector<f64>| (predictions - &new_target).norm_squared();
    let at_stop = error(trained.fitted.predict(&new)?);

    let (mean, scale) = (target.mean(), target.variance().sqrt());
    let network = Network::new(10, training.width, training.depth, seed)?;
    let standardized = target.add_scalar(-mean) / scale;
    let mut descent = Descent::new(network, &features, standardized, training.rate)?;
    let mut path = Vec::new();
    for step in 0..=STEPS {
        // Often at first, where the error moves fastest.
        if step % (1 + step / 10).next_power_of_two() == 0 || step == STEPS {
            let outputs = network_outputs(&layers(descent.network()), &new);
            path.push(error((outputs * scale).add_scalar(mean)));
        }
        descent.step();
    }
    let best = path.iter().copied().fold(at_stop, f64::min);
    Ok([at_stop, path[0], *path.last().context("the path is empty")?].map(|error| error / best))
}
