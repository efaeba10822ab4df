//! Reads tables, arrays and kernel matrices as people save them.
//!
//! A file's form comes from its content, never its name. Where the content allows two readings,
//! the [`Error`] names the option of [`Dialect`] that settles it.

mod cell;
mod column;
mod error;
mod ids;
mod layout;
mod limits;
mod lines;
mod matrix;
mod names;
mod npy;
mod records;
mod source;
mod table;
mod text;

pub use column::{Cells, read_cells};
pub use error::{Error, Place};
pub use ids::{ids_file, read_ids};
pub use lines::read_lines;
pub use matrix::{Matrix, read_matrix};
pub use names::{find, select};
pub use table::{Column, Table, read_table};

/// How a text file is written. What is `None` is worked out from the file's first lines.
#[derive(Debug, Default, Clone)]
pub struct Dialect {
    /// The byte between cells. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    /// The decimal mark, a point or a comma. The other one may then group thousands.
    pub decimal: Option<u8>,
    /// The line of column names, counted from 1. With 0 there is none, and columns are `x1`, `x2`, …
    pub header_line: Option<usize>,
    /// A label such as `windows-1252`. The default is UTF-8, and a byte-order mark overrides both.
    pub encoding: Option<String>,
    /// More codes for a missing cell of a table. One that is a number matches however it is written.
    pub missing: Vec<String>,
}
