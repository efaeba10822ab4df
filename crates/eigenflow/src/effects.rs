//! Everyone's genetic value under a fit by ridge, and how far it can be trusted.

use std::collections::HashSet;

use eigenflow_filters::{Eigenbasis, Filter};
use eigenflow_kernels::Points;
use eigenflow_numerics::dense::{blocks, row_products, zeros};
use eigenflow_numerics::{FeatureOperator, Operator, Progress};
use nalgebra::DVector;

use crate::model::Predictor;
use crate::{Column, Error, Family, Fitted, Inputs, KernelChoice, Regression, Source};

/// The random effects g of the mixed model y = Wβ + g + ε, for everyone in the kernel.
///
/// The rows are those of the inputs, with a target or not, and then the `others`.
#[derive(Clone, Debug)]
pub struct Effects {
    /// The labels of a supplied kernel that no row of the inputs has.
    pub others: Vec<String>,
    /// Wβ̂ + ĝ, and the offset. A missing covariate counts as its mean.
    pub predictions: DVector<f64>,
    /// ĝ, the best linear unbiased predictor.
    pub effects: DVector<f64>,
    /// 1 − PEV/Var g, where the prediction error variance PEV allows for the fitted covariates.
    /// Only the dense solver gives it.
    pub reliabilities: Option<DVector<f64>>,
}

impl Regression {
    /// [`Self::fit_each`] by ridge, with the [`Effects`] of each fit at its own λ.
    ///
    /// # Errors
    /// Another filter, an automatic choice of kernel, classes, and those of [`Self::fit_each`].
    pub fn fit_with_effects(
        &self,
        inputs: &Inputs<'_>,
        targets: &[Column<'_>],
    ) -> Result<Vec<(Fitted, Effects)>, Error> {
        if self.plan.family != Family::Ridge {
            return Err(Error::Unsupported(
                "effects are those of the mixed model, which is ridge (--filter ridge)",
            ));
        }
        if matches!(self.kernel, KernelChoice::Auto | KernelChoice::RbfAuto) {
            return Err(Error::Unsupported(
                "effects need a named kernel, and not an automatic choice",
            ));
        }
        if let Some(target) = targets.iter().find(|target| target.is_categorical()) {
            return Err(target.problem("holds classes, and effects need numbers such as 0 and 1"));
        }
        let tables = self.prepare(inputs.borrowed(), targets)?;
        let (everyone, others) = with_others(inputs, inputs.rows(targets)?);
        let mut results = Vec::new();
        for table in tables {
            let mut kernel = table?.kernel(self.kernel, &self.solving)?;
            let analyses = kernel.analyze(&self.plan)?;
            for (fitted, target) in kernel.models(analyses).into_iter().zip(kernel.targets.iter()) {
                let progress = &self.solving.progress;
                let (effects, fixed) = fitted.model.parts(&everyone, progress)?;
                let basis = kernel.problem.basis().filter(|_| fitted.analysis.solver == "dense");
                let reliabilities =
                    basis.map(|basis| reliabilities(&fitted, basis, &everyone, progress));
                let effects = Effects {
                    others: others.clone(),
                    predictions: (fixed + &effects.values).column(0).into(),
                    effects: effects.values.column(0).into(),
                    reliabilities: reliabilities.transpose()?,
                };
                results.push((target.place.0, (fitted, effects)));
            }
        }
        results.sort_by_key(|&(position, _)| position);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

/// The `inputs`, which have these `rows`, with a row more for each other label of their kernel.
fn with_others<'a>(inputs: &'a Inputs<'_>, rows: usize) -> (Inputs<'a>, Vec<String>) {
    let mut everyone = Inputs { groups: None, ..inputs.borrowed() };
    let Source::Kernel(gram) = &mut everyone.source else { return (everyone, Vec::new()) };
    let labels = gram.row_labels.clone().or(gram.column_labels.clone());
    let (Some(ids), Some(labels)) = (&mut everyone.ids, labels) else {
        return (everyone, Vec::new());
    };
    let taken: HashSet<usize> = crate::join::locate(ids, &labels).into_iter().flatten().collect();
    let others = labels.iter().enumerate().filter(|(at, _)| !taken.contains(at));
    let others: Vec<String> = others.map(|(_, label)| label.clone()).collect();
    ids.extend_from_slice(&others);
    gram.row_labels = Some(labels);
    let padded: Vec<_> = (0..rows + others.len()).map(Some).collect();
    for column in everyone.covariates.iter_mut().chain(&mut everyone.offset) {
        *column = column.pick(&padded);
    }
    (everyone, others)
}

fn reliabilities(
    fitted: &Fitted,
    basis: &Eigenbasis,
    everyone: &Inputs<'_>,
    progress: &Progress,
) -> Result<DVector<f64>, Error> {
    let all: Vec<usize> = (0..everyone.rows(&[])?).collect();
    let features = || Ok::<_, Error>(fitted.model.preprocessing.apply(everyone, &all)?.features);
    let points;
    let kernel: Box<dyn Operator + '_> = match (&fitted.model.predictor, &everyone.source) {
        (_, Source::Genotypes(genotypes)) => Box::new(genotypes.clone()),
        (_, Source::Kernel(gram)) => {
            Box::new(gram.borrowed().training(everyone.ids.as_deref(), all.len(), &all)?.0)
        }
        (Predictor::Kernel(kernel, _), _) => {
            points = Points::new(features()?)?;
            Box::new(kernel.matrix(&points, progress)?)
        }
        _ => Box::new(FeatureOperator(features()?)),
    };
    explained_shares(&*kernel, &fitted.usage.rows, basis, fitted.analysis.fit.filter, progress)
}

/// Var ĝ/Var g for each row of a `kernel`, whose training `rows` have this `basis`.
///
/// With k a row's kernel with the training rows, that is Σ (vᵀk)²/(n(h + λ)) over the eigenpairs,
/// divided by its own entry. It equals 1 − PEV/Var g, since ĝ is uncorrelated with its error.
fn explained_shares(
    kernel: &dyn Operator,
    rows: &[usize],
    basis: &Eigenbasis,
    filter: Filter,
    progress: &Progress,
) -> Result<DVector<f64>, Error> {
    const AT_ONCE: usize = 128;
    let (mut explained, rank) = (DVector::<f64>::zeros(kernel.size()), basis.values().len());
    for columns in blocks(rank, AT_ONCE) {
        progress.report("reliabilities", columns.start, Some(rank))?;
        let mut vectors = zeros(kernel.size(), columns.len());
        for (mut vector, k) in vectors.column_iter_mut().zip(columns) {
            let factor = (filter.gain(basis.values()[k]) / rows.len() as f64).sqrt();
            for (&row, part) in rows.iter().zip(&basis.vectors().column(k)) {
                vector[row] = factor * part;
            }
        }
        let images = kernel.apply(&vectors)?;
        explained += row_products(&images, &images);
    }
    let variances =
        kernel.diagonal().ok_or(Error::Unsupported("reliabilities need the kernel's diagonal"))?;
    // A kernel that is slightly indefinite can give a share just over 1.
    Ok(explained
        .zip_map(&variances, |part, whole| if whole > 0.0 { (part / whole).min(1.0) } else { 0.0 }))
}
