//! Splits text into records that know their line.

use std::io::{Chain, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::Error;
use crate::source::BUFFER_BYTES;

/// A mark that is put after the text. The parser accepts a quote that never closes, and lets
/// it swallow the rest of the file. This mark then turns up inside a cell, and not as a line of its own.
const END: &[u8] = b"\n\x1a\n";

#[derive(Default, Clone)]
pub(crate) struct Record {
    pub cells: ByteRecord,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// Whether an empty line, or one of bare delimiters, comes just before it.
    pub after_gap: bool,
    /// How many rows of bare delimiters come just before it.
    pub empty_before: usize,
}

pub(crate) struct Records<R> {
    file: String,
    parser: Reader<Chain<R, &'static [u8]>>,
    delimiter: u8,
    spare: ByteRecord,
    /// With one column, `""` is how pandas writes a missing value. Otherwise it is a blank row.
    pub one_column: bool,
}

impl<R: Read> Records<R> {
    pub fn new(file: &str, text: R, delimiter: u8) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(text.chain(END));
        Self { file: file.into(), parser, delimiter, spare: ByteRecord::new(), one_column: false }
    }

    /// Reads the next record that is not blank, and says whether there was one.
    pub fn read(&mut self, record: &mut Record) -> Result<bool, Error> {
        let expected_line = self.parser.position().line() as usize;
        record.empty_before = 0;
        loop {
            let cells = &mut record.cells;
            let start = self.parser.position().line() as usize;
            let found = self.parser.read_byte_record(cells);
            if !found.map_err(|cause| Error::io(&self.file, cause))? {
                return Ok(false);
            }
            let end = self.parser.position().line() as usize;
            let mut breaks = 0;
            if end > start + 1 {
                breaks = memchr::memchr_iter(b'\n', cells.as_slice()).count();
            }
            if cells.as_slice().ends_with(END) {
                return Err(Error::Quote { file: self.file.clone(), line: end - breaks });
            }
            let quoted_empty = self.one_column && cells.len() == 1 && cells[0].is_empty();
            let is_filler = |byte: &u8| byte.is_ascii_whitespace() || *byte == END[1];
            if !quoted_empty && cells.as_slice().iter().all(is_filler) {
                record.empty_before += usize::from(cells.len() > 1 && self.delimiter != b' ');
                continue;
            }
            if self.delimiter == b' ' && !quoted_empty && cells.iter().any(<[u8]>::is_empty) {
                self.spare.clear();
                self.spare.extend(cells.iter().filter(|cell| !cell.is_empty()));
                std::mem::swap(cells, &mut self.spare);
            }
            record.line = end - breaks - 1;
            record.after_gap = record.line > expected_line;
            return Ok(true);
        }
    }
}
