use std::path::Path;

/// Why genotypes cannot be read or used. Each message is one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Sizes that disagree, or too little memory.
    #[error(transparent)]
    Numerics(#[from] eigenflow_numerics::Error),
    /// A file cannot be opened, or is not text.
    #[error(transparent)]
    Text(#[from] eigenflow_tables::Error),
    /// A file is damaged, or disagrees with its companions.
    #[error("{file} {problem}")]
    File {
        /// The file.
        file: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn of_file(path: &Path, problem: impl Into<String>) -> Self {
        Self::File { file: path.display().to_string(), problem: problem.into() }
    }

    pub(crate) fn unreadable(path: &Path, cause: std::io::Error) -> Self {
        let file = path.display().to_string();
        eigenflow_tables::Error::Io { file, cause: cause.to_string() }.into()
    }
}
