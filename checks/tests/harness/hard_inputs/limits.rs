//! Jobs that must be refused or cut short: too large, cancelled, or unconverged.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use checks::claims::curves::finite_task;
use checks::data::regression;
use checks::draw::Draw;
use eigenflow::filters::{Eigenbasis, Response};
use eigenflow::kernels::{Kernel, Network, Points};
use eigenflow::montecarlo::{Case, Estimator, Simulation};
use eigenflow::numerics::{Error, FeatureOperator, Span, require_memory};
use eigenflow::reml::{Lanczos, LanczosOptions, Solver};
use eigenflow::{Family, Filter, Progress, SolverChoice, Solving};
use nalgebra::DMatrix;

use crate::assert_refused;

#[test]
fn a_job_too_large_is_refused_with_its_estimate() -> Result<()> {
    const ROWS: usize = 2_000_000;
    let features = DMatrix::from_fn(ROWS, 1, |row, _| row as f64);
    let points = Points::new(features.clone())?;
    assert_refused!(
        Kernel::ntk(2)?.matrix(&points, &Progress::default()),
        "kernel matrix needs about 16002.0 GB"
    );
    assert_refused!(Kernel::ntk(2)?.cross(&points, &points), "cross-kernel needs about 32000.0 GB");
    assert_refused!(
        Eigenbasis::of_kernel(&FeatureOperator(&features), Span::empty(ROWS)),
        "eigendecomposition needs about 192000.0 GB"
    );
    assert_refused!(
        Network::new(1, 5, 1, 0)?.tangent_kernel(&features, &features),
        "tangent kernel needs about 96000.0 GB"
    );
    assert_refused!(
        Network::new(1, 100_000, 1, 0)?.predict(&features),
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
