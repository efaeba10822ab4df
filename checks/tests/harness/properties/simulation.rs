use checks::claims::curves::tabulated;
use checks::draw::Draw;
use checks::oracle::Modes;
use eigenflow::de::Task;
use eigenflow::montecarlo::{Case, Estimator, Simulation};
use eigenflow::{Filter, Spectrum};
use eigenflow_numerics::{Mode, PowerLaw};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;

use super::{for_all, magnitude};
use crate::assert_close;

/// Draw d takes stream d: its features column by column, and then its noise. So the oracle can redo it.
#[test]
fn each_draw_is_an_actual_fit() {
    let modes = prop_oneof![3..30_u32, 280..600_u32];
    for_all(
        14,
        (modes, 2..25_usize, magnitude(-4.0..0.0), any::<u64>()),
        |(count, size, lambda, seed), _| {
            let (modes, noise, rows) = (Modes::power_law(1.3, 1.8, count), 0.2_f64, size + 9);
            let (ridge, flow) = (Filter::ridge(lambda)?, Filter::flow(lambda.recip())?);
            let cases = [
                Case { size, filter: ridge, draws: 3 },
                Case { size: rows, filter: flow, draws: 3 },
                Case { size: rows, filter: ridge, draws: 3 },
            ];
            for estimator in [Estimator::Plain, Estimator::Averaged] {
                let estimates = Simulation { estimator, seed, ..Simulation::default() }.run(
                    &tabulated(&modes)?,
                    noise,
                    &cases,
                )?;
                for (case, estimate) in cases.iter().zip(estimates) {
                    let risk = |stream: usize| {
                        let mut draw = Draw::new(seed, stream);
                        let features = draw
                            .matrix(rows, modes.0.len())
                            .map_with_location(|_, k, z| z * modes.0[k].0.sqrt())
                            .rows(0, case.size)
                            .into_owned();
                        let learner = Modes::learner(&features, |h| {
                            if case.filter == ridge {
                                (h + lambda).recip()
                            } else {
                                -(-h / lambda).exp_m1() / h
                            }
                        });
                        let biases = (&learner * features
                            - DMatrix::identity(modes.0.len(), modes.0.len()))
                        .map_with_location(|_, k, bias| {
                            bias * (modes.0[k].1 / modes.0[k].0).sqrt()
                        });
                        match estimator {
                            Estimator::Averaged => {
                                modes.risk(&biases) + noise * modes.risk(&learner)
                            }
                            Estimator::Plain => modes
                                .risk(&DMatrix::from_columns(&[biases.column_sum()
                                    + learner * draw.vector(case.size) * noise.sqrt()])),
                        }
                    };
                    let risks = DVector::from_fn(3, |stream, _| risk(stream));
                    assert_close!(estimate.mean, risks.mean(), 1e-9);
                    assert_close!(estimate.std_error, (risks.variance() / 2.0).sqrt(), 1e-7);
                }
            }
            Ok(())
        },
    );
}

#[test]
fn least_squares_has_its_known_risk_at_the_precision_asked() -> anyhow::Result<()> {
    let spectrum = Spectrum::tabulated([
        Mode { eigenvalue: 2.0, power: 1.0, multiplicity: 5 },
        Mode { eigenvalue: 0.0, power: 0.3, multiplicity: 1 },
    ])?;
    for estimator in [Estimator::Plain, Estimator::Averaged] {
        let cases = [
            Case { size: 26, filter: Filter::ridge(0.0)?, draws: 200 },
            Case { size: 26, filter: Filter::ridge(f64::INFINITY)?, draws: 2 },
        ];
        let estimates = Simulation { estimator, precision: Some(1e-3), ..Simulation::default() }
            .run(&spectrum, 0.1, &cases)?;
        let (found, allowed) = (estimates[0], 1e-3 * estimates[0].mean);
        assert!((found.mean - (0.3 + 0.4 * 5.0 / 20.0)).abs() < 4.0 * found.std_error, "{found:?}");
        assert!(
            found.std_error <= allowed && found.std_error > 0.7 * allowed && found.draws > 200,
            "{found:?}"
        );
        assert_close!(estimates[1].mean, 5.3, 1e-12);
        assert_eq!(estimates[1].draws, 2);
    }
    Ok(())
}

#[test]
fn further_draws_are_fresh_and_threads_change_nothing() -> anyhow::Result<()> {
    let spectrum = PowerLaw::new(1.5, 2.0)?.truncated(700)?.into();
    for estimator in [Estimator::Plain, Estimator::Averaged] {
        let run = |precision, size, draws| {
            Simulation { estimator, precision, ..Simulation::default() }.run(
                &spectrum,
                0.01,
                &[Case { size, filter: Filter::ridge(1e-3).unwrap(), draws }],
            )
        };
        let outside = run(None, 260, 3)?;
        for threads in [1, 3] {
            assert_eq!(
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()?
                    .install(|| run(None, 260, 3))?,
                outside
            );
        }
        let extended = run(Some(0.005), 10, 4)?;
        assert!(extended[0].draws > 4);
        assert_eq!(extended, run(None, 10, extended[0].draws)?);
    }
    Ok(())
}

#[test]
fn a_tiny_risk_does_not_cancel() -> anyhow::Result<()> {
    let spectrum = PowerLaw::new(1.5, 2.0)?.truncated(20)?.into();
    let risk = Simulation::default().run(
        &spectrum,
        0.0,
        &[Case { size: 40, filter: Filter::ridge(0.0)?, draws: 2 }],
    )?[0]
        .mean;
    assert!((0.0..1e-24).contains(&risk), "{risk}");
    Ok(())
}

/// Cut off at 50,000 modes, the first of these laws would lose a quarter of its risk.
#[test]
fn an_infinite_law_is_simulated_with_its_whole_tail() -> anyhow::Result<()> {
    for (alpha, alpha_prime) in [(1.1, 1.2), (1.05, 2.5)] {
        let task = Task::new(Spectrum::power_law(alpha, alpha_prime)?, 0.01)?;
        let cases = [Filter::ridge(1e-3)?, Filter::flow(300.0)?].map(|filter| Case {
            size: 100,
            filter,
            draws: 40,
        });
        let predicted = [task.ridge(100, 1e-3)?.risk, task.flow(100, 300.0)?.risk];
        let estimates = Simulation::default().run(task.spectrum(), 0.01, &cases)?;
        for (found, predicted) in estimates.iter().zip(predicted) {
            let allowed = 4.0 * found.std_error + 0.005 * found.mean;
            assert!((found.mean - predicted.total()).abs() < allowed, "{found:?} {predicted:?}");
        }
        let drawn = |size| Simulation::drawn_modes(task.spectrum(), &[Case { size, ..cases[0] }]);
        assert_eq!([100, 1000].map(drawn), [4096, 32_000]);
    }
    let finite = PowerLaw::new(1.3, 2.0)?.truncated(900)?;
    assert_close!(
        finite.trace_beyond(7.0),
        (8..=900).map(|k| f64::from(k).powf(-1.3)).sum(),
        1e-12
    );
    Ok(())
}
