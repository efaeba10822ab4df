//! The two functions that kernels spend their time in, without branches so that they vectorize.
//!
//! The system's take one number at a time, and the crate `wide` chooses its instructions at compile
//! time. Inside [`vectorized`](crate::dense::vectorized), these are several times faster than either.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E};

/// The terms of a power series whose first is 1, from the ratio of term k to the one before.
macro_rules! series {
    ($length:literal, |$k:ident| $ratio:expr) => {{
        let (mut terms, mut at) = ([1.0; $length], 1);
        while at < $length {
            let $k = at as f64;
            terms[at] = terms[at - 1] * $ratio;
            at += 1;
        }
        terms
    }};
}

/// e^x, to round-off for |x| ≤ ½ ln 2.
const EXPONENTIAL: [f64; 14] = series!(14, |k| k.recip());
/// arcsin(x)/x in powers of x², to round-off for x ≤ ½.
const ARCSINE: [f64; 24] = series!(24, |k| (k - 0.5) * (k - 0.5) / (k * (k + 0.5)));

/// Horner's rule over the even and the odd terms apart, which halves its chain of waits.
#[inline(always)]
fn sum<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let (square, mut sums) = (x * x, [0.0_f64; 2]);
    for [even, odd] in terms.as_chunks().0.iter().rev() {
        sums = [sums[0].mul_add(square, *even), sums[1].mul_add(square, *odd)];
    }
    x.mul_add(sums[1], sums[0])
}

/// e^(−x) for x ≥ 0, within 2ε of itself. Below the normal range of `f64` it is 0.
#[inline(always)]
pub fn decay(x: f64) -> f64 {
    // Adding this rounds to a whole number, and leaves the exponent of 2 to that power in the last bits.
    const ROUNDER: f64 = ((3_u64 << 51) + 1023) as f64;
    // ln 2 in two parts. The first is short, so that its whole multiples are exact.
    const HIGH: f64 = LN_2 as f32 as f64;
    const LOW: f64 = -1.904_654_299_957_768e-9;
    let rounded = x.mul_add(-LOG2_E, ROUNDER);
    let halvings = ROUNDER - rounded;
    let value = sum(&EXPONENTIAL, halvings.mul_add(LOW, halvings.mul_add(HIGH, -x)))
        * f64::from_bits(rounded.to_bits() << 52);
    if x < 708.0 { value } else { 0.0 }
}

/// arcsin x for x from 0 to 1, within 4ε of itself.
#[inline(always)]
pub fn arcsine(x: f64) -> f64 {
    let (small, folded) = (x <= 0.5, 0.5 * (1.0 - x));
    let ratio = sum(&ARCSINE, if small { x * x } else { folded });
    if small { x * ratio } else { FRAC_PI_2 - 2.0 * folded.sqrt() * ratio }
}
