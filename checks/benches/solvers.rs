//! Each solver at a small and a large size, to compare before and after a change.

use std::sync::Arc;
use std::time::Duration;

use checks::claims::curves::{finite_task, task};
use checks::draw::Draw;
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::kernels::{Descent, Kernel, Network, Points};
use eigenflow::montecarlo::{Case, Estimator, Simulation};
use eigenflow::numerics::Span;
use eigenflow::reml::{Lanczos, LanczosOptions, Solver, analyze, score_test};
use eigenflow::{Family, Filter, Plan, Progress, Tails};

fn measure<T>(criterion: &mut Criterion, name: &str, size: usize, mut work: impl FnMut() -> T) {
    criterion
        .benchmark_group(name)
        .sampling_mode(SamplingMode::Flat)
        .bench_function(size.to_string(), |bencher| bencher.iter(&mut work));
}

fn regression(criterion: &mut Criterion) {
    for rows in [100, 1500] {
        let mut draw = Draw::new(0, 0);
        let (features, truth) = draw.additive(rows);
        let (span, response) =
            (Span::intercept(rows), Response::new(truth + draw.vector(rows) * 0.5).unwrap());
        let (points, tall) = (Points::new(features).unwrap(), draw.matrix(10 * rows, rows / 5));
        let form = |kernel: Kernel| kernel.matrix(&points, &Progress::default()).unwrap();
        measure(criterion, "kernels/rbf", rows, || form(Kernel::rbf(0.1).unwrap()));
        measure(criterion, "kernels/ntk", rows, || form(Kernel::ntk(2).unwrap()));

        let kernel = form(Kernel::ntk(2).unwrap());
        let decompose = || Eigenbasis::of_kernel(&kernel, span.clone()).unwrap();
        measure(criterion, "filters/decompose kernel", rows, decompose);
        measure(criterion, "filters/decompose features", 10 * rows, || {
            Eigenbasis::of_features(tall.clone(), Span::intercept(10 * rows)).unwrap()
        });
        let mut problem = Decomposition::in_basis(Arc::new(decompose()), response.clone()).unwrap();
        measure(criterion, "filters/fit", rows, || {
            problem.fit(Filter::flow(10.0).unwrap()).unwrap()
        });
        measure(criterion, "reml/flow", rows, || problem.reml(Family::Flow).unwrap());
        measure(criterion, "reml/ridge", rows, || problem.reml(Family::Ridge).unwrap());
        measure(criterion, "reml/score test", rows, || {
            score_test(&mut problem, Tails::Checked, false).unwrap()
        });
        measure(criterion, "reml/leave-one-out", rows, || {
            problem.left_out_path(Family::Flow, 0.0).unwrap()
        });
        measure(criterion, "reml/lanczos", rows, || {
            let solver =
                Lanczos::new(&kernel, span.clone(), response.clone(), LanczosOptions::default())
                    .unwrap();
            analyze(&mut solver.prepared_for(&Plan::default()).unwrap(), &Plan::default()).unwrap()
        });
    }
}

fn networks(criterion: &mut Criterion) {
    let (features, target) = Draw::new(0, 0).additive(480);
    for width in [32, 500] {
        let network = Network::new(10, width, 2, 0).unwrap();
        measure(criterion, "kernels/tangent", width, || network.tangent_kernel(&features).unwrap());
        let mut descent = Descent::new(network, &features, target.clone(), 0.01).unwrap();
        measure(criterion, "kernels/descent step", width, || descent.step());
    }
}

fn curves(criterion: &mut Criterion) {
    let setting = (1.5, 2.0, 0.01);
    let (theory, population) = (task(setting).unwrap(), finite_task(setting, 5000).unwrap());
    for size in [16, 1_000_000_000] {
        measure(criterion, "de/best ridge", size, || theory.best_ridge(size).unwrap());
        measure(criterion, "de/best flow", size, || theory.best_flow(size).unwrap());
    }
    for (name, estimator) in
        [("montecarlo/plain", Estimator::Plain), ("montecarlo/averaged", Estimator::Averaged)]
    {
        for size in [16, 400] {
            let (simulation, case) = (
                Simulation { estimator, ..Simulation::default() },
                Case { size, filter: Filter::ridge(1e-4).unwrap(), draws: 4 },
            );
            measure(criterion, name, size, || {
                simulation.run(population.spectrum(), 0.01, &[case]).unwrap()
            });
        }
    }
}

criterion_group! {
    name = solvers;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    targets = regression, networks, curves
}
criterion_main!(solvers);
