//! D1, D4–D8 and D11: deterministic equivalents against fixed numbers.

use std::f64::consts::PI;

use anyhow::{Context, Result};
use eigenflow::Spectrum;
use eigenflow::de::{Error, Task};
use eigenflow_numerics::{Mode, PowerLaw};

use crate::Trial;
use crate::data::{Row, expected};
use crate::oracle::Modes;

/// α, α′ and σ².
pub type Setting = (f64, f64, f64);

/// The task of an infinite power law.
pub fn task((alpha, alpha_prime, noise): Setting) -> Result<Task> {
    Ok(Task::new(Spectrum::power_law(alpha, alpha_prime)?, noise)?)
}

/// The task of its first `modes`.
pub fn finite_task((alpha, alpha_prime, noise): Setting, modes: usize) -> Result<Task> {
    Ok(Task::new(PowerLaw::new(alpha, alpha_prime)?.truncated(modes)?.into(), noise)?)
}

/// The task and the size in a row of expected values.
pub fn task_in(row: &Row) -> Result<(Task, usize)> {
    Ok((
        task((row.get("alpha"), row.get("alpha_prime"), row.get("noise_variance")))?,
        row.get("n") as usize,
    ))
}

/// The same modes as a table.
pub fn tabulated(modes: &Modes) -> Result<Spectrum> {
    Ok(Spectrum::tabulated(modes.0.iter().map(|&(eigenvalue, power)| Mode {
        eigenvalue,
        power,
        multiplicity: 1,
    }))?)
}

/// The curves that a slope can be taken of.
pub type Risk = fn(&Task, usize) -> Result<f64, Error>;
/// Ridge at its best λ.
pub const RIDGE: Risk = |task, size| Ok(task.best_ridge(size)?.risk.total());
/// Flow at its best time.
pub const FLOW: Risk = |task, size| Ok(task.best_flow(size)?.risk.total());
/// The heuristic.
pub const HEURISTIC: Risk = Task::heuristic;

/// −Δ ln risk/Δ ln n over the decade that starts at `size`.
pub fn slope(risk: Risk, setting: Setting, size: usize) -> Result<f64> {
    let task = task(setting)?;
    Ok((risk(&task, size)? / risk(&task, 10 * size)?).log10())
}

const EARLY: usize = 10_000;
const LATE: usize = 100_000_000;

fn predicted(setting: Setting) -> Result<eigenflow::de::Exponents> {
    task(setting)?.exponents().context("an infinite power law has exponents")
}

/// κ, df₁, df₂ and the risk equal independent values and brute-force sums.
pub fn d1_ridge_risk(trial: &mut Trial) -> Result<()> {
    for row in expected("ridge_risk") {
        let (task, size) = task_in(&row)?;
        let point = task.ridge(size, row.get("lambda"))?;
        for (column, value) in [
            ("kappa", point.kappa),
            ("df1", point.df1),
            ("df2", point.df2),
            ("excess_risk", point.risk.total()),
        ] {
            trial.close(format!("{column} against ridge_risk.csv"), value, row.get(column), 1e-9);
        }
    }
    for row in expected("best_ridge_risk") {
        let (task, size) = task_in(&row)?;
        let best = task.best_ridge(size)?;
        trial.close(
            "the best risk against best_ridge_risk.csv",
            best.risk.total(),
            row.get("excess_risk"),
            1e-8,
        );
        trial.close(
            "the risk at the reported best λ against the same",
            task.ridge(size, best.lambda)?.risk.total(),
            row.get("excess_risk"),
            1e-8,
        );
    }
    for (setting, count, size, lambda) in [
        ((1.5, 2.0, 0.01), 20_000, 300, 1e-4),
        ((1.02, 1.1, 1.0), 5000, 4000, 0.0),
        ((3.0, 9.0, 0.0), 150, 100, 0.0),
        ((2.0, 1.5, 0.1), 60, 200, 1e-3),
    ] {
        let modes = Modes::power_law(setting.0, setting.1, count);
        let sums = modes.ridge(size as f64, lambda, setting.2);
        for (kind, task) in [
            ("truncated", finite_task(setting, count as usize)?),
            ("tabulated", Task::new(tabulated(&modes)?, setting.2)?),
        ] {
            let point = task.ridge(size, lambda)?;
            for (value, sum) in
                [point.kappa, point.df1, point.df2, point.risk.bias, point.risk.variance]
                    .into_iter()
                    .zip(sums)
            {
                trial.close(
                    format!("κ, df₁, df₂, bias and variance against brute force, {kind}"),
                    value,
                    sum,
                    1e-9,
                );
            }
        }
    }
    Ok(())
}

/// Without noise the slope is α′ − 1.
pub fn d4_noiseless_slopes(trial: &mut Trial) -> Result<()> {
    for (setting, exponent) in
        [((1.5, 2.0, 0.0), 1.0), ((1.5, 3.0, 0.0), 2.0), ((1.2, 1.5, 0.0), 0.5)]
    {
        trial.within(
            format!("slope of {setting:?} over [1e4, 1e5]"),
            slope(RIDGE, setting, EARLY)?,
            exponent,
            5e-4,
        );
        trial.close(
            "the predicted exponent against it",
            predicted(setting)?.ridge,
            exponent,
            1e-12,
        );
    }
    Ok(())
}

/// The slope saturates at 2α, which the heuristic misses.
pub fn d5_saturation(trial: &mut Trial) -> Result<()> {
    let setting = (1.5, 5.0, 0.0);
    trial.within("slope of (1.5, 5)", slope(RIDGE, setting, EARLY)?, 3.0, 5e-4);
    trial.within("the heuristic's slope", slope(HEURISTIC, setting, EARLY)?, 4.0, 1e-3);
    trial.within("the predicted exponent", predicted(setting)?.ridge, 3.0, 1e-12);
    trial.within("the heuristic's predicted exponent", predicted(setting)?.heuristic, 4.0, 1e-12);
    Ok(())
}

/// Compares ridge's slopes with the rows of `slopes.csv` that have noise, or with those that have none.
fn compare_slopes(trial: &mut Trial, noisy: bool) -> Result<()> {
    for row in expected("slopes") {
        let setting = (row.get("alpha"), row.get("alpha_prime"), row.get("noise_variance"));
        let size = row.get("n");
        if (setting.2 > 0.0) == noisy {
            let name = format!("slope of {setting:?} over the decade from {size:e}");
            trial.within(name, slope(RIDGE, setting, size as usize)?, row.get("slope"), 1e-7);
        }
    }
    Ok(())
}

/// With noise the slope tends slowly to s/(s + 1).
pub fn d6_noisy_slopes(trial: &mut Trial) -> Result<()> {
    for (setting, limit) in
        [((1.5, 2.0, 0.01), 0.5), ((2.0, 3.0, 0.01), 2.0 / 3.0), ((1.5, 5.0, 0.01), 0.75)]
    {
        let exponent = predicted(setting)?.ridge;
        trial.close("the predicted exponent against s/(s + 1)", exponent, limit, 1e-12);
        trial.within(
            "the slope over [1e8, 1e9] against it",
            slope(RIDGE, setting, LATE)?,
            limit,
            5e-4,
        );
    }
    compare_slopes(trial, true)
}

/// At α′ − 1 = 2α a logarithm holds the slope below 2α.
pub fn d7_logarithm(trial: &mut Trial) -> Result<()> {
    compare_slopes(trial, false)
}

/// Away from saturation the heuristic has the right slope and another prefactor; the slope follows α′, not α.
pub fn d8_heuristic(trial: &mut Trial) -> Result<()> {
    for setting in
        [(1.2, 2.0, 0.0), (1.5, 2.0, 0.0), (3.0, 2.0, 0.0), (2.0, 3.0, 0.0), (2.0, 3.0, 0.01)]
    {
        let of_heuristic = slope(HEURISTIC, setting, LATE)?;
        trial.within(
            "the heuristic's slope less the risk's, over [1e8, 1e9]",
            of_heuristic - slope(RIDGE, setting, LATE)?,
            0.0,
            1e-3,
        );
        trial.within(
            "the heuristic's slope less its predicted exponent",
            of_heuristic - predicted(setting)?.heuristic,
            0.0,
            1e-3,
        );
    }
    for alpha in [1.2, 2.0, 3.0] {
        trial.within(
            "slope at α′ = 2, for α from 1.2 to 3",
            slope(RIDGE, (alpha, 2.0, 0.0), LATE)?,
            1.0,
            1e-6,
        );
    }
    // With sums as integrals, κ = (π/2n)² at α = 2, and the risk is 2 · (π/2n) · (π/4)/ζ(2).
    let square = task((2.0, 2.0, 0.0))?;
    trial.close(
        "risk over heuristic at (2, 2) against π²/4",
        RIDGE(&square, LATE)? / square.heuristic(LATE)?,
        PI * PI / 4.0,
        1e-6,
    );
    trial.close(
        "the heuristic against its tail formula 1/(nζ(2))",
        square.heuristic(LATE)?,
        6.0 / (PI * PI * LATE as f64),
        1e-7,
    );
    let modes = Modes::power_law(1.5, 2.5, 400);
    for (size, noise) in [(1, 0.0), (30, 0.0), (30, 0.1), (300, 1e-3), (1000, 0.0), (2, 10.0)] {
        let heuristic = finite_task((1.5, 2.5, noise), 400)?.heuristic(size)?;
        trial.close(
            "the heuristic against trying every K",
            heuristic,
            modes.heuristic(size, noise),
            1e-9,
        );
    }
    Ok(())
}

/// With noise flow does not saturate; without it, both do.
pub fn d11_flow_does_not_saturate(trial: &mut Trial) -> Result<()> {
    let (noisy, clean) = ((1.5, 5.0, 0.01), (1.5, 5.0, 0.0));
    trial.within("flow's slope with noise", slope(FLOW, noisy, EARLY)?, 0.8, 2e-3);
    trial.within("ridge's slope with noise", slope(RIDGE, noisy, EARLY)?, 0.747, 2e-3);
    trial.within("flow's slope without noise", slope(FLOW, clean, EARLY)?, 3.0, 2e-3);
    trial.within("ridge's slope without noise", slope(RIDGE, clean, EARLY)?, 3.0, 2e-3);
    trial.within("flow's predicted exponent with noise", predicted(noisy)?.flow, 0.8, 1e-12);
    trial.within("flow's predicted exponent without noise", predicted(clean)?.flow, 3.0, 1e-12);
    Ok(())
}
