//! The explorer: one page on the loopback interface, whose sliders move the filters and the
//! learning curves.
//!
//! The page is compiled in, so no request reads a file. Its script only sends settings and shows
//! answers: every number, sentence and figure in an answer is made here, by the other crates.
//!
//! ```no_run
//! let explorer = eigenflow_explore::Explorer::bind(0)?;
//! println!("{}", explorer.address());
//! explorer.serve()?;
//! # Ok::<(), eigenflow_explore::Error>(())
//! ```

mod answer;
mod curves;
mod filters;
mod page;
mod references;
mod server;
mod settings;
mod simulation;

pub use server::Explorer;

/// What can go wrong in serving.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The port is taken, or needs privileges.
    #[error("cannot listen on port {port}: {cause}")]
    Listening {
        /// The port that was asked for.
        port: u16,
        /// What the system said.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The system gave no thread, or no further connection.
    #[error("cannot go on serving: {0}")]
    Serving(std::io::Error),
}

/// Why a request has no answer. The page shows the text.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{0}")]
    Setting(String),
    #[error(transparent)]
    Solver(#[from] eigenflow::Error),
    #[error(transparent)]
    Drawing(#[from] eigenflow_plots::Error),
}
