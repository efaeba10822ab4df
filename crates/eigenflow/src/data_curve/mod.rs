//! The learning curve of a data set, and its forecast past the rows in hand.

mod subsets;

use eigenflow_de::{Forecast, Sample, SamplePoint, Trend};
use eigenflow_filters::{Decomposition, Family, Filter};
use eigenflow_reml::{Solver, Stop, cross_validate};

use crate::prepared::prepare_one;
use crate::text::number;
use crate::{Column, Error, Inputs, KernelChoice, KernelSummary, Regression, TableSummary};

/// While the groups number at least this share of the rows, the formula for independent rows serves.
const NEARLY_INDEPENDENT: f64 = 0.98;

/// The result of [`Regression::learning_curve`]. For classes, errors are summed over their indicators.
#[derive(Clone, Debug, PartialEq)]
pub struct DataCurve {
    /// What was used of the table.
    pub table: TableSummary,
    /// Ridge's test error at each size that was asked for, up to the table's own.
    pub points: Vec<SamplePoint>,
    /// The forecast at each larger size that was asked for.
    pub forecasts: Vec<Forecast>,
    /// Where the curve ends: the error on all the rows, and the local exponent. At that size, one
    /// percent more data lowers the test error by the exponent in percent.
    pub trend: Trend,
    /// The forecasts at twice and four times the rows, whatever was asked for.
    pub outlook: [Forecast; 2],
}

impl DataCurve {
    /// What more rows would buy, in a sentence.
    pub fn verdict(&self) -> String {
        // Less than this is lost in the scatter of any test set.
        const WORTHWHILE: f64 = 0.02;
        let (now, far) = (self.trend.error, self.outlook[1]);
        let gain = 1.0 - far.test_mse / now;
        let effect = if gain >= WORTHWHILE {
            format!("would lower the test error by about {:.0}%,", 100.0 * gain)
        } else {
            "would buy little: the test error would go".into()
        };
        let [now, then, lower, upper] =
            [now, far.test_mse, far.lower, far.upper].map(|error| number(error, 4));
        format!(
            "Four times the rows ({}) {effect} from {now} to {then} (likely {lower} to {upper}).",
            far.size
        )
    }
}

impl Regression {
    /// The test error of ridge on random subsets of the rows, from one decomposition, and its forecast
    /// for up to four times the rows. Ridge's curve stands in for flow's.
    ///
    /// It uses the kernel and the preprocessing of this regression, at `lambda` or else at the best
    /// one for each size. The default `sizes` halve from all the rows down to about 16. Where rows
    /// come in groups, so do the subsets.
    ///
    /// # Errors
    /// A size beyond four times the rows, and those of [`Self::fit_each`].
    pub fn learning_curve(
        &self,
        inputs: Inputs<'_>,
        target: &Column<'_>,
        sizes: Option<&[usize]>,
        lambda: Option<f64>,
    ) -> Result<DataCurve, Error> {
        let prepared = prepare_one(inputs, target, self.preparation())?;
        let (rows, target) = (prepared.rows(), prepared.targets[0].clone());
        if let Some(&size) =
            sizes.unwrap_or_default().iter().find(|&&size| size > Trend::REACH * rows)
        {
            return Err(eigenflow_de::Error::BeyondForecast { size, rows }.into());
        }
        let (mut choice, mut candidates) = (self.kernel, Vec::new());
        if matches!(choice, KernelChoice::Auto | KernelChoice::RbfAuto) {
            let best = prepared.clone().fit(choice, &self.plan, &self.solving)?.remove(0);
            choice = match best.model.kernel() {
                KernelSummary::Rbf { gamma } => KernelChoice::Rbf { gamma: Some(gamma) },
                KernelSummary::Ntk { depth } => KernelChoice::Ntk { depth: Some(depth) },
                _ => KernelChoice::Linear,
            };
            candidates = best.candidates;
        }
        let mut kernel = prepared.kernel(choice, &self.solving)?;
        let classes = target.classes.as_deref();
        let table =
            TableSummary::new(&target.name, &target.usage, classes, kernel.summary(), candidates);
        let mut problems = kernel.problem.decomposed(&target.responses)?;
        if problems.iter().all(|problem| problem.losses().total() == 0.0) {
            return Err(eigenflow_reml::Error::ConstantResponse.into());
        }

        let groups = target.responses[0].groups().count();
        let least = (2 * problems.span().rank()).max(12).max(4 * rows / groups);
        let halved = (0..usize::BITS).rev().map(|times| rows >> times);
        let halved: Vec<usize> = halved.filter(|&size| size >= least || size == rows).collect();
        let (own, beyond): (Vec<usize>, Vec<usize>) =
            sizes.unwrap_or(&halved).iter().partition(|&&size| size <= rows);
        let (points, trend) = measure(&mut problems, &own, lambda, self.solving.seed)?;
        let forecasts =
            beyond.into_iter().map(|size| trend.forecast(size)).collect::<Result<_, _>>()?;
        let outlook = [trend.forecast(2 * rows)?, trend.forecast(Trend::REACH * rows)?];
        Ok(DataCurve { table, points, forecasts, trend, outlook })
    }
}

/// The curve at these `sizes`, and where it ends.
fn measure(
    problems: &mut Vec<Decomposition>,
    sizes: &[usize],
    lambda: Option<f64>,
    seed: u64,
) -> Result<(Vec<SamplePoint>, Trend), Error> {
    let (rows, path) = (problems.span().rows(), problems.left_out_path(Family::Ridge, 0.0)?);
    let sample = Sample {
        rows,
        spectrum: problems[0].basis().spectrum(),
        left_out_error: &|lambda| path.error_at(lambda.recip()),
    };
    let end = sample.point(rows, lambda)?;
    let at_end = cross_validate(
        problems,
        Filter::ridge(end.lambda)?,
        Stop::At(end.lambda),
        Some(path.clone()),
    )?;

    let is_grouped = (problems.folds() as f64) < NEARLY_INDEPENDENT * rows as f64;
    let point = |size: usize| match size {
        _ if is_grouped && size < rows => subsets::point(problems, size, lambda, seed),
        _ => Ok(sample.point(size, lambda)?),
    };
    let exponent = if is_grouped {
        (point(rows / 2)?.test_mse / end.test_mse).log2()
    } else {
        sample.local_exponent(lambda)?
    };
    let points = sizes.iter().copied().map(point).collect::<Result<_, _>>()?;
    Ok((points, Trend { rows, error: end.test_mse, std_error: at_end.std_error, exponent }))
}
