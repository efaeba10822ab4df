//! The markers of a fit, and how they are found again in another file.

use std::collections::HashMap;

use eigenflow_numerics::dense::zeros;
use eigenflow_numerics::require_length;
use nalgebra::DMatrix;

use crate::calls::UNUSED;
use crate::genotypes::centred;
use crate::markers::UNKNOWN;
use crate::{Error, Genotypes, Marker};

/// The markers of a fit, each with the mean count of its first allele in training.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel(pub Vec<(Marker, f64)>);

/// The result of [`Panel::score`].
#[derive(Clone, Debug)]
pub struct Scores {
    /// A row for each person, and a column for each column of effects.
    pub values: DMatrix<f64>,
    /// How many of the panel's markers the file lacks. They count as missing calls.
    pub absent: usize,
}

/// How the alleles of a marker in one file stand to those in another.
#[derive(Clone, Copy, PartialEq)]
enum Alleles {
    Same,
    Swapped,
    /// One file names neither.
    Unknown,
    Different,
}

fn compare(ours: &Marker, theirs: &Marker) -> Alleles {
    let [ours, theirs] = [ours, theirs].map(|marker| {
        marker.alleles.each_ref().map(|allele| (allele != UNKNOWN).then_some(allele))
    });
    // Either file may leave an allele unnamed, and then it is whichever one is left.
    let fits = |[first, second]: [Option<&String>; 2]| {
        let agree = |a: Option<&String>, b: Option<&String>| a.zip(b).is_none_or(|(a, b)| a == b);
        agree(ours[0], first) && agree(ours[1], second) && ours[0].or(first) != ours[1].or(second)
    };
    match (fits(theirs), fits([theirs[1], theirs[0]])) {
        (true, false) => Alleles::Same,
        (false, true) => Alleles::Swapped,
        (true, true) => Alleles::Unknown,
        // Headings of .raw files that name no allele at all can only be taken as they are.
        (false, false) if ours == theirs => Alleles::Same,
        (false, false) => Alleles::Different,
    }
}

impl Panel {
    /// Each person's sum of the `effects` times their centred counts of the first allele.
    ///
    /// Markers are matched by name and allele, so their order and which allele a file counts do not
    /// matter. Those that share a name, such as `.`, are told apart by their positions.
    ///
    /// # Errors
    /// A marker with other alleles, a file that lacks most of the markers, or `effects` that do not
    /// have a row for each.
    pub fn score(&self, genotypes: &Genotypes, effects: &DMatrix<f64>) -> Result<Scores, Error> {
        require_length("effects of markers", self.0.len(), effects.nrows())?;
        let (file, theirs) = (&genotypes.file, genotypes.markers());
        let ours = self.0.iter().map(|(marker, _)| marker);
        let mut shares_name = HashMap::<&str, [usize; 2]>::new();
        for (marker, side) in
            ours.map(|marker| (marker, 0)).chain(theirs.iter().map(|marker| (marker, 1)))
        {
            shares_name.entry(&marker.name).or_default()[side] += 1;
        }
        let key = |marker: &Marker| {
            let is_shared = shares_name[marker.name.as_str()].iter().any(|&count| count > 1);
            (marker.name.clone(), is_shared.then(|| (marker.chromosome.clone(), marker.position)))
        };
        // Each list runs backwards, so that taking its first marker is cheap.
        let mut free = HashMap::<_, Vec<usize>>::new();
        for (at, marker) in theirs.iter().enumerate().rev() {
            free.entry(key(marker)).or_default().push(at);
        }

        let (mut codings, mut weights) =
            (vec![UNUSED; theirs.len()], zeros(theirs.len(), effects.ncols()));
        let (mut absent, mut different) = (Vec::new(), Vec::new());
        for ((marker, mean), effect) in self.0.iter().zip(effects.row_iter()) {
            let candidates = free.entry(key(marker)).or_default();
            let alleles = |at: usize| compare(marker, &theirs[at]);
            let Some(place) = candidates.iter().rposition(|&at| alleles(at) != Alleles::Different)
            else {
                match candidates.last() {
                    Some(&at) => different.push((marker, &theirs[at])),
                    None => absent.push(marker),
                }
                continue;
            };
            let at = candidates.remove(place);
            weights.set_row(at, &effect);
            codings[at] = centred(*mean);
            match alleles(at) {
                Alleles::Same => {}
                Alleles::Swapped => codings[at].swap(0, 3),
                Alleles::Unknown | Alleles::Different => {
                    codings[at] = UNUSED;
                    absent.push(marker);
                }
            }
        }
        if let [(ours, theirs), ..] = different[..] {
            let problem = format!(
                "has other alleles than the model at {} marker(s), such as {} with {} for {}; flip their strand (plink --flip), or exclude them",
                different.len(),
                ours.name,
                theirs.alleles.join("/"),
                ours.alleles.join("/"),
            );
            return Err(Error::of_file(&file.path, problem));
        }
        if 2 * absent.len() > self.0.len() {
            let (count, all, example) = (absent.len(), self.0.len(), &absent[0].name);
            let problem = format!("lacks {count} of the model's {all} markers, such as {example}");
            return Err(Error::of_file(&file.path, problem));
        }
        Ok(Scores {
            values: file.calls.product(&genotypes.rows, &codings, &weights),
            absent: absent.len(),
        })
    }
}
