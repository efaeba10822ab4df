//! Some people's genotypes, and their kinship as an operator.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use eigenflow_numerics::dense::{ViewMut, transposed, zeros};
use eigenflow_numerics::{Operator, SymmetricMatrix, require_length, require_memory, require_that};
use eigenflow_tables::Dialect;
use nalgebra::{DMatrix, DVector};

use crate::calls::{Calls, UNUSED};
use crate::markers::not_autosomal;
use crate::strip::Coding;
use crate::{Error, Marker, MarkerCounts, Panel, People, bed, raw};

/// Up to this many people, forming their kinship is cheaper than the tables of packed products.
const FEW_PEOPLE: usize = 256;
/// The numbers that are unpacked at once, where a kinship is formed.
const UNPACKED: usize = 1 << 20;
/// Fewer markers at once would make that product wait for memory.
const LEAST_MARKERS: usize = 256;

/// The copies of the first allele less their `mean`, which a missing call counts as.
pub fn centred(mean: f64) -> Coding {
    [2.0 - mean, 0.0, 1.0 - mean, -mean]
}

fn is_bed(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "bed")
}

/// The files that are read together with this one: a .bed file's .bim and .fam.
pub fn companions(path: &Path) -> Vec<PathBuf> {
    let endings = ["bim", "fam"].into_iter().filter(|_| is_bed(path));
    endings.map(|ending| path.with_extension(ending)).collect()
}

/// All that a file holds.
pub(crate) struct Contents {
    pub path: PathBuf,
    people: People,
    pub markers: Vec<Marker>,
    pub calls: Calls,
    standardized: OnceLock<Standardized>,
}

/// The matrix Z/√m of a file. Prediction has no need of it.
struct Standardized {
    codings: Vec<Coding>,
    /// The markers that are used, and the factors on their centred counts.
    used: Vec<usize>,
    factors: Vec<f64>,
    panel: Arc<Panel>,
    counts: MarkerCounts,
    /// Everyone's kinship with themselves.
    diagonal: DVector<f64>,
}

/// The calls of some or all of the people in a file. A clone or a [selection](Self::select) shares them.
///
/// As an [`Operator`] it is the kinship K = ZZᵀ/m. Z has the count of the first allele at each of m
/// markers, less 2f and over √(2f(1 − f)), with 0 for a missing call. The frequency f is that among
/// everyone in the file, as in a kinship that PLINK forms from it. [`MarkerCounts`] lists the
/// markers that are left out. Products are exact to round-off.
#[derive(Clone)]
pub struct Genotypes {
    pub(crate) file: Arc<Contents>,
    /// The position of each row's person in the file.
    pub(crate) rows: Arc<[usize]>,
}

impl fmt::Debug for Genotypes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (people, markers) = (self.rows.len(), self.file.markers.len());
        write!(formatter, "Genotypes({people} people, {markers} markers, {:?})", self.file.path)
    }
}

impl Genotypes {
    /// Whether this is a .bed file by its name, or a .raw file by its name and its header.
    pub fn are_in(path: &Path, dialect: &Dialect) -> bool {
        let is_raw = path.to_string_lossy().trim_end_matches(".gz").ends_with(".raw");
        is_bed(path) || is_raw && raw::has_header(path, dialect)
    }

    /// Reads a .bed file with the .bim and the .fam beside it, or a .raw file.
    ///
    /// # Errors
    /// A file that is absent, truncated or at odds with its companions, a person who stands twice,
    /// or too little memory.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_as(path.as_ref(), &Dialect::default())
    }

    /// [`Self::read`], with the encoding and the further missing codes of a `dialect`.
    pub fn read_as(path: &Path, dialect: &Dialect) -> Result<Self, Error> {
        let read = if is_bed(path) { bed::read } else { raw::read };
        let (people, markers, calls) = read(path, dialect)?;
        let rows = (0..people.members.len()).collect();
        let standardized = OnceLock::new();
        Ok(Self {
            file: Contents { path: path.into(), people, markers, calls, standardized }.into(),
            rows,
        })
    }

    /// The person in each row.
    pub fn people(&self) -> People {
        self.file.people.select(&self.rows)
    }

    /// All the markers of the file.
    pub fn markers(&self) -> &[Marker] {
        &self.file.markers
    }

    /// How many markers the kinship uses, and why it leaves the others out.
    pub fn counts(&self) -> MarkerCounts {
        self.standardized().counts
    }

    /// The markers that the kinship uses.
    pub fn panel(&self) -> &Arc<Panel> {
        &self.standardized().panel
    }

    /// Only these `rows`, which may repeat. The frequencies stay those of the whole file.
    ///
    /// # Errors
    /// A row past the last.
    pub fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        if let Some(&row) = rows.iter().max() {
            require_that(row < self.size(), "a row", "below the number of people", row as f64)?;
        }
        Ok(Self { file: self.file.clone(), rows: rows.iter().map(|&row| self.rows[row]).collect() })
    }

    /// The effect of a copy of the first allele at each marker of the [panel](Self::panel), where a
    /// fit predicts by K times the `weights`.
    ///
    /// # Panics
    /// If the weights do not have a row for each person.
    pub fn allele_effects(&self, weights: &DMatrix<f64>) -> DMatrix<f64> {
        assert_eq!(weights.nrows(), self.size(), "there is a weight for each person");
        let Standardized { codings, used, factors, .. } = self.standardized();
        let sums = self.file.calls.transposed_product(&self.rows, codings, weights);
        DMatrix::from_fn(used.len(), weights.ncols(), |at, column| {
            factors[at] * sums[(used[at], column)]
        })
    }

    fn standardized(&self) -> &Standardized {
        // A thread that waited inside `get_or_init` could be handed a job that asks again.
        self.file.standardized.get().unwrap_or_else(|| {
            let standardized = self.file.standardize();
            self.file.standardized.get_or_init(|| standardized)
        })
    }
}

impl Contents {
    fn standardize(&self) -> Standardized {
        let (people, markers) = (self.people.members.len(), self.markers.len());
        let everyone: Vec<usize> = (0..people).collect();
        let ones = DMatrix::repeat(people, 1, 1.0);
        let total =
            |coding| self.calls.transposed_product(&everyone, &vec![coding; markers], &ones);
        let (copies, called) = (total([2.0, 0.0, 1.0, 0.0]), total([1.0, 0.0, 1.0, 1.0]));

        let (mut counts, mut kept) = (MarkerCounts::default(), Vec::new());
        let not_autosomal = not_autosomal(&self.markers);
        for (at, marker) in self.markers.iter().enumerate() {
            if not_autosomal.contains(&marker.chromosome.as_str()) {
                counts.not_autosomal += 1;
            } else if marker.position < 0 {
                counts.unplaced += 1;
            } else if copies[at] == 0.0 || copies[at] == 2.0 * called[at] {
                counts.monomorphic += 1;
            } else {
                counts.missing_calls += people - called[at] as usize;
                kept.push((at, copies[at] / called[at]));
            }
        }
        counts.used = kept.len();
        let (mut codings, mut factors) = (vec![UNUSED; markers], Vec::new());
        for &(at, mean) in &kept {
            let factor = (mean * (1.0 - 0.5 * mean) * counts.used as f64).sqrt().recip();
            codings[at] = centred(mean).map(|value| value * factor);
            factors.push(factor);
        }
        let squares: Vec<Coding> =
            codings.iter().map(|coding| coding.map(|value| value * value)).collect();
        let diagonal = self.calls.product(&everyone, &squares, &DMatrix::repeat(markers, 1, 1.0));
        let panel =
            Panel(kept.iter().map(|&(at, mean)| (self.markers[at].clone(), mean)).collect());
        Standardized {
            codings,
            used: kept.iter().map(|&(at, _)| at).collect(),
            factors,
            panel: panel.into(),
            counts,
            diagonal: diagonal.column(0).into(),
        }
    }
}

impl Operator for Genotypes {
    fn size(&self) -> usize {
        self.rows.len()
    }

    fn apply(&self, block: &DMatrix<f64>) -> Result<DMatrix<f64>, eigenflow_numerics::Error> {
        require_length("rows in the block", self.size(), block.nrows())?;
        Ok(self.file.calls.kernel_product(&self.rows, &self.standardized().codings, block))
    }

    fn diagonal(&self) -> Option<DVector<f64>> {
        Some(self.standardized().diagonal.select_rows(self.rows.iter()))
    }

    fn among(&self, rows: &[usize]) -> Option<Box<dyn Operator + '_>> {
        let some = self.select(rows).ok()?;
        if !(1..=FEW_PEOPLE).contains(&rows.len()) {
            return Some(Box::new(some));
        }
        let values: Vec<f64> = some.to_dense().ok()?.data.into();
        Some(Box::new(SymmetricMatrix::from_values(rows.len(), values.into()).ok()?))
    }

    fn to_dense(&self) -> Result<DMatrix<f64>, eigenflow_numerics::Error> {
        let (size, Standardized { codings, used, .. }) = (self.size(), self.standardized());
        if size > FEW_PEOPLE {
            require_memory("the kinship", &[size, size])?;
        }
        let mut kinship = zeros(size, size);
        let at_once = (UNPACKED / size.max(1)).max(LEAST_MARKERS);
        for markers in used.chunks(at_once) {
            let numbers = self.file.calls.unpack(&self.rows, codings, markers);
            ViewMut::from(&mut kinship).add_lower_product(
                1.0,
                (&numbers).into(),
                transposed(&numbers),
            );
        }
        kinship.fill_upper_triangle_with_lower_triangle();
        Ok(kinship)
    }
}
