use std::f64::consts::LN_2;

use eigenflow_numerics::{Nodes, Spectrum, require_positive, require_that};

use crate::Error;

/// A training method, before its amount of training is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Family {
    /// Gradient flow from zero. Its parameter is the time t.
    #[default]
    Flow,
    /// Full-batch gradient descent. Its parameter is the number of steps.
    Descent {
        /// The learning rate η.
        rate: f64,
    },
    /// Ridge with the penalty (λ/2)‖β‖². Its parameter is λ; scikit-learn's alpha is nλ.
    Ridge,
}

impl Family {
    /// The filter with this time, step count or λ. Both 0 and infinity are allowed: they mean no
    /// training at one end of the path and minimum-norm least squares at the other.
    ///
    /// # Errors
    /// A negative or NaN value, a fractional step count, or a rate that is not positive.
    pub fn filter(self, value: f64) -> Result<Filter, Error> {
        match self {
            Self::Flow => require_that(value >= 0.0, "the time", "at least 0", value)?,
            Self::Ridge => require_that(value >= 0.0, "lambda", "at least 0", value)?,
            Self::Descent { rate } => {
                require_positive("the learning rate", rate)?;
                require_that(
                    value >= 0.0 && value.floor() == value,
                    "the step count",
                    "a whole number from 0 up",
                    value,
                )?
            }
        };
        Ok(Filter { family: self, value: value.abs() })
    }

    /// The filter whose [`Filter::time`] is nearest to `time`.
    pub fn at_time(self, time: f64) -> Result<Filter, Error> {
        self.filter(match self {
            Self::Flow => time,
            Self::Descent { rate } => (time / rate).round(),
            Self::Ridge => time.recip(),
        })
    }

    /// Refuses a descent whose rate times the `largest` eigenvalue reaches `bound`.
    ///
    /// # Errors
    /// [`Error::RateTooLarge`], which names the `purpose`.
    pub fn require_rate_below(
        self,
        bound: f64,
        largest: f64,
        purpose: &'static str,
    ) -> Result<(), Error> {
        match self {
            Self::Descent { rate } if rate * largest >= bound => {
                Err(Error::RateTooLarge { rate, limit: bound / largest, purpose })
            }
            _ => Ok(()),
        }
    }
}

/// The share φ(h) of each eigendirection that a fit keeps.
///
/// | Family | φ(h) |
/// |---|---|
/// | ridge | h/(h + λ) |
/// | flow | 1 − e^(−th) |
/// | descent | 1 − (1 − ηh)^k |
///
/// Both φ and 1 − φ are accurate to a few ε relative to themselves.
///
/// ```
/// use eigenflow_filters::Filter;
///
/// assert_eq!(Filter::ridge(0.1)?.kept(0.1), 0.5);
/// assert!(Filter::flow(f64::NAN).is_err());
/// # Ok::<(), eigenflow_filters::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Filter {
    family: Family,
    value: f64,
}

impl Filter {
    /// Ridge with the penalty `lambda`. See [`Family::filter`].
    pub fn ridge(lambda: f64) -> Result<Self, Error> {
        Family::Ridge.filter(lambda)
    }

    /// Gradient flow stopped at `time`. See [`Family::filter`].
    pub fn flow(time: f64) -> Result<Self, Error> {
        Family::Flow.filter(time)
    }

    /// Gradient descent stopped after `steps`. See [`Family::filter`].
    pub fn descent(rate: f64, steps: u64) -> Result<Self, Error> {
        Family::Descent { rate }.filter(steps as f64)
    }

    /// The training method.
    pub fn family(self) -> Family {
        self.family
    }

    /// The filter's own parameter: a time, a step count or λ.
    pub fn value(self) -> f64 {
        self.value
    }

    /// The amount of training on flow's clock: t, ηk or 1/λ. It is the slope of φ at 0.
    pub fn time(self) -> f64 {
        match self.family {
            Family::Flow => self.value,
            Family::Descent { rate } => rate * self.value,
            Family::Ridge => self.value.recip(),
        }
    }

    /// φ(h) and 1 − φ(h), each without cancellation.
    fn shares(self, eigenvalue: f64) -> (f64, f64) {
        let from_logarithm = |logarithm: f64| (-logarithm.exp_m1(), logarithm.exp());
        match self.family {
            _ if eigenvalue <= 0.0 || self.time() == 0.0 => (0.0, 1.0),
            Family::Ridge => {
                (eigenvalue / (eigenvalue + self.value), self.value / (eigenvalue + self.value))
            }
            Family::Flow => from_logarithm(-self.value * eigenvalue),
            Family::Descent { rate } if rate * eigenvalue < 1.0 => {
                from_logarithm(self.value * (-rate * eigenvalue).ln_1p())
            }
            Family::Descent { rate } => {
                let removed = (1.0 - rate * eigenvalue).powf(self.value);
                (1.0 - removed, removed)
            }
        }
    }

    /// φ(h), the share that the fit keeps. It is 0 in a null direction.
    pub fn kept(self, eigenvalue: f64) -> f64 {
        self.shares(eigenvalue).0
    }

    /// 1 − φ(h), the share left in the residual.
    pub fn removed(self, eigenvalue: f64) -> f64 {
        self.shares(eigenvalue).1
    }

    /// φ(h)/h, which turns a response into dual coefficients. It is 0 in a null direction.
    pub fn gain(self, eigenvalue: f64) -> f64 {
        if eigenvalue > 0.0 { self.kept(eigenvalue) / eigenvalue } else { 0.0 }
    }

    /// The eigenvalue of which the fit keeps one half.
    pub fn half_point(self) -> f64 {
        match self.family {
            Family::Ridge => self.value,
            Family::Flow => LN_2 / self.value,
            Family::Descent { .. } if self.value == 0.0 => f64::INFINITY,
            Family::Descent { rate } => -(-LN_2 / self.value).exp_m1() / rate,
        }
    }

    /// The flow with the same half-point. For ridge that is t = ln 2/λ.
    pub fn matched_flow(self) -> Self {
        Self { family: Family::Flow, value: LN_2 / self.half_point() }
    }

    /// Refuses a descent that diverges along the `largest` eigenvalue.
    ///
    /// # Errors
    /// [`Error::RateTooLarge`].
    pub fn require_stable(self, largest: f64) -> Result<(), Error> {
        self.family.require_rate_below(2.0, largest, "a stable descent")
    }

    /// The degrees of freedom Σ φ(h) over eigenvalues with their multiplicities.
    pub fn df(self, eigenvalues: &Nodes) -> f64 {
        eigenvalues.sum(|eigenvalue| self.kept(eigenvalue))
    }

    /// The degrees of freedom over a [`Spectrum`], which may be infinite, to 1e-12.
    ///
    /// # Errors
    /// An unstable descent, or a half-point below 1e-100 that is not 0.
    pub fn df_over(self, spectrum: &Spectrum) -> Result<f64, Error> {
        self.require_stable(spectrum.eigenvalue(1.0))?;
        let turn = self.half_point();
        if turn == 0.0 {
            return Ok(spectrum.rank());
        }
        require_that(turn >= 1e-100, "the filter's half-point", "at least 1e-100", turn)?;
        Ok(spectrum
            .quadrature(turn)
            .iter()
            .map(|(eigenvalue, count, _)| count * self.kept(eigenvalue))
            .sum())
    }
}
