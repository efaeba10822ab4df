//! The markers of a file, and which of them a kinship uses.

use std::collections::HashSet;
use std::path::Path;

use eigenflow_tables::{Dialect, read_lines};
use serde::Serialize;

use crate::Error;

/// What PLINK writes for an allele that it has not seen.
pub const UNKNOWN: &str = "0";

/// One line of a .bim file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    /// Its name.
    pub name: String,
    /// Its chromosome, which a .raw file leaves empty.
    pub chromosome: String,
    /// Its position in base pairs.
    pub position: i64,
    /// The allele that is counted, and the other one. `0` stands for one that is not known.
    pub alleles: [String; 2],
}

/// How many markers a kinship uses, and why it leaves the others out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MarkerCounts {
    /// The markers that it uses.
    pub used: usize,
    /// The markers on X, Y and MT.
    pub not_autosomal: usize,
    /// The other markers with a negative position, which is PLINK's mark for one to skip.
    pub unplaced: usize,
    /// The other markers whose calls show only one allele, or none.
    pub monomorphic: usize,
    /// The missing calls at the markers that it uses, among everyone in the file.
    pub missing_calls: usize,
}

pub fn read_bim(path: &Path, dialect: &Dialect) -> Result<Vec<Marker>, Error> {
    let mut markers = Vec::new();
    for line in read_lines(path, dialect)? {
        let (number, line) = line?;
        let fault =
            |problem: String| Error::of_file(path, format!("has {problem} on line {number}"));
        let cells: Vec<&str> = line.split_whitespace().collect();
        let [chromosome, name, _, position, first, second] = cells[..] else {
            return Err(fault(format!("{} cell(s), and not a marker's six,", cells.len())));
        };
        // R writes 100000 as 1e+05.
        let Some(position) = position.parse::<f64>().ok().filter(|value| value.is_finite()) else {
            return Err(fault(format!("{position:?} for a position")));
        };
        let allele = |text: &str| if text == "." { UNKNOWN.into() } else { text.to_uppercase() };
        markers.push(Marker {
            name: name.into(),
            chromosome: chromosome.to_uppercase().trim_start_matches("CHR").into(),
            position: position as i64,
            alleles: [allele(first), allele(second)],
        });
    }
    if markers.is_empty() {
        return Err(Error::of_file(path, "has no markers"));
    }
    Ok(markers)
}

/// The names that X, Y and MT have among these `markers`.
///
/// PLINK numbers them 23, 24 and 26 for humans. Those are autosomes in a file that calls X by its
/// letter, or that has higher numbers, as for cattle.
pub fn not_autosomal(markers: &[Marker]) -> &'static [&'static str] {
    const NAMES: [&str; 7] = ["X", "Y", "MT", "M", "23", "24", "26"];
    let present: HashSet<&str> = markers.iter().map(|marker| marker.chromosome.as_str()).collect();
    if present.contains("X") || present.contains("27") { &NAMES[..4] } else { &NAMES }
}
