//! Simulated genotypes, and PLINK's files of them.

use std::path::Path;

use anyhow::Result;
use nalgebra::DMatrix;

use crate::draw::Draw;

/// Counts of the first allele, with a row for each person and NaN for a share of `missing` calls.
///
/// The people come in families of `siblings`, and larger families than 1 from two populations.
pub fn counts(
    draw: &mut Draw,
    people: usize,
    markers: usize,
    siblings: usize,
    missing: f64,
) -> DMatrix<f64> {
    let mut counts = DMatrix::zeros(people, markers);
    for mut marker in counts.column_iter_mut() {
        let frequency = 0.1 + 0.8 * draw.uniform();
        let drift = if siblings > 1 { 0.05 * draw.normal() } else { 0.0 };
        for (family, members) in marker.as_mut_slice().chunks_mut(siblings).enumerate() {
            let frequency = if family % 2 == 0 { frequency + drift } else { frequency - drift };
            let parents =
                [[(); 2]; 2].map(|pair| pair.map(|()| f64::from(draw.uniform() < frequency)));
            for count in members {
                let inherited = parents.map(|pair| pair[usize::from(draw.uniform() < 0.5)]);
                *count =
                    if draw.uniform() < missing { f64::NAN } else { inherited[0] + inherited[1] };
            }
        }
    }
    counts
}

/// Writes the `counts` as a .bed file, with its .bim and .fam.
///
/// # Errors
/// A file cannot be written.
pub fn write_bed(path: &Path, counts: &DMatrix<f64>) -> Result<()> {
    let code = |count: f64| if count.is_nan() { 1 } else { [3, 2, 0][count as usize] };
    let mut bytes = vec![0x6c, 0x1b, 0x01];
    for four in counts.as_slice().chunks(counts.nrows()).flat_map(|marker| marker.chunks(4)) {
        bytes.push(four.iter().rev().fold(0, |byte, &count| byte << 2 | code(count)));
    }
    std::fs::write(path, bytes)?;
    let markers = (0..counts.ncols()).map(|at| format!("1 rs{at} 0 {at} A G\n"));
    std::fs::write(path.with_extension("bim"), markers.collect::<String>())?;
    let people = (0..counts.nrows()).map(|at| format!("f p{at} 0 0 0 -9\n"));
    Ok(std::fs::write(path.with_extension("fam"), people.collect::<String>())?)
}
