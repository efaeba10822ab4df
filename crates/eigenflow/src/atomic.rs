use std::io::Write;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::Error;

/// Replaces the file at `path` in one step, so that a crash or a full disk leaves an earlier one whole.
///
/// A symbolic link is followed, and an earlier file's permissions are kept. A device, a pipe or a
/// link to no file yet is simply written to.
///
/// # Errors
/// [`Error::Io`].
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), Error> {
    let write = || {
        if path.symlink_metadata().is_ok() && !path.is_file() {
            return std::fs::write(path, contents);
        }
        let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
        file.write_all(contents)?;
        file.commit()
    };
    write().map_err(|cause| Error::Io { path: path.into(), cause })
}

/// Tries what [`write_atomically`] needs, short of writing: to open an earlier file for writing, and
/// to make a new one in its folder. A device or a pipe is not tried, since opening one can block.
///
/// # Errors
/// [`Error::Io`], with the system's own reason.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    let attempt = || {
        if path.is_file() {
            std::fs::OpenOptions::new().write(true).open(path)?;
        } else if path.exists() {
            return Ok(());
        }
        let linked = || path.read_link().map(|target| path.with_file_name("").join(target));
        let target = path.canonicalize().or_else(|_| linked()).unwrap_or_else(|_| path.into());
        AtomicWriteFile::open(target)?.discard()
    };
    attempt().map_err(|cause| Error::Io { path: path.into(), cause })
}
