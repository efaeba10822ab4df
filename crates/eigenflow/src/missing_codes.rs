//! Numbers such as −99, which people write for a missing value.

use crate::Column;
use crate::data::Values;

/// The codes that are looked for, from the highest down.
const MISSING_CODES: [f64; 4] = [-9.0, -99.0, -999.0, -9999.0];

/// Whether any of the `values` is low enough to be a [code](Column::missing_code). It is a quick look
/// at a whole matrix, in whatever order that is stored.
pub fn may_hold_codes(values: &[f64]) -> bool {
    values.iter().fold(false, |found, value| found | (*value <= MISSING_CODES[0]))
}

impl Column<'_> {
    /// A code such as −99 that stands more than once, far below all the other values: they are
    /// never negative, or the gap is over half their range.
    pub fn missing_code(&self) -> Option<f64> {
        if matches!(&self.values, Values::Numbers { values, stride: 1 } if !may_hold_codes(values))
        {
            return None;
        }
        let is_code = |value: &f64| MISSING_CODES.contains(value);
        let codes: Vec<f64> = self.present().filter(is_code).collect();
        if codes.len() < 2 {
            return None;
        }
        let others = || self.present().filter(|value| !is_code(value));
        let (least, most) = (others().reduce(f64::min)?, others().reduce(f64::max)?);
        MISSING_CODES.into_iter().find(|code| {
            let far = least >= 0.0 || least - code > (most - least) / 2.0;
            far && codes.iter().filter(|found| *found == code).count() > 1
        })
    }
}
