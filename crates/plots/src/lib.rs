//! eigenflow's results as SVG figures, HTML pages and plain words. Nothing here opens a file.
//!
//! ```
//! let ridge = eigenflow::Filter::ridge(0.01)?;
//! assert!(eigenflow_plots::filters(ridge, ridge.matched_flow(), 1.5)?.starts_with("<svg"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod curves;
mod fit_charts;
mod report;
mod scale;
mod words;

pub use curves::{data_curve, filters, learning_curve};
pub use report::{fit_report, train_report};
pub use words::{number, verdicts};

/// The plotting library failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot draw the figure: {0}")]
pub struct Error(String);

impl<E: std::error::Error + Send + Sync> From<plotters::drawing::DrawingAreaErrorKind<E>> for Error {
    fn from(error: plotters::drawing::DrawingAreaErrorKind<E>) -> Self {
        Self(error.to_string())
    }
}
