//! SVG figures and HTML reports of eigenflow results, as strings.
//!
//! Nothing here opens a file or needs a font, and the same result always gives the same bytes.
//!
//! ```
//! use eigenflow::Filter;
//!
//! let ridge = Filter::ridge(1e-3)?;
//! let svg = eigenflow_plots::filters(ridge, ridge.matched_flow(), 1.5)?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axis;
mod best_curves;
mod chart;
mod curves;
mod diagnostics;
mod filters;
mod report;
mod series;
mod text;

pub use best_curves::{BestCurves, best_curves};
pub use curves::{data_curve, learning_curve};
pub use filters::{filters, filters_over};
pub use report::{fit_report, fit_section, train_report};

/// What can go wrong in drawing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument.
    #[error(transparent)]
    Argument(#[from] eigenflow::numerics::Error),
    /// The plotting library failed.
    #[error("the figure could not be drawn: {0}")]
    Drawing(#[from] plotters::drawing::DrawingAreaErrorKind<std::io::Error>),
}
