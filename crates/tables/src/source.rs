//! Opens a file or standard input, and turns it into bytes of an array or of UTF-8 text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::Error;

pub(crate) type Bytes = Box<dyn Read + Send>;

pub(crate) const BUFFER_BYTES: usize = 1 << 16;

/// Files that people bring by mistake, by their first bytes.
const OTHER_FORMATS: [(&[u8], &str); 10] = [
    (b"PK\x03\x04", "a zip archive, such as .xlsx or .npz"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1\x15", "a Parquet file"),
    (b"ARROW1\0", "a Feather file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (b"\xfd7zXZ", "compressed with xz"),
    (b"\x6c\x1b\x01", "a PLINK .bed file"),
    (b"BZh91AY&", "compressed with bzip2"),
    (b"\0\0\0\0", "binary data"),
];

pub(crate) struct Source {
    /// The name that messages use.
    pub file: String,
    pub bytes: Bytes,
    /// The length of `bytes`, unless they come from a pipe or from gzip.
    pub size: Option<u64>,
    pub is_array: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let piped = path == Path::new("-");
        let file = if piped { "standard input".into() } else { path.display().to_string() };
        let failed = |cause| Error::io(&file, cause);
        let (mut bytes, mut size): (Bytes, _) = if piped {
            (Box::new(io::stdin()), None)
        } else {
            let opened = File::open(path).map_err(failed)?;
            let about = opened.metadata().map_err(failed)?;
            (Box::new(opened), about.is_file().then_some(about.len()))
        };
        let mut magic = peek(&mut bytes).map_err(failed)?;
        if magic.starts_with(b"\x1f\x8b") {
            (bytes, size) = (Box::new(MultiGzDecoder::new(bytes)), None);
            magic = peek(&mut bytes).map_err(failed)?;
        }
        if let Some((_, format)) = OTHER_FORMATS.iter().find(|(m, _)| magic.starts_with(m)) {
            return Err(Error::Format { file, format });
        }
        Ok(Self { file, bytes, size, is_array: magic.starts_with(b"\x93NUMPY") })
    }
}

fn peek(bytes: &mut Bytes) -> io::Result<Vec<u8>> {
    let mut first = Vec::new();
    bytes.by_ref().take(8).read_to_end(&mut first)?;
    let rest = std::mem::replace(bytes, Box::new(io::empty()));
    *bytes = Box::new(Cursor::new(first.clone()).chain(rest));
    Ok(first)
}

/// The text as UTF-8, with every line ended by `\n`.
pub(crate) fn decode(bytes: Bytes, label: Option<&str>) -> Result<BufReader<Bytes>, Error> {
    let encoding = label.map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| Error::Option {
            option: "--encoding",
            value: label.into(),
            expected: "a label such as utf-8, utf-16le, windows-1252 or shift_jis",
        })
    });
    let text = DecodeReaderBytesBuilder::new()
        .encoding(encoding.transpose()?)
        .bom_override(true)
        .strip_bom(true)
        .build(bytes);
    let text = LineEnds { text: BufReader::with_capacity(BUFFER_BYTES, text), after_return: false };
    Ok(BufReader::new(Box::new(text)))
}

/// Turns CRLF and CR into LF, since the CSV parser's line count is right only for LF.
struct LineEnds<R> {
    text: R,
    after_return: bool,
}

impl<R: BufRead> Read for LineEnds<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if std::mem::take(&mut self.after_return) && self.text.fill_buf()?.starts_with(b"\n") {
            self.text.consume(1);
        }
        let ready = self.text.fill_buf()?;
        let ready = &ready[..ready.len().min(out.len())];
        let found = memchr::memchr(b'\r', ready);
        let length = found.map_or(ready.len(), |at| at + 1);
        out[..length].copy_from_slice(&ready[..length]);
        if let Some(at) = found {
            (out[at], self.after_return) = (b'\n', true);
        }
        self.text.consume(length);
        Ok(length)
    }
}
