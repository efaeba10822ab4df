//! PLINK's .bed file, with the .bim and the .fam beside it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use eigenflow_tables::Dialect;

use crate::calls::Calls;
use crate::markers::read_bim;
use crate::strip::STRIP;
use crate::{Error, Marker, People};

/// The last of these bytes says that the calls lie one marker after another.
const SIGNATURE: [u8; 3] = [0x6c, 0x1b, 0x01];
/// Padding reads as two copies of the first allele. Nobody has those at this many markers by chance.
const TELLING: usize = 100;

pub fn read(path: &Path, dialect: &Dialect) -> Result<(People, Vec<Marker>, Calls), Error> {
    let unreadable = |cause| Error::unreadable(path, cause);
    let mut file = File::open(path).map_err(unreadable)?;
    let mut signature = Vec::new();
    file.by_ref().take(3).read_to_end(&mut signature).map_err(unreadable)?;
    if signature != SIGNATURE {
        let problem = match signature[..] {
            [0x6c, 0x1b, 0] => "has the old layout by person; rewrite it with plink --make-bed",
            _ => "does not begin as PLINK's .bed files do, with the bytes 6c 1b 01",
        };
        return Err(Error::of_file(path, problem));
    }
    let (bim, fam) = (path.with_extension("bim"), path.with_extension("fam"));
    let (markers, people) = (read_bim(&bim, dialect)?, People::read_fam(&fam, dialect)?);
    let (count, bim, fam) = (people.members.len(), bim.display(), fam.display());
    let width = count.div_ceil(4);
    let (size, expected) =
        (file.metadata().map_err(unreadable)?.len(), 3 + width as u64 * markers.len() as u64);
    if size != expected {
        let problem = format!(
            "has {size} bytes, but the {count} people of {fam} and the {} markers of {bim} take {expected}; one of the three is truncated, or belongs to another set",
            markers.len()
        );
        return Err(Error::of_file(path, problem));
    }

    let mut calls = Calls::new(count, markers.len())?;
    let (mut bytes, mut padding) = (Vec::new(), None);
    for (strip, markers) in calls.strips_mut().zip(markers.chunks(STRIP)) {
        bytes.resize(width * markers.len(), 0);
        file.read_exact(&mut bytes).map_err(unreadable)?;
        // A byte holds four people, so the size alone does not show that one is lost or added.
        for row in bytes.chunks(width).filter(|_| count % 4 > 0) {
            let spare = row[width - 1] >> (2 * (count % 4));
            if *padding.get_or_insert(spare) != spare {
                return Err(Error::of_file(
                    path,
                    format!("has calls for more than the {count} people of {fam}"),
                ));
            }
        }
        fill_strip(strip, &bytes, width);
    }
    if count % 4 != 1
        && markers.len() >= TELLING
        && (0..markers.len()).all(|at| calls.code(count - 1, at) == 0)
    {
        let problem = format!(
            "has only padding for the last of the {count} people of {fam}; if that person does have two first alleles at every marker, put another last"
        );
        return Err(Error::of_file(path, problem));
    }
    Ok((people, markers, calls))
}

/// Turns the `bytes` of up to 32 markers, each `width` long, into a word for each person.
fn fill_strip(strip: &mut [u64], bytes: &[u8], width: usize) {
    for (at, words) in strip.chunks_mut(STRIP).enumerate() {
        let mut square = [0; STRIP];
        for (word, row) in square.iter_mut().zip(bytes.chunks(width)) {
            let rest = &row[8 * at..];
            *word = match rest.first_chunk() {
                Some(&whole) => u64::from_le_bytes(whole),
                None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
            };
        }
        transpose(&mut square);
        words.copy_from_slice(&square[..words.len()]);
    }
}

/// Transposes 32 × 32 calls, by swapping the off-diagonal quarters of ever smaller squares.
fn transpose(square: &mut [u64; STRIP]) {
    let mut mask = u64::MAX;
    for half in [16, 8, 4, 2, 1] {
        mask ^= mask << (2 * half);
        for rows in square.chunks_exact_mut(2 * half) {
            let (upper, lower) = rows.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> (2 * half) ^ *lower) & mask;
                *upper ^= difference << (2 * half);
                *lower ^= difference;
            }
        }
    }
}
