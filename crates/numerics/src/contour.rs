//! From ridge to flow: contours that invert a Laplace transform.
//!
//! Both rules give the inverse transform of F(z)/z, for an F that is real on the real axis and has
//! its singularities on the negative half of it. With F(z) = z/(h + z), ridge's residual, that is
//! e^(−th), flow's. They list only the upper half of the contour:
//! the inverse at time t is Σ Re(weight · F(point)).

use std::f64::consts::{FRAC_PI_4, PI};

use num_complex::Complex64;

/// The points of a contour in the upper half-plane, from the real axis outwards.
pub struct Contour {
    points: Vec<Complex64>,
    /// The weight of each point at the time 0.
    factors: Vec<Complex64>,
}

impl Contour {
    /// Weideman's optimized Talbot contour for one `time`: 12 points, accurate to 1e-13.
    pub fn talbot(time: f64) -> Self {
        const NODES: usize = 24;
        let (scale, step) = (NODES as f64 / time, 2.0 * PI / NODES as f64);
        Self::from_midpoints(NODES / 2, step, |angle| {
            let (sine, cosine) = (0.6407 * angle).sin_cos();
            let point = Complex64::new(-0.6122 + 0.5017 * angle * cosine / sine, 0.2645 * angle);
            let slope =
                Complex64::new(0.5017 * (cosine / sine - 0.6407 * angle / (sine * sine)), 0.2645);
            (scale * point, scale * slope)
        })
    }

    /// One hyperbola for every time from `earliest` to `latest`: 14 points and 10 more a decade,
    /// accurate to 1e-8.
    pub fn hyperbola(earliest: f64, latest: f64) -> Self {
        // The trapezoid rule errs by exp(−2π (π/4)/STEP), and the arms end where e^(zt) < 1e-9.
        const STEP: f64 = 0.235;
        let (scale, reach) = (2.0 / latest, (32.0 * latest / earliest).ln());
        Self::from_midpoints((reach / STEP).ceil() as usize, STEP, |height| {
            let angle = Complex64::new(-FRAC_PI_4, height);
            (scale * (1.0 + angle.sin()), scale * Complex64::i() * angle.cos())
        })
    }

    fn from_midpoints(
        count: usize,
        step: f64,
        curve: impl Fn(f64) -> (Complex64, Complex64),
    ) -> Self {
        let (points, factors) = (0..count)
            .map(|index| curve((index as f64 + 0.5) * step))
            .map(|(point, slope)| (point, (slope * step).fdiv(point) / Complex64::new(0.0, PI)))
            .unzip();
        Self { points, factors }
    }

    /// Where F is needed.
    pub fn points(&self) -> &[Complex64] {
        &self.points
    }

    /// The weight of each point at `time`.
    pub fn weights(&self, time: f64) -> Vec<Complex64> {
        // e^(−40) is below round-off, and a sine that far out along the arm is slow.
        let weight = |(point, factor): (&Complex64, &Complex64)| match point * time {
            exponent if exponent.re < -40.0 => Complex64::ZERO,
            exponent => exponent.exp() * factor,
        };
        self.points.iter().zip(&self.factors).map(weight).collect()
    }
}
