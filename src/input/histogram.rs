//! Histograms as text: a count and its number of k-mers on each line.

use std::io::{BufRead, Read};

use super::decode::{peek, stream};
use super::dump::{SEPARATORS, content, parse_whole, unquoted};
use super::options::Options;
use super::sniff::foreign;
use super::source::Source;
use crate::dna::MAX_K;
use crate::error::{Error, InFile, Result};

const MAX_LINE: u64 = 1 << 16;
/// The comment in which KAT states k.
const KAT_K: &[u8] = b"# Kmer value:";
/// The cells that would otherwise turn their row into a comment.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NAME?"];
/// The count of the last row of `Histex -G`.
const HISTEX_LAST: u32 = 1000;

/// The histogram of superk, KMC, Jellyfish, KAT, ntCard, meryl or `Histex -G`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct HistogramFile {
    /// Pairs of a count and its number of k-mers, in rising order.
    pub rows: Vec<(u32, u64)>,
    /// The length of the k-mers, if the file states it.
    pub k: Option<usize>,
    pub ending: Ending,
}

/// What a histogram's file says about the counts past its last row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Ending {
    #[default]
    Unknown,
    /// The last row has as many k-mers as keep the sum of all counts whole, as in `Histex -G`.
    WholeLastRow,
    /// The sum of all counts is this: ntCard's `F1`.
    Total(u64),
}

pub(crate) fn read(source: &Source, options: &Options) -> Result<HistogramFile> {
    let name = &source.name;
    let (start, mut stream) = peek(stream(source, options)?).in_file(name)?;
    if let Some(refusal) = other_form(&start).or_else(|| foreign(&start)) {
        return Err(Error::input(name, refusal));
    }
    let mut parser = HistogramParser::default();
    let mut line = Vec::new();
    for number in 1_u64.. {
        line.clear();
        // Enough is read to show that a line is too long.
        if stream.by_ref().take(MAX_LINE + 2).read_until(b'\n', &mut line).in_file(name)? == 0 {
            break;
        }
        parser
            .take(&line)
            .map_err(|cause| Error::input(name, format!("line {number}: {cause}")))?;
    }
    parser.finish().map_err(|cause| Error::input(name, cause))
}

/// The refusal of another tool's histogram that is no plain list of rows.
fn other_form(start: &[u8]) -> Option<&'static str> {
    let text = start.trim_ascii_start();
    if is_fastk(start) {
        Some("this is FastK's binary histogram; convert it with `Histex -G`")
    } else if text.starts_with(b"Histogram of ") && memchr::memmem::find(text, b"Freq:").is_some() {
        Some("this is the display of FastK's Histex; give the rows of `Histex -G`")
    } else if text.starts_with(b"Number of ") && memchr::memmem::find(text, b"that are:").is_some()
    {
        Some("these are meryl's statistics; give the rows of `meryl histogram`")
    } else {
        None
    }
}

/// FastK's `.hist` begins with k, the lowest count and the highest, in 32 bits each.
fn is_fastk(start: &[u8]) -> bool {
    let ([k, low, high, ..], _) = start.as_chunks::<4>() else { return false };
    let [k, low, high] = [k, low, high].map(|bytes| u32::from_le_bytes(*bytes));
    (1..1024).contains(&k) && (1..=high).contains(&low) && high < 1 << 15
}

#[derive(Default)]
struct HistogramParser {
    file: HistogramFile,
    distinct: u64,
    has_header: bool,
    /// Whether each row begins with its number, as R and pandas write it under an empty name.
    has_row_names: bool,
    /// Whether a row has no k-mer or a blank between its cells, as none of Histex has.
    is_unlike_histex: bool,
}

impl HistogramParser {
    fn take(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let text = content(line)?;
        if let Some(stated) = line.strip_prefix(KAT_K) {
            let k = parse_whole(content(stated)?).filter(|k| (1..=MAX_K as u64).contains(k));
            self.file.k = Some(k.ok_or("expected a k from 1 to 256")? as usize);
        }
        if SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error.as_bytes())) {
            return Err("a spreadsheet's error stands in place of the count");
        }
        let all_cells = text.split(|byte| SEPARATORS.contains(byte)).map(unquoted);
        let cells = Vec::from_iter(all_cells.clone().filter(|cell| !cell.is_empty()));
        let Some(first) = cells.first() else { return Ok(()) };
        let is_before_rows = self.file.rows.is_empty();
        // R's `write.table` gives the row names no heading. A blank may be a thousands separator.
        let has_plain_cells =
            text.starts_with(b"\"") || !text.iter().any(|byte| b" ,;".contains(byte));
        if is_before_rows && self.has_header && has_plain_cells && matches!(cells[..], [b"1", _, _])
        {
            self.has_row_names = true;
        }
        let row = match (&cells[..], self.has_row_names) {
            (&[name, value], _) | (&[_, name, value], true) => {
                parse_whole(value).map(|value| (name, value))
            }
            _ => None,
        };
        match row {
            // pandas numbers the columns that have no name.
            _ if is_before_rows && text == b",0,1" => self.has_row_names = true,
            Some((b"F0", _)) if is_before_rows => {}
            Some((b"F1", total)) if is_before_rows => self.file.ending = Ending::Total(total),
            None if is_before_rows && !self.has_header && is_word(first) => {
                self.has_header = true;
                self.has_row_names = all_cells.take(1).any(<[u8]>::is_empty);
            }
            _ => {
                let (count, kmers) = row.ok_or(NOT_A_ROW)?;
                let count = parse_whole(count).ok_or(NOT_A_ROW)?;
                self.push(count.try_into().map_err(|_| "the count is over 2^32")?, kmers)?;
                self.is_unlike_histex |= kmers == 0 || text.contains(&b' ');
            }
        }
        Ok(())
    }

    fn push(&mut self, count: u32, kmers: u64) -> Result<(), &'static str> {
        if self.file.rows.last().is_some_and(|before| before.0 >= count) {
            return Err("the counts do not rise; give one histogram, with the count first");
        }
        let distinct = self.distinct.saturating_add(kmers);
        if distinct == u64::MAX {
            return Err("the k-mers number over 2^64");
        }
        self.distinct = distinct;
        self.file.rows.push((count, kmers));
        Ok(())
    }

    fn finish(mut self) -> Result<HistogramFile, &'static str> {
        let &(last, _) = self.file.rows.last().ok_or("the histogram has no rows")?;
        if last == HISTEX_LAST && !self.is_unlike_histex && self.file.ending == Ending::Unknown {
            self.file.ending = Ending::WholeLastRow;
        }
        Ok(self.file)
    }
}

const NOT_A_ROW: &str = "expected two whole numbers, a count and its k-mers, with no thousands \
                         separator; reads and tables are surveyed as they are";

/// Whether a cell may begin a header. A quoted name with a blank keeps its opening quote.
fn is_word(cell: &[u8]) -> bool {
    let cell = cell.strip_prefix(b"\"").unwrap_or(cell);
    cell.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii())
        && !cell.contains(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<HistogramFile, &'static str> {
        let mut parser = HistogramParser::default();
        text.split_inclusive('\n').try_for_each(|line| parser.take(line.as_bytes()))?;
        parser.finish()
    }

    #[test]
    fn saved_forms_give_the_same_rows() {
        for text in [
            "1 5000000000\n2 100000",
            "\n# a comment\ncount\tkmers\n1\t5000000000\n\n2\t100000\n",
            "\"count\",\"kmers\",\r\n\"1\",5000000000.0,\r\n,,\r\n2.0,1e+05,\r\n\"\",\"\"\r\n",
            "\"how often\";\"21-mers\"\n;1;5e+09\n;2;;100000\n",
            "\"\",\"V1\",\"V2\"\n\"1\",1,5e+09\n\"2\",2,1e+05\n",
            ",count,kmers\n0,1,5000000000\n1,2,100000\n",
            ",count,kmers\n,1,5000000000\n,2,100000\n",
            ",0,1\n0,1,5000000000\n1,2,100000\n",
            "\"V1\" \"V2\"\n\"1\" 1 5e+09\n\"2\" 2 1e+05\n",
            "V1\tV2\n1\t1\t5000000000\n2\t2\t100000\n",
            "      1   5000000000\n      2       100000\n",
        ] {
            let rows = vec![(1, 5_000_000_000), (2, 100_000)];
            assert_eq!(parse(text), Ok(HistogramFile { rows, ..Default::default() }), "{text}");
        }
    }

    #[test]
    fn what_other_tools_state_is_kept() {
        let kat = parse("# Title:27-mer spectra for: r.fq\n# Kmer value:27\n###\n1 9\n").unwrap();
        assert_eq!((kat.k, kat.rows), (Some(27), vec![(1, 9)]));
        for (text, ending) in [
            ("F1\t70\nF0\t12\n1\t9\n1000\t1\n", Ending::Total(70)),
            ("1\t9\n1000\t50\n", Ending::WholeLastRow),
            ("1 9\n1000 50\n", Ending::Unknown),
            ("1\t9\n2\t0\n1000\t50\n", Ending::Unknown),
            ("1\t9\n255\t50\n", Ending::Unknown),
        ] {
            assert_eq!(parse(text).unwrap().ending, ending, "{text}");
        }
    }

    #[test]
    fn doubtful_rows_are_refused() {
        for text in ["1,1,234\n", "1\t1.234\n", "1 9\n2,\n", "1 -9\n", "1 9\nF0 9\n", "NA 9\n2 3\n"]
        {
            assert_eq!(parse(text), Err(NOT_A_ROW), "{text}");
        }
        assert_eq!(parse("count kmers\n1 1 234\n"), Err(NOT_A_ROW));
        assert!(parse("1,9\n#N/A,5\n3,2\n").unwrap_err().contains("spreadsheet"));
    }
}
