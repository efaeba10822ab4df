use anyhow::Result;
use checks::claims::curves::{finite_task, task};
use checks::draw::Draw;
use eigenflow::de::Task;
use eigenflow::filters::{Decomposition, Eigenbasis, Response, largest_difference};
use eigenflow::kernels::{Descent, Kernel, Network, Points};
use eigenflow::montecarlo::{Case, Simulation};
use eigenflow::reml::{Lanczos, LanczosOptions, Solver};
use eigenflow::{
    Column, Family, Filter, Inputs, Operator, Plan, Regression, Spectrum, Stop, Training,
};
use eigenflow_numerics::{Mode, PowerLaw, Span, SymmetricMatrix};
use nalgebra::{DMatrix, DVector, dmatrix, dvector};

use super::{on_both_solvers, stopped, supplied};
use crate::assert_refused;

#[test]
fn a_kernel_must_be_symmetric_and_positive() -> Result<()> {
    let target = dvector![0.0, 1.0];
    assert_refused!(
        Decomposition::new(&dmatrix![1.0, 2.0; 2.0, 1.0], &target),
        "eigenvalue -1.000000e0"
    );
    assert_refused!(
        Decomposition::new(&dmatrix![1e9, 0.0; 0.0, -1.1e8], &target),
        "eigenvalue -1.100000e8"
    );
    assert_refused!(
        SymmetricMatrix::new(&dmatrix![90.0, 0.0, 0.0; 0.0, 1.0, 0.25; 0.0, 0.5, 1.0]),
        "by up to 2.500e-1"
    );
    assert_refused!(SymmetricMatrix::new(&dmatrix![1.0, f64::NAN; 0.0, 1.0]), "holds NaN");
    assert_refused!(SymmetricMatrix::new(&dmatrix![1.0, 2.0]), "square");
    for settings in on_both_solvers() {
        assert_refused!(
            settings.fit(
                supplied(&DMatrix::from_diagonal(&dvector![5.0, 4.0, 1.0, -3.0, -2.0])),
                &dvector![1.0, 0.0, 4.0, 2.0, 7.0]
            ),
            "positive semi-definite"
        );
    }
    let lopsided =
        crate::properties::Logged::new(dmatrix![3.0, 1.0, 0.0; 0.0, 2.0, 0.0; 0.0, 0.0, 1.0], 2);
    let mut solver = Lanczos::new(
        &lopsided,
        Span::empty(3),
        Response::new(dvector![3.0, 1.0, 1.0])?,
        LanczosOptions::default(),
    )?;
    assert_refused!(solver.reml(Family::Flow), "not symmetric");
    // In two dimensions every orthonormal basis shows the same asymmetry.
    let lopsided = crate::properties::Logged::new(dmatrix![3.0, 0.5; 0.0, 1.0], 2);
    let mut solver = Lanczos::new(
        &lopsided,
        Span::empty(2),
        Response::new(dvector![3.0, 1.0])?,
        LanczosOptions::default(),
    )?;
    assert_refused!(solver.reml(Family::Flow), "by up to 5.000e-1");
    Ok(())
}

#[test]
fn a_trace_divided_by_n_is_refused() -> Result<()> {
    struct Divided(DMatrix<f64>, Option<f64>);
    impl Operator for Divided {
        fn size(&self) -> usize {
            self.0.nrows()
        }
        fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, eigenflow_numerics::Error> {
            Ok(&self.0 * block)
        }
        fn trace(&self) -> Option<f64> {
            Some(self.0.trace() / 30.0)
        }
        fn trace_of_square(&self) -> Option<f64> {
            self.1
        }
    }
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(30, 8);
    let kernel = &features * features.transpose();
    for square in [None, Some(kernel.norm_squared())] {
        let operator = Divided(kernel.clone(), square);
        let mut solver = Lanczos::new(
            &operator,
            Span::empty(30),
            Response::new(draw.vector(30))?,
            LanczosOptions::default(),
        )?;
        assert_refused!(solver.reml(Family::Flow), "tr K/n");
    }
    Ok(())
}

#[test]
fn nothing_to_fit_is_said_plainly() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, target) = (draw.matrix(20, 2), draw.vector(20));
    for settings in on_both_solvers() {
        assert_refused!(settings.fit(&features, &DVector::repeat(20, 0.1)), "target is constant");
        let inside = Inputs {
            covariates: Column::of_columns(features.as_slice(), 20),
            ..(&features).into()
        };
        assert_refused!(settings.fit(inside, &target), "inside the span");
        for kernel in
            [DMatrix::zeros(20, 20), DMatrix::repeat(20, 20, 0.3), DMatrix::repeat(20, 20, 3e9)]
        {
            assert_refused!(settings.fit(supplied(&kernel), &target), "inside the span");
        }
        let identity = DMatrix::identity(20, 20);
        assert_refused!(settings.fit(supplied(&identity), &target), "unidentifiable");
        let fixed =
            Regression { plan: Plan { stop: Stop::At(1.0), ..Plan::default() }, ..settings };
        assert_eq!(fixed.fit(supplied(&identity), &target)?.analysis.test.p_value(), 1.0);
    }
    assert_refused!(Regression::default().fit(&DMatrix::repeat(20, 2, 1.0), &target), "no feature");
    assert_refused!(
        Regression::default().fit(&DMatrix::zeros(0, 2), &DVector::zeros(0)),
        "0 usable row"
    );
    let powerless = Task::new(
        Spectrum::tabulated([Mode { eigenvalue: 1.0, power: 0.0, multiplicity: 3 }])?,
        1.0,
    )?;
    assert_refused!(powerless.best_ridge(5), "nothing to learn");
    Ok(())
}

#[test]
fn a_rate_too_large_comes_back_with_a_usable_one() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let (features, target) = (draw.features(20, 3, &[4.0, 1.0, 0.5]), draw.vector(20));
    let fit = |rate, stop| {
        Regression {
            standardize: false,
            intercept: false,
            plan: Plan { family: Family::Descent { rate }, stop, ..Plan::default() },
            ..Regression::default()
        }
        .fit(&features, &target)
    };
    assert_refused!(fit(0.501, Stop::At(3.0)), "a stable descent can use is 4.9995e-1");
    assert_refused!(fit(0.251, Stop::Reml), "REML can use is 2.4997e-1");
    assert!(
        fit(0.49995, Stop::At(3.0))?.analysis.reml.is_none() && fit(0.24998, Stop::Reml).is_ok()
    );
    assert_refused!(
        Training { width: 20, rate: 10.0, ..Training::default() }.run(
            &(&features).into(),
            &(&target).into(),
            None
        ),
        "REML can use"
    );
    assert_refused!(Filter::descent(2.0, 1)?.df_over(&Spectrum::power_law(2.0, 2.0)?), "stable");
    Ok(())
}

#[test]
fn bad_scalars_are_typed_errors() -> Result<()> {
    let (theory, small) = (task((1.5, 2.0, 0.0))?, finite_task((1.5, 2.0, 0.0), 5)?);
    let case = Case { size: 3, filter: Filter::ridge(1.0)?, draws: 2 };
    let simulate = |precision, noise, case| {
        Simulation { precision, ..Simulation::default() }.run(small.spectrum(), noise, &[case])
    };
    let table = |eigenvalue, power, multiplicity| {
        Spectrum::tabulated([Mode { eigenvalue, power, multiplicity }])
    };
    for bad in [f64::NAN, -1.0, f64::NEG_INFINITY] {
        assert_refused!(Filter::flow(bad), "the time");
        assert_refused!(Filter::ridge(bad), "lambda");
        assert_refused!(Family::Descent { rate: 0.1 }.filter(bad), "step count");
        assert_refused!(theory.flow(10, bad), "the time");
    }
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        assert_refused!(task((1.5, 2.0, bad)), "noise");
        assert_refused!(theory.ridge(10, bad), "lambda");
        assert_refused!(table(bad, 1.0, 1), "eigenvalue");
        assert_refused!(table(1.0, bad, 1), "power");
        assert_refused!(simulate(None, bad, case), "noise");
    }
    for bad in [f64::NAN, 0.0, f64::INFINITY] {
        assert_refused!(Filter::descent(bad, 1), "learning rate");
        assert_refused!(Kernel::rbf(bad), "gamma");
        assert_refused!(simulate(Some(bad), 0.0, case), "precision must");
    }
    for bad in [f64::NAN, 1.0, 0.5, 101.0] {
        assert_refused!(PowerLaw::new(bad, 2.0), "alpha must");
        assert_refused!(PowerLaw::new(2.0, bad), "alpha-prime must");
    }
    assert_refused!(simulate(Some(1.0), 0.0, case), "precision must");
    assert_refused!(Family::Descent { rate: 0.1 }.filter(1.5), "whole number");
    assert_refused!(largest_difference(Filter::ridge(0.0)?, Filter::flow(1.0)?), "half-point");
    assert_refused!(Filter::ridge(1e-200)?.df_over(theory.spectrum()), "half-point");
    assert_refused!(theory.best_ridge(0), "sample size");
    assert_refused!(theory.heuristic(usize::MAX), "sample size");
    assert_refused!(finite_task((1.5, 2.0, 0.0), 0), "modes");
    assert_refused!(table(1.0, 1.0, 0), "multiplicity");
    assert_refused!(table(0.0, 1.0, 1), "non-zero eigenvalues");
    assert_refused!(simulate(None, 0.0, Case { size: 0, ..case }), "sample size");
    assert_refused!(simulate(None, 0.0, Case { draws: 1, ..case }), "draws");
    assert_refused!(simulate(Some(1e-9), 0.0, case), "precision needs");
    let vast = Case { size: 4_000_000, ..case };
    assert_refused!(Simulation::default().run(theory.spectrum(), 0.0, &[vast]), "simulated modes");
    let at_the_limit =
        [1e12, 1.0].map(|eigenvalue| Mode { eigenvalue, power: 1.0, multiplicity: 1 });
    let least_squares = Case { size: 9, filter: Filter::ridge(0.0)?, draws: 2 };
    Simulation::default().run(&Spectrum::tabulated(at_the_limit)?, 0.0, &[least_squares])?;
    let steep = finite_task((9.0, 2.0, 0.0), 100)?;
    assert_refused!(
        Simulation::default().run(
            steep.spectrum(),
            0.0,
            &[Case { size: 50, filter: Filter::ridge(1e-13)?, draws: 2 }]
        ),
        "9.9e12 times"
    );
    assert_refused!(Kernel::ntk(0), "depth");
    assert_refused!(Network::new(2, 0, 1, 0), "width");
    Ok(())
}

#[test]
fn bad_arrays_are_typed_errors() -> Result<()> {
    let (features, target) = (dmatrix![1.0; 2.0; 4.0], dvector![1.0, 0.0, 2.0]);
    let fit = checks::claims::decomposed(&features, &target)?.fit(Filter::ridge(1.0)?)?;
    let network = Network::new(1, 2, 1, 0)?;
    for bad in [f64::NAN, f64::INFINITY] {
        let (matrix, vector) = (dmatrix![1.0; bad; 4.0], dvector![1.0, bad, 4.0]);
        assert_refused!(Response::new(vector.clone()), "finite");
        assert_refused!(Response::new(target.clone())?.with_offset(vector.clone()), "finite");
        assert_refused!(Span::new(&matrix), "finite");
        assert_refused!(Eigenbasis::of_features(matrix.clone(), Span::empty(3)), "finite");
        assert_refused!(Points::new(matrix.clone()), "finite");
        assert_refused!(fit.predict(&matrix, &DMatrix::zeros(3, 0)), "finite");
        assert_refused!(network.predict(&matrix, &Default::default()), "finite");
        assert_refused!(Descent::new(network.clone(), &features, vector, 0.1), "finite");
        assert_refused!(
            crate::properties::Logged::new(DMatrix::repeat(2, 2, bad), 0).to_dense(),
            "operator's product"
        );
    }
    assert_refused!(Response::new(dvector![1e200]), "largest size");
    assert_refused!(Response::new(dvector![1.0])?.with_offset(dvector![1e200]), "largest size");
    assert_refused!(Response::new(DVector::zeros(0)), "rows");
    assert_refused!(
        Eigenbasis::of_features(&features * 1e-200, Span::empty(3)),
        "norm of the features"
    );
    assert_refused!(
        Eigenbasis::of_features(DMatrix::zeros(0, 1), Span::empty(0)),
        "number of rows"
    );
    assert_refused!(
        Eigenbasis::of_features(features.clone(), Span::empty(4)),
        "expected 3, found 4"
    );
    assert_refused!(
        stopped("rbf", Family::Flow, 1.0).fit(&dmatrix![1.0; f64::INFINITY; 4.0], &target),
        "\"x1\" holds an infinite"
    );
    assert_refused!(Regression::default().fit(&features, &dvector![1.0, 2.0]), "has 2 rows");
    Ok(())
}
