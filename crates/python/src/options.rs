//! From keyword arguments to the library's settings. `None` keeps the library's default.

use eigenflow::{
    Family, KernelChoice, Missing, Plan, Regression, SolverChoice, Solving, Stop, Tails, Training,
};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::refusal;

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
        self.get(name, "an integer from 0 up")
    }

    pub fn counts(&self, name: &str) -> PyResult<Option<Vec<usize>>> {
        self.get(name, "a sequence of integers from 0 up")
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
        let families = [
            ("flow", Family::Flow),
            ("descent", Family::Descent { rate }),
            ("ridge", Family::Ridge),
        ];
        Ok(self.choice("filter", &families)?.unwrap_or_default())
    }

    pub fn tails(&self) -> PyResult<Tails> {
        let tails = [("checked", Tails::Checked), ("gaussian", Tails::Gaussian)];
        Ok(self.choice("tails", &tails)?.unwrap_or_default())
    }

    pub fn intercept(&self) -> PyResult<bool> {
        Ok(self.flag("fit_intercept")?.unwrap_or(Regression::default().intercept))
    }

    /// How to solve, with `usual` as the solver unless one is named.
    pub fn solving(&self, usual: SolverChoice) -> PyResult<Solving> {
        let solvers = [
            ("auto", SolverChoice::Auto),
            ("dense", SolverChoice::Dense),
            ("lanczos", SolverChoice::Lanczos),
        ];
        let default = Solving::default();
        Ok(Solving {
            solver: self.choice("solver", &solvers)?.unwrap_or(usual),
            seed: self.seed()?.unwrap_or(default.seed),
            ..default
        })
    }

    fn stop(&self) -> PyResult<Stop> {
        if let Ok(Some(value)) = self.number("stop") {
            return Ok(Stop::At(value));
        }
        let rules = [("auto", Stop::Auto), ("reml", Stop::Reml), ("cv", Stop::Cv)];
        Ok(self.choice("stop", &rules)?.unwrap_or_default())
    }

    fn kernel(&self) -> PyResult<KernelChoice> {
        let kernels = [
            ("linear", KernelChoice::Linear),
            ("rbf", KernelChoice::Rbf { gamma: self.number("gamma")? }),
            ("ntk", KernelChoice::Ntk { depth: self.count("depth")? }),
            // The matrix arrives with the inputs, and the library then wants no choice made.
            ("precomputed", KernelChoice::default()),
        ];
        Ok(self.choice("kernel", &kernels)?.unwrap_or_default())
    }

    pub fn regression(&self) -> PyResult<Regression> {
        let default = Regression::default();
        let missing = [("drop", Missing::Drop), ("mean", Missing::Mean)];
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
            missing: self.choice("missing", &missing)?.unwrap_or(default.missing),
            solving: self.solving(default.solving.solver)?,
        })
    }
}
