//! Histograms as text: a count and its number of k-mers on each line.

use std::io::{BufRead, Read};

use super::{Options, Source, foreign, peek, stream};
use crate::error::{Error, InFile, Result};

const MAX_LINE: u64 = 1 << 16;

/// The rows of `superk histogram`, `kmc_tools` or `jellyfish histo`, under a header or none.
pub(crate) fn read(source: &Source, options: &Options) -> Result<Vec<(u32, u64)>> {
    let name = &source.name;
    let (start, mut stream) = peek(stream(source, options)?).in_file(name)?;
    if let Some(refusal) = foreign(&start) {
        return Err(Error::input(name, refusal));
    }
    let mut rows: Vec<(u32, u64)> = Vec::new();
    let mut total: u64 = 0;
    let mut line = Vec::new();
    for number in 1_u64.. {
        line.clear();
        if stream.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).in_file(name)? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(line.trim_ascii());
        let is_header = number == 1
            && text.starts_with(|first: char| first.is_alphabetic() || first == '"')
            && !text.contains(['\r', '\0']);
        let at_line = |cause: &str| Error::input(name, format!("line {number}: {cause}"));
        if line.len() as u64 == MAX_LINE {
            return Err(at_line("the line is longer than the limit of 64 KiB"));
        } else if text.is_empty() || text.starts_with('#') || is_header {
            continue;
        }
        let row = parse(&text).ok_or_else(|| at_line(not_a_row(&text)))?;
        if rows.last().is_some_and(|before| before.0 >= row.0) {
            return Err(at_line(
                "the counts do not rise; give one histogram, with the count first",
            ));
        }
        total = total.checked_add(row.1).ok_or_else(|| at_line("the k-mers number over 2^64"))?;
        rows.push(row);
    }
    if rows.is_empty() {
        return Err(Error::input(name, "the histogram has no rows"));
    }
    Ok(rows)
}

fn parse(line: &str) -> Option<(u32, u64)> {
    let (count, kmers) = line.split_once([' ', '\t', ',', ';'])?;
    Some((count.parse().ok()?, kmers.trim_start().parse().ok()?))
}

fn not_a_row(line: &str) -> &'static str {
    if line.contains('\r') && !line.contains('\0') {
        "convert the CR line ends to LF or CRLF"
    } else {
        "expected two whole numbers, a count and its k-mers; reads and tables need no \
         --from-histogram"
    }
}
