//! Kernel regression by solves, iteration and matrix exponentials.

use nalgebra::{DMatrix, DVector};

/// A way to train.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    /// The penalty λ.
    Ridge(f64),
    /// The time t.
    Flow(f64),
    /// The rate and the number of steps.
    Descent(f64, u64),
}

/// An orthonormal basis Q of the complement of the columns, and their pseudo-inverse.
pub fn complement(columns: &DMatrix<f64>) -> (DMatrix<f64>, DMatrix<f64>) {
    let rows = columns.nrows();
    if columns.is_empty() {
        return (DMatrix::identity(rows, rows), DMatrix::zeros(0, rows));
    }
    let inverse = columns.clone().pseudo_inverse(1e-10).expect("the tolerance is positive");
    let mut basis = DMatrix::identity(rows, rows);
    columns.clone().col_piv_qr().q_tr_mul(&mut basis);
    let rank = (columns * &inverse).trace().round() as usize;
    (basis.rows(rank, rows - rank).transpose(), inverse)
}

/// The root of `function` between `low`, where it is negative, and `high`, by bisection.
pub fn root(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64, steps: usize) -> f64 {
    for _ in 0..steps {
        let middle = 0.5 * (low + high);
        if function(middle) < 0.0 { low = middle } else { high = middle }
    }
    0.5 * (low + high)
}

/// A regression, with the rows to predict among its own.
pub struct Problem {
    /// H on all rows, already divided by the number of rows that sets its scale.
    pub operator: DMatrix<f64>,
    /// W on all rows.
    pub unpenalized: DMatrix<f64>,
    /// y − f₀ on all rows. Only the training rows' entries are used in a fit.
    pub residual: DVector<f64>,
}

impl Problem {
    /// QᵀHQ and Qᵀr.
    pub fn projected(&self) -> (DMatrix<f64>, DVector<f64>) {
        let (basis, _) = complement(&self.unpenalized);
        (basis.transpose() * &self.operator * &basis, basis.transpose() * &self.residual)
    }

    /// The prediction of r on all rows, given how `dual` maps QᵀHQ and Qᵀr on the `training` rows to
    /// dual coefficients.
    fn predict(
        &self,
        training: &[usize],
        dual: impl Fn(&DMatrix<f64>, DVector<f64>) -> DVector<f64>,
    ) -> DVector<f64> {
        let (basis, inverse) = complement(&self.unpenalized.select_rows(training));
        let (cross, residual) =
            (self.operator.select_columns(training), self.residual.select_rows(training));
        let penalized = &cross
            * (&basis
                * dual(
                    &(basis.transpose() * cross.select_rows(training) * &basis),
                    basis.transpose() * &residual,
                ));
        &self.unpenalized * (inverse * (residual - penalized.select_rows(training))) + penalized
    }

    /// Trains as the method is defined: ridge by a solve, descent by iterating, and flow by
    /// integrating da/dt = r − Ha with Runge–Kutta steps.
    pub fn trained(&self, training: &[usize], method: Method) -> DVector<f64> {
        self.predict(training, |h, r| {
            let velocity = |a: &DVector<f64>| &r - h * a;
            let start = DVector::zeros(r.len());
            match method {
                Method::Ridge(lambda) => (h + DMatrix::identity(r.len(), r.len()) * lambda)
                    .lu()
                    .solve(&r)
                    .expect("the penalty is positive"),
                Method::Descent(rate, steps) => {
                    (0..steps).fold(start, |a, _| velocity(&a) * rate + a)
                }
                Method::Flow(time) => {
                    const STEPS: usize = 1500;
                    let step = time / STEPS as f64;
                    (0..STEPS).fold(start, |a, _| {
                        let first = velocity(&a);
                        let second = velocity(&(&a + &first * (step / 2.0)));
                        let third = velocity(&(&a + &second * (step / 2.0)));
                        let fourth = velocity(&(&a + &third * step));
                        a + (first + (second + third) * 2.0 + fourth) * (step / 6.0)
                    })
                }
            }
        })
    }

    /// Like [`Self::trained`], with flow in closed form so that any time is within reach.
    pub fn refitted(&self, training: &[usize], method: Method) -> DVector<f64> {
        let Method::Flow(time) = method else { return self.trained(training, method) };
        self.predict(training, |h, r| {
            // The exponential of [[−H, r], [0, 0]] t has ∫ e^(−sH) r ds in its last column.
            let size = r.len();
            let mut bordered = (h * -time).resize(size + 1, size + 1, 0.0);
            bordered.view_mut((0, size), (size, 1)).copy_from(&(r * time));
            bordered.exp().column(size).rows(0, size).into_owned()
        })
    }

    /// Var(Qᵀr)/σ² in the random-effects model of a method.
    fn variance(h: &DMatrix<f64>, method: Method) -> DMatrix<f64> {
        let identity = DMatrix::identity(h.nrows(), h.nrows());
        match method {
            Method::Ridge(lambda) => identity + h / lambda,
            Method::Flow(time) => (h * time).exp(),
            Method::Descent(rate, steps) => (identity - h * rate)
                .try_inverse()
                .expect("the rate is below 1/h")
                .pow(steps as u32),
        }
    }

    /// The fitted values of r as Cov(u, r) Var(r)⁻¹ r, plus the unpenalized part.
    pub fn blup(&self, method: Method) -> DVector<f64> {
        let ((basis, _), (h, r)) = (complement(&self.unpenalized), self.projected());
        let variance = Self::variance(&h, method);
        let covariance = &variance - DMatrix::identity(r.len(), r.len());
        let effect = covariance * variance.lu().solve(&r).expect("a variance is positive definite");
        &self.residual + basis * (effect - r)
    }

    /// −2 ln of the restricted likelihood with σ² profiled out, and that σ².
    pub fn restricted_likelihood(&self, method: Method) -> (f64, f64) {
        let (h, r) = self.projected();
        let factor =
            Self::variance(&h, method).cholesky().expect("a variance is positive definite");
        let noise = r.dot(&factor.solve(&r)) / r.len() as f64;
        (r.len() as f64 * noise.ln() + factor.ln_determinant(), noise)
    }

    /// Each fold's residuals under a refit on the other rows, in the order of the rows.
    pub fn left_out(&self, folds: &[Vec<usize>], method: Method) -> DVector<f64> {
        let mut residuals = self.residual.clone();
        for fold in folds {
            let training: Vec<usize> =
                (0..residuals.len()).filter(|row| !fold.contains(row)).collect();
            let predictions = self.refitted(&training, method);
            fold.iter().for_each(|&row| residuals[row] -= predictions[row]);
        }
        residuals
    }
}
