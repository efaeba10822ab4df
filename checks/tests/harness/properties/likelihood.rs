use std::sync::Arc;

use checks::claims::Setup;
use checks::draw::{Draw, geometric};
use checks::oracle::Method;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Evidence, Path, Rule, Solver, Status, analyze};
use eigenflow::{Family, Filter, Operator, Plan, Stop};
use eigenflow_numerics::{Nodes, Span};
use nalgebra::DVector;

use super::{for_all, magnitude};
use crate::{assert_close, assert_near};

fn evidence(spectrum: &[(f64, f64)], losses: &[(f64, f64)]) -> Evidence {
    Evidence::new(
        spectrum.iter().copied().collect(),
        &losses.iter().copied().collect::<Nodes>(),
        50,
    )
}

/// With two eigenvalues, the likelihood sets 1 − φ(h) to the ratio of the two mean losses.
#[test]
fn two_eigenvalues_have_closed_forms() {
    for_all(
        100,
        (magnitude(-12.0..12.0), magnitude(-12.0..12.0), magnitude(-6.0..12.0), 1..30_u32),
        |(h, noise, excess, strong), _| {
            let (strong, weak, ratio) = (f64::from(strong), 20.0, 1.0 + excess);
            let evidence = evidence(
                &[(h, strong), (0.0, weak)],
                &[(h, strong * noise * ratio), (0.0, weak * noise)],
            );
            let log_error = (2.0 / strong + 2.0 / weak).sqrt();
            let (flow, ridge) =
                (evidence.estimate(Family::Flow)?, evidence.estimate(Family::Ridge)?);
            assert_eq!(
                (flow.status, ridge.status, flow.signal_variance),
                (Status::Interior, Status::Interior, None)
            );
            assert_close!(flow.filter.value(), excess.ln_1p() / h, 1e-8);
            assert_close!(flow.std_error.unwrap(), log_error / h, 1e-12);
            assert_close!(flow.noise_variance, noise, 1e-12);
            assert_close!(ridge.filter.value(), h / excess, 1e-8);
            assert_close!(
                ridge.std_error.unwrap(),
                log_error * ratio * h / (excess * excess),
                1e-7
            );
            assert_close!(ridge.signal_variance.unwrap(), noise * excess / (50.0 * h), 1e-8);
            let descent = evidence.estimate(Family::Descent { rate: 0.5 / h })?;
            assert!((descent.filter.value() - ratio.log2()).abs() < 0.6);
            assert_close!(descent.std_error.unwrap(), log_error / 2.0_f64.ln(), 1e-12);
            for (filter, rate) in [(Filter::flow(0.5 / h)?, h), (Filter::ridge(h)?, 0.5 * h)] {
                let expected = rate * strong * weak * noise * (ratio * filter.removed(h) - 1.0)
                    / (strong + weak).powi(2);
                assert_close!(evidence.covariance_at(filter), expected, 1e-9);
            }
            Ok(())
        },
    );
}

#[test]
fn flow_depends_on_differences_alone_even_where_every_weight_underflows() {
    for_all(30, (magnitude(-4.5..0.0), 1.0..20.0_f64), |(gap, log_ratio), _| {
        let evidence = evidence(
            &[(1.0 + gap, 3.0), (1.0, 4.0)],
            &[(1.0 + gap, 3.0 * log_ratio.exp()), (1.0, 4.0)],
        );
        assert_close!(evidence.estimate(Family::Flow)?.filter.value(), log_ratio / gap, 1e-9);
        Ok(())
    });
}

#[test]
fn ridge_finds_the_lowest_of_several_minima() {
    for_all(150, (1..6_u32, 0..2_u32, magnitude(-6.0..6.0)), |(count, null, scale), draw| {
        let values = geometric(scale, 1e-6 * scale, 4);
        let spectrum: Vec<(f64, f64)> =
            values.iter().map(|&h| (h, f64::from(count))).chain([(0.0, f64::from(null))]).collect();
        let losses: Vec<(f64, f64)> = spectrum
            .iter()
            .map(|&(h, weight)| (h, weight * (h / scale + 1e-7).powf(1.2 * draw.uniform())))
            .collect();
        let sum = |pairs: &[(f64, f64)], term: &dyn Fn(f64) -> f64| {
            pairs.iter().map(|&(h, weight)| weight * term(h)).sum::<f64>()
        };
        let criterion = |time: f64| {
            sum(&spectrum, &|_| 1.0) * sum(&losses, &|h| (1.0 + time * h).recip()).ln()
                + sum(&spectrum, &|h| (time * h).ln_1p())
        };
        let estimate = evidence(&spectrum, &losses).estimate(Family::Ridge)?;
        let lowest = geometric(1e-6 / scale, 1e18 / scale, 600)
            .into_iter()
            .map(criterion)
            .fold(f64::INFINITY, f64::min);
        assert!(
            criterion(estimate.filter.time().min(1e20 / scale)) <= lowest + 1e-9,
            "{estimate:?}"
        );
        Ok(())
    });
}

#[test]
fn each_boundary_has_its_status() -> anyhow::Result<()> {
    let spectrum = [(1.0, 2.0), (0.6, 1.0), (0.0, 7.0)];
    for family in [Family::Flow, Family::Ridge, Family::Descent { rate: 0.5 }] {
        let ending = |spectrum: &[(f64, f64)], losses: &[(f64, f64)]| {
            evidence(spectrum, losses)
                .estimate(family)
                .map(|it| (it.status.name(), it.filter.time(), it.std_error))
        };
        assert_eq!(ending(&spectrum, &[(1.0, 1.0), (0.0, 7.0)])?, ("no-signal", 0.0, None));
        assert_eq!(ending(&spectrum, &spectrum)?, ("no-signal", 0.0, None));
        assert_eq!(
            ending(&spectrum, &[(1.0, 1.0), (0.6, 1.0), (0.0, 1e-31)])?,
            ("unbounded", f64::INFINITY, None)
        );
        assert_eq!(ending(&spectrum, &[(1.0, 1.0), (0.6, 1.0), (0.0, 1e-24)])?.0, "interior");
        for flat in [
            [(0.7, 5.0), (0.7 + 1e-12, 5.0)],
            [(0.0, 5.0); 2],
            [(1e-20, 5.0), (1.000_000_1e-20, 5.0)],
        ] {
            assert_eq!(ending(&flat, &[(flat[1].0, 1.0)])?, ("unidentifiable", 0.0, None));
        }
        assert_eq!(ending(&[(0.01, 5e5), (0.010_001, 5e5)], &[(0.01, 1.0)])?.0, "no-signal");
        assert!(ending(&spectrum, &[]).is_err() && ending(&spectrum, &[(1.0, f64::NAN)]).is_err());
    }
    Ok(())
}

#[test]
fn auto_follows_the_one_standard_error_rule() {
    let taken = std::cell::RefCell::new(Vec::new());
    for_all(40, (magnitude(-1.0..2.0), 0..3_usize), |(signal, which), draw| {
        let features = draw.features(50, 60, &geometric(1.0, 1e-4, 45));
        let setup = Setup::new(draw, features, 2, 10.0 * signal);
        let [_, mut problem] = setup.both_sides()?;
        let family = [Family::Flow, Family::Ridge, Family::Descent { rate: 0.5 }][which];
        let mut run = |stop| analyze(&mut problem, &Plan { family, stop, ..Plan::default() });
        let (auto, reml, cv, fixed) =
            (run(Stop::Auto)?, run(Stop::Reml)?, run(Stop::Cv)?, run(Stop::At(3.0))?);
        assert_eq!([reml.rule, cv.rule, fixed.rule].map(Rule::name), ["reml", "cv", "fixed"]);
        assert!(
            reml.cv.is_none()
                && fixed.cv.is_none()
                && fixed.reml == reml.reml
                && fixed.fit.filter.value() == 3.0
        );
        assert_eq!((Some(reml.fit.filter), auto.solver), (reml.reml.map(|it| it.filter), "dense"));

        let squares = |problem: &mut dyn Solver, filter| {
            problem.left_out_residuals(filter).map(|residuals| residuals.map(|e| e * e))
        };
        let (at_reml, at_best) =
            (squares(&mut problem, reml.fit.filter)?, squares(&mut problem, cv.fit.filter)?);
        let (gains, found) = (&at_reml - &at_best, auto.cv.as_ref().unwrap());
        let error = (gains.variance() / 49.0).sqrt();
        assert_near!(
            DVector::from_vec(<[f64; 2]>::from(found.gain.unwrap()).into()),
            DVector::from_vec(vec![gains.mean(), error]),
            1e-9
        );
        let (expected, squares) =
            if gains.mean() > error { (&cv, &at_best) } else { (&reml, &at_reml) };
        assert_eq!(
            (auto.rule, auto.fit.filter, auto.df, found.folds),
            (expected.rule, expected.fit.filter, problem.df(expected.fit.filter), 50)
        );
        assert_close!(found.mse(), squares.mean(), 1e-12);
        assert!(
            which == 2
                || found.path.errors.iter().all(|&error| found.best_mse <= error * (1.0 + 1e-5))
        );
        let forced = analyze(
            &mut problem,
            &Plan { family, stop: Stop::At(3.0), always_cross_validate: true, ..Plan::default() },
        )?;
        assert_eq!(
            (forced.rule, forced.cv.map(|cv| (cv.gain, cv.best))),
            (Rule::Fixed, Some((None, cv.fit.filter)))
        );
        taken.borrow_mut().push(auto.rule);
        Ok(())
    });
    assert!(taken.borrow().contains(&Rule::Cv) && taken.borrow().contains(&Rule::Reml));
}

#[test]
fn left_out_residuals_reach_both_ends_at_any_scale() {
    for_all(
        12,
        (3..40_usize, magnitude(-15.0..15.0), magnitude(-15.0..15.0)),
        |(columns, scale, unit), draw| {
            let features = draw.features(15, columns, &geometric(1.0, 0.05, columns.min(15)));
            let mut setup = Setup::new(draw, features, 1, 1.0);
            // A feature that only one row has gives that row the leverage 1.
            setup.features.set_column(0, &DVector::from_fn(15, |row, _| f64::from(row == 3)));
            let folds: Vec<Vec<usize>> = (0..15).map(|row| vec![row]).collect();
            let [start, end] =
                [0.0, 1e6].map(|time| setup.oracle(15).left_out(&folds, Method::Flow(time)) * unit);
            let scaled = Setup {
                features: &setup.features * scale.sqrt(),
                offset: &setup.offset * unit,
                response: &setup.response * unit,
                ..setup.clone()
            };
            for mut problem in scaled.both_sides()? {
                for family in [Family::Flow, Family::Ridge] {
                    for (time, expected) in [
                        (0.0, &start),
                        (1e-300, &start),
                        (1e-13 / scale, &start),
                        (1e13 / scale, &end),
                        (f64::INFINITY, &end),
                    ] {
                        assert_near!(
                            problem.left_out_residuals(family.at_time(time)?)?,
                            *expected,
                            1e-6
                        );
                    }
                    let path = problem.left_out_path(family, 0.0)?;
                    assert_close!(path.untrained, start.norm_squared() / 15.0, 1e-9);
                    assert_close!(path.errors[0], path.untrained, 0.03);
                    assert_close!(path.error_at(f64::INFINITY), end.norm_squared() / 15.0, 2e-3);
                }
                let basis = problem.basis();
                assert_near!(basis.diagonal().unwrap(), basis.to_dense()?.diagonal(), 1e-12);
            }
            Ok(())
        },
    );
}

#[test]
fn a_path_interpolates_and_finds_its_minimum() {
    for_all(30, -5.0..5.0_f64, |centre, _| {
        let error = |time: f64| 1.0 + (0.5 * (time.ln() - centre)).tanh().powi(2);
        let times = geometric(1e-3, 1e3, 47);
        let path = Path {
            errors: times.iter().copied().map(error).collect(),
            times,
            untrained: 3.0,
            cut_short: false,
        };
        geometric(1e-3, 1e3, 100)
            .into_iter()
            .for_each(|time| assert_close!(path.error_at(time), error(time), 1e-4));
        assert_close!(path.error_at(1.234 * centre.exp()), error(1.234 * centre.exp()), 3e-6);
        assert_close!(path.error_at(2.5e-4), 0.75 * 3.0 + 0.25 * error(1e-3), 1e-12);
        assert_close!(path.best_time(), centre.exp(), 1e-4);
        let plateau = path
            .times
            .iter()
            .map(|time| 1.0 + (-time / centre.exp().min(1.0)).exp() - 1e-9 * time.ln())
            .collect();
        assert!((10.0..40.0).contains(
            &(Path { errors: plateau, ..path.clone() }.best_time() / centre.exp().min(1.0))
        ));
        assert_eq!(Path { untrained: 0.99, ..path }.best_time(), 0.0);
        Ok(())
    });
}

#[test]
fn joint_responses_have_the_sum_of_their_paths() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let basis = Arc::new(Eigenbasis::of_features(draw.matrix(30, 4), Span::intercept(30))?);
    let responses = (0..3).map(|_| Response::new(draw.vector(30))).collect::<Result<_, _>>()?;
    let mut joint = Decomposition::each_in_basis(&basis, responses)?;
    let path = joint.left_out_path(Family::Flow, 0.0)?;
    let (mut errors, mut untrained) = (DVector::zeros(path.errors.len()), 0.0);
    for alone in &mut joint {
        let own = alone.left_out_path(Family::Flow, 0.0)?;
        errors += DVector::from(own.errors);
        untrained += own.untrained;
    }
    assert_close!(path.untrained, untrained, 1e-12);
    assert_near!(DVector::from(path.errors), errors, 1e-12);
    Ok(())
}
