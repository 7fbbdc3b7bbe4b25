//! The records of one batch, with their hits and their text.

use std::ops::Range;
use std::sync::Arc;

use crate::input::CardBatch;
use crate::output::Text;
use crate::table::Hits;

#[derive(Clone)]
pub(super) struct Record {
    /// Its `name_key`, if reads come in pairs.
    pub name: u64,
    pub hits: Hits,
    /// In the text of its batch.
    pub text: Range<usize>,
}

pub(super) enum Content {
    /// As it is to be written.
    Host(Text),
    /// FASTQ in four lines a record, as it was read.
    Card(CardBatch),
}

pub(super) struct Records {
    pub file: Arc<str>,
    pub has_qualities: bool,
    pub rows: Vec<Record>,
    pub content: Content,
    /// Whether the first row continues a record, and whether the last goes on in the next batch.
    pub is_resumed: bool,
    pub is_open: bool,
}

/// A name's last two bytes, under 48 bits of a hash of the others. `kernels/filter.cu` has its twin.
pub(super) fn name_key(name: &[u8]) -> u64 {
    let mut hash = 0_u64;
    let mut tail = 0_u16;
    for &byte in name {
        hash = (hash ^ u64::from(tail >> 8)).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(1);
        tail = tail << 8 | u16::from(byte);
    }
    hash & !0xffff | u64::from(tail)
}

/// Whether the names with these keys are the same, but for a final `/1` and `/2` or `.1` and `.2`.
pub(super) fn are_mates(first: u64, second: u64) -> bool {
    let [.., separator, digit] = first.min(second).to_be_bytes();
    first == second || (first.abs_diff(second) == 1 && digit == b'1' && b"/.".contains(&separator))
}

/// Appends a header's line. Blanks at its end are dropped, like those of any other line.
pub(super) fn push_header(text: &mut Text, mark: u8, header: &[u8]) {
    let blanks = header.iter().rev().take_while(|byte| b" \t".contains(byte)).count();
    text.line(header.len() + 2, |line| {
        line.put(&[mark]);
        line.put(&header[..header.len() - blanks]);
        line.put(b"\n");
    });
}

pub(super) fn push_fastq(text: &mut Text, header: &[u8], letters: &[u8], qualities: &[u8]) {
    push_header(text, b'@', header);
    text.line(letters.len() + qualities.len() + 4, |line| {
        line.put(letters);
        line.put(b"\n+\n");
        line.put(qualities);
        line.put(b"\n");
    });
}

/// The text of some records, as it is to be written.
#[derive(Default)]
pub(super) struct Selection {
    pub text: Text,
    ends: Vec<usize>,
}

impl Selection {
    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    /// Comes after each record has been pushed to the text.
    pub fn end_record(&mut self) {
        self.ends.push(self.text.len());
    }

    pub fn record(&self, number: usize) -> &[u8] {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text.bytes()[start..self.ends[number]]
    }

    /// For a message.
    pub fn name(&self, number: usize) -> String {
        let header = self.record(number)[1..].split(|&byte| byte == b'\n').next();
        let header = String::from_utf8_lossy(header.unwrap_or_default());
        format!("{:?}", header.split([' ', '\t']).find(|word| !word.is_empty()).unwrap_or(""))
    }
}
