//! From keyword arguments to the library's settings. `None` keeps the library's default.

use eigenflow::montecarlo::{Estimator, Simulation};
use eigenflow::{
    Comparison, Family, KernelChoice, Missing, Plan, Regression, SolverChoice, Solving, Stop,
    Tails, Training,
};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::refusal;

const KERNELS: [(&str, KernelChoice); 5] = [
    ("linear", KernelChoice::Linear),
    ("rbf", KernelChoice::Rbf { gamma: None }),
    ("ntk", KernelChoice::Ntk { depth: None }),
    ("auto", KernelChoice::Auto),
    // The matrix arrives with the inputs, and the library then wants no choice made.
    ("precomputed", KernelChoice::Linear),
];
const STOPS: [(&str, Stop); 3] = [("auto", Stop::Auto), ("reml", Stop::Reml), ("cv", Stop::Cv)];
const TAILS: [(&str, Tails); 2] = [("checked", Tails::Checked), ("gaussian", Tails::Gaussian)];
const MISSING: [(&str, Missing); 2] = [("drop", Missing::Drop), ("mean", Missing::Mean)];
const SOLVERS: [(&str, SolverChoice); 3] = [
    ("auto", SolverChoice::Auto),
    ("dense", SolverChoice::Dense),
    ("lanczos", SolverChoice::Lanczos),
];
pub const ESTIMATORS: [(&str, Estimator); 2] =
    [("averaged", Estimator::Averaged), ("plain", Estimator::Plain)];

fn families(rate: f64) -> [(&'static str, Family); 3] {
    [("flow", Family::Flow), ("descent", Family::Descent { rate }), ("ridge", Family::Ridge)]
}

/// The library's defaults, which Python's signatures show.
#[derive(IntoPyObject)]
pub struct Defaults {
    kernel: &'static str,
    filter: &'static str,
    stop: &'static str,
    depth: usize,
    learning_rate: f64,
    fit_intercept: bool,
    standardize: bool,
    missing: &'static str,
    cross_validate: bool,
    tails: &'static str,
    solver: &'static str,
    seed: u64,
    alpha: f64,
    curve_filter: &'static str,
    noise_variance: f64,
    estimator: &'static str,
}

impl Defaults {
    pub fn new() -> Self {
        fn word<T: PartialEq>(choices: &[(&'static str, T)], meaning: T) -> &'static str {
            choices.iter().find(|(_, choice)| *choice == meaning).map_or("", |&(word, _)| word)
        }
        let Regression { kernel, plan, intercept, standardize, missing, solving } =
            Regression::default();
        let rate = Training::default().rate;
        Self {
            kernel: word(&KERNELS, kernel),
            filter: word(&families(rate), plan.family),
            stop: word(&STOPS, plan.stop),
            depth: KernelChoice::DEPTH,
            learning_rate: rate,
            fit_intercept: intercept,
            standardize,
            missing: word(&MISSING, missing),
            cross_validate: plan.always_cross_validate,
            tails: word(&TAILS, plan.tails),
            solver: word(&SOLVERS, solving.solver),
            seed: solving.seed,
            alpha: Comparison::ALPHA,
            curve_filter: word(&families(rate), eigenflow::Curve::FAMILY),
            noise_variance: eigenflow::Curve::NOISE_VARIANCE,
            estimator: word(&ESTIMATORS, Simulation::default().estimator),
        }
    }
}

/// A whole number from 0 up, which may be written as a float such as 1e4.
struct Count(usize);

impl<'py> FromPyObject<'_, 'py> for Count {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match value.extract::<f64>()? {
            number if number >= 0.0 && number.fract() == 0.0 => Ok(Self(number as usize)),
            _ => Err(refusal("not a count")),
        }
    }
}

/// The options of one call, by name.
#[derive(FromPyObject)]
pub struct Options<'py>(Bound<'py, PyDict>);

/// The meaning of the `word` that was given for the option `name`.
pub fn choose<T: Copy>(name: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(choice, _)| *choice == word);
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let words: Vec<String> = choices.iter().map(|(choice, _)| format!("{choice:?}")).collect();
        refusal(format!("{name} must be one of {}, but it is {word:?}", words.join(", ")))
    })
}

impl<'py> Options<'py> {
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str, kind: &str) -> PyResult<Option<T>> {
        let given = self.0.get_item(name)?.filter(|value| !value.is_none());
        let convert = |value: Bound<'py, PyAny>| {
            value
                .extract()
                .map_err(|_| refusal(format!("{name} must be {kind}, but it is {value:?}")))
        };
        given.map(convert).transpose()
    }

    pub fn number(&self, name: &str) -> PyResult<Option<f64>> {
        self.get(name, "a number")
    }

    pub fn count(&self, name: &str) -> PyResult<Option<usize>> {
        Ok(self.get(name, "an integer from 0 up")?.map(|Count(count)| count))
    }

    pub fn counts(&self, name: &str) -> PyResult<Option<Vec<usize>>> {
        let counts: Option<Vec<Count>> = self.get(name, "a sequence of integers from 0 up")?;
        Ok(counts.map(|counts| counts.into_iter().map(|Count(count)| count).collect()))
    }

    pub fn flag(&self, name: &str) -> PyResult<Option<bool>> {
        self.get(name, "True or False")
    }

    pub fn seed(&self) -> PyResult<Option<u64>> {
        self.get("seed", "an integer from 0 up")
    }

    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let word: Option<String> = self.get(name, "a string")?;
        word.map(|word| choose(name, &word, choices)).transpose()
    }

    pub fn family(&self) -> PyResult<Family> {
        let rate = self.number("learning_rate")?.unwrap_or(Training::default().rate);
        Ok(self.choice("filter", &families(rate))?.unwrap_or_default())
    }

    pub fn tails(&self) -> PyResult<Tails> {
        Ok(self.choice("tails", &TAILS)?.unwrap_or_default())
    }

    pub fn intercept(&self) -> PyResult<bool> {
        Ok(self.flag("fit_intercept")?.unwrap_or(Regression::default().intercept))
    }

    pub fn verbose(&self) -> PyResult<bool> {
        Ok(self.flag("verbose")?.unwrap_or_default())
    }

    pub fn solving(&self) -> PyResult<Solving> {
        let default = Solving::default();
        Ok(Solving {
            solver: self.choice("solver", &SOLVERS)?.unwrap_or(default.solver),
            seed: self.seed()?.unwrap_or(default.seed),
            ..default
        })
    }

    fn stop(&self) -> PyResult<Stop> {
        if let Ok(Some(value)) = self.number("stop") {
            return Ok(Stop::At(value));
        }
        Ok(self.choice("stop", &STOPS)?.unwrap_or_default())
    }

    fn kernel(&self) -> PyResult<KernelChoice> {
        let rbf = match self.choice("gamma", &[("auto", KernelChoice::RbfAuto)]) {
            Ok(Some(automatic)) => automatic,
            _ => KernelChoice::Rbf { gamma: self.get("gamma", "a number or \"auto\"")? },
        };
        Ok(match self.choice("kernel", &KERNELS)?.unwrap_or_default() {
            KernelChoice::Rbf { .. } => rbf,
            KernelChoice::Ntk { .. } => KernelChoice::Ntk { depth: self.count("depth")? },
            other => other,
        })
    }

    pub fn regression(&self) -> PyResult<Regression> {
        let default = Regression::default();
        Ok(Regression {
            kernel: self.kernel()?,
            plan: Plan {
                family: self.family()?,
                stop: self.stop()?,
                tails: self.tails()?,
                always_cross_validate: self
                    .flag("cross_validate")?
                    .unwrap_or(default.plan.always_cross_validate),
                ..default.plan
            },
            intercept: self.intercept()?,
            standardize: self.flag("standardize")?.unwrap_or(default.standardize),
            missing: self.choice("missing", &MISSING)?.unwrap_or(default.missing),
            solving: self.solving()?,
        })
    }
}
