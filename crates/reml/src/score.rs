//! Is there anything to learn? The score test of t = 0.

use std::f64::consts::LN_10;

use eigenflow_filters::Response;
use eigenflow_numerics::dense::{on_one_thread, side_by_side};
use eigenflow_numerics::{Nodes, Operator, Span};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::likelihood::is_flat;
use crate::sign_flips::{AT_ONCE, Tested, standardized_statistics};
use crate::{Error, Solver, log_tail, log_tail_of_sum};

/// Above this Gaussian p-value, a larger one would change no verdict.
const WORTH_CHECKING: f64 = 0.1;

/// What the test may assume of the noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tails {
    /// Only that rows, or groups, are independent with mean zero. The p-value is the larger of the
    /// two [laws](Law)', since each covers the other's failure under skewed noise.
    #[default]
    Checked,
    /// That it is Gaussian, independent and of one variance.
    Gaussian,
}

/// The method behind a p-value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    /// The exact law under Gaussian noise.
    Gaussian,
    /// The law with the variance that the statistic has when the signs of rows, or of whole groups,
    /// are flipped at random.
    SignFlips,
}

impl Law {
    /// The method as the command writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gaussian => "gaussian",
            Self::SignFlips => "sign-flips",
        }
    }
}

/// The result of [`score_test`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreTest {
    /// T = rᵀHr/rᵀr. For joint responses it is the mean over an orthonormal basis of them.
    pub statistic: f64,
    /// log₁₀ of the p-value, which stays finite where the p-value underflows.
    pub log10_p_value: f64,
    /// The law that gave it.
    pub law: Law,
    /// log₁₀ of the p-value under Gaussian noise, whichever law is reported.
    pub gaussian_log10_p_value: f64,
}

impl ScoreTest {
    /// The probability, if there is nothing to learn, of a statistic this large.
    pub fn p_value(&self) -> f64 {
        10.0_f64.powf(self.log10_p_value)
    }

    fn gaussian(statistic: f64, log10_p_value: f64) -> Self {
        Self { statistic, log10_p_value, law: Law::Gaussian, gaussian_log10_p_value: log10_p_value }
    }
}

/// Tests whether the response leans towards the strong directions of the kernel more than
/// independent noise would.
///
/// An offset joins the unpenalized columns for this test, so that merely rescaling it is not
/// signal. With `centre`, so does an intercept.
///
/// # Errors
/// Those of the solver.
pub fn score_test(solver: &mut dyn Solver, tails: Tails, centre: bool) -> Result<ScoreTest, Error> {
    let null = Null::new(solver, centre)?;
    Ok(null.tests(solver.kernel(), &[solver.responses()], tails)?[0])
}

/// The model without signal: the columns that it fits, and the eigenvalues of H beside them.
pub(crate) struct Null {
    span: Span,
    spectrum: Nodes,
}

impl Null {
    pub fn new(solver: &mut dyn Solver, centre: bool) -> Result<Self, Error> {
        let mut span = solver.span().clone();
        if centre {
            let ones = DVector::repeat(span.rows(), 1.0);
            span = span.with(&ones);
        }
        for offset in solver.responses().into_iter().filter_map(Response::offset) {
            span = span.with(offset);
        }
        Ok(Self { spectrum: solver.null_spectrum(&span)?, span })
    }

    /// One test for each set of joint responses. All of them have the same groups.
    pub fn tests(
        &self,
        kernel: &dyn Operator,
        sets: &[Vec<&Response>],
        tails: Tails,
    ) -> Result<Vec<ScoreTest>, Error> {
        let mut tests = vec![ScoreTest::gaussian(0.0, 0.0); sets.len()];
        if is_flat(&self.spectrum) {
            return Ok(tests);
        }
        let mut tested = Vec::new();
        for sets in sets.chunks(AT_ONCE) {
            tested.extend(self.statistics(kernel, sets)?);
        }
        let gaussian = |(test, tested): (&mut ScoreTest, &Tested)| {
            let count = tested.residuals.ncols();
            if count > 0 {
                let statistic = tested.quadratic / count as f64;
                let tail = log_tail(&self.spectrum.repeated(count), statistic)?;
                *test = ScoreTest::gaussian(statistic, tail / LN_10);
            }
            Ok::<_, Error>(())
        };
        tests.par_iter_mut().zip(&tested).try_for_each(gaussian)?;

        let (doubtful, tested): (Vec<_>, Vec<_>) = tests
            .iter_mut()
            .zip(tested)
            .filter(|(test, _)| tails == Tails::Checked && test.p_value() <= WORTH_CHECKING)
            .unzip();
        if tested.is_empty() {
            return Ok(tests);
        }
        let (groups, mean) = (sets[0][0].groups(), self.spectrum.mean());
        let scores = standardized_statistics(kernel, &self.span, groups, mean, &tested)?;
        let check = |((test, tested), score): ((&mut ScoreTest, &Tested), Option<f64>)| {
            let weights = self.spectrum.map(|h| h - mean).repeated(tested.residuals.ncols());
            let robust = match score {
                Some(score) => log_tail_of_sum(&weights, score * weights.spread().sqrt())? / LN_10,
                None => 0.0,
            };
            if robust > test.log10_p_value {
                (test.log10_p_value, test.law) = (robust, Law::SignFlips);
            }
            Ok::<_, Error>(())
        };
        doubtful.into_par_iter().zip(&tested).zip(scores).try_for_each(check)?;
        Ok(tests)
    }

    /// Each set's residuals as orthonormal columns, with their quadratic form in H.
    fn statistics(
        &self,
        kernel: &dyn Operator,
        sets: &[Vec<&Response>],
    ) -> Result<Vec<Tested>, Error> {
        let orthonormal = |set: &Vec<&Response>| {
            let residuals: Vec<_> =
                set.iter().map(|one| self.span.residual(&one.residual())).collect();
            Ok(Span::new(&DMatrix::from_columns(&residuals))?.basis().clone())
        };
        let each = sets.par_iter().map(|set| on_one_thread(|| orthonormal(set)));
        let each: Vec<DMatrix<f64>> = each.collect::<Result<_, Error>>()?;
        let all = side_by_side(&each.iter().collect::<Vec<_>>());
        let forms = if all.is_empty() { Vec::new() } else { kernel.quadratic_forms(&all)? };
        let mut forms = forms.into_iter().map(|form| form / kernel.size() as f64);
        let tested = |residuals: DMatrix<f64>| {
            let quadratic = forms.by_ref().take(residuals.ncols()).sum();
            Tested { residuals, quadratic }
        };
        Ok(each.into_iter().map(tested).collect())
    }
}
