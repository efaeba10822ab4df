//! The inner loops of the two products, over one strip of markers.
//!
//! A word holds one person's calls at a strip of 32 markers, so each of its bytes holds four. A byte
//! has only 256 values, and so one addition does the work of four multiplications:
//!
//! - For Zw, a table has what each byte adds to a person's sum.
//! - For Zᵀv, each person's v is added to the bucket of their byte, and a marker's sum follows from
//!   the 256 buckets.
//!
//! Each addition serves eight vectors, which fill a cache line. A missing call is a code like the
//! others, and costs nothing more.

use pulp::{Simd, WithSimd};

/// The markers in a word.
pub const STRIP: usize = 32;
/// The vectors that are multiplied together.
pub const LANES: usize = 8;
/// The tables lie a little over 256 entries apart, so that their commonest entries do not compete
/// for one set of the cache.
const TABLE: usize = 256 + 9;

/// The number that each of PLINK's codes stands for at a marker. The codes are: two copies of the
/// first allele, missing, one copy, and none.
pub type Coding = [f64; 4];

/// One row of eight vectors.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn plus<S: Simd>(mut self, simd: S, other: Self) -> Self {
        let (ours, theirs) = (S::as_mut_simd_f64s(&mut self.0).0, S::as_simd_f64s(&other.0).0);
        for at in 0..ours.len() {
            ours[at] = simd.add_f64s(ours[at], theirs[at]);
        }
        self
    }

    #[inline(always)]
    fn times<S: Simd>(mut self, simd: S, factor: f64) -> Self {
        for part in S::as_mut_simd_f64s(&mut self.0).0 {
            *part = simd.mul_f64s(*part, simd.splat_f64s(factor));
        }
        self
    }
}

/// A table, or a set of buckets, for each byte of a word.
pub type Tables = [[Lanes; TABLE]; 8];

pub fn empty_tables() -> Box<Tables> {
    let tables = vec![[Lanes::default(); TABLE]; 8].try_into();
    tables.ok().expect("there is a table for each byte")
}

/// Some people's calls at up to 32 markers.
#[derive(Clone, Copy)]
pub struct Strip<'a> {
    /// Everyone's word.
    pub words: &'a [u64],
    pub people: &'a [usize],
    pub codings: &'a [Coding],
}

#[inline(always)]
fn byte(word: u64, at: usize) -> usize {
    usize::from((word >> (8 * at)) as u8)
}

/// Adds Zᵀ times the people's `values` to the markers' `sums`. The `buckets` begin and end at zero.
pub struct SumByMarker<'a> {
    pub strip: Strip<'a>,
    pub buckets: &'a mut Tables,
    pub values: &'a [Lanes],
    pub sums: &'a mut [Lanes],
}

impl WithSimd for SumByMarker<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { strip, buckets, values, sums } = self;
        for (&person, &value) in strip.people.iter().zip(values) {
            let word = strip.words[person];
            for at in 0..8 {
                let bucket = &mut buckets[at][byte(word, at)];
                *bucket = bucket.plus(simd, value);
            }
        }
        let markers = strip.codings.chunks(4).zip(sums.chunks_mut(4));
        for (buckets, (codings, sums)) in buckets.iter_mut().zip(markers) {
            // The totals for each value of the byte's lower half, and of its upper half.
            let mut halves = [[Lanes::default(); 16]; 2];
            for upper in 0..16 {
                let mut total = Lanes::default();
                for lower in 0..16 {
                    let bucket = std::mem::take(&mut buckets[16 * upper + lower]);
                    halves[0][lower] = halves[0][lower].plus(simd, bucket);
                    total = total.plus(simd, bucket);
                }
                halves[1][upper] = total;
            }
            for (at, (sum, coding)) in sums.iter_mut().zip(codings).enumerate() {
                for (half, total) in halves[at / 2].iter().enumerate() {
                    *sum = sum.plus(simd, total.times(simd, coding[half >> (2 * (at % 2)) & 3]));
                }
            }
        }
    }
}

/// Adds Z times the markers' `weights` to the people's `sums`.
pub struct SumByPerson<'a> {
    pub strip: Strip<'a>,
    pub tables: &'a mut Tables,
    pub weights: &'a [Lanes],
    pub sums: &'a mut [Lanes],
}

impl WithSimd for SumByPerson<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { strip, tables, weights, sums } = self;
        // The last strip may have fewer markers, and the rest then add nothing.
        let mut terms = [[Lanes::default(); 4]; STRIP];
        for ((terms, coding), weight) in terms.iter_mut().zip(strip.codings).zip(weights) {
            for code in 0..4 {
                terms[code] = weight.times(simd, coding[code]);
            }
        }
        for (table, terms) in tables.iter_mut().zip(terms.chunks_exact(4)) {
            let mut lower = [Lanes::default(); 16];
            for half in 0..16 {
                lower[half] = terms[0][half & 3].plus(simd, terms[1][half >> 2]);
            }
            for half in 0..16 {
                let upper = terms[2][half & 3].plus(simd, terms[3][half >> 2]);
                for at in 0..16 {
                    table[16 * half + at] = upper.plus(simd, lower[at]);
                }
            }
        }
        for (&person, sum) in strip.people.iter().zip(sums) {
            let (word, mut total) = (strip.words[person], *sum);
            for at in 0..8 {
                total = total.plus(simd, tables[at][byte(word, at)]);
            }
            *sum = total;
        }
    }
}
