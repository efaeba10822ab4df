use checks::claims::networks::layers;
use checks::oracle;
use eigenflow::kernels::{Kernel, Network, Points};
use eigenflow::{Operator, Progress};
use eigenflow_numerics::elementary::{arcsine, decay};
use nalgebra::DMatrix;

use super::{for_all, magnitude};
use crate::{assert_close, assert_near};

#[test]
fn kernels_follow_their_formulas() {
    for_all(
        10,
        (2..330_usize, 2..9_usize, 1..5_usize, magnitude(-1.0..1.0), -2.0..2.0_f64),
        |(rows, columns, depth, scale, shift), draw| {
            let mut features = (draw.matrix(rows, columns) * scale).add_scalar(shift);
            let mut new = (draw.matrix(270, columns) * scale).add_scalar(shift);
            let twin = features.row(0).into_owned();
            features.set_row(1, &twin);
            new.set_row(7, &twin);
            let (points, weights, gamma) =
                (Points::new(features.clone())?, draw.matrix(rows, 2), 0.3 / (scale * scale));
            let others = points.others(new.clone())?;
            for (name, setting, kernel) in
                [("rbf", gamma, Kernel::rbf(gamma)?), ("ntk", depth as f64, Kernel::ntk(depth)?)]
            {
                let cross = oracle::kernel(name, setting, &new, &features);
                assert_near!(
                    kernel.matrix(&points, &Progress::default())?.to_dense()?,
                    oracle::kernel(name, setting, &features, &features),
                    1e-11
                );
                assert_near!(kernel.cross(&others, &points)?, cross, 1e-11);
                assert_near!(
                    kernel.predict(&others, &points, &weights, &Progress::default())?,
                    &cross * &weights,
                    1e-10
                );
                assert_eq!(
                    kernel.cross(&points.others(DMatrix::zeros(0, columns))?, &points)?.shape(),
                    (0, rows)
                );
                assert!(kernel.cross(&Points::new(new.clone())?, &points).is_err());
            }
            Ok(())
        },
    );
}

#[test]
fn a_shift_of_any_size_costs_the_rbf_no_digits() {
    for_all(30, magnitude(0.0..7.0), |shift, draw| {
        let features = draw.matrix(20, 3).add_scalar(shift);
        let points = Points::new(features.clone())?;
        assert_near!(
            Kernel::rbf(0.3)?.cross(&points, &points)?,
            oracle::kernel("rbf", 0.3, &features, &features),
            1e-14
        );
        Ok(())
    });
}

#[test]
fn close_rows_keep_their_distance() {
    for_all(30, (magnitude(-9.0..-1.0), magnitude(-3.0..3.0)), |(gap, scale), draw| {
        let mut features = draw.matrix(12, 4) * scale;
        let neighbour = features.row(0) + draw.matrix(1, 4) * (gap * scale);
        features.set_row(1, &neighbour);
        let distance = (features.row(0) - features.row(1)).norm_squared();
        let points = Points::new(features)?;
        assert_close!(
            Kernel::rbf(distance.recip())?.cross(&points, &points)?[(0, 1)],
            (-1.0_f64).exp(),
            1e-9 + 1e-15 / gap
        );
        Ok(())
    });
}

#[test]
fn initial_weights_fill_their_range() -> anyhow::Result<()> {
    let network = Network::new(30, 200, 3, 1)?;
    assert_eq!(
        layers(&network).iter().map(DMatrix::shape).collect::<Vec<_>>(),
        [(200, 31), (200, 201), (200, 201), (1, 201)]
    );
    for layer in layers(&network) {
        let scaled = &layer * (layer.ncols() as f64 - 1.0).sqrt();
        assert!(scaled.amax() <= 1.0 && scaled.min() < -0.9 && scaled.max() > 0.9);
    }
    assert_ne!(network, Network::new(30, 200, 3, 2)?);
    Ok(())
}

#[test]
fn the_vectorized_functions_keep_their_last_digits() {
    for_all(4000, (magnitude(-18.0..2.85), 0.0..=1.0_f64), |(x, share), _| {
        assert_close!(decay(x), (-x).exp(), 2.0 * f64::EPSILON);
        for x in [share, 1.0 - share.powi(20), share.powi(20)] {
            assert_close!(arcsine(x), x.asin(), 4.0 * f64::EPSILON);
        }
        Ok(())
    });
    assert_eq!([0.0, 708.0, 1e300, f64::INFINITY].map(decay), [1.0, 0.0, 0.0, 0.0]);
    assert_eq!([0.0, 1.0].map(arcsine), [0.0, std::f64::consts::FRAC_PI_2]);
}

#[test]
fn a_network_predicts_any_number_of_rows() {
    for_all(4, 1..700_usize, |rows, draw| {
        let (network, progress) = (Network::new(3, 9, 2, 0)?, Progress::default());
        let (features, weights) = (draw.matrix(rows, 3), draw.matrix(rows, 2));
        let outputs = oracle::network_outputs(&layers(&network), &features);
        assert_near!(network.predict(&features, &progress)?, outputs, 1e-12);
        assert_near!(
            network.tangent_predict(&features, &features, &weights, &progress)?,
            network.tangent_kernel(&features)? * &weights,
            1e-12
        );
        let narrow = draw.matrix(rows, 2);
        for (new, training, weights) in [
            (&narrow, &features, &weights),
            (&features, &narrow, &weights),
            (&features, &features, &draw.matrix(rows + 1, 1)),
        ] {
            assert!(network.tangent_predict(new, training, weights, &progress).is_err());
        }
        Ok(())
    });
}
