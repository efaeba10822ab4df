//! Filters and names as a figure labels them.

use eigenflow::text::{printable, setting};
use eigenflow::{Family, Filter};

pub(crate) fn method(family: Family) -> &'static str {
    match family {
        Family::Flow => "gradient flow",
        Family::Descent { .. } => "gradient descent",
        Family::Ridge => "ridge",
    }
}

/// A filter's method with its parameter.
pub(crate) fn described(filter: Filter) -> String {
    format!("{}, {}", method(filter.family()), setting(filter))
}

/// The label of an axis along a training path.
pub(crate) fn parameter(family: Family) -> &'static str {
    match family {
        Family::Flow => "training time t",
        Family::Descent { .. } => "descent steps",
        Family::Ridge => "penalty λ (smaller fits more)",
    }
}

/// A name cut to fit a figure's heading, which cannot wrap, even in the widest letters.
pub(crate) fn shortened(name: &str) -> String {
    const MOST: usize = 26;
    let cut = if name.chars().count() > MOST { "…" } else { "" };
    printable(name).chars().take(MOST).chain(cut.chars()).collect()
}
