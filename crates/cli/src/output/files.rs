use std::path::Path;

use anyhow::{Result, ensure};

/// Refuses, before any work, outputs that cannot be written or would replace an input or each other.
pub fn check_paths(
    outputs: &[Option<&Path>],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let mut taken: Vec<_> = inputs.into_iter().flat_map(|path| resolved(path.as_ref())).collect();
    for path in outputs.iter().flatten() {
        let (shown, full) = (path.display(), resolved(path)?);
        let names_folder = shown.to_string().ends_with(std::path::is_separator);
        ensure!(!full.is_dir() && !names_folder, "cannot write {shown}: it is a folder");
        ensure!(
            *path != "-",
            "standard output has the summary, so - cannot be an output; name a file"
        );
        ensure!(
            !full.metadata().is_ok_and(|earlier| earlier.permissions().readonly()),
            "cannot write {shown}: it is read-only"
        );
        ensure!(
            full.parent().is_some_and(Path::is_dir),
            "cannot write {shown}: its folder does not exist"
        );
        ensure!(
            !taken.contains(&full),
            "will not write {shown}: this command already reads or writes that file"
        );
        taken.push(full);
    }
    Ok(())
}

/// Draws a figure or a page, and writes it atomically, if a path was given.
pub fn write(
    path: Option<&Path>,
    draw: impl FnOnce() -> Result<String, eigenflow_plots::Error>,
) -> Result<()> {
    path.map_or(Ok(()), |path| Ok(eigenflow::write_atomically(path, draw()?.as_bytes())?))
}
