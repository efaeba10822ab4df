use std::cell::RefCell;

use checks::claims::{Setup, filter_of};
use checks::draw::{Draw, geometric};
use checks::oracle::{self, Method};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Lanczos, LanczosOptions, Law, Solver, analyze, score_test};
use eigenflow::{Family, Filter, Operator, Plan, Stop, Tails};
use eigenflow_numerics::{Error, Groups, Krylov, Moments, Nodes, Probes, Span};
use nalgebra::{DMatrix, DVector};

use super::{for_all, magnitude};
use crate::{assert_close, assert_near};

/// A caller's operator that knows its first `known` traces, and logs the width of each product.
pub struct Logged {
    matrix: DMatrix<f64>,
    known: usize,
    widths: RefCell<Vec<usize>>,
}

impl Logged {
    pub fn new(matrix: DMatrix<f64>, known: usize) -> Self {
        Self { matrix, known, widths: RefCell::default() }
    }
}

impl Operator for Logged {
    fn size(&self) -> usize {
        self.matrix.nrows()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, Error> {
        self.widths.borrow_mut().push(block.ncols());
        Ok(&self.matrix * block)
    }

    fn trace(&self) -> Option<f64> {
        (self.known > 0).then(|| self.matrix.trace())
    }

    fn trace_of_square(&self) -> Option<f64> {
        (self.known > 1).then(|| self.matrix.norm_squared())
    }
}

fn additive(draw: &mut Draw, rows: usize, noise: f64, scale: f64) -> (DMatrix<f64>, Response) {
    let (features, truth) = draw.additive(rows);
    (
        oracle::kernel("ntk", 2.0, &features, &features) * scale,
        Response::new((truth + draw.vector(rows) * noise) / scale).unwrap(),
    )
}

fn solvers<'a>(
    kernel: &'a Logged,
    response: &Response,
) -> anyhow::Result<(Lanczos<'a>, Decomposition)> {
    let span = Span::intercept(kernel.size());
    let dense =
        Decomposition::in_basis(Eigenbasis::of_kernel(kernel, span.clone())?, response.clone())?;
    kernel.widths.take();
    Ok((Lanczos::new(kernel, span, response.clone(), LanczosOptions::default())?, dense))
}

#[test]
fn a_krylov_space_stays_orthonormal_and_knows_its_residuals() {
    for_all(
        20,
        (1..5_usize, 3..40_usize, magnitude(-12.0..0.0), magnitude(-9.0..9.0)),
        |(width, rank, range, scale), draw| {
            let features = draw.features(60, 60, &geometric(scale, scale * range, rank));
            let operator = &features * features.transpose() / 60.0;
            let start = draw.matrix(60, width) * scale;
            let mut run = Krylov::new(
                &DMatrix::from_fn(60, width + 1, |row, column| start[(row, column % width)]),
                0.0,
            );
            assert_eq!(run.pending().shape(), (60, width));
            while !run.is_exhausted() {
                run.absorb(&operator * run.pending().to_matrix(), &|_| ());
                let (basis, ritz) = (run.basis().to_matrix(), run.ritz()?);
                assert_near!(
                    basis.transpose() * &basis,
                    DMatrix::identity(run.dimension(), run.dimension()),
                    1e-12
                );
                let vectors = basis * ritz.vectors;
                let residuals =
                    &operator * &vectors - vectors * DMatrix::from_diagonal(&ritz.values.into());
                assert!(
                    (residuals - run.pending().to_matrix() * ritz.residuals).amax() < 1e-12 * scale
                );
            }
            assert!(run.dimension() <= rank + 3 * width);
            Ok(())
        },
    );
}

#[test]
fn probes_match_the_traces_and_count_each_leading_value_once() {
    for_all(12, (1.0..2.0_f64, 1..40_usize, magnitude(-9.0..9.0)), |(alpha, repeats, scale), _| {
        // Three simple eigenvalues, then one that may stand more often than there are probes.
        let values = DVector::from_fn(1500, |k, _| {
            scale
                * if k < 3 {
                    9.0 - 2.0 * k as f64
                } else {
                    (k.saturating_sub(repeats + 2) as f64 + 1.0).powf(-alpha)
                }
        });
        let (rotation, span) = (Draw::new(1, 0).orthonormal(1500, 1), Span::empty(1500));
        let reflect =
            |block: DMatrix<f64>| &block - &rotation * (rotation.transpose() * &block) * 2.0;
        let mut probes = Probes::new(&span, 13, 0.0, 5);
        while probes.steps() < 14 {
            let image = reflect(
                reflect(probes.krylov.pending().to_matrix())
                    .map_with_location(|k, _, part| part * values[k]),
            );
            probes.krylov.absorb(image, &|_| ());
        }
        let spectrum = probes.spectrum(
            &Moments {
                rounding: 0.0,
                directions: 1500.0,
                trace: Some(values.sum()),
                trace_of_square: Some(values.norm_squared()),
            },
            14,
        )?;
        (0..3).for_each(|power| {
            assert_close!(
                spectrum.sum(|h| h.powi(power)),
                values.map(|h| h.powi(power)).sum(),
                1e-9
            )
        });
        assert!(
            spectrum.iter().take(3).all(|(_, weight)| weight == 1.0),
            "{:?}",
            spectrum.iter().take(20).collect::<Vec<_>>()
        );
        let filter = Filter::flow(30.0 / scale)?;
        assert_close!(filter.df(&spectrum), values.map(|h| filter.kept(h)).sum(), 0.02);
        Ok(())
    });
}

#[test]
fn probes_do_not_take_a_tight_cluster_for_a_few_simple_eigenvalues() {
    for_all(8, (40..120_usize, magnitude(-4.5..-3.0)), |(cluster, spread), draw| {
        // The cluster is too tight for a short run to resolve, and too wide to pass for copies.
        let values = DVector::from_fn(600, |k, _| match k.checked_sub(cluster) {
            None => 5.0 * (1.0 + spread * draw.normal()),
            Some(beyond) => (beyond as f64 + 2.0).recip(),
        });
        let mut probes = Probes::new(&Span::empty(600), 13, 0.0, 5);
        while probes.steps() < 3 {
            let pending = probes.krylov.pending().to_matrix();
            probes.krylov.absorb(pending.map_with_location(|k, _, part| part * values[k]), &|_| ());
        }
        let moments = Moments {
            rounding: 0.0,
            directions: 600.0,
            trace: Some(values.sum()),
            trace_of_square: Some(values.norm_squared()),
        };
        assert_close!(
            probes.spectrum(&moments, 3)?.sum(|h| f64::from(h > 4.0)),
            cluster as f64,
            0.02
        );
        let without_traces = Moments { trace: None, trace_of_square: None, ..moments };
        assert_close!(
            probes.spectrum(&without_traces, 3)?.sum(|h| f64::from(h > 4.0)),
            cluster as f64,
            0.1
        );
        Ok(())
    });
}

#[test]
fn each_answer_costs_only_its_own_products() {
    for_all(3, magnitude(-12.0..12.0), |scale, draw| {
        let (matrix, response) = additive(draw, 500, 0.5, scale);
        let kernel = Logged::new(matrix, 2);
        let (mut alone, mut dense) = solvers(&kernel, &response)?;
        let estimate = alone.reml(Family::Flow)?;
        assert_close!(estimate.filter.value(), dense.reml(Family::Flow)?.filter.value(), 1e-9);
        assert_near!(
            Solver::fit(&mut alone, estimate.filter)?.fitted,
            dense.fit(estimate.filter)?.fitted,
            1e-7
        );
        // Ten features make a cluster of ten leading eigenvalues, which so short a run need not resolve.
        let (leading, strongest) =
            (dense.basis().values(), alone.evidence(Family::Flow)?.strongest());
        assert!(leading[9] < strongest && strongest <= leading[0] * (1.0 + 1e-12));
        let widths = kernel.widths.take();
        assert!(widths.len() <= 22 && widths.iter().all(|&width| width == 1), "{widths:?}");

        for (stop, width) in [(Stop::Auto, 24), (Stop::Reml, 14)] {
            let plan = Plan { stop, tails: Tails::Gaussian, ..Plan::default() };
            let found = analyze(&mut solvers(&kernel, &response)?.0.prepared_for(&plan)?, &plan)?;
            let widths = kernel.widths.take();
            assert!(
                widths.len() <= 34 && widths[1] == width && found.solver == "lanczos",
                "{widths:?}"
            );
            assert_eq!(
                found.cv.map(|cv| (cv.folds, cv.residuals.len())),
                (stop == Stop::Auto).then_some((10, 500))
            );
        }
        for filter in [
            Filter::ridge(1e-3 * scale)?,
            Filter::descent(1.0 / scale, 300)?,
            Filter::flow(f64::INFINITY)?,
        ] {
            assert_near!(
                Solver::fit(&mut alone, filter)?.weights,
                dense.fit(filter)?.weights,
                1e-6
            );
        }
        assert!(
            alone.reml(Family::Descent { rate: 1e-9 }).is_err()
                && Solver::fit(&mut alone, Filter::descent(50.0 / scale, 1)?).is_err()
        );
        Ok(())
    });
}

#[test]
fn unknown_traces_are_estimated_and_df_waits_until_it_settles() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let (matrix, response) = additive(&mut draw, 700, 0.5, 1.0);
    for (known, limit) in [(1, 1e-8), (0, 0.02)] {
        let kernel = Logged::new(matrix.clone(), known);
        let (mut lanczos, mut dense) = solvers(&kernel, &response)?;
        let (found, exact) =
            (analyze(&mut lanczos, &Plan::default())?.reml.unwrap(), dense.reml(Family::Flow)?);
        assert_close!(found.filter.value(), exact.filter.value(), limit);
        assert_close!(found.std_error.unwrap(), exact.std_error.unwrap(), 1e-3);
    }
    // Without a diagonal, sign vectors stand in for it.
    let kernel = Logged::new(matrix, 2);
    let scaled = response.values().component_mul(&kernel.matrix.diagonal());
    for groups in [700, 175, 20].map(|count| Groups::by_key((0..700).map(|row| row % count))) {
        let (mut lanczos, mut dense) =
            solvers(&kernel, &Response::new(scaled.clone())?.with_groups(groups)?)?;
        let (found, exact) = (
            score_test(&mut lanczos, Tails::Checked, false)?,
            score_test(&mut dense, Tails::Checked, false)?,
        );
        assert_eq!((found.law, exact.law), (Law::SignFlips, Law::SignFlips));
        // Their scatter adds to the statistic's variance, so the test errs on the cautious side.
        let ratio = found.log10_p_value / exact.log10_p_value;
        assert!((0.9..1.05).contains(&ratio), "{ratio}");
    }
    let kernel = Logged::new(DMatrix::from_diagonal(&geometric(700.0, 7e-8, 700).into()), 2);
    let ((mut lanczos, dense), filter) = (solvers(&kernel, &response)?, Filter::flow(1e6)?);
    assert_close!(filter.df(&lanczos.spectrum(filter)?), dense.df(filter), 0.005);
    // Where df has settled to its tolerance, the probes take no steps beyond their first 24.
    let ((mut lanczos, dense), filter) = (solvers(&kernel, &response)?, Filter::flow(1e3)?);
    assert_close!(filter.df(&lanczos.spectrum(filter)?), dense.df(filter), 0.005);
    assert_eq!(kernel.widths.take().iter().filter(|&&width| width > 1).count(), 24);
    Ok(())
}

#[test]
fn the_folds_stop_past_the_minimum_and_not_before() {
    for_all(8, (magnitude(-2.5..0.3), magnitude(-6.0..6.0)), |(noise, scale), draw| {
        let (matrix, response) = additive(draw, 300, noise, scale);
        let kernel = Logged::new(matrix, 2);
        let (mut solver, _) = solvers(&kernel, &response)?;
        let path = solver.left_out_path(Family::Flow, 0.0)?;
        let (passes, last) = (kernel.widths.take().len(), path.times[path.times.len() - 1]);
        assert!(passes < 100 && (noise < 0.4 || passes < 35), "{passes}");
        // On clean data the path has run to its end already.
        assert!(
            noise < 0.2
                || solver.left_out_path(Family::Flow, 20.0 * last)?.times.last() > Some(&last)
        );
        let mut error = |time: f64| {
            anyhow::Ok(solver.left_out_residuals(Filter::flow(time)?)?.norm_squared() / 300.0)
        };
        for time in [0.0, path.times[0], last] {
            assert_close!(path.error_at(time), error(time)?, 1e-3);
        }
        let lowest = error(path.best_time())?;
        for time in geometric(0.1 / scale, 1e6 / scale, 20) {
            assert!(lowest <= error(time)? * 1.002);
        }
        Ok(())
    });
}

#[test]
fn rows_that_only_their_own_covariate_explains_are_not_scored() -> anyhow::Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.features(30, 30, &geometric(1.0, 0.01, 30));
    let mut setup = Setup::new(&mut draw, features, 3, 1.0);
    setup.unpenalized.set_column(2, &DVector::from_fn(30, |row, _| f64::from(row == 4)));
    let (kernel, (span, response), method) =
        (Logged::new(setup.kernel(), 2), setup.parts()?, Method::Ridge(0.1));
    let mut lanczos = Lanczos::new(&kernel, span, response, LanczosOptions::default())?;
    let (folds, singles) = (lanczos.fold_rows(), (0..30).map(|row| vec![row]).collect());
    assert!(folds.iter().all(|fold| fold.len() == 3) && folds[0] != [0, 10, 20]);
    let [mut dense, _] = setup.both_sides()?;
    for (solver, folds) in [(&mut lanczos as &mut dyn Solver, folds), (&mut dense, singles)] {
        let refits = setup.oracle(30).left_out(&folds, method).remove_row(4);
        assert_near!(solver.left_out_residuals(filter_of(method)?)?, refits, 1e-6);
        assert_close!(
            solver.left_out_path(Family::Ridge, 10.0)?.error_at(10.0),
            refits.norm_squared() / 29.0,
            1e-3
        );
    }
    let exact: Nodes = dense.basis().spectrum();
    assert_close!(
        lanczos.spectrum(filter_of(method)?)?.sum(f64::sqrt),
        exact.sum(f64::sqrt),
        1e-10
    );
    Ok(())
}
