//! From files to the library's inputs.

mod joined;
mod kernel;
mod linking;
mod new_rows;
mod plink;
mod reader;
mod reading;
mod roles;
mod sheet;

pub use linking::{JoinOptions, Linking, MatchBy};
pub use new_rows::{Loaded, Needs, NewRows};
pub use reader::Reader;
pub use roles::{Dataset, Extras, Roles};
