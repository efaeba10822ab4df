use std::cell::{Cell, RefCell};

use checks::draw::geometric;
use checks::oracle::complement;
use eigenflow::filters::Decomposition;
use eigenflow_numerics::Storing;
use eigenflow_numerics::dense::{View, gram, product, times};
use eigenflow_numerics::factor::{
    Cholesky, gram_eigen, stable_svd, symmetric_eigen, symmetric_eigenvalues, tall_svd,
};
use eigenflow_numerics::search::{bracketed_root, grid, increasing_root, minimum};
use eigenflow_numerics::{FeatureOperator, Operator, Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector};

use super::{for_all, magnitude};
use crate::{assert_close, assert_near};

#[test]
fn products_equal_plain_ones() {
    for_all(12, (1..300_usize, 1..200_usize, 1..120_usize), |(rows, inner, columns), draw| {
        let (left, right, vector) =
            (draw.matrix(rows, inner), draw.matrix(inner, columns), draw.vector(inner));
        assert_near!(product(&left, &right), &left * &right, 1e-13);
        assert_near!(times(&left, &vector), &left * &vector, 1e-13);
        assert_near!(gram(&left), &left * left.transpose(), 1e-13);
        Ok(())
    });
}

#[test]
fn factorizations_recover_a_chosen_spectrum() {
    for_all(
        30,
        (2..25_usize, magnitude(-22.0..0.0), magnitude(-20.0..20.0), 0..3_usize),
        |(rank, range, scale, spare), draw| {
            let spectrum = geometric(scale, scale * range, rank);
            let features = draw.features(40, rank + spare, &spectrum);
            let operator = &features * features.transpose() / 40.0;
            let padded = DVector::from_vec(spectrum.clone()).resize_vertically(40, 0.0);
            let eigen = symmetric_eigen(operator.clone())?;
            assert_near!(DVector::from_vec(eigen.values.clone()), padded, 1e-13);
            assert_near!(
                DVector::from_vec(symmetric_eigenvalues(operator.clone())?),
                padded,
                1e-13
            );
            assert_near!(eigen.apply(|value| value, &DMatrix::identity(40, 40)), operator, 1e-12);
            let shifted = operator + DMatrix::identity(40, 40) * scale;
            assert_near!(
                &shifted * Cholesky::new(shifted.clone()).unwrap().solve(features.clone()),
                features,
                1e-12
            );
            assert!(Cholesky::new(-shifted).is_none());

            for svd in [tall_svd(features.clone())?, stable_svd(&features)?] {
                assert_eq!(svd.values.len(), rank);
                assert_close!(
                    svd.values[rank - 1],
                    (40.0 * scale * range).sqrt(),
                    1e-8 + 1e-14 / range.sqrt()
                );
                assert_near!(svd.left.transpose() * &svd.left, DMatrix::identity(rank, rank), 1e-8);
                assert_near!(
                    svd.left * DMatrix::from_diagonal(&svd.values.into()) * svd.right.transpose(),
                    features,
                    1e-11
                );
            }
            // Collinear columns alone must not send a problem down the slow route.
            assert!(range < 1e-4 || gram_eigen(View::from(&features))?.is_some());
            Ok(())
        },
    );
}

#[test]
fn a_span_is_least_squares() {
    for_all(20, (2..30_usize, 1..50_usize, magnitude(-8.0..8.0)), |(spare, count, scale), draw| {
        let rows = count + spare;
        let independent = draw.unpenalized(rows, count);
        let mut columns = independent.clone().insert_column(count, 0.0).insert_column(0, 0.0);
        columns.set_column(count + 1, &(&independent * draw.vector(count)));
        let (span, vector) = (Span::new(&(&columns * scale))?, draw.vector(rows));
        assert_eq!((span.rows(), span.rank(), span.directions()), (rows, count, rows - count));
        let (basis, _) = complement(&independent);
        let residual = &basis * (basis.transpose() * &vector);
        assert_near!(span.residual(&vector), residual, 1e-11);
        assert_near!(
            columns * span.coefficients(&span.coordinates(&vector)) * scale,
            vector - residual,
            1e-9
        );
        assert_eq!(span.residual(&(independent.column_sum() * scale)).amax(), 0.0);
        Ok(())
    });
}

#[test]
fn a_span_stays_orthonormal_through_cancellation_and_when_it_is_full() {
    for_all(20, (20..60_usize, magnitude(-10.0..-6.0)), |(rows, gap), draw| {
        let mut columns = draw.matrix(rows, rows + 5);
        let neighbour = columns.column(17) + draw.vector(rows) * gap;
        columns.set_column(18, &neighbour);
        assert_eq!(Span::new(&columns.columns(0, 19).into_owned())?.rank(), 19);
        let span = Span::new(&columns)?;
        assert_near!(span.basis().transpose() * span.basis(), DMatrix::identity(rows, rows), 1e-14);
        Ok(())
    });
}

#[test]
fn a_response_that_the_kernel_spans_has_no_null_part() {
    for_all(20, (1..20_usize, magnitude(-9.0..9.0)), |(rank, scale), draw| {
        let features = draw.matrix(20, rank);
        let (kernel, inside) =
            (&features * features.transpose(), &features * draw.vector(rank) * scale);
        assert_eq!(Decomposition::new(&kernel, &inside)?.null_part().amax(), 0.0);
        let outside = complement(&features).0.column(0) * (1e-9 * scale);
        assert_near!(
            *Decomposition::new(&kernel, &(inside + &outside))?.null_part(),
            outside,
            1e-4
        );
        Ok(())
    });
}

#[test]
fn operators_are_their_matrices() {
    for_all(5, (1..1100_usize, 1..30_usize), |(rows, width), draw| {
        let (features, block) = (draw.matrix(rows, 3), draw.matrix(rows, width));
        let kernel = &features * features.transpose();
        let tile = |tile: &eigenflow_numerics::Tile| {
            kernel.view_range(tile.rows.clone(), tile.columns.clone()).into_owned()
        };
        let (square, triangle, remade) = (
            SymmetricMatrix::new(&kernel)?,
            SymmetricMatrix::from_tiles(rows, &Default::default(), tile)?,
            SymmetricMatrix::from_tiles_storing(
                rows,
                Storing { single: false, most_tiles: Some(rows / 400) },
                &Default::default(),
                tile,
            )?,
        );
        let (some, squares) = ([rows - 1, 0, rows / 2], block.component_mul(&block));
        let sums = (kernel.component_mul(&kernel) * &squares).component_mul(&squares).row_sum_tr();
        for matrix in [&square, &triangle, &remade] {
            let found = matrix.squared_sums(&eigenflow_numerics::Groups::singles(rows), &block);
            assert_near!(DVector::from(found.unwrap()), sums, 1e-12);
            assert_close!(matrix.trace_of_square().unwrap(), kernel.norm_squared(), 1e-10);
        }
        for operator in [&square as &dyn Operator, &triangle, &remade, &FeatureOperator(&features)]
        {
            let among = kernel.select_rows(&some).select_columns(&some);
            assert_near!(operator.among(&some).unwrap().to_dense()?, among, 1e-14);
            assert_near!(operator.apply_scaled(&block)?, &kernel * &block / rows as f64, 1e-12);
            assert_near!(operator.to_dense()?, kernel, 1e-14);
            assert_near!(operator.diagonal().unwrap(), kernel.diagonal(), 1e-14);
            assert_close!(operator.trace().unwrap(), kernel.trace(), 1e-12);
        }
        let rounded = |most_tiles| {
            let storing = Storing { single: true, most_tiles };
            SymmetricMatrix::from_tiles_storing(rows, storing, &Default::default(), tile)
        };
        let (mut stored, remade) = (rounded(None)?, rounded(Some(rows / 400))?);
        let uneven = block
            .map_with_location(|_, column, value| value * 1e50_f64.powi(column as i32 % 3 - 1));
        let (found, exact) = (stored.apply(&uneven)?, &kernel * &uneven);
        assert_eq!(remade.apply(&uneven)?, found);
        for (column, (found, exact)) in found.column_iter().zip(exact.column_iter()).enumerate() {
            let size = kernel.norm() * uneven.column(column).norm();
            assert!((found - exact).norm() <= stored.rounding() * size);
        }
        for matrix in [&stored, &remade] {
            let among = kernel.select_rows(&some).select_columns(&some);
            assert!(
                (matrix.among(&some).unwrap().to_dense()? - among).amax() < 1e-7 * kernel.amax()
            );
            assert_near!(matrix.to_dense()?, kernel, 1e-7);
            assert_near!(matrix.diagonal().unwrap(), kernel.diagonal(), 1e-7);
        }
        assert!(stored.unround(&Default::default())? && !stored.unround(&Default::default())?);
        assert_near!(stored.apply(&block)?, &kernel * &block, 1e-12);
        assert_eq!(FeatureOperator(&features).trace_of_square(), None);
        Ok(())
    });
}

#[test]
fn searches_are_exact_and_superlinear() {
    let (root_calls, minimum_calls) = (Cell::new(0), Cell::new(0));
    let counted = |calls: &Cell<u32>, value: f64| {
        calls.set(calls.get() + 1);
        value
    };
    for_all(
        100,
        (-300.0..300.0_f64, 0.3..2.0_f64, 0.05..0.95_f64),
        |(centre, steepness, share), _| {
            let curved = |x: f64| (steepness * (x - centre)).exp_m1();
            assert!((increasing_root(&|x| (x - centre).asinh(), 0.0)? - centre).abs() < 1e-12);
            let (low, high) = (centre - share, centre + 1.0 - share);
            let root = bracketed_root(
                &|x| counted(&root_calls, curved(x)),
                (low, curved(low)),
                (high, curved(high)),
            )?;
            assert!((root - centre).abs() < 1e-12);
            // A jump leaves nothing to interpolate, and tests the bracket alone.
            assert!(
                (bracketed_root(&|x| (centre - x).signum(), (low, 1.0), (high, -1.0))? - centre)
                    .abs()
                    < 1e-12
            );

            let bowl =
                |x: f64| anyhow::Ok(counted(&minimum_calls, curved(x) - steepness * (x - centre)));
            assert!((minimum(&bowl, &grid(low - 1.0, high + 1.0, 1.1))?.0 - centre).abs() < 4e-6);
            assert!(
                (minimum(&|x| anyhow::Ok((x - centre).abs().sqrt()), &[low, high])?.0 - centre)
                    .abs()
                    < 4e-6
            );
            assert_eq!(minimum(&|x| anyhow::Ok(-x), &[low, high])?, (high, -high));
            Ok(())
        },
    );
    // Bisection would take 50 calls a root, and golden sections 32 a minimum.
    assert!(
        root_calls.get() <= 700 && minimum_calls.get() <= 1700,
        "{root_calls:?} {minimum_calls:?}"
    );
    // An exact root at either end is kept as it is, and so is the first of equally low points.
    for (first, second) in [((0.0, 0.0), (1.0, 1.0)), ((1.0, 1.0), (0.0, 0.0))] {
        assert_eq!(bracketed_root(&|_| f64::NAN, first, second).unwrap(), 0.0);
    }
    assert_eq!(minimum(&|_| anyhow::Ok(1.0), &[0.0, 1.0, 2.0]).unwrap(), (0.0, 1.0));
    assert_eq!(grid(1.0, 2.0, 0.3), [1.0, 1.25, 1.5, 1.75, 2.0]);
    assert!(
        increasing_root(&|_| 1.0, 0.0).is_err() && increasing_root(&|_| f64::NAN, 0.0).is_err()
    );
}

#[test]
fn one_interpolation_finds_the_root_of_an_inverse_parabola() {
    for_all(30, (-50.0..50.0_f64, 0.2..0.45_f64), |(root, share), _| {
        let tried = RefCell::new(Vec::new());
        // The inverse of x = root + f + f²/5.
        let function = |x: f64| 2.5 * ((1.0 + 0.8 * (x - root)).sqrt() - 1.0);
        let logged = |x: f64| {
            tried.borrow_mut().push(x);
            function(x)
        };
        let [low, high] = [root - share, root + 1.0 - share].map(|x| (x, function(x)));
        bracketed_root(&logged, low, high)?;
        assert!((tried.borrow()[1] - root).abs() < 1e-12, "{tried:?}");
        Ok(())
    });
}

#[test]
fn a_root_is_bisected_where_interpolation_would_not_be_monotone() -> anyhow::Result<()> {
    // Flat at the far end of the bracket, and then flat at the near one.
    for function in [|x: f64| (20.0 * x).exp() - 2.0, |x: f64| 0.5 - (-20.0 * x).exp()] {
        let tried = RefCell::new(Vec::new());
        let logged = |x: f64| {
            tried.borrow_mut().push(x);
            function(x)
        };
        bracketed_root(&logged, (0.0, function(0.0)), (1.0, function(1.0)))?;
        assert_eq!(tried.borrow()[..2], [0.5, 0.25]);
    }
    Ok(())
}
