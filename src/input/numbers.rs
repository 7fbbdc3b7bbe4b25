//! Files of numbers: text with one a line, and `.npy`.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use npyz::{DType, NpyHeader};

use super::decode::{ByteStream, peek, stream};
use super::dump::{unquoted, without_empty_cells};
use super::options::Options;
use super::sniff::foreign;
use super::source::Source;
use crate::error::{Error, InFile, Result, Setting};
use crate::pipeline::Pipeline;

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const MAX_LINE: usize = 1 << 16;

/// Consecutive values: the integers, then the floats. No integer follows a float of any earlier
/// stretch, since from the first float on every value is one.
#[derive(Default)]
pub(crate) struct Numbers {
    pub file: Arc<str>,
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    bytes: Vec<u8>,
    /// `None` is text.
    item: Option<NpyType>,
    last: bool,
    /// The lines or array items so far.
    places: u64,
    fault: Option<String>,
    /// The place of the first float, if it was written as an integer too large for 64 bits.
    oversized: Option<u64>,
}

#[derive(Clone, Copy)]
struct NpyType {
    size: usize,
    is_float: bool,
    is_big_endian: bool,
}

impl Numbers {
    pub fn make_floats(&mut self) {
        self.floats.splice(..0, self.integers.drain(..).map(|integer| integer as f64));
    }

    fn parse(&mut self) {
        self.integers.clear();
        self.floats.clear();
        (self.places, self.oversized) = (0, None);
        let bytes = std::mem::take(&mut self.bytes);
        let outcome = match self.item {
            Some(item) => {
                bytes.chunks_exact(item.size).try_for_each(|bytes| self.take_item(item, bytes))
            }
            None => bytes
                .split_inclusive(|&byte| byte == b'\n')
                .try_for_each(|line| self.take_line(line)),
        };
        (self.bytes, self.fault) = (bytes, outcome.err());
    }

    fn take_item(&mut self, item: NpyType, bytes: &[u8]) -> Result<(), String> {
        self.places += 1;
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if item.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        };
        match (item.is_float, item.size) {
            (true, 4) => return self.take_float(f32::from_bits(bits as u32).into()),
            (true, _) => return self.take_float(f64::from_bits(bits)),
            (false, 4) => self.integers.push((bits as i32).into()),
            (false, _) => self.integers.push(bits as i64),
        }
        Ok(())
    }

    fn take_line(&mut self, line: &[u8]) -> Result<(), String> {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        self.places += 1;
        if line.len() > MAX_LINE {
            return Err("the line is longer than the limit of 64 KiB".into());
        }
        let cell = without_empty_cells(line);
        if cell.is_empty() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(unquoted(cell).trim_ascii());
        if self.floats.is_empty() {
            match text.parse::<i64>() {
                Ok(integer) => {
                    self.integers.push(integer);
                    return Ok(());
                }
                Err(error)
                    if matches!(error.kind(), PosOverflow | NegOverflow)
                        && !text.contains(['.', 'e', 'E']) =>
                {
                    self.oversized = Some(self.places);
                }
                Err(_) => {}
            }
        }
        self.take_float(text.parse().map_err(|_| not_a_number(&text))?)
    }

    fn take_float(&mut self, float: f64) -> Result<(), String> {
        self.floats.push(float);
        match float {
            _ if float.is_finite() => Ok(()),
            _ if float.is_nan() => Err("NaN is not allowed".into()),
            _ => Err("infinity, or a number too large for a double, is not allowed".into()),
        }
    }
}

fn not_a_number(text: &str) -> String {
    let hint = match text {
        _ if is_missing(text) => "; remove the missing values",
        _ if text.contains('\r') => "; convert the CR line ends to LF or CRLF",
        _ if text.contains([',', ';', '\t', ' ']) => {
            "; give one column, with a decimal point and no thousands separator"
        }
        _ => "",
    };
    format!("{:?} is not a number{hint}", String::from_iter(text.chars().take(40)))
}

/// Whether a cell is how R, Python, a database or a spreadsheet writes that it has no value.
fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 12] =
        ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nat", "nd", "nil", "none", "null", "missing"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a first line names the column. A value does not, be it quoted, missing or not finite.
fn is_header(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(without_empty_cells(line));
    let first_cell = text.split([',', ';', '\t']).next().unwrap_or_default();
    let value = first_cell.trim_matches(['"', '\'', ' ']);
    let starts_a_word = |first: char| first.is_alphabetic() || "\"'\u{fffd}".contains(first);
    text.starts_with(starts_a_word)
        && value.parse::<f64>().is_err()
        && !is_missing(value)
        && !text.contains(['\r', '\0'])
        && line.len() <= MAX_LINE
}

struct NumberReader {
    name: Arc<str>,
    stream: ByteStream,
    /// An array's items, and how many are left.
    array: Option<(NpyType, u64)>,
    /// Whether text has had a line that is not blank.
    has_begun: bool,
}

impl NumberReader {
    fn open(source: &Source, options: &Options) -> Result<Self> {
        let (start, mut stream) = peek(stream(source, options)?).in_file(&source.name)?;
        if let Some(refusal) = foreign(&start) {
            return Err(Error::input(&source.name, refusal));
        }
        if matches!(start.trim_ascii_start(), [b'>' | b'@', ..]) {
            let cause = "it holds sequences, not numbers; say what to measure of them";
            return Err(Error::refusal(&source.name, cause, &[Setting::Measure]));
        }
        let array = start
            .starts_with(NPY_MAGIC)
            .then(|| array_header(&mut stream))
            .transpose()
            .in_file(&source.name)?;
        Ok(Self { name: source.name.clone(), stream, array, has_begun: false })
    }

    /// Reads about `size` bytes of whole lines or items. Returns whether the file has ended.
    fn read(&mut self, size: usize, bytes: &mut Vec<u8>) -> io::Result<bool> {
        bytes.clear();
        let Some((item, left)) = &mut self.array else {
            self.stream.by_ref().take(size as u64).read_to_end(bytes)?;
            self.stream.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', bytes)?;
            let mut lines = bytes.split_inclusive_mut(|&byte| byte == b'\n');
            if let Some(first) =
                lines.find(|line| self.has_begun || !without_empty_cells(line).is_empty())
            {
                if !self.has_begun && is_header(first) {
                    first.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                }
                self.has_begun = true;
            }
            return Ok(self.stream.fill_buf()?.is_empty());
        };
        let items = (*left).min(size.div_ceil(item.size) as u64);
        *left -= items;
        self.stream.by_ref().take(items * item.size as u64).read_to_end(bytes)?;
        if bytes.len() < items as usize * item.size {
            return Err(io::Error::other("the .npy file is truncated"));
        } else if *left == 0 && !self.stream.fill_buf()?.is_empty() {
            return Err(io::Error::other("the .npy file has bytes after its array"));
        }
        Ok(*left == 0)
    }
}

fn array_header(stream: &mut ByteStream) -> io::Result<(NpyType, u64)> {
    let header = NpyHeader::from_reader(stream)
        .map_err(|error| io::Error::other(format!("truncated or corrupt .npy header: {error}")))?;
    let kind = match header.dtype() {
        DType::Plain(kind) => kind.to_string(),
        other => other.descr(),
    };
    match (kind.as_bytes(), header.shape()) {
        (&[order @ (b'<' | b'>'), letter @ (b'i' | b'f'), size @ (b'4' | b'8')], &[count]) => Ok((
            NpyType {
                size: usize::from(size - b'0'),
                is_float: letter == b'f',
                is_big_endian: order == b'>',
            },
            count,
        )),
        (_, shape) => Err(io::Error::other(format!(
            "the array must be 1-D and of i32, i64, f32 or f64, but is {kind} of shape {shape:?}"
        ))),
    }
}

/// The stages that fill each item's numbers. With `floats`, integers are read as floats.
pub(crate) fn stages<'a, T: Default + Send + 'a>(
    sources: &'a [Source],
    options: &'a Options,
    mut floats: bool,
    of: fn(&mut T) -> &mut Numbers,
) -> Pipeline<'a, T> {
    let (mut sources, mut open) = (sources.iter(), None);
    let (mut places, mut values) = (0, 0);
    Pipeline::new(move |item| {
        if open.is_none() {
            open = sources.next().map(|source| NumberReader::open(source, options)).transpose()?;
        }
        let (Some(reader), numbers) = (&mut open, of(item)) else { return Ok(false) };
        (numbers.file, numbers.item) = (reader.name.clone(), reader.array.map(|array| array.0));
        numbers.last = reader.read(options.chunk_size, &mut numbers.bytes).in_file(&reader.name)?;
        open.take_if(|_| numbers.last);
        Ok(true)
    })
    .parallel(move |item| {
        of(item).parse();
        Ok(())
    })
    .ordered(move |item| {
        let numbers = of(item);
        let unit = if numbers.item.is_some() { "value" } else { "line" };
        let fail = |place: u64, cause: &str| {
            Err(Error::input(&numbers.file, format!("{unit} {}: {cause}", places + place)))
        };
        match (numbers.oversized, &numbers.fault) {
            (Some(place), _) if !floats && (place < numbers.places || numbers.fault.is_none()) => {
                return fail(
                    place,
                    "overflow: the integer does not fit in 64 bits; add `.0` to make it a float",
                );
            }
            (_, Some(cause)) => return fail(numbers.places, cause),
            _ => {}
        }
        if floats {
            numbers.make_floats();
        }
        floats |= !numbers.floats.is_empty();
        (places, values) =
            (places + numbers.places, values + numbers.integers.len() + numbers.floats.len());
        if numbers.last && std::mem::take(&mut values) == 0 {
            return Err(Error::input(&numbers.file, "there are no values"));
        }
        places *= u64::from(!numbers.last);
        Ok(())
    })
}
