use checks::claims::curves::{finite_task, task};
use checks::draw::geometric;
use eigenflow::Spectrum;
use eigenflow::de::{Sample, Task};
use eigenflow_numerics::{Mode, Nodes};

use super::{for_all, magnitude};
use crate::assert_close;

fn mode(eigenvalue: f64, power: f64, multiplicity: u64) -> Mode {
    Mode { eigenvalue, power, multiplicity }
}

#[test]
fn the_best_point_beats_a_scan() {
    let strategy = (
        magnitude(-9.0..9.0),
        magnitude(-5.0..5.0),
        magnitude(-7.0..4.0),
        magnitude(0.0..3.5),
        magnitude(-3.0..3.0),
    );
    for_all(40, strategy, |(scale, unit, noise, size, tilt), _| {
        // Two distant clusters give the risk more than one local minimum.
        let spectrum = Spectrum::tabulated([
            mode(scale, unit, 8),
            mode(1e-3 * scale, unit * tilt, 60),
            mode(0.0, unit * noise / 3.0, 1),
        ])?;
        let (task, size) = (Task::new(spectrum, unit * noise)?, size as usize);
        let (ridge, flow) = (task.best_ridge(size)?, task.best_flow(size)?);
        assert_close!(task.ridge(size, ridge.lambda)?.risk.total(), ridge.risk.total(), 1e-9);
        assert_close!(task.flow(size, flow.time)?.risk.total(), flow.risk.total(), 1e-9);
        for penalty in geometric(1e-14 * scale, 1e6 * scale, 60) {
            assert!(
                ridge.risk.total() <= task.ridge(size, penalty)?.risk.total() * (1.0 + 1e-9),
                "ridge is better at {penalty}"
            );
            assert!(
                flow.risk.total() <= task.flow(size, penalty.recip())?.risk.total() * (1.0 + 1e-8),
                "flow is better at 1/{penalty}"
            );
        }
        Ok(())
    });
}

#[test]
fn isotropic_features_have_closed_forms() {
    for_all(
        40,
        (10..400_u32, 1..800_u32, magnitude(-3.0..1.0), magnitude(-2.0..1.5)),
        |(modes, size, noise, time), _| {
            let (p, n) = (f64::from(modes), f64::from(size));
            let task = Task::new(
                Spectrum::tabulated([mode(1.0, p.recip(), modes.into()), mode(0.0, 0.1, 2)])?,
                noise,
            )?;
            let (size, ratio, hidden) = (size as usize, p / n, 0.2);
            let ridgeless = task.ridge(size, 0.0)?.risk;
            let inflation = ratio.min(1.0) / (ratio - 1.0).abs();
            assert_close!(ridgeless.variance, noise * inflation, 1e-9);
            assert_close!(
                ridgeless.bias,
                (1.0 - ratio.recip()).max(0.0) + hidden * (1.0 + inflation),
                1e-9
            );
            assert_close!(task.best_ridge(size)?.lambda, (noise + hidden) * ratio, 1e-3);

            // Flow's risk is an integral over the Marchenko–Pastur law.
            let average = |function: &dyn Fn(f64) -> f64| {
                let term = |angle: f64| {
                    let h = 1.0 + ratio + 2.0 * ratio.sqrt() * angle.cos();
                    function(h) * 2.0 * angle.sin().powi(2) / h / 400.0
                };
                (0..400)
                    .map(|at| term(std::f64::consts::PI * (f64::from(at) + 0.5) / 400.0))
                    .sum::<f64>()
            };
            let spread = ratio * average(&|h| (-time * h).exp_m1().powi(2) / h);
            let flow = task.flow(size, time)?.risk;
            assert_close!(flow.variance, noise * spread, 1e-8);
            assert_close!(
                flow.bias,
                1.0 + average(&|h| (-2.0 * time * h).exp_m1()) + hidden * (1.0 + spread),
                1e-8
            );
            Ok(())
        },
    );
}

#[test]
fn the_ends_of_the_path_are_exact() -> anyhow::Result<()> {
    let (noisy, clean) = (finite_task((1.5, 2.0, 0.1), 40)?, finite_task((1.5, 2.0, 0.0), 40)?);
    assert_eq!(noisy.ridge(40, 0.0)?.risk.variance, f64::INFINITY);
    assert_eq!(noisy.flow(40, f64::INFINITY)?.risk.total(), f64::INFINITY);
    assert!(
        noisy.best_ridge(40)?.risk.total() < 0.1
            && noisy.best_flow(40)?.risk.total() < 0.1
            && noisy.exponents().is_none()
    );
    for size in [40, 90] {
        let (ridge, flow) = (clean.best_ridge(size)?, clean.best_flow(size)?);
        assert_eq!(
            (ridge.lambda, ridge.kappa, ridge.risk.total(), flow.time, flow.risk.total()),
            (0.0, 0.0, 0.0, f64::INFINITY, 0.0)
        );
    }
    // At the threshold κ² Σ 1/λ_k = nλ, which 1 − df₁/n is too small to resolve.
    let inverse_sum: f64 = (1..=40).map(|k| f64::from(k).powf(1.5)).sum();
    assert_close!(noisy.ridge(40, 1e-40)?.kappa, (40e-40 / inverse_sum).sqrt(), 1e-9);
    let infinite = task((1.5, 2.0, 0.0))?;
    assert_eq!(
        (infinite.best_ridge(100)?.lambda, infinite.best_flow(100)?.time),
        (0.0, f64::INFINITY)
    );
    for size in 90..110 {
        assert_eq!(
            (infinite.best_ridge(size)?.lambda, infinite.ridge(size, 1e-9)?.lambda),
            (0.0, 1e-9)
        );
    }
    for time in [0.0, 1e-300, 1e-20] {
        assert_close!(infinite.flow(100, time)?.risk.total(), 1.0, 1e-11);
    }
    for time in [1e20, 1e300] {
        assert_close!(
            infinite.flow(100, time)?.risk.total(),
            infinite.ridge(100, 0.0)?.risk.total(),
            1e-10
        );
    }
    Ok(())
}

#[test]
fn a_sample_curve_follows_its_definition() {
    for_all(
        30,
        (20..70_usize, 0..3_usize, magnitude(-3.0..0.0), 0.2..1.0_f64),
        |(rank, unpenalized, mu, share), _| {
            let (values, rows, size) = (geometric(1.0, 1e-3, rank), 80.0, (80.0 * share) as usize);
            let left_out = |mu: f64| 1.0 + 0.1 * (mu / 0.03).ln().powi(2).min(50.0);
            let sample = Sample {
                rows: 80,
                spectrum: Nodes::counting(&values, 80 - unpenalized),
                left_out_error: &left_out,
            };
            let d = |mu: f64| unpenalized as f64 + values.iter().map(|h| h / (h + mu)).sum::<f64>();
            let kappa = |mu: f64| mu / (1.0 - d(mu) / rows);
            let (up, down) = (mu * (1.0 + 1e-5), mu * (1.0 - 1e-5));
            let (second, lambda) = (
                d(mu) + kappa(mu) * (d(up) - d(down)) / (kappa(up) - kappa(down)),
                kappa(mu) * (1.0 - d(mu) / size as f64),
            );
            let best = sample.point(size, None)?;
            assert_close!(sample.point(size, Some(best.lambda))?.test_mse, best.test_mse, 1e-9);
            if lambda > 0.0 {
                let point = sample.point(size, Some(lambda))?;
                let expected = [
                    kappa(mu),
                    d(mu),
                    second,
                    left_out(mu) * (1.0 - second / rows) / (1.0 - second / size as f64),
                ];
                [point.kappa, point.df1, point.df2, point.test_mse]
                    .into_iter()
                    .zip(expected)
                    .for_each(|(found, expected)| assert_close!(found, expected, 1e-7));
                assert!(best.test_mse <= point.test_mse && point.lambda == lambda);
            }
            let half = 40 + unpenalized.div_ceil(2);
            let (last, before) =
                (sample.point(80, None)?.test_mse, sample.point(half, None)?.test_mse);
            assert_close!(
                sample.local_exponent(None)?,
                (before / last).ln() / (rows / half as f64).ln(),
                1e-12
            );
            let threshold = rank + unpenalized;
            assert_eq!(
                sample.point(threshold, Some(0.0)).map(|it| (it.lambda, it.test_mse))?,
                (0.0, f64::INFINITY)
            );
            assert_close!(
                sample.point(threshold + 1, Some(0.0))?.test_mse,
                6.0 * (1.0 - threshold as f64 / rows) * (threshold + 1) as f64,
                1e-4
            );
            assert!(
                sample.point(81, None).is_err()
                    && sample.point(unpenalized, None).is_err()
                    && sample.point(unpenalized + 1, None).is_ok()
            );
            Ok(())
        },
    );
}

#[test]
fn a_spectrum_of_any_scale_has_the_same_risks() {
    for_all(
        30,
        (magnitude(-90.0..90.0), magnitude(-1.0..4.0), 5..60_usize),
        |(scale, time, size), _| {
            let risks = |scale: f64| {
                let mode = |k: u32| Mode {
                    eigenvalue: scale / f64::from(k * k),
                    power: f64::from(k).recip(),
                    multiplicity: 1,
                };
                let task = Task::new(Spectrum::tabulated((1..40).map(mode))?, 0.1)?;
                anyhow::Ok([
                    task.flow(size, time / scale)?.risk,
                    task.ridge(size, scale / time)?.risk,
                ])
            };
            for (scaled, plain) in risks(scale)?.into_iter().zip(risks(1.0)?) {
                assert_close!(scaled.total(), plain.total(), 1e-8);
            }
            Ok(())
        },
    );
}
