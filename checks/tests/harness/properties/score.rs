use std::f64::consts::{FRAC_2_PI, LN_10};
use std::sync::Arc;

use checks::claims::Setup;
use checks::draw::geometric;
use checks::oracle::complement;
use eigenflow::Tails;
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Lanczos, LanczosOptions, Solver, log_tail, log_tail_of_sum, score_test};
use eigenflow_numerics::{Groups, Nodes, Operator, Span, SymmetricMatrix};
use nalgebra::DMatrix;
use proptest::prelude::any;

use super::{Logged, for_all, magnitude};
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

/// With each weight twice, Σ w z² is a sum of exponentials here too.
#[test]
fn doubled_weights_exceed_a_threshold_in_closed_form() {
    for_all(
        200,
        (1..5_usize, magnitude(-2.0..3.5), any::<bool>(), magnitude(-12.0..12.0)),
        |(count, size, above, scale), draw| {
            let negative = geometric(-scale * draw.normal().exp(), -0.01 * scale, 3);
            let values = [geometric(scale, 0.05 * scale, count), negative].concat();
            let threshold = scale * if above { size } else { -size.min(20.0) };
            let term = |&w: &f64| {
                let others = values.iter().filter(|&&other| other != w);
                (-threshold / (2.0 * w)).exp()
                    * others.map(|other| w / (w - other)).product::<f64>()
            };
            let beyond: f64 = values.iter().filter(|&&w| (w > 0.0) == above).map(term).sum();
            let found =
                log_tail_of_sum(&values.iter().map(|&w| (w, 2.0)).collect(), threshold)?.exp();
            let expected = if above { beyond } else { 1.0 - beyond };
            assert!((found - expected).abs() <= 1e-8 * expected + 1e-300, "{found} for {expected}");
            Ok(())
        },
    );
}

/// The test of orthonormal `residuals` with every matrix formed: T, and the natural logarithms of the
/// Gaussian and the robust p-value.
fn by_definition(
    kernel: &DMatrix<f64>,
    columns: &DMatrix<f64>,
    groups: &[usize],
    responses: &DMatrix<f64>,
) -> anyhow::Result<[f64; 3]> {
    let (basis, count) = (complement(columns).0, responses.ncols());
    let projector = &basis * basis.transpose();
    let operator = &projector * kernel * &projector / groups.len() as f64;
    let eigenvalues = (basis.transpose() * &operator * &basis).symmetric_eigenvalues();
    let spectrum: Nodes = eigenvalues.iter().map(|&h| (h, count as f64)).collect();
    let residuals = (&projector * responses).qr().q();
    let statistic = residuals.dot(&(&operator * &residuals)) / count as f64;

    let mut matrix = &operator - &projector * spectrum.mean();
    for _ in 0..5 {
        let between =
            matrix.map_with_location(|i, j, entry| entry * f64::from(groups[i] != groups[j]));
        matrix = &projector * between * &projector;
    }
    let scaled = residuals.map_with_location(|i, _, entry| entry / projector[(i, i)].sqrt());
    let members =
        DMatrix::from_fn(groups.len(), groups.len(), |row, group| f64::from(groups[row] == group));
    let mut pairs =
        members.transpose() * matrix.component_mul(&(&scaled * scaled.transpose())) * members;
    pairs.fill_diagonal(0.0);
    let weights = spectrum.map(|h| h - spectrum.mean());
    let threshold = residuals.dot(&(matrix * &residuals)) * weights.spread().sqrt() / pairs.norm();
    Ok([statistic, log_tail(&spectrum, statistic)?, log_tail_of_sum(&weights, threshold)?])
}

#[test]
fn the_test_follows_its_definition() {
    const ROWS: usize = 40;
    let laws = std::cell::RefCell::new(Vec::new());
    let cases = (3..60_usize, 0..4_usize, 1..3_usize, 0..4_usize, magnitude(-6.0..6.0));
    for_all(80, cases, |(columns, unpenalized, count, kind, scale), draw| {
        let scales = DMatrix::from_diagonal(&draw.vector(ROWS).map(|z| scale * (0.3 * z).exp()));
        let features = &scales * draw.matrix(ROWS, columns);
        let setup = Setup::new(draw, features, unpenalized, 0.0);
        let signal = &setup.features * draw.matrix(columns, count) / (columns as f64).sqrt();
        let values = signal + &scales * draw.matrix(ROWS, count);
        let groups: Vec<usize> = (0..ROWS).map(|row| row % [ROWS, ROWS, 31, 7][kind]).collect();
        let centre = kind != 1;

        let mut wider = setup.unpenalized.clone().insert_columns(unpenalized, 2, f64::from(centre));
        wider.set_column(unpenalized + 1, &setup.offset);
        let [statistic, gaussian, robust] =
            by_definition(&setup.kernel(), &wider, &groups, &values)?;
        let by_flips = gaussian <= 0.1_f64.ln() && robust > gaussian;
        let checked = if by_flips { ("sign-flips", robust) } else { ("gaussian", gaussian) };

        let mut responses = Vec::new();
        for column in values.column_iter() {
            let response = Response::new(column.into())?.with_offset(&setup.offset * scale)?;
            responses.push(response.with_groups(Groups::by_key(&groups))?);
        }
        let (kernel, span) = (setup.kernel(), Span::new(&setup.unpenalized)?);
        let matrix = SymmetricMatrix::new(&kernel)?;
        let basis = Arc::new(Eigenbasis::of_features(setup.features.clone(), span.clone())?);
        let in_basis =
            |response: &Response| Decomposition::in_basis(basis.clone(), response.clone());
        let mut dense = responses.iter().map(in_basis).collect::<Result<Vec<_>, _>>()?;
        let by_lanczos = |kernel| {
            Lanczos::jointly(kernel, span.clone(), responses.clone(), LanczosOptions::default())
        };
        // With so few groups, products alone give the test exactly.
        let products = Logged::new(kernel.clone(), 2);
        let (mut stored, mut unseen) =
            (by_lanczos(&matrix as &dyn Operator)?, by_lanczos(&products)?);
        for solver in [&mut dense as &mut dyn Solver, &mut stored, &mut unseen] {
            for (tails, (law, expected)) in
                [(Tails::Gaussian, ("gaussian", gaussian)), (Tails::Checked, checked)]
            {
                let test = score_test(solver, tails, centre)?;
                assert_eq!(test.law.name(), law);
                assert_close!(test.statistic, statistic, 1e-9);
                assert!(
                    (test.log10_p_value - expected / LN_10).abs() < 1e-7,
                    "{test:?} {}",
                    expected / LN_10
                );
                assert!((test.gaussian_log10_p_value - gaussian / LN_10).abs() < 1e-7);
            }
        }
        laws.borrow_mut().push(checked.0);
        Ok(())
    });
    assert!(laws.borrow().contains(&"gaussian") && laws.borrow().contains(&"sign-flips"));
}
