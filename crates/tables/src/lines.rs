//! Reads text whose layout is fixed, and known to the caller.

use std::io::BufRead;
use std::path::Path;

use crate::source::{self, Source};
use crate::{Dialect, Error};

/// The lines of a text file that are not blank, each with its number. The file may have gzip, a
/// byte-order mark and any line ends.
///
/// # Errors
///
/// The file cannot be opened. A line fails if it cannot be read or decoded.
pub fn read_lines(
    path: &Path,
    dialect: &Dialect,
) -> Result<impl Iterator<Item = Result<(usize, String), Error>> + use<>, Error> {
    let Source { file, bytes, .. } = Source::open(path)?;
    let lines = source::decode(bytes, dialect.encoding.as_deref())?.split(b'\n').zip(1..);
    let lines = lines.map(move |(bytes, line)| {
        let text = String::from_utf8(bytes.map_err(|cause| Error::io(&file, cause))?);
        Ok((line, text.map_err(|_| Error::Encoding { file: file.clone(), line })?))
    });
    Ok(lines.filter(|line| !line.as_ref().is_ok_and(|(_, text)| text.trim().is_empty())))
}
