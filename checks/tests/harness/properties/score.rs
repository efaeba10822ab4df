use std::f64::consts::{FRAC_2_PI, LN_10, PI};

use checks::claims::Setup;
use checks::draw::geometric;
use checks::oracle::{complement, root};
use eigenflow::Tails;
use eigenflow::reml::{log_tail, score_test};
use eigenflow_numerics::Nodes;
use nalgebra::{DMatrix, DVector};

use super::{for_all, magnitude};
use crate::assert_close;

/// With each eigenvalue twice, Σ (h − T) z² is a sum of exponentials, whose tail is in closed form.
#[test]
fn doubled_eigenvalues_have_a_closed_form_tail() {
    for_all(
        200,
        (2..8_usize, magnitude(-4.0..-0.5), 0.001..0.999_f64, magnitude(-12.0..12.0)),
        |(count, range, position, scale), _| {
            let values = geometric(scale, scale * range, count);
            let statistic = scale * range.powf(position);
            let term = |&h: &f64| {
                values
                    .iter()
                    .filter(|&&other| other != h)
                    .map(|other| (h - statistic) / (h - other))
                    .product::<f64>()
            };
            let expected: f64 = values.iter().filter(|&&h| h > statistic).map(term).sum();
            let as_weights: Nodes = values.iter().map(|&h| (h, 2.0)).collect();
            for spectrum in [as_weights, Nodes::counting(&values.repeat(2), 2 * count)] {
                assert_close!(log_tail(&spectrum, statistic)?.exp(), expected, 1e-9);
            }
            let pair = Nodes::counting(&[scale], 2);
            assert_close!(
                log_tail(&pair, position * scale)?.exp(),
                FRAC_2_PI * position.sqrt().acos(),
                1e-9
            );
            assert_eq!(
                (log_tail(&pair, 0.0)?, log_tail(&Nodes::counting(&[scale], 1), scale)?),
                (0.0, 0.0)
            );
            assert!((-19.0..-17.0).contains(&log_tail(&pair, scale)?));
            Ok(())
        },
    );
}

#[test]
fn both_tails_of_any_spectrum_sum_to_one() {
    for_all(
        150,
        (1..400_usize, magnitude(0.0..6.0), 0.0..4.0_f64, -3.0..3.0_f64),
        |(count, null, spread, position), draw| {
            let spectrum = Nodes::counting(
                &draw.vector(count).map(|z| (spread * z).exp()).data.as_vec().clone(),
                count + null as usize,
            );
            let statistic =
                spectrum.mean() + position * (2.0 * spectrum.spread()).sqrt() / spectrum.total();
            assert_close!(
                log_tail(&spectrum, statistic)?.exp()
                    + log_tail(&spectrum.map(|h| -h), -statistic)?.exp(),
                1.0,
                1e-8
            );
            Ok(())
        },
    );
}

fn normal_quantile(share: f64) -> f64 {
    let series = |x: f64| {
        (1..200)
            .scan(x, |term, k| Some(std::mem::replace(term, *term * x * x / f64::from(2 * k + 1))))
            .sum::<f64>()
    };
    root(|x| 0.5 + series(x) * (-0.5 * x * x).exp() / (2.0 * PI).sqrt() - share, -4.0, 4.0, 50)
}

#[test]
fn the_test_follows_its_definition() {
    let laws = std::cell::RefCell::new(Vec::new());
    for_all(
        60,
        (3..60_usize, 0..3_usize, 0.0..1.5_f64, 0..3_u32, magnitude(-6.0..6.0)),
        |(columns, unpenalized, skew, kind, scale), draw| {
            const ROWS: usize = 40;
            let features =
                DMatrix::from_diagonal(&draw.vector(ROWS).map(|z| scale * (0.3 * z).exp()))
                    * draw.matrix(ROWS, columns);
            let mut setup = Setup::new(draw, features, unpenalized, 0.0);
            setup.response = draw.vector(ROWS).map(|z| {
                scale * if kind == 0 { (z.exp() / 2.0).floor() } else { z * (skew * z).exp() }
            });
            setup.offset *= scale * f64::from(kind != 0);
            let centre = kind != 2;

            let mut wider =
                setup.unpenalized.clone().insert_columns(unpenalized, 2, f64::from(centre));
            wider.set_column(unpenalized + 1, &(&setup.offset / scale));
            let (basis, _) = complement(&wider);
            let (projector, m, n) = (&basis * basis.transpose(), basis.ncols() as f64, ROWS as f64);
            let operator = &projector * setup.kernel() * &projector / n;
            let spectrum: Nodes = (basis.transpose() * &operator * &basis)
                .symmetric_eigenvalues()
                .iter()
                .map(|&h| (h, 1.0))
                .collect();
            let inflation = |r: &DVector<f64>| {
                let kurtosis = r.map(|e| e.powi(4)).mean() / r.map(|e| e * e).mean().powi(2) - 3.0;
                kurtosis.max(0.0) * n * operator.diagonal().variance()
                    / (n * n * 2.0 * spectrum.spread() / (m * (m + 2.0)))
            };
            let ratio = |r: &DVector<f64>| r.dot(&(&operator * r)) / r.norm_squared();
            let residual = &projector * (&setup.response - &setup.offset);
            let rank = |value: f64| {
                residual
                    .iter()
                    .map(|other| {
                        if (other - value).abs() < 1e-9 * scale {
                            0.5
                        } else {
                            f64::from(*other < value)
                        }
                    })
                    .sum::<f64>()
            };
            let scores = &projector * residual.map(|value| normal_quantile(rank(value) / n));
            let corrected = spectrum.mean()
                + (ratio(&scores) - spectrum.mean()) / (1.0 + inflation(&scores)).sqrt();
            let plain = ("gaussian", ratio(&residual), ratio(&residual));
            let checked = if inflation(&residual) > 0.02 {
                ("normal-scores", ratio(&scores), corrected)
            } else {
                plain
            };
            for mut problem in setup.both_sides()? {
                for (tails, (law, statistic, tested)) in
                    [(Tails::Gaussian, plain), (Tails::Checked, checked)]
                {
                    let test = score_test(&mut problem, tails, centre)?;
                    assert_eq!(test.law.name(), law);
                    assert_close!(test.statistic, statistic, 1e-9);
                    assert!(
                        (test.log10_p_value - log_tail(&spectrum, tested)? / LN_10).abs() < 1e-7
                    );
                }
            }
            laws.borrow_mut().push(checked.0);
            Ok(())
        },
    );
    assert!(laws.borrow().contains(&"gaussian") && laws.borrow().contains(&"normal-scores"));
}
