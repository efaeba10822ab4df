//! R15, and R12 for ridge and for packed genotypes.

use std::sync::Arc;

use anyhow::{Context, Result};
use eigenflow::filters::{Decomposition, Eigenbasis, Response};
use eigenflow::reml::{Solver, heritability};
use eigenflow::{
    Column, Family, Fitted, Genotypes, Gram, Inputs, Operator, Plan, Regression, SolverChoice,
    Solving, Stop,
};
use eigenflow_numerics::Span;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::draw::Draw;
use crate::oracle::{MixedModel, standardized_counts};
use crate::{Trial, cohort, difference};

/// The `counts`, as they come back from a .bed file.
fn through_a_file(counts: &DMatrix<f64>) -> Result<Genotypes> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("cohort.bed");
    cohort::write_bed(&path, counts)?;
    Ok(Genotypes::read(path)?)
}

/// A trait whose markers have the variance `share`, and whose noise has the rest of 1.
fn draw_trait(draw: &mut Draw, standardized: &DMatrix<f64>, share: f64) -> DVector<f64> {
    standardized * draw.vector(standardized.ncols()) * share.sqrt()
        + draw.vector(standardized.nrows()) * (1.0 - share).sqrt()
}

/// The columns of `fixed` after its intercept.
fn covariates(fixed: &DMatrix<f64>) -> Vec<Column<'_>> {
    let mut columns = Column::of_columns(fixed.as_slice(), fixed.nrows()).split_off(1);
    columns.iter_mut().for_each(|column| column.name.insert(0, 'c'));
    columns
}

fn settings(family: Family, stop: Stop, solver: SolverChoice, seed: u64) -> Regression {
    Regression {
        plan: Plan { family, stop, ..Plan::default() },
        solving: Solving { solver, seed, ..Solving::default() },
        standardize: false,
        ..Regression::default()
    }
}

fn std_errors(fitted: &Fitted) -> DVector<f64> {
    fitted.std_errors().into_iter().map(|(_, error)| error).collect::<Vec<_>>().into()
}

fn share_of(fitted: &Fitted) -> Result<(f64, Option<f64>)> {
    let share = fitted.heritability().context("ridge has a heritability")?;
    Ok((share.value, share.std_error))
}

/// R15.
pub fn r15_heritability(trial: &mut Trial) -> Result<()> {
    // Fewer markers than people, and more. Large families keep the estimate far inside (0, 1).
    for (people, markers, siblings) in [(203, 45, 5), (197, 230, 20)] {
        equations(trial, people, markers, siblings)?;
    }
    if trial.thorough { coverage(trial) } else { Ok(()) }
}

fn equations(trial: &mut Trial, people: usize, markers: usize, siblings: usize) -> Result<()> {
    let (mut draw, measured) = (trial.draw(people), people - 14);
    let mut counts = cohort::counts(&mut draw, people, markers, siblings, 0.05);
    counts.column_mut(7).fill(2.0);
    let (random, fixed) = (standardized_counts(&counts), draw.unpenalized(people, 3));
    let (kinship, genotypes) = (&random * random.transpose(), through_a_file(&counts)?);
    let mut values = draw_trait(&mut draw, &random, 0.5) + &fixed * draw.vector(3);
    let oracle = MixedModel {
        fixed: fixed.clone(),
        random: random.clone(),
        values: values.rows(0, measured).into(),
    };
    values.rows_range_mut(measured..).fill(f64::NAN);

    let block = draw.matrix(people, 11);
    trial.at_most(
        "the packed product",
        difference(&genotypes.apply(&block)?, &(&kinship * block)),
        1e-12,
    );
    let (signal, noise) = oracle.variances();
    let ((share, error), solution) =
        (oracle.heritability(signal, noise), oracle.solve(signal, noise));
    let ridge = settings(Family::Ridge, Stop::Reml, SolverChoice::Dense, 0);
    let sources: [(Inputs<'_>, bool); 3] =
        [(genotypes.into(), true), (Gram::from(&kinship).into(), true), ((&random).into(), false)];
    for (source, keeps_its_centre) in sources {
        let inputs = Inputs { covariates: covariates(&fixed), ..source };
        let (fitted, found) = ridge.fit_with_effects(&inputs, &[(&values).into()])?.remove(0);
        let (value, std_error) = share_of(&fitted)?;
        trial.close("h²", value, share, 1e-6);
        trial.close("its standard error", std_error.unwrap_or(0.0), error, 1e-6);
        let likelihood = fitted.log_likelihood().unwrap_or(0.0);
        trial.close(
            "the restricted log-likelihood",
            likelihood,
            oracle.log_likelihood(signal, noise),
            1e-9,
        );
        let expected = solution.std_errors.clone().remove_row(0);
        trial.at_most(
            "the covariates' standard errors",
            difference(&std_errors(&fitted), &expected),
            1e-6,
        );
        trial.at_most("predictions", difference(&found.predictions, &solution.predictions), 1e-6);
        // Features are centred on the training rows, which shifts what counts as the effect.
        if keeps_its_centre {
            let reliabilities =
                found.reliabilities.context("the dense solver gives reliabilities")?;
            trial.at_most("effects", difference(&found.effects, &solution.effects), 1e-6);
            trial.at_most(
                "reliabilities",
                difference(&reliabilities, &solution.reliabilities),
                1e-6,
            );
        }
    }
    Ok(())
}

fn coverage(trial: &mut Trial) -> Result<()> {
    const TRAITS: usize = 10_000;
    let (people, signal) = (500, 0.4);
    let counts = cohort::counts(&mut trial.draw(0), people, 200, 4, 0.02);
    let random = standardized_counts(&counts);
    let basis =
        Arc::new(Eigenbasis::of_kernel(&through_a_file(&counts)?, Span::intercept(people))?);
    let genetic = signal * random.norm_squared() / people as f64;
    let truth = genetic / (genetic + 1.0 - signal);
    let covers = |number: usize| {
        let response = Response::new(draw_trait(&mut trial.draw(1000 + number), &random, signal))?;
        let mut problem = Decomposition::in_basis(basis.clone(), response)?;
        let evidence = problem.evidence(Family::Ridge)?;
        let found = heritability(&mut problem, &evidence, evidence.estimate(Family::Ridge)?)?;
        let found = found.context("ridge has a heritability")?;
        Ok(f64::from((found.value - truth).abs() <= 1.96 * found.std_error.unwrap_or(0.0)))
    };
    let covered: f64 = (0..TRAITS).into_par_iter().map(covers).sum::<Result<_>>()?;
    trial.within("the share of h² ± 1.96 s.e. that covers", covered / TRAITS as f64, 0.95, 0.02);
    Ok(())
}

/// R12 on packed genotypes: ridge's estimates, and flow with its test and groups.
pub(super) fn lanczos_on_genotypes(trial: &mut Trial) -> Result<()> {
    let people = if trial.thorough { 1000 } else { 450 };
    let cohorts =
        [("unrelated", 1500, 1, 0.5), ("families", 1500, 5, 0.7), ("few markers", 400, 1, 0.9)];
    for (stream, (name, markers, siblings, share)) in cohorts.into_iter().enumerate() {
        let mut draw = trial.draw(200 + stream);
        let counts = cohort::counts(&mut draw, people, markers, siblings, 0.03);
        let values = draw_trait(&mut draw, &standardized_counts(&counts), share);
        let fixed = draw.unpenalized(people, 4);
        let families: Vec<f64> = (0..people).map(|person| (person / siblings) as f64).collect();
        let inputs = Inputs {
            covariates: covariates(&fixed),
            groups: Some(Column::numbers("family", families)),
            ..through_a_file(&counts)?.into()
        };
        let seed = trial.seed;
        let fit = |family, stop, solver| {
            settings(family, stop, solver, seed).fit(inputs.clone(), &values)
        };

        let found = fit(Family::Ridge, Stop::Reml, SolverChoice::Lanczos)?;
        let exact = fit(Family::Ridge, Stop::Reml, SolverChoice::Dense)?;
        let ((value, error), (expected, Some(unit))) = (share_of(&found)?, share_of(&exact)?)
        else {
            continue;
        };
        trial.at_most(
            format!("ridge: error in h² over its standard error, {name}"),
            (value - expected).abs() / unit,
            0.25,
        );
        trial.close("ridge: that standard error", error.unwrap_or(unit), unit, 0.1);
        let same = fit(Family::Ridge, Stop::At(found.stop()), SolverChoice::Dense)?;
        let errors = difference(&std_errors(&found), &std_errors(&same));
        trial.at_most("ridge: the covariates' standard errors at the same λ", errors, 1e-3);
        let predictions =
            difference(&found.predict(inputs.clone())?, &same.predict(inputs.clone())?);
        trial.at_most("ridge: predictions at the same λ", predictions, 1e-6);

        let found = fit(Family::Flow, Stop::Reml, SolverChoice::Lanczos)?;
        let exact = fit(Family::Flow, Stop::Reml, SolverChoice::Dense)?;
        trial.close("genotypes: flow's t̂", found.stop(), exact.stop(), 1e-8);
        // The probes give the variance of the statistic to a few percent, and log p follows that.
        let [log, expected] = [found, exact].map(|fitted| fitted.analysis.test.log10_p_value);
        trial.at_most(
            "genotypes: error in log₁₀p over 0.05 + 10%",
            (log - expected).abs() / (0.05 + 0.1 * expected.abs()),
            1.0,
        );
    }
    Ok(())
}
