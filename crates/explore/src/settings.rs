//! The settings, each with its limits. The page's sliders are made from the same values.

use std::collections::HashMap;

use eigenflow::text::number;

use crate::Refusal;

/// How a slider's travel is spread over its range.
#[derive(Clone, Copy)]
pub enum Travel {
    /// Evenly, in steps of this size.
    Linear(f64),
    Logarithmic,
    /// Logarithmic, with one more stop for 0 at the low end.
    LogarithmicOrZero,
}

/// A number that the user chooses.
#[derive(Clone, Copy)]
pub struct Setting {
    /// Its name in an address.
    pub name: &'static str,
    pub symbol: &'static str,
    pub meaning: &'static str,
    pub least: f64,
    pub most: f64,
    pub default: f64,
    pub travel: Travel,
}

pub const LAMBDA: Setting = Setting {
    name: "lambda",
    symbol: "λ",
    meaning: "ridge's penalty",
    least: 1e-5,
    most: 1.0,
    default: 0.01,
    travel: Travel::Logarithmic,
};

/// Its range holds ln 2/λ for every λ. Where it is left out, that is its value.
pub const TIME: Setting = Setting {
    name: "time",
    symbol: "t",
    meaning: "flow's time",
    least: 0.1,
    most: 1e5,
    default: std::f64::consts::LN_2 / LAMBDA.default,
    travel: Travel::Logarithmic,
};

/// The simulation loses its digits on much steeper spectra.
pub const ALPHA: Setting = Setting {
    name: "alpha",
    symbol: "α",
    meaning: "decay of the eigenvalues",
    least: 1.1,
    most: 3.0,
    default: 1.5,
    travel: Travel::Linear(0.05),
};

/// The filters have an α of their own, so that moving it does not cancel a simulation.
pub const FILTER_ALPHA: Setting = Setting { name: "filter-alpha", ..ALPHA };

/// Its range and step reach α′ = 2α + 1 from every stop of α.
pub const ALPHA_PRIME: Setting = Setting {
    name: "alpha-prime",
    symbol: "α′",
    meaning: "decay of the target",
    least: 1.1,
    most: 8.0,
    default: 2.0,
    travel: Travel::Linear(0.1),
};

pub const NOISE: Setting = Setting {
    name: "noise",
    symbol: "σ²",
    meaning: "noise variance",
    least: 1e-4,
    most: 10.0,
    default: 0.01,
    travel: Travel::LogarithmicOrZero,
};

/// The page asks for figures as wide as their place, so that their text keeps its size.
const WIDTH: Setting = Setting {
    name: "width",
    symbol: "the figure's width",
    meaning: "in pixels",
    least: 300.0,
    most: 1200.0,
    default: 720.0,
    travel: Travel::Linear(1.0),
};

impl Setting {
    fn parse(&self, name: &str, text: &str) -> Result<f64, Refusal> {
        let zero_allowed = matches!(self.travel, Travel::LogarithmicOrZero);
        match text.trim().parse() {
            Ok(0.0) if zero_allowed => Ok(0.0),
            Ok(value) if (self.least..=self.most).contains(&value) => Ok(value),
            _ => Err(Refusal::Setting(format!(
                "{} ({name}) must be {}a number from {} to {}, not {text:?}",
                self.symbol,
                if zero_allowed { "0 or " } else { "" },
                number(self.least, 6),
                number(self.most, 6),
            ))),
        }
    }
}

/// The settings of one request. Each is taken out as it is read, so what is left is unknown.
pub struct Query(HashMap<String, String>);

impl Query {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let mut values = HashMap::new();
        for (name, value) in form_urlencoded::parse(text.as_bytes()) {
            if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(Refusal::Setting(format!("{name:?} is given twice")));
            }
        }
        Ok(Self(values))
    }

    /// The setting whose name follows `prefix`, if it is given.
    pub fn given(&mut self, prefix: &str, setting: &Setting) -> Result<Option<f64>, Refusal> {
        let name = format!("{prefix}{}", setting.name);
        self.0.remove(&name).map(|text| setting.parse(&name, &text)).transpose()
    }

    pub fn value(&mut self, setting: &Setting) -> Result<f64, Refusal> {
        Ok(self.given("", setting)?.unwrap_or(setting.default))
    }

    pub fn width(&mut self) -> Result<u16, Refusal> {
        Ok(self.value(&WIDTH)?.round() as u16)
    }

    /// Refuses a setting that was not read, since a mistyped name would quietly mean the default.
    pub fn finish(self) -> Result<(), Refusal> {
        match self.0.keys().min() {
            Some(name) => Err(Refusal::Setting(format!("there is no setting {name:?} here"))),
            None => Ok(()),
        }
    }
}
