//! Argument checks, and the thresholds that separate round-off from signal.

use crate::Error;

/// The asymmetry or negativity, relative to a kernel's size, that rounding can explain.
///
/// A kernel saved in `f32` or to six digits stays a hundred times below it.
pub const ROUNDED_KERNEL: f64 = 1e-4;

/// The negativity, relative to the largest eigenvalue, that estimating each entry of a kernel from
/// its own data can explain. A kinship matrix with 5% of the calls missing reaches about 0.02.
const ESTIMATED_KERNEL: f64 = 0.1;

/// Rounding spreads zero eigenvalues to both sides. With only a few of them the most negative one
/// understates the most positive one, hence a multiple.
const NOISE_MULTIPLE: f64 = 4.0;

/// The relative round-off of a sum or a decomposition over `size` terms.
pub fn round_off(size: usize) -> f64 {
    size.max(16) as f64 * f64::EPSILON
}

/// The level at or below which an eigenvalue of H = K/`size` counts as zero.
///
/// `scale` is the size of the largest eigenvalue, and `lowest` the smallest one found.
///
/// # Errors
/// If `lowest` is more negative than rounding explains, [`Error::SlightlyIndefinite`] where
/// [`repaired_cutoff`] may still accept it, and otherwise [`Error::Indefinite`].
pub fn null_cutoff(size: usize, scale: f64, lowest: f64) -> Result<f64, Error> {
    let eigenvalue = lowest * size as f64;
    if lowest < -ESTIMATED_KERNEL * scale {
        return Err(Error::Indefinite { eigenvalue });
    }
    if lowest < -ROUNDED_KERNEL * scale {
        return Err(Error::SlightlyIndefinite { eigenvalue });
    }
    Ok((round_off(size) * scale).max(-NOISE_MULTIPLE * lowest))
}

/// [`null_cutoff`] for a caller that has every eigenvalue, from the `largest` to the `lowest`. It
/// can set the negative ones to zero, which gives the nearest positive semi-definite kernel.
///
/// # Errors
/// [`Error::Indefinite`] if `lowest` is below a tenth of −`largest`, and more than rounding.
pub fn repaired_cutoff(size: usize, scale: f64, largest: f64, lowest: f64) -> Result<f64, Error> {
    match null_cutoff(size, scale, lowest) {
        Ok(cutoff) => Ok(cutoff),
        Err(_) if lowest >= -ESTIMATED_KERNEL * largest => Ok(round_off(size) * scale),
        Err(_) => Err(Error::Indefinite { eigenvalue: lowest * size as f64 }),
    }
}

/// Returns `value` if `holds`, and otherwise [`Error::OutOfRange`].
pub fn require_that(
    holds: bool,
    name: &'static str,
    expected: &'static str,
    value: f64,
) -> Result<f64, Error> {
    if holds { Ok(value) } else { Err(Error::OutOfRange { name, expected, value }) }
}

/// Refuses anything but a finite number above zero.
pub fn require_positive(name: &'static str, value: f64) -> Result<f64, Error> {
    require_that(value.is_finite() && value > 0.0, name, "finite and positive", value)
}

/// Refuses anything but a finite number from zero up.
pub fn require_non_negative(name: &'static str, value: f64) -> Result<f64, Error> {
    require_that(value.is_finite() && value >= 0.0, name, "finite and at least 0", value)
}

/// Refuses an array that holds NaN or an infinity.
pub fn require_finite(name: &'static str, values: &[f64]) -> Result<(), Error> {
    // Without an early exit inside a block, the scan vectorizes.
    let clean = |block: &[f64]| block.iter().fold(true, |all, value| all & value.is_finite());
    let dirty = values.chunks(1024).filter(|block| !clean(block));
    match dirty.flatten().find(|value| !value.is_finite()) {
        Some(&value) => Err(Error::NotFinite { name, value }),
        None => Ok(()),
    }
}

/// Refuses a count that differs from the expected one.
pub fn require_length(name: &'static str, expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::Shape { name, expected, found }) }
}
