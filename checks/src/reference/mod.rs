//! The snapshot tables in `reference/`. They detect change and prove nothing: the claims do that.

mod table;
mod tables;

use std::path::{Path, PathBuf};

pub use table::{Row, Table, Tolerance};
pub use tables::TABLES;

/// Set by `cargo xtask regenerate-reference`, once the claims have passed, to let insta write.
pub const REGENERATING: &str = "CHECKS_REGENERATING";

/// The folder of the snapshots.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("reference")
}

impl Table {
    /// Its snapshot.
    pub fn path(&self) -> PathBuf {
        folder().join(format!("{}.snap", self.name))
    }
}

/// The snapshots that belong to no table.
pub fn orphans() -> std::io::Result<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(folder())?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "snap")
            && TABLES.iter().all(|table| table.path() != *path)
    });
    Ok(paths)
}
