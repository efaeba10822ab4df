//! Reads NumPy's .npy arrays.

use std::io::{BufRead, BufReader, ErrorKind};

use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar};

use crate::source::{BUFFER_BYTES, Bytes, Source};
use crate::{Error, Place, limits, names};

/// The values converted at a time, unless eight rows hold more.
const BLOCK_VALUES: usize = 1 << 16;

pub(crate) struct Array {
    pub file: String,
    pub rows: usize,
    pub columns: usize,
    /// Whether the file holds one row after another, and not one column after another.
    pub by_rows: bool,
    /// Whether the file's size bears the header out, so that memory may be set aside in advance.
    pub is_complete: bool,
    kind: (TypeChar, u64),
    header: NpyHeader,
    bytes: BufReader<Bytes>,
}

impl Array {
    pub fn open(source: Source) -> Result<Self, Error> {
        let Source { file, bytes, size, .. } = source;
        let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
        let header = NpyHeader::from_reader(&mut bytes)
            .map_err(|cause| Error::io(&file, format!("its .npy header is damaged: {cause}")))?;
        let (rows, columns) = match *header.shape() {
            [rows] => (rows, 1),
            [rows, columns] => (rows, columns),
            ref shape => {
                return Err(Error::ArrayKind { file, found: format!("shape {shape:?}") });
            }
        };
        let DType::Plain(kind) = header.dtype() else {
            return Err(Error::ArrayKind { file, found: "records".into() });
        };
        limits::check(&file, rows, columns)?;
        if rows * columns == 0 {
            return Err(Error::Empty { file });
        }
        let needed = (rows * columns).saturating_mul(kind.size_field());
        let array = Self {
            file,
            rows: rows as usize,
            columns: columns as usize,
            by_rows: header.order() == Order::C,
            is_complete: size.is_some(),
            kind: (kind.type_char(), kind.size_field()),
            header,
            bytes,
        };
        if !array.header.uses_pickled_array() && size.is_some_and(|size| size < needed) {
            return Err(array.wrong_size("fewer"));
        }
        Ok(array)
    }

    /// Hands over the values in the file's order, some whole rows or whole columns at a time.
    pub fn for_each_block(
        self,
        take: impl FnMut(&[f64]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self.kind {
            (TypeChar::Float, 8) => self.read(|value: f64| value, take),
            (TypeChar::Float, 4) => self.read::<f32>(f64::from, take),
            (TypeChar::Int, 8) => self.read(|value: i64| value as f64, take),
            (TypeChar::Int, 4) => self.read::<i32>(f64::from, take),
            (TypeChar::Int, 2) => self.read::<i16>(f64::from, take),
            (TypeChar::Int, 1) => self.read::<i8>(f64::from, take),
            (TypeChar::Uint, 8) => self.read(|value: u64| value as f64, take),
            (TypeChar::Uint, 4) => self.read::<u32>(f64::from, take),
            (TypeChar::Uint, 2) => self.read::<u16>(f64::from, take),
            (TypeChar::Uint, 1) => self.read::<u8>(f64::from, take),
            (TypeChar::Bool, 1) => self.read::<bool>(f64::from, take),
            _ => Err(Error::ArrayKind {
                file: self.file,
                found: format!("type {}", self.header.dtype().descr()),
            }),
        }
    }

    fn read<T: Deserialize>(
        mut self,
        widen: impl Fn(T) -> f64,
        mut take: impl FnMut(&[f64]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let length = if self.by_rows { self.columns } else { self.rows };
        let per_block = length * (BLOCK_VALUES / length).max(if self.by_rows { 8 } else { 1 });
        let too_short = self.wrong_size("fewer");
        let values = NpyFile::with_header(self.header.clone(), &mut self.bytes).data::<T>();
        let mut block = Vec::new();
        for value in values.map_err(|cause| Error::io(&self.file, cause))? {
            match value {
                Ok(value) => block.push(widen(value)),
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Err(too_short),
                Err(cause) => return Err(Error::io(&self.file, cause)),
            }
            if block.len() == per_block {
                take(&block)?;
                block.clear();
            }
        }
        // Reading to the end also makes gzip verify its checksum.
        if !self.bytes.fill_buf().map_err(|cause| Error::io(&self.file, cause))?.is_empty() {
            return Err(self.wrong_size("more"));
        }
        if block.is_empty() { Ok(()) } else { take(&block) }
    }

    fn wrong_size(&self, amount: &'static str) -> Error {
        Error::ArraySize { file: self.file.clone(), rows: self.rows, columns: self.columns, amount }
    }

    /// `row` and `column` count from 0.
    pub fn not_finite(file: &str, row: usize, column: usize, value: f64) -> Error {
        let place =
            Place { file: file.into(), row: row + 1, line: None, column: names::made_up(column) };
        Error::NotFinite { place: Box::new(place), cell: value.to_string() }
    }
}
