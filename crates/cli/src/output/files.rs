use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

/// The endings of picture formats that no command writes.
const OTHER_PICTURES: [&str; 10] =
    ["png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "pdf", "eps"];

/// Refuses, before any work, outputs that cannot be written or would replace an input or each other.
pub fn check_paths(
    outputs: &[Option<&Path>],
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let inputs: Vec<_> = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
    let piped = inputs.iter().any(|path| path == "-");
    let beside = inputs.iter().filter_map(|path| eigenflow_tables::ids_file(path));
    let beside =
        beside.chain(inputs.iter().flat_map(|path| eigenflow::genotypes::companions(path)));
    let mut taken: Vec<_> =
        inputs.iter().cloned().chain(beside).flat_map(|path| resolved(&path)).collect();
    for path in outputs.iter().flatten() {
        let (shown, full) = (path.display(), resolved(path)?);
        let names_folder = shown.to_string().ends_with(std::path::is_separator);
        ensure!(!full.is_dir() && !names_folder, "cannot write {shown}: it is a folder");
        ensure!(
            *path != "-",
            "standard output has the summary, so - cannot be an output; name a file"
        );
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        ensure!(
            !OTHER_PICTURES.contains(&ending.as_str()),
            "cannot write {shown}: figures are SVG and reports are HTML; name a .svg or .html file"
        );
        ensure!(
            full.parent().is_some_and(Path::is_dir),
            "cannot write {shown}: its folder does not exist"
        );
        ensure!(
            !(taken.contains(&full) || piped && is_standard_input(&full)),
            "will not write {shown}: this command already reads or writes that file"
        );
        eigenflow::check_writable(path).context("cannot write")?;
        taken.push(full);
    }
    Ok(())
}

/// The one spelling of a path, whether or not its file exists yet.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    let full = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = full.parent().and_then(|folder| folder.canonicalize().ok());
    Ok(folder
        .zip(full.file_name())
        .map_or_else(|| full.clone(), |(folder, name)| folder.join(name)))
}

fn is_standard_input(path: &Path) -> bool {
    path.is_file()
        && matches!((Handle::from_path(path), Handle::stdin()), (Ok(file), Ok(input)) if file == input)
}

/// Draws a figure or a page, and writes it atomically, if a path was given.
pub fn write(
    path: Option<&Path>,
    draw: impl FnOnce() -> Result<String, eigenflow_plots::Error>,
) -> Result<()> {
    path.map_or(Ok(()), |path| Ok(eigenflow::write_atomically(path, draw()?.as_bytes())?))
}
