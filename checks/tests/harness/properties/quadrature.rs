use checks::oracle::Modes;
use eigenflow::{Family, Filter, Spectrum};
use eigenflow_numerics::contour::Contour;
use eigenflow_numerics::{Mode, Nodes, PowerLaw};

use super::{for_all, magnitude};
use crate::assert_close;

#[test]
fn contours_turn_ridge_into_flow() {
    for_all(
        200,
        (magnitude(-9.0..9.0), magnitude(-4.0..4.0), magnitude(0.0..5.0), magnitude(0.0..5.0)),
        |(time, exponent, before, after), _| {
            for (contour, limit) in [
                (Contour::talbot(time), 1e-12),
                (Contour::hyperbola(time / before, time * after), 2e-8),
            ] {
                let terms = contour.points().iter().zip(contour.weights(time));
                let inverse: f64 =
                    terms.map(|(z, weight)| (weight * z / (exponent / time + z)).re).sum();
                assert!((inverse - (-exponent).exp()).abs() < limit, "{inverse}");
                assert!(contour.points().len() as f64 <= 16.0 + 10.0 * (before * after).log10());
            }
            Ok(())
        },
    );
}

#[test]
fn a_truncated_law_sums_like_its_terms() {
    for_all(
        25,
        (1.01..6.0_f64, 1.01..8.0_f64, magnitude(0.0..4.3), 0.0..1.2_f64),
        |(alpha, alpha_prime, count, depth), _| {
            let (count, scale) = (count as u32, count.powf(-alpha * depth));
            let (modes, spectrum) = (
                Modes::power_law(alpha, alpha_prime, count),
                Spectrum::from(PowerLaw::new(alpha, alpha_prime)?.truncated(count as usize)?),
            );
            let (rule, share) = (spectrum.quadrature(scale), |h: f64| scale / (h + scale));
            assert!(rule.counts.len() < 700);
            assert_close!(
                rule.iter().map(|(h, count, _)| count * share(h)).sum::<f64>(),
                modes.0.iter().map(|mode| share(mode.0)).sum::<f64>(),
                1e-12
            );
            assert_close!(
                rule.iter().map(|(h, _, power)| power * share(h)).sum::<f64>(),
                modes.0.iter().map(|mode| mode.1 * share(mode.0)).sum::<f64>(),
                1e-11
            );
            assert_close!(
                spectrum.power_beyond(f64::from(count / 3)),
                modes.0[count as usize / 3..].iter().map(|mode| mode.1).sum::<f64>(),
                1e-11
            );
            assert_eq!(
                (spectrum.rank(), spectrum.modes().count(), spectrum.eigenvalue(1e9)),
                (count.into(), modes.0.len(), modes.0[modes.0.len() - 1].0)
            );
            Ok(())
        },
    );
}

#[test]
fn an_infinite_law_keeps_its_far_tail() {
    for_all(
        12,
        (1.01..1.6_f64, 1.01..1.6_f64, magnitude(-3.0..0.0)),
        |(alpha, alpha_prime, scale), _| {
            let rule = Spectrum::power_law(alpha, alpha_prime)?.quadrature(scale);
            let zeta = checks::oracle::zeta;
            let sum = |term: fn((f64, f64, f64)) -> f64| rule.iter().map(term).sum::<f64>();
            assert_close!(sum(|(h, count, _)| count * h), zeta(alpha), 1e-12);
            assert_close!(sum(|(h, count, _)| count * h * h), zeta(2.0 * alpha), 1e-12);
            assert_close!(sum(|(_, _, power)| power), 1.0, 1e-12);
            assert_close!(
                sum(|(h, _, power)| power * h),
                zeta(alpha + alpha_prime) / zeta(alpha_prime),
                1e-12
            );
            assert!(rule.counts.len() < 250);
            Ok(())
        },
    );
}

#[test]
fn a_table_is_its_modes_written_out() {
    for_all(30, (1..200_usize, 0.01..3.0_f64, 0.0..1.0_f64), |(count, spread, position), draw| {
        let mut mode = |at: usize| Mode {
            eigenvalue: f64::from(at != 1) * (spread * draw.normal()).exp(),
            power: draw.uniform(),
            multiplicity: 1 + at as u64 % 4,
        };
        let table: Vec<Mode> = (0..count).map(&mut mode).collect();
        let mut all: Vec<(f64, f64)> = table
            .iter()
            .flat_map(|mode| vec![(mode.eigenvalue, mode.power); mode.multiplicity as usize])
            .collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (spectrum, rank) =
            (Spectrum::tabulated(table)?, all.partition_point(|mode| mode.0 > 0.0));
        let k = (position * rank as f64) as usize;
        assert_eq!(
            (spectrum.rank(), spectrum.modes().collect()),
            (rank as f64, all[..rank].to_vec())
        );
        assert_eq!(spectrum.eigenvalue(k as f64 + 1.0), all[k].0);
        assert_close!(
            spectrum.power_beyond(k as f64),
            all[k..].iter().map(|mode| mode.1).sum::<f64>(),
            1e-12
        );
        assert_close!(
            Filter::ridge(0.7)?.df_over(&spectrum)?,
            all.iter().map(|mode| mode.0 / (mode.0 + 0.7)).sum::<f64>(),
            1e-12
        );
        assert_eq!(Filter::ridge(0.0)?.df_over(&spectrum)?, rank as f64);
        assert!(
            spectrum.law().is_none()
                && (spread > 0.3 || spectrum.quadrature(1.0).counts.len() <= 48)
        );
        let task = eigenflow::de::Task::new(spectrum, 0.5 * (k + 1) as f64)?;
        assert_close!(
            task.heuristic(k + 1)?,
            Modes(all.clone()).heuristic(k + 1, task.noise_variance()),
            1e-12
        );
        Ok(())
    });
}

#[test]
fn filters_share_one_clock() {
    for_all(
        100,
        (magnitude(-6.0..6.0), 1..1000_u32, magnitude(-5.0..2.0)),
        |(time, steps, exponent), _| {
            for family in
                [Family::Flow, Family::Ridge, Family::Descent { rate: time / f64::from(steps) }]
            {
                let (filter, h) =
                    (family.at_time(time)?, (exponent / time).min(1.9 * f64::from(steps) / time));
                assert_close!(filter.time(), time, 1e-14);
                assert_close!(filter.gain(1e-13 / time), time, 1e-12);
                assert_close!(filter.kept(h) + filter.removed(h), 1.0, 1e-14);
                let [start, end] = [family.at_time(0.0)?, family.at_time(f64::INFINITY)?];
                assert_eq!(
                    (start.kept(h), start.half_point(), end.kept(h), end.half_point()),
                    (0.0, f64::INFINITY, 1.0, 0.0)
                );
                assert_eq!((end.kept(0.0), end.gain(0.0), end.removed(0.0)), (0.0, 0.0, 1.0));
            }
            Ok(())
        },
    );
}

#[test]
fn nodes_are_a_weighted_sample() {
    let nodes = Nodes::counting(&[5.0, 3.0], 4);
    assert_eq!((nodes.total(), nodes.mean(), nodes.spread()), (4.0, 2.0, 18.0));
    assert_eq!((nodes.smallest(), nodes.smallest_positive(), nodes.largest()), (0.0, 3.0, 5.0));
    assert_eq!(Nodes::counting(&[5.0, 3.0], 2).smallest(), 3.0);
}
