//! The watch on a network's training error, and the built-in network's way to its level.

use checks::draw::Draw;
use eigenflow::early_stop::{Level, Status, Targets, Watch};
use eigenflow::kernels::{Descent, Network};
use eigenflow::nalgebra::{DMatrix, DVector};
use eigenflow::numerics::{Groups, SymmetricMatrix};
use eigenflow::{Column, Ending, Gram, Inputs, Plan, Regression, Solving, Stop, Tails, Training};

use crate::assert_close;

/// The first check at which a watch for the level 1 ends, and why.
fn watched(error: impl Fn(f64) -> f64) -> Option<(u32, Status)> {
    let mut watch = Watch::new(1.0, Watch::PATIENCE);
    let mut statuses = (1..=100_000).map(|check| (check, watch.observe(error(check.into()))));
    statuses.find(|&(_, status)| status != Status::Training)
}

#[test]
fn a_watch_waits_for_every_error_that_is_on_its_way() {
    assert_eq!(watched(|check| 2.0 - check / 16_384.0), Some((16_384, Status::Reached)));
    assert_eq!(watched(|check| 2.0 - (check / 1024.0).powi(2)), Some((1024, Status::Reached)));
    assert_eq!(watched(|check| 0.5 + 16.0 / check.sqrt()), Some((1024, Status::Reached)));
}

#[test]
fn a_watch_gives_up_on_every_error_that_stays_above_the_level() {
    assert_eq!(watched(|_| 2.0), Some((20, Status::Stalled)));
    assert_eq!(watched(|check| 2.0 + check), Some((20, Status::Stalled)));
    // Doubling gains 1/k, which is a twentieth of the gap 1/2 + 1/k at k = 38.
    assert!(matches!(watched(|check| 1.5 + 1.0 / check), Some((37..=39, Status::Stalled))));
    let noisy = |check: f64| 1.2 + (-check / 10.0).exp() + 0.1 * check.powi(2).cos();
    assert!(matches!(watched(noisy), Some((40..=200, Status::Stalled))));
}

#[test]
fn the_errors_are_the_mean_square_and_the_cross_entropy() -> anyhow::Result<()> {
    let numbers = Targets::numbers(DMatrix::from_vec(3, 2, vec![1.0, 2.0, 3.0, 0.0, 0.0, 4.0]))?;
    assert_close!(numbers.error(&DMatrix::zeros(3, 2))?, 5.0, 1e-15);
    let three = Targets::classes(&[0.0, 2.0, 2.0], 3)?;
    assert_close!(three.error(&DMatrix::repeat(3, 3, 1e4))?, 3f64.ln(), 1e-15);
    let log_odds = DMatrix::from_vec(3, 1, vec![900.0, 3f64.ln(), 0.0]);
    let expected = (900.0 - 0.75f64.ln() + 2f64.ln()) / 3.0;
    assert_close!(Targets::classes(&[0.0, 1.0, 1.0], 1)?.error(&log_odds)?, expected, 1e-15);
    Ok(())
}

#[test]
fn near_copies_lower_the_level_unless_they_are_a_group() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(100);
    let twice: Vec<usize> = (0..200).map(|row| row / 2).collect();
    let target = (truth + draw.vector(100) * 0.2).select_rows(&twice);
    let features = features.select_rows(&twice) + draw.matrix(200, 10) * 0.01;
    let kernel = Network::new(10, 50, 2, 0)?.tangent_kernel(&features)?;
    let (kernel, initial) = (SymmetricMatrix::new(&kernel)?, DMatrix::zeros(200, 1));
    let level = |targets: &Targets| {
        Level::new(&kernel, targets, &initial, Tails::default(), &Solving::default())
    };
    let targets = Targets::numbers(DMatrix::from_columns(&[target]))?;
    assert!(level(&targets)?.kernel_cv_error < 0.01);
    assert!(level(&targets.with_groups(Groups::by_key(twice))?)?.kernel_cv_error > 0.04);
    Ok(())
}

#[test]
fn momentum_goes_as_far_as_plain_steps_of_the_same_time() -> anyhow::Result<()> {
    const RATE: f64 = 1e-5;
    let (features, target) = Draw::new(0, 0).additive(20);
    let start = || Descent::new(Network::new(10, 8, 2, 0)?, &features, target.clone(), RATE);
    let (mut fast, mut plain) = (start()?, start()?);
    let initial = plain.fitted();
    (0..100).for_each(|_| fast.step_with_momentum(0.9));
    // The k-th step moves by (1 − 0.9^(k + 1))/0.1 plain ones.
    let steps = 1000.0 - 81.0 * (1.0 - 0.9f64.powi(100));
    assert_close!(fast.time(), RATE * steps, 1e-12);
    (0..steps.round() as usize).for_each(|_| plain.step());
    assert!((fast.fitted() - plain.fitted()).norm() < 0.01 * (plain.fitted() - initial).norm());
    Ok(())
}

#[test]
fn training_on_clean_data_ends_within_its_steps_and_says_how() -> anyhow::Result<()> {
    let (features, truth) = Draw::new(0, 0).additive(150);
    let train = |target: &DVector<f64>, rate: f64| {
        let training = Training { width: 30, rate, ..Training::default() };
        training.run(&(&features).into(), &target.into(), None)
    };
    let trained = train(&truth, 0.01)?;
    assert!(trained.ending == Ending::Reached && (500..2000).contains(&trained.steps));

    let slow = train(&truth, 1e-7)?;
    assert_eq!((slow.ending, slow.steps), (Ending::OutOfSteps, 2000));
    assert!(slow.summary().verdicts.stop.contains("a larger learning rate"));
    Ok(())
}

#[test]
fn the_level_lies_a_twentieth_of_the_way_from_the_training_error() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, truth) = draw.additive(80);
    let (target, noise) = (&truth + draw.vector(80) * 0.1, draw.vector(80) * 3.0);
    let kernel = checks::oracle::kernel("ntk", 2.0, &features, &features);
    let matrix = SymmetricMatrix::new(&kernel)?;
    let level = |target: &DVector<f64>, initial: &DVector<f64>| {
        let [target, initial] =
            [target, initial].map(|one| DMatrix::from_columns(&[one.column(0)]));
        Level::new(
            &matrix,
            &Targets::numbers(target)?,
            &initial,
            Tails::default(),
            &Solving::default(),
        )
    };
    let plan = Plan { stop: Stop::Cv, ..Plan::default() };
    // Outputs that predict the target are the offset, and others are not.
    let half = &truth * 0.5;
    for (initial, offset) in [(&noise, None), (&half, Some((&half).into()))] {
        let inputs = Inputs { offset, ..Gram::from(&kernel).into() };
        let fit = Regression { plan, ..Regression::default() }.fit(inputs, &target)?;
        let training = (&fit.analysis.fit.fitted - &target).norm_squared() / 80.0;
        let (level, left_out) = (level(&target, initial)?, fit.cv_mse().unwrap());
        assert_close!(level.target_error, 0.95 * training + 0.05 * left_out, 1e-9);
        assert_close!(level.kernel_cv_error, left_out, 1e-9);
        assert_close!(level.time, fit.stop(), 1e-9);
    }
    let nothing = level(&noise, &DVector::zeros(80))?;
    assert!(!nothing.has_signal);
    assert_close!(nothing.target_error, noise.variance(), 1e-12);
    let exact = level(&noise, &(&noise + &truth * 1e-6))?;
    assert!(exact.has_signal);
    assert_close!(exact.target_error, 1e-6 * noise.variance(), 1e-12);
    Ok(())
}

#[test]
fn the_level_of_classes_is_their_entropy_unless_something_predicts_them() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(120, 4);
    let kernel = checks::oracle::kernel("ntk", 2.0, &features, &features);
    let matrix = SymmetricMatrix::new(&kernel)?;
    let level = |labels: &[f64], logits: DMatrix<f64>| {
        let targets = Targets::classes(labels, logits.ncols())?;
        Level::new(&matrix, &targets, &logits, Tails::default(), &Solving::default())
    };
    let unrelated: Vec<f64> = (0..120).map(|row| f64::from(row % 4 == 0)).collect();
    let entropy = 0.25 * 4_f64.ln() - 0.75 * 0.75_f64.ln();
    assert_close!(level(&unrelated, DMatrix::zeros(120, 3))?.target_error, entropy, 1e-12);
    let informed =
        DMatrix::from_fn(120, 1, |row, _| 4.0 * unrelated[row] - 2.0 + 2.0 * draw.normal());
    assert!(level(&unrelated, informed)?.target_error < 0.9 * entropy);

    // The left-out error is that of the classifier which the same kernel gives.
    let related: Vec<f64> =
        (0..120).map(|row| f64::from(features[(row, 0)] + draw.normal() > 0.0)).collect();
    let found = level(&related, DMatrix::zeros(120, 1))?;
    let codes = related.iter().map(|&label| Some(label as u32)).collect();
    let classes = Column::labels("y", vec!["a".into(), "b".into()], codes)?;
    let model = Regression::default().fit(Gram::from(&kernel), classes)?.model;
    let probabilities = model.predict(&Gram::from(&kernel).into())?.probabilities.unwrap();
    let logarithms =
        related.iter().enumerate().map(|(row, &label)| probabilities[(row, label as usize)].ln());
    let training = -logarithms.sum::<f64>() / 120.0;
    assert!(training < found.kernel_cv_error && found.kernel_cv_error < 2_f64.ln());
    assert_close!(found.target_error, 0.95 * training + 0.05 * found.kernel_cv_error, 1e-6);
    Ok(())
}
