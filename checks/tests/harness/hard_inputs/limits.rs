//! Jobs that must be refused or cut short: too large, cancelled, or unconverged.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, mpsc};

use anyhow::Result;
use checks::claims::curves::finite_task;
use checks::data::regression;
use checks::draw::Draw;
use eigenflow::filters::{Eigenbasis, Response};
use eigenflow::kernels::{Descent, Kernel, Network, Points};
use eigenflow::montecarlo::{Case, Estimator, Simulation};
use eigenflow::reml::{Lanczos, LanczosOptions, Solver, analyze};
use eigenflow::{Family, Filter, KernelChoice, Plan, Progress, Regression, SolverChoice, Solving};
use eigenflow_numerics::{Error, FeatureOperator, Span, require_memory};
use nalgebra::{DMatrix, DVector};

use crate::{assert_close, assert_refused};

#[test]
fn a_job_too_large_is_refused_with_its_estimate() -> Result<()> {
    const ROWS: usize = 2_000_000;
    let features = DMatrix::from_fn(ROWS, 1, |row, _| row as f64);
    let points = Points::new(features.clone())?;
    assert_refused!(
        Kernel::ntk(2)?.matrix(&points, &Progress::default()),
        "rows of a kernel must be at most a million"
    );
    assert_refused!(Kernel::ntk(2)?.cross(&points, &points), "cross-kernel needs about 32000.0 GB");
    assert_refused!(
        Eigenbasis::of_kernel(&FeatureOperator(&features), Span::empty(ROWS)),
        "eigendecomposition needs about 192000.0 GB"
    );
    assert_refused!(
        Network::new(1, 5, 1, 0)?.tangent_kernel(&features),
        "tangent kernel needs about 96000.0 GB"
    );
    assert_refused!(
        Descent::new(Network::new(1, 100_000, 1, 0)?, &features, DVector::zeros(ROWS), 0.1),
        "activations needs about 3200.0 GB"
    );
    assert_refused!(Network::new(3_000_000, 1_000_000, 4, 0), "network needs about 48000.0 GB");
    let (task, case) = (
        finite_task((1.5, 2.0, 0.0), 50_000_000)?,
        Case { size: ROWS, filter: Filter::ridge(1.0)?, draws: 2 },
    );
    for (estimator, estimate) in
        [(Estimator::Averaged, "1632001.2 GB"), (Estimator::Plain, "2976001.2 GB")]
    {
        let simulation = Simulation { estimator, ..Simulation::default() };
        assert_refused!(
            rayon::ThreadPoolBuilder::new().num_threads(3).build()?.install(|| simulation.run(
                task.spectrum(),
                0.0,
                &[case]
            )),
            estimate
        );
    }
    Ok(require_memory("a job of 300 MB", &[37_500_000])?)
}

#[test]
fn long_work_reports_and_can_be_cancelled() -> Result<()> {
    let (features, target) = Draw::new(0, 0).additive(300);
    let watched = |last_stage: &'static str, last: usize| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let progress = Progress::new(move |step| {
            log.lock().unwrap().push((step.stage, step.done));
            if step.stage == last_stage && step.done == last {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        (progress, seen)
    };
    for (stage, last) in [("forming the kernel", 2), ("passes over the kernel", 3)] {
        let (progress, seen) = watched(stage, last);
        let mut settings = regression("rbf");
        settings.solving = Solving { solver: SolverChoice::Lanczos, progress, seed: 0 };
        assert!(format!("{settings:?}").contains("Progress"));
        assert!(matches!(
            settings.fit(&features, &target),
            Err(eigenflow::Error::Numerics(Error::Cancelled))
        ));
        assert_eq!(
            seen.lock().unwrap().iter().filter(|step| step.0 == stage).map(|step| step.1).max(),
            Some(last)
        );
    }
    // The search for a kernel passes over other failures, and not over this one.
    let solving = Solving { progress: watched("forming the kernel", 0).0, ..Solving::default() };
    let search = Regression { kernel: KernelChoice::Auto, solving, ..Regression::default() };
    assert_refused!(search.fit(&features, &target), "cancelled");

    // Ridge's likelihood takes further probes where a sample of the spectrum is too coarse.
    let mut draw = Draw::new(0, 0);
    let wide = draw.matrix(600, 600);
    let response = Response::new(&wide * draw.vector(600) + draw.vector(600) * 5.0)?;
    let progress = watched("passes for the mixed model", 1).0;
    let (kernel, options) =
        (FeatureOperator(&wide), LanczosOptions { progress, ..Default::default() });
    let mut solver = Lanczos::new(&kernel, Span::empty(600), response, options)?;
    assert_refused!(solver.reml(Family::Ridge), "cancelled");

    let simulation = Simulation { progress: watched("simulating", 5).0, ..Simulation::default() };
    assert_refused!(
        simulation.run(
            finite_task((1.5, 2.0, 0.0), 5)?.spectrum(),
            0.0,
            &[Case { size: 3, filter: Filter::ridge(1.0)?, draws: 9 }]
        ),
        "cancelled"
    );
    Ok(())
}

#[test]
fn an_unconverged_answer_is_an_error() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(200, 200);
    let (kernel, response) = (FeatureOperator(&features), Response::new(draw.vector(200))?);
    let solver = |folds, most_passes| {
        Lanczos::new(
            &kernel,
            Span::empty(200),
            response.clone(),
            LanczosOptions { folds, most_passes, ..LanczosOptions::default() },
        )
    };
    assert_refused!(solver(10, 40)?.fit(Filter::flow(1e4)?), "did not converge");
    assert_refused!(solver(10, 40)?.left_out_residuals(Filter::flow(1e4)?), "did not converge");
    assert_refused!(solver(10, 3)?.reml(Family::Flow), "did not converge");
    assert_refused!(solver(1, 40), "folds");
    Ok(())
}

#[test]
fn a_long_decomposition_can_be_left_behind_and_a_short_one_takes_no_thread() -> Result<()> {
    let reports = Mutex::new(0..);
    let third_cancels = Progress::new(move |_| match reports.lock().unwrap().next() {
        Some(2) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    // This work cannot end before the wait for it has.
    let (release, held) = mpsc::channel::<()>();
    assert_refused!(
        third_cancels.wait_for("", [2000; 3], move || held.recv().is_ok()),
        "cancelled"
    );
    drop(release);

    let stays = |progress: &Progress, size| {
        let thread = || std::thread::current().id();
        progress.wait_for("", [size; 3], thread).unwrap() == thread()
    };
    assert!(!stays(&third_cancels, 2000) && stays(&third_cancels, 1000));
    assert!(stays(&Progress::default(), 2000) && rayon::scope(|_| stays(&third_cancels, 2000)));
    Ok(())
}

#[test]
fn an_error_that_falls_for_ever_ends_the_search_with_a_fit() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.features(400, 150, &checks::draw::geometric(1.0, 1e-9, 150));
    let (kernel, target) = (FeatureOperator(&features), &features * draw.vector(150));
    let (response, plan) =
        (Response::new(target)?, Plan { stop: eigenflow::Stop::Cv, ..Plan::default() });
    let solver = |search_passes| {
        let options = LanczosOptions { search_passes, ..LanczosOptions::default() };
        Lanczos::new(&kernel, Span::empty(400), response.clone(), options)
    };
    let (mut limited, whole) = (solver(40)?, analyze(&mut solver(usize::MAX)?, &plan)?.cv.unwrap());
    let path = limited.left_out_path(Family::Flow, 0.0)?;
    let last = path.times[path.times.len() - 1];
    assert!(path.cut_short && !whole.path.cut_short && last < 0.1 * whole.best.time());
    assert_close!(path.best_time(), last, 1e-12);
    let residuals = limited.left_out_residuals(Filter::flow(last)?)?;
    assert_close!(residuals.norm_squared() / 400.0, whole.path.error_at(last), 1e-3);
    // However low the limit, the path reaches the time that it was asked for.
    assert!(solver(0)?.left_out_path(Family::Flow, last)?.times.last() >= Some(&last));
    Ok(())
}
