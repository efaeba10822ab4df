//! The model file.
//!
//! It is a line of text that names it, a format version and a CRC-32 as little-endian 32-bit
//! numbers, and then that format's schema in postcard's encoding. Earlier formats migrate on reading.

mod format1;
mod format2;
mod reading;
mod writing;

use std::path::Path;

use crate::{Error, Model, write_atomically};

const SIGNATURE: &[u8] = b"eigenflow model\n";
const VERSION: u32 = 2;

/// The contents of a model file that holds these `models`, one for each target.
///
/// # Errors
/// None is known; the encoder's signature allows one.
pub fn to_bytes(models: &[&Model]) -> Result<Vec<u8>, Error> {
    let body_start = SIGNATURE.len() + 8;
    let header = [SIGNATURE, &VERSION.to_le_bytes(), &[0; 4]].concat();
    let mut bytes =
        postcard::to_io(&writing::file(models), header).map_err(|_| Error::DamagedModel)?;
    let checksum = crc32fast::hash(&bytes[body_start..]);
    bytes[body_start - 4..body_start].copy_from_slice(&checksum.to_le_bytes());
    Ok(bytes)
}

/// The models in the contents of a model file.
///
/// # Errors
/// [`Error::NotAModel`], [`Error::NewerModel`] or [`Error::DamagedModel`].
pub fn from_bytes(bytes: &[u8]) -> Result<Vec<Model>, Error> {
    let rest = bytes.strip_prefix(SIGNATURE).ok_or(if SIGNATURE.starts_with(bytes) {
        Error::DamagedModel
    } else {
        Error::NotAModel
    })?;
    let (version, rest) = rest.split_first_chunk().ok_or(Error::DamagedModel)?;
    let found = u32::from_le_bytes(*version);
    if found > VERSION {
        return Err(Error::NewerModel { found, supported: VERSION });
    }
    let (checksum, body) = rest.split_first_chunk().ok_or(Error::DamagedModel)?;
    if u32::from_le_bytes(*checksum) != crc32fast::hash(body) {
        return Err(Error::DamagedModel);
    }
    let file = match found {
        1 => postcard::from_bytes(body).ok().map(format1::migrate),
        2 => postcard::from_bytes(body).ok(),
        _ => None,
    };
    file.and_then(reading::models).ok_or(Error::DamagedModel)
}

/// Writes a model file, [atomically](write_atomically).
pub fn save(path: &Path, models: &[&Model]) -> Result<(), Error> {
    write_atomically(path, &to_bytes(models)?)
}

/// Reads a model file. See [`from_bytes`].
pub fn load(path: &Path) -> Result<Vec<Model>, Error> {
    from_bytes(&std::fs::read(path).map_err(|cause| Error::Io { path: path.into(), cause })?)
}
