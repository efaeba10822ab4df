//! When to stop a network under any optimizer.
//!
//! Step counts do not carry over from a tangent kernel to Adam, to momentum or to a network that
//! learns features. The training error does, so the rule is a level of that error.

mod targets;
mod watch;

use eigenflow_filters::{Family, Response};
use eigenflow_numerics::{Operator, Span, require_length};
use eigenflow_reml::{Analysis, CrossValidation, Plan, ScoreTest, Stop, Tails};
use nalgebra::{DMatrix, DVector};

use crate::classes::Classes;
use crate::copies::Ties;
use crate::{Error, Problem, Solving};

pub use targets::Targets;
use targets::{cross_entropy, mean_square};
pub use watch::{Status, Watch};

/// The level lies this share of the way from the kernel's training error up to its left-out error.
/// A kernel that does best by interpolating would otherwise ask for an error of 0. On the
/// benchmark's tuning suite, shares from 0.025 to 0.075 do about equally well.
const MARGIN: f64 = 0.05;
/// The level is at least this share of a constant's error, which single precision can still reach.
const LEAST_LEVEL: f64 = 1e-6;
/// The test finds signal below this p-value.
const SIGNIFICANT: f64 = 0.05;
/// A gain in squared error is real beyond this many of its standard errors.
const CLEAR_GAIN: f64 = 3.0;

/// The training error at which a network should stop, from its tangent kernel before training.
///
/// Flow on the kernel, with an intercept, has its lowest left-out error L at some time, and the
/// training error T there. The level is T + (L − T)/20. For classes the kernel fits their
/// indicators, and T and L are the cross-entropies of a softmax of its scores, at the temperature
/// that suits the left-out ones.
///
/// ```
/// use eigenflow::early_stop::{Level, Status, Targets, Watch};
/// use eigenflow::kernels::{Descent, Network};
/// use eigenflow::nalgebra::DMatrix;
/// use eigenflow::numerics::SymmetricMatrix;
/// use eigenflow::{Solving, Tails};
///
/// let x = DMatrix::from_fn(80, 3, |i, j| ((i + 1) as f64 * (j + 1) as f64).sin());
/// let y = DMatrix::from_fn(80, 1, |i, _| x[(i, 0)] + 0.5 * (i as f64).powi(2).cos());
/// let network = Network::new(3, 32, 2, 0)?;
/// let kernel = network.tangent_kernel(&x)?;
/// let mut descent = Descent::new(network, &x, y.column(0).into(), 0.1)?;
/// let outputs = |descent: &Descent| DMatrix::from_columns(&[descent.fitted()]);
///
/// let (kernel, targets) = (SymmetricMatrix::new(&kernel)?, Targets::numbers(y)?);
/// let level = Level::new(&kernel, &targets, &outputs(&descent), Tails::default(), &Solving::default())?;
/// let mut watch = Watch::new(level.target_error, 100);
/// while watch.observe(targets.error(&outputs(&descent))?) == Status::Training {
///     descent.step();
/// }
/// assert!(level.has_signal && targets.error(&outputs(&descent))? <= level.target_error);
/// # Ok::<(), eigenflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Level {
    /// The test for signal, of all outputs at once.
    pub test: ScoreTest,
    /// Whether the test, cross-validation or the initial outputs show anything to learn. If not, the
    /// target is the error of a constant.
    pub has_signal: bool,
    /// The [error](Targets::error) at which to stop.
    pub target_error: f64,
    /// The kernel's left-out error L.
    pub kernel_cv_error: f64,
    /// The time of flow at which the kernel has that error.
    pub time: f64,
}

impl Level {
    /// The level for a network that has this tangent `kernel` (K, not K/n) and these `initial`
    /// outputs.
    ///
    /// Initial outputs that already predict the targets are the kernel's offset. The test never has
    /// one: it asks for signal in the targets, wherever training starts.
    ///
    /// # Errors
    /// Sizes that disagree, outputs that are not finite, and those of [`Problem::analyze_jointly`].
    pub fn new(
        kernel: &dyn Operator,
        targets: &Targets,
        initial: &DMatrix<f64>,
        tails: Tails,
        solving: &Solving,
    ) -> Result<Self, Error> {
        let rows = targets.values.nrows();
        require_length("rows in the kernel", rows, kernel.size())?;
        let start = targets.predictions(initial)?;
        let mut responses = responses(kernel, targets)?;
        let plan = Plan { family: Family::Flow, stop: Stop::Cv, tails, ..Plan::default() };
        let mut problem = Problem::of_kernel(kernel, Span::intercept(rows), solving);
        let mut analysis = problem.analyze_jointly(&responses, &plan)?;
        let test = analysis.test;

        let is_informed = beats_a_constant(&start, &targets.values);
        if is_informed {
            for (response, start) in responses.iter_mut().zip(start.column_iter()) {
                *response = response.clone().with_offset(start.into())?;
            }
            analysis = problem.analyze_jointly(&responses, &plan)?;
        }
        let cv = analysis.cv.as_ref().ok_or(eigenflow_reml::Error::NothingLeftOut)?;

        // The test looks along the kernel's strong directions only, and cross-validation along all.
        let has_signal = is_informed
            || test.p_value() < SIGNIFICANT
            || cv.path.untrained - cv.mse() > CLEAR_GAIN * cv.std_error;
        let (training, left_out) = kernel_errors(targets, &responses, &analysis, cv);
        let constant = targets.error_of_constant();
        let level = if has_signal { training + MARGIN * (left_out - training) } else { constant };
        Ok(Self {
            test,
            has_signal,
            target_error: level.clamp(LEAST_LEVEL * constant, constant),
            kernel_cv_error: left_out,
            time: cv.best.time(),
        })
    }
}

/// One response for each column of the targets, with copies of a row in one group.
fn responses(kernel: &dyn Operator, targets: &Targets) -> Result<Vec<Response>, Error> {
    let groups = Ties::of_kernel(kernel)?.copies(&targets.keys()).merged(&targets.groups);
    let mut responses = Vec::new();
    for values in targets.values.column_iter() {
        responses.push(Response::new(values.into())?.with_groups(groups.clone())?);
    }
    Ok(responses)
}

/// Whether `predictions`, with an intercept, are clearly closer to the `values` than their means are.
fn beats_a_constant(predictions: &DMatrix<f64>, values: &DMatrix<f64>) -> bool {
    let squared_errors = |mut residuals: DMatrix<f64>| -> DVector<f64> {
        Span::intercept(values.nrows()).remove_from(residuals.as_mut_slice());
        residuals.component_mul(&residuals).column_sum()
    };
    let gains = squared_errors(values.clone()) - squared_errors(values - predictions);
    gains.mean() > CLEAR_GAIN * (gains.variance() / gains.len() as f64).sqrt()
}

/// The kernel's training error and left-out error at its stop, as [`Targets::error`] measures them.
fn kernel_errors(
    targets: &Targets,
    responses: &[Response],
    analysis: &Analysis,
    cv: &CrossValidation,
) -> (f64, f64) {
    let fitted: Vec<_> = analysis.fits().map(|fit| fit.fitted.column(0)).collect();
    let fitted = DMatrix::from_columns(&fitted);
    let residuals =
        DMatrix::from_column_slice(cv.rows.len(), responses.len(), cv.residuals.as_slice());
    let Some(labels) = &targets.labels else {
        return (mean_square(&(fitted - &targets.values)), mean_square(&residuals));
    };
    let names = (0..responses.len()).map(|class| class.to_string()).collect();
    let temperature = Classes::calibrate(names, responses, cv).temperature;
    let left_out = targets.values.select_rows(&cv.rows) - residuals;
    let left_out_labels: Vec<usize> = cv.rows.iter().map(|&row| labels[row]).collect();
    (
        cross_entropy(fitted / temperature, labels),
        cross_entropy(left_out / temperature, &left_out_labels),
    )
}
