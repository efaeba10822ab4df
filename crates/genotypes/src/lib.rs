//! Genotypes from PLINK's files, kept at two bits a call.
//!
//! [`Genotypes`] is an [`Operator`](eigenflow_numerics::Operator): it multiplies by the kinship
//! K = ZZᵀ/m without forming Z or K. A [`Panel`] carries the markers of a fit to another file, and
//! [`read_kinship`] reads a K that PLINK or GCTA has formed.
//!
//! Nothing here fits a model or pairs the people with their traits.

mod bed;
mod calls;
mod error;
mod genotypes;
mod kinship;
mod markers;
mod panel;
mod people;
mod raw;
mod strip;

pub use error::Error;
pub use genotypes::{Genotypes, companions};
pub use kinship::{is_kinship, read_kinship};
pub use markers::{Marker, MarkerCounts};
pub use panel::{Panel, Scores};
pub use people::People;
