//! The settings of a fit, and its way through the stages.

use eigenflow_reml::Plan;

use crate::encoding::Scaling;
use crate::prepared::Settings;
use crate::{Column, Error, Fitted, Inputs, KernelChoice, Missing, Preparation, Prepared, Solving};

/// How to fit a table: preprocessing, the kernel, the filter and the stopping rule.
///
/// A target of [labels](Column::labels) is a classification.
///
/// ```
/// use eigenflow::nalgebra::DMatrix;
/// use eigenflow::{Column, Regression};
///
/// let x = DMatrix::from_fn(90, 2, |i, j| ((i * (j + 2)) as f64).sin());
/// let side = (0..90).map(|i| Some(u32::from(x[(i, 0)] > 0.0))).collect();
/// let side = Column::labels("side", vec!["left".into(), "right".into()], side)?;
///
/// let fit = Regression::default().fit(&x, side)?;
/// assert!(fit.cv_accuracy() > Some(0.9));
/// # Ok::<(), eigenflow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Regression {
    /// The kernel, unless the inputs bring their own.
    pub kernel: KernelChoice,
    /// The filter, the stopping rule and the test.
    pub plan: Plan,
    /// Whether to fit an unpenalized intercept. Without one, no feature is centred.
    pub intercept: bool,
    /// Whether to bring numeric features to the standard deviation 1.
    pub standardize: bool,
    /// What to do about missing cells.
    pub missing: Missing,
    /// The solver.
    pub solving: Solving,
}

impl Default for Regression {
    fn default() -> Self {
        Self {
            kernel: KernelChoice::default(),
            plan: Plan::default(),
            intercept: true,
            standardize: true,
            missing: Missing::default(),
            solving: Solving::default(),
        }
    }
}

impl Regression {
    /// Tests one target for signal, chooses when to stop, and fits it.
    ///
    /// # Errors
    /// Those of [`Self::fit_each`].
    pub fn fit<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        target: impl Into<Column<'a>>,
    ) -> Result<Fitted, Error> {
        Ok(self.fit_each(inputs.into(), &[target.into()])?.remove(0))
    }

    /// Fits each target on its own rows. Targets that use the same rows share the kernel and its
    /// decomposition, which can make the dense solver the cheaper where for one alone it is not.
    ///
    /// The inputs are taken so that their columns can be freed before the kernel is formed.
    ///
    /// # Errors
    /// Those of [`Self::prepare`] and [`Prepared::fit`].
    pub fn fit_each(
        &self,
        inputs: Inputs<'_>,
        targets: &[Column<'_>],
    ) -> Result<Vec<Fitted>, Error> {
        let mut fits = Vec::new();
        for table in self.prepare(inputs, targets)? {
            let table = table?;
            let positions: Vec<usize> = table.targets.iter().map(|target| target.place.0).collect();
            fits.extend(positions.into_iter().zip(table.fit(
                self.kernel,
                &self.plan,
                &self.solving,
            )?));
        }
        fits.sort_by_key(|&(position, _)| position);
        Ok(fits.into_iter().map(|(_, fit)| fit).collect())
    }

    /// The first stage of a fit by itself, for a caller who wants to take the others by hand.
    ///
    /// ```
    /// use eigenflow::nalgebra::{DMatrix, DVector};
    /// use eigenflow::{KernelChoice, Regression};
    ///
    /// let x = DMatrix::from_fn(100, 2, |i, j| ((i * (j + 2)) as f64).sin());
    /// let y = DVector::from_fn(100, |i, _| x[(i, 0)] * x[(i, 1)]);
    /// let (settings, targets) = (Regression::default(), [(&y).into()]);
    /// let table = settings.prepare((&x).into(), &targets)?.next().unwrap()?;
    ///
    /// let mut errors = Vec::new();
    /// for choice in [KernelChoice::Linear, KernelChoice::Rbf { gamma: None }] {
    ///     let mut kernel = table.clone().kernel(choice, &settings.solving)?;
    ///     let analyses = kernel.analyze(&settings.plan)?;
    ///     errors.push(kernel.models(analyses)[0].cv_mse());
    /// }
    /// assert!(errors[1] < errors[0]);
    /// # Ok::<(), eigenflow::Error>(())
    /// ```
    ///
    /// # Errors
    /// Columns of different lengths, or a target with no values. Each table may then fail for
    /// infinite values, too few rows, no varying feature, or a kernel that does not match the rows.
    pub fn prepare<'a, 'b>(
        &self,
        inputs: Inputs<'a>,
        targets: &'b [Column<'b>],
    ) -> Result<Preparation<'a, 'b>, Error> {
        Preparation::new(inputs, targets, self.preparation())
    }

    pub(crate) fn preparation(&self) -> Settings {
        let scaling = Scaling {
            // Beside an intercept, centring changes nothing in a linear fit but its round-off.
            centre: self.intercept && (self.standardize || self.kernel == KernelChoice::Linear),
            scale: self.standardize,
            keep_constant: !self.intercept,
        };
        Settings { scaling, intercept: self.intercept, missing: self.missing }
    }
}

impl Prepared<'_> {
    /// Takes the remaining stages, and gives the fit of each target.
    ///
    /// # Errors
    /// Those of [`Self::kernel`] and [`KernelOperator::analyze`](crate::KernelOperator::analyze).
    pub fn fit(
        self,
        choice: KernelChoice,
        plan: &Plan,
        solving: &Solving,
    ) -> Result<Vec<Fitted>, Error> {
        match choice {
            KernelChoice::Auto => self.select(true, plan, solving),
            KernelChoice::RbfAuto => self.select(false, plan, solving),
            KernelChoice::Linear | KernelChoice::Rbf { .. } | KernelChoice::Ntk { .. } => {
                let mut kernel = self.kernel(choice, solving)?;
                let analyses = kernel.analyze(plan)?;
                Ok(kernel.models(analyses))
            }
        }
    }
}
