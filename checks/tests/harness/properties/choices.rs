//! What a default fit chooses: its solver, its kernel, its intervals and its temperature.

use std::collections::HashSet;
use std::mem::discriminant;

use anyhow::Result;
use checks::claims::promises::classes;
use checks::data::regression;
use checks::draw::Draw;
use eigenflow::{
    Family, Fitted, KernelChoice, KernelSummary, Plan, Regression, SolverChoice, Solving, Stop,
};
use nalgebra::{DMatrix, DVector};

use crate::{assert_close, assert_near};

fn automatic() -> Regression {
    Regression { kernel: KernelChoice::Auto, ..Regression::default() }
}

/// The step of each γ that was tried on this many `rows`, with its error.
fn steps(fit: &Fitted, rows: usize, features: f64) -> Vec<(i32, f64)> {
    let step = |one: &eigenflow::Candidate| match one.kernel {
        KernelSummary::Rbf { gamma } => {
            Some(((gamma * features).log(2.5).round() as i32, one.cv_mse?))
        }
        _ => None,
    };
    fit.candidates.iter().filter(|one| one.n == rows).filter_map(step).collect()
}

/// The steps of a walk from `start` that goes on in each direction while it gains half a percent.
fn walk(tried: &[(i32, f64)], start: i32, directions: &[i32]) -> Vec<i32> {
    let error = |step| tried.iter().find(|one| one.0 == step).map_or(f64::INFINITY, |one| one.1);
    let (mut steps, mut lowest) = (vec![start], error(start));
    for direction in directions {
        for step in (1..).map(|count| start + count * direction).take_while(|step| step.abs() <= 4)
        {
            steps.push(step);
            let gains = error(step) < 0.995 * lowest;
            lowest = lowest.min(error(step));
            if !gains {
                break;
            }
        }
    }
    steps
}

#[test]
fn the_search_for_gamma_walks_while_it_gains() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(120, 2).map(f64::tanh);
    let order = |tried: &[(i32, f64)]| tried.iter().map(|one| one.0).collect::<Vec<_>>();
    let mut longest = 0;
    for frequency in [0.1, 2.0, 12.0] {
        let target = features.column(0).map(|x| (frequency * x).sin()) + draw.vector(120) * 0.05;
        let fit = automatic().fit(&features, &target)?;
        let tried = steps(&fit, 120, 2.0);
        assert_eq!(order(&tried), walk(&tried, 0, &[1, -1]));
        assert_eq!(fit.candidates.len(), tried.len() + 2);
        longest = longest.max(tried.len());
        let alone = |one: &eigenflow::Candidate| {
            let kernel = match one.kernel {
                KernelSummary::Rbf { gamma } => KernelChoice::Rbf { gamma: Some(gamma) },
                KernelSummary::Ntk { .. } => KernelChoice::Ntk { depth: None },
                _ => KernelChoice::Linear,
            };
            anyhow::Ok(Regression { kernel, ..Regression::default() }.fit(&features, &target)?)
        };
        let fits = fit.candidates.iter().map(alone).collect::<Result<Vec<_>>>()?;
        let least = fits.iter().map(Fitted::p_value).fold(1.0, f64::min);
        assert_close!(fit.p_value(), (11.0 * least).min(1.0), 1e-9);
        assert_eq!(fit.cv_mse(), fits.iter().filter_map(Fitted::cv_mse).reduce(f64::min));
    }
    assert!(longest > 3);

    if *crate::THOROUGH {
        // A large table starts from the best step on a sample, and goes only upwards.
        let features = draw.matrix(2000, 2).map(f64::tanh);
        let target = features.column(0).map(|x| (8.0 * x).sin()) + draw.vector(2000) * 0.5;
        let fit = automatic().fit(&features, &target)?;
        let (sampled, tried) = (steps(&fit, 1000, 2.0), steps(&fit, 2000, 2.0));
        let best = *sampled.iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_eq!(order(&tried), walk(&tried, best.0, &[1]));
        let ntk =
            fit.candidates.iter().filter(|one| matches!(one.kernel, KernelSummary::Ntk { .. }));
        let ntk: Vec<f64> = ntk.filter_map(|one| one.cv_mse).collect();
        assert_eq!(ntk.len() == 2, ntk[0] <= 1.03 * best.1);
    }
    Ok(())
}

#[test]
fn the_solver_changes_past_a_thousand_rows() -> Result<()> {
    if *crate::THOROUGH {
        let mut draw = Draw::new(0, 0);
        for (rows, kernel, solver) in
            [(1000, "rbf", "dense"), (1001, "rbf", "lanczos"), (1001, "linear", "dense")]
        {
            let (features, truth) = draw.additive(rows);
            let plan = Plan { stop: Stop::Reml, ..Plan::default() };
            let fit = Regression { plan, ..regression(kernel) }
                .fit(&features, &(truth + draw.vector(rows)))?;
            assert_eq!(fit.analysis.solver, solver);
        }
        // Ridge's variances are worth a decomposition for longer, and so is training to the end.
        let (features, truth) = draw.additive(1001);
        let target = truth + draw.vector(1001);
        for (family, stop) in [(Family::Ridge, Stop::Reml), (Family::Flow, Stop::At(f64::INFINITY))]
        {
            let plan = Plan { family, stop, ..Plan::default() };
            let fit = Regression { plan, ..regression("rbf") }.fit(&features, &target)?;
            assert_eq!(fit.analysis.solver, "dense");
        }
    }
    Ok(())
}

#[test]
fn an_interval_is_the_conformal_quantile_of_its_bin() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    // The rows, the level, and the bins that they make.
    for (rows, level, bins) in [(99, 0.8, 1), (160, 0.8, 3), (210, 0.95, 2), (600, 0.5, 8)] {
        let features = draw.matrix(rows, 1);
        let target = features.column(0) + draw.vector(rows);
        let fit = Regression::default().fit(&features, &target)?;
        let residuals = &fit.analysis.cv.as_ref().unwrap().residuals;
        let mut pairs: Vec<(f64, f64)> =
            residuals.iter().zip(&target).map(|(e, y)| (y - e, e.abs())).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let knot = |bin: usize| {
            let bin = &pairs[bin * rows / bins..(bin + 1) * rows / bins];
            let mut sizes: Vec<f64> = bin.iter().map(|pair| pair.1).collect();
            sizes.sort_by(f64::total_cmp);
            let rank = (bin.len() + 1) as f64 * level;
            let [below, above] = [rank.floor(), rank.ceil()].map(|rank| sizes[rank as usize - 1]);
            (bin[bin.len() / 2].0, below + rank.fract() * (above - below))
        };
        let (first, second, last) = (knot(0), knot(1.min(bins - 1)), knot(bins - 1));
        let places = vec![-1e3, 0.75 * first.0 + 0.25 * second.0, last.0, 1e3];
        let expected = vec![first.1, 0.75 * first.1 + 0.25 * second.1, last.1, last.1];
        assert_near!(fit.model.half_widths(&places.into(), level)?, DVector::from(expected), 1e-12);
        for level in [0.0, 1.0] {
            assert!(fit.model.half_widths(&target, level).is_err());
        }
    }
    Ok(())
}

#[test]
fn the_temperature_suits_the_left_out_scores() -> Result<()> {
    const ROWS: usize = 90;
    let mut draw = Draw::new(0, 0);
    let labels = DVector::from_fn(ROWS, |row, _| (row % 3) as f64);
    let truth = DMatrix::from_fn(ROWS, 3, |row, class| f64::from(row % 3 == class));
    let features = &truth * 2.0 + draw.matrix(ROWS, 3);
    let fit = Regression::default().fit(&features, classes(&labels)?)?;
    // Log odds are differences of scores, over the temperature.
    let probabilities = fit.model.predict(&(&features).into())?.probabilities.unwrap();
    let scores: Vec<f64> = fit.analysis.fits().map(|one| one.fitted[0]).collect();
    let sharpness = (probabilities[(0, 0)] / probabilities[(0, 1)]).ln() / (scores[0] - scores[1]);

    // At the best one, the softmax expects the score that the truth has, with one label in 91 at random.
    let residuals = fit.analysis.cv.as_ref().unwrap().residuals.as_slice();
    let scores = &truth - DMatrix::from_column_slice(ROWS, 3, residuals);
    let weights = scores.map(|score| (sharpness * score).exp());
    let expected = weights.component_mul(&scores).column_sum().component_div(&weights.column_sum());
    assert_close!(expected.sum(), (90.0 * scores.dot(&truth) + scores.sum() / 3.0) / 91.0, 1e-5);
    Ok(())
}

#[test]
fn a_curve_takes_the_kernel_that_a_fit_chooses() -> Result<()> {
    let mut draw = Draw::new(0, 0);
    let features = draw.matrix(80, 2);
    let truths: [fn(f64) -> f64; 3] = [|x| x, |x| (3.0 * x).sin(), f64::abs];
    let mut kinds = HashSet::new();
    for truth in truths {
        let target = features.column(0).map(truth) + draw.vector(80) * 0.05;
        let kernel = automatic().fit(&features, &target)?.model.kernel();
        let curve =
            automatic().learning_curve((&features).into(), &(&target).into(), None, None)?;
        assert_eq!(curve.table.kernel, kernel);
        kinds.insert(discriminant(&kernel));
    }
    assert_eq!(kinds.len(), 3, "each kind of kernel is chosen once");
    Ok(())
}

#[test]
fn the_seed_selects_the_folds() -> Result<()> {
    let (features, truth) = Draw::new(0, 0).additive(60);
    let error = |seed| {
        let solving = Solving { solver: SolverChoice::Lanczos, seed, ..Solving::default() };
        anyhow::Ok(Regression { solving, ..Regression::default() }.fit(&features, &truth)?.cv_mse())
    };
    assert!(error(1)? == error(1)? && error(1)? != error(2)?);
    Ok(())
}
