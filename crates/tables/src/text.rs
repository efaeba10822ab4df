//! A text file as a header and batches of rows of equal width.

use std::io::{BufRead, Cursor, Read};

use crate::cell::{self, Notation, is_numeric};
use crate::layout::{Sample, Start, used_width};
use crate::records::{Record, Records};
use crate::source::{self, Bytes, Source};
use crate::{Dialect, Error, limits};

/// The layout comes from this much text, and from at least [`SAMPLE_LINES`] lines however long.
const SAMPLE_BYTES: usize = 1 << 18;
const SAMPLE_LINES: usize = 5;
/// A hundred bytes for each of the most columns allowed.
const MAX_LINE_BYTES: u64 = 100 * limits::MAX_COLUMNS;
/// A batch this small stays in the processor's cache between splitting and converting.
const BATCH_CELLS: usize = 1 << 16;
/// With this many rows, a batch fills a cache line of each column.
const MIN_BATCH_ROWS: usize = 8;
const TOTALS: [&str; 5] = ["total", "totals", "total:", "grand total", "sum"];

/// What a first line of numbers means when no option says.
#[derive(PartialEq)]
pub(crate) enum Headerless {
    Refuse,
    Accept,
}

pub(crate) struct Text {
    pub file: String,
    /// One for each column, with `""` above an index.
    pub names: Option<Vec<String>>,
    /// Whether the names might be a first row of numbers.
    pub names_in_doubt: bool,
    /// The header's line, or else that of the first row.
    pub line: usize,
    pub notation: Notation,
    /// Whether the first row starts with something other than a number.
    pub starts_with_label: bool,
    /// A slight overestimate from the file's size, or 0 if that is unknown.
    pub expected_rows: usize,
    pub rows: Rows,
}

pub(crate) struct Rows {
    file: String,
    records: Records<Bytes>,
    first_line: usize,
    pub width: usize,
    count: usize,
    /// How many rows so far are labelled as totals, and the latest row's line if it is one.
    totals: (usize, Option<usize>),
}

impl Text {
    pub fn open(source: Source, dialect: &Dialect, headerless: Headerless) -> Result<Self, Error> {
        let Source { file, bytes, size, .. } = source;
        check(dialect)?;
        let mut text = source::decode(bytes, dialect.encoding.as_deref())?;
        let skip = dialect.header_line.unwrap_or(0);
        let (head, lines) = read_head(&file, &mut text, skip)?;
        if is_binary(&head) {
            return Err(Error::Format { file, format: "binary data" });
        }
        let mut sample = match dialect.delimiter {
            Some(delimiter) => Sample::new(&head, delimiter, skip),
            None => Sample::infer(&head, skip),
        };
        if dialect.delimiter.is_none() && may_be_one_column(&sample, &head) {
            match dialect.decimal {
                Some(b',') => sample = Sample::undivided(&head, skip),
                None => return Err(Error::CommaRole { file }),
                Some(_) => {}
            }
        }
        if sample.records.is_empty() {
            Records::new(&file, &head[..], sample.delimiter).read(&mut Record::default())?;
            return Err(Error::Empty { file });
        }
        let (at, start) = if skip == 0 { sample.start() } else { (0, Start::Header) };
        let first = &sample.records[at];
        let line = first.line;
        let names_in_doubt = dialect.header_line.is_none() && matches!(start, Start::Ids);
        let has_header = match (dialect.header_line, start) {
            (Some(0), _) => false,
            (Some(given), _) if given != line => {
                return Err(Error::HeaderLine { file, line: given });
            }
            (_, Start::Header) => true,
            _ if headerless == Headerless::Refuse => return Err(Error::NoHeader { file, line }),
            (_, start) => matches!(start, Start::Ids),
        };
        let body = &sample.records[at + usize::from(has_header)..];
        let names = has_header.then(|| names(&file, first, body, sample.width)).transpose()?;
        let width = names.as_ref().map_or_else(|| used_width(body).min(sample.width), Vec::len);
        limits::check(&file, 0, width as u64)?;

        let cells = body.iter().flat_map(|record| &record.cells);
        let notation = dialect
            .decimal
            .map_or_else(|| Notation::infer(cells, sample.delimiter), Notation::given);
        let starts_with_label = body.first().is_some_and(|row| !is_numeric(&row.cells[0]));
        let expected_rows = expected_rows(size, &head, lines, width);
        let text: Bytes = Box::new(Cursor::new(head).chain(text));
        let mut records = Records::new(&file, text, sample.delimiter);
        records.one_column = width == 1;
        let first_line = line + usize::from(has_header);
        let rows =
            Rows { file: file.clone(), records, first_line, width, count: 0, totals: (0, None) };
        Ok(Self {
            file,
            names,
            names_in_doubt,
            line,
            notation,
            starts_with_label,
            expected_rows,
            rows,
        })
    }
}

fn check(dialect: &Dialect) -> Result<(), Error> {
    let (option, byte, expected) = match (dialect.delimiter, dialect.decimal) {
        (Some(byte @ (b'"' | b'\n' | b'\r' | 0x1a | 0x80..)), _) => {
            ("--delimiter", byte, "one ASCII character, other than a quote or a line end")
        }
        (_, Some(byte)) if !b".,".contains(&byte) => ("--decimal", byte, "a point or a comma"),
        _ => return Ok(()),
    };
    Err(Error::Option { option, value: char::from(byte).into(), expected })
}

/// Whether the start has what text in no encoding has: a run of zero bytes, or many control codes.
/// About one in ten random bytes is such a code.
fn is_binary(head: &[u8]) -> bool {
    let end = head.iter().rposition(|&byte| byte != 0).unwrap_or(0);
    let start = &head[..end.min(4096)];
    let controls = start.iter().filter(|byte| matches!(byte, 1..=8 | 14..=25 | 28..=31)).count();
    start.windows(4).any(|run| run == [0; 4]) || 50 * controls > start.len().max(50)
}

/// The first lines, and their number.
fn read_head(file: &str, text: &mut impl BufRead, skip: usize) -> Result<(Vec<u8>, usize), Error> {
    let (mut head, mut lines) = (Vec::new(), 0);
    while head.len() < SAMPLE_BYTES || lines < skip.saturating_add(SAMPLE_LINES) {
        let line = text.take(MAX_LINE_BYTES).read_until(b'\n', &mut head);
        match line.map_err(|cause| Error::io(file, cause))? as u64 {
            0 => break,
            MAX_LINE_BYTES => {
                return Err(Error::TooLarge {
                    file: file.into(),
                    what: "bytes in a line",
                    limit: MAX_LINE_BYTES,
                });
            }
            _ => lines += 1,
        }
    }
    Ok((head, lines))
}

fn expected_rows(size: Option<u64>, head: &[u8], lines: usize, width: usize) -> usize {
    // The first line is left out: names are often far longer than the numbers below them.
    let body = head.len() - memchr::memchr(b'\n', head).unwrap_or(0);
    let rows = size.unwrap_or(0) as f64 / body as f64 * lines.saturating_sub(1) as f64;
    let most = size.unwrap_or(0).min(limits::MAX_CELLS) / width as u64;
    ((1.02 * rows) as u64).min(most) as usize
}

/// Whether the file is like `y` above `1,5`. That is either one column with decimal commas, or R's
/// header without a cell for the row names.
fn may_be_one_column(sample: &Sample, text: &[u8]) -> bool {
    if (sample.delimiter, sample.width) != (b',', 2) {
        return false;
    }
    let at = sample.start().0;
    let header = &sample.records[at];
    let mut below = text.split(|&byte| byte == b'\n').skip(header.line);
    header.cells.len() == 1 && below.all(|line| !line.contains(&b',') || is_numeric(line))
}

fn names(file: &str, header: &Record, body: &[Record], width: usize) -> Result<Vec<String>, Error> {
    let name = |cell: &[u8]| {
        let name = cell::text(cell).filter(|_| !cell.starts_with(b"\0"));
        name.filter(|name| !name.contains('\0')).map(String::from)
    };
    let names: Option<Vec<_>> = header.cells.iter().map(name).collect();
    let mut names =
        names.ok_or_else(|| Error::Encoding { file: file.into(), line: header.line })?;
    // numpy.savetxt puts "# " before the names.
    if names[0] == "#" && names.len() > width {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.starts_with("of ")) {
        names[0] = name.into();
    }
    // PLINK 2 marks its header as a comment.
    if ["#FID", "#IID"].contains(&names[0].as_str()) {
        names[0].remove(0);
    }
    let used = used_width(body);
    if names.len() + 1 == width && used >= width {
        names.insert(0, String::new());
    }
    while names.len() > used && names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    Ok(names)
}

impl Rows {
    /// Hands over each batch with the number of rows before it, while another thread splits the
    /// next batch. Returns the number of rows.
    pub fn for_each_batch(
        mut self,
        mut convert: impl FnMut(usize, &[Record]) -> Result<(), Error> + Send,
    ) -> Result<usize, Error> {
        let (mut batch, mut next) = (Vec::new(), Vec::new());
        self.fill(&mut batch)?;
        while !batch.is_empty() {
            let before = self.count - batch.len();
            let (filled, converted) =
                rayon::join(|| self.fill(&mut next), || convert(before, &batch));
            converted.and(filled)?;
            std::mem::swap(&mut batch, &mut next);
        }
        match (self.count, self.totals) {
            (0, _) => Err(Error::Empty { file: self.file }),
            (_, (1, Some(line))) => Err(Error::Totals { file: self.file, line }),
            (count, _) => Ok(count),
        }
    }

    fn fill(&mut self, batch: &mut Vec<Record>) -> Result<(), Error> {
        batch.resize_with((BATCH_CELLS / self.width).clamp(MIN_BATCH_ROWS, 4096), Record::default);
        let mut filled = 0;
        while filled < batch.len() && self.records.read(&mut batch[filled])? {
            if batch[filled].line >= self.first_line {
                self.admit(&batch[filled])?;
                filled += 1;
            }
        }
        batch.truncate(filled);
        limits::check(&self.file, self.count as u64, self.width as u64)
    }

    fn admit(&mut self, row: &Record) -> Result<(), Error> {
        let (line, expected, found) = (row.line, self.width, row.cells.len());
        if found < expected || (expected..found).any(|at| !row.cells[at].trim_ascii().is_empty()) {
            return Err(Error::Ragged { file: self.file.clone(), line, expected, found });
        }
        if expected == 1 && row.after_gap {
            return Err(Error::BlankLine { file: self.file.clone(), line: line - 1 });
        }
        let label = row.cells[0].trim_ascii();
        let is_total = TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes()));
        self.totals = (self.totals.0 + usize::from(is_total), is_total.then_some(line));
        self.count += 1;
        Ok(())
    }
}
