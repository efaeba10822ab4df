//! R8: finite networks.

use anyhow::Result;
use eigenflow::filters::Decomposition;
use eigenflow::kernels::{Descent, Network};
use eigenflow::reml::Solver;
use eigenflow::{Family, Filter, Progress};
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::oracle::{Layers, jacobian, network_outputs};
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
