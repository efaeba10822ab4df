//! One Lanczos run from the response, on all rows or with a fold of them masked out.

use eigenflow_filters::Filter;
use eigenflow_numerics::dense::{View, ViewMut, gram, product, times, transposed};
use eigenflow_numerics::factor::symmetric_eigen;
use eigenflow_numerics::{Krylov, Nodes, Ritz, Span};
use nalgebra::{DMatrix, DVector};

use crate::Error;
use crate::left_out::FULL_LEVERAGE;

/// The training rows of a fold, with the unpenalized columns fitted on them alone.
struct Mask {
    held: Vec<usize>,
    /// The pseudo-inverse of UᵀU over the training rows.
    inverse: DMatrix<f64>,
    /// The held rows whose unpenalized part the training rows determine.
    scored: Vec<usize>,
}

impl Mask {
    fn new(span: &Span, held: Vec<usize>) -> Result<Self, Error> {
        let (inside, identity) =
            (span.basis().select_rows(&held), DMatrix::identity(span.rank(), span.rank()));
        let eigen = symmetric_eigen(&identity - gram(transposed(&inside)))?;
        let undetermined =
            eigen.apply(|value| f64::from(value <= FULL_LEVERAGE), &inside.transpose());
        let scored = held
            .iter()
            .zip(undetermined.column_iter())
            .filter(|(_, part)| part.norm_squared() <= FULL_LEVERAGE);
        Ok(Self {
            scored: scored.map(|(&row, _)| row).collect(),
            inverse: eigen
                .apply(|value| if value > FULL_LEVERAGE { value.recip() } else { 0.0 }, &identity),
            held,
        })
    }

    /// Fits the unpenalized columns to the training rows of `vector` and subtracts that fit. What is
    /// left on the scored rows is returned, and the held rows are set to zero.
    fn confine(&self, span: &Span, vector: &mut [f64]) -> Vec<f64> {
        let before: Vec<f64> = self.scored.iter().map(|&row| vector[row]).collect();
        self.held.iter().for_each(|&row| vector[row] = 0.0);
        let fit =
            &self.inverse * product(transposed(span.basis()), View::new(vector, span.rows(), 1));
        ViewMut::new(vector, span.rows(), 1).add_product(
            -1.0,
            span.basis().into(),
            View::from(&fit),
        );
        let left =
            self.scored.iter().zip(before).map(|(&row, before)| before + vector[row]).collect();
        self.held.iter().for_each(|&row| vector[row] = 0.0);
        left
    }
}

pub struct Run {
    pub krylov: Krylov,
    mask: Mask,
    /// The norm of the response on the training rows, once confined.
    length: f64,
    /// The residuals of the scored rows before training.
    untrained: DVector<f64>,
    /// What each Lanczos vector, as dual coefficients, adds to the predictions of the scored rows.
    /// The product with H has those rows anyway, so they cost nothing.
    effects: Vec<f64>,
}

impl Run {
    /// Starts from `residual`, which is projected off `span` already, without the `held` rows.
    pub fn new(
        span: &Span,
        residual: &DVector<f64>,
        held: Vec<usize>,
        scale: f64,
    ) -> Result<Self, Error> {
        let mask = Mask::new(span, held)?;
        let mut start = DMatrix::from_column_slice(residual.len(), 1, residual.as_slice());
        let untrained = mask.confine(span, start.as_mut_slice()).into();
        if start.norm() <= 1e-12 * residual.norm() {
            start.fill(0.0);
        }
        Ok(Self {
            krylov: Krylov::new(&start, scale),
            mask,
            length: start.norm(),
            untrained,
            effects: Vec::new(),
        })
    }

    pub fn absorb(&mut self, span: &Span, image: DMatrix<f64>) {
        self.effects.extend(self.mask.confine(span, image.clone().as_mut_slice()));
        self.krylov.absorb(image, &|vector| drop(self.mask.confine(span, vector)));
    }

    pub fn scored_rows(&self) -> &[usize] {
        &self.mask.scored
    }

    pub fn expansion(&self) -> Result<Expansion<'_>, Error> {
        let ritz = self.krylov.ritz()?;
        let coordinates =
            DVector::from_fn(ritz.values.len(), |k, _| self.length * ritz.vectors[(0, k)]);
        Ok(Expansion { run: self, ritz, coordinates })
    }
}

/// The response along the Ritz vectors of a run, which stand in for eigenvectors.
pub struct Expansion<'a> {
    run: &'a Run,
    ritz: Ritz,
    coordinates: DVector<f64>,
}

impl Expansion<'_> {
    pub fn losses(&self) -> Nodes {
        self.ritz
            .values
            .iter()
            .zip(&self.coordinates)
            .map(|(&value, part)| (value, part * part))
            .collect()
    }

    fn scaled(&self, factor: impl Fn(f64) -> f64) -> DVector<f64> {
        self.coordinates.map_with_location(|k, _, part| part * factor(self.ritz.values[k]))
    }

    /// `factor`(H) times the response.
    pub fn apply(&self, factor: impl Fn(f64) -> f64) -> DVector<f64> {
        times(self.run.krylov.basis(), &times(&self.ritz.vectors, &self.scaled(factor)))
    }

    /// A bound on the error in the fit of `filter`, relative to the response.
    ///
    /// The Lanczos solution obeys the training equation but for a forcing along the next Lanczos
    /// vector. The forcing keeps its sign, and H only damps it, so its integral bounds the error.
    pub fn error_bound(&self, filter: Filter) -> f64 {
        match (self.run.krylov.is_exhausted(), self.ritz.values.is_empty()) {
            (true, _) => 0.0,
            (false, true) => f64::INFINITY,
            (false, false) => {
                times(&self.ritz.residuals, &self.scaled(|value| filter.gain(value))).norm()
                    / self.run.length
            }
        }
    }

    /// The residuals of the scored rows.
    pub fn left_out(&self, filter: Filter) -> DVector<f64> {
        let effects =
            View::new(&self.run.effects, self.run.untrained.len(), self.ritz.values.len());
        &self.run.untrained
            - times(effects, &times(&self.ritz.vectors, &self.scaled(|value| filter.gain(value))))
    }
}
