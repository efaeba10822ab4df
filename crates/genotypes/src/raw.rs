//! PLINK's .raw file: a line for each person, with the count of one allele at each marker.

use std::path::Path;

use eigenflow_tables::{Dialect, read_lines};

use crate::calls::Calls;
use crate::markers::UNKNOWN;
use crate::people::COLUMNS;
use crate::strip::STRIP;
use crate::{Error, Marker, People};

/// Whether the file begins with the header of a .raw file.
pub fn has_header(path: &Path, dialect: &Dialect) -> bool {
    let first = read_lines(path, dialect).ok().and_then(|mut lines| lines.next()?.ok());
    first.is_some_and(|(_, line)| line.split_whitespace().take(COLUMNS.len()).eq(COLUMNS))
}

/// A heading is `name_A`, or `name_A(/G)` with the other allele.
fn marker(heading: &str) -> Marker {
    let both = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once("(/"));
    let (rest, other) = both.unwrap_or((heading, UNKNOWN));
    let (name, counted) = rest.rsplit_once('_').unwrap_or((rest, UNKNOWN));
    let alleles = [counted, other].map(str::to_uppercase);
    Marker { name: name.into(), chromosome: String::new(), position: 0, alleles }
}

pub fn read(path: &Path, dialect: &Dialect) -> Result<(People, Vec<Marker>, Calls), Error> {
    let mut lines = read_lines(path, dialect)?;
    let (_, header) = lines.next().transpose()?.unwrap_or_default();
    let headings: Vec<&str> = header.split_whitespace().collect();
    let Some(headings @ [_, ..]) = headings.strip_prefix(&COLUMNS) else {
        let problem = format!(
            "is not a .bed file, nor a .raw file with {} and then markers",
            COLUMNS.join(" ")
        );
        return Err(Error::of_file(path, problem));
    };
    if let Some(heading) = headings.iter().find(|heading| heading.ends_with("_HET")) {
        let problem =
            format!("has the dominance column {heading:?}; write it with plink --recode A");
        return Err(Error::of_file(path, problem));
    }
    let (mut people, mut rows) = (People::default(), Vec::new());
    for line in lines {
        let (number, line) = line?;
        let cells: Vec<&str> = line.split_ascii_whitespace().collect();
        let (found, expected) = (cells.len(), COLUMNS.len() + headings.len());
        if found != expected {
            let problem =
                format!("has {found} cell(s) on line {number}, and {expected} in its header");
            return Err(Error::of_file(path, problem));
        }
        let (person, counts) = cells.split_at(COLUMNS.len());
        people.push(person, path, number, dialect)?;
        let mut words = vec![0_u64; counts.len().div_ceil(STRIP)];
        for (at, &cell) in counts.iter().enumerate() {
            let code = match cell {
                "2" | "2.0" => 0,
                "NA" => 1,
                "1" | "1.0" => 2,
                "0" | "0.0" => 3,
                _ if dialect.missing.iter().any(|code| code == cell) => 1,
                _ => {
                    let problem = format!(
                        "has {cell:?} for {} on line {number}, and a call is 0, 1, 2 or NA; to fit dosages, name them in --features",
                        headings[at]
                    );
                    return Err(Error::of_file(path, problem));
                }
            };
            words[at / STRIP] |= code << (2 * (at % STRIP));
        }
        rows.push(words);
    }
    let people = people.finish(path)?;
    let mut calls = Calls::new(rows.len(), headings.len())?;
    for (at, strip) in calls.strips_mut().enumerate() {
        for (word, row) in strip.iter_mut().zip(&rows) {
            *word = row[at];
        }
    }
    Ok((people, headings.iter().copied().map(marker).collect(), calls))
}
